"""Regions of a model's inputs, and which of many regions meet or hold another.

A column's *atoms* are the classes of value that the model can tell apart: each category,
or each stretch between two thresholds, and last the missing and unseen values. A set of
atoms is a bit mask. With the thresholds 18 and 65, `age` has four:

    bit 0: age <= 18    bit 1: 18 < age <= 65    bit 2: age > 65    bit 3: missing

A *box* has a mask for some columns, and takes any value in the others. So `{"age": 0b0110}`
is everyone over 18. A set of boxes is a bit mask too, by their indices in a list. A box
*meets* another if they share some input, and *holds* it if it has all of the other's inputs.
A *clause* is a `Condition` on one column, and a *run* is a stretch of neighbouring set bits.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate
from operator import xor
from typing import NamedTuple, Protocol

from id3gen.lower.paths import branch_clauses
from id3gen.model.column import Column, Interval, Value
from id3gen.model.conditions import NO_NUMBER, Condition
from id3gen.model.model import Model
from id3gen.model.objectives import Answer
from id3gen.model.parts import Part, RuleList

# Whether some boxes cover another can take exponential time to settle, so an index's
# searches share this many steps.
_SHARED_STEPS = 50_000
# Once those are spent, each search still has enough for an easy case.
_STEPS_OF_EACH_SEARCH = 20
# A mask of no more atoms than this is looked up one atom at a time.
_FEW_ATOMS = 4
_REMEMBERED_MASKS = 8_192

Box = dict[str, int]


class Labelled(NamedTuple):
    box: Box
    label: Answer | None


class OutOfSteps(Exception):
    """A search was stopped before it had found everything."""


def bits(mask: int) -> Iterator[int]:
    """Yield the indices of a mask's set bits: 0b1010 gives 1 and 3."""
    while mask:
        yield lowest(mask)
        mask &= mask - 1  # This clears the lowest set bit.


def lowest(mask: int) -> int:
    """Return the index of a mask's lowest set bit."""
    return (mask & -mask).bit_length() - 1


def has_bit(mask: int, index: int) -> bool:
    return bool((mask >> index) & 1)


def bits_below(index: int) -> int:
    """Return the mask of all the bits before this index: 3 gives 0b111."""
    return (1 << index) - 1


def bits_between(start: int, stop: int) -> int:
    return (1 << stop) - (1 << start)


def _is_one_run(mask: int) -> bool:
    """Whether the set bits are all neighbours, as in 0b01110."""
    return mask > 0 and mask == bits_between(lowest(mask), mask.bit_length())


def run_ends(mask: int) -> Iterator[int]:
    """Yield the index where each run starts and the one after it: 0b0110 gives 1 and 3."""
    return bits(mask ^ (mask << 1))


def shared(box: Box, other: Box) -> Box:
    """Return what is in both boxes. It has an empty mask if nothing is."""
    return box | {name: mask & box.get(name, mask) for name, mask in other.items()}


def _is_empty(box: Box) -> bool:
    return not all(box.values())


class Atoms:
    """The atoms of one column."""

    def __init__(self, column: Column, thresholds: set[float]) -> None:
        self.column = column
        self.is_numeric = column.is_numeric
        self.edges = sorted(thresholds | set(Interval()))
        """A number's thresholds, with both infinities. Atom n lies between n and n + 1."""
        self.values = list(column.spellings)
        self.count = len(self.edges) - 1 if self.is_numeric else len(self.values)
        """How many atoms there are, without the one for missing and unseen values."""
        self.missing = 1 << self.count
        self.all = bits_below(self.count + 1)
        names: Sequence[float | str] = self.edges if self.is_numeric else self.values
        self._indices = {name: index for index, name in enumerate(names)}

    def atom(self, value: Value) -> int:
        """Return the mask of just the atom that a read value is in."""
        if value is None:
            return self.missing
        if isinstance(value, float):
            return 1 << (bisect_left(self.edges, value, lo=1) - 1)
        return 1 << self._indices[value]

    def mask(self, clause: Condition) -> int:
        """Return the atoms that fit a condition."""
        if not isinstance(clause.test, Interval):
            listed = sum(1 << self._indices[value] for value in clause.test)
            return self.all & ~listed if clause.takes_missing else listed
        mask = self.missing if clause.takes_missing else 0
        for low, high in clause.intervals:
            mask |= bits_between(self._indices[low], self._indices[high])
        return mask

    def listed(self, mask: int) -> int:
        """Return the categories that a mask's condition names: `x is not a` names `a`."""
        is_negated = mask & self.missing
        return self.all & ~mask if is_negated else mask

    def clause(self, mask: int) -> Condition:
        """Return the condition that just these atoms fit."""
        takes_missing = bool(mask & self.missing)
        if not self.is_numeric:
            values = frozenset(self.values[index] for index in bits(self.listed(mask)))
            return Condition(self.column, values, takes_missing)
        ends = [self.edges[index] for index in run_ends(mask & ~self.missing)]
        spans = map(Interval, ends[::2], ends[1::2])
        return Condition.within(self.column, spans, takes_missing)

    def halves(self, mask: int) -> list[int]:
        """Split the mask of `a < x <= b` into those of `a < x` and `x <= b`.

        A mask with fewer than two limits stays whole.
        """
        span, missing = mask & ~self.missing, mask & self.missing
        start, stop = lowest(span), span.bit_length()
        if not self.is_numeric or start <= 0 or stop == self.count:
            return [mask]
        return [bits_between(start, self.count) | missing, bits_below(stop) | missing]

    def outside(self, mask: int, taken: int) -> list[int]:
        """Return the atoms of `mask` that are not in `taken`, as at most two masks.

        For a number, the atoms below `taken` are kept apart from those above it.
        """
        untaken = mask & ~taken
        below = untaken & bits_below(lowest(taken)) if self.is_numeric else 0
        return [piece for piece in (below, untaken & ~below) if piece]


def atoms_of(model: Model) -> dict[str, Atoms]:
    def thresholds(column: Column) -> set[float]:
        tests = model.tested.get(column.name, ())
        spans = (t for t in tests if isinstance(t, Interval) and t != NO_NUMBER)
        return {end for span in spans for end in span}

    return {column.name: Atoms(column, thresholds(column)) for column in model.columns}


class Masking(Protocol):
    def mask(self, clause: Condition) -> int: ...


def box_of(clauses: Iterable[Condition], atoms: Mapping[str, Masking]) -> Box:
    return {c.column.name: atoms[c.column.name].mask(c) for c in clauses}


def node_boxes(part: Part, atoms: Mapping[str, Masking]) -> list[Box]:
    """Return what leads to each node of a tree, or what fits each rule of a list.

    Columns are in the order first tested. A node that nothing reaches has an empty mask.
    """
    if isinstance(part, RuleList):
        return [box_of(conditions, atoms) for conditions in (*part.conditions, ())]
    boxes: list[Box] = [{}] * len(part.nodes)
    for index, node in enumerate(part.nodes):
        if node.column:
            for child, clause in branch_clauses(node).items():
                boxes[child] = shared(boxes[index], box_of([clause], atoms))
    return boxes


def leaf_boxes(
    model: Model, atoms: dict[str, Atoms], leaves: Iterable[int]
) -> list[Labelled]:
    """Return the box and the answer of each of these leaves that some input reaches."""
    boxes = node_boxes(model.part, atoms)
    reached = (leaf for leaf in leaves if not _is_empty(boxes[leaf]))
    return [Labelled(boxes[leaf], model.rules[leaf].label) for leaf in reached]


def by_label(boxes: Sequence[Labelled]) -> defaultdict[Answer | None, int]:
    """Return the set of the boxes that have each label."""
    sets: defaultdict[Answer | None, int] = defaultdict(int)
    for index, (_, label) in enumerate(boxes):
        sets[label] |= 1 << index
    return sets


class BoxIndex:
    """A list of boxes, which tells quickly which of them meet or hold another box."""

    def __init__(self, boxes: Sequence[Box], atoms: Mapping[str, Atoms]) -> None:
        self.all = bits_below(len(boxes))
        self._boxes = boxes
        self._atoms = atoms
        self._steps_left = _SHARED_STEPS
        self._columns = {n: _ColumnIndex(boxes, n, own) for n, own in atoms.items()}

    def holders(self, name: str, atom: int) -> int:
        """Return the boxes that hold the atom at this index."""
        return self._columns[name].by_atom[atom]

    def meeting(self, name: str, mask: int) -> int:
        """Return the boxes that hold any of these atoms."""
        return self._columns[name].holders(mask).of_some

    def overlapping(self, box: Box) -> int:
        """Return the boxes that share some input with this one."""
        found = self.all
        for name, mask in box.items():
            found &= self._columns[name].holders(mask).of_some
        return found

    def holding(self, box: Box) -> int:
        """Return the boxes that each hold all of this one."""
        found = self.all
        for name, column in self._columns.items():
            if name in box:
                found &= column.holders(box[name]).of_all
            else:
                found &= column.unlimited
        return found

    def carve(self, box: Box, among: int) -> Iterator[tuple[Box, int]]:
        """Cut a box into pieces, and yield each with the first box of `among` that holds it."""
        pending = [(box, among & self.overlapping(box))]
        while pending:
            piece, candidates = pending.pop()
            if candidates:
                first = lowest(candidates)
                yield self._cut(piece, first, candidates, pending), first

    def uncovered(self, box: Box, among: int) -> Iterator[Box]:
        """Yield the pieces of a box that no box in the set `among` holds.

        For a list's rule and those before it, that is where the rule decides. For the box
        `{}` and every rule, it is the list's gaps. It may raise `OutOfSteps`.
        """
        if _is_empty(box):
            return
        self._steps_left = max(self._steps_left, _STEPS_OF_EACH_SEARCH)
        pending = [(box, among & self.overlapping(box))]
        while pending:
            piece, candidates = pending.pop()
            if not candidates:
                yield piece
            elif not candidates & self.holding(piece):
                if self._steps_left == 0:
                    raise OutOfSteps
                self._steps_left -= 1
                # A list's later rules are usually its wider ones, and cut off the most.
                last = candidates.bit_length() - 1
                self._cut(piece, last, candidates, pending)

    def _cut(
        self, piece: Box, cutter: int, candidates: int, pending: list[tuple[Box, int]]
    ) -> Box:
        """Return the overlap of a piece with the box whose index is `cutter`.

        What lies outside goes to `pending`, a column at a time, with the candidates that
        meet it.
        """
        for name, taken in self._boxes[cutter].items():
            atoms = self._atoms[name]
            mask = piece.get(name, atoms.all)
            outside_masks = atoms.outside(mask, taken)
            for outside in outside_masks:
                still_meeting = candidates & self.meeting(name, outside)
                pending.append((piece | {name: outside}, still_meeting))
            if outside_masks:
                candidates &= self.meeting(name, mask & taken)
            piece = piece | {name: mask & taken}
        return piece


class _Holders(NamedTuple):
    """The boxes that hold some of a set of atoms, and those that hold all of them."""

    of_some: int
    of_all: int


class _ColumnIndex:
    """Which boxes hold each atom of one column."""

    def __init__(self, boxes: Sequence[Box], name: str, atoms: Atoms) -> None:
        with_mask: defaultdict[int, int] = defaultdict(int)
        for index, box in enumerate(boxes):
            with_mask[box.get(name, atoms.all)] |= 1 << index

        # Going through the atoms, a box enters or leaves at each end of a run in its mask.
        toggled = [0] * (atoms.count + 2)
        for mask, own in with_mask.items():
            for atom in run_ends(mask):
                toggled[atom] ^= own
        self.by_atom: list[int] = list(accumulate(toggled, xor))

        self._started: list[int] = []
        """If no box's mask has a hole, the boxes that start at each atom or before it."""
        if all(map(_is_one_run, with_mask)):
            starting = [0] * len(toggled)
            for mask, own in with_mask.items():
                starting[lowest(mask)] |= own
            self._started = list(accumulate(starting, _union))

        self.unlimited = with_mask[atoms.all]
        """The boxes that take any value of the column."""
        self._remembered: dict[tuple[int, int], _Holders] = {}

    def holders(self, mask: int, offset: int = 0) -> _Holders:
        """Return the holders of a mask whose lowest bit stands for the atom at `offset`."""
        found = self._remembered.get((mask, offset))
        if found is None:
            if len(self._remembered) >= _REMEMBERED_MASKS:
                self._remembered.clear()
            found = self._remembered[mask, offset] = self._find(mask, offset)
        return found

    def _find(self, mask: int, offset: int) -> _Holders:
        """Work out which boxes hold some, and which hold all, of the atoms `mask << offset`."""
        first, last = lowest(mask), mask.bit_length() - 1
        if self._started and _is_one_run(mask):
            low, high = offset + first, offset + last
            # A box meets the run if it holds the run's first atom, or starts further in.
            start_inside = self._started[high] ^ self._started[low]
            at_low, at_high = self.by_atom[low], self.by_atom[high]
            return _Holders(at_low | start_inside, at_low & at_high)

        if mask.bit_count() <= _FEW_ATOMS:
            of_some, of_all = 0, -1  # -1 has every bit set.
            for atom in bits(mask):
                of_some |= self.by_atom[offset + atom]
                of_all &= self.by_atom[offset + atom]
            return _Holders(of_some, of_all)

        # Halve the mask at a multiple of a power of two, so that masks which are much alike
        # have halves in common, and those are remembered.
        half = 1 << ((first ^ last).bit_length() - 1)
        start = first - first % half
        lower = self.holders((mask >> start) & bits_below(half), offset + start)
        upper = self.holders(mask >> (start + half), offset + start + half)
        return _Holders(lower.of_some | upper.of_some, lower.of_all & upper.of_all)


def _union(boxes: int, more: int) -> int:
    """Return both sets. With nothing to add, the same large integer takes no new memory."""
    return boxes | more if more else boxes
