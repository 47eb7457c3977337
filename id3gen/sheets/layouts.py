"""From a table as someone laid it out, to one rule a row and one input a column.

Two layouts must be turned round first: a `grid`, which has one input down and one
across, and `columns`, which has a rule in each column. An *aside* is a column that only
numbers the rules or remarks on them. A column's role is `in` for conditions and `out`
for results. A sheet has a `format` if it is DMN's, or has headers such as `in:age`.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

from id3gen.errors import Id3genError, listed, unknown
from id3gen.options import Roles
from id3gen.questions import Alternative, Question
from id3gen.schema.spellings import tidy
from id3gen.sheets import grids, results
from id3gen.sheets.sheet import (
    IS_EXPRESSION,
    MOST_ROWS,
    NUMBERING,
    Sheet,
    SheetColumn,
    filled_down,
    repeated_rows,
    too_long,
    without,
)
from id3gen.sheets.words import is_anything, is_the_rest

_PRIORITY = re.compile("(?i)prio(rity|rität)?|优先级")
_IS_FORMULA = (
    f"{IS_EXPRESSION} Give the rate as a result, and multiply in your own code."
)
_BLANK_MEANINGS = {
    "any": "fits any value",
    "above": "repeats the cell above it",
    "missing": "fits only a missing value",
}


def laid_out(sheet: Sheet, roles: Roles, layouts: Collection[str]) -> Sheet:
    """Return the sheet with one rule a row, and each column a condition or a result.

    `layouts` has the values of --layout.
    """
    _require_rules(sheet)
    layout = _layout_of(sheet, roles, layouts)
    if layout == "columns":
        sheet = grids.transposed(sheet)
    sheet = _without_asides(sheet, roles, is_grid=layout == "grid")
    _require_rules(sheet)
    if layout == "grid":
        sheet = grids.unpivoted(sheet, roles.labels[0] if roles.labels else "result")
        _require_rules(sheet)
    if len(sheet.rows) > MOST_ROWS:
        raise too_long(sheet.name)

    names = [column.name for column in sheet.columns]
    for name in (*roles.labels, *roles.category, *roles.number):
        if tidy(name) not in names:
            raise unknown("column", name, names)
    sheet = results.with_roles(sheet, roles)
    _refuse_formulas(sheet)
    _refuse_arithmetic(sheet)
    return sheet


def _require_rules(sheet: Sheet) -> None:
    if sum(any(column.cells) for column in sheet.columns) < 2:
        raise Id3genError(f"{sheet.name} needs rows with conditions and a result.")


def _layout_of(sheet: Sheet, roles: Roles, layouts: Collection[str]) -> str:
    """Return `grid`, `columns`, or "" for one rule a row. Ask the user if in doubt."""
    for layout in ("grid", "columns"):
        if layout in layouts:
            return layout
    if layout := grids.evident_layout(sheet, roles):
        return layout

    if value := grids.value_in_header(sheet, roles):
        doubt = f"{sheet.name} has values such as {value!r} in its header."
        raise Question(doubt, [grids.AS_GRID, grids.AS_COLUMNS])

    body = sheet.columns[1:]
    if not roles.labels and grids.unnamed_side(sheet) and grids.could_be_body(body):
        as_names = Alternative("it only names the rules", {"label": [body[-1].name]})
        doubt = f"{sheet.name} has a first column with no header."
        raise Question(doubt, [grids.AS_GRID, as_names])
    return ""


def _without_asides(sheet: Sheet, roles: Roles, is_grid: bool) -> Sheet:
    """Return the sheet without the columns that hold neither conditions nor results.

    Empty columns and those of --ignore go silently. Asides, such as `Notes` or a leading
    `Priority`, go with a note to the user, unless a flag such as --label names them.
    """
    names = [column.name for column in sheet.columns]
    ignored = list(map(tidy, roles.ignore))
    for name in ignored:
        if name not in names:
            raise unknown("column", name, names)
    columns = [c for c in sheet.columns if c.name not in ignored and any(c.cells)]
    wanted = {*roles.labels, *roles.category, *roles.number}

    asides = []
    for column in columns:
        has_declared_role = bool(column.role and sheet.format)
        is_side_of_grid = is_grid and column is columns[0]
        # A last column such as `ID` is the result, and does not number the rules.
        is_id_result = column is columns[-1] and NUMBERING.fullmatch(column.name)
        is_needed = has_declared_role or is_side_of_grid or is_id_result
        if column.is_aside and not is_needed and column.name not in wanted:
            asides.append(column)
    kept = without(columns, *asides)
    if kept and kept[0].name not in wanted and _ranks_rows(kept):
        priority = kept.pop(0)
        _require_sorted_ranks(sheet, priority)
        asides.append(priority)
    if not asides:
        return replace(sheet, columns=kept)

    names = [column.name or f"column {column.position + 1}" for column in asides]
    note = (
        f"Left out {listed(names)}; --category keeps a column, and --label makes it a"
        " result."
    )
    return replace(sheet, columns=kept, notes=(*sheet.notes, note))


def _ranks_rows(columns: Sequence[SheetColumn]) -> bool:
    """Whether the first column is a `Priority` that only gives the rows' order."""
    first, *others = columns
    if not _PRIORITY.fullmatch(first.name) or not all(map(str.isdecimal, first.cells)):
        return False
    # If the other conditions do not tell the rows apart, the priority is an input.
    conditions = others[:-1]
    if not conditions or repeated_rows(conditions):
        return False
    return not repeated_rows([first])


def _require_sorted_ranks(sheet: Sheet, priority: SheetColumn) -> None:
    """Refuse a column `Priority` whose numbers are in no rising or falling order."""
    ranks = list(map(int, priority.cells))
    if ranks not in (sorted(ranks), sorted(ranks, reverse=True)):
        raise Id3genError(
            f"{sheet.name}: the rows are not in the order of {priority.name!r}, and the"
            " first row that fits wins. Sort them so. If that column is an input, add"
            f" --category {priority.name}."
        )


def _refuse_formulas(sheet: Sheet) -> None:
    """Refuse a formula that works out a result from an input, or has no stored value."""
    input_name = re.compile(rf"(?i)(?<!\w)(?:{_input_names_pattern(sheet)})(?!\w)")
    input_letters = {chr(ord("A") + column.position) for column in sheet.conditions}

    for column in sheet.columns:
        for row, cell in zip(column.rows, column.cells):
            formula = column.formulas.get(row)
            if formula is None:
                continue
            # These are the cited columns of its own row: B, for `=$B7*2` in row 7.
            letters = re.findall(rf"(?<![\w!])\$?([A-Z])\$?{row}(?!\d)", formula)
            uses_input = input_letters & set(letters) or input_name.search(formula)
            if column.role == "out" and uses_input:
                # The message shows the formula, and not the value that it gave.
                as_written = replace(column, cells=[formula], rows=[row])
                raise as_written.error(formula, _IS_FORMULA)
            if cell == formula:
                problem = "has no stored value. Save it from a spreadsheet."
                raise column.error(cell, problem)


def _refuse_arithmetic(sheet: Sheet) -> None:
    """Refuse a result whose text is a calculation, such as `=qty*8` or `10% of pay`."""
    name = f"(?i:{_input_names_pattern(sheet)})"
    number_times_input = rf"[\d)%] ?(?:[*×]|of) ?{name}"
    input_and_operator = rf"{name} ?[*×/+] ?[\d(]"
    arithmetic = re.compile(rf"=.+|.*(?:{number_times_input}|{input_and_operator}).*")
    for column in sheet.results:
        for cell in column.distinct:
            if arithmetic.fullmatch(cell) and not cell.startswith('"'):
                raise column.error(cell, _IS_FORMULA)


def _input_names_pattern(sheet: Sheet) -> str:
    """Return a regular expression for the name of any input, such as `kg|zone`."""
    names = [re.escape(column.name) for column in sheet.conditions if column.name]
    return "|".join(names) or "$^"  # Without names, this matches no text.


def without_blanks(
    sheet: Sheet, limits: Collection[SheetColumn], blank: str | None
) -> Sheet:
    """Return the sheet with what each blank condition means written out.

    `blank` is the value of --blank. In `limits`, which are columns such as `max kg`, a
    blank is the open end of a range, so it stays.
    """
    # With --blank above, a last row of blanks is the open top range of the last group.
    has_default_row = _ends_with_default(sheet) and not (blank == "above" and limits)
    explanations = []
    if has_default_row and not limits and not sheet.format:
        explanations.append(f"Row {sheet.rows[-1]} fits every input.")

    columns = []
    for column in sheet.columns:
        if column.role == "in" and column not in limits:
            if has_default_row:
                column = replace(column, cells=[*column.cells[:-1], "*"])
            if "" in column.cells and sheet.format:
                column = _filled(column, "any")
            elif "" in column.cells:
                meaning = blank or _evident_blank(column)
                words = _BLANK_MEANINGS[meaning]
                explanations.append(f"A blank in {column.name!r} {words}.")
                column = _filled(column, meaning)
        columns.append(column)
    return sheet.read_as(columns, *explanations)


def _ends_with_default(sheet: Sheet) -> bool:
    """Whether the last row is a default, with conditions such as blanks or `other, *`."""
    last_row = {column.cells[-1] for column in sheet.conditions}
    blank_or_other = {cell for cell in last_row if not cell or is_the_rest(cell)}
    return bool(blank_or_other) and all(map(is_anything, last_row - blank_or_other))


def _evident_blank(column: SheetColumn) -> str:
    """Return `any` if the column's blanks surely fit any value, or else ask the user.

    They do if the first cell is blank, so that it cannot repeat a cell above it, and the
    column has no other way to say `any`, such as `*`.
    """
    if not column.cells[0] and not any(map(is_anything, column.distinct)):
        return "any"
    choices = [
        Alternative(f"a blank {said}", {"blank": meaning})
        for meaning, said in _BLANK_MEANINGS.items()
    ]
    raise column.question("", "is blank.", *choices)


def _filled(column: SheetColumn, meaning: str) -> SheetColumn:
    """Replace each blank by `*` (any value), the cell above, or `?` (missing)."""
    cells = filled_down(column.cells) if meaning == "above" else column.cells
    filler = "?" if meaning == "missing" else "*"
    return replace(column, cells=[cell or filler for cell in cells])
