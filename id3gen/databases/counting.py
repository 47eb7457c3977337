"""Counting a table's rows by GROUP BY queries, so that the rows stay in their engine.

An artifact matches a category exactly, while `predict` tidies a file's spellings. To
count as a file is counted, each column's distinct values are first read in Python, and
the model's SQL is then written for the spellings that are there.

A *term* is SQL for a number that is summed over rows. A `Cell` is a column together with
its SQL, from which tests are written. A *marker*, such as `NA`, means a missing value.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from id3gen.arrays import Array
from id3gen.databases.connections import Relation
from id3gen.errors import Id3genError
from id3gen.model.categories import Category
from id3gen.model.cells import MISSING_NUMBER
from id3gen.model.column import Column, DatabaseType
from id3gen.model.conditions import Condition
from id3gen.model.model import Model
from id3gen.read.arrays import to_numpy
from id3gen.read.source import Batch, Source
from id3gen.schema.apply import position_of
from id3gen.targets.sql.cells import Cell
from id3gen.targets.sql.conditions import ConditionWriter
from id3gen.targets.sql.dialects import DIALECTS
from id3gen.targets.sql.expressions import CaseWriter
from id3gen.targets.sql.scope import Scope
from id3gen.targets.sql.storage import TIMES, Storage, stored_as

ALWAYS = "1 = 1"


class NotInSql(Exception):
    """SQL cannot do what reading a file does. The text says why."""


def when(condition: str, value: str) -> str:
    """Return SQL for the value where the condition holds, and else for 0."""
    if condition == ALWAYS:
        return value
    return f"CASE WHEN {condition} THEN {value} ELSE 0 END"


class DistinctCells(NamedTuple):
    """Some of a column's distinct cells."""

    batch: Batch
    """The cells, as a batch of one column whose `repeats` are `sums[0]`."""
    texts: list[str]
    """The engine's own text for each cell."""
    sums: list[Array]
    """For each term, its sum over the rows of each cell."""


class CountedRows:
    """A table to count. Its `sql` is a subquery that selects what has been asked for.

    So `exact`, `text` and the methods that return a `Cell` each add a column to `sql`.
    """

    def __init__(
        self,
        relation: Relation,
        source: Source,
        models: Sequence[Model],
        missing: Sequence[str],
    ) -> None:
        """`source` reads the same rows, and `missing` are the markers of --missing."""
        self.database = relation.database
        self.source = source
        self.dialect = DIALECTS[self.database.dialect]
        self.parses_text = False
        """Whether the SQL reads any number or date from text."""
        self._table = relation.rows
        self._models = models
        self._missing = missing
        self._aliases: dict[str, str] = {}

    @property
    def sql(self) -> str:
        """The rows, as what can follow FROM."""
        items = [f"{item} AS {alias}" for item, alias in self._aliases.items()]
        return f"(SELECT {', '.join(items) or '1 AS c'} FROM {self._table}) AS cells"

    def _select(self, item: str) -> str:
        """Add an item to `sql`, and return its name there."""
        return self._aliases.setdefault(item, f"c{len(self._aliases)}")

    def _position(self, name: str) -> int:
        """Return a column's index in the source, as the model that reads it finds it."""
        for model in self._models:
            if any(column.name == name for column in model.inputs):
                return position_of(name, self.source, model)
        return position_of(name, self.source, self._models[0])

    def _type(self, name: str) -> DatabaseType | None:
        return self.source.database_type(self._position(name))

    def _name_in_table(self, name: str) -> str:
        return self.source.header[self._position(name)]

    def _value(self, name: str) -> str:
        """Return SQL that selects a column of the table without loss."""
        return self.database.value(self._name_in_table(name), self._type(name))

    def _as_text(self, value: str) -> str:
        return self.dialect.text.cast.format(x=f"({value})")

    def holds_text(self, name: str) -> bool:
        storage = stored_as(self._type(name))
        return storage in ("text", "collated", "enum", "other", "unknown")

    def exact(self, name: str) -> str:
        """Select a column's whole value, which groups exactly, and return its alias."""
        return self._select(self._value(name))

    def text(self, name: str) -> str:
        """Select a column as text, and return its alias."""
        return self._select(self._as_text(self._value(name)))

    def ordered_cell(self, column: Column) -> Cell[Any]:
        """Select a column of numbers or dates, and return its cell."""
        name = column.name
        self.parses_text |= self.holds_text(name)
        # The table may have any of the markers, whichever training had.
        missing = (*column.missing, *self._missing)
        column = replace(column, missing=missing, gaps=(*MISSING_NUMBER, *missing))

        storage = stored_as(self._type(name))
        if storage in TIMES:
            # A raw date may be `infinity`, which `exact` brings within the calendar.
            sql = self.exact(name)
        else:
            sql = self._select(self.database.quote(self._name_in_table(name)))
        return Cell(column, sql, storage, Scope(self.dialect))

    def category_cell(
        self, name: str, values: Sequence[str], coded: Sequence[tuple[str, int]]
    ) -> Cell[Any]:
        """Select a category, and return a cell that knows the table's own spellings.

        `coded` pairs each text in the table with the index of its value in `values`. A
        text with any other index matches no value.
        """
        index_by_text = dict(coded)
        some_text_has_two_indexes = len(set(coded)) > len(index_by_text)
        if some_text_has_two_indexes:
            raise NotInSql(f"different values of {name!r} have the same text")
        texts_by_index = defaultdict(list)
        for text, index in sorted(index_by_text.items()):
            texts_by_index[index].append(text)
        spellings = {
            value: tuple(texts_by_index[index]) for index, value in enumerate(values)
        }

        # Some engines' default collation ignores case, and the tests must then undo that.
        default_is_inexact = bool(self.dialect.text.exact_ascii)
        storage: Storage = "collated" if default_is_inexact else "text"
        column = Category(name, spellings=spellings)
        return Cell(column, self.text(name), storage, Scope(self.dialect))

    def distinct(
        self, name: str, terms: Sequence[str], where: str = ALWAYS
    ) -> Iterator[DistinctCells]:
        """Yield a column's distinct cells, with each term's sum over the rows of each.

        The first term must be what a row counts for, such as `1`.
        """
        value = self.exact(name)
        float_sums = [f"SUM({term}) * 1e0" for term in terms]
        items = [value, self._as_text(value), *float_sums]
        select = f"SELECT {', '.join(items)} FROM {self.sql} WHERE {where}"
        types = [self._type(name), None, *(None for _ in terms)]

        batches = self.database.fetch_cells(f"{select} GROUP BY {value}", types)
        for cells, text_cells, *sum_cells in batches:
            # Fetched columns hold a repeated value once, so each is spread over its rows.
            sums = [
                column.spread(to_numpy(column.values.cast("float64")))
                for column in sum_cells
            ]
            distinct_texts = text_cells.texts().to_pylist()
            texts = [distinct_texts[index] for index in text_cells.places()]
            batch = Batch([cells], cells.n_rows, repeats=sums[0])
            yield DistinctCells(batch, texts, sums)

    def grouped(self, keys: list[str], terms: list[str]) -> tuple[Array, Array]:
        """Group the rows by the keys, and sum the terms. A sum of NULLs is 0.

        Return arrays of the shapes (keys, groups) and (terms, groups).
        """
        n_keys = len(keys)
        names = [f"k{index}" for index in range(n_keys + len(terms))]
        items = ", ".join(f"{sql} AS {name}" for sql, name in zip(keys + terms, names))
        groups = ", ".join(names[:n_keys])
        sums = ", ".join(f"SUM({name})" for name in names[n_keys:])
        rows = self.database.rows(
            f"SELECT {groups}, {sums} FROM (SELECT {items} FROM {self.sql}) AS scored"
            f" GROUP BY {groups}"
        )

        columns = np.array(rows, object).reshape(-1, len(names)).T
        key_columns, sum_columns = columns[:n_keys], columns[n_keys:]
        return key_columns, np.nan_to_num(sum_columns.astype(float))


class CellSql(ConditionWriter):
    """Values, conditions and a model's CASE, on the cells of `CountedRows`."""

    def __init__(self, rows: CountedRows, cells: Iterable[Cell[Any]]) -> None:
        scope = Scope(rows.dialect)
        super().__init__(scope, (replace(cell, scope=scope) for cell in cells))

    def has(self, column: Column, value: str) -> str:
        """Return a SQL condition that a row has this value of a category."""
        return " AND ".join(self.terms([Condition(column, frozenset([value]))]))

    def is_missing(self, column: Column) -> str:
        return f"{self.value(column)} IS NULL"

    def is_present(self, column: Column) -> str:
        return f"{self.value(column)} IS NOT NULL"

    def is_at_most(self, column: Column, limit: float) -> str:
        return f"{self.value(column)} <= {limit:.17e}"

    def leaf(self, model: Model) -> str:
        """Return SQL for the index of a row's leaf among the nodes."""
        return self._case(model, str)

    def amount(self, model: Model) -> str:
        """Return SQL for the amount that a row is given, or 0 if it has no answer."""
        nodes, literal = model.part.nodes, self.dialect.literal
        return self._case(model, lambda leaf: literal(nodes[leaf].answer or 0.0))

    def _case(self, model: Model, leaf_sql: Callable[[int], str]) -> str:
        """Return the model's CASE, given the SQL for a leaf as a function of its index."""
        try:
            return CaseWriter(model, self).cases([leaf_sql])[0]
        except Id3genError as error:
            raise NotInSql("the model is too large for its SQL") from error
