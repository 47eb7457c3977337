"""Decision tables that are laid out in a workbook or in Markdown as DMN draws them."""

import re
from collections.abc import Sequence
from dataclasses import replace

from id3gen.errors import Id3genError, listed
from id3gen.read.source import Grid
from id3gen.sheets.dmn_file import LIST_POLICIES, POLICY_OF, input_name, policy_of
from id3gen.sheets.grammar import is_condition
from id3gen.sheets.sheet import IS_EXPRESSION, Sheet, Written, sheet_of, spread

_KINDS = {"string": "string"} | dict.fromkeys(
    ("number", "integer", "long", "double"), "number"
)
_ENGINES = {
    "Drools": re.compile(r"RuleTable\b.*"),
    "OpenRules": re.compile(r"(?:DecisionTable\w*|Rules void) \w+(?:\(.*\))?"),
}
_TOP_ROWS = 12


def table_in(grids: Sequence[Grid], name: str) -> tuple[Grid, Sheet] | None:
    """The one table among these sheets that is laid out as DMN has it."""
    for grid in grids:
        cells = [cell for row in grid.rows[:50] for cell in row[:3] if cell]
        for engine, pattern in _ENGINES.items():
            if any(map(pattern.fullmatch, cells)):
                raise Id3genError(
                    f"{name} is written for {engine}, and its columns stand for code, which"
                    " id3gen does not run. Copy the rules under a header of plain names."
                )
    found = [
        (grid, sheet)
        for grid in grids
        if (sheet := _with_policy(grid, name) or _crosstab(grid, name))
    ]
    if len(found) > 1:
        raise Id3genError(
            f"{name} has decisions on the sheets {listed(g.title for g, _ in found)}, and"
            " id3gen compiles one. Choose it with --sheet."
        )
    return found[0] if found else None


def _corner(rows: Sequence[Sequence[str]]) -> tuple[int, int] | None:
    """The place of a hit policy that has the rules' numbers beneath it."""
    for top, row in enumerate(rows[:_TOP_ROWS]):
        left = next((place for place, cell in enumerate(row) if cell), 0)
        if row[left].upper() in POLICY_OF or row[left].upper() in LIST_POLICIES:
            below = [
                own[left] for own in rows[top + 1 :] if own[left] not in ("", row[left])
            ]
            if below and below[:20] == [str(n + 1) for n in range(len(below[:20]))]:
                return top, left
    return None


def _with_policy(grid: Grid, name: str) -> Sheet | None:
    words = POLICY_OF.keys() | LIST_POLICIES
    edges = (*grid.rows[:_TOP_ROWS], *grid.rows[-3:])
    cells = (cell.strip() for row in edges for cell in row if not cell.islower())
    if words.isdisjoint(map(str.upper, cells)):
        return None
    rows, numbers, readings = spread(grid), grid.numbers, []
    if not (corner := _corner(rows)):
        # With rules in columns, the policy and their numbers are the last row.
        rows = [row for row in rows if len(set(row) - {""}) > 1]
        rows = list(map(list, zip(*rows[-1:], *rows[:-1])))
        if not (corner := _corner(rows)):
            return None
        grid = grid._replace(formulas={})
        numbers = [int(row[0]) if row[0].isdecimal() else 0 for row in rows]
        readings.append("Each column is a rule, and its number counts as its row.")
    top, left = corner
    word, first = rows[top][left], next(n for n, r in enumerate(rows) if r[left] == "1")
    is_typed = top >= 4 and "Input" in rows[top - 4] and "Output" in rows[top - 4]
    body = {cell for row in rows[first:] for cell in row[left + 1 :]}
    # A sample's first column may be called A, and count its rows.
    is_plain = not any(is_condition(cell) or cell.startswith('"') for cell in body)
    # Without a row of allowed values, `Priority` ranks the rows themselves.
    is_rank = word.upper() == "PRIORITY" and not is_typed
    if first == top + 1 and (is_rank or (is_plain and len(word) == 1)):
        return None
    policy = policy_of(word, name)
    rows = [[""] * (left + 1) + row[left + 1 :] for row in rows]
    between = [row for row in rows[top + 1 : first] if any(row) and row != rows[top]]
    roles = [row for row in between if {"in", "out"} <= {c.lower() for c in row}]
    above = roles[0] if roles else rows[top - 4 if is_typed else max(top - 1, 0)]
    header = rows[top - 1] if is_typed else rows[top]
    table = [header, *rows[first:]]
    above = above if above is not rows[top] else []
    sheet = sheet_of(name, grid, table, [0, *numbers[first:]], 0, above)
    allowed = next((row for row in between if row not in roles), [""] * len(header))
    columns = [replace(c, allowed=allowed[c.position]) for c in sheet.columns]
    for column in columns:
        if chained := {c.name for c in columns if c.name}.intersection(column.cells):
            raise column.error(min(chained), f"names a column, so it {IS_EXPRESSION}")
    if is_typed:  # As Camunda's converter has it.
        kinds = [_KINDS.get(declared, "") for declared in rows[top]]
        columns = [replace(c, kind=kinds[c.position]) for c in columns if c.name]
        for column in sheet.conditions:
            input_name(column.name, name)
    if (last_column := columns[-1]).role == "out" and roles and not last_column.name:
        columns[-1] = replace(last_column, name="result")
    return Sheet(name, columns, policy, "dmn", grid.delimiter, (), tuple(readings))


def _crosstab(grid: Grid, name: str) -> Sheet | None:
    """The result's name fills the corner, and the inputs' names span their values."""
    spans = dict(grid.merges)
    for (top, left), (bottom, right) in sorted(spans.items()):
        is_block = bottom > top and right > left
        is_flanked = (top, right + 1) in spans and (bottom + 1, left) in spans
        if is_block and is_flanked and bottom + 1 < len(grid.rows):
            break
    else:
        return None
    rows = spread(grid)
    across, down = rows[top][right + 1].split(","), rows[bottom + 1][left].split(",")
    if (len(across), len(down)) != (bottom - top, right - left):
        return None
    if spans[bottom + 1, left][0] + 1 < sum(map(any, rows[bottom + 1 :])) + bottom + 1:
        return None
    names = [*map(str.strip, (*down, *across)), rows[top][left]]
    numbers, rules = [], []
    for row, number in zip(rows[bottom + 1 :], grid.numbers[bottom + 1 :]):
        for place in filter(row.__getitem__, range(right + 1, len(row))):
            above = (own[place] for own in rows[top + 1 : bottom + 1])
            rules.append([*row[left + 1 : right + 1], *above, row[place]])
            numbers.append(number)
    columns = [
        Written(own, n, list(cells), numbers, name, "out" if own is names[-1] else "in")
        for n, (own, cells) in enumerate(zip(names, zip(*rules)))
    ]
    return Sheet(name, columns, "unique", "dmn")
