"""A sum as a points table, in which a reader keeps one total and then looks up the answer.

Start from -30, and add the points of each line that fits.
Then churn = leaves if the total >= 0, and otherwise stays.
The chance of leaves is 1 / (1 + exp(-total / 10)).

A *line* is one rule, whose label is its points. The total over the *divisor* is a score, which
the *link* turns into an amount or a chance. With a negative divisor, points count toward the
first class and not the second.
"""

import math
from functools import cached_property
from typing import cast

from id3gen.errors import Id3genError
from id3gen.model.cells import number_text
from id3gen.model.model import Model, Rule
from id3gen.model.objectives import Label
from id3gen.targets.text.words import word

# Past this, a learned or imported sum is for a machine to run, and not for a person to check.
_MOST_LINES = 1_000

_FORMULAS = {
    "identity": "the {}",
    "exponential": "exp({})",
    "logistic": "1 / (1 + exp(-{}))",
    "softmax": "exp({}) over the sum of them all",
}


def require_readable(model: Model) -> None:
    """Refuse a sum that has too many lines to read."""
    if not model.sum or model.method == "table":
        return
    lines = sum(node.answer is not None for node in model.every_node())
    if lines > _MOST_LINES:
        raise Id3genError(
            f"Nobody can read {lines:,} lines of points, so the rules and the page stop at"
            f" {_MOST_LINES:,}. These targets work: python and every other language, sql,"
            " pmml and cases. id3gen.distil makes one tree that imitates it."
        )


class PointsTable:
    """The numbers and formulas that say how a sum's points give its answer."""

    def __init__(self, model: Model) -> None:
        assert model.sum is not None
        self._model, self._sum = model, model.sum
        # A learned sum of amounts adds whole tenths, say, which read better as decimals.
        is_learned_amount = model.method == "pruned" and not model.classes
        self.unit = model.sum.divisor if is_learned_amount else 1.0
        """What the model's points are divided by to give the table's."""
        self.starts = [base / self.unit for base in model.sum.base]
        self.divisor = abs(model.sum.divisor / self.unit)
        self.has_several_totals = len(self.starts) > 1
        is_plain = model.sum.link == "identity" and self.divisor == 1
        self.total_is_the_amount = is_plain and not model.classes

    def line(self, rule: Rule, class_index: int) -> str:
        """Write what a line adds, and to which class's total if there are several."""
        if not isinstance(rule.label, float):
            return word(None)
        sign = "+" if rule.label > 0 else ""
        points = sign + word(rule.label / self.unit)
        if self.has_several_totals:
            return f"{points} for {word(self._model.classes[class_index])}"
        return points

    @property
    def formula(self) -> str:
        """What turns a total into the amount, or into a class's chance."""
        return _FORMULAS[self._sum.link].format(self._divided_total)

    @property
    def compared(self) -> str:
        """The words for what is compared with the cutoff: `total`, or as in `total / 10`.

        Division can round two fractional totals to one score, so the reader must divide too.
        """
        return "total" if self.is_whole else self._divided_total

    @property
    def _divided_total(self) -> str:
        return "total" if self.divisor == 1 else f"total / {number_text(self.divisor)}"

    @cached_property
    def is_whole(self) -> bool:
        """Whether every start and all points are whole numbers."""
        answers = (node.answer for node in self._model.every_node() if node.answer)
        return all(cast(float, points) % 1 == 0 for points in (*self.starts, *answers))

    @property
    def two_classes(self) -> tuple[Label, Label]:
        """The class that points count toward, and the other one."""
        first, second = self._model.classes
        return (first, second) if self._sum.divisor < 0 else (second, first)

    @property
    def cutoff(self) -> tuple[str, float]:
        """The test that a total must pass to give the class that points count toward.

        It is a sign and a limit, such as `(">=", 0)`. The model's own cutoff is on the score.
        For whole points with a divisor, it is restated as the lowest whole total that passes.
        """
        limit, is_inclusive = self._sum.cutoff, self._sum.is_inclusive
        if self._sum.divisor < 0:
            # Unlike `-limit`, this does not turn 0.0 into -0.0.
            limit, is_inclusive = 0 - limit, not is_inclusive
        if not self.is_whole or self.divisor == 1:
            return ">=" if is_inclusive else ">", limit

        total = float(round(limit * self.divisor))
        score = total / self.divisor
        is_enough = score >= limit if is_inclusive else score > limit
        return ">=", total if is_enough else total + 1

    def scale(self) -> list[tuple[float, float]]:
        """Return a few (total, chance) pairs at round values, for a sum of two classes."""
        if self._sum.link != "logistic":
            chances = (0, 0.25, 0.5, 0.75, 1)  # The score is itself the chance.
            return [(chance * self.divisor, chance) for chance in chances]
        scores = (-3, -2, -1, 0, 1, 2, 3)
        return [(score * self.divisor, 1 / (1 + math.exp(-score))) for score in scores]
