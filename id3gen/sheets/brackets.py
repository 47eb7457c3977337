"""Turning columns of bare limits into columns of ranges, which `cells.py` then reads.

    min_kg  max_kg       kg                    up to       value
    0       2       ->   >=0 and <=2           2      ->   <=2
    2.5                  >=2.5                 5           <=5 and >2

A bracket reaches the next limit among the rows whose other conditions are the same, so
the order of the rows does not matter.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from math import inf

from id3gen.errors import Id3genError, listed
from id3gen.options import Reading, Roles
from id3gen.questions import Alternative, Question
from id3gen.sheets import limits
from id3gen.sheets.grammar import BandReader, Limit, is_band, span_of
from id3gen.sheets.limits import NAMELESS, LimitColumn, Pair
from id3gen.sheets.ranges import read_values
from id3gen.sheets.sheet import Sheet, SheetColumn, groups_of, without
from id3gen.sheets.steps import stepping_column
from id3gen.sheets.words import STARS, is_anything, is_open, says_no_limit

_SIGN_OF = {"from": ">=", "up-to": "<="}
_VERB_OF = {"from": "starts", "up-to": "ends"}
_OPPOSITE = {">=": "<", ">": "<=", "<=": ">", "<": ">="}
_FIRST_ROW_WINS = (
    "An end that two rows share goes to the first. --layout from gives it to the row that"
    " starts there."
)


def find_limits(
    sheet: Sheet, roles: Roles, layout: str | None
) -> tuple[list[Pair], list[LimitColumn]]:
    """Return the pairs of limits and the lone ones. `layout` is `from`, `up-to` or None.

    With a layout, --number names the columns of brackets. Without one, it says that a
    column's numbers stand only for themselves, as --category always does.
    """
    flagged = (*roles.category, *roles.number)
    unflagged = [c for c in sheet.conditions if c.name not in flagged]
    pairs = limits.pairs_in(unflagged)
    unpaired = [c for c in unflagged if not limits.is_paired(c, pairs)]
    lone = {c: limit for c in unpaired if (limit := _evident_limit(c))}
    bare = [c for c in unpaired if c not in lone and _may_be_brackets(c)]
    has_ranges = bool(pairs) or any(c.has_bands for c in without(unpaired, *bare))

    if layout is None:
        if _needs_asking(sheet, bare, has_ranges or bool(lone)):
            is_alone = len(bare) == 1 and not has_ranges
            raise _bracket_question(sheet, bare, list(_SIGN_OF), is_alone)
    else:
        chosen = [
            c for c in sheet.conditions if c.name in roles.number and c.is_numeric
        ]
        if not chosen and not has_ranges:
            if len(bare) > 1:
                raise _bracket_question(sheet, bare, [layout], is_alone=False)
            chosen = bare or [column for column in unpaired if column.is_numeric][-1:]
        for column in chosen:
            named = limits.named_limit(column)
            name = named.input_name if named else column.name
            lone[column] = LimitColumn(column, _SIGN_OF[layout], name)
    return pairs, list(lone.values())


def _evident_limit(column: SheetColumn) -> LimitColumn | None:
    """Return the column as a limit if its header says so, or a cell such as `>20` does."""
    if named := limits.named_limit(column):
        return named
    if len(column.sizes) < 2 or limits.holds_counts(column):
        return None
    top = max(column.sizes, key=column.sizes.__getitem__)
    above_top = re.compile(rf"(?i)(>|over|above) ?{re.escape(top)}")
    if any(map(above_top.fullmatch, column.distinct)):
        return LimitColumn(column, "<=", column.name)
    return None


def _may_be_brackets(column: SheetColumn) -> bool:
    """Whether it has several numbers, and is no column of yes and no, or of years."""
    sizes = set(column.sizes.values())
    n_brackets = len(sizes) + any(map(says_no_limit, column.distinct))
    is_flag = sizes <= {0, 1}
    return n_brackets > 1 and not is_flag and not limits.holds_years(column)


def _needs_asking(sheet: Sheet, bare: Sequence[SheetColumn], has_ranges: bool) -> bool:
    """Whether some bare numbers are as likely to be limits as to be codes.

    Numbers beside a star may well be codes, and so may 1, 2, 3. They are doubted only in
    a plain table whose amounts move steadily with them.
    """
    is_plain = sheet.results[-1].is_numeric and not has_ranges and not sheet.format
    for column in bare:
        has_star = not STARS.isdisjoint(column.distinct)
        is_counted = limits.holds_counts(column)
        if has_star and is_counted:
            continue
        if not has_star and not is_counted:
            return True
        if is_plain and column is stepping_column([*sheet.conditions, *sheet.results]):
            return True
    return False


def _bracket_question(
    sheet: Sheet, bare: Sequence[SheetColumn], layouts: Sequence[str], is_alone: bool
) -> Question:
    """Ask what bare numbers are. With `is_alone`, --layout can mean only the one column."""
    names = [column.name for column in bare]
    subsets = [[name] for name in names]
    if len(names) > 1:
        subsets.append(names)

    choices = []
    for subset in subsets:
        for layout in layouts:
            meaning = f"each number in {listed(subset)} {_VERB_OF[layout]} a bracket"
            flags: dict[str, str | list[str]] = {"layout": layout}
            if not is_alone:
                flags["number"] = subset
            choices.append(Alternative(meaning, flags))
    if len(layouts) > 1:
        are_codes = all(cell.isdecimal() for c in bare for cell in c.sizes)
        are_codes = are_codes and not any(column.has_bands for column in bare)
        flags = {"category" if are_codes else "number": names}
        choices.append(
            Alternative(f"only the listed numbers of {listed(names)} fit", flags)
        )
    doubt = f"{sheet.name}: the numbers in {listed(names)} may be limits of brackets."
    return Question(doubt, choices)


def with_ranges(
    sheet: Sheet,
    pairs: Sequence[Pair],
    lone: Sequence[LimitColumn],
    reading: Reading,
    layout: str | None,
) -> Sheet:
    """Return the sheet with one column of ranges for each input that has limits."""
    for pair in pairs:
        sheet = _with_pair_joined(sheet, pair, layout)

    joined = {}
    for limit in lone:
        others = without(sheet.conditions, limit.column)
        inner = [
            other.column for other in lone if _is_outer(limit.column, other.column)
        ]
        cells = _bracket_cells(
            limit.column, limit.sign, without(others, *inner), reading
        )
        joined[limit.column] = replace(limit.column, name=limit.input_name, cells=cells)
        verb = "starts" if limit.is_lower else "ends"
        said = f"Each cell of {limit.column.name!r} {verb} a bracket of {limit.input_name!r}."
        sheet = sheet.read_as(sheet.columns, said)

    for column in sheet.conditions:
        if column not in joined and column.has_bands:
            joined[column] = _with_order_settled(sheet, column, reading, layout)
    sheet = sheet.read_as([joined.get(column, column) for column in sheet.columns])
    return with_namesakes_joined(sheet)


def _with_pair_joined(sheet: Sheet, pair: Pair, layout: str | None) -> Sheet:
    low, high = pair.columns
    shares_ends = not set(low.sizes.values()).isdisjoint(high.sizes.values())
    if layout is None and not pair.is_named:
        raise _pair_question(sheet, pair, shares_ends)

    name = (
        pair.high.input_name if pair.low.input_name == NAMELESS else pair.low.input_name
    )
    lows = [_signed(pair.low.sign, cell) for cell in low.cells]
    highs = [_signed(pair.high.sign, cell) for cell in high.cells]
    # In any language, words in place of the top range's end say that it has none.
    for places in groups_of(without(sheet.conditions, low, high), len(highs)):
        top = max(places, key=lambda place: low.sizes.get(low.cells[place], -inf))
        if len(places) > 1 and not any(map(str.isdigit, highs[top])):
            highs[top] = ""
    ranges = replace(low, name=name, cells=_all_of(lows, highs))
    columns = [ranges if c is low else c for c in without(sheet.columns, high)]

    ends = (
        f"{name} {pair.low.sign} {low.name!r} and {name} {pair.high.sign} {high.name!r}"
    )
    readings = [f"Two columns give the input {name!r}: {ends}."]
    if shares_ends and (pair.low.sign, pair.high.sign) == (">=", "<=") and not layout:
        readings.append(_FIRST_ROW_WINS)
    return sheet.read_as(columns, *readings)


def _pair_question(sheet: Sheet, pair: Pair, shares_ends: bool) -> Question:
    low, high = (column.name for column in pair.columns)
    ranges = f"each range runs from {low!r} to {high!r}"
    if shares_ends:
        choices = _shared_end_choices(f"{ranges}, and ")
    else:
        choices = [Alternative(ranges, {"layout": "from"})]
    choices.append(Alternative("they are two inputs", {"category": [low, high]}))
    doubt = f"{sheet.name}: {low!r} and {high!r} may be the two ends of ranges."
    return Question(doubt, choices)


def _shared_end_choices(opening: str = "") -> list[Alternative]:
    meaning = opening + "a shared end goes to the range that {} there"
    return [
        Alternative(meaning.format(verb), {"layout": n}) for n, verb in _VERB_OF.items()
    ]


def _signed(sign: str, cell: str) -> str:
    """Return a limit's cell as a condition. An open end is none."""
    if is_open(cell):
        return ""
    return cell if is_band(cell) else sign + cell


def _all_of(first: Sequence[str], second: Sequence[str]) -> list[str]:
    """Join two columns' conditions, row by row, into conditions that both must hold."""
    joined = []
    for cells in zip(first, second):
        conditions = [cell for cell in cells if cell and not is_anything(cell)]
        joined.append(" and ".join(conditions) or "*")
    return joined


def with_namesakes_joined(sheet: Sheet) -> Sheet:
    """Return the sheet with conditions of one name, such as `age` and `age`, as one."""
    by_name: dict[str, SheetColumn] = {}
    for column in sheet.columns:
        earlier = by_name.get(column.name)
        if earlier and "out" in (earlier.role, column.role):
            raise Id3genError(f"{sheet.name} has two columns called {column.name!r}.")
        if earlier:
            column = replace(earlier, cells=_all_of(earlier.cells, column.cells))
        by_name[column.name] = column
    return sheet.read_as(list(by_name.values()))


def _is_outer(column: SheetColumn, other: SheetColumn) -> bool:
    """Whether each of its limits heads a set of the other's, as a date of validity does."""
    is_coarser = (len(column.distinct), column.position) < (
        len(other.distinct),
        other.position,
    )
    return is_coarser and min(Counter(column.cells).values()) > 1


def _one_sided_limits(column: SheetColumn, reading: Reading) -> dict[str, Limit]:
    """Return the limit of each cell that is one comparison or one bare value."""
    reader = BandReader(column.name, reading.decimal or ".")
    bands = {cell: reader.bands(cell) for cell in column.distinct if not is_open(cell)}
    return {
        cell: found[0][0]
        for cell, found in bands.items()
        if len(found) == 1 and len(found[0]) == 1
    }


def _bracket_cells(
    column: SheetColumn, sign: str, others: Sequence[SheetColumn], reading: Reading
) -> list[str]:
    """Return each limit as a bracket that reaches the next limit among rows alike."""
    is_lower = sign.startswith(">")
    steps = {}
    for cell, limit in _one_sided_limits(column, reading).items():
        if limit.sign == "=":
            steps[cell] = Limit(sign, limit.text)
        elif limit.sign.startswith(">") == is_lower:
            steps[cell] = limit
    _, sizes = read_values(column, {s.text: c for c, s in steps.items()}, reading)

    cells = [_signed(sign, cell) or "*" for cell in column.cells]
    for places in groups_of(others, len(cells)):
        run = sorted(
            {steps[column.cells[p]] for p in places if column.cells[p] in steps},
            key=lambda step: (sizes[step.text], step),
            reverse=not is_lower,
        )
        following = dict(pairwise(run))
        for place in places:
            step = steps.get(column.cells[place])
            if step in following:
                cells[place] = f"{''.join(step)} and {_negation(following[step])}"
            elif run and _is_last_bracket(column.cells[place], is_lower):
                cells[place] = _negation(run[0])
    return cells


def _is_last_bracket(cell: str, is_lower: bool) -> bool:
    """Whether a cell stands for all beyond the limits, as any word does among upper ones."""
    is_word = not is_anything(cell) and not any(map(str.isdigit, cell))
    return says_no_limit(cell) or (is_word and not is_lower)


def _negation(limit: Limit) -> str:
    return _OPPOSITE[limit.sign] + limit.text


def _with_order_settled(
    sheet: Sheet, column: SheetColumn, reading: Reading, layout: str | None
) -> SheetColumn:
    """Return a column of bands in which the rows' order decides nothing by accident."""
    if sheet.is_literal:
        return column
    others = without(sheet.conditions, column)
    one_sided = _one_sided_limits(column, reading)
    sides = {limit.sign[0] for limit in one_sided.values()}
    if len(one_sided) < len(column.distinct) or sides not in ({">"}, {"<"}):
        return _with_shared_ends_settled(sheet, column, reading, layout)

    own_layout = "from" if sides == {">"} else "up-to"
    if layout == own_layout:
        cells = _bracket_cells(column, _SIGN_OF[layout], others, reading)
        return replace(column, cells=cells)
    if layout is None:
        _refuse_loosest_first(column, others, own_layout)
    return column


def _refuse_loosest_first(
    column: SheetColumn, others: Sequence[SheetColumn], layout: str
) -> None:
    """Ask about comparisons such as `0+, 100+`, of which the first takes every input."""
    for places in groups_of(others, len(column.cells)):
        for earlier, later in pairwise(places):
            outer, inner = (span_of(column.cells[place]) for place in (earlier, later))
            if outer and inner and outer != inner and _holds(outer, inner):
                raise column.question(
                    column.cells[later],
                    f"can never apply, since row {column.rows[earlier]} fits first.",
                    Alternative(
                        f"each cell {_VERB_OF[layout]} a bracket", {"layout": layout}
                    ),
                    Alternative("the first row that fits wins", {"method": "table"}),
                )


def _holds(outer: tuple[float, float], inner: tuple[float, float]) -> bool:
    return outer[0] <= inner[0] and inner[1] <= outer[1]


def _with_shared_ends_settled(
    sheet: Sheet, column: SheetColumn, reading: Reading, layout: str | None
) -> SheetColumn:
    """Give an end that two ranges share, as in `0-5, 5-10`, to the one that `layout` says.

    Without a layout the first row takes it, provided that this is always the lower one.
    """
    reader = BandReader(column.name, reading.decimal or ".")
    cells = list(column.cells)
    for lower, upper in _adjoining_rows(column, without(sheet.conditions, column)):
        below, above = reader.bands(cells[lower]), reader.bands(cells[upper])
        if len(below) != 1 or len(above) != 1:
            continue
        if "<=" not in dict(below[0]) or ">=" not in dict(above[0]):
            continue
        if layout == "from":
            cells[lower] = _with_end_left_out(below[0], "<=")
        elif layout == "up-to":
            cells[upper] = _with_end_left_out(above[0], ">=")
        elif upper < lower:
            doubt = f"starts where the range of row {column.rows[lower]} ends."
            raise column.question(cells[upper], doubt, *_shared_end_choices())
    return replace(column, cells=cells)


def _adjoining_rows(
    column: SheetColumn, others: Sequence[SheetColumn]
) -> list[tuple[int, int]]:
    """Return the places of rows alike of which the second starts where the first ends."""
    found = []
    for places in groups_of(others, len(column.cells)):
        spans = {place: span_of(column.cells[place]) for place in places}
        wide = {
            place: span for place, span in spans.items() if span and span[0] < span[1]
        }
        starting_at = {start: place for place, (start, _) in wide.items()}
        for place, (_, end) in wide.items():
            if end in starting_at:
                found.append((place, starting_at[end]))
    return found


def _with_end_left_out(band: Sequence[Limit], sign: str) -> str:
    signed = [(own[0] if own == sign else own) + text for own, text in band]
    return " and ".join(signed)
