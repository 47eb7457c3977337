"""The values of --output for whole columns of rows."""

from typing import NamedTuple

import numpy as np

from id3gen.arrays import Array
from id3gen.lower.routing import amounts_of, labels_of, probabilities_of
from id3gen.model.model import Model
from id3gen.model.objectives import Answer
from id3gen.targets.outputs import Output


class Choices(NamedTuple):
    """The few values that an output can have, and each row's index among them."""

    values: list[Answer | None]
    index_of_row: Array


def values_of(output: Output, model: Model, outcomes: Array) -> Choices | Array:
    """Return each row's value of one output, such as its label or a probability.

    `outcomes` has each row's leaf, or for a sum of trees its scores. The result is
    `Choices`, except that a sum's numbers are a plain array, with NaN for no answer.
    """
    if not model.sum:
        by_node: list[Answer | None] = [None] * len(model.part.nodes)
        for leaf, rule in model.rules.items():
            by_node[leaf] = output.value_for(rule)
        return Choices(by_node, outcomes)
    if output.kind == "probability":
        return probabilities_of(model, outcomes)[:, output.place]
    if output.kind == "confidence":
        rows = np.arange(len(outcomes))
        return probabilities_of(model, outcomes)[rows, labels_of(model, outcomes)]
    if model.classes:
        # A row with no answer has the label -1, which becomes the index of None.
        return Choices([None, *model.classes], labels_of(model, outcomes) + 1)
    return amounts_of(model, outcomes)
