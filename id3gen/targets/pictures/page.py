"""The context of the HTML page: its summary, its table of rules and its tree.

`figures.whole` has the sums of all training rows, and is empty if the model has none. A rule
is *flagged* if a policy, such as a budget, gives it the positive class.
"""

from functools import partial
from typing import NamedTuple, cast

from id3gen.errors import counted
from id3gen.model.model import Model
from id3gen.model.objectives import Amounts, Classes, Quality
from id3gen.options import Style
from id3gen.targets.pictures import display, form
from id3gen.targets.pictures.colours import NEUTRAL, colours
from id3gen.targets.pictures.diagrams import PictureNode, tree_nodes
from id3gen.targets.pictures.drawing import draw
from id3gen.targets.target import Context, Validation
from id3gen.targets.text import rules
from id3gen.targets.text.figures import Figures, has_rows
from id3gen.targets.text.points import PointsTable, require_readable
from id3gen.targets.text.rules import WordedRule


def context(model: Model, validation: Validation) -> Context:
    require_readable(model)
    model = display.with_displayed_numbers(model)
    rules_context = rules.context(model, Style(), validation.held_out)
    figures, points = rules_context["figures"], rules_context["points"]
    quality = validation.cross_validated or model.training_quality
    drawing = None
    if model.shape == "tree" and model.columns:
        drawing = draw(model, [_for_page(model, node) for node in tree_nodes(model)])
    return rules_context | {
        "amount": partial(display.amount_text, model.results[0].objective),
        "colours": colours(model),
        "validation": validation,
        "quality": quality,
        "costs": _cost_of_mistakes(model, quality) if quality else None,
        "table": RuleTable(rules_context["items"], figures, points),
        "drawing": drawing,
        "fields": form.fields_of(model),
        "data": form.script_data(model, figures, points),
    }


def _cost_of_mistakes(model: Model, quality: Quality) -> tuple[float, float] | None:
    """Return what the model's mistakes cost, and what one answer for all rows would.

    It is None unless the classes have costs. `caught` is the share of a class's rows that
    are given that class.
    """
    objective, rows_by_class = model.objective, model.training.sums
    if not (isinstance(objective, Classes) and objective.costs):
        return None
    by_class = zip(rows_by_class, objective.costs, quality.caught)
    cost = 0.0
    for rows, cost_of_a_miss, caught in by_class:
        cost += rows * (1 - (caught or 0)) * cost_of_a_miss
    return cost, objective.least_loss(rows_by_class)


def _for_page(model: Model, node: PictureNode) -> PictureNode:
    """Return the node with a leaf's amount in the table's units, or with a split's rows."""
    if node.rule:
        caption = ", ".join(display.result_texts(model, node.rule.label))
        # The page knows a written rule by its sheet row alone, which is its last remark.
        remarks = node.remarks[-1:] if node.rule.source_row else node.remarks
        return node._replace(caption=caption, remarks=remarks)
    stats = model.nodes[node.id].stats
    if stats and not node.remarks:
        return node._replace(remarks=[counted(stats.rows, "row")])
    return node


class RuleRow(NamedTuple):
    item: WordedRule
    results: list[str]
    colour: str
    value: float | None = None
    """What its bar shows: a chance or an amount."""
    lift: float = 0.0
    is_flagged: bool = False


class RuleTable:
    """The rules with a bar for each. A tree's are ranked, and others keep their order."""

    def __init__(
        self, items: list[WordedRule], figures: Figures, points: PointsTable | None
    ) -> None:
        self._figures, self._points, self._model = figures, points, figures.model
        self._colours = colours(self._model)
        self.rows = [self._row(item) for item in items]
        self.is_ranked = bool(figures.whole) and self._model.shape == "tree"
        if self.is_ranked:
            self.rows.sort(key=_rank, reverse=True)
        self.n_flagged = sum(row.is_flagged for row in self.rows)

        values = [0.0, *(row.value or 0 for row in self.rows)]
        self._lowest = min(values)
        self._highest = max(values) if figures.is_amounts else 1

    def _row(self, item: WordedRule) -> RuleRow:
        """Return a rule's row. It has a bar only if it has training rows, and is in no sum."""
        model, figures, rule = self._model, self._figures, item.rule
        if self._points:
            added = display.points_text(model, self._points, rule, item.score)
            return RuleRow(item, [added], NEUTRAL)
        results = display.result_texts(model, rule.label)
        row = RuleRow(item, results, self._colours.get(rule.label, NEUTRAL))
        if not (figures.whole and has_rows(rule)):
            return row
        if isinstance(rule.label, float):
            return row._replace(value=rule.label)
        flagging = figures.flagging
        is_flagged = bool(flagging and rule.label == model.classes[flagging.positive])
        chance, lift = figures.chance(rule), figures.lift(rule)
        return row._replace(value=chance, lift=lift, is_flagged=is_flagged)

    def bar(self, one_end: float, other_end: float = 0) -> str:
        """Return the CSS for a bar between two values."""
        left, right = sorted((self.position(one_end), self.position(other_end)))
        return f"left:{left:.3g}%;width:{right - left:.3g}%"

    def position(self, value: float) -> float:
        """Return how far along a bar a value is, in percent. The scale always includes 0."""
        return 100 * (value - self._lowest) / (self._highest - self._lowest or 1)

    @property
    def average(self) -> float | None:
        """The whole table's mean amount, or its share of the positive class, if it has either."""
        whole, positive = self._figures.whole, self._figures.positive
        if not whole:
            return None
        if isinstance(self._model.objective, Amounts):
            return self._model.objective.mean(whole)
        return None if positive is None else whole[positive] / sum(whole)

    @property
    def cutoff(self) -> float | None:
        """The chance above which the positive class is the answer, for two unequal costs.

        If a missed positive costs 3 and a false alarm 1, that is 1 / (3 + 1).
        """
        positive = self._figures.positive
        if positive is None or not self._figures.whole:
            return None
        costs = cast(Classes, self._model.objective).costs
        if len(costs) != 2 or costs[0] == costs[1]:
            return None
        return costs[1 - positive] / sum(costs)


def _rank(row: RuleRow) -> tuple[bool, bool, float, float]:
    """Return a key that is largest for flagged rules, then for high values, then for many rows."""
    if row.value is None:
        return False, False, 0, 0
    return True, row.is_flagged, row.value, row.item.rule.rows
