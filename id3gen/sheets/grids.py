"""Tables whose header holds values or rules, turned into one rule a row."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from os.path import commonprefix

from id3gen.errors import Id3genError
from id3gen.options import Roles
from id3gen.sheets.brackets import MOST_BRACKETS, limit_of
from id3gen.sheets.grammar import are_serials, is_band, is_condition
from id3gen.sheets.sheet import (
    IF_EXAMPLES,
    RESULT_NAME,
    ROLE_OF,
    RULE_NUMBER,
    Sheet,
    Written,
    in_runs,
    is_anything,
    is_number,
    is_sorted,
    is_value,
    repeats,
    size_of,
)

_CORNER = re.compile(r" ?[\\╲] ?| / ")
_LARGEST_MATRIX = 12


def turned(sheet: Sheet, roles: Roles) -> str:
    """`grid` or `columns`, if the header holds values or rules in place of names."""
    columns = [c for c in sheet.columns[1:] if c.name and not c.is_aside]
    names = [column.name for column in columns]
    if len(columns) < 2 or sheet.format or set(names) & set(roles.labels):
        return ""
    numbers = [found[1] for found in map(RULE_NUMBER.fullmatch, names) if found]
    if numbers == [str(n + 1) for n in range(len(names) - is_anything(names[-1]))]:
        is_marked = any(is_condition(c) or c in ("X", "x") for c in columns[0].cells)
        is_worded = len(names[0]) > 3
        return "columns" if is_marked or is_worded else ""
    first, across = sheet.columns[0], _across(sheet)
    if len(across) < 2 or repeats(sheet.columns[: sheet.columns.index(across[0])]):
        return ""
    has_bands = any(map(is_band, first.cells)) and not are_serials(first.cells)
    has_bands |= bool(limit_of(first))
    in_bands = sum(is_band(c.name) for c in across) > len(across) / 2
    is_cornered = _CORNER.search(first.name) or (not first.name and across[0].group)
    is_spanned = across[0].group not in ("", first.group) and has_bands
    is_spanned &= all(
        c.group == across[0].group and not c.is_named_result for c in across
    )
    if is_cornered or is_spanned or (has_bands and (in_bands or _stem(across))):
        return "grid"
    if in_bands and len(first.cells) == 1:
        return "columns"
    if in_bands and len(first.cells) <= MOST_BRACKETS:
        raise Id3genError(
            f"{sheet.name} has bands such as {across[0].name!r} in its header. If each"
            " cell is the result for its row and its column, add --layout grid. If each"
            f" column is a rule, add --layout columns. {IF_EXAMPLES}"
        )
    if _is_matrix(first, across):
        raise Id3genError(
            f"{sheet.name} may be a grid. If each cell is the result for its row and its"
            " column, add --layout grid. If only the last column is the result, add"
            f" --label {shlex.quote(names[-1])}."
        )
    return ""


def _is_matrix(first: Written, across: Sequence[Written]) -> bool:
    """Whether its cells are of one kind, and change steadily both down and across."""
    if not 2 <= len(first.cells) <= _LARGEST_MATRIX or repeats([first]):
        return False
    names, columns = [c.name for c in across], [c.cells for c in across]
    if set(names) == set(first.cells):
        return True
    lines = [*columns, *zip(*columns)]
    is_large = min(len(names), len(first.cells)) > 2
    if all(is_number(cell) for cells in columns for cell in cells):
        is_varied = len(set().union(*columns)) > 2
        return (
            is_large and is_varied and all(is_sorted([*map(size_of, n)]) for n in lines)
        )
    is_shared = all(set(a) & set(b) for a, b in pairwise(columns))
    is_bare = not first.name and not any(map(is_number, first.cells))
    return is_shared and (is_large or is_bare) and all(map(in_runs, lines))


def _across(sheet: Sheet) -> list[Written]:
    """The columns on the right that could be the body of a grid."""
    columns = [c for c in sheet.columns[1:] if c.name and not c.is_aside]
    if any(is_band(column.name) for column in columns):
        start = next(n for n, c in enumerate(columns) if is_condition(c.name))
        start -= start > 0 and is_value(columns[start - 1].name)
        return columns[start:]
    down = [n for n, c in enumerate(columns, 1) if any(map(is_band, c.cells))]
    down += (n for n, c in enumerate(columns, 1) if limit_of(c))
    return columns[max(down, default=0) :]


def _stem(columns: Sequence[Written]) -> str:
    """The word that all their names start with, as in `Zone A` and `Zone B`."""
    names = [column.name for column in columns]
    stem = re.sub(r"(?<=[ _])[^ _]+$|\d+$", "", commonprefix(names))
    is_word = stem.endswith((" ", "_")) or all(n[len(stem) :].isdigit() for n in names)
    return stem if is_word and not RESULT_NAME.search(stem) else ""


def transposed(sheet: Sheet) -> Sheet:
    used = [column for column in sheet.columns if any(column.cells)]
    numbered = (n for n, c in enumerate(used) if RULE_NUMBER.fullmatch(c.name))
    start = max(next(numbered, 1), 1)
    # A column before that of the names may say which are conditions.
    first, rules = used[start - 1], used[start:]
    lines = list(zip(used[0].cells, first.cells, *(rule.cells for rule in rules)))
    if not rules or not RULE_NUMBER.fullmatch(rules[0].name):
        lines.insert(0, ("", first.name, *(rule.name for rule in rules)))
    columns: list[Written] = []
    rows, role = range(1, len(rules) + 1), ""
    for section, name, *cells in lines:
        role = ROLE_OF.get(section.lower(), role) if start > 1 else role
        if name.lower().rstrip(":") in ROLE_OF and set(cells) <= {"", name}:
            role = ROLE_OF[name.lower().rstrip(":")]
        elif {"X", "x", "✓", "√"} & set(cells) and len(set(cells) - {"", "-"}) == 1:
            # A cross marks an action that is taken.
            truths = [str(cell not in ("", "-")).lower() for cell in cells]
            columns.append(Written(name, len(columns), truths, rows, sheet.name, "out"))
        else:
            columns.append(Written(name, len(columns), cells, rows, sheet.name, role))
    return sheet.read_as(columns, "Each column is a rule, counted as a row from 1.")


def unpivoted(sheet: Sheet, roles: Roles) -> Sheet:
    across = _across(sheet) or sheet.columns[1:]
    down = [column for column in sheet.columns if column not in across]
    stem, (side, *top) = _stem(across), _CORNER.split(down[-1].name, maxsplit=1)
    group = across[0].group if across[0].group != down[-1].group else ""
    name = "".join(top) or group or stem.strip(" _") or "column"
    down[-1] = replace(down[-1], name=side or "row")
    places = [
        (row, column)
        for row in range(len(sheet.rows))
        for column in across
        if column.cells[row] and not is_anything(column.cells[row])
    ]
    rows = [sheet.rows[row] for row, _ in places]

    def value(title: str) -> str:
        """An input may say `Zone A`, or just `A`."""
        short = title.removeprefix(stem)
        is_whole = short == title or is_condition(short)
        return short if is_whole else f'"{title}", "{short}"'

    columns = [
        replace(c, cells=[c.cells[row] for row, _ in places], rows=rows, role="in")
        for c in down
    ]
    result = "".join(roles.labels[:1]) or "result"
    for title, cells, role in [
        (name, [value(column.name) for _, column in places], "in"),
        (result, [column.cells[row] for row, column in places], "out"),
    ]:
        position = across[0].position + (role == "out")
        columns.append(Written(title, position, cells, rows, sheet.name, role))
    reading = (
        f"The table is a grid. Its header gives the input {name!r}, and its cells give"
        f" {result!r}. A corner such as 'weight \\ zone' names the inputs, and --label"
        " the result."
    )
    return sheet.read_as(columns, reading)
