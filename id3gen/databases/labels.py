"""A row's label and its weights as SQL, for counting in an engine.

A row's *count* is how many rows it stands for, by --count. Its *weight* is that times its
--weight. `when(test, x)` is SQL for x where the test holds, and for 0 elsewhere.
"""

from collections.abc import Sequence

from id3gen.databases.counting import ALWAYS, CellSql, CountedRows, NotInSql, when
from id3gen.model.model import Model
from id3gen.model.numbers import Number
from id3gen.model.objectives import Amounts
from id3gen.options import Weighting
from id3gen.schema.apply import TestLabels

_MISSING = -1
"""The index that stands for no class."""


class LabelSql:
    """SQL for what each row adds to its group: its count, its weight and its errors."""

    def __init__(
        self,
        rows: CountedRows,
        model: Model,
        reader: TestLabels | None,
        weighting: Weighting,
    ) -> None:
        """With no `reader` of the labels, every row counts once and weighs nothing."""
        self._rows = rows
        self.count = "1"
        self.weight = "0"
        self.amount: str | None = None
        """The row's true amount, if the model predicts amounts."""
        self.keys = ["''"]
        """SQL to group the rows by class. The first gives the label's text."""
        self.places: dict[str, int] = {}
        """For each text of the label, the index of its class, or -1 if it is missing."""
        self.bad_weights: dict[str, str] = {}
        """For each column of weights, a condition that no row may meet."""
        if reader and model.classes:
            self._weigh(weighting, self._read_classes(model, reader))
        elif reader:
            self._weigh(weighting, self._read_amounts(model, reader))

    @property
    def is_kept(self) -> str:
        """1 for a row that has a label and weighs something, and else 0."""
        return when(f"{self.weight} > 0", "1")

    @property
    def kept_count(self) -> str:
        """The row's count if it has a label and weighs something, and else 0."""
        return when(f"{self.weight} > 0", self.count)

    def error_terms(self, answers: Sequence[str], mean: float) -> list[str]:
        """Return SQL for a row's errors in predicting its amount, each times its weight.

        `answers` has SQL for each model's prediction. The terms are the first model's
        error, its square, and then the absolute error of each model and of the mean.
        """
        guesses = [*answers, f"{mean:.17e}"]
        errors = [f"({self.amount} - ({guess}))" for guess in guesses]
        terms = [errors[0], f"POWER({errors[0]}, 2)", *(f"ABS{e}" for e in errors)]
        return [f"{self.weight} * {term}" for term in terms]

    def _read_classes(self, model: Model, reader: TestLabels) -> str:
        """Set `places` and `keys`, and return the condition that a row has a label."""
        name, rows = model.label, self._rows
        for cells in rows.distinct(name, terms=["1"]):
            # The label is the batch's only column, at position 0.
            class_indexes = reader.read(cells.batch, [0]).labels.tolist()
            self.places.update(zip(cells.texts, class_indexes))
        # The text alone would group by MySQL's collation.
        self.keys = [rows.text(name), rows.exact(name)]
        if _MISSING not in self.places.values():
            return ALWAYS

        # Test for a made-up category whose one value is spelled as every real label.
        coded = [(text, 0) for text, index in self.places.items() if index >= 0]
        cell = rows.category_cell(name, ["known"], coded)
        return CellSql(rows, [cell]).has(cell.column, "known")

    def _read_amounts(self, model: Model, reader: TestLabels) -> str:
        """Set the amount's SQL, and return the condition that a row has one."""
        name, objective = model.label, model.objective
        assert isinstance(objective, Amounts)
        self.amount = self._value_of(Number(name, format=objective.format))
        is_finite = f"ABS({self.amount}) < 1e308"

        # Python must find no amount in the cells in which the SQL finds none.
        has_no_amount = f"{when(is_finite, '1')} = 0"
        unread = list(self._rows.distinct(name, terms=["1"], where=has_no_amount))
        if any(reader.read(cells.batch, [0]).known.any() for cells in unread):
            raise NotInSql(f"its SQL cannot read every cell of {name!r}")
        return is_finite if unread else ALWAYS

    def _weigh(self, weighting: Weighting, has_label: str) -> None:
        """Set `count` and `weight`, which are 0 without a label, and `bad_weights`."""
        factors = []
        for name in filter(None, (weighting.count, weighting.weight)):
            value = self._value_of(Number(name))
            factors.append(value)
            is_valid = when(f"{value} BETWEEN 0 AND 1e15", "1")
            self.bad_weights[name] = f"{has_label} AND {is_valid} = 0"

        if weighting.count:
            # The count's column came first.
            self.count = when(has_label, factors[0])
        self.weight = when(has_label, " * ".join(factors) or "1")

    def _value_of(self, column: Number) -> str:
        """Return SQL for a column of the table as a float, or NULL if it is missing."""
        return CellSql(self._rows, [self._rows.ordered_cell(column)]).value(column)
