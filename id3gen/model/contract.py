"""The input contract: what a cell means to a tree. Every target follows this."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from id3gen.errors import Id3genError

Kind = Literal["category", "boolean", "number"]
Value = str | float | None
"""A cell once read: a category as shown, a number, or None for missing or unseen."""

MISSING_TEXT = ("", "?")
MISSING_NUMBER = (*MISSING_TEXT, "NA", "N/A", "null", "NaN")
NUMBER_PATTERN = r"[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]+)?"
# A real boolean, 1 or 0 is one of these too, once it is written as text.
TRUE_WORDS = ("true", "t", "yes", "y", "1", "1.0")
FALSE_WORDS = ("false", "f", "no", "n", "0", "0.0")
# How None, NaN and pandas' markers print.
NULL_TEXTS = ("None", "nan", "NaN", "<NA>", "NaT")

_NUMBER = re.compile(NUMBER_PATTERN)


def is_number(text: str) -> bool:
    """Whether the text is a plain number, outer spaces aside."""
    return _NUMBER.fullmatch(text.strip(" ")) is not None


def is_true(word: str) -> bool:
    """Which of a boolean column's two values this is."""
    return word.lower() in TRUE_WORDS


def text_of(cell: Any) -> str:
    """The text that a cell is matched by. It is blank for a missing cell."""
    if isinstance(cell, str):
        return cell
    text = str(cell)
    if text in NULL_TEXTS:
        return ""
    try:
        is_whole = cell == int(cell) and text not in ("True", "False")
    except (TypeError, ValueError, OverflowError):
        return text
    return str(int(cell)) if is_whole else text


@dataclass(frozen=True)
class Column:
    """One input of a tree."""

    name: str
    kind: Kind
    position: int
    """Its place in the training table, from 0."""
    spellings: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """Each category as shown, and every text that matches it (booleans: lower case)."""
    missing: tuple[str, ...] = ()
    """A number column's own markers for a missing value."""
    decimal: str | None = None
    """The decimal mark of a number column whose training cells were formatted."""
    unit: str | None = None
    """The sign or unit that they had, which is not part of the number."""

    def __hash__(self) -> int:
        return hash(self.name)

    @cached_property
    def missing_numbers(self) -> tuple[float, ...]:
        """Markers such as -999, which are missing however they are typed."""
        return tuple(sorted({float(m) for m in self.missing if is_number(m)}))

    @cached_property
    def missing_words(self) -> tuple[str, ...]:
        """Every text that is missing in this number column."""
        own = (marker for marker in self.missing if not is_number(marker))
        return tuple(dict.fromkeys((*MISSING_NUMBER, *own)))

    @cached_property
    def _shown(self) -> dict[str, str]:
        return {s: shown for shown, texts in self.spellings.items() for s in texts}

    def read(self, cell: Any) -> Value:
        """What the cell means in this column."""
        if self.kind == "category":
            return self._shown.get(text_of(cell))
        if self.kind == "boolean":
            return self._shown.get(str(cell).lower())
        number = self._number(cell)
        return None if math.isnan(number) or number in self.missing_numbers else number

    def _number(self, cell: Any) -> float:
        if isinstance(cell, str):
            if cell.strip(" ") in self.missing_words:
                return math.nan
            if is_number(cell):
                return float(cell)
        else:
            try:
                return float(cell)
            except (TypeError, ValueError, OverflowError):
                if str(cell) in NULL_TEXTS:
                    return math.nan
        raise Id3genError(f"Column {self.name!r} takes a number, not {cell!r}.")
