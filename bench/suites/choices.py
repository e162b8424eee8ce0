"""Our chosen plan against the better of a search and an exact scan, whatever the estimates."""

import itertools
from functools import partial

from bench import indexes, wire
from bench.client import Requests, Statement
from bench.context import Context
from bench.engine import Engine
from bench.report import at_most
from bench.searchers import K
from bench.suites import filters

QUERIES = 10
# In thousandths of the rows. A tenth of the first is added as well.
BOUNDS = (1, 3, 10, 30, 100, 300, 1000)
CONDITIONS = {
    "well estimated": "unrelated < {bound}",
    "estimated at a third": "unrelated < (SELECT {bound})",
    "estimated 200 times too low": "unrelated < {bound} AND id % 1 = 0",
    "with no index": "unrelated + 0 < {bound}",
}
# A capped search never gives way to an exact scan.
ONLY_SEARCH = {"enable_seqscan": "off", "hnsw.max_scan_tuples": 2**31 - 1}


def run(context: Context) -> None:
    if not context.ours:
        return
    for index in filters.shared_indexes(context):
        indexes.ready(context.ours, index)
        data = index.table.data
        requests = Requests([(v,) for v in wire.vectors(data.queries[:QUERIES], data.sql_type)])
        cells = [("0.01%", 1, " AND distant < 100"), *((f"{b / 10:g}%", b, "") for b in BOUNDS)]
        for (name, condition), (share, bound, more) in itertools.product(CONDITIONS.items(), cells):
            select = (
                f"SELECT id FROM {index.table.name} WHERE {condition.format(bound=bound)}{more}"
            )
            ordered = f"{select} ORDER BY (v {data.metric.operator} $1)"
            chosen, *others = context.brief_pace.best_rates(
                [
                    partial(_rate, context.ours, Statement(sql, requests, settings, whole=True))
                    for sql, settings in (
                        (f"{ordered} LIMIT {K}", {}),
                        (f"{ordered} LIMIT {K}", ONLY_SEARCH),
                        (f"{ordered} + 0 LIMIT {K}", {}),
                    )
                ]
            )
            label = f"{data}, {share}, {name}: time / the better plan's"
            context.report.ours(label, max(others) / chosen, at_most(2))


def _rate(engine: Engine, statement: Statement, seconds: float) -> float:
    return engine.client().run(statement, seconds).rate
