"""The table as the learner sees it: a matrix of small codes, and each row's response."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from id3gen.arrays import Array
from id3gen.model.objectives import Classes
from id3gen.parallel import gathered, in_blocks, parallel_map
from id3gen.read.arrays import changes, looked_up, narrow
from id3gen.schema.gathering import weighed
from id3gen.schema.table import Feature, Table

_BINS, ROUGH_BANDS = 255, 31


@dataclass(frozen=True)
class ClassWeights:
    """Each row adds its weight to one class."""

    size: int
    """How many statistics there are."""
    classes: Array
    weights: Array | None

    def take(self, rows: Array | slice) -> "ClassWeights":
        weights = None if self.weights is None else gathered(self.weights, rows)
        return ClassWeights(self.size, gathered(self.classes, rows), weights)

    def scaled(self, factors: Array) -> "ClassWeights":
        weights = factors if self.weights is None else self.weights * factors
        return ClassWeights(self.size, self.classes, weights)

    def only(self, statistics: slice) -> "ClassWeights":
        return self

    def add_up(self, keys: Array, n_keys: int) -> Array:
        """Sums [statistic, key], given keys [row], or [column, row] for many columns."""
        keys = keys + np.multiply(self.classes, n_keys, dtype=np.intp)
        return total_by(keys, self.weights, self.size * n_keys).reshape(self.size, -1)

    def dot(self, factors: Array, keys: Array) -> Array:
        """[row]: its statistics times its key's `factors` [statistic, key], added up."""
        own = gathered(factors.T.ravel(), keys * self.size + self.classes)
        return np.asarray(own if self.weights is None else own * self.weights)

    def spelled_out(self) -> "Vectors":
        is_own = self.classes == np.arange(self.size)[:, None]
        return Vectors(is_own * (1.0 if self.weights is None else self.weights))


@dataclass(frozen=True)
class Vectors:
    """Each row adds to every statistic: an amount, or a teacher's share of each class."""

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
        sums = np.zeros((self.size, n_keys))
        for totals, values in zip(sums, self.values):
            add_to(totals, keys, values)
        return sums

    def dot(self, factors: Array, keys: Array) -> Array:
        return np.asarray((self.values * factors.take(keys, axis=1)).sum(axis=0))

    def spelled_out(self) -> "Vectors":
        return self


Responses = ClassWeights | Vectors


def total_by(keys: Array, values: Array | None, n_keys: int) -> Array:
    """The total of the rows' values under each key. No values means 1 for each row."""
    totals = np.zeros(n_keys)
    add_to(totals, keys, values)
    return totals


def add_to(totals: Array, keys: Array, values: Array | None) -> None:
    if values is not None and keys.size > len(values):
        values = np.tile(values, len(keys))
    # With flat keys and values of the totals' type, this is quicker than `np.bincount`.
    each = np.asarray(1 if values is None else values, totals.dtype)
    np.add.at(totals, keys.ravel(), each)


def _responses(table: Table) -> Responses:
    """The labels, with costs as weights, and amounts in standard deviations."""
    counts = np.ones(1) if table.counts is None else table.counts
    importance = table.importance
    if not isinstance(table.objective, Classes):
        amounts = _standardised(table.labels, table.weights)
        powers = np.array([np.ones(len(amounts)), amounts, amounts**2])
        if importance is not None:
            powers *= importance / _design_effect(importance, counts, 1)
        return Vectors(_on_grid(powers, counts))

    size = len(table.classes)
    if costs := table.objective.costs:
        importance = np.take(costs, table.labels) * (
            1 if importance is None else importance
        )
    if importance is None:
        return ClassWeights(size, table.labels, None)
    shares = total_by(table.labels, importance * counts, size)
    shares /= shares.sum()
    residuals = (1 - 2 * shares + shares @ shares + 1e-12).take(table.labels)
    weights = importance / _design_effect(importance, counts, residuals)
    return ClassWeights(size, table.labels, _on_grid(weights, counts))


def unit_of(amounts: Array, weights: Array | None) -> tuple[float, float]:
    """The mean and the standard deviation, rounded so that row order cannot move them."""
    largest = float(np.abs(amounts).max()) or 1.0
    mean = float(np.average(amounts / largest, weights=weights))
    variance = float(np.average((amounts / largest - mean) ** 2, weights=weights))
    deviation = float(f"{variance**0.5 * largest:.3g}") or 1.0
    return round(mean * largest / deviation, 2) * deviation, deviation


def _standardised(amounts: Array, weights: Array | None) -> Array:
    mean, deviation = unit_of(amounts, weights)
    return np.asarray(amounts / deviation - mean / deviation)


def _design_effect(importance: Array, counts: Array, residuals: Array | int) -> float:
    """What one row of evidence weighs (Kish's design effect).

    Weighting a row up does not make it more rows. Once weights are divided by this,
    chance gains as many bits as it does in an unweighted table.
    """
    weighted = importance * counts * residuals
    return float(f"{(weighted * importance).sum() / weighted.sum():.3g}")


def _on_grid(values: Array, counts: Array) -> Array:
    """Multiplies the values by the counts, on a grid where sums are exact in any order."""
    total = np.einsum("...i,i", np.abs(values), counts)[..., None]
    step = 2.0 ** (np.ceil(np.log2(total + 1.5)) - 50)
    np.rint(np.divide(values, step, out=values), out=values)
    weights = values if values.ndim == 1 else values[0]
    np.maximum(weights, 1, out=weights)
    values *= step * counts
    return values


@dataclass(frozen=True)
class Examples:
    codes: Array
    """[column, row]: a category, or a number's rank or bin."""
    sizes: Array
    """[column]: how many codes there are. This is also the code for a missing value."""
    is_numeric: Array
    """[column]"""
    responses: Responses
    counts: Array | None = None
    """[row]: how many real rows each one is, if not always one."""
    binned: Mapping[int, Array] = field(default_factory=dict)
    """The numbers of each column that has several in one bin."""
    thinning: float = 1.0
    """How many of a table's rows there are for each one in its sample."""
    clusters: Array | None = None
    """[row]: its cluster, where each of those is one row of evidence."""
    overcounts: Array | None = None
    """[column]: by how many times a split's bits overstate its evidence, if they do."""

    @cached_property
    def n_rows(self) -> float:
        return self.codes.shape[1] if self.counts is None else float(self.counts.sum())

    @property
    def each_count(self) -> Array:
        return np.ones(self.codes.shape[1]) if self.counts is None else self.counts

    @cached_property
    def lots(self) -> Array:
        """[row]: 16 random bits that depend only on its codes, to draw samples by."""
        random = np.random.default_rng(0)
        factors = (2 * random.integers(1 << 15, size=len(self.codes)) + 1).tolist()
        shuffled = random.permutation(np.arange(1 << 16, dtype=np.uint16))

        def draw(rows: slice) -> Array:
            lots = np.zeros_like(self.codes[0, rows], np.uint16)
            for codes, factor in zip(self.codes[:, rows], factors):
                lots += np.multiply(codes, factor, dtype=np.uint16, casting="unsafe")
            return shuffled.take(lots)

        return np.concatenate(in_blocks(draw, self.codes.shape[1]))

    @cached_property
    def in_bands(self) -> "Examples":
        """With numbers in a few wide bands, for a rough first look."""
        sizes = np.where(self.is_numeric, self.sizes.clip(0, ROUGH_BANDS), self.sizes)
        codes = self.codes.copy()

        def widen(column: int) -> None:
            # Bands are narrower at the ends, where a few rows can differ a great deal.
            shares = np.linspace(0, 1, self.sizes[column], endpoint=False)
            bands = np.arcsin(shares**0.5) * 2 / np.pi * ROUGH_BANDS
            bands = np.append(bands, ROUGH_BANDS)
            codes[column] = looked_up(bands.astype(codes.dtype), codes[column])

        parallel_map(widen, np.flatnonzero(sizes < self.sizes).tolist(), codes.shape[1])
        return replace(self, codes=codes, sizes=sizes)

    def codes_at(self, columns: Array, rows: Array, nodes: Array) -> Array:
        """[column, row]. `columns` is [column, 1], or [column, node] to differ by node."""
        n_rows = self.codes.shape[1]
        if (columns != columns[:, :1]).any():

            def look_up(block: slice) -> Array:
                places = (columns * n_rows).take(nodes[block], axis=1)
                places += rows[block]
                return np.asarray(self.codes.take(places))

            return np.hstack(in_blocks(look_up, len(rows)))
        codes = self.codes[columns[:, 0]]
        return codes if len(rows) == n_rows else gathered(codes, rows)


def examples_of(table: Table, in_bins: bool) -> Examples:
    clusters, overcounts = table.clusters if in_bins else None, None
    if clusters and clusters.is_one:
        table = _as_evidence(table, clusters.numbers)
    elif clusters and clusters.overcounts:
        overcounts = np.array(
            [clusters.overcounts[f.column.name] for f in table.features]
        )

    def code(feature: Feature) -> tuple[Array, int, bool]:
        if cuts := table.cuts.get(feature.column.name):
            # The bands between the cuts are its bins, and a missing value sorts last.
            bands = _search_sorted(np.array([*cuts, np.inf]), feature.inputs())
            return bands, len(cuts) + 1, False
        if in_bins and feature.column.is_numeric:
            return _in_bins(feature.inputs(), table.counts, _BINS)
        return feature.codes, feature.size, False

    features, n_rows = table.features, len(table.labels)
    coded = parallel_map(code, features, n_rows)
    sizes = np.array([size for _, size, _ in coded], np.intp)
    codes = np.empty((len(coded), n_rows), np.min_scalar_type(sizes.max(initial=0)))
    for into, (column, _, _) in zip(codes, coded):
        into[:] = column
    is_numeric = np.array([feature.column.has_order for feature in features], bool)
    binned = {i: features[i].inputs() for i, part in enumerate(coded) if part[2]}
    thinning = table.sampled.total / table.sampled.rows if table.sampled else 1.0
    responses = _responses(table)
    ones = clusters.numbers if clusters and clusters.is_one else None
    facts = table.counts, binned, thinning, ones, overcounts
    return Examples(codes, sizes, is_numeric, responses, *facts)


def _as_evidence(table: Table, clusters: Array) -> Table:
    """The same rows, with each cluster's counting as one."""
    sizes = np.maximum(np.bincount(clusters, table.counts), 1).take(clusters)
    weights, counts = weighed(table.each_count / sizes, table.importance)
    return replace(table, weights=weights, counts=counts)


def _in_bins(
    numbers: Array, counts: Array | None, bins: int
) -> tuple[Array, int, bool]:
    """Each row's bin, how many bins there are, and whether any holds several values."""
    ordered = np.sort(numbers)
    ordered = ordered[: np.searchsorted(ordered, np.nan)]
    is_new = changes(ordered)
    if is_shared := np.count_nonzero(is_new) > bins:
        if counts is None:
            ends = -(-np.arange(1, bins + 1) * len(ordered) // bins) - 1
        else:
            rows = np.cumsum(counts[np.argsort(numbers)[: len(ordered)]])
            ends = np.searchsorted(rows[:-1] * bins, np.arange(1, bins + 1) * rows[-1])
        tops = np.unique(ordered[ends])
    else:
        tops = ordered[is_new]
    return _search_sorted(tops, numbers), len(tops), bool(is_shared)


def _search_sorted(tops: Array, numbers: Array) -> Array:
    """`np.searchsorted`, but most numbers are looked up in an even grid, which is quicker."""
    steps = 1 << 14
    with np.errstate(all="ignore"):
        scale = steps / (tops[-2] - tops[0]) if len(tops) > 2 else np.inf
    if len(numbers) < steps // 4 or not 0 < scale < np.inf:
        return np.asarray(np.searchsorted(tops, numbers))

    @np.errstate(all="ignore")
    def step_of(values: Array) -> Array:
        places = values - tops[0]
        places *= scale
        # `fmin` also puts a missing value in the last step.
        np.fmin(places.clip(0, np.inf, out=places), steps + 1, out=places)
        return np.asarray(places, np.intp)

    tops_in_step = np.bincount(step_of(tops), minlength=steps + 2)
    code_of, is_unsure = narrow(np.cumsum(tops_in_step), len(tops)), tops_in_step > 0
    is_unsure[-1] = True

    def look_up(rows: slice) -> Array:
        codes = code_of.take(step := step_of(numbers[rows]))
        unsure = np.flatnonzero(is_unsure.take(step))
        codes[unsure] = np.searchsorted(tops, numbers[rows].take(unsure))
        return codes

    return np.concatenate(in_blocks(look_up, len(numbers)))
