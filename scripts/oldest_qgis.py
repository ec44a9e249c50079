"""Install the oldest QGIS that FieldLens supports: ``oldest_qgis.py PREFIX``.

Mirrors of conda-forge may have dropped builds that it was made with. So two Qt add-ons are taken in later builds,
which fit any Qt 5.15, and exiv2 0.27 comes from Debian 12.
"""

import asyncio
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from rattler import Gateway, RepoDataRecord, VirtualPackage, install, solve

_TOOLS = ["pytest", "pytest-qt", "psutil", "numpy<2", "font-ttf-dejavu-sans-mono", "libsecret"]
_UNSOLVED = ["qgis 3.34.3.* py312*", "qca 2.3.*", "qtkeychain 0.14.*"]


async def newest(spec: str) -> RepoDataRecord:
    found = await Gateway().query(["conda-forge"], ["linux-64"], [spec], recursive=False)
    return max(found[0], key=lambda record: (record.version, record.build_number))


async def main(prefix: Path) -> None:
    unsolved = [await newest(spec) for spec in _UNSOLVED]
    specs = [spec for spec in unsolved[0].depends if spec.split()[0] not in ("exiv2", "qca", "qtkeychain")]
    records = await solve(["conda-forge"], specs + _TOOLS, virtual_packages=VirtualPackage.detect())
    await install([*records, *unsolved], target_prefix=prefix, show_progress=False)
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["apt-get", "download", "-q", "libexiv2-27"], cwd=folder, check=True)
        subprocess.run(["dpkg-deb", "-x", next(Path(folder).glob("*.deb")), folder], check=True)
        shutil.copy(next(Path(folder).rglob("libexiv2.so.27")), prefix / "lib")


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1])))
