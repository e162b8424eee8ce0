"""Programs from conda-forge, each set in an environment of its own in the cache."""

import os
import shutil
from pathlib import Path

from tools import venv
from tools.host import CACHE, ROOT, ToolError, locked, run, say

PLATFORM = "linux-aarch64" if os.uname().machine == "aarch64" else "linux-64"


def install(name: str, program: str, *packages: str) -> Path:
    """The path of a program in the named environment, which is created if it lacks that."""
    prefix = CACHE / name
    path = prefix / "bin" / program
    with locked(prefix):
        if not path.exists():
            create = (_client(), "create", "--yes", "--quiet", "--prefix", prefix)
            channel = ("--override-channels", "--channel", "conda-forge")
            say(f"installing conda-forge's {', '.join(packages)} into {prefix}")
            try:
                run(*create, *channel, *packages, capture=True)
            except BaseException:
                shutil.rmtree(prefix, ignore_errors=True)
                raise
    return path


def _client() -> str | Path:
    for name in ("micromamba", "mamba", "conda"):
        if path := shutil.which(name):
            return path
    prefix = CACHE / "micromamba"
    micromamba = prefix / "bin" / "micromamba"
    with locked(prefix):
        if not micromamba.exists():
            say(f"installing conda-forge's micromamba into {prefix}")
            try:
                python = venv.python("tools/requirements-conda.txt")
                run(python, "-m", "tools.get_micromamba", prefix, capture=True, cwd=ROOT)
            except ToolError as error:
                raise ToolError(f"{error}\nInstall micromamba, mamba or conda.") from None
    return micromamba
