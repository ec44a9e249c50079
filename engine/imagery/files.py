"""The files of a product, whether in a folder or inside a zip or tar archive. Nothing is extracted."""

import posixpath
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from ...jobs.archives import ARCHIVE_ERRORS, TooLarge, open_member, open_tar, open_zip
from ...jobs.errors import InputError

MOST_FILES, _MOST_IN_ARCHIVES = 100_000, 1_000_000
MOST_METADATA_BYTES = 20 << 20
# Listing a .tar.gz unpacks all of it.
_MOST_RATIO, _ALWAYS_BYTES, _LONGEST_NAME = 100, 4 << 30, 1000
_ARCHIVE = re.compile(r"\.(zip|tar|tar\.gz|tgz)$", re.IGNORECASE)
_INSIDE = re.compile(r"/vsi(?:zip|tar)/(.+?\.(?:zip|tar|tar\.gz|tgz))(?:/(.*))?$", re.IGNORECASE)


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
            [path.as_posix() for path in islice(Path(container).rglob("*"), MOST_FILES + 1)],
            container,
            MOST_FILES,
        )
        visible = sorted(path for path in found if not re.search(r"/(\.|__MACOSX)", path[len(container) :]))
        names = (
            name for path in visible for name in (self._members(path) if _ARCHIVE.search(path) else [path])
        )
        return _limited(list(islice(names, _MOST_IN_ARCHIVES + 1)), container, _MOST_IN_ARCHIVES)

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
                with open_zip(inside[1]) as archive:
                    content = open_member(archive, inside[2]).read(MOST_METADATA_BYTES + 1)
            else:
                with open_tar(inside[1]) as tar:
                    member = tar.extractfile(next(m for m in tar if m.name.removeprefix("./") == inside[2]))
                    content = member.read(MOST_METADATA_BYTES + 1) if member else b""
        except (KeyError, *ARCHIVE_ERRORS) as error:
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
                    with open_zip(archive) as opened:
                        kind, names = "zip", opened.namelist()
                else:
                    kind, names = "tar", list(islice(_tar_names(archive), MOST_FILES + 1))
            except TooLarge as error:
                raise InputError(
                    f"The archive {archive} {error}. Unpack the products that you need."
                ) from error
            except ARCHIVE_ERRORS as error:
                raise InputError(
                    f"The archive {archive} is truncated or damaged ({error}). Download it again."
                ) from error
            prefix = f"/vsi{kind}/{Path(archive).as_posix()}"
            self._listings[archive] = sorted(
                f"{prefix}/{n}" for n in _limited(names, archive, MOST_FILES) if "__MACOSX" not in n
            )
        return self._listings[archive]


def _tar_names(archive: str) -> Iterator[str]:
    most = _ALWAYS_BYTES + _MOST_RATIO * Path(archive).stat().st_size
    with open_tar(archive) as tar:
        for member in tar:
            if member.offset_data + member.size > most:
                raise TooLarge(f"unpacks to over {most >> 30} GB, which is the limit for its size")
            if member.offset_data - member.offset > 16 * _LONGEST_NAME or len(member.name) > _LONGEST_NAME:
                raise TooLarge(f"has a name over the limit of {_LONGEST_NAME:,} characters")
            yield member.name.removeprefix("./")


def _limited(names: list[str], container: str, most: int) -> list[str]:
    if len(names) > most:
        raise InputError(f"{container} holds more than {most:,} files. Choose the folder of the products.")
    return names
