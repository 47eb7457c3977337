"""Rows that never apply, rows that overlap, and gaps, each with an example input."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from itertools import islice
from operator import and_

from id3gen.errors import counted
from id3gen.importers.written.axis import Axis
from id3gen.importers.written.carving import Box, Region
from id3gen.importers.written.examples import Examples
from id3gen.lower.boxes import bits
from id3gen.model.objectives import Answer

_MOST_OF_A_KIND = 10


class Findings:
    """Missing values and those between bands get a note each, and are otherwise left out."""

    def __init__(
        self, regions: Iterable[Region], axes: Sequence[Axis], rows: Sequence[int]
    ):
        self._axes, self._rows = axes, rows
        self._examples = [Examples(axis) for axis in axes]
        self._everyone = (1 << len(rows)) - 1
        self._used, self._has_missing_gaps = 0, False
        self._boxes: defaultdict[int | None, list[Box]] = defaultdict(list)
        self._beaten = [0] * len(rows)
        """For each row, the later ones that fit some input that it takes."""
        ordinary = [each.ordinary for each in self._examples]
        for whole, row in regions:
            if all(box := tuple(map(and_, whole, ordinary))):
                self._boxes[row].append(box)
            if row is None:
                self._has_missing_gaps |= any(
                    m & a.missing for m, a in zip(whole, axes)
                )
                continue
            self._used |= 1 << row
            if all(box):
                meeting = (axis.rows_for(mask)[0] for axis, mask in zip(axes, box))
                self._beaten[row] |= reduce(and_, meeting, self._everyone ^ 1 << row)

    def notes(self, answers: Sequence[Answer]) -> Iterator[str]:
        dead, gaps = self._everyone ^ self._used, self._boxes[None]
        yield from _first(map(self._dead, bits(dead)), dead.bit_count(), "dead row")
        yield from self._overlaps(answers)
        worded = (
            f"A gap: no row fits when {self._such_as(box)}, so there is no answer."
            for box in gaps
        )
        yield from _first(worded, len(gaps), "gap")
        if between := [
            e.text(1 << min(e.between)) for e in self._examples if e.between
        ]:
            yield (
                f"A value between two bands, such as {' or '.join(between[:3])}, fits"
                " neither. If there can be such values, close the bands, as in 18..<26."
            )
        if self._has_missing_gaps:
            yield "A missing value fits only *, so some inputs with one get no answer."

    def _dead(self, row: int) -> str:
        note = f"Row {self._rows[row]} can never apply"
        winner = next((w for w in range(row) if self._beaten[w] >> row & 1), None)
        if winner is None or not self._axes:
            return f"{note}."
        return (
            f"{note}: earlier rows take all of its inputs, as row {self._rows[winner]}"
            f" does when {self._shared(winner, row)}."
        )

    def _overlaps(self, answers: Sequence[Answer]) -> Iterator[str]:
        alike: defaultdict[Answer, int] = defaultdict(int)
        for row, answer in enumerate(answers):
            alike[answer] |= 1 << row
        # A row of nothing but * is meant to take what the others leave.
        defaults = reduce(
            and_, (a.rows_for(a.all)[1] for a in self._axes), self._everyone
        )
        rivals = [
            beaten & self._used & ~defaults & ~alike[answer]
            for beaten, answer in zip(self._beaten, answers)
        ]
        worded = (
            f"Rows {self._rows[winner]} and {self._rows[loser]} overlap with different"
            f" results, as when {self._shared(winner, loser)}."
            f" Row {self._rows[winner]} wins."
            for winner, losers in enumerate(rivals)
            for loser in bits(losers)
        )
        return _first(worded, sum(map(int.bit_count, rivals)), "overlap")

    def _shared(self, winner: int, loser: int) -> str:
        masks = [axis.masks[loser] for axis in self._axes]
        parts = (tuple(map(and_, box, masks)) for box in self._boxes[winner])
        return self._such_as(next(filter(all, parts)))

    def _such_as(self, box: Box) -> str:
        """An input of the box, by the columns that matter to it, or else by the first."""
        pairs = list(zip(self._examples, box))
        limited = [(each, mask) for each, mask in pairs if each.ordinary & ~mask]
        return " and ".join(each.text(mask) for each, mask in limited or pairs[:1])


def _first(notes: Iterable[str], count: int, noun: str) -> Iterator[str]:
    yield from dict.fromkeys(islice(notes, _MOST_OF_A_KIND))
    if count > _MOST_OF_A_KIND:
        yield f"The table has {counted(count - _MOST_OF_A_KIND, f'more {noun}')}."
