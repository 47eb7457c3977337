"""The rows on which an imported model is compared with its library.

Some are a sample of the user's frame. The others are made up: each follows one random
path down a tree, with its cells on the thresholds of that path. A table here holds only
the tested columns, labelled by position and with the types that the library expects.
`for_library` adds the others.

An *example* is a raw cell for one of a column's values. Among those values, "" is a missing
category, and None is an unseen category or a missing number.
"""

import math
import random
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from id3gen.fitted.features import UNSEEN, is_missing
from id3gen.fitted.inputs import FittedInput, RawColumn
from id3gen.fitted.translating import Imported
from id3gen.lower.paths import branch_clauses
from id3gen.model.column import Value
from id3gen.model.conditions import Condition, conjoin
from id3gen.model.numbers import Number
from id3gen.model.parts import Part, RuleList

# A misreading is systematic, so it shows in this many rows of each kind.
_MOST_ROWS = 500
# Fewer rows are tried on a very wide table or a very large model, to stay quick.
_MOST_CELLS = 2_000_000
_MOST_NODES_TIMES_ROWS = 20_000_000
_FEWEST_ROWS = 50
# The last of a column's examples, among which are its missing and unseen values.
_FEW_VALUES = 20
# Libraries refuse numbers that are too large for float32, and id3gen does not.
_LARGEST_NUMBER = 1e30


class FrameSample(NamedTuple):
    """What the user's frame says of the library's columns."""

    columns: Sequence[RawColumn]
    cells: dict[int, list[Any]]
    """The cells of some rows, for the position of each column that the frame has."""
    is_sparse: bool = False


def sample_of(frame: Any, names: list[str]) -> FrameSample:
    """Return the types and some cells of the library's columns, which have these names.

    `frame` is a DataFrame, an array, a sparse matrix or None. A column that it lacks gets
    no type and no cells.
    """
    columns = [RawColumn(name, name) for name in names]
    if frame is None:
        return FrameSample(columns, {})

    is_sparse = hasattr(frame, "tocsr")
    if is_sparse:
        table = pd.DataFrame(frame.tocsr()[: _row_count(len(names))].toarray())
        table = table.rename(columns=dict(enumerate(names)))
    else:
        is_polars_or_arrow = hasattr(frame, "to_pandas")
        table = frame.to_pandas() if is_polars_or_arrow else pd.DataFrame(frame)
        table = table.sample(min(len(table), _row_count(len(names))), random_state=0)

    # A library may know the column `net fee` as `net_fee`, and the column 3 as `3` or `x3`.
    keys: list[Any] = list(table.columns)
    key_by_name = {str(key).replace(" ", "_"): key for key in keys}
    key_by_name |= {f"x{key}": key for key in keys if isinstance(key, int)}
    key_by_name |= {key: key for key in keys}
    cells = {}
    for position, name in enumerate(names):
        if name in key_by_name:
            key = key_by_name[name]
            users_name = key if isinstance(key, str) else name
            columns[position] = RawColumn(users_name, name, table[key].dtype)
            cells[position] = [np.nan if c is pd.NA else c for c in table[key].tolist()]
    return FrameSample(columns, cells, is_sparse)


def _row_count(width: int, nodes: int = 1) -> int:
    """Return how many rows to try, for so many columns and nodes."""
    most = min(_MOST_ROWS, _MOST_CELLS // width, _MOST_NODES_TIMES_ROWS // nodes)
    return max(most, _FEWEST_ROWS)


class RowMaker:
    """Makes the tables of one imported model."""

    def __init__(self, imported: Imported, sample: FrameSample) -> None:
        self._imported, self._sample = imported, sample
        self._random = random.Random(0)
        nodes = sum(len(part.nodes) for part in imported.model.parts)
        self._size = _row_count(len(imported.columns), nodes)
        self._encoded = {f.source: f for f in imported.features if f.categories}
        """A feature that knows its categories, for each raw column that has one."""

    def tables(self) -> list[pd.DataFrame]:
        """Return up to three tables: real rows, made-up rows, and made-up rows with gaps.

        A gap is a missing or unseen value. The tables are kept apart, since one row that the
        library refuses stops a whole table.
        """
        tables = [self._made_up(with_missing=False), self._made_up(with_missing=True)]
        positions = [tested.column.position for tested in self._imported.inputs]
        cells = self._sample.cells
        if positions and all(cells.get(position) for position in positions):
            real = {position: cells[position][: self._size] for position in positions}
            tables.insert(0, self._table(real))
        return tables

    def for_library(self, table: pd.DataFrame) -> Any:
        """Return a table with all of the library's columns, under the library's names."""
        columns = self._imported.columns
        if self._sample.is_sparse:
            from scipy.sparse import csr_matrix

            matrix = np.zeros((len(table), len(columns)), columns[0].dtype)
            matrix[:, table.columns.to_numpy(int)] = table.to_numpy()
            return csr_matrix(matrix)

        all_cells = {}
        for position, column in enumerate(columns):
            if position in table.columns:
                cells = table[position].reset_index(drop=True)
            else:
                cells = self._typed(position, [self._filler(position)] * len(table))
            all_cells[column.library_name] = cells
        return pd.DataFrame(all_cells)

    def _filler(self, position: int) -> Any:
        """Return a cell that the library accepts, for a column that no tree tests."""
        feature = self._encoded.get(position)
        known = feature.categories if feature else None
        cells = [*(known or ()), *self._sample.cells.get(position, ())]
        return next((cell for cell in cells if not is_missing(cell)), 0.0)

    def _made_up(self, with_missing: bool) -> pd.DataFrame:
        """Return a table of made-up rows.

        Each column is first filled at random, from its examples and the numbers beside
        its thresholds. Each row is then changed to fit the path to one random leaf.
        """
        model = self._imported.model
        examples, cells = {}, {}
        for tested in self._imported.inputs:
            position = tested.column.position
            examples[position] = self._examples(tested, with_missing)
            choices = list(examples[position].values())
            if isinstance(tested.column, Number):
                tests = model.tested.get(tested.name, [])
                sampled_tests = self._random.sample(tests, min(len(tests), self._size))
                choices += [0.0, *_end_numbers(tested.column, sampled_tests)]
            cells[position] = self._random.choices(choices or [np.nan], k=self._size)

        for row in range(self._size):
            for condition in self._random_path(self._random.choice(model.parts)):
                position = condition.column.position
                fitting = _fitting_cells(condition, examples[position])
                if fitting:
                    cells[position][row] = self._random.choice(fitting)
        return self._table(cells)

    def _examples(self, tested: FittedInput, with_missing: bool) -> dict[Value, Any]:
        """Return a raw cell for each of a column's values that the library accepts.

        Without `with_missing`, only named categories are kept. With it, the placeholder
        UNSEEN becomes a real cell: a number above the known ones, or a new text.
        """
        examples = dict(tested.accepted_examples)
        if not with_missing:
            return {value: raw for value, raw in examples.items() if value}
        if examples.get(None) is UNSEEN:
            del examples[None]
            # A pandas category cannot hold an unseen value.
            if "pandas" not in self._encoded[tested.column.position].coding:
                known = (raw for value, raw in examples.items() if value)
                numbers = [raw for raw in known if not isinstance(raw, str)]
                examples[None] = max(numbers) + 1 if numbers else "never seen"
        return examples

    def _random_path(self, part: Part) -> tuple[Condition, ...]:
        """Return the conditions on the way to a random leaf, if possible one with an answer.

        In a list of rules they are those of one rule, or none for the last.
        """
        if isinstance(part, RuleList):
            return self._random.choice([*part.conditions, ()])
        node, path = part.nodes[0], []
        while node.column is not None:
            clauses = branch_clauses(node)
            children = [(part.nodes[index], test) for index, test in clauses.items()]
            not_refusing = [
                (child, test)
                for child, test in children
                if child.column or child.answer is not None
            ]
            node, clause = self._random.choice(not_refusing or children)
            path.append(clause)
        return conjoin((), tuple(path))

    def _table(self, cells: dict[int, list[Any]]) -> pd.DataFrame:
        """Return a table of each position's cells. With no columns it still has one row."""
        columns = {n: self._typed(n, values) for n, values in cells.items()}
        return pd.DataFrame(columns) if columns else pd.DataFrame(index=[0])

    def _typed(self, position: int, cells: list[Any]) -> "pd.Series[Any]":
        """Return cells as a column of the type that the library expects.

        That is a pandas category, or the frame's own numeric type, or objects for texts
        and for an encoder's input, or else float64.
        """
        dtype = self._imported.columns[position].dtype
        feature = self._encoded.get(position)
        coding = feature.coding if feature else ""
        if feature and "pandas" in coding:
            dtype = pd.CategoricalDtype(list(feature.categories or ()))

        column = pd.Series(cells, dtype=object)
        if isinstance(dtype, pd.CategoricalDtype) and coding != "encoder":
            return column.where(column.isin(dtype.categories)).astype(dtype)
        if isinstance(dtype, np.dtype) and dtype.kind in "biuf":
            numbers = column.to_numpy(np.float64)
            if dtype.kind != "f":  # Such a column cannot hold a missing value.
                numbers = np.nan_to_num(numbers)
            return pd.Series(numbers.astype(dtype))
        if coding == "encoder" or any(isinstance(cell, str) for cell in cells):
            return column
        return pd.to_numeric(column, errors="coerce").astype(np.float64)


def _fitting_cells(condition: Condition, examples: dict[Value, Any]) -> list[Any]:
    """Return raw cells that fit a condition: some `examples`, or the ends of its ranges."""
    column = condition.column
    if isinstance(column, Number):
        missing = list(examples.values()) if condition.takes_missing else []
        return missing + _end_numbers(column, condition.intervals)
    values: Iterable[Value]
    if condition.takes_missing:
        # Its test lists the values that do not fit. Most others do, so a few are enough.
        values = islice(reversed(examples), _FEW_VALUES)
    else:
        values = column.in_order(condition.test)
    return [examples[v] for v in values if v in examples and condition.fits(v)]


def _end_numbers(column: Number, intervals: Sequence[Any]) -> list[float]:
    """Return the lowest and the highest number of each interval, where it has them."""
    edges = []
    for low, high in intervals:
        if column.is_whole:
            edges += [np.floor(low) + 1, np.floor(high)]
        else:
            edges += [math.nextafter(low, math.inf), high]
    return [edge for edge in edges if abs(edge) < _LARGEST_NUMBER]
