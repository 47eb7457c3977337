"""One model laid over another, to find the inputs that they answer differently.

An *atom* is a class of a column's values that neither model tells apart, such as
`18 < age <= 65`. A *mask* is a set of atoms, with one bit for each. A *box* is a dict with a
mask for each column that it limits. Each leaf (a rule) has the box of the inputs that fit it.
A tree's boxes never overlap. A list's may, and then the first rule that fits decides. A
*pair* is an old and a new leaf, and its *patch* is the inputs that both of them decide.

The boxes of both models are numbered in one list: the old model's first, and each model's
in the order of its rules. A set of boxes is an integer, in which bit n stands for box n.
`bits` gives the numbers in such a set, `lowest` the first, and `shared` intersects two boxes.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import islice, product
from typing import NamedTuple

import numpy as np

from id3gen.lower.boxes import (
    Atoms,
    Box,
    BoxIndex,
    OutOfSteps,
    atoms_of,
    bits,
    bits_below,
    bits_between,
    lowest,
    node_boxes,
    shared,
)
from id3gen.lower.routing import coded, fitting
from id3gen.model.cells import FALSE_WORDS, TRUE_WORDS, is_true, text_of
from id3gen.model.column import BLANK, Column, Test, Value
from id3gen.model.conditions import Condition
from id3gen.model.date_search import dates_for
from id3gen.model.model import Model
from id3gen.model.objectives import Answer, results_in
from id3gen.score.readings import REFUSED, paired_columns
from id3gen.score.shared_atoms import shared_atoms

# What earlier rules leave of a list's rule is looked for in at most this many pieces.
_MOST_PIECES = 16
# More pieces than this are not spelled out.
_MOST_SHOWN_PIECES = 5

Pair = tuple[int, int]
"""A leaf of the old model, and a leaf of the new one."""


class Patch(NamedTuple):
    """A box, and the pairs of leaves that decide the inputs in it."""

    box: Box
    pairs: list[Pair]
    is_whole: bool = True
    """If not, a list's earlier rules take some of the box."""
    pieces: Sequence[Box] = ()
    """What those rules leave of the box, if a few smaller boxes describe it."""


class _AtomsAsRead:
    """A column's shared atoms, as one of the models reads them."""

    def __init__(self, column: Column, values: Iterable[Value]) -> None:
        self._inputs = coded(column, values)

    def mask(self, clause: Condition) -> int:
        """Return a bit for each atom that fits the clause."""
        packed = np.packbits(fitting(clause, self._inputs), bitorder="little")
        return int.from_bytes(packed.tobytes(), "little")


class Overlay:
    def __init__(self, old: Model, new: Model) -> None:
        self.atoms: dict[str, Atoms] = {}
        self.stand_ins: dict[str, str | float] = {}
        """By column, a value that both models treat just like a missing or unseen one."""
        self.has_stopped = False
        """Whether it was too much work to settle if some pair of rules can meet."""
        self._models = old, new
        self._readable: Box = {}
        """The atoms that neither model refuses."""

        self._boxes: list[Box] = []
        self._box_numbers: list[dict[int, int]] = []
        """For the old model and then the new, the number of each leaf's box."""
        for model, as_read in zip(self._models, self._cut_columns()):
            self._add_boxes(model, as_read)
        self._index = BoxIndex(self._boxes, self.atoms)

        self._is_retyped = _answer_types(old) != _answer_types(new)
        columns = [atoms.column for atoms in self.atoms.values()]
        has_derived = any(column.sources for column in columns)
        self._dated = [column for column in columns if column.is_dated and has_derived]
        """The dates and what is derived from them, such as weekdays, if anything is."""
        self._cached_dates_exist = cache(self._dates_exist)

    def _cut_columns(self) -> list[dict[str, _AtomsAsRead]]:
        """Fill in `atoms`, `_readable` and `stand_ins` for the columns of both models.

        Return the atoms as the old model reads them, and as the new one does.
        """
        own_atoms = [atoms_of(model) for model in self._models]
        as_read: list[dict[str, _AtomsAsRead]] = [{}, {}]
        for name, columns in paired_columns(*self._models).items():
            edges = {e for own in own_atoms if name in own for e in own[name].edges}
            # Each atom has a pair of values: what the old and the new model read it as.
            atoms, value_pairs = shared_atoms(columns, edges)
            self.atoms[name] = atoms

            refused = [n for n, values in enumerate(value_pairs) if REFUSED in values]
            if refused:
                self._readable[name] = atoms.all & ~sum(1 << n for n in refused)

            stand_ins = []
            for side, column in enumerate(columns):  # Side 0 is old, and 1 is new.
                if column:
                    values = (pair[side] for pair in value_pairs)
                    as_read[side][name] = _AtomsAsRead(column, values)
                    stand_ins.append(self._models[side].stand_ins.get(name))
            if (stand_in := _shared_stand_in(atoms, stand_ins)) is not None:
                self.stand_ins[name] = stand_in
        return as_read

    def _add_boxes(self, model: Model, as_read: dict[str, _AtomsAsRead]) -> None:
        """Add a box for each leaf, in the order in which a list tries them."""
        boxes, box_numbers = node_boxes(model.part, as_read), {}
        for leaf in sorted(model.rules):
            box_numbers[leaf] = len(self._boxes)
            self._boxes.append(shared(boxes[leaf], self._readable))
        self._box_numbers.append(box_numbers)

    def answers(self, pair: Pair) -> list[Answer | None]:
        return [m.part.nodes[leaf].answer for m, leaf in zip(self._models, pair)]

    def differs(self, pair: Pair) -> bool:
        old, new = map(self._comparable, self.answers(pair))
        return old != new

    def _comparable(self, answer: Answer | None) -> object:
        """Return an answer in a form that `==` can compare between the two models.

        If their types of answer differ, texts are compared: 1 equals 1.0, and `Yes` equals
        True.
        """
        if not self._is_retyped:
            return answer
        texts = (text_of(value).casefold() for value in results_in(answer))
        return tuple(is_true(t) if t in TRUE_WORDS + FALSE_WORDS else t for t in texts)

    def differences(self) -> Iterator[Patch]:
        """Yield the patch of each pair whose two leaves give different answers."""
        return self._patches(self._meeting_pairs(are_alike=False))

    def agreements(self, is_wanted: Callable[[Pair], object]) -> Iterator[Patch]:
        """Yield the patch of each wanted pair whose two leaves give the same answer."""
        return self._patches(filter(is_wanted, self._meeting_pairs(are_alike=True)))

    def _patches(self, pairs: Iterable[Pair]) -> Iterator[Patch]:
        """Yield the patch of each pair that some input reaches, until the search gives up."""
        for pair in pairs:
            patch = self.patch(pair)
            if self.has_stopped:
                return
            if patch:
                yield patch

    def _meeting_pairs(self, are_alike: bool) -> Iterator[Pair]:
        """Yield the pairs whose boxes overlap, with equal answers or else with different ones.

        Pairs are skipped where one earlier rule of a list plainly takes the whole overlap.
        """
        old, new = self._models
        old_numbers, new_numbers = self._box_numbers
        new_leaf_of_box = {number: leaf for leaf, number in new_numbers.items()}
        with_answer: defaultdict[object, int] = defaultdict(int)
        for number, leaf in new_leaf_of_box.items():
            with_answer[self._comparable(new.part.nodes[leaf].answer)] |= 1 << number
        all_new = sum(with_answer.values())

        covered_by = self._new_boxes_by_covering_rule()
        still_open = all_new  # The new boxes that no old rule so far contains.
        for old_leaf, old_number in old_numbers.items():
            box = self._boxes[old_number]
            alike = with_answer[self._comparable(old.part.nodes[old_leaf].answer)]
            met = still_open & self._index.overlapping(box)
            met &= alike if are_alike else ~alike
            if met and new.shape == "list":
                # A new rule that contains the whole box leaves none of it to later ones.
                containing = all_new & self._index.holding(box)
                if containing:
                    met &= bits_below(lowest(containing) + 1)
            for new_number in bits(met):
                yield old_leaf, new_leaf_of_box[new_number]
            still_open &= ~covered_by.get(old_number, 0)

    def _new_boxes_by_covering_rule(self) -> dict[int, int]:
        """Map each old rule's box number to the set of new boxes that it first contains.

        If the old rule `age > 18` contains the new box `age > 65`, no input of that box
        gets to a later old rule. Only a list has later rules, so a tree gives an empty dict.
        """
        old_model, _ = self._models
        _, new_numbers = self._box_numbers
        covered_by: defaultdict[int, int] = defaultdict(int)
        if old_model.shape == "list":
            for new_number in new_numbers.values():
                containing = self._index.holding(self._boxes[new_number])
                # This is an old rule: those come first, and their ELSE contains any box.
                first_containing = lowest(containing)
                covered_by[first_containing] |= 1 << new_number
        return covered_by

    def patch(self, pair: Pair) -> Patch | None:
        """Return where both leaves decide, or None if no input gets there.

        That is the overlap of their boxes, less what a list's earlier rules take. If the
        search gives up before it finds any input there, this sets `has_stopped`.
        """
        old_leaf, new_leaf = pair
        old_numbers, new_numbers = self._box_numbers
        old_box = self._boxes[old_numbers[old_leaf]]
        new_box = self._boxes[new_numbers[new_leaf]]
        box, pieces = shared(old_box, new_box), []
        try:
            uncovered = self._index.uncovered(box, self._earlier_rules(pair))
            for piece in islice(filter(self._is_possible, uncovered), _MOST_PIECES):
                pieces.append(Patch(piece, []))
        except OutOfSteps:
            if not pieces:
                self.has_stopped = True
            return Patch(box, [pair], is_whole=False)

        if len(pieces) < _MOST_PIECES:
            pieces = self._joined(pieces)
        if len(pieces) > _MOST_SHOWN_PIECES:
            return Patch(box, [pair], is_whole=False)
        if len(pieces) > 1:
            return Patch(box, [pair], is_whole=False, pieces=[p.box for p in pieces])
        return Patch(pieces[0].box, [pair]) if pieces else None

    def _earlier_rules(self, pair: Pair) -> int:
        """Return the set of the boxes that either model, if a list, tries before its leaf."""
        earlier = 0
        for model, numbers, leaf in zip(self._models, self._box_numbers, pair):
            if model.shape == "list":
                first_rule, own_rule = numbers[0], numbers[leaf]
                earlier |= bits_between(first_rule, own_rule)
        return earlier

    def regions(self, patches: Iterable[Patch]) -> Iterator[Patch]:
        """Yield fewer patches, by joining neighbours that have the same two answers."""
        by_answers: defaultdict[object, list[Patch]] = defaultdict(list)
        for patch in patches:
            if patch.is_whole and self.differs(patch.pairs[0]):
                by_answers[tuple(self.answers(patch.pairs[0]))].append(patch)
            else:
                yield patch
        for group in by_answers.values():
            yield from self._joined(group)

    def _joined(self, patches: list[Patch]) -> list[Patch]:
        """Join patches along each column in turn, until no more can be joined."""
        while len(patches) > 1:
            count_before = len(patches)
            for name in self.atoms:
                patches = list(self._joined_along(name, patches))
            if len(patches) == count_before:
                break
        return patches

    def _joined_along(self, name: str, patches: list[Patch]) -> Iterator[Patch]:
        """Join boxes that differ only in one column, if that leaves no hole in a range.

        So `age <= 18` joins `18 < age <= 30`, but not `age > 65`. The first patch's list
        of pairs is extended in place.
        """
        atoms = self.atoms[name]
        by_other_columns: defaultdict[object, list[Patch]] = defaultdict(list)
        for patch in patches:
            if name in patch.box:
                others = self.limits(patch.box | {name: atoms.all})
                by_other_columns[frozenset(others.items())].append(patch)
            else:
                yield patch

        for group in by_other_columns.values():
            joined, *higher = sorted(group, key=lambda patch: lowest(patch.box[name]))
            for patch in higher:
                first, second = joined.box[name], patch.box[name]
                ranges_apart = _n_ranges(atoms, first) + _n_ranges(atoms, second)
                if _n_ranges(atoms, first | second) < ranges_apart:
                    joined.pairs.extend(patch.pairs)
                    joined = joined._replace(box=joined.box | {name: first | second})
                else:
                    yield joined
                    joined = patch
            yield joined

    def limits(self, box: Box) -> Box:
        """Return the box without the columns in which it allows every value."""
        return {n: mask for n, mask in box.items() if mask != self.atoms[n].all}

    def _is_possible(self, box: Box) -> bool:
        """Whether real dates fit a box, which may limit both a date and its weekday."""
        masks = tuple(box.get(column.name) for column in self._dated)
        return self._cached_dates_exist(masks)

    def _dates_exist(self, masks: tuple[int | None, ...]) -> bool:
        """Whether any real dates fit the masks, given in the order of `_dated` (None for any).

        "In January 2024" and "month is May" each fit some date, but no date fits both.
        """
        box = {column.name: mask for column, mask in zip(self._dated, masks) if mask}
        choices = {n: _tests(self.atoms[n], m) for n, m in self.limits(box).items()}
        return any(
            dates_for(self._dated, dict(zip(choices, tests))) is not None
            for tests in product(*choices.values())
        )


def _answer_types(model: Model) -> list[type]:
    return [result.objective.answer_type for result in model.results]


def _n_ranges(atoms: Atoms, mask: int) -> int:
    """Return how many separate ranges of numbers a mask has: 0b1101 has two.

    Any set of categories counts as one, and so does a mask of only the missing value.
    """
    if not atoms.is_numeric:
        return 1
    present = mask & ~atoms.missing
    range_starts = present & ~(present << 1)
    return max(range_starts.bit_count(), 1)


def _tests(atoms: Atoms, mask: int) -> list[Test | None]:
    """Return a mask as tests of which one must hold. None is for a missing value."""
    tests: list[Test | None] = []
    if mask & atoms.missing:
        tests.append(None)
    if present := mask & ~atoms.missing:
        clause = atoms.clause(present)
        tests += [clause.test, *clause.also]
    return tests


def _shared_stand_in(atoms: Atoms, stand_ins: list[Value]) -> Value:
    """Return a value that every model treats like a missing one, or else None.

    `stand_ins` has each model's own such value. Numbers may differ if they are in one
    atom, and then the newer is returned. Categories must be equal.
    """
    if atoms.is_numeric and all(isinstance(value, float) for value in stand_ins):
        are_in_one_atom = len(set(map(atoms.atom, stand_ins))) == 1
        return stand_ins[-1] if are_in_one_atom else None
    is_named = stand_ins[0] in atoms.values and BLANK not in atoms.values
    return stand_ins[0] if is_named and len(set(stand_ins)) == 1 else None
