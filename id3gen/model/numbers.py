"""The number column, and the way that a table writes its numbers."""

import math
import re
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cached_property
from typing import Any, Literal

from id3gen.errors import Id3genError
from id3gen.model.cells import MISSING_NUMBER, NULL_TEXTS, is_number, literal_pattern
from id3gen.model.column import Column, Value


@dataclass(frozen=True)
class NumberFormat:
    """How training wrote numbers that were not plain, such as `$1,200` or `4.000`."""

    decimal: Literal[".", ","] = "."
    thousands: str = ""
    prefix: str = ""
    suffix: str = ""

    @property
    def unit(self) -> str:
        """The sign or unit. It is not part of the number, so `45%` is 45."""
        return (self.prefix + self.suffix).strip()

    @cached_property
    def pattern(self) -> str:
        """A regex for a whole text in this format, such as `$1,200.50` or `1200`."""
        digits = "[0-9]+"
        if self.thousands:
            group = f"{literal_pattern(self.thousands)}[0-9]{{3}}"
            digits = f"([1-9][0-9]{{0,2}}({group})+|{digits})"
        decimals = f"({literal_pattern(self.decimal)}[0-9]+)?"
        return (
            f"[-+]?{_optional(self.prefix)}{digits}{decimals}{_optional(self.suffix)}"
        )

    def plain(self, text: str) -> str:
        """Return a text in this format as a plain number: `$1,200.50` -> `1200.50`.

        Any other text is returned as it is.
        """
        if not re.fullmatch(self.pattern, text):
            return text
        for mark in (self.prefix, self.suffix, self.thousands):
            text = text.replace(mark, "")
        return text.replace(self.decimal, ".")

    def write(self, number: float, places: int = 0) -> str:
        """Return a number in this format, with at least `places` decimals: `$1,200.50`.

        The number must be of a size that Python prints without an exponent.
        """
        whole, _, fraction = f"{abs(number):,}".removesuffix(".0").partition(".")
        digits = whole.replace(",", self.thousands)
        if fraction or places:
            digits += self.decimal + fraction.ljust(places, "0")
        sign = "-" if number < 0 else ""
        return sign + self.prefix + digits + self.suffix


def _optional(text: str) -> str:
    return f"({literal_pattern(text)})?" if text else ""


@dataclass(frozen=True, kw_only=True)
class Number(Column):
    """Cells are compared as float64, and a duration as its seconds."""

    kind = "number"
    is_numeric = True

    format: NumberFormat | None = None
    is_whole: bool = False
    """Whether every training value was. Later ones need not be."""
    is_duration: bool = field(default=False, compare=False)
    """Whether training's cells were durations, which a sheet holds in days."""
    is_padded: bool = field(default=False, compare=False)
    """Whether training had leading zeros, for which an import may take it for text."""
    delimiter: str | None = field(default=None, compare=False)
    """The training file's delimiter, where it suggests the other decimal mark."""

    @property
    def scale(self) -> str:
        """A phrase such as "in seconds" if a caller might mistake the unit, or ""."""
        if self.format and self.format.unit == "%":
            return "in percent (45 for 45%, not 0.45)"
        return "in seconds" if self.is_duration else ""

    @cached_property
    def missing_numbers(self) -> tuple[float, ...]:
        """The numbers that stand for a missing value, such as -999."""
        return tuple(sorted({float(m) for m in self.missing if is_number(m)}))

    @cached_property
    def missing_words(self) -> tuple[str, ...]:
        """Every text that is missing in this column."""
        own = (marker for marker in self.missing if not is_number(marker))
        return tuple(dict.fromkeys((*MISSING_NUMBER, *own)))

    def read(self, cell: Any) -> Value:
        number = self._number(cell)
        return None if math.isnan(number) or number in self.missing_numbers else number

    def _number(self, cell: Any) -> float:
        """Return the cell as a float, or NaN for a word that means missing, or raise."""
        if isinstance(cell, timedelta):
            return cell.total_seconds()
        if isinstance(cell, str):
            text = cell.strip(" ")
            if text in self.missing_words:
                return math.nan
            if self.format:
                text = self.format.plain(text)
            if is_number(text):
                return float(text)
        else:
            try:
                return float(cell)
            except (TypeError, ValueError, OverflowError):
                if str(cell) in NULL_TEXTS:
                    return math.nan
        raise Id3genError(f"Column {self.name!r} takes a number, not {cell!r}.")

    def can_hold(self, value: float) -> bool:
        return self.read(value) is not None

    def cells_for(self, value: Value) -> list[Any]:
        """Return varied cells that are all read as this value, to test artifacts on.

        For 1.0 they include True, 1 and the text ` 1.0 `. For None, they are missing
        cells.
        """
        if not isinstance(value, float):
            own_missing = [*self.missing_numbers, *self.missing]
            cells = [None, math.nan, " ", *self.missing_words, *own_missing]
            return [cell for cell in cells if self.read(cell) is None]

        cells = [value]
        if value in (0, 1):
            cells += [bool(value), int(value)]
        # Only a short number is tried as text, since engines differ in the last bit.
        if math.isfinite(value) and float(f"{value:.12g}") == value:
            cells.append(f" {value!r} ")
            has_no_exponent = value == 0 or 1e-4 <= abs(value) < 1e15
            if self.format and has_no_exponent:
                cells.append(self.format.write(value))
        return [cell for cell in cells if self._number(cell) == value]
