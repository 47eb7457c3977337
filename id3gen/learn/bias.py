"""Selection bias: a split that was the best of many looks better than it is.

Evidence is measured in bits. For classes, that is a split's gain times its node's rows.

Brackets give an array's axes. `sums` [statistic, ...] total the labels of some rows: the
weight of each class, or for amounts the weight, the total and the total of squares.
"""

import math

import numpy as np

from id3gen.arrays import Array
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
# A class is charged as if it had this many rows at least, or chance would pay for splits.
_FEWEST_CHARGED_ROWS = 32


def selection_bits(n_columns: int) -> float:
    """Return the bits that a table's best split gains when its labels are noise."""
    return math.log2(_TRIES_FOR_A_COLUMN * max(n_columns, 1))


def optimism(criterion: Criterion) -> float:
    """Return how many times its cost a leaf must save to be surely more than chance."""
    return _AMOUNTS_OPTIMISM if isinstance(criterion, Variance) else _CLASSES_OPTIMISM


def bic_penalty(
    criterion: Criterion, n_columns: int, sums: Array, fitting_share: float = 1.0
) -> Array:
    """Return for each node the bits that it takes to name a column and fit one more leaf.

    As in the Bayesian information criterion, each free parameter of the leaf takes half
    the logarithm of the rows. With many classes, a parameter rests only on two classes'
    rows. Only `fitting_share` of the bits for the parameters is charged.
    """
    rows = np.maximum(criterion.weight(sums), 1)
    freedom = criterion.freedom(sums)
    rows_of_two_classes = np.maximum(2 * rows / (freedom + 1), _FEWEST_CHARGED_ROWS)
    fitting_bits = freedom / 2 * np.log2(np.minimum(rows, rows_of_two_classes))
    return np.asarray(np.log2(max(n_columns, 1)) + fitting_share * fitting_bits)
