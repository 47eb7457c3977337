"""The table as the learner sees it: a matrix of small codes, and each row's response.

A *response* is a row's label, in the form that adds up to its node's sums: a weight for
its class, or an amount's weight, value and square. A *cluster* is a group of related
rows, such as one customer's. Brackets give an array's axes.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from id3gen.arrays import Array
from id3gen.learn.binning import Binned, bin_of, equal_bins
from id3gen.learn.responses import Responses, responses_of
from id3gen.parallel import gathered, in_blocks, parallel_map
from id3gen.schema.gathering import weighed
from id3gen.schema.table import Feature, Table

# Under this share of the rows, looking each code up is quicker than copying its column.
_FEW_ROWS = 1 / 16


@dataclass(frozen=True)
class Examples:
    codes: Array
    """[column, row]: a category, or a number's rank or bin."""
    sizes: Array
    """[column]: how many codes there are. This is also the code for a missing value."""
    is_numeric: Array
    """[column]: whether its codes have an order."""
    responses: Responses
    counts: Array | None = None
    """[row]: how many real rows each one is, if not always one."""
    binned: Mapping[int, Array] = field(default_factory=dict)
    """The numbers themselves, of each column that has several in one bin."""
    sampled_share: float = 1.0
    """The share of a database's table that these rows are."""
    clusters: Array | None = None
    """[row]: its cluster, if each cluster counts as only one row of evidence."""
    design_effects: Array | None = None
    """[column]: by how many times a split's bits overstate its evidence, if they do."""

    @property
    def n_columns(self) -> int:
        return len(self.sizes)

    @cached_property
    def n_rows(self) -> float:
        return self.codes.shape[1] if self.counts is None else float(self.counts.sum())

    @property
    def each_count(self) -> Array:
        return np.ones(self.codes.shape[1]) if self.counts is None else self.counts

    @cached_property
    def row_hashes(self) -> Array:
        """[row]: 16 bits that depend only on its codes, so that row order moves no sample."""
        random = np.random.default_rng(0)
        odd_factors = (2 * random.integers(1 << 15, size=self.n_columns) + 1).tolist()
        shuffled = random.permutation(np.arange(1 << 16, dtype=np.uint16))

        def hashed(rows: slice) -> Array:
            """Add up the codes times their factors, modulo 2**16, and scramble the result."""
            hashes = np.zeros_like(self.codes[0, rows], np.uint16)
            for codes, factor in zip(self.codes[:, rows], odd_factors):
                hashes += np.multiply(codes, factor, dtype=np.uint16, casting="unsafe")
            return shuffled.take(hashes)

        return np.concatenate(in_blocks(hashed, self.codes.shape[1]))

    def codes_at(self, columns: Array, rows: Array, nodes: Array) -> Array:
        """Return the codes [column, row] that `rows` have in `columns`.

        `columns` is [column, 1] if all rows use the same ones. It is [column, node] if each
        node has its own, and `nodes` [row] then says which are a row's.
        """
        n_rows = self.codes.shape[1]
        is_same_for_all_nodes = (columns == columns[:, :1]).all()
        if is_same_for_all_nodes and len(rows) < _FEW_ROWS * n_rows:
            return np.asarray(self.codes.take(columns[:, :1] * n_rows + rows))
        if is_same_for_all_nodes:
            codes = self.codes[columns[:, 0]]
            return codes if len(rows) == n_rows else gathered(codes, rows)

        def look_up(block: slice) -> Array:
            flat_indexes = (columns * n_rows).take(nodes[block], axis=1)
            flat_indexes += rows[block]
            return np.asarray(self.codes.take(flat_indexes))

        return np.hstack(in_blocks(look_up, len(rows)))


def examples_of(table: Table, is_sample: bool) -> Examples:
    """Return the table as one matrix of codes, with its labels as responses.

    A column with --cuts is binned at those. Other numbers are binned, and clusters are
    allowed for, only if `is_sample`: that is, unless the tree is to fit every row.
    """
    cluster_of_row = design_effects = None
    clusters = table.clusters if is_sample else None
    if clusters and clusters.has_one_label:
        cluster_of_row = clusters.numbers
        table = _with_clusters_as_rows(table, cluster_of_row)
    elif clusters and clusters.design_effects:
        names = [feature.column.name for feature in table.features]
        design_effects = np.array([clusters.design_effects[name] for name in names])

    def coded(feature: Feature) -> Binned:
        if cuts := table.cuts.get(feature.column.name):
            bins = bin_of(feature.inputs(), np.array([*cuts, np.inf]))
            return Binned(bins, len(cuts) + 1, is_coarse=False)
        if is_sample and feature.column.is_numeric:
            return equal_bins(feature.inputs(), table.counts)
        return Binned(feature.codes, feature.size, is_coarse=False)

    features, n_rows = table.features, len(table.labels)
    columns = parallel_map(coded, features, n_rows)
    sizes = np.array([column.size for column in columns], np.intp)
    codes = np.empty((len(columns), n_rows), np.min_scalar_type(sizes.max(initial=0)))
    binned = {}
    for index, column in enumerate(columns):
        codes[index] = column.codes
        if column.is_coarse:
            binned[index] = features[index].inputs()

    return Examples(
        codes,
        sizes,
        is_numeric=np.array([feature.column.has_order for feature in features], bool),
        responses=responses_of(table),
        counts=table.counts,
        binned=binned,
        sampled_share=table.sampled.rows / table.sampled.total if table.sampled else 1,
        clusters=cluster_of_row,
        design_effects=design_effects,
    )


def _with_clusters_as_rows(table: Table, clusters: Array) -> Table:
    """Return the same rows, each weighted by 1 over the size of its cluster."""
    sizes = np.maximum(np.bincount(clusters, table.counts), 1).take(clusters)
    weights, counts = weighed(table.each_count / sizes, table.importance)
    return replace(table, weights=weights, counts=counts)
