"""What the tools need from the machine: directories, locks and running programs."""

import fcntl
import os
import shlex
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
IS_ROOT = os.geteuid() == 0
JOBS = os.cpu_count() or 1

# Root's home is closed to the unprivileged user that runs the servers.
_DEFAULT_CACHE = Path("/var/tmp/hnsw-cache") if IS_ROOT else Path.home() / ".cache" / "hnsw"
CACHE = Path(os.environ.get("HNSW_CACHE") or _DEFAULT_CACHE).resolve()


class ToolError(Exception):
    """A failure whose message says all that the user needs."""


def say(message: str) -> None:
    print(f"== {message}", file=sys.stderr, flush=True)


def environment(extra: Mapping[str, str] | None = None) -> dict[str, str]:
    """Our environment, less what could name an existing server or steer a nested make."""
    dropped = ("PG", "MAKE", "MFLAGS")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(dropped)}
    return {**kept, **(extra or {})}


def run(*command: str | Path, capture: bool = False, **options: Any) -> str:
    """Runs a command, which must succeed. With `capture`, returns its standard output."""
    words = [str(word) for word in command]
    options = {"env": environment(), "umask": 0o022, **options}
    result = subprocess.run(words, capture_output=capture, text=True, check=False, **options)
    if result.returncode != 0:
        output = f"\n{result.stdout}{result.stderr}" if capture else ""
        raise ToolError(f"exit status {result.returncode} from {shlex.join(words)}{output}")
    return result.stdout or ""


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keeps other processes from setting up `path` at the same time."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # Anyone could have made root's default cache first, and we run the programs in it.
    if IS_ROOT and CACHE.exists() and CACHE.stat().st_uid != 0:
        raise ToolError(f"{CACHE} belongs to another user; set HNSW_CACHE to another directory")
    with path.with_name(f".{path.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def run_all(steps: Mapping[str, Callable[[], object]]) -> None:
    """Runs every step, even after one has failed, and then fails if any did."""
    failed = []
    for name, step in steps.items():
        try:
            step()
        except ToolError as error:
            say(f"{name}: {error}")
            failed.append(name)
    if failed:
        raise ToolError(f"failed: {', '.join(failed)}")
