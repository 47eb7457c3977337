"""Making the chosen splits of a level: the branch of each row, and what it tests."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from id3gen.learn.candidates import Scorer, Scores
from id3gen.learn.frontier import Frontier
from id3gen.learn.tally import tally
from id3gen.read.arrays import Array
from id3gen.schema.table import Feature


class Partition(NamedTuple):
    row_branch: Array
    branches: Array
    """How many each node has."""
    member_node: Array
    member_branch: Array
    member_code: Array
    """The codes that define each branch. For numbers: those beside the threshold, and
    the missing code."""


def _chosen_codes(
    frontier: Frontier, features: Sequence[Feature], chosen: Array
) -> Array:
    """Each row's code in the column that its node splits on."""
    used = np.unique(chosen)
    if len(used) == 1:
        return np.asarray(features[used[0]].codes.take(frontier.rows), np.int64)
    row_feature = chosen.astype(np.uint16).take(frontier.nodes)
    order = np.argsort(row_feature, kind="stable")
    ends = np.cumsum(np.bincount(row_feature)[used])
    codes = np.empty(len(order), np.int64)
    for index, places in zip(used, np.split(order, ends[:-1])):
        codes[places] = features[index].codes.take(frontier.rows.take(places))
    return codes


def _by_category(
    frontier: Frontier, codes: Array, sizes: Array, scorer: Scorer
) -> Partition:
    width = int(sizes.max()) + 1
    counted = tally(frontier, codes[None], np.array([width - 1]))
    branch = scorer.splitter(False)(counted, scorer.min_leaf).branch.astype(np.int64)
    cell_keys = counted.group * width + counted.code
    row_keys = frontier.nodes * width + codes
    if len(sizes) * width <= 4 * len(codes):
        table = np.zeros(len(sizes) * width, np.int64)
        table[cell_keys] = branch
        row_branch = table.take(row_keys)
    else:
        row_branch = branch[np.searchsorted(cell_keys, row_keys)]
    branches = np.maximum.reduceat(branch, counted.starts) + 1
    return Partition(row_branch, branches, counted.group, branch, counted.code)


def _by_number(
    frontier: Frontier,
    codes: Array,
    sizes: Array,
    window: tuple[Array, Array],
    scorer: Scorer,
) -> Partition:
    """Seek each node's threshold among the codes from `window[0]` up to `window[1]`."""
    nodes = frontier.nodes
    is_missing = codes == sizes.take(nodes)
    # All that lies below the window counts as one value, and so does all above.
    first, length = window[0] - 1, window[1] - window[0] + 1
    seen = np.clip(codes - first.take(nodes), 0, length.take(nodes))
    gap_code = int(length.max()) + 1
    seen[is_missing] = gap_code
    counted = tally(frontier, seen[None], np.array([gap_code]))
    is_high = scorer.splitter(True)(counted, scorer.min_leaf).branch

    low_codes = np.where(is_high | counted.is_missing, -1, counted.code)
    row_is_high = seen > np.maximum.reduceat(low_codes, counted.starts).take(nodes)
    gaps = np.flatnonzero(counted.is_missing)
    gap_is_high = np.ones(len(sizes), bool)
    gap_is_high[counted.group[gaps]] = is_high[gaps]

    below, above = np.zeros_like(sizes), sizes.copy()
    np.maximum.at(below, nodes, np.where(row_is_high, 0, codes))
    np.minimum.at(above, nodes, np.where(row_is_high, codes, sizes.max()))
    row_is_high[is_missing] = gap_is_high[nodes[is_missing]]
    every, has_above, has_gap = (
        np.ones(len(sizes), bool),
        above < sizes,
        np.zeros(len(sizes), bool),
    )
    has_gap[counted.group[gaps]] = True
    # Up to three members for each node: below the threshold, above it, and the gap.
    kinds, member_node = np.nonzero([every, has_above, has_gap])
    member_branch = np.array([~every, every, gap_is_high])[kinds, member_node]
    member_code = np.array([below, above, sizes])[kinds, member_node]
    return Partition(
        row_is_high, np.full(len(sizes), 2), member_node, member_branch, member_code
    )


def partition(
    frontier: Frontier, scorer: Scorer, chosen: Array, winners: Scores
) -> Partition:
    """Split every node of the frontier on its chosen column."""
    features = scorer.features
    codes = _chosen_codes(frontier, features, chosen)
    sizes = np.array([feature.size for feature in features])[chosen]
    row_branch, branches = np.empty(len(codes), np.int64), np.empty_like(sizes)
    members = []
    for is_number in (False, True):
        alike = scorer.is_number[chosen] == is_number
        if not alike.any():
            continue
        some, places = frontier.select(np.flatnonzero(alike))
        if is_number:
            window = winners.window_start[alike], winners.window_end[alike]
            part = _by_number(some, codes[places], sizes[alike], window, scorer)
        else:
            part = _by_category(some, codes[places], sizes[alike], scorer)
        row_branch[places], branches[alike] = part.row_branch, part.branches
        members.append((np.flatnonzero(alike)[part.member_node], *part[3:]))
    return Partition(row_branch, branches, *map(np.concatenate, zip(*members)))
