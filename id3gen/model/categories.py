"""The column types whose values are named: categories and booleans.

    level      one of a column's values, such as `Gold`
    spelling   a text that is read as a level, such as `Gold` or `GOLD`
    unseen     a text that is no spelling. It is read as None, as a missing cell is
    BLANK      the value of missing cells, in a column that tells them from unseen ones
    band       a level that names a range of numbers, such as `31-40`
    folded     a text without its case, width and padding: ` GOLD` -> `gold`

`Column.missing` and `Column.gaps` list the column's own texts for a missing cell.
"""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from id3gen.errors import listed
from id3gen.model.cells import (
    FALSE_WORDS,
    MISSING_TEXT,
    TRUE_WORDS,
    WHITE_SPACE,
    folded,
    is_number,
    is_true,
    text_of,
)
from id3gen.model.column import BLANK, Column, Value

CODE_PATTERN = "-?[0-9]+([.]0*)?"

# A step of a scale is a number under 100. Longer ones, such as postcodes, are names.
_STEP = re.compile(r"-?[1-9]?[0-9]([.][0-9]+)?")
_BAND = re.compile(
    r"""
      (?:[<>≤≥＜＞]=?|under|over)[ ]?\W?\d.*                        # <=30, over $5
    | \W?[\d.,]+\w?[ ]?(?:\+|[-–~]|\.\.+|…|to)[ ]?\W?[\d.,]*\w?     # 31-40, 50k+
    | [\d.]+[ ]?<=?[ ]?\w+[ ]?<.+                                   # 0<=X<200
    | [(\[]-?[\d.]+,[ ]?[\d.]+[)\]]                                 # (30, 40]
    | \d+\D?以[上下]                                                # 60岁以上
    """,
    re.IGNORECASE | re.VERBOSE,
)


@dataclass(frozen=True)
class Category(Column):
    """A cell matches if it is exactly a spelling that training saw."""

    kind = "category"

    is_ordered: bool = field(default=False, kw_only=True)
    """Whether its values are levels, listed from the lowest."""
    matches_exactly: bool = field(default=False, kw_only=True)
    """Whether `GOLD` is an unseen value, as it is to a library, and not a form of `Gold`."""
    refuses_numbers: bool = field(default=False, kw_only=True)
    """Whether a number that it does not name is an error, as among bands like `<=30`."""
    holds_codes: bool = field(default=False, kw_only=True)
    """Whether its values are a library's whole-number codes, so other text is an error."""

    @property
    def has_order(self) -> bool:
        return self.is_ordered

    @cached_property
    def levels(self) -> list[str]:
        """Its values, without the one for missing cells."""
        return [value for value in self.spellings if value != BLANK]

    @cached_property
    def band(self) -> str | None:
        """The first level that is a band, if most are bands or whole numbers, or None."""
        bands = [level for level in self.levels if _BAND.fullmatch(level)]
        whole_numbers = [level for level in self.levels if level.isdecimal()]
        if bands and len(bands) + len(whole_numbers) > len(self.levels) / 2:
            return bands[0]
        return None

    @cached_property
    def is_scale(self) -> bool:
        """Whether most levels are small numbers on a scale, as in `2, 4, more`."""
        steps = [level for level in self.levels if _STEP.fullmatch(level)]
        has_words = not all(map(is_number, self.levels))
        return len(steps) > len(self.levels) / 2 and (has_words or self.is_ordered)

    @cached_property
    def _value_by_spelling(self) -> dict[str, str]:
        return {
            text: value for value, texts in self.spellings.items() for text in texts
        }

    def read(self, cell: Any) -> Value:
        return self._value_by_spelling.get(text_of(cell))

    def refusal(self, cell: Any) -> str | None:
        """Return an error message if the cell must not pass as unseen, or else None.

        That is a raw number among bands or on a scale, or text where integer codes
        belong.
        """
        text = text_of(cell).strip(WHITE_SPACE)
        if text in (*MISSING_TEXT, *self.missing, *self.gaps):
            return None
        if self.read(cell) is not None:
            return None
        if self.holds_codes and not re.fullmatch(CODE_PATTERN, text_of(cell)):
            return f"{self.name} takes a category's whole-number code, not {cell!r}."
        if not (self.refuses_numbers and is_number(folded(text))):
            return None
        if not self.band:
            return f"{self.name} takes {listed(self.levels)}, not the number {text}."
        return (
            f"{self.name} takes a band such as {self.band!r}, not the number {text}. If the"
            " table's rows were rules, compile it with --method table."
        )

    def spellings_by_fold(self, values: Iterable[str]) -> dict[str, list[str]]:
        """Return the known texts that fold as these values do: {"gold": [Gold, GOLD]}."""
        by_fold: dict[str, list[str]] = {
            folded(text): []
            for value in self.in_order(values)
            for text in self.spellings[value]
        }
        known_texts = [*self._value_by_spelling, *self.missing, *self.gaps]
        for text in dict.fromkeys(known_texts):
            if folded(text) in by_fold:
                by_fold[folded(text)].append(text)
        return by_fold

    @property
    def _unseen_cell(self) -> str:
        """A made-up cell that the column takes for an unseen value."""
        return "987654" if self.holds_codes else "never seen"

    def cell_for(self, value: Value) -> Any:
        """Return the plainest cell that is read as this value."""
        # Where missing cells are read as BLANK, only an unseen one is read as None.
        if value is None and BLANK in self.spellings:
            return self._unseen_cell
        return value or None

    def cells_for(self, value: Value) -> list[Any]:
        """Return varied cells that are all read as this level, or as BLANK or None."""
        if value:
            return self._cells_for_level(str(value))
        cells = [None, math.nan, *MISSING_TEXT, *self.missing, self._unseen_cell]
        return [cell for cell in cells if self.read(cell) == value]

    def _cells_for_level(self, level: str) -> list[Any]:
        """Return a level's spellings, and for a whole number its int and float too."""
        cells: list[Any] = list(self.spellings[level])
        if is_number(level) and f"{float(level):.0f}" in cells:
            cells += [int(float(level)), float(level)]
        return cells


@dataclass(frozen=True)
class Boolean(Category):
    """Two values, shown as training wrote them. Its spellings are in lower case."""

    kind = "boolean"

    @cached_property
    def is_scale(self) -> bool:
        """Whether it may be a count: it is 0 or 1, and no other number has a meaning."""
        if BLANK in self.spellings or any(map(is_number, self.missing)):
            return False
        return set(self.levels) == {"0", "1"}

    def read(self, cell: Any) -> Value:
        """Return the cell's level, whatever its case, or None if it has none."""
        text = text_of(cell)
        value = self._value_by_spelling.get(text.lower())
        if value is None and not self.matches_exactly:
            return self._value_by_spelling.get(folded(text))
        return value

    def refusal(self, cell: Any) -> str | None:
        """Return a category's error message with advice added, or None if it has none."""
        if refusal := super().refusal(cell):
            return f"{refusal} If it is a count, train with --number."
        return None

    def cell_for(self, value: Value) -> Any:
        return is_true(str(value)) if value else super().cell_for(value)

    def _cells_for_level(self, level: str) -> list[Any]:
        truth, words = is_true(level), self.spellings[level]
        return [truth, int(truth), float(truth), *words, *map(str.upper, words)]


def boolean_words(columns: Iterable[Column]) -> dict[bool, tuple[str, ...]]:
    """Return the words for true and for false, which all of a model's booleans share."""
    words: dict[bool, tuple[str, ...]] = {True: TRUE_WORDS, False: FALSE_WORDS}
    for column in columns:
        if isinstance(column, Boolean):
            for level in column.levels:
                words[is_true(level)] = column.spellings[level]
    return words
