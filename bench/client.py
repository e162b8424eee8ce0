"""Drives client.c, which sends the timed statements at a cost that Python could not match."""

import math
import signal
import struct
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path

import numpy as np

from tools.host import BUILD, ToolError, environment, run
from tools.server import Server
from tools.toolchain import Toolchain

_HEADER = struct.Struct("=d6i")
_SUMMARY = struct.Struct("=di")


def _string(value: bytes) -> bytes:
    return struct.pack("=i", len(value)) + value


@dataclass(frozen=True)
class Requests:
    """The parameters of each execution of a statement."""

    rows: Sequence[Sequence[bytes]] = ((),)
    binary: bool = True

    @cached_property
    def packed(self) -> bytes:
        return b"".join(_string(value) for row in self.rows for value in row)


@dataclass(frozen=True)
class Statement:
    sql: str
    requests: Requests = field(default_factory=Requests)
    settings: Mapping[str, object] = field(default_factory=dict)
    ids: int = 0  # How many values of the first column to report.
    prepared: bool = True
    whole: bool = False  # Whether even a timed round sends every request.

    @property
    def setup(self) -> str:
        assignments = (f"SET {name} = '{value}'" for name, value in self.settings.items())
        return "; ".join(["RESET ALL", *assignments])


@dataclass(frozen=True)
class Round:
    """Results in the order of completion, which for one connection is that of the requests."""

    seconds: float
    latencies: np.ndarray
    ids: np.ndarray

    @property
    def rate(self) -> float:
        return len(self.latencies) / self.seconds

    @property
    def p99(self) -> float:
        return float(np.quantile(self.latencies, 0.99))


@cache
def _program(toolchain: Toolchain) -> Path:
    program = BUILD / f"bench-client-{toolchain.version}"
    program.parent.mkdir(exist_ok=True)
    libraries = toolchain.directory("libdir")
    flags = ("-O2", f"-I{toolchain.directory('includedir')}", f"-L{libraries}")
    source = str(Path(__file__).with_suffix(".c"))
    command = (*toolchain.config("cc").split(), *flags, source, "-lpq", f"-Wl,-rpath,{libraries}")
    run(*command, "-o", program, env=toolchain.env)
    return program


class Client:
    """Connections that last between rounds, so that their backends stay warm."""

    def __init__(self, server: Server, connections: int) -> None:
        command = [str(_program(server.stage.toolchain)), server.conninfo(), str(connections)]
        self._process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment()
        )
        self._ids = 0

    def run(self, statement: Statement, seconds: float | None = None) -> Round:
        """Repeats the requests for some seconds, or by default sends each once."""
        self.start(statement, seconds)
        return self._finish()

    def start(self, statement: Statement, seconds: float | None = math.inf) -> None:
        assert self._process.stdin
        rows, self._ids = statement.requests.rows, statement.ids
        limits = (seconds or 0, len(rows) if seconds is None or statement.whole else 1)
        shape = (len(rows), len(rows[0]), statement.ids)
        header = _HEADER.pack(*limits, *shape, statement.prepared, statement.requests.binary)
        texts = _string(statement.setup.encode()) + _string(statement.sql.encode())
        self._process.stdin.write(header + texts + statement.requests.packed)
        self._process.stdin.flush()

    def stop(self) -> Round:
        """Ends the round that start() began, on a client that has finished one before."""
        self._process.send_signal(signal.SIGUSR1)
        return self._finish()

    def close(self) -> None:
        self._process.terminate()
        self._process.wait()

    def _finish(self) -> Round:
        seconds, count = _SUMMARY.unpack(self._read(_SUMMARY.size))
        record = np.dtype([("latency", np.float32), ("ids", np.int32, (self._ids,))])
        results = np.frombuffer(self._read(count * record.itemsize), record)
        return Round(seconds, results["latency"], results["ids"])

    def _read(self, size: int) -> bytes:
        assert self._process.stdout
        data: bytes = self._process.stdout.read(size)
        if len(data) < size:
            raise ToolError("the client failed; its message is above")
        return data
