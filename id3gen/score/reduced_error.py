"""--prune-on: counting held-out rows, for reduced-error pruning.

A split stays only if it gets more of those rows right than a leaf in its place would.

Arrays are by node, and the root is node 0. A `TreeShape` has each node's parent, and its
`add_upward` gives each split the total of the leaves under it. The `pruning` module
minimises a loss, so it is given the right rows negated.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from id3gen.arrays import Array
from id3gen.errors import Id3genError
from id3gen.learn import pruning
from id3gen.learn.assemble import Assembled, assemble, draft
from id3gen.learn.criterion import leftmost_best
from id3gen.learn.fit import Fitted, Recount, fit
from id3gen.learn.growing import Progress
from id3gen.learn.method import classic_tree
from id3gen.learn.shape import TreeShape, shape_of
from id3gen.model.building import collector_paused
from id3gen.model.model import Model
from id3gen.model.objectives import Answer, Classes, Objective
from id3gen.model.parts import Node
from id3gen.options import Reading, Settings, Weighting
from id3gen.schema.table import Table
from id3gen.score.counting import tally_of
from id3gen.score.scan import Request
from id3gen.score.tally import figure


class PruningStep(NamedTuple):
    """One split set against a leaf in its place, on the held-out rows that reach it."""

    node: int
    answer: Answer
    """The commonest class of its training rows."""
    rows: float
    right_as_split: float
    right_as_leaf: float
    is_pruned: bool


@dataclass(frozen=True)
class Pruning:
    """A classic tree, and the held-out rows that it is pruned on."""

    unpruned: Model
    held_out: Array
    """[class, node]: the weight of the held-out rows that end in each leaf."""
    keeps_root: bool
    notes: list[str]
    """On held-out values that may have been given a wrong answer."""

    @cached_property
    def is_split(self) -> Array:
        """Whether each node stays a split, in the pruning that gets the most rows right."""
        no_cost = np.zeros(self._shape.size)
        return pruning.cheapest(self._shape, -self._right, no_cost, self.keeps_root)

    @property
    def model(self) -> Model:
        """The pruned tree, in which each split that does not stay is a leaf."""
        nodes = list(self.unpruned.nodes)
        for index in np.flatnonzero(self._shape.has_children & ~self.is_split):
            answer = self.unpruned.classes[self._answers[index]]
            nodes[index] = Node(answer, nodes[index].stats)
        return self.unpruned.with_nodes(nodes).tidied()

    @property
    def rows(self) -> float:
        return figure(self.held_out.sum())

    @property
    def right_before(self) -> float:
        """The held-out rows that the unpruned tree gets right."""
        return figure(self._right[~self._shape.has_children].sum())

    @property
    def steps(self) -> Iterator[PruningStep]:
        """The comparison of each split with a leaf in its place, from the deepest up."""
        shape, no_cost = self._shape, np.zeros(self._shape.size)
        right_as_split = -pruning.losses_as_splits(shape, -self._right, no_cost)
        is_pruned = right_as_split <= self._right + pruning.TOLERANCE
        if self.keeps_root:
            is_pruned[0] = False
        rows = shape.add_upward(self.held_out.sum(axis=0))
        for level in reversed(shape.levels):
            for node in level[shape.has_children[level]].tolist():
                yield PruningStep(
                    node=node,
                    answer=self.unpruned.classes[self._answers[node]],
                    rows=figure(rows[node]),
                    right_as_split=figure(right_as_split[node]),
                    right_as_leaf=figure(self._right[node]),
                    is_pruned=bool(is_pruned[node]),
                )

    @cached_property
    def _shape(self) -> TreeShape:
        return shape_of(self.unpruned.tree)

    @cached_property
    def _answers(self) -> Array:
        """Each node's commonest training class, as an index. An empty node has its parent's."""
        sums = np.zeros((len(self.unpruned.classes), self._shape.size))
        for index, node in enumerate(self.unpruned.nodes):
            if node.stats and not node.column:
                sums[:, index] = node.stats.sums
        sums = self._shape.add_upward(sums)
        answers = leftmost_best(sums, 1e-9 * sums.sum(axis=0))
        return np.where(sums.any(axis=0), answers, answers[self._shape.parent])

    @cached_property
    def _right(self) -> Array:
        """How many held-out rows each node would get right if it were a leaf."""
        reaching = self._shape.add_upward(self.held_out)
        return np.asarray(reaching[self._answers, np.arange(self._shape.size)])


def prune(
    model: Model, settings: Settings, reading: Reading, weighting: Weighting
) -> Pruning:
    """Count the rows of --prune-on in the model's leaves, ready to prune it on them."""
    _check(model.objective, model.method)
    tally = tally_of(Request([model], reading, weighting), str(settings.prune_on))
    groups = tally.labelled()
    held_out = np.zeros((len(tally.classes), len(model.nodes)))
    np.add.at(held_out, (groups.labels, groups.leaves[0]), groups.weights)
    notes = [f"In {settings.prune_on}: {text}" for text in tally.warnings]
    return Pruning(model, held_out, bool(settings.first), notes)


def fit_pruned(
    table: Table,
    settings: Settings,
    reading: Reading,
    weighting: Weighting,
    progress: Progress,
    recount: Recount | None,
) -> Fitted:
    """Grow a classic tree, and prune it on the rows of --prune-on."""
    notes: list[str] = []

    @collector_paused()
    def grow(table: Table, growing: Settings, progress: Progress) -> Assembled:
        """Grow and prune one tree for `fit`, and add the pruning's notes to `notes`."""
        _check(table.objective, growing.method)
        tree, is_split = classic_tree(table, growing, progress)
        # Most of the tree will go, so only what stays is made a finished model.
        whole = draft(tree, is_split, table, "classic")
        pruned = prune(whole, settings, reading, weighting)
        notes.extend(pruned.notes)
        return assemble(tree, is_split & pruned.is_split[: tree.size], table, "classic")

    method = "classic" if settings.method == "auto" else settings.method
    growing = replace(settings, method=method, prune_on=None)
    fitted = fit(table, growing, progress, recount, grow)
    return fitted._replace(notes=(*fitted.notes, *notes))


def _check(objective: Objective, method: str) -> None:
    """Refuse --prune-on unless the tree is classic, and has classes without costs."""
    if not isinstance(objective, Classes) or objective.costs:
        raise Id3genError(
            "--prune-on counts right answers, so it needs classes, and no --cost or"
            " --balance."
        )
    if method != "classic":
        raise Id3genError("--prune-on needs a classic tree; leave out --method pruned.")
