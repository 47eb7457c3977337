"""CSV and its relatives: where the table starts, and what its columns are called."""

from collections.abc import Sequence
from pathlib import Path

from id3gen.errors import counted
from id3gen.options import Reading
from id3gen.read.csv_body import Body
from id3gen.read.csv_dialect import csv_file
from id3gen.read.header import Row, column_names, filled, split_header, table_start
from id3gen.read.source import Source
from id3gen.read.subheaders import subheader_note, subheader_rows


def read_delimited(
    path: Path, name: str, reading: Reading, expected: Sequence[str], scratch: Path
) -> Source:
    text = csv_file(path, name, reading.delimiter, expected, scratch / "rewritten.csv")
    head = text.head()
    rows = [record.cells for record in head]
    start = table_start(rows, name, reading.header, expected)
    where = f"{name}, line {head[start].line}"
    header, body = split_header(rows[start:], reading.header, expected, where)
    header = _fit_header(header, body)
    names, notes = column_names(header, where), []
    above = head[start].line - 1
    if any(map(filled, rows[:start])):
        notes.append(f"Skipped {counted(above, 'line')} above the table.")
    if reading.header is not False:
        first = start + 1
        if extra := subheader_rows(rows[first:], reading.missing, bool(expected)):
            skipped = rows[first : first + extra]
            notes.append(subheader_note(names, skipped, "line", head[first].line))
        above = head[start + extra].end
    rows_below = Body(text, above, len(header))
    if head[start].end > head[start].line:
        rows_below.check()  # Names can hold line breaks, but so does an open quote.
    return Source(
        name,
        header,
        names,
        rows_below.batches,
        rows_below.locate,
        text.delimiter,
        notes,
        len(header) > 1 and all(c[:1] in ("", " ") for row in body for c in row[1:]),
        is_layout=True,
        least_rows=rows_below.least_rows(),
    )


def _fit_header(header: list[str], body: Sequence[Row]) -> list[str]:
    """Allow for a delimiter that ends only some lines, and for R's row names."""
    widths = {len(row) for row in body}
    if len(widths) == 1:
        (width,) = widths
        if width < len(header) and not filled(header[width:]):
            return header[:width]
        if width > len(header) and not any(filled(r[len(header) :]) for r in body):
            return header + [""] * (width - len(header))
        row_names = {row[0] for row in body}
        if width == len(header) + 1 and len(row_names) == len(body) > 2:
            return ["", *header]
    return header
