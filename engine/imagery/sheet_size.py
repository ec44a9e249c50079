"""How large a spreadsheet is once opened. Its reader allocates the whole rectangle of a sheet, or aborts."""

import re
from functools import reduce

from ...jobs.archives import TooLarge, open_member, open_zip

_MOST_UNPACKED_BYTES, _MOST_RATIO, _ALWAYS_BYTES = 2 << 30, 100, 64 << 20
_MOST_CELLS = 50_000_000
_PIECE_BYTES = 1 << 22
# A cell that holds something. One that is only formatted closes itself.
_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]{1,7})(\d{1,10})"[^<>/]{0,200}>')


def require_small_workbook(path: str) -> None:
    """Raises TooLarge for an .xlsx or .ods file past the limits."""
    with open_zip(path) as archive:
        members = archive.infolist()
        most = min(_MOST_UNPACKED_BYTES, _ALWAYS_BYTES + _MOST_RATIO * sum(m.compress_size for m in members))
        if sum(member.file_size for member in members) > most:
            raise TooLarge(f"unpacks to over the limit of {most >> 20:,} MB")
        for name in (member.filename for member in members if "worksheets/" in member.filename):
            rows, letters, piece = 0, b"", b""
            with open_member(archive, name) as sheet:
                while more := sheet.read(_PIECE_BYTES):
                    piece = piece[-300:] + more
                    if cells := _CELL.findall(piece):
                        rows = max(rows, int(cells[-1][1]))
                        letters = max(
                            {letters, *(cell[0] for cell in cells)}, key=lambda own: (len(own), own)
                        )
            if rows * reduce(lambda number, letter: 26 * number + letter - 64, letters, 0) > _MOST_CELLS:
                raise TooLarge(
                    f"reaches to row {rows:,} and column {letters.decode()}, over the limit of {_MOST_CELLS:,} cells"
                )
