"""The column types that a piece of SQL was written for, and test cells in those types.

The *dialect* is what the SQL was written in, and the *engine* is the database that runs it.
They differ for PORTABLE, the dialect of SQL that is meant for several engines.

A column's *storage* is what the SQL assumes of its type: a declared type such as `integer`,
or else `unknown` (as the training file would load), `any` (--untyped) or `trusted`
(--trust-types). Its *kind* is its type in the *scratch* table, where the SQL is tried. Text
has three kinds: `exact`, `caseless`, and `text`, which has the engine's default collation.

A *marker* is a text or a number that stands for a missing value, such as `NA` or -999.
`column.read` gives a cell's value, or None if it is missing or unseen.
"""

import math
from datetime import datetime, time, timedelta
from decimal import Decimal
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import numpy as np

from id3gen.errors import Id3genError
from id3gen.model.categories import Boolean
from id3gen.model.cells import is_number, is_true
from id3gen.model.column import Column, Value
from id3gen.model.dates import Date, date_of
from id3gen.model.numbers import Number
from id3gen.targets.sql import categories, dates, numbers
from id3gen.targets.sql.cells import expected_gaps
from id3gen.targets.sql.dialect import Dialect
from id3gen.targets.sql.dialects import DIALECTS, PORTABLE
from id3gen.targets.sql.literals import SQLITE_SMALLEST, sqlite_number
from id3gen.targets.sql.storage import NUMERIC, UNDECLARED, Storage

UNFIT: Any = object()
"""Stands for a cell that a type cannot hold."""

_TEXT_KINDS = ("text", "caseless", "exact")
_DECIMAL_PLACES = 6
_LARGEST = {"integer": 2.0**63, "decimal": 1e9, "interval": 1e9, "float": 1e38}
"""The kinds that hold only some numbers, each with a bound on their size."""
_NEAREST_KINDS = {
    "money": "decimal",
    "collated": "caseless",
    "enum": "text",
    "other": "text",
}


def is_unreadable(column: Column, cell: Any) -> bool:
    """Return whether the model raises an error for the cell, as for `abc` among numbers."""
    try:
        column.read(cell)
    except Id3genError:
        return True
    return False


class ScratchColumn(NamedTuple):
    """A model's column, with the type that it has in a scratch table."""

    column: Column
    kind: str
    """A key of `STANDARD_TYPES`."""
    takes_nan: bool = True
    takes_infinity: bool = True
    known_markers: list[str] | None = None
    """The only missing markers that the SQL reads, if it fails loudly on the others."""

    def must_be_read(self, cell: Any) -> bool:
        """Return whether the column can hold the cell, and the SQL is meant to read it."""
        held = self.stored(cell)
        if held is UNFIT:
            return False
        if self.known_markers is None or not isinstance(held, str) or is_number(held):
            return True
        is_readable = not is_unreadable(self.column, held)
        is_marker = is_readable and self.column.read(held) is None
        return not is_marker or held.strip(" ") in self.known_markers

    def stored(self, cell: Any) -> Any:
        """Return the cell converted to this kind, or UNFIT if that would change its value."""
        if cell is None:
            return None
        if self.kind in _TEXT_KINDS and isinstance(cell, str):
            return cell
        try:
            value = self.column.read(cell)
            if self.kind in _TEXT_KINDS:
                held = self._as_text(cell)
            else:
                held = self._as_typed(cell, value)
            if held is UNFIT or self.column.read(held) != value:
                return UNFIT
        except Id3genError:
            return UNFIT
        if self.kind == "interval" and held is not None:
            return timedelta(seconds=held)
        return held

    def _as_text(self, cell: Any) -> Any:
        """Return a cell that is no text as text, or UNFIT for a tiny or an infinite number."""
        if isinstance(cell, float) and math.isnan(cell):
            return ""
        if not isinstance(self.column, Number):
            return str(cell)
        if cell and not SQLITE_SMALLEST < abs(cell) < math.inf:
            return UNFIT
        return sqlite_number(float(cell))

    def _as_typed(self, cell: Any, value: Value) -> Any:
        """Return a cell that is read as `value` in this kind, or None for NULL, or UNFIT."""
        if isinstance(cell, float) and math.isnan(cell):
            holds_nan = self.kind in ("double", "float") and self.column.is_numeric
            return cell if holds_nan and self.takes_nan else None
        if value is None and isinstance(cell, float | int):  # Such as the marker -999.
            return self._as_number(float(cell))
        if value is None or value == "":
            # A category's unseen "37" stays a number. As NULL it would pass for missing,
            # while a column of ranges such as `<=30` refuses it.
            is_unseen_number = not self.column.is_numeric and is_number(str(cell))
            return self._as_number(float(cell)) if is_unseen_number else None
        if isinstance(self.column, Date):
            return self._as_time(cell, float(value), self.column.zone)
        if isinstance(self.column, Boolean):
            return self._as_number(float(is_true(str(value))))
        if isinstance(value, str) and not is_number(value):
            return UNFIT
        return self._as_number(float(value))

    def _as_time(self, cell: Any, value: float, zone: str | None) -> Any:
        """Return a date cell as a date, a timestamp or an instant in `zone`, or else UNFIT."""
        if self.kind == "date":
            return date_of(value)
        is_moment = type(cell) is datetime
        moment = cell if is_moment else datetime.combine(date_of(value), time())
        if self.kind == "timestamp":
            return moment.replace(tzinfo=None)
        if self.kind == "instant" and zone:
            return moment.replace(tzinfo=moment.tzinfo or ZoneInfo(zone))
        return UNFIT

    def _as_number(self, number: float) -> Any:
        """Return a number in this kind of column, rounded if need be, or else UNFIT."""
        if self.kind == "double":
            return number if math.isfinite(number) or self.takes_infinity else UNFIT
        if self.kind == "boolean":
            return bool(number) if number in (0, 1) else UNFIT
        if not abs(number) < _LARGEST.get(self.kind, 0):
            return UNFIT
        if self.kind == "decimal":
            return Decimal(f"{number:.{_DECIMAL_PLACES}f}")
        rounded, _ = self.neighbours(number)
        return rounded

    @property
    def is_coarse(self) -> bool:
        """Whether it holds only some of the numbers that probes have."""
        return self.kind in _LARGEST and isinstance(self.column, Number)

    def neighbours(self, number: float) -> tuple[float, float]:
        """Return the nearest number that this kind holds on each side: 2 and 3 for 2.5."""
        if not abs(number) < _LARGEST[self.kind]:
            return number, number
        if self.kind == "integer":
            return math.floor(number), math.ceil(number)
        if self.kind == "float":
            low = np.float32(number)
            if float(low) > number:
                low = np.nextafter(low, -np.inf)
            return float(low), float(np.nextafter(low, np.inf))
        # A decimal or an interval has the nearest, and the next one past the number.
        nearest = round(number, _DECIMAL_PLACES)
        step = math.copysign(10.0**-_DECIMAL_PLACES, number - nearest)
        return nearest, round(nearest + step, _DECIMAL_PLACES)


def column_variants(
    column: Column, storage: Storage, dialect: Dialect, engine: str
) -> tuple[ScratchColumn, ScratchColumn]:
    """Return the column as it is in a table with proper types, and in one of imported text.

    A price may be a `double` in the first and `text` in the second. The two are equal if
    the SQL is meant for just one type.
    """
    if storage in UNDECLARED:
        typed_kind, text_kind = _undeclared_kinds(column, storage, dialect, engine)
    else:
        typed_kind = text_kind = _declared_kind(column, storage)

    stores_only_finite = engine == "mysql"
    # A cast that takes only digits would refuse the text `inf`.
    casts_only_digits = (
        isinstance(column, Number)
        and dialect.numbers.tries_only_digits
        and numbers.loads_as_text(column)
    )
    typed = ScratchColumn(
        column,
        typed_kind,
        # Under --trust-types, the user vouches that a missing number is NULL.
        takes_nan=not stores_only_finite and storage != "trusted",
        takes_infinity=not stores_only_finite and not casts_only_digits,
        known_markers=_known_markers(column, storage, dialect, engine),
    )
    return typed, typed._replace(kind=text_kind)


def _known_markers(
    column: Column, storage: Storage, dialect: Dialect, engine: str
) -> list[str] | None:
    """Return the only markers that the SQL takes for missing, or None if it takes them all.

    It takes all where casting a marker gives no error. Elsewhere it takes only those that
    it removes before the cast: a blank and those seen in training, or in portable SQL none.
    """
    if not column.is_numeric:
        return None
    if isinstance(column, Date):
        if not column.zone and not dates.is_read_as_text(column, storage, dialect):
            return []  # It is left to the engine's own cast, which knows no markers.
    elif isinstance(column, Number) and not column.format and dialect.numbers.try_cast:
        return None
    is_portable_number = isinstance(column, Number) and dialect is PORTABLE
    if is_portable_number or DIALECTS[engine].casts_quietly:
        return None
    return [] if dialect is PORTABLE else expected_gaps(column, storage)


def _declared_kind(column: Column, storage: Storage) -> str:
    """Return the kind of scratch column that stands for a declared type."""
    if storage == "instant" and not (isinstance(column, Date) and column.zone):
        return "timestamp"
    if storage == "text" and column.kind == "category":
        return "exact"
    if storage in NUMERIC and isinstance(column, Date):  # Such as 20240131.
        return "text"
    return _NEAREST_KINDS.get(storage, storage)


def _undeclared_kinds(
    column: Column, storage: Storage, dialect: Dialect, engine: str
) -> tuple[str, str]:
    """Return the column's kind in a typed table, and in one of text if the SQL reads text."""
    text = "caseless" if storage == "any" else "text"
    is_trusted = storage == "trusted"
    if isinstance(column, Number):
        if is_trusted or not _reads_text(column, storage, engine):
            return "double", "double"
        # Where `.` parts thousands, portable SQL would read a stored 4.125 as 4125. Only
        # on SQLite does it tell a stored number from text.
        is_ambiguous = column.format and numbers.is_ambiguous(column.format)
        needs_text = is_ambiguous and dialect is PORTABLE and engine != "sqlite"
        return (text if needs_text else "double"), text
    if isinstance(column, Date):
        if column.zone:  # Some engines' timestamps are in the session's zone.
            return "text", "text"
        return "timestamp", ("date" if is_trusted else text)
    if not isinstance(column, Boolean):
        return ("exact", "exact") if is_trusted else ("text", text)
    if categories.typed_tests(column, storage, dialect) is None:  # It compares words.
        return "boolean", text
    kind = "integer" if categories.is_zero_one(column) else "boolean"
    return kind, kind


def _reads_text(column: Number, storage: Storage, engine: str) -> bool:
    """Return whether the SQL is meant for a column that holds its numbers as text."""
    syntax = DIALECTS[engine].numbers
    # These engines' comparisons read a number's text, or keep out text that is no number.
    if syntax.reads_text or syntax.below.guard:
        return True
    return storage == "any" or numbers.loads_as_text(column)
