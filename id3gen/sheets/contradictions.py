"""Rows of a small table of examples that have the same inputs and different labels."""

import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import islice

from id3gen.read.source import Source
from id3gen.schema.spellings import tidy
from id3gen.schema.table import SMALL_TABLE

# A longer table is a sample, whose rows are expected to contradict each other.
MOST_INSPECTED = 1_000
# So is a wider one.
_MOST_COLUMNS = 50
# More repeated rows than this are a sample's noise, and not slips in a list of cases.
_MOST_SLIPS = 3


def contradictions(source: Source, features: Sequence[str], label: str) -> list[str]:
    """Return a note for each pair of rows with the same inputs and different labels.

    There are notes only if the table otherwise lists each case once. In a sample of
    observations, such rows are to be expected.
    """
    names = sorted(set(features) & set(source.names))
    if not 0 < len(names) <= _MOST_COLUMNS:
        return []
    columns = _texts_of(source, [*names, label])
    if not columns:
        return []

    # For each set of inputs, the first row that has each label.
    first_rows: defaultdict[tuple[str, ...], dict[str, int]] = defaultdict(dict)
    for row, cells in enumerate(zip(*columns)):
        *inputs, answer = map(str.casefold, cells)
        if answer:
            first_rows[tuple(inputs)].setdefault(answer, row)

    # Where one set of inputs has several labels, the first two make a pair.
    pairs = [list(rows.values())[:2] for rows in first_rows.values() if len(rows) > 1]
    answers = columns[-1]
    if not pairs or not _lists_cases(list(first_rows), len(answers)):
        return []

    numbers = list(islice(source.row_numbers(), len(answers)))
    return [
        f"Rows {numbers[first]} and {numbers[second]} contradict each other: their inputs"
        f" are the same, but {label!r} is {answers[first]!r} and {answers[second]!r}."
        for first, second in pairs
    ]


def _lists_cases(cases: list[tuple[str, ...]], n_rows: int) -> bool:
    """Whether a table lists each case about once, and is small or has every combination.

    `cases` are the different sets of inputs among its `n_rows` rows.
    """
    n_combinations = math.prod(len(set(values)) for values in zip(*cases))
    is_listed = n_rows <= SMALL_TABLE or n_combinations == len(cases)
    n_repeats = n_rows - len(cases)
    return is_listed and n_repeats <= min(_MOST_SLIPS, len(cases) / 2)


def _texts_of(source: Source, names: Sequence[str]) -> list[list[str]] | None:
    """Return the texts of these columns, unless they have too many rows."""
    if source.least_rows > MOST_INSPECTED:
        return None
    columns: list[list[str]] = [[] for _ in names]
    for batch in source.batches([source.names.index(name) for name in names]):
        if len(columns[0]) + batch.rows > MOST_INSPECTED:
            return None
        for column, cells in zip(columns, batch.columns):
            column += map(tidy, cells.row_texts())
    return columns
