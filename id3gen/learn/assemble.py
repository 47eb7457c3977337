"""From a grown tree's arrays to a model, with its tests and thresholds."""

import math
import sys
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from decimal import ROUND_CEILING, Context, Decimal
from functools import cached_property
from typing import NamedTuple

import numpy as np

from id3gen.arrays import Array
from id3gen.learn.counting import Runs
from id3gen.learn.growing import GrownTree
from id3gen.learn.statistics import leaf_figures, luck_in, with_own_figures
from id3gen.model.building import build, collector_paused
from id3gen.model.column import Column, Interval, Test
from id3gen.model.dates import Date, date_of, day_number
from id3gen.model.model import Method, Model
from id3gen.model.objectives import Amounts, Objective
from id3gen.model.parts import Branch, Node, Stats
from id3gen.parallel import parallel_map
from id3gen.schema.table import Feature, Table

# Of more categories than this, even the commonest says nothing of a new one.
_FEW_KINDS = 20

Reasons = dict[tuple[str, int], str]
"""What chose each split that its own figures did not, by its column and its rows."""

_LARGEST = sys.float_info.max
_ARITHMETIC = Context(prec=40)
# Close enough to keep a textbook's midpoint, such as 0.3815 between 0.36 and 0.403.
_NEAR = Decimal("0.001")


class Assembled(NamedTuple):
    model: Model
    reasons: Reasons


@collector_paused()
def assemble(
    tree: GrownTree, is_split: Array, table: Table, method: Method
) -> Assembled:
    """The table's rows are the tree's first examples, and they alone give the figures."""
    leaves = tree.pruned_to(is_split).take(tree.leaf[: len(table.labels)])
    figures = leaf_figures(
        table.objective, leaves, table.labels, table.weights, table.counts
    )
    objective = _with_places(table.objective, list(figures.values()))
    nodes = [Node()] * tree.size
    for leaf, stats in figures.items():
        nodes[leaf] = Node(objective.answer(stats.sums), stats)

    splits = np.flatnonzero(is_split).tolist()
    features = {node: table.features[tree.column[node]] for node in splits}
    columns = table.described(feature.column.name for feature in features.values())
    used = {feature.column.name: feature for feature in features.values()}
    maker = _SplitMaker(
        tree, is_split, leaves, figures, method == "classic", table.cuts, used
    )
    for node, feature in features.items():
        nodes[node] = maker.split(node, columns[feature.column.name])
        if nodes[node].otherwise < 0:
            nodes[node] = replace(nodes[node], otherwise=len(nodes))
            nodes.append(Node())

    model = build(table.label, objective, columns.values(), nodes, method)
    model = with_own_figures(model, luck_in(table))
    model = _with_fallbacks(model) if len(nodes) > tree.size else model
    reasons = {
        (feature.column.name, round(maker.sizes[node])): tree.reason[node]
        for node, feature in features.items()
        if tree.reason[node]
    }
    return Assembled(model, reasons)


def _with_places(objective: Objective, leaves: list[Stats]) -> Objective:
    """Means are given to at least one digit beyond the first of the tree's usual error."""
    if not isinstance(objective, Amounts):
        return objective
    weight, _, squares = (sum(column) for column in zip(*(s.sums for s in leaves)))
    if not 0 < squares < math.inf:
        return objective
    return replace(objective, places=1 - math.floor(math.log10(squares / weight) / 2))


def _with_fallbacks(model: Model) -> Model:
    """A leaf for missing and unseen values answers as its parent would."""
    nodes = list(model.nodes)
    for node in model.nodes:
        if node.column and node.stats and not nodes[node.otherwise].stats:
            answer = model.objective.answer(node.stats.sums)
            nodes[node.otherwise] = replace(nodes[node.otherwise], answer=answer)
    return model.with_nodes(nodes)


@dataclass(frozen=True)
class _SplitMaker:
    tree: GrownTree
    is_split: Array
    leaves: Array
    """[row]"""
    figures: dict[int, Stats]
    is_classic: bool
    cuts: Mapping[str, Sequence[float]]
    features: dict[str, Feature]
    """Those that are split on."""

    @cached_property
    def members(self) -> dict[int, tuple[list[int], list[int]]]:
        """Each split's codes in order, and the branch that each takes."""
        members = self.tree.members
        node, code, branch = (part[self.is_split[members.node]] for part in members)
        order = np.argsort(node * (code.max() + 1) + code)
        runs = Runs.of(node[order])
        codes, branches = code[order].tolist(), branch[order].tolist()
        parts = map(slice, runs.starts.tolist(), (runs.lasts + 1).tolist())
        nodes = node[order][runs.starts].tolist()
        return {node: (codes[own], branches[own]) for node, own in zip(nodes, parts)}

    @cached_property
    def sizes(self) -> Array:
        """[node]: how many real rows it has."""
        sizes = np.zeros(self.tree.size)
        sizes[list(self.figures)] = [stats.rows for stats in self.figures.values()]
        return self.tree.add_upward(sizes)

    @cached_property
    def spans(self) -> dict[str, Array]:
        """[3, node] for each ordered column: its lowest, its highest, and 1 for a gap."""

        def spans_of(feature: Feature) -> Array:
            numbers, spans = feature.inputs(), np.full((3, self.tree.size), np.nan)
            if not feature.column.is_numeric:
                numbers = np.where(numbers < feature.size, numbers, np.nan)
            np.fmin.at(spans[0], self.leaves, numbers)
            np.fmax.at(spans[1], self.leaves, numbers)
            spans[2, self.leaves[np.isnan(numbers)]] = 1
            ways = np.fmin, np.fmax, np.fmax
            return np.array(list(map(self.tree.add_upward, spans, ways)))

        ordered = [f for f in self.features.values() if f.column.has_order]
        found = parallel_map(spans_of, ordered, len(self.leaves))
        return {feature.column.name: own for feature, own in zip(ordered, found)}

    def split(self, node: int, column: Column) -> Node:
        """The split's node. `otherwise` is -1 if it needs a fallback leaf."""
        if column.is_numeric:
            branches, gap = self._by_threshold(node, column)
        elif column.has_order:
            branches, gap = self._by_level(node, column)
        else:
            branches, gap = self._by_category(node, column)
        if gap is None and self.is_classic and not column.has_order:
            gap = -1
        if gap is None and (column.has_order or len(column.spellings) <= _FEW_KINDS):
            gap = next((to for test, to in branches if column.typical in test), None)
        if gap is None:
            gap = max((child for _, child in branches), key=self.sizes.item)
        if not (self.is_classic or column.has_order) and self.has_made_up_rows:
            branches = [self._met(column, b) if b.child == gap else b for b in branches]
        return Node(column=column, branches=tuple(branches), otherwise=gap)

    @property
    def has_made_up_rows(self) -> bool:
        return len(self.tree.leaf) > len(self.leaves)

    def _met(self, column: Column, branch: Branch) -> Branch:
        """The default branch need not list the values that only made-up rows brought."""
        is_below = np.arange(self.tree.size) == branch.child
        for level in self.tree.below_roots:
            is_below[level] |= is_below[self.tree.parent[level]]
        codes = set(self.features[column.name].codes[is_below[self.leaves]].tolist())
        met = frozenset(str(v) for v in branch.test if column.codes[str(v)] in codes)
        return Branch(met or branch.test, branch.child)

    def _by_category(
        self, node: int, column: Column
    ) -> tuple[list[Branch], int | None]:
        (codes, branches), first = self.members[node], int(self.tree.first_child[node])
        names, gap = list(column.spellings), None
        groups: defaultdict[int, list[str]] = defaultdict(list)
        for code, branch in zip(codes, branches):
            if code < len(names):
                groups[first + branch].append(names[code])
            else:
                gap = first + branch
        tests = list(map(frozenset, groups.values()))
        # With one value set against many, those that never came here are among the many.
        is_lone = not self.is_classic and sum(branches) in (1, len(branches) - 1)
        if is_lone and sum(map(len, tests)) > _FEW_KINDS:
            rest = frozenset(names).difference(*tests)
            tests = [test | rest if len(test) > 1 else test for test in tests]
        return list(map(Branch, tests, groups)), gap

    def _by_level(self, node: int, column: Column) -> tuple[list[Branch], int | None]:
        """A threshold on the levels' places, so that each absent one joins the nearest."""
        branches, gap = self._by_threshold(node, column)
        return [
            Branch(
                frozenset(v for v, n in column.codes.items() if float(n) in span), to
            )
            for span, to in branches
        ], gap

    def _by_threshold(
        self, node: int, column: Column
    ) -> tuple[list[Branch], int | None]:
        low = int(self.tree.first_child[node])
        lowest, highest, has_gap = self.spans[column.name][:, low : low + 2].tolist()
        ends, gap = (highest[0], lowest[1]), None
        for side, end in enumerate(ends):
            if math.isnan(end):
                return [Branch(Interval(), low + 1 - side)], low + side
            if has_gap[side] == 1:
                gap = low + side
        cut = threshold(column, *ends, self.is_classic, self.cuts.get(column.name, ()))
        tests: list[Test] = [Interval(high=cut), Interval(low=cut)]
        return list(map(Branch, tests, (low, low + 1))), gap


def threshold(
    column: Column,
    low: float,
    high: float,
    is_classic: bool,
    cuts: Sequence[float] = (),
) -> float:
    if allowed := [cut for cut in cuts if low <= cut < high]:
        return allowed[(len(allowed) - 1) // 2]
    if isinstance(column, Date):
        return (low + high) // 2 if is_classic else roundest_day(low, high)
    if not column.is_numeric or (is_classic and column.sources):
        return (low + high) // 2
    return midpoint(low, high) if is_classic else roundest(low, high)


def midpoint(low: float, high: float) -> float:
    """The shortest decimal near the middle."""
    if high > _LARGEST:
        return low + 0.0 if low > -_LARGEST else 0.0
    if low <= -_LARGEST:
        low = max(high - max(abs(high), 2.0), -_LARGEST)
    ends = Decimal(repr(low)), Decimal(repr(high))
    middle = _ARITHMETIC.divide(_ARITHMETIC.add(*ends), 2)
    slack = _ARITHMETIC.multiply(_ARITHMETIC.subtract(ends[1], ends[0]), _NEAR)
    for digits in range(18):
        short = Context(prec=digits).plus(middle) if digits else Decimal(0)
        near = _ARITHMETIC.subtract(short, middle).copy_abs() <= slack
        if near and low <= float(short) < high:
            return float(short) + 0.0
    return low + 0.0  # Adding zero turns -0.0 into 0.0.


def roundest(low: float, high: float) -> float:
    """A multiple of the largest step (..., 100, 50, 10, 5, 1, ...), nearest the middle.

    Between two whole numbers that is a whole number, if only `low` itself.
    """
    if not math.isfinite(high - low):
        return midpoint(low, high)
    start, middle = Decimal(repr(low)), low + (high - low) / 2
    # A step that is wider than the gap fits once at most, so any wider finds the same.
    widest = Decimal(high - low).adjusted() + 1
    for exponent in range(widest, widest - 3, -1):
        for step in (Decimal(1).scaleb(exponent), Decimal(5).scaleb(exponent - 1)):
            first = _ARITHMETIC.divide(start, step).to_integral(ROUND_CEILING)
            # No more than five fit, or a multiple of the step before would have.
            multiples = (float(_ARITHMETIC.multiply(first + n, step)) for n in range(5))
            if inside := [number for number in multiples if low <= number < high]:
                return min(inside, key=lambda number: abs(number - middle)) + 0.0
    return low + 0.0


def roundest_day(low: float, high: float) -> float:
    """The day before the first of a year, a quarter or a month, or else the middle day.

    A test of a date is written `< the next day`, so that is the one to be round.
    """
    first, last, middle = date_of(low), date_of(high), (low + high) / 2
    months = range(first.year * 12 + first.month, last.year * 12 + last.month)
    for step in (12, 3, 1):
        starts = (date(m // 12, m % 12 + 1, 1) for m in months if m % step == 0)
        if eves := [day_number(start) - 1 for start in starts]:
            return min(eves, key=lambda eve: abs(eve - middle))
    return middle // 1
