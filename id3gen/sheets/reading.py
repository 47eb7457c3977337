"""Reading a sheet of rules in steps, and asking where a step could go two ways."""

import re
from dataclasses import dataclass, replace
from typing import Any, Self

from id3gen.errors import Id3genError, unknown
from id3gen.model.building import collector_paused
from id3gen.options import Reading, Roles, Writing
from id3gen.questions import Alternative, Flags, Question
from id3gen.sheets import brackets, layouts
from id3gen.sheets.cells import read_input
from id3gen.sheets.compiling import Reference
from id3gen.sheets.outputs import read_output
from id3gen.sheets.ranges import DECIMAL_MARKS
from id3gen.sheets.sheet import Sheet

_LAYOUTS = ("grid", "columns", "from", "up-to")
# More commands than this are harder to choose from than two questions in turn.
_MOST_COMMANDS = 10
_TWO_DECIMALS = re.compile(r"(?<![\d.])\d+\.\d\d?(?![\d.])")
_DECIMAL_COMMA = re.compile(r"(?<![\d,])\d[\d.]*,\d\d?(?![\d,])")
_ONLY_WITH_DECIMAL_COMMA = re.compile(r"(?<![\d,])0,\d{3}|\d\.\d{3}[.,]\d\d")
_UNCLEAR_MARK = re.compile(r"\d,\d|\d\.\d{3}(?!\d)")


@dataclass(frozen=True)
class SheetOptions:
    """The options that say how a written table is read."""

    reading: Reading
    roles: Roles
    writing: Writing
    has_method_table: bool

    def with_flags(self, flags: Flags) -> Self:
        """Return the options as they are once these flags are added to the command."""
        given: dict[str, Any] = {
            **self.reading.given,
            **self.roles.given,
            **self.writing.given,
        }
        given = _joined(given, flags)
        has_method_table = self.has_method_table or "method" in flags
        groups = Reading.take(given), Roles.take(given), Writing.take(given)
        return type(self)(*groups, has_method_table)


def read_rules(sheet: Sheet, options: SheetOptions) -> Reference:
    """Return the sheet with every cell read, or raise a question with whole commands."""
    try:
        return _read(sheet, options)
    except Question as question:
        choices = whole_choices(sheet, options, question.choices)
        raise Question(question.doubt, choices) from None


def whole_choices(
    sheet: Sheet, options: SheetOptions, choices: list[Alternative]
) -> list[Alternative]:
    """Extend each choice by the answers to the questions that it would lead to.

    One pasted command is then enough. The first choices are the likeliest, and go first.
    """
    whole: list[Alternative] = []
    pending = list(choices)
    while pending:
        choice = pending.pop(0)
        longer = _extended(
            choice, _next_choices(sheet, options.with_flags(choice.flags))
        )
        if longer and len(whole) + len(pending) + len(longer) <= _MOST_COMMANDS:
            pending = longer + pending
        elif choice.flags not in [earlier.flags for earlier in whole]:
            whole.append(choice)
    return whole


def _extended(choice: Alternative, answers: list[Alternative]) -> list[Alternative]:
    """Return the choice joined with each answer that adds something, and can go with it."""
    longer = []
    for answer in answers:
        flags = _joined(dict(choice.flags), answer.flags)
        layout = _as_list(flags.get("layout", []))
        if layout:  # A layout says that the rows are rules.
            flags.pop("method", None)
        if flags != choice.flags and not {"grid", "columns"} <= set(layout):
            longer.append(Alternative(f"{choice.meaning}; {answer.meaning}", flags))
    return longer


def _next_choices(sheet: Sheet, options: SheetOptions) -> list[Alternative]:
    """Return the choices of the first question that these options lead to, if any."""
    try:
        _read(sheet, options)
    except Question as question:
        return question.choices
    except Id3genError:
        pass  # No flag mends this. Whoever runs the command is told which cell to mend.
    return []


def _joined(flags: dict[str, Any], more: Flags) -> dict[str, Any]:
    """Add more flags, as a command line would. A repeatable one keeps its earlier values."""
    joined = dict(flags)
    for name, value in more.items():
        if name in flags and (isinstance(value, list) or name == "layout"):
            values = [*_as_list(flags[name]), *_as_list(value)]
            values = list(dict.fromkeys(values))
            joined[name] = flags[name] if values == _as_list(flags[name]) else values
        else:
            joined[name] = value
    return joined


def _as_list(value: Any) -> list[str]:
    return [value] if isinstance(value, str) else list(value)


@collector_paused()
def _read(sheet: Sheet, options: SheetOptions) -> Reference:
    roles, writing = options.roles, options.writing
    _refuse_rows_set_aside(sheet)
    bracket_layout = _bracket_layout(writing.layout)
    sheet = replace(sheet, is_literal=options.has_method_table and not writing.layout)
    sheet = layouts.laid_out(sheet, roles, writing.layout)
    _refuse_nul(sheet)
    reading = _with_decimal_mark(sheet, options.reading)

    if sheet.is_dmn:
        sheet = layouts.without_blanks(sheet, (), writing.blank)
        sheet = brackets.with_namesakes_joined(sheet)
    else:
        pairs, lone = brackets.find_limits(sheet, roles, bracket_layout)
        limits = [own.column for own in lone] + [c for p in pairs for c in p.columns]
        sheet = layouts.without_blanks(sheet, limits, writing.blank)
        sheet = brackets.with_ranges(sheet, pairs, lone, reading, bracket_layout)

    outputs = [read_output(column, sheet, reading, roles) for column in sheet.results]
    inputs = []
    for column in sheet.conditions:
        found = read_input(column, sheet.is_dmn, reading, roles, writing.percent)
        if found:
            inputs.append((column, found))
    if writing.percent and not _has_percentages(sheet):
        raise Id3genError(
            f"No condition of {sheet.name} has a % sign, so --percent does not apply. A"
            " workbook's cell that only shows 60% holds 0.6."
        )
    return Reference(sheet, inputs, outputs)


def _bracket_layout(layouts: tuple[str, ...]) -> str | None:
    """Return `from` or `up-to` if --layout has one, and check the rest of that flag."""
    for layout in layouts:
        if layout not in _LAYOUTS:
            raise unknown("--layout", layout, _LAYOUTS)
    for rivals in (("grid", "columns"), ("from", "up-to")):
        if set(rivals) <= set(layouts):
            raise Id3genError(f"--layout takes {' or '.join(rivals)}, but not both.")
    return next((layout for layout in layouts if layout in ("from", "up-to")), None)


def _refuse_rows_set_aside(sheet: Sheet) -> None:
    if sheet.set_aside:
        row = min(sheet.set_aside)
        raise Id3genError(
            f"{sheet.name}: row {row} is {sheet.set_aside[row]}, so it may no longer be a"
            f" rule. Delete it, or show it plainly."
        )


def _refuse_nul(sheet: Sheet) -> None:
    for column in sheet.columns:
        for cell in column.distinct:
            if "\0" in cell:
                raise column.error(cell, "holds a NUL character.")


def _has_percentages(sheet: Sheet) -> bool:
    cells = (cell for column in sheet.conditions for cell in column.distinct)
    return any("%" in cell or "％" in cell for cell in cells)


def _with_decimal_mark(sheet: Sheet, reading: Reading) -> Reading:
    """Settle the decimal mark of a file with semicolons, where 1.000 may be a thousand."""
    if sheet.delimiter != ";" or reading.decimal:
        return reading
    results = "\n".join(cell for column in sheet.results for cell in column.distinct)
    cells = "\n".join(cell for column in sheet.columns for cell in column.distinct)
    has_sign = _DECIMAL_COMMA.search(results) or _ONLY_WITH_DECIMAL_COMMA.search(cells)
    if has_sign and not _TWO_DECIMALS.search(cells):
        return replace(reading, decimal=",")

    for column in sheet.columns:
        for cell in column.distinct:
            if _UNCLEAR_MARK.search(cell):
                raise column.question(cell, "has an unclear mark.", *DECIMAL_MARKS)
    return reading
