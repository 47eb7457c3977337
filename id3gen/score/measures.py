"""The measures of models on labelled rows, pooled over the folds if there are several.

Rows come added up into *groups*, which share a leaf and a true class. A group's *outcome*
is that leaf, or its scores under a sum of trees. A class is given as its index, as
`positive` is. For *amounts* (numeric labels), `amount_sums` gives an array [group, 3] of
each group's weight, total, and squares around its own mean, and `sums` is such an array.
A *test* is one model with its groups. `figure` rounds to 12 digits.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from id3gen.arrays import Array
from id3gen.lower.routing import amounts_of, labels_of, probabilities_of
from id3gen.model.model import Model
from id3gen.score.tally import Groups, amount_sums, figure, training_mean

_FLAGGED_SHARES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5)
# Two sums of the same numbers in another order differ by less than this share.
_ROUNDING = 1e-12


class Tested(NamedTuple):
    """A model, the labelled rows that it answered, and each group's outcome."""

    model: Model
    groups: Groups
    outcomes: Array


Tests = Sequence[Tested]


def confusion(tests: Tests, n_classes: int) -> tuple[tuple[float, ...], ...]:
    """Return the weight of each true class and answer, in whole numbers where it can be."""
    weights = np.zeros((n_classes, n_classes))
    for model, groups, outcomes in tests:
        np.add.at(weights, (groups.labels, labels_of(model, outcomes)), groups.weights)
    rounded = weights.round(6)
    if rounded.any() and (rounded % 1 == 0).all():
        return tuple(map(tuple, rounded.astype(np.int64).tolist()))
    return tuple(map(tuple, weights.tolist()))


def auc(tests: Tests, positive: int | None) -> float | None:
    """Return the AUC: the chance that a positive row outranks another row of its test.

    With no positive class, it is the mean of each class's AUC against all the others.
    """
    n_classes = len(tests[0].model.classes)
    classes = range(n_classes) if positive is None else [positive]
    ordered_pairs, all_pairs = np.zeros(n_classes), np.zeros(n_classes)
    for index, of_class, of_others in _weights_by_rank(tests, classes):
        ranked_above = of_class.cumsum() - of_class / 2  # A tie counts as a half.
        ordered_pairs[index] += of_others @ ranked_above
        all_pairs[index] += of_class.sum() * of_others.sum()
    has_pairs = all_pairs > 0
    if not has_pairs.any():
        return None
    return float(figure((ordered_pairs[has_pairs] / all_pairs[has_pairs]).mean()))


class Catch(NamedTuple):
    """What flagging a share of the rows finds, if the likeliest are taken first."""

    flagged: float
    caught: float
    """The share of the positive class's rows that are among them."""
    precision: float


def catches(tests: Tests, positive: int) -> tuple[Catch, ...]:
    """Return what flagging the likeliest 1%, 2%, ... 50% of each test's rows would find."""
    shares = np.array(_FLAGGED_SHARES)
    caught, all_positive, all_weight = np.zeros(len(shares)), 0.0, 0.0
    for _, of_class, of_others in _weights_by_rank(tests, [positive]):
        flagged_so_far = np.append(0, (of_class + of_others).cumsum())
        caught_so_far = np.append(0, of_class.cumsum())
        # The leaf that straddles the cut counts in proportion.
        caught += np.interp(shares * flagged_so_far[-1], flagged_so_far, caught_so_far)
        all_positive += caught_so_far[-1]
        all_weight += flagged_so_far[-1]
    if not all_positive:
        return ()
    return tuple(
        Catch(share, figure(weight / all_positive), figure(weight / all_weight / share))
        for share, weight in zip(_FLAGGED_SHARES, caught)
    )


def _weights_by_rank(
    tests: Tests, classes: Sequence[int]
) -> Iterator[tuple[int, Array, Array]]:
    """Yield (class, its rows' weight by rank, the other rows' weight by rank).

    A rank is one distinct probability that the model gives the class, and the highest comes
    first. There is one such triple for each test and each of `classes`.
    """
    for model, groups, outcomes in tests:
        _, first_groups, leaf_of_group = np.unique(
            groups.leaves[0], return_index=True, return_inverse=True
        )
        probabilities = probabilities_of(model, outcomes[first_groups])
        leaf_weights = np.bincount(leaf_of_group, groups.weights)
        for index in classes:
            _, rank_of_leaf = np.unique(-probabilities[:, index], return_inverse=True)
            of_all = np.bincount(rank_of_leaf, leaf_weights)
            has_class = groups.labels == index
            ranks = rank_of_leaf[leaf_of_group[has_class]]
            of_class = np.bincount(ranks, groups.weights[has_class], len(of_all))
            of_others = of_all - of_class
            is_more_than_rounding = of_others > _ROUNDING * of_all
            yield index, of_class, np.where(is_more_than_rounding, of_others, 0)


def rates(tests: Tests, positive: int | None) -> tuple[float, float]:
    """Return the true and the predicted share of the positive class, or mean amount."""
    found = expected = 0.0
    for model, groups, outcomes in tests:
        if positive is None:
            _, totals, _ = amount_sums(model, groups, outcomes).T
            found += totals.sum()
            expected += groups.weights @ amounts_of(model, outcomes)
        else:
            found += groups.weights @ (groups.labels == positive)
            expected += groups.weights @ probabilities_of(model, outcomes)[:, positive]
    weight = sum(test.groups.weights.sum() for test in tests)
    return figure(found / weight), figure(expected / weight)


class Errors(NamedTuple):
    r2: float
    mae: float
    rmse: float


def errors(tests: Tests, are_periods: bool) -> tuple[Errors, Errors | None]:
    """Return the models' errors, and the errors of always answering the training mean.

    R² compares with the `spread`, the amounts' squares around their mean. If the tests are
    periods of time, each uses its own mean, or a trend would count as explained.
    """
    sums_by_test = [amount_sums(*test) for test in tests]
    all_sums = np.vstack(sums_by_test)
    weights, _, _ = all_sums.T
    weight = weights.sum()
    spread = 0.0
    if _do_amounts_vary(all_sums):
        periods = sums_by_test if are_periods else [all_sums]
        spread = sum(map(_squares_around, periods))

    def errors_of(squares: float, distance: float) -> Errors:
        """Return the figures for a total squared error and a total absolute error."""
        if spread:
            r2 = 1 - figure(squares / spread)
        else:
            r2 = 0 if squares else 1
        figures = r2, distance / weight, math.sqrt(squares / weight)
        return Errors(*(float(figure(each)) for each in figures))

    # The first of a group's `distances` is from the model, and the last from the mean.
    of_models = errors_of(
        sum(test.groups.squares.sum() for test in tests),
        sum(test.groups.distances[0].sum() for test in tests),
    )
    means = [mean for test in tests if (mean := training_mean(test.model)) is not None]
    if not means:
        return of_models, None
    of_means = errors_of(
        sum(map(_squares_around, sums_by_test, means)),
        sum(test.groups.distances[-1].sum() for test in tests),
    )
    return of_models, of_means


def _squares_around(sums: Array, centre: float | None = None) -> float:
    """Return the rows' total squared distance from a centre, or else from their mean."""
    weights, totals, squares = sums.T
    if centre is None:
        centre = totals.sum() / weights.sum()
    return float(squares.sum() + weights @ (totals / weights - centre) ** 2)


def _do_amounts_vary(sums: Array) -> bool:
    """Whether the amounts differ within any group, or between groups beyond rounding."""
    weights, totals, squares = sums.T
    means = totals / weights
    are_means_equal = np.allclose(means, means[0], rtol=_ROUNDING, atol=0)
    return bool(squares.any()) or not are_means_equal
