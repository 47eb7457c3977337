"""Making a column of many values, such as a customer or a product, earn its place.

With a few rows for each value, some list of values fits any labels. So each row is predicted
from the other rows of its value alone, in what a tree without such columns leaves unexplained.
The values that gain too little by that are *pooled*: the search sees them as one value.

A value's *code* is its index in its column, and the column's size is the code for a
missing value. A *member* is one code at one node, with the branch that it takes. Evidence
is measured in bits, and brackets give an array's axes.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from id3gen.arrays import Array
from id3gen.learn.bias import PRIOR_ROWS, ROWS_FOR_A_SHARE
from id3gen.learn.growing import GrownTree
from id3gen.learn.partition import Members
from id3gen.learn.responses import total_by
from id3gen.learn.search import Splitter

Pools = Mapping[int, Array]
"""For some columns, the codes that are searched as one value."""

# For up to this many values, the bits that list them are penalty enough.
_MANY_VALUES = 50


def weak_values(splitter: Splitter, leaves_by: Callable[[Splitter], Array]) -> Pools:
    """Return the codes to pool, for each column with many values and few rows of each.

    A value is pooled if it gains fewer bits than it takes to name it, unless the column's
    values gain enough together. `leaves_by` grows a tree and gives each row's leaf.
    """
    examples = splitter.examples
    has_many_values = ~examples.is_numeric & (examples.sizes > _MANY_VALUES)
    is_thin = has_many_values & (examples.sizes * ROWS_FOR_A_SHARE > examples.n_rows)
    thin = [c for c in np.flatnonzero(is_thin).tolist() if c != splitter.first]
    if not thin:
        return {}
    all_values = {column: np.arange(examples.sizes[column]) for column in thin}
    leaves = leaves_by(pooled(splitter, all_values))

    pools = {}
    for column, bits in _held_out_bits(splitter, leaves, thin).items():
        n_values = np.count_nonzero(bits)
        # It takes one bit to say which way a value goes, and more to pick it out.
        naming_bits = 1 + math.log2(n_values + 1)
        # Without the excess of its best values, the column may gain nothing.
        is_owed_to_a_few = np.minimum(bits, naming_bits).sum() <= 0
        all_earn_it = bits.sum() > n_values and not is_owed_to_a_few
        if not all_earn_it and (bits < naming_bits).any():
            pools[column] = np.flatnonzero(bits < naming_bits)
    return pools


def _held_out_bits(
    splitter: Splitter, leaves: Array, columns: list[int]
) -> dict[int, Array]:
    """Return for each column the leave-one-out evidence of each value, in bits [code].

    A row's *residual* is its label less the mean of its leaf in `leaves` [row]. A value
    gains as far as each of its rows' residuals is predicted by those of the others.
    """
    examples, criterion = splitter.examples, splitter.criterion
    # [statistic, row]: a row's weight in each class, or its weight and its weighted amount.
    labels = examples.responses.only(criterion.searched).as_matrix()
    weight, n_nodes = criterion.weight(labels), int(leaves.max()) + 1
    leaf_weight = total_by(leaves, weight, n_nodes).take(leaves)
    leaf_means = [
        total_by(leaves, s, n_nodes).take(leaves) / leaf_weight for s in labels
    ]
    residuals = labels - weight * np.array(leaf_means)
    squared_error = 1e-9 + float((residuals**2 / weight).sum())

    bits = {}
    for column in columns:
        codes, size = examples.codes[column], examples.sizes[column] + 1
        rows, saved = total_by(codes, weight, size), np.zeros(size)
        for residual in residuals:
            # An example may stand for several rows, and only one of them is held out.
            squares = total_by(codes, residual**2 / examples.each_count, size)
            total = total_by(codes, residual, size)
            saved += _saved_by_the_others(rows, total, squares)
        # As a column explains more, the noise that its evidence is measured in shrinks.
        noise = squared_error - np.clip(saved.sum(), 0, squared_error) / 2
        saved_if_present = saved[:-1]  # The last code is for missing values.
        gain_of_a_bit = 2 * math.log(2) * noise / weight.sum()
        bits[column] = saved_if_present / gain_of_a_bit
    return bits


def _saved_by_the_others(rows: Array, total: Array, squares: Array) -> Array:
    """Return the squared error that a value's rows save by the mean residual of the others.

    A residual r is predicted as p = (total - r) / divisor, which saves 2rp - p². Added up
    over the rows, that needs only their number, their total and the total of their squares.
    """
    divisor = rows - 1 + PRIOR_ROWS
    products = (total**2 - squares) / divisor
    predictions_squared = ((rows - 2) * total**2 + squares) / divisor**2
    return np.asarray(2 * products - predictions_squared)


def pooled(splitter: Splitter, pools: Pools) -> Splitter:
    """Return the splitter with the first code of each pool in place of the others."""
    if not pools:
        return splitter
    codes = splitter.examples.codes.copy()
    for column, pool in pools.items():
        codes[column, np.isin(codes[column], pool)] = pool[0]
    return replace(splitter, examples=replace(splitter.examples, codes=codes))


def unpooled(tree: GrownTree, pools: Pools, sizes: Array) -> GrownTree:
    """Undo `pooled` in a grown tree: list every code of a pool where its first one goes.

    The missing code joins them, unless the node has a branch for it already.
    """
    node, code, branch = tree.members
    parts = [tree.members]
    for column, pool in pools.items():
        is_of_column, missing_code = tree.column[node] == column, sizes[column]
        nodes_with_missing = node[is_of_column & (code == missing_code)]
        for member in np.flatnonzero(is_of_column & (code == pool[0])):
            added = pool[1:]
            if node[member] not in nodes_with_missing:
                # Unseen values will follow the missing code.
                added = np.append(added, missing_code)
            repeated = np.full(len(added), member)
            parts.append(Members(node[repeated], added, branch[repeated]))
    return replace(tree, members=Members.joined(parts))
