"""Growing a tree for a sample: a split must gain more than chance would."""

from dataclasses import dataclass

import numpy as np

from id3gen.learn.candidates import Candidates, Splitter
from id3gen.learn.classic import leftmost_best
from id3gen.learn.constraints import Constraints
from id3gen.learn.grow import Choice
from id3gen.learn.level import Level
from id3gen.learn.search import TIE
from id3gen.read.arrays import Array


@dataclass(frozen=True)
class Evidence:
    splitter: Splitter
    constraints: Constraints
    strictness: float = 1.0
    """The share of a split's full price that its gain must cover."""
    leaf_cost: float = 0.0
    """No node that loses less than this can repay another leaf."""

    def may_split(self, level: Level) -> Array:
        objective = self.splitter.search.objective
        is_mixed = objective.freedom(level.sums) > 0
        return is_mixed & (objective.impurity(level.sums) > self.leaf_cost)

    def choose(self, level: Level) -> Choice:
        candidates = self.splitter.candidates(level)
        objective = self.splitter.search.objective
        weight = objective.weight(level.sums)
        bits = np.where(
            candidates.gain > -np.inf,
            objective.bits(candidates.gain, level.sums),
            -np.inf,
        )
        charge = charges(self.splitter, candidates)
        net = np.where(
            self.constraints.allowed(level, bits, weight), bits - charge, -np.inf
        )
        column = leftmost_best(net, TIE * weight)
        nodes = np.arange(level.size)
        if not self.constraints.is_forced(level):
            needed = self.strictness * self.price(level.sums)
            column[net[column, nodes] <= needed] = -1
        return Choice(candidates, column, charge[column, nodes])

    def price(self, sums: Array) -> Array:
        """[node]: the bits that name a column and fit one more leaf, as in the BIC."""
        objective = self.splitter.search.objective
        weight = np.maximum(objective.weight(sums), 1)
        columns = len(self.splitter.examples.sizes)
        return np.asarray(
            np.log2(columns) + objective.freedom(sums) / 2 * np.log2(weight)
        )


def charges(splitter: Splitter, candidates: Candidates) -> Array:
    """[column, node]: the bits that say which of the column's splits is meant."""
    cuts = np.maximum(candidates.values - 1.0, 1)
    # Neighbouring thresholds are far from independent choices, so they cost half.
    return np.where(splitter.examples.is_ordered[:, None], np.log2(cuts) / 2, cuts - 1)
