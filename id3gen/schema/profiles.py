"""What a model remembers of a column: its typical value, and its profile for drift."""

import math
from dataclasses import replace

import numpy as np

from id3gen.arrays import Array
from id3gen.model.column import Column, Profile

# A figure that rests on fewer rows than this could give one of them away.
_FEW_ROWS = 5
_FEWEST_FOR_QUANTILES = 4 * _FEW_ROWS
_MOST_SHARES = 20
_SHARE_PLACES = 4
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
    names = list(column.spellings)
    rows = np.bincount(codes, counts, len(names) + 1)
    *shares, missing_share = (rows / rows.sum()).round(_SHARE_PLACES).tolist()
    commonest = np.argsort(-rows[:-1], kind="stable")[:_MOST_SHARES].tolist()
    common = {names[n]: shares[n] for n in sorted(commonest) if rows[n] >= _FEW_ROWS}

    totals = rows if weights is counts else np.bincount(codes, weights, len(names) + 1)
    typical = names[int(totals[:-1].argmax())] if totals[:-1].any() else None
    return replace(column, typical=typical, profile=Profile(missing_share, common))


def _described_numbers(
    column: Column, floats: Array, weights: Array | None, counts: Array | None
) -> Column:
    n_present = np.count_nonzero(~np.isnan(floats))
    if n_present == 0:
        return replace(column, typical=None, profile=Profile(1.0))

    # NaN is sorted last.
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
    typical = median + 0.0 if math.isfinite(median) else None  # Never -0.0.
    quantiles: tuple[float, ...] = ()
    if rows >= _FEWEST_FOR_QUANTILES:
        levels = np.clip(Profile.QUANTILES, _FEW_ROWS / rows, 1 - _FEW_ROWS / rows)
        quantiles = _coarse(_quantiles(values, running_counts, levels))
    missing_share = round(1 - float(rows) / all_rows, _SHARE_PLACES)
    return replace(
        column, typical=typical, profile=Profile(missing_share, quantiles=quantiles)
    )


def _quantiles(values: Array, running: Array | None, levels: Array) -> list[float]:
    """Return the first of the sorted values at which the running weight reaches each level."""
    if running is None:
        places = np.ceil(levels * len(values)).astype(np.intp) - 1
    else:
        places = np.searchsorted(running, levels * running[-1])
    return list(values.take(places).tolist())


def _coarse(quantiles: list[float]) -> tuple[float, ...]:
    """Round each to the power of ten below its distance from the nearest other."""
    if max(map(abs, quantiles)) > _LARGEST_QUANTILE:
        return ()

    def rounded(value: float) -> float:
        distances = [abs(other - value) for other in quantiles if other != value]
        if not distances:
            return value  # Nearly every row has it.
        return round(value, -math.floor(math.log10(min(distances)))) + 0.0

    return tuple(sorted(map(rounded, quantiles)))
