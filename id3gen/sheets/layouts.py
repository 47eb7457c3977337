"""From a table as someone laid it out, to one rule a row and one input a column."""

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
_BLANK_MEANINGS = {
    "any": "fits any value",
    "above": "repeats the cell above it",
    "missing": "fits only a missing value",
}


def laid_out(sheet: Sheet, roles: Roles, layouts: Collection[str]) -> Sheet:
    """Return the sheet with one rule a row, and each column a condition or a result."""
    _require_rules(sheet)
    turn = _turn_of(sheet, roles, layouts)
    if turn == "columns":
        sheet = grids.transposed(sheet)
    sheet = _without_asides(sheet, roles, is_grid=turn == "grid")
    _require_rules(sheet)
    if turn == "grid":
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
    return sheet


def _require_rules(sheet: Sheet) -> None:
    if sum(any(column.cells) for column in sheet.columns) < 2:
        raise Id3genError(f"{sheet.name} needs rows with conditions and a result.")


def _turn_of(sheet: Sheet, roles: Roles, layouts: Collection[str]) -> str:
    """Return `grid`, `columns`, or nothing for a table that has one rule a row."""
    for turn in ("grid", "columns"):
        if turn in layouts:
            return turn
    turn = grids.evident_layout(sheet, roles)
    if not turn and (value := grids.value_in_header(sheet, roles)):
        doubt = f"{sheet.name} has values such as {value!r} in its header."
        raise Question(doubt, [grids.AS_GRID, grids.AS_COLUMNS])
    body = sheet.columns[1:]
    if (
        not (turn or roles.labels)
        and grids.unnamed_side(sheet)
        and grids.could_be_body(body)
    ):
        as_names = Alternative("it only names the rules", {"label": [body[-1].name]})
        doubt = f"{sheet.name} has a first column with no header."
        raise Question(doubt, [grids.AS_GRID, as_names])
    return turn


def _without_asides(sheet: Sheet, roles: Roles, is_grid: bool) -> Sheet:
    """Drop the columns that are ignored or empty, or only number or describe the rules."""
    names = [column.name for column in sheet.columns]
    ignored = set(map(tidy, roles.ignore))
    for name in ignored.difference(names):
        raise unknown("column", name, names)
    columns = [c for c in sheet.columns if c.name not in ignored and any(c.cells)]
    wanted = {*roles.labels, *roles.category, *roles.number}

    asides = []
    for column in columns:
        is_marked = bool(column.role and sheet.format)
        is_side_of_grid = is_grid and column is columns[0]
        is_id_result = column is columns[-1] and NUMBERING.fullmatch(column.name)
        is_kept = column.name in wanted or is_marked or is_side_of_grid or is_id_result
        if column.is_aside and not is_kept:
            asides.append(column)
    kept = without(columns, *asides)
    if kept and kept[0].name not in wanted and _ranks_rows(kept):
        asides.append(kept[0])
        kept = _in_order_of_rank(sheet, kept)
    if not asides:
        return replace(sheet, columns=kept)

    names = [column.name or f"column {column.position + 1}" for column in asides]
    note = (
        f"Left out {listed(names)}; --category keeps a column, and --label makes it a"
        " result."
    )
    return replace(sheet, columns=kept, notes=(*sheet.notes, note))


def _ranks_rows(columns: Sequence[SheetColumn]) -> bool:
    """Whether the first column is a `Priority` that only says which row is tried first."""
    first, *others = columns
    if not _PRIORITY.fullmatch(first.name) or not all(map(str.isdecimal, first.cells)):
        return False
    return len(others) > 1 and not repeated_rows([first]) + repeated_rows(others[:-1])


def _in_order_of_rank(sheet: Sheet, columns: Sequence[SheetColumn]) -> list[SheetColumn]:
    """Return the columns after `Priority`, whose rows must already be in its order."""
    ranks = list(map(int, columns[0].cells))
    if ranks not in (sorted(ranks), sorted(ranks, reverse=True)):
        raise Id3genError(
            f"{sheet.name}: the rows are not in the order of {columns[0].name!r}, and the"
            " first row that fits wins. Sort them so. If that column is an input, add"
            f" --category {columns[0].name}."
        )
    return list(columns[1:])


def _refuse_formulas(sheet: Sheet) -> None:
    """Refuse a result that is worked out from an input, and a formula with no value."""
    names = "|".join(re.escape(c.name) for c in sheet.conditions if c.name) or "$^"
    names_input = re.compile(rf"(?i)(?<!\w)(?:{names})(?!\w)")
    # Such as `=qty*8`, `10% of pay` or `kg × 2`.
    is_arithmetic = re.compile(
        rf"=.+|.*(?:[\d)%] ?(?:[*×]|of) ?(?i:{names})|(?i:{names}) ?[*×/+] ?[\d(]).*"
    )
    input_letters = {chr(ord("A") + column.position) for column in sheet.conditions}
    problem = (
        f"{IS_EXPRESSION} Give the rate as a result, and multiply in your own code."
    )

    for column in sheet.columns:
        for row, cell in zip(column.rows, column.cells):
            formula = column.formulas.get(row)
            if formula is None:
                continue
            cited = re.findall(rf"(?<![\w!])\$?([A-Z])\$?{row}(?!\d)", formula)
            uses_input = input_letters.intersection(cited) or names_input.search(
                formula
            )
            if column.role == "out" and uses_input:
                raise replace(column, cells=[formula], rows=[row]).error(
                    formula, problem
                )
            if cell == formula:
                raise column.error(
                    cell, "has no stored value. Save it from a spreadsheet."
                )

    for column in sheet.results:
        for cell in column.distinct:
            if is_arithmetic.fullmatch(cell) and not cell.startswith('"'):
                raise column.error(cell, problem)


def without_blanks(
    sheet: Sheet, limits: Collection[SheetColumn], blank: str | None
) -> Sheet:
    """Return the sheet with what each blank condition means written out.

    In the columns of `limits` a blank is an open end, so it stays.
    """
    last_row = {column.cells[-1] for column in sheet.conditions}
    loose = {cell for cell in last_row if not cell or is_the_rest(cell)}
    ends_with_default = bool(loose) and all(map(is_anything, last_row - loose))
    if blank == "above" and limits:
        ends_with_default = False  # The last bracket of the last group has an open end.

    columns, readings = [], []
    if ends_with_default and not limits and not sheet.format:
        readings.append(f"Row {sheet.rows[-1]} fits every input.")
    for column in sheet.columns:
        if column.role == "in" and column not in limits:
            if ends_with_default:
                column = replace(column, cells=[*column.cells[:-1], "*"])
            if "" in column.cells and sheet.format:
                column = _filled(column, "any")
            elif "" in column.cells:
                meaning = blank or _evident_blank(column)
                readings.append(
                    f"A blank in {column.name!r} {_BLANK_MEANINGS[meaning]}."
                )
                column = _filled(column, meaning)
        columns.append(column)
    return sheet.read_as(columns, *readings)


def _evident_blank(column: SheetColumn) -> str:
    """Return `any` if the first cell is blank, since none is above it. Otherwise ask."""
    if not column.cells[0] and not any(map(is_anything, column.distinct)):
        return "any"
    choices = [
        Alternative(f"a blank {said}", {"blank": meaning})
        for meaning, said in _BLANK_MEANINGS.items()
    ]
    raise column.question("", "is blank.", *choices)


def _filled(column: SheetColumn, meaning: str) -> SheetColumn:
    cells = filled_down(column.cells) if meaning == "above" else column.cells
    filler = "?" if meaning == "missing" else "*"
    return replace(column, cells=[cell or filler for cell in cells])
