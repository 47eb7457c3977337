"""Rows of a small table of examples that have the same inputs and different labels."""

import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import islice

from id3gen.read.source import Source
from id3gen.schema.spellings import tidy
from id3gen.schema.table import SMALL_TABLE

MOST_INSPECTED = 1_000
"""The rows of the largest table that is searched for slips."""
# More repeated rows than this are the noise of a sample, and not slips in a list of cases.
_FEW = 3
_MOST_COLUMNS = 50


def contradictions(source: Source, features: Sequence[str], label: str) -> list[str]:
    """A note for each pair of such rows, if the table is a list of cases but for them."""
    names = sorted(set(features) & set(source.names))
    if not 0 < len(names) <= _MOST_COLUMNS:
        return []
    if not (columns := _texts_of(source, [*names, label])):
        return []
    labels: defaultdict[tuple[str, ...], dict[str, int]] = defaultdict(dict)
    for row, (*inputs, answer) in enumerate(zip(*columns)):
        if answer:
            labels[tuple(map(str.casefold, inputs))].setdefault(answer.casefold(), row)
    pairs = [list(rows.values())[:2] for rows in labels.values() if len(rows) > 1]
    if not pairs or not _lists_cases(list(labels), len(columns[-1])):
        return []
    answers = columns[-1]
    numbers = list(islice(source.row_numbers(), len(answers)))
    return [
        f"Rows {numbers[first]} and {numbers[second]} contradict each other: their inputs"
        f" are the same, but {label!r} is {answers[first]!r} and {answers[second]!r}."
        for first, second in pairs
    ]


def _lists_cases(inputs: list[tuple[str, ...]], rows: int) -> bool:
    """Whether it has each case about once, and is tiny or has every combination."""
    combinations = math.prod(len(set(values)) for values in zip(*inputs))
    is_listed = rows <= SMALL_TABLE or combinations == len(inputs)
    return is_listed and rows - len(inputs) <= min(_FEW, len(inputs) / 2)


def _texts_of(source: Source, names: Sequence[str]) -> list[list[str]] | None:
    """These columns, unless they have too many rows."""
    if source.least_rows > MOST_INSPECTED:
        return None
    positions = {name: place for place, name in enumerate(source.names)}
    columns: list[list[str]] = [[] for _ in names]
    rows = 0
    for batch in source.batches([positions[name] for name in names]):
        if (rows := rows + batch.rows) > MOST_INSPECTED:
            return None
        for column, cells in zip(columns, batch.columns):
            texts, places = cells.distinct()
            texts = list(map(tidy, texts))
            column += (texts[place] for place in cells.spread(places).tolist())
    return columns
