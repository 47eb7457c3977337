"""The interpreter for whole columns: which leaf each row reaches."""

from collections.abc import Iterator, Mapping

import numpy as np

from id3gen.model.intervals import Interval
from id3gen.model.tree import Model, Node
from id3gen.read.arrays import Array
from id3gen.schema.table import Table


def inputs_of(model: Model, table: Table) -> dict[str, Array]:
    """The columns that a model needs, from a table coded as its training table was."""
    names = {column.name for column in model.columns}
    return {f.column.name: f.inputs() for f in table.features if f.column.name in names}


def visit(
    model: Model, inputs: Mapping[str, Array], n_rows: int
) -> Iterator[tuple[int, Array]]:
    """Each node that some row reaches, from the top of the page down, with those rows."""
    codes = _codes(model)
    pending = [(0, np.arange(n_rows))]
    while pending:
        index, rows = pending.pop()
        yield index, rows
        node = model.nodes[index]
        if node.column is None:
            continue
        values = inputs[node.column.name].take(rows)
        children = node.children
        place = _places(node, children, values, codes[node.column.name])
        if len(children) == 2:
            parts = [rows.compress(place == 0), rows.compress(place)]
        else:
            ends = np.cumsum(np.bincount(place, minlength=len(children)))
            parts = np.split(rows.take(np.argsort(place, kind="stable")), ends[:-1])
        pending += [pair for pair in zip(children, parts) if len(pair[1])][::-1]


def leaves_of(model: Model, inputs: Mapping[str, Array], n_rows: int) -> Array:
    leaves = np.zeros(n_rows, np.intp)
    for index, rows in visit(model, inputs, n_rows):
        if model.nodes[index].column is None:
            leaves[rows] = index
    return leaves


def labels_of(model: Model, leaves: Array) -> Array:
    """Each leaf's answer, as a place among the classes."""
    places = {label: place for place, label in enumerate(model.classes)}
    return np.array([places.get(node.answer, -1) for node in model.nodes]).take(leaves)  # type: ignore[arg-type]


def fell_back(model: Model, inputs: Mapping[str, Array], n_rows: int) -> Array:
    """Which rows had a missing or unseen value at some split on their way."""
    took, codes = np.zeros(n_rows, bool), _codes(model)
    for index, rows in visit(model, inputs, n_rows):
        if (column := (node := model.nodes[index]).column) is None:
            continue
        values = inputs[column.name].take(rows)
        if column.is_ordered:
            took[rows] |= np.isnan(values)
        else:
            known = codes[column.name]
            is_tested = np.zeros(len(known) + 1, bool)
            is_tested[[known[str(v)] for test, _ in node.branches for v in test]] = True
            took[rows] |= ~is_tested[values]
    return took


def _codes(model: Model) -> dict[str, dict[str, int]]:
    return {c.name: {v: n for n, v in enumerate(c.spellings)} for c in model.columns}


def _places(
    node: Node, children: list[int], values: Array, codes: dict[str, int]
) -> Array:
    """Each value's child, as a place among `children`."""
    kind, otherwise = np.min_scalar_type(len(children)), children.index(node.otherwise)
    if codes:
        table = np.full(len(codes) + 1, otherwise, kind)
        for place, (test, _) in enumerate(node.branches):
            table[[codes[str(value)] for value in test]] = place
        return table.take(values)
    places = np.zeros(len(values), kind)
    for test, _ in node.branches[1:]:
        assert isinstance(test, Interval)
        places += values > test.low
    if otherwise:
        places[np.isnan(values)] = otherwise
    return places
