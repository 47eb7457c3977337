"""How well a model does on rows that it has not seen.

A `Tally` has a table's rows under one model, added up into *groups* that share a leaf and
a true class. There is one tally for a test table, or one for each fold. A *test* is a
model with the labelled groups that it answers. A model predicts classes or *amounts*
(numbers), and `model.sum` is set if it adds up many trees. `figure` rounds to 12 digits.
"""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from id3gen.errors import Id3genError, counted
from id3gen.learn.fit import fit
from id3gen.learn.growing import Progress, quietly
from id3gen.learn.planning import plan
from id3gen.lower.routing import has_answer, outcomes_of
from id3gen.model.model import HeldOut, Model, shares_of
from id3gen.model.objectives import Amounts, Answer, Classes, Quality, Sums
from id3gen.model.parts import Stats
from id3gen.options import Reading, Scoring, Settings, Weighting
from id3gen.schema.apply import Truth
from id3gen.schema.table import Table
from id3gen.score import measures
from id3gen.score.counting import tally_of, warn
from id3gen.score.design import design_for, with_advice
from id3gen.score.drift import outcome_changes, shifts
from id3gen.score.figures import Evaluation, RuleScore, Size
from id3gen.score.folds import FOLDS, folds, held_out_inputs
from id3gen.score.measures import Tested
from id3gen.score.scan import Request
from id3gen.score.sizes import cut_back
from id3gen.score.tally import Groups, Tally, figure
from id3gen.sources import Data


def score(
    model: Model, data: Data, scoring: Scoring, by: str | None = None
) -> Evaluation | dict[str, Evaluation]:
    """Compare a model's answers with a test table's labels.

    A model that predicts several columns gives a dict, with an evaluation for each.
    """
    if len(model.results) > 1 and isinstance(data, str) and data == "-":
        raise Id3genError("Each result takes a pass over the table, so give a file.")
    by_result = {}
    for single in model.each_result():
        other_results = {result.name for result in model.results} - {single.label}
        rename = {k: v for k, v in scoring.rename.items() if k not in other_results}
        request = Request.of([single], scoring)._replace(by=by, rename=rename)
        tally = tally_of(request, data)
        evaluation = _evaluation([tally], tally.notes)
        warn(tally.warnings)
        by_result[single.label] = replace(
            evaluation,
            rules=() if single.sum else _rule_scores(tally),
            outcomes=tuple(outcome_changes(tally)),
            drift=tuple(shifts(tally)),
            watches_drift=bool(single.n_rows),
        )
    return by_result if len(by_result) > 1 else by_result[model.label]


def cross_validate(
    table: Table, settings: Settings, progress: Progress = quietly
) -> Evaluation:
    """Score each fold by a tree that is trained on the other folds.

    The method is planned once, on the whole table, so that every fold uses the same.
    """
    table, settings, _ = plan(table, settings)
    design = design_for(table, settings)
    tallies: list[Tally] = []
    for training, testing in folds(table, design):
        progress(len(tallies) / FOLDS)
        tallies.append(_tally_of_fold(training, testing, settings))

    time = design.time.column.name if design.time else None
    evaluation = _evaluation(tallies, table.notes, time)
    design = with_advice(design, table, evaluation.importance)
    return replace(evaluation, design=design.description)


def _tally_of_fold(training: Table, testing: Table, settings: Settings) -> Tally:
    """Train a model on one table, and tally the rows of the other under it."""
    model, n_rows = fit(training, settings).model, len(testing.labels)
    outcomes = outcomes_of(model, held_out_inputs(model, training, testing), n_rows)
    all_known = np.ones(n_rows, bool)
    truth = Truth(testing.labels, all_known, testing.weights, testing.counts)

    tally = Tally([model], testing.classes)
    tally.add_rows([outcomes], truth)
    if testing.by:
        tally.add_subgroups(testing.by, outcomes, truth)
    return tally


def quality_of(table: Table, settings: Settings) -> Quality | None:
    """Return the cross-validated figures for the HTML page, or None with too few rows."""
    if table.n_rows < FOLDS or settings.prune_on:
        return None
    found = cross_validate(table, settings)
    return replace(_quality(found), folds=len(found.methods), design=found.design)


def held_out(model: Model, data: Data, reading: Reading) -> tuple[HeldOut, list[str]]:
    """Return the figures of --test, in all and by rule, and notes on reading its table."""
    model.require_one_result("--test")
    tally = tally_of(Request([model], reading, Weighting(), as_trained=True), data)
    found = _evaluation([tally], tally.notes)
    warn(tally.warnings)

    by_rule = {}
    if not model.sum:
        by_rule = {model.rules[n].number: stats for n, stats in tally.by_leaf().items()}
    is_file = isinstance(data, str | os.PathLike) and data != "-"
    source = os.path.basename(str(data)) if is_file else "a test table"
    figures = HeldOut(source, found.rows, _quality(found), found.flagged, by_rule)
    return figures, list(found.notes)


def _quality(found: Evaluation) -> Quality:
    """Return the headline figures: accuracy and recalls, or for amounts R² and RMSE."""
    if not found.classes:
        of_mean = found.mean_errors.rmse if found.mean_errors else None
        # The score is R², whose baseline is 0.
        return Quality(found.r2 or 0.0, 0.0, error=found.rmse, baseline_error=of_mean)
    recalls = tuple(score.recall for score in found.per_class)
    return Quality(found.accuracy or 0.0, found.baseline or 0.0, recalls)


def _evaluation(
    tallies: Sequence[Tally], notes: Sequence[str], time: str | None = None
) -> Evaluation:
    """Return the figures of one model on a test table, or of each fold's on its fold.

    They are measured on all the rows, again with the trees cut back to fewer rules, and
    again for each value of --by, whose tallies are the `subgroups`.
    """
    labelled = _labelled(tallies)
    tests = list(_tests(tallies, labelled))
    if not tests:
        raise Id3genError("The tree has no answer for any row, so it cannot be scored.")
    unmeasured = _unmeasured(tallies, labelled, time)
    whole = _measured(unmeasured, tests)

    labelled_rows = figure(sum(groups.rows.sum() for groups in labelled))
    unanswered = figure(labelled_rows - whole.rows)
    if unanswered:
        rows = counted(unanswered, "row")
        notes = [*notes, f"The tree has no answer for {rows}, left out of the figures."]

    by_size = [(size, _measured(unmeasured, cut)) for size, cut in cut_back(tests)]
    if by_size:
        by_size.append((whole.leaves, whole))
    by_group = {}
    for value in tallies[0].subgroups:
        subgroups = [tally.subgroups[value] for tally in tallies]
        if group_tests := list(_tests(subgroups, _labelled(subgroups))):
            by_group[value] = _measured(unmeasured, group_tests)

    sizes = (Size(n, e.accuracy, e.auc, e.cost, e.r2, e.rmse) for n, e in by_size)
    importances = (pair for t in tallies for pair in t.models[0].importance.items())
    return replace(
        whole,
        unanswered=unanswered,
        importance=shares_of(importances),
        notes=tuple(notes),
        sizes=tuple(sizes),
        by=by_group,
        by_column=tallies[0].by,
    )


def _unmeasured(
    tallies: Sequence[Tally], labelled: Sequence[Groups], time: str | None
) -> Evaluation:
    """Return an evaluation that describes the models, and has no figures yet."""
    models = [tally.models[0] for tally in tallies]
    are_folds = len(models) > 1
    return Evaluation(
        label=models[0].label,
        rows=0,
        unanswered=0,
        importance={},
        leaves=sum(model.n_leaves for model in models) / len(models),
        methods=tuple("sum" if m.sum and are_folds else m.method for m in models),
        shape=models[0].shape,
        is_weighted=any(groups.is_weighted for groups in labelled),
        classes=tuple(tallies[0].classes),
        time=time,
    )


def _labelled(tallies: Sequence[Tally]) -> list[Groups]:
    """Return each tally's groups that have a label."""
    if len(tallies) == 1:
        return [tallies[0].labelled()]
    # A fold's rows all have labels, and `labelled` would scale each fold's weights apart.
    return [tally.groups for tally in tallies]


def _tests(tallies: Sequence[Tally], labelled: Sequence[Groups]) -> Iterator[Tested]:
    """Yield each model with the labelled rows that it answers, if there are any."""
    for tally, groups in zip(tallies, labelled):
        model, outcomes = tally.models[0], tally.outcomes(groups)
        is_answered = has_answer(model, outcomes)
        if is_answered.any():
            yield Tested(model, groups.where(is_answered), outcomes[is_answered])


def _measured(result: Evaluation, tests: Sequence[Tested]) -> Evaluation:
    """Return the evaluation with the figures of these tests.

    Amounts get their errors. Classes get a confusion matrix, AUC, and any costs.
    """
    result = replace(result, rows=figure(sum(t.groups.rows.sum() for t in tests)))
    objective, positive = tests[0].model.objective, _positive(tests[0].model)
    if positive is not None or isinstance(objective, Amounts):
        rate, expected = measures.rates(tests, positive)
        result = replace(result, rate=rate, expected=expected)
    if isinstance(objective, Amounts):
        errors, mean_errors = measures.errors(tests, are_periods=bool(result.time))
        return replace(result, **errors._asdict(), mean_errors=mean_errors)

    confusion = measures.confusion(tests, len(result.classes))
    if objective.costs:
        truths_by_answer = zip(*confusion)
        cost = sum(map(objective.loss, truths_by_answer, objective.labels))
        least_cost = objective.least_loss(tuple(map(sum, confusion)))
        result = replace(result, cost=figure(cost), baseline_cost=figure(least_cost))
    return replace(
        result,
        confusion=confusion,
        positive=None if positive is None else result.classes[positive],
        auc=measures.auc(tests, positive),
        catches=() if positive is None else measures.catches(tests, positive),
    )


def _positive(model: Model) -> int | None:
    """Return the index of the class whose rate is reported, if there is one."""
    if isinstance(model.objective, Classes):
        return model.objective.positive_for(model.training.sums)
    return None


def _rule_scores(tally: Tally) -> tuple[RuleScore, ...]:
    """Return each rule's rows and rate in the test table, beside those in training."""
    model, tested = tally.models[0], tally.by_leaf()
    scores = []
    for leaf, rule in model.rules.items():
        now = tested.get(leaf, Stats(0))
        trained = model.part.nodes[leaf].stats or Stats(0)
        rate, training_rate = (_rate(model, s.sums, rule.label) for s in (now, trained))
        figures = now.rows, rate, trained.rows, training_rate
        scores.append(RuleScore(rule.number, rule.label, *figures))
    return tuple(scores)


def _rate(model: Model, sums: Sums, answer: Answer | None) -> float | None:
    """Return the mean of the rows that `sums` describes, or for classes one's share.

    The class is the positive one if the model has such, and otherwise `answer`.
    """
    if not any(sums):
        return None
    if isinstance(model.objective, Amounts):
        return figure(model.objective.mean(sums))
    index = _positive(model)
    if index is None and answer in model.classes:
        index = model.classes.index(answer)
    return None if index is None else figure(sums[index] / sum(sums))
