"""A sum of small trees, which reads as a table of points.

It grows a split at a time, as in FIGS (Tan and others, 2022): the best one for what is
still unexplained, in any leaf of any tree or as the root of a new tree. Each split is a
*step* between its two sides, and after each one all steps are fitted again together.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple, cast

import numpy as np

from id3gen.arrays import Array
from id3gen.errors import counted
from id3gen.learn.assemble import assemble
from id3gen.learn.bias import selection_bits
from id3gen.learn.counting import Level
from id3gen.learn.criterion import Variance
from id3gen.learn.examples import Vectors, unit_of
from id3gen.learn.growing import GrownTree, Progress, splitter_for
from id3gen.learn.many_values import pooled, spelled_out
from id3gen.learn.method import pools_for
from id3gen.learn.search import Candidates, Members, Splitter
from id3gen.learn.statistics import leaf_figures
from id3gen.learn.teacher import distinct_rows
from id3gen.model.column import Column
from id3gen.model.model import Model, Result
from id3gen.model.objectives import Amounts, Classes
from id3gen.model.parts import DecisionTree, Stats
from id3gen.model.sums import Sum
from id3gen.options import Settings
from id3gen.schema.gathering import weighed
from id3gen.schema.table import Table

_MEAN_LEAVES, _ALL_LEAVES, _LINE_COLUMNS = 6, 400, 3
# No line rests on fewer rows, unless the table is small or --min-leaf says so.
_FEWEST_ROWS = 5
# More rows than this hardly change so few points.
_MOST_ROWS = 50_000
# Steps are drawn toward zero as if they were usually this large, in log odds or in
# standard deviations of the amount.
_USUAL_LOG_ODDS, _USUAL_DEVIATIONS = 0.45, 0.2
# In the last fit they are as Student's t, with these degrees of freedom.
_FREEDOM, _SETTLING_ROUNDS = 8, 4
# Since steps are held back, a split pays only these shares of the bits that name a new
# column and pick the cut. A line with one more column is harder to read, and pays more.
_PENALTY_SHARE, _INTERACTION_BITS = 0.75, 2.0
# A split that is held back in full could seldom pay even that, if its class is rare.
_RIDGE_SHARE = 0.4
_BIT = 2 * math.log(2)
"""The chi-squared that is one bit of evidence."""

Path = tuple[tuple[int, int], ...]
"""The column and the branch of each split on the way to a node."""


def better_sum(
    tree: Model, table: Table, settings: Settings, progress: Progress
) -> Model | None:
    """The table's sum, unless the one tree should do as well on new rows."""
    if len(table.classes) == 1 or not table.features:
        return None
    growth = _Growth(sample := _sample(table), settings)
    growth.grow(progress)
    model = growth.model(table)
    if model is None or (len(model.parts) == 1 and model.n_leaves <= tree.n_leaves):
        return None
    # Costs move the cutoff and not the points, so both are judged by their chances.
    objective, whole = tree.objective, tree.training.sums
    leaves = (n.stats.sums for n in tree.nodes if n.stats and not n.column)
    loss = sum(map(objective.impurity, leaves)) / objective.weight(whole)
    saved = loss - growth.points.loss()
    if not table.classes:
        saved = math.log2(max(loss / growth.unit[1] ** 2, 1e-8)) / 2
        saved -= math.log2(growth.points.loss()) / 2
    rows = growth.points.rows
    saved += (
        selection_bits(len(table.features))
        * tree.n_leaves
        / rows
        * sample.n_rows
        / table.n_rows
    )
    saved -= (
        _RIDGE_SHARE
        * selection_bits(len(table.features))
        * len(growth.points.steps)
        / rows
    )
    return model if saved > 0 else None


def sample_note(model: Model, table: Table) -> Iterator[str]:
    if model.sum and model.n_rows < table.n_rows * (1 - 1e-6):
        rows = counted(round(model.n_rows), "row")
        yield f"Fitted the points on a sample of {rows}, and the counts are of those."


def _sample(table: Table) -> Table:
    """The rows in a fixed order. Of too many, each class gives an equal number at most."""
    table = distinct_rows(table)
    assert table.weights is not None and table.counts is not None
    if len(table.labels) <= _MOST_ROWS:
        return table
    classes = table.labels if table.classes else np.zeros(len(table.labels), np.intp)
    totals = np.bincount(classes, table.weights)
    chances = table.weights / totals.take(classes) * (_MOST_ROWS / len(totals))
    chances = np.minimum(chances, 1)
    kept = np.flatnonzero(np.random.default_rng(0).random(len(chances)) < chances)
    importance = table.weights / table.counts / chances
    return table.take(kept, *weighed(table.counts[kept], importance[kept]))


class _Points:
    """The steps that fit the labels best: by ridge regression, or its logistic kind."""

    def __init__(self, sums: Array, is_logistic: bool, most: int) -> None:
        """`sums` [statistic, row] are the learner's, for two classes or amounts."""
        self._is_logistic = is_logistic
        self.weights = sums.sum(axis=0) if is_logistic else sums[0]
        self.rows = float(self.weights.sum())
        self._labels = sums[1] / self.weights
        self.ridge = (_USUAL_LOG_ODDS if is_logistic else _USUAL_DEVIATIONS) ** -2
        self.sides = np.empty((most, len(self.weights)))
        """[step, row]: 1/2 above the step, -1/2 below it, and 0 elsewhere."""
        self.steps, self._products = np.zeros(0), np.zeros((0, 0))
        self._signs: list[int] = []
        self._scores, self._noise = np.zeros(len(self.weights)), 1.0
        # The first step is where every row starts.
        mean = np.clip(np.average(self._labels, weights=self.weights), 1e-9, 1 - 1e-9)
        self._scores += math.log(mean / (1 - mean)) if is_logistic else 0
        self.add(np.ones(len(self.weights)), 0, self._scores[0])

    def add(self, sides: Array, sign: int, start: float = 0.0) -> None:
        """`sign` is 1 or -1 for a step that may only go up, or only down."""
        self.sides[len(self.steps)] = sides
        self.steps = np.append(self.steps, start)
        self._signs.append(sign)
        if not self._is_logistic:
            own = self.sides[: len(self.steps)] @ (sides * self.weights)
            self._products = np.pad(self._products, (0, 1))
            self._products[-1] = self._products[:, -1] = own
        self._improve(self.ridge)

    def settle(self) -> None:
        """The last fit, which holds a step back less if it is plainly larger than usual."""
        for _ in range(_SETTLING_ROUNDS):
            self._improve(self.ridge / (1 + self.ridge * self.steps**2 / _FREEDOM))

    def _improve(self, ridge: Array | float) -> None:
        """One step of Newton's method. What would go the wrong way is held at zero."""
        sides, (curvature, slope) = self.sides[: len(self.steps)], self.residuals()
        products = self._products / self._noise
        if self._is_logistic:
            scaled = sides * np.sqrt(curvature)
            products = scaled @ scaled.T
        wanted = products @ self.steps + sides @ slope
        products += np.diag(ridge * (np.arange(len(sides)) > 0))
        is_free = np.ones(len(sides), bool)
        while True:
            self.steps = np.zeros(len(sides))
            free = np.ix_(is_free, is_free)
            self.steps[is_free] = np.linalg.solve(products[free], wanted[is_free])
            if (agreement := self.steps * self._signs).min() >= 0:
                break
            is_free[agreement.argmin()] = False
        self._scores = self.steps @ sides
        if not self._is_logistic:
            self._noise = self.loss() * self.rows / max(self.rows - len(sides), 1)

    def residuals(self) -> Array:
        """[statistic, row]: the curvature and the slope of the log likelihood."""
        expected, spread = self._scores, np.ones(1)
        if self._is_logistic:
            expected = (1 + np.tanh(self._scores / 2)) / 2
            spread = np.maximum(expected * (1 - expected), 1e-9)
        weights = self.weights / self._noise
        return np.array([weights * spread, weights * (self._labels - expected)])

    def loss(self) -> float:
        """The mean log loss in bits, or the mean squared error."""
        losses = (self._labels - self._scores) ** 2
        if self._is_logistic:
            losses = np.logaddexp(0, self._scores) - self._labels * self._scores
            losses /= math.log(2)
        return max(float(losses @ self.weights) / self.rows, 1e-8)


@dataclass(frozen=True)
class _Residuals(Variance):
    """Judges a split by the chi-squared of the step that it allows."""

    ridge: float

    def mean(self, sums: Array) -> Array:
        return np.asarray(sums[1] / (sums[0] + self.ridge))

    def bit(self, sums: Array) -> Array:
        return np.full(sums.shape[1:], _BIT)


class _Offer(NamedTuple):
    """A tree's best split, when it was last searched."""

    bits: float
    column: int
    leaf: int
    level: Level
    candidates: Candidates


@dataclass
class _SmallTree:
    leaf: Array
    """[row]: its place among the paths."""
    paths: list[Path] = field(default_factory=lambda: [()])
    members: dict[Path, Members] = field(default_factory=dict)
    steps: list[int] = field(default_factory=list)
    offer: _Offer | None = None

    @property
    def columns(self) -> set[int]:
        return {column for path in self.paths for column, _ in path}

    def split(self, splitter: Splitter, offer: _Offer) -> Array:
        """Make the split, and give each row's side of its step.

        Cuts of one number in a row make a staircase, and each step lifts all those above.
        """
        chosen = np.where(np.arange(len(self.paths)) == offer.leaf, offer.column, -1)
        choice = splitter.split(offer.level, offer.candidates, chosen)
        top = path = self.paths[offer.leaf]
        self.members[path], self.offer = choice.members, None
        self.leaf[(self.leaf == offer.leaf) & (choice.branch > 0)] = len(self.paths)
        self.paths[offer.leaf] = low = (*path, (offer.column, 0))
        self.paths.append((*path, (offer.column, 1)))
        is_numeric = splitter.examples.is_numeric[offer.column]
        while is_numeric and top and top[-1][0] == offer.column:
            top = top[:-1]
        sides = [((own > low) - 0.5) * (own[: len(top)] == top) for own in self.paths]
        return np.take(sides, self.leaf)

    def grown(self) -> GrownTree:
        nodes = sorted([*self.members, *self.paths], key=lambda p: (len(p), p))
        places = {path: place for place, path in enumerate(nodes)}
        size = len(nodes)
        parent, column = np.array([places[p[:-1]] for p in nodes]), np.full(size, -1)
        column[parent[1:]] = [path[-1][0] for path in nodes[1:]]
        members = (
            own._replace(node=np.full(len(own.node), places[path]))
            for path, own in self.members.items()
        )
        every = Members(*map(np.concatenate, zip(*members)))
        leaf = np.take([places[path] for path in self.paths], self.leaf)
        unused = np.zeros(size), np.full(size, "", object), np.zeros((0, size))
        return GrownTree(parent, column, *unused, every, leaf)


class _Growth:
    def __init__(self, table: Table, settings: Settings) -> None:
        self._table, self._settings = table, settings
        self.unit = (0.0, 1.0)
        """The mean and the size of the unit that the steps are in."""
        self._toward = 1
        """-1 if the positive class is the first, since a score is the second's."""
        if isinstance(table.objective, Classes):
            self._toward = 1 if table.objective.positive else -1
            table = replace(table, objective=replace(table.objective, costs=()))
        else:
            self.unit = unit_of(table.labels, table.weights)
        fewest = settings.min_leaf or min(_FEWEST_ROWS, int(table.n_rows / 100))
        splitter = splitter_for(
            table, replace(settings, min_leaf=fewest or None), False
        )
        sums = splitter.examples.responses.spelled_out().values
        most = settings.max_leaves or _MEAN_LEAVES * settings.trees
        self._most_leaves = min(most, _ALL_LEAVES)
        self.points = _Points(sums, bool(table.classes), self._most_leaves)
        self._pools = pools_for(splitter, settings)
        splitter = pooled(splitter, self._pools)
        criterion = _Residuals(_RIDGE_SHARE * self.points.ridge)
        search = replace(splitter.search, criterion=criterion)
        directions = {c: way * self._toward for c, way in splitter.directions.items()}
        self._splitter = replace(splitter, search=search, directions=directions)
        self._trees: list[_SmallTree] = []

    def grow(self, progress: Progress) -> None:
        # As in one tree, a leaf must explain more where there are more rows to explain.
        least_bits = max(self.points.rows**0.5 / (14 if self._table.classes else 10), 1)
        while found := self._best_split(least_bits):
            tree, offer = found
            if not tree.steps:
                self._trees.append(tree)
            tree.steps.append(len(self.points.steps))
            sign = self._splitter.directions.get(offer.column, 0)
            self.points.add(tree.split(self._splitter, offer), sign)
            progress(least_bits / max(offer.bits, least_bits))
        self.points.settle()

    def _best_split(self, least_bits: float) -> tuple[_SmallTree, _Offer] | None:
        """Gains mostly shrink, so a tree is searched again only if its old offer leads."""
        room = self._most_leaves - sum(len(tree.paths) for tree in self._trees)
        rivals = [t for t in self._trees if room]
        if room > 1 and len(self._trees) != self._settings.trees:
            rivals.append(_SmallTree(np.zeros(len(self.points.weights), np.intp)))
        residuals = Vectors(self.points.residuals())
        rivals.sort(key=lambda tree: -tree.offer.bits if tree.offer else -math.inf)
        best = None
        for tree in rivals:
            if best and tree.offer and tree.offer.bits <= best[1].bits:
                break
            tree.offer = offer = self._offer(tree, residuals)
            if offer.bits > (best[1].bits if best else least_bits):
                best = tree, offer
        return best

    def _offer(self, tree: _SmallTree, residuals: Vectors) -> _Offer:
        splitter, size = self._splitter, len(tree.paths)
        rows, sums = np.arange(len(tree.leaf)), residuals.add_up(tree.leaf, size)
        level = Level(1, rows, tree.leaf, residuals, splitter.examples.counts, sums)
        found = splitter.candidates(level)
        bits, weight = found.gain / _BIT, np.bincount(tree.leaf, self.points.weights)
        net = bits - _PENALTY_SHARE * found.penalty - self._charges(tree)
        net[bits < splitter.min_gain * weight] = -np.inf
        if splitter.first is not None and not self._trees:
            net[splitter.first, np.isfinite(net[splitter.first])] = np.inf
        column, leaf = divmod(int(net.round(6).argmax()), size)
        return _Offer(float(net[column, leaf]), column, leaf, level, found)

    def _charges(self, tree: _SmallTree) -> Array:
        """[column, leaf]: the bits that a split must pay there. Infinite if forbidden."""
        n_columns, depth = len(self._table.features), self._settings.max_depth
        columns = [own.columns for own in self._trees]
        used = list(set().union(*columns))
        naming = _PENALTY_SHARE * max(math.log2(n_columns / (len(used) + 1)), 0)
        charges = np.full((n_columns, len(tree.paths)), naming)
        charges[used] = 0
        for own, path in zip(charges.T, tree.paths):
            tested = {column for column, _ in path}
            if len(path) == depth:
                own[:] = np.inf
            elif not path:
                # A column that has a group to itself gets its further cuts there.
                own[[min(alone) for alone in columns if len(alone) == 1]] = np.inf
            elif path[-1][0] in self._splitter.directions:
                # Then the steps' signs are enough to keep the whole sum monotone.
                own[np.arange(n_columns) != path[-1][0]] = np.inf
            else:
                is_full = len(tested) >= _LINE_COLUMNS and depth is None
                own += np.inf if is_full else _INTERACTION_BITS
                own[list(tested)] = 0
        return charges

    def model(self, whole: Table) -> Model | None:
        """Points are whole numbers, so every target and every reader adds them exactly."""
        table, points, (mean, size) = self._table, self.points, self.unit
        # A point is a tenth of the log odds, or at most that of the usual error.
        places = 1
        if not table.classes:
            places = -math.floor(math.log10(size * points.loss() ** 0.5 / 10))
        divisor = self._toward * 10.0 ** max(places, 0)

        def rounded(amounts: Array) -> Array:
            return np.asarray(np.round(amounts * divisor, min(places, 0)) + 0.0)

        steps = points.steps
        parts, scores = [], mean + size * (steps @ points.sides[: len(steps)])
        totals = np.zeros(len(scores))
        for tree in self._trees:
            own = size * (steps[tree.steps] @ points.sides[tree.steps])
            commonest = np.bincount(tree.leaf, points.weights).argmax()
            own = rounded(own - own[(tree.leaf == commonest).argmax()])
            if np.ptp(own):
                parts.append(self._part(tree.grown(), own))
                totals += own
        roots = [cast(Column, part.nodes[0].column).name for part in parts]
        if not parts or self._settings.first not in (None, roots[0]):
            return None
        rest = scores - totals / divisor
        base = rounded(np.average(rest, weights=points.weights, keepdims=True)).item()
        total = Sum("identity", (base,), divisor)
        if isinstance(objective := table.objective, Classes):
            total = self._with_cutoff(total, objective, totals + base)
        columns = whole.described(c.name for part in parts for c, _ in part.tests())
        results = (Result(table.label, objective),)
        ways = tuple(self._settings.monotone.items())
        model = Model(results, (), tuple(parts), "pruned", total, ways)
        return model.with_columns(columns.values()).tidied()

    def _with_cutoff(self, total: Sum, classes: Classes, totals: Array) -> Sum:
        """The costs or the policy set the fewest points that give the positive class."""
        positive, costs = classes.positive or 0, classes.costs or (1, 1)
        odds = costs[1 - positive] / costs[positive]
        if classes.has_policy:
            least = min(classes.min_precision or 1e-9, 1 - 1e-9)
            odds = least / (1 - least)
        # A tie goes to the first class.
        even = round(abs(total.divisor) * math.log(odds), 9)
        fewest = math.floor(even) + 1 if positive else math.ceil(even)
        values, places = np.unique(-totals, return_inverse=True)
        shares = np.bincount(places, self.points.weights).cumsum() / self.points.rows
        for too_many in -values[shares > (classes.max_share or 1) + 1e-9][:1]:
            fewest = max(fewest, int(too_many) + 1)
        cutoff = (fewest - positive) / total.divisor + 0.0
        return replace(total, link="logistic", cutoff=cutoff)

    def _part(self, tree: GrownTree, points: Array) -> DecisionTree:
        """The tree that gives each row these points. Only its root has the labels' sums."""
        table = self._table
        lowest, highest = np.full(tree.size, np.inf), np.full(tree.size, -np.inf)
        lowest[tree.leaf] = highest[tree.leaf] = points
        for level in reversed(tree.below_roots):
            np.minimum.at(lowest, tree.parent[level], lowest[level])
            np.maximum.at(highest, tree.parent[level], highest[level])
        tree = spelled_out(tree, self._pools, self._splitter.examples.sizes)
        scored = replace(table, objective=Amounts(), labels=points)
        nodes = [
            replace(
                node,
                answer=None if node.column else round(cast(float, node.answer)) + 0.0,
                stats=node.stats and Stats(node.stats.rows),
            )
            for node in assemble(tree, lowest < highest, scored, "pruned").model.nodes
        ]
        root = np.zeros(len(points), np.intp)
        whole = leaf_figures(
            table.objective, root, table.labels, table.weights, table.counts
        )
        nodes[0] = replace(nodes[0], stats=whole[0])
        return DecisionTree(tuple(nodes))
