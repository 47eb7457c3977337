"""Choosing the splits of a sample: each must gain more than chance would."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from id3gen.arrays import Array
from id3gen.learn import bias
from id3gen.learn.counting import Level, tabulate
from id3gen.learn.criterion import Criterion, Variance
from id3gen.learn.examples import ROUGH_BANDS, ClassWeights, Examples, Vectors
from id3gen.learn.search import TIE, Candidates, Choice, Splitter, leftmost_best
from id3gen.parallel import parallel_map
from id3gen.read.arrays import narrow

# Growing asks for only this share of the bits that fit a leaf, since pruning follows.
_LENIENCE = 0.5
# A large node compares its columns on a sample, and trusts a winner with this many bits.
_SAMPLE = 8_000
_CLEAR = 200
_MANY_GROUPS, _CONTENDERS = 600, 3
# A class with less than this share of the weight is very rare.
_RARE = 1 / 1_000
# Looking ahead counts every pair of columns, so it takes fewer rows, but some of each class.
_PAIRED_SAMPLE = 2_000
_ROWS_FOR_EACH_CLASS = 20
# Where most nodes look ahead, a level shares its rows, since early mistakes cost most.
_LEVEL_SAMPLE = 25_000

# Every pair of columns is counted, so there are limits on the columns and their values.
_COLUMNS, _COLUMNS_AT_ROOT = 32, 100
_CATEGORIES = 16
_BANDS = 8
# Each free number gains 0.72 bits by chance on average, and is penalised well above that.
_CHANCE = 1.2


def bic_penalty(splitter: Splitter, sums: Array, share: float = 1.0) -> Array:
    """[node]: the bits that name a column and fit one more leaf, as in the BIC.

    `share` discounts the fitting.
    """
    n_columns = len(splitter.examples.sizes)
    return bias.bic_penalty(splitter.criterion, n_columns, sums, share)


@dataclass(frozen=True)
class Greedy:
    """Splits each node on the column with the most net bits, however few."""

    splitter: Splitter
    penalty_share: ClassVar[float] = 1.0

    def may_split(self, level: Level) -> Array:
        criterion = self.splitter.criterion
        is_mixed = criterion.freedom(level.sums) > 0
        return np.asarray(is_mixed & (criterion.weight(level.sums) > 2))

    def choose(self, level: Level) -> Choice:
        candidates = self.splitter.candidates(level)
        return self.splitter.split(level, candidates, self.best(level, candidates)[0])

    def best(self, level: Level, candidates: Candidates) -> tuple[Array, Array]:
        """[node]: the best column, and its gain less its penalty."""
        criterion = self.splitter.criterion
        weight = criterion.weight(level.sums)
        bits = criterion.bits(candidates.gain, level.sums)
        allowed = self.splitter.allowed(level, bits)
        net = np.where(allowed, bits - self.penalty_share * candidates.penalty, -np.inf)
        return leftmost_best(net, TIE * weight), net.max(axis=0)


@dataclass(frozen=True)
class Evidence(Greedy):
    """Splits only on evidence. Where no column has any alone, it looks ahead."""

    def choose(self, level: Level) -> Choice:
        splitter = self.splitter
        if splitter.is_forced(level):
            return super().choose(level)
        if level.depth == 0 and (choice := self._for_rare_classes(level)):
            return choice
        winners = self._clear_winners(level)
        if not (is_clear := winners >= 0).any():
            return self._among_all(level)
        clear, winners = level.select(is_clear), winners[is_clear]
        candidates = splitter.candidates(clear, splitter.blocks_of(winners))
        column, _ = self.best(clear, candidates)
        choice = splitter.split(
            clear, candidates, column, "it won on a sample of the rows"
        )
        if is_clear.all():
            return choice
        choice = Choice.none(level).overruled(is_clear, clear, choice)
        unclear = level.select(~is_clear)
        return choice.overruled(~is_clear, unclear, self._among_all(unclear))

    @property
    def _slight(self) -> float:
        """In a huge table, pruning would undo any split that gains fewer bits than this."""
        examples = self.splitter.examples
        # A sample shows only its own share of what a split gains in its whole table.
        return float((examples.n_rows / examples.thinning) ** 0.5 / 30)

    def _for_rare_classes(self, root: Level) -> Choice | None:
        """The split that best sets the very rare classes apart, if it goes far to do so.

        It gains little beside the splits between common classes. But made after those, it
        would find its few rows scattered over all their leaves.
        """
        labels, is_rare = root.responses, root.sums[:, 0] < _RARE * root.sums.sum()
        if not isinstance(labels, ClassWeights) or labels.size < 3 or not is_rare.any():
            return None
        labels = ClassWeights(2, is_rare.take(labels.classes), labels.weights)
        root = replace(root, responses=labels, sums=labels.add_up(root.nodes, 1))
        candidates = self.splitter.candidates(root)
        column, net = self.best(root, candidates)
        enough = self.splitter.criterion.impurity(root.sums) / 3
        if net <= enough + bic_penalty(self.splitter, root.sums):
            return None
        return self.splitter.split(
            root, candidates, column, "it sets rare classes apart"
        )

    def _clear_winners(self, level: Level) -> Array:
        """[node]: the best column on a sample of a large node, or -1 if that is unclear."""
        examples, winners = self.splitter.examples, np.full(level.size, -1)
        size = max(_SAMPLE, 20 * examples.sizes[~examples.is_numeric].max(initial=0))
        if len(level.rows) < 4 * size:
            return winners
        if (is_large := level.real_rows >= 4 * size).any():
            sample = level.sample(examples, size).select(is_large)
            column, net = self.best(sample, self.splitter.candidates(sample))
            winners[is_large] = np.where(net >= _CLEAR, column, -1)
        return winners

    def _contenders(self, level: Level) -> list[Array] | None:
        """The blocks to search, with only each node's best few of many binned columns.

        Where nodes are many, their bins take far longer to count than a few wide bands.
        """
        splitter, examples = self.splitter, self.splitter.examples
        is_fine = examples.is_numeric & (examples.sizes > 2 * ROUGH_BANDS)
        # Where some columns overstate their gains, those say little of which will win.
        if is_fine.sum() * level.size < _MANY_GROUPS or examples.overcounts is not None:
            return None
        banded = replace(splitter, examples=examples.in_bands)
        rough = banded.candidates(level, banded.blocks(level, is_fine))
        # The bands cannot judge a column that earlier splits have left few of them.
        is_narrow = (rough.penalty < 1)[is_fine]
        order = np.argsort(
            np.where(is_narrow, -np.inf, -rough.gain[is_fine]), 0, "stable"
        )
        size = _CONTENDERS + np.average(is_narrow.sum(axis=0), weights=level.real_rows)
        best = np.flatnonzero(is_fine)[order[: round(size)]]
        return [*splitter.blocks(level, ~is_fine), *best[:, None]]

    def _among_all(self, level: Level) -> Choice:
        splitter = self.splitter
        candidates = splitter.candidates(level, self._contenders(level))
        column, net = self.best(level, candidates)
        strong = bias.STRONG_SHARE * splitter.criterion.impurity(level.sums)
        slight = np.minimum(self._slight, splitter.criterion.bits(strong, level.sums))
        least = np.maximum(bic_penalty(splitter, level.sums, _LENIENCE), slight)
        column[net <= least] = -1
        choice = splitter.split(level, candidates, column)

        criterion = splitter.criterion
        enough = _ROWS_FOR_EACH_CLASS * (criterion.freedom(level.sums) + 1)
        looks = self._is_in_doubt(level, column, net)
        looks &= np.minimum(criterion.weight(level.sums), _PAIRED_SAMPLE) >= enough
        if splitter.min_gain or not looks.any():
            return choice
        paired = _paired_columns(splitter.examples, candidates.gain, level.depth)
        if len(paired) < 2:
            return choice
        return self._look_ahead(level, looks, paired, choice)

    def _paired_rows(self, n_nodes: int) -> int:
        """How many of its rows each node looks ahead on, if this many nodes do."""
        return _PAIRED_SAMPLE

    def _is_in_doubt(self, level: Level, column: Array, net: Array) -> Array:
        """[node]: whether it found no split, though it is large or often wrong."""
        rows, all_rows = level.real_rows, self.splitter.examples.n_rows
        is_worth_it = rows >= all_rows / 10
        if isinstance(level.responses, ClassWeights):
            is_worth_it |= self._is_mixed(level) & (rows >= _PAIRED_SAMPLE)
        return np.asarray(is_worth_it & (column < 0))

    def _is_mixed(self, level: Level) -> Array:
        criterion = self.splitter.criterion
        each = criterion.impurity(level.sums) / criterion.weight(level.sums)
        return np.asarray(each > bias.STRONG_SHARE * self._root_impurity)

    @cached_property
    def _root_impurity(self) -> float:
        criterion, sums = (
            self.splitter.criterion,
            Level.roots(self.splitter.examples).sums,
        )
        return float((criterion.impurity(sums) / criterion.weight(sums))[0])

    def _look_ahead(
        self, level: Level, looks: Array, paired: Array, choice: Choice
    ) -> Choice:
        """The choice, but with another column at the nodes where one leads further."""
        splitter, greedy = self.splitter, choice.column[looks]
        most = max(
            self._paired_rows(len(greedy)), _ROWS_FOR_EACH_CLASS * len(level.sums)
        )
        sample = level.sample(splitter.examples, most).select(looks)
        ahead = _outlook(splitter.examples, splitter.criterion, sample, paired)
        best, cost = leftmost_best(ahead.bits, 1e-6), bic_penalty(splitter, sample.sums)
        nodes = np.arange(sample.size)
        to_beat = np.maximum(ahead.bits[greedy, nodes], 0) + cost / 2
        to_beat[~np.isin(greedy, paired)] = np.inf
        # With no greedy split to replace, both splits of the pair must be paid for.
        to_beat[greedy < 0] = 2 * cost[greedy < 0]
        if not (wins := ahead.bits[best, nodes] > to_beat).any():
            return choice
        value, partner = (part[best, nodes][wins] for part in ahead[1:])
        is_won = looks.copy()
        is_won[looks] = wins
        won = level.select(is_won)
        other = _split_for_partner(splitter, won, best[wins], value, partner)
        return choice.overruled(is_won, won, other)


@dataclass(frozen=True)
class Foresight(Evidence):
    """Looks ahead at every node that is still well mixed and has only a weak split."""

    def _clear_winners(self, level: Level) -> Array:
        return np.full(level.size, -1)

    def _paired_rows(self, n_nodes: int) -> int:
        return max(_LEVEL_SAMPLE // n_nodes, _PAIRED_SAMPLE)

    def _is_in_doubt(self, level: Level, column: Array, net: Array) -> Array:
        impurity = self.splitter.criterion.impurity(level.sums)
        return np.asarray(self._is_mixed(level) & (net < bias.STRONG_SHARE * impurity))


class Outlook(NamedTuple):
    """What splitting on each column would lead to. All are [column, node]."""

    bits: Array
    """The net gain of a branch for each value, and then the best split in each branch."""
    value: Array
    """The value in whose branch that second split gains most."""
    partner: Array
    """The column of that second split."""


def has_few_values(examples: Examples) -> Array:
    """[column]: whether looking ahead sees it about as finely as a search does."""
    return np.asarray(examples.sizes <= _CATEGORIES)


def _paired_columns(examples: Examples, gain: Array, depth: int) -> Array:
    """The columns to pair: those with few enough values that have gained most."""
    is_fit = examples.is_numeric | (examples.sizes <= _CATEGORIES)
    # Two columns that describe a customer would only pick customers out.
    if examples.overcounts is not None:
        is_fit &= examples.overcounts < 2
    fit = np.flatnonzero(is_fit)
    most = _COLUMNS if depth else _COLUMNS_AT_ROOT
    totals = np.maximum(gain[fit], 0).sum(axis=1).round(6)
    return np.sort(fit[np.argsort(-totals, kind="stable")[:most]])


def _outlook(
    examples: Examples, criterion: Criterion, level: Level, columns: Array
) -> Outlook:
    codes = _coarse(examples, columns[:, None], level)
    # The widest come first, so that each column is paired with ones no wider than itself.
    widths = codes.max(axis=1).astype(np.intp) + 1
    order, width = np.argsort(-widths, kind="stable"), int(widths.max())
    nodes = narrow(level.nodes, width * level.size)
    keys = codes[order].astype(nodes.dtype) * level.size + nodes
    singles = tabulate(level.responses, 0 * nodes, keys, 1, width * level.size)
    singles = singles.reshape(*singles.shape[:2], width, level.size)
    purity, occurs = criterion.purity(singles), criterion.weight(singles) > 0

    # [partner, column, value, node]: of a split on the partner, among the value's rows.
    gain = np.zeros((len(columns), *purity.shape))
    branches = np.ones(gain.shape, np.uint8)
    responses = level.responses.only(criterion.searched)

    def pair_with_later_columns(first: int) -> None:
        later, (own, other) = (
            slice(first + 1, None),
            widths[order[first : first + 2]].tolist(),
        )
        values = codes[order[first]]
        pairs = tabulate(responses, values, keys[later], own, other * level.size)
        pairs = pairs.reshape(*pairs.shape[:2], own, other, level.size)
        found, has_rows = criterion.purity(pairs), criterion.weight(pairs) > 0
        gain[first, later, :other] = found.sum(axis=1) - purity[later, :other]
        branches[first, later, :other] = has_rows.sum(axis=1, dtype=np.uint8)
        gain[later, first, :own] = found.sum(axis=2) - purity[first, :own]
        branches[later, first, :own] = has_rows.sum(axis=2, dtype=np.uint8)

    parallel_map(pair_with_later_columns, range(len(columns) - 1), keys.size // 2)

    by_chance = _CHANCE * criterion.freedom(level.sums)
    second = criterion.bits(gain, singles) - by_chance * (branches - 1.0)
    best = np.maximum(second.max(axis=0) - np.log2(len(columns)), 0) * occurs
    own_gain = purity.sum(axis=1) - criterion.purity(level.sums)
    bits = criterion.bits(own_gain, level.sums) + best.sum(axis=1)
    bits -= by_chance * (occurs.sum(axis=1) - 1)
    value = best.round(6).argmax(axis=1)
    second = np.take_along_axis(second, value[None, :, None], axis=2)[:, :, 0]
    partner = columns[second[np.argsort(order)].round(6).argmax(axis=0)]

    size = len(examples.sizes), level.size
    found = Outlook(np.full(size, -np.inf), *np.zeros((2, *size), np.intp))
    for into, part in zip(found, (bits, value, partner)):
        into[columns[order]] = part
    return found


def _split_for_partner(
    splitter: Splitter, level: Level, column: Array, value: Array, partner: Array
) -> Choice:
    """Split each node's column where the partner's effect on the label changes.

    The column may have no effect of its own to choose a split by. So each row is scored
    by how far it behaves like the rows with `value`, given the partner, and the split is
    sought on that score.
    """
    examples, criterion = splitter.examples, splitter.criterion
    own, other = _coarse(examples, np.array([column, partner]), level)
    responses = level.responses.only(criterion.searched)
    strata = level.nodes * (_CATEGORIES + 1) + other
    n_strata = level.size * (_CATEGORIES + 1)
    is_alike = own == value.take(level.nodes)
    halves = responses.add_up(strata + n_strata * is_alike, 2 * n_strata)
    alike = halves[:, n_strata:]
    sums = halves[:, :n_strata] + alike
    total = np.maximum(criterion.weight(sums), 1e-300)
    contrast = (alike - sums / total * criterion.weight(alike)) / total
    # Each statistic's part in a row's weight, by which the usual score is taken off.
    units = criterion.weight(np.eye(len(sums)))[:, None]
    contrast -= units * (sums / total * contrast).sum(axis=0)
    weight = responses.dot(units, np.zeros(1, np.intp))
    score = responses.dot(contrast, strata)

    scores = Vectors(np.array([weight, score]))
    level = replace(
        level, responses=scores, sums=scores.add_up(level.nodes, level.size)
    )
    search = replace(splitter.search, criterion=Variance())
    splitter = replace(splitter, search=search, is_penalised=False, directions={})
    candidates = splitter.candidates(level, splitter.blocks_of(column))
    can_split = candidates.gain[column, np.arange(level.size)] > -np.inf
    reason = "it gains most together with the splits below it"
    return splitter.split(level, candidates, np.where(can_split, column, -1), reason)


def _coarse(examples: Examples, columns: Array, level: Level) -> Array:
    """[column, row]: codes, but with numbers in a few bands."""
    codes = examples.codes_at(columns, level.rows, level.nodes)
    sizes = examples.sizes[columns]
    tops = np.where(examples.is_numeric[columns], np.minimum(sizes, _BANDS), sizes)
    if (tops == sizes).all():
        return codes
    if columns.shape[1] > 1:
        tops, sizes = tops.take(level.nodes, axis=1), sizes.take(level.nodes, axis=1)
    return narrow(codes * tops // np.maximum(sizes, 1), _CATEGORIES)
