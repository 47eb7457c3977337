"""How well a tree does on rows that it has not seen."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from id3gen.errors import Id3genError
from id3gen.learn.fit import fit
from id3gen.learn.grow import Progress
from id3gen.learn.splits import information
from id3gen.model.objectives import Label
from id3gen.model.tree import Model
from id3gen.options import Settings
from id3gen.read.arrays import Array
from id3gen.schema.table import Table
from id3gen.score.routing import inputs_of, labels_of, leaves_of

FOLDS = 5
# NumPy deals no more items than this without replacement.
_MOST_DEALT = 10**9


class ClassScore(NamedTuple):
    label: Label
    rows: float
    precision: float | None
    """None for a class that was never predicted."""
    recall: float | None


@dataclass(frozen=True)
class Evaluation:
    label: str
    classes: tuple[Label, ...]
    confusion: tuple[tuple[float, ...], ...]
    """Rows by true class, then by predicted class."""
    importance: dict[str, float]
    """Each column's share of the information that the splits gain."""
    leaves: float
    methods: tuple[str, ...]
    """The method of each tree that was scored: one for each fold, or the model's."""
    notes: tuple[str, ...] = ()

    @property
    def rows(self) -> float:
        return sum(map(sum, self.confusion))

    @property
    def accuracy(self) -> float:
        return sum(row[n] for n, row in enumerate(self.confusion)) / self.rows

    @property
    def baseline(self) -> float:
        """The accuracy of always answering with the commonest class."""
        return max(map(sum, self.confusion)) / self.rows

    @property
    def per_class(self) -> list[ClassScore]:
        scores = []
        for n, (label, row) in enumerate(zip(self.classes, self.confusion)):
            rows, predicted = sum(row), sum(other[n] for other in self.confusion)
            precision = row[n] / predicted if predicted else None
            scores.append(
                ClassScore(label, rows, precision, row[n] / rows if rows else None)
            )
        return scores

    def as_json(self) -> dict[str, Any]:
        plain = (
            "label rows accuracy baseline leaves methods classes confusion importance"
        )
        record = {name: getattr(self, name) for name in plain.split()}
        return record | {"per_class": [score._asdict() for score in self.per_class]}


def confusion_of(
    truth: Array, answers: Array, weights: Array | None, size: int
) -> Array:
    pairs = truth.astype(np.intp) * size + answers
    return (
        np.bincount(pairs, weights, size * size).reshape(size, size).astype(np.float64)
    )


def summarise(
    models: Sequence[Model],
    classes: Sequence[Label],
    confusion: Array,
    notes: Sequence[str],
) -> Evaluation:
    whole = confusion.astype(np.int64)
    counts = whole if (whole == confusion).all() else confusion.round(6)
    return Evaluation(
        models[0].label,
        tuple(classes),
        tuple(map(tuple, counts.tolist())),
        importance(models),
        sum(model.n_leaves for model in models) / len(models),
        tuple(model.method for model in models),
        tuple(notes),
    )


def importance(models: Sequence[Model]) -> dict[str, float]:
    gained: dict[str, float] = {}
    for model in models:
        bits = information(
            np.array(
                [
                    node.stats.sums if node.stats else (0,) * len(model.classes)
                    for node in model.nodes
                ],
                np.float64,
            )
        )
        for index, node in enumerate(model.nodes):
            if node.column is not None:
                gain = max(0.0, float(bits[index] - bits[node.children].sum()))
                gained[node.column.name] = gained.get(node.column.name, 0.0) + gain
    total = sum(gained.values()) or 1.0
    return {name: gain / total for name, gain in Counter(gained).most_common()}


def cross_validate(table: Table, settings: Settings, progress: Progress) -> Evaluation:
    size = len(table.classes)
    models, confusion = [], np.zeros((size, size))
    for done, (training, testing) in enumerate(_folds(table)):
        progress(done / FOLDS)
        models.append(model := fit(training, settings).model)
        leaves = leaves_of(model, inputs_of(model, testing), len(testing.labels))
        confusion += confusion_of(
            testing.labels, labels_of(model, leaves), testing.weights, size
        )
    return summarise(models, table.classes, confusion, table.notes)


def _folds(table: Table) -> Iterator[tuple[Table, Table]]:
    """Deal the rows at random, in a way that their order in the file cannot change."""
    weights = np.ones(len(table.labels)) if table.weights is None else table.weights
    keys = table.row_groups() * len(table.classes) + table.labels
    if (weights % 1).any() or weights.sum() >= _MOST_DEALT:
        rows = np.lexsort((weights, keys))
        units, unit_weight = np.ones(len(rows), np.int64), weights[rows]
    else:
        # A row of weight 3 is three rows, which may fall in different folds.
        _, rows, places = np.unique(keys, return_index=True, return_inverse=True)
        units, unit_weight = np.bincount(places, weights).astype(np.int64), np.ones(
            len(rows)
        )
    if units.sum() < FOLDS:
        raise Id3genError(f"Cross-validation needs at least {FOLDS} rows.")

    def subset(counts: Array) -> Table:
        present = counts > 0
        return table.take(rows[present], (counts * unit_weight)[present])

    random, undealt = np.random.default_rng(0), units.copy()
    for remaining in range(FOLDS, 0, -1):
        held_out = random.multivariate_hypergeometric(
            undealt, int(undealt.sum()) // remaining
        )
        undealt -= held_out
        yield subset(units - held_out), subset(held_out)
