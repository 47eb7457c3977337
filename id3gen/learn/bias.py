"""Selection bias: a split that was the best of many looks better than it is.

Evidence is measured in bits. For classes, that is a split's gain times its node's rows.
"""

import math

from id3gen.learn.criterion import Criterion, Variance

STRONG_SHARE = 1 / 3
"""A split is strong, however few its rows, if it removes this share of their impurity."""
LENIENCE = 0.5
"""Growing asks for only this share of a split's usual price, as pruning or shrinking follows."""
ROWS_FOR_A_SHARE = 20
"""A class or a category needs this many rows to show its share."""
PRIOR_ROWS = 2
"""An estimate starts from this many rows that are as usual, so that none is certain."""

# A column's possible splits overlap, and count as about this many independent tries.
_TRIES_FOR_A_COLUMN = 12
# On the rows that chose it, a leaf can save this many times its cost by chance.
_CLASSES_OPTIMISM = 2.5
# It can save more for amounts, since they have outliers.
_AMOUNTS_OPTIMISM = 5


def selection_bits(n_columns: int) -> float:
    """Return the bits that a table's best split gains when its labels are noise."""
    return math.log2(_TRIES_FOR_A_COLUMN * max(n_columns, 1))


def optimism(criterion: Criterion) -> float:
    """Return how many times its cost a leaf must save to be surely more than chance."""
    return _AMOUNTS_OPTIMISM if isinstance(criterion, Variance) else _CLASSES_OPTIMISM
