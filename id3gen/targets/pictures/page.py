"""What the templates of the HTML page are given: the ranked rules, and the form."""

import math
from collections.abc import Sequence
from dataclasses import asdict, fields
from functools import partial
from typing import Any, NamedTuple, cast

from id3gen.errors import counted
from id3gen.lower.paths import rule_clauses
from id3gen.model.cells import NUMBER_PATTERN
from id3gen.model.column import BLANK, Column, Test
from id3gen.model.conditions import Condition
from id3gen.model.dates import Date
from id3gen.model.model import Model, Rule
from id3gen.model.numbers import Number, NumberFormat
from id3gen.model.objectives import (
    Amounts,
    Answer,
    Classes,
    Objective,
    Quality,
    results_in,
)
from id3gen.options import Style
from id3gen.targets.pictures.diagrams import Shown, colours, shown_nodes
from id3gen.targets.pictures.drawing import draw
from id3gen.targets.target import Context, Validation
from id3gen.targets.text import rules
from id3gen.targets.text.figures import Figures
from id3gen.targets.text.rules import Item
from id3gen.targets.text.wording import Phrasing
from id3gen.targets.text.words import letters, shown

# A longer condition is written out once, and not in each rule that has it.
_LONGEST_CONDITION, _OPENING = 240, 100
# A field with more values than this offers only those that some rule names.
_MOST_CHOICES = 30


def context(model: Model, artifacts: dict[str, str], validation: Validation) -> Context:
    model = model.with_columns(map(_with_units, model.columns))
    listed = rules.context(model, Style(), validation.held_out)
    figures = listed["figures"]
    quality = validation.cross_validated or model.training_quality
    drawing = None
    if model.shape == "tree" and model.columns:
        drawing = draw(model, [_for_page(model, node) for node in shown_nodes(model)])
    return listed | {
        "results_of": partial(_results, model),
        "amount": partial(_amount, model.results[0].objective),
        "colours": colours(model),
        "validation": validation,
        "quality": quality,
        "costs": quality and _cost_of_mistakes(model, quality),
        "ranking": Ranking(listed["items"], figures),
        "drawing": drawing,
        "fields": [_field(c, model.tested.get(c.name, ())) for c in model.inputs],
        "data": _script_data(model, figures),
        "artifacts": artifacts,
    }


class _NumberWithUnit(Number):
    def show(self, value: str | float) -> str:
        plain = super().show(value)
        return (
            self.format.write(float(value))
            if self.format and "e" not in plain
            else plain
        )


def _with_units(column: Column) -> Column:
    """Nothing parses the page, so it can write numbers as the table does."""
    if not isinstance(column, Number):
        return column
    return _NumberWithUnit(**{f.name: getattr(column, f.name) for f in fields(column)})


def _amount(objective: Objective, value: float) -> str:
    """An amount as the table writes it."""
    assert isinstance(objective, Amounts)
    form = objective.format or NumberFormat(thousands=",")
    return (
        shown(value) if "e" in shown(value) else form.write(value, objective.decimals)
    )


def _results(model: Model, answer: Answer | None) -> list[str]:
    """A text for each result, or in a sum for the points."""
    if answer is None:
        return [shown(None)] * len(model.results)
    return [
        (
            _amount(objective, value)
            if isinstance(value, float)
            else "" if value is None else shown(value)
        )
        for (_, objective), value in zip(model.results, results_in(answer))
    ]


def _cost_of_mistakes(model: Model, quality: Quality) -> tuple[float, float] | None:
    """For a model with costs: that of its mistakes, and that of the best single answer's."""
    objective, whole = model.objective, model.training.sums
    if not (isinstance(objective, Classes) and objective.costs):
        return None
    classes = zip(whole, objective.costs, quality.caught)
    cost = sum(rows * price * (1 - (caught or 0)) for rows, price, caught in classes)
    return cost, objective.loss(whole, objective.answer(whole))


def _for_page(model: Model, node: Shown) -> Shown:
    """With amounts as the table writes them, and with the rows of a split."""
    if node.rule:
        return node._replace(caption=", ".join(_results(model, node.rule.label)))
    if stats := model.nodes[node.id].stats:
        return node._replace(remarks=node.remarks or [counted(stats.rows, "row")])
    return node


class Group(NamedTuple):
    item: Item
    conditions: list[str]
    value: float | None
    """What it is ranked by: a rate or an amount."""
    lift: float


class Ranking:
    """The rules with a bar for each. A tree's are ranked, and others keep their order."""

    def __init__(self, items: list[Item], figures: Figures) -> None:
        self._figures, self._model = figures, figures.model
        self.lists: dict[str, int] = {}
        """The long conditions, numbered."""
        self.groups = list(map(self._group, items))
        self.is_ranked = bool(figures.whole) and self._model.shape == "tree"
        if self.is_ranked:
            self.groups.sort(key=_rank)
        values = [0.0, *(group.value or 0 for group in self.groups)]
        self._low, self._high = min(values), max(values) if figures.is_amounts else 1

    def bar(self, value: float, start: float = 0) -> str:
        left, right = sorted((self.place(start), self.place(value)))
        return f"left:{left:.3g}%;width:{right - left:.3g}%"

    def place(self, value: float) -> float:
        """How far along a bar the value is, in percent. Bars always start at zero."""
        return 100 * (value - self._low) / (self._high - self._low or 1)

    @property
    def average(self) -> float | None:
        """The value of all rows together, if the groups' values are of one kind."""
        whole, positive = self._figures.whole, self._figures.positive
        if whole and isinstance(self._model.objective, Amounts):
            return self._model.objective.mean(whole)
        return whole[positive] / sum(whole) if whole and positive is not None else None

    @property
    def cutoff(self) -> float | None:
        """The chance from which costs make the positive one of two classes the answer."""
        if self.average is None or len(self._model.classes) != 2:
            return None
        costs, positive = (
            cast(Classes, self._model.objective).costs,
            self._figures.positive,
        )
        return costs[not positive] / sum(costs) if len(set(costs)) > 1 else None

    def _group(self, item: Item) -> Group:
        rule, figures, conditions = item.rule, self._figures, []
        for text in item.conditions:
            if len(text) > _LONGEST_CONDITION:
                number = self.lists.setdefault(text, len(self.lists) + 1)
                text = f"{text[:_OPENING].rsplit(' ', 1)[0]} … see list {number}"
            conditions.append(text)
        if not (figures.whole and rule.sums) or rule.is_fallback:
            return Group(item, conditions, None, 0.0)
        if isinstance(rule.label, float):
            return Group(item, conditions, rule.label, 0.0)
        return Group(item, conditions, figures.rate(rule), figures.lift(rule))


def _rank(group: Group) -> tuple[float, float]:
    rows = group.item.rule.rows
    return (math.inf, 0) if group.value is None else (-group.value, -rows)


class Field(NamedTuple):
    name: str
    kind: str
    start: str
    """The typical value, as the field holds it."""
    choices: list[tuple[str, str]]
    """For a list, each value's code and text."""
    hint: str


def _field(column: Column, tests: Sequence[Test]) -> Field:
    is_mostly_blank = column.profile and column.profile.missing > 0.5
    typical = None if is_mostly_blank else column.typical
    if not column.is_numeric:
        values = [value for value in column.spellings if value != BLANK]
        if len(values) > _MOST_CHOICES:
            named = {typical}.union(*tests)
            values = [value for value in values if value in named]
        choices = [(str(column.codes[value]), shown(value)) for value in values]
        choices.append(("other", "(another value)" if values else "(present)"))
        start = str(column.codes[str(typical)]) if typical else ""
        return Field(shown(column.name), column.kind, start, choices, "")
    kind, start = column.kind, "" if typical is None else column.show(typical)
    hint = " to ".join(map(column.show, _usual(column)))
    hint = hint and f"usually {hint}"
    if isinstance(column, Date) and column.has_times:
        kind, start = "timestamp", start and f"{start}T12:00"
    if isinstance(column, Date) and column.zone:
        hint = f"{hint} in the time zone {column.zone}".lstrip()
    return Field(shown(column.name), kind, start, [], hint)


def _usual(column: Column) -> tuple[float, ...]:
    """The range of all but the most extreme training values, if the model has it."""
    quantiles = column.profile.quantiles if column.profile else ()
    ends = quantiles[:1] + quantiles[-1:]
    return ends if all(map(math.isfinite, ends)) else ()


def _script_data(model: Model, figures: Figures) -> dict[str, Any]:
    """The model for the page's script, to which every part is a list of rules."""
    places = {column.name: place for place, column in enumerate(model.columns)}
    conditions: dict[Condition, int] = {}

    def record(
        leaf: int, rule: Rule, clauses: list[Condition], group: str
    ) -> dict[str, Any]:
        found: dict[str, Any] = {
            "tag": f"{group}{rule.number}",
            "leaf": leaf,
            "when": [conditions.setdefault(c, len(conditions)) for c in clauses],
            "figures": figures.phrase(rule),
        }
        if model.sum or rule.label is None:
            return found | {"answer": rule.label}
        pairs = zip(model.results, _results(model, rule.label))
        texts = (f"{shown(name)} = {text}" for (name, _), text in pairs if text)
        return found | {"answer": ", ".join(texts)}

    parts = []
    for place, part in enumerate(model.parts):
        group = letters(place) if model.sum else ""
        leaves = zip(model.rules_of(part), rule_clauses(model, part))
        own = [record(leaf, *rest, group) for leaf, rest in leaves]
        parts.append({"score": part.score, "rules": own})
    stand_ins = Phrasing.of(model).stand_ins
    return {
        "label": shown(model.label),
        "classes": list(map(shown, model.classes)),
        "number": NUMBER_PATTERN,
        "columns": [_column(c, places, stand_ins.get(c.name)) for c in model.columns],
        "conditions": [_condition(c, places[c.column.name]) for c in conditions],
        "parts": parts,
        "parents": model.tree.parents if model.shape == "tree" else {},
        "sum": model.sum and asdict(model.sum),
    }


def _condition(condition: Condition, place: int) -> dict[str, Any]:
    column = condition.column
    found: dict[str, Any] = {"column": place, "takesMissing": condition.takes_missing}
    if not column.is_numeric:
        return found | {"codes": sorted(column.codes[str(v)] for v in condition.test)}
    ranges = [
        [end if math.isfinite(end) else None for end in interval]
        for interval in condition.intervals
    ]
    return found | {"ranges": ranges}


def _column(
    column: Column, places: dict[str, int], stand_in: str | float | None
) -> dict[str, Any]:
    found: dict[str, Any] = {
        "name": shown(column.name),
        "kind": column.kind,
        "sources": [places[name] for name in column.sources],
        "values": list(map(shown, column.spellings)),
        "blank": column.codes.get(BLANK),
        "standIn": None if stand_in is None else shown(column.show(stand_in)),
        "usual": _usual(column),
    }
    if isinstance(column, Number):
        found["missingWords"] = column.missing_words
        found["missingNumbers"] = [repr(number) for number in column.missing_numbers]
        found["format"] = column.format and asdict(column.format) | {
            "pattern": column.format.pattern
        }
    return found
