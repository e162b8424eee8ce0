"""Building indexes once, and sharing them and their build times between suites."""

import time
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass

from bench import tables
from bench.engine import Engine, Record
from bench.report import MB
from bench.tables import Table
from bench.usage import Usage
from tools.host import say

M = 16
EF_CONSTRUCTION = 64


@dataclass(frozen=True)
class Index:
    table: Table
    key: str = ""  # A leading column, which only our side supports.
    compact: bool = False  # Likewise.
    inserted: int = 0  # How many of the table's rows arrive by INSERT after the build.

    @property
    def name(self) -> str:
        return f"{self.table.name}_{self.key}{'compact' if self.compact else 'graph'}"

    def definition(self, name: str) -> str:
        data = self.table.data
        columns = filter(None, [self.key, f"v {data.sql_type}_{data.metric.name}_ops"])
        storage = ", storage = compact" if self.compact else ""
        return (
            f"CREATE INDEX {name} ON {self.table.name} USING hnsw ({', '.join(columns)})"
            f" WITH (m = {M}, ef_construction = {EF_CONSTRUCTION}{storage})"
        )


@dataclass(frozen=True)
class Budget:
    """What a build may use. Without a limit, it gets as much memory as it could want."""

    processes: int = 2
    limit_mb: int | None = None

    def memory_mb(self, table: Table) -> int:
        # No more than that, since pgvector takes time to claim all of it.
        ample = 64 + table.data.rows * (8 * table.data.dimensions + 1024) // MB
        return self.limit_mb or ample


def ready(engine: Engine, index: Index) -> Record:
    """Leaves the index as its table's only graph, with both in shared buffers."""
    if not engine.exists(index.name):
        engine.save(index.name, rebuild(engine, index))
    engine.execute("CHECKPOINT")  # So that no writing goes on behind a measurement.
    engine.execute(
        "SELECT pg_prewarm(relation) FROM pg_class, unnest(ARRAY[oid, reltoastrelid, %s::regclass])"
        " relation WHERE oid = %s::regclass AND relation <> 0",
        index.name,
        index.table.name,
    )
    return engine.record(index.name)


def timed(engine: Engine, index: Index) -> Record:
    """The figures of the index's build, which is repeated if it was not timed."""
    return engine.recorded(index.name, lambda: rebuild(engine, index))


def trial(engine: Engine, index: Index, budget: Budget) -> Record:
    """The figures of a build under another budget. Its result is dropped."""

    def measure() -> Mapping[str, float]:
        _ensure_loaded(engine, index.table)
        engine.execute("DROP INDEX IF EXISTS trial")
        figures = _build(engine, index, "trial", budget)
        engine.execute("DROP INDEX trial")
        return figures

    return engine.recorded(f"{index.name} {budget}", measure)


def rebuild(engine: Engine, index: Index) -> dict[str, float]:
    """Builds under a working name, so that an interrupted run leaves nothing to be reused."""
    table, rows = index.table, index.table.data.rows
    if index.inserted:
        tables.load(engine, table, rows - index.inserted)
    _ensure_loaded(engine, table)
    graphs = engine.connection.execute(
        "SELECT indexname FROM pg_indexes WHERE tablename = %s AND indexdef ~ 'USING hnsw'",
        [table.name],
    )
    for name in ("unfinished", *(row[0] for row in graphs)):
        engine.execute(f"DROP INDEX IF EXISTS {name}")
    figures = _build(engine, index, "unfinished", Budget())
    if index.inserted:
        inserts = table.inserts(range(rows - index.inserted, rows))
        figures["inserts"] = engine.client().run(inserts).rate
        engine.execute(f"ANALYZE {table.name}")
    engine.execute(f"ALTER INDEX unfinished RENAME TO {index.name}")
    return figures


def _ensure_loaded(engine: Engine, table: Table) -> None:
    if not engine.exists(table.name):
        tables.load(engine, table, table.data.rows)


def _build(engine: Engine, index: Index, name: str, budget: Budget) -> dict[str, float]:
    memory_mb, workers = budget.memory_mb(index.table), budget.processes - 1
    say(f"{engine.name}: building {index.name} in {memory_mb} MB with {workers} worker(s)")
    engine.execute(f"ALTER TABLE {index.table.name} SET (parallel_workers = {workers})")
    engine.execute(f"SELECT count(v) FROM {index.table.name}")
    engine.execute("CHECKPOINT")
    # A new backend, so that its memory is the build's alone.
    with engine.server.connect() as connection:
        connection.execute(f"SET maintenance_work_mem = '{memory_mb}MB'")
        connection.execute(f"SET max_parallel_maintenance_workers = {workers}")
        usage = Usage(engine, connection.info.backend_pid)
        with usage.watching() if budget.limit_mb else nullcontext():
            start = time.perf_counter()
            connection.execute(index.definition(name))
            seconds = time.perf_counter() - start
    return {"seconds": seconds, "size": engine.megabytes(name), **usage.peaks}
