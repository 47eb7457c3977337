"""A CSV file record by record, with line numbers: slow, but able to explain a fault."""

import csv
import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from id3gen.errors import Id3genError
from id3gen.read.header import HEAD_ROWS
from id3gen.read.source import LONGEST_CELL

_HEAD_CHARACTERS = 1 << 20


class Record(NamedTuple):
    line: int
    end: int
    """The last line that it covers."""
    cells: list[str]


@dataclass(frozen=True)
class CsvFile:
    """A UTF-8 file, and how its cells are parted."""

    path: Path
    name: str
    delimiter: str = ","
    quote: str = '"'

    def lines(self) -> Iterator[str]:
        # A BOM is kept so that lengths add up to offsets, and bad bytes for Arrow.
        with self.path.open(
            encoding="utf-8", errors="surrogateescape", newline=""
        ) as f:
            yield from f

    def records(self, strict: bool = False, padded: bool = False) -> Iterator[Record]:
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
        text = next(itertools.islice(self.lines(), line - 1, None), "")
        cells = next(csv.reader([text[:LONGEST_CELL]], delimiter=self.delimiter), [])
        return f", column {len(cells)}" if cells else ""

    def head(self) -> list[Record]:
        records, size = [], 0
        for record in itertools.islice(self.records(), HEAD_ROWS):
            records.append(record)
            size += sum(map(len, record.cells))
            if size > _HEAD_CHARACTERS and len(records) > 10:
                break
        return records
