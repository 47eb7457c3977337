"""Excel and OpenDocument workbooks."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from id3gen.errors import Id3genError, counted, listed, unknown
from id3gen.model.cells import text_of
from id3gen.options import Reading
from id3gen.read.cells import cells_of_objects
from id3gen.read.header import (
    HEAD_ROWS,
    column_names,
    filled,
    split_header,
    table_start,
)
from id3gen.read.source import Batch, Source


def read_workbook(
    path: Path, name: str, reading: Reading, expected: Sequence[str]
) -> Source:
    notes: list[str] = []
    try:
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        title = reading.sheet or _data_sheet(book, name, notes)
        if title not in book.sheet_names:
            raise unknown("sheet", title, book.sheet_names)
        sheet = book.get_sheet_by_name(title, load_merged_cells=True)
        rows = [[_cell(value) for value in row] for row in sheet.to_python()]
    except CalamineError as error:
        raise Id3genError(
            f"Cannot read {name} as a workbook: {error}. If it is a zip file, unpack it."
        ) from error

    top, left = sheet.start or (0, 0)
    head = [[text_of(cell) for cell in row] for row in rows[:HEAD_ROWS]]
    start = table_start(head, name, reading.header, expected)
    where = f"{name}, row {top + start + 1}"
    header, _ = split_header(head[start:], reading.header, expected, where)
    if any(map(filled, head[:start])):
        notes.append(f"Skipped {counted(top + start, 'row')} above the table.")
    first = start + (reading.header is not False)
    names, merged = column_names(header, where), set()
    for (upper, column), (lower, _) in sheet.merged_cell_ranges or ():
        # A cell that is merged down a column is the value of each of those rows.
        if first <= upper - top < len(rows) and 0 <= column - left < len(header):
            for row in rows[upper - top + 1 : lower - top + 1]:
                row[column - left] = rows[upper - top][column - left]
                merged.add(names[column - left])
    body = rows[first:]

    def batches(positions: Sequence[int]) -> Iterator[Batch]:
        if body:
            columns = [cells_of_objects([row[p] for row in body]) for p in positions]
            yield Batch(columns, len(body))

    def locate(row: int) -> str:
        return f"row {top + first + row + 1}"

    return Source(
        name,
        header,
        names,
        batches,
        locate,
        notes=notes,
        is_layout=True,
        first_column=left,
        merged=merged,
    )


def _data_sheet(book: CalamineWorkbook, name: str, notes: list[str]) -> str:
    """The first sheet that holds a table, unless a later one holds a larger table."""
    visible = SheetVisibleEnum.Visible
    titles = [sheet.name for sheet in book.sheets_metadata if sheet.visible == visible]
    if len(titles) <= 1:
        return (titles or book.sheet_names)[0]
    sheets = [
        book.get_sheet_by_name(title, load_merged_cells=False) for title in titles
    ]
    tables = [
        sheet for sheet in sheets if sheet.width > 1 and sheet.height > 1
    ] or sheets
    if max(tables, key=lambda sheet: sheet.width * sheet.height) is not tables[0]:
        raise Id3genError(
            f"{name} has tables on the sheets {listed(s.name for s in tables)}."
            " Choose one with --sheet."
        )
    notes.append(f"Read the sheet {tables[0].name!r}; --sheet chooses another.")
    return tables[0].name


def _cell(value: Any) -> Any:
    if isinstance(value, bool):
        return "TRUE" if value else "FALSE"  # As the sheet shows it.
    return None if value == "" else value
