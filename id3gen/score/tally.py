"""What a table comes to under a model. Evaluation, drift, refit and diff start here."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import islice, pairwise
from typing import NamedTuple

import numpy as np

from id3gen.arrays import Array
from id3gen.model.model import Model
from id3gen.model.objectives import Amounts, Label
from id3gen.model.parts import Stats
from id3gen.options import Reading, Weighting
from id3gen.read.cells import Cells, join
from id3gen.read.source import Batch, Source
from id3gen.schema.apply import (
    ColumnCounts,
    InputReader,
    TestLabels,
    Truth,
    position_of,
)
from id3gen.schema.routing import Inputs, Router, amounts_of, has_answer
from id3gen.schema.subgroups import subgroups
from id3gen.schema.table import Feature
from id3gen.sources import Data, open_source

# Up to this many possible groups, counting them all is quicker than sorting the rows.
_FEW_GROUPS = 1 << 20
# Each mark is a column of one SELECT, of which PostgreSQL allows 1,664.
_MOST_MARKED = 150
# A visit to a node takes about as long as reading this many rows.
_ROWS_A_NODE = 20


class Groups(NamedTuple):
    """Sums over the rows that share their leaves and class. Each has an item a group."""

    leaves: Array
    """A row for each model. Under a sum, they are places among the tally's scores."""
    labels: Array
    """The place of the class, 0 for any amount, or -1 for no label."""
    sums: Array
    """A row for each of the properties below."""

    @property
    def rows(self) -> Array:
        return np.asarray(self.sums[0])

    @property
    def weights(self) -> Array:
        return np.asarray(self.sums[1])

    @property
    def errors(self) -> Array:
        """Amounts less the first model's answer. So centred, their squares lose no digits."""
        return np.asarray(self.sums[2])

    @property
    def squares(self) -> Array:
        return np.asarray(self.sums[3])

    @property
    def distances(self) -> Array:
        """Absolute errors: a row for each tree, and last one for the training mean."""
        return self.sums[4:]

    @property
    def is_weighted(self) -> bool:
        return not np.allclose(self.weights, self.rows)

    def rows_by_leaf(self, model: Model) -> Array:
        """The rows at each node of the first model. Only those of leaves are filled."""
        return np.bincount(self.leaves[0], self.rows, len(model.part.nodes))

    def where(self, chosen: Array) -> "Groups":
        return Groups(*(part[..., chosen] for part in self))


class Values(NamedTuple):
    """A column's floats or codes, and how many rows hold each."""

    inputs: Array
    counts: Array | None


@dataclass
class Tally:
    models: Sequence[Model]
    """The columns and the label are those of the first."""
    groups: Groups = field(init=False)
    classes: Sequence[Label] = ()
    """The model's, and then any others that the table has."""
    columns: Mapping[str, ColumnCounts] = field(default_factory=dict)
    below: dict[str, Array] = field(default_factory=dict)
    """For an ordered column, the rows up to each of its `marks`, and with a value."""
    values: dict[str, list[Values]] = field(default_factory=lambda: defaultdict(list))
    """The labelled rows of each column. Only a refit asks for them."""
    by: str = ""
    parts: dict[str, "Tally"] = field(default_factory=dict)
    """A tally for each group of the column `by`."""
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    """Those of the notes that cast doubt on the answers."""

    def __post_init__(self) -> None:
        trees, total = len(self.models), self.models[0].sum
        # A sum has no leaves to share, so each labelled row keeps its scores. The other
        # rows share these two, for an answer and for none.
        self._scores = np.repeat([[0.0], [np.nan]], len(total.base) if total else 0, 1)
        terms = 5 + trees if self._has_amounts else 2
        nothing = np.zeros((trees + 1, 0), np.intp)
        self.groups = Groups(nothing[1:], nothing[0], np.zeros((terms, 0)))

    @property
    def _has_amounts(self) -> bool:
        return isinstance(self.models[0].results[0].objective, Amounts)

    def outcomes(self, groups: Groups) -> Array:
        """Each group's outcome under the first model."""
        places = groups.leaves[0]
        return np.asarray(self._scores[places] if self.models[0].sum else places)

    def add_rows(
        self,
        outcomes: Sequence[Array],
        truth: Truth | None,
        counts: Array | None = None,
    ) -> None:
        """Count rows by each model's outcome. `counts` is for rows with no `truth`."""
        leaves = outcomes
        if self.models[0].sum and truth:
            leaves = [len(self._scores) + np.arange(len(outcomes[0]))]
            self._scores = np.vstack([self._scores, outcomes[0]])
        elif self.models[0].sum:
            leaves = [np.isnan(outcomes[0][:, 0]).astype(np.intp)]
        if truth is None:
            self.add(leaves, None, [counts])
        elif self._has_amounts:
            terms = [truth.counts, truth.weights, *self._amount_terms(outcomes, truth)]
            self.add(leaves, truth.known - 1, terms)
        else:
            labels = np.where(truth.known, truth.labels, np.intp(-1))
            self.add(leaves, labels, [truth.counts, truth.weights])

    def add_parts(self, by: Feature, outcomes: Array, truth: Truth) -> None:
        """Count all the rows again, apart for each value of a column."""
        self.by, order = by.column.name, np.argsort(by.codes, kind="stable")
        ends = np.bincount(by.codes, minlength=by.size).cumsum()
        for name, rows in zip(by.column.spellings, np.split(order, ends)):
            self.parts[name] = part = Tally(self.models, self.classes)
            if len(rows):
                own = (None if each is None else each[rows] for each in truth)
                part.add_rows([outcomes[rows]], Truth._make(own))

    def _amount_terms(self, outcomes: Sequence[Array], truth: Truth) -> list[Array]:
        amounts = np.where(truth.known, truth.labels, 0)
        weights = truth.known if truth.weights is None else truth.weights
        answers = (
            np.nan_to_num(amounts_of(*pair)) for pair in zip(self.models, outcomes)
        )
        errors = [amounts - a for a in (*answers, training_mean(self.models[0]) or 0)]
        first = weights * errors[0]
        return [first, first * errors[0], *(weights * abs(e) for e in errors)]

    def add(
        self,
        leaves: Sequence[Array],
        labels: Array | None,
        terms: Sequence[Array | None],
    ) -> None:
        """Add rows, or sums over rows, to their groups. A term of None is all ones."""
        last = 0 if labels is None else int(labels.max(initial=0))
        classes = max(last, int(self.groups.labels.max(initial=0))) + 2
        sizes = (len(self._scores if m.sum else m.part.nodes) for m in self.models)
        shape = (classes, *sizes)

        def keys_of(leaves: Iterable[Array], labels: Array | None) -> Array:
            keys = None if labels is None else labels.astype(np.intp) + 1
            for size, own in zip(shape[1:], leaves):
                keys = own if keys is None else keys * size + own
            return np.asarray(keys)

        keys, sums = _summed(keys_of(leaves, labels), terms, math.prod(shape))
        sums = np.pad(sums, ((0, len(self.groups.sums) - len(sums)), (0, 0)))
        keys = np.concatenate([keys_of(self.groups.leaves, self.groups.labels), keys])
        keys, sums = _summed(keys, np.hstack([self.groups.sums, sums]), math.inf)
        places = np.array(np.unravel_index(keys, shape))
        self.groups = Groups(places[1:], places[0] - 1, sums)

    def labelled(self) -> Groups:
        """The groups that have a label, with weights that add up to their rows."""
        groups = self.groups.where(self.groups.labels >= 0)
        if len(groups.labels):
            groups.sums[1:] *= groups.rows.sum() / groups.weights.sum()
        return groups

    def by_leaf(self) -> dict[int, Stats]:
        """The labelled rows of each leaf of the first model that has any."""
        model, groups = self.models[0], self.labelled()
        leaves, rows = groups.leaves[0], groups.rows_by_leaf(model)
        sums = np.zeros((len(rows), len(self.classes) or 3))
        if self.classes:
            sums[leaves, groups.labels] = groups.weights
        else:
            sums[leaves] = amount_sums(model, groups, leaves)
        return {
            leaf: Stats(figure(rows[leaf]), tuple(map(figure, sums[leaf])))
            for leaf in np.flatnonzero(rows).tolist()
        }

    def whole(self) -> Stats:
        """All the labelled rows."""
        model, groups = self.models[0], self.labelled()
        if self.classes:
            sums = np.bincount(
                groups.labels, groups.weights, len(self.classes)
            ).tolist()
        else:
            each = amount_sums(model, groups, self.outcomes(groups)).tolist()
            sums = model.objective.pooled(each)
        return Stats(figure(groups.rows.sum()), tuple(map(figure, sums)))

    def take_notes(self, readers: Sequence[InputReader]) -> None:
        """What the readers say, in an order that does not depend on how they were used."""
        self.warnings = sorted({text for r in readers for text in r.warnings()})
        others = {text for r in readers for text in r.notes()}.difference(self.warnings)
        self.notes += sorted(others) + self.warnings

    def unanswered(self) -> float:
        """How many rows the first model has no answer for."""
        is_answered = has_answer(self.models[0], self.outcomes(self.groups))
        return float(self.groups.rows[~is_answered].sum())


def amount_sums(model: Model, groups: Groups, outcomes: Array) -> Array:
    weights = groups.weights
    totals = groups.errors + weights * np.nan_to_num(amounts_of(model, outcomes))
    squares = groups.squares - groups.errors**2 / weights
    # What is left of equal amounts is only rounding.
    squares[squares < 1e-12 * groups.squares] = 0
    return np.transpose([weights, totals, squares])


def marks(model: Model) -> dict[str, list[float]]:
    """The values that drift counts rows up to, in each ordered column that is tested.

    The first and the last are the limits beyond which a value is far out of range. The
    others lie midway between the inner quantiles, and so hold however those are rounded.
    """
    tested = {c.name: c for part in model.parts for c, _ in part.tests()}
    found = {}
    for name, column in tested.items():
        quantiles = column.profile.quantiles if column.profile else ()
        if len(distinct := sorted(set(quantiles))) > 1:
            # Each tail's own length again, since a skewed column's two differ widely.
            low = 2 * distinct[0] - max(quantiles[2], distinct[1])
            high = 2 * distinct[-1] - min(quantiles[-3], distinct[-2])
            middles = [(a + b) / 2 for a, b in pairwise(quantiles[1:-1])]
            found[name] = [math.nextafter(low, -math.inf), *middles, high]
    return dict(islice(found.items(), _MOST_MARKED))


def training_mean(model: Model) -> float | None:
    sums, objective = model.training.sums, model.objective
    return objective.mean(sums) if sums and isinstance(objective, Amounts) else None


def figure(number: float) -> float:
    """A sum without the last digits, which depend on the order of the rows."""
    if float(number).is_integer() and abs(number) < 2**53:
        return int(number)
    rounded = float(f"{number:.12g}")
    return int(rounded) if rounded.is_integer() and abs(rounded) < 2**53 else rounded


def _summed(
    keys: Array, terms: Iterable[Array | None], possible: float
) -> tuple[Array, Array]:
    """The distinct keys, and each term's sum for each. The first term counts rows."""
    if possible > _FEW_GROUPS:
        distinct, keys = np.unique(keys, return_inverse=True)
    else:
        distinct = np.arange(keys.max(initial=-1) + 1)
    sums = np.array([np.bincount(keys, term) for term in terms], np.float64)
    return distinct[sums[0] > 0], sums[:, sums[0] > 0]


class Request(NamedTuple):
    """What to tally."""

    models: Sequence[Model]
    reading: Reading
    weighting: Weighting | None = None
    """None leaves the label unread."""
    needs_label: bool = True
    """If not, the label is read only where the table has it."""
    keeps_values: bool = False
    is_in_order: bool = False
    """Whether the table's columns are just the inputs, in order, under any names."""
    by: str | None = None
    """A column to part the rows by."""
    as_trained: bool = False
    """Whether, by default, rows are counted and weighed as in training."""

    @property
    def names(self) -> list[str]:
        """The columns that the table must have."""
        return list(dict.fromkeys(c.name for m in self.models for c in m.inputs))

    def named(self, source: Source) -> Source:
        return replace(source, names=self.names) if self.is_in_order else source

    def weighed_for(self, source: Source) -> "Request":
        """With the columns that counted and weighed the training rows, if it has them."""
        if not self.as_trained or self.weighting != Weighting():
            return self
        flags = self.models[0].recipe.flags
        known = {
            k: flags[k] for k in ("count", "weight") if flags.get(k) in source.names
        }
        return self._replace(weighting=Weighting(**known))

    def labels_in(self, source: Source) -> TestLabels | None:
        model, weighting = self.models[0], self.weighting
        is_wanted = self.needs_label or model.label.casefold() in map(
            str.casefold, source.names
        )
        if weighting is None or not (is_wanted or weighting.given):
            return None
        return TestLabels(model, source, self.reading, weighting)


class Scored(NamedTuple):
    """A batch under the first model."""

    batch: Batch
    inputs: Inputs
    outcomes: Array


class _Read(NamedTuple):
    batch: Batch
    inputs: Sequence[Inputs]
    """For each model."""
    truth: Truth | None
    counts: Array | None


def _outcomes(router: Router, inputs: Sequence[Inputs], rows: list[int]) -> list[Array]:
    """Each batch's outcomes, found together."""
    if len(rows) == 1:
        return [router.outcomes(inputs[0], rows[0])]
    joined = {name: np.concatenate([own[name] for own in inputs]) for name in inputs[0]}
    return np.split(router.outcomes(joined, sum(rows)), np.cumsum(rows[:-1]))


class Scan:
    """One pass over a source, which tallies the rows as it goes."""

    def __init__(self, request: Request, source: Source) -> None:
        self.request, self.source = request, source
        self.readers = [InputReader(m, source, request.reading) for m in request.models]
        self.labels = request.labels_in(source)
        self.tally = Tally(request.models, columns=self.readers[0].tallies)
        self._routers = [Router(model) for model in request.models]
        self._marks = marks(request.models[0])
        self._by = [position_of(request.by, source)] if request.by else []
        self._parted: list[tuple[Cells, Array, Truth]] = []

    def batches(self, every_column: bool = False) -> Iterator[Scored]:
        needed = [p for r in (*self.readers, self.labels) if r for p in r.positions]
        positions = list(range(len(self.source.names)) if every_column else needed)
        positions = list(dict.fromkeys(positions + self._by)) or [0]
        places = {position: place for place, position in enumerate(positions)}
        for group in self._read(positions, places):
            rows = [read.batch.rows for read in group]
            by_model = zip(self._routers, zip(*(read.inputs for read in group)))
            found = [_outcomes(router, inputs, rows) for router, inputs in by_model]
            for (batch, inputs, truth, counts), *outcomes in zip(group, *found):
                self.tally.add_rows(outcomes, truth, counts)
                self._add_columns(inputs[0], truth, counts)
                if self._by and truth:
                    cells = batch.columns[places[self._by[0]]]
                    self._parted.append((cells, outcomes[0], truth))
                yield Scored(batch, inputs[0], outcomes[0])

    def _read(
        self, positions: list[int], places: dict[int, int]
    ) -> Iterator[list[_Read]]:
        """The batches, in groups with enough rows to be worth a visit to every node."""
        nodes = max(len(part.nodes) for m in self.request.models for part in m.parts)
        group: list[_Read] = []
        for batch in self.source.batches(positions):
            truth = None
            if labels := self.labels:
                truth = labels.read(batch, [places[p] for p in labels.positions])
            counts = truth.counts if truth else batch.repeats
            inputs = [
                reader.read(batch, [places[p] for p in reader.positions], counts)
                for reader in self.readers
            ]
            group.append(_Read(batch, inputs, truth, counts))
            if sum(read.batch.rows for read in group) >= _ROWS_A_NODE * nodes:
                yield group
                group = []
        if group:
            yield group

    def _add_columns(
        self, inputs: Inputs, truth: Truth | None, counts: Array | None
    ) -> None:
        rows = np.count_nonzero if counts is None else counts.dot
        for name, own in self._marks.items():
            below = np.array([rows(inputs[name] <= m) for m in (*own, math.inf)])
            self.tally.below[name] = self.tally.below.get(name, 0) + below
        if truth and self.request.keeps_values:
            kept = None if counts is None else counts[truth.known]
            for name, values in inputs.items():
                self.tally.values[name].append(Values(values[truth.known], kept))

    def finished(self) -> Tally:
        """The tally, with what the readers have to say."""
        tally, labels = self.tally, self.labels
        tally.notes = list(self.source.notes)
        tally.take_notes(self.readers)
        if labels:
            tally.classes = labels.classes
            tally.notes += labels.notes()
        if self._parted:
            cells, outcomes, truths = zip(*self._parted)
            truth = Truth._make(
                None if own[0] is None else np.concatenate(own) for own in zip(*truths)
            )
            name, reading = self.source.names[self._by[0]], self.request.reading
            by = subgroups(name, join(cells), truth.counts, self.source, reading)
            tally.add_parts(by, np.concatenate(outcomes), truth)
        return tally


@contextmanager
def scanning(request: Request, data: Data) -> Iterator[Scan]:
    with open_source(data, request.reading, request.names) as source:
        yield Scan(request.weighed_for(source), request.named(source))
