"""Runs the C unit tests, natively and for NEON under emulation."""

import os

from tools import debian
from tools.build import VARIANTS, make
from tools.host import BUILD, ROOT, ToolError, say
from tools.toolchain import Toolchain

_MAKEFILE = ROOT / "tools" / "unit.mk"


def run_tests(toolchain: Toolchain, variant: str) -> None:
    flags = f"COPT={VARIANTS[variant]}"
    say(f"unit tests, {variant} build")
    directory = BUILD / f"{toolchain.version}-{variant}" / "unit"
    make(_MAKEFILE, directory, f"CC={toolchain.config('cc')}", flags, env=toolchain.env)
    # The sanitizers' shadow memory does not work under qemu-user.
    if os.uname().machine != "aarch64" and variant != "sanitize":
        _run_emulated(variant, flags)


def _run_emulated(variant: str, flags: str) -> None:
    try:
        cc = debian.require(
            "aarch64-linux-gnu-gcc", "gcc-aarch64-linux-gnu", "libc6-dev-arm64-cross"
        )
        qemu = debian.require("qemu-aarch64", "qemu-user")
    except ToolError as error:
        if os.environ.get("CI"):
            raise
        say(f"SKIPPED the unit tests for NEON: {error}")
        return
    say("unit tests for NEON, under qemu")
    target = ("TARGET_CPU=aarch64", f"CC={cc}", "LDFLAGS=-static", f"RUNNER={qemu}")
    make(_MAKEFILE, BUILD / f"aarch64-{variant}", *target, flags)
