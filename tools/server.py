"""Throwaway PostgreSQL clusters."""

from __future__ import annotations

import atexit
import re
import secrets
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from tools import process
from tools.host import ToolError, environment, run
from tools.stage import Stage

if TYPE_CHECKING:
    import psycopg

Settings = Mapping[str, object]

SUPERUSER = "postgres"
# kill -9 loses nothing that the kernel has, so crash tests need no fsync.
_DEFAULTS: Settings = {"fsync": "off", "log_line_prefix": "%m [%p] ", "timezone": "UTC"}
_CRASH = re.compile(r"^.*(TRAP: |AddressSanitizer|runtime error: |by signal (4|6|7|8|11):)", re.M)


class Server:
    """A cluster on a private socket, and with `tcp` also on a loopback port behind a password.

    As a context manager it is started on entry and removed on exit; otherwise it is removed when
    Python exits. A server that is given its `directory` outlives us until it is closed.
    """

    def __init__(
        self,
        stage: Stage,
        settings: Settings | None = None,
        *,
        tcp: bool = False,
        directory: Path | None = None,
    ) -> None:
        self.stage = stage
        self.tcp = tcp
        self.port = _free_port() if tcp else 5432
        self.password = secrets.token_hex(16)
        self.settings = {**_DEFAULTS, **(settings or {})}
        self.directory = directory or Path(tempfile.mkdtemp(prefix="hnsw-"))
        self.data = self.directory / "data"
        self.log_path = self.directory / "server.log"
        self._persistent = directory is not None
        self._postmaster: subprocess.Popen[bytes] | None = None
        self.directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        process.give_to_server(self.directory)
        if not self._persistent:
            atexit.register(self.close)

    def __enter__(self) -> Server:
        return self if self.running else self.start()

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def running(self) -> bool:
        if self._postmaster is not None:
            return self._postmaster.poll() is None
        with suppress(ToolError):
            return self._persistent and bool(self._as_server("pg_ctl", "status", "-D", self.data))
        return False

    def start(self, settings: Settings | None = None) -> Server:
        """Starts the server, creating its cluster the first time. New settings are kept."""
        self.settings.update(settings or {})
        if not self.data.exists():
            self._initialize()
        self._write_settings()
        with self.log_path.open("ab") as log:
            self._postmaster = subprocess.Popen(
                [self.stage.program("postgres"), "-D", self.data],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=self.directory,
                env=environment(self.stage.server_env),
                start_new_session=True,
                preexec_fn=None if self._persistent else process.quit_with_us(),
                **process.server_account(),
            )
        process.wait_until(self._accepts_connections, "the server to start")
        return self

    def stop(self, mode: str = "fast") -> None:
        """Stops the server, if it is running, in one of pg_ctl's modes."""
        if self.running:
            self._as_server("pg_ctl", "stop", "-D", self.data, "-m", mode)
        self._reap()

    def restart(self, settings: Settings | None = None) -> None:
        self.stop()
        self.start(settings)

    def kill(self) -> None:
        """kill -9 of every process of the server. The next start() recovers."""
        if self._postmaster is None:
            raise ToolError("the server is not running")
        process.kill_family(self._postmaster.pid)
        self._reap()

    def close(self) -> None:
        """Stops the server and removes its files."""
        atexit.unregister(self.close)
        try:
            if not self.running and (self.data / "postmaster.pid").exists():
                # Only a new postmaster releases the shared memory of one that was killed.
                with suppress(ToolError):
                    self.start()
            self.stop("immediate")
        finally:
            shutil.rmtree(self.directory, ignore_errors=True)

    def standby(self, settings: Settings | None = None, *, tcp: bool = False) -> Server:
        """A running hot standby that streams from this server."""
        standby = Server(self.stage, {**self.settings, **(settings or {})}, tcp=tcp)
        standby.password = self.password
        options = ("--write-recovery-conf", "--checkpoint=fast", "--no-sync")
        self._as_server("pg_basebackup", "-d", self.conninfo(), "-D", standby.data, *options)
        return standby.start()

    def catch_up(self, primary: Server) -> None:
        """Waits until this standby has replayed all that the primary has written."""
        # The switch flushes WAL that no commit would, such as a VACUUM's.
        target = primary.psql("SELECT pg_switch_wal()")
        replayed = f"SELECT pg_last_wal_replay_lsn() >= '{target}'::pg_lsn"
        process.wait_until(lambda: self.psql(replayed) == "t", "the standby to catch up")

    def promote(self) -> None:
        self._as_server("pg_ctl", "promote", "-D", self.data)

    def log(self) -> str:
        return self.log_path.read_text(errors="replace")

    def crash_report(self) -> str:
        """The log from the first failed Assert, sanitizer finding or fault on; empty if none."""
        log = self.log()
        crash = _CRASH.search(log)
        return log[crash.start() :][:8000] if crash else ""

    def conninfo(self, dbname: str = "postgres") -> str:
        """A libpq connection string for the private socket, where every role is trusted."""
        parts = {"host": self.directory, "port": self.port, "user": SUPERUSER, "dbname": dbname}
        return " ".join(f"{name}={_quote(value)}" for name, value in parts.items())

    def url(self, dbname: str = "postgres", scheme: str = "postgresql") -> str:
        """A URL for the loopback port if there is one, and otherwise for the socket."""
        path = quote(dbname, safe="")
        if self.tcp:
            return f"{scheme}://{SUPERUSER}:{self.password}@127.0.0.1:{self.port}/{path}"
        return f"{scheme}://{SUPERUSER}@/{path}?host={quote(str(self.directory))}&port={self.port}"

    def connect(self, dbname: str = "postgres", **options: Any) -> psycopg.Connection[Any]:
        """A psycopg connection, in autocommit mode unless the options say otherwise."""
        import psycopg  # Only here, so that the command line needs no Python environment.

        return psycopg.connect(self.conninfo(dbname), **{"autocommit": True, **options})

    def client_env(self, dbname: str = "postgres") -> dict[str, str]:
        """An environment that points libpq programs at this server."""
        address = {"PGHOST": str(self.directory), "PGPORT": str(self.port)}
        return {**self.stage.toolchain.env, **address, "PGUSER": SUPERUSER, "PGDATABASE": dbname}

    def client(
        self, program: str, *arguments: str | Path, dbname: str = "postgres", stdin: str = ""
    ) -> str:
        """Runs a client program, such as pg_dump or pgbench, and returns its output."""
        env = self.client_env(dbname)
        return run(self.stage.program(program), *arguments, capture=True, env=env, input=stdin)

    def psql(self, script: str, dbname: str = "postgres", **variables: str) -> str:
        """Runs a script up to its first error, and returns its bare rows."""
        variables["ON_ERROR_STOP"] = "1"
        options = ["-XAtq", *(f"--set={name}={value}" for name, value in variables.items())]
        return self.client("psql", *options, dbname=dbname, stdin=script).strip()

    def create_database(self, extension: str | None = "hnsw") -> str:
        """Makes a new database that holds the extension, and returns its name."""
        name = f"db_{secrets.token_hex(4)}"
        self.psql(f"CREATE DATABASE {name}")
        if extension:
            self.psql('CREATE EXTENSION :"extension"', name, extension=extension)
        return name

    def _as_server(self, program: str, *arguments: str | Path) -> str:
        command = (self.stage.program(program), *arguments)
        return run(*command, capture=True, cwd=self.directory, **process.server_account())

    def _initialize(self) -> None:
        password_file = self.directory / "password"
        password_file.write_text(self.password)
        process.give_to_server(password_file)
        access = ("--auth-local=trust", "--auth-host=scram-sha-256", f"--pwfile={password_file}")
        options = ("--no-sync", "--no-locale", "--encoding=UTF8", f"--username={SUPERUSER}")
        self._as_server("initdb", "-D", self.data, *access, *options)
        with (self.data / "postgresql.conf").open("a") as configuration:
            configuration.write("include 'tools.conf'\n")

    def _write_settings(self) -> None:
        settings = {
            **self.settings,
            "listen_addresses": "127.0.0.1" if self.tcp else "",
            "port": self.port,
            "unix_socket_directories": self.directory,
        }
        path = self.data / "tools.conf"
        path.write_text("".join(f"{name} = {_quote(value)}\n" for name, value in settings.items()))
        process.give_to_server(path)

    def _accepts_connections(self) -> bool:
        if not self.running:
            raise ToolError(f"the server did not start:\n{self.log()[-4000:]}")
        probe = [str(self.stage.program("pg_isready")), "--quiet"]
        return subprocess.run(probe, env=self.client_env(), check=False).returncode == 0

    def _reap(self) -> None:
        if self._postmaster is not None:
            self._postmaster.wait()
            self._postmaster = None


def _quote(value: object) -> str:
    """Quotes a value, in the way that configuration files and connection strings share."""
    return "'" + str(value).replace("\\", "\\\\").replace("'", "\\'") + "'"


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])
