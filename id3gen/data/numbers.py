"""Numbers as people write them: `1,5`, `1.200,50 €`, `($30)`, `45%`."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from id3gen.data.arrays import Array, matches, raw_bytes, select, to_numpy
from id3gen.data.cells import Cells
from id3gen.errors import Id3genError
from id3gen.model.contract import MISSING_NUMBER, NUMBER_PATTERN, is_number
from id3gen.parallel import parallel_map

T = TypeVar("T")

# What other programs write for a missing number. A model keeps those that it saw.
_MARKERS = r"(?i:\??|n/?a|null|[-+]?nan|<na>|\\N|#[a-z/0]+[!?]?)"
_SIGNS = r"(?:US|R|[ACS]|HK|NZ)?\p{Sc}|%|元"
_EXPONENT = r"(?:[eE][-+]?[0-9]+)?"
_GROUPED = {
    ".": r"[1-9]\d{0,2}(?:(?:,\d{3})+|(?: \d{3})+|(?:'\d{3})+)|[1-9]\d?(?:,\d\d)+,\d{3}",
    ",": r"[1-9]\d{0,2}(?:(?:\.\d{3})+|(?: \d{3})+|(?:'\d{3})+)",
}
_WRITTEN = {
    mark: rf"[-+]?(?:(?:(?:{grouped}|\d+)(?:[{mark}]\d*)?|[{mark}]\d+){_EXPONENT}"
    r"|(?i:inf|infinity))"
    for mark, grouped in _GROUPED.items()
}
_TIDYING = (
    ("[−–]", "-"),
    ("’", "'"),
    ("∞", "inf"),
    (rf" ?(?:{_SIGNS}) ?", ""),
    (r"^\((.*)\)$", r"-\1"),
    (r"^(.*\d)-$", r"-\1"),
)
_POINT_SAMPLE = 256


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

    def read(
        self,
        cells: Cells,
        missing: Sequence[str],
        where: Callable[[int], str],
        usual_mark: str | None = None,
    ) -> Numbers:
        if cells.is_text:
            numbers = self._read_texts(cells, missing, where, usual_mark)
        else:
            floats = to_numpy(cells.values).astype(np.float64, copy=False)
            numbers = Numbers(floats, np.zeros(len(floats), bool))
        if sentinels := [float(marker) for marker in missing if is_number(marker)]:
            floats = np.where(
                np.isin(numbers.floats, sentinels), np.nan, numbers.floats
            )
            numbers = numbers._replace(floats=floats)
        markers = {*numbers.markers, *missing}.difference(MISSING_NUMBER)
        return numbers._replace(markers=tuple(sorted(markers)))

    def _read_texts(
        self,
        cells: Cells,
        missing: Sequence[str],
        where: Callable[[int], str],
        usual_mark: str | None,
    ) -> Numbers:
        texts = pc.ascii_trim(cells.values, " ")
        if cells.has_booleans:
            texts = _replace(texts, (("^True$", "1"), ("^False$", "0")))
        plain = matches(texts, NUMBER_PATTERN)
        others = select(texts, ~plain)
        own = "".join("|" + re.sub(r"([!-/:-@[-`{-~])", r"\\\1", m) for m in missing)
        absent = np.zeros(len(texts), bool)
        absent[~plain] = matches(pc.utf8_trim_whitespace(others), _MARKERS + own)
        markers = tuple(pc.unique(select(texts, absent)).to_pylist())

        formatted = ~plain & ~absent
        if not formatted.any() and self._is_surely_point(texts, plain):
            return Numbers(_floats(texts, plain), formatted, markers)
        texts = _tidied(texts)
        fits = {mark: matches(texts, _WRITTEN[mark]) & ~absent for mark in ".,"}
        mark = self.decimal or self._choose(cells, texts, fits, where, usual_mark)
        digits = _replace(
            texts, [("[, ']" if mark == "." else "[. ']", ""), (",", ".")]
        )
        is_formatted = (formatted & fits[mark]).any() or mark == ","
        return Numbers(
            _floats(digits, fits[mark]),
            ~fits[mark] & ~absent,
            markers,
            mark if is_formatted else None,
        )

    def _is_surely_point(self, texts: pa.Array, plain: Array) -> bool:
        """Whether plain numbers can be taken as they stand: `1.234` alone cannot."""
        if self.decimal == "." or b"." not in raw_bytes(texts):
            return True
        sample = select(texts[:_POINT_SAMPLE], plain[:_POINT_SAMPLE])
        if self.decimal is None and not matches(sample, _WRITTEN[","]).all():
            self.marks_seen.add(".")
            return True
        return False

    def _choose(
        self,
        cells: Cells,
        texts: pa.Array,
        fits: dict[str, Array],
        where: Callable[[int], str],
        usual_mark: str | None,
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
        has_comma = b"," in raw_bytes(select(texts, doubtful))
        in_doubt = self.delimiter == ";" or (
            has_comma and self.delimiter not in (",", None)
        )
        if usual_mark or not in_doubt:
            return usual_mark or "."
        row, text = cells.first_row(doubtful)
        raise Id3genError(
            f"{where(row)}: the mark in {text!r} could start decimals or part thousands."
            " Say which mark starts decimals: --decimal . or --decimal ,"
        )


def _tidied(texts: pa.Array) -> pa.Array:
    """Without the one currency or percent sign, and with ordinary digits and minus."""
    if not raw_bytes(texts).isascii():
        texts = pc.utf8_normalize(texts, "NFKC")
    texts = pc.utf8_trim_whitespace(texts)
    signed = select(texts, matches(texts, rf"[-−(]*(?:{_SIGNS})[^\pL]+|[^\pL]+元?"))
    signs = pc.unique(pc.replace_substring_regex(signed, r"[^\p{Sc}%元A-Z]", ""))
    kinds = set(signs.to_pylist()) - {""}
    # Dollars beside euros are not one scale, and nor is 50% beside 0.5.
    bare = matches(signed, r"[^%]*[1-9][^%]*").any()
    if len(kinds) > 1 or (kinds == {"%"} and bare):
        return texts
    return _replace(texts, _TIDYING)


def _replace(texts: pa.Array, rules: Sequence[tuple[str, str]]) -> pa.Array:
    for pattern, replacement in rules:
        texts = pc.replace_substring_regex(texts, pattern, replacement)
    return texts


def _floats(texts: pa.Array, chosen: Array) -> Array:
    floats = np.full(len(texts), np.nan)
    floats[chosen] = to_numpy(select(texts, chosen).cast(pa.float64()))
    return floats
