"""Reading new rows as a model's columns, and counting values that it never saw."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from id3gen.data.arrays import Array, narrow
from id3gen.data.building import find_column
from id3gen.data.cells import Cells
from id3gen.data.features import not_a_number
from id3gen.data.numbers import NumberReader
from id3gen.data.source import Batch, Source
from id3gen.errors import Id3genError, counted, listed
from id3gen.model.contract import MISSING_TEXT, Column, Value
from id3gen.options import Reading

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


class InputReader:
    """Reads the batches of one source, in order."""

    def __init__(self, columns: Sequence[Column], source: Source, reading: Reading):
        self.columns, self.source, self.reading = columns, source, reading
        self.positions = [position_of(column.name, source) for column in columns]
        self.unseen = UnseenValues()
        self._numbers = NumberReader(reading.decimal, source.delimiter)
        self._rows_above = 0

    def read(self, batch: Batch, places: Sequence[int]) -> dict[str, Array]:
        """Numbers or category codes by column. `places` finds them in the batch."""

        def read_column(index: int) -> Array:
            column, cells = self.columns[index], batch.columns[places[index]]
            read = self._numbers_of if column.kind == "number" else self._codes_of
            return read(column, cells)

        arrays = self._numbers.each(read_column, range(len(self.columns)), batch.rows)
        self._rows_above += batch.rows
        return {column.name: array for column, array in zip(self.columns, arrays)}

    def _place(self, row: int, name: str) -> str:
        return self.source.place(self._rows_above + row, name)

    def _numbers_of(self, column: Column, cells: Cells) -> Array:
        missing = (*column.missing, *self.reading.missing)
        numbers = self._numbers.read(
            cells, missing, lambda row: self._place(row, column.name), column.decimal
        )
        if numbers.words.any():
            raise not_a_number(column.name, cells, numbers, self._place)
        return cells.spread(numbers.floats)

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
        raise Id3genError(f"{source.name} does not fit the model. {error}") from None
