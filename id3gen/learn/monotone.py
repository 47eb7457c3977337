"""Making a whole tree monotone in some columns.

The search lets no single split on such a column go the wrong way. But a leaf deep on its
low side may still outrank one deep on its high side, so splits are undone until none does.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

import numpy as np

from id3gen.learn.shape import shape_of
from id3gen.lower.boxes import Atoms, Box, atoms_of, node_boxes
from id3gen.model.model import Direction, Model
from id3gen.model.objectives import Classes
from id3gen.model.parts import Node


def made_monotone(
    model: Model, ways: Mapping[str, Direction], restate: Callable[[Model], Model]
) -> Model:
    """Undo the splits that break `ways`. `restate` gives a cut tree its probabilities."""
    while ways:
        # A distilled tree's answers need not follow from its probabilities.
        pairs = list(conflicts(model, ways)) or list(conflicts(model, ways, True))
        if not pairs:
            break
        model = restate(_without(model, _splits_to_undo(model, pairs)))
    used = {column.name for column in model.columns}
    return replace(model, monotone=tuple(way for way in ways.items() if way[0] in used))


def conflicts(
    model: Model, ways: Mapping[str, str], by_answer: bool = False
) -> Iterator[tuple[int, int]]:
    """Yield the pairs of leaves that put two rows, which differ in one column, out of order.

    Classes are ordered by the positive one's probability, or by whether it is the answer.
    """
    atoms, nodes, shape = atoms_of(model), model.nodes, shape_of(model.tree)
    boxes = node_boxes(model.tree, atoms)
    outputs = np.full(len(nodes), np.nan)
    for leaf, output in _outputs(model, by_answer):
        outputs[leaf] = output
    lowest = shape.add_upward(outputs, np.fmin).tolist()
    highest = shape.add_upward(outputs, np.fmax).tolist()

    for node in nodes:
        if not (node.column and node.column.name in ways and len(node.branches) == 2):
            continue
        name, (low, high) = node.column.name, node.children[:2]
        # In each pair, no leaf below the first node should exceed one below the second.
        pending = [(low, high) if ways[name] == "up" else (high, low)]
        while pending:
            lesser, greater = pending.pop()
            may_conflict = highest[lesser] > lowest[greater]
            if not (
                may_conflict and _can_meet(boxes[lesser], boxes[greater], atoms[name])
            ):
                continue
            if nodes[lesser].column:
                pending += [(child, greater) for child in nodes[lesser].children]
            elif nodes[greater].column:
                pending += [(lesser, child) for child in nodes[greater].children]
            else:
                yield lesser, greater


def _outputs(model: Model, by_answer: bool) -> Iterator[tuple[int, float]]:
    """Yield each leaf that answers, with the number that must be monotone."""
    objective = model.objective
    for leaf, rule in model.rules.items():
        if isinstance(rule.label, float):
            yield leaf, rule.label
        elif isinstance(objective, Classes) and rule.label is not None:
            positive = objective.positive or 0
            is_positive = rule.label == objective.labels[positive]
            yield leaf, (
                float(is_positive) if by_answer else rule.probabilities[positive]
            )


def _can_meet(one: Box, other: Box, along: Atoms) -> bool:
    """Whether a row in one box can be moved to the other by a change in just one column."""
    name = along.column.name
    if along.missing in (one[name], other[name]):
        return False
    shared = (one.keys() & other.keys()) - {name}
    return all(one[column] & other[column] for column in shared)


def _splits_to_undo(model: Model, pairs: list[tuple[int, int]]) -> set[int]:
    """Choose the parent of one leaf in each pair: the one that removes least impurity."""
    shape, impurity = shape_of(model.tree), np.array(model.impurities)
    removed = impurity - shape.add_upward(np.where(shape.has_children, 0, impurity))
    undone: set[int] = set()
    for parents in sorted(shape.parent[pairs].tolist(), key=lambda p: removed[p].min()):
        if undone.isdisjoint(parents):
            undone.add(min(parents, key=removed.item))
    return undone


def _without(model: Model, splits: set[int]) -> Model:
    nodes = list(model.nodes)
    for index in splits:
        if stats := nodes[index].stats:
            nodes[index] = Node(model.objective.answer(stats.sums), stats)
        else:
            answers = (nodes[child].answer for child in nodes[index].children)
            nodes[index] = Node(next(a for a in answers if a is not None))
    return model.with_nodes(nodes).tidied()
