"""Build time in ample memory and in 64 MB, by processes, by rows, and on hard inputs."""

from dataclasses import replace

from bench import indexes, million
from bench.context import SPEED_SETS, Context
from bench.data import synthetic
from bench.data.metrics import L2
from bench.engine import Engine, column
from bench.indexes import Budget, Index
from bench.report import at_least, at_most, quotient
from bench.suites import scale
from bench.tables import Table

SMALL = Budget(limit_mb=64)
ALLOWANCE_PER_PROCESS_MB = 32
# pgvector takes minutes over each set in so little memory, so it is given only one.
PEER_SMALL_SETS = ("mpnet",)
HARD_ROWS = 20_000


def run(context: Context) -> None:
    for index in context.plain_indexes(SPEED_SETS):
        times = {engine.name: indexes.timed(engine, index)["seconds"] for engine in context.engines}
        context.report.speedup(f"{index.table.data}, ample memory: s", times, at_least(6))
        _small_memory(context, index)
        if context.ours:
            alone = indexes.trial(context.ours, index, Budget(processes=1))["seconds"]
            gain = quotient(alone, times[context.ours.name])
            context.report.ours(f"{index.table.data}: one process / two", gain, at_least(1.7))
    if context.ours:
        _hard_inputs(context, context.ours)
        if not context.chosen_datasets:
            _growth(context, context.ours)


def _small_memory(context: Context, index: Index) -> None:
    report, data = context.report, index.table.data
    with_peer = context.chosen_datasets or data.name in PEER_SMALL_SETS
    engines = [engine for engine in context.engines if engine.is_ours or with_peer]
    records = {engine.name: indexes.trial(engine, index, SMALL) for engine in engines}
    label = f"{data}, {SMALL.limit_mb} MB"
    report.speedup(f"{label}: s", column(records, "seconds"), at_least(10) if with_peer else None)
    ceiling = SMALL.memory_mb(index.table) + ALLOWANCE_PER_PROCESS_MB * SMALL.processes
    report.level(f"{label}: peak memory, MB", column(records, "memory"), at_most(ceiling))
    if context.ours:
        small, ample = records[context.ours.name], indexes.timed(context.ours, index)
        slowdown = quotient(small["seconds"], ample["seconds"])
        report.ours(f"{label}: time / time in ample memory", slowdown, at_most(2))
        files = quotient(small["temporary"], small["size"])
        report.ours(f"{label}: temporary files / index size", files, at_most(1))


def _growth(context: Context, ours: Engine) -> None:
    [large] = scale.shared_indexes(context)
    small = Index(Table(context.dataset("million", million.ROWS // 10)))
    times = [indexes.timed(ours, index)["seconds"] for index in (large, small)]
    context.report.ours(f"{large.table.data}: s", times[0].number)
    label = f"Growth of time from {small.table.data.rows:,} to {large.table.data.rows:,} rows"
    context.report.ours(label, quotient(*times), at_most(13))


def _hard_inputs(context: Context, ours: Engine) -> None:
    """Under L2, since cosine would scale the outliers back."""
    data = context.dataset("minilm", HARD_ROWS).retyped("vector", L2)
    usual = indexes.timed(ours, Index(Table(data)))["seconds"]
    for name, vectors in synthetic.hard_inputs(data.base).items():
        index = Index(Table(replace(data, base=vectors), name))
        slowdown = quotient(indexes.timed(ours, index)["seconds"], usual)
        label = f"{data}, {name.replace('_', ' ')}"
        context.report.ours(f"{label}: time / usual time", slowdown, at_most(2))
        context.report_unreachable(label, index)
