"""Reading a sheet of rules in steps, and asking where a step could go two ways.

A step asks by raising a `Question`. Each of its choices is an `Alternative`: a meaning
in words, and the flags that select it, such as `{"layout": "from"}`. The user then runs
the command again with those flags.
"""

from dataclasses import dataclass, replace
from typing import Any, Self

from id3gen.errors import Id3genError, unknown
from id3gen.model.building import collector_paused
from id3gen.options import Reading, Roles, Writing
from id3gen.questions import Alternative, Flags, Question
from id3gen.sheets import brackets, layouts
from id3gen.sheets.cells import read_input
from id3gen.sheets.compiling import Reference
from id3gen.sheets.decimal_marks import with_decimal_commas, with_decimal_mark
from id3gen.sheets.names import DoubtfulName
from id3gen.sheets.outputs import read_output
from id3gen.sheets.sheet import Sheet

_LAYOUTS = ("grid", "columns", "from", "up-to")
# More commands than this are harder to choose from than two questions in turn.
_MOST_COMMANDS = 10


@dataclass(frozen=True)
class SheetOptions:
    """The options that say how a written table is read."""

    reading: Reading
    roles: Roles
    writing: Writing
    has_method_table: bool
    """Whether the command has --method table."""

    def with_flags(self, flags: Flags) -> Self:
        """Return the options as they are once these flags are added to the command."""
        given: dict[str, Any] = {
            **self.reading.given,
            **self.roles.given,
            **self.writing.given,
        }
        given = _joined(given, flags)
        has_method_table = self.has_method_table or "method" in flags
        # Each group of options takes its own flags out of `given`.
        return type(self)(
            Reading.take(given),
            Roles.take(given),
            Writing.take(given),
            has_method_table,
        )


def read_rules(sheet: Sheet, options: SheetOptions) -> Reference:
    """Return the sheet with every cell read, or raise a question.

    The question's choices also answer the questions that would follow it.
    """
    try:
        return _read(sheet, options)
    except Question as question:
        choices = whole_choices(sheet, options, question.choices)
        raise Question(question.doubt, choices) from None


def whole_choices(
    sheet: Sheet, options: SheetOptions, choices: list[Alternative]
) -> list[Alternative]:
    """Extend each choice by the answers to the questions that it would lead to.

    One pasted command is then enough. The first choices are the likeliest, so they are
    extended first, for as long as the list stays short.
    """
    finished: list[Alternative] = []
    pending = list(choices)
    while pending:
        choice = pending.pop(0)
        answers = _next_choices(sheet, options.with_flags(choice.flags))
        longer = _extended(choice, answers)
        if longer and len(finished) + len(pending) + len(longer) <= _MOST_COMMANDS:
            pending = longer + pending
        elif choice.flags not in [earlier.flags for earlier in finished]:
            finished.append(choice)
    return finished


def _extended(choice: Alternative, answers: list[Alternative]) -> list[Alternative]:
    """Join a choice with each answer to the next question that adds a fitting flag."""
    longer = []
    for answer in answers:
        flags = _joined(dict(choice.flags), answer.flags)
        layout = _as_list(flags.get("layout", []))
        if layout:  # A layout makes --method table needless.
            flags.pop("method", None)
        is_contradictory = "grid" in layout and "columns" in layout
        if flags != choice.flags and not is_contradictory:
            longer.append(Alternative(f"{choice.meaning}; {answer.meaning}", flags))
    return longer


def _next_choices(sheet: Sheet, options: SheetOptions) -> list[Alternative]:
    """Return the choices of the first question that these options lead to, if any."""
    try:
        _read(sheet, options)
    except DoubtfulName:
        pass  # It is asked by itself, so that the user sees the cell and how to mend it.
    except Question as question:
        return question.choices
    except Id3genError:
        pass  # No flag mends this. Whoever runs the command is told which cell to mend.
    return []


def _joined(flags: dict[str, Any], more: Flags) -> dict[str, Any]:
    """Add `more` to `flags`. A repeatable flag gains values, and others are replaced."""
    joined = dict(flags)
    for name, value in more.items():
        is_repeatable = isinstance(value, list) or name == "layout"
        if name not in flags or not is_repeatable:
            joined[name] = value
            continue
        earlier = _as_list(flags[name])
        values = list(dict.fromkeys([*earlier, *_as_list(value)]))
        # With nothing new, a single text stays one, so that the flags compare as equal.
        if values != earlier:
            joined[name] = values
    return joined


def _as_list(value: Any) -> list[str]:
    return [value] if isinstance(value, str) else list(value)


@collector_paused()
def _read(sheet: Sheet, options: SheetOptions) -> Reference:
    """Lay the sheet out as one rule a row, and read each cell. Any step may ask."""
    roles, writing = options.roles, options.writing
    _refuse_rows_set_aside(sheet)
    bracket_layout = _bracket_layout(writing.layout)
    sheet = replace(sheet, is_literal=options.has_method_table and not writing.layout)
    sheet = layouts.laid_out(sheet, roles, writing.layout)
    _refuse_nul(sheet)
    reading = with_decimal_mark(sheet, options.reading)
    if reading.decimal == ",":
        sheet = with_decimal_commas(sheet, roles)

    # Blank conditions are written out, and columns such as `max kg` become ranges.
    if sheet.is_dmn:
        sheet = layouts.without_blanks(sheet, (), writing.blank)
        sheet = brackets.with_namesakes_joined(sheet)
    else:
        pairs, lone = brackets.find_limits(sheet, roles, bracket_layout)
        limit_columns = [limit.column for limit in lone]
        limit_columns += [column for pair in pairs for column in pair.columns]
        sheet = layouts.without_blanks(sheet, limit_columns, writing.blank)
        sheet = brackets.with_ranges(sheet, pairs, lone, reading, bracket_layout)

    outputs = [read_output(column, sheet, reading, roles) for column in sheet.results]
    inputs = []
    for column in sheet.conditions:
        found = read_input(column, sheet.is_dmn, reading, roles, writing.percent)
        # A column of only wildcards is no input.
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
    """Refuse a workbook that has a hidden or struck-out row among its rules."""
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
