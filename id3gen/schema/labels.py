"""The label: classes or amounts."""

import re
import shlex
from collections.abc import Callable

import numpy as np

from id3gen.errors import Id3genError
from id3gen.model.cells import is_true
from id3gen.model.objectives import Label
from id3gen.read.arrays import Array
from id3gen.read.cells import Cells
from id3gen.read.source import MOST_CLASSES
from id3gen.schema.numbers import Expected, NumberReader

_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,14}")
_FEW_CLASSES = 20
_MOST_NUMBERED_CLASSES = 50
_HEAVIEST = 1e15


def are_amounts(floats: Array, counts: Array | None, has_unit: bool) -> bool:
    """Whether a label's numbers measure something, and do not name classes."""
    values, places = np.unique(floats, return_inverse=True)
    if has_unit or len(values) <= 2:
        return has_unit
    if (values != np.floor(values)).any():
        return True
    rows = np.bincount(places, counts)
    is_numbering = values[0] in (0, 1) and values[-1] - values[0] == len(values) - 1
    if len(values) <= _FEW_CLASSES:
        return not is_numbering and len(values) > rows.sum() / 2
    # The letters as 1 to 26 are about equally common, but a count has rare extremes.
    is_even = rows.min() >= max(rows.max() / 3, 5)
    return not (is_numbering and is_even and len(values) <= _MOST_NUMBERED_CLASSES)


def as_classes(shown: list[str]) -> tuple[Label, ...]:
    if all(map(_INTEGER.fullmatch, shown)):
        return tuple(map(int, shown))
    if all(text.lower() in ("true", "false") for text in shown):
        truths = tuple(map(is_true, shown))
        if len(set(truths)) == len(shown):
            return truths
    return tuple(shown)


def check_classes(name: str, count: int) -> None:
    if count > MOST_CLASSES:
        raise Id3genError(
            f"The label {name!r} has {count:,} different values, and the limit is"
            f" {MOST_CLASSES:,} classes. Choose the label with --label COLUMN, or if it"
            f" is an amount, say so with --number {shlex.quote(name)}."
        )


def read_weights(
    cells: Cells, needed: Array, reader: NumberReader, where: Callable[[int], str]
) -> Array:
    """Each row's weight, which must be a number of 0 or more where it is needed."""
    (numbers,) = reader.each(lambda _: reader.read(cells, Expected((), where)), [0], 0)
    weights = np.where(needed, cells.spread(numbers.floats), 0.0)
    wrong = ~((weights >= 0) & (weights <= _HEAVIEST))
    if wrong.any():
        raise Id3genError(
            f"{where(int(wrong.argmax()))}: a weight must be a number from 0 to 1e15."
        )
    return weights
