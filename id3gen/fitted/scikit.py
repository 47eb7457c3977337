"""Reads scikit-learn's trees, forests and boosting."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from id3gen.arrays import Array
from id3gen.errors import Id3genError, import_extra, listed
from id3gen.fitted.inputs import before_rounding
from id3gen.fitted.nodes import Fitted, FittedTree, row_counts
from id3gen.fitted.pipeline import Feature, kind_of, through, unread
from id3gen.model.objectives import Amounts, Answer, Classes, Objective
from id3gen.model.parts import Stats
from id3gen.model.sums import Link, Sum

Reading = tuple[list[FittedTree], Objective, Sum | None]

# A node with any other field may be of a kind that a later release has added.
_NODE_FIELDS = """left_child right_child feature threshold impurity n_node_samples
weighted_n_node_samples missing_go_to_left left_cat_bitset split_kind""".split()
_HISTOGRAM_FIELDS = """value count feature_idx num_threshold missing_go_to_left left
right gain depth is_leaf bin_threshold is_categorical bitset_idx""".split()
_LEAF, _BY_SIZE, _BY_SET, _BY_HASH = -1, 0, 1, 2
# Each link, and what a score is multiplied by before it.
_LINKS: dict[str, tuple[Link, int]] = {
    "IdentityLink": ("identity", 1),
    "LogLink": ("exponential", 1),
    "LogitLink": ("logistic", 1),
    "HalfLogitLink": ("logistic", 2),
    "MultinomialLogit": ("softmax", 1),
}


def read(estimator: Any) -> Fitted:
    name = type(estimator).__name__
    family = kind_of(estimator).removesuffix("Classifier").removesuffix("Regressor")
    if family not in _READERS:
        hint = "id3gen.distil imitates any model."
        if name.endswith("SearchCV"):
            hint = "A search must be fitted, with refit."
        raise Id3genError(
            f"{name} is no decision tree, forest or boosting that id3gen reads. {hint}"
        )
    if not hasattr(estimator, "n_features_in_"):
        raise Id3genError(f"The {name} is not fitted yet.")
    if (outputs := getattr(estimator, "n_outputs_", 1)) > 1:
        raise Id3genError(f"The {name} has {outputs} outputs, and id3gen reads one.")
    reading = _READERS[family](estimator)
    return Fitted(*reading, names_in(estimator), partial(_prepared, estimator))


def names_in(step: Any) -> list[str]:
    names = getattr(step, "feature_names_in_", unnamed(step.n_features_in_))
    return list(map(str, names))


def unnamed(count: int) -> list[str]:
    return [f"x{place}" for place in range(count)]


def objective_of(estimator: Any) -> Objective:
    if not hasattr(estimator, "classes_"):
        return Amounts()
    return Classes.of(estimator.classes_.tolist())


def _prepared(estimator: Any, features: list[Feature]) -> list[Feature]:
    """An estimator with `categorical_features` has an encoder of its own."""
    is_histogram = hasattr(estimator, "_predictors")
    if getattr(estimator, "is_categorical_", None) is not None:
        places = np.flatnonzero(estimator.is_categorical_).tolist()
        encoder = estimator._preprocessor.transformers_[0][1]
        coded = dict(zip(places, through(encoder, [features[p] for p in places])))
        order: Sequence[int] = range(len(features))
        if is_histogram:
            order = sorted(order, key=lambda place: place not in coded)
        features = [coded.get(place, features[place]) for place in order]
    tags = import_extra("sklearn.utils", "sklearn").get_tags(estimator)
    if tags.input_tags.allow_nan and not any(own.is_sparse for own in features):
        return features
    return [feature.refusing_missing() for feature in features]


def _single(estimator: Any) -> Reading:
    arrays, objective = estimator.tree_, objective_of(estimator)
    values, weights = arrays.value[:, 0], arrays.weighted_n_node_samples
    answers: Sequence[Answer]
    if isinstance(objective, Classes):
        sums = values * weights[:, None]
        is_count = np.isclose(sums, sums.round(), rtol=1e-12, atol=0)
        sums = np.where(is_count, sums.round(), sums)
        objective = replace(objective, positive=objective.positive_for(sums[0]))
        answers = [objective.labels[place] for place in values.argmax(axis=1).tolist()]
    else:
        answers = (values[:, 0] + 0.0).tolist()
        spread = np.maximum(arrays.impurity, 0) * weights
        sums = np.column_stack([weights, values[:, 0] * weights, spread])
    rows = arrays.n_node_samples.tolist()
    stats: list[Stats | None] = [*map(Stats, rows, map(tuple, sums.tolist()))]
    # By any other measure, a regressor's nodes do not hold their rows' variance.
    if estimator.criterion in ("absolute_error", "poisson"):
        stats = [None] * len(stats)
    return [_tree(estimator, stats, {0: answers})], objective, None


def _forest(forest: Any) -> Reading:
    objective = objective_of(forest)
    if len(objective.labels) == 1:
        raise Id3genError(f"The {kind_of(forest)} was fitted on just one class.")
    shares = [tree.tree_.value[:, 0] + 0.0 for tree in forest.estimators_]
    # Each class's shares are added up apart, so rounding decides a tied vote. Only
    # if nothing is rounded does the second of two classes tell all.
    is_one_score = len(objective.labels) == 2 and not any(
        (own[tree.tree_.children_left < 0] * 2**20 % 1).any()
        for tree, own in zip(forest.estimators_, shares)
    )
    trees = []
    for tree, own in zip(forest.estimators_, shares):
        # A row that was drawn twice has the weight 2.
        weights, rows = tree.tree_.weighted_n_node_samples, tree.tree_.n_node_samples
        rows = (
            weights.astype(int) if forest.bootstrap and not any(weights % 1) else rows
        )
        answers = dict(enumerate(own.T[int(is_one_score) :].tolist()))
        trees.append(_tree(tree, row_counts(rows), answers))
    base, cutoff = (0.0,) * len(trees[0].answers), 0.5 if is_one_score else 0.0
    return trees, objective, Sum("identity", base, float(len(trees)), cutoff)


def _boosting(boosting: Any) -> Reading:
    start = boosting.init_
    is_dummy = kind_of(start) in ("DummyClassifier", "DummyRegressor")
    if start != "zero" and (
        not is_dummy or start.strategy in ("stratified", "uniform")
    ):
        raise Id3genError(
            f"The {kind_of(boosting)} starts from the answers of a"
            f" {type(start).__name__}, and id3gen reads only a constant start."
        )
    link, factor = _link(boosting)
    row = np.zeros((1, boosting.n_features_in_), np.float32)
    base = tuple((boosting._raw_predict_init(row)[0] * factor + 0.0).tolist())
    trees = []
    for (_, score), tree in np.ndenumerate(boosting.estimators_):
        added = tree.tree_.value[:, 0, 0] * boosting.learning_rate * factor + 0.0
        stats = row_counts(tree.tree_.n_node_samples)
        trees.append(_tree(tree, stats, {score: added.tolist()}))
    total = Sum(link, base, is_inclusive=link == "logistic")
    return trees, objective_of(boosting), total


def _histogram_boosting(boosting: Any) -> Reading:
    link, factor = _link(boosting)
    trees = []
    for stage in boosting._predictors:
        for score, predictor in enumerate(stage):
            nodes, sets = predictor.nodes, predictor.raw_left_cat_bitsets
            _check_fields(nodes, _HISTOGRAM_FIELDS)
            by_set = np.flatnonzero(nodes["is_categorical"]).tolist()
            tree = FittedTree(
                np.where(nodes["is_leaf"], -1, nodes["left"].astype(int)),
                nodes["right"],
                nodes["feature_idx"],
                nodes["num_threshold"],
                nodes["missing_go_to_left"],
                row_counts(nodes["count"]),
                {score: (nodes["value"] * factor + 0.0).tolist()},
                {n: bits_of(sets[nodes["bitset_idx"][n]].tolist()) for n in by_set},
            )
            trees.append(tree)
    base = tuple((boosting._baseline_prediction.ravel() * factor + 0.0).tolist())
    return trees, objective_of(boosting), Sum(link, base)


def _link(boosting: Any) -> tuple[Link, int]:
    if (name := kind_of(boosting._loss.link)) not in _LINKS:
        raise unread(f"a loss with the link {name}")
    return _LINKS[name]


def _tree(
    estimator: Any,
    stats: Sequence[Stats | None],
    answers: Mapping[int, Sequence[Answer]],
) -> FittedTree:
    nodes = estimator.tree_.__getstate__()["nodes"]
    _check_fields(nodes, _NODE_FIELDS)
    members = {}
    kinds = nodes["split_kind"].tolist() if "split_kind" in nodes.dtype.names else ()
    for index, kind in enumerate(kinds):
        if kind == _BY_SET:
            members[index] = bits_of(nodes["left_cat_bitset"][index].tolist())
        elif kind == _BY_HASH:
            count = estimator._categorical_counts[nodes["feature"][index]]
            members[index] = _hashed(nodes["left_cat_bitset"][index, 0], count)
        elif kind not in (_LEAF, _BY_SIZE):
            raise unread(f"a node whose split_kind is {kind}")
    return FittedTree(
        nodes["left_child"],
        nodes["right_child"],
        nodes["feature"],
        before_rounding(nodes["threshold"]),
        nodes["missing_go_to_left"],
        stats,
        answers,
        members,
    )


def _check_fields(nodes: Array, known: Sequence[str]) -> None:
    if new := [name for name in nodes.dtype.names or () if name not in known]:
        raise Id3genError(
            f"This scikit-learn's nodes have {listed(new)}, which id3gen does not read."
            " Upgrade id3gen."
        )


def bits_of(words: Sequence[int]) -> int:
    """A set that is kept in words of 32 bits, the lowest first."""
    return sum(word << 32 * place for place, word in enumerate(words))


def _hashed(seed: Any, count: int) -> int:
    """An extra tree sends left the codes whose lowbias32 hash is odd."""
    mixed = np.arange(count, dtype=np.uint32) ^ seed
    for shift, factor in ((16, 0x7FEB352D), (15, 0x846CA68B), (16, 1)):
        mixed = (mixed ^ mixed >> shift) * np.uint32(factor)
    return sum(1 << code for code in np.flatnonzero(mixed & 1).tolist())


_READERS: dict[str, Callable[[Any], Reading]] = {
    "DecisionTree": _single,
    "ExtraTree": _single,
    "RandomForest": _forest,
    "ExtraTrees": _forest,
    "GradientBoosting": _boosting,
    "HistGradientBoosting": _histogram_boosting,
}
