"""One small tree that imitates any fitted model.

The model is the teacher. It labels the real rows and many made-up ones near them, so the
tree does not run out of rows after a few splits.
"""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from id3gen.arrays import Array
from id3gen.errors import Id3genError, counted, unknown
from id3gen.learn.examples import Vectors
from id3gen.learn.statistics import leaf_figures, rounded_chances, with_figures
from id3gen.learn.steady import fit_like, with_old_values
from id3gen.learn.teacher import mixed_rows
from id3gen.model.dates import Date
from id3gen.model.model import Model
from id3gen.model.objectives import Amounts, Classes, Objective
from id3gen.options import (
    Reading,
    Roles,
    Settings,
    Weighting,
    recorded_flags,
    refuse_leftovers,
)
from id3gen.read.source import MOST_CLASSES
from id3gen.schema.gathering import weighed
from id3gen.schema.infer import labelled_table
from id3gen.schema.routing import (
    amounts_of,
    labels_of,
    outcomes_of,
    probabilities_of,
)
from id3gen.schema.table import Table
from id3gen.sources import open_source

MOST_LEAVES = 32
_FEWEST_ROWS = 10
_FEWEST_IN_LEAF = 2
_HELD_OUT = 0.2
_COPIES = 10
_LIKELIEST = 3
# Below the first, the learner would bring in a teacher of its own.
_TAUGHT_ROWS = 10_000, 100_000


def distil(
    teacher: Any, frame: pd.DataFrame, old: Model | None = None, /, **flags: Any
) -> tuple[Model, tuple[str, ...]]:
    """The tree, and notes that start with its fidelity on rows that it never saw."""
    reading, roles = Reading.take(flags), Roles.take(flags)
    weighting, settings = Weighting.take(flags), Settings.take(flags)
    refuse_leftovers(flags)
    given = recorded_flags(roles, settings, weighting, reading)
    _check(teacher, frame, settings)
    label = roles.label or "prediction"
    weighing = [name for name in (weighting.count, weighting.weight) if name]
    for name in weighing:
        frame = frame[_weights(frame, name) > 0]
    if len(frame) < _FEWEST_ROWS:
        raise Id3genError(f"distil needs at least {_FEWEST_ROWS} rows.")
    counts, importance = (
        _weights(frame, name) if name else None
        for name in (weighting.count, weighting.weight)
    )
    names = _input_names(teacher, frame, [label, *weighing])
    with open_source(frame, reading) as source:
        # A pipeline may be given the true label and drop it. The tree must not test it.
        used = set(names) - {label}
        unused = [n for n, c in zip(source.names, frame.columns) if c not in used]
        own = _without_label(roles, label, unused)
        unlabelled = np.zeros(len(frame))
        real = labelled_table(
            source, reading, own, label, Amounts(), unlabelled, counts, importance
        )

    random = np.random.default_rng(0)
    held, kept = np.split(random.permutation(len(frame)), [int(len(frame) * _HELD_OUT)])
    copied, cells = _lesson(real, kept, frame.shape[1], random)
    taken = dict(zip(frame.columns, cells))
    taught = pd.DataFrame({name: frame[name].array.take(taken[name]) for name in names})
    answers = np.concatenate([_predicted(teacher, f) for f in (frame[names], taught)])
    objective, labels = _as_labels(teacher, answers, label, roles)
    real = replace(
        real, objective=objective, labels=labels[: len(frame)], clusters=None
    )
    real = with_old_values(real, old)
    lesson = replace(
        real,
        labels=labels[len(frame) :],
        features=tuple(f.take(cells[f.column.position]) for f in real.features),
        sources=tuple(f.take(cells[f.column.position]) for f in real.sources),
        weights=None if real.weights is None else real.weights[copied],
        counts=None if real.counts is None else real.counts[copied],
    )
    chances = None
    if real.classes and _has_chances(teacher):
        chances, more = (
            np.array(teacher.predict_proba(f)) for f in (frame[names], taught)
        )
        lesson = _with_chances(lesson, more, settings)
    settings = _for_lesson(settings, copies := len(copied) / len(kept))
    recount = partial(_with_figures_of, real, chances)
    fitted = fit_like(old, lesson, settings, recount=recount, copies=copies)
    kind = type(teacher[-1] if hasattr(teacher, "steps") else teacher).__name__
    model = replace(
        fitted.model, recipe=replace(fitted.model.recipe, imitates=kind, flags=given)
    )
    leaves = outcomes_of(model, real.inputs(model.columns), len(frame))[held]
    fidelity = _fidelity(model, leaves, real, held)
    if chances is not None:
        apart = abs(probabilities_of(model, leaves) - chances[held]).sum(axis=1) / 2
        fidelity += f" Its chances are {100 * apart.mean():.1f} points from the model's, on average."
    return model, (fidelity, *fitted.notes)


def _has_chances(teacher: Any) -> bool:
    return hasattr(teacher, "classes_") and hasattr(teacher, "predict_proba")


def _with_chances(lesson: Table, chances: Array, settings: Settings) -> Table:
    """Each row is shared out among its likeliest classes. `chances` is [row, class].

    If the model has a cutoff of its own and the flags set none, half stays with its answer.
    """
    has_cutoff = (chances.argmax(axis=1) != lesson.labels).mean() > 0.001
    if has_cutoff and not (settings.cost or settings.balance or settings.has_policy):
        chances[np.arange(len(chances)), lesson.labels] += 1
    classes = np.argsort(-chances, axis=1, kind="stable")[:, :_LIKELIEST]
    shares = np.take_along_axis(chances, classes, axis=1).astype(np.float64)
    shares /= shares.sum(axis=1, keepdims=True)
    rows, places = np.nonzero(shares)
    counts, importance = (
        lesson.each_count[rows] * shares[rows, places],
        lesson.importance,
    )
    parts = lesson.take(
        rows, *weighed(counts, None if importance is None else importance[rows])
    )
    return replace(parts, labels=classes[rows, places])


def _with_figures_of(real: Table, chances: Array | None, model: Model) -> Model:
    """With the counts of the model's answers for the real rows, and its mean chances."""
    leaves = outcomes_of(model, real.inputs(model.columns), len(real.labels))
    figures = leaf_figures(
        real.objective, leaves, real.labels, real.weights, real.counts
    )
    model = with_figures(model, figures, keep_answers=True)
    if chances is None or not isinstance(real.objective, Classes):
        return model
    nodes = list(model.nodes)
    rows = Vectors(chances.T * (1 if real.weights is None else real.weights))
    totals = rows.add_up(leaves, len(nodes)).T
    for index, node in reversed(list(enumerate(nodes))):
        totals[index] += totals[node.children].sum(axis=0)
        if node.stats:
            means = (totals[index] / totals[index].sum()).tolist()
            stats = node.stats._replace(
                probabilities=rounded_chances(real.objective, means)
            )
            nodes[index] = replace(node, stats=stats)
    return model.with_nodes(nodes)


def _check(teacher: Any, frame: Any, settings: Settings) -> None:
    if not hasattr(teacher, "predict"):
        raise Id3genError(
            f"distil takes a fitted model with a predict method, not {type(teacher).__name__}."
        )
    if not isinstance(frame, pd.DataFrame):
        raise Id3genError(
            f"distil takes a pandas DataFrame, not {type(frame).__name__}."
        )
    if settings.method == "table" or settings.sample or settings.trees > 1:
        raise Id3genError("distil takes neither method='table' nor sample nor trees.")


def _weights(frame: pd.DataFrame, name: str) -> Array:
    if name not in frame.columns:
        raise unknown("column", name, map(str, frame.columns))
    weights = pd.to_numeric(frame[name], errors="coerce").to_numpy(
        float, na_value=np.nan
    )
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise Id3genError(f"Each weight in {name!r} must be a number of 0 or more.")
    return weights


def _without_label(roles: Roles, label: str, unused: list[str]) -> Roles:
    return replace(
        roles,
        ignore=(*roles.ignore, *unused),
        category=tuple(name for name in roles.category if name != label),
        number=tuple(name for name in roles.number if name != label),
    )


def _lesson(
    real: Table, kept: Array, width: int, random: np.random.Generator
) -> tuple[Array, Array]:
    """The real row that each taught row copies, and for each column the row of its cell."""
    size = int(np.clip(_COPIES * len(kept), *_TAUGHT_ROWS))
    copied = np.resize(kept, max(size, len(kept)))
    cells = mixed_rows(copied, width, random)
    cells[:, : len(kept)] = kept
    # Dates move together, since other columns are derived from two of them.
    dated = [column.position for column in real.columns if isinstance(column, Date)]
    cells[dated] = cells[dated[:1]]
    return copied, cells


def _for_lesson(settings: Settings, copies: float) -> Settings:
    """A model's answers have no noise to prune, so the tree needs a limit to be readable."""
    is_limited = settings.max_leaves or settings.max_depth is not None
    is_open = settings.method == "auto" and not settings.criterion
    return replace(
        settings,
        method="pruned" if is_open else settings.method,
        max_leaves=settings.max_leaves if is_limited else MOST_LEAVES,
        min_leaf=round((settings.min_leaf or _FEWEST_IN_LEAF) * copies),
    )


def _fidelity(model: Model, leaves: Array, real: Table, held: Array) -> str:
    wanted = real.labels[held]
    weights = None if real.weights is None else real.weights[held]
    rows = counted(len(held), "held-out row")
    if isinstance(model.objective, Classes):
        share = np.average(labels_of(model, leaves) == wanted, weights=weights)
        return f"Fidelity: it gives the model's answer on {share:.1%} of {rows}."
    error = np.average((amounts_of(model, leaves) - wanted) ** 2, weights=weights)
    spread = np.average(
        (wanted - np.average(wanted, weights=weights)) ** 2, weights=weights
    )
    score = 1 - error / spread if spread else float(not error)
    return (
        f"Fidelity: against the model's answers on {rows}, its R² is {score:.3f} and its"
        f" root mean square error is {error**0.5:,.4g}."
    )


def _input_names(teacher: Any, frame: pd.DataFrame, others: list[str]) -> list[Any]:
    """The columns that the model was fitted on, if it names them as the frame does."""
    named = list(getattr(teacher, "feature_names_in_", ()))
    if named and set(named) <= set(frame.columns):
        return named
    return [name for name in frame.columns if name not in others]


def _predicted(teacher: Any, rows: pd.DataFrame) -> Array:
    answers = np.asarray(teacher.predict(rows))
    if answers.size != len(rows) or pd.isna(answers).any():
        raise Id3genError("The model must predict one class or amount for each row.")
    return answers.ravel()


def _as_labels(
    teacher: Any, answers: Array, label: str, roles: Roles
) -> tuple[Objective, Array]:
    is_classifier = hasattr(teacher, "classes_") or answers.dtype.kind != "f"
    if label in roles.number or not (is_classifier or label in roles.category):
        return Amounts(), answers.astype(np.float64)
    codes, found = pd.factorize(answers, sort=True)
    if _has_chances(teacher):
        # A class may have a chance, though it is never the answer.
        found = pd.Index(teacher.classes_)
        codes = found.get_indexer(answers)
    if len(found) > MOST_CLASSES:
        raise Id3genError(f"The model predicts over {MOST_CLASSES:,} classes.")
    return Classes.of(found.tolist()), codes
