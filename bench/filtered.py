"""Races a filtered search, in which pgvector gets the better of its index and an exact scan."""

from dataclasses import dataclass
from zlib import crc32

import numpy as np

from bench.client import Requests, Statement
from bench.context import Context
from bench.curves import PROBE_SECONDS, Curve, Point
from bench.data.truth import Truth
from bench.engine import Engine
from bench.indexes import Index
from bench.report import Value
from bench.searchers import K, SqlSearcher

# The probe is short, so an index scan is given up only when it is clearly the slower.
GIVE_UP_BELOW = 0.7
# pgvector's limits are raised to where an exact scan is quicker anyway.
ITERATIVE_SCAN = {
    "enable_sort": "off",
    "hnsw.iterative_scan": "strict_order",
    "hnsw.max_scan_tuples": 100_000,
    "hnsw.scan_mem_multiplier": 16,
}


@dataclass(frozen=True)
class Question:
    index: Index
    clauses: str  # What stands between the table, which is called t, and ORDER BY.
    requests: Requests
    truth: Truth
    whole: bool = False  # An exact scan is timed over all the queries, whose costs differ.

    def searcher(self, engine: Engine, exact: bool = False) -> SqlSearcher:
        table = self.index.table
        order = f"(v {table.data.metric.operator} $1){' + 0' if exact else ''}"
        sql = f"SELECT t.id FROM {table.name} t {self.clauses} ORDER BY {order} LIMIT {K}"
        settings = {} if engine.is_ours or exact else ITERATIVE_SCAN
        statement = Statement(sql, self.requests, settings, ids=K, whole=self.whole and exact)
        return SqlSearcher(engine, self.index, statement)


@dataclass(frozen=True)
class Defaults:
    """How our side does with no setting touched."""

    recall: float
    rate: float
    short_answers: int
    uses_index: bool


def by_default(ours: Engine, question: Question) -> Defaults:
    searcher = question.searcher(ours)
    answers = searcher.run(None)
    short = int(np.sum(np.sum(answers.ids >= 0, axis=1) != question.truth.owed))
    uses_index = question.index.name in searcher.profile(None, samples=3).indexes
    return Defaults(question.truth.recall(answers.ids), answers.rate, short, uses_index)


def race(context: Context, question: Question, recall: float) -> dict[str, Value]:
    """Each engine's queries/s at the recall."""
    plans = {engine.name: _plans(engine, question, recall) for engine in context.engines}
    curves = [curve for by_plan in plans.values() for curve in by_plan.values()]
    context.brief_pace.race(curves, [recall])
    return {name: _best(by_plan, recall) for name, by_plan in plans.items()}


def _plans(engine: Engine, question: Question, recall: float) -> dict[str, Curve]:
    if engine.is_ours:
        return {"": Curve.sweep(question.searcher(engine), question.truth, recall)}
    exact = Curve(question.searcher(engine, exact=True), [Point(None, 1)])
    return {"exact scan": exact, "index scan": _iterative_curve(engine, question, recall)}


def _iterative_curve(peer: Engine, question: Question, recall: float) -> Curve:
    """The recall at each width is slow to find and fixed for an index, so it is recorded."""
    searcher = question.searcher(peer)

    def sweep() -> dict[str, float]:
        exact = question.searcher(peer, exact=True).changed(whole=False)
        slowest = GIVE_UP_BELOW * exact.run(None, PROBE_SECONDS).rate
        curve = Curve.sweep(searcher, question.truth, recall, slowest)
        return {str(point.width): point.recall for point in curve.points}

    file = peer.value("SELECT pg_relation_filenode(%s)", Index(question.index.table).name)
    statement = searcher.statement
    key = f"{file} {recall} {statement.setup} {statement.sql} {crc32(statement.requests.packed)}"
    recalls = peer.recorded(key, sweep).figures
    return Curve(searcher, [Point(int(w), recalls[w]) for w in sorted(recalls, key=int)])


def _best(by_plan: dict[str, Curve], recall: float) -> Value:
    plan = max(by_plan, key=lambda name: by_plan[name].at(recall).number or 0)
    value = by_plan[plan].at(recall)
    return Value(value.number, plan or value.remark)
