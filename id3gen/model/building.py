"""Putting a model together from nodes in any order, and changing one."""

import gc
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from id3gen.model.categories import Boolean, Category
from id3gen.model.cells import MISSING_NUMBER, MISSING_TEXT
from id3gen.model.column import BLANK, Column
from id3gen.model.model import Method, Model, Result
from id3gen.model.objectives import Objective
from id3gen.model.parts import Branch, DecisionTree, Node, Part


@contextmanager
def collector_paused() -> Iterator[None]:
    """Making or lowering nodes leaves no cycles, and looking takes a third of the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def build(
    label: str,
    objective: Objective,
    columns: Iterable[Column],
    nodes: Sequence[Node],
    method: Method,
) -> Model:
    """The tree below node 0, in reading order, with just the columns that it needs."""
    results, parts = (Result(label, objective),), (DecisionTree(tuple(nodes)),)
    return Model(results, tuple(columns), parts, method).tidied()


def with_blank(column: Column) -> Column:
    """Return the column with missing as a value, so that a tree can tell it from unseen."""
    markers = [*column.missing, *column.gaps]
    markers = [text for text in markers if column.read(text) in (None, BLANK)]
    if isinstance(column, Boolean):
        if not column.matches_exactly:
            markers += MISSING_NUMBER
        markers = [text.lower() for text in markers]
    texts = tuple(dict.fromkeys([*MISSING_TEXT, *markers]))
    return replace(column, spellings={**column.spellings, BLANK: texts})


def refusing_numbers(model: Model, *, on_scales: bool) -> Model:
    """Return the model with a number that no band names made an error, not a fallback.

    With `on_scales`, that also holds for steps such as `2, 4, more`, and for 0 and 1.
    """
    changed = []
    for column in model.inputs:
        if isinstance(column, Category):
            refuses = bool(column.band) or (on_scales and column.is_scale)
            if refuses != column.refuses_numbers:
                changed.append(replace(column, refuses_numbers=refuses))
    return model.with_columns(changed) if changed else model


def with_presence_tests(model: Model) -> Model:
    """Where a split only asks if a category is there, an unseen one counts as there."""

    def asks_presence(node: Node) -> bool:
        if type(node.column) is not Category or len(node.branches) != 1:
            return False
        if node.column.is_ordered:  # What is no level is as good as missing.
            return False
        ((test, child),) = node.branches
        return len(test) == len(node.column.spellings) and child != node.otherwise

    def asking_for_blank(node: Node) -> Node:
        missing = Branch(frozenset([BLANK]), node.otherwise)
        return replace(node, branches=(missing,), otherwise=node.branches[0].child)

    columns = {n.column for n in model.every_node() if n.column and asks_presence(n)}
    if not columns:
        return model
    parts = (
        DecisionTree(
            tuple(asking_for_blank(n) if asks_presence(n) else n for n in part.nodes)
        )
        for part in model.parts
    )
    model = replace(model, parts=tuple(parts))
    return model.with_columns(map(with_blank, columns)).tidied()


def refusing_unseen(model: Model, names: Collection[str] | None = None) -> Model:
    """The same trees, but an unseen category gets no answer, in these columns or in all."""
    named = [c for c in model.columns if isinstance(c, Category)]
    named = [column for column in named if names is None or column.name in names]
    model = model.with_columns(map(with_blank, named))
    parts = (_refusing_unseen(part, {c.name for c in named}) for part in model.parts)
    return replace(model, parts=tuple(parts)).tidied()


def _refusing_unseen(tree: Part, names: set[str]) -> DecisionTree:
    nodes = list(tree.nodes)
    for index, node in enumerate(tree.nodes):
        if node.column and node.column.name in names:
            tests = node.values_by_child()
            branches = tuple(Branch(test, child) for child, test in tests.items())
            nodes[index] = replace(node, branches=branches, otherwise=len(nodes))
            nodes.append(Node())
    return DecisionTree(tuple(nodes))
