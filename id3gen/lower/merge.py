"""Turns a part of a model into blocks, with no more tests than a person would write.

A tree is first rebuilt from the bottom up, with equal subtrees stored once. Two branches
that lead to the same subtree can then be seen at a glance, and become one:

    if age <= 18: return "no"
    if age <= 30: return "no"      becomes      if age <= 30: return "no"
    return "yes"                                return "yes"

A split's `otherwise` is the child that takes what no branch does. A branch that ends in the
same subtree needs no test, and nested tests are joined by `and`. A *run* is a split with the
splits on the same column that are directly under it. A `Block` is a list of *arms* (`if`
conditions, each with the block that it leads to) and a default.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from itertools import groupby
from typing import NamedTuple

from id3gen.lower.blocks import Arm, Block
from id3gen.model.column import Column, Interval, Test
from id3gen.model.conditions import Condition, conjoin
from id3gen.model.parts import Branch, DecisionTree, Part


class _Subtree(NamedTuple):
    """A leaf's result, or a split. Its children are indices in one list of subtrees."""

    result: Hashable = None
    column: Column | None = None
    branches: tuple[Branch, ...] = ()
    otherwise: int = 0

    @property
    def tested(self) -> list[Branch]:
        """The branches that need a test, because they do not end as `otherwise` does."""
        return [branch for branch in self.branches if branch.child != self.otherwise]


def to_blocks(part: Part, result_at: Callable[[int], Hashable]) -> Block:
    """Return the part as a block. `result_at` gives what the artifact says at a leaf."""
    if isinstance(part, DecisionTree):
        root, subtrees = _distinct_subtrees(part, result_at)
        return _as_block(root, subtrees)

    # A list keeps an arm for each rule, so that it can be checked against its sheet.
    *leaves, last = (
        Block([], result_at(index), node.source_row)
        for index, node in enumerate(part.nodes)
    )
    return Block(list(map(Arm, part.conditions, leaves)), last.default, last.source_row)


def _distinct_subtrees(
    tree: DecisionTree, result_at: Callable[[int], Hashable]
) -> tuple[int, list[_Subtree]]:
    """Return the index of the root, and a list that has each merged subtree once."""
    subtrees: list[_Subtree] = []
    index_of: dict[_Subtree, int] = {}
    subtree_at: dict[int, int] = {}
    # Children come after their parent, so going backwards builds them first.
    for position in reversed(range(len(tree.nodes))):
        node = tree.nodes[position]
        if node.column is None:
            subtree = _Subtree(result_at(position))
        else:
            branches = tuple(Branch(test, subtree_at[to]) for test, to in node.branches)
            subtree = _Subtree(None, node.column, branches, subtree_at[node.otherwise])
            # A run of splits on one column is merged once, from its top.
            parent = tree.nodes[tree.parents[position]] if position > 0 else None
            if parent is None or parent.column is not node.column:
                merge = _merge_numbers if node.column.is_numeric else _merge_categories
                subtree = merge(subtree, subtrees)
            if not subtree.tested:
                subtree = subtrees[subtree.otherwise]

        if subtree not in index_of:
            index_of[subtree] = len(subtrees)
            subtrees.append(subtree)
        subtree_at[position] = index_of[subtree]
    return subtree_at[0], subtrees


def _merge_numbers(top: _Subtree, subtrees: list[_Subtree]) -> _Subtree:
    """Return a run of splits on one number as one split, with its intervals rising.

    A branch that leads to another split of the run is replaced by that split's branches,
    narrowed to its interval. Neighbouring intervals with the same child are joined.
    """
    merged: list[tuple[Interval, int]] = []
    pending = list(reversed(top.branches))
    while pending:
        span, child = pending.pop()
        assert isinstance(span, Interval)
        if subtrees[child].column is top.column:
            for inner_span, grandchild in reversed(subtrees[child].branches):
                assert isinstance(inner_span, Interval)
                shared = span & inner_span
                if shared.low < shared.high:
                    pending.append(Branch(shared, grandchild))
            continue
        if merged:
            span_before, child_before = merged[-1]
            if child_before == child:
                merged.pop()
                span = Interval(span_before.low, span.high)
        merged.append((span, child))

    # Follow a missing value to the end of the run.
    otherwise = top.otherwise
    while subtrees[otherwise].column is top.column:
        otherwise = subtrees[otherwise].otherwise
    branches = tuple(Branch(span, child) for span, child in merged)
    return _Subtree(None, top.column, branches, otherwise)


def _merge_categories(top: _Subtree, subtrees: list[_Subtree]) -> _Subtree:
    """Return a run of splits on one category as one split, with a branch for each child."""
    # Go down the chain of `otherwise` children, and collect the values that branch off.
    pending: list[tuple[frozenset[str], int]] = []
    taken: set[str] = set()
    split = top
    while split.column is top.column:
        for test, child in split.tested:
            values = frozenset(map(str, test)) - taken
            pending.append((values, child))
            taken |= values
        otherwise = split.otherwise
        split = subtrees[otherwise]

    # Follow each set of values down to the first subtree that is not part of the run.
    values_by_child: defaultdict[int, set[str]] = defaultdict(set)
    while pending:
        values, child = pending.pop()
        split = subtrees[child]
        if values and split.column is top.column:
            for test, grandchild in split.tested:
                pending.append((values.intersection(test), grandchild))
                values = values.difference(test)
            pending.append((values, split.otherwise))
        elif values and child != otherwise:
            values_by_child[child] |= values

    children = sorted(values_by_child, key=lambda child: min(values_by_child[child]))
    branches = tuple(Branch(frozenset(values_by_child[c]), c) for c in children)
    return _Subtree(None, top.column, branches, otherwise)


def _as_block(root: int, subtrees: list[_Subtree]) -> Block:
    """Return the subtree at `root` as nested blocks, filling them in from the top."""
    top = Block([], None)
    # Each has an empty block, its subtree, and the columns that are known to have a value.
    pending: list[tuple[Block, int, frozenset[str]]] = [(top, root, frozenset())]
    while pending:
        block, index, checked = pending.pop()
        # The `otherwise` of a split needs no nesting, since it follows the split's tests.
        subtree = subtrees[index]
        while subtree.column is not None:
            for conditions, child in _arms(subtree, subtrees, checked):
                then = Block([], None)
                block.arms.append(Arm(conditions, then))
                tested = (condition.column.name for condition in conditions)
                pending.append((then, child, checked.union(tested)))
            subtree = subtrees[subtree.otherwise]
        block.default = subtree.result
    return top


def _arms(
    split: _Subtree, subtrees: list[_Subtree], checked: frozenset[str]
) -> Iterator[tuple[tuple[Condition, ...], int]]:
    """Yield the conditions of each arm of a split, and the subtree that it leads to.

    A needless lower limit is left out: after `x <= 18`, `18 < x <= 30` is just `x <= 30`.
    `checked` has the columns that outer tests have shown to have a value.
    """
    answered_up_to = -math.inf  # Earlier arms have taken all the numbers up to here.
    for test, child in _with_neighbours_nested(split, subtrees):
        if (
            isinstance(test, Interval)
            and test.low == answered_up_to
            and test.high < math.inf
        ):
            upper_limit = Interval(high=test.high)
            conditions, then = _joined(split, upper_limit, child, subtrees, checked)
            if then == child:  # No other test was joined, so the arm takes them all.
                answered_up_to = test.high
            yield conditions, then
        else:
            yield _joined(split, test, child, subtrees, checked)


def _joined(
    split: _Subtree,
    test: Test,
    child: int,
    subtrees: list[_Subtree],
    checked: frozenset[str],
) -> tuple[tuple[Condition, ...], int]:
    """Return one branch's conditions, with inner tests joined on, and where they lead.

    `if a: if b: X` becomes `if a and b: X` as long as failing either gives the same result.
    """
    conditions: tuple[Condition, ...] = ()
    while True:
        assert split.column is not None
        is_checked = split.column.name in checked
        condition = Condition(split.column, test, is_checked=is_checked)
        conditions = conjoin(conditions, (condition,))
        inner = subtrees[child]
        can_join = len(inner.tested) == 1 and inner.otherwise == split.otherwise
        if not can_join:
            return conditions, child
        split = inner
        test, child = inner.tested[0]


def _with_neighbours_nested(
    split: _Subtree, subtrees: list[_Subtree]
) -> Iterator[Branch]:
    """Yield the tested branches, with neighbouring intervals under one test of their span.

    `10 < x <= 20` and `20 < x <= 30` become `10 < x <= 30`, which leads to a new split
    that is appended to `subtrees`. Rows outside the span, which are most, then meet only
    one test.
    """
    stretches = groupby(split.branches, lambda branch: branch.child != split.otherwise)
    for is_tested, branches in stretches:
        if not is_tested:
            continue
        neighbours = list(branches)
        spans = [test for test, _ in neighbours if isinstance(test, Interval)]
        if len(spans) < 2 or spans[0].low == -math.inf:
            yield from neighbours
            continue
        # Inside the span, the first interval needs no lower limit, and the last no test.
        first = Branch(Interval(high=spans[0].high), neighbours[0].child)
        subtrees.append(
            _Subtree(None, split.column, (first, *neighbours[1:]), neighbours[-1].child)
        )
        yield Branch(Interval(spans[0].low, spans[-1].high), len(subtrees) - 1)
