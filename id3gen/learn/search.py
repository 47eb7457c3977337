"""The search of a level: each column's best split at every node, and making the chosen ones.

Columns are searched in *blocks*, which spares calls and can run side by side. A block's columns
are all numeric or all not. It is [column, 1], or [column, node] if each node has its own.

A *level* is the nodes at one depth. `chosen` [node] is a column's number, or -1 for no
split. A *member* is one code (a category, or a number's bin) at one node, with the branch
that it takes. A split's *penalty* is the bits that single it out among its column's splits.

Brackets give an array's axes. `sums` [statistic, ...] total the labels of some rows: the
weight of each class, or for amounts the weight, the total and the total of squares.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from id3gen.arrays import Array
from id3gen.learn import bias
from id3gen.learn.counting import Level, count, to_count
from id3gen.learn.criterion import TIE, Criterion
from id3gen.learn.examples import Examples
from id3gen.learn.partition import Members, Partition
from id3gen.learn.splits import BestSplits, SplitFinder
from id3gen.parallel import parallel_map

# A block has about this many codes and sums to work on. Smaller ones cost more in calls.
_BLOCK_WORK = 1 << 20
# A class is charged as if it had this many rows at least, or chance would pay for splits.
_FEWEST_CHARGED_ROWS = 32


class LevelSplits(NamedTuple):
    """The splits that are made at a level."""

    column: Array
    """[node], or -1 where there is no split."""
    penalty: Array
    """[node]: the bits that say which of the column's splits it is."""
    reason: Array
    """[node]: what chose the split, if not its own gain."""
    members: Members
    branch: Array
    """[row]. It means nothing where there is no split."""

    @classmethod
    def none(cls, level: Level) -> "LevelSplits":
        return cls(
            column=np.full(level.size, -1),
            penalty=np.zeros(level.size),
            reason=np.full(level.size, "", object),
            members=Members.none(),
            branch=np.zeros(len(level.rows), np.uint8),
        )

    def with_part(
        self, is_in_part: Array, part: Level, splits: "LevelSplits"
    ) -> "LevelSplits":
        """Return these splits, but with `splits` at the nodes where `is_in_part` is true.

        `part` is the level of just those nodes, and `splits` is numbered as in it.
        `part.source_indexes` gives its rows' indexes in the whole level.
        """
        if is_in_part.all():
            return splits
        column, penalty = self.column.copy(), self.penalty.copy()
        reason = self.reason.copy()
        column[is_in_part] = splits.column
        penalty[is_in_part] = splits.penalty
        reason[is_in_part] = splits.reason
        branch = self.branch.astype(np.result_type(self.branch, splits.branch))
        branch[part.source_indexes] = splits.branch

        kept = self.members.where(~is_in_part[self.members.node])
        nodes = np.flatnonzero(is_in_part)[splits.members.node]
        members = Members.joined([kept, splits.members._replace(node=nodes)])
        return LevelSplits(column, penalty, reason, members, branch)


@dataclass(frozen=True)
class Candidates:
    gain: Array
    """[column, node]. It is minus infinity where the column cannot split the node."""
    penalty: Array
    """[column, node]: the bits that say which of the column's splits it is."""
    blocks: list[tuple[Array, BestSplits]]
    """Each block's columns, as [column, node], and their splits."""

    def members(self, chosen: Array) -> Members:
        """Return the branches of the split on each node's chosen column."""
        return self.members_and_stats(chosen)[0]

    def members_and_stats(self, chosen: Array) -> tuple[Members, Array]:
        """Return the chosen splits' members, and their totals [statistic, member]."""
        members, stats = [], []
        for columns, splits in self.blocks:
            # A block has a histogram for each [column, node], and each bin gives a member.
            is_chosen = (columns == chosen).ravel()
            if not is_chosen.any():
                continue
            histograms, winners = splits.histograms, np.flatnonzero(is_chosen)
            bins = np.flatnonzero(histograms.runs.repeat(is_chosen))
            nodes = (winners % len(chosen)).repeat(histograms.runs.lengths[winners])
            branch = splits.branch[bins].astype(np.intp)
            members.append(Members(nodes, histograms.codes[bins], branch))
            stats.append(histograms.stats[:, bins])
        return Members.joined(members), np.hstack(stats)


@dataclass(frozen=True)
class Splitter:
    """Counts and searches the columns of some examples, within the user's limits."""

    examples: Examples
    finder: SplitFinder
    is_multiway: bool = False
    """Whether each category gets a branch, or they are put in two groups."""
    is_penalised: bool = True
    """Whether a grouping must gain the bits that it takes to list its values."""
    directions: dict[int, int] = field(default_factory=dict)
    """1 or -1 for each column that is held to be monotone."""
    min_gain: float = 0.0
    first: int | None = None
    """The column that the root must split on."""
    first_has_cuts: bool = False

    @property
    def criterion(self) -> Criterion:
        return self.finder.criterion

    def bic_penalty(self, sums: Array, fitting_share: float = 1.0) -> Array:
        """Return for each node the bits that it takes to name a column and fit one more leaf.

        As in the Bayesian information criterion, each free parameter of the leaf takes half
        the logarithm of the rows. With many classes, a parameter rests only on two classes'
        rows. Only `fitting_share` of the bits for the parameters is charged.
        """
        rows = np.maximum(self.criterion.weight(sums), 1)
        freedom = self.criterion.freedom(sums)
        rows_of_two_classes = np.maximum(2 * rows / (freedom + 1), _FEWEST_CHARGED_ROWS)
        fitting_bits = freedom / 2 * np.log2(np.minimum(rows, rows_of_two_classes))
        naming_bits = np.log2(max(self.examples.n_columns, 1))
        return np.asarray(naming_bits + fitting_share * fitting_bits)

    def is_forced(self, level: Level) -> bool:
        """Whether --first settles the level's column."""
        return self.first is not None and level.depth == 0

    def allowed(self, level: Level, gain: Array) -> Array:
        """Return a mask [column, node] of the splits that --min-gain and --first allow."""
        allowed = gain >= (self.min_gain - TIE) * self.criterion.weight(level.sums)
        if self.is_forced(level):
            allowed[np.arange(len(gain)) != self.first] = False
        return np.asarray(allowed)

    def candidates(self, level: Level, blocks: list[Array] | None = None) -> Candidates:
        """Return the best split on every column, or on those in `blocks`."""
        blocks = self.blocks(level) if blocks is None else blocks
        work = int(self._work(level).sum()) // max(len(blocks), 1)
        searched = parallel_map(lambda block: self._search(level, block), blocks, work)

        gain = np.full((self.examples.n_columns, level.size), -np.inf)
        penalty = np.zeros(gain.shape)
        nodes = np.arange(level.size)
        for columns, splits in searched:
            gain[columns, nodes] = splits.gain.reshape(columns.shape)
            penalty[columns, nodes] = splits.penalty.reshape(columns.shape)

        design_effects = self.examples.design_effects
        if design_effects is not None and self.is_penalised:
            # If clustered rows overstate a column's evidence k times, it pays k times over.
            whole_price = penalty + bias.selection_bits(len(gain))
            penalty += (design_effects[:, None] - 1) * whole_price
        return Candidates(gain, penalty, searched)

    def _search(self, level: Level, block: Array) -> tuple[Array, BestSplits]:
        """Return a block's columns as [column, node], and the best split for each of those."""
        examples, finder = self.examples, self.finder
        codes = examples.codes_at(block, level.rows, level.nodes)
        columns = np.broadcast_to(block, (len(block), level.size))
        counted = to_count(level, self.criterion.searched, bool(finder.min_leaf))
        histograms = count(level, counted, codes, examples.sizes[columns])
        column_of = columns.ravel()  # [histogram]

        is_numeric_block = examples.is_numeric[column_of[0]]
        if is_numeric_block:
            must_cut: Array | bool = False
            if self.first_has_cuts and self.is_forced(level):
                must_cut = column_of == self.first
            direction = self.directions_of(column_of)
            return columns, finder.by_threshold(histograms, direction, must_cut)
        if self.is_multiway:
            return columns, finder.by_value(histograms)

        gain_of_a_bit = np.zeros(len(column_of))
        if self.is_penalised:
            by_node = self.criterion.gain_of_a_bit(level.sums)
            gain_of_a_bit += np.tile(by_node, len(block))
        if examples.design_effects is not None:
            gain_of_a_bit *= examples.design_effects[column_of]
        return columns, finder.by_grouping(histograms, gain_of_a_bit)

    def blocks(self, level: Level, is_wanted: Array | bool = True) -> list[Array]:
        """Share the wanted columns among blocks of about `_BLOCK_WORK` each."""
        is_numeric, work = self.examples.is_numeric, self._work(level)
        # A block is counted as wide as its widest column, so similar ones go together.
        by_size = np.argsort(-self.examples.sizes, kind="stable")
        blocks = []
        for is_of_kind in (~is_numeric, is_numeric):  # Groupings take longest.
            columns = by_size[(is_of_kind & is_wanted)[by_size]]
            if len(columns):
                n_blocks = min(max(work[columns].sum() // _BLOCK_WORK, 1), len(columns))
                blocks += np.array_split(columns[:, None], n_blocks)
        return blocks

    def blocks_of(self, chosen: Array) -> list[Array]:
        """Return blocks [1, node] that search just each node's chosen column.

        The chosen numeric columns make one block, and the chosen categories another.
        """
        is_numeric = self.examples.is_numeric[chosen]
        blocks = []
        for is_of_kind in (is_numeric, ~is_numeric):
            if is_of_kind.any():
                # The other nodes need a column of this kind too, and any will do.
                filler = chosen[is_of_kind][0]
                blocks.append(np.where(is_of_kind, chosen, filler)[None])
        return blocks

    def _work(self, level: Level) -> Array:
        """Return each column's work: its codes to count, plus the most sums to search."""
        most_bins = np.minimum(self.examples.sizes * level.size, len(level.rows))
        return np.asarray(len(level.rows) + most_bins * len(level.sums))

    def directions_of(self, columns: Array) -> Array | None:
        """Return each column's --monotone direction, 1, -1 or 0, or None without the flag."""
        if not self.directions:
            return None
        return np.array([self.directions.get(c, 0) for c in columns.tolist()])

    def split(
        self, level: Level, candidates: Candidates, chosen: Array, reason: str = ""
    ) -> LevelSplits:
        """Split each node on its chosen column, unless that is -1."""
        if (chosen < 0).all():
            return LevelSplits.none(level)
        members, stats = candidates.members_and_stats(chosen)
        # `Partition` needs a real column even for a node that is not split, and any will do.
        columns = np.where(chosen < 0, chosen.max(), chosen)
        directions = self.directions_of(columns)
        partition = Partition(
            self.examples, self.finder, level, columns, directions, members, stats
        )
        penalty = candidates.penalty[chosen, np.arange(level.size)]
        reasons = np.full(level.size, reason, object)
        return LevelSplits(chosen, penalty, reasons, members, partition.branches())
