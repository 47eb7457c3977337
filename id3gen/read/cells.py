"""One column as it was read, with repeated texts held once."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from id3gen.model.cells import text_of
from id3gen.read.arrays import (
    Array,
    from_numpy,
    from_texts,
    matches,
    narrow,
    select,
    to_numpy,
)

_SAMPLE = 4096


class Run(NamedTuple):
    """Consecutive rows, and the stretch of a column's values that they use."""

    values: int
    codes: Array | None
    """Each row's place in that stretch. None when each row has a value of its own."""


@dataclass(frozen=True)
class Cells:
    """Work is done on `values`, then spread over the rows."""

    parts: tuple[pa.Array, ...]
    runs: tuple[Run, ...]
    has_booleans: bool = False
    """Whether the texts True and False stand for real booleans."""
    is_categorical: bool = False
    """Whether a DataFrame declared this column to be categories."""

    @cached_property
    def values(self) -> pa.Array:
        """Texts, blank where missing, or numbers, NaN where missing. They may repeat."""
        if len(self.parts) == 1:
            return self.parts[0]
        # Joined only when needed, so that one column at a time is held twice.
        kind = pa.large_string() if self.is_text else self.parts[0].type
        return pa.concat_arrays([part.cast(kind) for part in self.parts])

    @property
    def is_text(self) -> bool:
        return _is_text(self.parts[0].type)

    @property
    def n_rows(self) -> int:
        return sum(size if codes is None else len(codes) for size, codes in self.runs)

    def spread(self, per_value: Array) -> Array:
        """One item for each row, from one item for each value."""
        if all(codes is None for _, codes in self.runs):
            return per_value
        pieces, start = [], 0
        for size, codes in self.runs:
            piece = per_value[start : start + size]
            pieces.append(piece if codes is None else piece.take(codes))
            start += size
        return pieces[0] if len(pieces) == 1 else np.concatenate(pieces)

    def places(self) -> Array:
        """Each row's place among the values."""
        return self.spread(np.arange(len(self.values)))

    def blank(self) -> Array:
        """Which values are blank."""
        if self.is_text:
            return matches(self.values, r"[\s\pZ]*")
        return np.asarray(np.isnan(to_numpy(self.values)))

    def text_at(self, row: int) -> str:
        place = self.places()[row]
        return text_of(self.values[int(place)].as_py())

    def first_row(self, chosen: Array) -> tuple[int, str]:
        """The first row that holds one of the chosen values, and its text."""
        row = int(self.spread(chosen).argmax())
        return row, self.text_at(row)

    def at(self, rows: Array, is_categorical: bool = False) -> "Cells":
        """The rows that a mask or a list of places picks, and only their values."""
        places = self.places()[rows]
        used = np.bincount(places, minlength=len(self.values)) > 0
        count = int(used.sum())
        run = Run(count, narrow(np.cumsum(used) - used, count).take(places))
        is_categorical |= self.is_categorical
        return Cells(
            (select(self.values, used),), (run,), self.has_booleans, is_categorical
        )

    def distinct(self) -> tuple[list[str], Array]:
        """The distinct texts, and each value's place among them."""
        if self.is_text:
            coded = pc.dictionary_encode(self.values)
            return coded.dictionary.to_pylist(), to_numpy(coded.indices)
        numbers, places = np.unique(to_numpy(self.values), return_inverse=True)
        return [text_of(number) for number in numbers], places

    def texts(self) -> pa.Array:
        """The values as text."""
        if self.is_text:
            return self.values.cast(pa.large_string())
        return from_texts([text_of(number) for number in to_numpy(self.values)])


def cells_of(array: pa.Array | pa.ChunkedArray) -> Cells:
    """The cells of an Arrow column of any type."""
    kind = array.type
    if isinstance(array, pa.ChunkedArray):
        return join([cells_of(c) for c in array.chunks or [pa.array([], kind)]])
    if pa.types.is_dictionary(kind):
        known = cells_of(
            pa.concat_arrays([array.dictionary, pa.nulls(1, kind.value_type)])
        )
        codes = array.indices.cast(pa.int32()).fill_null(len(array.dictionary))
        return known.at(to_numpy(codes), is_categorical=True)
    if pa.types.is_boolean(kind):
        words = cells_of(pc.if_else(array, "True", "False"))
        return Cells(words.parts, words.runs, has_booleans=True)
    if pa.types.is_integer(kind) and array.null_count:
        try:
            return cells_of(array.cast(pa.float64()))
        except pa.ArrowInvalid:  # A float would lose the last digits.
            return cells_of(array.cast(pa.string()))
    if pa.types.is_float16(kind):
        return cells_of(array.cast(pa.float32()))
    if pa.types.is_integer(kind) or pa.types.is_floating(kind):
        filled = array.fill_null(np.nan) if array.null_count else array
        return Cells((filled,), (Run(len(array), None),))
    if _is_text(kind):
        return _text_cells(array.fill_null("") if array.null_count else array)
    return _text_cells(from_texts([text_of(cell) for cell in array.to_pylist()]))


def cells_of_objects(objects: Sequence[Any]) -> Cells:
    """The cells of a column of Python objects, which may be of mixed types."""
    kinds = set(map(type, objects))
    if kinds <= {float, type(None)}:
        floats = np.array(objects, dtype=np.float64)
        return Cells((from_numpy(floats),), (Run(len(floats), None),))
    cells = _text_cells(from_texts([text_of(cell) for cell in objects]))
    return Cells(cells.parts, cells.runs, bool(kinds & {bool, np.bool_}))


def join(pieces: Sequence[Cells]) -> Cells:
    """One column from its consecutive pieces."""
    if len(pieces) == 1:
        return pieces[0]
    values = [piece.values for piece in pieces]
    if len({piece.is_text for piece in pieces}) > 1:
        values = [piece.texts() for piece in pieces]
    elif not pieces[0].is_text and len({array.type for array in values}) > 1:
        values = [array.cast(pa.float64(), safe=False) for array in values]
    return Cells(
        tuple(values),
        tuple(run for piece in pieces for run in piece.runs),
        any(piece.has_booleans for piece in pieces),
        any(piece.is_categorical for piece in pieces),
    )


def _is_text(kind: pa.DataType) -> bool:
    return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind))


def _text_cells(texts: pa.Array) -> Cells:
    sample = texts[:_SAMPLE]
    if len(pc.unique(sample)) > 0.9 * len(sample):
        # Hashing texts that hardly repeat costs time and saves nothing.
        return Cells((texts,), (Run(len(texts), None),))
    coded = pc.dictionary_encode(texts)
    count = len(coded.dictionary)
    run = Run(count, narrow(to_numpy(coded.indices), count))
    return Cells((coded.dictionary,), (run,))
