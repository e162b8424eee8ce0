"""The command line."""

import argparse
import time
from collections.abc import Callable, Collection
from pathlib import Path

from bench.context import DENSE_SETS
from bench.report import ENGINES
from bench.suites import SUITES
from tools.host import CACHE

HOME = CACHE / "bench"
FULL = {"suites": list(SUITES), "datasets": [], "scale": 1, "seconds": 0.3, "rounds": 3}
QUICK = {"suites": ["search"], "datasets": ["fashion"], "scale": 0.2, "seconds": 0.1, "rounds": 2}


def _some_of(choices: Collection[str]) -> Callable[[str], list[str]]:
    def names(text: str) -> list[str]:
        if unknown := set(text.split(",")) - set(choices):
            message = f"{', '.join(unknown)} is not among {', '.join(choices)}"
            raise argparse.ArgumentTypeError(message)
        return [choice for choice in choices if choice in text.split(",")]

    return names


def _positive(kind: Callable[[str], float]) -> Callable[[str], float]:
    def positive_number(text: str) -> float:
        if not kind(text) > 0:
            raise ValueError(text)
        return kind(text)

    return positive_number


def _setting(text: str) -> tuple[str, str]:
    name, value = text.split("=", 1)
    return name, value


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m bench",
        description="Measures hnsw beside pgvector. Lists are separated by commas.",
        epilog="suites:\n" + "\n".join(f"  {n:11} {s.__doc__}" for n, s in SUITES.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("--quick", action="store_true", help="by default, search a fifth of fashion, briefly")
    add("--suites", type=_some_of(SUITES), help="default: all")
    add("--datasets", type=_some_of(DENSE_SETS), help=f"from {', '.join(DENSE_SETS)}")
    add("--engines", type=_some_of(ENGINES), default=ENGINES, help=f"from {', '.join(ENGINES)}")
    add("--scale", type=_positive(float), help="the share of each data set's rows to use")
    add("--seconds", type=_positive(float), help="the length of one timed round")
    add("--rounds", type=_positive(int), help="how many rounds to take the best of")
    add("--set", type=_setting, action="append", default=[], help="a server setting: name=value")
    add("--output", type=Path, default=HOME / time.strftime("results-%Y%m%d-%H%M%S"))
    add(
        "--keep",
        type=Path,
        nargs="?",
        const=HOME / "kept",
        help="keep the other engines' tables, indexes and slow measurements, and reuse them",
    )
    add("--remeasure", action="store_true", help="with --keep, forget the kept measurements")
    add("--prepare", action="store_true", help="with --keep, only build those indexes, untimed")
    parser.set_defaults(**(QUICK if parser.parse_args().quick else FULL))
    options = parser.parse_args()
    if (options.remeasure or options.prepare) and not options.keep:
        parser.error("--remeasure and --prepare need --keep")
    options.keep = options.keep and options.keep.resolve()
    return options
