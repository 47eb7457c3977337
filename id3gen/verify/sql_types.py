"""The column types that a piece of SQL was written for, and probe cells in those types."""

import math
from datetime import datetime, time, timedelta
from decimal import Decimal
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import numpy as np

from id3gen.errors import Id3genError
from id3gen.model.categories import Boolean
from id3gen.model.cells import is_number, is_true
from id3gen.model.column import Column
from id3gen.model.dates import Date, date_of
from id3gen.model.numbers import Number
from id3gen.targets.sql import conditions, dates, numbers
from id3gen.targets.sql.cells import expected_gaps
from id3gen.targets.sql.dialect import Dialect
from id3gen.targets.sql.dialects import DIALECTS, PORTABLE
from id3gen.targets.sql.literals import sqlite_number
from id3gen.targets.sql.storage import NUMERIC, Storage

UNFIT: Any = object()
"""Stands for a cell that a type cannot hold."""

_TEXTS = ("text", "caseless", "exact")
_PLACES = 6
_LIMITS = {"integer": 2.0**63, "decimal": 1e9, "interval": 1e9, "float": 1e38}
_NEAREST_TYPES = {
    "money": "decimal",
    "collated": "caseless",
    "enum": "text",
    "other": "text",
}


def is_unreadable(column: Column, cell: Any) -> bool:
    """Whether it is a table's raw cell that training tidied, and artifacts may refuse."""
    try:
        column.read(cell)
    except Id3genError:
        return True
    return False


class Holder(NamedTuple):
    """A column of a scratch table."""

    column: Column
    kind: str
    """One of `STANDARD_TYPES`."""
    takes_nan: bool = True
    takes_infinity: bool = True
    gaps: list[str] | None = None
    """The only missing markers that the SQL reads. It fails loudly on the others."""

    def stored(self, cell: Any) -> Any:
        """The cell in this type, if it then means the same."""
        if cell is None:
            return None
        if is_unreadable(self.column, cell):
            return cell if self.kind in _TEXTS and isinstance(cell, str) else UNFIT
        try:
            value = self.column.read(cell)
            held = self._text(cell) if self.kind in _TEXTS else self._typed(cell, value)
            is_same = held is not UNFIT and self.column.read(held) == value
        except Id3genError:
            return UNFIT
        if is_same and self.kind == "interval" and held is not None:
            return timedelta(seconds=held)
        return held if is_same else UNFIT

    def _text(self, cell: Any) -> Any:
        text = str(cell)
        if isinstance(cell, float) and math.isnan(cell):
            text = ""
        elif isinstance(self.column, Number) and not isinstance(cell, str):
            # Before 3.47, SQLite misreads an extreme exponent whatever the digits.
            if cell and not 1e-280 < abs(cell) < math.inf:
                return UNFIT
            text = sqlite_number(float(cell))
        is_marker = self.column.read(text) is None and not is_number(text)
        if self.gaps is not None and is_marker and text.strip(" ") not in self.gaps:
            return UNFIT
        return text

    def _typed(self, cell: Any, value: Any) -> Any:
        if isinstance(cell, float) and math.isnan(cell):
            holds_nan = self.kind in ("double", "float") and self.column.is_numeric
            return cell if holds_nan and self.takes_nan else None
        if value is None and isinstance(cell, float | int):
            value = cell  # A marker such as -999, or a code that is unseen.
        if value is None or value == "":
            return None
        if isinstance(self.column, Date):
            midnight = datetime.combine(date_of(value), time())
            if self.kind == "instant" and self.column.zone:
                moment = cell if type(cell) is datetime else midnight
                return moment.replace(
                    tzinfo=moment.tzinfo or ZoneInfo(self.column.zone)
                )
            if self.kind == "timestamp":
                return cell.replace(tzinfo=None) if type(cell) is datetime else midnight
            return midnight.date() if self.kind == "date" else UNFIT
        if isinstance(self.column, Boolean) and isinstance(value, str):
            value = is_true(value)
        if isinstance(value, str) and not is_number(value):
            return UNFIT
        return self._number(float(value))

    def _number(self, number: float) -> Any:
        if self.kind == "double":
            return number if math.isfinite(number) or self.takes_infinity else UNFIT
        if self.kind == "boolean":
            return bool(number)
        if not abs(number) < _LIMITS.get(self.kind, 0):
            return UNFIT
        if self.kind == "decimal":
            return Decimal(f"{number:.{_PLACES}f}")
        return self.nearest(number)[0]

    @property
    def is_coarse(self) -> bool:
        """Whether it holds only some of the numbers that probes have."""
        return self.kind in _LIMITS and isinstance(self.column, Number)

    def nearest(self, number: float) -> tuple[float, float]:
        """Numbers that it can hold, on either side of one."""
        if not abs(number) < _LIMITS[self.kind]:
            return number, number
        if self.kind == "float":
            low = np.float32(number)
            low = low if float(low) <= number else np.nextafter(low, -np.inf)
            return float(low), float(np.nextafter(low, np.inf))
        if self.kind == "integer":
            return math.floor(number), math.ceil(number)
        near, step = round(number, _PLACES), 10.0**-_PLACES
        return near, round(near + math.copysign(step, number - near), _PLACES)


def holders(
    column: Column, storage: Storage, dialect: Dialect, engine: str
) -> tuple[Holder, Holder]:
    """The column as typed as the SQL allows, and as much like imported text."""
    typed, text = _kinds(column, storage, dialect, engine)
    is_quiet = DIALECTS[engine].casts_quietly
    gaps = expected_gaps(column, storage) if dialect is not PORTABLE else []
    if isinstance(column, Number) and dialect.numbers.try_cast:
        is_quiet |= dialect.casts_quietly or not column.format
    # Its text is in no format, and so gets no answer.
    is_refused = isinstance(column, Number) and column.format and dialect.casts_quietly
    holder = Holder(
        column,
        typed,
        takes_nan=storage != "trusted" and engine != "mysql",
        takes_infinity=engine != "mysql" and not is_refused,
        gaps=gaps if column.is_numeric and not is_quiet else None,
    )
    return holder, holder._replace(kind=text)


def _kinds(
    column: Column, storage: Storage, dialect: Dialect, engine: str
) -> tuple[str, str]:
    if storage == "instant" and not getattr(column, "zone", None):
        storage = "timestamp"
    if storage not in ("unknown", "any", "trusted"):
        kind = _NEAREST_TYPES.get(storage, storage)
        if storage == "text" and not (column.is_numeric or isinstance(column, Boolean)):
            kind = "exact"
        if isinstance(column, Date) and storage in NUMERIC:
            kind = "text"
        return kind, kind
    text = "caseless" if storage == "any" else "text"
    if isinstance(column, Number):
        return _number_kinds(column, storage, dialect, engine, text)
    if isinstance(column, Date) and column.zone:
        return "text", "text"  # Some engines' timestamps are in the session's zone.
    if isinstance(column, Date):
        return "timestamp", (
            text if dates.is_read_as_text(column, storage, dialect) else "date"
        )
    if not isinstance(column, Boolean):
        return ("exact", "exact") if storage == "trusted" else ("text", text)
    if conditions.typed_tests(column, storage, dialect) is None:
        return "boolean", text
    return ("integer", "integer") if conditions.is_flag(column) else ("boolean",) * 2


def _number_kinds(
    column: Number, storage: Storage, dialect: Dialect, engine: str, text: str
) -> tuple[str, str]:
    if storage == "trusted":
        return "double", "double"
    on_engine = DIALECTS[engine]
    if column.format:
        refuses_numbers = (
            numbers.needs_text(column.format) and not on_engine.text.is_text
        )
        return text if refuses_numbers else "double", text
    reads_text = on_engine.numbers.reads_text or bool(on_engine.numbers.below.guard)
    if dialect is not PORTABLE:
        reads_text = reads_text or storage == "any" or numbers.loads_as_text(column)
    return "double", text if reads_text else "double"
