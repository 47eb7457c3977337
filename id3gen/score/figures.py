"""The figures that `evaluate` returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from id3gen.model.model import Shape
from id3gen.model.objectives import Answer, Label
from id3gen.score.drift import Change, Shift
from id3gen.score.measures import Catch, Errors
from id3gen.score.tally import figure

_LIFT_SHARE = 0.1


class ClassScore(NamedTuple):
    label: Label
    rows: float
    precision: float | None
    """None for a class that was never predicted."""
    recall: float | None


class RuleScore(NamedTuple):
    rule: int
    answer: Answer | None
    rows: float
    rate: float | None
    """The share of the positive class, or else of the rule's own. For amounts, the mean."""
    training_rows: float
    training_rate: float | None


class Size(NamedTuple):
    """How the tree does if it is cut back to so many rules."""

    rules: float
    accuracy: float | None
    auc: float | None
    cost: float | None
    r2: float | None
    rmse: float | None


@dataclass(frozen=True)
class Evaluation:
    """A figure that does not apply, such as `accuracy` for amounts, is None."""

    label: str
    rows: float
    """How many rows have a label and got an answer."""
    unanswered: float
    importance: dict[str, float]
    """Each column's share of the impurity that the splits remove."""
    leaves: float
    methods: tuple[str, ...]
    """The method of each tree that was scored: the model's, or each fold's or `sum`."""
    shape: Shape
    is_weighted: bool = False
    """Whether some rows weigh more than others in every figure but `rows`."""
    design: str = ""
    """How cross-validation parted the rows, in words."""
    time: str | None = None
    """The column by which it tested on later rows, if it did."""
    notes: tuple[str, ...] = ()
    classes: tuple[Label, ...] = ()
    confusion: tuple[tuple[float, ...], ...] = ()
    """Rows by true class, then by predicted class."""
    cost: float | None = None
    """What the mistakes cost in all, for a tree that was trained with costs."""
    baseline_cost: float | None = None
    """The least that they would cost if every row got one answer."""
    positive: Label | None = None
    auc: float | None = None
    """The positive class's AUC, or else the mean of each class's AUC against the rest."""
    rate: float | None = None
    """The positive class's share of the rows. For amounts, their mean."""
    expected: float | None = None
    """The mean chance that the model gives the positive class. For amounts, the mean answer."""
    catches: tuple[Catch, ...] = ()
    sizes: tuple[Size, ...] = ()
    """The last is the whole tree."""
    by: Mapping[str, "Evaluation"] = field(default_factory=dict)
    """The figures of each group of rows, if a column was named to part them by."""
    by_column: str = ""
    r2: float | None = None
    mae: float | None = None
    rmse: float | None = None
    mean_errors: Errors | None = None
    """The same three for always answering with the training mean."""
    rules: tuple[RuleScore, ...] = ()
    """Empty after cross-validation, as are `outcomes` and `drift`."""
    outcomes: tuple[Change, ...] = ()
    drift: tuple[Shift, ...] = ()
    watches_drift: bool = False
    """Whether there were training rows to compare the table with."""

    @property
    def accuracy(self) -> float | None:
        right = sum(row[n] for n, row in enumerate(self.confusion))  # The diagonal.
        return self._share(right)

    @property
    def baseline(self) -> float | None:
        """The accuracy of always answering with the commonest class."""
        return self._share(max(map(sum, self.confusion), default=0))

    @property
    def flagged(self) -> float | None:
        """The share of rows whose answer is the positive class."""
        if self.positive is None:
            return None
        index = self.classes.index(self.positive)
        return self._share(sum(row[index] for row in self.confusion))

    @property
    def lift(self) -> float | None:
        """How many times commoner the positive class is in the top tenth of rows than in all.

        A catch has a share of the rows, likeliest first, and the share of the class in
        them.
        """
        for catch in self.catches:
            if catch.flagged == _LIFT_SHARE:
                return figure(catch.caught / _LIFT_SHARE)
        return None

    def _share(self, weight: float) -> float | None:
        """Return a weight's share of the whole confusion matrix, or None without classes."""
        return weight / sum(map(sum, self.confusion)) if self.classes else None

    @property
    def per_class(self) -> list[ClassScore]:
        scores = []
        for index, (label, row) in enumerate(zip(self.classes, self.confusion)):
            right, rows = row[index], figure(sum(row))
            predicted = sum(other_row[index] for other_row in self.confusion)
            precision = right / predicted if predicted else None
            recall = right / sum(row) if rows else None
            scores.append(ClassScore(label, rows, precision, recall))
        return scores

    def as_json(self) -> dict[str, Any]:
        names = ["label", "rows", "accuracy", "baseline", "leaves", "methods"]
        names += ["classes", "confusion", "importance", "auc", "is_weighted"]
        names += ["positive", "rate", "expected", "flagged", "design"]
        if not self.classes:
            names += Errors._fields
        if self.cost is not None:
            names += ["cost", "baseline_cost"]
        record = {name: getattr(self, name) for name in names}

        if self.mean_errors:
            record["baseline"] = self.mean_errors._asdict()
        for name in ("per_class", "catches", "sizes", "rules", "outcomes", "drift"):
            record[name] = [item._asdict() for item in getattr(self, name)]
        if self.by:
            record["by"] = {name: group.as_json() for name, group in self.by.items()}
        return record
