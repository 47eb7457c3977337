"""Runs the Excel formula in LibreOffice Calc, filled down a sheet of rows.

A sheet converts what is typed into it: `007` becomes the number 7, and `#N/A` an error.
Imported text stays text. So each row is tried in both ways, *typed* and *as text*.
"""

import math
import re
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from id3gen.errors import ArtifactFailed, Id3genError, find_program
from id3gen.model.cells import is_number, text_of
from id3gen.model.column import Column, Value
from id3gen.model.date_formats import ZONE_PATTERN
from id3gen.model.dates import Date, date_of
from id3gen.model.model import Model, Rule
from id3gen.model.numbers import Number
from id3gen.model.objectives import results_in
from id3gen.targets.formats import sheet
from id3gen.targets.text.words import letters
from id3gen.verify.trial import Raised, Row, Subject, Trial, execute

Calculator = Callable[[Path, range], list[tuple[Any, ...]]]
"""Calculates a workbook, and gives the values of some columns below their header."""

_DIGITS = 13
"""Calc takes numbers as equal when they differ only in their last two or three digits."""


class _Entry(NamedTuple):
    """A cell that the spreadsheet works out: a formula, or an error such as #N/A."""

    text: str


def trials(subject: Subject, calculate: Calculator | None = None) -> list[Trial]:
    """Return the one trial of the formula. `calculate` is LibreOffice's unless it is given."""
    model = subject.model
    calculate = calculate or partial(_calc, find_program("soffice", "libreoffice"))

    def sheet_row(row: Row, keeps_text: bool) -> tuple[Any, ...]:
        return tuple(_held(c, row[c.name], keeps_text) for c in model.inputs)

    def run(rows: Sequence[Row]) -> list[Any]:
        """Try each row as if it were typed in, and again with its texts kept as text."""
        typed = [sheet_row(row, keeps_text=False) for row in rows]
        as_text = [sheet_row(row, keeps_text=True) for row in rows]
        # The key is a repr, since True and 1 are different cells.
        distinct = {repr(cells): cells for cells in typed + as_text}
        values = _calculated(subject, list(distinct.values()), calculate)
        answers = {key: _answer(model, cells) for key, cells in zip(distinct, values)}
        return [
            _one_answer(model, row, answers[repr(first)], answers[repr(second)])
            for row, first, second in zip(rows, typed, as_text)
        ]

    def accepts(row: Row) -> bool:
        return all(_fits(column, row[column.name]) for column in model.inputs)

    def expected(rule: Rule, fell_back: bool) -> Any:
        return _answer(model, results_in(rule.label))

    return [Trial(run, accepts, expected)]


def _one_answer(model: Model, row: Row, typed: Any, from_text: Any) -> Any:
    """Return the answer that a row got both typed and as text, or a text that shows both.

    If just one of the two is an error, and the row's cells excuse it, the other counts.
    """
    typed_fails, text_fails = isinstance(typed, Raised), isinstance(from_text, Raised)
    if typed == from_text or (typed_fails and text_fails):
        return typed
    has_error_cell = any(cell in sheet.ERRORS for cell in row.values())  # Such as #N/A.
    if typed_fails and has_error_cell:
        return from_text
    if text_fails and (has_error_cell or _has_formatted_text(model, row)):
        return typed
    return f"{typed!r} from typed cells, and {from_text!r} from text"


def _has_formatted_text(model: Model, row: Row) -> bool:
    """Return whether the row has text in a format or a zone, which the formula may refuse."""
    for column in model.inputs:
        cell = row[column.name]
        if not isinstance(cell, str) or not isinstance(column, Number | Date):
            continue
        if column.format or re.search(ZONE_PATTERN, cell):
            return True
    return False


def _read(column: Column, cell: Any) -> Value:
    """Return the cell's value, or None if it is missing, unseen or unreadable."""
    try:
        return column.read(cell)
    except Id3genError:
        return None


def _held(column: Column, cell: Any, keeps_text: bool) -> Any:
    """Return the cell as a sheet holds it: as if typed in, or with its text kept as text."""
    if isinstance(cell, str):
        # A bare 45 in a column of percentages must become 0.45, or it would be 4500%.
        needs_scaling = sheet.scale(column) > 1 and is_number(cell)
        return cell if keeps_text and not needs_scaling else _typed_in(column, cell)
    is_missing = text_of(cell) == ""
    if not is_missing:
        return _scaled(column, cell)
    # Training reads a workbook's errors as missing, so a missing cell may have been one.
    had_missing_cells = bool(column.gaps)
    is_error_missing = not _read(column, "#N/A")
    if keeps_text and had_missing_cells and is_error_missing:
        return _Entry("#N/A")
    return None


def _typed_in(column: Column, text: str) -> Any:
    """Return what a spreadsheet makes of text that is typed into it."""
    value = _read(column, text)
    # `#N/A` stays text where it is an unseen category, since an error would mean missing.
    if text in sheet.ERRORS and (column.is_numeric or value is not None):
        return _Entry(text)
    if value is None:
        # A number that stands for missing, such as -999, still becomes a number.
        is_number_cell = isinstance(column, Number) and is_number(text)
        return _scaled(column, float(text)) if is_number_cell else text
    if isinstance(column, Date) and text.isdecimal():  # Such as 20240131.
        return int(text)
    if column.is_numeric:
        return _scaled(column, column.cell_for(value))
    if text.upper() in ("TRUE", "FALSE"):
        return text.upper() == "TRUE"
    if column.kind == "boolean" or not re.search("[0-9]", text):
        return text
    # Adding 0 has the sheet convert a text such as `007` or `1-2`, if it can.
    return _Entry(f"=IFERROR({sheet.literal(text)}+0,{sheet.literal(text)})")


def _scaled(column: Column, cell: Any) -> Any:
    """Return a time as the local one, and a number in the sheet's own unit.

    A sheet holds 45% as 0.45, and a duration in days.
    """
    if isinstance(cell, datetime):
        if cell.tzinfo and isinstance(column, Date) and column.zone:
            cell = cell.astimezone(ZoneInfo(column.zone))
        return cell.replace(tzinfo=None, microsecond=0)
    if isinstance(cell, timedelta):
        cell = cell.total_seconds()
    scale = sheet.scale(column)
    return cell if scale == 1 else float(cell) / scale


def _fits(column: Column, cell: Any) -> bool:
    """Return whether the cell keeps its meaning in a sheet, so that it is fair to try.

    Control codes, dates before the sheet's first day and numbers with many digits do not.
    """
    if isinstance(cell, str) and sheet.CONTROL_CODES.search(cell):
        return False
    if isinstance(cell, bool) and isinstance(column, Number) and column.format:
        return False
    value = _read(column, cell)
    if isinstance(column, Date):
        if value is None:
            return not isinstance(cell, datetime) or cell.date() >= sheet.FIRST_DAY
        # A sheet holds a bare date as its midnight.
        is_bare = column.has_times and float(value).is_integer()
        return date_of(float(value)) >= sheet.FIRST_DAY and not is_bare
    if isinstance(value, float):
        is_ordinary = value == 0 or 1e-300 < abs(value) < 1e300
        return is_ordinary and float(f"{value:.{_DIGITS}g}") == value
    # An unseen `07` would become 7 when typed, just as a known category `7` does.
    once_typed = sheet.converted(str(cell))
    if value is None and once_typed:
        known = (text for texts in column.spellings.values() for text in texts)
        return once_typed not in map(sheet.converted, known)
    return not isinstance(cell, float) or not math.isinf(cell)


def _answer(model: Model, cells: Sequence[Any]) -> Any:
    """Return a row's answer from its cell for each result. The first error stands for all."""
    values = []
    for (_, objective), value in zip(model.results, cells):
        if isinstance(value, Raised):
            return value
        is_amount = not objective.labels
        if is_amount and isinstance(value, int | float):
            # It is rounded to Calc's digits, unless it is a sum's, which has a tolerance.
            value = float(value if model.sum else f"{value:.{_DIGITS}g}")
        values.append(None if value == "" else value)
    return values[0] if len(values) == 1 else tuple(values)


def _calculated(
    subject: Subject, rows: list[tuple[Any, ...]], calculate: Calculator
) -> list[tuple[Any, ...]]:
    """Fill the formula down beside these rows, and return its values in each."""
    import openpyxl
    from openpyxl.formula.tokenizer import TokenizerError
    from openpyxl.formula.translate import Translator

    # A sheet's columns are numbered from 1. The answers go to the right of the inputs.
    input_columns = [column.position + 1 for column in subject.model.inputs]
    first_answer = max(input_columns, default=0) + 1
    answer_columns = range(first_answer, first_answer + len(subject.model.results))
    # The formula's check of the sheet's locale is switched off, since the cells are put
    # in with their right values whatever the locale.
    text = sheet.LOCALE_CHECK.sub("TRUE", subject.text.strip())
    try:
        formula = Translator(text, f"A{sheet.FIRST_ROW}")
    except (TokenizerError, IndexError) as error:
        raise ArtifactFailed(f"it is not a formula: {error}") from error

    book = openpyxl.Workbook()
    page = book.active
    page.cell(1, first_answer, "answer")
    for number, row in enumerate(rows, start=sheet.FIRST_ROW):
        for column, value in zip(input_columns, row):
            is_entry = isinstance(value, _Entry)
            cell = page.cell(number, column, value.text if is_entry else value)
            if isinstance(value, str):
                cell.data_type = "s"  # Even if it starts with = or #.
        for result_index, column in enumerate(answer_columns):
            # The formula counts as written in column A, and is filled right and down.
            filled = formula.translate_formula(f"{letters(result_index)}{number}")
            page.cell(number, column, filled)

    with TemporaryDirectory(prefix="id3gen-") as scratch:
        path = Path(scratch, "rows.xlsx")
        book.save(path)
        return calculate(path, answer_columns)


def _calc(office: str, path: Path, columns: range) -> list[tuple[Any, ...]]:
    """Have LibreOffice save a copy of the workbook, and read the values from that."""
    import openpyxl

    folder = path.parent
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    flags = ["--headless", "--convert-to", "xlsx", "--outdir", "done"]
    execute([office, profile, *flags, path.name], folder)
    done = folder / "done" / path.name
    if not done.exists():
        raise ArtifactFailed("LibreOffice could not open the sheet")
    page = openpyxl.load_workbook(done, data_only=True).active
    rows = page.iter_rows(sheet.FIRST_ROW, None, columns[0], columns[-1])
    return [
        tuple(Raised(c.value) if c.data_type == "e" else c.value for c in row)
        for row in rows
    ]
