"""One column as it was read, with repeated values held once and typed cells kept typed.

A column is read in batches, and each batch is a *run*: its values, and each row's code.

    rows     b a b | c c b
    values   b a   | c b         Parsing and merging spellings work on these few,
    codes    0 1 0 | 0 0 1       and `spread` then gives each row its value's result.

A *code* is an index into the run's own values. A mask called `chosen` has an item for
each value, and not for each row. Where numbers are held as texts, as in a column that
mixes the two, `typed` has the number beside each text.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import timedelta
from decimal import Decimal
from functools import cached_property
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from id3gen.arrays import Array
from id3gen.model.cells import text_of
from id3gen.read.arrays import (
    encoded,
    from_numpy,
    from_texts,
    looked_up,
    matches,
    narrow,
    select,
    to_numpy,
)
from id3gen.read.short_texts import encoded_with

# So many texts show whether a long column repeats them.
_SAMPLE_SIZE = 4096
# Python codes this many texts sooner than a call to Arrow does.
_FEW_TEXTS = 20
_TEXT_TYPE_IDS = {pa.string().id, pa.large_string().id}
_DATE_TYPE_IDS = {pa.date32().id, pa.date64().id, pa.timestamp("s").id}
_PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}


class Run(NamedTuple):
    """Consecutive rows, and the stretch of a column's values that they use."""

    n_values: int
    """How many values that stretch has."""
    codes: Array | None
    """Each row's index in that stretch. None when each row has a value of its own."""

    @property
    def n_rows(self) -> int:
        return self.n_values if self.codes is None else len(self.codes)


@dataclass(frozen=True)
class Cells:
    parts: tuple[pa.Array, ...]
    """The values, in pieces that `values` joins."""
    runs: tuple[Run, ...]
    typed: Array | None = None
    """Beside texts, the number that each value really is, or NaN if it is only text.
    Decimals, booleans and the numbers of a mixed column have one, so none is parsed."""
    is_categorical: bool = False
    """Whether a DataFrame declared this column to be categories."""
    is_duration: bool = False
    """Whether its numbers are the seconds of durations."""
    levels: tuple[str, ...] = ()
    """If its categories were declared to be ordered, all of them from the lowest."""

    @cached_property
    def values(self) -> pa.Array:
        """Texts, blank where missing; numbers, NaN where missing; or dates or timestamps,
        null where missing. They may repeat."""
        if len(self.parts) == 1:
            return self.parts[0]
        # Joined only when needed, so that one column at a time is held twice.
        kind = pa.large_string() if self.is_text else self.parts[0].type
        return pa.concat_arrays([part.cast(kind) for part in self.parts])

    @property
    def is_text(self) -> bool:
        return self.parts[0].type.id in _TEXT_TYPE_IDS

    @property
    def is_dates(self) -> bool:
        return self.parts[0].type.id in _DATE_TYPE_IDS

    @property
    def is_numbers(self) -> bool:
        return not self.is_text and not self.is_dates

    @property
    def n_rows(self) -> int:
        return sum(run.n_rows for run in self.runs)

    def spread(self, per_value: Array) -> Array:
        """Return one item for each row, given one item for each value."""
        if all(codes is None for _, codes in self.runs):
            return per_value
        pieces, start = [], 0
        for n_values, codes in self.runs:
            piece = per_value[start : start + n_values]
            pieces.append(piece if codes is None else looked_up(piece, codes))
            start += n_values
        return pieces[0] if len(pieces) == 1 else np.concatenate(pieces)

    def places(self) -> Array:
        """Return the index of each row's value in `values`."""
        return self.spread(np.arange(len(self.values)))

    def rows_with(self, chosen: Array, counts: Array | None) -> float:
        """Count the rows that hold a chosen value. `counts` gives each row's weight."""
        if not chosen.any():
            return 0
        rows = self.spread(chosen)
        return float(np.count_nonzero(rows) if counts is None else counts[rows].sum())

    def blank(self) -> Array:
        """Return a mask of the values that are blank."""
        if self.is_text:
            return matches(self.values, r"[\s\pZ]*")
        return to_numpy(pc.is_null(self.values, nan_is_null=True))

    def numbers(self) -> Array:
        """Return the values that were typed as numbers, and NaN for the others."""
        if self.is_numbers:
            return to_numpy(self.values).astype(np.float64, copy=False)
        return np.full(len(self.values), np.nan) if self.typed is None else self.typed

    def text_at(self, row: int) -> str:
        """Return the text of the cell in this row."""
        # Skip the runs before the row's own, and count the row from that run's start.
        first_value = 0
        for run in self.runs:
            if row < run.n_rows:
                break
            row -= run.n_rows
            first_value += run.n_values
        code = row if run.codes is None else int(run.codes[row])
        return text_of(self.values[first_value + code].as_py())

    def first_row(self, chosen: Array) -> tuple[int, str]:
        """Return the first row that holds one of the chosen values, and its text."""
        row = int(self.spread(chosen).argmax())
        return row, self.text_at(row)

    def at(self, rows: Array) -> "Cells":
        """Return a column of just these rows, given as a boolean mask or as row indexes.

        Values that none of them uses are dropped, and the codes are numbered afresh.
        """
        is_uncoded = all(codes is None for _, codes in self.runs)
        if is_uncoded and rows.dtype == bool:
            # Each row has a value of its own, so the mask of rows is that of values.
            is_used, codes = rows, None
        else:
            old_codes = self.places()[rows]
            is_used = np.bincount(old_codes, minlength=len(self.values)) > 0
            # A value's new code is how many used values come before it.
            new_code_of: Array = np.cumsum(is_used) - is_used
            codes = narrow(new_code_of, int(is_used.sum())).take(old_codes)
        values = select(self.values, is_used)
        typed = None if self.typed is None else self.typed[is_used]
        run = Run(len(values), codes)
        return replace(self, parts=(values,), runs=(run,), typed=typed)

    def categorical(self, codes: Array, is_ordered: bool) -> "Cells":
        """Return a categorical column whose rows are `codes` into this one's rows.

        This column must hold each category once, in order, and then a blank. So if it
        is [low, high, ""], the codes [1, 0, 2] give high, low and a missing cell.
        """
        levels = tuple(filter(None, self.row_texts())) if is_ordered else ()
        return replace(self.at(codes), is_categorical=True, levels=levels)

    def distinct(self, chosen: Array | None = None) -> tuple[list[str], Array]:
        """Return the distinct values as texts, and each value's index among those.

        So [b, a, b] gives ([b, a], [0, 1, 0]). With `chosen`, only those values count.
        """
        values = self.values if chosen is None else select(self.values, chosen)
        if self.is_text and len(values) <= _FEW_TEXTS:
            seen: dict[str, int] = {}
            indexes = [seen.setdefault(text, len(seen)) for text in values.to_pylist()]
            return list(seen), np.array(indexes, np.intp)
        coded = pc.dictionary_encode(values, null_encoding="encode")
        if self.is_text:
            texts = coded.dictionary.to_pylist()
        elif self.is_numbers:
            # NumPy prints a float32 with only the digits that it has.
            texts = list(map(text_of, to_numpy(coded.dictionary)))
        else:
            texts = list(map(text_of, coded.dictionary.to_pylist()))
        return texts, to_numpy(coded.indices)

    def texts(self) -> pa.Array:
        """Return the values as text, each as `text_of` writes it."""
        values, text_type = self.values, pa.large_string()
        if self.is_text or pa.types.is_integer(values.type):
            return values.cast(text_type)

        # Arrow is far quicker, and writes floats of ordinary size as Python does. The
        # rest are left to Python: tiny and huge floats, missing values and dates.
        sizes = np.abs(self.numbers())
        needs_python = ~((sizes >= 1e-4) & (sizes < 1e9))
        texts, indexes = self.distinct(needs_python)
        python_texts = from_texts(texts).take(from_numpy(indexes))
        if needs_python.all():
            return python_texts
        # Arrow packs booleans into bits, so NumPy's are handed over as bytes.
        mask = from_numpy(needs_python.view(np.uint8)).cast(pa.bool_())
        return pc.replace_with_mask(values.cast(text_type), mask, python_texts)

    def row_texts(self) -> list[str]:
        """Return each row's cell as text."""
        texts = self.texts().to_pylist()
        return [texts[index] for index in self.places().tolist()]

    def to_list(self) -> list[Any]:
        """Return each row's cell as a Python object.

        A missing cell is "" in a column of texts, and None in any other.
        """
        cells = np.array(self.values.to_pylist(), object)
        if self.typed is not None:
            # These texts were booleans or numbers, and become so again.
            is_typed = ~np.isnan(self.typed)
            cells[is_typed] = [
                text == "True" if text in ("True", "False") else Decimal(text)
                for text in cells[is_typed]
            ]
        if not self.is_text:
            cells[self.blank()] = None
        return list(self.spread(cells))


def cells_of(array: pa.Array | pa.ChunkedArray) -> Cells:
    """Return the cells of an Arrow column of any type. A duration is its seconds."""
    kind, types = array.type, pa.types
    if isinstance(array, pa.ChunkedArray):
        return join([cells_of(c) for c in array.chunks or [pa.nulls(0, kind)]])
    if kind.id in _TEXT_TYPE_IDS:
        return _text_cells(array.fill_null("") if array.null_count else array)
    if types.is_floating(kind):
        array = array.cast(pa.float32()) if types.is_float16(kind) else array
        return _uncoded(array.fill_null(np.nan) if array.null_count else array)
    if kind.id in _DATE_TYPE_IDS or (types.is_integer(kind) and not array.null_count):
        return _uncoded(array)
    if types.is_integer(kind):
        # Integers with nulls become floats, unless one would lose its last digits.
        with suppress(pa.ArrowInvalid):
            return cells_of(array.cast(pa.float64()))
    if types.is_integer(kind) or types.is_decimal(kind):
        # Arrow's own cast from a decimal does not always give the nearest float.
        texts = array.cast(pa.string())
        floats = to_numpy(texts.cast(pa.float64()).fill_null(np.nan))
        texts = pc.replace_substring_regex(texts, r"\.0+$", "").fill_null("")
        return _uncoded(texts, floats)
    if types.is_boolean(kind):
        # False, True and null become the indexes 0, 1 and 2.
        codes = to_numpy(array.cast(pa.uint8()).fill_null(2))
        return cells_of_objects([False, True, None]).at(codes)
    if types.is_dictionary(kind):
        # A null gets the index of a blank that is put after the categories.
        known = join([cells_of(array.dictionary), cells_of_objects([None])])
        codes = array.indices.cast(pa.int32()).fill_null(len(array.dictionary))
        return known.categorical(to_numpy(codes), kind.ordered)
    if types.is_duration(kind):
        ticks = array.cast(pa.int64()).cast(pa.float64(), safe=False)
        seconds = pc.divide(ticks, _PER_SECOND[kind.unit])
        return replace(cells_of(seconds), is_duration=True)
    if types.is_string_view(kind):
        return cells_of(array.cast(pa.large_string()))
    return cells_of_objects(array.to_pylist())


def cells_of_objects(objects: Sequence[Any]) -> Cells:
    """Return the cells of Python objects of any types. Dates become ISO text."""
    kinds = set(map(type, objects))
    if any(issubclass(kind, timedelta) for kind in kinds):
        plain = [c.total_seconds() if isinstance(c, timedelta) else c for c in objects]
        return replace(cells_of_objects(plain), is_duration=True)
    if kinds <= {int, float, type(None)}:
        with suppress(OverflowError):
            floats = np.array(objects, dtype=np.float64)
            # From 2**53 up, a float cannot hold every integer.
            loses_digits = int in kinds and (np.abs(floats) >= 2**53).any()
            if not loses_digits:
                return _uncoded(from_numpy(floats))

    texts = objects if kinds == {str} else list(map(text_of, objects))
    numeric_types = tuple(k for k in kinds if issubclass(k, Real | Decimal | np.bool_))
    if not numeric_types:
        return _text_cells(from_texts(texts))
    return _mixed_cells(objects, texts, numeric_types)


def _mixed_cells(
    objects: Sequence[Any], texts: Sequence[str], numeric_types: tuple[type, ...]
) -> Cells:
    """Return the cells of a column that mixes texts and numbers.

    `texts` has each object's text. The text "1" and the number 1 stay two values.
    """
    code_of: dict[tuple[str, bool], int] = {}
    codes, typed = [], []
    for cell, text in zip(objects, texts):
        is_number = isinstance(cell, numeric_types)
        if (text, is_number) not in code_of:
            code_of[text, is_number] = len(code_of)
            typed.append(_float_or_nan(cell) if is_number else np.nan)
        codes.append(code_of[text, is_number])

    values = from_texts([text for text, _ in code_of])
    run = Run(len(values), narrow(np.array(codes), len(values)))
    return Cells(parts=(values,), runs=(run,), typed=np.array(typed))


def join(pieces: Sequence[Cells]) -> Cells:
    """Return one column from its consecutive pieces."""
    if len(pieces) == 1:
        return pieces[0]
    types = {"text" if piece.is_text else piece.parts[0].type for piece in pieces}
    if len(types) > 1:
        pieces = _of_one_type(pieces)
    typed = None
    if any(piece.typed is not None for piece in pieces):
        typed = np.concatenate([piece.numbers() for piece in pieces])
    return Cells(
        parts=tuple(part for piece in pieces for part in piece.parts),
        runs=tuple(run for piece in pieces for run in piece.runs),
        typed=typed,
        is_categorical=any(piece.is_categorical for piece in pieces),
        is_duration=any(piece.is_duration for piece in pieces),
        levels=max((piece.levels for piece in pieces), key=len),
    )


def _of_one_type(pieces: Sequence[Cells]) -> list[Cells]:
    """Convert a column's pieces to floats if that loses nothing, and else to texts."""
    if all(piece.is_numbers for piece in pieces):
        with suppress(pa.ArrowInvalid):
            return [replace(p, parts=(p.values.cast(pa.float64()),)) for p in pieces]
    return [replace(p, parts=(p.texts(),), typed=p.numbers()) for p in pieces]


def _float_or_nan(number: Any) -> float:
    try:
        return float(number)
    except (OverflowError, TypeError, ValueError):
        return np.nan


def _uncoded(values: pa.Array, typed: Array | None = None) -> Cells:
    """Return cells in which each row has a value of its own, with no codes."""
    return Cells((values,), (Run(len(values), None),), typed)


def _text_cells(texts: pa.Array) -> Cells:
    """Return texts as cells that hold each distinct one once, unless few repeat."""
    if len(texts) < 4 * _SAMPLE_SIZE:
        values, codes = encoded(texts)
    else:
        distinct_in_sample = pc.unique(texts[:_SAMPLE_SIZE])
        # Hashing texts that hardly repeat costs time and saves nothing.
        if len(distinct_in_sample) > 0.9 * _SAMPLE_SIZE:
            return _uncoded(texts)
        # This is `encoded`, made quicker by knowing the commonest texts.
        values, codes = encoded_with(texts, distinct_in_sample)
    return Cells(parts=(values,), runs=(Run(len(values), codes),))
