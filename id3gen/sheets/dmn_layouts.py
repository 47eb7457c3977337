"""Decision tables that are laid out in a workbook or in Markdown as DMN draws them.

    U  age   risk    status          The corner holds the hit policy, and the rules are
             low, …  decline, …      numbered beneath it. Between them there may be a row
    1  >=18  -       accept          of allowed values, and one that says In and Out.

The *hit policy*, such as U for unique, says which of the rules that fit gives the answer.
A `Grid` is the raw cells of one worksheet, and `name` is what messages call its file.

A *crosstab* is a two-way table with merged cells that name its result and its inputs:

    +-----------+-------------+
    | discount  |  customer   |
    |           | shop | firm |
    +------+----+------+------+
    | size | <5 |  0   |  5   |
    |      | 5+ |  10  |  15  |
"""

import re
from collections.abc import Sequence
from dataclasses import replace

from id3gen.errors import Id3genError, listed
from id3gen.read.source import Grid, Range
from id3gen.sheets import dmn_file
from id3gen.sheets.grammar import is_condition
from id3gen.sheets.headers import Rows, sheet_of, unmerged
from id3gen.sheets.sheet import IS_EXPRESSION, Sheet, SheetColumn

_ENGINES = {
    "Drools": re.compile(r"RuleTable\b.*"),
    "OpenRules": re.compile(r"(?:DecisionTable\w*|Rules void) \w+(?:\(.*\))?"),
}
_POLICY_WORDS = dmn_file.POLICY_OF.keys() | dmn_file.LIST_POLICIES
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
        if sheet := _table_with_policy(grid, name) or _crosstab(grid, name):
            found.append((grid, sheet))
    if len(found) > 1:
        raise Id3genError(
            f"{name} has decisions on the sheets {listed(g.title for g, _ in found)}, and"
            " id3gen compiles one. Choose it with --sheet."
        )
    return found[0] if found else None


def _refuse_other_engines(grid: Grid, name: str) -> None:
    """Refuse a worksheet that has a keyword of Drools or OpenRules near its start."""
    top_left = [cell for row in grid.rows[:50] for cell in row[:3] if cell]
    for engine, pattern in _ENGINES.items():
        if any(map(pattern.fullmatch, top_left)):
            raise Id3genError(
                f"{name} is written for {engine}, and its columns stand for code, which"
                " id3gen does not run. Copy the rules under a header of plain names."
            )


def _table_with_policy(grid: Grid, name: str) -> Sheet | None:
    """Return the table that has a hit policy in its corner, or None if there is none."""
    # Most tables are ruled out at once, by having no such word at their top or bottom.
    outer_rows = (*grid.rows[:_TOP_ROWS], *grid.rows[-3:])
    cells = (cell for row in outer_rows for cell in row if not cell.islower())
    if _POLICY_WORDS.isdisjoint(cell.strip().upper() for cell in cells):
        return None

    rows = unmerged(grid)
    if corner := _corner(rows):
        return _table_at(corner, rows, grid, name)
    return _table_of_rules_in_columns(rows, grid, name)


def _table_of_rules_in_columns(rows: Rows, grid: Grid, name: str) -> Sheet | None:
    """Return a table with a rule in each column and its policy at the foot, or None."""
    # Titles and blank rows have at most one text.
    lines = [row for row in rows if len(set(row) - {""}) > 1]
    if len(lines) > _MOST_INPUTS:
        return None

    # With its last row moved to the top, it is the usual layout transposed.
    reordered = lines[-1:] + lines[:-1]
    transposed = [list(column) for column in zip(*reordered)]
    corner = _corner(transposed)
    if corner is None:
        return None
    numbers = [int(row[0]) if row[0].isdecimal() else 0 for row in transposed]
    renumbered = grid._replace(numbers=numbers, formulas={})
    sheet = _table_at(corner, transposed, renumbered, name)
    if sheet is None:
        return None
    explanation = "Each column is a rule, and its number counts as its row."
    return sheet.read_as(sheet.columns, explanation)


def _corner(rows: Rows) -> tuple[int, int] | None:
    """Return the row and column of a hit policy that has 1, 2, 3 and so on beneath it."""
    for top, row in enumerate(rows[:_TOP_ROWS]):
        left = next((position for position, cell in enumerate(row) if cell), 0)
        word = row[left]
        if word.upper() not in _POLICY_WORDS:
            continue
        # A policy's cell that is merged downwards repeats its word.
        below = (later[left] for later in rows[top + 1 :])
        numbers = [cell for cell in below if cell not in ("", word)][:20]
        counting = [str(n + 1) for n in range(len(numbers))]
        if len(numbers) > 1 and numbers == counting:
            return top, left
    return None


def _table_at(
    corner: tuple[int, int], rows: Rows, grid: Grid, name: str
) -> Sheet | None:
    """Return the table whose hit policy is at `corner`, or None if it is a mere header.

    Camunda's layout has types in the corner's row, and names and roles in rows above it.
    """
    top, left = corner
    word = rows[top][left]
    first_rule = next(index for index, row in enumerate(rows) if row[left] == "1")
    # The policy and the rules' numbers are blanked, so that they make no column.
    rows = [[""] * (left + 1) + row[left + 1 :] for row in rows]
    far_above = rows[top - _CAMUNDA_ROLES_ABOVE] if top >= _CAMUNDA_ROLES_ABOVE else []
    is_camundas = "Input" in far_above and "Output" in far_above

    if first_rule == top + 1 and _is_plain_header(word, rows[first_rule:], is_camundas):
        return None
    policy = dmn_file.policy_of(word, name)

    roles, allowed = _roles_and_allowed_values(rows[top], rows[top + 1 : first_rule])
    if is_camundas:
        header, upper_row = rows[top - 1], far_above
    else:
        header = rows[top]
        upper_row = rows[top - 1] if top > 0 else []
    table, numbers = [header, *rows[first_rule:]], [0, *grid.numbers[first_rule:]]
    sheet = sheet_of(name, grid, table, numbers, header=0, upper_row=roles or upper_row)
    _refuse_column_names_in_cells(sheet)

    columns = [replace(c, allowed=allowed[c.position]) for c in sheet.columns]
    if is_camundas:
        kinds = [dmn_file.KIND_OF_TYPE.get(declared, "") for declared in rows[top]]
        columns = [replace(c, kind=kinds[c.position]) for c in columns if c.name]
        for column in sheet.conditions:
            dmn_file.input_name(column.name, name)  # This refuses an expression.
    if roles and columns[-1].role == "out" and not columns[-1].name:
        columns[-1] = replace(columns[-1], name="result")
    return Sheet(name, columns, policy, "dmn", grid.delimiter)


def _is_plain_header(word: str, rules: Rows, is_camundas: bool) -> bool:
    """Whether a word that could be a hit policy is only the header of a column.

    `Priority` may rank the rows. A letter such as `A` may head the row numbers of a table
    of examples, in which no cell is a wildcard, a comparison, a range or in quotes.
    """
    if word.upper() == "PRIORITY":
        return not is_camundas
    cells = {cell for row in rules for cell in row}
    has_conditions = any(is_condition(cell) or cell.startswith('"') for cell in cells)
    return len(word) == 1 and not has_conditions


def _roles_and_allowed_values(
    header: list[str], rows_beneath: Rows
) -> tuple[list[str], list[str]]:
    """Return the row of In and Out, and that of allowed values, from under the header.

    The first is [] if the table lacks it, and the second is all blank.
    """
    rows = [row for row in rows_beneath if any(row) and row != header]
    with_roles = (row for row in rows if {"in", "out"} <= set(map(str.lower, row)))
    roles = next(with_roles, [])
    allowed = next((row for row in rows if row != roles), [""] * len(header))
    return roles, allowed


def _refuse_column_names_in_cells(sheet: Sheet) -> None:
    """Refuse a cell that is the name of a column, and so stands for that one's value."""
    names = {column.name for column in sheet.columns if column.name}
    for column in sheet.columns:
        if named := names.intersection(column.cells):
            raise column.error(min(named), f"names a column, so it {IS_EXPRESSION}")


def _crosstab_corner(grid: Grid) -> Range | None:
    """Return the first merged block with other merged cells right of it and below it."""
    starts = {top_left for top_left, _ in grid.merges}
    for (top, left), (bottom, right) in sorted(grid.merges):
        is_block = bottom > top and right > left
        is_flanked = (top, right + 1) in starts and (bottom + 1, left) in starts
        if is_block and is_flanked and bottom + 1 < len(grid.rows):
            return (top, left), (bottom, right)
    return None


def _crosstab(grid: Grid, name: str) -> Sheet | None:
    """Return a crosstab as one rule for each filled cell, or None if the grid is none."""
    corner = _crosstab_corner(grid)
    if corner is None:
        return None
    (top, left), (bottom, right) = corner
    rows = unmerged(grid)
    result_name = rows[top][left]
    body = rows[bottom + 1 :]

    # The cells beside and under the corner list the inputs, with commas between them.
    # Each input across then has a row of values, and each input down a column.
    names_across = rows[top][right + 1].split(",")
    names_down = rows[bottom + 1][left].split(",")
    values_across = rows[top + 1 : bottom + 1]
    if len(names_across) != len(values_across) or len(names_down) != right - left:
        return None
    # The merged cell that names the inputs down must reach the end of the table.
    last_row_of_side, _ = dict(grid.merges)[bottom + 1, left]
    height_of_side = last_row_of_side - bottom
    if height_of_side < sum(any(row) for row in body):
        return None

    numbers, rules = [], []
    for row, number in zip(body, grid.numbers[bottom + 1 :]):
        down = row[left + 1 : right + 1]
        for position in range(right + 1, len(row)):
            if row[position]:
                across = [values[position] for values in values_across]
                rules.append([*down, *across, row[position]])
                numbers.append(number)

    names = [*map(str.strip, names_down + names_across), result_name]
    columns = []
    for position, (title, cells) in enumerate(zip(names, zip(*rules))):
        role = "out" if position == len(names) - 1 else "in"
        columns.append(SheetColumn(title, position, list(cells), numbers, name, role))
    return Sheet(name, columns, "unique", "dmn")
