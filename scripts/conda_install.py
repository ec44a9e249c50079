"""Install conda-forge packages without conda: ``conda_install.py PREFIX [--no-deps] SPEC...``."""

import asyncio
import sys

from rattler import VirtualPackage, install, solve


async def main(prefix: str, specs: list[str]) -> None:
    names = [spec for spec in specs if spec != "--no-deps"]
    records = await solve(["conda-forge"], names, virtual_packages=VirtualPackage.detect())
    if names != specs:
        records = [record for record in records if record.name.normalized in names]
    await install(records, target_prefix=prefix, show_progress=False)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1], sys.argv[2:]))
