"""What a table comes to under a model. Evaluation, drift, refit and diff start here.

Rows that reach the same leaves and have the same class differ in nothing that a figure
needs. So they are added up into *groups*, as a GROUP BY would, and the table is not kept.

A model is a tree, a list of rules, or a *sum* of many trees (`model.sum`). It predicts classes
or *amounts* (numbers). A row's *outcome* is its leaf, or under a sum its scores. A `Truth` has
each row's true label, whether that is `known`, its weight and its count. A *term* is one of
the quantities that are added up for each group.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice, pairwise
from typing import NamedTuple

import numpy as np

from id3gen.arrays import Array
from id3gen.lower.routing import amounts_of, has_answer
from id3gen.model.model import Model
from id3gen.model.objectives import Amounts, Label
from id3gen.model.parts import Stats
from id3gen.schema.apply import ColumnCounts, InputReader, Truth
from id3gen.schema.table import Feature

# Up to this many possible groups, counting them all is quicker than sorting the rows.
_FEW_GROUPS = 1 << 20
# Each mark is a column of one SELECT, of which PostgreSQL allows 1,664.
_MOST_MARKED = 150
# A leaf of amounts keeps its weight, its total, and its squares around the mean.
_SUMS_OF_AMOUNTS = 3


class Groups(NamedTuple):
    """Sums over the rows that share their leaves and class."""

    leaves: Array
    """[model, group]. Under a sum, they are row indices in `Tally._scores`."""
    labels: Array
    """[group]: the index of the class, 0 for any amount, or -1 for no label."""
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
        """The sum of (amount - first model's answer). Raw amounts would lose more digits."""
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
    subgroups: dict[str, "Tally"] = field(default_factory=dict)
    """A tally of the rows that have each value of the column `by`."""
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    """Those of the notes that cast doubt on the answers."""

    def __post_init__(self) -> None:
        n_models, model_sum = len(self.models), self.models[0].sum
        # A sum has no leaves to share, so each labelled row keeps its scores here. The
        # other rows share entry 0 if they have an answer, and entry 1 if not.
        n_scores = len(model_sum.base) if model_sum else 0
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
        leaves = groups.leaves[0]
        return np.asarray(self._scores[leaves] if self.models[0].sum else leaves)

    def add_rows(
        self,
        outcomes: Sequence[Array],
        truth: Truth | None,
        counts: Array | None = None,
    ) -> None:
        """Count rows by each model's outcome. `counts` is for rows with no `truth`."""
        leaves = outcomes
        if self.models[0].sum:
            leaves = [self._store_scores(outcomes[0], are_kept=truth is not None)]

        if truth is None:
            self.add(leaves, None, [counts])
        elif self._has_amounts:
            terms = [truth.counts, truth.weights, *self._amount_terms(outcomes, truth)]
            self.add(leaves, np.where(truth.known, 0, -1), terms)
        else:
            labels = np.where(truth.known, truth.labels, np.intp(-1))
            self.add(leaves, labels, [truth.counts, truth.weights])

    def _store_scores(self, scores: Array, are_kept: bool) -> Array:
        """Append a sum's scores to `_scores`, and return each row's index there.

        If they are not to be kept, a row gets the shared index 0, or 1 if it has no answer.
        """
        if not are_kept:
            return np.where(np.isnan(scores[:, 0]), 1, 0)
        indices = len(self._scores) + np.arange(len(scores))
        self._scores = np.vstack([self._scores, scores])
        return indices

    def add_subgroups(self, by: Feature, outcomes: Array, truth: Truth) -> None:
        """Fill `subgroups` with a separate tally for each value of the column `by`."""
        self.by = by.column.name
        order = np.argsort(by.codes, kind="stable")
        ends = np.bincount(by.codes, minlength=by.size).cumsum()
        for value, rows in zip(by.column.spellings, np.split(order, ends)):
            self.subgroups[value] = Tally(self.models, self.classes)
            if len(rows):
                arrays = (None if array is None else array[rows] for array in truth)
                self.subgroups[value].add_rows([outcomes[rows]], Truth._make(arrays))

    def _amount_terms(self, outcomes: Sequence[Array], truth: Truth) -> list[Array]:
        """Return each row's weighted error, squared error, and absolute errors (distances)."""
        amounts = np.where(truth.known, truth.labels, 0)
        weights = truth.known if truth.weights is None else truth.weights
        errors = [
            amounts - np.nan_to_num(amounts_of(model, model_outcomes))
            for model, model_outcomes in zip(self.models, outcomes)
        ]
        errors.append(amounts - (training_mean(self.models[0]) or 0))

        first_model_error = errors[0]
        weighted = weights * first_model_error
        distances = [weights * abs(error) for error in errors]
        return [weighted, weighted * first_model_error, *distances]

    def add(
        self,
        leaves: Sequence[Array],
        labels: Array | None,
        terms: Sequence[Array | None],
    ) -> None:
        """Add rows, or sums over rows, to `groups`, making new groups where needed.

        `leaves` has an array for each model. A term of None is all ones, and terms left
        off the end are zeros. Each row's label and leaves are packed into one integer
        key, the old and new sums are added up by key, and the keys are unpacked again.
        """
        last_label = int(self.groups.labels.max(initial=0))
        if labels is not None:
            last_label = int(labels.max(initial=last_label))
        # A key is a flat index in [label + 1, leaf, other leaf], since labels start at -1.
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
            weighted_terms = groups.sums[1:]  # A view of every term but the rows.
            weighted_terms *= groups.rows.sum() / groups.weights.sum()
        return groups

    def by_leaf(self) -> dict[int, Stats]:
        """Return the statistics of the labelled rows in the first model's occupied leaves.

        Their sums are each class's weight, or else `amount_sums`.
        """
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
        """Return the statistics of all the labelled rows together."""
        model, groups = self.models[0], self.labelled()
        if self.classes:
            weights = np.bincount(groups.labels, groups.weights, len(self.classes))
            sums = weights.tolist()
        else:
            by_group = amount_sums(model, groups, self.outcomes(groups)).tolist()
            sums = model.objective.pooled(by_group)
        return Stats(figure(groups.rows.sum()), tuple(map(figure, sums)))

    def take_notes(self, readers: Sequence[InputReader]) -> None:
        """Set `warnings` and extend `notes` from the readers, sorted and without repeats."""
        self.warnings = sorted({text for r in readers for text in r.warnings()})
        others = {text for r in readers for text in r.notes()}.difference(self.warnings)
        self.notes += sorted(others) + self.warnings

    def unanswered(self) -> float:
        """Return how many rows the first model has no answer for."""
        is_answered = has_answer(self.models[0], self.outcomes(self.groups))
        return float(self.groups.rows[~is_answered].sum())


def amount_sums(model: Model, groups: Groups, outcomes: Array) -> Array:
    """Return an array [group, 3]: the weight, total, and squares around the group's mean."""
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
        # A tail runs from a quartile to the outer quantile. Its limit is twice as far out.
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
    """Round to 12 digits, and return an int if that is whole: 2.9999999999999996 is 3.

    The last digits of a sum depend on the order of the rows.
    """
    if float(number).is_integer() and abs(number) < 2**53:
        return int(number)
    rounded = float(f"{number:.12g}")
    return int(rounded) if rounded.is_integer() and abs(rounded) < 2**53 else rounded


def _summed(
    keys: Array, terms: Iterable[Array | None], n_possible_keys: float
) -> tuple[Array, Array]:
    """Return the distinct keys, and an array [term, key] of sums, as a GROUP BY would.

    The first term counts rows, and a key with no rows is left out. A term of None is all
    ones.
    """
    if n_possible_keys > _FEW_GROUPS:
        distinct, keys = np.unique(keys, return_inverse=True)
    else:
        distinct = np.arange(keys.max(initial=-1) + 1)
    sums = np.array([np.bincount(keys, term) for term in terms], np.float64)
    return distinct[sums[0] > 0], sums[:, sums[0] > 0]
