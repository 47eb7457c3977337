"""The working behind each split, as a textbook would show it.

The finished tree does not keep the splits that lost. So at each of its nodes the learner's
own search is run again on that node's rows, as a level of one node. The search's arrays are
[column, node], and here they are read as [column, 0].

A feature's *codes* number its distinct values in order, and the code `size` is for a
missing value. A `Level` holds the rows of some nodes and the `sums` of their labels. The
*classic* method is the textbook's; the other makes two-way splits, and charges each a
penalty in bits. A *feature* is a column together with its rows' codes.
"""

from collections.abc import Iterator
from dataclasses import replace
from math import isclose
from typing import NamedTuple

import numpy as np

from id3gen.arrays import Array
from id3gen.learn.assemble import Reasons
from id3gen.learn.counting import Level
from id3gen.learn.criterion import TIE
from id3gen.learn.method import classic_strategy
from id3gen.learn.planning import plan
from id3gen.learn.responses import unit_of
from id3gen.learn.search import Candidates
from id3gen.learn.statistics import stats_by_leaf
from id3gen.learn.thresholds import threshold
from id3gen.lower.routing import child_indices, visit
from id3gen.model.column import BLANK, Column, Interval, Test
from id3gen.model.model import Model
from id3gen.model.parts import Branch, Node, Stats
from id3gen.options import Settings
from id3gen.schema.table import Feature, Table
from id3gen.targets.text.words import MISSING, word

# A longer list would push a line's figures off the screen, so it is only counted.
MOST_VALUES_SHOWN = 4


class TriedBranch(NamedTuple):
    name: str
    stats: Stats
    impurity: float


class TriedSplit(NamedTuple):
    column: Column
    test: Test | None
    """What one branch of a two-way split holds. None if each value has a branch."""
    figures: dict[str, float]
    """By name. The last is the one that columns are compared on."""
    is_best: bool
    is_chosen: bool
    branches: list[TriedBranch]


class Working(NamedTuple):
    node: int
    measure: str
    impurity: float
    splits: list[TriedSplit]
    reason: str
    """What chose the split, if it is not the best by these figures."""


def workings(
    model: Model, table: Table, settings: Settings, reasons: Reasons
) -> Iterator[Working]:
    """Yield the working at the root and at every split."""
    table, settings, _ = plan(table, settings)
    search = _RepeatedSearch(model, table, settings, reasons)
    root = Level.roots(search.splitter.examples)
    for index, rows in visit(model, table.inputs(model.columns), len(table.labels)):
        if index == 0 or model.nodes[index].column:
            # Make a level whose only node, number 0, has just these rows.
            one_node = np.zeros_like(rows)
            level = root.with_rows(rows, one_node, root.sums).descend(one_node, 1)
            yield search.working_at(index, level)


class _RepeatedSearch:
    def __init__(
        self, model: Model, table: Table, settings: Settings, reasons: Reasons
    ) -> None:
        self.model, self.table, self.reasons = model, table, reasons
        self.inputs = table.inputs(table.columns)
        self.is_classic = model.method == "classic"
        self.strategy = classic_strategy(table, settings)
        self.splitter = self.strategy.splitter
        if not self.is_classic:
            self.splitter = replace(self.splitter, is_multiway=False, is_penalised=True)
            self.strategy = replace(self.strategy, splitter=self.splitter)
        self.criterion = self.splitter.criterion

        if model.classes:
            self.measure = "Gini" if settings.criterion == "gini" else "entropy"
            self.scale = 1.0
        else:
            # The learner measures amounts in standard deviations, and the scale undoes that.
            _, deviation = unit_of(table.labels, table.weights)
            self.measure, self.scale = "variance", deviation**2

    def working_at(self, index: int, level: Level) -> Working:
        """Return the splits that were tried at a node, and why the best lost if it did."""
        splits = list(self._tried_splits(self.model.nodes[index], level))
        chosen = next((split for split in splits if split.is_chosen), None)
        if chosen is None or chosen.is_best:
            reason = ""
        elif index == 0 and self.splitter.first is not None:
            reason = "--first names it"
        else:
            # The learner keeps its reasons by the split's column and number of rows.
            key = chosen.column.name, round(level.real_rows.item())
            reason = self.reasons.get(key, "it won where numbers were compared in bins")
        return Working(index, self.measure, self._impurity(level.sums), splits, reason)

    def _impurity(self, sums: Array) -> float:
        """Return the entropy, Gini index or variance of one node's sums."""
        impurity = self.criterion.impurity(sums) / self.criterion.weight(sums)
        return max(0.0, float(impurity.item())) * self.scale

    def _tried_splits(self, node: Node, level: Level) -> Iterator[TriedSplit]:
        """Yield each column's best split at a node, and the node's own split if it differs."""
        if not self.table.features:
            return
        candidates = self.splitter.candidates(level)
        figures, merit = self._figures(level, candidates)
        can_split = candidates.gain[:, 0] > -np.inf
        for feature_index in np.flatnonzero(can_split).tolist():
            feature = self.table.features[feature_index]
            column, split = feature.column, self._best_split(candidates, feature_index)
            is_multiway = self.splitter.is_multiway and not column.has_order
            branches, best_gain = self._branches(split, feature, level)
            own_figures = {n: float(f[feature_index, 0]) for n, f in figures.items()}
            tried = TriedSplit(
                column,
                test=None if is_multiway else _test_to_show(split),
                figures=own_figures,
                is_best=bool(merit[feature_index, 0] >= merit.max() - TIE),
                is_chosen=node.column is not None and node.column.name == column.name,
                branches=branches,
            )
            if tried.is_chosen and not self.is_classic:
                # A pruned tree may have cut the same column in another place.
                branches, gain = self._branches(node, feature, level)
                if not isclose(gain, best_gain, abs_tol=1e-10 * self.scale):
                    yield tried._replace(is_chosen=False)
                    tried = tried._replace(
                        test=_test_to_show(node),
                        figures={"gain": gain},
                        is_best=False,
                        branches=branches,
                    )
            yield tried

    def _figures(
        self, level: Level, candidates: Candidates
    ) -> tuple[dict[str, Array], Array]:
        """Return the figures to show by name, and the merit that ranks the columns.

        Each is an array [column, 0]. Gains are divided by the node's weight, to be per row.
        """
        weight = self.criterion.weight(level.sums)
        gain = np.maximum(candidates.gain / weight, 0)
        merit = self.strategy.merit(level, candidates)
        if self.measure == "Gini":
            return {"Gini": np.maximum(self._impurity(level.sums) - gain, 0)}, merit

        figures = {"gain": gain * self.scale}
        if self.strategy.by_ratio:
            information = self.strategy.split_information(candidates) / weight
            figures |= {"split information": information, "ratio": np.maximum(merit, 0)}
        if not self.is_classic:
            bits = self.criterion.bits(candidates.gain, level.sums)
            merit = (bits - candidates.penalty) / weight
            figures["net bits"] = merit
        return figures, merit

    def _best_split(self, candidates: Candidates, feature_index: int) -> Node:
        """Return one column's best split as a node, whose children are its branches' numbers."""
        # The search gives the code of each value that the rows have, and its branch.
        _, codes, branch_of_code = candidates.members(np.array([feature_index]))
        is_present = codes < self.splitter.examples.sizes[feature_index]
        children = np.unique(branch_of_code[is_present]).tolist()
        groups = [codes[is_present & (branch_of_code == child)] for child in children]

        feature = self.table.features[feature_index]
        if feature.numbers is None:
            tests = _tests_on_categories(feature, groups)
        else:
            tests = self._tests_on_numbers(feature.column, feature.numbers, groups)
        # Missing values keep the branch that the search gave them, or else get a new one.
        if is_present.all():
            otherwise = int(branch_of_code.max()) + 1
        else:
            otherwise = int(branch_of_code[~is_present][0])
        branches = tuple(map(Branch, tests, children))
        return Node(column=feature.column, branches=branches, otherwise=otherwise)

    def _tests_on_numbers(
        self, column: Column, numbers: Array, groups: list[Array]
    ) -> list[Test]:
        """Return `x <= limit` and `x > limit`, which part two groups of codes.

        `numbers` has each code's number. If the column has fixed cuts, a code stands for
        the range up to its cut.
        """
        if len(groups) == 1:
            return [Interval()]  # The split only sets the missing values apart.
        cuts = self.table.cuts.get(column.name, ())
        if cuts:
            numbers = np.append(cuts, np.inf)
        last_lower, first_upper = groups[0].max(), groups[1].min()
        low, high = numbers[[last_lower, first_upper]].tolist()
        limit = threshold(column, low, high, self.is_classic, cuts)
        return [Interval(high=limit), Interval(low=limit)]

    def _branches(
        self, split: Node, feature: Feature, level: Level
    ) -> tuple[list[TriedBranch], float]:
        """Return the branches of a split that some rows take, and the split's gain."""
        assert split.column
        table, rows = self.table, level.rows
        inputs = self.inputs[feature.column.name][rows]
        child_of_row = child_indices(split, split.column, inputs).astype(np.intp)
        sums = level.responses.add_up(child_of_row, len(split.children))
        gain = self.criterion.purity(sums).sum() - self.criterion.purity(level.sums)
        gain *= self.scale / self.criterion.weight(level.sums)

        weights = None if table.weights is None else table.weights[rows]
        counts = None if table.counts is None else table.counts[rows]
        stats = stats_by_leaf(
            table.objective, child_of_row, table.labels[rows], weights, counts
        )
        is_numeric = feature.column.is_numeric
        is_missing = np.isnan(inputs) if is_numeric else inputs == feature.size
        branches = []
        for child, child_stats in stats.items():
            is_in_child = child_of_row == child
            name = _branch_name(split, split.children[child], is_missing[is_in_child])
            impurity = self._impurity(sums[:, [child]])
            branches.append(TriedBranch(name, child_stats, impurity))
        return branches, float(gain.item())


def _tests_on_categories(feature: Feature, groups: list[Array]) -> list[Test]:
    """Return the set of category names for each group of codes.

    Ordered categories have a lower and an upper group, which are widened until they meet.
    """
    if feature.column.has_order and len(groups) > 1:
        # Categories that no row has go to the nearer side.
        last_lower = (groups[0].max() + groups[1].min()) // 2
        groups = np.split(np.arange(feature.size), [last_lower + 1])
    names = list(feature.column.spellings)
    return [frozenset(names[code] for code in group) for group in groups]


def _branch_name(split: Node, child: int, is_missing: Array) -> str:
    """Name what leads to a child: a range, some values, "present" or missing.

    `is_missing` tells which of the child's rows have no value.
    """
    assert split.column
    test = next((test for test, own in split.branches if own == child), None)
    if is_missing.all():
        return MISSING
    if test is None or len(split.branches) == 1:
        return "present"
    if isinstance(test, Interval):
        name = split.column.limits(test)
    elif len(test) > MOST_VALUES_SHOWN:
        name = f"{len(test):,} values"
    else:
        name = ", ".join(map(word, split.column.in_order(test - {BLANK})))
    return f"{name} or {MISSING}" if is_missing.any() else name


def _test_to_show(split: Node) -> Test:
    """Return the test that names a split: the lower side, or the shorter list of values.

    A split that only parts blanks from the rest gives `Interval()`, which means "is
    present".
    """
    assert split.column
    tests = [test for test, _ in split.branches]
    test = tests[0] if split.column.has_order else min(tests, key=len)
    if isinstance(test, Interval):
        return test
    if len(tests) == 1 or test == {BLANK}:
        return Interval()
    return test - {BLANK}
