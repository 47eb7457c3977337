"""CSV and its relatives. Arrow parses the rows; the csv module explains faults."""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.csv

from id3gen.data.arrays import raw_bytes
from id3gen.data.cells import Cells, cells_of
from id3gen.data.header import (
    HEAD_ROWS,
    Row,
    column_names,
    filled,
    split_header,
    table_start,
)
from id3gen.data.source import LONGEST_CELL, Batch, Source
from id3gen.errors import Id3genError, counted
from id3gen.options import Reading
from id3gen.parallel import parallel_map

_DELIMITERS = "\t;|,，"
# A blank line, or what psql, sqlcmd, DOS or a Markdown fence leaves below a table.
_NO_ROW = re.compile(r"\s*(\(\d+ rows?( affected)?\)|\x1a|```)?\s*")
_HEAD_CHARACTERS = 1 << 20
_BLOCK_BYTES = 4 << 20


class _Record(NamedTuple):
    line: int
    end: int
    """The last line that it covers."""
    cells: list[str]


@dataclass(frozen=True)
class _Text:
    """A UTF-8 file, and how its cells are parted."""

    path: Path
    name: str
    delimiter: str = ","

    def lines(self) -> Iterator[str]:
        # A BOM is kept so that lengths add up to offsets, and bad bytes for Arrow.
        with self.path.open(
            encoding="utf-8", errors="surrogateescape", newline=""
        ) as f:
            yield from f

    def records(self, strict: bool = False, padded: bool = False) -> Iterator[_Record]:
        lines = self.lines()
        first = next(lines, "").removeprefix("\ufeff")
        reader = csv.reader(
            itertools.chain([first], lines),
            delimiter=self.delimiter,
            strict=strict,
            skipinitialspace=padded,
        )
        line = 1
        try:
            for cells in reader:
                yield _Record(line, reader.line_num, cells)
                line = reader.line_num + 1
        except csv.Error as error:
            problem = "a quote opens and is not closed"
            if "field limit" in str(error):
                problem += (
                    f", or a cell is past the limit of {LONGEST_CELL:,} characters"
                )
            raise Id3genError(
                f"{self.name}, line {line}{self._column_of_quote(line)}: {problem}."
                ' A quote inside a quoted cell is written twice ("").'
            ) from error

    def _column_of_quote(self, line: int) -> str:
        text = next(itertools.islice(self.lines(), line - 1, None), "")
        cells = next(csv.reader([text[:LONGEST_CELL]], delimiter=self.delimiter), [])
        return f", column {len(cells)}" if cells else ""

    def head(self) -> list[_Record]:
        records, size = [], 0
        for record in itertools.islice(self.records(), HEAD_ROWS):
            records.append(record)
            size += sum(map(len, record.cells))
            if size > _HEAD_CHARACTERS and len(records) > 10:
                break
        return records


def read_delimited(
    path: Path, name: str, reading: Reading, expected: Sequence[str], scratch: Path
) -> Source:
    text = _Text(path, name, _delimiter(path, name, reading.delimiter))
    head = text.head()
    cells = (cell for record in head for cell in record.cells)
    if not text.delimiter.isascii() or any(cell.startswith(' "') for cell in cells):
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
    rows_below = _Body(text, above, len(header))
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
            rows = [r.cells for r in _Text(path, name, delimiter).head() if r.cells]
        except Id3genError:
            return 0, 0, delimiter == ","
        widths = Counter(len(row) for row in rows if len(row) > 1)
        width = max(widths, key=lambda w: (widths[w], w), default=0)
        return widths[width], width, delimiter == "," and not widths

    return max(_DELIMITERS, key=evenness)


def _rewritten(text: _Text, copy: Path) -> _Text:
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


@dataclass
class _Body:
    """The rows below the header."""

    text: _Text
    lines_above: int
    width: int
    checked: bool = False

    def batches(self, positions: Sequence[int]) -> Iterator[Batch]:
        for batch in self._parsed():
            cells = parallel_map(cells_of, batch.columns, batch.num_rows)
            # An unclosed quote swallows the lines below it, and Arrow lets it.
            if not self.checked and any(map(_has_line_break, cells)):
                self.check()
            yield Batch([cells[position] for position in positions], batch.num_rows)

    def _parsed(self) -> Iterator[pa.RecordBatch]:
        above = "".join(itertools.islice(self.text.lines(), self.lines_above))
        offset = len(above.encode(errors="surrogateescape"))
        keys = [str(position) for position in range(self.width)]
        with pa.OSFile(str(self.text.path).encode(errors="surrogateescape")) as file:
            if offset == file.size():
                return
            file.seek(offset)
            try:
                yield from pyarrow.csv.open_csv(
                    file,
                    pyarrow.csv.ReadOptions(
                        column_names=keys,
                        block_size=max(_BLOCK_BYTES, min(self.width, 2000) << 14),
                        use_threads=False,
                    ),
                    pyarrow.csv.ParseOptions(
                        delimiter=self.text.delimiter,
                        newlines_in_values=True,
                        ignore_empty_lines=self.width > 1,
                        invalid_row_handler=self._skip_if_blank,
                    ),
                    pyarrow.csv.ConvertOptions(
                        column_types=dict.fromkeys(keys, pa.string())
                    ),
                )
            except pa.ArrowInvalid as error:
                self.check()
                if next(self._rows(), None):
                    raise Id3genError(
                        f"Cannot read {self.text.name}: {error}"
                    ) from error

    def _skip_if_blank(self, row: pyarrow.csv.InvalidRow) -> str:
        return (
            "skip"
            if _NO_ROW.fullmatch(row.text.replace(self.text.delimiter, ""))
            else "error"
        )

    def _rows(self, strict: bool = False) -> Iterator[_Record]:
        """The records that Arrow takes for rows."""
        for record in self.text.records(strict):
            whole = max(len(record.cells), 1) == self.width
            if record.line > self.lines_above and (
                whole or not _NO_ROW.fullmatch("".join(record.cells))
            ):
                yield record

    def locate(self, row: int) -> str:
        return f"line {next(itertools.islice(self._rows(), row, None)).line}"

    def check(self) -> None:
        """Raise an error that names the first faulty line, if there is one."""
        for line, _, cells in self._rows(strict=True):
            where = f"{self.text.name}, line {line}"
            if max(len(cells), 1) != self.width:
                raise Id3genError(
                    f"{where} has {counted(len(cells), 'cell')} and the header has"
                    f" {self.width}, so column {min(len(cells), self.width) + 1} is"
                    f" {'extra' if len(cells) > self.width else 'missing'}. Mend the"
                    f" line, or set --delimiter if it is not {self.text.delimiter!r}."
                )
            try:
                "".join(cells).encode()
            except UnicodeEncodeError:
                raise Id3genError(f"{where} is not UTF-8. Set --encoding.") from None
        self.checked = True


def _has_line_break(cells: Cells) -> bool:
    content = raw_bytes(cells.values)
    return b"\n" in content or b"\r" in content
