"""Whether a recounted tree is still in the order that --monotone asked for."""

from collections.abc import Callable
from dataclasses import replace

from id3gen.errors import Id3genError
from id3gen.learn.monotone import _Survey
from id3gen.model.objectives import Amounts, Classes
from id3gen.model.tree import Model, Rule


def refuse_disordered_answers(model: Model) -> None:
    objective = model.objective

    def height(rule: Rule) -> float:
        if isinstance(objective, Classes):
            return rule.label == objective.labels[objective.positive or 0]
        return float(rule.label or 0)

    if breach := _breach(model, height):
        raise Id3genError(
            f"The new answers of {breach}. Leave out --update-answers, or train again."
        )


def disordered_probabilities(model: Model) -> list[str]:
    """A note, if the new rows rank two rules against the order."""
    if not isinstance(objective := model.objective, Classes):
        return []
    breach = _breach(model, lambda rule: rule.probabilities[objective.positive or 0])
    return [f"The new probabilities of {breach}."] * bool(breach)


def _breach(model: Model, height: Callable[[Rule], float]) -> str | None:
    """Two rules whose heights are the wrong way round, in words."""
    if not model.monotone:
        return None
    rules = {leaf: rule for leaf, rule in model.rules.items() if rule.label is not None}
    nodes = list(model.nodes)
    for leaf, rule in rules.items():
        nodes[leaf] = replace(nodes[leaf], answer=float(height(rule)))
    heights = replace(model, objective=Amounts(), nodes=tuple(nodes))
    for name, way in model.monotone:
        for pair in _Survey(heights).conflicts({name: way}):
            if all(leaf in rules for leaf in pair):
                first, second = sorted(rules[leaf].number for leaf in pair)
                return f"rules {first} and {second} go against --monotone {name}={way}"
    return None
