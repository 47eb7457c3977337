"""Putting a model together from nodes in any order, and changing one.

A category that training never saw is *unseen*, and usually goes where a missing value
does: to a split's `otherwise` child. A column tells the two apart if it has the value
`BLANK`, which missing cells are then read as. A value's *spellings* are the texts that
are read as it.
"""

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
    """Pause the garbage collector, which takes a third of the time of making many nodes.

    Nodes hold no reference cycles, so it would find nothing.
    """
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
    """Return a model of the tree below node 0, with just the columns that it needs."""
    tree = DecisionTree(tuple(nodes))
    return Model((Result(label, objective),), tuple(columns), (tree,), method).tidied()


def with_blank(column: Column) -> Column:
    """Return the column with the value `BLANK` added, which missing cells are read as."""

    def is_no_other_value(text: str) -> bool:
        # A library or a DMN file may name ? as a value like any other.
        return column.read(text) in (None, BLANK)

    # `missing` has the texts that training was told are missing, and `gaps` those it met.
    own_texts = list(filter(is_no_other_value, [*column.missing, *column.gaps]))
    if isinstance(column, Boolean):
        if not column.matches_exactly:
            own_texts += MISSING_NUMBER
        own_texts = [text.lower() for text in own_texts]

    usual_texts = filter(is_no_other_value, MISSING_TEXT)
    texts = tuple(dict.fromkeys([*usual_texts, *own_texts]))
    return replace(column, spellings={**column.spellings, BLANK: texts})


def refusing_numbers(model: Model, *, on_scales: bool) -> Model:
    """Set for each category whether an unlisted number is an error, or is only unseen.

    It is an error among *bands* such as `<=30` and `31-40`, since 35 was surely meant to
    fall in one. A *scale* has numbers among its values, as `2, 4, more` does. A learned
    tree sets `on_scales`, so that 3 is an error there too. A written table does not, since
    its `*` takes any number. A column that matches exactly is left alone.
    """
    changed = []
    for column in model.categories.values():
        refuses = bool(column.band) or (on_scales and column.is_scale)
        if refuses != column.refuses_numbers and not column.matches_exactly:
            changed.append(replace(column, refuses_numbers=refuses))
    return model.with_columns(changed) if changed else model


def with_presence_tests(model: Model) -> Model:
    """Return the model with an unseen category counted as present, not as missing.

    That matters at a split that sends known values one way and missing ones the other.
    """
    splits = filter(_asks_presence, model.every_node())
    columns = {split.column for split in splits if split.column}
    if not columns:
        return model

    parts = []
    for part in model.parts:
        nodes = (_asking_for_blank(n) if _asks_presence(n) else n for n in part.nodes)
        parts.append(DecisionTree(tuple(nodes)))
    model = replace(model, parts=tuple(parts))
    return model.with_columns(map(with_blank, columns)).tidied()


def _asks_presence(node: Node) -> bool:
    """Return whether a split sends all categories one way, and missing the other."""
    if type(node.column) is not Category or len(node.branches) != 1:
        return False
    # Among ordered categories an unseen one has no rank, so it counts as missing.
    if node.column.is_ordered:
        return False
    test, child = node.branches[0]
    return len(test) == len(node.column.spellings) and child != node.otherwise


def _asking_for_blank(node: Node) -> Node:
    """Turn "any known value, or else" into the split "is `BLANK`, or else"."""
    if_missing = Branch(frozenset([BLANK]), node.otherwise)
    return replace(node, branches=(if_missing,), otherwise=node.branches[0].child)


def refusing_unseen(model: Model, names: Collection[str] | None = None) -> Model:
    """Return the model with no answer for an unseen category, in these columns or in all."""
    columns = {
        name: with_blank(column)
        for name, column in model.categories.items()
        if names is None or name in names
    }
    model = model.with_columns(columns.values())
    parts = tuple(_with_leaves_for_unseen(part, columns) for part in model.parts)
    return replace(model, parts=parts).tidied()


def _with_leaves_for_unseen(tree: Part, names: Collection[str]) -> DecisionTree:
    """Return the tree with unseen values of these columns led to leaves with no answer.

    Each split on them gets a branch for every known value, and a new leaf as
    `otherwise`.
    """
    nodes = list(tree.nodes)
    for index, node in enumerate(tree.nodes):
        if node.column and node.column.name in names:
            tests = node.values_by_child()
            branches = tuple(Branch(test, child) for child, test in tests.items())
            nodes[index] = replace(node, branches=branches, otherwise=len(nodes))
            nodes.append(Node())
    return DecisionTree(tuple(nodes))
