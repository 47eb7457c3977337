"""The rules as the records of a table, for `Tree.rules_frame`.

A *record* is one row, by heading. In a *sum*, many rules fit a row and each adds its points.
"""

from typing import Any

from id3gen.lower.paths import rule_clauses
from id3gen.model.model import Model, Rule
from id3gen.targets.text.figures import Figures, has_rows
from id3gen.targets.text.points import PointsTable
from id3gen.targets.text.rules import tagged_groups
from id3gen.targets.text.wording import Phrasing

Records = dict[int | str, dict[str, Any]]


def rule_records(model: Model, blank: object) -> Records:
    """Return each rule's record by its number. `blank` is the table's missing value."""
    if model.sum:
        return _sum_records(model)
    records: Records = {}
    phrasing, figures = Phrasing.of(model), Figures(model)
    for rule, clauses in rule_clauses(model):
        record: dict[str, Any] = {"conditions": phrasing.conditions(clauses)}
        record |= _answer(model, rule, blank)
        if model.method == "table":
            record["source_row"] = rule.source_row or blank
        if model.n_rows:
            record |= _figures(figures, rule)
        records[rule.number] = record
    return records


def _answer(model: Model, rule: Rule, blank: object) -> dict[str, Any]:
    """Return a rule's cells for its answer: `prediction`, or one for each result.

    With several results, a rule that has no answer has no cells.
    """
    if isinstance(rule.label, tuple):
        names = (f"prediction:{result.name}" for result in model.results)
        return dict(zip(names, rule.label))
    if len(model.results) > 1:
        return {}
    # With None in their column, pandas would turn the classes 0 and 1 into floats.
    return {"prediction": blank if rule.label is None and model.classes else rule.label}


def _figures(figures: Figures, rule: Rule) -> dict[str, Any]:
    """Return a rule's cells for its rows, each class's count and probability, and any range."""
    classes = figures.model.classes
    record: dict[str, Any] = {"rows": rule.rows if has_rows(rule) else 0}
    counted = "weight" if figures.is_weighted else "count"
    for index, label in enumerate(classes):
        record[f"{counted}:{label}"] = rule.sums[index] if has_rows(rule) else 0
    for label, probability in zip(classes, rule.probabilities):
        record[f"probability:{label}"] = probability
    if figures.has_ranges and has_rows(rule):
        record["low"], record["high"] = figures.range(rule)
    return record


def _sum_records(model: Model) -> Records:
    """Return a record for each rule of a sum, with its points, by a tag such as `B2`."""
    records: Records = {}
    phrasing, points = Phrasing.of(model), PointsTable(model)
    for group in tagged_groups(model):
        for tag, rule, clauses, class_index in group:
            record: dict[str, Any] = {"conditions": phrasing.conditions(clauses)}
            if isinstance(rule.label, float):
                record["points"] = rule.label / points.unit
            if points.has_several_totals:
                record["class"] = model.classes[class_index]
            if model.n_rows:
                record["rows"] = 0 if rule.is_fallback else rule.rows
            records[tag] = record
    return records
