"""Parting rows by a column, into groups that each get figures of their own.

A feature's `codes` give each row's index among its categories, or among `numbers`,
which are its distinct numbers in order. A *band* is a range of numbers or dates.
"""

from itertools import pairwise

import numpy as np

from id3gen.arrays import Array
from id3gen.errors import Id3genError
from id3gen.model.categories import Category
from id3gen.model.column import Interval
from id3gen.options import Reading, Roles
from id3gen.read.cells import Cells
from id3gen.read.source import Source
from id3gen.schema.candidate import Candidate, Inferred, infer_columns
from id3gen.schema.features import infer_feature
from id3gen.schema.table import Feature

_MOST_GROUPS = 1_000
# More numbers or dates than this are put in bands.
_FEW_VALUES = 12
_BANDS = 5


def subgroups(
    name: str, cells: Cells, counts: Array | None, source: Source, reading: Reading
) -> Feature:
    """Return the column of --by as categories. The last is for missing values."""

    def infer(candidate: Candidate) -> Inferred:
        return infer_feature(candidate, Roles(), weights=None, markers=(), keep=True)

    def where(row: int) -> str:
        return source.place(row, name)

    candidate = Candidate(name, cells, reading, where, source.delimiter)
    (inferred,) = infer_columns(infer, [candidate])
    feature = inferred.feature
    if feature is None:
        raise Id3genError(f"--by needs values, and {name!r} has none.")

    if feature.numbers is None:
        titles, codes = list(feature.column.spellings), feature.codes
    elif feature.size <= _FEW_VALUES:
        titles = list(map(feature.column.show, feature.numbers.tolist()))
        codes = feature.codes
    else:
        titles, codes = _bands(feature, feature.numbers, counts)
    if len(titles) > _MOST_GROUPS:
        raise Id3genError(
            f"--by takes at most {_MOST_GROUPS:,} groups, and {name!r} has"
            f" {len(titles):,} values."
        )
    titles.append("(blank)" if "(missing)" in titles else "(missing)")
    return Feature(Category(name, spellings=dict.fromkeys(titles, ())), codes)


def _bands(
    feature: Feature, numbers: Array, counts: Array | None
) -> tuple[list[str], Array]:
    """Return the titles of bands with about as many rows each, and each row's band."""
    rows_so_far = np.bincount(feature.codes, counts)[: len(numbers)].cumsum()
    quantiles = rows_so_far[-1] * np.arange(1, _BANDS) / _BANDS
    last_of_band = np.unique(rows_so_far.searchsorted(quantiles))
    # The largest number is no limit, since the band above it would be empty.
    limits = numbers[last_of_band[last_of_band < len(numbers) - 1]].tolist()

    intervals = [Interval(*ends) for ends in pairwise([-np.inf, *limits, np.inf])]
    titles = list(map(feature.column.limits, intervals))
    # The last code is for missing values, which get a group after the bands.
    band_of_code = np.append(np.searchsorted(limits, numbers), len(intervals))
    return titles, band_of_code.take(feature.codes)
