"""A tree or a list as PMML's nodes, in the order of the file.

The template prints them in one loop, so that nothing recurses. Each node therefore
carries its indent, and in `closes` the indent of each `</Node>` that follows it.

A *part* is one tree or list of a model, and a *sum* adds up many. *Score* is PMML's word
for a node's answer. `BLANK` is the category of missing cells.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from id3gen.lower.paths import branch_clauses, rule_clauses
from id3gen.model.categories import Boolean
from id3gen.model.column import BLANK, Column, Interval
from id3gen.model.conditions import Condition
from id3gen.model.dates import Date
from id3gen.model.model import Model, Rule
from id3gen.model.objectives import Answer
from id3gen.model.parts import DecisionTree, Part, RuleList, Stats
from id3gen.targets.formats.pmml_fields import Fields

OPERATORS = {
    "<": "lessThan",
    "<=": "lessOrEqual",
    ">": "greaterThan",
    ">=": "greaterOrEqual",
}
NO_RULE = "none"
"""What a model of several results predicts where it has no answer. After a missing
prediction, JPMML fails to look the results up."""
_NOT_IN_ARRAYS = re.compile(r'["\\\t\n\r]')
"""Evaluators differ in how they read these inside an array."""
_MOST_INDENTS = 30
"""Past this depth the file would be mostly spaces."""


class Predicate(NamedTuple):
    operator: str
    field: str = ""
    values: Sequence[str] = ()
    parts: Sequence["Predicate"] = ()
    """The predicates that an `and` or an `or` joins."""


class XmlNode(NamedTuple):
    id: str
    predicate: Predicate | None
    """None is always true."""
    score: Answer | None = None
    rows: float | None = None
    source_row: int = 0
    shares: Sequence[tuple[Answer, float, float]] = ()
    """Each class, with its count and its probability."""
    indent: str = ""
    closes: Sequence[str] = ()


def is_readable(fields: Fields) -> Predicate | None:
    """Return the test that a row passes all the checks of its fields, if there are any."""
    tests = [Predicate("equal", check, ["1"]) for check in fields.checks]
    return _joined("and", tests) if tests else None


def nodes_of(model: Model, part: Part, fields: Fields, depth: int) -> Iterator[XmlNode]:
    """Return a part's nodes, with the root indented by `depth` levels."""
    # A sum checks its rows just once, where it adds its base.
    root_test = None if model.sum else is_readable(fields)
    if isinstance(part, DecisionTree):
        return _tree_nodes(model, part, fields, depth, root_test)
    assert isinstance(part, RuleList)
    leaves = []
    for rule, conditions in rule_clauses(model, part):
        tests = [_predicate(condition, fields) for condition in conditions]
        leaves.append(_leaf(model, rule, _joined("and", tests) if tests else None))
    return under_one_root(leaves, depth, root_test)


def under_one_root(
    leaves: list[XmlNode], depth: int, root_test: Predicate | None = None
) -> Iterator[XmlNode]:
    """Yield a root and then these leaves, as its children.

    A leaf with no score gets a child that no row fits, so that it gives no answer.
    """
    root_indent, leaf_indent = _indent(depth), _indent(depth + 1)
    child_indent = _indent(depth + 2)
    yield XmlNode("all", root_test, indent=root_indent)
    for number, leaf in enumerate(leaves, start=1):
        closes = [leaf_indent, root_indent] if number == len(leaves) else [leaf_indent]
        if leaf.score is None:
            yield leaf._replace(indent=leaf_indent)
            child = XmlNode(f"none{number}", Predicate("False"))
            yield child._replace(indent=child_indent, closes=[child_indent, *closes])
        else:
            yield leaf._replace(indent=leaf_indent, closes=closes)


def _tree_nodes(
    model: Model,
    tree: DecisionTree,
    fields: Fields,
    root_depth: int,
    root_test: Predicate | None,
) -> Iterator[XmlNode]:
    """Yield a tree's nodes. A row that fits no child gets no answer."""
    rules = model.rules_of(tree)
    leads_to_a_score = _leads_to_a_score(model, tree)
    # This stack has the index, the depth and the test of each node still to be written.
    pending: list[tuple[int, int, Predicate | None]] = [(0, root_depth, root_test)]
    while pending:
        index, depth, predicate = pending.pop()
        node = tree.nodes[index]
        if node.column:
            xml_node = XmlNode(f"split{index}", predicate)
            condition_by_child = branch_clauses(node)
            for child in reversed(node.children):
                if leads_to_a_score[child]:
                    test = _predicate(condition_by_child[child], fields)
                    pending.append((child, depth + 1, test))
        else:
            xml_node = _leaf(model, rules[index], predicate)

        rows, sums, _ = node.stats or Stats(0)
        weighted_rows = model.objective.weight(sums) if sums else rows

        # Every open node that is at least as deep as the next one ends here.
        next_depth = root_depth
        if pending:
            _, next_depth, _ = pending[-1]
        yield xml_node._replace(
            rows=float(weighted_rows),
            indent=_indent(depth),
            closes=[_indent(level) for level in range(depth, next_depth - 1, -1)],
        )


def _leads_to_a_score(model: Model, tree: DecisionTree) -> list[bool]:
    """Return for each node whether it is, or lies above, a leaf that has a score."""
    if len(model.results) > 1:
        # Even a leaf with no answer then has the score `NO_RULE`.
        return [True for _ in tree.nodes]
    found = [node.answer is not None and not node.column for node in tree.nodes]
    # Children come after their parents, so one pass backward reaches the root.
    for index in reversed(range(1, len(tree.nodes))):
        found[tree.parents[index]] |= found[index]
    return found


def _leaf(model: Model, rule: Rule, predicate: Predicate | None) -> XmlNode:
    """Return a rule's node, with its answer and each class's count and probability."""
    score = rule.label
    if len(model.results) > 1:
        score = NO_RULE if rule.label is None else str(rule.number)

    # No training row reached a fallback or a written rule, so their counts are 0.
    counts = rule.sums
    if rule.is_fallback or not counts:
        counts = (0.0,) * len(model.classes)
    shares = list(zip(model.classes, counts, rule.probabilities))
    return XmlNode(
        str(rule.number), predicate, score, source_row=rule.source_row, shares=shares
    )


def _indent(depth: int) -> str:
    # The PMML element and its model take the first two levels.
    return "  " * (2 + min(depth, _MOST_INDENTS))


def _predicate(condition: Condition, fields: Fields) -> Predicate:
    """Return a condition as a predicate, with `isMissing` if missing values fit it."""
    column, test = condition.column, condition.test
    field = fields.tested[column.name]
    # The evaluator puts a stand-in value in the place of some columns' missing ones.
    may_be_missing = column.name not in fields.stand_ins

    if isinstance(test, Interval):
        choices = [_within(field, column, span) for span in condition.intervals]
        takes_missing = condition.takes_missing and may_be_missing
    else:
        # A category's test that takes missing values lists the values that do not fit.
        is_negated = condition.takes_missing
        if is_negated and not may_be_missing:  # The other values can all be listed.
            test, is_negated = frozenset(column.spellings) - test, False
        texts = column.in_order(test - {BLANK})
        # A boolean's field holds its value. Other fields hold any spelling of theirs.
        if not isinstance(column, Boolean):
            texts = [text for value in texts for text in column.spellings[value]]
        choices = [_among(field, texts, is_negated)] if texts or is_negated else []
        takes_missing = BLANK not in test if is_negated else BLANK in test

    if takes_missing or not choices:
        choices.append(Predicate("isMissing", field))
    return _joined("or", choices)


def _within(field: str, column: Column, interval: Interval) -> Predicate:
    """Return a test that a number or a date is in the interval."""
    limits = []
    for sign, value in column.comparisons(interval):
        text = column.show(value)
        if isinstance(column, Date):  # Its field holds a number such as 20240131.
            text = text.replace("-", "")
        limits.append(Predicate(OPERATORS[sign], field, [text]))
    return _joined("and", limits or [Predicate("isNotMissing", field)])


def _among(field: str, texts: list[str], is_negated: bool) -> Predicate:
    """Return a test that the field is one of the texts, or none if `is_negated`."""
    if not texts:
        # Only a negated test has no texts, and every value passes it.
        return Predicate("isNotMissing", field)
    if len(texts) > 1 and not any(map(_NOT_IN_ARRAYS.search, texts)):
        return Predicate("isNotIn" if is_negated else "isIn", field, texts)
    if is_negated:
        return _joined("and", [Predicate("notEqual", field, [text]) for text in texts])
    return _joined("or", [Predicate("equal", field, [text]) for text in texts])


def _joined(operator: str, tests: list[Predicate]) -> Predicate:
    return tests[0] if len(tests) == 1 else Predicate(operator, parts=tests)
