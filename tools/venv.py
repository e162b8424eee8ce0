"""The Python environment that tests, linters and benchmarks run in."""

import hashlib
import importlib.util
import sys
from pathlib import Path

from tools import debian
from tools.host import CACHE, ROOT, ToolError, locked, run, say


def python(*requirements: str | Path, name: str = "venv") -> Path:
    """The environment's interpreter, with the checkout's given requirements files installed."""
    directory = CACHE / name
    interpreter = directory / "bin" / "python"
    with locked(directory):
        if not (directory / "bin" / "pip").exists():
            _create(directory)
        for file in requirements:
            digest = hashlib.sha256((ROOT / file).read_bytes()).hexdigest()
            stamp = directory / f".installed-{digest[:16]}"
            if not stamp.exists():
                say(f"installing {file} into {directory}")
                run(interpreter, "-m", "pip", "install", "--quiet", "-r", ROOT / file)
                stamp.touch()
    return interpreter


def _create(directory: Path) -> None:
    if importlib.util.find_spec("ensurepip") is None and not debian.install("python3-venv"):
        raise ToolError("Python cannot create environments; on Debian, install python3-venv")
    say(f"creating a Python environment in {directory}")
    run(sys.executable, "-m", "venv", directory)
