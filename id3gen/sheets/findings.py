"""Rows that never apply, rows that overlap, and gaps, each with an example input."""

from collections.abc import Iterable, Iterator
from decimal import Decimal
from functools import cached_property
from itertools import islice, pairwise
from typing import cast

from id3gen.errors import Id3genError, counted, listed
from id3gen.lower.boxes import (
    Atoms,
    Box,
    BoxIndex,
    Labelled,
    OutOfSteps,
    atoms_of,
    bits,
    by_label,
    lowest,
    node_boxes,
    shared,
)
from id3gen.model.categories import Boolean
from id3gen.model.column import BLANK, Comparison, Interval
from id3gen.model.model import Model

_MOST_OF_A_KIND = 10
_PAIRS_TRIED = 200


class Findings:
    """Missing, unnamed and in-between values get a note each, and count as no gaps."""

    def __init__(self, model: Model) -> None:
        """The model has a rule for every row, even for those after one that takes all."""
        atoms = atoms_of(model)
        *self._nodes, self._default = model.part.nodes
        self._boxes = node_boxes(model.part, atoms)[:-1]
        self._index = BoxIndex(self._boxes, atoms)
        self._values = {name: _Values(own, self._index) for name, own in atoms.items()}
        self._ordinary = {name: own.ordinary for name, own in self._values.items()}
        answers = (node.answer for node in self._nodes)
        self._alike = by_label(list(map(Labelled, self._boxes, answers)))
        self._unfinished: dict[str, None] = {}

    def notes(self, policy: str) -> list[str]:
        notes: list[str] = []
        if policy != "sum":
            dead = map(self._dead, bits(self.dead))
            notes += capped(dead, self.dead.bit_count(), "dead row", _MOST_OF_A_KIND)
        if policy == "first":
            notes += self._overlaps()
        if self._default.answer is None:
            notes += self._gaps()
        between = [v.text(min(v.between)) for v in self._values.values() if v.between]
        if between:
            notes.append(
                f"A value between two bands, such as {' or '.join(between[:3])}, fits"
                " neither. If there can be such values, close the bands, as in 18..<26."
            )
        if self._default.answer is None:
            notes += self._unanswered()
        if self._unfinished:
            notes.append(
                f"The search for {' and '.join(self._unfinished)} stopped early, since so"
                " many rows cut into each other. There may be more."
            )
        return notes

    def leaves_some(self) -> bool:
        """Whether some input may fit no rule."""
        try:
            return next(self._index.uncovered({}, self._index.all), None) is not None
        except OutOfSteps:
            return True

    def refuse_backwards(self, name: str) -> None:
        """Where most rows are dead, their author meant the closest fit to win."""
        dead = self.dead.bit_count()
        if dead >= max(sum(map(bool, self._boxes)) / 2, 2):
            raise Id3genError(
                f"{name}: {self._dead(lowest(self.dead))} {dead:,} rows are like that, since"
                " the first row that fits wins. Put the strictest rows first, or delete those."
            )

    def refuse_overlaps(self, name: str, policy: str) -> None:
        for rule, rivals in enumerate(self._later):
            if policy == "any":
                rivals &= ~self._alike[self._nodes[rule].answer]
            if rivals:
                both = shared(self._boxes[rule], self._boxes[lowest(rivals)])
                raise Id3genError(
                    f"{name} has the hit policy {policy}, but {self._pair(rule, lowest(rivals))}"
                    f" overlap{' with different results' * (policy == 'any')}, as when"
                    f" {self._such_as(both)}. Part them, or make the policy first."
                )

    @cached_property
    def _meeting(self) -> list[int]:
        """For each rule, those that share an input with it."""
        return list(map(self._index.overlapping, self._boxes))

    @property
    def _later(self) -> Iterator[int]:
        return (met >> n + 1 << n + 1 for n, met in enumerate(self._meeting))

    def _example(self, box: Box, among: int, search: str) -> Box | None:
        """A part of the box that none of these rules takes."""
        try:
            return next(self._index.uncovered(box, among), None)
        except OutOfSteps:
            self._unfinished[search] = None
            return box if search == "dead rows" else None

    @cached_property
    def dead(self) -> int:
        """The rules that earlier ones leave nothing of."""
        dead = 0
        for rule, box in enumerate(self._boxes):
            earlier = self._meeting[rule] & (1 << rule) - 1
            if earlier and self._example(box, earlier, "dead rows") is None:
                dead |= 1 << rule
        return dead

    def _dead(self, rule: int) -> str:
        winner = lowest(self._meeting[rule])
        both = self._such_as(shared(self._boxes[winner], self._boxes[rule]))
        return (
            f"Row {self._nodes[rule].source_row} can never apply: earlier rows take all of"
            f" its inputs, as row {self._nodes[winner].source_row} does"
            + (f" when {both}." if both else ".")
        )

    def _overlaps(self) -> Iterator[str]:
        rivals, spent = [0] * len(self._nodes), self.dead | self._index.holding({})
        for rule, met in enumerate(self._later):
            met &= ~(spent | self._alike[self._nodes[rule].answer])
            if met and not self.dead >> rule & 1:
                # A row that lies wholly within a later one is meant as its exception.
                rivals[rule] = met & ~self._index.holding(self._boxes[rule])
        pairs = ((n, loser) for n, own in enumerate(rivals) for loser in bits(own))
        tried = shown = 0
        for winner, loser in islice(pairs, _PAIRS_TRIED):
            if shown == _MOST_OF_A_KIND:
                break
            tried += 1
            both = shared(
                shared(self._ordinary, self._boxes[winner]), self._boxes[loser]
            )
            if (own := self._example(both, (1 << winner) - 1, "overlaps")) is not None:
                shown += 1
                yield (
                    f"{self._pair(winner, loser).capitalize()} overlap with different results,"
                    f" as when {self._such_as(own)}. Row {self._nodes[winner].source_row} wins."
                )
        if more := sum(map(int.bit_count, rivals)) - tried:
            yield f"The table has {counted(more, 'more overlap')}."

    def _gaps(self) -> list[str]:
        found: list[Box] = []
        named = {name: own.named for name, own in self._values.items()}
        gaps = self._index.uncovered(named, self._index.all)
        try:
            found += islice(gaps, _MOST_OF_A_KIND + 1)
        except OutOfSteps:
            self._unfinished["gaps"] = None
        notes = [
            f"A gap: no row fits when {self._such_as(box)}, so there is no answer."
            for box in reversed(found[:_MOST_OF_A_KIND])
        ]
        more = ["The table has more gaps."] * (len(found) > _MOST_OF_A_KIND)
        return [*dict.fromkeys(notes), *more]

    def _unanswered(self) -> Iterator[str]:
        def is_left(name: str, mask: int) -> bool:
            box = self._ordinary | {name: mask}
            return self._example(box, self._index.all, "gaps") is not None

        values = self._values.items()
        if names := [n for n, own in values if is_left(n, own.ordinary ^ own.named)]:
            yield f"In {listed(names)}, a value that no row names may get no answer."
        if any(is_left(name, own.missing) for name, own in values):
            yield "A missing value fits only *, so some inputs with one get no answer."

    def _pair(self, first: int, second: int) -> str:
        rows = self._nodes[first].source_row, self._nodes[second].source_row
        return "rows {} and {}".format(*rows)

    def _such_as(self, box: Box) -> str:
        """An input of the box, by the columns that matter to it, or else by the first."""
        pairs = [(own, box.get(n, own.ordinary)) for n, own in self._values.items()]
        limited = [(own, mask) for own, mask in pairs if own.named & ~mask]
        return " and ".join(
            own.text(lowest(mask & own.ordinary or mask))
            for own, mask in limited or pairs[:1]
        )


def capped(notes: Iterable[str], count: int, noun: str, most: int) -> Iterator[str]:
    yield from islice(notes, most)
    if count > most:
        yield f"The table has {counted(count - most, f'more {noun}')}."


class _Values:
    """Values of one column to show in a message."""

    def __init__(self, atoms: Atoms, index: BoxIndex) -> None:
        self._atoms, column = atoms, atoms.column
        self.between: dict[int, float] = {}
        """Atoms that only lie between two bands, as 25.5 does between 18-25 and 26-64."""
        # The last atom of a category is its unseen values, and maybe its missing ones too.
        self.missing, self.ordinary = atoms.missing, atoms.all
        if BLANK in column.spellings:
            self.missing = 1 << column.codes[BLANK]
            self.ordinary ^= self.missing
        if column.is_numeric or isinstance(column, Boolean):
            self.ordinary ^= atoms.missing
        self.named = self.ordinary & ~atoms.missing or self.ordinary
        if not column.is_numeric:
            return
        ends = [column.comparisons(Interval(low=edge))[0] for edge in atoms.edges[1:-1]]
        places = (
            -cast(int, Decimal(repr(value)).normalize().as_tuple().exponent)
            for _, value in ends
            if not value.is_integer()
        )
        self._places = max(places, default=0)
        for atom, (low, high) in enumerate(pairwise(ends), start=1):
            is_open = (low.sign, high.sign) == (">", ">=") and column.kind == "number"
            if is_open and self._step(low.value, 1) >= high.value:
                below, own, above = (
                    index.holders(column.name, n) for n in (atom - 1, atom, atom + 1)
                )
                if not own & ~(below & above):  # No rule has an open end here.
                    middle = low.value / 2 + high.value / 2
                    self.between[atom] = round(middle, self._places + 1)
        self.ordinary ^= sum(1 << atom for atom in self.between)
        self.named = self.ordinary

    def _step(self, value: float, way: int) -> float:
        return round(value + way * 10.0**-self._places, self._places)

    def text(self, atom: int) -> str:
        atoms, column = self._atoms, self._atoms.column
        if 1 << atom == self.missing and not self.missing & self.ordinary:
            return f"{column.name} is missing"
        if atom == atoms.count:
            return f"{column.name} is a value that no row names"
        if not atoms.is_numeric:
            return f"{column.name} = {atoms.values[atom]}"
        limits = column.comparisons(Interval(*atoms.edges[atom : atom + 2]))
        sign, value = next(iter(limits), Comparison(">=", 0.0))
        value = self._step(value, {">": 1, "<": -1}.get(sign, 0))
        return f"{column.name} = {column.show(self.between.get(atom, value))}"
