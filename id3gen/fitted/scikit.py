"""Reads scikit-learn's trees, forests and boosting.

A *score* is one running total of an ensemble. A tree's `answers` map the index of each score
that it adds to, to its nodes' values. `+ 0.0` turns -0.0 into 0.0 throughout. The *link*
turns scores into the answer. Each reader returns (trees, what they predict, how they add up).
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from id3gen.arrays import Array
from id3gen.errors import Id3genError, import_extra
from id3gen.fitted.features import DISTIL_HINT, FittedFeature
from id3gen.fitted.pipeline import class_name, features_after
from id3gen.fitted.thresholds import before_rounding
from id3gen.fitted.trees import (
    FittedModel,
    FittedTree,
    codes_in,
    objective_of_estimator,
    row_counts,
    unnamed,
)
from id3gen.model.objectives import Answer, Classes, Objective
from id3gen.model.parts import Stats
from id3gen.model.sums import Link, Sum

_Ensemble = tuple[list[FittedTree], Objective, Sum | None]

# The values of a node's `split_kind`, which scikit-learn has from 1.10 on.
_SPLIT_BY_SET = 1
_SPLIT_BY_HASH = 2
# Shares that are whole multiples of this add up with no rounding.
_EXACT_SHARE = 2.0**-20
# Each link, and what a score is multiplied by before it.
_LINKS: dict[str, tuple[Link, int]] = {
    "IdentityLink": ("identity", 1),
    "LogLink": ("exponential", 1),
    "LogitLink": ("logistic", 1),
    "HalfLogitLink": ("logistic", 2),
    "MultinomialLogit": ("softmax", 1),
}


def read_estimator(estimator: Any) -> FittedModel:
    """Read a fitted tree or ensemble, and refuse any other estimator by its name."""
    name = type(estimator).__name__
    family = class_name(estimator).removesuffix("Classifier").removesuffix("Regressor")
    if family not in _READERS:
        is_search = name.endswith("SearchCV")
        hint = "A search must be fitted, with refit." if is_search else DISTIL_HINT
        raise Id3genError(
            f"{name} is no decision tree, forest or boosting that id3gen reads. {hint}"
        )
    if not hasattr(estimator, "n_features_in_"):
        raise Id3genError(f"The {name} is not fitted yet.")
    outputs = getattr(estimator, "n_outputs_", 1)
    if outputs > 1:
        raise Id3genError(f"The {name} has {outputs} outputs, and id3gen reads one.")

    trees, objective, total = _READERS[family](estimator)
    prepare = partial(_prepared, estimator)
    return FittedModel(trees, objective, total, input_names(estimator), prepare)


def input_names(step: Any) -> list[str]:
    """Return the names of the columns that a step or an estimator was fitted on."""
    names = getattr(step, "feature_names_in_", unnamed(step.n_features_in_))
    return [str(name) for name in names]


def _prepared(estimator: Any, features: list[FittedFeature]) -> list[FittedFeature]:
    """Return the features as the estimator's trees see them.

    An estimator with categorical columns has an encoder of its own. One that takes no
    NaN, or is given a sparse matrix, rejects missing values.
    """
    if getattr(estimator, "is_categorical_", None) is not None:
        positions = np.flatnonzero(estimator.is_categorical_).tolist()
        _, encoder, _ = estimator._preprocessor.transformers_[0]
        encoded = features_after(encoder, [features[n] for n in positions])
        if hasattr(estimator, "_predictors"):  # Histogram boosting puts these first.
            others = [f for n, f in enumerate(features) if n not in positions]
            features = encoded + others
        else:
            replaced = dict(zip(positions, encoded))
            features = [replaced.get(n, f) for n, f in enumerate(features)]

    tags = import_extra("sklearn.utils", "sklearn").get_tags(estimator)
    if tags.input_tags.allow_nan and not any(feature.is_sparse for feature in features):
        return features
    return [feature.rejecting_missing() for feature in features]


def _single_tree(estimator: Any) -> _Ensemble:
    """Read one tree, with each node's answer, number of rows and `sums`.

    For classes the sums are each class's weight. For amounts they are the weight, the
    weighted total, and the squared distances from the mean.
    """
    arrays, objective = estimator.tree_, objective_of_estimator(estimator)
    # `values` is [node, class] shares, or has each node's mean as its one column.
    values, weights = arrays.value[:, 0], arrays.weighted_n_node_samples
    answers: Sequence[Answer]
    if isinstance(objective, Classes):
        # A share times the weight is a count but for rounding, which is taken off.
        sums = values * weights[:, None]
        is_count = np.isclose(sums, sums.round(), rtol=1e-12, atol=0)
        sums = np.where(is_count, sums.round(), sums)
        objective = replace(objective, positive=objective.positive_for(sums[0]))
        answers = [objective.labels[n] for n in values.argmax(axis=1).tolist()]
    else:
        answers = (values[:, 0] + 0.0).tolist()
        squares = np.maximum(arrays.impurity, 0) * weights
        sums = np.column_stack([weights, values[:, 0] * weights, squares])

    rows = arrays.n_node_samples.tolist()
    stats: list[Stats | None] = list(map(Stats, rows, map(tuple, sums.tolist())))
    # By these criteria, a regressor's impurity is not its rows' variance.
    if estimator.criterion in ("absolute_error", "poisson"):
        stats = [None] * len(stats)
    return [_fitted_tree(estimator, stats, {0: answers})], objective, None


def _forest(forest: Any) -> _Ensemble:
    """Read a forest, which gives the mean of its trees' amounts or class shares."""
    objective = objective_of_estimator(forest)
    if len(objective.labels) == 1:
        raise Id3genError(f"The {class_name(forest)} was fitted on just one class.")
    # scikit-learn adds up each class's shares apart, and their rounding decides a tie.
    # So each class gets a score. If two classes' shares add up with no rounding, one
    # score is enough: the second class wins if its mean share is over a half.
    is_one_score = len(objective.labels) == 2 and all(
        _has_exact_shares(tree.tree_) for tree in forest.estimators_
    )

    trees = []
    for tree in forest.estimators_:
        by_score = (tree.tree_.value[:, 0] + 0.0).T.tolist()  # As [score][node].
        answers = {0: by_score[1]} if is_one_score else dict(enumerate(by_score))
        # A row that the bootstrap drew twice has the weight 2.
        weights, rows = tree.tree_.weighted_n_node_samples, tree.tree_.n_node_samples
        if forest.bootstrap and (weights % 1 == 0).all():
            rows = weights.astype(int)
        trees.append(_fitted_tree(tree, row_counts(rows), answers))

    base = (0.0,) * len(trees[0].answers)
    cutoff = 0.5 if is_one_score else 0.0
    return trees, objective, Sum("identity", base, float(len(trees)), cutoff)


def _has_exact_shares(arrays: Any) -> bool:
    """Whether the class shares in a tree's leaves can be added with no rounding."""
    leaf_shares = arrays.value[arrays.children_left < 0]
    return bool((leaf_shares % _EXACT_SHARE == 0).all())


def _gradient_boosting(boosting: Any) -> _Ensemble:
    """Read boosting, which adds each leaf times the learning rate to a starting score.

    The start is taken to be constant, so it is read from a row of zeros. One that depends
    on the row fails the import's check.
    """
    link, factor = _LINKS[class_name(boosting._loss.link)]
    any_row = np.zeros((1, boosting.n_features_in_), np.float32)
    base = tuple((boosting._raw_predict_init(any_row)[0] * factor + 0.0).tolist())

    trees = []
    for (_, score), tree in np.ndenumerate(boosting.estimators_):  # [round, score]
        added = tree.tree_.value[:, 0, 0] * boosting.learning_rate * factor + 0.0
        stats = row_counts(tree.tree_.n_node_samples)
        trees.append(_fitted_tree(tree, stats, {score: added.tolist()}))
    total = Sum(link, base, is_inclusive=link == "logistic")
    return trees, objective_of_estimator(boosting), total


def _histogram_boosting(boosting: Any) -> _Ensemble:
    """Read histogram boosting, whose trees compare in float64 and are already shrunk."""
    link, factor = _LINKS[class_name(boosting._loss.link)]
    trees = []
    for predictors in boosting._predictors:
        for score, predictor in enumerate(predictors):
            nodes, bitsets = predictor.nodes, predictor.raw_left_cat_bitsets
            by_category = np.flatnonzero(nodes["is_categorical"]).tolist()
            tree = FittedTree(
                np.where(nodes["is_leaf"], -1, nodes["left"].astype(int)),
                nodes["right"],
                nodes["feature_idx"],
                nodes["num_threshold"],
                nodes["missing_go_to_left"],
                row_counts(nodes["count"]),
                {score: (nodes["value"] * factor + 0.0).tolist()},
                {n: codes_in(bitsets[nodes["bitset_idx"][n]]) for n in by_category},
            )
            trees.append(tree)
    base = tuple((boosting._baseline_prediction.ravel() * factor + 0.0).tolist())
    return trees, objective_of_estimator(boosting), Sum(link, base)


def _fitted_tree(
    estimator: Any,
    stats: Sequence[Stats | None],
    answers: Mapping[int, Sequence[Answer]],
) -> FittedTree:
    """Read the splits of a decision tree, which rounds each number to float32."""
    nodes = estimator.tree_.__getstate__()["nodes"]
    kinds = nodes["split_kind"].tolist() if "split_kind" in nodes.dtype.names else []
    left_codes = {}
    for index, kind in enumerate(kinds):
        if kind == _SPLIT_BY_SET:
            left_codes[index] = codes_in(nodes["left_cat_bitset"][index])
        elif kind == _SPLIT_BY_HASH:
            count = estimator._categorical_counts[nodes["feature"][index]]
            seed = nodes["left_cat_bitset"][index, 0]
            left_codes[index] = _hashed_codes(seed, count)
    return FittedTree(
        nodes["left_child"],
        nodes["right_child"],
        nodes["feature"],
        before_rounding(nodes["threshold"]),
        nodes["missing_go_to_left"],
        stats,
        answers,
        left_codes,
    )


def _hashed_codes(seed: Any, count: int) -> frozenset[int]:
    """Return the codes that an extra tree sends left: those with an odd lowbias32 hash."""
    hashes: Array = np.arange(count, dtype=np.uint32) ^ seed
    hashes = (hashes ^ (hashes >> 16)) * np.uint32(0x7FEB352D)
    hashes = (hashes ^ (hashes >> 15)) * np.uint32(0x846CA68B)
    hashes = hashes ^ (hashes >> 16)
    return frozenset(np.flatnonzero(hashes % 2).tolist())


_READERS: dict[str, Callable[[Any], _Ensemble]] = {
    "DecisionTree": _single_tree,
    "ExtraTree": _single_tree,
    "RandomForest": _forest,
    "ExtraTrees": _forest,
    "GradientBoosting": _gradient_boosting,
    "HistGradientBoosting": _histogram_boosting,
}
