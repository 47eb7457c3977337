"""What a table comes to under a model. Evaluation, drift, refit and diff start here.

Rows that reach the same leaves and have the same class differ in nothing that a figure
needs. So they are added up into groups, as a GROUP BY would, and the table is not kept.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import islice, pairwise
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

from id3gen.arrays import Array
from id3gen.errors import unknown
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
# A leaf of amounts keeps its weight, its total, and its squares around the mean.
_SUMS_OF_AMOUNTS = 3


class Groups(NamedTuple):
    """Sums over the rows that share their leaves and class."""

    leaves: Array
    """[model, group]. Under a sum, they are places among the tally's scores."""
    labels: Array
    """[group]: the place of the class, 0 for any amount, or -1 for no label."""
    sums: Array
    """[term, group], with the terms in the order of the properties below."""

    @property
    def rows(self) -> Array:
        return np.asarray(self.sums[0])

    @property
    def weights(self) -> Array:
        return np.asarray(self.sums[1])

    @property
    def errors(self) -> Array:
        """The amounts less the first model's answer, so that squares lose no digits."""
        return np.asarray(self.sums[2])

    @property
    def squares(self) -> Array:
        return np.asarray(self.sums[3])

    @property
    def distances(self) -> Array:
        """The absolute errors of each model, and last those of the training mean."""
        return self.sums[4:]

    @property
    def is_weighted(self) -> bool:
        return not np.allclose(self.weights, self.rows)

    def rows_by_leaf(self, model: Model) -> Array:
        """Return the rows at each node of the first model. Only leaves have any."""
        return np.bincount(self.leaves[0], self.rows, len(model.part.nodes))

    def where(self, chosen: Array) -> "Groups":
        return Groups(self.leaves[:, chosen], self.labels[chosen], self.sums[:, chosen])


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
        n_models, total = len(self.models), self.models[0].sum
        # A sum has no leaves to share, so each labelled row keeps its scores here. The
        # other rows share the first two places, for an answer and for none.
        n_scores = len(total.base) if total else 0
        self._scores = np.array([[0.0] * n_scores, [np.nan] * n_scores])

        n_terms = 2  # Rows and weights.
        if self._has_amounts:
            n_terms += 2 + n_models + 1  # Errors, squares and distances.
        no_leaves, no_labels = np.zeros((n_models, 0), np.intp), np.zeros(0, np.intp)
        self.groups = Groups(no_leaves, no_labels, np.zeros((n_terms, 0)))

    @property
    def _has_amounts(self) -> bool:
        return isinstance(self.models[0].results[0].objective, Amounts)

    def outcomes(self, groups: Groups) -> Array:
        """Return each group's outcome under the first model."""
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
        if self.models[0].sum:
            leaves = [self._places_of_scores(outcomes[0], are_kept=truth is not None)]

        if truth is None:
            self.add(leaves, None, [counts])
        elif self._has_amounts:
            terms = [truth.counts, truth.weights, *self._amount_terms(outcomes, truth)]
            self.add(leaves, np.where(truth.known, 0, -1), terms)
        else:
            labels = np.where(truth.known, truth.labels, np.intp(-1))
            self.add(leaves, labels, [truth.counts, truth.weights])

    def _places_of_scores(self, scores: Array, are_kept: bool) -> Array:
        if not are_kept:
            return np.where(np.isnan(scores[:, 0]), 1, 0)
        places = len(self._scores) + np.arange(len(scores))
        self._scores = np.vstack([self._scores, scores])
        return places

    def add_parts(self, by: Feature, outcomes: Array, truth: Truth) -> None:
        """Count all the rows again, apart for each value of a column."""
        self.by = by.column.name
        order = np.argsort(by.codes, kind="stable")
        ends = np.bincount(by.codes, minlength=by.size).cumsum()
        for value, rows in zip(by.column.spellings, np.split(order, ends)):
            self.parts[value] = Tally(self.models, self.classes)
            if len(rows):
                arrays = (None if array is None else array[rows] for array in truth)
                self.parts[value].add_rows([outcomes[rows]], Truth._make(arrays))

    def _amount_terms(self, outcomes: Sequence[Array], truth: Truth) -> list[Array]:
        """Return each row's error, square and distances, as `Groups` has them."""
        amounts = np.where(truth.known, truth.labels, 0)
        weights = truth.known if truth.weights is None else truth.weights
        errors = [
            amounts - np.nan_to_num(amounts_of(model, model_outcomes))
            for model, model_outcomes in zip(self.models, outcomes)
        ]
        errors.append(amounts - (training_mean(self.models[0]) or 0))

        weighted = weights * errors[0]
        distances = [weights * abs(error) for error in errors]
        return [weighted, weighted * errors[0], *distances]

    def add(
        self,
        leaves: Sequence[Array],
        labels: Array | None,
        terms: Sequence[Array | None],
    ) -> None:
        """Add rows, or sums over rows, to their groups. A term of None is all ones."""
        last_label = int(self.groups.labels.max(initial=0))
        if labels is not None:
            last_label = int(labels.max(initial=last_label))
        # A group's key is its place in an array [label + 1, leaf, other model's leaf].
        n_leaves = [len(self._scores if m.sum else m.part.nodes) for m in self.models]
        shape = (last_label + 2, *n_leaves)

        def keys_of(leaves: Iterable[Array], labels: Array | None) -> Array:
            keys = None if labels is None else labels.astype(np.intp) + 1
            for size, model_leaves in zip(n_leaves, leaves):
                keys = model_leaves if keys is None else keys * size + model_leaves
            return np.asarray(keys)

        new_keys, new_sums = _summed(keys_of(leaves, labels), terms, math.prod(shape))
        absent_terms = len(self.groups.sums) - len(new_sums)
        new_sums = np.pad(new_sums, [(0, absent_terms), (0, 0)])

        old_keys = keys_of(self.groups.leaves, self.groups.labels)
        keys = np.concatenate([old_keys, new_keys])
        keys, sums = _summed(keys, np.hstack([self.groups.sums, new_sums]), math.inf)
        labels_from_one, *group_leaves = np.unravel_index(keys, shape)
        self.groups = Groups(np.array(group_leaves), labels_from_one - 1, sums)

    def labelled(self) -> Groups:
        """Return the groups that have a label, with weights that add up to their rows."""
        groups = self.groups.where(self.groups.labels >= 0)
        if len(groups.labels):
            weighted_terms = groups.sums[1:]
            weighted_terms *= groups.rows.sum() / groups.weights.sum()
        return groups

    def by_leaf(self) -> dict[int, Stats]:
        """Return the labelled rows of each leaf of the first model that has any."""
        model, groups = self.models[0], self.labelled()
        leaves, rows = groups.leaves[0], groups.rows_by_leaf(model)
        sums = np.zeros((len(rows), len(self.classes) or _SUMS_OF_AMOUNTS))
        if self.classes:
            sums[leaves, groups.labels] = groups.weights
        else:
            sums[leaves] = amount_sums(model, groups, leaves)
        return {
            leaf: Stats(figure(rows[leaf]), tuple(map(figure, sums[leaf])))
            for leaf in np.flatnonzero(rows).tolist()
        }

    def whole(self) -> Stats:
        """Return all the labelled rows."""
        model, groups = self.models[0], self.labelled()
        if self.classes:
            weights = np.bincount(groups.labels, groups.weights, len(self.classes))
            sums = weights.tolist()
        else:
            by_group = amount_sums(model, groups, self.outcomes(groups)).tolist()
            sums = model.objective.pooled(by_group)
        return Stats(figure(groups.rows.sum()), tuple(map(figure, sums)))

    def take_notes(self, readers: Sequence[InputReader]) -> None:
        """Keep what the readers say, in an order that does not depend on how they were used."""
        self.warnings = sorted({text for r in readers for text in r.warnings()})
        others = {text for r in readers for text in r.notes()}.difference(self.warnings)
        self.notes += sorted(others) + self.warnings

    def unanswered(self) -> float:
        """Return how many rows the first model has no answer for."""
        is_answered = has_answer(self.models[0], self.outcomes(self.groups))
        return float(self.groups.rows[~is_answered].sum())


def amount_sums(model: Model, groups: Groups, outcomes: Array) -> Array:
    """Return an array [group, 3] of each one's weight, total, and squares around its mean."""
    weights = groups.weights
    totals = groups.errors + weights * np.nan_to_num(amounts_of(model, outcomes))
    squares = groups.squares - groups.errors**2 / weights
    # What is left of equal amounts is only rounding.
    squares[squares < 1e-12 * groups.squares] = 0
    return np.transpose([weights, totals, squares])


def marks(model: Model) -> dict[str, list[float]]:
    """Return the values that drift counts rows up to, in each number or date that is tested.

    The first and the last are the limits beyond which a value is far out of range. The
    others lie midway between the inner quantiles, and so hold however those are rounded.
    """
    tested = {c.name: c for part in model.parts for c, _ in part.tests()}
    found = {}
    for name, column in tested.items():
        quantiles = column.profile.quantiles if column.profile else ()
        distinct = sorted(set(quantiles))
        if len(distinct) < 2:
            continue
        # A limit lies as far out again as its tail is long. A skewed column's two differ.
        _, _, lower_quartile, _, upper_quartile, _, _ = quantiles
        low = 2 * distinct[0] - max(lower_quartile, distinct[1])
        high = 2 * distinct[-1] - min(upper_quartile, distinct[-2])
        middles = [(a + b) / 2 for a, b in pairwise(quantiles[1:-1])]
        found[name] = [math.nextafter(low, -math.inf), *middles, high]
    return dict(islice(found.items(), _MOST_MARKED))


def training_mean(model: Model) -> float | None:
    sums, objective = model.training.sums, model.objective
    return objective.mean(sums) if sums and isinstance(objective, Amounts) else None


def figure(number: float) -> float:
    """Return a sum without its last digits, which depend on the order of the rows."""
    if float(number).is_integer() and abs(number) < 2**53:
        return int(number)
    rounded = float(f"{number:.12g}")
    return int(rounded) if rounded.is_integer() and abs(rounded) < 2**53 else rounded


def _summed(
    keys: Array, terms: Iterable[Array | None], n_possible_keys: float
) -> tuple[Array, Array]:
    """Return the distinct keys, and each term's sum for each. The first term counts rows."""
    if n_possible_keys > _FEW_GROUPS:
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
    measures_drift: bool = True
    """Whether to count the rows up to each of the `marks`."""
    rename: Mapping[str, str] = MappingProxyType({})
    """The table's names for some of the inputs."""

    @property
    def names(self) -> list[str]:
        """The columns that the table must have."""
        return list(dict.fromkeys(c.name for m in self.models for c in m.inputs))

    def named(self, source: Source) -> Source:
        """Return the source with its columns under the names that the models know."""
        if self.is_in_order:
            return replace(source, names=self.names)
        if not self.rename:
            return source
        # Another column may have had the model's name.
        names = [f"{n} (unused)" if n in self.rename else n for n in source.names]
        for old, new in self.rename.items():
            if old not in self.names:
                raise unknown("column", old, self.names)
            names[position_of(new, source)] = old
        return replace(source, names=names)

    def weighed_for(self, source: Source) -> "Request":
        """Return it with the columns that weighed the training rows, if the source has them."""
        if not self.as_trained or self.weighting != Weighting():
            return self
        flags = self.models[0].recipe.flags
        columns = {flag: flags.get(flag) for flag in ("count", "weight")}
        present = {flag: n for flag, n in columns.items() if n in source.names}
        return self._replace(weighting=Weighting(**present))

    def labels_in(self, source: Source) -> TestLabels | None:
        """Return the reader of the source's labels, unless they are not to be read."""
        model, weighting = self.models[0], self.weighting
        if weighting is None:
            return None
        has_label = model.label.casefold() in map(str.casefold, source.names)
        if not (self.needs_label or has_label or weighting.given):
            return None
        return TestLabels(model, source, self.reading, weighting)


class Scored(NamedTuple):
    """A batch of rows, as the models read and route it."""

    batch: Batch
    inputs: Sequence[Inputs]
    """Those of each model."""
    truth: Truth | None
    counts: Array | None
    outcomes: Sequence[Array] = ()
    """Those of each model."""


class Scan:
    """One pass over a source, which tallies the rows as it goes."""

    def __init__(self, request: Request, source: Source, every_column: bool) -> None:
        self.request, self.source = request, source
        self.readers = [InputReader(m, source, request.reading) for m in request.models]
        self.labels = request.labels_in(source)
        self.tally = Tally(request.models, columns=self.readers[0].tallies)
        self._routers = [Router(model) for model in request.models]
        self._marks = marks(request.models[0]) if request.measures_drift else {}
        self._by = position_of(request.by, source) if request.by else None
        self._to_part: list[tuple[Cells, Array, Truth]] = []
        self._positions = self._positions_to_read(every_column)

    def _positions_to_read(self, every_column: bool) -> list[int]:
        if every_column:
            return list(range(len(self.source.names)))
        positions = [p for reader in self.readers for p in reader.positions]
        if self.labels:
            positions += self.labels.positions
        if self._by is not None:
            positions.append(self._by)
        return list(dict.fromkeys(positions)) or [0]  # Any column counts the rows.

    def batches(self) -> Iterator[Scored]:
        """Yield each batch, once it is in the tally."""
        for scored in self.untallied_batches():
            self.tally.add_rows(scored.outcomes, scored.truth, scored.counts)
            self._add_columns(scored.inputs[0], scored.truth, scored.counts)
            if self._by is not None and scored.truth:
                cells = scored.batch.columns[self._positions.index(self._by)]
                self._to_part.append((cells, scored.outcomes[0], scored.truth))
            yield scored

    def untallied_batches(self) -> Iterator[Scored]:
        """Route several batches at once, until they are worth a visit to every node."""
        nodes = max(len(part.nodes) for m in self.request.models for part in m.parts)
        waiting: list[Scored] = []
        for batch in self.source.batches(self._positions):
            waiting.append(self._read(batch))
            if sum(each.batch.rows for each in waiting) >= _ROWS_A_NODE * nodes:
                yield from self._routed(waiting)
                waiting = []
        if waiting:
            yield from self._routed(waiting)

    def _read(self, batch: Batch) -> Scored:
        places = {position: place for place, position in enumerate(self._positions)}
        truth, counts = None, batch.repeats
        if self.labels:
            truth = self.labels.read(batch, [places[p] for p in self.labels.positions])
            counts = truth.counts
        inputs = [
            reader.read(batch, [places[p] for p in reader.positions], counts)
            for reader in self.readers
        ]
        return Scored(batch, inputs, truth, counts)

    def _routed(self, batches: list[Scored]) -> Iterator[Scored]:
        sizes = [each.batch.rows for each in batches]
        by_model = []
        for place, router in enumerate(self._routers):
            inputs = _joined_inputs([each.inputs[place] for each in batches])
            outcomes = router.outcomes(inputs, sum(sizes))
            by_model.append(np.split(outcomes, np.cumsum(sizes)[:-1]))
        for each, batch_outcomes in zip(batches, zip(*by_model)):
            yield each._replace(outcomes=batch_outcomes)

    def _add_columns(
        self, inputs: Inputs, truth: Truth | None, counts: Array | None
    ) -> None:
        count_rows = np.count_nonzero if counts is None else counts.dot
        for name, limits in self._marks.items():
            below = [count_rows(inputs[name] <= limit) for limit in (*limits, math.inf)]
            self.tally.below[name] = self.tally.below.get(name, 0) + np.array(below)
        if truth and self.request.keeps_values:
            kept = None if counts is None else counts[truth.known]
            for name, values in inputs.items():
                self.tally.values[name].append(Values(values[truth.known], kept))

    def finished(self) -> Tally:
        """Return the tally, with what the readers have to say."""
        tally = self.tally
        tally.notes = list(self.source.notes)
        tally.take_notes(self.readers)
        if self.labels:
            tally.classes = self.labels.classes
            tally.notes += self.labels.notes()
        if self._by is not None and self._to_part:
            cells, outcomes, truths = zip(*self._to_part)
            truth = joined_truths(truths)
            name, reading = self.source.names[self._by], self.request.reading
            by = subgroups(name, join(cells), truth.counts, self.source, reading)
            tally.add_parts(by, np.concatenate(outcomes), truth)
        return tally


def _joined_inputs(batches: Sequence[Inputs]) -> Inputs:
    if len(batches) == 1:
        return batches[0]
    return {n: np.concatenate([batch[n] for batch in batches]) for n in batches[0]}


def joined_truths(truths: Sequence[Truth]) -> Truth:
    return Truth._make(
        None if arrays[0] is None else np.concatenate(arrays) for arrays in zip(*truths)
    )


@contextmanager
def scanning(request: Request, data: Data, copies_rows: bool = False) -> Iterator[Scan]:
    """Open a table for one pass. To copy its rows, each batch has all their cells."""
    expected = [request.rename.get(name, name) for name in request.names]
    with open_source(data, request.reading, expected) as source:
        # A delimited file's batches hold the text of every column anyway.
        every_column = copies_rows and not source.delimiter
        yield Scan(request.weighed_for(source), request.named(source), every_column)
