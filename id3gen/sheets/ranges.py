"""Reading a column of conditions on a number or a date, such as `<18` and `18-25`."""

import re
from collections.abc import Mapping
from dataclasses import replace
from decimal import Decimal

from id3gen.model.column import Column
from id3gen.model.date_formats import (
    IN_EITHER_ORDER,
    ISO,
    MONTHS,
    DateFormat,
    formats_of,
    order_of,
    parse_date,
)
from id3gen.model.dates import Date, day_number
from id3gen.model.numbers import Number, NumberFormat
from id3gen.options import Reading
from id3gen.questions import Alternative
from id3gen.schema.numbers import format_of, is_sign, written
from id3gen.schema.spellings import whole_digits
from id3gen.sheets.grammar import Band, BandReader, are_worded_bands, is_band
from id3gen.sheets.sheet import SheetColumn
from id3gen.sheets.words import is_date

_MONTH = "|".join(MONTHS)
# What a spreadsheet makes of 1-5 or 10-20, once it is saved as CSV.
_MANGLED_RANGE = re.compile(rf"\d\d?-(?:{_MONTH})|(?:{_MONTH})-\d\d|\d\d?月\d\d?日")
_LOOKS_ORDERED = re.compile(r"[<>≤≥≦≧＜＞].*|.*\w\.\.\w.*|\d+ ?-")
_MAY_BE_A_LIST = re.compile(r"\d{1,3}(,[1-9]\d\d)+")
_PLURAL = re.compile(r"s$|(?<=[a-z]{2})(?:es|en?)$")
_WAS_A_RANGE = (
    "is a date. A spreadsheet turns a range such as 1-5 into one; write it as 1..5."
)
_ABBREVIATED = "is abbreviated. Write the number in full."

DECIMAL_MARKS = (
    Alternative("a comma starts decimals", {"decimal": ","}),
    Alternative("a point starts decimals", {"decimal": "."}),
)

Limits = tuple[tuple[str, float], ...]
"""Signs and numbers, which must all hold."""
BandsByCell = dict[str, list[Band]]
"""For each cell, the bands of which one must hold."""


def bands_of(
    column: SheetColumn, texts: Mapping[str, str], reading: Reading, must_be_ordered: bool
) -> BandsByCell | None:
    """Return each cell's bands, or None if the cells name categories.

    `texts` has each cell without its words for negation and for a missing value.
    """
    as_names = f"If its cells are names, add --category {column.name!r}."
    for cell in texts:
        if _MANGLED_RANGE.fullmatch(cell):
            raise column.error(cell, f"{_WAS_A_RANGE} {as_names}")

    reader = BandReader(column.name, reading.decimal or ".")
    bands = {cell: reader.bands(text) for cell, text in texts.items()}
    if not reading.decimal:
        _ask_about_commas(column, texts, bands)
    if not must_be_ordered and not _are_ordered(bands, texts):
        return None

    for cell, found in bands.items():
        if not found:
            raise column.error(
                cell,
                "is not a number, a date, a comparison such as <18, a range such as 18-25"
                f" or * for any value. id3gen takes no expression or time of day. {as_names}",
            )
    return bands


def _ask_about_commas(
    column: SheetColumn, texts: Mapping[str, str], bands: BandsByCell
) -> None:
    """Ask about a cell such as `<1,5`, which is one comparison or a list of two."""
    reader = BandReader(column.name, ",")
    for cell, with_point in bands.items():
        parts_thousands = bool(with_point) and not re.search(r",(?!\d{3}\b)", cell)
        if "," not in cell or parts_thousands:
            continue
        with_comma = reader.bands(texts[cell])
        if not with_comma or len(with_comma) == len(with_point):
            continue
        if not all(map(_is_bare, with_point or with_comma)):
            raise column.question(cell, "may have a decimal comma.", *DECIMAL_MARKS)


def _is_bare(band: Band) -> bool:
    return band[0].sign == "="


def _are_ordered(bands: BandsByCell, texts: Mapping[str, str]) -> bool:
    """Whether the cells compare or measure. Whole numbers that are only named do not."""
    every_band = [band for found in bands.values() for band in found]
    if not all(map(_is_bare, every_band)):
        return True

    unread = [texts[cell] for cell, found in bands.items() if not found]
    if unread:
        has_signs = any(is_band(t) or _LOOKS_ORDERED.fullmatch(t) for t in unread)
        return has_signs or are_worded_bands(texts)

    # A 1 by itself may be a flag or a count, and a column of numbers takes both.
    values = {band[0].text for band in every_band}
    return values in ({"0"}, {"1"}) or any(map(_is_measure, values))


def _is_measure(value: str) -> bool:
    """Whether it is a date, money, a percentage or a fraction, and so no code."""
    number = written(value)
    if number is None:
        return True
    if number.unit:
        return is_sign(number.unit)
    return bool(number.separators) and not whole_digits(value)


def read_ranges(
    column: SheetColumn, bands: BandsByCell, reading: Reading, percent: str | None
) -> tuple[Column, dict[str, tuple[Limits, ...]]]:
    """Return the column's type, and each cell's bands with their numbers read."""
    cell_of: dict[str, str] = {}
    for cell, found in bands.items():
        for limit in (limit for band in found for limit in band):
            cell_of.setdefault(limit.text, cell)

    typed, values = read_values(column, cell_of, reading)
    if isinstance(typed, Number) and not all(map(str.isdecimal, cell_of)):
        _check_units(column, bands)
        if typed.format and typed.format.unit == "%":
            typed, values = _on_scale(column, typed, values, percent)

    read = {
        cell: [tuple((sign, values[text]) for sign, text in band) for band in found]
        for cell, found in bands.items()
    }
    ends = {limit for found in read.values() for band in found for limit in band}
    return typed, {cell: _as_meant(cell, found, ends) for cell, found in read.items()}


def _on_scale(
    column: SheetColumn, typed: Number, values: dict[str, float], percent: str | None
) -> tuple[Number, dict[str, float]]:
    """Put percentages on the scale of the inputs. On the other, any input would look fine."""
    if percent is None:
        cell = next(cell for cell in column.distinct if re.search("[%％]", cell))
        raise column.question(
            cell,
            "has a percentage, and inputs may come on either scale.",
            Alternative("60% is met by the input 60", {"percent": "points"}),
            Alternative("60% is met by the input 0.6", {"percent": "fraction"}),
        )
    if percent == "points":
        return typed, values
    # In floats, 4.35 / 100 is not the number that a caller writes as 0.0435.
    fractions = {text: float(Decimal(repr(n)) / 100) for text, n in values.items()}
    return replace(typed, format=None), fractions


def _as_meant(
    cell: str, bands: list[Limits], ends: set[tuple[str, float]]
) -> tuple[Limits, ...]:
    """Mend two usages that mean other than they say. `ends` has every limit of the column."""
    # 60以下 takes 60 itself, unless another band starts there. 60及以下 always does.
    if cell.endswith("以下") and cell[-3] not in "及)）":
        first = tuple(
            ("<" if sign == "<=" and (">=", number) in ends else sign, number)
            for sign, number in bands[0]
        )
        bands = [first, *bands[1:]]

    # As alternatives, `>=18, <25` would hold for every number, so both must hold.
    if [len(band) for band in bands] == [1, 1]:
        (upper_sign, high), (lower_sign, low) = sorted(bands[0] + bands[1])
        if upper_sign.startswith("<") and lower_sign.startswith(">") and low < high:
            return (bands[0] + bands[1],)
    return tuple(bands)


def _check_units(column: SheetColumn, bands: BandsByCell) -> None:
    """Refuse what could be read as numbers, but hardly as its writer meant."""
    every_band = [(cell, band) for cell, found in bands.items() for band in found]
    compared = [
        text for _, band in every_band if not _is_bare(band) for _, text in band
    ]
    units = {_unit_of(text) for text in compared}

    for cell, band in every_band:
        first, *rest = filter(None, (written(text) for _, text in band))
        # In 10-20k the magnitude may belong to both ends.
        if rest and rest[0].power and not first.power and first.value("."):
            raise column.error(cell, _ABBREVIATED)
        # Among comparisons, `65plus` is not the number 65 in some unit.
        if first.unit.isalpha() and units and _unit_of(first.text) not in units:
            raise column.error(cell, "is not a number, a comparison or a range.")
        if (
            _is_bare(band)
            and _MAY_BE_A_LIST.fullmatch(first.text)
            and "." in first.plain
        ):
            number, spaced = first.text.replace(",", ""), first.text.replace(",", ", ")
            raise column.error(cell, f"is ambiguous. Write {number}, or {spaced}.")


def _unit_of(text: str) -> str:
    """Return a number's unit without its ending, so that `year` and `years` agree."""
    number = written(text)
    return _PLURAL.sub("", number.unit) if number else ""


def read_values(
    column: SheetColumn, cell_of: Mapping[str, str], reading: Reading
) -> tuple[Column, dict[str, float]]:
    """Return the type of some numbers or dates, and the value of each.

    `cell_of` has their texts as its keys, each with a cell for an error to name.
    """
    dates = [text for text in cell_of if is_date(text)]
    if not dates:
        return read_numbers(column, cell_of, reading)
    if len(dates) < len(cell_of):
        raise column.error(cell_of[dates[0]], f"among numbers {_WAS_A_RANGE}")
    return _read_dates(column, cell_of, reading)


def read_numbers(
    column: SheetColumn, cell_of: Mapping[str, str], reading: Reading
) -> tuple[Number, dict[str, float]]:
    """Do as `read_values`, for texts that are all numbers, and must be in one unit."""
    mark = reading.decimal or "."
    values = {t: float(t) for t in cell_of if t.isascii() and t.isdecimal()}
    numbers = list(filter(None, (written(t) for t in cell_of if t not in values)))
    unit = next((number.unit for number in numbers if number.unit), "")
    for number in numbers:
        cell = cell_of[number.text]
        if number.may_be_magnitude:
            raise column.error(cell, _ABBREVIATED)
        if number.unit and _unit_of(number.text) != _PLURAL.sub("", unit):
            raise column.error(cell, f"is in another unit than {unit!r}.")
        # Adding 0.0 turns -0.0 into 0.0.
        values[number.text] = number.value(mark) + 0.0

    if unit == "%":
        for text, cell in cell_of.items():
            if values[text] != 0 and not re.search("[%％]", cell):
                raise column.error(
                    cell,
                    "has no % sign, and other cells of its column do. If a workbook shows"
                    " it as a percentage, format that cell as text and type it again.",
                )

    typed = Number(column.name, column.position, missing=reading.missing)
    form = replace(format_of([(number, 1) for number in numbers], mark), decimal=mark)
    if form != NumberFormat():
        typed = replace(typed, format=form)
    return typed, values


def _read_dates(
    column: SheetColumn, cell_of: Mapping[str, str], reading: Reading
) -> tuple[Date, dict[str, float]]:
    for text, cell in cell_of.items():
        if re.search(r"\d:\d", text) and not re.search(r"[ T]0?0:00(:00)?$", text):
            raise column.error(cell, "has a time, and id3gen compares whole days.")

    day_first = _days_of(list(cell_of), reading.date_order or "dmy")
    month_first = _days_of(list(cell_of), reading.date_order or "mdy")
    form, days = max(day_first, month_first, key=lambda found: len(found[1]))
    for text, cell in cell_of.items():
        if text not in days:
            problem = "does not exist, or whose year lacks its century"
            raise column.error(cell, f"has a date that {problem}.")

    if day_first != month_first and len(day_first[1]) == len(month_first[1]):
        raise column.question(
            next(cell for text, cell in cell_of.items() if len(formats_of(text)) > 1),
            f"{IN_EITHER_ORDER}.",
            Alternative("the day comes first", {"date_order": "dmy"}),
            Alternative("the month comes first", {"date_order": "mdy"}),
        )
    return (
        Date(column.name, column.position, missing=reading.missing, format=form),
        days,
    )


def _days_of(
    texts: list[str], order: str
) -> tuple[DateFormat | None, dict[str, float]]:
    """Return the dates' format in this order of day and month, and those that it reads."""
    formats = [form for text in texts for form in formats_of(text) if form != ISO]
    form = next((form for form in formats if order_of(form) in (None, order)), None)
    days = {text: parse_date(text, form, order).day for text in texts}
    return form, {text: day_number(day) for text, day in days.items() if day}
