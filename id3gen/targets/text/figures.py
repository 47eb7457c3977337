"""What training says of a rule: its rows, and a rate with its lift or a spread."""

import math
from collections import Counter
from collections.abc import Sequence

from id3gen.errors import counted
from id3gen.model.objectives import Amounts, Answer, Classes, Sums
from id3gen.model.tree import Model, Rule
from id3gen.targets.text.words import percent, word


def rounded(number: float, digits: int = 3) -> str:
    """To so many significant digits, with thousands parted: `1,240`, `0.0831`."""
    near = float(f"{number:.{digits}g}")
    return f"{near:,.0f}" if 1000 <= abs(near) < 1e15 else f"{near:g}"


def times(lift: float) -> str:
    return f"{lift:,.1f}" if lift >= 0.95 else rounded(lift, 2 if lift >= 0.1 else 1)


def deviation(sums: Sums) -> float:
    """The standard deviation of a node's amounts."""
    return math.sqrt(sums[2] / sums[0])


def pooled(model: Model, label: Answer | None, rules: Sequence[Rule]) -> Rule:
    """One rule with the rows of several."""
    sums = tuple(map(math.fsum, zip(*(rule.sums for rule in rules))))
    if sums and isinstance(objective := model.objective, Amounts):
        mean = objective.mean(sums)
        sums = (*sums[:2], sum(objective.loss(rule.sums, mean) for rule in rules))
    rows = sum(rule.rows for rule in rules)
    return Rule(0, label, rows, sums, (), None, bool(model.n_rows and not rules), 0)


def positive_class(model: Model) -> int | None:
    """The place of the class that every rule gives a rate for, if there is one."""
    objective, root = model.objective, model.nodes[0].stats
    if not isinstance(objective, Classes) or not root:
        return None
    if objective.positive is None and len(root.sums) == 2:
        return int(root.sums[1] <= root.sums[0])
    return objective.positive


class Figures:
    """The figures of one model's rules. Rates are those of the training rows."""

    def __init__(self, model: Model) -> None:
        self.model = model
        root = model.nodes[0].stats
        self.whole: Sums = root.sums if root else ()
        self.is_amounts = isinstance(model.objective, Amounts)
        self.positive = positive_class(model)
        self._parts = Counter(rule.source_row for rule in model.rules.values())
        self._part: dict[int, int] = {}
        seen: Counter[int] = Counter()
        for rule in model.rules.values():
            seen[rule.source_row] += 1
            self._part[rule.number] = seen[rule.source_row]

    @property
    def is_weighted(self) -> bool:
        weight = self.model.objective.weight(self.whole) if self.whole else 0
        return not math.isclose(weight, self.model.n_rows)

    def place(self, rule: Rule) -> int:
        """The class whose rate the rule gives: the positive one, or else its own."""
        if self.positive is None:
            return self.model.classes.index(rule.label)
        return self.positive

    def rate(self, rule: Rule) -> float:
        return rule.sums[self.place(rule)] / sum(rule.sums)

    def lift(self, rule: Rule) -> float:
        overall = self.whole[self.place(rule)] / sum(self.whole)
        return self.rate(rule) / overall if overall else 0.0

    def source(self, rule: Rule) -> str:
        """Its row in a written table, which may have become several rules."""
        if (parts := self._parts[rule.source_row]) == 1:
            return str(rule.source_row)
        return f"{rule.source_row}, part {self._part[rule.number]} of {parts}"

    def phrase(self, rule: Rule, is_brief: bool = False) -> str:
        """`1,036 rows; 69.2% are Yes, 2.6 times the average`. Empty if nothing is known."""
        if rule.source_row:
            return f"sheet row {self.source(rule)}"
        if rule.is_fallback:
            return "fallback; no rows"
        if not rule.sums:
            return ""
        rows = counted(rule.rows, "row")
        if self.is_amounts:
            spread = "SD" if is_brief else "standard deviation"
            return (
                f"{rows}; {spread} {rounded(deviation(rule.sums))}"
                if rule.sums[2]
                else rows
            )
        if is_brief and rule.sums[self.model.classes.index(rule.label)] == sum(
            rule.sums
        ):
            return rows
        rate = self.rate(rule)
        text = (
            f"{rows}; {percent(rate)} are {word(self.model.classes[self.place(rule)])}"
        )
        if not is_brief and rate and rule.sums != self.whole:
            return f"{text}, {times(self.lift(rule))} times the average"
        return text

    @property
    def headings(self) -> list[str]:
        """The same figures as the columns of a table."""
        if not self.whole:
            return ["Sheet row"] if any(self._parts) else []
        if self.is_amounts:
            return ["Rows", "Standard deviation"]
        if self.positive is None:
            return ["Rows", "Rate of that class", "Lift"]
        return ["Rows", f"Rate of {word(self.model.classes[self.positive])}", "Lift"]

    def cells(self, rule: Rule) -> list[str]:
        if not self.whole:
            return [self.source(rule)] if rule.source_row else [""] * any(self._parts)
        if rule.is_fallback or not rule.sums:
            return ["0 (fallback)", *[""] * (len(self.headings) - 1)]
        rows = counted(rule.rows, "row").split()[0]
        if self.is_amounts:
            return [rows, rounded(deviation(rule.sums))]
        return [rows, percent(self.rate(rule)), times(self.lift(rule))]

    def overview(self) -> list[str]:
        """Sentences on the whole table, which the rules' figures are set against."""
        objective, whole = self.model.objective, self.whole
        if not whole:
            return []
        texts = []
        if isinstance(objective, Amounts):
            mean, spread = rounded(objective.mean(whole), 4), rounded(deviation(whole))
            texts.append(
                f"The mean of all rows is {mean}, with standard deviation {spread}."
            )
        else:
            if self.positive is not None:
                rate = percent(whole[self.positive] / sum(whole))
                texts.append(
                    f"Of all rows, {rate} are {word(objective.labels[self.positive])}."
                )
            texts += self._costs(objective)
        return texts + ["Rows are weighted in all but the counts."] * self.is_weighted

    def _costs(self, objective: Classes) -> list[str]:
        """Why a rule may give a class that most of its rows do not have."""
        if len(set(costs := objective.costs)) < 2:
            return []
        if len(costs) > 2:
            return [
                "Some classes cost more to miss, so a rule may give one that is not its commonest."
            ]
        dear = word(objective.labels[costs.index(max(costs))])
        ratio, least = rounded(max(costs) / min(costs)), percent(
            min(costs) / sum(costs)
        )
        return [
            f"Missing a {dear} costs {ratio} times a false one, so {dear} is the answer from a chance of {least} up."
        ]
