"""Fuzzes the text and binary parsers with libFuzzer. Corpora and findings go to build/fuzz/."""

import argparse
import sys

from tools import debian, toolchain
from tools.build import make
from tools.host import BUILD, ROOT, ToolError


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seconds", type=int, nargs="?", default=60, help="for each fuzzer")
    seconds = parser.parse_args().seconds
    clang = debian.require("clang", "clang", "libclang-rt-dev")
    postgres = toolchain.find(toolchain.REFERENCE_VERSION)
    variables = (
        f"CC={clang}",
        f"PG_CC={postgres.config('cc')}",
        f"PG_CONFIG={postgres.bindir / 'pg_config'}",
        f"SECONDS={seconds}",
    )
    make(ROOT / "test" / "fuzz" / "fuzz.mk", BUILD / "fuzz", *variables, env=postgres.env)


if __name__ == "__main__":
    try:
        main()
    except ToolError as error:
        sys.exit(f"error: {error}")
