"""Turning columns of bare limits into columns of ranges, which `cells.py` then reads.

    min_kg  max_kg       kg                    up to       value
    0       2       ->   >=0 and <=2           2      ->   <=2
    2.5                  >=2.5                 5           <=5 and >2

On the left is a *pair* of columns of limits, and on the right a *lone* one. Each number
of a lone column starts or ends a *bracket*, as in a table of taxes. The bracket reaches
the next limit among the rows whose other conditions are the same, so the order of the
rows does not matter.

`layout` is always the value of --layout: `from` if a number starts its bracket, `up-to`
if it ends it, or None. A *band* is a comparison or a range, such as `<5` or `5-10`. A
column's `sizes` map its bare numbers and dates to floats. `Sheet.read_as` returns a copy
with other columns, and with sentences that tell the user how they were read.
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
# A range may say that it has its start, as `[5, 9)` and `5(含)-9` do, or else its end.
_STATED_START = re.compile(r"^\[|>=|≥|含[)）].*\d")
_STATED_END = re.compile(r"\]$|<=|≤|含[)）]\D*$")
_FIRST_ROW_WINS = (
    "An end that two rows share goes to the first. --layout from gives it to the row that"
    " starts there."
)


def find_limits(
    sheet: Sheet, roles: Roles, layout: str | None
) -> tuple[list[Pair], list[LimitColumn]]:
    """Return the pairs of limits and the lone ones, or ask about doubtful numbers.

    A *doubtful* column has numbers that may be limits, or may be ids. With a layout,
    --number declares them limits. Without one it denies that, as --category always does.
    """
    flagged = (*roles.category, *roles.number)
    unflagged = [c for c in sheet.conditions if c.name not in flagged]
    pairs = limits.pairs_in(unflagged)
    unpaired = [c for c in unflagged if not limits.is_paired(c, pairs)]

    lone, doubtful = {}, []
    for column in unpaired:
        if limit := _evident_limit(column):
            lone[column] = limit
        elif _may_be_brackets(column):
            doubtful.append(column)
    has_ranges = bool(pairs) or any(c.has_bands for c in without(unpaired, *doubtful))

    if layout is None:
        if _needs_asking(sheet, doubtful, has_ranges or bool(lone)):
            is_alone = len(doubtful) == 1 and not has_ranges
            raise _bracket_question(sheet, doubtful, ["from", "up-to"], is_alone)
        return pairs, list(lone.values())

    # The layout makes brackets of the columns that --number names. If it names none, and
    # no column has ranges to apply it to, it takes the doubtful or the last numeric one.
    chosen = [c for c in sheet.conditions if c.name in roles.number and c.is_numeric]
    if not chosen and not has_ranges:
        if len(doubtful) > 1:
            raise _bracket_question(sheet, doubtful, [layout], is_alone=False)
        numeric = [column for column in unpaired if column.is_numeric]
        chosen = doubtful or numeric[-1:]
    for column in chosen:
        named = limits.named_limit(column)
        name = named.input_name if named else column.name
        lone[column] = LimitColumn(column, _SIGN_OF[layout], name)
    return pairs, list(lone.values())


def _evident_limit(column: SheetColumn) -> LimitColumn | None:
    """Return the column as a limit if it surely is one, or else None.

    Its header may say so, as `max kg` does. Or its cells may be like `5, 20, >20`, where
    the `>20` shows that each number ends a bracket.
    """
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
    """Whether it has several numbers that are not just 0 and 1, and are not years."""
    numbers = set(column.sizes.values())
    has_open_bracket = any(map(says_no_limit, column.distinct))
    n_brackets = len(numbers) + int(has_open_bracket)
    is_boolean = numbers <= {0, 1}
    return n_brackets > 1 and not is_boolean and not limits.holds_years(column)


def _needs_asking(
    sheet: Sheet, doubtful: Sequence[SheetColumn], has_ranges: bool
) -> bool:
    """Whether the user must say if some doubtful column holds limits or ids.

    There are two signs of ids: a `*`, and consecutive numbers such as 1, 2, 3. Both
    together settle it. One does too, unless the table is a plain price list whose amounts
    move steadily with the column's numbers.
    """
    has_amounts = sheet.results[-1].is_numeric
    is_price_list = has_amounts and not has_ranges and not sheet.format
    all_columns = [*sheet.conditions, *sheet.results]
    for column in doubtful:
        has_star = not STARS.isdisjoint(column.distinct)
        is_consecutive = limits.holds_counts(column)
        if has_star and is_consecutive:
            continue
        if not has_star and not is_consecutive:
            return True
        if is_price_list and column is stepping_column(all_columns):
            return True
    return False


def _bracket_question(
    sheet: Sheet, columns: Sequence[SheetColumn], layouts: Sequence[str], is_alone: bool
) -> Question:
    """Return the question whether the numbers in these columns are limits of brackets.

    Each of `layouts` is offered for each column, and for all of them together. With
    `is_alone`, --layout can mean only the one column, so no --number need name it.
    """
    names = [column.name for column in columns]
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

    # Unless the user has already chosen a layout, the numbers may be no limits at all.
    if len(layouts) > 1:
        are_whole = all(cell.isdecimal() for c in columns for cell in c.sizes)
        are_ids = are_whole and not any(column.has_bands for column in columns)
        flags = {"category" if are_ids else "number": names}
        meaning = f"only the listed numbers of {listed(names)} fit"
        choices.append(Alternative(meaning, flags))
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

    replacements = {}
    explanations = []
    for limit in lone:
        column, name = limit.column, limit.input_name
        # The next limit is sought among rows that agree in the other conditions. Columns
        # of brackets that are nested within this column's need not agree.
        nested = [other.column for other in lone if _is_outer(column, other.column)]
        grouping = without(sheet.conditions, column, *nested)
        cells = _bracket_cells(column, limit.sign, grouping, reading)
        replacements[column] = replace(column, name=name, cells=cells)
        verb = "starts" if limit.is_lower else "ends"
        explanation = f"Each cell of {column.name!r} {verb} a bracket of {name!r}."
        explanations.append(explanation)

    for column in sheet.conditions:
        if column not in replacements and column.has_bands:
            replacements[column] = _with_order_settled(sheet, column, reading, layout)
    columns = [replacements.get(column, column) for column in sheet.columns]
    return with_namesakes_joined(sheet.read_as(columns, *explanations))


def _with_pair_joined(sheet: Sheet, pair: Pair, layout: str | None) -> Sheet:
    """Replace two columns such as `min_kg` and `max_kg` by one column `kg` of ranges.

    If neither their headers nor a layout says that they are a pair, ask the user.
    """
    low, high = pair.columns
    shares_ends = not set(low.sizes.values()).isdisjoint(high.sizes.values())
    if layout is None and not pair.is_named:
        raise _pair_question(sheet, pair, shares_ends)

    name = pair.low.input_name
    if name == NAMELESS:
        name = pair.high.input_name
    lows = [_as_condition(pair.low.sign, cell) for cell in low.cells]
    highs = [_as_condition(pair.high.sign, cell) for cell in high.cells]
    # If the highest range ends in words, such as `en meer`, it has no upper end.
    for group in groups_of(without(sheet.conditions, low, high), len(highs)):
        top_row = max(group, key=lambda row: low.sizes.get(low.cells[row], -inf))
        if len(group) > 1 and not any(map(str.isdigit, highs[top_row])):
            highs[top_row] = ""
    ranges = replace(low, name=name, cells=_all_of(lows, highs))
    columns = [ranges if c is low else c for c in without(sheet.columns, high)]

    low_end = f"{name} {pair.low.sign} {low.name!r}"
    high_end = f"{name} {pair.high.sign} {high.name!r}"
    explanations = [f"Two columns give the input {name!r}: {low_end} and {high_end}."]
    includes_both_ends = (pair.low.sign, pair.high.sign) == (">=", "<=")
    if shares_ends and includes_both_ends and not layout:
        explanations.append(_FIRST_ROW_WINS)
    return sheet.read_as(columns, *explanations)


def _pair_question(sheet: Sheet, pair: Pair, shares_ends: bool) -> Question:
    """Return the question whether two columns are the ends of ranges, or two inputs.

    `shares_ends` says that some range starts at the very number where one ends.
    """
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
    """Return the two answers to which of `0-5` and `5-10` takes the 5."""
    return [
        Alternative(
            f"{opening}a shared end goes to the range that {verb} there",
            {"layout": layout},
        )
        for layout, verb in _VERB_OF.items()
    ]


def _as_condition(sign: str, cell: str) -> str:
    """Add the sign to a limit: `5` gives `>=5`, `>5` stays, and `no limit` gives ""."""
    if is_open(cell):
        return ""
    return cell if is_band(cell) else sign + cell


def _all_of(first: Sequence[str], second: Sequence[str]) -> list[str]:
    """Join two columns' conditions row by row: `>=1` and `<5` give `>=1 and <5`."""
    joined = []
    for cells in zip(first, second):
        conditions = [cell for cell in cells if cell and not is_anything(cell)]
        joined.append(" and ".join(conditions) or "*")
    return joined


def with_namesakes_joined(sheet: Sheet) -> Sheet:
    """Join the columns of conditions that have the same name, so that both must hold.

    It is an error for a result to share its name with another column.
    """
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
    """Whether the other column's brackets are nested within this column's.

    For example, each date of `valid from` may have several rows of `max kg`. The outer
    column repeats every cell, and has fewer different ones, or as many and comes first.
    """
    rank = len(column.distinct), column.position
    other_rank = len(other.distinct), other.position
    repeats_every_cell = min(Counter(column.cells).values()) > 1
    return rank < other_rank and repeats_every_cell


def _one_sided_limits(column: SheetColumn, reading: Reading) -> dict[str, Limit]:
    """Return the limit of each cell that has just one, as `<5` and `5` have.

    A bare value gets the sign `=`. Ranges, lists and wildcards are left out.
    """
    reader = BandReader(column.name, reading.decimal or ".")
    limit_of = {}
    for cell in column.distinct:
        if is_open(cell):
            continue
        cell_limits = [limit for band in reader.bands(cell) for limit in band]
        if len(cell_limits) == 1:
            limit_of[cell] = cell_limits[0]
    return limit_of


def _bracket_cells(
    column: SheetColumn, sign: str, grouping: Sequence[SheetColumn], reading: Reading
) -> list[str]:
    """Return the column's cells, with each limit as a bracket that reaches the next.

    With the sign `>=`, the cells `0, 10` give `>=0 and <10, >=10`. The next limit is
    sought among the rows that have the same cells in `grouping`.
    """
    is_lower = sign.startswith(">")
    limit_of = {}
    for cell, limit in _one_sided_limits(column, reading).items():
        if limit.sign == "=":
            limit_of[cell] = Limit(sign, limit.text)
        elif limit.sign[0] == sign[0]:  # They point the same way, as `>` and `>=` do.
            limit_of[cell] = limit
    cell_of_text = {limit.text: cell for cell, limit in limit_of.items()}
    _, number_of = read_values(column, cell_of_text, reading)

    brackets = [_as_condition(sign, cell) or "*" for cell in column.cells]
    for group in groups_of(grouping, len(brackets)):
        cells = [column.cells[row] for row in group]
        loosest_first = sorted(
            {limit_of[cell] for cell in cells if cell in limit_of},
            key=lambda limit: (number_of[limit.text], limit),
            reverse=not is_lower,
        )
        next_stricter = dict(pairwise(loosest_first))
        for row, cell in zip(group, cells):
            own = limit_of.get(cell)
            if own in next_stricter:
                other_end = _negation(next_stricter[own])
                brackets[row] = f"{own.sign}{own.text} and {other_end}"
            elif loosest_first and _is_last_bracket(cell, is_lower):
                brackets[row] = _negation(loosest_first[0])
    return brackets


def _is_last_bracket(cell: str, is_lower: bool) -> bool:
    """Whether a cell stands for all values outside the brackets, as `no limit` does.

    Among upper limits, as in `5, 10, heavier`, any word but a wildcard does.
    """
    is_word = not is_anything(cell) and not any(map(str.isdigit, cell))
    return says_no_limit(cell) or (is_word and not is_lower)


def _negation(limit: Limit) -> str:
    """Return the opposite comparison, such as `<5` for `>=5`."""
    return _OPPOSITE[limit.sign] + limit.text


def _with_order_settled(
    sheet: Sheet, column: SheetColumn, reading: Reading, layout: str | None
) -> SheetColumn:
    """Settle which row wins where a column's bands overlap, or else ask the user.

    Comparisons that point one way, such as `>=0, >=100`, become brackets if the layout
    says so. Then the ends that ranges share are settled.
    """
    if sheet.is_literal:  # The user has asked for the rows as they stand.
        return column

    others = without(sheet.conditions, column)
    if fitting_layout := _layout_of_comparisons(column, reading):
        if layout is None:
            _refuse_loosest_first(column, others, fitting_layout)
        elif layout == fitting_layout:
            cells = _bracket_cells(column, _SIGN_OF[layout], others, reading)
            column = replace(column, cells=cells)
    return _with_shared_ends_settled(sheet, column, reading, layout)


def _layout_of_comparisons(column: SheetColumn, reading: Reading) -> str | None:
    """Return `from` for cells such as `>=2, >=5`, `up-to` for `<=2, <=5`, or else None.

    One cell may point the other way, to take what the others leave, as `<2` would.
    """
    sides = [limit.sign[0] for limit in _one_sided_limits(column, reading).values()]
    n_lower, n_upper = sides.count(">"), sides.count("<")
    are_comparisons = n_lower + n_upper == len(column.distinct)
    if not are_comparisons or n_lower == n_upper or min(n_lower, n_upper) > 1:
        return None
    return "from" if n_lower > n_upper else "up-to"


def _refuse_loosest_first(
    column: SheetColumn, others: Sequence[SheetColumn], layout: str
) -> None:
    """Ask about comparisons such as `0+` and then `100+`, where the first hides the next.

    Only rows that have the same cells in the `others` columns are compared.
    """
    for group in groups_of(others, len(column.cells)):
        for earlier, later in pairwise(group):
            outer, inner = span_of(column.cells[earlier]), span_of(column.cells[later])
            if not outer or not inner or outer == inner:
                continue
            if outer.low <= inner.low and inner.high <= outer.high:
                raise column.question(
                    column.cells[later],
                    f"can never apply, since row {column.rows[earlier]} fits first.",
                    Alternative(
                        f"each cell {_VERB_OF[layout]} a bracket", {"layout": layout}
                    ),
                    Alternative("the first row that fits wins", {"method": "table"}),
                )


def _with_shared_ends_settled(
    sheet: Sheet, column: SheetColumn, reading: Reading, layout: str | None
) -> SheetColumn:
    """Give an end that two ranges share, as in `0-5, 5-10`, to the one `layout` says.

    Without a layout the first row takes it. The user is asked if that is the upper range,
    or if only the upper one says that it has the end, as in `0-5, 5+`.
    """
    reader = BandReader(column.name, reading.decimal or ".")
    cells = list(column.cells)
    others = without(sheet.conditions, column)
    for lower_row, upper_row in _adjoining_rows(column, others):
        lower_bands = reader.bands(cells[lower_row])
        upper_bands = reader.bands(cells[upper_row])
        if len(lower_bands) != 1 or len(upper_bands) != 1:
            continue
        lower, upper = lower_bands[0], upper_bands[0]
        lower_takes_end = any(limit.sign == "<=" for limit in lower)
        upper_takes_end = any(limit.sign == ">=" for limit in upper)
        if not (lower_takes_end and upper_takes_end):
            continue

        upper_claims_end = len(upper) == 1 or _STATED_START.search(cells[upper_row])
        lower_claims_end = len(lower) == 1 or _STATED_END.search(cells[lower_row])
        if layout == "from":
            cells[lower_row] = _with_sign_replaced(lower, "<=", "<")
        elif layout == "up-to":
            cells[upper_row] = _with_sign_replaced(upper, ">=", ">")
        elif upper_row < lower_row or (upper_claims_end and not lower_claims_end):
            doubt = f"starts where the range of row {column.rows[lower_row]} ends."
            raise column.question(cells[upper_row], doubt, *_shared_end_choices())
    return replace(column, cells=cells)


def _adjoining_rows(
    column: SheetColumn, others: Sequence[SheetColumn]
) -> list[tuple[int, int]]:
    """Return the pairs of row indexes where one range ends and the next starts.

    The two rows have cells such as `0-5` and `5-10`, and agree in the `others` columns.
    """
    pairs = []
    for group in groups_of(others, len(column.cells)):
        ranges = {}
        for row in group:
            span = span_of(column.cells[row])
            if span and span.low < span.high:
                ranges[row] = span
        row_starting_at = {span.low: row for row, span in ranges.items()}
        for row, span in ranges.items():
            if span.high in row_starting_at:
                pairs.append((row, row_starting_at[span.high]))
    return pairs


def _with_sign_replaced(band: Sequence[Limit], old: str, new: str) -> str:
    """Write the band as a cell, such as `>=0 and <5`, with one sign changed."""
    return " and ".join((new if sign == old else sign) + text for sign, text in band)
