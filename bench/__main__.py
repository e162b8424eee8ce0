"""Starts the engines and runs the suites."""

import os
import platform
import re
import sys
import time
import traceback
from argparse import Namespace
from contextlib import ExitStack
from pathlib import Path

from bench import engine, indexes, options
from bench.context import Context
from bench.curves import Pace
from bench.engine import Engine
from bench.entry import run_main
from bench.report import LIBRARY, OURS, PEER, Report
from bench.searchers import LibrarySearcher
from bench.suites import SUITES, search
from tools.host import ToolError, say


def start_engines(chosen: Namespace, stack: ExitStack) -> list[Engine]:
    engines = []
    if OURS in chosen.engines and not chosen.prepare:
        engines.append(stack.enter_context(engine.ours(dict(chosen.set))))
    if PEER in chosen.engines:
        engines.append(stack.enter_context(engine.peer(dict(chosen.set), chosen.keep)))
        if chosen.remeasure:
            engines[-1].execute("TRUNCATE records")
    return engines


def describe(engines: list[Engine]) -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    lines = [
        f"Command: `python -m bench {' '.join(sys.argv[1:])}`",
        f"Machine: {model[1] if model else platform.machine()}, {os.cpu_count()} cores",
    ]
    for side in engines:
        version = side.value(
            "SELECT extversion FROM pg_extension WHERE extname = %s", side.extension
        )
        server, buffers = side.value("SHOW server_version"), side.value("SHOW shared_buffers")
        lines.append(f"{side.name} {version} on PostgreSQL {server}, shared_buffers = {buffers}")
    return "\n".join(f"- {line}" for line in lines)


def prepare(context: Context, suites: list[str]) -> None:
    for name in suites:
        for index in getattr(SUITES[name], "shared_indexes", lambda _: [])(context):
            for side in context.engines:
                if not side.exists(index.name):
                    indexes.rebuild(side, index)
    if context.with_library and "search" in suites:
        for index in search.shared_indexes(context):
            LibrarySearcher(index.table.data, context.keep)


def run_suite(context: Context, name: str) -> None:
    """A failure is reported and does not cost the suites that follow."""
    context.report.begin(name)
    start = time.monotonic()
    try:
        SUITES[name].run(context)
    except Exception as error:
        traceback.print_exc()
        context.report.fail(str(error))
        for side in context.engines:
            say(side.server.crash_report() or f"{side.name}'s server did not crash")
            side.restart()
    say(f"{name} took {time.monotonic() - start:.0f} s")


def main() -> None:
    chosen = options.parse()
    with ExitStack() as stack:
        if chosen.keep:
            chosen.keep.mkdir(parents=True, exist_ok=True)
        engines = start_engines(chosen, stack)
        report = Report(chosen.output, describe(engines))
        pace, with_library = Pace(chosen.seconds, chosen.rounds), LIBRARY in chosen.engines
        context = Context(
            engines, with_library, report, pace, chosen.scale, chosen.datasets, chosen.keep
        )
        if chosen.prepare:
            prepare(context, chosen.suites)
            return
        for name in chosen.suites:
            run_suite(context, name)
    say(f"the results are in {report.directory}")
    if failed := [section.title for section in report.sections if section.failure]:
        raise ToolError(f"these suites failed: {', '.join(failed)}")


if __name__ == "__main__":
    run_main(main)
