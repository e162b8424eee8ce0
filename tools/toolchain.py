"""Finds, or sets up, a PostgreSQL installation with the headers and compiler to build for it."""

import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from tools import conda, debian
from tools.host import CACHE, ToolError, environment, run

VERSIONS = (15, 16, 17, 18)
# The default. conda-forge's installation of it comes with pgvector, which we compare with.
REFERENCE_VERSION = 18


@dataclass(frozen=True)
class Toolchain:
    version: int
    bindir: Path

    def config(self, name: str) -> str:
        return _pg_config(self.bindir, name)

    def directory(self, name: str) -> Path:
        return Path(self.config(name))

    @property
    def prefix(self) -> Path:
        names = ("bindir", "sharedir", "pkglibdir")
        return Path(os.path.commonpath([self.directory(name) for name in names]))

    @property
    def env(self) -> dict[str, str]:
        """An environment in which the installation's own compiler is found."""
        return environment({"PATH": f"{os.environ['PATH']}{os.pathsep}{self.bindir}"})

    @property
    def has_pgvector(self) -> bool:
        return (self.directory("pkglibdir") / "vector.so").exists()


@cache
def _pg_config(bindir: Path, name: str) -> str:
    return run(bindir / "pg_config", f"--{name}", capture=True).strip()


@cache
def find(version: int) -> Toolchain:
    """Debian's installation where there is one, except that the reference must have pgvector."""
    in_cache = (CACHE / f"pg{version}").exists()
    if version != REFERENCE_VERSION and _debian_has(version, may_install=not in_cache):
        return from_debian(version)
    packages = [f"postgresql={version}", f"gcc_{conda.PLATFORM}", f"sysroot_{conda.PLATFORM}=2.17"]
    if version == REFERENCE_VERSION:
        packages.append("pgvector")
    return Toolchain(version, conda.install(f"pg{version}", "pg_config", *packages).parent)


def from_debian(version: int) -> Toolchain:
    if not _debian_has(version, may_install=True):
        raise ToolError(f"install Debian's {' and '.join(_debian_packages(version))}")
    debian.require("gcc", "gcc", "libc6-dev")
    return Toolchain(version, Path(f"/usr/lib/postgresql/{version}/bin"))


def _debian_packages(version: int) -> tuple[str, str]:
    return f"postgresql-{version}", f"postgresql-server-dev-{version}"


def _debian_has(version: int, may_install: bool) -> bool:
    server = Path(f"/usr/lib/postgresql/{version}/bin/postgres")
    header = Path(f"/usr/include/postgresql/{version}/server/postgres.h")
    if server.exists() and header.exists():
        return True
    return may_install and debian.install(*_debian_packages(version))
