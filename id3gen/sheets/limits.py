"""Whether a column's bare numbers are limits, counts, codes, years or measurements.

A *limit* is one end of a range. A header may say so, as `max kg` does, or two columns'
cells may, as `0, 9` above `10, 19` do. A column's `sizes` map its numbers to floats.
"""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from math import inf
from typing import NamedTuple

from id3gen.sheets.grammar import Span
from id3gen.sheets.sheet import SheetColumn
from id3gen.sheets.words import is_value, size_of

# Words in a header that make its numbers limits, by the sign that they stand for.
_LIMIT_WORDS = {
    ">=": "(?:and|(?:at )?or) (?:above|over|more|up)|at least|from|min(?:imum)?|lower|low|start"
    "|von|ab|mindestens|untergrenze|下限|起始?|最[低小]|以上|>=|≥",
    "<=": "(?:and|(?:at )?or) (?:below|under|less)|up[ _-]?to|at most|(?:but )?not over|to|until"
    "|through|max(?:imum)?|upper|high|end|bis|höchstens|obergrenze|上限|截?止|结束|最[高大]|以下|<=|≤",
    ">": "over|above|more than|greater than|über|>",
    "<": "(?:but )?(?:under|below|less than)|unter|<",
}
_LIMIT_PATTERNS = {
    sign: re.compile(rf"(?i)(?<![a-z])(?:{words})(?: (?:bound|limit))?(?![a-z])")
    for sign, words in _LIMIT_WORDS.items()
}
_THRESHOLD = re.compile(
    r"(?i)threshold|cut-?off|bracket|limit|ceiling|grenze|阈值|限额"
)
# The input of columns that are called just `from` and `to`.
NAMELESS = "value"
# After a range that ends at 9, 9.9 or 9.99, the next may start at 10.
_STEPS_BETWEEN_RANGES = (0, 1, 0.1, 0.01, 0.001, 0.0001)
_YEARS = range(1900, 2100)
# A column of zones, months or sizes has no more different numbers than this.
_MOST_LEVELS = 12
_SHORTEST_CODE = 3
# A sheet with few groups pairs each end with about one start.
_SPANS_FOR_EACH_END = 1.5
# Fewer ranges than this may well lie apart by chance.
_FEWEST_DISJOINT_RANGES = 3


class LimitColumn(NamedTuple):
    """A column of bare numbers or dates, each of which limits an input."""

    column: SheetColumn
    sign: str
    input_name: str

    @property
    def is_lower(self) -> bool:
        return self.sign.startswith(">")


class Pair(NamedTuple):
    """Two columns that give the ends of one range in each row."""

    low: LimitColumn
    high: LimitColumn
    is_named: bool
    """Whether the headers say so, and not only the cells."""

    @property
    def columns(self) -> tuple[SheetColumn, SheetColumn]:
        return self.low.column, self.high.column


def named_limit(column: SheetColumn) -> LimitColumn | None:
    """Return the column as a limit if its header says which end it is, like `max kg`."""
    title = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", column.name)  # maxKg is two words.
    matches = {sign: p.search(title) for sign, p in _LIMIT_PATTERNS.items()}
    found = {sign: match for sign, match in matches.items() if match}
    if found and column.is_numeric:
        # The longest wording wins, so `not over` is not taken for `over`.
        sign = max(found, key=lambda sign: len(found[sign][0]))
        start, end = found[sign].span()
        name = _input_name(title[:start] + title[end:], column)
        return LimitColumn(column, sign, name)

    # A `threshold` whose last cell is blank has upper limits, and an open top range.
    if _THRESHOLD.search(title) and column.is_numeric and not column.cells[-1]:
        return LimitColumn(column, "<=", column.name)
    return None


def speaks_of_limits(column: SheetColumn) -> bool:
    return bool(_THRESHOLD.search(column.name) or named_limit(column))


def _input_name(rest: str, column: SheetColumn) -> str:
    """Name the input by what is left of a header without its word such as `max`."""
    name = re.sub(r"[(（] ?[)）]", "", rest)
    name = re.sub(r"([ _])[ _]+", r"\1", name).strip(" _-:.")
    # If at most a unit such as `(kg)` is left, the heading above the column names it.
    if not re.match(r"\w", name):
        group = column.group if column.group != column.name else ""
        name = f"{group} {name}".strip(" ()")
    return name or NAMELESS


def pairs_in(columns: Sequence[SheetColumn]) -> list[Pair]:
    """Return the pairs of columns whose headers, or else cells, show them as ranges."""
    pairs: list[Pair] = []
    limits = [limit for limit in map(named_limit, columns) if limit]
    for first, second in pairwise(limits):
        if not is_paired(first.column, pairs) and _name_one_input(first, second):
            low, high = (first, second) if first.is_lower else (second, first)
            # The ranges may count down, as in `from 100 to 92`.
            if are_ranges(high.column, low.column):
                smaller, larger = high.column, low.column
                low, high = low._replace(column=smaller), high._replace(column=larger)
            pairs.append(Pair(low, high, is_named=True))

    for left, right in pairwise(columns):
        is_taken = is_paired(left, pairs) or is_paired(right, pairs)
        if not is_taken and are_ranges(left, right):
            name = _shared_words(left, right)
            low, high = LimitColumn(left, ">=", name), LimitColumn(right, "<=", name)
            pairs.append(Pair(low, high, is_named=False))
    return pairs


def is_paired(column: SheetColumn, pairs: Sequence[Pair]) -> bool:
    return any(column in pair.columns for pair in pairs)


def _name_one_input(first: LimitColumn, second: LimitColumn) -> bool:
    """Whether two headers name opposite ends of one input, as `kg from` and `to` do."""
    if first.is_lower == second.is_lower:
        return False
    if first.input_name.lower() == second.input_name.lower():
        return True
    are_neighbours = second.column.position == first.column.position + 1
    return are_neighbours and NAMELESS in (first.input_name, second.input_name)


def _shared_words(left: SheetColumn, right: SheetColumn) -> str:
    """Name an input by two headers' shared words: `kg van` and `kg tot` give `kg`."""
    other_words = re.split(r"[ _]+", right.name)
    shared = [word for word in re.split(r"[ _]+", left.name) if word in other_words]
    has_word = any(word[:1].isalpha() for word in shared)
    return _input_name(" ".join(shared) if has_word else "", left)


def are_ranges(low: SheetColumn, high: SheetColumn) -> bool:
    """Whether two columns are the ends of ranges, which adjoin or else never overlap."""
    if not (low.is_numeric and high.is_numeric):
        return False
    cells = list(zip(low.cells, high.cells))
    # The first few rows rule out most columns of measurements, before all are parsed.
    mark = low.likely_mark
    for start, end in cells[:10]:
        are_values = is_value(start) and is_value(end)
        if are_values and size_of(start, mark) > size_of(end, mark):
            return False

    # A cell that is no number leaves its end open. A closed span has both its ends.
    spans = [Span(low.sizes.get(a, -inf), high.sizes.get(b, inf)) for a, b in cells]
    closed = {span for span in spans if span.low > -inf and span.high < inf}
    n_points = sum(start == end for start, end in closed)
    if any(start > end for start, end in closed) or n_points >= len(closed) / 2:
        return False

    are_disjoint = all(a.high < b.low for a, b in pairwise(sorted(closed)))
    if are_disjoint and len(closed) >= _FEWEST_DISJOINT_RANGES:
        return True
    return _adjoin(spans, n_closed=len(closed))


def _adjoin(spans: Sequence[Span], n_closed: int) -> bool:
    """Whether most spans start where another ends, as (0, 9) and (10, 19) do.

    `n_closed` is the number of different spans that have both their ends.
    """
    lowest = min(start for start, _ in spans)
    starts = Counter(start for start, _ in spans if start > lowest)
    for step in _STEPS_BETWEEN_RANGES:
        ends = Counter(round(end + step, 6) for _, end in spans)
        n_adjoining = (starts & ends).total()
        # In measured data an end goes with many starts, and many adjoin by chance.
        pairs_freely = n_closed > _SPANS_FOR_EACH_END * len(ends)
        least = 0.95 * starts.total() if pairs_freely else starts.total() / 2
        if n_adjoining > least and n_adjoining >= len(spans) / 3:
            return True
    return False


def holds_years(column: SheetColumn) -> bool:
    return bool(column.sizes) and all(size in _YEARS for size in column.sizes.values())


def holds_counts(column: SheetColumn) -> bool:
    """Whether its numbers are consecutive whole ones, as those of zones or rows are."""
    sizes = set(column.sizes.values())
    are_whole = bool(sizes) and all(size.is_integer() for size in sizes)
    return are_whole and max(sizes) - min(sizes) == len(sizes) - 1


def holds_codes(column: SheetColumn) -> bool:
    """Whether its numbers are whole ones of one length, as postcodes are."""
    # Any other number counts as of length 0, which is too short.
    lengths = {len(cell) if cell.isdecimal() else 0 for cell in column.sizes}
    return len(lengths) == 1 and min(lengths) >= _SHORTEST_CODE


def holds_labels(column: SheetColumn) -> bool:
    """Whether its numbers name things: a few zones, months or years, or codes."""
    if holds_counts(column) or holds_years(column):
        return len(column.sizes) == len(column.distinct) <= _MOST_LEVELS
    return holds_codes(column)


def holds_measurements(column: SheetColumn) -> bool:
    """Whether it has many bare numbers, which are no codes and do not count the rows."""
    is_many = len(column.distinct) > _MOST_LEVELS and column.is_numeric
    return is_many and not holds_codes(column) and not holds_counts(column)
