"""Comparing two models row by row, since a sum of many trees has too many regions to list.

A model answers with a class or an *amount* (a number), or with NaN for no answer. A row's
*outcome* is its leaf, or its scores under a sum. A `Truth` has the rows' true labels, which
of them are `known`, and their weights. `figure` rounds to 12 digits.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from id3gen.arrays import Array
from id3gen.errors import Id3genError
from id3gen.lower.routing import amounts_of, labels_of, probabilities_of
from id3gen.model.model import Model
from id3gen.model.objectives import Answer, Classes, Label
from id3gen.schema.apply import Truth
from id3gen.score.counting import warn
from id3gen.score.scan import Request, joined_truths, scanning
from id3gen.score.tally import figure
from id3gen.sources import Data


class Move(NamedTuple):
    """How far the probability of a class, or the amount, moves from one model to the other."""

    label: Label | None
    """The class. For amounts it is None."""
    old_mean: float
    new_mean: float
    mean_distance: float
    largest_distance: float


class ChangedRow(NamedTuple):
    row: int
    """Its number in its file, where the header is 1."""
    old: Answer | None
    new: Answer | None
    old_chance: float | None = None
    """Each model's probability of the class that the new one answers with."""
    new_chance: float | None = None


@dataclass(frozen=True)
class RowComparison:
    """Both models' answers for each row. Each pair has the old model's first."""

    classes: list[Label]
    """Those of the new model, then any others of the table's and of the old model's."""
    answers: tuple[Array, Array]
    """[row]: an amount, or an index in `classes`. NaN is for no answer."""
    probabilities: tuple[Array, Array]
    """[row, class]. For amounts, there are no classes."""
    counts: Array
    truth: Truth | None
    row_numbers: list[int]
    notes: tuple[str, ...]

    @cached_property
    def is_changed(self) -> Array:
        old, new = self.answers
        return np.asarray((old != new) & ~(np.isnan(old) & np.isnan(new)))

    def scores(self, chosen: Array) -> list[float]:
        """Return [rows, labelled weight, old score, new score] for a mask of the rows.

        A model's score is the weight that it gets right, or for amounts its absolute error.
        """
        rows = float(self.counts[chosen].sum())
        if self.truth is None:
            return [rows, 0, 0, 0]
        labels, known, weights, _ = self.truth
        # Any weights are scaled to add up to the number of labelled rows.
        if weights is None or not known.any():
            weights = self.counts
        else:
            weights = weights * (self.counts[known].sum() / weights[known].sum())

        if self.classes:
            old, new = (answers == labels for answers in self.answers)
        else:
            old, new = (abs(answers - labels) for answers in self.answers)
            known = known & ~np.isnan(old + new)  # Both models must have an answer.
        used = chosen & known
        weights = weights[used]
        return [rows, weights.sum(), weights @ old[used], weights @ new[used]]

    def switches(self) -> Iterator[tuple[Answer | None, Answer | None, Array]]:
        """Yield (old class, new class, mask of the rows) for each change that occurs."""
        if not self.classes:
            return
        old, new = (np.nan_to_num(answers, nan=-1) for answers in self.answers)
        pairs = np.column_stack([old, new])[self.is_changed]
        for before, after in np.unique(pairs, axis=0):
            rows = (old == before) & (new == after)
            yield self._answer(before), self._answer(after), rows

    def moves(self) -> list[Move]:
        """Return the move of the amount, or of each class's probability, the largest first."""
        if not self.classes:
            found = [self._move(None, *self.answers)]
        else:
            old, new = self.probabilities
            numbered = enumerate(self.classes)
            found = [self._move(label, old[:, n], new[:, n]) for n, label in numbered]
        moves = [move for move in found if move and move.largest_distance > 0]
        return sorted(moves, key=lambda move: -move.mean_distance)

    def _move(self, label: Label | None, old: Array, new: Array) -> Move | None:
        """Return the means and distances of two arrays, over the rows that both answer."""
        is_answered = ~np.isnan(old + new)
        counts = self.counts[is_answered]
        if not counts.any():
            return None
        old, new = old[is_answered], new[is_answered]
        distances = abs(new - old)
        means = (np.average(each, weights=counts) for each in (old, new, distances))
        old_mean, new_mean, mean_distance = map(figure, means)
        return Move(label, old_mean, new_mean, mean_distance, figure(distances.max()))

    def changed_rows(self) -> Iterator[ChangedRow]:
        """Yield the rows whose answer changes, those that move furthest first."""
        rows = np.flatnonzero(self.is_changed)
        old, new = self.probabilities if self.classes else self.answers
        distances = abs(new[rows] - old[rows])
        if self.classes:
            distances = distances.max(axis=1)
        for row in rows[np.argsort(-distances, kind="stable")]:
            before, after = (answers[row] for answers in self.answers)
            number = self.row_numbers[row]
            changed = ChangedRow(number, self._answer(before), self._answer(after))
            do_both_answer = not np.isnan(before + after)
            if self.classes and do_both_answer:
                was, now = (figure(each[row, int(after)]) for each in (old, new))
                changed = changed._replace(old_chance=was, new_chance=now)
            yield changed

    def _answer(self, value: Any) -> Answer | None:
        """Return the class at an index, or an amount. NaN, or the index -1, gives None."""
        if self.classes:
            return self.classes[int(value)] if value >= 0 else None
        return None if np.isnan(value) else float(value)


def compare_rows(request: Request, data: Data) -> RowComparison:
    """Return both models' answers for each row. The request's first model is the new one."""
    new, old = request.models
    outcomes, counts, truths = [], [], []
    with scanning(request, data) as scan:
        for scored in scan.untallied_batches():
            outcomes.append(scored.outcomes)
            ones = np.ones(scored.batch.rows)
            counts.append(ones if scored.counts is None else scored.counts)
            if scored.truth:
                truths.append(scored.truth)
        if not outcomes:
            raise Id3genError(f"{scan.source.name} has a header but no data rows.")
        new_outcomes, old_outcomes = map(np.concatenate, zip(*outcomes))
        row_numbers = list(islice(scan.source.row_numbers(), len(new_outcomes)))
    tally = scan.finished()
    warn(tally.warnings)

    classes = list(tally.classes or new.classes)
    known = Classes(tuple(classes))
    classes += [label for label in old.classes if known.find(label) is None]
    old_answers, old_probabilities = _answers(old, old_outcomes, classes)
    new_answers, new_probabilities = _answers(new, new_outcomes, classes)
    return RowComparison(
        classes,
        (old_answers, new_answers),
        (old_probabilities, new_probabilities),
        np.concatenate(counts),
        joined_truths(truths) if truths else None,
        row_numbers,
        tuple(tally.notes),
    )


def _answers(
    model: Model, outcomes: Array, classes: list[Label]
) -> tuple[Array, Array]:
    """Return a model's answers and probabilities, in terms of both models' classes.

    An answer is an amount or an index in `classes`, or NaN if there is none.
    """
    probabilities = np.zeros((len(outcomes), len(classes)))
    if not classes:
        return amounts_of(model, outcomes), probabilities
    shared = Classes(tuple(classes))
    shared_indices = np.array([shared.find(label) for label in model.classes])
    probabilities[:, shared_indices] = probabilities_of(model, outcomes)
    labels = labels_of(model, outcomes)
    return np.where(labels >= 0, shared_indices.take(labels), np.nan), probabilities
