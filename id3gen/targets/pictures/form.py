"""The page's "Try a row" form: its fields, and the model as JSON for its script.

A model has one *part*, a tree or a list, unless it is a *sum*, whose parts each add points to
a total. To the script every part is a list of rules, of which the first that fits wins. A rule
refers to its conditions by index, and a condition to its column, so that each is written once.

A category's *code* is its number within its column. A *stand-in* is the value that a missing
one is read as. BLANK is the category of missing cells.
"""

import math
from dataclasses import asdict
from typing import Any, NamedTuple

from id3gen.lower.paths import rule_clauses
from id3gen.model.cells import NUMBER_PATTERN
from id3gen.model.column import BLANK, Column
from id3gen.model.conditions import Condition
from id3gen.model.dates import Date
from id3gen.model.model import Model, Rule
from id3gen.model.numbers import Number
from id3gen.targets.pictures import display
from id3gen.targets.text.figures import Figures
from id3gen.targets.text.points import PointsTable
from id3gen.targets.text.wording import Phrasing
from id3gen.targets.text.words import letters, shown, title

# A menu is hard to use with more values, so it then offers only those that some rule names.
_MOST_CHOICES = 30

Json = dict[str, Any]


class FormField(NamedTuple):
    name: str
    kind: str
    start: str
    """The typical value, as the field holds it."""
    choices: list[tuple[str, str]]
    """For a menu, each value's code and text."""
    hint: str = ""


def fields_of(model: Model) -> list[FormField]:
    return [
        _typed_field(column) if column.is_numeric else _menu(model, column)
        for column in model.inputs
    ]


def _start(column: Column) -> str | float | None:
    """Return the value that a field starts with: the typical one, unless most are missing."""
    is_mostly_blank = column.profile is not None and column.profile.missing > 0.5
    return None if is_mostly_blank else column.typical


def _menu(model: Model, column: Column) -> FormField:
    """Return the drop-down field of a category, with a last choice for any other value."""
    start = _start(column)
    values = [value for value in column.spellings if value != BLANK]
    if len(values) > _MOST_CHOICES:
        named = {start}.union(*model.tested.get(column.name, ()))
        values = [value for value in values if value in named]
    choices = [(str(column.codes[value]), shown(value)) for value in values]
    choices.append(("other", "(another value)" if values else "(present)"))
    start_code = str(column.codes[str(start)]) if start else ""
    return FormField(shown(column.name), column.kind, start_code, choices)


def _typed_field(column: Column) -> FormField:
    """Return the field in which a number or a date is typed, with a hint on its range."""
    kind, start, hints = column.kind, _start(column), []
    text = "" if start is None else column.show(start)
    if usual := _usual_range(column):
        hints.append("usually " + " to ".join(map(column.show, usual)))
    if isinstance(column, Date) and column.zone:
        hints.append(f"in the time zone {column.zone}")
    if isinstance(column, Date) and column.has_times:
        kind, text = "timestamp", f"{text}T12:00" if text else ""
    return FormField(shown(column.name), kind, text, [], " ".join(hints))


def _usual_range(column: Column) -> tuple[float, float] | None:
    """Return the range of all but the most extreme training values, if the model has it."""
    if not (column.profile and column.profile.quantiles):
        return None
    low, high = column.profile.quantiles[0], column.profile.quantiles[-1]
    return (low, high) if math.isfinite(low) and math.isfinite(high) else None


def script_data(model: Model, figures: Figures, points: PointsTable | None) -> Json:
    """Return the model as the JSON that the page's script evaluates.

    With `parents`, each node's parent, the script marks the path to a leaf in the drawing.
    """
    parts, conditions = _parts_and_conditions(model, figures)
    column_ids = {column.name: index for index, column in enumerate(model.columns)}
    stand_ins = Phrasing.of(model).stand_ins
    return {
        "label": shown(model.label),
        "classes": [shown(label) for label in model.classes],
        "numberPattern": NUMBER_PATTERN,
        "columns": [
            _column(c, column_ids, stand_ins.get(c.name)) for c in model.columns
        ],
        "conditions": [_condition(c, column_ids[c.column.name]) for c in conditions],
        "parts": parts,
        "isOrdered": model.method == "table",
        "parents": model.tree.parents if model.shape == "tree" else {},
        "sum": _sum(model, points) if points else None,
    }


def _parts_and_conditions(
    model: Model, figures: Figures
) -> tuple[list[Json], list[Condition]]:
    """Return each part's rules as JSON, and the distinct conditions of them all.

    A rule's `when` has indexes into those conditions, and its `tag` is as in `2` or, in a sum,
    `B2`. A part's `score` is the index of the total that it adds to.
    """
    condition_ids: dict[Condition, int] = {}
    parts = []
    for part_index, part in enumerate(model.parts):
        letter = letters(part_index) if model.sum else ""
        leaves = list(model.rules_of(part))
        rules = []
        for leaf, (rule, clauses) in zip(leaves, rule_clauses(model, part)):
            ids = [condition_ids.setdefault(c, len(condition_ids)) for c in clauses]
            entry = {"tag": f"{letter}{rule.number}", "leaf": leaf, "when": ids}
            rules.append(entry | _outcome(model, figures, rule))
        parts.append({"score": part.score, "rules": rules})
    return parts, list(condition_ids)


def _outcome(model: Model, figures: Figures, rule: Rule) -> Json:
    """Return what the script shows when a rule fits: its answer, and its row or figures.

    The answer is a text such as `churn = stays`. In a sum it stays a number of points.
    """
    found: Json = {"answer": rule.label}
    if rule.source_row:
        found["sheetRow"] = rule.source_row
    if model.sum or rule.label is None:
        return found
    texts = zip(model.results, display.result_texts(model, rule.label))
    pairs = [f"{shown(result.name)} = {text}" for result, text in texts if text]
    found["answer"] = ", ".join(pairs)
    if not rule.source_row:
        found["figures"] = figures.phrase(rule)
    return found


def _sum(model: Model, points: PointsTable) -> Json:
    """Return what the script needs to turn a sum's totals into an amount or a class."""
    assert model.sum is not None
    found = asdict(model.sum) | {"unit": points.unit}
    if not model.classes:
        form, decimals = display.amount_format(model.objective)
        found["format"] = asdict(form) | {"decimals": decimals}
        found["formula"] = points.formula
        found["totalIsTheAmount"] = points.total_is_the_amount
    elif not points.has_several_totals:
        found["favoured"] = shown(points.two_classes[0])
    return found


def _condition(condition: Condition, column_id: int) -> Json:
    """Return a condition as JSON, with the codes of its categories or with its ranges."""
    column = condition.column
    found: Json = {"column": column_id, "takesMissing": condition.takes_missing}
    if not column.is_numeric:
        return found | {"codes": sorted(column.codes[str(v)] for v in condition.test)}
    # JSON has no infinity, so an open end is null.
    ranges = [
        [end if math.isfinite(end) else None for end in interval]
        for interval in condition.intervals
    ]
    return found | {"ranges": ranges}


def _column(
    column: Column, column_ids: dict[str, int], stand_in: str | float | None
) -> Json:
    """Return what the script needs to read, or to derive, one column's value."""
    found: Json = {
        "name": title(column) if column.sources else shown(column.name),
        "kind": column.kind,
        "sources": [column_ids[name] for name in column.sources],
        "blank": column.codes.get(BLANK),
        "standIn": None if stand_in is None else shown(column.show(stand_in)),
        "usual": _usual_range(column),
    }
    if column.sources:
        found["values"] = list(column.spellings)
    if isinstance(column, Number):
        found["missingWords"] = column.missing_words
        found["missingNumbers"] = [repr(number) for number in column.missing_numbers]
        if column.format:
            found["format"] = asdict(column.format) | {"pattern": column.format.pattern}
    return found
