"""Installs conda-forge packages into a folder: install.py PREFIX SPEC..."""

import asyncio
import os
import sys

import rattler


async def install(prefix: str, specs: list[str]) -> None:
    records = await rattler.solve(
        ["conda-forge"],
        specs,
        virtual_packages=rattler.VirtualPackage.detect(),
        add_pip_as_python_dependency=True,
    )
    await rattler.install(records, prefix, show_progress=sys.stderr.isatty())


if __name__ == "__main__":
    asyncio.run(install(sys.argv[1], sys.argv[2:]))
    # rattler's worker threads are still alive, and must not meet the interpreter's shutdown.
    os._exit(0)
