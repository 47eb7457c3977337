"""What is known of a rule: its rows, a chance with its range and lift, or a spread."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import cast

from id3gen.errors import counted, percent
from id3gen.model.cells import is_number
from id3gen.model.model import Model, Rule
from id3gen.model.objectives import Amounts, Answer, Classes, Sums, rate_range
from id3gen.model.parts import Stats
from id3gen.targets.text.words import name, word

_Z = 1.96
_THIN_ROWS = 30


def rounded(number: float, digits: int = 3) -> str:
    """To so many significant digits, with thousands parted: `1,240`, `0.0831`."""
    near = float(f"{number:.{digits}g}")
    return f"{near:,.0f}" if 1000 <= abs(near) < 1e15 else f"{near:g}"


def times(lift: float) -> str:
    return f"{lift:,.1f}" if lift >= 0.95 else rounded(lift, 2 if lift >= 0.1 else 1)


def deviation(sums: Sums) -> float:
    """The standard deviation of a node's amounts."""
    return math.sqrt(sums[2] / sums[0])


def _coarse(share: float) -> str:
    """Whole percents, but for those near none or all."""
    return percent(round(share, 2) if 0.095 < share < 0.985 else share)


def positive_class(model: Model) -> int | None:
    """The place of the class that every rule gives a rate for, if there is one."""
    sums = () if model.sum else model.training.sums
    if not model.classes or not (sums or model.sum):
        return None
    return cast(Classes, model.objective).positive_for(sums)


def is_weighted(model: Model) -> bool:
    """Whether some rows weigh more than others in its figures."""
    # Weights average 1, so the sums of a single leaf cannot show them.
    if not model.columns:
        return "weight" in model.recipe.flags
    found = (node.stats for node in model.parts[0].nodes if node.stats)
    return any(
        not math.isclose(model.objective.weight(stats.sums), stats.rows, rel_tol=1e-6)
        for stats in found
        if stats.sums
    )


def pooled_rule(model: Model, label: Answer | None, rules: Sequence[Rule]) -> Rule:
    """Return one rule with the rows of several, under the number of the first."""
    number = rules[0].number if rules else 0
    rules = [rule for rule in rules if rule.sums and not rule.is_fallback]
    rows = sum(rule.rows for rule in rules)
    sums = model.objective.pooled(rule.sums for rule in rules)
    expected = ([c * sum(r.sums) for c in r.probabilities] for r in rules)
    chances = tuple(sum(own) / sum(sums) for own in zip(*expected))
    is_fallback = bool(model.n_rows) and not rules and label is not None
    return Rule(number, label, rows, sums, chances, None, is_fallback, 0)


class Figures:
    """The figures of one model's rules."""

    def __init__(self, model: Model, tested: Mapping[int, Stats] | None = None) -> None:
        """`tested` has the rows of a test table that each rule took, by its number."""
        self.model = model
        self.whole: Sums = () if model.sum else model.expected.sums
        self.is_amounts = isinstance(model.results[0].objective, Amounts)
        self.is_weighted = bool(self.whole) and is_weighted(model)
        self.positive = positive_class(model)
        self.is_sample = model.method == "pruned" and bool(self.whole)
        """Whether its rates are chances for new rows, and not the training rows' own."""
        is_sure = not self.is_sample or model.recipe.imitates
        self.has_ranges = not (is_sure or self.is_amounts)
        self.thin_rows = 0 if is_sure else round(_THIN_ROWS * model.recipe.overcount)
        self._tested = tested or {}
        rules = () if model.sum else model.rules.values()
        self._parts = Counter(rule.source_row for rule in rules)
        self._part: dict[int, int] = {}
        seen: Counter[int] = Counter()
        for rule in rules:
            seen[rule.source_row] += 1
            self._part[rule.number] = seen[rule.source_row]

    def place(self, rule: Rule) -> int:
        """The class whose rate the rule gives: the positive one, or else its own."""
        if self.positive is None:
            return self.model.classes.index(rule.label)
        return self.positive

    def rate(self, rule: Rule) -> float:
        if self.is_sample:
            return rule.probabilities[self.place(rule)]
        return rule.sums[self.place(rule)] / sum(rule.sums)

    def range(self, rule: Rule) -> tuple[float, float]:
        """It holds the 95% intervals around both its chance and its training rate."""
        rates = self.rate(rule), rule.sums[self.place(rule)] / sum(rule.sums)
        rows = rule.rows / self.model.recipe.overcount
        return rate_range(min(rates), rows, _Z)[0], rate_range(max(rates), rows, _Z)[1]

    def lift(self, rule: Rule) -> float:
        overall = self.whole[self.place(rule)] / sum(self.whole)
        return self.rate(rule) / overall if overall else 0.0

    def is_thin(self, rule: Rule) -> bool:
        return 0 < rule.rows < self.thin_rows and not rule.is_fallback

    @property
    def flagged(self) -> float:
        """The share of the training rows that get the positive class."""
        label, rules = self.model.classes[self.positive or 0], self.model.rules.values()
        own = (r for r in rules if r.label == label and not r.is_fallback)
        return sum(sum(rule.sums) for rule in own) / sum(self.whole)

    @property
    def has_ties(self) -> bool:
        """Whether rules with the same chances have different answers."""
        pairs = {
            (r.probabilities, r.label) for r in self.model.rules.values() if r.sums
        }
        return len(pairs) > len(dict(pairs))

    def source(self, rule: Rule) -> str:
        """Its row in a written table, which may have become several rules."""
        if (parts := self._parts[rule.source_row]) <= 1:
            return str(rule.source_row)
        return f"{rule.source_row}, part {self._part[rule.number]} of {parts}"

    def phrase(self, rule: Rule, is_brief: bool = False) -> str:
        """`1,036 rows; 69.2% Yes (66% to 72%), 2.6 times the average`, as far as is known.

        The brief form, for pictures, has no range or lift, nor a rate that is certain.
        """
        text = self._trained(rule, is_brief)
        if self._tested and not is_brief and rule.label is not None:
            rows, found = self._test_figures(rule)
            text += f"{'; ' * bool(text)}test: {counted(rows, 'row')}"
            text += found and f", {'mean ' * self.is_amounts}{found}"
        return text

    def _trained(self, rule: Rule, is_brief: bool) -> str:
        if rule.source_row:
            return f"sheet row {self.source(rule)}"
        if rule.is_fallback:
            return "fallback; no rows"
        rows = counted(rule.rows, "row") + ", thin" * self.is_thin(rule)
        if self.model.sum or not rule.sums:
            return rows if rule.rows and self.model.n_rows else ""
        if self.is_amounts:
            spread = "SD" if is_brief else "standard deviation"
            text = f"{rows}; {spread} {rounded(deviation(rule.sums))}"
            return text if rule.sums[2] else rows
        rate, classes = self.rate(rule), self.model.classes
        is_pure = rule.sums[classes.index(rule.label)] == sum(rule.sums)
        if is_pure and is_brief and not self.is_sample:
            return rows
        if is_pure and self.model.method == "classic":
            return rows if rule.rows == 1 else f"{rows}; all {self._named(rule.label)}"
        text = f"{rows}; {percent(rate)} {self._named(classes[self.place(rule)])}"
        text += "" if is_brief else self._range_text(rule)
        if is_brief or not rate or rule.sums == self.whole:
            return text
        lift = times(self.lift(rule))
        return f"{text}, {'about' if lift == '1.0' else lift + ' times'} the average"

    def _range_text(self, rule: Rule) -> str:
        low, high = map(_coarse, self.range(rule))
        return f" ({low} to {high})" * self.has_ranges

    def _test_figures(self, rule: Rule) -> tuple[float, str]:
        """Its rows in the test table, and their rate or mean."""
        rows, sums, _ = self._tested.get(rule.number, Stats(0))
        if not rows or rule.label is None:
            return rows, ""
        if self.is_amounts:
            return rows, rounded(sums[1] / sums[0], 4)
        return rows, percent(sums[self.place(rule)] / sum(sums))

    def _named(self, label: Answer | None) -> str:
        """A number or a truth value says nothing without its column."""
        if isinstance(label, str) and not is_number(label):
            return word(label)
        return f"with {name(self.model.label)} = {word(label)}"

    @cached_property
    def headings(self) -> list[str]:
        """The same figures as the columns of a table."""
        found = ["Rows"] if self.model.n_rows else []
        if self.model.method == "table" and not self.whole:
            found = ["Sheet row"]
        elif self.whole and self.is_amounts:
            found.append("Standard deviation")
        elif self.whole:
            place, classes = self.positive, self.model.classes
            named = "answer" if place is None else word(classes[place])
            found += [f"{'Chance' if self.is_sample else 'Rate'} of {named}", "Lift"]
            found += ["Training rate"] * self.has_ranges
        tested = ["Test rows", "Test mean" if self.is_amounts else "Test rate"]
        return found + tested * bool(self._tested)

    def cells(self, rule: Rule) -> list[str]:
        found = [_number(rule.rows) + " (thin)" * self.is_thin(rule)]
        if self.model.method == "table" and not self.whole:
            found = [self.source(rule) if rule.source_row else ""]
        elif self.whole and (rule.is_fallback or not rule.sums):
            found = ["0 (fallback)"]
        elif self.whole and self.is_amounts:
            found.append(rounded(deviation(rule.sums)))
        elif self.whole:
            rate = percent(self.rate(rule)) + self._range_text(rule)
            own = percent(rule.sums[self.place(rule)] / sum(rule.sums))
            found += [rate, times(self.lift(rule)), own]
        rows, rate = self._test_figures(rule)
        tested = [_number(rows), rate] * bool(self._tested)
        size = len(self.headings) - len(tested)
        return [*found, *[""] * size][:size] + tested


def _number(rows: float) -> str:
    return counted(rows, "row").split()[0]
