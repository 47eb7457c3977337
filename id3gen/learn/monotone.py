"""Making a whole tree monotone in some columns.

The search lets no single split on such a column go the wrong way. But a leaf deep on its
low side may still outrank one deep on its high side, so splits are undone until none does.

`ways` maps a column's name to "up" or "down". A node's *box* holds the values that can
reach it: for each column tested on the way, a bit mask of that column's *atoms*, the
ranges or categories that the tree tells apart. `stats.sums` total a node's labels.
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
        pairs = list(conflicts(model, ways))
        if not pairs:
            # A distilled tree's answers need not follow from its probabilities.
            pairs = list(conflicts(model, ways, by_answer=True))
        if not pairs:
            break
        model = restate(_without(model, _splits_to_undo(model, pairs)))
    used = {column.name for column in model.columns}
    held = tuple((name, way) for name, way in ways.items() if name in used)
    return replace(model, monotone=held)


def conflicts(
    model: Model, ways: Mapping[str, str], by_answer: bool = False
) -> Iterator[tuple[int, int]]:
    """Yield each pair of leaves (too high, too low) that breaks --monotone.

    In such a pair, changing one monotone column moves a row from one leaf to the other,
    and its output goes the wrong way. The output is the amount or the positive class's
    probability, or with `by_answer` whether that class is the answer.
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
            if not may_conflict:
                continue
            if not _can_meet(boxes[lesser], boxes[greater], atoms[name]):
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
            output = float(is_positive) if by_answer else rule.probabilities[positive]
            yield leaf, output


def _can_meet(one: Box, other: Box, along: Atoms) -> bool:
    """Whether a row in one box can be moved to the other by a change in just one column.

    That column is `along`'s, and the boxes must overlap in every other. A box that takes
    only missing values there has no place in the order.
    """
    name = along.column.name
    if along.missing in (one[name], other[name]):
        return False
    shared = (one.keys() & other.keys()) - {name}
    return all(one[column] & other[column] for column in shared)


def _splits_to_undo(model: Model, pairs: list[tuple[int, int]]) -> set[int]:
    """Return splits to undo, which include the parent of one leaf of each conflicting pair.

    Of a pair's two parents, the one whose subtree removes less impurity is taken.
    """
    shape, impurity = shape_of(model.tree), np.array(model.impurities)
    removed = impurity - shape.add_upward(np.where(shape.has_children, 0, impurity))
    undone: set[int] = set()
    parent_pairs = shape.parent[pairs].tolist()
    for parents in sorted(parent_pairs, key=lambda pair: removed[pair].min()):
        if undone.isdisjoint(parents):
            undone.add(min(parents, key=removed.item))
    return undone


def _without(model: Model, splits: set[int]) -> Model:
    """Turn these splits into leaves. One with no rows takes a child's answer."""
    nodes = list(model.nodes)
    for index in splits:
        if stats := nodes[index].stats:
            nodes[index] = Node(model.objective.answer(stats.sums), stats)
        else:
            answers = (nodes[child].answer for child in nodes[index].children)
            nodes[index] = Node(next(a for a in answers if a is not None))
    return model.with_nodes(nodes).tidied()
