"""What every reader gives: column names, and the rows in batches."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from id3gen.read.arrays import Array
from id3gen.read.cells import Cells

MOST_COLUMNS = 20_000
MOST_CLASSES = 1_000
LONGEST_CELL = 131_072


class Batch(NamedTuple):
    columns: list[Cells]
    rows: int
    repeats: Array | None = None
    """How many equal rows each one stands for, where a database collapsed them."""


@dataclass
class Source:
    name: str
    """What messages call it."""
    header: list[str]
    """The header's cells as they were written."""
    names: list[str]
    batches: Callable[[Sequence[int]], Iterator[Batch]]
    """Reads the columns at these positions."""
    locate: Callable[[int], str] = lambda row: f"row {row + 1}"
    """Where a user finds the row of this index."""
    delimiter: str | None = None
    notes: list[str] = field(default_factory=list)
    is_padded: bool = False
    """Whether a space follows every delimiter."""
    is_layout: bool = False
    """Whether people laid it out, so that some rows may not be data."""
    first_column: int = 0
    """How many empty columns of a sheet lie to the left of the table."""

    def place(self, row: int, column: str) -> str:
        return f"{self.name}, {self.locate(row)}, column {column!r}"
