"""Finding a column of numbers that only steps, as the limits of a rate card do.

    year  income  rate       Within each year no income comes twice, and as it rises the
    2023  0       0.10       rate moves one way. In a sample, the other columns would
    2023  9000    0.20       wander up and down.
    2024  0       0.12
    2024  9500    0.22

A column's `sizes` map its bare numbers to floats. *Counts* are numbers such as 1, 2, 3.
A *run* is the rows of one group, such as a year's, in the order of the stepping column.
Neither the order of the rows nor how round a number is makes any difference.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations, groupby, pairwise
from math import inf
from typing import TypeVar

from id3gen.sheets.limits import holds_counts, holds_years, speaks_of_limits
from id3gen.sheets.sheet import SheetColumn, groups_of, repeated_rows, without

# A courier's list may have a price for every pound up to this many.
_MOST_STEPS = 150
# A few steps of one result may go up and down, as a day's tariffs do.
_MOST_WANDERING_STEPS = 12
_FEWEST_STEPS_OF_A_GRID = 4
# A card is seldom grouped by more columns than this.
_MOST_GROUPING = 4
# A card may break its pattern in a few groups, or give some neighbours one result.
_MOSTLY = 0.7
# A sample's pairs of rows often agree in their course by chance, so more must.
_NEARLY_ALL = 0.9

Item = TypeVar("Item")
Columns = Sequence[SheetColumn]
Run = list[int]
"""The indexes of a run's rows."""


def stepping_column(columns: Columns) -> SheetColumn | None:
    """Return the first column whose numbers step as a rate card's limits do, or None."""
    # Only a column whose values come twice on average can group the rows.
    repeating = [c for c in columns if 1 < len(c.distinct) <= (len(c.cells) + 1) / 2]
    for column in columns[:-1]:
        if holds_years(column) and column not in repeating:
            break  # It is a time series.
        is_text_or_flag = set(column.sizes.values()) <= {0, 1}
        if is_text_or_flag or holds_years(column):
            continue
        if _is_two_examples(column, columns[-1]):
            continue
        sizes = [column.sizes.get(cell, inf) for cell in column.cells]
        later = columns[columns.index(column) + 1 :]
        for grouping in _groupings(column, without(repeating, column)):
            groups = groups_of(grouping, len(sizes))
            runs = [sorted(group, key=sizes.__getitem__) for group in groups]
            if _are_steps(column, runs, without(columns, column, *grouping), later):
                return column
        # Numbers to the left of a card's limits can only group the rows or count them.
        if column not in repeating and not holds_counts(column):
            break
    return None


def _is_two_examples(column: SheetColumn, last: SheetColumn) -> bool:
    """Whether the table is like `10, no` and `20, yes`, which are examples to learn from.

    A card so small would have an open end, a zero, or a header such as `max kg`.
    """
    has_two_numbers = len(column.distinct) == len(column.sizes) == 2
    has_two_classes = len(last.distinct) == 2 and all(last.cells) and not last.sizes
    is_card = 0 in column.sizes.values() or speaks_of_limits(column)
    return has_two_numbers and has_two_classes and not is_card


def _groupings(column: SheetColumn, repeating: Columns) -> Iterator[Columns]:
    """Yield each set of repeating columns in whose groups `column` never repeats."""
    # A column that counts 1, 2, 3 down the whole table would fit any grouping.
    numbers_rows = holds_counts(column) and not repeated_rows([column])
    candidates = [] if numbers_rows else repeating[: _MOST_GROUPING + 2]
    for size in range(_MOST_GROUPING + 1):
        for grouping in combinations(candidates, size):
            if not repeated_rows([column, *grouping]):
                yield grouping


def _are_steps(
    column: SheetColumn, runs: Sequence[Run], others: Columns, later: Columns
) -> bool:
    """Whether the other columns follow `column` through its runs, as a card's results do.

    `others` are all but `column` and its grouping, and `later` are those to its right.
    One of the later ones must change at most steps, and the others must move steadily.
    """
    lengths = [len(run) for run in runs]
    longest = max(lengths)
    has_many_lone_rows = lengths.count(1) > (1 - _MOSTLY) * sum(lengths)
    if has_many_lone_rows or longest > _MOST_STEPS:
        return False
    # Words with blanks among them are remarks, unless only a last row of totals is blank.
    others = [c for c in others if c.is_numeric or all(c.cells[:-1])]
    n_numeric = sum(other.is_numeric for other in others)
    # Over very few steps, even many columns of measurements may all look steady.
    if longest < _FEWEST_STEPS_OF_A_GRID and n_numeric > longest + 1:
        return False
    if not any(_changes(other, runs) for other in others if other in later):
        return False

    # If the last column changes, it is surely a result. Numbers may then turn once, as
    # a price that falls and rises again does.
    most_turns = 1 if _changes(others[-1], runs) else 0
    n_wandering = sum(not _is_steady(other, runs, most_turns) for other in others)
    has_one_result = n_numeric <= 1 and len(others) <= 2
    if n_wandering == 1 and has_one_result:
        return _may_wander(column, lengths)
    return n_wandering == 0


def _may_wander(column: SheetColumn, lengths: Sequence[int]) -> bool:
    """Whether the steps are so regular that their result may go up and down.

    That is so where every run has the same few whole numbers, other than 1, 2, 3.
    """
    are_few = max(lengths) == min(lengths) <= _MOST_WANDERING_STEPS
    are_whole = all(size.is_integer() for size in column.sizes.values())
    return are_few and are_whole and not holds_counts(column)


def _changes(column: SheetColumn, runs: Sequence[Run]) -> bool:
    """Whether most rows have another cell than the row before them in their run."""
    cells = column.cells
    changes = [cells[a] != cells[b] for run in runs for a, b in pairwise(run)]
    return sum(changes) >= _MOSTLY * len(changes)


def _is_steady(column: SheetColumn, runs: Sequence[Run], most_turns: int) -> bool:
    """Whether a column moves in the same simple way in all the runs.

    Names must keep one order, and never come back. Numbers must rise and fall alike in
    nearly all runs, and change direction at most `most_turns` times.
    """
    # A walk is a run's cells in order, without repeats of the cell before.
    walks = [_merged(column.cells[row] for row in run) for run in runs]
    if not column.is_numeric:
        moves = {move for walk in walks for move in pairwise(walk)}
        comes_back = any(len(set(walk)) < len(walk) for walk in walks)
        return not comes_back and moves.isdisjoint((b, a) for a, b in moves)

    # A course says whether each stretch rises, so a valley is (False, True).
    courses: Counter[tuple[bool, ...]] = Counter()
    for walk in walks:
        sizes = [column.sizes[cell] for cell in walk if cell in column.sizes]
        if len(sizes) > 1:
            courses[_merged(a < b for a, b in pairwise(sizes))] += 1
    counts = [n for course, n in courses.items() if len(course) <= most_turns + 1]
    return max(counts, default=0) >= _NEARLY_ALL * courses.total()


def _merged(items: Iterable[Item]) -> tuple[Item, ...]:
    """Return the items with equal neighbours merged, so `a a b a` gives `a b a`."""
    return tuple(item for item, _ in groupby(items))
