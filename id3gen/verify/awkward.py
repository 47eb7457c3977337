"""Awkward cells: the untidy ways in which tables write a value, and texts that are none.

docs/inputs.md promises that an artifact gives such a cell the answer that `predict` gives
it, or else fails. This is the one set with which `verify` and the tests hold it to that.
For the category `Gold` the set has `"Gold\\t"`, `"GOLD"` and `"Ｇｏｌｄ"`, among others.

Each cell has a name for its kind, such as "tab", since cells of one kind fail together.
"""

import math
import unicodedata
from contextlib import suppress
from datetime import UTC, datetime, time, timedelta, timezone
from typing import Any
from zoneinfo import ZoneInfo

from id3gen.errors import Id3genError
from id3gen.lower.sampling import rounded
from id3gen.model.categories import Boolean, Category
from id3gen.model.cells import MISSING_NUMBER, WHITE_SPACE, is_true, number_text
from id3gen.model.column import Column, Value
from id3gen.model.dates import Date, date_of, hour_of
from id3gen.model.numbers import Number
from id3gen.options import Reading
from id3gen.read.cells import cells_of_objects
from id3gen.read.source import Source
from id3gen.schema.reading import Origin, read_as
from id3gen.schema.spellings import NARROW

CellsByKind = dict[str, Any]

_WIDE = {narrow: wide for wide, narrow in NARROW.items()}
_PACIFIC = timezone(timedelta(hours=-8))
# Reading needs a table to name in its messages, and a lone cell has none.
_NO_TABLE = Source("", [], [], lambda positions: iter(()))
# `predict` takes these for missing among numbers and dates, and artifacts need not.
_RARE_MARKERS = ("-", "nan", "NULL", "#N/A", "\\N")


def awkward_cells(column: Column, value: Value) -> CellsByKind:
    """Return untidy spellings of a column's value, and look-alikes that are no value.

    They are keyed by their kind. An extreme number or date gets none.
    """
    if value is None or value == "":
        return _awkward_missing_values(column)
    if isinstance(column, Boolean):
        return _awkward_booleans(is_true(str(value)))
    if isinstance(column, Category):
        return _awkward_categories(str(value))
    assert isinstance(value, float)
    if isinstance(column, Number):
        return _awkward_numbers(column, value)
    assert isinstance(column, Date)
    return _awkward_dates(column, value)


def read_as_predict(column: Column, cell: Any) -> Value:
    """Return the value that `predict` gives the cell, or raise its error."""
    origin = Origin(_NO_TABLE, Reading(), where=lambda row: column.name)
    value = read_as(column, cells_of_objects([cell]), origin).values[0]
    if column.is_numeric:
        return None if math.isnan(value) else float(value)
    # A category is read as its index. The index after the last is missing or unseen.
    return [*column.spellings, None][int(value)]


def meaning(column: Column, cell: Any) -> Value:
    """Return the value that the cell stands for, or raise if it stands for none."""
    if column.is_numeric:
        # `predict` also refuses some good numbers, where a file's layout casts doubt.
        with suppress(Id3genError):
            return column.read(cell)
    return read_as_predict(column, cell)


def _untidy(text: str) -> CellsByKind:
    """Return the text with each kind of white space around it, and in full-width letters."""
    return {
        "space before": f" {text}",
        "spaces after": f"{text}  ",
        "tab": f"{text}\t",
        "line end": f"{text}\r\n",
        "no-break space": f"{text}\N{NO-BREAK SPACE}",
        "every white space": f"{WHITE_SPACE}{text}{WHITE_SPACE}",
        "full width": text.translate(_WIDE),
    }


def _awkward_categories(text: str) -> CellsByKind:
    cells = _untidy(text) | {
        "upper case": text.upper(),
        "lower case": text.lower(),
        "half width": text.translate(NARROW),
        "decomposed": unicodedata.normalize("NFD", text),
        "control code": f"{text}\x1f\x85",
        "zero before": f"0{text}",
        "more text": f"{text}x",
    }
    if text.isdecimal():
        cells["zero decimals"] = f"{text}.00"
    return cells


def _awkward_booleans(truth: bool) -> CellsByKind:
    word, digit = ("yes", "1") if truth else ("no", "0")
    return _untidy(word) | {
        "mixed case": word.title().swapcase(),
        "zero decimals": f"{digit}.00",
        "more text": f"{word}x",
        "other word": "on" if truth else "off",
    }


def _awkward_numbers(column: Number, number: float) -> CellsByKind:
    """Return awkward ways to write a number, and texts that only look like numbers.

    A number with many digits, or that needs an exponent, gets none: an engine may misread
    its last digits however it is written.
    """
    has_few_digits = rounded(number) == number
    has_no_exponent = number == 0 or 1e-4 <= abs(number) < 1e15
    if not (has_few_digits and has_no_exponent):
        return {}
    text = number_text(number)
    sign, digits = ("-", text[1:]) if number < 0 else ("+", text)
    cells = _untidy(text) | {
        "sign": f"{sign}{digits}",
        "zero before": f"{sign}00{digits}",
        "exponent": f"{number:.11E}",
        "brackets": f"({digits})",
        "minus sign": f"\N{MINUS SIGN}{digits}",
        "minus after": f"{digits}-",
        "other unit": f"{text} kg",
        "magnitude": f"{text}k",
        "more text": f"{text}x7",
        "two numbers": f"{text} {text}x",
        "thousands": "1,234,567",
        "decimal comma": "1234,5",
        "underscore": "1_000",
        "hexadecimal": "0x1A",
        "type suffix": "1234d",
        "other digits": "\N{ARABIC-INDIC DIGIT THREE}",
        "infinity": "inf",
        "word": "abc",
    }
    if column.format:
        cells["format with spaces"] = f" {column.format.write(number)} "
    return cells


def _awkward_dates(column: Date, value: float) -> CellsByKind:
    """Return awkward ways to write a date, and texts that only look like dates.

    Those that need a time get half past the value's hour, or 03:30 if it has no hour.
    """
    day, hour = date_of(value), hour_of(value)
    if not 1900 < day.year < 2200:
        return {}
    moment = datetime.combine(day, time(3 if hour is None else int(hour), 30))
    bare = day.isoformat()
    text = bare if hour is None else str(moment)

    cells = _untidy(text) | {
        "word after the date": f"{bare} junk",
        "word after the time": f"{moment} junk",
        "digit after the date": f"{bare}7",
        "two dates": f"{bare} {day + timedelta(400)}",
        "no such day": f"{day.year}-02-30",
        "no such hour": f"{bare} 25:00",
        "no zeros": f"{day.year}-{day.month}-{day.day}",
        "short year": f"{day:%d-%m-%y}",
        "slashes": f"{day:%Y/%m/%d}",
        "digits only": f"{day:%Y%m%d}",
        "serial number": "45296",
        "fraction of a second": f"{moment}.123456",
        "hour alone": f"{bare} {moment.hour % 12 or 12} {_half_of_day(moment)}",
        "dotted half": f"{bare} {moment:%I:%M} {_half_of_day(moment)[0].lower()}.m.",
        "word": "TBD",
    }
    if column.format:
        cells["word after the format"] = f"{column.format.write(day)} junk"
    return cells | _in_other_zones(column, moment)


def _half_of_day(moment: datetime) -> str:
    return "AM" if moment.hour < 12 else "PM"


def _in_other_zones(column: Date, moment: datetime) -> CellsByKind:
    """Return a time in the column's zone, rewritten in UTC and at -08:00 in several styles.

    An artifact that ignores the written zone then gets a wrong hour or day. If the column
    has no zone, the time is not moved, and only has each zone written after it.
    """
    in_utc = in_pacific = moment
    if column.zone:
        instant = moment.replace(tzinfo=ZoneInfo(column.zone))
        in_utc = instant.astimezone(UTC).replace(tzinfo=None)
        in_pacific = instant.astimezone(_PACIFIC).replace(tzinfo=None)
    twelve_hours = f"{in_pacific:%Y-%m-%d %I:%M} {_half_of_day(in_pacific)}"
    return {
        "Z": f"{in_utc.isoformat()}Z",
        "UTC": f"{in_utc} UTC",
        "offset": f"{in_pacific}-08:00",
        "short offset": f"{in_pacific} -08",
        "offset and name": f"{in_pacific} -0800 PST",
        "offset after PM": f"{twelve_hours} -08:00",
        "offset from GMT": f"{in_pacific} GMT-0800",
        "offset from UTC": f"{in_pacific} UTC-8",
        "zone's letters": f"{in_pacific} PST",
        "zone's name": f"{in_pacific} America/Los_Angeles",
    }


def _awkward_missing_values(column: Column) -> CellsByKind:
    """Return the ways to write a missing value, and cells that no column of its type has."""
    cells: CellsByKind = {"space": " ", "tab alone": "\t", "padded ?": " ? "}
    if column.kind != "category":
        markers = (*MISSING_NUMBER, *_RARE_MARKERS)
        cells |= {f"marker {marker}": marker for marker in markers}
    for marker in column.missing:
        cells[f"marker {marker}"] = marker
        cells[f"padded marker {marker}"] = f" {marker} "

    if isinstance(column, Category):
        cells |= {"number": "37.5", "padded number": " 37 "}
    if isinstance(column, Number):
        for number in column.missing_numbers:
            cells[f"marker {number} with decimals"] = f"{number:.2f}"
    if isinstance(column, Date):
        cells["zero date"] = "0000-00-00 00:00:00"
        for day in column.missing_days:
            cells[f"marker {day} in ISO"] = day.isoformat()
            cells[f"marker {day} with a time"] = f"{day} 00:00:00"
            cells[f"marker {day} as a timestamp"] = datetime.combine(day, time(12))
            if column.format:
                cells[f"marker {day} in the format"] = column.format.write(day)
    return cells
