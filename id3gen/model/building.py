"""Putting a model together from nodes in any order, and changing one."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TypeVar

from id3gen.model.categories import Category
from id3gen.model.cells import MISSING_TEXT
from id3gen.model.column import BLANK, Column
from id3gen.model.objectives import Objective
from id3gen.model.tree import Branch, Method, Model, Node, numbered

AnyModel = TypeVar("AnyModel", bound=Model)


def build(
    label: str,
    objective: Objective,
    columns: Iterable[Column],
    nodes: Sequence[Node],
    method: Method,
) -> Model:
    """The tree below node 0, in reading order, with just the columns that it needs."""
    order, pending = [], [0]
    while pending:
        order.append(index := pending.pop())
        pending += reversed(nodes[index].children)
    place = {index: place for place, index in enumerate(order)}

    def moved(node: Node) -> Node:
        if node.column is None:
            return node
        branches = tuple(Branch(test, place[child]) for test, child in node.branches)
        otherwise = place[node.otherwise]
        return Node(None, node.stats, node.column, branches, otherwise)

    kept = numbered([moved(nodes[index]) for index in order])
    tested = {node.column.name: node.column for node in kept if node.column}
    needed = {name for c in tested.values() for name in (c.name, *c.sources)}
    used = tuple(column for column in columns if column.name in needed)
    return Model(label, objective, used, kept, method)


def with_columns(model: AnyModel, columns: Iterable[Column]) -> AnyModel:
    """The model with these in place of the columns of the same names."""
    new = {column.name: column for column in (*model.columns, *columns)}
    nodes = (
        replace(node, column=new[node.column.name]) if node.column else node
        for node in model.nodes
    )
    return replace(model, columns=tuple(new.values()), nodes=tuple(nodes))


def with_blank(column: Column) -> Column:
    """The column with missing as a value, so that a tree can tell it from unseen ones."""
    probe = replace(column, spellings={**column.spellings, BLANK: MISSING_TEXT})
    own = [text for text in (*column.missing, *column.gaps) if probe.read(text) is None]
    own = [text.lower() for text in own] if column.kind == "boolean" else own
    texts = tuple(dict.fromkeys([*MISSING_TEXT, *own]))
    return replace(column, spellings={**column.spellings, BLANK: texts})


def with_presence_tests(model: Model) -> Model:
    """Where a split only asks if a category is there, an unseen one counts as there."""

    def asks_presence(node: Node) -> bool:
        if type(node.column) is not Category or len(node.branches) != 1:
            return False
        ((test, child),) = node.branches
        return len(test) == len(node.column.spellings) and child != node.otherwise

    splits = {i: node for i, node in enumerate(model.nodes) if asks_presence(node)}
    if not splits:
        return model
    model = with_columns(
        model, {with_blank(n.column) for n in splits.values() if n.column}
    )
    nodes = list(model.nodes)
    for index, node in splits.items():
        missing = Branch(frozenset([BLANK]), node.otherwise)
        present = node.branches[0].child
        nodes[index] = replace(nodes[index], branches=(missing,), otherwise=present)
    return build(model.label, model.objective, model.columns, nodes, model.method)


def refusing_unseen(model: Model) -> Model:
    """The same tree, but a category that training never saw gets no answer."""
    named = (column for column in model.columns if isinstance(column, Category))
    model = with_columns(model, map(with_blank, named))
    nodes = list(model.nodes)
    for index, node in enumerate(model.nodes):
        if isinstance(node.column, Category):
            tests = {child: frozenset(map(str, test)) for test, child in node.branches}
            rest = frozenset(node.column.spellings).difference(*tests.values())
            tests[node.otherwise] = tests.get(node.otherwise, frozenset()) | rest
            branches = tuple(Branch(test, child) for child, test in tests.items())
            nodes[index] = replace(node, branches=branches, otherwise=len(nodes))
            nodes.append(Node())
    return build(model.label, model.objective, model.columns, nodes, model.method)
