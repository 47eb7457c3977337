"""The interpreter for whole columns.

A row's *outcome* is all that its answer follows from: its leaf in a tree or a list, or
its scores under a sum, which are NaN if a part has no answer. Outcomes are an array [row]
of leaves, or [row, score].

A *part* is one tree or one list of rules, and a *sum* adds up the leaves of many parts. A leaf
is known by its index in `part.nodes`, where children come after their parent. A split sends
missing and unseen values to its child `otherwise`. A category's *code* is its index in the
column. A `Lookup` has tables that find the leaves of many small trees at once: for each
column and range of values (a *bin*), a bit for each leaf that is ruled out.
"""

import math
import sys
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import cast

import numpy as np

from id3gen.arrays import Array
from id3gen.lower.lookup import ColumnTable, Lookup, lookups
from id3gen.lower.paths import asks_presence
from id3gen.model.column import BLANK, Column, Interval, Value
from id3gen.model.conditions import Condition
from id3gen.model.model import Model
from id3gen.model.parts import DecisionTree, Node, Part, RuleList
from id3gen.parallel import in_blocks, parallel_map

# A block of rows should fit the cache.
_BLOCK_ROWS = 1 << 17
# Yet it should give each node enough rows to be worth a call.
_ROWS_A_NODE = 1_000
# Up to this size, it is quicker to try every test on every row than to part the rows.
_FEW_NODES = 128
# A few arrays [row, tree] of this many cells fit a core's cache.
_CACHED_CELLS = 1 << 16
# `math.exp` raises an error past this, where C and the interpreter give infinity.
_LARGEST_EXPONENT = math.log(sys.float_info.max)

Inputs = Mapping[str, Array]
"""By column: floats with NaN for missing, or codes with the last for missing or unseen."""


def fitting(condition: Condition, values: Array) -> Array:
    """Return which of a column's floats or codes fit a condition.

    A condition on categories that takes missing values lists those that do not fit.
    """
    column, takes_missing = condition.column, condition.takes_missing
    if column.is_numeric:
        fits = np.isnan(values) if takes_missing else np.zeros(len(values), bool)
        for interval in condition.intervals:
            fits |= _inside(interval, values)
        return np.asarray(fits)

    codes = [column.codes[str(value)] for value in condition.test]
    if len(codes) == 1:
        return np.asarray(values != codes[0] if takes_missing else values == codes[0])
    does_code_fit = np.full(len(column.codes) + 1, takes_missing)
    does_code_fit[codes] = not takes_missing
    return does_code_fit.take(values)


def _inside(interval: Interval, values: Array) -> Array:
    if interval.low == -math.inf:
        return values <= interval.high
    if interval.high == math.inf:
        return values > interval.low
    return (values > interval.low) & (values <= interval.high)


def coded(column: Column, values: Iterable[Value]) -> Array:
    """Return values as floats with NaN for missing, or as a category column's codes."""
    if column.is_numeric:
        return np.array([v if isinstance(v, float) else np.nan for v in values], float)
    codes = cast(Mapping[Value, int], column.codes)
    return np.array([codes.get(value, len(codes)) for value in values], np.intp)


class Router:
    """Finds the outcomes of batch after batch, and builds a sum's tables only once."""

    def __init__(self, model: Model) -> None:
        self._model = model

    @cached_property
    def _lookups(self) -> dict[int, Lookup]:
        """The tables of a sum, by the index of their first tree among the parts."""
        return {lookup.places.start: lookup for lookup in lookups(self._model.parts)}

    def outcomes(self, inputs: Inputs, n_rows: int) -> Array:
        """Return each row's outcome. A sum's parts are added in order, some by `Lookup`."""
        model = self._model
        if model.sum is None:
            return leaves_in(model.part, inputs, n_rows)

        totals = np.repeat(np.array(model.sum.base, float)[:, None], n_rows, axis=1)
        index = 0
        while index < len(model.parts):
            if lookup := self._lookups.get(index):
                scores = [model.parts[each].score for each in lookup.places]
                _add_by_lookup(lookup, scores, inputs, totals)
                index = lookup.places.stop
            else:
                part = model.parts[index]
                leaves = leaves_in(part, inputs, n_rows)
                totals[part.score] += _node_amounts(part).take(leaves)
                index += 1
        is_unanswered = np.isnan(totals).any(axis=0)
        totals[:, is_unanswered] = np.nan
        return np.transpose(totals / model.sum.divisor)


def outcomes_of(model: Model, inputs: Inputs, n_rows: int) -> Array:
    return Router(model).outcomes(inputs, n_rows)


def _add_by_lookup(
    lookup: Lookup, scores: list[int], inputs: Inputs, totals: Array
) -> None:
    """Add the amounts of the lookup's trees to `totals` [score, row], in place.

    `scores` says which score each tree adds to. Threads take a block of rows each, and go
    through it in steps that fit the cache.
    """
    n_trees, n_leaves = lookup.amounts.shape
    # Where each tree starts in the flattened array [tree, leaf] of amounts.
    first_leaves = n_leaves * np.arange(n_trees)[:, None]
    trees_by_score = {s: np.flatnonzero(np.equal(scores, s)) for s in set(scores)}
    step = _CACHED_CELLS // n_trees

    def add_block(rows: slice) -> None:
        bins = [_bins(t, inputs[t.column.name][rows]) for t in lookup.columns]
        block = totals[:, rows]
        for start in range(0, block.shape[1], step):
            some = slice(start, start + step)
            leaves = _looked_up_leaves(lookup, [each[some] for each in bins])
            amounts = lookup.amounts.take(leaves.T + first_leaves)
            for score, trees in trees_by_score.items():
                _add_in_order(block[score, some], amounts[trees])

    in_blocks(add_block, totals.shape[1])


def _bins(table: ColumnTable, values: Array) -> Array:
    """Return each value's bin: how many thresholds are below it, or a category's code.

    NumPy sorts NaN after infinity, so a missing number falls in the last bin.
    """
    return np.searchsorted(table.thresholds, values) if table.thresholds else values


def _looked_up_leaves(lookup: Lookup, bins: list[Array]) -> Array:
    """Return an array [row, tree] of leaves, from each column's bins."""
    ruled_out = lookup.columns[0].ruled_out.take(bins[0], axis=0)
    for table, column_bins in zip(lookup.columns[1:], bins[1:]):
        ruled_out |= table.ruled_out.take(column_bins, axis=0)
    # The leaf is the lowest bit not ruled out: 0b1011 leaves 0b0011, so it is leaf 2.
    ones_below_first_zero = ruled_out & ~(ruled_out + 1)
    return np.asarray(np.bitwise_count(ones_below_first_zero))


def _add_in_order(totals: Array, amounts: Array) -> None:
    """Add `amounts` [tree, row] to `totals` a tree at a time. It overwrites `amounts[0]`.

    Any other order would round differently from the generated code.
    """
    amounts[0] += totals
    if amounts.shape[1] > 1:
        amounts.sum(axis=0, out=totals)
    else:
        totals[:] = amounts.cumsum()[-1]  # NumPy would sum a lone column in pairs.


def leaves_in(part: Part, inputs: Inputs, n_rows: int) -> Array:
    """Return the index of each row's leaf in one part. Threads take a block of rows each."""
    leaves = np.empty(n_rows, np.intp)
    size = max(_BLOCK_ROWS, _ROWS_A_NODE * len(part.nodes))

    def route(start: int) -> None:
        rows = slice(start, start + size)
        block = {name: values[rows] for name, values in inputs.items()}
        _fill_leaves(part, block, leaves[rows])

    rows_past_first_block = n_rows - size  # Threads pay only if there are many.
    parallel_map(route, range(0, n_rows, size), rows_past_first_block)
    return leaves


def _fill_leaves(part: Part, inputs: Inputs, leaves: Array) -> None:
    """Write each row's leaf into `leaves`, in the way that is quickest for this part."""
    if isinstance(part, RuleList):
        for leaf, rows in _rows_of_rules(part, inputs, len(leaves)):
            leaves[rows] = leaf
    elif len(part.nodes) <= _FEW_NODES:
        leaves[:] = _leaves_from_below(part, inputs)
    else:
        for index, rows in visit(part, inputs, len(leaves)):
            if part.nodes[index].column is None:
                leaves[rows] = index


def visit(
    tree: DecisionTree | Model, inputs: Inputs, n_rows: int
) -> Iterator[tuple[int, Array]]:
    """Yield each node that some row reaches, in reading order, with those rows."""
    pending = [(0, np.arange(n_rows))]
    while pending:
        index, rows = pending.pop()
        yield index, rows
        node = tree.nodes[index]
        if node.column is None:
            continue
        values = inputs[node.column.name]
        if index > 0:  # The root has every row.
            values = values.take(rows)
        child_of_row = child_indices(node, node.column, values)
        parted = zip(node.children, _parted(rows, child_of_row, len(node.children)))
        pending += reversed([(child, own) for child, own in parted if len(own)])


def _parted(rows: Array, child_of_row: Array, n_children: int) -> list[Array]:
    """Split the rows by child: rows [7, 8, 9] and children [1, 0, 1] give [8] and [7, 9]."""
    if n_children == 2:
        is_second = child_of_row.view(bool)  # Each is one byte, 0 or 1.
        return [rows.compress(~is_second), rows.compress(is_second)]
    ends = np.cumsum(np.bincount(child_of_row, minlength=n_children))
    return np.split(rows.take(np.argsort(child_of_row, kind="stable")), ends[:-1])


def _leaves_from_below(tree: DecisionTree, inputs: Inputs) -> Array:
    """Return each row's leaf in a small tree, by trying every test on every row.

    `leaves_from[n]` is the leaf that each row would reach if it started at node n. Going
    backwards, a split chooses among its children's arrays, and the root's is the answer.
    """
    leaves_from: dict[int, Array] = {}
    for index in reversed(range(len(tree.nodes))):
        node = tree.nodes[index]
        if node.column is None:
            leaves_from[index] = np.array([index], np.uint8)
            continue
        leaves, values = leaves_from.pop(node.otherwise), inputs[node.column.name]
        for test, child in node.branches:
            if child != node.otherwise:
                fits = fitting(Condition(node.column, test), values)
                leaves = _choose_bytes(fits, leaves_from.pop(child), leaves)
        leaves_from[index] = leaves
    return leaves_from[0]


def _choose_bytes(is_chosen: Array, chosen: Array, others: Array) -> Array:
    """Return `np.where(is_chosen, chosen, others)` for bytes, several times as fast.

    The difference may wrap round below 0, but adding it wraps back again.
    """
    return np.asarray(others + is_chosen.view(np.uint8) * (chosen - others))


def _rows_of_rules(
    part: RuleList, inputs: Inputs, n_rows: int
) -> Iterator[tuple[int, Array]]:
    """Yield each rule's leaf, with the rows that it is the first to fit.

    A row is open until a rule takes it. The last leaf is the ELSE, which takes all open
    rows.
    """
    rows, is_open, n_open = np.arange(n_rows), np.ones(n_rows, bool), n_rows
    for leaf, (first, *others) in enumerate(part.conditions):
        taken = np.flatnonzero(is_open & fitting(first, inputs[first.column.name]))
        for other in others:
            values = inputs[other.column.name].take(taken)
            taken = taken.compress(fitting(other, values))
        yield leaf, rows.take(taken)

        is_open[taken] = False
        n_open -= len(taken)
        if n_open == 0:
            return
        if n_open < len(rows) / 2:  # Later rules need not look at the others.
            inputs = {name: values.compress(is_open) for name, values in inputs.items()}
            rows, is_open = rows.compress(is_open), np.ones(n_open, bool)
    yield len(part.conditions), rows.compress(is_open)


def has_answer(model: Model, outcomes: Array) -> Array:
    """Return whether each outcome gives an answer."""
    if model.sum:
        return np.asarray(~np.isnan(outcomes[:, 0]))
    return np.array([n.answer is not None for n in model.part.nodes]).take(outcomes)


def labels_of(model: Model, outcomes: Array) -> Array:
    """Return each outcome's class, as an index in `model.classes`, or -1 for no answer."""
    if model.sum is None:
        indices: dict[object, int] = {label: n for n, label in enumerate(model.classes)}
        by_node = [indices.get(node.answer, -1) for node in model.part.nodes]
        return np.array(by_node).take(outcomes)
    if len(model.sum.base) > 1:
        winners = outcomes.argmax(axis=1)
    elif model.sum.is_inclusive:
        winners = outcomes[:, 0] >= model.sum.cutoff
    else:
        winners = outcomes[:, 0] > model.sum.cutoff
    return np.where(has_answer(model, outcomes), winners, -1)


def amounts_of(model: Model, outcomes: Array) -> Array:
    """Return each outcome's amount, or NaN for no answer."""
    if model.sum is None:
        return _node_amounts(model.part).take(outcomes)
    scores = outcomes[:, 0]
    if model.sum.link == "exponential":
        return _exp(scores)
    return _logistic(scores) if model.sum.link == "logistic" else scores


def probabilities_of(model: Model, outcomes: Array) -> Array:
    """Return an array [outcome, class] of probabilities, with NaN for no answer.

    A sum's `link` says how scores become probabilities. A lone score is for the second of
    two classes.
    """
    if model.sum is None:
        by_node = np.full((len(model.part.nodes), len(model.classes)), np.nan)
        for leaf, rule in model.rules.items():
            by_node[leaf] = rule.probabilities or np.nan
        return by_node.take(outcomes, axis=0)

    has_one_score = outcomes.shape[1] == 1
    if model.sum.link == "identity":
        return np.hstack([1 - outcomes, outcomes]) if has_one_score else outcomes
    if has_one_score:
        return _softmax(np.hstack([np.zeros_like(outcomes), outcomes]))
    return _logistic(outcomes) if model.sum.link == "logistic" else _softmax(outcomes)


def _logistic(scores: Array) -> Array:
    return np.asarray(1 / (1 + _exp(-scores)))


def _softmax(scores: Array) -> Array:
    odds = _exp(scores - scores.max(axis=1, keepdims=True))
    return np.asarray(odds / odds.cumsum(axis=1)[:, -1:])  # Added from first to last.


def _exp(values: Array) -> Array:
    """Return e to each value by `math.exp`, since NumPy's may differ in the last digit."""
    exponents = np.where(values > _LARGEST_EXPONENT, math.inf, values)
    powers = np.fromiter(map(math.exp, exponents.ravel().tolist()), np.float64)
    return powers.reshape(values.shape)


def _node_amounts(part: Part) -> Array:
    """Return each node's answer as a float, with NaN where it has none."""
    return np.array([node.answer for node in part.nodes], np.float64)


def fell_back(model: Model, inputs: Inputs, n_rows: int) -> Array:
    """Return which rows had a missing or unseen value at some split on their way.

    A category counts as unseen at a split where no branch lists it. A blank is missing.
    """
    took_fallback = np.zeros(n_rows, bool)
    trees = (part for part in model.parts if isinstance(part, DecisionTree))
    for tree in trees:
        for index, rows in visit(tree, inputs, n_rows):
            node = tree.nodes[index]
            if node.column is None:
                continue
            values = inputs[node.column.name].take(rows)
            if node.column.is_numeric:
                took_fallback[rows] |= np.isnan(values)
            else:
                falls_back = _branch_of_codes(node, node.column, -1, np.intp) < 0
                # A split that only asks "is it blank?" needs no branch for other values.
                if asks_presence(node):
                    falls_back[:] = False
                if BLANK in node.column.codes:
                    falls_back[node.column.codes[BLANK]] = True
                took_fallback[rows] |= falls_back.take(values)
    return took_fallback


def child_indices(node: Node, column: Column, values: Array) -> Array:
    """Return the child that each value goes to, as an index in `node.children`.

    A number's branches rise, so its index is how many of their lower limits it exceeds.
    """
    otherwise = node.children.index(node.otherwise)
    index_type = np.min_scalar_type(len(node.children)).type
    if not column.is_numeric:
        return _branch_of_codes(node, column, otherwise, index_type).take(values)
    indices = np.zeros(len(values), index_type)
    for test, _ in node.branches[1:]:
        assert isinstance(test, Interval)
        indices += values > test.low
    if otherwise > 0:
        indices[np.isnan(values)] = otherwise
    return indices


def _branch_of_codes(
    node: Node, column: Column, otherwise: int, index_type: type
) -> Array:
    """Return, for each code, the index of the branch that lists it, or else `otherwise`."""
    indices: Array = np.full(len(column.codes) + 1, otherwise, index_type)
    for index, (test, _) in enumerate(node.branches):
        indices[[column.codes[str(value)] for value in test]] = index
    return indices
