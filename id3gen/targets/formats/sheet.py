"""How a spreadsheet holds a table's cells, and how a formula reads them.

A column's `format` is how the training file wrote it: a number's units and separators,
or a date's strftime `codes`. In a formula, `+0` turns text into a number or a date.
"""

import re
from datetime import date
from typing import NamedTuple

from id3gen.errors import Id3genError
from id3gen.model.cells import is_number, number_text
from id3gen.model.column import Column
from id3gen.model.date_formats import MONTHS
from id3gen.model.dates import Date
from id3gen.model.numbers import Number, NumberFormat
from id3gen.model.objectives import Answer
from id3gen.targets.text.words import letters

FIRST_ROW = 2
FIRST_DAY = date(1900, 3, 1)
"""Excel has no dates before 1900, and counts a 29 February in that year."""
ERRORS = ("#N/A", "#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!")
CONTROL_CODES = re.compile(r"[\0-\x08\x0b-\x1f\ufffe\uffff]")

LOCALE_CHECK = re.compile(r'IFERROR\("[^"]*"\+0=(?:DATE\([0-9,]+\)|[0-9.%]+),TRUE\)')
"""Finds what `locale_check` has written."""

_LONGEST_TEXT = 255
_EXAMPLE_DAY = date(2003, 1, 2)
_MONTH = rf"(?:{'|'.join(MONTHS)})[a-z]*"
# Amounts, percentages, times, and whatever may pass for a date, such as 10-14.
_CONVERTIBLE = re.compile(
    r"[-+(]?[$€£¥]?[\d,.]*\d ?[%$€£¥]?\)?"
    r"|(?:[\d/-]+ )?\d+:\d\d(?::[\d.]+)?(?: ?[ap]m)?|\d+ [ap]m"
    r"|(?:0?\d|1[0-2])[-/]\d{1,4}|\d{1,4}[-/](?:0?\d|1[0-2])|\d+[-/]\d+[-/]\d+"
    rf"|(?:\d+[- /])?{_MONTH}[- /]\d+(?:, \d+)?|\d+[- /]{_MONTH}",
    re.IGNORECASE | re.ASCII,
)


class SheetNumber(NamedTuple):
    """How a formula gets the number in a number or date column's cell."""

    formula: str
    """It gives an error if the cell has no number or date."""
    is_valid: str
    """Arguments for OR, of which one holds if the formula reads the cell rightly."""
    blank_is_zero: bool = True


def address(column: Column) -> str:
    return f"{letters(column.position)}{FIRST_ROW}"


def literal(value: Answer | None) -> str:
    """Return a text, number or boolean as a formula writes it. No answer is #N/A."""
    if value is None:
        return "NA()"
    if not isinstance(value, str):
        text = number_text(value) if isinstance(value, float) else str(value)
        return text.upper()
    too_long = len(value.encode("utf-16-le")) > 2 * _LONGEST_TEXT
    if too_long or CONTROL_CODES.search(value):
        raise Id3genError(
            f"An Excel formula cannot hold the text {value[:40]!r}: it takes up to"
            f" {_LONGEST_TEXT} characters and no control codes. Mend the value, or"
            " leave its column out with --ignore."
        )
    return '"' + value.replace('"', '""') + '"'


def converted(text: str) -> str | None:
    """Return a formula for what a sheet turns this text into, or None if it stays text."""
    word = text.strip(" ")
    if word.upper() in ("TRUE", "FALSE"):
        return word.upper()
    if is_number(word):
        number = float(f"{float(word):.15g}")  # A sheet keeps 15 digits.
        is_in_range = number == 0 or 1e-307 < abs(number) < 1e308
        return literal(number) if is_in_range else None
    if _CONVERTIBLE.fullmatch(word):
        # Only the spreadsheet knows its locale, so it does the conversion again.
        return f"IFERROR({literal(word)}+0,{literal(text)})"
    return None


def scale(column: Column) -> int:
    """Return the model's value for a sheet's 1: 100 as percent, 86,400 as seconds."""
    if not isinstance(column, Number):
        return 1
    if column.is_duration:
        return 86_400
    return 100 if column.format and column.format.unit == "%" else 1


def locale_check(column: Column) -> str | None:
    """Return a test that fails in a sheet which misreads the training file's text.

    A sheet set to US English opens `4.000` as four and `05/01/2024` as the first of May,
    and the cell keeps no trace of it. So the formula tries an example.
    """
    if isinstance(column, Date) and column.format:
        codes = column.format.codes
        if "%m" not in codes or codes.startswith("%Y"):  # It cannot be misread.
            return None
        text = column.format.write(_EXAMPLE_DAY)
        meant = f"DATE({_EXAMPLE_DAY.year},{_EXAMPLE_DAY.month},{_EXAMPLE_DAY.day})"
    elif isinstance(column, Number) and column.format:
        number_format = column.format
        # Only a separator that some locale reads another way can be misread.
        if number_format.thousands not in (",", ".") and number_format.decimal != ",":
            return None
        number = 1234.0 if number_format.thousands in (",", ".") else 1.234
        text, meant = number_format.write(number), literal(number)
        if number_format.unit == "%":
            meant += "%"
    else:
        return None
    return f"IFERROR({literal(text)}+0={meant},TRUE)"


def number_in(column: Column) -> SheetNumber:
    """Return how a formula gets the number in a number or date column's cell."""
    if isinstance(column, Date):
        return _date_in(column, address(column))
    assert isinstance(column, Number)
    return _amount_in(column, address(column))


def _amount_in(column: Number, cell: str) -> SheetNumber:
    """Return how to read a number from the cell at this address, less its units."""
    number_format = column.format or NumberFormat()
    if number_format.thousands == ".":
        # The text 4.000 would be 4 in an English sheet, so only a stored number is valid.
        return SheetNumber(f"{cell}+0", f"ISNUMBER({cell})")

    text = cell
    for symbol in (number_format.prefix, number_format.suffix, number_format.thousands):
        # The sheet reads percent signs and commas itself.
        symbol = symbol.replace("%", "").replace(",", "")
        if symbol:
            text = f'SUBSTITUTE({text},{literal(symbol)},"")'
    if number_format.decimal == ",":
        # The second character of 1/2 is the sheet's own decimal mark.
        text = f'SUBSTITUTE({text},",",MID(1/2,2,1))'
    return SheetNumber(f"{text}+0", f"ISNUMBER({text}+0)", blank_is_zero=text == cell)


def _date_in(column: Date, cell: str) -> SheetNumber:
    """Return how to read the cell at this address as a date's serial number.

    A stored date is always valid. Text is valid only if no locale would misread it.
    """
    is_stored = f"ISNUMBER({cell})"
    if column.zone or column.format is None:
        # This cuts the time off ISO text, and only decimals off a date's serial number.
        day = f"LEFT(TRIM({cell}),10)"
        # What is cut off must be a time of day. A sheet reads none that names a zone.
        is_time = f'AND(FIND(":",{cell}),INT(MID(TRIM({cell}),12,99)+0)=0)'
        is_iso = f"AND(DATEVALUE({day}),IF(LEN(TRIM({cell}))>10,{is_time},TRUE))"
        is_valid = f"{is_stored},IFERROR({is_iso},FALSE)"
        return SheetNumber(f"{day}+0", is_valid, blank_is_zero=False)

    codes = column.format.codes
    if codes == "%Y%m%d":  # The number 20240131 is far beyond any date's serial number.
        day = f'IF({cell}+0>1E7,TEXT({cell}+0,"0000-00-00"),{cell})+0'
        return SheetNumber(day, f"ISNUMBER({day})")
    if re.fullmatch("(%.)+", codes):  # Nothing stands between its fields.
        raise Id3genError(
            f"A spreadsheet holds the dates in {column.name!r} as plain numbers."
            " Write them as 2024-01-31, and train again."
        )
    # The text 05/01/2024 or 05-Jan-50 is another day in another spreadsheet.
    has_full_year_and_named_month = "%Y" in codes and "%m" not in codes
    if codes.startswith("%Y") or has_full_year_and_named_month:
        is_date = f"AND(ISNUMBER({cell}+0),ISNUMBER(DATEVALUE({cell})))"
        return SheetNumber(f"{cell}+0", f"{is_stored},{is_date}")
    return SheetNumber(f"{cell}+0", is_stored)
