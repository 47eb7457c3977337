"""A column's quantiles, found in an engine without sorting its rows.

The rows are counted in bins of equal width. The few bins that hold a quantile are cut
into bins again, until each of those holds one value. The bins are an array of the shape
(bins, 3): each has its lowest value, its highest, and its number of rows.
"""

import numpy as np

from id3gen.arrays import Array
from id3gen.databases.counting import CountedRows
from id3gen.model.column import Profile

_BINS_A_CUT = 256
_MOST_CUTS = 12
"""Four are usual. A bin that is still open after these is narrower than a profile shows."""
_END_ROWS = 8
"""More than the rows that a profile keeps clear of at each end."""
_HUGE = 1e300
"""Values beyond this are never cut, since a bin's width would overflow."""


def histogram(rows: CountedRows, value: str, count: str) -> tuple[Array, Array]:
    """Return a few values and their counts, which have the quantiles of the whole column.

    `value` and `count` are SQL for a row's number, and for how often it is counted.
    """
    source = f"(SELECT {value} AS x, {count} AS n FROM {rows.sql}) AS kept"

    def count_by(bin_number: str) -> Array:
        """Group the rows by this SQL, and return the bins. A row with NULL is in none."""
        binned = f"(SELECT x, n, {bin_number} AS b FROM {source} WHERE n > 0) AS keyed"
        select = f"SELECT MIN(x), MAX(x), SUM(n) FROM {binned} WHERE b >= 0 GROUP BY b"
        return np.array(rows.database.rows(select), np.float64).reshape(-1, 3)

    # Start with one bin for all ordinary values, and one on each side for huge ones.
    by_size = f"WHEN x < {-_HUGE} THEN 0 WHEN x <= {_HUGE} THEN 1 WHEN x > 0 THEN 2"
    bins = _in_order(count_by(f"CASE {by_size} END"))
    for _ in range(_MOST_CUTS):
        to_cut = _needs_cutting(bins)
        if not to_cut.any():
            break
        finer = count_by(_finer_bin_number(bins[to_cut]))
        bins = _in_order(np.vstack([bins[~to_cut], finer]))

    _lows, highs, counts = bins.T
    return highs, counts


def _in_order(bins: Array) -> Array:
    lows = bins[:, 0]
    return np.asarray(bins[lows.argsort()])


def _finer_bin_number(bins: Array) -> str:
    """Return SQL that numbers the narrower bins inside these, and is NULL outside them."""
    branches = []
    for index, (low, high, _) in enumerate(bins):
        # The factor 2 keeps the numbers inside one bin well apart from the next one's.
        first = 2 * _BINS_A_CUT * index
        offset = f"ROUND((x - ({low:.17e})) / {high - low:.17e} * {_BINS_A_CUT})"
        inside = f"x BETWEEN {low:.17e} AND {high:.17e}"
        branches.append(f"WHEN {inside} THEN {first} + {offset}")
    return f"CASE {' '.join(branches)} END"


def _needs_cutting(bins: Array) -> Array:
    """Return which bins hold several values, and a quantile or the most extreme rows."""
    lows, highs, counts = bins.T
    total = counts.sum()
    rows_through = counts.cumsum()
    rows_before = rows_through - counts

    matters = (rows_before <= _END_ROWS) | (rows_through >= total - _END_ROWS)
    for quantile in Profile.QUANTILES:
        # A quantile may lie between two rows, so a row's margin is left on each side.
        rank = quantile * total
        matters |= (rows_before - 1 <= rank) & (rank <= rows_through + 1)
    can_be_cut = (lows < highs) & (-_HUGE <= lows) & (highs <= _HUGE)
    return np.asarray(matters & can_be_cut)
