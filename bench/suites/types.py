"""Queries, builds and inserts for every type and metric."""

from bench import indexes
from bench.context import Context
from bench.curves import RECALLS, rates_at
from bench.data.metrics import COSINE, HAMMING, IP, JACCARD, L1, L2
from bench.engine import column
from bench.indexes import Index
from bench.report import at_least
from bench.tables import Table

# pgvector builds and inserts sparse vectors several times slower than the others.
ROWS = {"vector": 20_000, "halfvec": 20_000, "sparsevec": 5000, "bit": 20_000}
INSERTED_SHARE = 0.025
_DENSE = {L2: "fashion", IP: "dot", COSINE: "mpnet", L1: "minilm"}
# The data set for each operator class.
CLASSES = {
    "vector": _DENSE,
    "halfvec": _DENSE,
    "sparsevec": dict.fromkeys(_DENSE, "sparse"),
    "bit": dict.fromkeys((HAMMING, JACCARD), "bits"),
}


def run(context: Context) -> None:
    for sql_type, datasets in CLASSES.items():
        for metric, name in datasets.items():
            data = context.dataset(name, ROWS[sql_type]).retyped(sql_type, metric)
            inserted = round(data.rows * INSERTED_SHARE)
            _run_class(context, Index(Table(data, "types"), inserted=inserted))


def _run_class(context: Context, index: Index) -> None:
    report, data, recall = context.report, index.table.data, RECALLS[0]
    label = f"{data.sql_type}_{data.metric.name}_ops, {data}"
    records = {engine.name: indexes.timed(engine, index) for engine in context.engines}
    report.speedup(f"{label}: build, s", column(records, "seconds"), at_least(1))
    report.ratio(f"{label}: inserts/s", column(records, "inserts"), at_least(1))
    curves = context.curves(index, goal=recall)
    context.brief_pace.race(curves, [recall])
    target = at_least(3 if data.sql_type == "halfvec" else 1)
    report.ratio(f"{label}: queries/s at recall {recall}", rates_at(curves, recall), target)
