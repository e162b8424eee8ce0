"""What the benchmark's and the demo's commands have in common."""

import signal
import sys
from collections.abc import Callable

from tools.host import ToolError


def run_main(main: Callable[[], None]) -> None:
    # An ordinary exit stops the servers.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        main()
    except ToolError as error:
        sys.exit(f"error: {error}")
