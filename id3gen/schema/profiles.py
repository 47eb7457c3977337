"""What a model remembers of a column: its typical value, and its profile for drift.

A *profile* has the share of missing rows, and the common categories' shares or a few
quantiles. A *code* is a row's index among the categories, and the one after the last is
for a missing value. A row's *count* is how many real rows it stands for.
"""

import math
from dataclasses import replace

import numpy as np

from id3gen.arrays import Array
from id3gen.model.column import Column, Profile

# A figure that rests on fewer rows than this could give one of them away.
_FEW_ROWS = 5
_FEWEST_FOR_QUANTILES = 4 * _FEW_ROWS
_MOST_SHARES = 20
_SHARE_DECIMALS = 4
# Rounding a larger number could overflow.
_LARGEST_QUANTILE = 1e300


def described(
    column: Column, values: Array, weights: Array | None, counts: Array | None
) -> Column:
    """Return the column with `typical` and `profile`, from its floats or codes.

    The typical value goes by the rows' weights, and the profile by their counts.
    """
    describe = _described_numbers if column.is_numeric else _described_categories
    return describe(column, values, weights, counts)


def _described_categories(
    column: Column, codes: Array, weights: Array | None, counts: Array | None
) -> Column:
    """Return the column with its commonest value, and the shares of the common ones."""
    names = list(column.spellings)
    n_codes = len(names) + 1
    rows = np.bincount(codes, counts, n_codes)
    *shares, missing_share = (rows / rows.sum()).round(_SHARE_DECIMALS).tolist()

    present_rows = rows[: len(names)]
    commonest = np.argsort(-present_rows, kind="stable")[:_MOST_SHARES].tolist()
    common = {
        names[code]: shares[code]
        for code in sorted(commonest)
        if rows[code] >= _FEW_ROWS
    }

    # Without --weight the weights are the counts, which are added up already.
    totals = rows if weights is counts else np.bincount(codes, weights, n_codes)
    present_totals = totals[: len(names)]
    typical = names[int(present_totals.argmax())] if present_totals.any() else None
    return replace(column, typical=typical, profile=Profile(missing_share, common))


def _described_numbers(
    column: Column, floats: Array, weights: Array | None, counts: Array | None
) -> Column:
    """Return the column with its median, and with quantiles if it has enough rows."""
    n_present = np.count_nonzero(~np.isnan(floats))
    if n_present == 0:
        return replace(column, typical=None, profile=Profile(missing=1.0))

    # Sort the values, and cut off the NaNs, which are sorted last.
    running_weights = running_counts = None
    if weights is None and counts is None:
        values = np.sort(floats)[:n_present]
    else:
        order = np.argsort(floats)[:n_present]
        values = floats.take(order)
        running_weights = None if weights is None else weights.take(order).cumsum()
        running_counts = None if counts is None else counts.take(order).cumsum()
    rows = n_present if running_counts is None else float(running_counts[-1])
    all_rows = len(floats) if counts is None else float(counts.sum())

    (median,) = _quantiles(values, running_weights, np.array([0.5]))
    # Adding zero turns -0.0 into 0.0.
    typical = median + 0.0 if math.isfinite(median) else None

    quantiles: tuple[float, ...] = ()
    if rows >= _FEWEST_FOR_QUANTILES:
        # No quantile may lie among the few highest or lowest rows.
        levels = np.clip(Profile.QUANTILES, _FEW_ROWS / rows, 1 - _FEW_ROWS / rows)
        quantiles = _coarse(_quantiles(values, running_counts, levels))
    missing_share = round(1 - float(rows) / all_rows, _SHARE_DECIMALS)
    profile = Profile(missing_share, quantiles=quantiles)
    return replace(column, typical=typical, profile=profile)


def _quantiles(values: Array, running: Array | None, levels: Array) -> list[float]:
    """Return the quantile of the sorted values at each level, such as 0.5.

    `running` is their cumulative weight, or None if each weighs 1.
    """
    if running is None:
        indexes = np.ceil(levels * len(values)).astype(np.intp) - 1
    else:
        indexes = np.searchsorted(running, levels * running[-1])
    return list(values.take(indexes).tolist())


def _coarse(quantiles: list[float]) -> tuple[float, ...]:
    """Round each quantile as far as still keeps it apart from the nearest other.

    So 1234 and 1789, which are hundreds apart, become 1200 and 1800.
    """
    if max(map(abs, quantiles)) > _LARGEST_QUANTILE:
        return ()

    def rounded(value: float) -> float:
        distances = [abs(other - value) for other in quantiles if other != value]
        if not distances:
            return value  # Nearly every row has it.
        return round(value, -math.floor(math.log10(min(distances)))) + 0.0

    return tuple(sorted(map(rounded, quantiles)))
