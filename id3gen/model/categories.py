"""The column types whose values are named: categories and booleans."""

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
    is_number,
    is_true,
    text_of,
)
from id3gen.model.column import BLANK, Column, Value

_UNSEEN = "never seen"
_STEP = re.compile(r"-?[1-9]?[0-9]([.][0-9]+)?")
_BAND = re.compile(
    r"(?i)(?:[<>≤≥＜＞]=?|under|over) ?\W?\d.*|\W?[\d.,]+\w? ?(?:\+|[-–~]|\.\.+|…|to) ?\W?[\d.,]*\w?"
    r"|[\d.]+ ?<=? ?\w+ ?<.+|[(\[]-?[\d.]+, ?[\d.]+[)\]]|\d+\D?以[上下]"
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

    @property
    def has_order(self) -> bool:
        return self.is_ordered

    @cached_property
    def levels(self) -> list[str]:
        return [value for value in self.spellings if value != BLANK]

    @cached_property
    def band(self) -> str | None:
        """One of its values, if they are bands such as `<=30`, in which a number may lie."""
        bands = list(filter(_BAND.fullmatch, self.levels))
        counts = sum(map(str.isdecimal, self.levels))
        return (
            bands[0] if bands and len(bands) + counts > len(self.levels) / 2 else None
        )

    @cached_property
    def is_scale(self) -> bool:
        """Whether most of its values are steps, as in `2, 4, more`, and not codes."""
        steps = sum(_STEP.fullmatch(value) is not None for value in self.levels)
        has_words = not all(map(is_number, self.levels))
        return steps > len(self.levels) / 2 and (has_words or self.is_ordered)

    def refusal(self, cell: Any) -> str | None:
        """Why a number that is none of its values must not get a fallback."""
        text = text_of(cell)
        if not (self.band or self.is_scale) or not is_number(text):
            return None
        if text in (*self.missing, *self.gaps) or self.read(cell) is not None:
            return None
        if not self.band:
            return f"{self.name} takes {listed(self.levels)}, not the number {text}."
        return (
            f"{self.name} takes a band such as {self.band!r}, not the number {text}. If the"
            " table's rows were rules, compile it with --method table."
        )

    @cached_property
    def _shown(self) -> dict[str, str]:
        return {s: shown for shown, texts in self.spellings.items() for s in texts}

    def read(self, cell: Any) -> Value:
        return self._shown.get(text_of(cell))

    def cell_for(self, value: Value) -> Any:
        if value is None and BLANK in self.spellings:
            return _UNSEEN
        return value or None

    def cells_for(self, value: Value) -> list[Any]:
        if not value:
            cells = [None, math.nan, *MISSING_TEXT, *self.missing, _UNSEEN]
            return [cell for cell in cells if self.read(cell) == value]
        return self._forms(str(value))

    def guarded(self, tested: Iterable[object]) -> dict[str, list[str]]:
        """For each tested text once folded, all that training knew which fold to it."""
        texts = (text for v in self.in_order(tested) for text in self.spellings[v])
        alike: dict[str, list[str]] = {folded(text): [] for text in texts}
        for text in dict.fromkeys((*self._shown, *self.missing, *self.gaps)):
            if folded(text) in alike:
                alike[folded(text)].append(text)
        return alike

    def _forms(self, value: str) -> list[Any]:
        texts = self.spellings[value]
        is_whole = is_number(value) and f"{float(value):.0f}" in texts
        return [*texts, int(float(value)), float(value)] if is_whole else list(texts)


@dataclass(frozen=True)
class Boolean(Category):
    """Two values, shown as training wrote them. Its spellings are in lower case."""

    kind = "boolean"

    @cached_property
    def is_scale(self) -> bool:
        """A column of only 0 and 1 may have been a count, unless other numbers mean gaps."""
        is_open = BLANK not in self.spellings and not any(map(is_number, self.missing))
        return is_open and set(self.levels) == {"0", "1"}

    def refusal(self, cell: Any) -> str | None:
        if refusal := super().refusal(text_of(cell).strip(" ")):
            return f"{refusal} If it is a count, train with --number."
        return None

    def read(self, cell: Any) -> Value:
        return self._shown.get(text_of(cell).lower())

    def cell_for(self, value: Value) -> Any:
        return is_true(str(value)) if value else super().cell_for(value)

    def near_misses(self, value: str) -> list[str]:
        """Not one with outer spaces, which a model may take off before it is read."""
        return [text for text in super().near_misses(value) if text == text.strip(" ")]

    def _forms(self, value: str) -> list[Any]:
        truth, texts = is_true(value), self.spellings[value]
        return [truth, int(truth), float(truth), *texts, *map(str.upper, texts)]


def folded(text: str) -> str:
    """What texts share that differ only by case or outer spaces."""
    return text.strip().lower()


def boolean_words(columns: Iterable[Column]) -> dict[bool, tuple[str, ...]]:
    """The words for true and for false, which all of a model's boolean columns share."""
    words: dict[bool, tuple[str, ...]] = {True: TRUE_WORDS, False: FALSE_WORDS}
    for column in columns:
        if isinstance(column, Boolean):
            words |= {is_true(v): texts for v, texts in column.spellings.items() if v}
    return words
