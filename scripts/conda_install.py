"""Install a conda-forge package and its dependencies, on a machine that has no conda client.

usage: conda_install.py PREFIX SPECIFICATION
"""

import asyncio
import sys

from rattler import VirtualPackage, install, solve


async def main(prefix: str, specification: str) -> None:
    records = await solve(["conda-forge"], [specification], virtual_packages=VirtualPackage.detect())
    await install(records, prefix, show_progress=False)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
