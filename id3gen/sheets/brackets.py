"""Columns of bare limits, such as `from` and `to` or `up to`, as one column of ranges."""

import re
import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from id3gen.errors import Id3genError
from id3gen.options import Reading, Roles
from id3gen.sheets.sheet import (
    IF_EXAMPLES,
    Sheet,
    Written,
    is_anything,
    is_number,
    is_sorted,
    is_value,
    size_of,
)

# Words in a header that make its numbers limits, by the sign that they stand for.
_LIMIT_WORDS = {
    ">=": "(?:and|or) (?:above|over|more|up)|at least|from|min(?:imum)?|lower|low|start"
    "|von|ab|mindestens|untergrenze|下限|起始?|最[低小]|以上",
    "<=": "(?:and|or) (?:below|under|less)|up[ _-]?to|at most|(?:but )?not over|to|until"
    "|through|max(?:imum)?|upper|high|end|bis|höchstens|obergrenze|上限|截?止|结束|最[高大]|以下",
    ">": "over|above|more than|greater than|über",
    "<": "(?:but )?(?:under|below|less than)|unter",
}
_LIMIT_NAMES = {
    sign: re.compile(rf"(?i)(?<![a-z])(?:{words})(?: (?:bound|limit))?(?![a-z])")
    for sign, words in _LIMIT_WORDS.items()
}
_THRESHOLD = re.compile(r"(?i)threshold|cut-?off|bracket|grenze|阈值")
_NO_LIMIT = re.compile(
    r"(?i)|[-+]?(?:∞|inf(?:inity)?)|max|no limit|unlimited|(?:and )?(?:above|over|up)"
    r"|unbegrenzt|offen|以上|无上限"
)
_SHARED_END = (
    "An end that two rows share goes to the first. --layout from gives it to the row that"
    " starts there."
)
MOST_BRACKETS, _EVEN_BRACKETS = 30, range(4, 9)


class Bound(NamedTuple):
    """A column of bare numbers or dates, which its header makes limits of an input."""

    column: Written
    sign: str
    name: str


def is_open(cell: str) -> bool:
    return is_anything(cell) or _NO_LIMIT.fullmatch(cell) is not None


def _holds_values(column: Written) -> bool:
    cells = [cell for cell in set(column.cells) if not is_open(cell)]
    return bool(cells) and all(map(is_value, cells))


def limit_of(column: Written) -> Bound | None:
    title = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", column.name)
    found = [(m, sign) for sign, p in _LIMIT_NAMES.items() if (m := p.search(title))]
    if not found or not _holds_values(column):
        return None
    word, sign = max(found, key=lambda pair: len(pair[0][0]))
    name = re.sub(r"[(（] ?[)）]", "", title[: word.start()] + title[word.end() :])
    name = re.sub(r"([ _])[ _]+", r"\1", name).strip(" _-:.")
    if not re.match(r"\w", name):
        group = column.group if column.group != column.name else ""
        name = f"{group} {name}".strip(" ()")
    return Bound(column, sign, name or "value")


def limits_in(columns: Sequence[Written], roles: Roles) -> list[list[Bound]]:
    """Pairs such as `from` and `to`, and lone columns of thresholds."""
    found: list[list[Bound]] = []
    unflagged = _unflagged(columns, roles)
    for limit in filter(None, map(limit_of, unflagged)):
        if found and len(found[-1]) == 1 and _are_ends(found[-1][0], limit):
            found[-1].append(limit)
        else:
            found.append([limit])
    if found or not unflagged:
        return found
    column = unflagged[-1]
    # Only the last of brackets that each end at their number has none.
    is_named = _THRESHOLD.search(column.name) and not column.cells[-1]
    if is_named and _holds_values(column) and rising(column, columns):
        return [[Bound(column, "<=", column.name)]]
    return []


def _unflagged(columns: Sequence[Written], roles: Roles) -> list[Written]:
    return [c for c in columns if c.name not in (*roles.category, *roles.number)]


def settled_limits(
    columns: Sequence[Written], result: Written, roles: Roles, layout: str | None = None
) -> list[list[Bound]]:
    """The same, once `--layout` has said what bare numbers are, or been asked for."""
    found, columns = limits_in(columns, roles), _unflagged(columns, roles)
    paired = [limit.column for own in found if own[1:] for limit in own]
    bare = [c for c in columns if c not in paired and _holds_values(c)]
    # Beside a pair, the flag is for the ends that its rows share.
    if bare and layout in ("from", "up-to") and (not paired or limit_of(bare[-1])):
        limit = limit_of(bare[-1]) or Bound(bare[-1], "", bare[-1].name)
        others = [own for own in found if own[0].column is not bare[-1]]
        return [*others, [limit._replace(sign=">=" if layout == "from" else "<=")]]
    few = [c for c in columns if len(set(c.cells)) <= MOST_BRACKETS and not found]
    for low, high in pairwise(few):
        spans = spans_of(low, high)
        met = sum(a < b - 1 and b <= c <= b + 1 for (a, b), (c, _) in pairwise(spans))
        if met == len(spans) - 1 >= max(len(set(low.cells)) - 2, 2):
            raise Id3genError(
                f"{low.source_name}: {low.name!r} and {high.name!r} look like the ends of"
                " ranges. Name them so, as in min_kg and max_kg, and leave an open end"
                f" blank. {IF_EXAMPLES}"
            )
    if not found and bare and _are_thresholds(bare[-1], columns, result):
        column = bare[-1]
        raise Id3genError(
            f"{column.source_name}: the numbers in {column.name!r} look like brackets. Add"
            " --layout from if each starts its bracket, or --layout up-to if it ends it."
            f" For just those values, add --method table --number"
            f" {shlex.quote(column.name)}. {IF_EXAMPLES}"
        )
    return found


def spans_of(low: Written, high: Written) -> list[tuple[float, float]]:
    """The ranges that have both ends, in order."""
    pairs = set(zip(low.cells, high.cells))
    return sorted(
        (size_of(a), size_of(b)) for a, b in pairs if is_value(a) and is_value(b)
    )


def _are_ends(first: Bound, second: Bound) -> bool:
    is_next = second.column.position == first.column.position + 1
    is_alike = first.name.lower() == second.name.lower()
    is_bare = "value" in (first.name, second.name) and is_next
    return first.sign[0] != second.sign[0] and (is_alike or is_bare)


def _groups_of(column: Written, columns: Sequence[Written]) -> list[list[int]]:
    """The places of the rows that agree in the other columns."""
    groups = defaultdict(list)
    others = [own.cells for own in columns if own is not column]
    for place in range(len(column.cells)):
        groups[tuple(cells[place] for cells in others)].append(place)
    return list(groups.values())


def rising(column: Written, columns: Sequence[Written]) -> list[list[float]]:
    """Its numbers for each set of the other conditions, if they are in order."""
    runs = []
    for places in _groups_of(column, columns):
        cells = (column.cells[place] for place in places)
        run = [size_of(cell) for cell in cells if not is_open(cell)]
        if len(set(run)) < len(run) or not is_sorted(run):
            return []
        runs.append(sorted(run))
    return runs if len(runs) <= len(column.cells) / 2 else []


def _are_thresholds(
    column: Written, columns: Sequence[Written], result: Written
) -> bool:
    """Whether a few numbers are likelier to be thresholds than measurements or codes."""
    if not (runs := rising(column, columns)) or _THRESHOLD.search(column.name):
        return bool(runs)
    run, is_last_open = runs[0], not column.cells[-1]
    is_few = 3 <= len(run) + is_last_open <= MOST_BRACKETS
    if not is_few or not all(is_number(c) or is_open(c) for c in column.cells):
        return False
    answers = [result.cells[place] for place in _groups_of(column, columns)[0]]
    are_amounts = all(map(is_number, answers))
    if "*" in column.cells or (are_amounts and not is_sorted([*map(size_of, answers)])):
        return False
    is_even = len({high - low for low, high in pairwise(run)}) == 1
    is_round = all(number % 5 == 0 for number in run[run[0] == 1 :])
    if run[0] == 0 or is_last_open:
        return is_round or not is_even
    if is_even:
        return is_round and len(run) in _EVEN_BRACKETS
    # Nobody learns from one example of each class.
    is_named = not are_amounts and len(set(answers)) == len(answers)
    return is_named or all(n % 5 == 0 or n in (0.25, 0.5, 1, 2) for n in run)


def with_closed_brackets(column: Written) -> Written:
    """In `5, 10, 20, >20` each number ends a bracket, but `1, 2, 3, >3` are counts."""
    cells = set(column.cells)
    run = sorted(filter(is_number, cells), key=size_of)
    others = cells.difference(run)
    if len(run) < 2 or len(others) != 1:
        return column
    if not re.fullmatch(rf"(?i)(>|over|above) ?{re.escape(run[-1])}", others.pop()):
        return column
    if size_of(run[-1]) - size_of(run[0]) == len(run) - 1:
        return column
    bands = {high: f"over {low} to {high}" for low, high in pairwise(run)}
    bands[run[0]] = f"up to {run[0]}"
    return replace(column, cells=[bands.get(cell, cell) for cell in column.cells])


def with_ranges(sheet: Sheet, limits: list[list[Bound]], reading: Reading) -> Sheet:
    """Columns of limits, and columns of one name, become one column of ranges."""
    columns: dict[int, Written] = {id(column): column for column in sheet.columns}
    readings = []
    for own in limits:
        first, name = own[0].column, max((n.name for n in own), key="value".__ne__)
        texts = [
            ["" if is_open(cell) else sign + cell for cell in column.cells]
            for column, sign, _ in own
        ]
        if len(own) == 1:
            texts.append(list(_next_limits(own[0], sheet.conditions, reading)))
            end = "starts" if own[0].sign[0] == ">" else "ends"
            readings.append(f"Each cell of {first.name!r} {end} a bracket of {name!r}.")
        else:
            del columns[id(own[1].column)]
            ends = " and ".join(f"{name} {n.sign} {n.column.name!r}" for n in own)
            readings.append(f"Two columns give the input {name!r}: {ends}.")
            shared = {*first.cells} & {*own[1].column.cells}
            if (
                any(map(is_value, shared))
                and all(n.sign[1:] for n in own)
                and not sheet.layout
            ):
                readings.append(_SHARED_END)
        columns[id(first)] = replace(first, name=name, cells=_joined(texts))
    named: dict[str, Written] = {}
    for column in columns.values():
        if (known := named.get(column.name)) and "out" in (known.role, column.role):
            raise Id3genError(f"{sheet.name} has two columns called {column.name!r}.")
        if known:
            column = replace(known, cells=_joined([known.cells, column.cells]))
        named[column.name] = column
    return sheet.read_as(list(named.values()), *readings)


def _joined(columns: list[list[str]]) -> list[str]:
    rows = ([c for c in cells if c and not is_anything(c)] for cells in zip(*columns))
    return [" and ".join(cells) or "*" for cells in rows]


def _next_limits(
    limit: Bound, columns: Sequence[Written], reading: Reading
) -> Iterator[str]:
    """Each bracket's other end, which is the next threshold among rows that are alike."""
    cells, ends = limit.column.cells, {}
    opposite = {">=": "<", ">": "<=", "<=": ">", "<": ">="}[limit.sign]
    for places in _groups_of(limit.column, columns):
        values = {cells[place] for place in places if not is_open(cells[place])}
        run = sorted(values, key=lambda cell: size_of(cell, reading))
        run = run if opposite[0] == "<" else run[::-1]
        following = dict(pairwise(run))
        for place in places:
            is_last = run and opposite[0] == ">" and _NO_LIMIT.fullmatch(cells[place])
            end = run[0] if is_last else following.get(cells[place])
            ends[place] = opposite + end if end else ""
    return (ends[place] for place in range(len(cells)))
