"""The two columns that are not features: the label and the weight."""

import math
import re
import shlex
from collections.abc import Callable, Sequence

import numpy as np
import pyarrow.compute as pc

from id3gen.errors import Id3genError
from id3gen.model.objectives import Label
from id3gen.read.arrays import Array, matches, select
from id3gen.read.cells import Cells
from id3gen.read.source import MOST_CLASSES
from id3gen.schema.number_text import is_marker
from id3gen.schema.numbers import Expected, NumberReader

_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,14}")
_MEASURED = r"\s*[-+]?\p{Sc}?[0-9][0-9.,]*(?:[eE][-+]?[0-9]+)? ?[\p{Sc}%]?\s*"
_FRACTION = r".*[.,][0-9]*[1-9].*"
_FEW_CLASSES = 20
_MOST_NUMBERED_CLASSES = 200
_HEAVIEST = 1e15


def check_label(
    name: str,
    cells: Cells,
    repeats: Array | None,
    missing: Sequence[str],
    is_category: bool,
) -> None:
    """Refuse a label that is a measurement, or that has too many classes."""
    values = pc.unique(cells.values)
    rows = cells.n_rows if repeats is None else repeats.sum()
    hint = "Choose the label with --label COLUMN"
    texts = Cells((values[: 2 * MOST_CLASSES],), ()).texts()
    texts = select(texts, ~is_marker(texts, missing))
    if not is_category and len(texts) > 2 and matches(texts, _MEASURED).all():
        many, scattered = len(texts) > _FEW_CLASSES, len(texts) > rows / 2
        if matches(texts, _FRACTION).any():
            is_measured = many or scattered
        else:
            is_measured = len(texts) > _MOST_NUMBERED_CLASSES or (many and scattered)
        if is_measured:
            raise Id3genError(
                f"The label {name!r} is continuous: it has {len(values):,} different"
                f" numbers, and id3gen predicts classes. {hint}, group the numbers into"
                f" bands, or make each a class with --category {shlex.quote(name)}."
            )
    if len(texts) > MOST_CLASSES:
        raise Id3genError(
            f"The label {name!r} has {len(values):,} different values, and the limit is"
            f" {MOST_CLASSES:,} classes. {hint}."
        )


def as_classes(shown: list[str]) -> tuple[Label, ...]:
    if all(map(_INTEGER.fullmatch, shown)):
        return tuple(map(int, shown))
    return tuple(shown)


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
    # On a binary grid every sum is exact, so the order of the rows cannot matter.
    ceiling = math.frexp(float(weights.max()) * len(weights))[1]
    grid = min(2.0 ** (ceiling - 52), 1.0)
    return np.asarray(np.maximum(np.round(weights / grid), weights > 0) * grid)
