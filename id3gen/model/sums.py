"""How the parts of a sum give one answer.

Every target does this arithmetic in this order, so that all get the same last bit.

A *part* is one tree or list of rules, and adds its leaf's amount to one *score*. The
*link* is the function that turns scores into an amount or into probabilities.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

Link = Literal["identity", "logistic", "softmax", "exponential"]


def exp(power: float) -> float:
    """Return e to the power. Past the largest float that is infinity, as it is in C."""
    try:
        return math.exp(power)
    except OverflowError:
        return math.inf


def logistic(score: float) -> float:
    return 1 / (1 + exp(-score))


@dataclass(frozen=True)
class Sum:
    """A score is its base plus its parts, added from first to last, over the divisor.

    | Scores     | Link                            | Answer                              |
    | one        | identity, exponential, logistic | An amount: the link of the score    |
    | one        | identity, logistic              | Class two if it is past the cutoff  |
    | each class | identity, softmax, logistic     | The first class with the top score  |

    With a score for each class, the logistic link sets each class against the rest, so
    the probabilities need not add up to 1.

    A class is chosen before the link, since libraries round `exp` differently. If any
    part has no answer for a row, the sum has none.
    """

    link: Link = "identity"
    base: tuple[float, ...] = (0.0,)
    """Where each score starts."""
    divisor: float = 1.0
    """A forest's number of trees, or how many whole points make 1. It is below 0 where
    the points count toward the first of two classes."""
    cutoff: float = 0.0
    is_inclusive: bool = False
    """Whether a score that equals the cutoff is past it."""

    @property
    def sign(self) -> str:
        """The operator that compares a score with the cutoff."""
        return ">=" if self.is_inclusive else ">"

    def scores(self, added: Iterable[tuple[int, float]]) -> list[float]:
        """Return the scores, given which score each part adds to and how much."""
        totals = list(self.base)
        for score_index, amount in added:
            totals[score_index] += amount
        return [total / self.divisor for total in totals]

    def amount(self, scores: Sequence[float]) -> float:
        """Return the predicted amount, which is the link of the only score."""
        (score,) = scores
        if self.link == "exponential":
            return exp(score)
        if self.link == "logistic":
            return logistic(score)
        return score

    def winner(self, scores: Sequence[float]) -> int:
        """Return the index of the class that is the answer."""
        if len(scores) > 1:
            return scores.index(max(scores))
        if scores[0] == self.cutoff:
            return 1 if self.is_inclusive else 0
        return 1 if scores[0] > self.cutoff else 0

    def probabilities(self, scores: Sequence[float]) -> tuple[float, ...]:
        """Return each class's probability."""
        if len(scores) == 1:
            # One score is the probability, or the log-odds, of the second of two classes.
            (score,) = scores
            if self.link == "identity":
                return 1 - score, score
            return _softmax([0.0, score])

        if self.link == "identity":
            return tuple(scores)
        if self.link == "logistic":
            return tuple(map(logistic, scores))
        return _softmax(scores)


def _softmax(scores: Sequence[float]) -> tuple[float, ...]:
    top = max(scores)  # It is subtracted so that nothing overflows.
    odds = [math.exp(score - top) for score in scores]
    total = sum(odds)
    return tuple(each / total for each in odds)
