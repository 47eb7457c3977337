"""Rows that never apply, rows that overlap, and gaps, each with an example input."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from functools import reduce
from operator import and_
from typing import TypeVar

from id3gen.errors import counted
from id3gen.importers.written.axis import Axis
from id3gen.importers.written.carving import Box, Region
from id3gen.lower.boxes import bits, lowest
from id3gen.model.categories import Boolean
from id3gen.model.objectives import Answer

T = TypeVar("T")

_MOST_OF_A_KIND = 10


class _Examples:
    """Values of one column for a message."""

    def __init__(self, axis: Axis) -> None:
        self.axis, column = axis, axis.column
        self.between: dict[int, float] = {}
        """Atoms that only lie between two bands, as 25.5 does between 18-25 and 26-64."""
        self.ordinary = axis.all ^ axis.missing
        if isinstance(column, Boolean):
            self.ordinary ^= axis.atoms.missing
        if not column.is_ordered:
            return
        self._limits = [
            column.comparisons(axis.span(1 << atom)) for atom in range(axis.atoms.count)
        ]
        values = (Decimal(repr(v)) for limits in self._limits for _, v in limits)
        places = (-int(value.normalize().as_tuple().exponent) for value in values)
        self._places = max([0, *places])
        for atom, limits in enumerate(self._limits):
            if [sign for sign, _ in limits] == [">", "<"] and column.kind == "number":
                (_, low), (_, high) = limits
                if self._step(low, 1) >= high:
                    self.between[atom] = round(low / 2 + high / 2, self._places + 1)
                    self.ordinary ^= 1 << atom

    def _step(self, value: float, way: int) -> float:
        return round(value + way * 10.0**-self._places, self._places)

    def text(self, mask: int) -> str:
        atoms, name = self.axis.atoms, self.axis.column.name
        atom = lowest(mask & self.ordinary or mask)
        if 1 << atom == self.axis.missing:
            return f"{name} is missing"
        if atom == atoms.count:
            return f"{name} is a value that no row names"
        if not atoms.is_ordered:
            return f"{name} = {atoms.values[atom]}"
        sign, value = next(iter(self._limits[atom]), (">=", 0.0))
        value = self._step(value, {">": 1, "<": -1}.get(sign, 0))
        return f"{name} = {self.axis.column.show(self.between.get(atom, value))}"


def findings(
    regions: Iterable[Region],
    axes: Sequence[Axis],
    answers: Sequence[Answer],
    rows: Sequence[int],
) -> list[str]:
    examples = [_Examples(axis) for axis in axes]
    ordinary = [each.ordinary for each in examples]

    def such_as(box: Iterable[int]) -> str:
        texts = [e.text(m) for e, m in zip(examples, box) if e.ordinary & ~m]
        return " and ".join(texts) or "any input"

    def within(box: Box, row: int) -> list[int]:
        return [mask & axis.masks[row] for mask, axis in zip(box, axes)]

    everyone = (1 << len(rows)) - 1
    used, gaps, has_missing_gaps = 0, [], False
    beaten: defaultdict[int, int] = defaultdict(int)
    first_beaten: dict[tuple[int, int], Box] = {}
    for whole, row in regions:
        box = tuple(map(and_, whole, ordinary))
        if row is None:
            gaps += [box] * all(box)
            has_missing_gaps |= any(m & a.missing for m, a in zip(whole, axes))
            continue
        used |= 1 << row
        if all(box):
            meeting = (axis.rows_for(mask)[0] for axis, mask in zip(axes, box))
            new = reduce(and_, meeting, everyone) & ~beaten[row] & ~(1 << row)
            beaten[row] |= new
            first_beaten.update(((loser, row), box) for loser in bits(new))

    winners: defaultdict[int, list[int]] = defaultdict(list)
    for loser, winner in sorted(first_beaten):
        winners[loser].append(winner)

    def dead(row: int) -> str:
        if not (earlier := winners[row]):
            return f"Row {rows[row]} can never apply."
        example = such_as(within(first_beaten[row, earlier[0]], row))
        return (
            f"Row {rows[row]} can never apply: earlier rows take all of its inputs, as"
            f" row {rows[earlier[0]]} takes {example}."
        )

    def overlap(pair: tuple[int, int]) -> str:
        loser, winner = pair
        return (
            f"Rows {rows[winner]} and {rows[loser]} overlap with different results, as"
            f" for {such_as(within(first_beaten[pair], loser))}. Row {rows[winner]} wins."
        )

    # A row of nothing but * is meant to take what the others leave.
    defaults = reduce(and_, (axis.rows_for(axis.all)[1] for axis in axes), everyone)
    overlaps = [
        (loser, winner)
        for loser, winner in sorted(first_beaten)
        if answers[loser] != answers[winner] and (used & ~defaults) >> loser & 1
    ]
    notes = _first(list(bits(everyone ^ used)), dead, "row", "that can never apply")
    notes += _first(overlaps, overlap, "overlap", "with different results")
    notes += _first(
        gaps,
        lambda box: f"No row covers {such_as(box)}, which gets no answer.",
        "gap",
        "that no row covers",
    )
    if between := [e.text(1 << min(e.between)) for e in examples if e.between]:
        notes.append(
            f"A value between two bands, such as {' or '.join(between[:3])}, fits neither."
            " If there can be such values, close the bands, as in 18..<26."
        )
    if has_missing_gaps:
        notes.append(
            "A missing value fits only *, so some inputs with one get no answer."
        )
    return notes


def _first(
    found: Sequence[T], word: Callable[[T], str], noun: str, rest: str
) -> list[str]:
    notes = list(dict.fromkeys(map(word, found[:_MOST_OF_A_KIND])))
    if more := len(found[_MOST_OF_A_KIND:]):
        notes.append(
            f"Likewise, there {'is' if more == 1 else 'are'} {counted(more, 'more ' + noun)} {rest}."
        )
    return notes
