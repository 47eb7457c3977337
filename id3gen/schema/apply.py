"""Reading new rows as a model's columns, and a test table's labels and weights."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from id3gen.arrays import Array
from id3gen.errors import Id3genError, counted, listed
from id3gen.model.cells import FALSE_WORDS, MISSING_TEXT, TRUE_WORDS, is_true
from id3gen.model.column import Column, Interval
from id3gen.model.model import Model
from id3gen.model.numbers import Number
from id3gen.model.objectives import Amounts
from id3gen.options import Reading, Weighting
from id3gen.parallel import parallel_map
from id3gen.read.cells import Cells
from id3gen.read.source import MOST_CLASSES, Batch, Source
from id3gen.schema.dates import derived
from id3gen.schema.fitting import REMARKS, TIDIED, UNSEEN, Origin, read_as
from id3gen.schema.gathering import find_column, is_total, product, read_weights
from id3gen.schema.spellings import Matcher, is_gap, is_marker, tidy, whole_digits

_EXAMPLES = 3


@dataclass
class _Remarked:
    """How many cells of a column one remark is true of, and a few examples."""

    rows: float = 0
    examples: list[str] = field(default_factory=list)


@dataclass
class ColumnCounts:
    """How many rows a column has been read in, and what they held."""

    rows: float = 0
    missing: float = 0
    unseen: float = 0


class InputReader:
    """Reads the batches of one source, in order."""

    def __init__(self, model: Model, source: Source, reading: Reading):
        self.model, self.source, self.reading = model, source, reading
        self.positions = [position_of(c.name, source, model) for c in model.inputs]
        self.tallies = {column.name: ColumnCounts() for column in model.columns}
        self._remarks: dict[tuple[str, str], _Remarked] = defaultdict(_Remarked)
        self._largest = {c.name: _largest_number(c, model) for c in model.inputs}
        self._rows_above = 0
        self._ends_in_total = False

    def read(
        self, batch: Batch, places: Sequence[int], counts: Array | None = None
    ) -> dict[str, Array]:
        """Floats or codes for every column. `places` finds the inputs in the batch."""
        counts = batch.repeats if counts is None else counts

        def read_input(index: int) -> Array:
            column, cells = self.model.inputs[index], batch.columns[places[index]]
            return self.read_column(column, cells, counts)

        names = [column.name for column in self.model.inputs]
        arrays = dict(
            zip(names, parallel_map(read_input, range(len(names)), batch.rows))
        )
        for column in self.model.columns:
            if sources := [arrays[name] for name in column.sources]:
                tally = self.tallies[column.name]
                tally.rows += batch.rows if counts is None else float(counts.sum())
                arrays[column.name] = values = derived(column, sources)
                gaps = np.isnan(values if column.is_numeric else sources[0])
                tally.missing += float((gaps if counts is None else counts[gaps]).sum())
        for name in {c.sources[0] for c in self.model.columns if c.kind == "hour"}:
            arrays[name] = np.ceil(
                arrays[name]
            )  # The date itself counts by whole days.
        self._rows_above += batch.rows
        if self.source.is_layout and batch.rows:
            self._ends_in_total = is_total(_last_row(batch))
        return arrays

    def read_column(self, column: Column, cells: Cells, counts: Array | None) -> Array:
        """Floats or codes for one input."""
        values, missing, remarks = read_as(column, cells, self._origin(column))
        tally = self.tallies[column.name]
        tally.rows += cells.n_rows if counts is None else float(counts.sum())
        tally.missing += cells.rows_with(missing, counts)
        for remark, chosen in remarks.items():
            if rows := cells.rows_with(chosen, counts):
                found = self._remarks[remark, column.name]
                found.rows += rows
                texts = (text[:40] for text in cells.distinct(chosen)[0][:_EXAMPLES])
                found.examples = [*dict.fromkeys([*found.examples, *texts])][:_EXAMPLES]
                if remark == UNSEEN:
                    tally.unseen += rows
        return cells.spread(values)

    def notes(self) -> list[str]:
        """All that there is to say of the rows that have been read."""
        return self._worded(TIDIED) + self.warnings()

    def warnings(self) -> list[str]:
        """The notes on values that may have been given a wrong answer."""
        doubts = (remark for remark in REMARKS if remark != TIDIED)
        notes = [note for remark in doubts for note in self._worded(remark)]
        if self._ends_in_total:
            notes.append(
                f"The last row of {self.source.name} seems to hold totals, but it is"
                " scored like the others. If it is not data, delete it."
            )
        return notes

    def _worded(self, remark: str) -> list[str]:
        return [
            remark.format(
                name=repr(name),
                values=counted(found.rows, "value"),
                unseen_values=counted(found.rows, "unseen value"),
                examples=listed(found.examples),
            )
            for (own, name), found in sorted(self._remarks.items())
            if own == remark
        ]

    def _origin(self, column: Column) -> Origin:
        return Origin(
            self.source,
            self.reading,
            lambda row: self.source.place(self._rows_above + row, column.name),
            self._largest[column.name],
        )


def _last_row(batch: Batch) -> Iterable[str]:
    if batch.written:
        return (texts[-1].as_py() or "" for texts in batch.written)
    return (cells.text_at(batch.rows - 1) for cells in batch.columns)


def _largest_number(column: Column, model: Model) -> float:
    """The size of a column's largest threshold or quantile."""
    spans = (t for t in model.tested.get(column.name, ()) if isinstance(t, Interval))
    ends = (end for span in spans for end in span if math.isfinite(end))
    quantiles = column.profile.quantiles if column.profile else ()
    return max(map(abs, (*ends, *quantiles)), default=0)


def position_of(name: str, source: Source, model: Model | None = None) -> int:
    """Where the source has a column: in any case, unless that is the model's other one."""
    own = {model.label, *(column.name for column in model.inputs)} if model else set()
    alike = [
        position
        for position, found in enumerate(source.names)
        if found.casefold() == name.casefold() and (found == name or found not in own)
    ]
    if len(alike) == 1:
        return alike[0]
    try:
        return source.names.index(find_column(name, source))
    except Id3genError as error:
        is_unnamed = source.names[:1] == ["column1"]
        hint = " Add a header row with the names from training." * is_unnamed
        raise Id3genError(
            f"{source.name} does not fit the model. {error}{hint}"
        ) from None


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
        self.positions = [position_of(name, source, model) for name in names]
        self.classes = list(model.classes)
        """The model's classes, and then those that it lacks."""
        self._places = {str(label): place for place, label in enumerate(self.classes)}
        self._matcher = Matcher(self._places)
        words = [text for text in self._places if _is_boolean_word(text)]
        self._truths = {is_true(word): self._places[word] for word in words}
        if len(self._truths) < len(self.classes):
            self._truths = {}
        self._rows_above, self._unlabelled = 0, 0.0

    def read(self, batch: Batch, places: Sequence[int]) -> Truth:
        cells, *others = (batch.columns[place] for place in places)
        label, objective = self._model.label, self._model.objective
        if isinstance(objective, Amounts):
            # A model does not keep the label's delimiter, so its format is trusted.
            column = Number(
                label, format=objective.format, delimiter=self._source.delimiter
            )
            labels = cells.spread(read_as(column, cells, self._origin(label)).values)
            known = np.isfinite(labels)
        else:
            labels = self._classes_of(cells)
            known = labels >= 0
        self._unlabelled += np.bincount(~known, batch.repeats, 2)[1]
        counts, importance = (
            (
                read_weights(name, others.pop(0), self._origin(name), known)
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

    def _origin(self, name: str) -> Origin:
        def where(row: int) -> str:
            return self._source.place(self._rows_above + row, name)

        return Origin(self._source, self._reading, where)

    def _classes_of(self, cells: Cells) -> Array:
        texts, places = cells.distinct()
        return cells.spread(
            np.array([self._place(tidy(t)) for t in texts]).take(places)
        )

    def _place(self, text: str) -> int:
        """A label's place among the classes, as training would have matched it."""
        if text in self._reading.missing:
            return -1
        # C4.5's files, such as the test set of UCI's Adult, end each row with a full stop.
        for form in (text, text.removesuffix(".")):
            if (place := self._places.get(form, self._matcher.code(form))) is not None:
                return place
        if _is_boolean_word(text) and is_true(text) in self._truths:
            return self._truths[is_true(text)]
        is_numbered = self._model.objective.answer_type is int
        if text in MISSING_TEXT or (is_gap if is_numbered else is_marker)(text):
            return -1
        if len(self.classes) >= 2 * MOST_CLASSES:
            raise Id3genError(
                f"The label has over {MOST_CLASSES:,} classes that the model lacks."
            )
        text = whole_digits(text) or text
        if text not in self._places:
            self._places[text] = len(self.classes)
            self.classes.append(text)
        return self._places[text]


def _is_boolean_word(text: str) -> bool:
    return text.lower() in TRUE_WORDS + FALSE_WORDS
