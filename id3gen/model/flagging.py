"""Which rules a budget (--max-share) or a precision (--min-precision) may flag, and why.

A rule is *flagged* if its answer is the positive class. A *rate* is that class's share of
the counted rows, by weight, and a *chance* is the estimate for new rows. A rule's `sums`
are the weight of each class among its rows, and the *budget* is the most weight that may
be flagged.

Whoever recounts the rows must find that a flagged rule has a higher rate than the whole
table, and that no unflagged sibling has a higher rate still. The learner holds a tree to
that, and the rules explain it.
"""

from collections.abc import Collection, Iterator
from functools import cached_property
from typing import cast

from id3gen.errors import percent
from id3gen.model.model import Model, Rule
from id3gen.model.objectives import Classes, Sums, rate_range

# A rule's chance must clear --min-precision by this many standard errors, since the best
# of many rules looks better than it is.
_PRECISION_MARGIN = 1.0
# A chance must be this many times the table's rate, or the two would be printed alike.
_CLEARLY_ABOVE = 1.02
# Round thresholds leave a little of any budget. More than this share needs explaining.
NOTABLY_UNSPENT = 0.05
# Weights are floats, so two figures that should be equal may differ by this factor.
_ROUNDING = 1 + 1e-9


class Flagging:
    """The flagged rules of a tree, and the limits that they are held to."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._classes = cast(Classes, model.objective)
        self.positive = self._classes.positive_for(model.training.sums) or 0
        """The index of the positive class."""
        self.rules = {
            leaf: rule
            for leaf, rule in model.rules.items()
            if rule.sums and not rule.is_fallback
        }
        """The rules that training rows reached, by their leaf's index."""

        label = model.classes[self.positive]
        self.flagged = {leaf for leaf, r in self.rules.items() if r.label == label}
        self.flagged_weight = sum(sum(self.rules[leaf].sums) for leaf in self.flagged)

        self._total_weight = sum(model.training.sums)
        self.table_rate = self.rate(model.training.sums)
        self.least_chance = self.table_rate * _CLEARLY_ABOVE
        self.budget = (self._classes.max_share or 1) * self._total_weight * _ROUNDING
        """The most weight that may be flagged."""

    @property
    def flagged_share(self) -> float:
        return self.flagged_weight / self._total_weight

    def rate(self, sums: Sums) -> float:
        return sums[self.positive] / sum(sums)

    def chance(self, rule: Rule) -> float:
        return rule.probabilities[self.positive]

    def is_risky(self, rule: Rule) -> bool:
        """Return whether a rule's rate and its chance are both above the table's rate."""
        is_counted_higher = self.rate(rule.sums) > self.table_rate
        return is_counted_higher and self.chance(rule) > self.least_chance

    def meets_precision(self, rule: Rule) -> bool:
        return self.sure_precision(rule) >= (self._classes.min_precision or 0)

    def sure_precision(self, rule: Rule) -> float:
        """Return the lower confidence limit of a rule's chance."""
        # Repeated or unequally weighted rows are worth fewer independent ones.
        effective_rows = rule.rows / self._model.recipe.overcount
        lowest, _ = rate_range(self.chance(rule), effective_rows, _PRECISION_MARGIN)
        return lowest

    def safer_sides(self, flagged: Collection[int]) -> Iterator[tuple[int, int]]:
        """Yield the pairs of sibling nodes in which the one of lower rate is flagged.

        `flagged` has the indexes of the flagged leaves. In each pair of indexes, all
        leaves under the first node are flagged, and none under the second.
        """
        nodes = self._model.nodes
        rates = {i: self.rate(n.stats.sums) for i, n in enumerate(nodes) if n.stats}
        wholly_flagged = set(flagged)
        unflagged = set(self.rules) - wholly_flagged
        # Children come after their parents, so this goes from the leaves up.
        for index in reversed(rates):
            children = {child for child in nodes[index].children if child in rates}
            if children and children <= wholly_flagged:
                wholly_flagged.add(index)
            elif children and children <= unflagged:
                unflagged.add(index)
            for flagged_child in children & wholly_flagged:
                for unflagged_child in children & unflagged:
                    if rates[flagged_child] * _ROUNDING < rates[unflagged_child]:
                        yield flagged_child, unflagged_child

    def leaves_under(self, index: int) -> Iterator[int]:
        """Yield the leaves with rows at or below a node."""
        pending = [index]
        while pending:
            index = pending.pop()
            pending += self._model.nodes[index].children
            if index in self.rules:
                yield index

    def unjustified(self) -> set[int]:
        """Return the flagged leaves that are not risky, or are in a safer sibling."""
        found = {leaf for leaf in self.flagged if not self.is_risky(self.rules[leaf])}
        for safer, _ in self.safer_sides(self.flagged):
            found.update(self.leaves_under(safer))
        return found

    def why_not_flagged(self, rule: Rule) -> str:
        """Return why a rule with a rate above the table's is not flagged, or else ""."""
        rate, precision = self.rate(rule.sums), self._classes.min_precision
        if rule.label == self._model.classes[self.positive] or rate <= self.table_rate:
            return ""
        if not self.is_risky(rule):
            return "its expected rate is about the table's, or lower"
        if precision and rate < precision:
            return f"its counted rate is under {percent(precision)}"
        has_budget = self._classes.max_share is not None
        if precision and not (has_budget and self.meets_precision(rule)):
            return f"too few rows to be sure of {percent(precision)}"
        if self.flagged and self.chance(rule) < self._lowest_flagged_chance:
            return "the budget went to rules with a higher expected rate"
        if sum(rule.sums) > self.budget - self.flagged_weight:
            return "too many rows for what is left of the budget"
        if self._model.monotone:
            return "it would break the order that --monotone asks for"
        return "other rules came first when the budget was filled"

    @cached_property
    def _lowest_flagged_chance(self) -> float:
        return min(self.chance(self.rules[leaf]) for leaf in self.flagged)

    def why_unspent(self) -> str:
        """Return why a notable part of the budget is left, or "" if none is."""
        is_spent = self.flagged_weight >= (1 - NOTABLY_UNSPENT) * self.budget
        if not self._classes.max_share or is_spent:
            return ""
        others = (r for leaf, r in self.rules.items() if leaf not in self.flagged)
        risky = list(filter(self.is_risky, others))
        if not risky:
            return "no unflagged rule is riskier than the whole table"
        precision = self._classes.min_precision
        if precision and not any(map(self.meets_precision, risky)):
            return f"no unflagged rule is sure of {percent(precision)}"
        return "the next riskiest group of rows would not fit"
