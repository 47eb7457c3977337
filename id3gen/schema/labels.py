"""Inferring whether the label holds classes or amounts, and coding it.

Whole numbers may be *codes* that name classes, as 1, 2 and 3 may name three plans. A
*marker* is a text that stands for a missing value, such as `NA`. `numbers` is the label
as `label_numbers` reads it, and has no feature if the label is text. `cells.spread`
turns an array with an item for each distinct value into one with an item for each row.
"""

import shlex
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from id3gen.arrays import Array
from id3gen.errors import Id3genError
from id3gen.model.cells import MISSING_TEXT
from id3gen.model.numbers import Number
from id3gen.model.objectives import Amounts, Classes, Objective
from id3gen.read.arrays import looked_up, narrow
from id3gen.read.cells import Cells
from id3gen.read.source import MOST_CLASSES
from id3gen.schema import headers
from id3gen.schema.candidate import Candidate, Inferred
from id3gen.schema.identifiers import is_numbering, why_text_is_useless
from id3gen.schema.infer_numbers import (
    FEW_CODES,
    LONGEST_SCALE,
    are_whole,
    infer_number,
)
from id3gen.schema.numbers import NumberCells, holds_numbers_as_text
from id3gen.schema.spellings import (
    boolean_texts,
    categorise,
    is_among,
    markers_in,
    sample_texts,
    whole_digits,
)
from id3gen.schema.table import SMALL_TABLE

# Sums of squares must not overflow.
_LARGEST_AMOUNT = 1e100
# Whole numbers with more values than this are seldom meant as classes.
_MOST_UNNAMED_CODES = 50
# Where there are many values, each must have this many rows on average to be a class.
_ROWS_OF_A_CLASS = 4
# By chance alone, the square roots of equally common values' counts vary by a half.
_UNEVEN_HEIGHTS = 1
# By chance, three codes in ten end in 0, 5 or 9. Most prices do.
_ROUND_PRICES = 0.6
# Spellings merge, but not so many that a list this much longer is worth reading.
_MOST_SPELLINGS = 10 * MOST_CLASSES


class Labels(NamedTuple):
    objective: Objective
    values: Array
    """Each row's index among the classes, or its amount."""
    note: str = ""


def unlabelled(cells: Cells, missing: Sequence[str], markers: Collection[str]) -> Array:
    """Return a mask of the rows that have no label.

    `missing` is what --missing names, and `markers` are those of the table's numbers.
    """
    if cells.is_numbers or holds_numbers_as_text(cells):
        numbers = NumberCells(cells, missing, trusts_points=True)
        return cells.spread(np.isnan(numbers.floats(".")) & ~numbers.is_word)

    # NA may be a class, unless the others are booleans or the numbers use it too.
    label_markers = markers_in(cells)
    if label_markers:
        texts = {*sample_texts(cells), *label_markers}
        if not boolean_texts(texts, missing):
            label_markers &= set(markers)
    all_markers = [*MISSING_TEXT, *missing, *label_markers]
    return cells.spread(is_among(cells.texts(), all_markers))


def label_numbers(candidate: Candidate) -> Inferred:
    """Return the label as a column of numbers, if it is one."""
    cells = candidate.cells
    sample = sample_texts(cells) if cells.is_text else []
    return infer_number(candidate, sample) or Inferred(None)


def refuse_identifier(candidate: Candidate, numbers: Inferred) -> None:
    """Stop if the last column, which nobody chose as the label, only names the rows."""
    if candidate.n_rows <= SMALL_TABLE:
        return  # A lookup table may have another answer in each row.
    if numbers.feature is None:
        is_identifier = why_text_is_useless(candidate) is not None
    else:
        is_whole = are_whole(numbers.feature.inputs())
        is_identifier = is_whole and is_numbering(candidate, numbers.feature)
    if is_identifier:
        raise Id3genError(
            f"The last column, {candidate.name!r}, has another value in most rows, as an"
            " identifier does. Name the column to predict with --label COLUMN."
        )


def as_amounts(candidate: Candidate, numbers: Inferred) -> Labels | None:
    """Return the label as amounts, or None if it is text or its numbers name classes."""
    if not numbers.feature or not isinstance(numbers.feature.column, Number):
        return None
    column, amounts = numbers.feature.column, numbers.feature.inputs()

    note = ""
    has_unit = column.format and column.format.unit
    if not candidate.is_number and not has_unit:
        values = np.unique(amounts)
        if _are_class_codes(candidate, amounts, values):
            return None
        if column.is_whole and len(values) <= _MOST_UNNAMED_CODES:
            note = (
                f"{column.name!r} is predicted as an amount; --category"
                f" {shlex.quote(column.name)} makes each of its {len(values)} numbers a"
                " class."
            )

    is_huge = ~(np.abs(amounts) <= _LARGEST_AMOUNT)
    if is_huge.any():
        raise Id3genError(
            f"{candidate.where(int(is_huge.argmax()))}: an amount must be a number from"
            " -1e100 to 1e100."
        )
    return Labels(Amounts(column.format), amounts, note)


def _are_class_codes(candidate: Candidate, by_row: Array, values: Array) -> bool:
    """Whether the label's numbers name classes, and are not amounts.

    `by_row` has each row's number, and `values` the distinct ones in order.
    """
    if len(values) <= 2:
        return True
    if len(values) > MOST_CLASSES or not are_whole(values):
        return False

    header = candidate.name
    rows_each = candidate.n_rows / len(values)
    if len(values) <= FEW_CODES:
        do_recur = rows_each >= 2 or _is_numbered_list(values)
    else:
        do_recur = rows_each >= _ROWS_OF_A_CLASS

    # A header such as `region` suggests classes, and one such as `price` an amount.
    if headers.names_kind(header):
        return do_recur or candidate.n_rows <= SMALL_TABLE
    if not do_recur or headers.names_amount(header):
        return False
    if len(values) <= LONGEST_SCALE:
        return True
    if headers.names_quantity(header):
        return False

    # Public data sets head amounts `class` too, so that word needs a numbering.
    if header.lower() in ("class", "label") and _is_numbered_list(values):
        return True
    histogram = np.bincount(np.searchsorted(values, by_row), candidate.counts)
    return _look_like_codes(values, histogram)


def _look_like_codes(values: Array, histogram: Array) -> bool:
    """Whether `values`, which are over ten whole numbers, are codes and not amounts.

    `histogram` has the number of rows with each of them.
    """
    if len(values) <= FEW_CODES:
        # A short histogram is often smooth by chance, so it must also be far from flat.
        is_uneven = np.sqrt(histogram).std() > _UNEVEN_HEIGHTS
        is_amount = _are_consecutive(values) and is_uneven and _is_smooth(histogram)
        return not is_amount
    if len(values) > _MOST_UNNAMED_CODES:
        return False
    if _is_numbered_list(values):
        return not _is_smooth(histogram)
    return _are_like_postcodes(values)


def _are_consecutive(values: Array) -> bool:
    """Whether sorted, distinct whole numbers are consecutive, as 4, 5 and 6 are."""
    return bool(values[-1] - values[0] == len(values) - 1)


def _is_numbered_list(values: Array) -> bool:
    """Whether the values count up without a gap from 0, 1, 100, 101 or the like."""
    return _are_consecutive(values) and values[0] % 100 in (0, 1)


def _is_smooth(histogram: Array) -> bool:
    """Whether neighbouring counts in the histogram are correlated by over a half.

    The histogram of an amount is smooth. That of codes is flat or jagged.
    """
    heights = np.sqrt(histogram) - np.sqrt(histogram).mean()
    autocovariance = heights[1:] @ heights[:-1]
    return bool(autocovariance > heights @ heights / 2)


def _are_like_postcodes(values: Array) -> bool:
    """Whether all have one length of five digits or more, and are not round prices."""
    lengths = {len(f"{value:.0f}") for value in values}
    round_share = np.isin(values % 10, (0, 5, 9)).mean()
    return bool(values[0] >= 1e4 and len(lengths) == 1 and round_share < _ROUND_PRICES)


def class_labels(
    name: str, cells: Cells, weights: Array | None, keep_case: bool
) -> Labels:
    """Return the label as classes. Those that are whole numbers go in numeric order."""
    if len(cells.values) > _MOST_SPELLINGS:
        n_spellings = pc.count_distinct(cells.values).as_py()
        _refuse_too_many_classes(name, n_spellings, _MOST_SPELLINGS)
    found = categorise(cells, weights, (), keep_case)
    _refuse_too_many_classes(name, len(found.spellings), MOST_CLASSES)

    classes, codes = list(found.spellings), found.codes
    # If all are whole numbers, 2.0 is renamed 2, and is put before 10.
    digits = list(filter(None, map(whole_digits, classes)))
    if len(digits) == len(classes):
        classes = sorted(digits, key=int)
        index_of = {text: index for index, text in enumerate(classes)}
        new_codes = np.array([index_of[text] for text in digits])
        codes = looked_up(narrow(new_codes, len(classes)), codes)
    return Labels(Classes.parsed(classes), codes, found.note(name))


def _refuse_too_many_classes(name: str, count: int, most: int) -> None:
    if count > most:
        raise Id3genError(
            f"The label {name!r} has {count:,} different values, and the limit is"
            f" {MOST_CLASSES:,} classes. Choose the label with --label COLUMN."
        )
