"""The best split of each group in a tally. Amounts are in bits, summed over rows."""

from typing import NamedTuple

import numpy as np

from id3gen.learn.tally import Tally, run_starts, running_sums
from id3gen.read.arrays import Array

# Gains closer than this, in bits a row, are ties.
ROUNDING = 1e-11
_POWER_ITERATIONS = 6
_FREE_LONE_VALUES = 4


class Splits(NamedTuple):
    gain: Array
    """By group. Minus infinity where the group cannot be split."""
    spread: Array
    """The information in the choice of branch: Quinlan's split information."""
    charge: Array
    """What it takes to say which of the column's possible splits this is."""
    branch: Array
    """By cell: the branch that it joins."""


def xlogx(x: Array) -> Array:
    positive = np.maximum(x, 1e-300)
    logs = np.log2(positive)
    logs *= positive
    return np.asarray(logs)


def information(counts: Array) -> Array:
    """Entropy times rows, for class counts along the last axis."""
    return np.asarray(xlogx(counts.sum(axis=-1)) - xlogx(counts).sum(axis=-1))


def by_value(tally: Tally, min_leaf: float) -> Splits:
    """One branch for each value. Those with too few rows join the commonest."""
    mass, entry_cell, entry_mass = tally.mass, tally.entry_cell, tally.entry_mass
    home = np.arange(len(mass))
    if min_leaf > tally.rows.min():
        commonest = _first_best(tally, tally.rows)[tally.group]
        home = np.where(tally.rows < min_leaf, commonest, home)
        mass = np.bincount(home, mass, len(mass))
        keys = home[entry_cell] * tally.totals.shape[1] + tally.entry_class
        _, firsts, places = np.unique(keys, return_index=True, return_inverse=True)
        entry_cell, entry_mass = entry_cell[firsts], np.bincount(places, entry_mass)
    spread = xlogx(tally.group_mass) - tally.sums(xlogx(mass))
    joint = tally.sums(np.bincount(entry_cell, xlogx(entry_mass), len(mass)))
    gain = spread + joint - tally.by_group(xlogx(tally.totals).sum(axis=1))
    branch = tally.running((mass > 0).astype(np.intp)) - 1
    gain[branch[tally.lasts] < 1] = -np.inf
    return Splits(gain, spread, np.zeros(len(gain)), branch[home])


def by_threshold(tally: Tally, min_leaf: float) -> Splits:
    """Lower values to branch 0 and higher to 1. Missing ones join where they gain most."""
    cells = np.arange(len(tally.group))
    gain, spread = _cuts(tally, None, min_leaf)
    has_gap = tally.is_missing[tally.lasts]
    gaps_go_low = np.zeros(len(cells), bool)
    if has_gap.any():
        shifted = cells + has_gap[tally.group]
        places = np.where(tally.is_missing, tally.starts[tally.group], shifted)
        low_gain, low_spread = (part[places] for part in _cuts(tally, places, min_leaf))
        low_gain[tally.is_missing] = -np.inf
        present = np.where(tally.is_missing, 0, tally.rows)
        is_larger = 2 * tally.running(present) >= tally.sums(present)[tally.group]
        margin = ROUNDING * tally.group_mass[tally.group]
        gaps_go_low = low_gain > gain + np.where(is_larger, -margin, margin)
        gain = np.where(gaps_go_low, low_gain, gain)
        spread = np.where(gaps_go_low, low_spread, spread)
    best = _first_best(tally, gain)
    branch = cells > best[tally.group]
    branch[tally.lasts[has_gap & gaps_go_low[best]]] = False
    # Half of C4.5's charge: neighbouring thresholds are far from independent choices.
    charge = np.log2(np.maximum(tally.lengths - 1, 1)) / 2
    return Splits(gain[best], spread[best], charge, branch)


def by_grouping(tally: Tally, min_leaf: float) -> Splits:
    """The values in two groups, found by lining them up and cutting the line."""
    order = np.lexsort((_leaning(tally), tally.group))
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    gain, spread = _cuts(tally, places, min_leaf)
    best = _first_best(tally, gain)
    branch = places > best[tally.group]
    return Splits(gain[best], spread[best], _grouping_charge(tally, branch), branch)


def _grouping_charge(tally: Tally, branch: Array) -> Array:
    # There are 2 ** (values - 1) - 1 ways to make two groups.
    choices = np.maximum(tally.lengths - 1.0, 1.0)
    even = choices + np.log2(1 - 0.5**choices)
    # Picking rare values out for a small branch only memorises their rows. So a value
    # is charged at least what one row's place in its branch would be.
    picked = np.zeros(len(even))
    for side in (branch, ~branch):
        share = np.maximum(tally.sums(tally.mass * side) / tally.group_mass, 1e-300)
        picked -= np.maximum(tally.sums(side.astype(np.intp)) - 1, 0) * np.log2(share)
    # A value seen once lands with its own label whatever that is, and pruning cannot tell.
    lone = np.maximum(
        tally.sums((tally.rows <= 1).astype(np.intp)) - _FREE_LONE_VALUES, 0
    )
    return np.asarray(np.maximum(even, picked) + lone)


def _cuts(tally: Tally, places: Array | None, min_leaf: float) -> tuple[Array, Array]:
    """Gain and spread of a cut after each place, with cells moved to their `places`."""
    mass, rows, entry_place = tally.mass, tally.rows, tally.entry_cell
    if places is None:
        order = np.argsort(tally.entry_class, kind="stable")
    else:
        entry_place = places[entry_place]
        order = np.argsort(tally.entry_class * np.int64(len(places)) + entry_place)
        mass, rows = np.bincount(places, mass), np.bincount(places, rows)

    # Moving an entry across the cut changes only its own class's terms of the entropy.
    entry_place, label = entry_place[order], tally.entry_class[order]
    group = tally.group[entry_place]
    runs = run_starts(label * np.int64(len(tally.starts)) + group)
    run_total = tally.totals[group[runs] % len(tally.totals), label[runs]]
    left = running_sums(tally.entry_mass[order], runs)
    terms = xlogx(left) + xlogx(
        np.repeat(run_total, np.diff(runs, append=len(left))) - left
    )
    change = np.diff(terms, prepend=0.0)
    change[runs] = terms[runs] - xlogx(run_total)

    mass_left = tally.running(mass)
    mass_right = tally.group_mass[tally.group] - mass_left
    spread = xlogx(tally.group_mass)[tally.group] - xlogx(mass_left) - xlogx(mass_right)
    gain = spread + tally.running(np.bincount(entry_place, change, len(mass)))
    gain[tally.lasts] = -np.inf
    if min_leaf > rows.min():
        rows_left = tally.running(rows)
        rows_right = rows_left[tally.lasts][tally.group] - rows_left
        gain[np.minimum(rows_left, rows_right) < min_leaf] = -np.inf
    return gain, spread


def _first_best(tally: Tally, gain: Array) -> Array:
    enough = np.maximum.reduceat(gain, tally.starts) - ROUNDING * tally.group_mass
    winners = np.flatnonzero(gain >= enough[tally.group])
    return winners[run_starts(tally.group[winners])]


def _leaning(tally: Tally) -> Array:
    """Each cell's class shares, projected on the direction in which they differ most.

    With two classes this order holds the best grouping. With more it is the principal
    component heuristic of Coppersmith, Hong and Hosking, found by power iteration.
    """
    n_classes = tally.totals.shape[1]
    cell, label = tally.entry_cell, tally.entry_class
    if n_classes == 2:
        return np.asarray(np.bincount(cell, tally.entry_mass * label) / tally.mass)
    group = tally.group[cell]
    pairs, pair = _numbered(group * np.int64(n_classes) + label)
    pair_group = pairs // n_classes
    # An uneven start, so that no two classes can cancel exactly.
    direction = np.sqrt(np.bincount(pair, tally.entry_mass) * (2.0 + pairs % n_classes))
    for _ in range(_POWER_ITERATIONS):
        leaning = np.bincount(cell, tally.entry_mass * direction[pair]) / tally.mass
        leaning -= (tally.sums(leaning * tally.mass) / tally.group_mass)[tally.group]
        pull = np.bincount(pair, tally.entry_mass * leaning[cell])
        direction = (
            pull / np.sqrt(np.bincount(pair_group, pull**2) + 1e-300)[pair_group]
        )
    return leaning


def _numbered(keys: Array) -> tuple[Array, Array]:
    """Keys to count by, and each key's place among them. Small keys need no sorting."""
    if (size := int(keys.max()) + 1) <= len(keys):
        return np.arange(size), keys
    return np.unique(keys, return_inverse=True)
