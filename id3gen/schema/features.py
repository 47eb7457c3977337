"""Deciding what kind of column each feature is, and coding it."""

import re
import shlex
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from id3gen.errors import Id3genError, listed
from id3gen.model.categories import Boolean, Category
from id3gen.model.numbers import Number, NumberFormat
from id3gen.model.objectives import Amounts
from id3gen.options import Roles
from id3gen.read.arrays import Array, matches, select
from id3gen.read.cells import Cells
from id3gen.schema import unusable
from id3gen.schema.labels import are_amounts
from id3gen.schema.number_text import is_marker, word_unit
from id3gen.schema.numbers import Expected, NumberReader, Numbers
from id3gen.schema.spellings import Categories, accepted, categorise
from id3gen.schema.table import Feature, number_feature

_NUMBER_LIKE = re.compile(r"[^a-z]*(?:[0-9０-９∞][^a-z]*(?:e[^a-z]*)?|(?i:inf)[^ ]* *)")
_QUICK_LOOK = 1_000
_CODE = r" *0[0-9]+ *"
# More distinct numbers than a rating, a grade or a deck of cards has.
_MANY_NUMBERS = 10
_FEW_WORDS = 5


class Coded(NamedTuple):
    feature: Feature | None
    note: str = ""
    """Why the column was left out, or else what was done to it."""


@dataclass(frozen=True)
class FeatureCoder:
    roles: Roles
    missing: tuple[str, ...]
    numbers: NumberReader
    weights: Array | None
    repeats: Array | None
    rows: float
    place: Callable[[int, str], str]

    def code(self, name: str, position: int, cells: Cells, keep: bool = False) -> Coded:
        """The column as a feature. `keep` takes it even if it looks useless."""
        as_category, as_number = name in self.roles.category, name in self.roles.number
        keep = keep or as_category or as_number
        if not keep and unusable.is_named_identifier(name, cells, self.repeats):
            return Coded(None, "an identifier")
        if not keep and unusable.is_date(cells):
            return Coded(None, "dates")
        unit = None if as_category else _shared_unit(cells, as_number)
        if as_number or unit or (not as_category and _may_be_numbers(cells)):
            expected = Expected(self.missing, lambda r: self.place(r, name), unit=unit)
            numbers = self.numbers.read(cells, expected)
            if not numbers.words.any():
                if as_number or not _is_codes(cells, numbers):
                    return _number(name, position, cells, numbers)
            elif as_number or self._words_are_strays(cells, numbers):
                raise not_a_number(name, cells, numbers, self.place, training=True)
        if not keep and (problem := unusable.text_problem(cells, self.rows)):
            return Coded(None, problem)
        found = categorise(cells, self.weights, self.missing, self.roles.keep_case)
        return _category(name, position, found)

    def amounts(self, name: str, cells: Cells) -> tuple[Amounts, Array] | None:
        """The label as amounts, unless it is classes."""
        as_number = name in self.roles.number
        if not as_number and not _may_be_numbers(cells):
            return None
        unit = _shared_unit(cells, as_number)
        expected = Expected(self.missing, lambda r: self.place(r, name), unit=unit)
        (numbers,) = self.numbers.each(
            lambda _: self.numbers.read(cells, expected), [0], 0
        )
        floats = cells.spread(numbers.floats)
        if as_number and numbers.words.any():
            raise not_a_number(name, cells, numbers, self.place, training=True)
        if not np.isfinite(floats).all() or not (
            as_number or are_amounts(floats, self.repeats, bool(numbers.unit))
        ):
            return None
        return Amounts(_format(numbers)), floats

    def _words_are_strays(self, cells: Cells, numbers: Numbers) -> bool:
        """Whether words are slips in a number column, not values like `5more`."""
        is_number = ~np.isnan(numbers.floats)
        if not is_number.any() or _is_codes(cells, numbers):
            return False
        word_rows, number_rows = (
            float(np.bincount(cells.spread(chosen), self.repeats, 2)[1])
            for chosen in (numbers.words, is_number)
        )
        words = pc.unique(select(cells.values, numbers.words))
        distinct = len(np.unique(numbers.floats[is_number]))
        if number_rows <= word_rows:
            return distinct > _MANY_NUMBERS * len(words)
        if distinct > _MANY_NUMBERS or (numbers.floats[is_number] % 1).any():
            return len(words) <= _FEW_WORDS or word_rows <= number_rows / 10
        is_rare = word_rows <= max(1, number_rows / 100)
        extends_scale = matches(words, r"[ <>=≤≥]*[0-9].*").all()
        is_enough = distinct > 2 or number_rows > unusable.SMALL_TABLE
        return bool(is_rare and is_enough and not extends_scale)


def not_a_number(
    name: str,
    cells: Cells,
    numbers: Numbers,
    place: Callable[[int, str], str],
    training: bool = False,
) -> Id3genError:
    row, word = cells.first_row(numbers.words)
    marker = shlex.quote(word.strip()[:40])
    as_text = f", read the column as text with --category {shlex.quote(name)}"
    return Id3genError(
        f"{place(row, name)}: {word[:40]!r} is not a number. Mend the cell"
        f"{as_text if training else ''}, or mark it as missing with --missing={marker}."
    )


def merged_note(name: str, found: Categories) -> str:
    """What to tell the user if some category was written in several ways."""
    merged = {shown: seen for shown, seen in found.spellings.items() if len(seen) > 1}
    if not merged:
        return ""
    shown, seen = next(iter(merged.items()))
    more = f", and likewise for {len(merged) - 1} more" if len(merged) > 1 else ""
    return f"In {name!r}, {listed(seen)} are all read as {shown!r}{more}."


def _may_be_numbers(cells: Cells) -> bool:
    """A quick look, which spares most text columns the full reading."""
    if cells.is_categorical or not cells.is_text:
        return not cells.is_categorical
    first, rest = cells.values[:_QUICK_LOOK], cells.values[_QUICK_LOOK:]
    if any(map(_NUMBER_LIKE.fullmatch, first.to_pylist())):
        return True
    return len(rest) > 0 and bool(matches(rest, _NUMBER_LIKE.pattern).any())


def _shared_unit(cells: Cells, as_number: bool) -> str | None:
    """The unit that every value has, unless they are a few names such as `36 months`."""
    if not cells.is_text or cells.is_categorical:
        return None
    if not any(map(word_unit, cells.values[:_QUICK_LOOK].to_pylist())):
        return None
    texts = pc.unique(pc.utf8_trim_whitespace(cells.values))
    texts = select(texts, ~is_marker(texts))
    units = set(map(word_unit, texts.to_pylist()))
    is_measured = len(texts) > _MANY_NUMBERS or matches(texts, r".*\d[.,]\d.*").any()
    return units.pop() if len(units) == 1 and (is_measured or as_number) else None


def _is_codes(cells: Cells, numbers: Numbers) -> bool:
    """Whether digits such as 01234 name things, and do not count them."""
    if not cells.is_text or (np.floor(numbers.floats) < numbers.floats).any():
        return False
    return bool(matches(cells.values, _CODE).any())


def _format(numbers: Numbers) -> NumberFormat | None:
    if not numbers.decimal:
        return None
    return NumberFormat(
        "," if numbers.decimal == "," else ".", suffix=numbers.unit or ""
    )


def _number(name: str, position: int, cells: Cells, numbers: Numbers) -> Coded:
    column = Number(
        name,
        position,
        missing=numbers.markers,
        format=_format(numbers),
        is_whole=not (np.floor(numbers.floats) < numbers.floats).any(),
        gaps=("",) * bool(np.isnan(numbers.floats).any()),
    )
    feature = number_feature(column, cells.spread(numbers.floats))
    return Coded(feature) if feature.size else Coded(None, "empty")


def _category(name: str, position: int, found: Categories) -> Coded:
    if not found.spellings:
        return Coded(None, "empty")
    if found.is_boolean:
        column: Category = Boolean(
            name, position, found.spellings, missing=found.markers
        )
    else:
        spellings = {s: accepted(s, seen) for s, seen in found.spellings.items()}
        column = Category(name, position, spellings, missing=found.markers)
    column = replace(
        column, gaps=("",) * bool(found.codes.max() == len(found.spellings))
    )
    return Coded(Feature(column, found.codes), merged_note(name, found))
