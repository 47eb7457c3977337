"""Reading columns as numbers, and settling which mark in them is the decimal one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from id3gen.errors import Id3genError
from id3gen.model.cells import MISSING_NUMBER, is_number
from id3gen.parallel import parallel_map
from id3gen.read.arrays import Array, holds_any, matches, select, to_numpy
from id3gen.read.cells import Cells
from id3gen.schema import number_text
from id3gen.schema.number_text import fit, floats_of, is_marker

T = TypeVar("T")

_POINT_SAMPLE = 256


class Expected(NamedTuple):
    """What is known of a column before it is read."""

    missing: Sequence[str]
    where: Callable[[int], str]
    """Names a row's cell for a message."""
    decimal: str | None = None
    unit: str | None = None


class Numbers(NamedTuple):
    """A column's values, read as numbers."""

    floats: Array
    """NaN where a value is missing or is a word."""
    words: Array
    """Which values are neither numbers nor missing."""
    markers: tuple[str, ...] = ()
    """The texts taken as missing, beyond those that the contract lists."""
    decimal: str | None = None
    """The decimal mark, if any value was more than a plain number."""
    unit: str | None = None


class _Undecided(Exception):
    """Other columns may yet show which mark is the decimal one."""


@dataclass
class NumberReader:
    """Reads the columns of one source, which share a decimal mark."""

    decimal: str | None
    delimiter: str | None
    marks_seen: set[str] = field(default_factory=set)
    all_seen: bool = False

    def each(
        self, read: Callable[[int], T], positions: Sequence[int], rows: int
    ) -> list[T]:
        """`read` on each column, leaving those such as `1,234` until the end."""

        def attempt(position: int) -> list[T]:
            try:
                return [read(position)]
            except _Undecided:
                return []

        self.all_seen = False
        attempts = parallel_map(attempt, positions, rows)
        self.all_seen = True
        return [done[0] if done else read(p) for p, done in zip(positions, attempts)]

    def read(self, cells: Cells, expected: Expected) -> Numbers:
        if cells.is_text:
            numbers = self._read_texts(cells, expected)
        else:
            floats = to_numpy(cells.values).astype(np.float64, copy=False)
            numbers = Numbers(floats, np.zeros(len(floats), bool))
        if sentinels := [
            float(marker) for marker in expected.missing if is_number(marker)
        ]:
            is_sentinel = np.isin(numbers.floats, sentinels)
            numbers = numbers._replace(
                floats=np.where(is_sentinel, np.nan, numbers.floats)
            )
        markers = {*numbers.markers, *expected.missing}.difference(MISSING_NUMBER)
        return numbers._replace(markers=tuple(sorted(markers)))

    def _read_texts(self, cells: Cells, expected: Expected) -> Numbers:
        texts = cells.values
        if holds_any(texts, b" "):
            texts = pc.ascii_trim(texts, " ")
        if cells.has_booleans:
            texts = number_text.replaced(texts, (("^True$", "1"), ("^False$", "0")))
        floats = number_text.plain_floats(texts)
        plain = ~np.isnan(floats)
        absent = np.zeros(len(texts), bool)
        if not plain.all():
            absent[~plain] = is_marker(select(texts, ~plain), expected.missing)
        markers = tuple(pc.unique(select(texts, absent)).to_pylist())

        formatted = ~plain & ~absent
        if not formatted.any() and self._is_surely_point(texts, plain):
            return Numbers(floats, formatted, markers)
        texts, unit = number_text.tidied(texts, expected.unit)
        fits = {mark: fit(texts, mark) & ~absent for mark in ".,"}
        mark = self.decimal or self._choose(cells, texts, fits, expected)
        floats = floats_of(number_text.without_separators(texts, mark), fits[mark])
        is_formatted = (formatted & fits[mark]).any() or mark == ","
        words = ~fits[mark] & ~absent
        return Numbers(floats, words, markers, mark if is_formatted else None, unit)

    def _is_surely_point(self, texts: pa.Array, plain: Array) -> bool:
        """Whether plain numbers can be taken as they stand: `1.234` alone cannot."""
        if self.decimal == "." or not holds_any(texts, b"."):
            return True
        sample = select(texts[:_POINT_SAMPLE], plain[:_POINT_SAMPLE])
        if self.decimal is None and not fit(sample, ",").all():
            self.marks_seen.add(".")
            return True
        return False

    def _choose(
        self, cells: Cells, texts: pa.Array, fits: dict[str, Array], expected: Expected
    ) -> str:
        only = {".": fits["."] & ~fits[","], ",": fits[","] & ~fits["."]}
        if only["."].any() or only[","].any():
            mark = max(".,", key=lambda mark: int(cells.spread(only[mark]).sum()))
            if cells.spread(fits[mark]).mean() > 0.5:
                self.marks_seen.add(mark)
            return mark
        doubtful = fits["."] & matches(texts, ".*[.,].*")
        if not doubtful.any() or matches(texts, r".*\pL.*").mean() > 0.5:
            return "."
        if not self.all_seen:
            raise _Undecided
        if len(self.marks_seen) == 1:
            return min(self.marks_seen)
        if mark := self._by_custom(texts, doubtful, expected.decimal):
            return mark
        row, text = cells.first_row(doubtful)
        raise Id3genError(
            f"{expected.where(row)}: the mark in {text!r} could start decimals or part"
            " thousands. Say which mark starts decimals: --decimal . or --decimal ,"
        )

    def _by_custom(self, texts: pa.Array, doubtful: Array, usual: str | None) -> str:
        """The mark to assume where no number shows it, or nothing if that is a guess."""
        has_comma = holds_any(select(texts, doubtful), b",")
        is_english = self.delimiter in (",", None)
        if usual:
            # A model trained on decimal commas may be given a plain file.
            return "" if usual == "," and is_english and not has_comma else usual
        # Nobody writes 950 beside 1.500 and means one and a half.
        is_uneven = (
            matches(texts, r".*\.\d\d0").any() and matches(texts, r"-?\d{2,3}").any()
        )
        is_guess = self.delimiter == ";" or is_uneven or (has_comma and not is_english)
        return "" if is_guess else "."
