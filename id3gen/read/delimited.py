"""The layout of CSV and its relatives: the delimiter, and where the table starts."""

import csv
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from id3gen.errors import Id3genError, counted
from id3gen.options import Reading
from id3gen.read.csv_body import Body
from id3gen.read.csv_file import CsvFile, Record
from id3gen.read.header import Row, column_names, filled, split_header, table_start
from id3gen.read.source import Source

_DELIMITERS = "\t;|,，"


def read_delimited(
    path: Path, name: str, reading: Reading, expected: Sequence[str], scratch: Path
) -> Source:
    text = CsvFile(path, name, _delimiter(path, name, reading.delimiter))
    head = text.head()
    if not text.delimiter.isascii() or _has_padded_quotes(text, head):
        text = _rewritten(text, scratch / "rewritten.csv")
        head = text.head()
    start = table_start(
        [record.cells for record in head], name, reading.header, expected
    )
    where = f"{name}, line {head[start].line}"
    rows = [record.cells for record in head[start:]]
    header, body = split_header(rows, reading.header, expected, where)
    header = _fit_header(header, body)
    above = head[start].line - 1 if reading.header is False else head[start].end
    rows_below = Body(text, above, len(header))
    if head[start].end > head[start].line:
        rows_below.check()  # Names can hold line breaks, but so does an open quote.
    notes = []
    if any(filled(record.cells) for record in head[:start]):
        notes.append(
            f"Skipped {counted(head[start].line - 1, 'line')} above the table."
        )
    names = column_names(header, where)
    is_padded = all(cell[:1] in ("", " ") for row in body for cell in row[1:])
    batches, locate = rows_below.batches, rows_below.locate
    return Source(
        name,
        header,
        names,
        batches,
        locate,
        text.delimiter,
        notes,
        is_padded,
        is_layout=True,
    )


def _delimiter(path: Path, name: str, given: str | None) -> str:
    """The delimiter that gives the most rows one width. Titles mislead csv.Sniffer."""
    if given is not None:
        given = {"tab": "\t", "\\t": "\t", ", ": ","}.get(given, given)
        if len(given) != 1 or given in '"\r\n\0':
            raise Id3genError(
                f"--delimiter takes one character or 'tab', not {given!r}."
            )
        return given

    def evenness(delimiter: str) -> tuple[int, int, bool]:
        try:
            rows = [r.cells for r in CsvFile(path, name, delimiter).head() if r.cells]
        except Id3genError:
            return 0, 0, delimiter == ","
        widths = Counter(len(row) for row in rows if len(row) > 1)
        width = max(widths, key=lambda w: (widths[w], w), default=0)
        return widths[width], width, delimiter == "," and not widths

    return max(_DELIMITERS, key=evenness)


def _has_padded_quotes(text: CsvFile, head: list[Record]) -> bool:
    if not any(cell.startswith(" ") for record in head for cell in record.cells[1:]):
        return False
    # The quick test comes first, since it spares most files the parsing.
    return any(f'{text.delimiter} "' in line for line in text.lines()) and any(
        cell.startswith(' "') for record in text.records() for cell in record.cells
    )


def _rewritten(text: CsvFile, copy: Path) -> CsvFile:
    """The file again, for Arrow, which takes no wide delimiter and no quote after `, `."""
    delimiter = text.delimiter if text.delimiter.isascii() else ","
    with copy.open("w", encoding="utf-8", errors="surrogateescape", newline="") as file:
        rows = (record.cells for record in text.records(padded=True))
        csv.writer(file, delimiter=delimiter).writerows(rows)
    return replace(text, path=copy, delimiter=delimiter)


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
