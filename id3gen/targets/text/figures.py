"""The figures beside a rule: what was counted, and then what to expect of new rows.

    5 of 15 bad; expect 48% (15% to 71%); lift 1.1; thin

Here a *rate* is a class's share of the counted rows, which a GROUP BY would find, and a
*chance* is the model's estimate. Only a pruned tree has chances that differ from its rates.

A rule's *sums* are its rows' weight in each class, or for amounts their weight, total and
squared distances from the mean. *Lift* is its rate over the whole table's. A *thin* rule has
few rows, and a *fallback* has none, so it borrows its figures. The *positive* class is the one
of interest, such as `bad`. A rule is *flagged* if a policy, such as a budget, gives it that.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import cast

from id3gen.errors import counted, percent
from id3gen.model.cells import is_number
from id3gen.model.flagging import Flagging
from id3gen.model.model import Model, Rule
from id3gen.model.objectives import Answer, Classes, Objective, Sums, rate_range
from id3gen.model.parts import Stats
from id3gen.targets.text.words import name, word

# A range of so many standard errors each way holds the true rate 95% of the time.
_STANDARD_ERRORS = 1.96
# The usual rule of thumb for a sample that is too small to lean on.
_THIN_ROWS = 30


def rounded(number: float, digits: int = 3) -> str:
    """Write a number to so many significant digits, as in `1,240` or `0.0831`."""
    near = float(f"{number:.{digits}g}")
    return f"{near:,.0f}" if 1000 <= abs(near) < 1e15 else f"{near:g}"


def deviation(sums: Sums) -> float:
    """Return the standard deviation of a node's amounts."""
    weight, _, squared_distances = sums
    return math.sqrt(squared_distances / weight)


def count_text(rows: float) -> str:
    """Write a number of rows without its noun, as in `1,200` or `2.5`."""
    return counted(rows, "row").split()[0]


def _lift_text(lift: float) -> str:
    """Write a lift as `2.4`, `0.45` or `0.03`."""
    if lift >= 0.95:
        return f"{lift:,.1f}"
    return rounded(lift, digits=2 if lift >= 0.1 else 1)


def _estimate_text(chance: float) -> str:
    """Write a whole percentage, except near 0% and 100%, where tenths matter."""
    return percent(round(chance, 2) if 0.095 < chance < 0.985 else chance)


def positive_class(model: Model) -> int | None:
    """Return the index of the positive class, or None if the model has no such class."""
    sums = model.training.sums
    if not model.classes or not (sums or model.sum):
        return None
    return cast(Classes, model.objective).positive_for(sums)


def is_weighted(model: Model) -> bool:
    """Return whether some rows weigh more than others in the model's figures."""
    # Weights average 1, so the sums of a single leaf cannot show them.
    if not model.columns:
        return "weight" in model.recipe.flags
    nodes = model.parts[0].nodes
    return _has_weights(model.objective, (node.stats for node in nodes if node.stats))


def _has_weights(objective: Objective, groups: Iterable[Stats]) -> bool:
    """Return whether some group's weight differs from its number of rows."""
    return any(
        not math.isclose(objective.weight(group.sums), group.rows, rel_tol=1e-6)
        for group in groups
        if group.sums
    )


def has_rows(rule: Rule) -> bool:
    """Return whether training rows reached the rule, so that its figures are its own."""
    return bool(rule.sums) and not rule.is_fallback


def pooled_rule(model: Model, label: Answer | None, rules: Sequence[Rule]) -> Rule:
    """Return one rule with the rows of several, under the number of the first.

    Its chances are the mean of theirs, by weight. In a trained model, it is a fallback if it
    has an answer but none of the rules has rows.
    """
    number = rules[0].number if rules else 0
    rules = list(filter(has_rows, rules))
    rows = sum(rule.rows for rule in rules)
    sums = model.objective.pooled(rule.sums for rule in rules)
    # Each rule's chances times its weight, as [rule][class].
    weighted = [[chance * sum(r.sums) for chance in r.probabilities] for r in rules]
    chances = tuple(sum(of_class) / sum(sums) for of_class in zip(*weighted))
    is_fallback = bool(model.n_rows) and not rules and label is not None
    return Rule(number, label, rows, sums, chances, None, is_fallback, source_row=0)


class Figures:
    """The figures of one model's rules, as numbers, as a phrase and as a table's cells."""

    def __init__(self, model: Model, tested: Mapping[int, Stats] | None = None) -> None:
        """`tested` has the rows of a test table that each rule took, by its number."""
        self.model = model
        self._tested = tested or {}
        self.whole: Sums = () if model.sum else model.expected.sums
        """The sums of all training rows, or none if the rules have no sums."""
        self.is_amounts = not model.results[0].objective.labels
        self.is_weighted = bool(self.whole) and is_weighted(model)
        self.positive = positive_class(model)

        is_pruned = model.method == "pruned" and bool(self.whole)
        self.has_estimates = is_pruned and not self.is_amounts
        # An imitation's rows are not a sample of true outcomes, so luck plays no part.
        is_sample = is_pruned and not model.recipe.imitates
        self.has_ranges = is_sample and not self.is_amounts
        self.thin_rows = round(_THIN_ROWS * model.recipe.overcount) if is_sample else 0

        self.flagging = None
        if self.has_estimates and cast(Classes, model.objective).has_policy:
            self.flagging = Flagging(model)

    def class_index(self, rule: Rule) -> int:
        """Return the class whose rate a rule gives: the positive one, or else its own."""
        if self.positive is None:
            return self.model.classes.index(rule.label)
        return self.positive

    def rate(self, rule: Rule) -> float:
        return rule.sums[self.class_index(rule)] / sum(rule.sums)

    def chance(self, rule: Rule) -> float:
        if self.has_estimates:
            return rule.probabilities[self.class_index(rule)]
        return self.rate(rule)

    def range(self, rule: Rule) -> tuple[float, float]:
        """Return the 95% range of a rule's true rate.

        It spans Wilson's intervals around both its chance and its counted rate. Rows that
        are repeated or unequal in weight count for less, by the factor `overcount`.
        """
        lower, higher = sorted((self.chance(rule), self.rate(rule)))
        effective_rows = rule.rows / self.model.recipe.overcount
        low, _ = rate_range(lower, effective_rows, _STANDARD_ERRORS)
        _, high = rate_range(higher, effective_rows, _STANDARD_ERRORS)
        return low, high

    def lift(self, rule: Rule) -> float:
        """Return the rule's counted rate as a multiple of the whole table's."""
        sums = self.model.training.sums
        overall = sums[self.class_index(rule)] / sum(sums)
        return self.rate(rule) / overall if overall else 0.0

    def is_thin(self, rule: Rule) -> bool:
        return rule.rows < self.thin_rows and has_rows(rule)

    @property
    def flagged(self) -> float:
        """The share of the training rows that get the positive class."""
        return Flagging(self.model).flagged_share

    def why_not_flagged(self, rule: Rule) -> str:
        if self.flagging and has_rows(rule):
            return self.flagging.why_not_flagged(rule)
        return ""

    def phrase(self, rule: Rule) -> str:
        """Return a rule's figures as one text, such as `5 of 15 bad; lift 1.1; test: 3 of 9`."""
        pieces = self._training_pieces(rule)
        if self._tested and rule.label is not None:
            pieces.append(f"test: {self._test_text(rule)}")
        return "; ".join(pieces)

    def _training_pieces(self, rule: Rule) -> list[str]:
        """Return the pieces of the phrase, such as `5 of 15 bad`, `expect 48%` and `thin`."""
        if rule.source_row:
            return [f"sheet row {rule.source_row}"]
        if rule.is_fallback:
            return ["fallback", "no rows"]
        rows = counted(rule.rows, "row")
        if not (self.whole and rule.sums):
            return [rows] if rule.rows and self.model.n_rows else []

        if self.is_amounts:
            pieces = [rows, *self._spread(rule, "standard deviation")]
        elif self.model.method == "classic" and self._is_pure(rule):
            pieces = [rows]
            if rule.rows != 1:
                pieces.append(f"all {self._class_text(rule.label)}")
        else:
            pieces = [self._count(rule)]
            if self.has_estimates:
                pieces.append(f"expect {self._estimate(rule)}")
            has_splits = bool(self.model.columns)
            if has_splits:
                pieces.append(f"lift {_lift_text(self.lift(rule))}")
        return [*pieces, "thin"] if self.is_thin(rule) else pieces

    def brief_phrase(self, rule: Rule) -> str:
        """Return the figures that fit in a picture, which has no range, lift or test."""
        if rule.source_row or not (self.whole and has_rows(rule)):
            return "; ".join(self._training_pieces(rule))
        rows = counted(rule.rows, "row")
        if self.is_amounts:
            return "; ".join([rows, *self._spread(rule, "SD")])
        if self.has_estimates:
            return f"{self._count(rule)}; expect {_estimate_text(self.chance(rule))}"
        return rows if self._is_pure(rule) else self._count(rule)

    def _is_pure(self, rule: Rule) -> bool:
        """Return whether all of the rule's rows have the class that it gives."""
        return rule.sums[self.model.classes.index(rule.label)] == sum(rule.sums)

    def _count(self, rule: Rule) -> str:
        """Write `5 of 15 bad`, or if rows have weights, `15 rows, 33% bad by weight`."""
        index = self.class_index(rule)
        label = self._class_text(self.model.classes[index])
        if self.is_weighted:
            rate = percent(self.rate(rule))
            return f"{counted(rule.rows, 'row')}, {rate} {label} by weight"
        return f"{count_text(rule.sums[index])} of {count_text(rule.rows)} {label}"

    def _class_text(self, label: Answer | None) -> str:
        """Write a class as `bad`, or if it is a number or a boolean, as `with churn = 1`."""
        if isinstance(label, str) and not is_number(label):
            return word(label)
        return f"with {name(self.model.label)} = {word(label)}"

    def _estimate(self, rule: Rule) -> str:
        """Write a rule's chance, with any range, as in `48% (15% to 71%)`."""
        chance = _estimate_text(self.chance(rule))
        if not self.has_ranges:
            return chance
        low, high = map(_estimate_text, self.range(rule))
        return f"{chance} ({low} to {high})"

    def _spread(self, rule: Rule, heading: str) -> list[str]:
        """Write the mean if it is not the answer, and the deviation if it is not 0."""
        pieces = []
        if mean := self._other_mean(rule):
            pieces.append(f"mean {mean}")
        if spread := deviation(rule.sums):
            pieces.append(f"{heading} {rounded(spread)}")
        return pieces

    def _other_mean(self, rule: Rule) -> str:
        """Write the mean of a rule's rows, or "" if that is the rule's answer anyway."""
        mean = cast(float, self.model.objective.answer(rule.sums))
        is_answer = math.isclose(mean, cast(float, rule.label), rel_tol=1e-6)
        return "" if is_answer else rounded(mean, 4)

    def _test_text(self, rule: Rule) -> str:
        """Write how a rule did on the test table, as in `3 of 9` or `9 rows, mean 4.2`."""
        rows, sums, _ = self._tested.get(rule.number, Stats(0))
        if not rows or rule.label is None:
            return counted(rows, "row")
        if self.is_amounts:
            weight, total, _ = sums
            return f"{counted(rows, 'row')}, mean {rounded(total / weight, 4)}"
        of_class = sums[self.class_index(rule)]
        if self._is_test_weighted:
            return f"{counted(rows, 'row')}, {percent(of_class / sum(sums))} by weight"
        return f"{count_text(of_class)} of {count_text(rows)}"

    @cached_property
    def _is_test_weighted(self) -> bool:
        return _has_weights(self.model.objective, self._tested.values())

    @cached_property
    def headings(self) -> list[str]:
        """The columns of figures in a table of the rules."""
        headings = ["Sheet row"] if self.model.method == "table" else []
        if self.whole and self.is_amounts:
            rules = filter(has_rows, self.model.rules.values())
            means = ["Mean"] if any(map(self._other_mean, rules)) else []
            headings += ["Rows", *means, "Standard deviation"]
        elif self.has_estimates:
            headings += ["Counted", "Lift", "Expect"]
        elif self.whole:
            headings += ["Counted", "Lift"]
        elif self.model.n_rows:
            headings.append("Rows")
        if self._tested:
            headings.append("Test")
        if self.flagging and any(map(self.why_not_flagged, self.model.rules.values())):
            headings.append("Why not flagged")
        return headings

    def cells(self, rule: Rule) -> dict[str, str]:
        """Return a rule's cells in a table of the rules, as a text for each of `headings`."""
        cells = {"Sheet row": str(rule.source_row or ""), "Rows": count_text(rule.rows)}
        if self._tested:
            cells["Test"] = self._test_text(rule)
        if rule.is_fallback:
            cells["Rows"] = cells["Counted"] = "0 (fallback)"
        elif self.whole and rule.sums and self.is_amounts:
            cells["Rows"] += " (thin)" if self.is_thin(rule) else ""
            cells["Mean"] = self._other_mean(rule) or word(rule.label)
            cells["Standard deviation"] = rounded(deviation(rule.sums))
        elif self.whole and rule.sums:
            remarks = [] if self.is_weighted else [percent(self.rate(rule))]
            if self.is_thin(rule):
                remarks.append("thin")
            aside = f" ({', '.join(remarks)})" if remarks else ""
            cells["Counted"] = self._count(rule) + aside
            cells["Expect"] = self._estimate(rule)
            cells["Lift"] = _lift_text(self.lift(rule))
            cells["Why not flagged"] = self.why_not_flagged(rule)
        return {heading: cells.get(heading, "") for heading in self.headings}
