"""Runs the Excel formula in LibreOffice Calc, filled down a sheet of rows."""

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
from id3gen.model.column import Column
from id3gen.model.dates import Date, date_of
from id3gen.model.model import Model, Rule
from id3gen.model.objectives import results_in
from id3gen.targets.formats import sheet
from id3gen.targets.text.words import letters
from id3gen.verify.trial import (
    Raised,
    Row,
    Subject,
    Trial,
    execute,
)

Engine = Callable[[Path, range], list[tuple[Any, ...]]]
"""Calculates a workbook, and gives the values of some columns below their header."""

# Calc takes numbers as equal when they differ only in their last two or three digits.
_DIGITS = 13


class Entry(NamedTuple):
    """A cell that the spreadsheet works out: a formula, or an error such as #N/A."""

    text: str


def trials(subject: Subject, engine: Engine | None = None) -> list[Trial]:
    model = subject.model
    engine = engine or partial(_calc, find_program("soffice", "libreoffice"))

    def run(rows: Sequence[Row]) -> list[Any]:
        """Each row as if it were typed in, and again with its texts kept as text."""
        forms = [
            tuple(_held(c, row[c.name], keep) for c in model.inputs)
            for row in rows
            for keep in (False, True)
        ]
        distinct = {repr(form): form for form in forms}
        values = _calculated(subject, list(distinct.values()), engine)
        answer_of = dict(zip(distinct, (_answer(model, cells) for cells in values)))
        answers = [answer_of[repr(form)] for form in forms]
        return [
            (
                typed
                if typed == text or (isinstance(text, Raised) and _may_stop(model, row))
                else f"{typed!r} from typed cells, and {text!r} from text"
            )
            for row, typed, text in zip(rows, answers[::2], answers[1::2])
        ]

    def accepts(row: Row) -> bool:
        return all(_fits(column, row[column.name]) for column in model.inputs)

    def expected(rule: Rule, fell_back: bool) -> Any:
        return _answer(model, results_in(rule.label))

    return [Trial(run, accepts, expected)]


def _read(column: Column, cell: Any) -> Any:
    try:
        return column.read(cell)
    except Id3genError:
        return None


def _held(column: Column, cell: Any, keeps_text: bool) -> Any:
    """The cell as a spreadsheet holds it."""
    if not isinstance(cell, str):
        if text_of(cell):
            return _typed(column, cell)
        # A workbook's errors are read as gaps, so a gap may have been one.
        is_error = keeps_text and column.gaps and not _read(column, "#N/A")
        return Entry("#N/A") if is_error else None
    # In a column of percentages, the sheet's 45 would be 4500%.
    is_bare = sheet.scale(column) > 1 and is_number(cell)
    if keeps_text and not is_bare:
        return cell
    if cell in sheet.ERRORS:
        return Entry(cell)
    if (value := _read(column, cell)) is None:
        is_marker = column.is_numeric and is_number(cell)
        return _typed(column, float(cell)) if is_marker else cell
    if column.is_numeric:
        is_packed = isinstance(column, Date) and cell.isdecimal()
        return int(cell) if is_packed else _typed(column, column.cell_for(value))
    if cell.upper() in ("TRUE", "FALSE"):
        return cell.upper() == "TRUE"
    if column.kind == "boolean" or not re.search("[0-9]", cell):
        return cell
    text = sheet.literal(cell)
    return Entry(f"=IFERROR({text}+0,{text})")


def _typed(column: Column, cell: Any) -> Any:
    if isinstance(cell, datetime):
        if cell.tzinfo and isinstance(column, Date) and column.zone:
            cell = cell.astimezone(ZoneInfo(column.zone))
        return cell.replace(tzinfo=None, microsecond=0)
    number = cell.total_seconds() if isinstance(cell, timedelta) else cell
    return float(number) / scale if (scale := sheet.scale(column)) > 1 else number


def _may_stop(model: Model, row: Row) -> bool:
    """Whether the row has text in a format, which the formula may refuse to read."""
    return any(
        isinstance(row[column.name], str)
        and (getattr(column, "format", None) or getattr(column, "zone", None))
        for column in model.inputs
    )


def _fits(column: Column, cell: Any) -> bool:
    """Whether a sheet can hold the cell apart from those that are read differently."""
    if isinstance(cell, str) and sheet.CONTROL_CODES.search(cell):
        return False
    if isinstance(cell, bool) and getattr(column, "format", None):
        return False
    value = _read(column, cell)
    if isinstance(column, Date):
        if value is None:
            return True
        # A sheet holds a bare date as its midnight.
        is_bare = column.has_times and float(value).is_integer()
        return date_of(float(value)) >= sheet.FIRST_DAY and not is_bare
    if isinstance(value, float):
        is_ordinary = value == 0 or 1e-300 < abs(value) < 1e300
        return is_ordinary and float(f"{value:.{_DIGITS}g}") == value
    if value is None and (form := sheet.converted(str(cell))):
        known = (text for texts in column.spellings.values() for text in texts)
        return form not in map(sheet.converted, known)
    return not isinstance(cell, float) or not math.isinf(cell)


def _answer(model: Model, cells: Sequence[Any]) -> Any:
    values = []
    for (_, objective), value in zip(model.results, cells):
        if isinstance(value, Raised):
            return value
        if not objective.labels and isinstance(value, int | float):
            # A sum is compared to a tolerance, which rounding would use up.
            value = float(value if model.sum else f"{value:.{_DIGITS}g}")
        values.append(None if value == "" else value)
    return tuple(values) if values[1:] else values[0]


def _calculated(subject: Subject, rows: list[tuple[Any, ...]], engine: Engine) -> Any:
    import openpyxl
    from openpyxl.formula.tokenizer import TokenizerError
    from openpyxl.formula.translate import Translator

    columns = [column.position + 1 for column in subject.model.inputs]
    first = max(columns, default=0) + 1
    answers = range(first, first + len(subject.model.results))
    # The cells are put in with their right values, as by a sheet of the file's own locale.
    text = sheet.LOCALE_CHECK.sub("TRUE", subject.text.strip())
    try:
        formula = Translator(text, f"A{sheet.FIRST_ROW}")
    except (TokenizerError, IndexError) as error:
        raise ArtifactFailed(f"it is not a formula: {error}") from error
    book = openpyxl.Workbook()
    page = book.active
    page.cell(1, first, "answer")
    for number, row in enumerate(rows, start=sheet.FIRST_ROW):
        for column, value in zip(columns, row):
            is_entry = isinstance(value, Entry)
            cell = page.cell(number, column, value.text if is_entry else value)
            if isinstance(value, str):
                cell.data_type = "s"  # Even if it starts with = or #.
        for place, column in enumerate(answers):
            filled = formula.translate_formula(f"{letters(place)}{number}")
            page.cell(number, column, filled)
    with TemporaryDirectory(prefix="id3gen-") as scratch:
        book.save(path := Path(scratch, "rows.xlsx"))
        return engine(path, answers)


def _calc(office: str, path: Path, columns: range) -> list[tuple[Any, ...]]:
    import openpyxl

    folder = path.parent
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    flags = ["--headless", "--convert-to", "xlsx", "--outdir", "done"]
    execute([office, profile, *flags, path.name], folder)
    if not (done := folder / "done" / path.name).exists():
        raise ArtifactFailed("LibreOffice could not open the sheet")
    page = openpyxl.load_workbook(done, data_only=True).active
    rows = page.iter_rows(sheet.FIRST_ROW, None, columns[0], columns[-1])
    return [
        tuple(Raised(c.value) if c.data_type == "e" else c.value for c in row)
        for row in rows
    ]
