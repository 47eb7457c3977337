"""A column whose type is still to be inferred, and the result of inferring it.

A *reading option* is a flag such as --decimal or --date-order. A column that cannot be
read without one, such as dates like 01/02/2024, may borrow it from the other columns.
"""

import shlex
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from types import MappingProxyType
from typing import NamedTuple

from id3gen.arrays import Array
from id3gen.errors import Id3genError
from id3gen.options import Reading
from id3gen.parallel import parallel_map
from id3gen.read.cells import Cells
from id3gen.schema.table import Feature


@dataclass(frozen=True)
class Candidate:
    """A column's cells, and all that is known of them before their type is."""

    name: str
    cells: Cells
    reading: Reading
    where: Callable[[int], str]
    """Names a row's cell for a message."""
    delimiter: str | None = None
    counts: Array | None = None
    """How many real rows each one stands for, if not always one."""
    repeats: Array | None = None
    """How many equal rows a database collapsed into each. `counts` includes these."""
    is_number: bool = False
    """Whether --number names it."""
    is_label: bool = False

    @property
    def n_rows(self) -> float:
        """The total of `counts`, but never less than the number of cells."""
        rows = self.cells.n_rows
        return rows if self.counts is None else max(rows, float(self.counts.sum()))

    @property
    def n_table_rows(self) -> float:
        """How many rows the source has, with `repeats` but without --count."""
        return self.cells.n_rows if self.repeats is None else float(self.repeats.sum())

    def rows_with(self, chosen: Array) -> float:
        """Count the real rows that hold a value in the mask `chosen`."""
        return self.cells.rows_with(chosen, self.counts)

    def irregular_note(self, chosen: Array) -> str:
        """Return a note that artifacts cannot read the values in the mask `chosen`."""
        _, text = self.cells.first_row(chosen)
        text = text.strip()
        return f"{self.name!r} has cells such as {text!r}, which artifacts cannot read."


def cell_error(where: str, text: str, problem: str, *remedies: str) -> Id3genError:
    """Return the error for a cell that does not fit the type of its column.

    `problem` is a phrase such as "is not a number", and each remedy is one such as
    "list it in --order".
    """
    marker = shlex.quote(text.strip()[:40])
    return Id3genError(
        f"{where}: {text[:40]!r} {problem}. {', '.join(['Mend the cell', *remedies])},"
        f" or mark it as missing with --missing={marker}."
    )


class Inferred(NamedTuple):
    """A column as a feature, which is None if the column is left out."""

    feature: Feature | None
    note: str = ""
    """Why the column was left out, or else what was done to it."""
    shows: Mapping[str, str] = MappingProxyType({})
    """The reading options, such as `decimal`, that its cells leave no doubt about."""


class Ambiguous(Id3genError):
    """A column needs a reading option that its own cells do not show."""

    def __init__(
        self,
        message: str,
        option: str = "",
        usual: str | None = None,
        unlikely: Collection[str] = (),
    ):
        """Name the `option` that is needed, such as "decimal", and how to guess it.

        `usual` is the value to take if the other columns do not settle it. An
        `unlikely` value is never taken, whatever they show.
        """
        super().__init__(message)
        self.option, self.usual, self.unlikely = option, usual, unlikely


def infer_columns(
    infer: Callable[[Candidate], Inferred], candidates: list[Candidate]
) -> list[Inferred]:
    """Infer each column, and then try the ambiguous ones again with a guessed option.

    This empties `candidates`, so that each column's texts are freed once it is done.
    """
    n_rows = candidates[0].cells.n_rows if candidates else 0
    pending = dict(enumerate(candidates))
    candidates.clear()

    def attempt(index: int) -> Inferred | Ambiguous:
        try:
            inferred = infer(pending[index])
        except Ambiguous as doubt:
            return doubt
        del pending[index]
        return inferred

    attempts = parallel_map(attempt, list(pending), n_rows)
    certain = [each for each in attempts if isinstance(each, Inferred)]

    results = []
    for index, result in enumerate(attempts):
        if isinstance(result, Ambiguous):
            result = infer(_with_guess(pending[index], result, certain))
        results.append(result)
    return results


def _with_guess(
    candidate: Candidate, doubt: Ambiguous, others: list[Inferred]
) -> Candidate:
    """Return the column with the option that it needs, or raise if no guess is safe.

    The guess is the value that the other columns agree on, or else the usual one.
    """
    shown = {other.shows.get(doubt.option) for other in others} - {None}
    guess = shown.pop() if len(shown) == 1 else doubt.usual
    if not guess or guess in doubt.unlikely:
        raise Id3genError(str(doubt))
    reading = Reading.of(candidate.reading.given | {doubt.option: guess})
    return replace(candidate, reading=reading)
