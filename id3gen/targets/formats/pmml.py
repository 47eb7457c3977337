"""The model as PMML 4.4. A tree or a list is a TreeModel, whose first true child wins.

A *sum* is a model that adds up many trees or lists, its *parts*, into one score or one
for each class. It is written as a chain: a MiningModel adds up the *total* of each score,
and a last model divides it by any divisor and turns the scores into the answer, by a
*link* such as `logistic`. A model that has several results, such as a fee and a carrier,
predicts its rule's number, from which each result is looked up.
"""

import re
from collections.abc import Iterator, Sequence
from html import escape
from typing import Any

from id3gen.errors import Id3genError
from id3gen.model.cells import number_text
from id3gen.model.model import Model
from id3gen.model.objectives import Answer
from id3gen.model.parts import Part
from id3gen.targets.formats.pmml_fields import (
    DerivedField,
    Expression,
    FieldRef,
    Fields,
    InputField,
    call,
)
from id3gen.targets.formats.pmml_nodes import (
    OPERATORS,
    Predicate,
    XmlNode,
    is_readable,
    nodes_of,
    under_one_root,
)
from id3gen.targets.target import Context, basics

_TYPES = {str: "string", int: "integer", bool: "boolean", float: "double"}
_NORMALIZATIONS = {"exponential": "exp", "logistic": "logit"}
_NOT_IN_XML = re.compile(r"[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
# The levels by which a tree's root is indented in the template of a sum.
_LAST_MODEL_DEPTH = 3
_PART_DEPTH = 6


def xml(value: Answer) -> str:
    """Return a value as the text of an attribute or an element."""
    if isinstance(value, float):
        return number_text(value)
    if not isinstance(value, str):
        return str(value).lower()
    if _NOT_IN_XML.search(value):
        raise Id3genError(
            f"XML cannot hold the control code in {value[:40]!r}. Mend the value, or"
            " leave its column out with --ignore."
        )
    text = escape(value, quote=False).replace('"', "&quot;")
    # A parser would turn a raw tab or line break in an attribute into a space.
    return re.sub(r"[\t\n\r]", lambda found: f"&#{ord(found[0])};", text)


def xml_text(text: str) -> str:
    """Return an element's text, as CDATA where that is needed and can hold it.

    PMML4S would drop all that comes before an escape or a bracket.
    """
    escaped = xml(text)
    is_plain = escaped == text and "]" not in text
    if is_plain or "]]>" in text or "\r" in text:
        return escaped
    return f"<![CDATA[{text}]]>"


def context(model: Model) -> Context:
    """Return what the PMML templates are given."""
    fields = Fields(model)
    has_many_results = len(model.results) > 1
    answer_type = "string" if has_many_results else _TYPES[model.objective.answer_type]
    shared = basics(model) | {
        "fields": fields,
        "answer_type": answer_type,
        "predicted": fields.new_name(f"predicted({fields.target})"),
        "chances": [
            fields.new_name(f"probability({label})") for label in model.classes
        ],
        "sum": model.sum,
    }
    if model.sum:
        return shared | _Chain(model, fields).context()
    return shared | {
        "rule_field": None if has_many_results else fields.new_name("rule"),
        "lookups": list(_lookups(model, fields)) if has_many_results else [],
        "nodes": nodes_of(model, model.part, fields, depth=0),
    }


def _lookups(model: Model, fields: Fields) -> Iterator[tuple[str, str, list[Any]]]:
    """Yield each result's field name, PMML type, and (rule number, value) pairs."""
    for index, (name, objective) in enumerate(model.results):
        rules = model.for_result(index).rules.values()
        values = [(rule.number, rule.label) for rule in rules if rule.label is not None]
        yield fields.new_name(name), _TYPES[objective.answer_type], values


class _Chain:
    """A sum's totals, and the fields that its last model works out from them."""

    def __init__(self, model: Model, fields: Fields) -> None:
        assert model.sum is not None
        self.model = model
        self.sum = model.sum
        self.fields = fields
        self.derived: list[DerivedField] = []
        self.suffixes = [""]
        """What the name of each score's fields ends in."""
        if len(self.sum.base) > 1:
            self.suffixes = [f"({label})" for label in model.classes]

    def context(self) -> Context:
        """Return what the template of a sum is given: its totals, and its last model."""
        names = [self.fields.new_name(f"total{suffix}") for suffix in self.suffixes]
        scores = list(map(FieldRef, names))
        if self.sum.divisor != 1:
            means = [call("/", score, self.sum.divisor) for score in scores]
            scores = self._derive_each("mean", means)

        # For classes, the last model is a tree with a leaf for each. An amount has none.
        leaves: list[XmlNode] = []
        probabilities: Sequence[Expression] = []
        if len(scores) > 1:
            leaves, probabilities = self._by_highest_score(scores)
        elif self.model.classes:
            leaves, probabilities = self._by_cutoff(scores[0])

        # Each part is a segment of the total that it adds to.
        segments: list[list[Any]] = [[] for _ in names]
        for part in self.model.parts:
            segments[part.score].append(self._segment(part))
        return {
            "totals": list(zip(names, self.sum.base, segments)),
            "is_readable": is_readable(self.fields),
            "derived": self.derived,
            "amount": scores[0].field,
            "normalization": _NORMALIZATIONS.get(self.sum.link),
            "shares": probabilities,
            "nodes": under_one_root(leaves, _LAST_MODEL_DEPTH),
        }

    def _segment(self, part: Part) -> tuple[list[InputField], Iterator[XmlNode]]:
        """Return the inputs that a part reads, and its nodes."""
        columns = {column for column, _ in part.tests()}
        names = {name for column in columns for name in (column.name, *column.sources)}
        inputs = [field for field in self.fields.inputs if field.name in names]
        return inputs, nodes_of(self.model, part, self.fields, _PART_DEPTH)

    def _derive(self, name: str, value: Expression) -> FieldRef:
        """Add a numeric field to the last model, and return a reference to it."""
        name = self.fields.new_name(name)
        self.derived.append(DerivedField(name, "double", value))
        return FieldRef(name)

    def _derive_each(self, stem: str, values: Sequence[Expression]) -> list[FieldRef]:
        """Add a field for each score's value, with a name such as `mean(yes)`."""
        return [
            self._derive(stem + suffix, value)
            for suffix, value in zip(self.suffixes, values)
        ]

    def _by_highest_score(
        self, scores: list[FieldRef]
    ) -> tuple[list[XmlNode], Sequence[Expression]]:
        """Return a leaf and a probability for each class, where each has a score."""
        # A class's lead is its score less the highest, so the winner's is 0.
        highest = self._derive("highest", call("max", *scores))
        leads = self._derive_each("lead", [call("-", s, highest) for s in scores])
        wins = [Predicate("greaterOrEqual", lead.field, ["0"]) for lead in leads]
        leaves = _class_leaves(self.model.classes, wins)

        if self.sum.link == "identity":
            return leaves, scores
        if self.sum.link == "logistic":
            return leaves, [_probability_from(call("-", 0, score)) for score in scores]
        # The link is softmax.
        powers = [call("exp", lead) for lead in leads]
        total = self._derive("odds", call("sum", *powers))
        return leaves, [call("/", power, total) for power in powers]

    def _by_cutoff(self, score: FieldRef) -> tuple[list[XmlNode], list[Expression]]:
        """Return leaves and probabilities for two classes. The score is the second's."""
        cutoff = number_text(self.sum.cutoff)
        is_past = Predicate(OPERATORS[self.sum.sign], score.field, [cutoff])
        first, second = self.model.classes
        leaves = _class_leaves([second, first], [is_past, None])
        if self.sum.link == "identity":
            return leaves, [call("-", 1, score), score]
        negated = call("-", 0, score)
        return leaves, [_probability_from(score), _probability_from(negated)]


def _class_leaves(
    classes: Sequence[Answer], tests: Sequence[Predicate | None]
) -> list[XmlNode]:
    """Return a leaf for each class, with its test. A test of None is always true."""
    return [
        XmlNode(f"class{number}", test, label)
        for number, (label, test) in enumerate(zip(classes, tests), start=1)
    ]


def _probability_from(log_odds_against: Expression) -> Expression:
    """Return the probability 1 / (1 + exp(x))."""
    return call("/", 1, call("+", 1, call("exp", log_odds_against)))
