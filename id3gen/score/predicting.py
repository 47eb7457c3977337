"""A model's answers for a table, as arrays for programs or as CSV."""

import codecs
from collections.abc import Iterator
from itertools import chain, count
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from id3gen.arrays import Array
from id3gen.databases.connections import in_engine
from id3gen.errors import Id3genError, counted
from id3gen.model.model import Model
from id3gen.options import Reading
from id3gen.read.arrays import from_numpy, from_texts, holds_any, raw_bytes, to_numpy
from id3gen.read.source import Batch, Source
from id3gen.schema.routing import amounts_of, labels_of, probabilities_of
from id3gen.score.counting import warn
from id3gen.score.drift import gross_shift
from id3gen.score.explaining import Additions
from id3gen.score.tally import Request, Tally, scanning
from id3gen.sources import Data

if TYPE_CHECKING:
    import pandas as pd

_CHUNK_BYTES = 1 << 22


def outcomes_for(model: Model, data: Data, reading: Reading) -> Array:
    """The outcome of every row."""
    if in_engine(data):
        raise Id3genError("To score rows in a database, compile the tree to SQL.")
    with scanning(Request([model], reading), data) as scan:
        parts = [scored.outcomes for scored in scan.batches()]
    tally = scan.finished()
    warn(tally.warnings + _doubts_about(tally))
    if not parts:
        return tally.outcomes(tally.groups)
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def predict_answers(
    model: Model, data: Data, reading: Reading
) -> "pd.Series[Any] | pd.DataFrame":
    import pandas as pd

    outcomes, index = outcomes_for(model, data, reading), _index_of(data)
    if len(model.results) == 1:
        answers = _answers(model, outcomes)
        return pd.Series(answers, index, name="prediction", copy=False)
    each = model.each_result()
    return pd.DataFrame({own.label: _answers(own, outcomes) for own in each}, index)


def _answers(model: Model, outcomes: Array) -> Any:
    import pandas as pd

    if not model.classes:
        return amounts_of(model, outcomes)
    places = labels_of(model, outcomes)
    if model.has_gaps:
        # Plain integers and booleans cannot be missing, and pandas' own can.
        return pd.array(list(model.classes)).take(places, allow_fill=True)
    return pd.Index(model.classes).take(places).array


def predict_probabilities(model: Model, data: Data, reading: Reading) -> "pd.DataFrame":
    import pandas as pd

    if not model.objective.labels:
        raise Id3genError("This tree predicts amounts, so it has no probabilities.")
    chances = probabilities_of(model, outcomes_for(model, data, reading))
    return pd.DataFrame(chances, _index_of(data), list(model.classes), copy=False)


def _doubts_about(tally: Tally) -> list[str]:
    """What to say of predictions, beside what the reader says of the cells."""
    rows = tally.unanswered()
    blank = f"The tree has no answer for {counted(rows, 'row')}, left blank."
    return [blank] * bool(rows) + gross_shift(tally)


def _index_of(data: Data) -> "pd.Index[Any] | None":
    import pandas as pd

    return data.index if isinstance(data, pd.DataFrame) else None


class _Column(NamedTuple):
    """CSV cells, and each row's place among them unless there is one for each row."""

    cells: pa.Array
    places: Array | None = None

    def part(self, rows: slice) -> pa.Array:
        if self.places is None:
            return self.cells[rows]
        return self.cells.take(from_numpy(self.places[rows]))


def write_predictions(
    model: Model,
    data: Data,
    reading: Reading,
    explain: bool,
    out: BinaryIO,
    is_file: bool = False,
) -> list[str]:
    """Write each row with its prediction, a batch at a time. Returns notes."""
    adder = Additions(model, explain)
    with scanning(Request([model], reading), data) as scan:
        source = scan.source
        names = _free_names(adder.names, source.names)
        # The header waits for the first batch, so that a bad file prints nothing.
        header = _lines([_quoted(from_texts([n])) for n in source.header + names])
        if is_file and _needs_mark(source, model):
            header = memoryview(codecs.BOM_UTF8 + header)
        for batch, inputs, outcomes in scan.batches(every_column=not source.delimiter):
            columns = _copied(batch)
            for texts, places in adder.columns(inputs, outcomes):
                columns.append(_Column(_quoted(from_texts(texts)), places))
            out.write(header)
            out.writelines(_chunks(columns, batch.rows))
            header = header[:0]
        out.write(header)
    tally = scan.finished()
    renamed = [
        f"The input has its own {wanted!r}, so the new one is {name!r}."
        for wanted, name in zip(adder.names[: len(model.results)], names)
        if name != wanted
    ]
    return tally.notes + _doubts_about(tally) + renamed


def _copied(batch: Batch) -> list[_Column]:
    if batch.written is not None:
        return [_Column(_quoted(c.cast(pa.large_string()))) for c in batch.written]
    return [_Column(_quoted(c.texts()), c.places()) for c in batch.columns]


def _needs_mark(source: Source, model: Model) -> bool:
    """Excel shows UTF-8 rightly only after a byte-order mark, which other programs trip on."""
    if source.is_layout and not source.delimiter:
        labels = (str(label) for _, own in model.results for label in own.labels)
        return not "".join([*source.header, *labels]).isascii()
    return source.encoding not in (None, "utf-8", "ascii")


def _free_names(wanted: list[str], taken: list[str]) -> list[str]:
    """The wanted names, each numbered if the input or an earlier one already has it."""
    names = list(taken)
    for name in wanted:
        numbered = chain([name], (f"{name}_{n}" for n in count(2)))
        names.append(next(own for own in numbered if own not in names))
    return names[len(taken) :]


def _chunks(columns: list[_Column], rows: int) -> Iterator[memoryview]:
    """A few rows at a time, since a rule's text may be far longer than its row."""
    longest = (to_numpy(pc.binary_length(c.cells)).max(initial=0) for c in columns)
    step = max(1, _CHUNK_BYTES // (int(sum(longest)) + len(columns)))
    for start in range(0, rows, step):
        yield _lines([column.part(slice(start, start + step)) for column in columns])


def _quoted(texts: pa.Array) -> pa.Array:
    if not holds_any(texts, b'",\r\n'):
        return texts
    doubled = pc.replace_substring(texts, '"', '""')
    return pc.replace_substring_regex(doubled, r'(?s)^.*[",\r\n].*$', r'"\0"')


def _lines(columns: list[pa.Array]) -> memoryview:
    comma, newline, nothing = from_texts([",", "\n", ""])
    *others, last = columns
    ended = pc.binary_join_element_wise(last, nothing, newline)
    return raw_bytes(pc.binary_join_element_wise(*others, ended, comma))
