"""Reading a column of conditions on a number or a date, such as `<18` and `18-25`.

A cell is a list of *bands*, of which one must hold. A band is a tuple of *limits* that
must all hold, each a sign and a text: `18-25` is `((">=", "18"), ("<=", "25"))`. A *bare*
value, such as `18`, has the sign `=`. Reading a band turns its texts into floats.

`written` parses a text such as `$1,200` or `5 kg` into a number with its unit, and gives
None for any other text.
"""

import re
from collections.abc import Mapping
from dataclasses import replace
from decimal import Decimal
from typing import NamedTuple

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
# Such as `<x`, `a..b` and `18-`, which are meant as bands but cannot be read.
_LOOKS_ORDERED = re.compile(r"[<>≤≥≦≧＜＞].*|.*\w\.\.\w.*|\d+ ?-")
# Such as `100,200`, which is one number or two.
_MAY_BE_A_LIST = re.compile(r"\d{1,3}(,[1-9]\d\d)+")
# The ending of a unit such as `years` or `Tage`.
_PLURAL = re.compile(r"s$|(?<=[a-z]{2})(?:es|en?)$")
_WAS_A_RANGE = (
    "is a date. A spreadsheet turns a range such as 1-5 into one; write it as 1..5."
)
_ABBREVIATED = "is abbreviated. Write the number in full."

DECIMAL_COMMA = Alternative("a comma starts decimals", {"decimal": ","})
DECIMAL_MARKS = DECIMAL_COMMA, Alternative("a point starts decimals", {"decimal": "."})

Limits = tuple[tuple[str, float], ...]
"""Signs and numbers, which must all hold."""
BandsByCell = dict[str, list[Band]]
"""For each cell, the bands of which one must hold."""


def bands_of(
    column: SheetColumn,
    texts: Mapping[str, str],
    reading: Reading,
    must_be_ordered: bool,
) -> BandsByCell | None:
    """Return each cell's bands, or None if the cells name categories.

    `texts` has each cell without its words for negation and for a missing value.
    `must_be_ordered` says that the column is declared to hold numbers.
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
                f" or * for any value. id3gen takes no expression or time of day."
                f" {as_names}",
            )
    return bands


def _ask_about_commas(
    column: SheetColumn, texts: Mapping[str, str], bands: BandsByCell
) -> None:
    """Ask about a cell such as `<1,5`, which is one comparison or a list of two.

    `texts` has each cell without its negation, and `bands` reads it with a decimal point.
    """
    comma_reader = BandReader(column.name, ",")
    for cell, with_point in bands.items():
        if "," not in cell:
            continue
        # A comma before just three digits, as in `<1,500`, parts thousands.
        has_other_comma = re.search(r",(?!\d{3}\b)", cell)
        if with_point and not has_other_comma:
            continue
        # It is doubtful only if a decimal comma gives another number of bands.
        with_comma = comma_reader.bands(texts[cell])
        if not with_comma or len(with_comma) == len(with_point):
            continue
        # Bare numbers such as `1,5` are not asked about.
        if not all(map(_is_bare, with_point or with_comma)):
            raise column.question(cell, "may have a decimal comma.", *DECIMAL_MARKS)


def _is_bare(band: Band) -> bool:
    return band[0].sign == "="


def _are_ordered(bands: BandsByCell, texts: Mapping[str, str]) -> bool:
    """Whether the column is one of numbers or dates, and not of categories.

    It is if some cell compares, as `<5` does, or is a measure such as `2.5`. Bare whole
    numbers, such as the zones 1, 2 and 3, are categories.
    """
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
    """Whether a value is a date, money, a percentage or a fraction, and so no id."""
    number = written(value)
    # A value that is no number is a date.
    if number is None:
        return True
    # A sign such as $ or % makes a measure, but the word in `5 kg` may be part of a name.
    if number.unit:
        return is_sign(number.unit)
    return bool(number.separators) and not whole_digits(value)


def read_ranges(
    column: SheetColumn, bands: BandsByCell, reading: Reading, percent: str | None
) -> tuple[Column, dict[str, tuple[Limits, ...]]]:
    """Return the column's type, and each cell's bands with their numbers read."""
    # For the text of each number or date, this is the first cell that has it.
    cell_of: dict[str, str] = {}
    for cell, band in _each_band(bands):
        for limit in band:
            cell_of.setdefault(limit.text, cell)

    typed, values = read_values(column, cell_of, reading)
    if isinstance(typed, Number) and not all(map(str.isdecimal, cell_of)):
        _refuse_misleading_numbers(column, bands)
        if typed.format and typed.format.unit == "%":
            typed, values = _scaled_percentages(column, typed, values, percent)

    read: dict[str, list[Limits]] = {cell: [] for cell in bands}
    every_limit: set[tuple[str, float]] = set()
    for cell, band in _each_band(bands):
        limits = tuple((sign, values[text]) for sign, text in band)
        read[cell].append(limits)
        every_limit.update(limits)
    return typed, {cell: _as_meant(cell, read[cell], every_limit) for cell in read}


def _each_band(bands: BandsByCell) -> list[tuple[str, Band]]:
    """Return every band of the column, each with the cell that it is in."""
    return [(cell, band) for cell, found in bands.items() for band in found]


def _scaled_percentages(
    column: SheetColumn, typed: Number, values: dict[str, float], percent: str | None
) -> tuple[Number, dict[str, float]]:
    """Leave 60% as 60 for --percent points, or make it 0.6 for --percent fraction.

    Without that flag the user is asked, since the wrong scale would give no error.
    """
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
    cell: str, bands: list[Limits], every_limit: set[tuple[str, float]]
) -> tuple[Limits, ...]:
    """Return a cell's bands as they were meant, mending `60以下` and `>=18, <25`.

    `every_limit` has the limits of all the column's cells.
    """
    # 60以下, or `60 and under`, takes 60 itself unless another band starts there.
    # 60及以下 and 60(含)以下 always take it.
    is_explicit = cell.endswith(("及以下", ")以下", "）以下"))
    if cell.endswith("以下") and not is_explicit:
        mended = []
        for sign, number in bands[0]:
            is_taken = sign == "<=" and (">=", number) in every_limit
            mended.append(("<" if is_taken else sign, number))
        bands = [tuple(mended), *bands[1:]]

    # As alternatives, `>=18, <25` would hold for every number, so both must hold.
    if len(bands) == 2 and all(len(band) == 1 for band in bands):
        both = bands[0] + bands[1]
        # Sorting puts `<` before `>`.
        (upper_sign, high), (lower_sign, low) = sorted(both)
        if upper_sign.startswith("<") and lower_sign.startswith(">") and low < high:
            return (both,)
    return tuple(bands)


def _refuse_misleading_numbers(column: SheetColumn, bands: BandsByCell) -> None:
    """Refuse cells such as `10-20k`, `65plus` and `100,200`, which may be misread."""
    compared_units = set()
    for _, band in _each_band(bands):
        if not _is_bare(band):
            compared_units |= {_unit_of(limit.text) for limit in band}

    for cell, band in _each_band(bands):
        first, *rest = filter(None, (written(limit.text) for limit in band))
        # In `10-20k`, the power of ten may belong to both ends, unless the first is 0.
        only_second_has_power = rest and rest[0].power and not first.power
        if only_second_has_power and first.value(".") != 0:
            raise column.error(cell, _ABBREVIATED)

        # Among comparisons, `65plus` is not the number 65 in some unit.
        is_other_unit = compared_units and _unit_of(first.text) not in compared_units
        if first.unit.isalpha() and is_other_unit:
            raise column.error(cell, "is not a number, a comparison or a range.")

        # `100,200` may be one number, or a list of two.
        may_be_list = _is_bare(band) and _MAY_BE_A_LIST.fullmatch(first.text)
        may_part_thousands = "." in first.plain
        if may_be_list and may_part_thousands:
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
    """Return the type of some numbers, which must be in one unit, and the value of each.

    `cell_of` has their texts as its keys, each with a cell for an error to name.
    """
    mark = reading.decimal or "."
    # Plain digits need no parsing.
    values = {t: float(t) for t in cell_of if t.isascii() and t.isdecimal()}
    numbers = list(filter(None, (written(t) for t in cell_of if t not in values)))
    unit = next((number.unit for number in numbers if number.unit), "")
    for number in numbers:
        cell = cell_of[number.text]
        # The M of `5M` may be a unit, or a million.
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

    # The format keeps the unit and the marks, so that inputs may be written alike.
    typed = Number(column.name, column.position, missing=reading.missing)
    with_counts = [(number, 1) for number in numbers]
    number_format = replace(format_of(with_counts, mark), decimal=mark)
    if number_format != NumberFormat():
        typed = replace(typed, format=number_format)
    return typed, values


def _read_dates(
    column: SheetColumn, cell_of: Mapping[str, str], reading: Reading
) -> tuple[Date, dict[str, float]]:
    """Return the type of some dates, and each one's number of days.

    The order of day and month is the one that reads them all. If both do, and they
    disagree, the user is asked.
    """
    for text, cell in cell_of.items():
        has_time = re.search(r"\d:\d", text)
        is_midnight = re.search(r"[ T]0?0:00(:00)?$", text)
        if has_time and not is_midnight:
            raise column.error(cell, "has a time, and id3gen compares whole days.")

    day_first = _dates_in_order(list(cell_of), reading.date_order or "dmy")
    month_first = _dates_in_order(list(cell_of), reading.date_order or "mdy")
    best = max(day_first, month_first, key=lambda dates: len(dates.days))
    for text, cell in cell_of.items():
        if text not in best.days:
            problem = "does not exist, or whose year lacks its century"
            raise column.error(cell, f"has a date that {problem}.")

    if day_first != month_first and len(day_first.days) == len(month_first.days):
        raise column.question(
            next(cell for text, cell in cell_of.items() if len(formats_of(text)) > 1),
            f"{IN_EITHER_ORDER}.",
            Alternative("the day comes first", {"date_order": "dmy"}),
            Alternative("the month comes first", {"date_order": "mdy"}),
        )
    name, position = column.name, column.position
    return Date(name, position, missing=reading.missing, format=best.format), best.days


class _Dates(NamedTuple):
    format: DateFormat | None
    """None stands for ISO dates."""
    days: dict[str, float]
    """The number of days of each text that could be read."""


def _dates_in_order(texts: list[str], order: str) -> _Dates:
    """Read the dates in the order `dmy` or `mdy`, in the first format that fits it."""
    formats = [own for text in texts for own in formats_of(text) if own != ISO]
    # A format has no order if its day and month cannot be mistaken for each other.
    chosen = next((own for own in formats if order_of(own) in (None, order)), None)
    days = {text: parse_date(text, chosen, order) for text in texts}
    return _Dates(chosen, {text: day_number(day) for text, day in days.items() if day})
