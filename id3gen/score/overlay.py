"""One model laid over another, to find the inputs that they answer differently.

Each column is cut into the atoms that neither model tells apart, and each rule becomes a box
of atoms (see `lower/boxes.py`). A rule of the old model and one of the new meet in a box, and
a region is made of whole such pairs of rules.

The boxes of both models are in one index, the old model's first. A set of boxes is a bit
mask, by their places in it.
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

# What earlier rules leave of a list's rule is looked for in at most this many parts.
_MOST_PARTS = 16
# More parts than this are not spelled out.
_MOST_SHOWN_PARTS = 5

Pair = tuple[int, int]
"""A leaf of the old model, and a leaf of the new one."""


class Patch(NamedTuple):
    """Where some pairs of leaves decide."""

    box: Box
    pairs: list[Pair]
    is_whole: bool = True
    """If not, a list's earlier rules take some of the box."""
    parts: Sequence[Box] = ()
    """What they leave of it, if that is in few parts."""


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
        """Values that go where missing and unseen ones do, in both models."""
        self.has_stopped = False
        """Whether it was too much work to settle if some pair of rules can meet."""
        self._models = old, new
        self._readable: Box = {}
        """The atoms that neither model refuses."""

        self._boxes: list[Box] = []
        self._places: list[dict[int, int]] = []
        """For each model, the place of each leaf's box."""
        for model, as_read in zip(self._models, self._cut_columns()):
            self._add_boxes(model, as_read)
        self._index = BoxIndex(self._boxes, self.atoms)

        self._is_retyped = _answer_types(old) != _answer_types(new)
        columns = [atoms.column for atoms in self.atoms.values()]
        has_derived = any(column.sources for column in columns)
        self._dated = [column for column in columns if column.is_dated and has_derived]
        self._have_dates = cache(self._find_dates)

    def _cut_columns(self) -> list[dict[str, _AtomsAsRead]]:
        """Fill in each column's atoms, and return them as each model reads them."""
        own_atoms = [atoms_of(model) for model in self._models]
        as_read: list[dict[str, _AtomsAsRead]] = [{}, {}]
        for name, columns in paired_columns(*self._models).items():
            edges = {e for own in own_atoms if name in own for e in own[name].edges}
            atoms, values = shared_atoms(columns, edges)
            self.atoms[name] = atoms

            refused = [place for place, pair in enumerate(values) if REFUSED in pair]
            if refused:
                self._readable[name] = atoms.all - sum(1 << place for place in refused)

            stand_ins = []
            for side, column in enumerate(columns):
                if column:
                    as_read[side][name] = _AtomsAsRead(
                        column, (v[side] for v in values)
                    )
                    stand_ins.append(self._models[side].stand_ins.get(name))
            if (stand_in := _shared_stand_in(atoms, stand_ins)) is not None:
                self.stand_ins[name] = stand_in
        return as_read

    def _add_boxes(self, model: Model, as_read: dict[str, _AtomsAsRead]) -> None:
        """Add a box for each leaf, in the order in which a list tries them."""
        boxes, places = node_boxes(model.part, as_read), {}
        for leaf in sorted(model.rules):
            places[leaf] = len(self._boxes)
            self._boxes.append(shared(boxes[leaf], self._readable))
        self._places.append(places)

    def answers(self, pair: Pair) -> list[Answer | None]:
        return [m.part.nodes[leaf].answer for m, leaf in zip(self._models, pair)]

    def differs(self, pair: Pair) -> bool:
        old, new = map(self._comparable, self.answers(pair))
        return old != new

    def _comparable(self, answer: Answer | None) -> object:
        """Where the answers' type has changed, 1 is still 1.0, and `Yes` is still True."""
        if not self._is_retyped:
            return answer
        texts = (text_of(value).casefold() for value in results_in(answer))
        return tuple(is_true(t) if t in TRUE_WORDS + FALSE_WORDS else t for t in texts)

    def differences(self) -> Iterator[Patch]:
        """Yield a patch for each pair of leaves that an input reaches and whose answers differ."""
        return self._patches(self._meeting_pairs(are_alike=False))

    def agreements(self, is_wanted: Callable[[Pair], object]) -> Iterator[Patch]:
        """Yield a patch for each wanted pair that an input reaches and that has one answer."""
        return self._patches(filter(is_wanted, self._meeting_pairs(are_alike=True)))

    def _patches(self, pairs: Iterable[Pair]) -> Iterator[Patch]:
        for pair in pairs:
            patch = self.patch(pair)
            if self.has_stopped:
                return
            if patch:
                yield patch

    def _meeting_pairs(self, are_alike: bool) -> Iterator[Pair]:
        """Yield the pairs whose boxes meet, and whose answers are alike or else differ."""
        (old, new), (old_places, new_places) = self._models, self._places
        new_leaves = {place: leaf for leaf, place in new_places.items()}
        with_answer: defaultdict[object, int] = defaultdict(int)
        for place, leaf in new_leaves.items():
            with_answer[self._comparable(new.part.nodes[leaf].answer)] |= 1 << place
        all_new = sum(with_answer.values())

        still_open, settled_by = all_new, self._settled_by_old_rules()
        for leaf, place in old_places.items():
            box = self._boxes[place]
            alike = with_answer[self._comparable(old.part.nodes[leaf].answer)]
            met = still_open & self._index.overlapping(box)
            met &= alike if are_alike else ~alike
            if met and new.shape == "list":
                holders = all_new & self._index.holding(box)
                met &= _up_to_first(holders)
            for new_place in bits(met):
                yield leaf, new_leaves[new_place]
            still_open &= ~settled_by.get(place, 0)

    def _settled_by_old_rules(self) -> dict[int, int]:
        """Return the new boxes that each rule of an old list is the first to hold whole.

        The rules after it have no part in those boxes.
        """
        settled: defaultdict[int, int] = defaultdict(int)
        if self._models[0].shape == "list":
            for place in self._places[1].values():
                settled[lowest(self._index.holding(self._boxes[place]))] |= 1 << place
        return settled

    def patch(self, pair: Pair) -> Patch | None:
        """Return where both leaves decide, or None if no input gets there."""
        old_box, new_box = (self._boxes[p[leaf]] for p, leaf in zip(self._places, pair))
        box, parts = shared(old_box, new_box), []
        try:
            uncovered = self._index.uncovered(box, self._earlier_rules(pair))
            for part in islice(filter(self._is_possible, uncovered), _MOST_PARTS):
                parts.append(Patch(part, []))
        except OutOfSteps:
            if not parts:
                self.has_stopped = True
            return Patch(box, [pair], is_whole=False)

        if len(parts) < _MOST_PARTS:
            parts = self._joined(parts)
        if len(parts) > _MOST_SHOWN_PARTS:
            return Patch(box, [pair], is_whole=False)
        if len(parts) > 1:
            return Patch(box, [pair], is_whole=False, parts=[p.box for p in parts])
        return Patch(parts[0].box, [pair]) if parts else None

    def _earlier_rules(self, pair: Pair) -> int:
        """Return the boxes of the rules that a list tries before one of the pair."""
        earlier = 0
        for model, places, leaf in zip(self._models, self._places, pair):
            if model.shape == "list":
                earlier |= (1 << places[leaf]) - (1 << places[0])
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
        """Join boxes that differ only in one column, if that leaves no hole in a range."""
        atoms = self.atoms[name]
        by_other_columns: defaultdict[object, list[Patch]] = defaultdict(list)
        for patch in patches:
            if name in patch.box:
                others = self.limits(patch.box | {name: atoms.all})
                by_other_columns[frozenset(others.items())].append(patch)
            else:
                yield patch

        for group in by_other_columns.values():
            joined, *rest = sorted(group, key=lambda patch: lowest(patch.box[name]))
            for patch in rest:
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
        """Return the box's masks that keep some value out."""
        return {n: mask for n, mask in box.items() if mask != self.atoms[n].all}

    def _is_possible(self, box: Box) -> bool:
        """Whether real dates fit it. Models take a date and its weekday to be independent."""
        return self._have_dates(tuple(box.get(column.name) for column in self._dated))

    def _find_dates(self, masks: tuple[int | None, ...]) -> bool:
        box = {column.name: mask for column, mask in zip(self._dated, masks) if mask}
        choices = {n: _tests(self.atoms[n], m) for n, m in self.limits(box).items()}
        return any(
            dates_for(self._dated, dict(zip(choices, tests))) is not None
            for tests in product(*choices.values())
        )


def _answer_types(model: Model) -> list[type]:
    return [result.objective.answer_type for result in model.results]


def _up_to_first(boxes: int) -> int:
    """Return the places up to and including the first of a set, or all if it is empty."""
    return boxes ^ (boxes - 1)


def _n_ranges(atoms: Atoms, mask: int) -> int:
    """Return how many ranges it takes to say a mask. Any set of categories takes one."""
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
    """Return the models' stand-in, if each has one and no test parts them."""
    if atoms.is_numeric and all(isinstance(value, float) for value in stand_ins):
        are_in_one_atom = len(set(map(atoms.atom, stand_ins))) == 1
        return stand_ins[-1] if are_in_one_atom else None
    is_named = stand_ins[0] in atoms.values and BLANK not in atoms.values
    return stand_ins[0] if is_named and len(set(stand_ins)) == 1 else None
