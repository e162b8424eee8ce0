"""Queries/s against recall, with each index's size and build time."""

from bench import plot
from bench.client import Statement
from bench.context import DENSE_SETS, EMBEDDING_SETS, TEXT_SETS, Context
from bench.curves import RECALLS, Curve, rates_at
from bench.data.catalog import Dataset
from bench.data.truth import Truth
from bench.indexes import Index
from bench.report import LIBRARY, PEER, Target, Value, at_least, at_most
from bench.searchers import K, LibrarySearcher, SqlSearcher

TEXT_TARGETS = {0.95: 3, 0.99: 5}
MEAN_TARGETS = {0.95: 6, 0.99: 10}


def shared_indexes(context: Context) -> list[Index]:
    return context.plain_indexes(DENSE_SETS)


def run(context: Context) -> None:
    report = context.report
    empty = {e.name: e.client().run(Statement("SELECT"), 0.2).rate for e in context.engines}
    report.level("An empty query, us", {name: Value(1e6 / rate) for name, rate in empty.items()})
    panels: dict[str, list[Curve]] = {}
    ratios: dict[float, list[float | None]] = {recall: [] for recall in RECALLS}
    for index in shared_indexes(context):
        data = index.table.data
        curves = panels[str(data)] = _race(context, index)
        for recall in RECALLS:
            target = at_least(TEXT_TARGETS[recall] if data.name in TEXT_SETS else 1)
            label = f"{data}: queries/s at recall {recall}"
            ratio = report.ratio(label, rates_at(curves, recall), target)
            if data.name in EMBEDDING_SETS:
                ratios[recall].append(ratio)
        if context.with_library:
            rates = {name: rate for name, rate in rates_at(curves, 0.99).items() if name != PEER}
            label = f"{data}: queries/s at recall 0.99, against hnswlib"
            report.ratio(
                label, rates, at_least(2) if data.name in EMBEDDING_SETS else None, LIBRARY
            )
        _report_index(context, index)
        _report_points(context, data, curves)
        plot.draw(panels, report.directory / "search.png")
    for recall in RECALLS:
        report.mean(
            f"Embeddings at recall {recall}", ratios[recall], at_least(MEAN_TARGETS[recall])
        )


def _race(context: Context, index: Index) -> list[Curve]:
    curves, data = context.curves(index), index.table.data
    if context.with_library:
        library = LibrarySearcher(data, context.keep)
        curves.append(Curve.sweep(library, Truth.of(data, K), RECALLS[-1]))
    context.pace.race(curves, RECALLS)
    return curves


def _size_target(data: Dataset) -> Target | None:
    if data.dimensions < 256:
        return None
    return at_most(1.1 if data.dimensions >= 768 else 1.75)


def _report_index(context: Context, index: Index) -> None:
    data = index.table.data
    sizes = {engine.name: Value(engine.megabytes(index.name)) for engine in context.engines}
    context.report.ratio(f"{data}: index size, MB", sizes, _size_target(data))
    times = {engine.name: engine.record(index.name)["seconds"] for engine in context.engines}
    context.report.speedup(f"{data}: build time, s", times)


def _report_points(context: Context, data: Dataset, curves: list[Curve]) -> None:
    for curve in curves:
        searcher = curve.searcher
        for point in curve.points:
            cells = {"ef_search": point.width, "recall": point.recall, "queries/s": point.rate}
            work: dict[str, object] = {}
            if isinstance(searcher, SqlSearcher):
                profile = searcher.profile(point.width)
                plan = "index" if searcher.index.name in profile.indexes else "exact"
                work = {"pages": profile.pages, "hops": profile.hops, "plan": plan}
            context.report.detail(data=data.name, engine=searcher.name, **cells, **work)
