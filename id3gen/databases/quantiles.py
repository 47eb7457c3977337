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
    """Return a few values with counts, which have the same profile as the column.

    `value` and `count` are SQL for a row's number, and for how often it is counted.
    """
    source = f"(SELECT {value} AS x, {count} AS n FROM {rows.sql}) AS kept"

    def count_by(bin_number: str) -> Array:
        binned = f"(SELECT x, n, {bin_number} AS b FROM {source} WHERE n > 0) AS keyed"
        select = f"SELECT MIN(x), MAX(x), SUM(n) FROM {binned} WHERE b >= 0 GROUP BY b"
        return np.array(rows.database.rows(select), np.float64).reshape(-1, 3)

    by_size = f"WHEN x < {-_HUGE} THEN 0 WHEN x <= {_HUGE} THEN 1 WHEN x > 0 THEN 2"
    bins = _in_order(count_by(f"CASE {by_size} END"))
    for _ in range(_MOST_CUTS):
        is_open = _needs_cutting(bins)
        if not is_open.any():
            break
        finer = count_by(_finer_bin_number(bins[is_open]))
        bins = _in_order(np.vstack([bins[~is_open], finer]))
    return bins[:, 1], bins[:, 2]


def _in_order(bins: Array) -> Array:
    return np.asarray(bins[bins[:, 0].argsort()])


def _finer_bin_number(bins: Array) -> str:
    """Return SQL that numbers the narrower bins inside these, and is NULL outside them."""
    branches = []
    for place, (low, high, _) in enumerate(bins):
        first = 2 * _BINS_A_CUT * place
        offset = f"ROUND((x - ({low:.17e})) / {high - low:.17e} * {_BINS_A_CUT})"
        inside = f"x BETWEEN {low:.17e} AND {high:.17e}"
        branches.append(f"WHEN {inside} THEN {first} + {offset}")
    return f"CASE {' '.join(branches)} END"


def _needs_cutting(bins: Array) -> Array:
    """Return which bins have several values, and among them a quantile or an end."""
    lows, highs, counts = bins.T
    total = counts.sum()
    rows_through = counts.cumsum()
    rows_before = rows_through - counts

    matters = (rows_before <= _END_ROWS) | (rows_through >= total - _END_ROWS)
    for quantile in Profile.QUANTILES:
        rank = quantile * total
        matters |= (rows_before - 1 <= rank) & (rank <= rows_through + 1)
    return np.asarray(matters & (lows < highs) & (-_HUGE <= lows) & (highs <= _HUGE))
