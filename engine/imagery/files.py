"""The files of a product, whether in a folder or inside a zip or tar archive. Nothing is extracted."""

import posixpath
import re
import tarfile
import zipfile
import zlib
from itertools import islice
from pathlib import Path

from ...jobs.errors import InputError

MOST_FILES = 100_000
MOST_METADATA_BYTES = 20 << 20
_ARCHIVE = re.compile(r"\.(zip|tar|tar\.gz|tgz)$", re.IGNORECASE)
_INSIDE = re.compile(r"/vsi(?:zip|tar)/(.+?\.(?:zip|tar|tar\.gz|tgz))(?:/(.*))?$", re.IGNORECASE)
_ARCHIVE_ERRORS = (OSError, EOFError, RuntimeError, zipfile.BadZipFile, tarfile.TarError, zlib.error)


def is_container(path: str) -> bool:
    return Path(path).is_dir() or (bool(_ARCHIVE.search(path)) and Path(path).is_file())


class Files:
    """Lists and reads files by their GDAL names, which use forward slashes. Listings are remembered."""

    def __init__(self) -> None:
        self._listings: dict[str, list[str]] = {}

    def below(self, container: str) -> list[str]:
        """Every file in a folder or an archive at any depth, with archives in a folder opened too."""
        if Path(container).is_file():
            return self._members(container)
        found = _limited(
            [path.as_posix() for path in islice(Path(container).rglob("*"), MOST_FILES + 1)], container
        )
        visible = sorted(path for path in found if not re.search(r"/(\.|__MACOSX)", path[len(container) :]))
        return [
            name for path in visible for name in (self._members(path) if _ARCHIVE.search(path) else [path])
        ]

    def inside(self, folder: str) -> list[str]:
        """The files directly in a folder, which may lie in an archive."""
        if folder not in self._listings:
            if archive := _INSIDE.match(folder):
                names = [name for name in self._members(archive[1]) if posixpath.dirname(name) == folder]
            else:
                names = [posixpath.join(folder, path.name) for path in Path(folder).glob("*")]
            self._listings[folder] = sorted(names)
        return self._listings[folder]

    def read(self, path: str) -> bytes:
        """The content of a metadata file."""
        inside = _INSIDE.match(path)
        try:
            if not inside:
                with Path(path).open("rb") as stream:
                    content = stream.read(MOST_METADATA_BYTES + 1)
            elif path.startswith("/vsizip"):
                with zipfile.ZipFile(inside[1]) as archive:
                    content = archive.open(inside[2]).read(MOST_METADATA_BYTES + 1)
            else:
                with tarfile.open(inside[1]) as tar:
                    member = tar.extractfile(next(m for m in tar if m.name.removeprefix("./") == inside[2]))
                    content = member.read(MOST_METADATA_BYTES + 1) if member else b""
        except _ARCHIVE_ERRORS as error:
            raise InputError(f"{path} cannot be read ({error}). Copy or download it again.") from error
        if len(content) > MOST_METADATA_BYTES:
            raise InputError(
                f"{path} is over the limit of {MOST_METADATA_BYTES >> 20} MB for a metadata file."
            )
        return content

    def _members(self, archive: str) -> list[str]:
        if archive not in self._listings:
            try:
                if archive.lower().endswith(".zip"):
                    with zipfile.ZipFile(archive) as opened:
                        kind, names = "zip", opened.namelist()
                else:
                    with tarfile.open(archive) as tar:
                        kind, names = "tar", [m.name.removeprefix("./") for m in islice(tar, MOST_FILES + 1)]
            except _ARCHIVE_ERRORS as error:
                raise InputError(
                    f"The archive {archive} is truncated or damaged ({error}). Download it again."
                ) from error
            prefix = f"/vsi{kind}/{Path(archive).as_posix()}"
            self._listings[archive] = sorted(
                f"{prefix}/{n}" for n in _limited(names, archive) if "__MACOSX" not in n
            )
        return self._listings[archive]


def _limited(names: list[str], container: str) -> list[str]:
    if len(names) > MOST_FILES:
        raise InputError(
            f"{container} holds more than {MOST_FILES:,} files. Choose the folder of the products."
        )
    return names
