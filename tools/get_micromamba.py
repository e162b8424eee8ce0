"""Installs micromamba into the given prefix, with rattler, a conda client that PyPI has."""

import asyncio
import sys

import rattler


async def install(prefix: str) -> None:
    machine = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], ["micromamba"], virtual_packages=machine)
    await rattler.install(records, prefix, show_progress=False)


if __name__ == "__main__":
    asyncio.run(install(sys.argv[1]))
