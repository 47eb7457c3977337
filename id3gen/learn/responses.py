"""Each row's label, in the form in which it adds to the sums of its node.

A class adds its weight to one statistic. An amount adds to all three, and so does a
teacher's probability for each class. Either kind can add up its rows under any keys.

Brackets give an array's axes. *Sums* [statistic, ...] total the labels of some rows: the
weight of each class, or for amounts the weight, the total and the total of squares. A
*key* is the index of a group to add up in, such as a node. A table's `counts` say how
many rows each one stands for, and its `importance` how much each of those weighs.
"""

from dataclasses import dataclass

import numpy as np

from id3gen.arrays import Array
from id3gen.model.objectives import Classes
from id3gen.parallel import gathered
from id3gen.schema.table import Table


@dataclass(frozen=True)
class ClassWeights:
    """Each row adds its weight to one class."""

    size: int
    """How many classes, and so statistics, there are."""
    classes: Array
    weights: Array | None
    """None if every row weighs 1."""

    def take(self, rows: Array | slice) -> "ClassWeights":
        weights = None if self.weights is None else gathered(self.weights, rows)
        return ClassWeights(self.size, gathered(self.classes, rows), weights)

    def scaled(self, factors: Array) -> "ClassWeights":
        weights = factors if self.weights is None else self.weights * factors
        return ClassWeights(self.size, self.classes, weights)

    def only(self, statistics: slice) -> "ClassWeights":
        """Return the responses with just these statistics, which for classes are all."""
        return self

    def add_up(self, keys: Array, n_keys: int) -> Array:
        """Return sums [statistic, key], given keys [row] or [column, row]."""
        # Each class gets its own range of keys, so one pass adds them all up.
        keys = keys + np.multiply(self.classes, n_keys, dtype=np.intp)
        return total_by(keys, self.weights, self.size * n_keys).reshape(self.size, -1)

    def dot(self, factors: Array, keys: Array) -> Array:
        """Return each row's weight times the entry of `factors` [class, key] for it."""
        factor = gathered(factors.T.ravel(), keys * self.size + self.classes)
        return np.asarray(factor if self.weights is None else factor * self.weights)

    def as_matrix(self) -> Array:
        """Return what each row adds to each statistic, as [statistic, row]."""
        is_its_class = self.classes == np.arange(self.size)[:, None]
        return np.where(is_its_class, 1.0 if self.weights is None else self.weights, 0)


@dataclass(frozen=True)
class Vectors:
    """Each row adds to every statistic. The methods are those of `ClassWeights`."""

    values: Array
    """[statistic, row]"""

    @property
    def size(self) -> int:
        return len(self.values)

    def take(self, rows: Array | slice) -> "Vectors":
        return Vectors(gathered(self.values, rows))

    def scaled(self, factors: Array) -> "Vectors":
        return Vectors(self.values * factors)

    def only(self, statistics: slice) -> "Vectors":
        return Vectors(self.values[statistics])

    def add_up(self, keys: Array, n_keys: int) -> Array:
        return np.array([total_by(keys, values, n_keys) for values in self.values])

    def dot(self, factors: Array, keys: Array) -> Array:
        return np.asarray((self.values * factors.take(keys, axis=1)).sum(axis=0))

    def as_matrix(self) -> Array:
        return self.values


Responses = ClassWeights | Vectors


def total_by(keys: Array, values: Array | None, n_keys: int) -> Array:
    """Return the total of the rows' values under each key. With no values, count the rows.

    If `keys` is [column, row], each row's value is added under its key in every column.
    """
    if values is not None and keys.ndim == 2:
        values = np.tile(values, len(keys))
    totals = np.zeros(n_keys)
    add_to(totals, keys.ravel(), values)
    return totals


def add_to(totals: Array, keys: Array, values: Array | None) -> None:
    """Add each value to `totals` at its key, in place. With no values, add 1 for each key."""
    # With values of the totals' own type, this is quicker than `np.bincount`.
    np.add.at(totals, keys, np.asarray(1 if values is None else values, totals.dtype))


def responses_of(table: Table) -> Responses:
    """Return a table's labels, with costs as weights and amounts in standard deviations."""
    counts = np.ones(1) if table.counts is None else table.counts
    if isinstance(table.objective, Classes):
        return _class_weights(table, table.objective.costs, counts)

    mean, deviation = unit_of(table.labels, table.weights)
    amounts = table.labels / deviation - mean / deviation
    powers = np.array([np.ones(len(amounts)), amounts, amounts**2])
    if table.importance is not None:
        powers *= _as_evidence(table.importance, counts)
    return Vectors(_exactly_addable(powers, counts))


def _class_weights(
    table: Table, costs: tuple[float, ...], counts: Array
) -> ClassWeights:
    """Return the rows' classes, weighted by their costs and importance if there are any."""
    size, importance = len(table.classes), table.importance
    if costs:
        row_costs = np.take(costs, table.labels)
        importance = row_costs if importance is None else row_costs * importance
    if importance is None:
        return ClassWeights(size, table.labels, None)

    shares = total_by(table.labels, importance * counts, size)
    shares /= shares.sum()
    # A row sways the shares by the squared distance of its one-hot label from them, so a
    # row of a rare class has more influence.
    squared_distance = 1 - 2 * shares + shares @ shares + 1e-12
    weights = _as_evidence(importance, counts * squared_distance.take(table.labels))
    return ClassWeights(size, table.labels, _exactly_addable(weights[None], counts)[0])


def unit_of(amounts: Array, weights: Array | None) -> tuple[float, float]:
    """Return the mean and the standard deviation, rounded so that row order cannot move them."""
    # Amounts are scaled by the largest, since the squares of huge ones would overflow.
    largest = float(np.abs(amounts).max()) or 1.0
    mean = float(np.average(amounts / largest, weights=weights))
    variance = float(np.average((amounts / largest - mean) ** 2, weights=weights))
    deviation = float(f"{variance**0.5 * largest:.3g}") or 1.0
    return round(mean * largest / deviation, 2) * deviation, deviation


def _as_evidence(importance: Array, influence: Array) -> Array:
    """Return `importance` [row], scaled so that weights do not pass for more evidence.

    The divisor is Kish's design effect, in which each row counts by its `influence`. After
    this, chance gains as many bits as it does in an unweighted table.
    """
    weighted = importance * influence
    design_effect = (weighted * importance).sum() / weighted.sum()
    return importance / float(f"{design_effect:.3g}")


def _exactly_addable(values: Array, counts: Array) -> Array:
    """Round `values` [statistic, row] and multiply them by the counts, in place.

    Each statistic is rounded to multiples of a power of two, chosen so that its total
    fits in 50 bits. Floats then add it up exactly, in any order. The first statistic must
    be a weight.
    """
    totals = np.einsum("...i,i", np.abs(values), counts)[:, None]
    step = 2.0 ** (np.ceil(np.log2(totals + 1.5)) - 50)
    values /= step
    np.rint(values, out=values)
    np.maximum(values[0], 1, out=values[0])  # No row's weight may be rounded away.
    values *= step * counts
    return values
