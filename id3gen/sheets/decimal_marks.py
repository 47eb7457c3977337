"""Settling whether `1.500` in a written table is one and a half, or fifteen hundred.

Only a text can be in doubt. A *stored* number is one that a workbook or a frame holds as
a number, and its cell has a decimal point whatever its owner's habits are.
"""

import re
from dataclasses import replace

from id3gen.options import Reading, Roles
from id3gen.sheets.ranges import DECIMAL_MARKS
from id3gen.sheets.sheet import Sheet

# Such as `3.5`, `3.50` and `0.125`.
_DECIMAL_POINT = re.compile(r"(?<![\d.])(?:\d+\.\d\d?|0\.\d+)(?![\d.])")
# Such as `3,5` and `3,50`, which in a condition could also be lists.
_DECIMAL_COMMA = re.compile(r"(?<![\d,])\d[\d.]*,\d\d?(?![\d,])")
# Such as `0,125` and `1.000,50`.
_SURE_DECIMAL_COMMA = re.compile(r"(?<![\d,])0,\d{3}|\d\.\d{3}[.,]\d\d")
# Such as `1,5` and `1.000`.
_UNCLEAR_MARK = re.compile(r"\d,\d|\d\.\d{3}(?!\d)")
# Such as `1.500` and `100.000`, but not `0.125`, `1.500,50` or `4.875%`.
_UNCLEAR_POINT = re.compile(r"(?<!\d)(?<!\d[.,])[1-9]\d{0,2}\.\d{3}(?![.,]?\d| ?%)")


def with_decimal_mark(sheet: Sheet, reading: Reading) -> Reading:
    """Return the reading with the mark that the cells show, or ask where they do not."""
    if reading.decimal:
        return reading
    if sheet.delimiter == ";":
        return _with_mark_of_semicolons(sheet, reading)
    if not sheet.is_dmn:
        _ask_about_points(sheet)
    return reading


def _with_mark_of_semicolons(sheet: Sheet, reading: Reading) -> Reading:
    """Settle the mark of a file with semicolons, which usually go with decimal commas.

    It is a comma if some cell shows that and none shows a point. Otherwise the user is
    asked about any cell that could be read both ways.
    """
    results = "\n".join(cell for column in sheet.results for cell in column.distinct)
    cells = "\n".join(cell for column in sheet.columns for cell in column.distinct)
    shows_comma = _DECIMAL_COMMA.search(results) or _SURE_DECIMAL_COMMA.search(cells)
    if shows_comma and not _DECIMAL_POINT.search(cells):
        return replace(reading, decimal=",")

    for column in sheet.columns:
        for cell in column.distinct:
            if _UNCLEAR_MARK.search(cell):
                raise column.question(cell, "has an unclear mark.", *DECIMAL_MARKS)
    return reading


def _ask_about_points(sheet: Sheet) -> None:
    """Ask about a text such as `ab 1.500`, unless its column has a sure decimal point."""
    for column in [*sheet.conditions, *sheet.results]:
        texts = [cell for cell in column.distinct if cell not in sheet.stored_numbers]
        unclear = next(filter(_UNCLEAR_POINT.search, texts), None)
        if unclear and not any(map(_DECIMAL_POINT.search, texts)):
            doubt = "has a point that may start decimals or part thousands."
            raise column.question(unclear, doubt, *DECIMAL_MARKS)


def with_decimal_commas(sheet: Sheet, roles: Roles) -> Sheet:
    """Write the stored numbers as the sheet's texts are written, so 1.125 as `1,125`."""
    rewritten = {cell: cell.replace(".", ",") for cell in sheet.stored_numbers}
    columns = []
    for column in sheet.columns:
        holds_numbers = column.is_numeric or column.has_bands
        if holds_numbers and column.name not in roles.category:
            cells = [rewritten.get(cell, cell) for cell in column.cells]
            column = replace(column, cells=cells)
        columns.append(replace(column, likely_mark=","))
    return sheet.read_as(columns)
