"""The values that --output asks for, which mean the same in SQL, code and `predict`.

A *result* is a column that the model predicts, and a written table may have several. The word
`label` asks for them all, and a rule's `label` holds their values.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from id3gen.errors import Id3genError, unknown
from id3gen.model.model import Model, Rule
from id3gen.model.objectives import Answer, Classes, results_in

OutputKind = Literal["label", "rule", "row", "confidence", "probability"]

_CHOICES = ("label", "rule", "row", "confidence", "probability:CLASS")


class Output(NamedTuple):
    """One value that is given for each row: a column in SQL, or a field in code."""

    name: str
    kind: OutputKind
    place: int = 0
    """The index of its result among the results, or of its class among the classes."""

    @property
    def is_probability(self) -> bool:
        return self.kind in ("confidence", "probability")

    def value_for(self, rule: Rule) -> Answer | None:
        """Return its value for the rows of a rule, or None if the rule has no answer."""
        if rule.label is None:
            return None
        match self.kind:
            case "label":
                return results_in(rule.label)[self.place]
            case "rule":
                return rule.number
            case "row":
                return rule.source_row
            case "confidence":
                return rule.confidence
            case "probability":
                return rule.probabilities[self.place]

    def describe(self, model: Model) -> str:
        """Return the output in words, such as `the probability that churn is leaves`."""
        match self.kind:
            case "label":
                return model.results[self.place].name
            case "rule":
                return "the number of the rule that applies"
            case "row":
                return "the row of the table that applies"
            case "confidence":
                return f"the confidence in the predicted {model.label}"
            case "probability":
                label = model.classes[self.place]
                return f"the probability that {model.label} is {label}"


def parse_outputs(model: Model, asked: Sequence[str]) -> list[Output]:
    """Return the outputs that the words of --output name. The default is `label`."""
    return [output for word in asked or ["label"] for output in _parse(model, word)]


def _parse(model: Model, word: str) -> list[Output]:
    """Return the outputs that one word names. `label` gives one for each result."""
    kind, _, class_name = word.partition(":")
    if word == "label":
        return _results(model)
    if word == "rule":
        model.require("--output rule", "tree", "list")
        return [Output("rule", "rule")]
    if word == "row":
        model.require("--output row", "tree", "list")
        if model.method != "table":
            raise Id3genError("--output row is for a written table. Use --output rule.")
        return [Output("source_row", "row")]
    if word == "confidence":
        _require_classes(model, kind)
        return [Output("confidence", "confidence")]
    if kind == "probability":
        classes = _require_classes(model, kind)
        if class_name:
            index = classes.place_of(class_name)
            name = f"probability_{classes.labels[index]}"
            return [Output(name, "probability", index)]
    raise unknown("output", word, _CHOICES)


def _results(model: Model) -> list[Output]:
    if len(model.results) == 1:
        return [Output("prediction", "label")]
    return [Output(r.name, "label", index) for index, r in enumerate(model.results)]


def _require_classes(model: Model, kind: str) -> Classes:
    model.require_one_result(f"--output {kind}")
    if not isinstance(model.objective, Classes):
        raise Id3genError(
            f"The model predicts amounts, so it has no {kind}. Use --output label."
        )
    return model.objective
