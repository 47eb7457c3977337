"""Telling a list of cases, which a tree should reproduce, from a sample to generalise.

Only rows that never contradict each other can be such a list. But a few rows of noise
seldom do that either, so a table must also show a sign that chance would rarely give.

A *case* is one combination of the columns' values, however many rows repeat it.
"""

import math
from dataclasses import replace
from itertools import pairwise

import numpy as np

from id3gen.learn.bias import selection_bits
from id3gen.learn.method import grown
from id3gen.options import Settings
from id3gen.schema.table import SMALL_TABLE, Feature, Table

# A textbook's example, which is to be worked by hand, has no more rows than this.
_TEXTBOOK_ROWS = 20
# Nor has it more cells, since it must fit on a page.
_TEXTBOOK_CELLS = 250
# A sign counts if noise would show it less often than this.
_UNLIKELY = 0.005


def is_list_of_cases(table: Table) -> bool:
    """Whether the table lists cases to reproduce, and is not a sample.

    No two rows may contradict each other. A large table must also hold every combination
    of its values. A small one must be of a textbook's size, or have repeats that agree
    too well for noise, or follow a few rules exactly.
    """
    n_rows = max(table.n_rows, len(table.labels))
    if n_rows > SMALL_TABLE:
        n_full = _n_combinations(table)
        return n_full <= len(table.labels) and _n_cases(table) == n_full
    n_cases = _n_cases(table)
    has_contradiction = n_cases == 0
    if has_contradiction:
        return False

    fits_a_page = n_cases * len(table.features) <= _TEXTBOOK_CELLS
    if fits_a_page and n_rows <= _TEXTBOOK_ROWS:
        return True
    n_possible = _possible_cases(table, n_cases)
    is_short = fits_a_page and n_cases <= _TEXTBOOK_ROWS
    # A look-up table lists more of its possible cases than a sample could without repeats.
    chance_of_no_repeat = math.exp(-math.comb(n_cases, 2) / n_possible)
    may_be_a_list = is_short or chance_of_no_repeat < _UNLIKELY
    if may_be_a_list and _chance_of_agreeing(table, n_cases, n_possible) < _UNLIKELY:
        return True
    return fits_a_page and _follows_a_few_rules(table)


def _n_cases(table: Table) -> int:
    """Return the number of cases, or 0 if two rows of one case have different labels."""
    cases = table.row_groups()  # [row]: the number of its case.
    label_of = np.zeros(cases.max() + 1, table.labels.dtype)
    # Each case keeps one label, which all its rows must have.
    label_of[cases] = table.labels
    return len(label_of) if (label_of[cases] == table.labels).all() else 0


def _n_combinations(table: Table) -> float:
    """Return the number of combinations of the columns' values.

    It is infinite if they outnumber the rows, or if fewer than two columns vary.
    """
    # The first few rows rule most tables out, before any whole column is sorted.
    for rows in (slice(math.isqrt(len(table.labels))), slice(None)):
        sizes = []
        for feature in table.features:
            sizes.append(len(np.unique(feature.inputs()[rows])))
            if math.prod(sizes) > len(table.labels):
                return math.inf
    n_varying = sum(size > 1 for size in sizes)
    return math.prod(sizes) if n_varying > 1 else math.inf


def _possible_cases(table: Table, n_cases: int) -> float:
    """Return how many cases the key columns' values could make.

    Columns are tried in turn, categories first and those of most values first. One is a
    key if it tells apart some rows that the earlier keys do not.
    """
    keys: list[Feature] = []
    n_groups = 1
    for feature in sorted(table.features, key=lambda f: (f.column.is_numeric, -f.size)):
        with_it = replace(table, features=(*keys, feature)).row_groups().max() + 1
        if with_it > n_groups:
            keys.append(feature)
            n_groups = with_it
    return math.prod(_possible_values(key, n_cases) for key in keys)


def _possible_values(feature: Feature, n_cases: int) -> float:
    """Return how many values a column could have: usually just those that it has.

    Numbers that hardly repeat could be any in their range, at their smallest spacing. So
    10, 20 and 50 give 5.
    """
    values = np.unique(feature.inputs())
    if not feature.column.is_numeric or len(values) <= max(n_cases / 2, 2):
        return len(values)
    numbers = values[np.isfinite(values)].tolist()
    steps = [high - low for low, high in pairwise(numbers)]
    return float(1 + sum(steps) / min(steps, default=1))


def _chance_of_agreeing(table: Table, n_cases: int, n_possible: float) -> float:
    """Return the chance that a sample of noise has this many repeats, and all agree.

    Among `n_possible` cases, the number of pairs of rows that are the same case follows a
    Poisson distribution. `agreement` is the chance that two random rows share a label.
    """
    n_rows = max(table.n_rows, len(table.labels))
    repeats = n_rows - n_cases
    n_pairs = n_rows * (n_rows - 1) / 2
    expected = n_pairs / n_possible
    _, label_counts = np.unique(table.labels, return_counts=True)
    agreement = float(np.sum((label_counts / label_counts.sum()) ** 2))
    # This is Poisson's chance of so many repeats, times `agreement` for each of them.
    chance = math.exp(-expected) * (expected * agreement) ** repeats
    return float(chance / math.gamma(repeats + 1))


def _follows_a_few_rules(table: Table) -> bool:
    """Whether a pruned tree fits every row, with fewer splits than noise would take."""
    model = grown(table, Settings("pruned")).model
    if model.training_score != 1:
        return False
    if not table.classes:
        return True
    # The labels' entropy must be well over what so many splits would explain of noise.
    label_bits = model.objective.impurity(model.training.sums)
    chance_bits = (model.n_leaves - 1) * selection_bits(len(table.features))
    return label_bits - chance_bits > -math.log2(_UNLIKELY)
