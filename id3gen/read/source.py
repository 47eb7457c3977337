"""What every reader gives: column names, and the rows in batches."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from id3gen.arrays import Array
from id3gen.model.column import DatabaseType
from id3gen.read.cells import Cells

MOST_COLUMNS = 20_000
MOST_CLASSES = 1_000
LONGEST_CELL = 131_072
SAMPLE_ROWS = 2_000_000

HIDDEN = "hidden"
STRUCK = "struck through"


class Sample(NamedTuple):
    """Which rows to read of a database table that has too many."""

    rows: int = SAMPLE_ROWS
    by: int | None = None
    """The position of a column whose rare values are all to be kept."""
    is_category: bool = False
    """Whether that column's rare values are kept even if they are many numbers."""


@dataclass(frozen=True)
class Sampled:
    total: int
    """The rows of the whole table."""
    rows: int = 0
    kept_whole: int = 0
    """How many of the sample's rows have a value so rare that none was left out."""


class Batch(NamedTuple):
    columns: list[Cells]
    rows: int
    repeats: Array | None = None
    """How many equal rows each one stands for, where a database collapsed them."""
    weights: Array | None = None
    """In a sample, how many of the table's rows there are for each row that was read."""
    written: list[pa.Array] | None = None
    """The text of every column of a delimited file, asked for or not."""
    sampled: Sampled | None = None
    """The sample so far, if these rows are part of one."""


@dataclass
class Source:
    """A table as a header above rows, whatever it is read from."""

    name: str
    """What messages call it."""
    header: list[str]
    """The header's cells as they were written."""
    names: list[str]
    batches: Callable[[Sequence[int]], Iterator[Batch]]
    """Reads the columns at these positions."""
    row_numbers: Callable[[], Iterator[int]] = lambda: count(2)
    """Each row's number in its file. A frame is numbered as if it were saved as one."""
    locate: Callable[[int], str] = lambda row: f"row {row + 1}"
    """Where a user finds the row of this index, in words."""
    delimiter: str | None = None
    notes: list[str] = field(default_factory=list)
    is_padded: bool = False
    """Whether a space follows every delimiter."""
    is_layout: bool = False
    """Whether people laid it out, so that some rows may not be data."""
    first_column: int = 0
    """How many empty columns of a sheet lie to the left of the table."""
    least_rows: int = 0
    """How many rows it is known to have before they are read. It may have more."""
    encoding: str | None = None
    """What a text file was read as. With a byte-order mark, UTF-8 is `utf-8-sig`."""
    merged: set[str] = field(default_factory=set)
    """The columns of a sheet in which a cell is merged down several rows."""
    database_types: list[DatabaseType | None] = field(default_factory=list)
    """By position, if it is in a database."""
    sample_batches: Callable[[Sequence[int], Sample], Iterator[Batch]] | None = None
    """As `batches`, from a database that can sample its rows if there are too many."""

    def database_type(self, position: int) -> DatabaseType | None:
        return self.database_types[position] if self.database_types else None

    def place(self, row: int, column: str) -> str:
        """Return where a cell is, for a message: `a.csv, line 7, column 'age'`."""
        return f"{self.name}, {self.locate(row)}, column {column!r}"


Range = tuple[tuple[int, int], tuple[int, int]]
"""A block of cells, by its first and last, each as a row and a column from 0."""


class Grid(NamedTuple):
    """A sheet's texts as they lie, before any row is taken for a header."""

    rows: list[list[str]]
    numbers: Sequence[int]
    """Each row's number in its file."""
    is_whole: bool = True
    """Whether these are all its rows. Of a long table, they are only the first few."""
    title: str = ""
    """Its name in a workbook."""
    delimiter: str | None = None
    merges: Sequence[Range] = ()
    formulas: Mapping[tuple[int, int], str] = {}
    """By row and column, from 0."""
    set_aside: Mapping[int, str] = {}
    """The rows that are `hidden` or `struck through`, by their numbers."""
    stored_numbers: frozenset[str] = frozenset()
    """The texts of the cells that a workbook or a frame holds as numbers."""


class Opened(NamedTuple):
    """A file or a frame, whose layout has not yet been judged."""

    name: str
    source: Callable[[], Source]
    """Reads it as a header above rows."""
    grids: Callable[[int], list[Grid]] | None = None
    """Each sheet, whole if it has at most so many rows. None if its format has a header."""
    dmn: Path | None = None
    """The file, if it is a DMN model and no table at all."""
    notes: Sequence[str] = ()


def held_if_small(source: Source, positions: Sequence[int], most_rows: int) -> Source:
    """Return the source with these columns kept in memory, so they are read once.

    A source with more than `most_rows` rows keeps reading from its file, as does any
    request for another column.
    """
    if not positions or source.least_rows > most_rows:
        return source
    held, rows = [], 0
    for batch in source.batches(positions):
        rows += batch.rows
        if rows > most_rows:
            return replace(source, least_rows=rows)
        held.append(batch)
    held_index = {position: index for index, position in enumerate(positions)}

    def batches(wanted: Sequence[int]) -> Iterator[Batch]:
        if any(position not in held_index for position in wanted):
            return source.batches(wanted)
        indexes = [held_index[position] for position in wanted]
        return (
            batch._replace(columns=[batch.columns[index] for index in indexes])
            for batch in held
        )

    return replace(source, batches=batches)
