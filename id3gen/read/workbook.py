"""Excel and OpenDocument workbooks."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from python_calamine import CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from id3gen.errors import Id3genError, counted, listed, unknown
from id3gen.model.cells import text_of
from id3gen.options import Reading
from id3gen.read import sheet_xml
from id3gen.read.cells import Cells, cells_of_objects
from id3gen.read.formats import reading_as
from id3gen.read.header import (
    HEAD_ROWS,
    column_names,
    filled,
    split_header,
    table_start,
)
from id3gen.read.source import Batch, Source
from id3gen.read.subheaders import subheader_note, subheader_rows

_KIND = "a workbook (if it is a zip file, unpack it)"


def read_workbook(
    path: Path, name: str, reading: Reading, expected: Sequence[str]
) -> Source:
    sheet, merges, notes = _sheet(path, name, reading.sheet)
    with reading_as(_KIND, name):
        rows: list[list[Any]] = sheet.to_python(empty_as_none=True)
        unworked = sheet_xml.unworked_formulas(path, sheet.name)

    top, left = sheet.start or (0, 0)
    head = [[text_of(cell) for cell in row] for row in rows[:HEAD_ROWS]]
    start = table_start(head, name, reading.header, expected)
    where = f"{name}, row {top + start + 1}"
    header, _ = split_header(head[start:], reading.header, expected, where)
    names = column_names(header, where)
    if any(map(filled, head[:start])):
        notes.append(f"Skipped {counted(top + start, 'row')} above the table.")
    first = start + (reading.header is not False)
    extra = subheader_rows(head[first:], reading.missing, bool(expected))
    if extra and reading.header is not False:
        skipped = head[first : first + extra]
        notes.append(subheader_note(names, skipped, "row", top + first + 1))
        first += extra

    merged = set()
    for (upper, column), (lower, _) in merges:
        # A cell that is merged down a column is the value of each of those rows.
        if first <= upper - top < len(rows) and 0 <= column - left < len(header):
            for row in rows[upper - top + 1 : lower - top + 1]:
                row[column - left] = rows[upper - top][column - left]
                merged.add(names[column - left])
    body = rows[first:]

    def cells(position: int) -> Cells:
        places = [n - top - first for n in unworked.get(left + position, ())]
        is_total = len(body) > 1 and places == [len(body) - 1]
        if not is_total and (places := [n for n in places if n >= 0]):
            raise Id3genError(
                f"{source.place(places[0], names[position])}: the formula has no stored"
                " value. Open the workbook in a spreadsheet program and save it."
            )
        values = [row[position] for row in body]
        return cells_of_objects([None if v == "" else v for v in values])

    def batches(positions: Sequence[int]) -> Iterator[Batch]:
        columns = [cells(position) for position in positions]
        if body:
            yield Batch(columns, len(body))

    source = Source(
        name,
        header,
        names,
        batches,
        lambda row: f"row {top + first + row + 1}",
        notes=notes,
        is_layout=True,
        first_column=left,
        least_rows=len(body),
        merged=merged,
    )
    return source


def _sheet(
    path: Path, name: str, title: str | None
) -> tuple[CalamineSheet, list[sheet_xml.Range], list[str]]:
    """The sheet to read, its merged cells, and a note if there was a choice."""
    with reading_as(_KIND, name), path.open("rb") as file:
        book = CalamineWorkbook.from_filelike(file)
    if title is not None and title not in book.sheet_names:
        raise unknown("sheet", title, book.sheet_names)
    visible = SheetVisibleEnum.Visible
    titles = [sheet.name for sheet in book.sheets_metadata if sheet.visible == visible]
    with reading_as(_KIND, name):
        is_ods = sheet_xml.is_ods(path)
        sheets = [
            book.get_sheet_by_name(title, load_merged_cells=not is_ods)
            for title in ([title] if title else titles or [book.sheet_names[0]])
        ]
    sheet = _first_table(sheets, name)
    with reading_as(_KIND, name):
        merges = sheet_xml.merges(path, sheet.name) if is_ods else None
    note = f"Read the sheet {sheet.name!r}; --sheet chooses another."
    merges = sheet.merged_cell_ranges if merges is None else merges
    return sheet, merges, [note] * (len(sheets) > 1)


def _first_table(sheets: list[CalamineSheet], name: str) -> CalamineSheet:
    """The first sheet that holds a table, unless a later one holds a larger table."""
    tables = [s for s in sheets if s.width > 1 and s.height > 1] or sheets
    if max(tables, key=lambda sheet: sheet.width * sheet.height) is not tables[0]:
        raise Id3genError(
            f"{name} has tables on the sheets {listed(s.name for s in tables)}."
            " Choose one with --sheet."
        )
    return tables[0]
