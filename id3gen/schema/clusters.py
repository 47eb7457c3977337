"""Finding rows that belong together: those of one identifier, and near copies.

Ten rows of one customer are less evidence than ten customers. The table is given the
clusters that overstate its evidence most. The learner then weighs a split by them, and
cross-validation keeps each cluster in one fold.

A *key* is a number for each row, equal for the rows of one cluster. A feature's *design
effect* is how many times over the rows count the evidence for a split on it. A
*subject* is whom a row is about, such as a customer. A feature's `codes` number its
distinct values in order, and the code `size` is for a missing value.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from id3gen.arrays import Array
from id3gen.options import Roles
from id3gen.read.arrays import matches, to_numpy
from id3gen.read.cells import Cells
from id3gen.schema import headers
from id3gen.schema.copies import ALIKE_CLASSES, equal_pairs, near_copies
from id3gen.schema.spellings import MARKERS
from id3gen.schema.table import SMALL_TABLE, Clusters, Feature, Table

# Why a feature is left out, if it is the clusters' identifier.
CLUSTERING = "it groups the rows"

# Unless they are asked for, clusters must be this many.
_FEWEST_CLUSTERS = 30
# A smaller share of repeated rows than this may be an accident.
_LEAST_REPEATS = 0.03
# An identifier with more than this share of the rows stands for "unknown" or "guest".
_PLACEHOLDER_SHARE = 0.1
# Amounts that are this much alike were written once and copied down the rows.
_ALIKE_AMOUNTS = 0.9
# A table to look things up in has at least one in this many combinations of its columns.
_SPARSEST_LOOKUP = 3
# The labels of an amount's neighbouring values are correlated by more than this.
_SMOOTH_EFFECT = 0.5


def clustered(table: Table, identifiers: Mapping[str, Cells], roles: Roles) -> Table:
    """Return the table with its clusters, if it has any.

    They are those of --group, or else the ones with the largest design effect.
    `identifiers` are the columns that were left out, and that may group the rows.
    """
    if roles.group is not None:
        keys = keys_of(identifiers[roles.group])
        best = _with_design_effects(table, keys, roles.group)._replace(is_asked=True)
    elif found := _candidates(table, identifiers, roles):
        best = max(found, key=lambda each: max(each.design_effects.values(), default=1))
        table = _without_feature(table, best.column)
    else:
        return table
    best = best._replace(numbers=numbered_by_contents(table, best.numbers))
    return replace(table, clusters=best, notes=(*table.notes, *_notes(table, best)))


def _candidates(
    table: Table, identifiers: Mapping[str, Cells], roles: Roles
) -> list[Clusters]:
    """Return every grouping found: by an identifier, by a feature, or as near copies."""
    if table.n_rows <= SMALL_TABLE or table.labels.min() == table.labels.max():
        return []

    sample = _sample(table)
    found = [*_by_identifiers(table, identifiers, sample), *_by_subjects(table, roles)]
    if (keys := near_copies(table, sample)) is not None:
        # A larger cluster is a product or a place, which new rows will have too.
        largest = math.sqrt(table.n_rows)
        copies = _clusters_unless_accidental(table, keys, column="", largest=largest)
        if copies:
            found.append(copies)
    return found


def _without_feature(table: Table, name: str) -> Table:
    features = tuple(f for f in table.features if f.column.name != name)
    if len(features) == len(table.features):
        return table
    left_out = {**table.left_out, name: CLUSTERING}
    return replace(table, features=features, left_out=left_out)


def numbered_by_contents(table: Table, keys: Array) -> Array:
    """Return new keys that follow from each cluster's rows, and not from their order."""
    # A cluster's hash is the sum of its rows' hashes.
    hashes = np.zeros(keys.max() + 1, np.uint64)
    np.add.at(hashes, keys, table.hashes() * table.each_count.astype(np.uint64))
    rank_of_cluster = hashes.argsort().argsort()
    return rank_of_cluster.take(keys)


def _notes(table: Table, clusters: Clusters) -> list[str]:
    """Return a note on clusters that were not asked for, if the user would notice."""
    count, name = f"{clusters.numbers.max() + 1:,}", clusters.column
    is_left_out = table.left_out.get(name) == CLUSTERING
    if clusters.is_asked or not (clusters.has_one_label or is_left_out):
        return []

    are_near_copies = not name
    if are_near_copies:
        note = (
            "Some rows are copies or near copies of others, so the evidence is that of"
            f" {count} rows. --group names what really makes rows belong together."
        )
        return [note]

    note = f"Rows with the same {name!r} "
    if clusters.has_one_label:
        note += f"share their label, so the evidence is that of {count} rows."
    else:
        note += f"belong together, in {count} groups."
    if is_left_out:
        note += " --category lets the tree test that column."
    return [note]


def _sample(table: Table) -> Array:
    """Return the indexes of some random rows.

    The size grows with the square root of the rows, which is enough to draw some pairs
    from one cluster. A row with a count may be drawn up to that many times.
    """
    total = int(min(table.n_rows, 1e18))
    size = min(max(4_000, 20 * math.isqrt(total)), total, 100_000)
    picks = np.sort(np.random.default_rng(0).choice(total, size, replace=False))
    if table.counts is None:
        return picks
    # The picks number the real rows, so find the row that stands for each.
    boundaries = table.counts.cumsum()[:-1]
    return np.asarray(boundaries.searchsorted(picks, "right"))


def _by_identifiers(
    table: Table, identifiers: Mapping[str, Cells], sample: Array
) -> Iterator[Clusters]:
    """Yield the clusters of each left-out identifier whose values recur in the sample."""
    largest = _PLACEHOLDER_SHARE * table.n_rows
    for name, cells in identifiers.items():
        if not equal_pairs(keys_of(cells.at(sample))):
            continue
        clusters = _clusters_unless_accidental(table, keys_of(cells), name, largest)
        # An id of a kind, such as `store_id`, comes again in new rows. So it groups the
        # rows only if it fixes their label.
        is_kind = headers.names_identifier(name) and not headers.names_subject(name)
        if clusters and (clusters.has_one_label or not is_kind):
            yield clusters


def _by_subjects(table: Table, roles: Roles) -> Iterator[Clusters]:
    """Yield the clusters of each feature that names a subject, as `customer_no` does.

    A tree could memorise labels by such a feature, so it groups the rows if each
    subject has one label, or if it would be cut like an amount, as in `id <= 133`.
    """
    asked = (*roles.category, *roles.number, *roles.order, roles.time)
    largest = _PLACEHOLDER_SHARE * table.n_rows
    for feature in table.features:
        name = feature.column.name
        if name in asked or not headers.names_subject(name):
            continue
        if _is_count(table, feature):
            continue

        is_missing = feature.codes == feature.size
        keys = _with_own_keys(feature.codes, is_missing)
        clusters = _clusters_unless_accidental(table, keys, name, largest)
        would_be_cut = feature.column.is_numeric and headers.numbers_people(name)
        if not clusters or not (clusters.has_one_label or would_be_cut):
            continue

        # A lookup table has a row for most combinations, so it needs every feature.
        combinations = math.prod(each.size for each in table.features)
        sparsity = 1 if clusters.has_one_label else _SPARSEST_LOOKUP
        is_lookup_table = combinations <= sparsity * len(table.labels)
        if not is_lookup_table:
            yield clusters


def _is_count(table: Table, feature: Feature) -> bool:
    """Whether a feature such as `follower_number` is a count, and no identifier."""
    name = feature.column.name
    may_count = headers.ends_in_number(name) and not headers.numbers_people(name)
    if not (may_count and feature.column.is_numeric):
        return False

    # Under a count, neighbouring values have much the same mean label.
    means = np.bincount(feature.codes, table.labels) / np.bincount(feature.codes)
    means -= means.mean()
    autocovariance = means[1:] @ means[:-1]
    return bool(autocovariance > _SMOOTH_EFFECT * (means @ means))


def keys_of(cells: Cells) -> Array:
    """Return keys that are equal where the cells are. Missing cells are all different."""
    is_missing = cells.blank()
    if cells.is_text:
        is_missing = is_missing | matches(cells.values, MARKERS)
    coded = pc.dictionary_encode(cells.values, null_encoding="encode")
    keys = cells.spread(to_numpy(coded.indices))
    return _with_own_keys(keys, cells.spread(is_missing))


def _with_own_keys(keys: Array, is_alone: Array) -> Array:
    """Return the keys, with a new and unique one for each row in the mask `is_alone`."""
    return np.where(is_alone, int(keys.max()) + is_alone.cumsum(), keys)


def without_gaps(keys: Array) -> Array:
    """Return the keys renumbered from 0, in the same order: [7, 3, 7] -> [1, 0, 1]."""
    is_used = np.bincount(keys) > 0
    return np.asarray((is_used.cumsum() - 1).take(keys))


def _clusters_unless_accidental(
    table: Table, keys: Array, column: str, largest: float
) -> Clusters | None:
    """Return the clusters of these keys, or None if they could be an accident.

    There must be enough clusters, and enough repeated rows. A cluster of more than
    `largest` rows is first broken into single rows. `column` is the identifier's name,
    or "" for near copies.
    """
    is_too_large = np.bincount(keys, table.counts).take(keys) > largest
    keys = _with_own_keys(keys, is_too_large)
    sizes = np.bincount(keys, table.counts)
    if sizes.max() > largest:
        return None  # A row that has a large count cannot be taken apart.

    # An identifier must be in several of the table's own rows, whatever their counts.
    rows = len(keys) if column else table.n_rows
    most_clusters = (1 - _LEAST_REPEATS) * rows
    if _FEWEST_CLUSTERS <= np.count_nonzero(sizes) <= most_clusters:
        return _with_design_effects(table, keys, column)
    return None


def _with_design_effects(table: Table, keys: Array, column: str) -> Clusters:
    """Return the clusters with each feature's design effect, by Moulton's formula.

    That is 1 + (cluster size - 1) * correlation of labels * correlation of the feature,
    where both are intraclass correlations. `column` is "" for near copies.
    """
    keys, counts = without_gaps(keys), table.each_count
    sizes = np.bincount(keys, counts)
    # This is how many other rows the average row shares its cluster with.
    companions = float(sizes @ sizes / sizes.sum()) - 1

    # Near copies were found by their equal labels.
    label_correlation = 1.0
    if column:
        label_correlation = intraclass_correlation(table.labels, keys, counts)
    alike = ALIKE_CLASSES if table.classes else _ALIKE_AMOUNTS
    has_one_label = label_correlation >= alike

    design_effects = {}
    for feature in table.features:
        if has_one_label:
            design_effects[feature.column.name] = 1 + companions
        elif companions * label_correlation >= 1:
            feature_correlation = intraclass_correlation(feature.inputs(), keys, counts)
            correlation = label_correlation * feature_correlation
            design_effects[feature.column.name] = 1 + companions * correlation
    return Clusters(keys, column, has_one_label, design_effects)


def intraclass_correlation(values: Array, keys: Array, counts: Array) -> float:
    """Return the share of the variance that lies between clusters, from 0 to 1."""
    values = np.nan_to_num(values.astype(np.float64), posinf=0, neginf=0)
    values /= abs(values).max() or 1  # So that no square overflows.
    values -= np.average(values, weights=counts)

    sizes = np.bincount(keys, counts)
    total_squares = values**2 @ counts
    degrees_within = sizes.sum() - len(sizes)
    if total_squares < 1e-20 or degrees_within < 1:
        return 0.0
    between_squares = np.bincount(keys, values * counts) ** 2 @ (1 / sizes)
    variance_within = (total_squares - between_squares) / degrees_within
    variance = total_squares / (sizes.sum() - 1)
    return round(max(1 - float(variance_within / variance), 0), 3)
