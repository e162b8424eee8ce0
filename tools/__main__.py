"""The command line: python3 -m tools --help."""

import argparse
import signal
import sys
from collections.abc import Callable
from typing import get_args

from tools import devserver, regress, toolchain, venv
from tools.build import VARIANTS, Build
from tools.host import ROOT, ToolError, run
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


def run_pytest(args: Arguments) -> None:
    """Run pytest with the remaining arguments."""
    python = venv.python("test/requirements.txt")
    run(
        python,
        "-m",
        "pytest",
        f"--pg={args.pg}",
        f"--variant={args.variant}",
        *args.words,
        cwd=ROOT,
    )


COMMANDS: dict[str, Callable[[Arguments], None]] = {
    "build": build,
    "server": server,
    "stop": stop,
    "regress": run_regress,
    "isolation": run_isolation,
    "pytest": run_pytest,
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
    args, words = parser.parse_known_args()
    args.words = words
    args.pg = args.pg or toolchain.default_version()
    return args


def main() -> None:
    # An ordinary exit removes our servers.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        args = parse()
        COMMANDS[args.command](args)
    except ToolError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
