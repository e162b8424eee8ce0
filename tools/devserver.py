"""A server that stays up between commands, for trying things by hand."""

import shlex

from tools.host import say
from tools.server import Server, Settings
from tools.stage import STAGES, Stage, Vector, stage
from tools.toolchain import find


def start(version: int, variant: str, vector: Vector, settings: Settings) -> None:
    """Starts or restarts the server with a fresh build. Its data is kept."""
    server = Server(stage(version, variant, vector), directory=STAGES / f"dev{version}")
    server.restart(settings)
    server.psql("CREATE EXTENSION IF NOT EXISTS hnsw")
    say(f"the server is up, and logs to {server.log_path}")
    psql = server.stage.toolchain.bindir / "psql"
    print(shlex.join([str(psql), "-h", str(server.directory), "-U", "postgres"]))


def stop(version: int) -> None:
    """Stops the server and removes its data."""
    directory = STAGES / f"dev{version}"
    if directory.exists():
        toolchain = find(version)
        Server(Stage(toolchain, toolchain.prefix), directory=directory).close()
