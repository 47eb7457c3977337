"""Takes apart what scikit-learn wraps round an estimator, and applies its threshold."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

from id3gen.errors import Id3genError
from id3gen.fitted.features import unsupported
from id3gen.fitted.pipeline import class_name
from id3gen.fitted.trees import FittedModel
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
        elif name in _THRESHOLD_WRAPPERS:
            if threshold_wrapper is None:  # Only the outermost one decides.
                threshold_wrapper = estimator
            estimator = getattr(estimator, "estimator_", estimator.estimator)
        elif hasattr(estimator, "best_estimator_"):
            estimator = estimator.best_estimator_
        else:
            return Unwrapped(steps, estimator, threshold_wrapper)


def with_threshold(fitted: FittedModel, wrapper: Any) -> FittedModel:
    """Return the model that gives the positive class from the wrapper's threshold up."""
    if len(fitted.objective.labels) != 2:
        raise Id3genError(f"A {class_name(wrapper)} needs a model of two classes.")
    positive, threshold = _positive_and_threshold(wrapper)
    if fitted.sum is None:
        return _with_leaves_relabelled(fitted, positive, threshold)

    # A sum's one score belongs to the second class, which wins past the cutoff.
    if fitted.sum.link == "identity":
        # A forest may have a score for each class, of which only the last is kept.
        last = len(fitted.sum.base) - 1
        trees = [replace(own, answers={0: own.answers[last]}) for own in fitted.trees]
        # Rounding makes 1 - 0.9 the 0.1 that a tenth of the votes gives.
        cutoff = threshold if positive == 1 else round(1 - threshold, 15)
        total = Sum("identity", (0.0,), fitted.sum.divisor, cutoff, positive == 1)
        return replace(fitted, trees=trees, sum=total)

    if len(fitted.sum.base) > 1:
        raise unsupported(f"a {class_name(wrapper)} on a score for each class")
    if not _compares_scores(wrapper):
        if not 0 < threshold < 1:
            raise Id3genError(f"The threshold {threshold} must be between 0 and 1.")
        threshold = math.log(threshold / (1 - threshold))
    # A threshold is often some row's own probability, and rounding must not lose that row.
    threshold -= fitted.tolerance / 10
    cutoff = threshold if positive == 1 else -threshold
    return replace(fitted, sum=replace(fitted.sum, cutoff=cutoff, is_inclusive=False))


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
    """Give each node of a single tree the class that its share of positive rows earns."""
    (tree,) = fitted.trees
    labels, answers = fitted.objective.labels, []
    for stats in tree.stats:
        assert stats is not None
        is_positive = stats.sums[positive] / sum(stats.sums) >= threshold
        answers.append(labels[positive if is_positive else 1 - positive])
    return replace(fitted, trees=[replace(tree, answers={0: answers})])
