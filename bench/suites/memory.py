"""Search with the index four times as large as shared_buffers, and from a cold OS cache."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

from bench.client import Requests, Round
from bench.context import SPEED_SETS, Context
from bench.curves import RECALLS, rates_at
from bench.indexes import Index
from bench.report import at_least
from bench.searchers import SqlSearcher, Width
from bench.suites.search import MEAN_TARGETS

# Few, since each query warms the caches for the next.
COLD_QUERIES = 10


@dataclass(frozen=True)
class ColdSearcher:
    """Empties shared buffers, and the OS's cache of the database's files, before each round."""

    warm: SqlSearcher

    @property
    def name(self) -> str:
        return self.warm.name

    @property
    def widths(self) -> Sequence[Width]:
        return self.warm.widths

    def run(self, width: Width, seconds: float | None = None) -> Round:
        engine = self.warm.engine
        engine.execute("SELECT pg_buffercache_evict_all()")
        database = engine.value("SELECT oid FROM pg_database WHERE datname = current_database()")
        nodes = engine.value(
            "SELECT array_agg(pg_relation_filenode(oid)::text) FROM pg_class"
            " WHERE relnamespace <> 'pg_catalog'::regnamespace"
        )
        for path in (engine.server.data / "base" / str(database)).iterdir():
            if path.stem in nodes:
                with path.open("rb") as file:
                    os.fsync(file)  # The kernel drops only clean pages.
                    os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        few = Requests(self.warm.statement.requests.rows[:COLD_QUERIES])
        return self.warm.changed(requests=few).run(width)


def shared_indexes(context: Context) -> list[Index]:
    return context.plain_indexes(SPEED_SETS)


def run(context: Context) -> None:
    squeezed = [_small_buffers(context, index) for index in shared_indexes(context)]
    for recall, target in MEAN_TARGETS.items():
        ratios = [by_recall[recall] for by_recall in squeezed]
        context.report.mean(f"Small shared_buffers at recall {recall}", ratios, at_least(target))
    cold = [_cold(context, index) for index in shared_indexes(context)]
    context.report.mean("Cold", cold, at_least(5))


def _small_buffers(context: Context, index: Index) -> dict[float, float | None]:
    """Both servers get a quarter of the smaller index."""
    curves = [curve.under(curve.searcher) for curve in context.curves(index)]
    buffers = f"{int(min(engine.megabytes(index.name) for engine in context.engines) / 4)}MB"
    usual = [engine.server.settings["shared_buffers"] for engine in context.engines]
    try:
        for engine in context.engines:
            engine.restart({"shared_buffers": buffers})
        for curve in curves:
            curve.searcher.run(None, context.pace.seconds)
        context.pace.race(curves, RECALLS)
    finally:
        for engine, size in zip(context.engines, usual, strict=True):
            engine.restart({"shared_buffers": size})
    label = f"{index.table.data}, shared_buffers = {buffers}: queries/s at recall"
    return {r: context.report.ratio(f"{label} {r}", rates_at(curves, r)) for r in RECALLS}


def _cold(context: Context, index: Index) -> float | None:
    recall = RECALLS[0]
    curves = [
        context.curve(engine, index).under(ColdSearcher(SqlSearcher.of(engine, index)))
        for engine in context.engines
    ]
    context.pace.race(curves, [recall])
    label = f"{index.table.data}, first {COLD_QUERIES} from disk: queries/s at recall {recall}"
    return context.report.ratio(label, rates_at(curves, recall))
