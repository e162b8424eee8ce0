"""Installs each form of release into a private root, and follows the README there."""

import re
import shutil
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from tools import packages, venv
from tools.host import JOBS, ROOT, ToolError, run, run_all, say
from tools.server import Server
from tools.stage import Stage, mirror
from tools.toolchain import Toolchain, from_debian

# Installs into a stage, with a scratch directory to work in.
Installer = Callable[[Stage, Path], None]


def check(toolchain: Toolchain) -> None:
    run_all(
        {
            "git clone": partial(_check, "a git clone", toolchain, _install_clone),
            "PGXN archive": partial(_check, "the PGXN archive", toolchain, _install_archive),
            "Debian packages": _check_debian,
        }
    )


def _check(what: str, toolchain: Toolchain, install: Installer) -> None:
    say(f"installing {what} for PostgreSQL {toolchain.version}")
    with tempfile.TemporaryDirectory(prefix="hnsw-") as name:
        scratch = Path(name)
        scratch.chmod(0o755)
        target = mirror(toolchain, scratch / "root")
        install(target, scratch)
        with Server(target) as server:
            server.create_database("hnsw")
            if (target.extension_directory / "vector.control").exists():
                server.create_database("vector")
            rows = server.psql(_first_search(), server.create_database(None))
    if not rows:
        raise ToolError("the README's first search returned no rows")
    print(rows, flush=True)


def _first_search() -> str:
    readme = ROOT / "README.md"
    text = readme.read_text() if readme.exists() else ""
    block = re.search(r"^```sql\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
    if block is None:
        raise ToolError("README.md has no sql block")
    return block[1]


def _install_clone(target: Stage, scratch: Path) -> None:
    source = packages.clone(scratch / "hnsw")
    make = ("make", f"--directory={source}", f"PG_CONFIG={target.program('pg_config')}")
    for goal in (f"--jobs={JOBS}", "install", "install-vector"):
        run(*make, goal, capture=True, env=target.toolchain.env)
    with Server(target) as server:
        run(*make, "installcheck", capture=True, env=server.client_env())


def _install_archive(target: Stage, scratch: Path) -> None:
    pgxn = venv.python("tools/requirements-packages.txt").with_name("pgxn")
    install = (pgxn, "install", "--pg_config", target.program("pg_config"), "--nosudo")
    run(*install, packages.source_archive(), capture=True, cwd=scratch, env=target.toolchain.env)


def _check_debian() -> None:
    built = packages.debian_packages()
    for version in sorted({int(package.name.split("-")[1]) for package in built}):
        ours = [package for package in built if package.name.startswith(f"postgresql-{version}-")]
        _check("the Debian packages", from_debian(version), partial(_unpack_debian, ours))


def _unpack_debian(built: list[Path], target: Stage, scratch: Path) -> None:
    unpacked = scratch / "unpacked"
    for package in built:
        run("dpkg-deb", "--extract", package, unpacked)
    prefix = unpacked / target.toolchain.prefix.relative_to("/")
    for path in prefix.rglob("*"):
        copy = target.root / path.relative_to(prefix)
        # A link leads to the real installation.
        if copy.is_symlink():
            copy.unlink()
    shutil.copytree(prefix, target.root, dirs_exist_ok=True)
    if not (target.extension_directory / "vector.control").exists():
        raise ToolError("no package holds vector.control")
