"""The peak memory and temporary files of a backend and its parallel workers, by sampling."""

import os
import re
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

from bench.engine import Engine
from bench.report import MB

INTERVAL_SECONDS = 0.05


class Usage:
    def __init__(self, engine: Engine, leader: int) -> None:
        self.peaks: dict[str, float] = {}
        self._engine = engine
        self._leader = leader

    @contextmanager
    def watching(self) -> Iterator[None]:
        """The engine's own connection is in use meanwhile."""
        done = threading.Event()
        with ThreadPoolExecutor() as pool:
            watcher = pool.submit(self._watch, done, _segments(self._leader))
            try:
                yield
            finally:
                done.set()
                watcher.result()

    def _watch(self, done: threading.Event, earlier_segments: set[Path]) -> None:
        while not done.wait(INTERVAL_SECONDS):
            pids = self._engine.value(
                "SELECT array_agg(pid) FROM pg_stat_activity WHERE %s IN (pid, leader_pid)",
                self._leader,
            )
            shared = sum(map(_file_bytes, _segments(self._leader) - earlier_segments))
            self._note("memory", shared + sum(map(_private_bytes, pids)))
            self._note("temporary", sum(map(_file_bytes, self._temporary_files())))

    def _note(self, name: str, size: int) -> None:
        self.peaks[name] = max(self.peaks.get(name, 0), size / MB)

    def _temporary_files(self) -> Iterator[Path]:
        for directory, _, names in os.walk(self._engine.server.data / "base" / "pgsql_tmp"):
            yield from (Path(directory, name) for name in names)


def _process_file(pid: int, name: str) -> str:
    with suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{pid}/{name}").read_text()
    return ""


def _private_bytes(pid: int) -> int:
    found = re.search(r"RssAnon:\s*(\d+) kB", _process_file(pid, "status"))
    return int(found[1]) * 1024 if found else 0


def _segments(pid: int) -> set[Path]:
    """The files behind the dynamic shared memory that a process has attached."""
    return set(map(Path, re.findall(r"/dev/shm/PostgreSQL\.\d+", _process_file(pid, "maps"))))


def _file_bytes(path: Path) -> int:
    with suppress(FileNotFoundError):
        return path.stat().st_blocks * 512
    return 0
