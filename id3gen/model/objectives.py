"""What a model predicts, its *objective*: `Classes`, or `Amounts` for regression.

Each node of a tree keeps *sums* of its training rows, from which the objective works out
the node's impurity, answer and loss. For classes, they are each class's weight. For
amounts, they are (weight, weighted total, squared error about the mean).
"""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

from id3gen.errors import Id3genError, listed, unknown
from id3gen.model.cells import is_boolean_word, is_true, text_of
from id3gen.model.numbers import NumberFormat

Label = str | int | bool
Record = tuple[Label | float | None, ...]
"""A value for each of several results. None is a result that was left blank."""
Answer = Label | float | Record
Sums = tuple[float, ...]

# Where each figure lies in the sums of amounts.
_WEIGHT, _TOTAL, _SQUARED_ERROR = range(3)
# Every target, JavaScript and Excel included, holds an integer of 15 digits exactly.
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,14}")


@dataclass(frozen=True)
class Classes:
    """A node's sums are the weight of each class."""

    kind: ClassVar = "classes"

    labels: tuple[Label, ...]
    costs: tuple[float, ...] = ()
    """What missing a row of each class costs. Empty if all cost the same."""
    positive: int | None = None
    """The index of the class whose rate, lift and AUC are reported."""
    max_share: float | None = None
    """The most of the rows that may get the positive class."""
    min_precision: float | None = None
    """The least probability of the positive class that a rule must have to give it."""

    @property
    def has_policy(self) -> bool:
        """Whether `max_share` or `min_precision` chooses the answers, and not cost."""
        return bool(self.max_share or self.min_precision)

    @classmethod
    def parsed(cls, texts: Sequence[str]) -> Self:
        """Return classes with typed labels: ["1", "2"] -> (1, 2).

        They are integers or booleans if all the texts are, and else stay text.
        """
        if all(map(_INTEGER.fullmatch, texts)):
            return cls(tuple(map(int, texts)))
        if all(text.lower() in ("true", "false") for text in texts):
            truths = tuple(map(is_true, texts))
            if len(set(truths)) == len(texts):
                return cls(truths)
        return cls(tuple(texts))

    @classmethod
    def of(cls, values: Sequence[Any]) -> Self:
        """Return a library's classes. Text stays text, even if it looks like a number."""
        texts = list(map(text_of, values))
        is_text = any(isinstance(value, str) for value in values)
        return cls(tuple(texts)) if is_text else cls.parsed(texts)

    def with_labels(self, texts: Sequence[str]) -> Self:
        """Return the objective with further classes, each of which costs 1 to miss."""
        added = tuple(texts) if self.answer_type is str else self.parsed(texts).labels
        if added and type(added[0]) is not self.answer_type:
            raise Id3genError(
                f"The labels {listed(texts)} cannot join the tree's, which are"
                f" {listed(self.labels)}. If they mean no label, name them with --missing."
            )
        costs = self.costs + (1.0,) * len(added) if self.costs else ()
        return replace(self, labels=self.labels + added, costs=costs)

    def padded(self, text: str) -> str:
        """Return the text as it is, since only amounts have decimals to keep."""
        return text

    def find(self, name: object) -> int | None:
        """Return the index of the class with this name, or None.

        An exact match comes first, then the only match in another case, then a word of
        the same truth, as `yes` is for `True`.
        """
        text = text_of(name)
        if text in self._by_text:
            return self._by_text[text]
        alike = [
            index
            for label, index in self._by_text.items()
            if label.casefold() == text.casefold()
        ]
        return alike[0] if len(alike) == 1 else self.find_truth(text)

    def find_truth(self, word: str) -> int | None:
        """Return the index of the class that means what a word does: `True` for `Yes`.

        Return None unless all classes are boolean words, no two of which mean the same.
        """
        if not (is_boolean_word(word) and all(map(is_boolean_word, self._by_text))):
            return None
        index_by_truth = {is_true(text): index for text, index in self._by_text.items()}
        if len(index_by_truth) != len(self.labels):
            return None
        return index_by_truth.get(is_true(word))

    def place_of(self, name: object) -> int:
        """Return the index of a class that the user named, or raise if there is none."""
        index = self.find(name)
        if index is None:
            raise unknown("class", text_of(name), self._by_text)
        return index

    @cached_property
    def _by_text(self) -> dict[str, int]:
        return {text_of(label): index for index, label in enumerate(self.labels)}

    def positive_for(self, sums: Sequence[float] = ()) -> int | None:
        """Return the index of the positive class, or None if there is none.

        If the user chose none, it is the rarer of two classes, or without sums the
        second.
        """
        if self.positive is not None or len(self.labels) != 2:
            return self.positive
        is_first_rarer = len(sums) > 0 and sums[0] < sums[1]
        return 0 if is_first_rarer else 1

    @cached_property
    def places(self) -> dict[Answer, int]:
        """Each class's index, by its label."""
        return {label: index for index, label in enumerate(self.labels)}

    @property
    def answer_type(self) -> type:
        return type(self.labels[0])

    def weight(self, sums: Sums) -> float:
        return sum(sums)

    def pooled(self, sums_by_node: Iterable[Sums]) -> Sums:
        """Return the sums of several nodes' rows together."""
        return _added(sums_by_node)

    def impurity(self, sums: Sums) -> float:
        """Return the entropy in bits, times the total weight."""
        total = sum(sums)
        return sum(weight * math.log2(total / weight) for weight in sums if weight)

    def answer(self, sums: Sequence[float]) -> Label:
        """Return the class that would cost most to miss, given sums or probabilities.

        Of classes that tie but for rounding, it is the first.
        """
        costs = self._costs_of_missing(sums)
        top = max(costs) * (1 - 1e-12)
        return next(label for label, cost in zip(self.labels, costs) if cost >= top)

    def loss(self, sums: Sums, answer: Answer) -> float:
        """Return the cost of the rows that this answer gets wrong."""
        costs = self._costs_of_missing(sums)
        return sum(costs) - costs[self.places[answer]]

    def least_loss(self, sums: Sums) -> float:
        """Return the cost of the best single answer for these rows."""
        costs = self._costs_of_missing(sums)
        return sum(costs) - max(costs)

    def _costs_of_missing(self, sums: Sequence[float]) -> Sequence[float]:
        """Return what it costs to miss all of each class's rows.

        A test table may have further classes, whose rows cost 1 each.
        """
        priced = [weight * cost for weight, cost in zip(sums, self.costs)]
        return [*priced, *sums[len(priced) :]]


@dataclass(frozen=True)
class Amounts:
    """A node's sums are its weight, its total, and its squared distances from its mean."""

    kind: ClassVar = "amounts"
    labels: ClassVar[tuple[Label, ...]] = ()
    answer_type: ClassVar[type] = float

    format: NumberFormat | None = None
    """How training wrote the label."""
    places: int | None = None
    """The fewest decimal places that means are rounded to. -2 rounds to hundreds."""
    decimals: int = 0
    """The decimal places of a written table's results, if they show zeros as 3.50 does."""

    def padded(self, text: str) -> str:
        """Return a number's text with zeros up to `decimals` places: `3.5` -> `3.50`.

        Any other text, such as `1e9`, is returned as it is.
        """
        if not (self.decimals and re.fullmatch(r"-?[0-9]+(\.[0-9]*)?", text)):
            return text
        whole, _, fraction = text.partition(".")
        return f"{whole}.{fraction.ljust(self.decimals, '0')}"

    def weight(self, sums: Sums) -> float:
        return sums[_WEIGHT]

    def mean(self, sums: Sequence[float]) -> float:
        return sums[_TOTAL] / sums[_WEIGHT]

    def pooled(self, sums_by_node: Iterable[Sums]) -> Sums:
        """Return the sums of several nodes' rows together."""
        sums_by_node = list(sums_by_node)
        if not sums_by_node:
            return ()
        weight, total, _ = _added(sums_by_node)
        mean = total / weight
        squared_error = math.fsum(self.loss(sums, mean) for sums in sums_by_node)
        return weight, total, squared_error

    def impurity(self, sums: Sums) -> float:
        """Return the variance, times the weight."""
        return sums[_SQUARED_ERROR]

    def answer(self, sums: Sequence[float]) -> float:
        """Return the mean, rounded to `places` or as many more as keep it within 1%.

        Where all rows agree, as in a price list, their amount stays exact.
        """
        weight, _, squared_error = sums
        # Fifteen digits drop the noise of division, as in 0.30000000000000004.
        mean = float(f"{self.mean(sums):.15g}")
        places = self.places
        if places is None or not squared_error:
            return mean + 0.0  # Adding zero turns -0.0 into 0.0.

        # Amounts that cancel leave a mean that is only noise, and needs no more places.
        noise = 1e-12 * math.sqrt(squared_error / weight)
        tolerance = max(abs(mean) / 100, noise)
        while abs(round(mean, places) - mean) > tolerance:
            places += 1
        return round(mean, places) + 0.0

    def loss(self, sums: Sums, answer: Answer) -> float:
        """Return the squared error of this answer."""
        assert isinstance(answer, float)
        weight, _, squared_error = sums
        return squared_error + weight * (self.mean(sums) - answer) ** 2


Objective = Classes | Amounts


def results_in(answer: Answer | None) -> Record:
    """Return the value of each result, whether there is one or several."""
    return answer if isinstance(answer, tuple) else (answer,)


def rate_range(rate: float, rows: float, z: float) -> tuple[float, float]:
    """Return the (low, high) confidence interval of a rate that was seen in `rows`.

    This is Wilson's score interval, which reaches `z` standard errors each way.
    """
    prior = z**2 / rows
    centre = rate + prior / 2
    margin = math.sqrt(prior * (rate - rate**2 + prior / 4))
    low, high = (centre - margin) / (1 + prior), (centre + margin) / (1 + prior)
    return max(low, 0.0), min(high, 1.0)


def _added(sums_by_node: Iterable[Sums]) -> Sums:
    """Return several nodes' sums, added item by item."""
    return tuple(map(math.fsum, zip(*sums_by_node)))


@dataclass(frozen=True)
class Quality:
    """How well a model does on some rows."""

    score: float
    """The accuracy, or for amounts R²."""
    baseline: float
    """The score of always giving the commonest class, or the mean."""
    caught: tuple[float | None, ...] = ()
    """For each of the model's classes, the share of its rows that get it, if it has rows."""
    folds: int = 0
    """The folds of the cross-validation, or 0 for figures from the training rows."""
    error: float | None = None
    """For amounts, the root mean squared error."""
    baseline_error: float | None = None
    design: str = ""
    """How the cross-validation parted the rows, in words."""

    @classmethod
    def of_leaves(
        cls, objective: Objective, all_sums: Sums, leaves: Iterable[tuple[Answer, Sums]]
    ) -> Self:
        """Return the quality, given the sums of all rows and each leaf's answer and sums."""
        weight = objective.weight(all_sums)
        if isinstance(objective, Classes):
            right = [0.0] * len(all_sums)
            for answer, sums in leaves:
                class_index = objective.places[answer]
                right[class_index] += sums[class_index]
            recalls = tuple(hits / n if n else None for hits, n in zip(right, all_sums))
            return cls(
                score=sum(right) / weight,
                baseline=max(all_sums) / weight,
                caught=recalls,
            )

        loss = sum(objective.loss(sums, answer) for answer, sums in leaves)
        spread = objective.impurity(all_sums)
        return cls(
            score=(spread - loss) / spread if spread else 1.0,
            baseline=0.0,
            error=math.sqrt(loss / weight),
            baseline_error=math.sqrt(spread / weight),
        )
