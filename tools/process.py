"""Running a server's processes: as whom, for how long, and how to crash them."""

import ctypes
import os
import pwd
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from tools.host import IS_ROOT, ToolError

_PR_SET_PDEATHSIG = 1


def server_account() -> dict[str, Any]:
    """Options for subprocess that drop root's privileges, which PostgreSQL refuses."""
    if not IS_ROOT:
        return {}
    nobody = pwd.getpwnam("nobody")
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


def give_to_server(path: Path) -> None:
    if account := server_account():
        os.chown(path, account["user"], account["group"])


def quit_with_us() -> Callable[[], object] | None:
    """A preexec_fn that stops a server even if we are killed outright."""
    # Linux sends the signal when the starting thread ends, so only the main one will do.
    if threading.current_thread() is not threading.main_thread():
        return None
    prctl = ctypes.CDLL(None).prctl
    return lambda: prctl(_PR_SET_PDEATHSIG, signal.SIGQUIT)


def wait_until(condition: Callable[[], object], what: str, timeout: float = 120) -> None:
    deadline = time.monotonic() + timeout
    while not condition():
        if time.monotonic() > deadline:
            raise ToolError(f"timed out waiting for {what}")
        time.sleep(0.02)


def kill_family(parent: int) -> None:
    """Sends SIGKILL to a process and its children, and waits until they are gone."""
    # A stopped postmaster cannot fork a child that we would miss.
    os.kill(parent, signal.SIGSTOP)
    wait_until(lambda: _status(parent)[0] in "TZX", "the server to pause")
    pids = [int(name) for name in os.listdir("/proc") if name.isdigit()]
    family = [pid for pid in pids if _status(pid)[1] == parent] + [parent]
    for pid in family:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    wait_until(lambda: all(_status(pid)[0] in "ZX" for pid in family), "the server to die")


def _status(pid: int) -> tuple[str, int]:
    """A process's state letter, which is X once it is gone, and its parent."""
    try:
        state, parent = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[:2]
    except OSError:
        return "X", 0
    return state, int(parent)
