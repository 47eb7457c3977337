"""Filling a tally from counts that a database makes, so that the rows stay there.

A `Tally` has the totals of the rows for each leaf and class. A *term* is an SQL
expression that is summed, and `when(condition, term)` sums it only where the condition
holds. A `Cell` is the SQL that reads one column, and a `CellSql` writes a model's tests
over such cells. A number's *marks* are the limits up to which rows are counted, to detect
drift.
"""

from typing import Any

import numpy as np

from id3gen.arrays import Array
from id3gen.databases.counting import CellSql, CountedRows, NotInSql, when
from id3gen.databases.labels import LabelSql
from id3gen.databases.quantiles import histogram
from id3gen.errors import Id3genError
from id3gen.model.column import Column
from id3gen.model.model import Model
from id3gen.options import Weighting
from id3gen.schema.apply import ColumnCounts, InputReader, TestLabels
from id3gen.score.scan import Request
from id3gen.score.tally import Tally, Values, marks, training_mean
from id3gen.targets.sql.cells import Cell


class Aggregation:
    """The queries for one tally. They raise NotInSql if SQL would misread a cell."""

    def __init__(self, request: Request, rows: CountedRows) -> None:
        self.request = request
        self.rows = rows
        self.model = request.models[0]
        self.marks = marks(self.model) if request.measures_drift else {}

        self.label_reader = None
        if request.labels_in(rows.source):
            # The weights are left to the SQL.
            self.label_reader = TestLabels(
                self.model, rows.source, request.reading, Weighting()
            )
        weighting = request.weighting or Weighting()
        self.labels = LabelSql(rows, self.model, self.label_reader, weighting)

        classes = self.label_reader.classes if self.label_reader else ()
        self.columns: dict[str, ColumnCounts] = {}
        self.tally = Tally(request.models, classes, self.columns)

    def run(self) -> Tally:
        """Run the queries, and return the filled tally."""
        request, tally = self.request, self.tally
        readers = [
            InputReader(model, self.rows.source, request.reading)
            for model in request.models
        ]
        inputs = list(map(self._read_inputs, request.models, readers))
        self._count_leaves(inputs)

        if request.keeps_values and len(tally.labelled().labels):
            for column in self.model.columns:
                if column.name not in tally.values:
                    tally.values[column.name] = [self._values(inputs[0], column)]

        tally.take_notes(readers)
        if self.label_reader:
            tally.notes += self.label_reader.notes()
        return tally

    def _read_inputs(self, model: Model, reader: InputReader) -> CellSql:
        """Return the SQL that reads a model's inputs, and record each one's missing cells."""
        cells = []
        for column in model.inputs:
            read = self._read_ordered if column.is_numeric else self._read_category
            cells.append(read(column, reader))
            self.columns.setdefault(column.name, reader.tallies[column.name])
        return CellSql(self.rows, cells)

    def _read_category(self, column: Column, reader: InputReader) -> Cell[Any]:
        """Read the column's distinct texts in Python, and return SQL that maps them to codes.

        If the request keeps values, each code's labelled rows are also added to the tally.
        """
        terms = [self.labels.count]
        if self.request.keeps_values:
            terms.append(self.labels.kept_count)

        coded: list[tuple[str, int]] = []
        for batch, texts, sums in self.rows.distinct(column.name, terms):
            codes = reader.read_column(column, batch.columns[0], batch.repeats)
            coded += zip(texts, codes.tolist())
            if self.request.keeps_values:
                _, labelled_rows = sums
                self.tally.values[column.name].append(Values(codes, labelled_rows))
        return self.rows.category_cell(column.name, list(column.spellings), coded)

    def _read_ordered(self, column: Column, reader: InputReader) -> Cell[Any]:
        """Return the SQL that reads a number or a date.

        If the column holds text, Python rereads each text that the SQL takes for missing.
        Should Python find a value in one, the SQL cannot be trusted, and this raises
        NotInSql.
        """
        cell = self.rows.ordered_cell(column)
        if not self.rows.holds_text(column.name):
            return cell
        is_missing = CellSql(self.rows, [cell]).is_missing(column)
        unread = self.rows.distinct(column.name, [self.labels.count], is_missing)
        for batch, *_ in unread:
            values = reader.read_column(column, batch.columns[0], batch.repeats)
            if not np.isnan(values).all():
                raise NotInSql(f"its SQL cannot read every cell of {column.name!r}")
        return cell

    def _count_leaves(self, inputs: list[CellSql]) -> None:
        """Group the rows by each model's leaf and by label, and add the groups to the tally.

        The same query also sums the `_column_terms`, to save a pass. It gives two arrays:
        `keys` is [grouping expression, group], and `sums` is [term, group].
        """
        models, labels = self.request.models, self.labels
        terms = [labels.count, labels.weight]
        if labels.amount is not None:
            answers = list(map(CellSql.amount, inputs, models))
            terms += labels.error_terms(answers, training_mean(self.model) or 0)
        column_terms = self._column_terms(inputs[0])
        leaves = list(map(CellSql.leaf, inputs, models))

        keys, sums = self.rows.grouped(
            [*leaves, labels.is_kept, *labels.keys], terms + column_terms
        )
        group_sums, column_sums = sums[: len(terms)], sums[len(terms) :]
        row_counts, *_ = group_sums
        self._take_column_totals(column_sums.sum(axis=1), n_rows=row_counts.sum())

        reached = keys[: len(leaves)]
        is_kept, label_texts, *_ = keys[len(leaves) :]
        if None in reached:
            raise NotInSql("the model's SQL cannot read every row")
        # An amount has no class and gets 0. A row without a usable label gets -1.
        classes = [labels.places.get(text, 0) for text in label_texts]
        group_labels = np.where(is_kept, classes, -1)
        self.tally.add(list(reached.astype(np.intp)), group_labels, list(group_sums))

    def _column_terms(self, inputs: CellSql) -> list[str]:
        """Return terms that count missing values, the rows up to each mark, and bad weights."""
        conditions = [inputs.is_missing(c) for c in self.model.inputs if c.is_numeric]
        columns = {column.name: column for column in self.model.columns}
        for name, limits in self.marks.items():
            conditions += [inputs.is_at_most(columns[name], limit) for limit in limits]
            conditions.append(inputs.is_present(columns[name]))

        terms = [when(condition, self.labels.count) for condition in conditions]
        return terms + [when(bad, "1") for bad in self.labels.bad_weights.values()]

    def _take_column_totals(self, sums: Array, n_rows: float) -> None:
        """Put the totals of `_column_terms` in the tally, taking them in the same order."""
        totals = iter(sums.tolist())
        for column in self.model.inputs:
            if column.is_numeric:
                self.columns[column.name] = ColumnCounts(n_rows, missing=next(totals))
        for name, limits in self.marks.items():
            self.tally.below[name] = np.fromiter(totals, float, len(limits) + 1)
        for name, bad_rows in zip(self.labels.bad_weights, totals):
            if bad_rows:
                where = self.rows.source.place(0, name)
                raise Id3genError(f"{where}: a weight must be a number from 0 to 1e15.")

    def _values(self, inputs: CellSql, column: Column) -> Values:
        """Return a column's values in the labelled rows, and how many rows have each.

        Numbers are summarised by a histogram, and categories are counted by their codes.
        """
        count = self.labels.kept_count
        if column.is_numeric:
            values, counts = histogram(self.rows, inputs.value(column), count)
            values = np.append(values, np.nan)
        else:
            terms = [when(inputs.has(column, v), count) for v in column.spellings]
            _, sums = self.rows.grouped(["0"], terms)  # One group of all the rows.
            counts = sums[:, 0]
            values = np.arange(len(counts) + 1)
        # The last of the values stands for the missing ones.
        missing = max(self.tally.labelled().rows.sum() - counts.sum(), 0)
        return Values(values, np.append(counts, missing))
