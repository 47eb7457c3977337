"""Any library's trees in one plain form, and the helpers that their readers share.

An ensemble's trees add up to *scores*: one in all, or one for each class. Its *link* turns
those into the answer. A *code* is the whole number that stands for a category.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from id3gen.arrays import Array
from id3gen.fitted.features import FittedFeature, unsupported
from id3gen.model.objectives import Amounts, Answer, Classes, Objective
from id3gen.model.parts import Stats
from id3gen.model.sums import Link, Sum
from id3gen.model.validation import require

# Far above what float64 arithmetic loses, and far below what any leaf adds.
_FLOAT64_TOLERANCE = 1e-11


@dataclass(frozen=True)
class FittedTree:
    """A binary tree. Each array and list has an item for each node, the root first."""

    left: Array
    """The left child, which is below 0 in a leaf."""
    right: Array
    feature: Array
    threshold: Array
    """The largest float64 that goes left."""
    missing_goes_left: Array
    stats: Sequence[Stats | None]
    answers: Mapping[int, Sequence[Answer]]
    """Each node's answer, for each score that the tree adds to."""
    left_codes: Mapping[int, frozenset[int]] = field(default_factory=dict)
    """For each split on categories, the codes that go left."""


@dataclass(frozen=True)
class FittedModel:
    trees: list[FittedTree]
    objective: Objective
    sum: Sum | None
    """How the trees are added up, unless there is just one."""
    names: list[str]
    prepare: Callable[[list[FittedFeature]], list[FittedFeature]]
    """Does to the features what the library does before its trees see them."""
    tolerance: float = _FLOAT64_TOLERANCE
    """How far rounding may move the library's answers, relative to their size."""
    notes: tuple[str, ...] = ()
    """What the library may do otherwise, which the model does not show."""


def unnamed(count: int) -> list[str]:
    """Return scikit-learn's names for the columns of an array."""
    return [f"x{position}" for position in range(count)]


def row_counts(rows: Array) -> list[Stats | None]:
    """Return each node's statistics, which hold only its rows, or None if it has none."""
    return [Stats(count) if count > 0 else None for count in rows.tolist()]


def codes_in(bitset: Array) -> frozenset[int]:
    """Return the members of a set that is kept in words of 32 bits, the lowest first."""
    bits = np.unpackbits(bitset.astype("<u4").view(np.uint8), bitorder="little")
    return frozenset(np.flatnonzero(bits).tolist())


def tested_codes(trees: Sequence[FittedTree]) -> dict[int, set[int]]:
    """Return, for each feature that is split by categories, every code that is named."""
    codes: dict[int, set[int]] = {}
    for tree in trees:
        for node, left_codes in tree.left_codes.items():
            codes.setdefault(int(tree.feature[node]), set()).update(left_codes)
    return codes


def link_of(objective: str, links: Mapping[Link, str], library: str) -> Link:
    """Return the link of a library's objective, such as `logistic` for `binary`.

    `links` maps each link to the names of its objectives, with spaces between them.
    """
    for link, objectives in links.items():
        if objective in objectives.split():
            return link
    raise unsupported(f"{library}'s objective {objective}")


def objective_of_link(total: Sum) -> Objective:
    """Return what a booster predicts, with its classes numbered from 0."""
    if total.link in ("identity", "exponential"):
        return Amounts()
    n_classes = max(len(total.base), 2)  # One score serves two classes.
    return Classes(tuple(range(n_classes)))


def objective_of_estimator(estimator: Any) -> Objective:
    if not hasattr(estimator, "classes_"):
        return Amounts()
    return Classes.of(estimator.classes_.tolist())


def validate_trees(trees: Sequence[FittedTree], n_features: int, n_scores: int) -> None:
    """Raise ValueError for a damaged file's trees, on which a walk might never end."""
    require(trees, "it has no trees")
    for number, tree in enumerate(trees):
        ((score, answers),) = tree.answers.items()
        require(0 <= score < n_scores, f"tree {number} adds to no class")

        size = len(tree.left)
        lists = tree.right, tree.feature, tree.threshold, tree.missing_goes_left
        lengths = {len(items) for items in (*lists, tree.stats, answers)}
        require(lengths == {size}, f"tree {number} has lists of different lengths")

        is_split = tree.left >= 0
        reached = [0, *tree.left[is_split].tolist(), *tree.right[is_split].tolist()]
        are_distinct = len(set(reached)) == len(reached)
        exist = min(reached) >= 0 and max(reached) < size
        require(are_distinct and exist, f"the nodes of tree {number} are not a tree")

        features = tree.feature[is_split]
        are_known = ((features >= 0) & (features < n_features)).all()
        require(are_known, f"tree {number} tests a column that the model lacks")
        are_finite = np.isfinite(np.array(answers)[~is_split]).all()
        require(are_finite, f"tree {number} has a leaf that is not a number")
