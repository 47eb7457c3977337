"""What C's template is given to write a sum as look-up tables, for --fast.

A *bin* is one category of a column, or its numbers between two thresholds. For each bin and
tree, a *mask* has a bit for each leaf that the bin rules out. `lower/lookup.py` builds those.

Here the trees are taken in *blocks*, and a *row* is one bin's masks for one block. A block
tests few of a column's thresholds, so many bins have the same row. Each distinct row is
stored once, and an index leads from a bin and a block to its row.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from id3gen.arrays import Array
from id3gen.lower.lookup import ColumnTable, Lookup, lookups
from id3gen.model.cells import is_true
from id3gen.model.column import BLANK, Column
from id3gen.model.model import Model
from id3gen.targets.code.inputs import Input

# A row of masks fills four cache lines, which was quicker than one or two.
_ROW_BYTES = 256
# The factor of the template's hash function, Bernstein's.
_HASH_FACTOR = 33


class Binning(NamedTuple):
    """How the code finds a column's bin. Only the fields for its type are filled."""

    input: Input
    first_bin: int
    """Where its bins start in the index, which has those of all the columns."""
    last_bin: int
    """The bin of a missing number, or of an unseen text."""
    thresholds: list[float]
    slots: list[tuple[str, int] | None]
    """A hash table from a text to its bin."""
    truths: Mapping[bool | None, int]
    """The bins of true, false and missing."""


class Tables(NamedTuple):
    """One function that adds some trees, and its tables."""

    places: range
    """The indexes of its trees among the model's parts."""
    binnings: list[Binning]
    mask_bits: int
    block_size: int
    rows: list[list[int]]
    """[row, tree of the block]: the leaves that are ruled out."""
    row_of_bin: list[list[int]]
    """[bin, block]: the row."""
    amounts: list[list[float]]
    """[tree, leaf]."""
    scores: list[int]
    """The score that each tree adds to."""

    def call(self, name: str, total: str) -> str:
        """Return the statement that adds these trees. `total` points to the scores."""
        arguments = [binning.input.variable for binning in self.binnings]
        first_tree = self.places.start + 1
        return f"{name}_trees_{first_tree}({', '.join([*arguments, total])});"


def tables_for(model: Model, inputs: Mapping[str, Input]) -> list[Tables]:
    """Return the tables of a sum whose function has these inputs."""

    def can_bin(column: Column) -> bool:
        # A column whose tests make no difference is no input.
        return column.name in inputs and inputs[column.name].holds != "date"

    return [_tables(model, lookup, inputs) for lookup in lookups(model.parts, can_bin)]


def _tables(model: Model, lookup: Lookup, inputs: Mapping[str, Input]) -> Tables:
    """Return one function's tables, with the bins of all its columns end to end."""
    binnings, first_bin = [], 0
    for table in lookup.columns:
        binnings.append(_binning(table, inputs[table.column.name], first_bin))
        first_bin += len(table.ruled_out)

    masks = np.concatenate([table.ruled_out for table in lookup.columns])
    block_size = min(_ROW_BYTES // masks.itemsize, len(lookup.places))
    rows, row_of_bin = _distinct_rows(masks, block_size)
    return Tables(
        places=lookup.places,
        binnings=binnings,
        mask_bits=8 * masks.itemsize,
        block_size=block_size,
        rows=rows,
        row_of_bin=row_of_bin,
        amounts=lookup.amounts.tolist(),
        scores=[model.parts[place].score for place in lookup.places],
    )


def _distinct_rows(
    masks: Array, block_size: int
) -> tuple[list[list[int]], list[list[int]]]:
    """Return the distinct rows of all blocks, and their numbers as [bin, block].

    `masks` is [bin, tree]. Zeros fill up the last block.
    """
    n_bins, n_trees = masks.shape
    n_fillers = -n_trees % block_size
    padded = np.pad(masks, [(0, 0), (0, n_fillers)])
    row_numbers: dict[tuple[int, ...], int] = {}
    row_of_bin: list[list[int]] = [[] for _ in range(n_bins)]
    for start in range(0, n_trees, block_size):
        for bin, row in enumerate(padded[:, start : start + block_size].tolist()):
            row_of_bin[bin].append(row_numbers.setdefault(tuple(row), len(row_numbers)))
    return [list(row) for row in row_numbers], row_of_bin


def _binning(table: ColumnTable, input: Input, first_bin: int) -> Binning:
    """Return how the code finds a column's bin. A category's bin is its code."""
    column, last_bin = table.column, len(table.ruled_out) - 1
    slots: list[tuple[str, int] | None] = []
    truths: dict[bool | None, int] = dict.fromkeys((True, False, None), last_bin)
    if input.holds == "text":
        slots = _hash_table(column)
    elif input.holds == "boolean":
        for value, code in column.codes.items():
            truths[None if value == BLANK else is_true(value)] = code
    return Binning(input, first_bin, last_bin, table.thresholds, slots, truths)


def _hash_table(column: Column) -> list[tuple[str, int] | None]:
    """Return a hash table of (spelling, code), with linear probing.

    At least three quarters of its slots are None, so a search ends soon.
    """
    codes = {
        text: code
        for value, code in column.codes.items()
        for text in column.spellings[value]
    }
    size = 2 ** math.ceil(math.log2(4 * len(codes)))
    slots: list[tuple[str, int] | None] = [None] * size
    for text, code in codes.items():
        slot = 0
        for byte in text.encode():
            slot = (slot * _HASH_FACTOR + byte) % size
        while slots[slot]:
            slot = (slot + 1) % size
        slots[slot] = text, code
    return slots
