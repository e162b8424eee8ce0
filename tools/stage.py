"""Private copies of a PostgreSQL installation, into which the extension can be installed.

PostgreSQL finds its directories relative to the real path of its programs. So a stage copies a
few programs and links to everything else.
"""

import hashlib
import shutil
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Literal

from tools.build import Build
from tools.host import CACHE, ROOT, ToolError, locked, run
from tools.toolchain import Toolchain, find

# What CREATE EXTENSION vector gives.
Vector = Literal["alias", "pgvector"]

# In the cache, since the server's user may be unable to read the checkout.
STAGES = CACHE / "stages" / f"{ROOT.name}-{hashlib.sha256(bytes(ROOT)).hexdigest()[:8]}"

_COPIED_PROGRAMS = ("postgres", "initdb", "pg_ctl", "pg_config")
_OURS = ("hnsw.", "hnsw--")
_PGVECTORS = ("vector.", "vector--")


@dataclass(frozen=True)
class Stage:
    toolchain: Toolchain
    root: Path
    server_env: dict[str, str] = field(default_factory=dict)

    def directory(self, name: str) -> Path:
        """Our counterpart of the directory that pg_config knows by this name."""
        return self.root / self.toolchain.directory(name).relative_to(self.toolchain.prefix)

    def program(self, name: str) -> Path:
        return self.directory("bindir") / name

    @property
    def extension_directory(self) -> Path:
        return self.directory("sharedir") / "extension"


@cache
def stage(version: int, variant: str = "test", vector: Vector = "alias") -> Stage:
    """Builds the checkout and installs it into this checkout's stage of that kind."""
    build = Build(find(version), variant)
    root = STAGES / f"{version}-{variant}-{vector}"
    with locked(root):
        result = mirror(build.toolchain, root, with_pgvector=vector == "pgvector")
        build.make("all")
        # With -C, unchanged files stay in place under the servers that are using them.
        install = (f"PG_CONFIG={result.program('pg_config')}", "INSTALL=install -C")
        build.make(*install, "install", *(["install-vector"] if vector == "alias" else []))
    return Stage(build.toolchain, root, build.server_env)


def mirror(toolchain: Toolchain, root: Path, with_pgvector: bool = False) -> Stage:
    """A stage without our extension. One that is already at `root` is kept while it is current."""
    if with_pgvector and not toolchain.has_pgvector:
        raise ToolError(f"the installation in {toolchain.bindir} has no pgvector")
    result = Stage(toolchain, root)
    server = toolchain.bindir / "postgres"
    stamp = root / f".mirrors-{server.stat().st_ino}-{server.stat().st_mtime_ns}"
    if not stamp.exists():
        shutil.rmtree(root, ignore_errors=True)
        _populate(result, _OURS if with_pgvector else _OURS + _PGVECTORS)
        if not _is_self_contained(result):
            for name in _COPIED_PROGRAMS:
                _rewrite_paths(result.program(name), result)
        # Otherwise make install would write to the original.
        if not _is_self_contained(result):
            raise ToolError(f"cannot relocate the installation in {toolchain.prefix} to {root}")
        stamp.touch()
    return result


def _populate(target: Stage, left_out: tuple[str, ...]) -> None:
    toolchain = target.toolchain
    _link_entries(toolchain.bindir, target.directory("bindir"), ())
    for name in _COPIED_PROGRAMS:
        target.program(name).unlink()
        shutil.copy(toolchain.bindir / name, target.program(name))
    sharedir = toolchain.directory("sharedir")
    _link_entries(sharedir / "extension", target.extension_directory, left_out)
    _link_entries(sharedir, target.directory("sharedir"), ("extension",))
    _link_entries(toolchain.directory("pkglibdir"), target.directory("pkglibdir"), left_out)
    for name in ("includedir", "pkgincludedir", "libdir"):
        link = target.directory(name)
        if not link.exists():
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(toolchain.directory(name))


def _is_self_contained(target: Stage) -> bool:
    names = ("sharedir", "pkglibdir")
    found = run(target.program("pg_config"), *(f"--{name}" for name in names), capture=True)
    return found.splitlines() == [str(target.directory(name)) for name in names]


def _rewrite_paths(program: Path, target: Stage) -> None:
    """Relocates a conda program as conda does: its paths are followed by room to grow."""
    image = program.read_bytes()
    for name in ("bindir", "sharedir", "pkglibdir"):
        old, new = bytes(target.toolchain.directory(name)), bytes(target.directory(name))
        width = max(len(old), len(new)) + 1
        image = image.replace(old.ljust(width, b"\0"), new.ljust(width, b"\0"))
    program.write_bytes(image)


def _link_entries(source: Path, target: Path, left_out: tuple[str, ...]) -> None:
    target.mkdir(parents=True, exist_ok=True)
    for entry in source.iterdir():
        if not entry.name.startswith(left_out):
            (target / entry.name).symlink_to(entry)
