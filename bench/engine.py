"""One side of the comparison: a server with an extension, and its recorded measurements."""

import json
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.client import Client, Statement
from bench.report import MB, OURS, PEER, Value
from tools.host import locked
from tools.server import Server, Settings
from tools.stage import Stage, stage
from tools.toolchain import REFERENCE_VERSION, find

_MEMORY_MB = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // MB

SETTINGS: Settings = {
    "shared_buffers": f"{min(6144, _MEMORY_MB // 4)}MB",
    "fsync": "on",
    # The rest keep out of a measurement whatever is not the index's own work.
    "synchronous_commit": "off",
    "wal_init_zero": "off",
    "max_wal_size": "16GB",
    "checkpoint_timeout": "1d",
    "autovacuum": "off",
    "jit": "off",
    "max_parallel_workers_per_gather": 0,
    "client_min_messages": "warning",
}


@dataclass(frozen=True)
class Record:
    """The figures of a measurement that is too slow to repeat lightly."""

    figures: Mapping[str, float]
    reused: bool

    def __getitem__(self, name: str) -> Value:
        if name not in self.figures:
            return Value(None, "not measured")
        return Value(self.figures[name], "reused" if self.reused else "")


def column(records: Mapping[str, Record], name: str) -> dict[str, Value]:
    """One figure from each engine's record."""
    return {engine: record[name] for engine, record in records.items()}


class Engine:
    def __init__(self, name: str, server: Server) -> None:
        self.name = name
        self.server = server
        self.connection = server.connect()
        self._clients: dict[int, Client] = {}
        self._recorded_now: set[str] = set()
        for extension in (self.extension, "pg_prewarm", "pg_buffercache"):
            self.execute(f"CREATE EXTENSION IF NOT EXISTS {extension}")
        self.execute("CREATE TABLE IF NOT EXISTS records (key text PRIMARY KEY, figures jsonb)")

    @property
    def is_ours(self) -> bool:
        return self.name == OURS

    @property
    def extension(self) -> str:
        return "hnsw" if self.is_ours else "vector"

    def execute(self, sql: str, *parameters: object) -> None:
        self.connection.execute(sql, parameters or None)

    def value(self, sql: str, *parameters: object) -> Any:
        row = self.connection.execute(sql, parameters or None).fetchone()
        return row[0] if row else None

    def exists(self, relation: str) -> bool:
        return self.value("SELECT to_regclass(%s)", relation) is not None

    def megabytes(self, relation: str) -> float:
        return float(self.value("SELECT pg_relation_size(%s)", relation) / MB)

    def statistic(self, index: str, column: str) -> float:
        """A column of hnsw_stats, which only our side has."""
        return float(self.value(f"SELECT {column} FROM hnsw_stats(%s)", index))

    def times_read(self, relation: str) -> float:
        """All accesses to a relation's pages so far, divided by its pages."""
        flush = "SELECT pg_stat_force_next_flush()"
        for client in self._clients.values():
            client.run(Statement(flush), seconds=0.01)
        self.execute(flush)
        accessed = self.value(
            "SELECT pg_stat_get_blocks_fetched(%s::regclass) * current_setting('block_size')::int",
            relation,
        )
        return float(accessed / MB / self.megabytes(relation))

    def client(self, connections: int = 1) -> Client:
        if connections not in self._clients:
            self._clients[connections] = Client(self.server, connections)
        return self._clients[connections]

    def disconnect(self) -> None:
        while self._clients:
            self._clients.popitem()[1].close()
        self.connection.close()

    def restart(self, settings: Settings | None = None) -> None:
        self.disconnect()
        self.server.restart(settings)
        self.connection = self.server.connect()

    def record(self, key: str) -> Record:
        figures = self.value("SELECT figures FROM records WHERE key = %s", key)
        return Record(figures or {}, reused=key not in self._recorded_now)

    def save(self, key: str, figures: Mapping[str, float]) -> None:
        self.execute("DELETE FROM records WHERE key = %s", key)
        self.execute("INSERT INTO records VALUES (%s, %s)", key, json.dumps(figures))
        self._recorded_now.add(key)

    def recorded(self, key: str, measure: Callable[[], Mapping[str, float]]) -> Record:
        """Measures, unless the cluster holds the figures already."""
        if not self.record(key).figures:
            self.save(key, measure())
        return self.record(key)


@contextmanager
def _running(name: str, server: Server) -> Iterator[Engine]:
    engine = Engine(name, server)
    try:
        yield engine
    finally:
        engine.disconnect()


@contextmanager
def ours(settings: Settings) -> Iterator[Engine]:
    """A new cluster with a release build of the checkout."""
    server = Server(stage(REFERENCE_VERSION, "release"), {**SETTINGS, **settings})
    with server, _running(OURS, server) as engine:
        yield engine


@contextmanager
def peer(settings: Settings, keep: Path | None) -> Iterator[Engine]:
    """A cluster with pgvector, whose files stay if there is a directory to keep them in."""
    toolchain = find(REFERENCE_VERSION)
    directory = keep / PEER if keep else None
    server = Server(
        Stage(toolchain, toolchain.prefix), {**SETTINGS, **settings}, directory=directory
    )
    if directory is None:
        with server, _running(PEER, server) as engine:
            yield engine
        return
    with locked(directory):
        server.restart()  # A run that was killed leaves its server behind.
        try:
            with _running(PEER, server) as engine:
                yield engine
        finally:
            server.stop()
