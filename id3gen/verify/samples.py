"""The cells to try in a column: ordinary ones, edge cases, and every spelling."""

import math
from typing import Any

from id3gen.lower.boxes import Atoms
from id3gen.model.cells import MISSING_TEXT, is_number, is_true
from id3gen.model.column import Column
from id3gen.model.intervals import Interval
from id3gen.model.numbers import Number

_UNSEEN = "never seen"
_SPREADSHEET_DIGITS = 12


def typical_cells(atoms: Atoms) -> list[Any]:
    """A plain cell for each atom."""
    if atoms.column.kind == "boolean":
        return [*map(is_true, atoms.values), None]
    if not atoms.is_ordered:
        return [*atoms.values, None]
    spans = map(Interval, atoms.edges, atoms.edges[1:])
    return [*(_inside(span, atoms.column) for span in spans), None]


def _inside(span: Interval, column: Column) -> float:
    low, high = span
    guesses = [
        low / 2 + high / 2,
        low + 1,
        high - 1,
        low + abs(low),
        high - abs(high),
        0.0,
    ]
    guesses += [low * 0.75 + high * 0.25, low + 0.3, high - 0.3, high]
    for guess in (*map(_rounded, guesses), *guesses):
        if math.isfinite(guess) and guess in span and column.read(guess) is not None:
            return guess
    return high


def _rounded(number: float) -> float:
    return float(f"{number:.{_SPREADSHEET_DIGITS}g}")


def around(threshold: float) -> tuple[list[Any], list[Any]]:
    """Cells at or just below a threshold, and cells just above it."""
    step = abs(threshold) * 10.0 ** (1 - _SPREADSHEET_DIGITS) or 1e-12
    below = [threshold, math.nextafter(threshold, -math.inf), -math.inf]
    above: list[Any] = [math.nextafter(threshold, math.inf), math.inf]
    coarse = _rounded(threshold + step)
    below.append(_rounded(threshold - step))
    above += [coarse, f" {coarse!r} "] if math.isfinite(coarse) else []
    if 0 <= threshold < 1:
        return [*below, False, 0], [*above, True, 1]
    return below, above


def missing_cells(column: Column) -> list[Any]:
    if isinstance(column, Number):
        markers = [*column.missing_numbers, *column.missing]
        return [None, math.nan, " ", *column.missing_words, *markers]
    return [None, math.nan, *MISSING_TEXT, *column.missing, _UNSEEN]


def spellings(column: Column, shown: str) -> list[Any]:
    texts = column.spellings[shown]
    if column.kind == "boolean":
        truth = is_true(shown)
        return [
            truth,
            int(truth),
            float(truth),
            *texts,
            *(text.upper() for text in texts),
        ]
    is_whole = is_number(shown) and f"{float(shown):.0f}" in texts
    return [*texts, int(float(shown)), float(shown)] if is_whole else list(texts)


def near_misses(column: Column, shown: str) -> list[Any]:
    """What a careless comparison would take for the value."""
    misses = [shown.swapcase(), shown + " ", "0" + shown]
    return [text for text in misses if column.read(text) is None]
