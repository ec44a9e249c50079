"""Opening zip and tar files without letting their headers decide how much memory that takes."""

from __future__ import annotations

import contextlib
import gzip
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

ARCHIVE_ERRORS = (
    OSError,
    EOFError,
    RuntimeError,
    ValueError,
    zipfile.BadZipFile,
    tarfile.TarError,
    zlib.error,
)
# Room for 100,000 names as long as Sentinel-2's.
MOST_INDEX_BYTES = 24 << 20


class TooLarge(Exception):
    """The message completes "it ..."."""


class _Capped:
    """A stream that refuses one large read, which is how both libraries load an index or a long name."""

    def __init__(self, stream: IO[bytes] | gzip.GzipFile) -> None:
        self._stream, self.is_capped = stream, True

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def read(self, size: int = -1) -> bytes:
        if self.is_capped and size > MOST_INDEX_BYTES:
            raise TooLarge(f"has an index over the limit of {MOST_INDEX_BYTES >> 20} MB")
        return self._stream.read(size)


@contextlib.contextmanager
def open_zip(path: str | Path) -> Iterator[zipfile.ZipFile]:
    with Path(path).open("rb") as file:
        stream: Any = _Capped(file)
        with zipfile.ZipFile(stream) as archive:
            stream.is_capped = False
            yield archive


def open_member(archive: zipfile.ZipFile, name: str) -> IO[bytes]:
    """Read it by size: that keeps a false header from unpacking more."""
    # Python unpacks bzip2 and LZMA whole, however little is asked for.
    if archive.getinfo(name).compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise zipfile.BadZipFile(f"{name} is not compressed with Deflate")
    return archive.open(name)


@contextlib.contextmanager
def open_tar(path: str | Path) -> Iterator[tarfile.TarFile]:
    with gzip.open(path) if str(path).lower().endswith("gz") else Path(path).open("rb") as file:
        stream: Any = _Capped(file)
        with tarfile.open(fileobj=stream, mode="r:") as archive:
            yield archive
