"""Looking two splits ahead, for a column that tells little alone and much with another.

In XOR neither column gains anything by itself. So each column is imagined with a branch for
each of its values, and in each branch a second split on the best other column, its *partner*.
That takes a table of every pair of columns, so the rows, columns and values are all limited.

A *level* is the nodes at one depth. A *code* or *value* is a category's index or a
number's bin. `criterion.bits` turns a gain into bits of evidence, and `bic_penalty` is
the bits that one more split must earn.

Brackets give an array's axes. `sums` [statistic, ...] total the labels of some rows: the
weight of each class, or for amounts the weight, the total and the total of squares.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from id3gen.arrays import Array
from id3gen.learn.bias import LENIENCE, ROWS_FOR_A_SHARE
from id3gen.learn.counting import Level, tabulate
from id3gen.learn.criterion import Criterion, Variance, leftmost_best
from id3gen.learn.examples import Examples
from id3gen.learn.responses import Responses, Vectors
from id3gen.learn.search import Candidates, LevelSplits, Splitter
from id3gen.parallel import parallel_map
from id3gen.read.arrays import narrow

LEAST_SAMPLE = 1_000
"""A node looks ahead on about this many rows at least, which show any strong pattern."""
MOST_VALUES = 16
"""Categories with more values would leave too few rows in each cell of a pair's table."""

# Numbers are put in this many bins, for the same reason.
_BINS = 8
# The time grows as the square of the columns, so only this many are paired.
_MOST_COLUMNS = 32
# The root is only one node, and a miss there loses the whole pattern.
_MOST_COLUMNS_AT_ROOT = 100
# Each free number gains 0.72 bits by chance on average, and is charged well above that.
_BITS_FOR_A_FREE_NUMBER = 1.2


class _Outlook(NamedTuple):
    """What splitting on each column would lead to. All are [column, node]."""

    bits: Array
    """The net gain of a branch for each value, and then of the best split in each branch."""
    value: Array
    """The value in whose branch that second split gains most."""
    partner: Array
    """The column of that second split."""


def has_enough_rows(splitter: Splitter, level: Level) -> Array:
    """Return for each node whether its sample would have enough rows of each class."""
    rows = np.minimum(splitter.criterion.weight(level.sums), LEAST_SAMPLE)
    n_classes = splitter.criterion.freedom(level.sums) + 1
    return np.asarray(rows >= ROWS_FOR_A_SHARE * n_classes)


def improved(
    splits: LevelSplits,
    splitter: Splitter,
    level: Level,
    candidates: Candidates,
    looks_ahead: Array,
    shared_rows: int,
) -> LevelSplits:
    """Return the splits, replacing those for which looking ahead finds a better column.

    `looks_ahead` [node] marks the nodes to try, which share a sample of about `shared_rows`
    rows. The best column's outlook must beat that of the *greedy* one, which is in `splits`.
    """
    paired = _columns_to_pair(splitter.examples, candidates.gain, level.depth)
    if len(paired) < 2:
        return splits
    most_rows = max(shared_rows // int(looks_ahead.sum()), LEAST_SAMPLE)
    sample = level.sample(splitter.examples, most_rows).select(looks_ahead)
    outlook = _outlook(splitter.examples, splitter.criterion, sample, paired)
    best, nodes = leftmost_best(outlook.bits, 1e-6), np.arange(sample.size)

    greedy, penalty = splits.column[looks_ahead], splitter.bic_penalty(sample.sums)
    to_beat = np.maximum(outlook.bits[greedy, nodes], 0) + LENIENCE * penalty
    # A greedy column that was not paired has no outlook to compare, so it stays.
    to_beat[~np.isin(greedy, paired)] = np.inf
    # With no greedy split to replace, both splits of the pair must be paid for.
    to_beat[greedy < 0] = 2 * penalty[greedy < 0]
    wins = outlook.bits[best, nodes] > to_beat
    if not wins.any():
        return splits

    is_changed = looks_ahead.copy()
    is_changed[looks_ahead] = wins
    part, column, nodes = level.select(is_changed), best[wins], nodes[wins]
    value, partner = outlook.value[column, nodes], outlook.partner[column, nodes]
    scores = _likeness(splitter, part, column, value, partner)
    return splits.with_part(is_changed, part, _split_by(scores, splitter, part, column))


def _columns_to_pair(examples: Examples, gain: Array, depth: int) -> Array:
    """Return the columns to pair: those of most `gain` [column, node], up to a limit.

    Columns with too many categories are left out.
    """
    columns = np.flatnonzero(examples.is_numeric | (examples.sizes <= MOST_VALUES))
    total_gain = np.maximum(gain[columns], 0).sum(axis=1).round(6)
    most = _MOST_COLUMNS_AT_ROOT if depth == 0 else _MOST_COLUMNS
    return np.sort(columns[np.argsort(-total_gain, kind="stable")[:most]])


def _outlook(
    examples: Examples, criterion: Criterion, level: Level, columns: Array
) -> _Outlook:
    """Score each of `columns` at each node by two splits: on it, and then on a partner.

    Any other column gets minus infinity. The work is done with the columns of most values
    first, and the results are then put back in the table's order.
    """
    codes = _coarse_codes(examples, columns[:, None], level)
    widest_first = np.argsort(-codes.max(axis=1).astype(np.intp), kind="stable")
    sums, pair_gain, n_branches = _pair_gains(criterion, level, codes[widest_first])
    occurs = criterion.weight(sums) > 0
    branch_charge = _BITS_FOR_A_FREE_NUMBER * criterion.freedom(level.sums)

    # A second split pays for its branches, and for naming its column.
    pair_bits = criterion.bits(pair_gain, sums) - branch_charge * (n_branches - 1.0)
    second_bits = np.maximum(pair_bits.max(axis=0) - np.log2(len(columns)), 0)
    second_bits[~occurs] = 0
    first_gain = criterion.purity(sums).sum(axis=1) - criterion.purity(level.sums)
    bits = criterion.bits(first_gain, level.sums) + second_bits.sum(axis=1)
    bits -= branch_charge * (occurs.sum(axis=1) - 1)
    if examples.design_effects is not None:
        # Two columns that describe a customer would only pick customers out.
        bits /= examples.design_effects[columns[widest_first], None]

    # Rounding, and the table's own order of the partners, settle ties alike everywhere.
    value = second_bits.round(6).argmax(axis=1)
    # [partner, column, node]: each second split's bits, in the branch of that value.
    by_partner = np.take_along_axis(pair_bits, value[None, :, None], axis=2)[:, :, 0]
    partner = columns[by_partner[np.argsort(widest_first)].round(6).argmax(axis=0)]

    def for_all_columns(found: Array, default: float) -> Array:
        full = np.full((examples.n_columns, level.size), default)
        full[columns[widest_first]] = found
        return full

    return _Outlook(
        bits=for_all_columns(bits, -np.inf),
        value=for_all_columns(value, 0),
        partner=for_all_columns(partner, 0),
    )


def _pair_gains(
    criterion: Criterion, level: Level, codes: Array
) -> tuple[Array, Array, Array]:
    """Count every pair of `codes` [column, row], whose widest columns come first.

    Return the sums [statistic, column, value, node], and then the gain and the branches
    [partner, column, value, node] of splitting each value's rows by the partner's values.
    """
    widths = (codes.max(axis=1).astype(np.intp) + 1).tolist()
    most_keys = widths[0] * level.size
    nodes = narrow(level.nodes, most_keys)
    keys = codes.astype(nodes.dtype) * level.size + nodes  # A value at a node.
    sums = tabulate(level.responses, np.zeros_like(nodes), keys, 1, most_keys)
    sums = sums.reshape(len(sums), len(codes), widths[0], level.size)
    purity = criterion.purity(sums)

    gain = np.zeros((len(codes), *purity.shape))
    n_branches = np.ones(gain.shape, np.uint8)
    responses = level.responses.only(criterion.searched)

    def pair_with_later_columns(column: int) -> None:
        """Fill in the pairs of this column with each later one, both ways round."""
        later = slice(column + 1, None)
        width, later_width = widths[column], widths[column + 1]
        n_keys = later_width * level.size
        cells = tabulate(responses, codes[column], keys[later], width, n_keys)
        # These are [later column, this column's value, the later one's value, node].
        cells = cells.reshape(len(cells), -1, width, later_width, level.size)
        cell_purity, occurs = criterion.purity(cells), criterion.weight(cells) > 0

        as_partner = column, later, slice(later_width)
        gain[as_partner] = cell_purity.sum(axis=1) - purity[later, :later_width]
        n_branches[as_partner] = occurs.sum(axis=1, dtype=np.uint8)
        as_first = later, column, slice(width)
        gain[as_first] = cell_purity.sum(axis=2) - purity[column, :width]
        n_branches[as_first] = occurs.sum(axis=2, dtype=np.uint8)

    parallel_map(pair_with_later_columns, range(len(codes) - 1), keys.size // 2)
    return sums, gain, n_branches


def _likeness(
    splitter: Splitter, level: Level, column: Array, value: Array, partner: Array
) -> Vectors:
    """Return each row's weight, and a score of how typical its label is of `value`'s rows.

    `column`, `value` and `partner` are [node]. The column may have no effect of its own
    to choose a split by. But among a node's rows that share a value of the partner, which
    are a *stratum*, its values do differ in their labels. So a row scores high if, in its
    stratum, its label is commoner with `value` than without.
    """
    criterion = splitter.criterion
    pair = np.array([column, partner])
    codes, partner_codes = _coarse_codes(splitter.examples, pair, level)
    responses = level.responses.only(criterion.searched)
    strata = level.nodes * (MOST_VALUES + 1) + partner_codes
    n_strata = level.size * (MOST_VALUES + 1)
    has_value = codes == value.take(level.nodes)
    # The rows with the value are added up under a second set of keys, after the others.
    keys = np.where(has_value, strata + n_strata, strata)
    without_value, with_value = np.hsplit(responses.add_up(keys, 2 * n_strata), 2)
    sums = without_value + with_value

    # [statistic, stratum]: how much more of it the rows with the value have than usual.
    weight = np.maximum(criterion.weight(sums), 1e-300)
    usual = sums / weight
    contrast = (with_value - usual * criterion.weight(with_value)) / weight
    # Centre the scores, so that a stratum's average row scores 0. `is_weight` is 1 for the
    # statistics that add up to a row's weight: every class, or an amount's first.
    is_weight = criterion.weight(np.eye(len(sums)))[:, None]
    contrast -= is_weight * (usual * contrast).sum(axis=0)
    row_weights = responses.dot(is_weight, np.zeros(1, np.intp))
    return Vectors(np.array([row_weights, responses.dot(contrast, strata)]))


def _split_by(
    scores: Responses, splitter: Splitter, level: Level, column: Array
) -> LevelSplits:
    """Split each node on its column, where that best parts high scores from low ones."""
    level = level.with_responses(scores)
    finder = replace(splitter.finder, criterion=Variance())
    splitter = replace(splitter, finder=finder, is_penalised=False, directions={})
    candidates = splitter.candidates(level, splitter.blocks_of(column))
    can_split = candidates.gain[column, np.arange(level.size)] > -np.inf
    reason = "it gains most together with the splits below it"
    return splitter.split(level, candidates, np.where(can_split, column, -1), reason)


def _coarse_codes(examples: Examples, columns: Array, level: Level) -> Array:
    """Return the level's codes [column, row], with numbers merged into `_BINS` bins.

    `columns` is [column, 1], or [column, node] if each node has its own.
    """
    codes = examples.codes_at(columns, level.rows, level.nodes)
    sizes = examples.sizes[columns]
    new_sizes = np.where(examples.is_numeric[columns], np.minimum(sizes, _BINS), sizes)
    if (new_sizes == sizes).all():
        return codes
    differs_by_node = columns.shape[1] > 1
    if differs_by_node:
        sizes = sizes.take(level.nodes, axis=1)
        new_sizes = new_sizes.take(level.nodes, axis=1)
    return narrow(codes * new_sizes // np.maximum(sizes, 1), MOST_VALUES)
