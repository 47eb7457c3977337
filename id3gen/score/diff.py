"""How two models differ, and how many of a table's rows that touches.

Trees and lists are compared on every input. A *pair* is an old leaf and a new leaf. The
`Overlay` finds a *patch* for each pair, which is the inputs that reach both, and neighbouring
patches are joined into *regions*. A *sum* of many trees is compared on the rows of a table.
A *chance* is a probability, and an `Outcome` says how both models did on some rows.

A model's *score* on some rows is the weight that it gets right, or for amounts its absolute
error. A list of `scores` is [rows, labelled weight, old model's score, new model's score].
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any, Literal, NamedTuple

import numpy as np

from id3gen.arrays import Array
from id3gen.errors import Id3genError
from id3gen.lower.routing import has_answer
from id3gen.model.model import Model
from id3gen.model.objectives import Answer, Classes
from id3gen.model.parts import Part
from id3gen.options import Scoring
from id3gen.score.counting import tally_of, warn
from id3gen.score.overlay import Overlay, Pair
from id3gen.score.readings import reading_differences
from id3gen.score.regions import Outcome, Region, moved_chances, regions_of
from id3gen.score.row_changes import ChangedRow, Move, RowComparison, compare_rows
from id3gen.score.scan import Request
from id3gen.score.tally import Tally, figure
from id3gen.sources import Data
from id3gen.targets.text.words import title, word

MOST_PAIRS = 50_000
"""Two unlike trees can differ in millions of pairs of leaves, which nobody could read."""


class Switch(NamedTuple):
    """The rows that go from one class to another."""

    old: Answer | None
    new: Answer | None
    outcome: Outcome


@dataclass(frozen=True)
class Difference:
    old: Model
    new: Model
    readings: list[str]
    """Differences in how the models read a cell or give an answer."""
    is_complete: bool
    """If false, the models may also differ in regions that are not listed."""
    regions: Sequence[Region] = ()
    """They do not overlap. The largest come first."""
    chances: Sequence[Region] = ()
    """Where the answer stays, but its probability moves by enough to matter."""
    stand_ins: dict[str, str] = field(default_factory=dict)
    """For some columns, a value that both models take a missing or unseen one for."""
    rows: float | None = None
    changed: Outcome | None = None
    """All the rows whose answer changes."""
    notes: tuple[str, ...] = ()
    switches: Sequence[Switch] = ()
    """For sums, in place of the regions. Those with the most rows come first."""
    moves: Sequence[Move] = ()
    """For sums, in place of the chances."""
    comparison: RowComparison | None = field(default=None, repr=False, compare=False)

    @property
    def agree(self) -> bool:
        """Whether the models give the same answer for every input."""
        return self.is_complete and not (self.regions or self.readings)

    def changed_rows(self) -> Iterator[ChangedRow]:
        """For sums, yield the rows whose answer changes, those that move furthest first."""
        return self.comparison.changed_rows() if self.comparison else iter(())

    def sheet_rows(self, region: Region) -> tuple[list[int], list[int]]:
        """Return the rows of the old and of the new written table that decide a region."""
        old = {self.old.rules[leaf].source_row for leaf, _ in region.pairs}
        new = {self.new.rules[leaf].source_row for _, leaf in region.pairs}
        no_row = {0}  # The `source_row` of a rule that came from no written row.
        return sorted(old - no_row), sorted(new - no_row)

    def as_json(self) -> dict[str, Any]:
        record = {
            "agree": self.agree,
            "complete": self.is_complete,
            "readings": self.readings,
            "stand_ins": self.stand_ins,
            "rows": self.rows,
            "changed": self.changed and self.changed._asdict(),
            "regions": list(map(self._region_as_json, self.regions)),
            "chances": list(map(self._region_as_json, self.chances)),
        }
        if self.comparison:
            record["switches"] = [
                {"old": switch.old, "new": switch.new, **switch.outcome._asdict()}
                for switch in self.switches
            ]
            record["moves"] = [move._asdict() for move in self.moves]
            record["changed_rows"] = [row._asdict() for row in self.changed_rows()]
        return record

    def _region_as_json(self, region: Region) -> dict[str, Any]:
        record = {
            "text": " AND ".join(region.tests),
            "old": self.old.named(region.old),
            "new": self.new.named(region.new),
            "old_rules": sorted({self.old.rules[n].number for n, _ in region.pairs}),
            "new_rules": sorted({self.new.rules[n].number for _, n in region.pairs}),
        }
        if "table" in (self.old.method, self.new.method):
            record["old_sheet_rows"], record["new_sheet_rows"] = self.sheet_rows(region)
        if region.chance:
            record["chance"] = region.chance._asdict()
        if region.outcome:
            record |= region.outcome._asdict()
        return record


def diff(old: Model, new: Model, data: Data | None, scoring: Scoring) -> Difference:
    """Compare two models: by regions, or row by row if either is a sum."""
    # The table's labels can judge only models that give one result of one kind.
    kinds = [[result.objective.kind for result in m.results] for m in (old, new)]
    are_comparable = kinds[0] == kinds[1] and len(kinds[0]) == 1
    request = Request.of([new, old], scoring)._replace(
        weighting=scoring.weighting if are_comparable else None,
        needs_label=False,
        measures_drift=False,
    )
    readings = list(reading_differences(old, new))
    result = Difference(old, new, readings, is_complete=False)
    if not (old.sum or new.sum):
        return _by_regions(result, request, data)
    if not are_comparable:
        raise Id3genError(
            "diff compares a sum with a model of the same kind of answer, but these give"
            " different kinds."
        )
    return _by_rows(result, request, data)


def _by_rows(result: Difference, request: Request, data: Data | None) -> Difference:
    """Fill in the result from both models' answers for each row of the table.

    Only identical models can do without a table.
    """
    result = replace(result, is_complete=_are_the_same(result.old, result.new))
    if data is None:
        if result.is_complete:
            return result
        raise Id3genError(
            "These models differ, and a sum has too many regions to say where. Add DATA,"
            " a table to compare their answers on."
        )

    comparison = compare_rows(request, data)
    has_classes = bool(comparison.classes)
    switches = [
        Switch(old, new, _outcome(comparison.scores(rows), has_classes))
        for old, new, rows in comparison.switches()
    ]
    return replace(
        result,
        rows=figure(comparison.counts.sum()),
        changed=_outcome(comparison.scores(comparison.is_changed), has_classes),
        notes=comparison.notes,
        switches=sorted(switches, key=lambda switch: -switch.outcome.rows),
        moves=comparison.moves(),
        comparison=comparison,
    )


def _are_the_same(old: Model, new: Model) -> bool:
    """Whether two sums read the same columns and make the same decisions.

    What they only remember of training, such as row counts and profiles, is not compared.
    """

    def columns(model: Model) -> dict[str, object]:
        return {
            c.name: replace(c, position=0, typical=None, profile=None)
            for c in model.columns
        }

    def decisions(part: Part) -> object:
        nodes = [
            (n.answer, n.column and n.column.name, n.branches, n.otherwise)
            for n in part.nodes
        ]
        rules = getattr(part, "conditions", ())
        tests = [[c._replace(column=c.column.name) for c in rule] for rule in rules]
        return part.score, nodes, tests

    if (old.sum, old.classes, columns(old)) != (new.sum, new.classes, columns(new)):
        return False
    return list(map(decisions, old.parts)) == list(map(decisions, new.parts))


def _by_regions(result: Difference, request: Request, data: Data | None) -> Difference:
    """Fill in the regions where the answers differ, and where only the chances do.

    With a table, each region also gets its rows and how each model did on them.
    """
    old, new = result.old, result.new
    overlay = Overlay(old, new)
    patches = list(islice(overlay.differences(), MOST_PAIRS + 1))
    result = replace(
        result,
        is_complete=len(patches) <= MOST_PAIRS and not overlay.has_stopped,
        stand_ins=_shown_stand_ins(overlay, old, new),
    )
    chances = moved_chances(overlay, old, new, MOST_PAIRS)
    if not (patches or chances) and _do_probabilities_differ(overlay, old, new):
        note = "The chances differ, but nowhere by enough to matter."
        result = replace(result, notes=(note,))
    if data is None:
        regions = regions_of(overlay, old, new, patches)
        return replace(result, regions=regions, chances=chances)

    tally = tally_of(request, data)
    warn(tally.warnings)
    scores = _scores_by_pair(tally)
    changed_pairs = list(filter(overlay.differs, scores))
    if not result.is_complete:  # List the regions that have rows.
        patches = list(filter(None, map(overlay.patch, changed_pairs)))

    def outcome_of(pairs: list[Pair]) -> Outcome:
        reached = (scores[pair] for pair in pairs if pair in scores)
        return _outcome(sum(reached, np.zeros(4)).tolist(), bool(new.classes))

    def with_outcomes(regions: list[Region]) -> list[Region]:
        regions = [r._replace(outcome=outcome_of(r.pairs)) for r in regions]
        return sorted(regions, key=lambda r: -r.outcome.rows if r.outcome else 0)

    return replace(
        result,
        regions=with_outcomes(regions_of(overlay, old, new, patches)),
        chances=with_outcomes(chances),
        rows=figure(tally.groups.rows.sum()),
        changed=outcome_of(changed_pairs),
        notes=(*result.notes, *tally.notes),
    )


def _do_probabilities_differ(overlay: Overlay, old: Model, new: Model) -> bool:
    """Whether both models give some input the same answer with different probabilities."""

    def differ(pair: Pair) -> bool:
        old_leaf, new_leaf = pair
        return old.rules[old_leaf].probabilities != new.rules[new_leaf].probabilities

    return bool(old.n_rows and new.n_rows) and any(overlay.agreements(differ))


def _shown_stand_ins(overlay: Overlay, old: Model, new: Model) -> dict[str, str]:
    """Return, by column title, the text of the value that a missing one is treated as."""
    shown = {}
    for column in (*new.columns, *old.columns):
        if (value := overlay.stand_ins.get(column.name)) is not None:
            text = column.show(value) if column.is_numeric else word(value)
            shown[title(column)] = text
    return shown


def _scores_by_pair(tally: Tally) -> dict[Pair, Array]:
    """Return the list of scores of each pair of leaves that some row reaches.

    The tally's models are [new, old]. Its groups are the rows that share both leaves and a
    label (-1 for none), and a group's `distances` are each model's absolute error.
    """
    groups = tally.groups
    weights = np.where(groups.labels >= 0, groups.weights, 0)
    if not weights.any():
        new_scores = old_scores = weights
    elif tally.classes:
        new_scores, old_scores = (weights * _is_right(tally, side) for side in (0, 1))
    else:
        # Errors are compared only on the rows that both models answer.
        for model, leaves in zip(tally.models, groups.leaves):
            weights = np.where(has_answer(model, leaves), weights, 0)
        new_scores, old_scores = np.where(weights > 0, groups.distances[:2], 0)

    rows_per_weight = groups.rows[weights > 0].sum() / (weights.sum() or 1)
    weighted = rows_per_weight * np.array([weights, old_scores, new_scores])
    by_group = np.column_stack([groups.rows, *weighted])
    by_pair: dict[Pair, Array] = {}
    for (new_leaf, old_leaf), scores in zip(groups.leaves.T.tolist(), by_group):
        by_pair[old_leaf, new_leaf] = by_pair.get((old_leaf, new_leaf), 0) + scores
    return by_pair


def _is_right(tally: Tally, side: int) -> Array:
    """Return, for each group of rows, whether a model answers with its true class.

    Side 0 is the new model, and 1 the old. An answer that is no class is NaN, so never
    right.
    """
    classes, nodes = Classes(tuple(tally.classes)), tally.models[side].part.nodes
    class_of_node = np.array([classes.find(node.answer) for node in nodes], float)
    answers = class_of_node.take(tally.groups.leaves[side])
    return np.asarray(answers == tally.groups.labels)


def _outcome(scores: list[float], has_classes: bool) -> Outcome:
    """Turn a list of scores into each model's right rows or mean error, and the winner."""
    rows, weight, old, new = map(figure, scores)
    if not weight:
        return Outcome(rows)
    better: Literal["old", "new"] | None = None
    if old != new:
        is_new_better = new > old if has_classes else new < old
        better = "new" if is_new_better else "old"
    if has_classes:
        return Outcome(rows, old_right=old, new_right=new, better=better)
    old_error, new_error = figure(old / weight), figure(new / weight)
    return Outcome(rows, old_error=old_error, new_error=new_error, better=better)
