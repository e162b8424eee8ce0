"""Filters of four kinds and four selectivities, unrelated to the query or far from it."""

import itertools
from dataclasses import asdict

import numpy as np

from bench import filtered, indexes, wire
from bench.client import Requests
from bench.context import Context
from bench.data.catalog import Dataset
from bench.data.truth import Truth, cached_nearest
from bench.filtered import Question
from bench.indexes import Index
from bench.report import at_least, at_most
from bench.searchers import K
from bench.tables import Table

RECALL = 0.95
QUERIES = 100
# Each of these columns ranks the rows from 0 to 999, and a filter passes the ranks below a bound.
COLUMNS = ("unrelated", "distant")
BOUNDS = (500, 100, 10, 1)
KINDS = {
    "column": "WHERE {column} < {bound}",
    "JSONB": """WHERE attributes @> '{{"{column}{bound}": true}}'""",
    "full-text": "WHERE words @@ '{column}{bound}'::tsquery",
    "join": "JOIN ranks r ON r.id = t.{column} WHERE r.place < {bound}",
}


def _thousandths(scores: np.ndarray) -> np.ndarray:
    return np.argsort(np.argsort(scores)) * 1000 // len(scores)


def _table(data: Dataset) -> Table:
    """`distant` runs along the data's main axis, so its low ranks share a subject."""
    sample = data.base[:5000]
    main_axis = np.linalg.eigh(np.cov(sample.T)).eigenvectors[:, -1].astype(np.float32)
    main_axis *= np.sign(main_axis[0])
    scores = (np.random.default_rng(3).random(data.rows), data.base @ main_axis)
    passes = {f"{c}{bound}": f"{c} < {bound}" for c, bound in itertools.product(COLUMNS, BOUNDS)}
    members = " || ".join(
        f"""CASE WHEN {test} THEN '{{"{name}": true}}' ELSE '{{}}' END::jsonb"""
        for name, test in passes.items()
    )
    words = " || ".join(
        f"CASE WHEN {test} THEN '{name}' ELSE '' END::tsvector" for name, test in passes.items()
    )
    return Table(
        data,
        "filters",
        dict(zip(COLUMNS, map(_thousandths, scores), strict=True)),
        derived=(
            f"attributes jsonb GENERATED ALWAYS AS ({members}) STORED",
            f"words tsvector GENERATED ALWAYS AS ({words}) STORED",
        ),
        other_indexes=(
            *(f"({column})" for column in COLUMNS),
            "USING gin (attributes jsonb_path_ops)",
            "USING gin (words)",
        ),
    )


def _queries(table: Table) -> np.ndarray:
    """The queries with the fewest neighbours that pass the widest filter on `distant`."""
    passing = np.sum(table.keys["distant"][cached_nearest(table.data)] < max(BOUNDS), axis=1)
    return table.data.queries[np.sort(np.argsort(passing, kind="stable")[:QUERIES])]


def shared_indexes(context: Context) -> list[Index]:
    return [Index(_table(data)) for data in context.datasets(["minilm"])]


def run(context: Context) -> None:
    for engine in context.engines:
        engine.execute(
            "DROP TABLE IF EXISTS ranks;"
            " CREATE TABLE ranks (id integer PRIMARY KEY, place integer);"
            " INSERT INTO ranks SELECT n, n FROM generate_series(0, 999) n; ANALYZE ranks"
        )
    for index in shared_indexes(context):
        for engine in context.engines:
            indexes.ready(engine, index)
        _run_cells(context, index)


def _run_cells(context: Context, index: Index) -> None:
    report, data, queries = context.report, index.table.data, _queries(index.table)
    requests = Requests([(vector,) for vector in wire.vectors(queries, data.sql_type)])
    ratios, defaults = [], []
    for column, bound in itertools.product(COLUMNS, BOUNDS):
        truth = Truth.among(data, queries, K, np.flatnonzero(index.table.keys[column] < bound))
        for kind, clauses in KINDS.items():
            question = Question(index, clauses.format(column=column, bound=bound), requests, truth)
            cell = f"{bound / 10:g}% {column}, {kind}"
            rates = filtered.race(context, question, RECALL)
            ratios.append(report.ratio(f"{cell}: queries/s at recall {RECALL}", rates, at_least(1)))
            if context.ours:
                defaults.append(filtered.by_default(context.ours, question))
                report.detail(hnsw_by_default=cell, **asdict(defaults[-1]))
    report.mean(f"{data}: queries/s", ratios, at_least(4))
    if defaults:
        report.ours("Lowest recall by default", min(d.recall for d in defaults), at_least(RECALL))
        report.ours("Answers short of rows", sum(d.short_answers for d in defaults), at_most(0))
