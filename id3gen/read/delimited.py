"""CSV and its relatives: how cells are parted and quoted, and the rows in batches.

Python's `csv` module reads the *head*, the first rows, to find the layout, and Arrow
parses the *body* below the header. Throughout, `name` is what messages call the file, and
`expected` are the names of columns that it should have, if any are known. A *line* is a
line of text, and a *row* or `Record` takes several if a quoted cell holds line breaks.
"""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.csv

from id3gen.errors import Id3genError, counted
from id3gen.options import Reading
from id3gen.parallel import parallel_map
from id3gen.read import markdown
from id3gen.read.arrays import holds_any
from id3gen.read.cells import cells_of
from id3gen.read.formats import arrow_file
from id3gen.read.header import HEAD_ROWS, find_header
from id3gen.read.source import LONGEST_CELL, STRUCK, Batch, Grid, Source

# Of a very wide file, fewer rows than usual are read to find its layout.
_HEAD_CHARACTERS = 1 << 20
_FEWEST_HEAD_ROWS = 10
# Arrow parses a block at a time, and no line may be longer than one.
_BLOCK_BYTES = 4 << 20
# A wide file gets larger blocks, so that each still has many rows, up to 32 MiB.
_BLOCK_BYTES_FOR_EACH_COLUMN = 16 << 10
_MOST_BLOCK_BYTES = 2_000 * _BLOCK_BYTES_FOR_EACH_COLUMN

_DELIMITERS = "\t;|,，"
_SPELLED_OUT = {"tab": "\t", "\\t": "\t", ", ": ","}
_QUOTED = r""""(?:[^"]|"")*+"(?!\S)|'[^']*+'(?!\S)"""
# Any gap parts the cells, or, where cells hold several words, only a wider one.
_SPACED_CELLS = [
    re.compile(rf"{_QUOTED}|\S+", re.ASCII),
    re.compile(rf"{_QUOTED}|\S+(?: \S+)*", re.ASCII),
]

# A blank line, or what psql, sqlcmd, DOS or a Markdown fence leaves below a table.
_NO_ROW = re.compile(r"\s*(\(\d+ rows?( affected)?\)|\x1a|```)?\s*")


def read_delimited(
    file: "CsvFile", reading: Reading, expected: Sequence[str]
) -> Source:
    """Return a delimited file as a header above rows."""
    head = file.head()
    rows, numbers = [r.cells for r in head], [r.line for r in head]
    header = find_header(rows, numbers, "line", file.name, reading, expected)

    # `header.end` is the index of the first row of data.
    lines_above = head[header.end - 1].last_line if header.end else 0
    body = Body(file, lines_above, width=len(header.cells))
    # Names can hold line breaks, but an unclosed quote looks the same.
    if head[header.start].spans_lines:
        body.check()

    # In a padded file, a space follows each delimiter: `a, b, c`.
    later_cells = (cell for row in rows[header.end :] for cell in row[1:])
    is_padded = all(not cell or cell.startswith(" ") for cell in later_cells)

    def locate(row: int) -> str:
        return f"line {next(itertools.islice(body.line_numbers(), row, None))}"

    return Source(
        file.name,
        header.cells,
        header.names,
        body.batches,
        row_numbers=body.line_numbers,
        locate=locate,
        delimiter=file.delimiter,
        notes=header.notes,
        is_padded=is_padded and body.width > 1,
        is_layout=True,
        least_rows=body.least_rows(),
    )


class Record(NamedTuple):
    """One row of a file, with the numbers of its first and last lines, from 1."""

    line: int
    last_line: int
    cells: list[str]

    @property
    def spans_lines(self) -> bool:
        return self.last_line > self.line


@dataclass(frozen=True)
class CsvFile:
    """A UTF-8 file, and how its cells are parted."""

    path: Path
    name: str
    delimiter: str = ","
    quote: str = '"'

    def lines(self) -> Iterator[str]:
        """Yield the lines. A byte-order mark and bad bytes stay, so that sizes add up."""
        with self.path.open(
            encoding="utf-8", errors="surrogateescape", newline=""
        ) as f:
            yield from f

    def records(self, strict: bool = False, padded: bool = False) -> Iterator[Record]:
        """Give the rows. `strict` refuses bad quotes, and `padded` skips leading spaces."""
        lines = self.lines()
        first = next(lines, "").removeprefix("\ufeff")
        reader = csv.reader(
            itertools.chain([first], lines),
            delimiter=self.delimiter,
            quotechar=self.quote,
            strict=strict,
            skipinitialspace=padded,
        )
        line = 1
        try:
            for cells in reader:
                yield Record(line, reader.line_num, cells)
                line = reader.line_num + 1
        except csv.Error as error:
            problem = "a quote opens and is not closed"
            if "field limit" in str(error):
                problem += (
                    f", or a cell is past the limit of {LONGEST_CELL:,} characters"
                )
            raise Id3genError(
                f"{self.name}, line {line}{self._column_of_quote(line)}: {problem}."
                f" A quote inside a quoted cell is written twice ({self.quote * 2})."
            ) from error

    def _column_of_quote(self, line: int) -> str:
        """Return `, column N` for the line's last cell, where an unclosed quote opens."""
        text = next(itertools.islice(self.lines(), line - 1, None), "")
        cells = next(csv.reader([text[:LONGEST_CELL]], delimiter=self.delimiter), [])
        return f", column {len(cells)}" if cells else ""

    def head(self) -> list[Record]:
        """Return the first rows, and fewer of them if they are very long."""
        records, size = [], 0
        for record in itertools.islice(self.records(), HEAD_ROWS):
            records.append(record)
            size += sum(map(len, record.cells))
            if size > _HEAD_CHARACTERS and len(records) > _FEWEST_HEAD_ROWS:
                break
        return records

    def grids(self, most_rows: int) -> list[Grid]:
        """Return the file's raw rows as one grid, like a workbook with one sheet.

        If it has more than `most_rows`, the grid holds only the head.
        """
        is_whole = self._has_at_most(most_rows)
        records = list(self.records()) if is_whole else self.head()
        if is_whole and any(record.spans_lines for record in records):
            records = list(self.records(strict=True))  # An open quote swallows lines.

        rows, numbers = [r.cells for r in records], [r.line for r in records]
        # Markdown strikes a text through as ~~text~~.
        struck = (r.line for r in records if "".join(r.cells).count("~~") > 1)
        set_aside = dict.fromkeys(struck, STRUCK)
        return [
            Grid(rows, numbers, is_whole, delimiter=self.delimiter, set_aside=set_aside)
        ]

    def _has_at_most(self, n_rows: int) -> bool:
        """Return whether the file is small, and has at most so many rows.

        It counts the line breaks outside quotes, which is quicker than parsing.
        """
        if self.path.stat().st_size > _BLOCK_BYTES:
            return False
        # Between quote marks, the pieces are in turn outside and inside a quoted cell.
        pieces = self.path.read_bytes().split(self.quote.encode())
        unquoted = b"".join(pieces[::2])
        return max(unquoted.count(b"\n"), unquoted.count(b"\r")) <= n_rows


def csv_file(
    path: Path, name: str, given: str | None, expected: Sequence[str], copy: Path
) -> CsvFile:
    """Find a file's delimiter and quote mark. `given` is the value of --delimiter.

    A file that Arrow cannot read as it is, such as Markdown, is rewritten to `copy`.
    """
    file = CsvFile(path, name)
    head = itertools.islice(file.lines(), HEAD_ROWS)
    lines = [line.lstrip("\ufeff").strip() for line in head]
    if given is None and markdown.has_table(lines):
        lines = [line.lstrip("\ufeff").strip() for line in file.lines()]
        return _rewritten(file, markdown.table_rows(lines, name), copy)

    delimiter = _delimiter(file, lines, expected) if given is None else given
    if delimiter == "spaces":
        return _rewritten(file, _spaced_rows(file, lines), copy)
    delimiter = _SPELLED_OUT.get(delimiter, delimiter)
    if len(delimiter) != 1 or delimiter in '"\r\n\0':
        raise Id3genError(
            f"--delimiter takes one character, 'tab' or 'spaces', not {delimiter!r}."
        )

    file = replace(file, delimiter=delimiter, quote=_quote(lines, delimiter))
    if delimiter.isascii() and not _has_padded_quotes(file):
        return file
    return _rewritten(file, (r.cells for r in file.records(padded=True)), copy)


class _Evenness(NamedTuple):
    """How well some way of splitting lines makes a table. The greater is the better."""

    rows: int = 0
    """How many rows have the commonest width, among rows of at least two cells."""
    width: int = 0


def _evenness(rows: Iterable[Sequence[str]]) -> _Evenness:
    widths = Counter(len(row) for row in rows if len(row) > 1)
    candidates = (_Evenness(count, width) for width, count in widths.items())
    return max(candidates, default=_Evenness())


def _delimiter(file: CsvFile, lines: list[str], expected: Sequence[str]) -> str:
    """Return the delimiter that gives the most rows one width, or else "spaces".

    `lines` are the file's first. csv.Sniffer is not used, since titles mislead it.
    """
    evenness = dict.fromkeys(_DELIMITERS, _Evenness())
    for delimiter in _DELIMITERS:
        parted = replace(file, delimiter=delimiter, quote=_quote(lines, delimiter))
        with suppress(Id3genError):  # A wrong delimiter may leave a quote unclosed.
            evenness[delimiter] = _evenness(record.cells for record in parted.head())
    best = max(_DELIMITERS, key=lambda delimiter: (evenness[delimiter], delimiter))
    if evenness[best].rows == 0:
        best = ","

    filled = [line for line in lines if line]
    is_one_column = len(expected) == 1 and expected[0] in filled
    if filled and not is_one_column and _is_spaced(filled, best, evenness[best]):
        return "spaces"
    return best


def _is_spaced(lines: list[str], delimiter: str, by_delimiter: _Evenness) -> bool:
    """Return whether spaces part the cells better than the best `delimiter` does.

    `by_delimiter` says how many of the lines that delimiter parts into rows of one width.
    """
    is_delimiter_poor = by_delimiter.rows < len(lines) / 2
    is_aligned = sum("  " in line for line in lines) > len(lines) / 2
    # Columns that spaces align may have decimal commas, or a tab among them.
    may_be_false_delimiter = is_aligned and delimiter in "\t,"
    if not (is_delimiter_poor or may_be_false_delimiter):
        return False

    by_spaces = _evenness(map(_cell_pattern(lines).findall, lines))
    if is_delimiter_poor:
        has_several_names = len(lines[0].split()) > 1
        return has_several_names and by_spaces.rows > 0.75 * len(lines)
    if by_spaces.rows < by_delimiter.rows:
        return False
    if delimiter == ",":
        # Every comma must lie between two digits, as in 3,5.
        return not any(re.search(r"(?<!\d),|,(?!\d)", line) for line in lines)
    return by_spaces.width > by_delimiter.width


def _cell_pattern(lines: list[str]) -> re.Pattern[str]:
    """Return the pattern of `_SPACED_CELLS` that gives the most lines one width."""
    return max(_SPACED_CELLS, key=lambda cell: _evenness(map(cell.findall, lines)))


def _spaced_rows(file: CsvFile, head: list[str]) -> Iterable[list[str]]:
    """Yield the cells of each line, in a file whose cells are parted by spaces."""
    pattern = _cell_pattern(head)
    for line in file.lines():
        yield [_unquoted(cell) for cell in pattern.findall(line.lstrip("\ufeff"))]


def _unquoted(cell: str) -> str:
    if cell[0] in "\"'" and re.fullmatch(_QUOTED, cell):
        return cell[1:-1].replace('""', '"')
    return cell


def _quote(lines: list[str], delimiter: str) -> str:
    """Return the quote mark that these lines use, which is usually the double one.

    It is the single one, as in `'a b',1`, if most lines have a cell in single quotes and
    no cell starts with a double one.
    """
    if not any("'" in line for line in lines):
        return '"'
    separator = re.escape(delimiter)
    quoted_cell = r"('(?:[^']|'')*+')"
    bare_cell = rf"""(?!['"])[^{separator}]*+"""
    cell = rf" *+(?:{quoted_cell}|{bare_cell})"
    whole_line = re.compile(rf"{cell}(?:{separator}{cell})*")

    matches = [whole_line.fullmatch(line) for line in lines if line]
    # Only a quoted cell is a group of the pattern.
    n_quoting = sum(1 for match in matches if match and any(match.groups()))
    return "'" if all(matches) and n_quoting > len(matches) / 2 else '"'


def _has_padded_quotes(file: CsvFile) -> bool:
    """Return whether a space precedes a quoted cell, as in `1, "a"`.

    Arrow would take such quotes for part of the text.
    """
    if not any(c.startswith(" ") for record in file.head() for c in record.cells[1:]):
        return False
    padded = " " + file.quote
    # Searching the lines is quick, and spares most files the parsing.
    if not any(file.delimiter + padded in line for line in file.lines()):
        return False
    return any(c.startswith(padded) for record in file.records() for c in record.cells)


def _rewritten(file: CsvFile, rows: Iterable[list[str]], copy: Path) -> CsvFile:
    """Write the rows as plain CSV, and return that copy under the file's own name."""
    delimiter = file.delimiter if file.delimiter.isascii() else ","
    with copy.open("w", encoding="utf-8", errors="surrogateescape", newline="") as out:
        csv.writer(out, delimiter=delimiter).writerows(rows)
    return CsvFile(copy, file.name, delimiter)


@dataclass
class Body:
    """The rows below the header."""

    file: CsvFile
    lines_above: int
    width: int
    is_checked: bool = False
    """Whether `check` has gone through every line and found no fault."""

    def batches(self, positions: Sequence[int]) -> Iterator[Batch]:
        """Yield the rows in batches, with the columns at these positions as cells."""
        for batch in self._parsed():
            texts, rows = batch.columns, batch.num_rows
            # An unclosed quote swallows the lines below it, and Arrow lets it.
            if not self.is_checked and any(holds_any(t, b"\r\n") for t in texts):
                self.check()
            cells = parallel_map(cells_of, [texts[p] for p in positions], rows)
            yield Batch(cells, rows, written=texts)

    def least_rows(self) -> int:
        """Return a quick lower estimate of the rows, from the file's first block."""
        with self.file.path.open("rb") as stream:
            block = stream.read(_BLOCK_BYTES)
        # A row needs both a line break and its delimiters, so the scarcer of them counts.
        delimiters_per_row = max(self.width - 1, 1)
        by_delimiters = block.count(self.file.delimiter.encode()) // delimiters_per_row
        by_line_breaks = block.count(b"\n")
        return max(min(by_line_breaks, by_delimiters) - self.lines_above, 0)

    def _parsed(self) -> Iterator[pa.RecordBatch]:
        """Give the rows as Arrow parses them, with every cell as text."""
        above = "".join(itertools.islice(self.file.lines(), self.lines_above))
        body_start = len(above.encode(errors="surrogateescape"))
        keys = [str(position) for position in range(self.width)]
        wide_block = min(self.width * _BLOCK_BYTES_FOR_EACH_COLUMN, _MOST_BLOCK_BYTES)
        with arrow_file(self.file.path) as stream:
            if body_start == stream.size():
                return
            stream.seek(body_start)
            try:
                yield from pyarrow.csv.open_csv(
                    stream,
                    pyarrow.csv.ReadOptions(
                        column_names=keys,
                        block_size=max(_BLOCK_BYTES, wide_block),
                        use_threads=False,
                    ),
                    pyarrow.csv.ParseOptions(
                        delimiter=self.file.delimiter,
                        quote_char=self.file.quote,
                        newlines_in_values=True,
                        ignore_empty_lines=self.width > 1,
                        invalid_row_handler=self._skip_if_blank,
                    ),
                    pyarrow.csv.ConvertOptions(
                        column_types=dict.fromkeys(keys, pa.string())
                    ),
                )
            except pa.ArrowInvalid as error:
                # `check` names the faulty line. A body with no rows is no error.
                self.check()
                if next(self._rows(), None):
                    raise Id3genError(
                        f"Cannot read {self.file.name}: {error}"
                    ) from error

    def _skip_if_blank(self, row: pyarrow.csv.InvalidRow) -> str:
        """Tell Arrow to skip a row of the wrong width if it is blank or a footer."""
        is_blank = _NO_ROW.fullmatch(row.text.replace(self.file.delimiter, ""))
        return "skip" if is_blank else "error"

    def _rows(self, strict: bool = False) -> Iterator[Record]:
        """Yield the body's rows as `csv` reads them, less those that Arrow skips."""
        for record in self.file.records(strict):
            # An empty line has no cells, but counts as one blank cell.
            is_full = max(len(record.cells), 1) == self.width
            is_row = is_full or not _NO_ROW.fullmatch("".join(record.cells))
            if is_row and record.line > self.lines_above:
                yield record

    def line_numbers(self) -> Iterator[int]:
        return (record.line for record in self._rows())

    def check(self) -> None:
        """Raise an error that names the first faulty line, if there is one."""
        for line, _, cells in self._rows(strict=True):
            where = f"{self.file.name}, line {line}"
            if max(len(cells), 1) != self.width:
                raise Id3genError(
                    f"{where} has {counted(len(cells), 'cell')} and the header has"
                    f" {self.width}, so column {min(len(cells), self.width) + 1} is"
                    f" {'extra' if len(cells) > self.width else 'missing'}. Mend the"
                    f" line, or set --delimiter if it is not {self.file.delimiter!r}."
                )
            try:
                # Bad bytes were read as surrogates, which cannot be encoded.
                "".join(cells).encode()
            except UnicodeEncodeError:
                raise Id3genError(f"{where} is not UTF-8. Set --encoding.") from None
        self.is_checked = True
