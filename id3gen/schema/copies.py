"""Finding rows that are copies or near copies of others, with no identifier to go by.

A *fingerprint* is a few columns with many values, such as a date of birth and a
postcode, which two rows should hardly ever share. If many pairs of rows do share it,
and also agree in their label and other columns, they are copies. Two such rows are
*twins*.

`codes` is an array [column, sampled row] of numbers that are equal where the values
are. Its last column is the label. A column's *match probability* is the chance that two
random rows agree in it, and the lower that is, the *finer* the column.
"""

import math
from dataclasses import replace

import numpy as np

from id3gen.arrays import Array
from id3gen.read.arrays import changes
from id3gen.schema.table import Table

# Classes that are this much alike were written once and copied down the rows.
ALIKE_CLASSES = 0.75
# Copies agree at least this much beyond chance in their other columns, on average.
_ALIKE_FEATURES = 0.5
# By chance, under one row in 2 ** 7 would have a twin in the columns of a fingerprint.
_RARE_BITS = 7
# Columns may depend on each other, so twins must also share their finest value this many
# times as often as chance would have it, given that they share the others.
_LEAST_LIFT = 16
# More columns than this would add time, and nothing to a fingerprint.
_MOST_COLUMNS = 64
# Copies may differ in this many fine columns, such as the day that they were loaded.
_MOST_VARYING = 2
# In a table pasted several times, the rarest row has over this share of the mean copies.
_EVEN_COPIES = 2 / 3


def near_copies(table: Table, sample: Array) -> Array | None:
    """Return a number for each row that is equal for copies, or None if there are none.

    `sample` has the indexes of the rows that are searched.
    """
    underived = [feature for feature in table.features if not feature.column.sources]
    features = underived[:_MOST_COLUMNS]
    values = [*(f.take(sample).inputs() for f in features), table.labels[sample]]
    codes = np.array([_numbered(column) for column in values])
    all_pairs = len(sample) * (len(sample) - 1) / 2
    match_probabilities = np.array(list(map(equal_pairs, codes))) / all_pairs

    fingerprint = _shared_fingerprint(codes, match_probabilities, table.n_rows)
    if fingerprint:
        chosen = tuple(features[column] for column in fingerprint)
        narrowed = replace(table, features=chosen, sources=())
        return _numbered(narrowed.hashes(with_label=False))

    # With no fingerprint, only exact copies of the whole table can be told.
    twins_of_a_row = equal_pairs(_row_hashes(codes)) / all_pairs * table.n_rows
    if twins_of_a_row > 0.5 and _was_pasted_again(table, match_probabilities[:-1]):
        return _numbered(table.hashes())
    return None


def _shared_fingerprint(
    codes: Array, match_probabilities: Array, n_rows: float
) -> list[int] | None:
    """Return the columns of a fingerprint that copies share, if there is one.

    It is the finest columns, as many as make a match by chance rare. Copies may differ
    in the very finest, so the search is repeated without those.
    """
    finest_first = [
        column
        for column in match_probabilities[:-1].argsort(kind="stable")
        if 0 < match_probabilities[column] < 1
    ]
    # A match in a column has -log2(probability) bits, and the columns' bits add up.
    needed_bits = math.log2(n_rows) + _RARE_BITS
    for skipped in range(_MOST_VARYING + 1):
        columns = finest_first[skipped:]
        bits_so_far = np.cumsum(-np.log2(match_probabilities[columns]))
        width = max(int(bits_so_far.searchsorted(needed_bits)) + 1, 2)
        if width > len(columns):
            return None
        fingerprint = columns[:width]
        finest, *others = fingerprint
        if _LEAST_LIFT * match_probabilities[finest] > 1:
            return None  # So coarse a column cannot match that far beyond chance.

        keys = _row_hashes(codes[fingerprint])
        pairs_in_others = equal_pairs(_row_hashes(codes[others]))
        by_chance = pairs_in_others * match_probabilities[finest]
        is_shared = equal_pairs(keys) > _LEAST_LIFT * by_chance
        if is_shared and _agree_elsewhere(keys, codes, match_probabilities):
            return fingerprint
    return None


def _agree_elsewhere(keys: Array, codes: Array, match_probabilities: Array) -> bool:
    """Whether rows of one key agree beyond chance in the label and the other columns."""
    varies = match_probabilities < 1
    label_varies = varies[-1]
    if not label_varies:
        return False

    # In the order of the keys, pair each row with the one before if it has the same key.
    order = np.argsort(keys, kind="stable")
    repeats = np.flatnonzero(~changes(keys[order]))
    rows, their_twins = order[repeats], order[repeats - 1]
    agreement = (codes[:, rows] == codes[:, their_twins]).mean(axis=1)

    # Cohen's kappa is 0 for the agreement of chance, and 1 for full agreement.
    chance = match_probabilities[varies]
    kappas = (agreement[varies] - chance) / (1 - chance)
    label_agrees = kappas[-1] >= ALIKE_CLASSES
    return bool(label_agrees and kappas[:-1].mean() >= _ALIKE_FEATURES)


def _was_pasted_again(table: Table, match_probabilities: Array) -> bool:
    """Whether the table seems to be several copies of a smaller one.

    Every row must then come a multiple of some number of times, and about equally
    often. Rows that are equal by chance repeat less evenly.
    """
    copies = table.counts
    if copies is None:
        _, copies = np.unique(table.hashes(), return_counts=True)
    n_pastes = copies.min()
    is_even = n_pastes > max(1, _EVEN_COPIES * copies.mean())
    if not is_even or (copies % n_pastes).any():
        return False
    # If most possible rows are there, as in a designed experiment, they repeat anyway.
    share_of_combinations = len(copies) * match_probabilities.prod()
    return bool(share_of_combinations < 0.5)


def _numbered(values: Array) -> Array:
    """Return each value's rank among the distinct values: [7, 3, 7] gives [1, 0, 1]."""
    _, numbers = np.unique(values, return_inverse=True)
    return numbers


def _row_hashes(codes: Array) -> Array:
    """Return one hash for each row, of its codes in several columns."""
    factors = np.random.default_rng(0).integers(2**62, size=len(codes))
    return np.asarray(factors @ codes)


def equal_pairs(keys: Array) -> float:
    """Return how many pairs of rows have the same key."""
    _, sizes = np.unique(keys, return_counts=True)
    return float(sizes @ (sizes - 1)) / 2
