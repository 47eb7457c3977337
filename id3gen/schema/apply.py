"""Reading new rows as a model's columns, and counting values that it never saw."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from id3gen.errors import Id3genError, counted, listed
from id3gen.model.cells import MISSING_TEXT
from id3gen.model.column import Column, Value
from id3gen.model.intervals import Interval
from id3gen.model.numbers import Number
from id3gen.model.tree import Model
from id3gen.options import Reading
from id3gen.read.arrays import Array, narrow
from id3gen.read.cells import Cells
from id3gen.read.source import Batch, Source
from id3gen.schema.features import not_a_number
from id3gen.schema.gathering import find_column
from id3gen.schema.numbers import Expected, NumberReader, Numbers

_EXAMPLES = 3


class UnseenValues:
    """How many cells of each column held a value that training did not."""

    def __init__(self) -> None:
        self.rows: Counter[str] = Counter()
        self._examples: defaultdict[str, list[str]] = defaultdict(list)

    def add(self, column: Column, text: str, rows: int) -> None:
        """Count a text that matched no category, unless it is a missing value."""
        if rows and text.strip() not in (*MISSING_TEXT, *column.missing):
            self.rows[column.name] += rows
            examples = self._examples[column.name]
            if len(examples) < _EXAMPLES and text not in examples:
                examples.append(text)

    def notes(self) -> list[str]:
        return [
            f"{name!r} has {counted(rows, 'unseen value')}, treated as missing, such as"
            f" {listed(text[:40] for text in self._examples[name])}."
            for name, rows in sorted(self.rows.items())
        ]


@dataclass
class Tally:
    """How many rows a column has been read in, and what they held."""

    rows: float = 0
    missing: float = 0
    unseen: float = 0
    tidied: float = 0


class InputReader:
    """Reads the batches of one source, in order."""

    def __init__(self, model: Model, source: Source, reading: Reading):
        self.model, self.source, self.reading = model, source, reading
        self.columns = model.inputs
        self.positions = [position_of(column.name, source) for column in model.inputs]
        self.tallies = {column.name: Tally() for column in model.columns}
        self.unseen = UnseenValues()
        self._numbers = NumberReader(reading.decimal, source.delimiter)
        self._rows_above = 0

    def read(
        self, batch: Batch, places: Sequence[int], counts: Array | None = None
    ) -> dict[str, Array]:
        """Numbers or category codes by column. `places` finds them in the batch."""

        def read_column(index: int) -> Array:
            column, cells = self.columns[index], batch.columns[places[index]]
            read = self._numbers_of if column.kind == "number" else self._codes_of
            return read(column, cells)

        arrays = self._numbers.each(read_column, range(len(self.columns)), batch.rows)
        self._rows_above += batch.rows
        counts = batch.repeats if counts is None else counts
        for column, array in zip(self.columns, arrays):
            tally = self.tallies[column.name]
            absent = (
                np.isnan(array) if column.is_ordered else array == len(column.spellings)
            )
            unseen = self.unseen.rows[column.name]
            tally.rows += batch.rows if counts is None else counts.sum()
            tally.missing += np.bincount(absent, counts, 2)[1] - unseen + tally.unseen
            tally.unseen = unseen
        return {column.name: array for column, array in zip(self.columns, arrays)}

    def notes(self) -> list[str]:
        return self.warnings()

    def warnings(self) -> list[str]:
        return self.unseen.notes()

    def _place(self, row: int, name: str) -> str:
        return self.source.place(self._rows_above + row, name)

    def _numbers_of(self, column: Column, cells: Cells) -> Array:
        marks = column.format if isinstance(column, Number) else None
        decimal, unit = (marks.decimal, marks.unit or None) if marks else (None, None)
        missing = (*column.missing, *self.reading.missing)
        where = partial(self._place, name=column.name)
        numbers = self._numbers.read(cells, Expected(missing, where, decimal, unit))
        if (numbers.unit == "%") != (unit == "%"):
            self._check_scale(column, unit, numbers)
        if numbers.words.any():
            raise not_a_number(column.name, cells, numbers, self._place)
        return cells.spread(numbers.floats)

    def _check_scale(self, column: Column, unit: str | None, numbers: Numbers) -> None:
        """Refuse 45% where the tree knows 0.45, and a workbook's 0.45 where it knows 45%."""
        nodes = (node for node in self.model.nodes if node.column is column)
        tests = (test for node in nodes for test, _ in node.branches[:-1])
        cuts = [abs(test.high) for test in tests if isinstance(test, Interval)]
        knows_fractions = max(cuts, default=2) <= 1
        sizes = abs(numbers.floats)
        has_fractions = (sizes > 0).any() and not (sizes > 1).any()
        is_workbook = self.source.is_layout and not self.source.delimiter
        is_too_large = numbers.unit == "%" and knows_fractions
        is_too_small = (
            unit == "%" and is_workbook and has_fractions and not knows_fractions
        )
        if is_too_large or is_too_small:
            raise Id3genError(
                f"{self.source.name}, column {column.name!r}: percentages are not written as"
                " in training. The text 45% is 45, and a workbook holds it as 0.45. Save"
                " both tables in the same format."
            )

    def _codes_of(self, column: Column, cells: Cells) -> Array:
        texts, places = cells.distinct()
        known: dict[Value, int] = {s: code for code, s in enumerate(column.spellings)}
        values = [None if t in self.reading.missing else column.read(t) for t in texts]
        if self.source.is_padded:
            values = [
                v or column.read(t.removeprefix(" ")) for v, t in zip(values, texts)
            ]
        codes = np.array([known.get(value, len(known)) for value in values])
        if None in values:
            rows = np.bincount(cells.spread(places), minlength=len(texts))
            for place in np.flatnonzero(codes == len(known)):
                if texts[place] not in self.reading.missing:
                    self.unseen.add(column, texts[place], int(rows[place]))
        return cells.spread(narrow(codes, len(known))[places])


def position_of(name: str, source: Source) -> int:
    try:
        return source.names.index(find_column(name, source))
    except Id3genError as error:
        is_unnamed = source.names[:1] == ["column1"]
        hint = " Add a header row with the names from training." * is_unnamed
        raise Id3genError(
            f"{source.name} does not fit the model. {error}{hint}"
        ) from None
