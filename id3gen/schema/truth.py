"""The true labels of a test file, as places among a model's classes."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from id3gen.errors import Id3genError, counted, listed
from id3gen.model.cells import FALSE_WORDS, TRUE_WORDS, is_true
from id3gen.model.objectives import Amounts, Label
from id3gen.model.tree import Model
from id3gen.options import Reading, Weighting
from id3gen.read.arrays import Array
from id3gen.read.cells import Cells
from id3gen.read.source import MOST_CLASSES, Batch, Source
from id3gen.schema.apply import position_of
from id3gen.schema.labels import read_weights
from id3gen.schema.numbers import Expected, NumberReader
from id3gen.schema.spellings import categorise
from id3gen.schema.weights import product


class TruthReader:
    """Matches labels as training would have, and adds those that the model lacks."""

    def __init__(self, classes: Sequence[Label], missing: Sequence[str]) -> None:
        self.classes, self._missing = list(classes), missing
        self._exact = {str(label): place for place, label in enumerate(classes)}
        keys = [_loose(text) for text in self._exact]
        self._loose = {
            key: place for place, key in enumerate(keys) if keys.count(key) == 1
        }

    def read(self, cells: Cells) -> Array:
        """Each row's class, or -1 where it has no label."""
        found = categorise(cells, None, self._missing, keep_case=True, is_label=True)
        return np.array([*map(self._place, found.spellings), -1])[found.codes]

    def _place(self, text: str) -> int:
        place = self._exact.get(text, self._loose.get(_loose(text)))
        if place is None:
            place = self._exact[text] = len(self.classes)
            self.classes.append(text)
        if len(self.classes) > 2 * MOST_CLASSES:
            raise Id3genError(
                f"The label has over {MOST_CLASSES:,} classes that the model lacks."
            )
        return place


class Truth(NamedTuple):
    """What a batch of a test table says of each row."""

    labels: Array
    """Places among the classes, with -1 for none, or amounts, with NaN for none."""
    known: Array
    """Which rows have a label, and weigh something."""
    weights: Array | None
    """Counts times importance, on the user's own scale."""
    counts: Array | None


class TestLabels:
    """Reads the labels and weights of one source's batches, in order."""

    def __init__(
        self, model: Model, source: Source, reading: Reading, weighting: Weighting
    ):
        self._model, self._source, self._reading = model, source, reading
        self._weighing = weighting.count, weighting.weight
        names = [model.label, *filter(None, self._weighing)]
        self.positions = [position_of(name, source) for name in names]
        self._classes = TruthReader(model.classes, reading.missing)
        self.classes = self._classes.classes
        self._numbers = NumberReader(reading.decimal, source.delimiter, all_seen=True)
        self._rows_above, self._unlabelled = 0, 0.0

    def read(self, batch: Batch, places: Sequence[int]) -> Truth:
        cells, *others = (batch.columns[place] for place in places)
        if isinstance(self._model.objective, Amounts):
            expected = Expected(self._reading.missing, self._where(self._model.label))
            labels = cells.spread(self._numbers.read(cells, expected).floats)
            known = ~np.isnan(labels)
        else:
            labels = self._classes.read(cells)
            known = labels >= 0
        self._unlabelled += np.bincount(~known, batch.repeats, 2)[1]
        counts, importance = (
            (
                read_weights(others.pop(0), known, self._numbers, self._where(name))
                if name
                else None
            )
            for name in self._weighing
        )
        counts = product(batch.repeats, counts)
        weights = product(counts, importance)
        self._rows_above += batch.rows
        return Truth(
            labels, known if weights is None else known & (weights > 0), weights, counts
        )

    def notes(self) -> list[str]:
        notes = []
        if self._unlabelled:
            notes.append(f"Skipped {counted(self._unlabelled, 'row')} with no label.")
        if new := self.classes[len(self._model.classes) :]:
            notes.append(f"The model was not trained on the labels {listed(new)}.")
        return notes

    def _where(self, name: str) -> Callable[[int], str]:
        return lambda row: self._source.place(self._rows_above + row, name)


def _loose(text: str) -> str | bool:
    if text.lower() in TRUE_WORDS + FALSE_WORDS:
        return is_true(text)
    return text.casefold() if len(text) > 2 else text
