"""Made-up rows that lie in a given region of a model's inputs.

An *atom* is one of a column's categories, or its numbers between two neighbouring thresholds
(*edges*), or last its missing value. A *mask* has a bit for each atom, and `bits` gives their
indices. A region is a *box*: a dict with a mask for each column that it limits. The columns
that it leaves free get values that training often saw, so a row looks ordinary.

A *cell* is what a row holds, and a *value* is what the model reads it as. A *dated* column is
a date, or is derived from dates as a weekday is, so those are chosen together. `probing.py`
finds the boxes that are worth a row.
"""

import math
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

from id3gen.lower.boxes import (
    Atoms,
    Box,
    BoxIndex,
    atoms_of,
    bits,
    lowest,
    run_ends,
    shared,
)
from id3gen.model.column import BLANK, Column, Interval, Test, Value
from id3gen.model.date_search import dates_for
from id3gen.model.model import Model
from id3gen.model.numbers import Number

SPREADSHEET_DIGITS = 12
"""A number of so many digits survives a spreadsheet and every engine's text."""

# A test that lists a few of many categories is tried on only so many of the others.
_UNLISTED_CATEGORIES = 8
# Packing takes time and memory by the square of the probes that are packed together.
_PACKED_TOGETHER = 4_000

Row = dict[str, Any]
DateTests = dict[str, Test | None]


class Probe(NamedTuple):
    """A box to visit, with each of some values in one column."""

    box: Box
    name: str | None = None
    values: Sequence[Value] = ()


def rounded(number: float) -> float:
    return float(f"{number:.{SPREADSHEET_DIGITS}g}")


def distinct(rows: Iterable[Row]) -> list[Row]:
    """Return the rows without repeats. 1, 1.0 and True count as different cells."""
    by_cells = {(*row.values(), *map(type, row.values())): row for row in rows}
    return list(by_cells.values())


class Sampler:
    """Makes rows for one model."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.atoms = atoms_of(model)
        self.values: dict[str, list[Value]] = {}
        """For each column, a value in each of its atoms."""
        self.present: Box = {}
        """For each column, the atoms that are neither missing nor unseen."""
        self._preferred: dict[str, list[int]] = {}
        """For each column, masks of the atoms that an ordinary row has, the best first."""
        for name, atoms in self.atoms.items():
            usual = _usual_values(atoms.column)
            self.values[name] = _value_of_each_atom(atoms, usual)
            blank = atoms.atom(BLANK) if BLANK in atoms.column.spellings else 0
            self.present[name] = atoms.all & ~(blank | atoms.missing)
            usual_atoms = [atoms.atom(value) for value in usual]
            self._preferred[name] = [*usual_atoms, self.present[name], atoms.all]

        self._dated = {column.name for column in model.columns if column.is_dated}
        self._dates_by_tests: dict[Hashable, Row | None] = {}
        self._ordinary_row = {
            column.name: self._cell(column.name, self.atoms[column.name].all)
            for column in model.inputs
        }
        self._ordinary_row |= self._dates({}) or {}

    def row_in(self, box: Box) -> Row:
        """Return an ordinary row inside the box. If no dates fit, it keeps ordinary dates."""
        row = dict(self._ordinary_row)
        for name, mask in box.items():
            if name not in self._dated:
                row[name] = self._cell(name, mask)
        if self._dated.isdisjoint(box):
            return row

        for prefers_missing in (False, True):
            if dates := self._dates(self._date_tests(box, prefers_missing)):
                return row | dates
        return row

    def rows(self, probe: Probe, every_form: bool = False) -> Iterator[Row]:
        """Yield a row of the probe's box with each of its values.

        With `every_form`, there is a row for each way of writing the value as a cell.
        """
        box, name, values = probe
        ordinary = self.row_in(box)
        if name is None:
            yield ordinary
            return

        for value in values:
            row, column = ordinary, self.atoms[name].column
            if name in self._dated:
                # The value may be a weekday, so find dates that give it, and vary those.
                row = ordinary | self._dates_giving(box, column, value)
                column = self.atoms[column.input].column
                value = column.read(row[column.name])
            cells = column.cells_for(value) if every_form else [column.cell_for(value)]
            for cell in cells:
                yield row | {column.name: cell}

    def _cell(self, name: str, mask: int) -> Any:
        """Return the most ordinary cell whose value is in the mask."""
        best = next(mask & atoms for atoms in self._preferred[name] if mask & atoms)
        value = self.values[name][lowest(best)]
        return self.atoms[name].column.cell_for(value)

    def _date_tests(self, box: Box, prefers_missing: bool = False) -> DateTests:
        """Return what the box asks of each dated column. None asks that it be missing."""
        tests: DateTests = {}
        for name in self._dated.intersection(box):
            atoms, mask = self.atoms[name], box[name]
            present = mask & ~atoms.missing
            is_missing = not present or (prefers_missing and mask & atoms.missing)
            tests[name] = None if is_missing else atoms.clause(present).test
        return tests

    def _dates_giving(self, box: Box, column: Column, value: Value) -> Row:
        """Return dates that give a column this value, within the box if that can be."""
        exact = {column.name: _test_for_just(column, value)}
        return self._dates(self._date_tests(box) | exact) or self._dates(exact) or {}

    def _dates(self, tests: DateTests) -> Row | None:
        """Return a cell for each date column such that the tests hold, if there are any."""
        key = frozenset(tests.items())
        if key not in self._dates_by_tests:
            days = dates_for(self.model.columns, tests)
            # `days` is None if no dates pass, and that is remembered too.
            self._dates_by_tests[key] = days and {
                name: self.atoms[name].column.cell_for(day)
                for name, day in days.items()
            }
        return self._dates_by_tests[key]

    def beside(self, name: str, edge: int) -> tuple[float, float]:
        """Return the threshold with this index, and the column's next value above it."""
        atoms = self.atoms[name]
        return atoms.edges[edge], atoms.column.after(atoms.edges[edge])

    def edge_values(self, name: str, mask: int) -> Iterator[tuple[int, Value]]:
        """Yield (the mask of a value's atom, the value) for values that try out a mask's test.

        They are the missing value, and then both sides of each threshold, or the categories
        that the test lists and a few others.
        """
        atoms = self.atoms[name]
        yield atoms.missing, None
        if atoms.is_numeric:
            yield from self.threshold_values(name, mask)
            return

        listed = atoms.listed(mask)
        unlisted = islice(bits(atoms.all & ~listed), _UNLISTED_CATEGORIES)
        for index in {*bits(listed), *unlisted}:
            yield 1 << index, self.values[name][index]

    def threshold_values(self, name: str, mask: int) -> Iterator[tuple[int, Value]]:
        """Yield (atom's mask, number) for both sides of each threshold that bounds a mask."""
        atoms = self.atoms[name]
        if not atoms.is_numeric:
            return
        # Edge n lies between the atoms n - 1 and n. The first and last are infinite.
        for edge in run_ends(mask & ~atoms.missing):
            if 0 < edge < atoms.count:
                below, above = self.beside(name, edge)
                yield 1 << (edge - 1), below
                yield 1 << edge, above

    def packed(self, probes: Iterable[Probe]) -> Iterator[Row]:
        """Yield few rows that between them visit every probe. A probe has at most one value.

        The trees of a sum are independent, so one row can serve a probe of each. A value
        that equals an edge is at the top of its atom.
        """
        finite_edges = {n: set(atoms.edges[1:-1]) for n, atoms in self.atoms.items()}
        # A cell cannot be at both ends of its atom, so these two are packed apart.
        at_top: list[Probe] = []
        others: list[Probe] = []
        for probe in probes:
            if not self._dated.isdisjoint(probe.box):
                yield from self.rows(probe)  # Two boxes may have no date in common.
            elif probe.name is not None and probe.values[0] in finite_edges[probe.name]:
                at_top.append(probe)
            else:
                others.append(probe)

        for alike in (others, at_top):
            for start in range(0, len(alike), _PACKED_TOGETHER):
                yield from self._joint_rows(alike[start : start + _PACKED_TOGETHER])

    def _joint_rows(self, probes: Sequence[Probe]) -> Iterator[Row]:
        """Yield rows, each of which greedily takes every waiting probe that still fits."""
        index = BoxIndex([probe.box for probe in probes], self.atoms)
        waiting = index.all  # A set of probes, with a bit for each.
        while waiting:
            joint: Box = {}
            cells = {}
            fitting = waiting
            while fitting:
                first = lowest(fitting)
                box, name, values = probes[first]
                joint = shared(joint, box)
                if name is not None:
                    cells[name] = self.atoms[name].column.cell_for(values[0])
                waiting &= ~(1 << first)
                # Only these columns have changed, so only they can rule out more probes.
                narrowed = {column: joint[column] for column in box}
                fitting &= waiting & index.overlapping(narrowed)
            yield self.row_in(joint) | cells


def _usual_values(column: Column) -> list[Value]:
    """Return values that training often saw, the most usual first."""
    values = [] if column.typical is None else [column.typical]
    profile = column.profile
    if not column.is_numeric:
        common = profile.shares if profile else ()
        return [*values, *(value for value in common if value in column.codes)]

    quantiles = profile.quantiles if profile else ()
    middle = len(quantiles) // 2
    for index in sorted(range(len(quantiles)), key=lambda index: abs(index - middle)):
        values.append(quantiles[index])
    if isinstance(column, Number) and not column.is_whole:
        return [rounded(float(value)) for value in values]
    return [float(value) // 1 for value in values]


def _value_of_each_atom(atoms: Atoms, usual: list[Value]) -> list[Value]:
    """Return a value in each atom, a usual one if possible. The last is None, for missing."""
    if not atoms.is_numeric:
        return [*atoms.values, None]
    spans = map(Interval, atoms.edges, atoms.edges[1:])
    return [*(_number_in(span, atoms.column, usual) for span in spans), None]


def _number_in(span: Interval, column: Column, usual: list[Value]) -> float:
    """Return a number in the interval that the column can hold, or else its upper end.

    It tries the usual values first. Then come guesses near the middle and the ends: first
    as whole numbers, then rounded, and last as they are.
    """
    low, high = span
    middle = rounded(low / 2 + high / 2)
    below_high = rounded(high) / 2 if high >= 0 else high - 1
    guesses = [middle, low + 1, below_high]
    # A step of 1 is lost on a huge limit.
    guesses += [low + abs(low), high - abs(high)]
    # Every whole number here may be one that means missing, as -999 can.
    guesses += [0.0, low + 0.3, high - 0.3, high]

    # Whole numbers come early, since every type of column can hold them.
    whole = [guess // 1 for guess in guesses]
    for guess in (*usual, *whole, *map(rounded, guesses), *guesses):
        assert isinstance(guess, float)
        number = guess + 0.0  # This turns -0.0 into 0.0.
        if math.isfinite(number) and number in span and column.can_hold(number):
            return number
    return high


def _test_for_just(column: Column, value: Value) -> Test | None:
    """Return a test that only this value passes, or None for a missing value."""
    if value is None:
        return None
    if isinstance(value, float):
        return Interval(column.before(value), value)
    return frozenset([value])
