"""The form that code targets print: lists of tests, where the first match wins."""

import math
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from id3gen.model.column import Column
from id3gen.model.intervals import Comparison, Interval, Test


class Condition(NamedTuple):
    column: Column
    test: Test
    is_checked: bool = False
    """An enclosing test has already shown that the value is not missing."""

    @property
    def spellings(self) -> list[str]:
        """Every text that passes a category or boolean test."""
        assert not isinstance(self.test, Interval)
        return [
            s
            for shown in self.column.in_order(self.test)
            for s in self.column.spellings[shown]
        ]

    @property
    def ends(self) -> tuple[float | None, float | None]:
        """A number test's lower and upper limits, where it has them."""
        assert isinstance(self.test, Interval)
        low, high = (end if math.isfinite(end) else None for end in self.test)
        return low, high

    @property
    def comparisons(self) -> list[Comparison]:
        """The same limits as people write them, such as `x < 18`."""
        assert isinstance(self.test, Interval)
        return self.column.comparisons(self.test)


class Arm(NamedTuple):
    conditions: tuple[Condition, ...]
    then: "Block"


@dataclass(eq=False)
class Block:
    """Take the first arm whose conditions all hold, or else give the default."""

    arms: list[Arm]
    default: Hashable

    def walk(self) -> list["Block"]:
        """This block and all inside it, each before those that it holds."""
        blocks = [self]
        for block in blocks:
            blocks += (arm.then for arm in block.arms)
        return blocks


class Line(NamedTuple):
    """A block in print: a test and its result, a test that opens a block, or a default."""

    depth: int
    conditions: tuple[Condition, ...]
    result: Hashable
    """What the artifact reports, which may be None for no answer."""
    opens: bool = False


def lines(root: Block) -> Iterator[Line]:
    open_blocks = [(root, iter(root.arms))]
    while open_blocks:
        block, arms = open_blocks[-1]
        depth = len(open_blocks) - 1
        arm = next(arms, None)
        if arm is None:
            yield Line(depth, (), block.default)
            open_blocks.pop()
        elif arm.then.arms:
            yield Line(depth, arm.conditions, None, opens=True)
            open_blocks.append((arm.then, iter(arm.then.arms)))
        else:
            yield Line(depth, arm.conditions, arm.then.default)


def conjoin(
    outer: tuple[Condition, ...], inner: tuple[Condition, ...]
) -> tuple[Condition, ...]:
    """Both sets of conditions, with one for each column."""
    merged = {condition.column.name: condition for condition in outer}
    for condition in inner:
        if known := merged.get(condition.column.name):
            condition = known._replace(test=both(known.test, condition.test))
        merged[condition.column.name] = condition
    return tuple(merged.values())


def both(first: Test, second: Test) -> Test:
    """The values that pass two tests on one column."""
    if isinstance(first, Interval):
        assert isinstance(second, Interval)
        return first & second
    assert not isinstance(second, Interval)
    return first & second
