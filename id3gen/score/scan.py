"""One pass over a table in Python, which reads, routes and tallies its rows.

To *route* a row is to find its *outcome*: its leaf, or its scores under a sum of trees. A
`Truth` has the rows' true labels and weights. A column's *position* is its index in the
source, and a batch holds only the columns at `Scan._positions`, in that order. A number's
*marks* are the limits up to which rows are counted, to detect drift.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from types import MappingProxyType
from typing import NamedTuple, Self

import numpy as np

from id3gen.arrays import Array
from id3gen.errors import unknown
from id3gen.lower.routing import Inputs, Router
from id3gen.model.model import Model
from id3gen.options import Reading, Scoring, Weighting
from id3gen.read.cells import Cells, join
from id3gen.read.source import Batch, Source
from id3gen.schema.apply import InputReader, TestLabels, Truth, position_of
from id3gen.schema.subgroups import subgroups
from id3gen.score.tally import Tally, Values, marks
from id3gen.sources import Data, open_source

# A visit to a node takes about as long as reading this many rows.
_ROWS_A_NODE = 20


class Request(NamedTuple):
    """What to tally."""

    models: Sequence[Model]
    reading: Reading
    weighting: Weighting | None = None
    """None leaves the label unread."""
    needs_label: bool = True
    """If false, the label is read only where the table has it."""
    keeps_values: bool = False
    is_in_order: bool = False
    """Whether the table's columns are just the inputs, in order, under any names."""
    by: str | None = None
    """A column to part the rows by."""
    as_trained: bool = False
    """Whether, by default, rows are counted and weighed as in training."""
    measures_drift: bool = True
    """Whether to count the rows up to each of the `marks`."""
    rename: Mapping[str, str] = MappingProxyType({})
    """From the model's name for a column to the table's name for it."""

    @classmethod
    def of(cls, models: Sequence[Model], scoring: Scoring) -> Self:
        """Return the request to tally a table's labels, weighed as in training."""
        reading, weighting, rename = scoring
        return cls(models, reading, weighting, as_trained=True, rename=rename)

    @property
    def names(self) -> list[str]:
        """The columns that the table must have."""
        return list(dict.fromkeys(c.name for m in self.models for c in m.inputs))

    def named(self, source: Source) -> Source:
        """Return the source with its columns under the names that the models know."""
        if self.is_in_order:
            return replace(source, names=self.names)
        if not self.rename:
            return source
        # Another column may have had the model's name.
        names = [f"{n} (unused)" if n in self.rename else n for n in source.names]
        known = [*self.names, *(r.name for model in self.models for r in model.results)]
        for model_name, table_name in self.rename.items():
            if model_name not in known:
                raise unknown("column", model_name, known)
            names[position_of(table_name, source)] = model_name
        return replace(source, names=names)

    def weighed_for(self, source: Source) -> "Request":
        """Return the request with training's --count and --weight, if the source has those.

        This needs `as_trained`, and a request that names no such columns itself.
        """
        has_default_weighting = self.weighting == Weighting()
        if not (self.as_trained and has_default_weighting):
            return self
        flags = self.models[0].recipe.flags
        columns = {flag: flags.get(flag) for flag in ("count", "weight")}
        present = {flag: n for flag, n in columns.items() if n in source.names}
        return self._replace(weighting=Weighting(**present))

    def labels_in(self, source: Source) -> TestLabels | None:
        """Return a reader of the source's labels, or None if they are unwanted or absent."""
        model, weighting = self.models[0], self.weighting
        if weighting is None:
            return None
        has_label = model.label.casefold() in map(str.casefold, source.names)
        if not (self.needs_label or has_label or weighting.given):
            return None
        return TestLabels(model, source, self.reading, weighting)


class Scored(NamedTuple):
    """A batch of rows, as the models read and route it."""

    batch: Batch
    inputs: Sequence[Inputs]
    """The columns as each model reads them."""
    truth: Truth | None
    counts: Array | None
    outcomes: Sequence[Array] = ()
    """The rows' outcomes under each model."""


class Scan:
    """One pass over a source, which tallies the rows as it goes."""

    def __init__(self, request: Request, source: Source, every_column: bool) -> None:
        self.request, self.source = request, source
        self.readers = [InputReader(m, source, request.reading) for m in request.models]
        self.labels = request.labels_in(source)
        self.tally = Tally(request.models, columns=self.readers[0].tallies)
        self._routers = [Router(model) for model in request.models]
        self._marks = marks(request.models[0]) if request.measures_drift else {}
        self._by = position_of(request.by, source) if request.by else None
        self._kept_for_by: list[tuple[Cells, Array, Truth]] = []
        self._positions = self._positions_to_read(every_column)

    def _positions_to_read(self, every_column: bool) -> list[int]:
        """Return the positions of the inputs, labels and --by, or else of every column."""
        if every_column:
            return list(range(len(self.source.names)))
        positions = [p for reader in self.readers for p in reader.positions]
        if self.labels:
            positions += self.labels.positions
        if self._by is not None:
            positions.append(self._by)
        return list(dict.fromkeys(positions)) or [0]  # Any column counts the rows.

    def batches(self) -> Iterator[Scored]:
        """Yield each batch, once it is in the tally."""
        for scored in self.untallied_batches():
            self.tally.add_rows(scored.outcomes, scored.truth, scored.counts)
            self._add_columns(scored.inputs[0], scored.truth, scored.counts)
            if self._by is not None and scored.truth:
                cells = scored.batch.columns[self._positions.index(self._by)]
                self._kept_for_by.append((cells, scored.outcomes[0], scored.truth))
            yield scored

    def untallied_batches(self) -> Iterator[Scored]:
        """Yield each batch with its outcomes, without adding it to the tally.

        Small batches wait and are routed together, since each routing visits every node.
        """
        nodes = max(len(part.nodes) for m in self.request.models for part in m.parts)
        waiting: list[Scored] = []
        for batch in self.source.batches(self._positions):
            waiting.append(self._read(batch))
            if sum(each.batch.rows for each in waiting) >= _ROWS_A_NODE * nodes:
                yield from self._routed(waiting)
                waiting = []
        if waiting:
            yield from self._routed(waiting)

    def _read(self, batch: Batch) -> Scored:
        """Return a batch with its labels and each model's inputs, but no outcomes yet."""
        index_in_batch = {position: n for n, position in enumerate(self._positions)}
        truth, counts = None, batch.repeats
        if self.labels:
            label_indices = [index_in_batch[p] for p in self.labels.positions]
            truth = self.labels.read(batch, label_indices)
            counts = truth.counts
        inputs = [
            reader.read(batch, [index_in_batch[p] for p in reader.positions], counts)
            for reader in self.readers
        ]
        return Scored(batch, inputs, truth, counts)

    def _routed(self, batches: list[Scored]) -> Iterator[Scored]:
        """Route the batches as one under each model, and yield each with its own outcomes."""
        sizes = [each.batch.rows for each in batches]
        by_model = []
        for model_index, router in enumerate(self._routers):
            inputs = _joined_inputs([each.inputs[model_index] for each in batches])
            outcomes = router.outcomes(inputs, sum(sizes))
            by_model.append(np.split(outcomes, np.cumsum(sizes)[:-1]))
        for each, batch_outcomes in zip(batches, zip(*by_model)):
            yield each._replace(outcomes=batch_outcomes)

    def _add_columns(
        self, inputs: Inputs, truth: Truth | None, counts: Array | None
    ) -> None:
        """Add a batch to the tally's counts up to each mark, and to any values it keeps."""
        count_rows = np.count_nonzero if counts is None else counts.dot
        for name, limits in self._marks.items():
            # Every number is at most infinity, so the last count is of rows with a value.
            below = [count_rows(inputs[name] <= limit) for limit in (*limits, math.inf)]
            self.tally.below[name] = self.tally.below.get(name, 0) + np.array(below)
        if truth and self.request.keeps_values:
            kept = None if counts is None else counts[truth.known]
            for name, values in inputs.items():
                self.tally.values[name].append(Values(values[truth.known], kept))

    def finished(self) -> Tally:
        """Complete the tally with its notes, classes and groups of --by, and return it."""
        tally = self.tally
        tally.notes = list(self.source.notes)
        tally.take_notes(self.readers)
        if self.labels:
            tally.classes = self.labels.classes
            tally.notes += self.labels.notes()
        if self._by is not None and self._kept_for_by:
            cells, outcomes, truths = zip(*self._kept_for_by)
            truth = joined_truths(truths)
            name, reading = self.source.names[self._by], self.request.reading
            by = subgroups(name, join(cells), truth.counts, self.source, reading)
            tally.add_subgroups(by, np.concatenate(outcomes), truth)
        return tally


def _joined_inputs(batches: Sequence[Inputs]) -> Inputs:
    if len(batches) == 1:
        return batches[0]
    return {n: np.concatenate([batch[n] for batch in batches]) for n in batches[0]}


def joined_truths(truths: Sequence[Truth]) -> Truth:
    """Concatenate batches' truths field by field. A field is None in all or in none."""
    return Truth._make(
        None if arrays[0] is None else np.concatenate(arrays) for arrays in zip(*truths)
    )


@contextmanager
def scanning(request: Request, data: Data, copies_rows: bool = False) -> Iterator[Scan]:
    """Open a table for one pass. To copy its rows, each batch has all their cells."""
    expected = [request.rename.get(name, name) for name in request.names]
    with open_source(data, request.reading, expected) as source:
        # A delimited file's batches hold the text of every column anyway.
        every_column = copies_rows and not source.delimiter
        yield Scan(request.weighed_for(source), request.named(source), every_column)
