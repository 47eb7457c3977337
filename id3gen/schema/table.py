"""The coded table that the learner takes."""

from dataclasses import dataclass, replace

import numpy as np

from id3gen.model.column import Column
from id3gen.model.objectives import Label, Objective
from id3gen.read.arrays import Array, changes, narrow, run_numbers

# No finite threshold parts minus infinity from this, so the two are coded as one.
_LOWEST = -np.finfo(np.float64).max


@dataclass(frozen=True)
class Feature:
    column: Column
    codes: Array
    """Each row's place among the values. A missing value's code is `size`."""
    numbers: Array | None = None
    """A number column's distinct values, in order."""

    @property
    def size(self) -> int:
        return len(self.column.spellings if self.numbers is None else self.numbers)

    def inputs(self) -> Array:
        """The column as a tree takes it: numbers with NaN for missing, or codes."""
        if self.numbers is None:
            return self.codes
        return np.append(self.numbers, np.nan)[self.codes]


def number_feature(column: Column, floats: Array) -> Feature:
    """Code numbers by their rank."""
    gaps = np.isnan(floats)
    present = floats[~gaps] if gaps.any() else floats
    order = np.argsort(present)
    ordered = present.take(order)
    ordered[: np.searchsorted(ordered, _LOWEST)] = _LOWEST
    is_new = changes(ordered)
    numbers = ordered.compress(is_new)
    ranks = np.empty(len(present), np.min_scalar_type(len(numbers)))
    ranks[order] = run_numbers(is_new, ranks.dtype)
    if len(present) == len(floats):
        return Feature(column, ranks, numbers)
    codes = narrow(np.full(len(floats), len(numbers)), len(numbers))
    codes[~gaps] = ranks
    return Feature(column, codes, numbers)


@dataclass(frozen=True)
class Table:
    label: str
    objective: Objective
    labels: Array
    """Each row's place among the classes, or its amount as a float64."""
    features: tuple[Feature, ...]
    weights: Array | None = None
    """What each row weighs in all: its count times its importance. Importance averages 1,
    so these add up to `n_rows`. They lie on a binary grid, so every sum is exact."""
    notes: tuple[str, ...] = ()
    """What was decided in reading it."""
    counts: Array | None = None
    """How many real rows each one stands for, if not always one."""

    @property
    def classes(self) -> tuple[Label, ...]:
        return self.objective.labels

    @property
    def n_rows(self) -> float:
        return len(self.labels) if self.weights is None else float(self.weights.sum())

    def take(
        self, rows: Array, weights: Array | None, counts: Array | None = None
    ) -> "Table":
        """Some of the rows, with new weights and counts."""
        features = tuple(replace(f, codes=f.codes[rows]) for f in self.features)
        return replace(
            self,
            labels=self.labels[rows],
            features=features,
            weights=weights,
            counts=counts,
        )

    def row_groups(self) -> Array:
        """A number for each row, equal where the features are, in a fixed order."""
        groups, count = np.zeros(len(self.labels), np.int64), 1
        for feature in self.features:
            if count * (feature.size + 1) >= 2**62:
                groups, count = np.unique(groups, return_inverse=True)[1], len(groups)
            groups = groups * (feature.size + 1) + feature.codes
            count *= feature.size + 1
        return np.unique(groups, return_inverse=True)[1]
