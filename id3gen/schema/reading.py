"""Reading a table's cells as a trained column.

This is `Column.read` for whole columns. It also takes the untidy cells that people's
tables have, and remarks on them. Each cell is read alone, so none changes another's
value.

A *code* is a category's index, and a *marker* is a text that stands for a missing
value. `BLANK` is the category of missing cells, in a column that has one. A *mark* is a
decimal mark, `.` or `,`. A *shape* is a number's text with its digits masked, such as
`$1,111`. An *artifact* is generated code, which reads cells more strictly than this
module does.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from id3gen.arrays import Array
from id3gen.errors import Id3genError
from id3gen.model.categories import Boolean, Category
from id3gen.model.cells import MISSING_TEXT, is_number
from id3gen.model.column import BLANK, Column, Value
from id3gen.model.dates import Date
from id3gen.model.numbers import Number, NumberFormat
from id3gen.options import Reading
from id3gen.read.arrays import narrow
from id3gen.read.cells import Cells
from id3gen.read.source import Source
from id3gen.schema.candidate import cell_error
from id3gen.schema.date_cells import new_dates
from id3gen.schema.numbers import (
    NumberCells,
    WrittenNumber,
    ambiguous_mark_message,
    is_sign,
    not_a_number_message,
    unit_key,
)
from id3gen.schema.spellings import Matcher, is_marker, tidy

# Notes on some of a column's values, which `InputReader` fills in.
UNSEEN = "{name} has {unseen_values}, such as {examples}, {consequence}."
TIDIED = (
    "{name} has {values} with other spaces, case or zeros than in training, such as"
    " {examples}. id3gen allows for that, but artifacts match text exactly."
)
NEW_SIGN = "{name} has {values} with a sign that training lacked, such as {examples}."
RESPELLED = "{name} has {values}, such as {examples}, that artifacts cannot read."
REMARKS = UNSEEN, TIDIED, NEW_SIGN, RESPELLED

# A duration that is this many times smaller than usual is nearer to days than to seconds.
_DAYS_OR_SECONDS = 86_400**0.5


class Origin(NamedTuple):
    """Where some cells are from, and what the model knows of their column."""

    source: Source
    reading: Reading
    where: Callable[[int], str]
    """Names a row's cell for a message."""
    largest: float = 0
    """The size of the largest number that the model has for the column."""


class ReadColumn(NamedTuple):
    """Each array has one item for each of `Cells.values`."""

    values: Array
    """Floats with NaN for missing, or codes with the last for missing or unseen."""
    missing: Array
    remarks: dict[str, Array]
    """Which values each of the `REMARKS` is true of."""


def read_as(column: Column, cells: Cells, origin: Origin) -> ReadColumn:
    """Read cells as the column's type. Raise for a cell that cannot be of that type."""
    if isinstance(column, Category):
        return _read_categories(column, cells, origin)
    if isinstance(column, Number):
        return _read_numbers(column, cells, origin)
    assert isinstance(column, Date)
    days = new_dates(column, cells, origin.reading, origin.where)
    return ReadColumn(days.floats, np.isnan(days.floats), {RESPELLED: days.irregular})


def _read_categories(column: Category, cells: Cells, origin: Origin) -> ReadColumn:
    """Give each value its code: as it is written, or as missing, or once it is tidied."""
    texts, text_indexes = cells.distinct()
    no_code = len(column.codes)
    codes = np.full(len(texts), no_code)
    is_missing = np.zeros(len(texts), bool)
    is_tidied = np.zeros(len(texts), bool)
    matcher = None

    for index, text in enumerate(texts):
        value = _value_as_written(column, text, origin)
        if isinstance(value, str):
            codes[index] = column.codes[value]
            is_missing[index] = value == BLANK
            continue
        if _is_untidy_marker(column, text, origin):
            is_missing[index] = True
            if not column.matches_exactly:
                codes[index] = column.codes.get(BLANK, no_code)
            continue

        # A matcher allows for other case, spaces or zeros. Most batches never need one.
        matcher = matcher or Matcher.of(column)
        code = None if column.matches_exactly else matcher.code(text)
        if code is not None:
            codes[index] = code
            is_tidied[index] = True
        elif refusal := column.refusal(text):
            row, _ = cells.first_row(text_indexes == index)
            raise Id3genError(f"{origin.where(row)}: {refusal}")

    is_unseen = (codes == no_code) & ~is_missing
    remarks = {
        UNSEEN: is_unseen.take(text_indexes),
        TIDIED: is_tidied.take(text_indexes),
    }
    codes = narrow(codes, no_code)
    return ReadColumn(codes.take(text_indexes), is_missing.take(text_indexes), remarks)


def _value_as_written(column: Category, text: str, origin: Origin) -> Value:
    """Return the category that the text is exactly a spelling of, or None."""
    value = column.read("" if text in origin.reading.missing else text)
    # In a padded file, a space follows every delimiter.
    if value is None and origin.source.is_padded:
        return column.read(text.removeprefix(" "))
    return value


def _is_untidy_marker(column: Category, text: str, origin: Origin) -> bool:
    """Whether a text that is none of the column's spellings stands for no value."""
    if tidy(text) in (*MISSING_TEXT, *column.missing, *origin.reading.missing):
        return True
    # Artifacts take a boolean's NA for unseen, so it is missing only if that is the same.
    missing_is_unseen = BLANK not in column.spellings
    return isinstance(column, Boolean) and missing_is_unseen and is_marker(text)


def _read_numbers(column: Number, cells: Cells, origin: Origin) -> ReadColumn:
    """Read numbers, and raise for any whose unit, decimal mark or scale is in doubt."""
    format = column.format or NumberFormat()
    unit = unit_key(format.unit)
    given_mark = origin.reading.decimal
    mark = given_mark or format.decimal
    suspect_marks = "" if given_mark else _suspect_marks(column, origin)

    markers = (*column.missing, *origin.reading.missing)
    trusts_points = mark == "." and "." not in suspect_marks
    numbers = NumberCells(cells, markers, trusts_points, unit)
    if given_mark and given_mark != format.decimal:
        mark = numbers.mark(given_mark)
    floats = numbers.floats(mark)

    # A workbook's cells lose their currency sign, which its export as text has.
    def has_new_sign(shape: WrittenNumber) -> bool:
        return not unit and shape.unit != "%" and is_sign(shape.unit)

    newly_signed = numbers.with_shape(has_new_sign)
    # A stray is a word, or a number in another unit or with another mark than is given.
    strays = numbers.strays(mark if given_mark else None, unit) & ~newly_signed
    if strays.any():
        row, text = cells.first_row(strays)
        raise cell_error(origin.where(row), text, not_a_number_message(unit))

    if not given_mark:
        doubtful = _with_doubtful_mark(numbers, format, suspect_marks)
        if doubtful.any():
            row, text = cells.first_row(doubtful)
            raise Id3genError(ambiguous_mark_message(origin.where(row), text))

    if unit == "%" or (column.is_duration and not cells.is_duration):
        has_unit = numbers.with_shape(lambda shape: shape.unit)
        bare_sizes = np.where(has_unit, 0, np.abs(floats))
        _refuse_other_scale(column, cells, bare_sizes, origin)
    return ReadColumn(floats, np.isnan(floats), {NEW_SIGN: newly_signed})


def _suspect_marks(column: Number, origin: Origin) -> str:
    """Return the marks that may not mean in this file what they meant in training.

    In a file with semicolons, for example, `1.250` is likely to be over a thousand. The
    result is a string of those marks: "", "," or ".,".
    """
    format, delimiter = column.format or NumberFormat(), origin.source.delimiter
    # `column.delimiter` is set only if training's was at odds with its decimal mark.
    is_as_trained = delimiter == column.delimiter
    if format.decimal == ",":
        return ".," if delimiter == "," and not is_as_trained else ""
    if delimiter in (",", None) or format != NumberFormat():
        return ""

    # Training had plain numbers, and this file's delimiter allows decimal commas.
    may_be_thousands = column.is_whole or origin.largest >= 1000
    return ".," if delimiter == ";" and may_be_thousands and not is_as_trained else ","


def _with_doubtful_mark(
    numbers: NumberCells, format: NumberFormat, suspect_marks: str
) -> Array:
    """Return a mask of the values that may be meant with the other decimal mark.

    A value is doubtful if an artifact would read it as another number, or if it is like
    `1,250` and its mark is suspect.
    """
    mark = format.decimal
    other_mark = "." if mark == "," else ","
    # If the cells show only the other mark, then the file may not be written as before.
    if numbers.count_needing(other_mark) and not numbers.count_needing(mark):
        suspect_marks = ".,"

    def is_doubtful(shape: WrittenNumber) -> bool:
        in_artifacts = format.plain(shape.text)
        if is_number(in_artifacts) and float(in_artifacts) != shape.value(mark):
            return True
        if format.unit and shape.unit:  # It is written just as training's were.
            return False
        return shape.is_ambiguous and shape.separators in suspect_marks

    return numbers.with_shape(is_doubtful)


def _refuse_other_scale(
    column: Number, cells: Cells, sizes: Array, origin: Origin
) -> None:
    """Raise if most numbers without a unit seem to be on another scale than training's.

    They may be fractions in place of percentages, or days in place of seconds. `sizes`
    has each number's absolute value, or 0 if it is written with a unit.
    """
    # A workbook holds every duration in days, and every percentage as a fraction.
    is_workbook = origin.source.is_layout and not origin.source.delimiter
    if column.is_duration:
        usual = abs(float(column.typical or origin.largest))
        suspect_below = np.inf if is_workbook else usual / _DAYS_OR_SECONDS
        problem = (
            "may be days, but training had durations, which are compared in seconds."
            " Give durations, or seconds in a file that is no workbook."
        )
    else:
        if origin.largest > 1:
            suspect_below = 1
        else:  # Its percentages are as small as fractions, so size shows nothing.
            suspect_below = np.inf if is_workbook else 0
        problem = (
            "may be a fraction, but training read 45% as 45. Multiply fractions by 100,"
            " or write each percentage as text with its sign."
        )

    is_given = sizes > 0
    is_small = is_given & (sizes < suspect_below)
    if cells.rows_with(is_small, None) > cells.rows_with(is_given, None) / 2:
        row, text = cells.first_row(is_small)
        raise Id3genError(f"{origin.where(row)}: {text!r} {problem}")
