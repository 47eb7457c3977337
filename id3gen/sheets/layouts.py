"""From a table as someone laid it out, to one rule a row and one input a column."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import replace

from id3gen.errors import Id3genError, listed, unknown
from id3gen.options import Reading, Roles, Writing
from id3gen.schema.numbers import is_sign, written
from id3gen.schema.spellings import tidy
from id3gen.sheets import brackets, grids
from id3gen.sheets.brackets import Bound, limit_of, limits_in
from id3gen.sheets.grammar import is_band, is_condition
from id3gen.sheets.sheet import (
    IF_EXAMPLES,
    IS_EXPRESSION,
    MOST_ROWS,
    NUMBERING,
    THE_REST,
    Sheet,
    Written,
    carried,
    dead_rows,
    is_anything,
    is_number,
    is_sorted,
    repeats,
    too_long,
)

_BLANKS = {
    "any": ("*", "fits any value"),
    "above": ("*", "repeats the cell above it"),
    "missing": ("?", "fits only a missing value"),
}
_TEST = re.compile(
    r'(?i)-|(?:(?-i:not)[ (]|all |!=|<>|≠|不是).+|"?[\w-]+"?(?:[,、] ?"?[^\W\d][\w-]*"?)+'
)


def laid_out(sheet: Sheet, reading: Reading, roles: Roles, writing: Writing) -> Sheet:
    """Each of its columns is then a condition or a result."""
    layout = writing.layout or grids.turned(sheet, roles)
    if layout == "columns":
        sheet = grids.transposed(sheet)
    sheet = _without_asides(sheet, roles, is_grid=layout == "grid")
    if len(sheet.columns) < 2 or not sheet.rows:
        raise Id3genError(f"{sheet.name} needs rows with conditions and a result.")
    if layout == "grid":
        sheet = grids.unpivoted(sheet, roles)
    if len(sheet.rows) > MOST_ROWS:
        raise too_long(sheet.name)
    for name in (*roles.labels, *roles.category, *roles.number):
        if tidy(name) not in (names := [column.name for column in sheet.columns]):
            raise unknown("column", name, names)
    sheet = _with_roles(sheet, roles)
    _refuse_formulas(sheet)
    limits = []
    if not sheet.is_dmn:
        closed = list(map(brackets.with_closed_brackets, sheet.conditions))
        limits = brackets.settled_limits(closed, sheet.results[-1], roles, layout)
        sheet = replace(sheet, columns=[*closed, *sheet.results], layout=layout)
    sheet = _without_blanks(sheet, limits, writing)
    return brackets.with_ranges(sheet, limits, reading)


def _without_asides(sheet: Sheet, roles: Roles, is_grid: bool) -> Sheet:
    names = [column.name for column in sheet.columns]
    ignored = set(map(tidy, roles.ignore))
    for name in ignored.difference(names):
        raise unknown("column", name, names)
    asked = {*roles.labels, *roles.category, *roles.number}
    columns = [c for c in sheet.columns if c.name not in ignored and any(c.cells)]
    asides = [
        column
        for column in columns
        if column.is_aside
        and column.name not in asked
        and not (column.role and sheet.format)
        and not (column is columns[0] and is_grid)
        and not (column is columns[-1] and NUMBERING.fullmatch(column.name))
    ]
    kept = [column for column in columns if column not in asides]
    if kept and kept[0].name not in asked and _ranks_rows(kept):
        asides.append(kept.pop(0))
    names = [column.name or f"column {column.position + 1}" for column in asides]
    hint = "--category keeps a column, and --label makes it a result."
    notes = [f"Left out {listed(names)}; {hint}"] if names else []
    return replace(sheet, columns=kept, notes=(*sheet.notes, *notes))


def _ranks_rows(columns: list[Written]) -> bool:
    """Whether the first column only says in what order the rows are tried."""
    first, cells = columns[0], columns[0].cells
    is_named = re.fullmatch("(?i)prio(rity|rität)?|优先级", first.name)
    if not is_named or not all(map(str.isdecimal, cells)) or repeats([first]):
        return False
    if len(columns) < 3 or repeats(columns[1:-1]):
        return False
    if not is_sorted(list(map(int, cells))):
        raise Id3genError(
            f"{first.source_name}: the rows are not in the order of {first.name!r}, and"
            " the first row that fits wins. Sort them so. If that column is an input,"
            f" add --category {shlex.quote(first.name)}."
        )
    return True


def results_first(columns: Sequence[Written], roles: Roles) -> list[Written]:
    """The columns before a last one of ranges, as in `grade,score / A,90-100`."""
    pairs = [own for own in limits_in(columns[-2:], roles) if own[1:]]
    size = 2 if pairs else 1
    ranges, before = columns[-size:], list(columns[:-size])
    is_banded = pairs or all(map(is_band, ranges[0].cells))
    if roles.labels or not is_banded or repeats(ranges) or len(ranges[0].cells) < 3:
        return []
    return [] if any(is_condition(c) for own in before for c in own.cells) else before


def _with_roles(sheet: Sheet, roles: Roles) -> Sheet:
    columns, labels = sheet.columns, set(map(tidy, roles.labels))
    if any(column.role == "out" for column in columns):
        outs = {c.name for c in columns if c.role == "out"}
        columns = [c for c in columns if c.name not in outs - (labels or outs)]
        labels = labels or outs
    elif labels:
        _refuse_unused(sheet, labels, roles)
    else:
        labels = {column.name for column in _results(sheet, roles)}
    columns = [replace(c, role="out" if c.name in labels else "in") for c in columns]
    return replace(sheet, columns=columns)


def _tested(columns: Sequence[Written], roles: Roles, is_dmn: bool = False) -> int:
    """How many of the leading columns are surely conditions."""
    count = 1
    for place, column in enumerate(columns, start=1):
        cells = set(column.cells)
        # A dash among results says that there is none.
        is_sure = any(is_condition(c) and c not in "-–—" for c in cells)
        is_sure |= any(map(_TEST.fullmatch, cells)) and not column.is_named_result
        if is_sure or (is_dmn and "" in cells) or column.name in roles.category:
            count = place
    for limits in limits_in(columns, roles):
        if len(limits) == 2:
            count = max(count, *(columns.index(limit.column) + 1 for limit in limits))
    # Without the next column, some row could never apply.
    wild = {cell for c in columns[:count] for cell in set(c.cells) if is_anything(cell)}
    while count < len(columns) and dead_rows(columns[:count], wild):
        count += 1
    return count


def _results(sheet: Sheet, roles: Roles) -> list[Written]:
    """The last column, and those before it that no row needs as conditions."""
    if leading := results_first(sheet.columns, roles):
        return leading
    *columns, last = sheet.columns
    count = _tested(columns, roles, sheet.is_dmn)
    rest = columns[count:]
    # The first column may only give each range a name, as in `tier,from,to`.
    first = columns[0]
    is_plain = not (first.name in roles.category or limit_of(first) or repeats([first]))
    if is_plain and results_first(columns[:count], roles) == [first]:
        raise _either(sheet, [first, *rest], "")
    if not rest:
        return [last]
    ends = [column.cells[-1] for column in columns[:count]]
    has_default = count > 1 and all(map(is_anything, ends))
    numbers = list(filter(None, map(written, rest[0].cells)))
    is_likely = has_default or any(is_sign(n.unit) or n.separators for n in numbers)
    if rest[0].is_named_result or (is_likely and not limit_of(rest[0])):
        return [*rest, last]
    is_like = all(is_number(cell) for column in (*rest, last) for cell in column.cells)
    hint = " If their names are values of one input, add --layout grid."
    raise _either(sheet, rest, hint * is_like)


def _either(sheet: Sheet, doubtful: list[Written], hint: str) -> Id3genError:
    flags = [f"--label {shlex.quote(c.name)}" for c in (*doubtful, sheet.columns[-1])]
    return Id3genError(
        f"{sheet.name}: {listed(c.name for c in doubtful)} may be among the conditions or"
        f" the results. Name each result: {' '.join(flags)}, or only {flags[-1]}."
        f" --ignore leaves a column out.{hint} {IF_EXAMPLES}"
    )


def _refuse_unused(sheet: Sheet, labels: set[str], roles: Roles) -> None:
    """A column after the results is seldom a condition."""
    first = next(n for n, c in enumerate(sheet.columns) if c.name in labels)
    others = [column for column in sheet.columns if column.name not in labels]
    if first and (rest := others[max(first, _tested(others, roles)) :]):
        name = shlex.quote(rest[0].name)
        raise Id3genError(
            f"{sheet.name}: {rest[0].name!r} comes after a result, and no row needs it"
            f" as a condition. Add --label {name} or --ignore {name}, or if it is a"
            f" condition, --category {name}."
        )


def _refuse_formulas(sheet: Sheet) -> None:
    """A stored value would stand for a result that differs from one input to the next."""
    names = "|".join(re.escape(c.name) for c in sheet.conditions if c.name) or "$^"
    named = re.compile(rf"(?i)(?<!\w)(?:{names})(?!\w)")
    worked = re.compile(
        rf"=.+|.*(?:[\d)%] ?(?:[*×]|of) ?(?i:{names})|(?i:{names}) ?[*×/+] ?[\d(]).*"
    )
    inputs = {chr(ord("A") + column.position) for column in sheet.conditions}
    problem = (
        f"{IS_EXPRESSION} Give the rate as a result, and multiply in your own code."
    )
    for column in sheet.columns:
        for row, cell in zip(column.rows, column.cells) if column.formulas else ():
            formula = column.formulas.get(row, "")
            cited = set(re.findall(rf"(?<![\w!])\$?([A-Z])\$?{row}(?!\d)", formula))
            if column.role == "out" and (cited & inputs or named.search(formula)):
                own = replace(column, cells=[formula], rows=[row])
                raise own.error(formula, problem)
            if formula and cell == formula:
                raise column.error(
                    cell, "has no stored value. Save it from a spreadsheet."
                )
        for cell in dict.fromkeys(column.cells) if column.role == "out" else ():
            if worked.fullmatch(cell) and not cell.startswith('"'):
                raise column.error(cell, problem)


def _without_blanks(sheet: Sheet, limits: list[list[Bound]], writing: Writing) -> Sheet:
    """In a column of limits a blank is an open end, so it stays."""
    kept = [limit.column for own in limits for limit in own]
    last = {column.cells[-1].lower() for column in sheet.conditions}
    loose = last & {"", *THE_REST}
    has_default = bool(loose) and all(map(is_anything, last - loose))
    columns, readings = [], []
    if has_default and not kept and not sheet.format:
        readings.append(f"Row {sheet.rows[-1]} fits every input.")
    for column in sheet.columns:
        if column.role == "in" and column not in kept:
            if has_default:
                column = replace(column, cells=[*column.cells[:-1], "*"])
            if "" in column.cells:
                meaning = "any" if sheet.format else writing.blank or _blank_in(column)
                filler, said = _BLANKS[meaning]
                readings += [f"A blank in {column.name!r} {said}."] * (not sheet.format)
                cells = carried(column.cells) if meaning == "above" else column.cells
                column = replace(column, cells=[cell or filler for cell in cells])
        columns.append(column)
    return sheet.read_as(columns, *readings)


def _blank_in(column: Written) -> str:
    # The first row has no cell above it.
    if not column.cells[0] and not any(map(is_anything, column.cells)):
        return "any"
    raise column.error(
        "",
        "is blank. Add --blank any if a blank fits any value, --blank above if it repeats"
        f" the cell above, or --blank missing if it asks for no value. {IF_EXAMPLES}",
    )
