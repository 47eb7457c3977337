"""Reading Excel and OpenDocument workbooks, through the library calamine.

A `Grid` is a sheet's raw texts, and a `Source` is a header above typed rows. `name` is
what messages call the file, and `expected` are the names of columns that it should have.
"""

import itertools
from collections.abc import Iterator, Sequence
from datetime import date, datetime, time
from functools import lru_cache
from pathlib import Path
from typing import Any

from python_calamine import CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from id3gen.errors import Id3genError, unknown
from id3gen.model.cells import text_of
from id3gen.options import Reading
from id3gen.read.cells import Cells, cells_of_objects
from id3gen.read.formats import reading_as
from id3gen.read.header import HEAD_ROWS, find_header, first_table
from id3gen.read.markup import OdsSheet, XlsxSheet, is_ods
from id3gen.read.source import Batch, Grid, Opened, Range, Source

_KIND = "a workbook (if it is a zip file, unpack it)"


def open_workbook(
    path: Path, name: str, reading: Reading, expected: Sequence[str]
) -> Opened:
    """Open a workbook, to be read either as one table or as a grid for each sheet."""
    sheets = _sheets(path, name, reading.sheet)

    def grids(most_rows: int) -> list[Grid]:
        with reading_as(_KIND, name):
            return [_grid(path, sheet, most_rows) for sheet in sheets]

    return Opened(name, lambda: _source(path, name, sheets, reading, expected), grids)


def _sheets(path: Path, name: str, title: str | None) -> list[CalamineSheet]:
    """Return the sheet of this title, or else all that are visible."""
    with reading_as(_KIND, name), path.open("rb") as file:
        book = CalamineWorkbook.from_filelike(file)
    if title is not None and title not in book.sheet_names:
        raise unknown("sheet", title, book.sheet_names)
    visible = [
        s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible
    ]
    titles = [title] if title else (visible or book.sheet_names[:1])
    with reading_as(_KIND, name):
        # The merged cells of an ods file come from its XML, in `_merges`.
        has_merges = not is_ods(path)
        return [book.get_sheet_by_name(t, load_merged_cells=has_merges) for t in titles]


def _merges(path: Path, sheet: CalamineSheet) -> list[Range]:
    if is_ods(path):
        return OdsSheet(path, sheet.name).merges()
    return sheet.merged_cell_ranges or []


@lru_cache(maxsize=1 << 14, typed=True)
def _as_shown(cell: Any) -> str:
    """Return a cell's text. A spreadsheet shows 15 digits, so its 0.1 + 0.2 is 0.3."""
    return text_of(float(f"{cell:.15g}") if isinstance(cell, float) else cell)


def _grid(path: Path, sheet: CalamineSheet, most_rows: int) -> Grid:
    """Return a sheet's texts, or only its first rows if it has over `most_rows`.

    The grid starts at the cell A1, so that the addresses in a formula match it.
    """
    is_whole = sheet.height <= most_rows
    cells = sheet.to_python(
        skip_empty_area=False, nrows=None if is_whole else HEAD_ROWS
    )
    rows = [list(map(_as_shown, row)) for row in cells]
    grid = Grid(rows, range(1, len(rows) + 1), is_whole, sheet.name)
    if not is_whole:
        return grid

    # The workbook's own XML tells what calamine does not.
    markup_reader = OdsSheet if is_ods(path) else XlsxSheet
    markup = markup_reader(path, sheet.name)
    formulas = markup.formulas()
    # calamine gives a blank for an error, and for a formula with no stored value.
    unread = {
        place: formula.text
        for place, formula in formulas.items()
        if not formula.has_value
    }
    for (row, column), text in (unread | markup.errors()).items():
        if row < len(rows):
            # The row is padded with blanks, if it is too short to have this column.
            rows[row] += [""] * (column + 1 - len(rows[row]))
            rows[row][column] = text
    numbers = (cell for row in cells for cell in row if isinstance(cell, float))
    return grid._replace(
        merges=_merges(path, sheet),
        formulas={place: formula.text for place, formula in formulas.items()},
        set_aside=markup.rows_set_aside(),
        stored_numbers=frozenset(map(_as_shown, numbers)),
    )


def _source(
    path: Path,
    name: str,
    sheets: list[CalamineSheet],
    reading: Reading,
    expected: Sequence[str],
) -> Source:
    """Return the workbook's table as a header above rows."""
    sizes = [(sheet.name, sheet.height, sheet.width) for sheet in sheets]
    sheet_index, notes = first_table(sizes, name)
    sheet = sheets[sheet_index]
    with reading_as(_KIND, name):
        rows: list[list[Any]] = sheet.to_python(empty_as_none=True)
        formulas, merges = XlsxSheet(path, sheet.name).formulas(), _merges(path, sheet)

    # Where the first of these rows lies in the sheet.
    top, left = sheet.start or (0, 0)
    head = [[text_of(cell) for cell in row] for row in rows[:HEAD_ROWS]]
    numbers = range(top + 1, top + 1 + len(head))
    header = find_header(head, numbers, "row", name, reading, expected)
    body, body_top = rows[header.end :], top + header.end

    merged = _fill_merged_cells(body, header.names, merges, body_top, left)

    # By a column's position, these are the rows whose formula has no stored value.
    lacking_values: dict[int, list[int]] = {}
    for (row_index, column), formula in formulas.items():
        if not formula.has_value and row_index >= body_top:
            lacking_values.setdefault(column - left, []).append(row_index - body_top)

    def cells(position: int) -> Cells:
        lacking = lacking_values.get(position)
        # A lone formula in the last row is taken for a total, which is no data.
        is_only_the_total = len(body) > 1 and lacking == [len(body) - 1]
        if lacking and not is_only_the_total:
            raise Id3genError(
                f"{source.place(lacking[0], header.names[position])}: the formula has no"
                " stored value. Open the workbook in a spreadsheet program and save it."
            )
        return _column_cells([row[position] for row in body])

    def batches(positions: Sequence[int]) -> Iterator[Batch]:
        if body:
            yield Batch([cells(position) for position in positions], len(body))

    source = Source(
        name,
        header.cells,
        header.names,
        batches,
        row_numbers=lambda: itertools.count(body_top + 1),
        locate=lambda row: f"row {body_top + row + 1}",
        notes=notes + header.notes,
        is_layout=True,
        first_column=left,
        least_rows=len(body),
        merged=merged,
    )
    return source


def _fill_merged_cells(
    body: list[list[Any]], names: list[str], merges: list[Range], top: int, left: int
) -> set[str]:
    """Copy each merged cell down the rows that it spans, and return the columns filled.

    Each merge is the (row, column) in the sheet of its first and of its last cell. `top`
    and `left` are the row and column there of the body's first cell.
    """
    merged = set()
    for (upper, column), (lower, _) in merges:
        first, last, position = upper - top, lower - top, column - left
        if 0 <= first < len(body) and 0 <= position < len(names):
            for row in body[first + 1 : last + 1]:
                row[position] = body[first][position]
                merged.add(names[position])
    return merged


def _column_cells(values: list[Any]) -> Cells:
    """Return a sheet's column as cells, in which an empty text is missing."""
    if datetime in map(type, values):  # calamine gives a midnight as a bare date.
        values = [datetime.combine(v, time()) if type(v) is date else v for v in values]
    return cells_of_objects([None if value == "" else value for value in values])
