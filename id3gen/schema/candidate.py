"""A column whose type is still to be inferred."""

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
    name: str
    cells: Cells
    reading: Reading
    where: Callable[[int], str]
    """Names a row's cell for a message."""
    delimiter: str | None = None
    counts: Array | None = None
    """How many real rows each one stands for, if not always one."""
    repeats: Array | None = None
    """The part of that which comes from a database collapsing equal rows."""
    is_number: bool = False
    """Whether --number names it."""
    is_label: bool = False

    @property
    def n_rows(self) -> float:
        rows = self.cells.n_rows
        return rows if self.counts is None else max(rows, float(self.counts.sum()))

    @property
    def n_listed(self) -> float:
        """How many rows the table itself has, whatever each is said to stand for."""
        return self.cells.n_rows if self.repeats is None else float(self.repeats.sum())

    def rows_with(self, chosen: Array) -> float:
        return self.cells.rows_with(chosen, self.counts)

    def irregular_note(self, chosen: Array) -> str:
        """Return what to say of values that the column's format cannot express."""
        text = self.cells.first_row(chosen)[1].strip()
        return f"{self.name!r} has cells such as {text!r}, which artifacts cannot read."


def wrong_cell(where: str, text: str, problem: str, *ways: str) -> Id3genError:
    """Return the error for a cell that does not fit the type of its column."""
    marker = shlex.quote(text.strip()[:40])
    return Id3genError(
        f"{where}: {text[:40]!r} {problem}. {', '.join(['Mend the cell', *ways])},"
        f" or mark it as missing with --missing={marker}."
    )


class Inferred(NamedTuple):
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
        """`usual` is the value to guess. `unlikely` ones never are, whatever other columns show."""
        super().__init__(message)
        self.option, self.usual, self.unlikely = option, usual, unlikely


def settled(
    infer: Callable[[Candidate], Inferred], candidates: list[Candidate]
) -> list[Inferred]:
    """Infer each column. An ambiguous one follows the others, or else what is usual.

    The list is emptied as it goes, since the texts are most of the memory in use.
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
    return [
        (
            infer(_with_guess(pending[index], each, certain))
            if isinstance(each, Ambiguous)
            else each
        )
        for index, each in enumerate(attempts)
    ]


def _with_guess(
    candidate: Candidate, doubt: Ambiguous, others: list[Inferred]
) -> Candidate:
    """Return the column with the option that it needs, or raise if no guess is safe."""
    shown = {
        other.shows[doubt.option] for other in others if doubt.option in other.shows
    }
    guess = shown.pop() if len(shown) == 1 else doubt.usual
    if not guess or guess in doubt.unlikely:
        raise Id3genError(str(doubt))
    reading = Reading.of(candidate.reading.given | {doubt.option: guess})
    return replace(candidate, reading=reading)
