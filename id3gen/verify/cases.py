"""Rows, each with where the tree sends it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from id3gen.model.tree import Model
from id3gen.score.routing import fell_back, leaves_of
from id3gen.verify.rows import Row


class Case(NamedTuple):
    row: Row
    leaf: int
    fell_back: bool
    is_raw: bool = False
    """Whether its cells are as a table wrote them, so that an artifact may refuse them."""


def cases_of(model: Model, rows: Sequence[Row]) -> list[Case]:
    """Cells are read one by one, but routed together, since a tree may be thousands deep."""
    values = [model.read_row(row) for row in rows]
    inputs = {}
    for column in model.columns:
        read = [row[column.name] for row in values]
        if column.is_ordered:
            inputs[column.name] = np.array(read, np.float64)
        else:
            last = len(column.codes)
            codes = [last if v is None else column.codes[str(v)] for v in read]
            inputs[column.name] = np.array(codes, np.intp)
    leaves, took = leaves_of(model, inputs, len(rows)), fell_back(
        model, inputs, len(rows)
    )
    return list(map(Case, rows, leaves.tolist(), took.tolist()))
