"""Our index WITH (storage = compact) against pgvector's only kind."""

from bench.context import Context
from bench.curves import RECALLS, rates_at
from bench.indexes import Index
from bench.report import Value, at_least, at_most
from bench.tables import Table


def shared_indexes(context: Context) -> list[Index]:
    return context.plain_indexes(["mpnet", "synthetic1536"])


def run(context: Context) -> None:
    for plain in shared_indexes(context):
        data = plain.table.data
        compact = Index(Table(data, "small"), compact=True)
        sides = [(engine, compact if engine.is_ours else plain) for engine in context.engines]
        curves = [context.curve(engine, index) for engine, index in sides]
        context.pace.race(curves, RECALLS)
        for recall in RECALLS:
            label = f"{data}: queries/s at recall {recall}"
            context.report.ratio(label, rates_at(curves, recall), at_least(2.5))
        sizes = {engine.name: Value(engine.megabytes(index.name)) for engine, index in sides}
        context.report.ratio(f"{data}: index size, MB", sizes, at_most(0.3))
