"""Takes apart what scikit-learn wraps round an estimator, and applies its threshold.

A threshold wrapper answers its *positive* class where that class's probability is at least
the threshold. An ensemble's `Sum` adds its trees into *scores*, and a lone score gives the
second class where it is past the `cutoff`. A tree's `answers` are `{score: nodes' values}`.
"""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from id3gen.errors import Id3genError
from id3gen.fitted.features import unsupported
from id3gen.fitted.pipeline import class_name
from id3gen.fitted.trees import FittedModel
from id3gen.model.objectives import Classes
from id3gen.model.sums import Sum

_THRESHOLD_WRAPPERS = ("FixedThresholdClassifier", "TunedThresholdClassifierCV")


class Unwrapped(NamedTuple):
    steps: list[Any]
    """The transformers that come before the estimator, in order."""
    estimator: Any
    threshold_wrapper: Any
    """What chooses the class by a threshold of its own, or None."""


def unwrapped(estimator: Any) -> Unwrapped:
    """Return what is inside any nest of pipelines, searches and wrappers."""
    steps, threshold_wrapper = [], None
    while True:
        name = class_name(estimator)
        if name == "Pipeline":
            *transformers, estimator = (step for _, step in estimator.steps)
            steps += transformers
        elif name == "FrozenEstimator":
            estimator = estimator.estimator
        elif name in ("RFE", "RFECV") and hasattr(estimator, "estimator_"):
            steps.append(estimator)  # It selects features, as it does in a pipeline.
            estimator = estimator.estimator_
        elif name in _THRESHOLD_WRAPPERS:
            if threshold_wrapper is None:  # Only the outermost one decides.
                threshold_wrapper = estimator
            estimator = getattr(estimator, "estimator_", estimator.estimator)
        elif "best_estimator_" in getattr(estimator, "__dict__", {}):
            estimator = estimator.best_estimator_
        else:
            return Unwrapped(steps, estimator, threshold_wrapper)


def with_threshold(fitted: FittedModel, wrapper: Any) -> FittedModel:
    """Return the model that gives the positive class from the wrapper's threshold up.

    One tree has its leaves relabelled. A forest compares its share of votes with the
    threshold, and boosting compares its log odds.
    """
    if len(fitted.objective.labels) != 2:
        raise Id3genError(f"A {class_name(wrapper)} needs a model of two classes.")
    positive_index, threshold = _positive_and_threshold(wrapper)
    if fitted.sum is None:
        return _with_leaves_relabelled(fitted, positive_index, threshold)
    if fitted.sum.link == "identity":
        return _with_share_of_votes(fitted, positive_index, threshold)

    # Boosting has one score, which is for the second class.
    if len(fitted.sum.base) > 1:
        raise unsupported(f"a {class_name(wrapper)} on a score for each class")
    if not _compares_scores(wrapper):
        if not 0 < threshold < 1:
            raise Id3genError(f"The threshold {threshold} must be between 0 and 1.")
        threshold = math.log(threshold / (1 - threshold))
    # A threshold is often some row's own probability, and rounding must not lose that row.
    threshold -= fitted.tolerance / 10
    # The first class's log odds are the opposite of the score.
    cutoff = threshold if positive_index == 1 else -threshold
    return replace(fitted, sum=replace(fitted.sum, cutoff=cutoff, is_inclusive=False))


def _with_share_of_votes(
    forest: FittedModel, positive: int, threshold: float
) -> FittedModel:
    """Return a forest whose one score is the positive class's mean share of the votes.

    Those shares are added as scikit-learn adds them, so they round alike. The positive class
    is put second, since a lone score is for the second class.
    """
    trees = []
    for tree in forest.trees:
        if len(tree.answers) == 2:  # Each class has a score.
            shares = tree.answers[positive]
        else:  # Its one score holds the second class's shares, which are exact.
            second = np.array(tree.answers[0])
            shares = (second if positive == 1 else 1 - second).tolist()
        trees.append(replace(tree, answers={0: shares}))
    labels = forest.objective.labels
    classes = Classes((labels[1 - positive], labels[positive]))
    total = Sum("identity", (0.0,), float(len(trees)), threshold, is_inclusive=True)
    return replace(forest, trees=trees, objective=classes, sum=total)


def _compares_scores(wrapper: Any) -> bool:
    """Whether the threshold is on the log odds, and not on the probability."""
    return bool(wrapper.response_method == "decision_function")


def _positive_and_threshold(wrapper: Any) -> tuple[int, float]:
    """Return the position of the wrapper's positive class, and its threshold."""
    if class_name(wrapper) == "FixedThresholdClassifier":
        label, threshold = wrapper.pos_label, wrapper.threshold
    elif hasattr(wrapper, "best_threshold_"):
        label = wrapper._curve_scorer._get_pos_label()
        threshold = wrapper.best_threshold_
    else:
        raise Id3genError(f"The {class_name(wrapper)} is not fitted yet.")
    if threshold == "auto":
        threshold = 0.0 if _compares_scores(wrapper) else 0.5
    positive = 1 if label is None else wrapper.classes_.tolist().index(label)
    return positive, float(threshold)


def _with_leaves_relabelled(
    fitted: FittedModel, positive: int, threshold: float
) -> FittedModel:
    """Return one tree with the positive class wherever its share reaches the threshold."""
    (tree,) = fitted.trees
    labels, answers = fitted.objective.labels, []
    for stats in tree.stats:
        assert stats is not None
        is_positive = stats.sums[positive] / sum(stats.sums) >= threshold
        answers.append(labels[positive if is_positive else 1 - positive])
    return replace(fitted, trees=[replace(tree, answers={0: answers})])
