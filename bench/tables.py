"""Tables of vectors: loading them, and adding rows by INSERT or COPY."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import psycopg

from bench import wire
from bench.client import Requests, Statement
from bench.data.catalog import Dataset
from bench.engine import Engine
from tools.host import say

CHUNK_ROWS = 5000


@dataclass(frozen=True, eq=False)
class Table:
    """Columns `id`, then the integer `keys`, then the vector `v`, then any `derived` ones."""

    data: Dataset
    purpose: str = "plain"
    keys: Mapping[str, np.ndarray] = field(default_factory=dict)
    derived: tuple[str, ...] = ()
    other_indexes: tuple[str, ...] = ()  # Each is what follows the table's name.

    @property
    def name(self) -> str:
        return f"{self.data.label}_{self.purpose}"

    def values(self, ids: range) -> list[tuple[bytes, ...]]:
        rows = slice(ids.start, ids.stop)
        keys = (wire.integers(column[rows].tolist()) for column in self.keys.values())
        vectors = wire.vectors(self.data.base[rows], self.data.sql_type)
        return list(zip(wire.integers(ids), *keys, vectors, strict=True))

    def copy_data(self, ids: range) -> Iterator[bytes]:
        yield wire.COPY_HEADER
        for start in range(0, len(ids), CHUNK_ROWS):
            yield wire.copy_rows(self.values(ids[start : start + CHUNK_ROWS]))
        yield wire.COPY_TRAILER

    def inserts(self, ids: range) -> Statement:
        """One row, and one transaction, for each id."""
        parameters = ", ".join(f"${number + 1}" for number in range(len(self.keys) + 2))
        sql = f"INSERT INTO {self.name} VALUES ({parameters})"
        return Statement(sql, Requests(self.values(ids)))


def copy(connection: psycopg.Connection[Any], table: Table, data: Iterable[bytes]) -> None:
    with connection.cursor().copy(f"COPY {table.name} FROM STDIN (FORMAT binary)") as stream:
        for chunk in data:
            stream.write(chunk)


def load(engine: Engine, table: Table, rows: int) -> None:
    """Creates the table afresh with its first rows."""
    say(f"{engine.name}: loading {table.name}")
    vector = f"v {table.data.sql_type}({table.data.dimensions})"
    columns = [*(f"{name} integer" for name in ("id", *table.keys)), vector, *table.derived]
    with engine.connection.transaction():
        drop(engine, table)
        engine.execute(f"CREATE TABLE {table.name} ({', '.join(columns)})")
        copy(engine.connection, table, table.copy_data(range(rows)))
        for definition in table.other_indexes:
            engine.execute(f"CREATE INDEX ON {table.name} {definition}")
    engine.execute(f"VACUUM (FREEZE, ANALYZE) {table.name}")


def vacuum(engine: Engine, table: Table) -> None:
    """In one process, and with a pass over the indexes however few rows are dead."""
    engine.execute(f"VACUUM (INDEX_CLEANUP ON, PARALLEL 0) {table.name}")


def drop(engine: Engine, table: Table) -> None:
    engine.execute(f"DROP TABLE IF EXISTS {table.name}")
