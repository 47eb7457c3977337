"""Rows derived from a tree, chosen so that any wrong test changes some answer.

A wrong test shows only if its two sides answer differently. So each value that is tried
at a split goes into a row whose other cells make the difference show.
"""

import math
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

from id3gen.lower.boxes import (
    Atoms,
    Box,
    BoxIndex,
    Labelled,
    atoms_of,
    bits,
    by_label,
    leaf_boxes,
    lowest,
)
from id3gen.lower.paths import branch_clauses
from id3gen.lower.shorten import shorten
from id3gen.model.intervals import Interval
from id3gen.model.tree import Model
from id3gen.verify.samples import (
    around,
    missing_cells,
    near_misses,
    spellings,
    typical_cells,
)

Row = dict[str, Any]

# Two large subtrees that always agree would otherwise be compared leaf by leaf.
_SEARCH_STEPS = 5_000
_MOST_EDGE_ROWS = 50_000
_OTHER_VALUES = 8


def probe_rows(model: Model) -> list[Row]:
    """Rows for each leaf, for every kind of value at each split, and at each leaf's edges.

    The last are for rule lists and flat SQL, which repeat a split's test in each rule.
    """
    prober = _Prober(model)
    edges = prober.edges(leaf_boxes(model, prober.atoms, model.rules), is_ordered=False)
    return _distinct(chain(prober.rows(), islice(edges, _MOST_EDGE_ROWS)))


def short_rule_rows(model: Model) -> list[Row]:
    """Rows at the edges of the short rules, which are not where the leaves' are."""
    prober = _Prober(model)
    rules = [
        Labelled(
            {c.column.name: prober.atoms[c.column.name].mask(c) for c in clauses}, label
        )
        for clauses, label in shorten(model)
    ]
    return _distinct(islice(prober.edges(rules, is_ordered=True), _MOST_EDGE_ROWS))


def literal_rows(model: Model, text: str) -> list[Row]:
    """Each leaf's row with each number and text that a file holds and the tree does not.

    A test that someone added by hand is at an edge that no other probe would find.
    """
    prober = _Prober(model)
    known = {abs(edge) for atoms in prober.atoms.values() for edge in atoms.edges}
    found = re.findall(r"(?<![\w.])\d+\.?\d*(?:e[-+]?\d+)?", text)
    ends = [
        sign * n for n in sorted(set(map(float, found)) - known) for sign in (1, -1)
    ]
    numbers = [
        math.nextafter(end, to) for end in ends for to in (end, math.inf, -math.inf)
    ]
    texts = sorted(
        {text for _, text in re.findall(r"""(["'])([^"'\\\0\n]+)\1""", text)}
    )
    plain = [
        prober.row_in(box) for box, _ in leaf_boxes(model, prober.atoms, model.rules)
    ]
    rows = (
        row | {column.name: cell}
        for row in plain
        for column in model.columns
        for cell in (numbers if column.kind == "number" else texts)
        if column.kind == "number" or column.read(cell) is None
    )
    return _distinct(islice(rows, _MOST_EDGE_ROWS))


def _distinct(rows: Iterable[Row]) -> list[Row]:
    # 1, 1.0 and True are equal, and yet are different probes.
    return list({(*r.values(), *map(type, r.values())): r for r in rows}.values())


class _Prober:
    def __init__(self, model: Model) -> None:
        self.model, self.atoms = model, atoms_of(model)
        self.moves: dict[int, list[tuple[int, int]]] = {}
        for index, node in enumerate(model.nodes):
            if node.column is not None:
                atoms = self.atoms[node.column.name]
                clauses = branch_clauses(node).items()
                self.moves[index] = [(child, atoms.mask(c)) for child, c in clauses]
        self.typical = {
            name: typical_cells(atoms) for name, atoms in self.atoms.items()
        }
        self.anything = {name: cells[0] for name, cells in self.typical.items()}

    def rows(self) -> Iterator[Row]:
        for index, box in self._descend(0, {}):
            if (column := self.model.nodes[index].column) is None:
                yield self.row_in(box)
                continue
            atoms = self.atoms[column.name]
            allowed = box.get(column.name, atoms.all)
            for first, second in self._rivals(index, atoms, allowed):
                row = self.row_in(
                    self._telling(index, box, column.name, first[0], second[0])
                )
                for cell in (*first[1], *second[1]):
                    yield row | {column.name: cell}

    def edges(self, rules: list[Labelled], is_ordered: bool) -> Iterator[Row]:
        """For each rule and column, the values just inside and just outside of it."""
        index, labelled = BoxIndex([rule.box for rule in rules], self.atoms), by_label(
            rules
        )
        for place, (box, label) in enumerate(rules):
            rivals = index.all ^ labelled[label]
            rivals = rivals >> place << place if is_ordered else rivals
            others = index.all ^ 1 << place if is_ordered else rivals
            for name, mask in box.items():
                for atom, cell in self._edge_cells(name, mask):
                    parts = islice(
                        index.carve(box | {name: atom}, others), _SEARCH_STEPS
                    )
                    telling = next(
                        (part for part, by in parts if rivals >> by & 1), box
                    )
                    yield self.row_in(telling) | {name: cell}

    def _edge_cells(self, name: str, mask: int) -> Iterator[tuple[int, Any]]:
        atoms = self.atoms[name]
        yield atoms.missing, None
        if not atoms.is_ordered:
            named = atoms.all ^ mask if mask & atoms.missing else mask
            for atom in {*bits(named), *islice(bits(atoms.all ^ named), _OTHER_VALUES)}:
                yield 1 << atom, self.typical[name][atom]
        elif span := mask & ~atoms.missing:
            for edge in {lowest(span), span.bit_length()} - {0, atoms.count}:
                yield 1 << edge - 1, atoms.edges[edge]
                yield 1 << edge, math.nextafter(atoms.edges[edge], math.inf)

    def _rivals(
        self, index: int, atoms: Atoms, allowed: int
    ) -> Iterator[tuple[tuple[int, list[Any]], tuple[int, list[Any]]]]:
        """Pairs of atoms that a faulty test could confuse, each with the cells to try."""
        column, node = atoms.column, self.model.nodes[index]
        gaps = missing_cells(column)
        if not atoms.is_ordered:
            for atom in bits(allowed & ~atoms.missing):
                shown = atoms.values[atom]
                near = near_misses(column, shown)
                yield (1 << atom, spellings(column, shown)), (
                    atoms.missing,
                    near + gaps,
                )
                gaps = (
                    [None]
                    if self._leads_on(index, 1 << atom) != node.otherwise
                    else gaps
                )
            return
        for test, child in node.branches:
            assert isinstance(test, Interval)
            span = allowed & ~atoms.missing & dict(self.moves[index])[child]
            if not span:
                continue
            top = 1 << span.bit_length() - 1
            if child != node.otherwise:
                for atom in {1 << lowest(span), top}:
                    cell = self.typical[column.name][lowest(atom)]
                    yield (atom, [cell]), (
                        atoms.missing,
                        gaps if allowed & atoms.missing else [],
                    )
            if math.isfinite(test.high):
                below, above = around(test.high)
                yield (top, below), (top << 1, above)

    def _leads_on(self, index: int, atom: int) -> int:
        return next(child for child, mask in self.moves[index] if mask & atom)

    def _descend(self, index: int, box: Box) -> Iterator[tuple[int, Box]]:
        """Each node at or below this one that the box reaches, and the part that does."""
        pending = [(index, box)]
        while pending:
            yield (entry := pending.pop())
            index, box = entry
            if (column := self.model.nodes[index].column) is not None:
                allowed = box.get(column.name, -1)
                for child, mask in self.moves[index]:
                    if mask & allowed:
                        pending.append((child, box | {column.name: mask & allowed}))

    def _telling(self, index: int, box: Box, name: str, first: int, second: int) -> Box:
        """A part of the box in which the two atoms get different labels, if it has one."""
        rules, steps = self.model.rules, 0
        for leaf, part in self._descend(index, box | {name: first}):
            if leaf not in rules:
                continue
            for other, smaller in self._descend(index, part | {name: second}):
                if other in rules and rules[other].label != rules[leaf].label:
                    return smaller
                steps += 1
            if steps > _SEARCH_STEPS:
                break
        return box

    def row_in(self, box: Box) -> Row:
        return self.anything | {
            n: self.typical[n][lowest(mask)] for n, mask in box.items()
        }
