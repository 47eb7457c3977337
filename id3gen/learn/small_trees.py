"""Growing a sum of small trees a split at a time, as in FIGS (Tan and others, 2022).

Each split is the best for what is still unexplained, in any leaf of any tree or as the root
of a new tree. After each one, all the steps are fitted again together (see `ridge`).

A *step* is the difference in score between a split's two sides. A *line* is one leaf's
row in the table of points. A split's *net bits* are its evidence less its penalties, and
its *members* say which branch each code takes. Brackets give an array's axes. Here `sums`
[statistic, ...] total the fit's residuals: the curvature of the log likelihood, and its
slope.
"""

import math
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from id3gen.arrays import Array
from id3gen.learn import costs
from id3gen.learn.bias import LENIENCE
from id3gen.learn.counting import Level
from id3gen.learn.criterion import Variance
from id3gen.learn.growing import GrownTree, Progress, splitter_for
from id3gen.learn.many_values import pooled, unpooled
from id3gen.learn.partition import Members
from id3gen.learn.pruned import pools_for
from id3gen.learn.responses import Vectors
from id3gen.learn.ridge import RidgeFit
from id3gen.learn.search import Candidates, Splitter
from id3gen.model.objectives import Classes
from id3gen.options import Settings
from id3gen.schema.table import Table

HELD_BACK_SHARE = 0.4
"""A new step is judged with this share of the ridge, or a rare class's could seldom pay."""

# The sum stays readable with this many leaves for each tree that --trees allows.
_LEAVES_FOR_A_TREE = 6
# No reader would add up more leaves than this, and a fit takes the cube of their number.
_MOST_LEAVES = 400
# A line that tests more columns than this is hard to read.
_COLUMNS_IN_A_LINE = 3
# So a line pays this many bits for each column after its first.
_INTERACTION_BITS = 2.0
# Since steps are held back, a split pays only this share of the bits that pick its cut.
_PENALTY_SHARE = 0.75
# As in one tree, a split must gain more in a larger table: this times the root of the rows.
_CLASSES_BITS = 1 / 14
# For amounts it must gain this, since they have outliers.
_AMOUNTS_BITS = 1 / 10

_CHI_SQUARED_OF_A_BIT = 2 * math.log(2)

_Path = tuple[tuple[int, int], ...]
"""The column and the branch of each split on the way to a node."""


def _last_column(path: _Path) -> int | None:
    """Return the column of a path's last split, or None for the root's empty path."""
    return path[-1][0] if path else None


@dataclass(frozen=True)
class _Residuals(Variance):
    """The criterion for residuals. A split's gain is the chi-squared of its new step."""

    ridge: float

    def mean(self, sums: Array) -> Array:
        return np.asarray(sums[1] / (sums[0] + self.ridge))

    def gain_of_a_bit(self, sums: Array) -> Array:
        return np.full(sums.shape[1:], _CHI_SQUARED_OF_A_BIT)


class _Offer(NamedTuple):
    """A tree's best split, when it was last searched."""

    net_bits: float
    column: int
    leaf: int
    level: Level
    candidates: Candidates


@dataclass
class SmallTree:
    leaf: Array
    """[row]: its leaf's index in `paths`."""
    paths: list[_Path] = field(default_factory=lambda: [()])
    """The path to each leaf."""
    members: dict[_Path, Members] = field(default_factory=dict)
    """The members of each split, by the path to it."""
    steps: list[int] = field(default_factory=list)
    """The indexes of its splits among the fit's steps."""
    offer: _Offer | None = None

    @property
    def columns(self) -> set[int]:
        return {column for path in self.paths for column, _ in path}

    def split(self, splitter: Splitter, offer: _Offer) -> Array:
        """Split the offer's leaf in place, and return each row's side of the new step.

        A side is 1/2 above the step, -1/2 below it, and 0 for a row that it does not
        affect. The low child keeps the leaf's index, and the high child comes last.
        """
        chosen = np.where(np.arange(len(self.paths)) == offer.leaf, offer.column, -1)
        splits = splitter.split(offer.level, offer.candidates, chosen)
        path = self.paths[offer.leaf]
        low, high = (*path, (offer.column, 0)), (*path, (offer.column, 1))
        self.members[path], self.offer = splits.members, None
        self.leaf[(self.leaf == offer.leaf) & (splits.branch > 0)] = len(self.paths)
        self.paths[offer.leaf] = low
        self.paths.append(high)

        # Successive cuts of one numeric column make a staircase, and a step lifts every stair
        # above it. So the step covers all the leaves under `top`, the first of those cuts.
        top, is_numeric = path, splitter.examples.is_numeric[offer.column]
        while is_numeric and _last_column(top) == offer.column:
            top = top[:-1]
        sides = np.zeros(len(self.paths))
        for leaf, leaf_path in enumerate(self.paths):
            if leaf_path[: len(top)] == top:
                is_above_step = leaf_path > low  # Paths sort from low values to high.
                sides[leaf] = 0.5 if is_above_step else -0.5
        return sides.take(self.leaf)

    def grown(self) -> GrownTree:
        """Return it as a `GrownTree`, with nodes numbered level by level and with no sums."""
        paths = sorted([*self.members, *self.paths], key=lambda path: (len(path), path))
        node_of = {path: node for node, path in enumerate(paths)}
        parent = np.array([node_of[path[:-1]] for path in paths])
        column = np.full(len(paths), -1)
        column[parent[1:]] = [_last_column(path) for path in paths[1:]]
        members = [
            own._replace(node=np.full(len(own.node), node_of[path]))
            for path, own in self.members.items()
        ]
        return GrownTree(
            parent,
            column,
            penalty=np.zeros(len(paths)),
            reason=np.full(len(paths), "", object),
            sums=np.zeros((0, len(paths))),
            members=Members.joined(members),
            leaf=np.take([node_of[path] for path in self.paths], self.leaf),
        )


class SumGrower:
    def __init__(self, table: Table, settings: Settings) -> None:
        self._settings = settings
        self.trees: list[SmallTree] = []
        self.toward_positive = 1
        """It is -1 if the positive class is the first, since a score is the second's."""
        if isinstance(table.objective, Classes):
            self.toward_positive = 1 if table.objective.positive else -1
            table = replace(table, objective=replace(table.objective, costs=()))

        min_leaf = settings.min_leaf or costs.fewest_rows(table.n_rows) or None
        splitter = splitter_for(table, replace(settings, min_leaf=min_leaf), False)
        most_leaves = settings.max_leaves or _LEAVES_FOR_A_TREE * settings.trees
        self._most_leaves = min(most_leaves, _MOST_LEAVES)
        labels = splitter.examples.responses.as_matrix()
        self.fit = RidgeFit(labels, bool(table.classes), self._most_leaves)
        bits = _CLASSES_BITS if table.classes else _AMOUNTS_BITS
        self._least_bits = max(bits * self.fit.total_weight**0.5, 1)

        self._pools = pools_for(splitter, settings)
        criterion = _Residuals(HELD_BACK_SHARE * self.fit.ridge)
        ways = splitter.directions.items()
        self._splitter = replace(
            pooled(splitter, self._pools),
            finder=replace(splitter.finder, criterion=criterion),
            directions={column: way * self.toward_positive for column, way in ways},
        )

    def grow(self, progress: Progress) -> None:
        """Fill `trees` and `fit` a split at a time, until none is worth making."""
        while found := self._best_split():
            tree, offer = found
            is_new = not tree.steps
            if is_new:
                self.trees.append(tree)
            tree.steps.append(len(self.fit.steps))
            sign = self._splitter.directions.get(offer.column, 0)
            self.fit.add(tree.split(self._splitter, offer), sign)
            progress(self._least_bits / offer.net_bits)
        self.fit.settle()

    def grown(self, tree: SmallTree) -> GrownTree:
        """Return one of the trees, with its pooled categories listed one by one again."""
        return unpooled(tree.grown(), self._pools, self._splitter.examples.sizes)

    def _best_split(self) -> tuple[SmallTree, _Offer] | None:
        """Return the best split of any tree or a new one, or None if all are too weak.

        Each tree that is searched keeps its new `offer`.
        """
        room = self._most_leaves - sum(len(tree.paths) for tree in self.trees)
        rivals = list(self.trees) if room else []
        if room > 1 and len(self.trees) < self._settings.trees:
            rivals.append(SmallTree(np.zeros(len(self.fit.weights), np.intp)))

        # Gains mostly shrink, so a tree is searched again only if its old offer would lead.
        rivals.sort(key=lambda tree: -tree.offer.net_bits if tree.offer else -math.inf)
        residuals = Vectors(self.fit.residuals())
        best, best_bits = None, self._least_bits
        for tree in rivals:
            if best and tree.offer and tree.offer.net_bits <= best_bits:
                break
            tree.offer = self._offer(tree, residuals)
            if tree.offer.net_bits > best_bits:
                best, best_bits = (tree, tree.offer), tree.offer.net_bits
        return best

    def _offer(self, tree: SmallTree, residuals: Vectors) -> _Offer:
        """Return the tree's best split of the residuals, over all its leaves and columns."""
        splitter, n_leaves = self._splitter, len(tree.paths)
        rows, sums = np.arange(len(tree.leaf)), residuals.add_up(tree.leaf, n_leaves)
        # All the leaves are searched as one level. Depth 1 keeps it from passing for a root.
        level = Level(1, rows, tree.leaf, residuals, splitter.examples.counts, sums)
        candidates = splitter.candidates(level)

        bits = candidates.gain / _CHI_SQUARED_OF_A_BIT
        charges = np.transpose([self._charges(path) for path in tree.paths])
        net_bits = bits - _PENALTY_SHARE * candidates.penalty - charges
        leaf_weights = np.bincount(tree.leaf, self.fit.weights)
        net_bits[bits < splitter.min_gain * leaf_weights] = -np.inf
        # --first wins if it can split.
        if splitter.first is not None and not self.trees:
            net_bits[splitter.first, np.isfinite(net_bits[splitter.first])] = np.inf
        column, leaf = divmod(int(net_bits.round(6).argmax()), n_leaves)
        return _Offer(float(net_bits[column, leaf]), column, leaf, level, candidates)

    def _charges(self, path: _Path) -> Array:
        """Return the bits [column] that it costs to split the leaf at `path`.

        They favour the columns that are in use already. Infinity forbids a column.
        """
        n_columns = self._splitter.examples.n_columns
        max_depth = self._settings.max_depth
        if len(path) == max_depth:
            return np.full(n_columns, np.inf)
        # A column that no tree uses yet pays for being named.
        columns_by_tree = [tree.columns for tree in self.trees]
        used = list(set().union(*columns_by_tree))
        naming_bits = max(math.log2(n_columns / (len(used) + 1)), 0)
        charges = np.full(n_columns, LENIENCE * naming_bits)
        charges[used] = 0

        if not path:
            # A column that has a tree to itself gets its further cuts there.
            lone_columns = [own for own in columns_by_tree if len(own) == 1]
            charges[list(set().union(*lone_columns))] = np.inf
        elif _last_column(path) in self._splitter.directions:
            # With no other column below it, the steps' signs keep the whole sum monotone.
            charges[np.arange(n_columns) != _last_column(path)] = np.inf
        else:
            tested = list({column for column, _ in path})
            is_full = len(tested) >= _COLUMNS_IN_A_LINE and max_depth is None
            charges += np.inf if is_full else _INTERACTION_BITS
            charges[tested] = 0
        return charges
