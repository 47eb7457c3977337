"""Reading new rows as a model's columns, and a test table's labels and weights."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, cast

import numpy as np

from id3gen.arrays import Array
from id3gen.errors import Id3genError, counted, listed
from id3gen.model.cells import MISSING_TEXT
from id3gen.model.column import Column, Interval, loose_name
from id3gen.model.model import Model
from id3gen.model.numbers import Number
from id3gen.model.objectives import Amounts, Classes
from id3gen.options import Reading, Weighting
from id3gen.parallel import parallel_map
from id3gen.read.cells import Cells
from id3gen.read.source import MOST_CLASSES, Batch, Source
from id3gen.schema.date_cells import derived
from id3gen.schema.gathering import find_column, is_total, product, read_weights
from id3gen.schema.reading import REMARKS, TIDIED, UNSEEN, Origin, read_as
from id3gen.schema.spellings import Matcher, is_gap, is_marker, tidy, whole_digits

_SHOWN_EXAMPLES = 3
_SHOWN_CHARACTERS = 40


@dataclass
class _Remarked:
    """How many cells of a column one remark is true of, and a few examples."""

    rows: float = 0
    examples: list[str] = field(default_factory=list)

    def add(self, rows: float, texts: list[str]) -> None:
        self.rows += rows
        shortened = (text[:_SHOWN_CHARACTERS] for text in texts[:_SHOWN_EXAMPLES])
        distinct = list(dict.fromkeys([*self.examples, *shortened]))
        self.examples = distinct[:_SHOWN_EXAMPLES]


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
        """Return floats or codes for every column. `places` finds the inputs in the batch.

        `counts` says how many rows each row stands for, if not the batch's own repeats.
        """
        counts = batch.repeats if counts is None else counts
        inputs = self.model.inputs

        def read_input(index: int) -> Array:
            return self.read_column(inputs[index], batch.columns[places[index]], counts)

        read = parallel_map(read_input, range(len(inputs)), batch.rows)
        arrays = {column.name: values for column, values in zip(inputs, read)}
        for column in self.model.columns:
            if column.sources:
                arrays[column.name] = self._derive(column, arrays, counts)
        # Once its hour is taken out, a date counts by whole days.
        for name in {c.input for c in self.model.columns if c.kind == "hour"}:
            arrays[name] = np.ceil(arrays[name])

        self._rows_above += batch.rows
        if self.source.is_layout and batch.rows:
            self._ends_in_total = is_total(_last_row(batch))
        return arrays

    def _derive(
        self, column: Column, arrays: dict[str, Array], counts: Array | None
    ) -> Array:
        sources = [arrays[name] for name in column.sources]
        values = derived(column, sources)

        is_missing = np.isnan(values if column.is_numeric else sources[0])
        tally = self.tallies[column.name]
        tally.rows += len(values) if counts is None else float(counts.sum())
        missing = is_missing if counts is None else counts[is_missing]
        tally.missing += float(missing.sum())
        return values

    def read_column(self, column: Column, cells: Cells, counts: Array | None) -> Array:
        """Return floats or codes for one input, and count what there is to say of them."""
        values, is_missing, remarks = read_as(column, cells, self._origin(column))

        tally = self.tallies[column.name]
        tally.rows += cells.n_rows if counts is None else float(counts.sum())
        tally.missing += cells.rows_with(is_missing, counts)
        for remark, chosen in remarks.items():
            if rows := cells.rows_with(chosen, counts):
                texts, _ = cells.distinct(chosen)
                self._remarks[remark, column.name].add(rows, texts)
                if remark == UNSEEN:
                    tally.unseen += rows
        return cells.spread(values)

    def notes(self) -> list[str]:
        """Return all that there is to say of the rows that have been read."""
        return self._worded(TIDIED) + self.warnings()

    def warnings(self) -> list[str]:
        """Return the notes on values that may have been given a wrong answer."""
        doubts = (remark for remark in REMARKS if remark != TIDIED)
        notes = [note for remark in doubts for note in self._worded(remark)]
        if self._ends_in_total:
            notes.append(
                f"The last row of {self.source.name} seems to hold totals, but it is"
                " scored like the others. If it is not data, delete it."
            )
        return notes

    def _worded(self, remark: str) -> list[str]:
        """Return a note for each column that one of the `REMARKS` is true of."""
        return [
            remark.format(
                name=repr(name),
                values=counted(cells.rows, "value"),
                unseen_values=counted(cells.rows, "unseen value"),
                examples=listed(cells.examples),
            )
            for (made, name), cells in sorted(self._remarks.items())
            if made == remark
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
    """Return the size of a column's largest threshold or quantile."""
    spans = (t for t in model.tested.get(column.name, ()) if isinstance(t, Interval))
    ends = (end for span in spans for end in span if math.isfinite(end))
    quantiles = column.profile.quantiles if column.profile else ()
    return max(map(abs, (*ends, *quantiles)), default=0)


def position_of(name: str, source: Source, model: Model | None = None) -> int:
    """Return where the source has a column.

    Its name may have another case, or spaces for underscores, if no other could be meant.
    """
    if name in source.names:
        return source.names.index(name)

    others = {model.label, *(c.name for c in model.inputs)} - {name} if model else set()
    alike = [
        position
        for position, header in enumerate(source.names)
        if loose_name(header) == loose_name(name) and header not in others
    ]
    rivals = [
        other
        for other in others
        if loose_name(other) == loose_name(name) and other not in source.names
    ]
    if len(alike) == 1 and not rivals:
        return alike[0]

    try:
        return source.names.index(find_column(name, source))
    except Id3genError as error:
        message = f"{source.name} does not fit the model. {error}"
        if source.names and source.names[0] == "column1":
            message += " Add a header row with the names from training."
        raise Id3genError(message) from None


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
        self._weighting = weighting
        names = [model.label, weighting.count, weighting.weight]
        self.positions = [position_of(name, source, model) for name in names if name]
        self.classes = list(model.classes)
        """The model's classes, and then those that it lacks."""
        self._places = {str(label): place for place, label in enumerate(self.classes)}
        self._matcher = Matcher(self._places)
        self._rows_above = 0
        self._unlabelled = 0.0

    def read(self, batch: Batch, places: Sequence[int]) -> Truth:
        """`places` finds the columns of `positions` in the batch."""
        columns = (batch.columns[place] for place in places)
        labels, is_known = self._read_labels(next(columns))
        unlabelled = ~is_known if batch.repeats is None else batch.repeats[~is_known]
        self._unlabelled += float(unlabelled.sum())

        def read_next(name: str | None) -> Array | None:
            if not name:
                return None
            return read_weights(name, next(columns), self._origin(name), is_known)

        counts = product(batch.repeats, read_next(self._weighting.count))
        weights = product(counts, read_next(self._weighting.weight))
        if weights is not None:
            is_known = is_known & (weights > 0)
        self._rows_above += batch.rows
        return Truth(labels, is_known, weights, counts)

    def _read_labels(self, cells: Cells) -> tuple[Array, Array]:
        """Return each row's class or amount, and whether it has one."""
        name, objective = self._model.label, self._model.objective
        if isinstance(objective, Amounts):
            # A model does not keep the label's delimiter, so its format is trusted.
            delimiter = self._source.delimiter
            column = Number(name, format=objective.format, delimiter=delimiter)
            amounts = cells.spread(read_as(column, cells, self._origin(name)).values)
            return amounts, np.isfinite(amounts)

        texts, places = cells.distinct()
        class_of_text = np.array([self._place(tidy(text)) for text in texts])
        classes = cells.spread(class_of_text.take(places))
        return classes, classes >= 0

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

    def _place(self, text: str) -> int:
        """Return a label's place among the classes, or -1 if it is missing."""
        if text in self._reading.missing:
            return -1
        place = self._known_place(text)
        if place is not None:
            return place

        # Among whole numbers a dash is a gap too, while among words it may be a class.
        is_missing = is_gap if self._model.objective.answer_type is int else is_marker
        if text in MISSING_TEXT or is_missing(text):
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

    def _known_place(self, text: str) -> int | None:
        """Return the place of the class that training would have merged the text with."""
        # C4.5's files, such as the test set of UCI's Adult, end each row with a full stop.
        for form in (text, text.removesuffix(".")):
            place = self._places.get(form, self._matcher.code(form))
            if place is not None:
                return place
        return cast(Classes, self._model.objective).find_truth(text)
