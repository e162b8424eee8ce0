"""The Python environment that tests, linters and benchmarks run in."""

import hashlib
import importlib.util
import sys
from pathlib import Path

from tools.host import CACHE, ROOT, ToolError, apt_install, locked, run, say

VENV = CACHE / "venv"


def python(*requirements: str) -> Path:
    """The environment's interpreter, with the checkout's given requirements files installed."""
    interpreter = VENV / "bin" / "python"
    with locked(VENV):
        if not (VENV / "bin" / "pip").exists():
            _create()
        for name in requirements:
            digest = hashlib.sha256((ROOT / name).read_bytes()).hexdigest()
            stamp = VENV / f".installed-{digest[:16]}"
            if not stamp.exists():
                say(f"installing {name} into {VENV}")
                run(interpreter, "-m", "pip", "install", "--quiet", "-r", ROOT / name)
                stamp.touch()
    return interpreter


def _create() -> None:
    if importlib.util.find_spec("ensurepip") is None and not apt_install("python3-venv"):
        raise ToolError("Python cannot create environments; on Debian, install python3-venv")
    say(f"creating a Python environment in {VENV}")
    run(sys.executable, "-m", "venv", VENV)
