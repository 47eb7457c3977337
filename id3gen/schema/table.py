"""The coded table that the learner takes.

A row's *code* in a column is the index of its category, or the rank of its number or
date among the column's distinct values. The code after the last is for a missing value.
A column's `spellings` has an entry for each category.
"""

import hashlib
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from id3gen.arrays import Array
from id3gen.model.column import Column
from id3gen.model.objectives import Label, Objective
from id3gen.parallel import in_blocks, parallel_map
from id3gen.read.arrays import changes, narrow, run_numbers
from id3gen.read.cells import Cells
from id3gen.read.source import Sampled
from id3gen.schema.profiles import described

# Up to this many rows are typed by hand, as in a textbook or a lookup table.
SMALL_TABLE = 50
# No finite threshold parts minus infinity from this, so the two are ranked as one.
_LOWEST = -np.finfo(np.float64).max

# The golden ratio in 64 bits, whose multiples spread well.
_MIXER = np.uint64(0x9E3779B97F4A7C15)


class Feature:
    """A column, and each row's value in it.

    An ordered column may be given as its floats, which are ranked only when asked for.
    """

    def __init__(self, column: Column, codes: Array, numbers: Array | None = None):
        self.column = column
        # This is (codes, None) for categories, (floats, None) for numbers that are not
        # ranked yet, and (codes, distinct numbers) for those that are. It is one
        # attribute, so that no thread sees it half changed.
        self._held = codes, numbers

    @property
    def is_ranked(self) -> bool:
        """Whether it holds codes, and not floats that are still to be ranked."""
        _, numbers = self._held
        return not self.column.is_numeric or numbers is not None

    def rank(self) -> tuple[Array, Array | None]:
        """Return `codes` and `numbers`, first ranking the floats if need be."""
        if not self.is_ranked:
            floats, _ = self._held
            self._held = ranked(floats)
        return self._held

    @property
    def codes(self) -> Array:
        """Each row's index among the values. A missing value's code is `size`."""
        codes, _ = self.rank()
        return codes

    @property
    def numbers(self) -> Array | None:
        """An ordered column's distinct values, in order."""
        _, numbers = self.rank()
        return numbers

    @property
    def size(self) -> int:
        """How many categories or distinct numbers it has, not counting missing."""
        return len(self.column.spellings if self.numbers is None else self.numbers)

    def inputs(self) -> Array:
        """Return the column as a tree takes it: floats with NaN for missing, or codes."""
        values, numbers = self._held
        return values if numbers is None else np.append(numbers, np.nan).take(values)

    def take(self, rows: Array) -> "Feature":
        values, numbers = self._held
        return Feature(self.column, values[rows], numbers)

    def with_column(self, column: Column) -> "Feature":
        return Feature(column, *self._held)

    def recoded(self, column: Column, new_codes: Sequence[int]) -> "Feature":
        """Return the feature under a column with other categories.

        `new_codes[old]` is the code in `column` of the category whose code was `old`.
        """
        missing_code = len(column.spellings)
        new_code_of = narrow(np.array([*new_codes, missing_code]), missing_code)
        return Feature(column, new_code_of.take(self.codes))

    def hasher(self) -> Callable[[slice], Array]:
        """Return a function that hashes some rows' values, however they are coded."""
        values, numbers = self._held
        if not self.is_ranked:
            return lambda rows: _hashed_floats(values[rows])

        # Each distinct value is hashed once, and the last hash is for a missing one.
        if numbers is None:
            hashes = _hashed_texts((*self.column.spellings, ""))
        else:
            hashes = _hashed_floats(np.append(numbers, np.nan))
        return lambda rows: hashes.take(values[rows])


def ordered_feature(column: Column, cells: Cells, floats: Array) -> Feature:
    """Return a number or date column, given a float for each of `cells.values`.

    `cells.spread` gives each row the item of its value.
    """
    # Ranking values that seldom repeat is slow, and may never be needed.
    if 2 * len(floats) > cells.n_rows:
        return Feature(column, cells.spread(floats))
    codes, numbers = ranked(floats)
    return Feature(column, cells.spread(codes), numbers)


def ranked(floats: Array) -> tuple[Array, Array]:
    """Return each float's rank, and the distinct floats in order. NaN ranks after all.

    [7, 3, NaN, 7] gives [1, 0, 2, 1] and [3, 7].
    """
    is_missing = np.isnan(floats)
    present = floats[~is_missing] if is_missing.any() else floats
    order = np.argsort(present)
    ordered = present.take(order)
    n_minus_infinities = np.searchsorted(ordered, _LOWEST)
    ordered[:n_minus_infinities] = _LOWEST

    # Each run of equal floats gets the next rank, in the smallest type that holds it.
    is_new = changes(ordered)
    numbers = ordered.compress(is_new)
    ranks = np.empty(len(present), np.min_scalar_type(len(numbers)))
    ranks[order] = run_numbers(is_new, ranks.dtype)
    if len(present) == len(floats):
        return ranks, numbers

    codes = narrow(np.full(len(floats), len(numbers)), len(numbers))
    codes[~is_missing] = ranks
    return codes, numbers


class Clusters(NamedTuple):
    """Rows that belong together, and so are less evidence than as many others."""

    numbers: Array
    """Each row's cluster."""
    column: str
    """The identifier that they share. Empty for near copies."""
    has_one_label: bool
    """Whether a cluster has one label, and so is one row of evidence."""
    design_effects: Mapping[str, float]
    """For some features, how many times over the rows count a split's evidence."""
    is_asked: bool = False
    """Whether --group named them."""


@dataclass(frozen=True)
class Table:
    label: str
    objective: Objective
    labels: Array
    """Each row's index among the classes, or its amount as a float64."""
    features: tuple[Feature, ...]
    weights: Array | None = None
    """What each row weighs in all: its count times its importance. Importance averages 1,
    so these add up to about `n_rows`. They are rounded so that every sum is exact."""
    notes: tuple[str, ...] = ()
    """What was decided in reading it."""
    counts: Array | None = None
    """How many real rows each one stands for, if not always one."""
    sources: tuple[Feature, ...] = ()
    """Dates that features are derived from, and that are not features themselves."""
    sampled: Sampled | None = None
    """Set if a database drew these rows, and the weights make up for the rest."""
    left_out: Mapping[str, str] = field(default_factory=dict)
    """Each column that was ignored or found of no use, and why."""
    cuts: Mapping[str, Sequence[float]] = field(default_factory=dict)
    """The only thresholds that some columns may have, in rising order."""
    by: Feature | None = None
    """The groups that an evaluation gives figures for. Training does not see them."""
    clusters: Clusters | None = None
    time: Feature | None = None
    """What --time names, so that a tree is tested on later rows."""
    ignored_keys: dict[str, Array] = field(default_factory=dict)
    """Ignored columns such as a country, which may still group the rows in a test."""

    @property
    def classes(self) -> tuple[Label, ...]:
        return self.objective.labels

    @property
    def n_rows(self) -> float:
        return len(self.labels) if self.counts is None else float(self.counts.sum())

    @property
    def each_count(self) -> Array:
        return np.ones(len(self.labels)) if self.counts is None else self.counts

    @property
    def importance(self) -> Array | None:
        """Each row's weight divided by its count, or None if the table has no weights."""
        return None if self.weights is None else self.weights / self.each_count

    @property
    def columns(self) -> tuple[Column, ...]:
        """Every column, in the table's order. A derived one follows its date."""
        return tuple(feature.column for feature in self._in_order())

    def described(self, names: Iterable[str]) -> dict[str, Column]:
        """Return these columns and their sources, with typical values and profiles."""
        needed = set(names)
        sources = [column.sources for column in self.columns if column.name in needed]
        needed.update(*sources)

        def describe(feature: Feature) -> Column:
            # In a sample, the weights say how many rows each one stands for.
            counts = self.weights if self.sampled else self.counts
            return described(feature.column, feature.inputs(), self.weights, counts)

        features = [f for f in self._in_order() if f.column.name in needed]
        columns = parallel_map(describe, features, len(self.labels))
        return {column.name: column for column in columns}

    def inputs(self, columns: Iterable[Column]) -> dict[str, Array]:
        """Return the floats or codes of the features among these columns, by name."""
        names = {column.name for column in columns}
        return {
            f.column.name: f.inputs() for f in self.features if f.column.name in names
        }

    def _in_order(self) -> list[Feature]:
        return sorted((*self.sources, *self.features), key=lambda f: f.column.position)

    def take(
        self, rows: Array, weights: Array | None, counts: Array | None = None
    ) -> "Table":
        """Return some of the rows, with new weights and counts."""
        clusters = self.clusters
        return replace(
            self,
            labels=self.labels[rows],
            features=tuple(feature.take(rows) for feature in self.features),
            sources=tuple(source.take(rows) for source in self.sources),
            by=self.by and self.by.take(rows),
            clusters=clusters and clusters._replace(numbers=clusters.numbers[rows]),
            time=self.time and self.time.take(rows),
            ignored_keys={name: keys[rows] for name, keys in self.ignored_keys.items()},
            weights=weights,
            counts=counts,
        )

    def row_groups(self) -> Array:
        """Return a number for each row, which rows with equal features share."""
        # A row's codes are the digits of one number, which is below `n_possible`.
        groups, n_possible = np.zeros(len(self.labels), np.int64), 1
        for feature in self.features:
            n_codes = feature.size + 1
            if n_possible * n_codes >= 2**62:
                # Number the groups anew, before they overflow.
                _, groups = np.unique(groups, return_inverse=True)
                n_possible = len(groups)
            groups = groups * n_codes + feature.codes
            n_possible *= n_codes
        _, groups = np.unique(groups, return_inverse=True)
        return groups

    def hashes(self, with_label: bool = True) -> Array:
        """Return a 64-bit hash of each row's values, whatever the file's format."""
        hashers = [feature.hasher() for feature in self._in_order()]
        classes = _hashed_texts(map(str, self.classes))

        def hashed(rows: slice) -> Array:
            labels = self.labels[rows]
            hashes = classes.take(labels) if self.classes else _hashed_floats(labels)
            if not with_label:
                hashes[:] = 0
            for hasher in hashers:
                hashes *= _MIXER
                hashes += hasher(rows)
            return _mixed(hashes)

        return np.concatenate(in_blocks(hashed, len(self.labels)))

    def fingerprint(self) -> str:
        """Return a short hash of the values that were read, whatever the rows' order."""
        # A row that counts as three adds what three rows would. Weights go in 1024ths.
        weights = 1 if self.weights is None else self.weights
        times = np.rint(weights * 1024.0).astype(np.uint64)
        hash_of_rows = int((self.hashes() * times).sum())
        names = [self.label, *(column.name for column in self.columns)]
        return hashlib.sha256(ascii((names, hash_of_rows)).encode()).hexdigest()[:12]


def _hashed_texts(texts: Iterable[str]) -> Array:
    return _mixed(np.array([zlib.crc32(text.encode()) for text in texts], np.uint64))


def _hashed_floats(floats: Array) -> Array:
    """Return a 64-bit hash of each float. Both zeros share one, as do all NaNs."""
    # Adding zero makes a copy, and turns -0.0 into 0.0.
    plain = floats + 0.0
    plain[np.isnan(plain)] = np.nan
    return _mixed(plain.view(np.uint64))


def _mixed(bits: Array) -> Array:
    """Stir the bits in place, so that a change in any one changes about half of them."""
    bits ^= bits >> np.uint64(32)
    bits *= _MIXER
    bits ^= bits >> np.uint64(32)
    return bits
