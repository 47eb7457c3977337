"""Rows derived from a tree, chosen so that any wrong test changes some answer.

A wrong test shows only if its two sides answer differently. So each value that is tried
at a split goes into a row whose other cells make the difference show.
"""

import math
from collections.abc import Iterator
from typing import Any

from id3gen.lower.boxes import Atoms, Box, atoms_of, bits, lowest
from id3gen.lower.paths import branch_clauses
from id3gen.model.contract import MISSING_TEXT, Column, is_number, is_true
from id3gen.model.tree import Interval, Model

Row = dict[str, Any]

# Two large subtrees that always agree would otherwise be compared leaf by leaf.
_SEARCH_STEPS = 5_000
_UNSEEN = "never seen"
_SPREADSHEET_DIGITS = 12


def probe_rows(model: Model) -> list[Row]:
    """One row for each leaf, and at each split one for every kind of value."""
    prober = _Prober(model)
    rows: dict[tuple[Any, ...], Row] = {}
    for row in prober.rows():
        # 1, 1.0 and True are equal, and yet are different probes.
        rows.setdefault((*row.values(), *map(type, row.values())), row)
    return list(rows.values())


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
            name: _typical_cells(atoms) for name, atoms in self.atoms.items()
        }
        self.anything = {name: cells[0] for name, cells in self.typical.items()}

    def rows(self) -> Iterator[Row]:
        for index, box in self._descend(0, {}):
            if (column := self.model.nodes[index].column) is None:
                yield self._row(box)
                continue
            atoms = self.atoms[column.name]
            allowed = box.get(column.name, atoms.all)
            for first, second in self._rivals(index, atoms, allowed):
                row = self._row(
                    self._telling(index, box, column.name, first[0], second[0])
                )
                for cell in (*first[1], *second[1]):
                    yield row | {column.name: cell}

    def _rivals(
        self, index: int, atoms: Atoms, allowed: int
    ) -> Iterator[tuple[tuple[int, list[Any]], tuple[int, list[Any]]]]:
        """Pairs of atoms that a faulty test could confuse, each with the cells to try."""
        column, node = atoms.column, self.model.nodes[index]
        gaps = _missing_cells(column)
        if not atoms.is_number:
            for atom in bits(allowed & ~atoms.missing):
                shown = atoms.values[atom]
                near = _near_misses(column, shown)
                yield (1 << atom, _spellings(column, shown)), (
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
                below, above = _around(test.high)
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

    def _row(self, box: Box) -> Row:
        return self.anything | {
            n: self.typical[n][lowest(mask)] for n, mask in box.items()
        }


def _typical_cells(atoms: Atoms) -> list[Any]:
    """A plain cell for each atom."""
    if atoms.column.kind == "boolean":
        return [*map(is_true, atoms.values), None]
    if not atoms.is_number:
        return [*atoms.values, None]
    spans = map(Interval, atoms.edges, atoms.edges[1:])
    return [*(_inside(span, atoms.column) for span in spans), None]


def _inside(span: Interval, column: Column) -> float:
    low, high = span
    guesses = [
        low / 2 + high / 2,
        low + 1,
        high - 1,
        low + abs(low),
        high - abs(high),
        0.0,
    ]
    guesses += [low * 0.75 + high * 0.25, low + 0.3, high - 0.3, high]
    for guess in (*map(_rounded, guesses), *guesses):
        if (
            math.isfinite(guess)
            and guess in span
            and guess not in column.missing_numbers
        ):
            return guess
    return high


def _rounded(number: float) -> float:
    return float(f"{number:.{_SPREADSHEET_DIGITS}g}")


def _around(threshold: float) -> tuple[list[Any], list[Any]]:
    """Cells at or just below a threshold, and cells just above it."""
    step = abs(threshold) * 10.0 ** (1 - _SPREADSHEET_DIGITS) or 1e-12
    below = [threshold, math.nextafter(threshold, -math.inf), -math.inf]
    above: list[Any] = [math.nextafter(threshold, math.inf), math.inf]
    coarse = _rounded(threshold + step)
    below.append(_rounded(threshold - step))
    above += [coarse, f" {coarse!r} "] if math.isfinite(coarse) else []
    if 0 <= threshold < 1:
        return [*below, False, 0], [*above, True, 1]
    return below, above


def _missing_cells(column: Column) -> list[Any]:
    if column.kind == "number":
        markers = [*column.missing_numbers, *column.missing]
        return [None, math.nan, " ", *column.missing_words, *markers]
    return [None, math.nan, *MISSING_TEXT, *column.missing, _UNSEEN]


def _spellings(column: Column, shown: str) -> list[Any]:
    texts = column.spellings[shown]
    if column.kind == "boolean":
        truth = is_true(shown)
        return [
            truth,
            int(truth),
            float(truth),
            *texts,
            *(text.upper() for text in texts),
        ]
    is_whole = is_number(shown) and f"{float(shown):.0f}" in texts
    return [*texts, int(float(shown)), float(shown)] if is_whole else list(texts)


def _near_misses(column: Column, shown: str) -> list[Any]:
    """What a careless comparison would take for the value."""
    misses = [shown.swapcase(), shown + " ", "0" + shown]
    return [text for text in misses if column.read(text) is None]
