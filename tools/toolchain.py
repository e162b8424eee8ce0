"""Finds, or sets up, a PostgreSQL installation with the headers and compiler to build for it."""

import os
import shutil
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from tools.host import CACHE, ToolError, apt_install, environment, locked, require, run, say

VERSIONS = (15, 16, 17, 18)
# conda-forge's installation of this version comes with pgvector, which we compare with.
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
    sources = (_conda, _debian) if version == REFERENCE_VERSION else (_debian, _conda)
    if (_conda_prefix(version) / "bin" / "pg_config").exists():
        sources = (_conda, _debian)
    for source in sources:
        if bindir := source(version):
            return Toolchain(version, bindir)
    raise ToolError(
        f"PostgreSQL {version} is missing. Install micromamba, mamba or conda, and it will be set"
        f" up in {CACHE}; or install Debian's {' and '.join(_debian_packages(version))}."
    )


def default_version() -> int:
    """The reference version where it can be had, and otherwise the distribution's own."""
    if _conda_prefix(REFERENCE_VERSION).exists() or _conda_client():
        return REFERENCE_VERSION
    available = (version for version in reversed(VERSIONS) if _debian_has(version))
    return next(available, REFERENCE_VERSION)


def _debian_packages(version: int) -> tuple[str, str]:
    return f"postgresql-{version}", f"postgresql-server-dev-{version}"


def _apt_offers(package: str) -> bool:
    if not shutil.which("apt-cache"):
        return False
    return package in run("apt-cache", "pkgnames", package, capture=True).split()


def _debian_bindir(version: int) -> Path | None:
    bindir = Path(f"/usr/lib/postgresql/{version}/bin")
    header = Path(f"/usr/include/postgresql/{version}/server/postgres.h")
    return bindir if (bindir / "postgres").exists() and header.exists() else None


def _debian_has(version: int) -> bool:
    return bool(_debian_bindir(version)) or _apt_offers(f"postgresql-{version}")


def _debian(version: int) -> Path | None:
    if not _debian_bindir(version) and _debian_has(version):
        server, headers = _debian_packages(version)
        # Reinstalling or upgrading a server package would restart its clusters.
        has_server = Path(f"/usr/lib/postgresql/{version}/bin/postgres").exists()
        apt_install(*([headers] if has_server else [server, headers]))
    if bindir := _debian_bindir(version):
        require("gcc", "gcc", "libc6-dev")
    return bindir


def _conda_prefix(version: int) -> Path:
    return CACHE / f"pg{version}"


@cache
def _conda_client() -> str | None:
    for name in ("micromamba", "mamba", "conda"):
        if path := shutil.which(name):
            return path
    if _apt_offers("micromamba") and apt_install("micromamba"):
        return shutil.which("micromamba")
    return None


def _conda(version: int) -> Path | None:
    prefix = _conda_prefix(version)
    with locked(prefix):
        if not (prefix / "bin" / "pg_config").exists():
            if not (client := _conda_client()):
                return None
            _create_conda_environment(client, prefix, version)
    return prefix / "bin"


def _create_conda_environment(client: str, prefix: Path, version: int) -> None:
    say(f"installing conda-forge's PostgreSQL {version} and its compiler into {prefix}")
    platform = "linux-aarch64" if os.uname().machine == "aarch64" else "linux-64"
    packages = [f"postgresql={version}", f"gcc_{platform}", f"sysroot_{platform}=2.17"]
    if version == REFERENCE_VERSION:
        packages.append("pgvector")
    create = (client, "create", "--yes", "--quiet", "--prefix", prefix)
    try:
        run(*create, "--override-channels", "--channel", "conda-forge", *packages, capture=True)
    except BaseException:
        shutil.rmtree(prefix, ignore_errors=True)
        raise
