"""Running a model over a source: predictions as CSV, as a Series, or scored."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from id3gen.errors import Id3genError, counted, listed
from id3gen.model.cells import number_text
from id3gen.model.tree import Model
from id3gen.options import Query, Reading
from id3gen.read.arrays import Array, from_numpy, from_texts, holds_any, raw_bytes
from id3gen.read.cells import Cells
from id3gen.read.opening import Data, open_source
from id3gen.read.source import Batch, Source
from id3gen.schema.apply import InputReader, position_of
from id3gen.schema.truth import TruthReader
from id3gen.score.evaluation import Evaluation, confusion_of, summarise
from id3gen.score.routing import amounts_of, fell_back, labels_of, leaves_of
from id3gen.targets.text import wording

if TYPE_CHECKING:
    import pandas as pd


def reached_leaves(model: Model, data: Data, reading: Reading) -> Array:
    """The leaf of every row."""
    if isinstance(data, Query):
        raise Id3genError("To score rows in a database, compile the tree to SQL.")
    with _opened(model, data, reading) as (_, reader):
        leaves = [
            found for _, _, found in _scored(model, reader, reader.positions or [0])
        ]
    return np.concatenate(leaves) if leaves else np.zeros(0, np.intp)


def predict_series(model: Model, data: Data, reading: Reading) -> "pd.Series[Any]":
    import pandas as pd

    leaves = reached_leaves(model, data, reading)
    index = data.index if isinstance(data, pd.DataFrame) else None
    if not model.classes:
        return pd.Series(amounts_of(model, leaves), index, name="prediction")
    has_gaps = any(rule.label is None for rule in model.rules.values())
    classes = pd.array(model.classes) if has_gaps else pd.Index(model.classes).array
    answers = classes.take(labels_of(model, leaves), allow_fill=has_gaps)
    return pd.Series(answers, index, name="prediction")


def write_predictions(
    model: Model, data: Data, reading: Reading, explain: bool, out: BinaryIO
) -> list[str]:
    """Write each row with its prediction, a batch at a time. Returns notes."""
    added = _per_leaf_columns(model, explain)
    with _opened(model, data, reading) as (source, reader):
        names = _free_names([*added, *["fallback"] * explain], source.names)
        # The header waits for the first batch, so that a bad file prints nothing.
        header = _csv_lines([_quoted(from_texts([n])) for n in source.header + names])
        for batch, inputs, leaves in _scored(model, reader, range(len(source.names))):
            places = from_numpy(leaves)
            columns = [_written(cells) for cells in batch.columns]
            columns += [per_leaf.take(places) for per_leaf in added.values()]
            if explain:
                took = fell_back(model, inputs, batch.rows).view(np.uint8)
                columns.append(from_texts(["false", "true"]).take(from_numpy(took)))
            out.write(header + _csv_lines(columns))
            header = b""
        out.write(header)
    renamed = [f"The input has its own 'prediction', so the new one is {names[0]!r}."]
    return source.notes + reader.unseen.notes() + renamed * (names[0] != "prediction")


def score(model: Model, data: Data, reading: Reading) -> Evaluation:
    """Compare a model's answers with the labels of a test table."""
    truth = TruthReader(model.classes, reading.missing)
    confusion, unlabelled = np.zeros((0, 0)), 0
    with _opened(model, data, reading) as (source, reader):
        positions = [*reader.positions, position_of(model.label, source)]
        for batch, _, leaves in _scored(model, reader, positions):
            labels = truth.read(batch.columns[-1])
            known, size = labels >= 0, len(truth.classes)
            weights = None if batch.repeats is None else batch.repeats[known]
            confusion = np.pad(confusion, (0, size - len(confusion)))
            confusion += confusion_of(
                labels[known], labels_of(model, leaves[known]), weights, size
            )
            unlabelled += batch.rows - int(known.sum())
    if not confusion.any():
        raise Id3genError(
            f"{source.name} has no data rows with a value in {model.label!r}."
        )
    notes = source.notes + reader.unseen.notes()
    if unlabelled:
        notes.append(f"Skipped {counted(unlabelled, 'row')} with no label.")
    if new := truth.classes[len(model.classes) :]:
        notes.append(f"The model was not trained on the labels {listed(new)}.")
    return summarise([model], truth.classes, confusion, notes)


@contextmanager
def _opened(
    model: Model, data: Data, reading: Reading
) -> Iterator[tuple[Source, InputReader]]:
    with open_source(data, reading, [c.name for c in model.inputs]) as source:
        yield source, InputReader(model, source, reading)


def _scored(
    model: Model, reader: InputReader, positions: Sequence[int]
) -> Iterator[tuple[Batch, dict[str, Array], Array]]:
    places = [positions.index(position) for position in reader.positions]
    for batch in reader.source.batches(positions):
        inputs = reader.read(batch, places)
        yield batch, inputs, leaves_of(model, inputs, batch.rows)


def _per_leaf_columns(model: Model, explain: bool) -> dict[str, pa.Array]:
    """The added columns, as CSV cells for each node."""
    rules = model.rules
    cells = {"prediction": {leaf: _cell(rule.label) for leaf, rule in rules.items()}}
    if explain:
        texts = dict(wording.sentences(model))
        cells |= {
            "rule": {leaf: str(rule.number) for leaf, rule in rules.items()},
            "text": {leaf: texts[rule] for leaf, rule in rules.items()},
            "confidence": {
                leaf: str(rule.confidence or "") for leaf, rule in rules.items()
            },
            "rows": {leaf: number_text(rule.rows) for leaf, rule in rules.items()},
        }
    nodes = range(len(model.nodes))
    return {
        name: _quoted(from_texts([by_leaf.get(node, "") for node in nodes]))
        for name, by_leaf in cells.items()
    }


def _cell(value: object) -> str:
    if isinstance(value, float):
        return number_text(value)
    return "" if value is None else str(value)


def _free_names(wanted: list[str], taken: list[str]) -> list[str]:
    """The wanted names, each numbered if the input already has it."""
    numbered = (
        [name, *(f"{name}_{n + 2}" for n in range(len(taken)))] for name in wanted
    )
    return [next(name for name in names if name not in taken) for names in numbered]


def _written(cells: Cells) -> pa.Array:
    return _quoted(cells.texts()).take(from_numpy(cells.places()))


def _quoted(texts: pa.Array) -> pa.Array:
    if not holds_any(texts, b'",\r\n'):
        return texts
    doubled = pc.replace_substring(texts, '"', '""')
    return pc.replace_substring_regex(doubled, r'(?s)^.*[",\r\n].*$', r'"\0"')


def _csv_lines(columns: list[pa.Array]) -> bytes:
    comma, newline, nothing = from_texts([",", "\n", ""])
    rows = pc.binary_join_element_wise(*columns, comma)
    return bytes(raw_bytes(pc.binary_join_element_wise(rows, newline, nothing)))
