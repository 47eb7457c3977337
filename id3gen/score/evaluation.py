"""How well a model does on rows that it has not seen."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from id3gen.errors import Id3genError, counted
from id3gen.learn.fit import fit
from id3gen.learn.growing import Progress, quietly
from id3gen.learn.planning import plan
from id3gen.model.model import HeldOut, Model, Shape, shares_of
from id3gen.model.objectives import Amounts, Answer, Classes, Label, Quality, Sums
from id3gen.model.parts import Stats
from id3gen.options import Reading, Settings, Weighting
from id3gen.schema.apply import Truth
from id3gen.schema.routing import has_answer, outcomes_of
from id3gen.schema.table import Table
from id3gen.score import measures
from id3gen.score.counting import tally_of, warn
from id3gen.score.design import design_for, with_advice
from id3gen.score.drift import Change, Shift, outcome_changes, shifts
from id3gen.score.folds import FOLDS, folds, held_out_inputs
from id3gen.score.measures import Catch, Errors, Tested
from id3gen.score.tally import Groups, Request, Tally, figure
from id3gen.sources import Data

_LIFT_SHARE = 0.1


class ClassScore(NamedTuple):
    label: Label
    rows: float
    precision: float | None
    """None for a class that was never predicted."""
    recall: float | None


class RuleScore(NamedTuple):
    rule: int
    answer: Answer | None
    rows: float
    rate: float | None
    """The share of the positive class, or else of the rule's own. For amounts, the mean."""
    training_rows: float
    training_rate: float | None


class Size(NamedTuple):
    """How the tree does if it is cut back to so many rules."""

    rules: float
    accuracy: float | None
    auc: float | None
    cost: float | None
    r2: float | None
    rmse: float | None


@dataclass(frozen=True)
class Evaluation:
    """A figure that does not apply, such as `accuracy` for amounts, is None."""

    label: str
    rows: float
    """Those that have a label and got an answer."""
    unanswered: float
    importance: dict[str, float]
    """Each column's share of the impurity that the splits remove."""
    leaves: float
    methods: tuple[str, ...]
    """The method of each tree that was scored: the model's, or each fold's or `sum`."""
    shape: Shape
    is_weighted: bool = False
    """Whether some rows weigh more than others in every figure but `rows`."""
    design: str = ""
    """How cross-validation parted the rows, in words."""
    time: str | None = None
    """The column by which it tested on later rows, if it did."""
    notes: tuple[str, ...] = ()
    classes: tuple[Label, ...] = ()
    confusion: tuple[tuple[float, ...], ...] = ()
    """Rows by true class, then by predicted class."""
    cost: float | None = None
    """What the mistakes cost in all, for a tree that was trained with costs."""
    baseline_cost: float | None = None
    """The least that they would cost if every row got one answer."""
    positive: Label | None = None
    auc: float | None = None
    """That of the positive class, or with none the mean of each class's against the rest."""
    rate: float | None = None
    """The positive class's share of the rows. For amounts, their mean."""
    expected: float | None = None
    """The mean of its stated chances. For amounts, the mean answer."""
    catches: tuple[Catch, ...] = ()
    sizes: tuple[Size, ...] = ()
    """The last is the whole tree."""
    by: Mapping[str, "Evaluation"] = field(default_factory=dict)
    """The figures of each group of rows, if a column was named to part them by."""
    by_column: str = ""
    r2: float | None = None
    mae: float | None = None
    rmse: float | None = None
    mean_errors: Errors | None = None
    """The same three for always answering with the training mean."""
    rules: tuple[RuleScore, ...] = ()
    """Empty after cross-validation, as are `outcomes` and `drift`."""
    outcomes: tuple[Change, ...] = ()
    drift: tuple[Shift, ...] = ()
    watches_drift: bool = False
    """Whether there were training rows to compare the table with."""

    @property
    def accuracy(self) -> float | None:
        return self._share(sum(row[n] for n, row in enumerate(self.confusion)))

    @property
    def baseline(self) -> float | None:
        """The accuracy of always answering with the commonest class."""
        return self._share(max(map(sum, self.confusion), default=0))

    @property
    def flagged(self) -> float | None:
        """The share of rows whose answer is the positive class."""
        if self.positive is None:
            return None
        place = self.classes.index(self.positive)
        return self._share(sum(row[place] for row in self.confusion))

    @property
    def lift(self) -> float | None:
        """The positive class's rate in the tenth of rows ranked highest, over that in all."""
        tenths = (own for own in self.catches if own.flagged == _LIFT_SHARE)
        return next((figure(own.caught / _LIFT_SHARE) for own in tenths), None)

    def _share(self, weight: float) -> float | None:
        return weight / sum(map(sum, self.confusion)) if self.classes else None

    @property
    def per_class(self) -> list[ClassScore]:
        scores, answers = [], map(sum, zip(*self.confusion))
        for n, (row, predicted) in enumerate(zip(self.confusion, answers)):
            rows = figure(sum(row))
            precision = row[n] / predicted if predicted else None
            recall = row[n] / sum(row) if rows else None
            scores.append(ClassScore(self.classes[n], rows, precision, recall))
        return scores

    def as_json(self) -> dict[str, Any]:
        names = ["label", "rows", "accuracy", "baseline", "leaves", "methods"]
        names += ["classes", "confusion", "importance", "auc", "is_weighted"]
        names += ["positive", "rate", "expected", "flagged", "design"]
        names += () if self.classes else Errors._fields
        names += ["cost", "baseline_cost"] * (self.cost is not None)
        record = {name: getattr(self, name) for name in names}
        if self.mean_errors:
            record["baseline"] = self.mean_errors._asdict()
        for name in ("per_class", "catches", "sizes", "rules", "outcomes", "drift"):
            record[name] = [item._asdict() for item in getattr(self, name)]
        if self.by:
            record["by"] = {name: own.as_json() for name, own in self.by.items()}
        return record


def score(
    model: Model,
    data: Data,
    reading: Reading,
    weighting: Weighting,
    by: str | None = None,
) -> Evaluation | dict[str, Evaluation]:
    """Compare a model's answers with a test table's. Each of several results has its own."""
    if len(model.results) > 1 and isinstance(data, str) and data == "-":
        raise Id3genError("Each result takes a pass over the table, so give a file.")
    found = {}
    for own in model.each_result():
        request = Request([own], reading, weighting, by=by, as_trained=True)
        tally = tally_of(request, data)
        result = _evaluation([tally], tally.notes)
        warn(tally.warnings)
        found[own.label] = replace(
            result,
            rules=() if own.sum else _rule_scores(tally),
            outcomes=tuple(outcome_changes(tally)),
            drift=tuple(shifts(tally)),
            watches_drift=bool(own.n_rows),
        )
    return found if len(found) > 1 else found[model.label]


def cross_validate(
    table: Table, settings: Settings, progress: Progress = quietly
) -> Evaluation:
    table, settings, _ = plan(table, settings)
    design, tallies = design_for(table, settings), []
    for done, (training, testing) in enumerate(folds(table, design)):
        progress(done / FOLDS)
        model = fit(training, settings).model
        rows = len(testing.labels)
        truth = Truth(
            testing.labels, np.ones(rows, bool), testing.weights, testing.counts
        )
        outcomes = outcomes_of(model, held_out_inputs(model, training, testing), rows)
        tallies.append(tally := Tally([model], table.classes))
        tally.add_rows([outcomes], truth)
        if testing.by:
            tally.add_parts(testing.by, outcomes, truth)
    time = design.time.column.name if design.time else None
    found = _evaluation(tallies, table.notes, time)
    design = with_advice(design, table, found.importance)
    return replace(found, design=design.description)


def quality_of(table: Table, settings: Settings) -> Quality | None:
    """The cross-validated figures that the page shows, if there are rows enough."""
    if table.n_rows < FOLDS or settings.prune_on:
        return None
    found = cross_validate(table, settings)
    return replace(_quality(found), folds=len(found.methods), design=found.design)


def held_out(model: Model, data: Data, reading: Reading) -> tuple[HeldOut, list[str]]:
    """A test table's figures, for the rules and the page, and notes on reading it."""
    model.require_one_result("--test")
    tally = tally_of(Request([model], reading, Weighting(), as_trained=True), data)
    found, rules = _evaluation([tally], tally.notes), {}
    warn(tally.warnings)
    if not model.sum:
        rules = {model.rules[n].number: own for n, own in tally.by_leaf().items()}
    is_file = isinstance(data, str | os.PathLike) and data != "-"
    source = os.path.basename(str(data)) if is_file else "a test table"
    figures = HeldOut(source, found.rows, _quality(found), found.flagged, rules)
    return figures, list(found.notes)


def _quality(found: Evaluation) -> Quality:
    if not found.classes:
        usual = found.mean_errors.rmse if found.mean_errors else None
        return Quality(found.r2 or 0.0, 0.0, error=found.rmse, baseline_error=usual)
    caught = tuple(score.recall for score in found.per_class)
    return Quality(found.accuracy or 0.0, found.baseline or 0.0, caught)


def _evaluation(
    tallies: Sequence[Tally], notes: Sequence[str], time: str | None = None
) -> Evaluation:
    """The figures of one model on a test table, or of each fold's model on its fold."""
    models, classes = [tally.models[0] for tally in tallies], tuple(tallies[0].classes)
    groups = _labelled(tallies)
    if not (tests := list(_answered(tallies, groups))):
        raise Id3genError("The tree has no answer for any row, so it cannot be scored.")
    rows = sum(own.rows.sum() for own in groups)
    if unanswered := figure(rows) - figure(sum(t.groups.rows.sum() for t in tests)):
        rows = counted(unanswered := figure(unanswered), "row")
        notes = [*notes, f"The tree has no answer for {rows}, left out of the figures."]
    blank = Evaluation(
        models[0].label,
        0,
        0,
        {},
        sum(model.n_leaves for model in models) / len(models),
        tuple("sum" if m.sum and models[1:] else m.method for m in models),
        models[0].shape,
        any(own.is_weighted for own in groups),
        classes=classes,
        time=time,
    )
    whole = _measured(blank, tests)
    sized = [(size, _measured(blank, own)) for size, own in measures.cut_back(tests)]
    sized += [(whole.leaves, whole)] * bool(sized)
    by = {}
    for name in tallies[0].parts:
        parts = [tally.parts[name] for tally in tallies]
        if own := list(_answered(parts, _labelled(parts))):
            by[name] = _measured(blank, own)
    return replace(
        whole,
        unanswered=unanswered,
        importance=shares_of(own for m in models for own in m.importance.items()),
        notes=tuple(notes),
        sizes=tuple(Size(n, e.accuracy, e.auc, e.cost, e.r2, e.rmse) for n, e in sized),
        by=by,
        by_column=tallies[0].by,
    )


def _labelled(tallies: Sequence[Tally]) -> list[Groups]:
    """Folds share one scale of weights, which a fold's own would not keep."""
    return [t.labelled() if len(tallies) == 1 else t.groups for t in tallies]


def _answered(tallies: Sequence[Tally], groups: Sequence[Groups]) -> Iterator[Tested]:
    for tally, own in zip(tallies, groups):
        chosen = has_answer(model := tally.models[0], outcomes := tally.outcomes(own))
        if chosen.any():
            yield Tested(model, own.where(chosen), outcomes[chosen])


def _measured(result: Evaluation, tests: Sequence[Tested]) -> Evaluation:
    result = replace(result, rows=figure(sum(t.groups.rows.sum() for t in tests)))
    objective, positive = tests[0].model.objective, _positive(tests[0].model)
    if positive is not None or isinstance(objective, Amounts):
        rate, expected = measures.rates(tests, positive)
        result = replace(result, rate=rate, expected=expected)
    if isinstance(objective, Amounts):
        errors, mean_errors = measures.errors(tests, bool(result.time))
        return replace(result, **errors._asdict(), mean_errors=mean_errors)
    confusion = measures.confusion(tests, len(result.classes))
    if objective.costs:
        cost = sum(map(objective.loss, zip(*confusion), objective.labels))
        least = objective.least_loss(tuple(map(sum, confusion)))
        result = replace(result, cost=figure(cost), baseline_cost=figure(least))
    return replace(
        result,
        confusion=confusion,
        positive=None if positive is None else result.classes[positive],
        auc=measures.auc(tests, positive),
        catches=() if positive is None else measures.catches(tests, positive),
    )


def _positive(model: Model) -> int | None:
    if isinstance(model.objective, Classes):
        return model.objective.positive_for(model.training.sums)
    return None


def _rule_scores(tally: Tally) -> tuple[RuleScore, ...]:
    model, found = tally.models[0], tally.by_leaf()
    objective, positive = model.objective, _positive(model)

    def rate(sums: Sums, answer: Answer | None) -> float | None:
        if not any(sums):
            return None
        if isinstance(objective, Amounts):
            return figure(objective.mean(sums))
        place = objective.places.get(answer) if positive is None else positive  # type: ignore[arg-type]
        return None if place is None else figure(sums[place] / sum(sums))

    scores = []
    for leaf, (number, answer, *_) in model.rules.items():
        before, their_sums, _ = model.part.nodes[leaf].stats or (0, (), ())
        rows, sums, _ = found.get(leaf, Stats(0))
        now = rows, rate(sums, answer)
        scores.append(RuleScore(number, answer, *now, before, rate(their_sums, answer)))
    return tuple(scores)
