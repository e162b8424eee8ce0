"""Programs from the distribution's packages."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from tools.host import CACHE, IS_ROOT, ToolError, environment, locked, run, say

_NO_CLUSTER = Path("/etc/postgresql-common/createcluster.d/hnsw-tools.conf")


def install(*packages: str) -> bool:
    """Installs the packages, if we may and the distribution has them."""
    if not IS_ROOT or not shutil.which("apt-get"):
        return False
    with locked(CACHE / "apt"):
        _update_lists()
        offered = run("apt-cache", "pkgnames", capture=True).split()
        if not set(packages).issubset(offered):
            return False
        say(f"installing {', '.join(packages)} with apt-get")
        # Upgrading a server's package would restart its clusters.
        options = ("--yes", "--no-install-recommends", "--no-upgrade")
        env = environment({"DEBIAN_FRONTEND": "noninteractive"})
        with _no_default_cluster():
            run("apt-get", "install", *options, *packages, capture=True, env=env)
    return True


def require(program: str, *packages: str) -> str:
    """The path of a program, installed from the given packages if it is missing."""
    if not shutil.which(program):
        install(*packages)
    path = shutil.which(program)
    if path is None:
        raise ToolError(f"{program} is missing; on Debian: apt-get install {' '.join(packages)}")
    return path


@cache
def _update_lists() -> None:
    try:
        run("apt-get", "update", capture=True)
    except ToolError as error:
        say(f"using the package lists as they are, after {error}")


@contextmanager
def _no_default_cluster() -> Iterator[None]:
    """Keeps a newly installed PostgreSQL from creating a cluster and leaving it running."""
    _NO_CLUSTER.parent.mkdir(parents=True, exist_ok=True)
    _NO_CLUSTER.write_text("create_main_cluster = false\n")
    try:
        yield
    finally:
        _NO_CLUSTER.unlink()
