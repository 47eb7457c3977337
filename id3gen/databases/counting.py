"""Counting a table's rows by GROUP BY queries, so that the rows stay in their engine.

An artifact matches a category exactly, while `predict` tidies a file's spellings. To
count as a file is counted, each column's distinct values are first read in Python, and
the model's SQL is then written for the spellings that are there.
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
    """It has that one column, and its repeats are the first of the sums."""
    texts: list[str]
    """The engine's own text for each cell."""
    sums: list[Array]


class CountedRows:
    """A table to count. Its `sql` gains a column for each form of one that is asked for."""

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
        for model in self._models:
            if any(column.name == name for column in model.inputs):
                return position_of(name, self.source, model)
        return position_of(name, self.source, self._models[0])

    def _type(self, name: str) -> DatabaseType | None:
        return self.source.database_type(self._position(name))

    def _header(self, name: str) -> str:
        return self.source.header[self._position(name)]

    def _value(self, name: str) -> str:
        return self.database.value(self._header(name), self._type(name))

    def _as_text(self, value: str) -> str:
        return self.dialect.text.cast.format(x=f"({value})")

    def holds_text(self, name: str) -> bool:
        storage = stored_as(self._type(name))
        return storage in ("text", "collated", "enum", "other", "unknown")

    def exact(self, name: str) -> str:
        """Return a column's whole value, which groups exactly in any collation."""
        return self._select(self._value(name))

    def text(self, name: str) -> str:
        return self._select(self._as_text(self._value(name)))

    def ordered_cell(self, column: Column) -> Cell[Any]:
        """Return the cell of a column of numbers or dates."""
        name = column.name
        self.parses_text |= self.holds_text(name)
        # The table may have any of the markers, whichever training had.
        missing = (*column.missing, *self._missing)
        column = replace(column, missing=missing, gaps=(*MISSING_NUMBER, *missing))

        storage = stored_as(self._type(name))
        if storage in TIMES:  # Its raw value may be infinite.
            sql = self.exact(name)
        else:
            sql = self._select(self.database.quote(self._header(name)))
        return Cell(column, sql, storage, Scope(self.dialect))

    def category_cell(
        self, name: str, values: Sequence[str], coded: Sequence[tuple[str, int]]
    ) -> Cell[Any]:
        """Return the cell of a category. `coded` gives each text's place in `values`."""
        codes = dict(coded)
        if len(set(coded)) > len(codes):
            raise NotInSql(f"different values of {name!r} have the same text")
        texts = defaultdict(list)
        for text, code in sorted(codes.items()):
            texts[code].append(text)

        spellings = {value: tuple(texts[code]) for code, value in enumerate(values)}
        storage: Storage = "collated" if self.dialect.text.exact_ascii else "text"
        column = Category(name, spellings=spellings)
        return Cell(column, self.text(name), storage, Scope(self.dialect))

    def distinct(
        self, name: str, terms: Sequence[str], where: str = ALWAYS
    ) -> Iterator[DistinctCells]:
        """Yield a column's distinct cells, with each term's sum over the rows of each."""
        value = self.exact(name)
        items = [value, self._as_text(value), *(f"SUM({term}) * 1e0" for term in terms)]
        select = f"SELECT {', '.join(items)} FROM {self.sql} WHERE {where}"
        types = [self._type(name), None, *(None for _ in terms)]

        batches = self.database.fetch_cells(f"{select} GROUP BY {value}", types)
        for cells, text_cells, *sum_cells in batches:
            sums = [c.spread(to_numpy(c.values.cast("float64"))) for c in sum_cells]
            texts = text_cells.texts().to_pylist()
            yield DistinctCells(
                Batch([cells], cells.n_rows, sums[0]),
                [texts[place] for place in text_cells.places()],
                sums,
            )

    def grouped(self, keys: list[str], terms: list[str]) -> tuple[Array, Array]:
        """Group the rows by the keys, and sum the terms.

        Return arrays of the shapes (keys, groups) and (terms, groups).
        """
        names = [f"k{place}" for place in range(len(keys) + len(terms))]
        items = ", ".join(f"{i} AS {name}" for i, name in zip(keys + terms, names))
        groups = ", ".join(names[: len(keys)])
        sums = ", ".join(f"SUM({name})" for name in names[len(keys) :])
        rows = self.database.rows(
            f"SELECT {groups}, {sums} FROM (SELECT {items} FROM {self.sql}) AS scored"
            f" GROUP BY {groups}"
        )
        columns = np.array(rows, object).reshape(-1, len(names)).T
        return columns[: len(keys)], np.nan_to_num(columns[len(keys) :].astype(float))


class CellSql(ConditionWriter):
    """Values, conditions and a model's CASE, on the cells of `CountedRows`."""

    def __init__(self, rows: CountedRows, cells: Iterable[Cell[Any]]) -> None:
        scope = Scope(rows.dialect)
        super().__init__(scope, (replace(cell, scope=scope) for cell in cells))

    def has(self, column: Column, value: str) -> str:
        return " AND ".join(self.terms([Condition(column, frozenset([value]))]))

    def is_missing(self, column: Column) -> str:
        return f"{self.value(column)} IS NULL"

    def is_present(self, column: Column) -> str:
        return f"{self.value(column)} IS NOT NULL"

    def is_at_most(self, column: Column, limit: float) -> str:
        return f"{self.value(column)} <= {limit:.17e}"

    def leaf(self, model: Model) -> str:
        """Return SQL for the place of a row's leaf among the nodes."""
        return self._case(model, lambda leaf: leaf)

    def amount(self, model: Model) -> str:
        """Return SQL for the amount that a row is given, or 0 if it has no answer."""
        return self._case(model, lambda leaf: model.part.nodes[leaf].answer or 0.0)

    def _case(self, model: Model, value_of: Callable[[int], object]) -> str:
        def leaf_sql(leaf: int) -> str:
            return self.dialect.literal(value_of(leaf))

        try:
            return CaseWriter(model, self).cases([leaf_sql])[0]
        except Id3genError as error:
            raise NotInSql("the model is too large for its SQL") from error
