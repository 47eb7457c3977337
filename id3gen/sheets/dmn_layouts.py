"""Decision tables that are laid out in a workbook or in Markdown as DMN draws them.

    U  age   risk    status          The corner holds the hit policy, and the rules are
             low, …  decline, …      numbered beneath it. Between them there may be a row
    1  >=18  -       accept          of allowed values, and one that says In and Out.

A crosstab is a grid with merged cells that name its result and its inputs.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

from id3gen.errors import Id3genError, listed
from id3gen.read.source import Grid, Range
from id3gen.sheets.dmn_file import LIST_POLICIES, POLICY_OF, input_name, policy_of
from id3gen.sheets.grammar import is_condition
from id3gen.sheets.headers import Rows, sheet_of, unmerged
from id3gen.sheets.sheet import IS_EXPRESSION, Sheet, SheetColumn

_KINDS = {"string": "string"} | dict.fromkeys(
    ("number", "integer", "long", "double"), "number"
)
_ENGINES = {
    "Drools": re.compile(r"RuleTable\b.*"),
    "OpenRules": re.compile(r"(?:DecisionTable\w*|Rules void) \w+(?:\(.*\))?"),
}
_POLICY_WORDS = POLICY_OF.keys() | LIST_POLICIES
# Titles and notes above a table take no more rows than this.
_TOP_ROWS = 12
# A table with rules in columns has a row for each input. One with more is a sample.
_MOST_INPUTS = 40
# Camunda's converter writes Input or Output so many rows above the policy.
_CAMUNDA_ROLES_ABOVE = 4


def table_in(grids: Sequence[Grid], name: str) -> tuple[Grid, Sheet] | None:
    """Return the one table among these sheets that is laid out as DMN has it, if any."""
    found = []
    for grid in grids:
        _refuse_other_engines(grid, name)
        if sheet := _with_policy(grid, name) or _crosstab(grid, name):
            found.append((grid, sheet))
    if len(found) > 1:
        raise Id3genError(
            f"{name} has decisions on the sheets {listed(g.title for g, _ in found)}, and"
            " id3gen compiles one. Choose it with --sheet."
        )
    return found[0] if found else None


def _refuse_other_engines(grid: Grid, name: str) -> None:
    top_left = [cell for row in grid.rows[:50] for cell in row[:3] if cell]
    for engine, pattern in _ENGINES.items():
        if any(map(pattern.fullmatch, top_left)):
            raise Id3genError(
                f"{name} is written for {engine}, and its columns stand for code, which"
                " id3gen does not run. Copy the rules under a header of plain names."
            )


def _with_policy(grid: Grid, name: str) -> Sheet | None:
    """Return the table that has a hit policy in its corner, with rules in rows or columns."""
    edges = (*grid.rows[:_TOP_ROWS], *grid.rows[-3:])
    words = (
        cell.strip().upper() for row in edges for cell in row if not cell.islower()
    )
    if _POLICY_WORDS.isdisjoint(words):
        return None
    rows = unmerged(grid)
    if corner := _corner(rows):
        return _table_at(corner, rows, grid, name)

    # With rules in columns, the policy and the rules' numbers are the last row.
    lines = [row for row in rows if len(set(row) - {""}) > 1]
    if len(lines) > _MOST_INPUTS:
        return None
    rows = [list(column) for column in zip(*lines[-1:], *lines[:-1])]
    numbers = [int(row[0]) if row[0].isdecimal() else 0 for row in rows]
    corner = _corner(rows)
    turned = grid._replace(numbers=numbers, formulas={})
    sheet = _table_at(corner, rows, turned, name) if corner else None
    if sheet is None:
        return None
    reading = "Each column is a rule, and its number counts as its row."
    return sheet.read_as(sheet.columns, reading)


def _corner(rows: Rows) -> tuple[int, int] | None:
    """Return the row and column of a hit policy that has 1, 2, 3 and so on beneath it."""
    for top, row in enumerate(rows[:_TOP_ROWS]):
        left = next((place for place, cell in enumerate(row) if cell), 0)
        if row[left].upper() in _POLICY_WORDS:
            below = (own[left] for own in rows[top + 1 :])
            numbers = [cell for cell in below if cell not in ("", row[left])][:20]
            if len(numbers) > 1 and numbers == [
                str(n + 1) for n in range(len(numbers))
            ]:
                return top, left
    return None


def _table_at(
    corner: tuple[int, int], rows: Rows, grid: Grid, name: str
) -> Sheet | None:
    """Return the table of this corner, unless the corner only heads a plain column."""
    top, left = corner
    word = rows[top][left]
    first_rule = next(place for place, row in enumerate(rows) if row[left] == "1")
    rows = [[""] * (left + 1) + row[left + 1 :] for row in rows]
    far_above = rows[top - _CAMUNDA_ROLES_ABOVE] if top >= _CAMUNDA_ROLES_ABOVE else []
    is_camundas = "Input" in far_above and "Output" in far_above

    if first_rule == top + 1:
        # `Priority` may rank the rows, and a sample's column `A` may count them.
        cells = {cell for row in rows[first_rule:] for cell in row}
        has_conditions = any(is_condition(c) or c.startswith('"') for c in cells)
        is_rank = word.upper() == "PRIORITY" and not is_camundas
        if is_rank or (len(word) == 1 and not has_conditions):
            return None
    policy = policy_of(word, name)

    between = [
        row for row in rows[top + 1 : first_rule] if any(row) and row != rows[top]
    ]
    roles = next((r for r in between if {"in", "out"} <= set(map(str.lower, r))), [])
    allowed = next((row for row in between if row != roles), [""] * len(rows[top]))
    if is_camundas:  # The corner's row has the types, and the names are above it.
        header, upper_row = rows[top - 1], far_above
    else:
        header, upper_row = rows[top], rows[top - 1] if top > 0 else []
    table, numbers = [header, *rows[first_rule:]], [0, *grid.numbers[first_rule:]]
    sheet = sheet_of(name, grid, table, numbers, 0, roles or upper_row)
    _refuse_chains(sheet)

    columns = [replace(c, allowed=allowed[c.position]) for c in sheet.columns]
    if is_camundas:
        kinds = [_KINDS.get(declared, "") for declared in rows[top]]
        columns = [replace(c, kind=kinds[c.position]) for c in columns if c.name]
        for column in sheet.conditions:
            input_name(column.name, name)  # This refuses an expression.
    if roles and columns[-1].role == "out" and not columns[-1].name:
        columns[-1] = replace(columns[-1], name="result")
    return Sheet(name, columns, policy, "dmn", grid.delimiter)


def _refuse_chains(sheet: Sheet) -> None:
    names = {column.name for column in sheet.columns if column.name}
    for column in sheet.columns:
        if named := names.intersection(column.cells):
            raise column.error(min(named), f"names a column, so it {IS_EXPRESSION}")


def _crosstab_corner(grid: Grid) -> Range | None:
    """Return a merged block that has other merged cells to its right and below it."""
    starts = dict(grid.merges)
    for (top, left), (bottom, right) in sorted(grid.merges):
        is_block = bottom > top and right > left
        is_flanked = (top, right + 1) in starts and (bottom + 1, left) in starts
        if is_block and is_flanked and bottom + 1 < len(grid.rows):
            return (top, left), (bottom, right)
    return None


def _crosstab(grid: Grid, name: str) -> Sheet | None:
    """Return a crosstab's rules. Its corner names the result, and its sides the inputs."""
    corner = _crosstab_corner(grid)
    if corner is None:
        return None
    (top, left), (bottom, right) = corner
    rows = unmerged(grid)
    names_across = rows[top][right + 1].split(",")
    names_down = rows[bottom + 1][left].split(",")
    values_across, body = rows[top + 1 : bottom + 1], rows[bottom + 1 :]
    if len(names_across) != len(values_across) or len(names_down) != right - left:
        return None
    last_row_of_side, _ = dict(grid.merges)[bottom + 1, left]
    if last_row_of_side - bottom < sum(any(row) for row in body):
        return None

    numbers, rules = [], []
    for row, number in zip(body, grid.numbers[bottom + 1 :]):
        for place in range(right + 1, len(row)):
            if row[place]:
                across = [values[place] for values in values_across]
                rules.append([*row[left + 1 : right + 1], *across, row[place]])
                numbers.append(number)

    names = [*map(str.strip, names_down + names_across), rows[top][left]]
    columns = []
    for position, (title, cells) in enumerate(zip(names, zip(*rules))):
        role = "out" if position == len(names) - 1 else "in"
        columns.append(SheetColumn(title, position, list(cells), numbers, name, role))
    return Sheet(name, columns, "unique", "dmn")
