"""Formats and lints the C and the Python."""

import shutil
from functools import partial
from pathlib import Path

from tools import conda, debian, venv
from tools.build import make
from tools.host import BUILD, ROOT, run, run_all, say
from tools.toolchain import Toolchain

# Releases of clang-format disagree, so everyone uses one.
_CLANG_VERSION = 14


def check(toolchain: Toolchain) -> None:
    run_all(
        {
            "clang-format": partial(_clang_format, "--dry-run", "--Werror"),
            "ruff format": partial(_python_tool, "ruff", "format", "--check"),
            "ruff check": partial(_python_tool, "ruff", "check"),
            "mypy": partial(_python_tool, "mypy", "."),
            "clang-tidy": partial(_clang_tidy, toolchain),
        }
    )


def reformat() -> None:
    _clang_format("-i")
    _python_tool("ruff", "check", "--quiet", "--select=I", "--fix")
    _python_tool("ruff", "format")


def _c_files(pattern: str) -> list[str]:
    found = (path for top in ("src", "test", "bench") for path in (ROOT / top).rglob(pattern))
    return sorted(str(path.relative_to(ROOT)) for path in found)


def _clang_tool(name: str) -> str | Path:
    program = f"{name}-{_CLANG_VERSION}"
    if shutil.which(program) or debian.install(program):
        return program
    packages = (f"clang-tools={_CLANG_VERSION}", f"clang={_CLANG_VERSION}")
    return conda.install("clang", name, *packages)


def _clang_format(*options: str) -> None:
    say("clang-format")
    run(_clang_tool("clang-format"), *options, *_c_files("*.[ch]"), cwd=ROOT)


def _clang_tidy(toolchain: Toolchain) -> None:
    say("clang-tidy")
    make(
        ROOT / "tools" / "tidy.mk",
        BUILD / "tidy",
        "--keep-going",
        "--output-sync",
        f"CLANG_TIDY={_clang_tool('clang-tidy')}",
        f"PG_CONFIG={toolchain.bindir / 'pg_config'}",
        f"CC={toolchain.config('cc')}",
        f"SOURCES={' '.join(_c_files('*.c'))}",
        env=toolchain.env,
    )


def _python_tool(*command: str) -> None:
    # mypy's findings depend on what is installed, so the linters have their own environment.
    python = venv.python("tools/requirements-lint.txt", name="lint-venv")
    say(" ".join(command))
    run(python, "-m", *command, cwd=ROOT)
