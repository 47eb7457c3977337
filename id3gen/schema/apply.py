"""Reading new rows as a model's columns, and a test table's labels and weights.

A column becomes floats, with NaN for missing, or *codes*, which are indexes among its
categories. `Cells` holds a repeated value only once, and `cells.spread` turns an array
with an item for each value into one with an item for each row. A *remark* is the
template of a note on some cells, such as `UNSEEN`. A column's *position* is its index
in the source, and a batch holds only the columns that were asked for.
"""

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
from id3gen.schema.gathering import (
    find_column,
    is_total,
    multiply_weights,
    read_weights,
)
from id3gen.schema.reading import REMARKS, TIDIED, UNSEEN, Origin, read_as
from id3gen.schema.spellings import (
    Matcher,
    is_marker,
    is_numeric_marker,
    tidy,
    whole_digits,
)

_SHOWN_EXAMPLES = 3
_SHOWN_CHARACTERS = 40
# The class index of a row that has no label.
_NO_CLASS = -1


@dataclass
class _Remarked:
    """How many cells of a column one remark is true of, and a few examples."""

    rows: float = 0
    examples: list[str] = field(default_factory=list)

    def add(self, rows: float, texts: list[str]) -> None:
        """Count more rows, and keep the first few distinct texts as examples."""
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
    """Reads the batches of one source in order, and collects notes on their cells."""

    def __init__(self, model: Model, source: Source, reading: Reading):
        self.model, self.source, self.reading = model, source, reading
        self.positions = [position_of(c.name, source, model) for c in model.inputs]
        self.tallies = {column.name: ColumnCounts() for column in model.columns}
        self._remarks: dict[tuple[str, str], _Remarked] = defaultdict(_Remarked)
        self._largest = {c.name: _largest_number(c, model) for c in model.inputs}
        self._rows_above = 0
        self._ends_in_total = False

    def read(
        self, batch: Batch, batch_indexes: Sequence[int], counts: Array | None = None
    ) -> dict[str, Array]:
        """Return the floats or codes of each of the model's columns, by name.

        `batch_indexes` has the index in `batch.columns` of each of the model's inputs.
        `counts` says how many real rows each row stands for, and is by default the
        batch's `repeats`. The batch is also added to `tallies` and to the notes.
        """
        counts = batch.repeats if counts is None else counts
        inputs = self.model.inputs

        def read_input(index: int) -> Array:
            cells = batch.columns[batch_indexes[index]]
            return self.read_column(inputs[index], cells, counts)

        read = parallel_map(read_input, range(len(inputs)), batch.rows)
        arrays = {column.name: values for column, values in zip(inputs, read)}
        for column in self.model.columns:
            if column.sources:
                arrays[column.name] = self._derive(column, arrays, counts)

        # A timestamp's hour is a fraction below its day's number. Now that the hour has
        # a column of its own, the date is rounded up to the whole day.
        for name in {c.input for c in self.model.columns if c.kind == "hour"}:
            arrays[name] = np.ceil(arrays[name])

        self._rows_above += batch.rows
        # Only a table that people laid out may end in a row of totals.
        if self.source.is_layout and batch.rows:
            self._ends_in_total = is_total(_last_row(batch))
        return arrays

    def _derive(
        self, column: Column, arrays: dict[str, Array], counts: Array | None
    ) -> Array:
        """Return a column that is derived from dates, such as a weekday, and tally it."""
        sources = [arrays[name] for name in column.sources]
        values = derived(column, sources)

        is_missing = np.isnan(values if column.is_numeric else sources[0])
        tally = self.tallies[column.name]
        tally.rows += len(values) if counts is None else float(counts.sum())
        missing = is_missing if counts is None else counts[is_missing]
        tally.missing += float(missing.sum())
        return values

    def read_column(self, column: Column, cells: Cells, counts: Array | None) -> Array:
        """Return one input's floats or codes, and add to its tally and its remarks."""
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
        """Return the `warnings`, after the notes on values that only needed tidying."""
        return self._notes_from(TIDIED) + self.warnings()

    def warnings(self) -> list[str]:
        """Return the notes on values that may have been given a wrong answer."""
        doubts = (remark for remark in REMARKS if remark != TIDIED)
        notes = [note for remark in doubts for note in self._notes_from(remark)]
        if self._ends_in_total:
            notes.append(
                f"The last row of {self.source.name} seems to hold totals, but it is"
                " scored like the others. If it is not data, delete it."
            )
        return notes

    def _notes_from(self, remark: str) -> list[str]:
        """Return a note for each column that has cells with this remark."""
        is_written = self.model.method == "table"
        consequence = "which no rule names" if is_written else "so the fallback applies"
        return [
            remark.format(
                consequence=consequence,
                name=repr(name),
                values=counted(found.rows, "value"),
                unseen_values=counted(found.rows, "unseen value"),
                examples=listed(found.examples),
            )
            for (template, name), found in sorted(self._remarks.items())
            if template == remark
        ]

    def _origin(self, column: Column) -> Origin:
        """Return what `read_as` needs to know of a column in the current batch."""
        return Origin(
            self.source,
            self.reading,
            lambda row: self.source.place(self._rows_above + row, column.name),
            self._largest[column.name],
        )


def _last_row(batch: Batch) -> Iterable[str]:
    """Return the texts of the last row, from all the file's columns if they are known."""
    if batch.written:
        return (texts[-1].as_py() or "" for texts in batch.written)
    return (cells.text_at(batch.rows - 1) for cells in batch.columns)


def _largest_number(column: Column, model: Model) -> float:
    """Return the largest absolute value among a column's thresholds and quantiles."""
    tests = model.tested.get(column.name, ())
    intervals = [test for test in tests if isinstance(test, Interval)]
    thresholds = [end for ends in intervals for end in ends if math.isfinite(end)]
    quantiles = column.profile.quantiles if column.profile else ()
    return max(map(abs, (*thresholds, *quantiles)), default=0)


def position_of(name: str, source: Source, model: Model | None = None) -> int:
    """Return the index of a column among the source's, or raise if it has none.

    The header `Net Fee` is taken for `net_fee`, if it is the only such header and the
    model has no rival name, such as `NET_FEE`, that could be meant by it.
    """
    if name in source.names:
        return source.names.index(name)

    other_names: set[str] = set()
    if model:
        other_names = {model.label, *(column.name for column in model.inputs)} - {name}
    alike = [
        position
        for position, header in enumerate(source.names)
        if loose_name(header) == loose_name(name) and header not in other_names
    ]
    rival_names = [
        other
        for other in other_names
        if loose_name(other) == loose_name(name) and other not in source.names
    ]
    if len(alike) == 1 and not rival_names:
        return alike[0]

    try:
        return source.names.index(find_column(name, source))
    except Id3genError as error:
        message = f"{source.name} does not fit the model. {error}"
        # The columns of a file with no header are called column1, column2 and so on.
        if source.names and source.names[0] == "column1":
            message += " Add a header row with the names from training."
        raise Id3genError(message) from None


class Truth(NamedTuple):
    """What a batch of a test table says of each row."""

    labels: Array
    """Indexes among the classes, with -1 for none, or amounts, with NaN for none."""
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
        self._indexes = {str(label): index for index, label in enumerate(self.classes)}
        self._matcher = Matcher(self._indexes)
        self._rows_above = 0
        self._unlabelled = 0.0

    def read(self, batch: Batch, batch_indexes: Sequence[int]) -> Truth:
        """Return the labels and weights of a batch, and count its rows with no label.

        `batch_indexes` has the index in `batch.columns` of the label, then those of the
        --count and --weight columns, if they were named.
        """
        columns = (batch.columns[index] for index in batch_indexes)
        labels, is_known = self._read_labels(next(columns))
        unlabelled = ~is_known if batch.repeats is None else batch.repeats[~is_known]
        self._unlabelled += float(unlabelled.sum())

        def read_next(name: str | None) -> Array | None:
            """Read the next column as weights, if the user named one."""
            if not name:
                return None
            return read_weights(name, next(columns), self._origin(name), is_known)

        counts = multiply_weights(batch.repeats, read_next(self._weighting.count))
        weights = multiply_weights(counts, read_next(self._weighting.weight))
        if weights is not None:
            is_known = is_known & (weights > 0)
        self._rows_above += batch.rows
        return Truth(labels, is_known, weights, counts)

    def _read_labels(self, cells: Cells) -> tuple[Array, Array]:
        """Return each row's class or amount, and whether it has one."""
        name, objective = self._model.label, self._model.objective
        if isinstance(objective, Amounts):
            # A model does not keep the delimiter that its label was trained with. Giving
            # the file's own means that the decimal mark is not doubted for that reason.
            delimiter = self._source.delimiter
            column = Number(name, format=objective.format, delimiter=delimiter)
            amounts = cells.spread(read_as(column, cells, self._origin(name)).values)
            return amounts, np.isfinite(amounts)

        texts, text_indexes = cells.distinct()
        class_of_text = [self._find_or_add_class(tidy(text)) for text in texts]
        classes = cells.spread(np.array(class_of_text).take(text_indexes))
        return classes, classes != _NO_CLASS

    def notes(self) -> list[str]:
        """Return notes on the rows with no label, and on classes that the model lacks."""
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

    def _find_or_add_class(self, text: str) -> int:
        """Return a label's index in `classes`, to which a new label is appended.

        A text that stands for a missing value gives `_NO_CLASS`.
        """
        if text in self._reading.missing:
            return _NO_CLASS
        index = self._find_class(text)
        if index is not None:
            return index

        # Among whole numbers a dash is missing too, while among words it may be a class.
        are_numbers = self._model.objective.answer_type is int
        is_missing = is_numeric_marker if are_numbers else is_marker
        if text in MISSING_TEXT or is_missing(text):
            return _NO_CLASS
        if len(self.classes) >= 2 * MOST_CLASSES:
            raise Id3genError(
                f"The label has over {MOST_CLASSES:,} classes that the model lacks."
            )

        # 2.0 is the class 2.
        text = whole_digits(text) or text
        if text not in self._indexes:
            self._indexes[text] = len(self.classes)
            self.classes.append(text)
        return self._indexes[text]

    def _find_class(self, text: str) -> int | None:
        """Return the index of the class that the text spells, as `GOLD` spells `Gold`."""
        # C4.5's files, such as the test set of UCI's Adult, end each row with a point.
        for spelling in (text, text.removesuffix(".")):
            index = self._indexes.get(spelling, self._matcher.code(spelling))
            if index is not None:
                return index
        # A word such as `yes` may stand for a class such as `True`.
        return cast(Classes, self._model.objective).find_truth(text)
