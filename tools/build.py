"""Incremental builds outside the source tree, one directory for each version and variant."""

from dataclasses import dataclass
from pathlib import Path

from tools import debian
from tools.host import BUILD, JOBS, ROOT, environment, locked, run
from tools.toolchain import Toolchain

# Every server exports ExceptionalCondition, so our Asserts work in one built without its own.
# -Wp puts the -U after the -DNDEBUG that some installations add.
_TEST_FLAGS = "-g -Werror -DHNSW_STOP_POINTS -DUSE_ASSERT_CHECKING -Wp,-UNDEBUG"
_SANITIZER_FLAGS = "-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer"
VARIANTS = {"release": "-g", "test": _TEST_FLAGS, "sanitize": f"{_TEST_FLAGS} {_SANITIZER_FLAGS}"}


def make(
    makefile: Path, directory: Path, *arguments: str, env: dict[str, str] | None = None
) -> None:
    options = ("--silent", f"--jobs={JOBS}", f"--file={makefile}")
    program = debian.require("make", "make")
    with locked(directory):
        directory.mkdir(exist_ok=True)
        run(program, *options, *arguments, cwd=directory, env=env or environment())


@dataclass(frozen=True)
class Build:
    toolchain: Toolchain
    variant: str

    @property
    def directory(self) -> Path:
        return BUILD / f"{self.toolchain.version}-{self.variant}"

    def make(self, *arguments: str) -> None:
        """Runs the project's Makefile. A variable among the arguments overrides ours."""
        pg_config = f"PG_CONFIG={self.toolchain.bindir / 'pg_config'}"
        variables = (pg_config, f"COPT={VARIANTS[self.variant]}")
        make(ROOT / "Makefile", self.directory, *variables, *arguments, env=self.toolchain.env)

    @property
    def server_env(self) -> dict[str, str]:
        """What a server needs in its environment to load this build."""
        if self.variant != "sanitize":
            return {}
        compiler = self.toolchain.config("cc").split()
        runtime = run(
            *compiler, "-print-file-name=libasan.so", capture=True, env=self.toolchain.env
        )
        return {
            "LD_PRELOAD": runtime.strip(),
            # The server frees little at exit, and measures its stack by the addresses of locals.
            "ASAN_OPTIONS": "detect_leaks=0:detect_stack_use_after_return=0:abort_on_error=1",
            "UBSAN_OPTIONS": "print_stacktrace=1:abort_on_error=1",
        }
