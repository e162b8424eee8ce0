"""The command line: python3 -m tools --help."""

import argparse
import os
import signal
import sys
from collections.abc import Callable
from functools import partial
from typing import get_args

from tools import devserver, lint, package_check, packages, regress, toolchain, unit, venv
from tools.build import VARIANTS, Build
from tools.host import ROOT, ToolError, run, run_all, say
from tools.stage import Vector

Arguments = argparse.Namespace


def build(args: Arguments) -> None:
    """Compile the extension."""
    Build(toolchain.find(args.pg), args.variant).make("all")


def server(args: Arguments) -> None:
    """Start or restart a lasting server with a fresh build; takes name=value settings."""
    settings = {name: value for name, _, value in (word.partition("=") for word in args.words)}
    devserver.start(args.pg, args.variant, args.vector, settings)


def stop(args: Arguments) -> None:
    """Stop that server and remove its data."""
    devserver.stop(args.pg)


def run_regress(args: Arguments) -> None:
    """Run the named tests in test/sql, or all."""
    regress.run_suite(regress.REGRESS, args.pg, args.variant, args.words)


def run_isolation(args: Arguments) -> None:
    """Run the named specs in test/specs, or all."""
    regress.run_suite(regress.ISOLATION, args.pg, args.variant, args.words)


def run_unit(args: Arguments) -> None:
    """Run the C tests in test/unit."""
    unit.run_tests(toolchain.find(args.pg), args.variant)


def run_pytest(args: Arguments) -> None:
    """Run pytest with the remaining arguments."""
    files = sorted(path.relative_to(ROOT) for path in ROOT.glob("test/**/requirements*.txt"))
    options = (f"--pg={args.pg}", f"--variant={args.variant}")
    run(venv.python(*files), "-m", "pytest", *options, *args.words, cwd=ROOT)


def test(args: Arguments) -> None:
    """Run unit, regress, isolation and pytest."""
    build(args)
    names = ("unit", "regress", "isolation", "pytest")
    run_all({name: partial(COMMANDS[name], args) for name in names})
    say(f"the suite passed on PostgreSQL {args.pg}")


def run_lint(args: Arguments) -> None:
    """Check the format of all code, and run clang-tidy, ruff and mypy."""
    lint.check(toolchain.find(args.pg))


def reformat(_: Arguments) -> None:
    """Format all code."""
    lint.reformat()


def demo(args: Arguments) -> None:
    """Index real vectors in a throwaway server, and search them."""
    run(venv.python("bench/requirements-demo.txt"), "-m", "bench.demo", *args.words, cwd=ROOT)


def bench(args: Arguments) -> None:
    """Run the benchmarks with the remaining arguments."""
    python = venv.python("bench/requirements-demo.txt", "bench/requirements.txt")
    run(python, "-m", "bench", *args.words, cwd=ROOT)


def dist(_: Arguments) -> None:
    """Make the source archive."""
    packages.source_archive()


def deb(_: Arguments) -> None:
    """Make the Debian packages."""
    packages.debian_packages()


def check_packages(args: Arguments) -> None:
    """Install a clone, the archive and the packages privately, and run the README's search."""
    package_check.check(toolchain.find(args.pg))


COMMANDS: dict[str, Callable[[Arguments], None]] = {
    "build": build,
    "server": server,
    "stop": stop,
    "unit": run_unit,
    "regress": run_regress,
    "isolation": run_isolation,
    "pytest": run_pytest,
    "test": test,
    "lint": run_lint,
    "format": reformat,
    "demo": demo,
    "bench": bench,
    "dist": dist,
    "deb": deb,
    "check-packages": check_packages,
}


def parse() -> Arguments:
    parser = argparse.ArgumentParser(
        prog="python3 -m tools",
        epilog="\n".join(f"{name:14} {command.__doc__}" for name, command in COMMANDS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("command", choices=COMMANDS, metavar="command")
    parser.add_argument("--pg", type=int, choices=toolchain.VERSIONS, help="PostgreSQL version")
    parser.add_argument("--variant", choices=VARIANTS, default="test", help="kind of build")
    parser.add_argument(
        "--vector", choices=get_args(Vector), default="alias", help="the server's vector extension"
    )
    parser.set_defaults(pg=toolchain.REFERENCE_VERSION)
    # What follows "--" is the command's, even if it looks like an option of ours.
    end = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    args, words = parser.parse_known_args(sys.argv[1:end])
    args.words = words + sys.argv[end + 1 :]
    return args


def main() -> None:
    # An ordinary exit removes our servers.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    # The servers' user must be able to read what root stages.
    os.umask(0o022)
    try:
        args = parse()
        COMMANDS[args.command](args)
    except ToolError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
