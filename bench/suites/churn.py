"""Our recall and size after rounds of replacing rows, and the index after mass deletions."""

import numpy as np

from bench import indexes, tables
from bench.context import Context
from bench.data.truth import Truth, nearest
from bench.engine import Engine
from bench.indexes import Index
from bench.report import at_least, at_most
from bench.searchers import K, SqlSearcher
from bench.tables import Table

ROUNDS = 10
REPLACED_SHARE = 0.3
# A quarter of these are live at any time, and the rest replace them.
ROWS = 40_000


def run(context: Context) -> None:
    if not context.ours:
        return
    for data in context.datasets(["minilm"], ROWS):
        index = Index(Table(data, "churn"))
        live = _churn(context, context.ours, index)
        _mass_deletions(context, context.ours, index, live)
        tables.drop(context.ours, index.table)


def _delete(ours: Engine, table: Table, ids: np.ndarray) -> None:
    ours.execute(f"DELETE FROM {table.name} WHERE id = ANY (%s::integer[])", ids.tolist())
    tables.vacuum(ours, table)


def _churn(context: Context, ours: Engine, index: Index) -> np.ndarray:
    """Returns the ids that are live at the end."""
    table, data, rng = index.table, index.table.data, np.random.default_rng(4)
    live = np.arange(int(data.rows / (1 + ROUNDS * REPLACED_SHARE)))
    replaced, sizes = int(len(live) * REPLACED_SHARE), []
    tables.load(ours, table, len(live))
    indexes.rebuild(ours, index)
    for start in range(len(live), data.rows, replaced)[:ROUNDS]:
        rng.shuffle(live)
        _delete(ours, table, live[:replaced])
        tables.copy(ours.connection, table, table.copy_data(range(start, start + replaced)))
        live[:replaced] = np.arange(start, start + replaced)
        sizes.append(ours.megabytes(index.name))
        context.report.detail(round=len(sizes), index_MB=sizes[-1])
    label = f"{data.name}, {len(live):,} rows after {ROUNDS} rounds"
    growth = sizes[-1] / sizes[ROUNDS // 2 - 1]
    context.report.ours(f"{label}: size / size halfway", growth, at_most(1.01))
    _compare_with_fresh(context, ours, index, label, Truth.among(data, data.queries, K, live))
    return live


def _compare_with_fresh(
    context: Context, ours: Engine, index: Index, label: str, truth: Truth
) -> None:
    churned = SqlSearcher.of(ours, index).default_recall(truth)
    context.report.ours(f"{label}: recall by default", churned)
    indexes.rebuild(ours, index)
    gap = churned - SqlSearcher.of(ours, index).default_recall(truth)
    context.report.ours(f"{label}: recall less a fresh build's", gap, at_least(-0.005))


def _mass_deletions(context: Context, ours: Engine, index: Index, live: np.ndarray) -> None:
    data = index.table.data
    deletions = {
        "a cluster": nearest(data, data.queries[:1], len(live) // 10, live)[0],
        "99% of rows": live[len(live) // 100 :],
        "all rows": live,
    }
    for name, ids in deletions.items():
        _delete(ours, index.table, ids)
        ours.execute("SELECT hnsw_check(%s)", index.name)
        context.report_unreachable(f"{data.name}, after deleting {name}", index)
