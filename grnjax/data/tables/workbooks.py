"""Excel workbooks as rows of cells."""

import io
import re
import zipfile
from collections.abc import Iterator
from typing import IO

from python_calamine import CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from grnjax.data import limits
from grnjax.errors import InputError, require

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]{1,3})(\d{1,9})"[^>/]*>')


def is_workbook(start: bytes) -> bool:
    return start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))


def sheets(raw: bytes, name: str) -> dict[str, Iterator[tuple[int, list]]]:
    """The numbered rows of each visible sheet that holds anything."""
    if raw.startswith(b"PK"):
        _check_size(raw, name)
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(raw))
        shown = [each for each in book.sheets_metadata if each.visible == SheetVisibleEnum.Visible]
        found = [book.get_sheet_by_name(each.name, load_merged_cells=True) for each in shown]
    except (KeyboardInterrupt, SystemExit, MemoryError):
        raise
    # On some damaged files the library panics, which Python sees as a BaseException.
    except BaseException as error:
        raise InputError(
            f"{name} cannot be read as a workbook ({error}). Save it again as .xlsx or CSV."
        ) from None
    limits.check_cells(sum(sheet.height * sheet.width for sheet in found), name)
    rows: dict[str, Iterator[tuple[int, list]]] = {
        sheet.name: _rows(sheet, *sheet.start) for sheet in found if sheet.start is not None
    }
    require(rows, f"{name} is empty.")
    return rows


def _rows(sheet: CalamineSheet, top: int, left: int) -> Iterator[tuple[int, list]]:
    """A label in cells merged down a column holds for each of their rows."""
    rows = sheet.to_python(skip_empty_area=True)
    for (first, column), (last, end) in sheet.merged_cell_ranges:
        if column == end and first >= top and 0 <= column - left < sheet.width:
            spanned = rows[first - top : last - top + 1]
            for row in spanned:
                row[column - left] = spanned[0][column - left]
    return enumerate(rows, start=top + 1)


def _check_size(raw: bytes, name: str) -> None:
    """A sheet is held as a full rectangle, so one stray cell far away can ask for terabytes."""
    try:
        with zipfile.ZipFile(io.BytesIO(raw)) as archive:
            limits.check_bytes(sum(member.file_size for member in archive.infolist()), name)
            for member in archive.namelist():
                if member.startswith("xl/worksheets/"):
                    with archive.open(member) as sheet:
                        _check_extent(sheet, name)
    except InputError:
        raise
    except (zipfile.BadZipFile, RuntimeError, ValueError) as error:
        raise InputError(f"{name} is damaged ({error}). Save it again as .xlsx or CSV.") from None


def _check_extent(sheet: IO[bytes], name: str) -> None:
    last_row, last_column, tail = 0, b"", b""
    while block := sheet.read(1 << 22):
        cells = _FILLED_CELL.findall(tail + block)
        tail = block[-200:]
        last_row = max([last_row, *(int(row) for _, row in cells)])
        last_column = max({last_column, *(c for c, _ in cells)}, key=lambda c: (len(c), c))
        width = sum((letter - 64) * 26**k for k, letter in enumerate(reversed(last_column)))
        require(
            last_row * width <= limits.CELLS,
            f"{name} has a sheet that reaches to column {last_column.decode()} and row {last_row}: "
            f"more than {limits.CELLS:,} cells, the most that is read. Delete any stray cells.",
        )
