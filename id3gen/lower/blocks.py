"""The form in which code and SQL are printed: nested lists of tests.

A block takes the first of its arms whose conditions hold, or else gives its default:

    if outlook == "sunny":            an arm, which leads to another block
        if windy: return "no"             an arm, which leads to a block with no arms
        return "yes"                      the inner block's default
    return "yes"                      the default

`merge.py` makes the blocks. The passes here fit them to a target's limits, and keep every
answer as it is.

A condition's `test` is an interval or a set of categories, and `also` has any further
intervals. One that `takes_missing` is a negation, such as `x is not a`, which missing
values pass.
"""

import math
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

from id3gen.model.column import Interval
from id3gen.model.conditions import Condition, conjoin


class Arm(NamedTuple):
    conditions: tuple[Condition, ...]
    then: "Block"


@dataclass(eq=False)
class Block:
    arms: list[Arm]
    default: Hashable
    source_row: int = 0
    """The row of a written list that the default comes from."""

    def walk(self) -> list["Block"]:
        """Return this block and all inside it, each before those that it holds."""
        blocks = [self]
        for block in blocks:  # The list grows as it is read.
            blocks += (arm.then for arm in block.arms)
        return blocks

    def inner_blocks(self) -> list["Block"]:
        """Return the blocks that its arms lead to, if they have tests of their own."""
        return [arm.then for arm in self.arms if arm.then.arms]


@dataclass(frozen=True)
class Call:
    """A default that hands the row over to another function."""

    function: int


class Line(NamedTuple):
    """A test and its result, a test that opens a block, or a block's default."""

    depth: int
    conditions: tuple[Condition, ...]
    result: Hashable
    """What the artifact reports, which may be None for no answer."""
    opens: bool = False
    source_row: int = 0


def lines(root: Block) -> Iterator[Line]:
    """Yield the lines of a block, from the top of the page to the bottom."""
    open_blocks = [(root, iter(root.arms))]
    while open_blocks:
        block, arms = open_blocks[-1]
        depth = len(open_blocks) - 1
        arm = next(arms, None)
        if arm is None:
            yield Line(depth, (), block.default, source_row=block.source_row)
            open_blocks.pop()
        elif arm.then.arms:
            yield Line(depth, arm.conditions, None, opens=True)
            open_blocks.append((arm.then, iter(arm.then.arms)))
        else:
            leaf = arm.then
            yield Line(depth, arm.conditions, leaf.default, source_row=leaf.source_row)


def flatten(root: Block, max_depth: int) -> None:
    """Change the blocks in place to nest at most this deep. Deeper tests are joined by AND."""
    deepest = [root]
    for _ in range(max_depth - 1):
        deepest = [inner for block in deepest for inner in block.inner_blocks()]
    for block in deepest:
        block.arms = list(_flat_arms(block))


def _flat_arms(block: Block) -> Iterator[Arm]:
    """Yield an arm for each result in the block, with all the tests on the way to it.

    So `if a: (if b: X, else Y)` gives `if a and b: X` and then `if a: Y`.
    """
    pending = list(reversed(block.arms))
    while pending:
        conditions, then = pending.pop()
        if not then.arms:
            yield Arm(conditions, then)
            continue
        pending.append(Arm(conditions, Block([], then.default)))
        for arm in reversed(then.arms):
            pending.append(Arm(conjoin(conditions, arm.conditions), arm.then))


def cut_into_functions(root: Block, max_depth: int, max_size: int) -> list[Block]:
    """Return the root and the blocks that are cut from it, each after its caller.

    Each one nests at most `max_depth` deep, and tests about `max_size` values at most.
    The root is changed in place: it gets a `Call` wherever something was cut out.
    """
    cutter = _Cutter(max_depth, max_size)
    for block in reversed(root.walk()):  # Inner blocks are fitted first.
        if block.arms:
            cutter.fit(block)
    return _in_calling_order(root, cutter.cut)


class _Cutter:
    def __init__(self, max_depth: int, max_size: int) -> None:
        self.cut: list[Block] = []
        """The blocks that were cut out. A `Call` has the index of one."""
        self._max_depth = max_depth
        self._max_size = max_size
        self._sizes: dict[Block, int] = {}
        self._depths: dict[Block, int] = {}

    def fit(self, block: Block) -> None:
        """Bring a block within the limits, given that those inside it already are."""
        block.arms = [
            piece for arm in block.arms for piece in _split_arm(arm, self._max_size)
        ]
        inner_blocks = block.inner_blocks()
        size = sum(map(_size, block.arms)) + sum(self._sizes[b] for b in inner_blocks)

        # The largest inner blocks become functions, and so do those that are too deep.
        for inner in sorted(inner_blocks, key=self._sizes.__getitem__, reverse=True):
            if size > self._max_size or self._depths[inner] >= self._max_depth:
                self._hand_over(inner, first_arm=0)
                size -= self._sizes[inner]

        # If it is still too large, its last arms become functions.
        while size > self._max_size and len(block.arms) > 1:
            first_arm = self._start_of_tail(block.arms)
            size -= sum(map(_size, block.arms[first_arm:]))
            self._hand_over(block, first_arm)

        self._sizes[block] = size
        inner_depths = (self._depths[inner] for inner in block.inner_blocks())
        self._depths[block] = 1 + max(inner_depths, default=0)

    def _start_of_tail(self, arms: list[Arm]) -> int:
        """Return the index from which the last arms fill about half a function.

        The tail has at least the last arm, and never the first.
        """
        start = len(arms) - 1
        size = 0
        while start > 1 and size + _size(arms[start - 1]) < self._max_size / 2:
            start -= 1
            size += _size(arms[start])
        return start

    def _hand_over(self, block: Block, first_arm: int) -> None:
        """Move the block's default, and its arms from this one on, to a new function."""
        self.cut.append(Block(block.arms[first_arm:], block.default, block.source_row))
        del block.arms[first_arm:]
        block.default = Call(len(self.cut) - 1)
        block.source_row = 0


def _split_arm(arm: Arm, max_size: int) -> list[Arm]:
    """Return an arm with a very long list of values as several that give its result.

    So `x in (a, b, c, d)` becomes `x in (a, b)` and `x in (c, d)`. An arm stays whole if
    it has inner tests, or if its longest condition is negated or has several intervals.
    """
    longest = max(arm.conditions, key=_count_values)
    can_split = not (arm.then.arms or longest.takes_missing or longest.also)
    if not can_split or _count_values(longest) <= max_size:
        return [arm]
    others = [condition for condition in arm.conditions if condition is not longest]
    return [
        Arm((*others, longest._replace(test=frozenset(batch))), replace(arm.then))
        for batch in in_batches(sorted(map(str, longest.test)), max_size // 2)
    ]


def in_batches(values: list[str], size: int) -> list[list[str]]:
    """Return a long list of values as several of at most this size."""
    return [values[start : start + size] for start in range(0, len(values), size)]


def _size(arm: Arm) -> int:
    """Return one for the arm, and one for each value that it tests."""
    return 1 + sum(map(_count_values, arm.conditions))


def _count_values(condition: Condition) -> int:
    """Return the number of categories that a condition lists, or two for each interval."""
    return len(condition.test) + 2 * len(condition.also)


def _in_calling_order(root: Block, cut: list[Block]) -> list[Block]:
    """Return the functions with each after its caller, and renumber the calls to match."""
    functions = [root]
    for function in functions:  # The list grows as it is read.
        for block in function.walk():
            if isinstance(block.default, Call):
                functions.append(cut[block.default.function])
                block.default = Call(len(functions) - 1)
    return functions


def with_plain_tests(root: Block) -> list[Block]:
    """Return a list of rules as functions in which no condition is negated.

    The rule `x is not a AND y > 5` becomes `if x == a: return later()` and then
    `if y > 5: ...`, where the function `later` has the rules that follow it.
    """
    functions = [Block([], None)]
    for conditions, then in root.arms:
        block = functions[-1]
        later = Call(len(functions))
        negated = [condition for condition in conditions if condition.takes_missing]
        plain = [condition for condition in conditions if not condition.takes_missing]
        for condition in negated:
            for opposite in _opposites(condition):
                block.arms.append(Arm((opposite,), Block([], later)))
        if plain:
            for combination in product(*map(_each_interval, plain)):
                block.arms.append(Arm(combination, then))
        if negated:
            block.default = later if plain else then.default
            functions.append(Block([], None))
    functions[-1].default = root.default
    return functions


def _each_interval(condition: Condition) -> list[Condition]:
    """Return a condition for each of its intervals. One on categories stays whole."""
    if not isinstance(condition.test, Interval):
        return [condition]
    return [Condition(condition.column, span) for span in condition.intervals]


def _opposites(negated: Condition) -> list[Condition]:
    """Return conditions without negation that together pass just what this one rejects."""
    if not isinstance(negated.test, Interval):
        # The opposite of `x is not a` is `x is a`.
        return [Condition(negated.column, negated.test)]
    # Take the gaps around its intervals: those of 3 < x <= 5 are x <= 3 and x > 5.
    lows = [-math.inf, *(span.high for span in negated.intervals)]
    highs = [*(span.low for span in negated.intervals), math.inf]
    return [
        Condition(negated.column, Interval(low, high))
        for low, high in zip(lows, highs)
        if low < high
    ]
