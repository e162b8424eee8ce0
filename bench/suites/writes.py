"""INSERT, COPY, updates and VACUUM on an indexed table, and searches meanwhile."""

import itertools
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cached_property, partial

import numpy as np

from bench import indexes, tables, wire
from bench.client import Requests, Statement
from bench.context import Context
from bench.data.catalog import Dataset
from bench.data.truth import Truth
from bench.engine import Engine, Record, column
from bench.indexes import Index
from bench.report import OURS, Report, at_least, at_most
from bench.searchers import K, SqlSearcher
from bench.tables import Table

# 20,000 rows are indexed in bulk, and the rest arrive in batches.
ROWS = 26_000
BATCH_SHARE = 1000 / ROWS
MODES = ("INSERT, 1 writer", "INSERT, 2 writers", "COPY, 1 writer", "COPY, 2 writers")
CHECKPOINTED = "INSERT after a checkpoint"
BATCHES = len(MODES) + 2


class Workload:
    """One table's life, in which each step starts from the state that the last one left."""

    def __init__(self, engine: Engine, data: Dataset) -> None:
        self.engine = engine
        self.figures: dict[str, float] = {}
        revisions = {"revision": np.zeros(data.rows, int)}
        self.table = Table(data, "writes", revisions, other_indexes=("(id)", "(revision)"))
        self.index = Index(self.table)
        self.batch_rows = round(data.rows * BATCH_SHARE)
        self.loaded_rows = data.rows - BATCHES * self.batch_rows
        self.survivors = np.flatnonzero(np.arange(data.rows) % 10)

    def run(self) -> dict[str, float]:
        tables.load(self.engine, self.table, self.loaded_rows)
        indexes.rebuild(self.engine, self.index)
        self._add_rows()
        self._vacuum_a_tenth()
        self._update()
        if self.engine.is_ours:
            self._vacuum_one_row()
        tables.drop(self.engine, self.table)
        return self.figures

    def _add_rows(self) -> None:
        ways = itertools.product((self._insert, self._copy), (1, 2))
        for mode, (write, writers) in zip(MODES, ways, strict=True):
            self._write(mode, partial(write, writers))
        self.engine.execute("CHECKPOINT")
        self._write(CHECKPOINTED, partial(self._insert, 1))
        with self._searching("p99 during COPY"):
            self._copy(1)
        self._score("recall after inserts", Truth.of(self.table.data, K))

    def _vacuum_a_tenth(self) -> None:
        data = self.table.data
        self.engine.execute(f"DELETE FROM {self.table.name} WHERE id % 10 = 0")
        with self._searching("p99 during VACUUM"):
            start = time.perf_counter()
            tables.vacuum(self.engine, self.table)
            self.figures["VACUUM"] = time.perf_counter() - start
        self._score("recall after VACUUM", Truth.among(data, data.queries, K, self.survivors))

    def _update(self) -> None:
        """The B-tree on the changed column rules out HOT."""
        sql = f"UPDATE {self.table.name} SET revision = revision + 1 WHERE id = $1"
        requests = Requests([(i,) for i in wire.integers(self.survivors[: self.batch_rows])])
        nodes = partial(self.engine.statistic, self.index.name, "nodes")
        before = nodes() if self.engine.is_ours else 0
        self.figures["updates"] = self.engine.client().run(Statement(sql, requests)).rate
        if self.engine.is_ours:
            self.figures["nodes added per update"] = (nodes() - before) / self.batch_rows

    def _vacuum_one_row(self) -> None:
        tables.vacuum(self.engine, self.table)
        self.engine.execute(f"DELETE FROM {self.table.name} WHERE id = 1")
        before = self.engine.times_read(self.index.name)
        tables.vacuum(self.engine, self.table)
        self.figures["index reads to vacuum a row"] = (
            self.engine.times_read(self.index.name) - before
        )

    def _write(self, mode: str, write: Callable[[], float]) -> None:
        start = self.engine.value("SELECT pg_current_wal_insert_lsn()")
        self.figures[f"{mode}: rows/s"] = self.batch_rows / write()
        wal = self.engine.value("SELECT pg_current_wal_insert_lsn() - %s::pg_lsn", start)
        self.figures[f"{mode}: WAL bytes per row"] = float(wal) / self.batch_rows

    def _next_batch(self) -> range:
        self.loaded_rows += self.batch_rows
        return range(self.loaded_rows - self.batch_rows, self.loaded_rows)

    def _insert(self, writers: int) -> float:
        """Returns the seconds taken, as does _copy."""
        return self.engine.client(writers).run(self.table.inserts(self._next_batch())).seconds

    def _copy(self, writers: int) -> float:
        batch = self._next_batch()
        cuts = np.linspace(batch.start, batch.stop, writers + 1, dtype=int)
        shares = [list(self.table.copy_data(range(*ends))) for ends in itertools.pairwise(cuts)]
        with ExitStack() as stack, ThreadPoolExecutor() as pool:
            connections = [stack.enter_context(self.engine.server.connect()) for _ in shares]
            start = time.perf_counter()
            list(pool.map(tables.copy, connections, itertools.repeat(self.table), shares))
            return time.perf_counter() - start

    @cached_property
    def _searcher(self) -> SqlSearcher:
        return SqlSearcher.of(self.engine, self.index)

    def _score(self, name: str, truth: Truth) -> None:
        self.figures[name] = self._searcher.default_recall(truth)

    @contextmanager
    def _searching(self, name: str) -> Iterator[None]:
        client = self.engine.client()
        client.run(self._searcher.statement, seconds=0.2)
        client.start(self._searcher.statement)
        yield
        self.figures[name] = 1000 * client.stop().p99


def run(context: Context) -> None:
    for data in context.datasets(["mpnet"], ROWS):
        workloads = [Workload(engine, data) for engine in context.engines]
        records = {w.engine.name: w.engine.recorded(w.table.name, w.run) for w in workloads}
        _report(context.report, data, records)


def _report(report: Report, data: Dataset, records: dict[str, Record]) -> None:
    values = partial(column, records)
    for mode in (*MODES, CHECKPOINTED):
        for name, target in (("rows/s", at_least(5)), ("WAL bytes per row", at_most(1.25))):
            report.ratio(f"{data}, {mode}: {name}", values(f"{mode}: {name}"), target)
    report.ratio(f"{data}: non-HOT updates/s", values("updates"), at_least(8))
    report.speedup(f"{data}: VACUUM after deleting 10%, s", values("VACUUM"), at_least(20))
    for name in ("recall after inserts", "recall after VACUUM"):
        report.ratio(f"{data}: {name}, by default", values(name), at_least(1))
    for name in ("p99 during COPY", "p99 during VACUUM"):
        report.speedup(f"{data}: search {name}, ms", values(name), at_least(3))
    if ours := records.get(OURS):
        for name, bound in (("nodes added per update", 0.01), ("index reads to vacuum a row", 2)):
            report.level(f"{data}: {name}", {OURS: ours[name]}, at_most(bound))
