"""The things that answer nearest-neighbour queries: a server through SQL, or hnswlib."""

from __future__ import annotations

import itertools
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from bench import indexes, plans, wire
from bench.client import Requests, Round, Statement
from bench.data.catalog import Dataset
from bench.data.truth import Truth
from bench.engine import Engine
from bench.indexes import Budget, Index
from bench.report import LIBRARY
from tools.host import ToolError, say

K = 10
# Values of ef_search. None stands for the default.
Width = int | None
WIDTHS = (10, 20, 40, 80, 160, 320, 640, 1000)
EXPLAINED_QUERIES = 20
LIBRARY_BATCH = 50


class Searcher(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def widths(self) -> Sequence[Width]: ...

    def run(self, width: Width, seconds: float | None = None) -> Round:
        """Repeats the queries for some seconds, or by default asks each once."""


def _widths_from(k: int) -> list[int]:
    return [k, *(width for width in WIDTHS if width > k)]


@dataclass(frozen=True)
class SqlSearcher:
    engine: Engine
    index: Index
    statement: Statement
    connections: int = 1

    @staticmethod
    def of(
        engine: Engine,
        index: Index,
        queries: np.ndarray | None = None,
        k: int = K,
        must_use_index: bool = True,
    ) -> SqlSearcher:
        """The plain search, on an index that is built and in memory when this returns."""
        indexes.ready(engine, index)
        data = index.table.data
        sql = f"SELECT id FROM {index.table.name} ORDER BY v {data.metric.operator} $1 LIMIT {k}"
        vectors = wire.vectors(data.queries if queries is None else queries, data.sql_type)
        # pgvector's costs ignore detoasting, and lose a wide search to a far slower exact scan.
        settings = {} if engine.is_ours else {"enable_sort": "off"}
        statement = Statement(sql, Requests([(vector,) for vector in vectors]), settings, ids=k)
        searcher = SqlSearcher(engine, index, statement)
        if must_use_index and index.name not in searcher.profile(None, samples=1).indexes:
            raise ToolError(f"{engine.name} does not use {index.name} for: {sql}")
        return searcher

    @property
    def name(self) -> str:
        return self.engine.name

    @property
    def widths(self) -> Sequence[Width]:
        # Our search widens itself to the LIMIT.
        return (1, *WIDTHS) if self.engine.is_ours else _widths_from(self.statement.ids)

    def changed(self, **changes: Any) -> SqlSearcher:
        return replace(self, statement=replace(self.statement, **changes))

    def with_settings(self, settings: dict[str, object]) -> SqlSearcher:
        return self.changed(settings={**self.statement.settings, **settings})

    def at(self, width: Width) -> Statement:
        return self.with_settings({"hnsw.ef_search": width} if width else {}).statement

    def run(self, width: Width, seconds: float | None = None) -> Round:
        return self.engine.client(self.connections).run(self.at(width), seconds)

    def default_recall(self, truth: Truth) -> float:
        return truth.recall(self.run(None).ids)

    def profile(self, width: Width, samples: int = EXPLAINED_QUERIES) -> plans.Profile:
        return plans.profile(self.engine, self.at(width), samples)


class LibrarySearcher:
    """hnswlib in this process, on one thread, with the same m and ef_construction."""

    name = LIBRARY
    widths = _widths_from(K)

    def __init__(self, data: Dataset, keep: Path | None) -> None:
        import hnswlib  # Only here, since installing it takes a C++ compiler.

        self._batches = np.split(data.queries, len(data.queries) // LIBRARY_BATCH)
        self._index = hnswlib.Index(data.metric.name, data.dimensions)
        saved = keep / f"{data.label}.hnswlib" if keep else None
        if saved and saved.exists():
            self._index.load_index(str(saved))
            return
        say(f"{LIBRARY}: indexing {data}")
        self._index.init_index(data.rows, indexes.M, indexes.EF_CONSTRUCTION)
        self._index.add_items(data.base, num_threads=Budget().processes)
        if saved:
            self._index.save_index(str(saved.with_suffix(".new")))
            saved.with_suffix(".new").rename(saved)

    def run(self, width: Width, seconds: float | None = None) -> Round:
        self._index.set_ef(width)
        answers, start = [], time.perf_counter()
        for batch in itertools.cycle(self._batches) if seconds else self._batches:
            answers.append(self._index.knn_query(batch, K, num_threads=1)[0])
            elapsed = time.perf_counter() - start
            if seconds and elapsed > seconds:
                break
        ids = np.concatenate(answers).astype(np.int64)
        return Round(elapsed, np.full(len(ids), elapsed / len(ids)), ids)
