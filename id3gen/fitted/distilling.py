"""One small tree that imitates any fitted model.

The model is the teacher. It labels the real rows and many made-up ones near them, so the
tree does not run out of rows after a few splits. A made-up row is a copy of a real one,
with some cells taken from other rows, their *donors*. The tree is trained on those, and
then measured on real rows that were held out.
"""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from id3gen.arrays import Array
from id3gen.errors import Id3genError, counted, unknown
from id3gen.learn.probabilities import rounded_probabilities
from id3gen.learn.retraining import fit_like, with_old_values
from id3gen.learn.statistics import stats_by_leaf, with_stats
from id3gen.learn.teacher import mixed_rows
from id3gen.lower.routing import amounts_of, labels_of, outcomes_of, probabilities_of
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
from id3gen.schema.table import Table
from id3gen.sources import open_source

# A model's answers have no noise to prune, so the tree needs a limit to stay readable.
_MOST_LEAVES = 32
# Each leaf stands for at least this many real rows.
_FEWEST_IN_LEAF = 2
_HELD_OUT_SHARE = 0.2
# Any fewer would leave just one row to hold out.
_FEWEST_ROWS = 10
# With only ten copies of each row, fidelity is about a fifth of a point lower.
_COPIES = 30
# With fewer rows, the learner would bring in a teacher of its own.
_FEWEST_TAUGHT_ROWS = 10_000
# This bounds the time that a large table takes.
_MOST_TAUGHT_ROWS = 100_000
# A row is shared among only its likeliest classes, since each share is a row to learn.
_LIKELIEST_CLASSES = 3
# A model has a cutoff of its own if more of its answers are not the likeliest class.
_SHARE_OF_TIES = 0.001


class _MadeUpRows(NamedTuple):
    copied: Array
    """[made-up row]: the real row that it is a copy of."""
    donors: Array
    """[column, made-up row]: the real row that each cell is taken from."""


def distil(
    teacher: Any, frame: pd.DataFrame, old: Model | None = None, /, **flags: Any
) -> tuple[Model, tuple[str, ...]]:
    """Return a tree that imitates the teacher on the frame's rows, and notes about it.

    The first note says how often they agree. `old` is an earlier tree to stay close to.
    """
    reading, roles = Reading.take(flags), Roles.take(flags)
    weighting, settings = Weighting.take(flags), Settings.take(flags)
    refuse_leftovers(flags)
    _check_arguments(teacher, frame, settings)
    label = roles.label or "prediction"
    frame = _rows_with_weight(frame, weighting)
    names = _input_names(teacher, frame, [label, weighting.count, weighting.weight])
    real = _unlabelled_table(frame, names, label, reading, roles, weighting)

    # Hold some rows out, and make up rows from the others.
    random = np.random.default_rng(0)
    n_held = int(len(frame) * _HELD_OUT_SHARE)
    held, kept = np.split(random.permutation(len(frame)), [n_held])
    made_up = _made_up_rows(real, kept, frame.shape[1], random)
    real_frame, made_up_frame = frame[names], _frame_of(made_up, frame, names)

    # The teacher labels both.
    answers = [_predictions(teacher, rows) for rows in (real_frame, made_up_frame)]
    objective, labels = _as_labels(teacher, np.concatenate(answers), label, roles)
    real_labels, made_up_labels = np.split(labels, [len(frame)])
    real = replace(real, objective=objective, labels=real_labels, clusters=None)
    real = with_old_values(real, old)
    training_table = _table_of(made_up, real, made_up_labels)
    probabilities = None
    if real.classes and _has_probabilities(teacher):
        probabilities = np.array(teacher.predict_proba(real_frame))
        of_made_up = np.array(teacher.predict_proba(made_up_frame))
        training_table = _with_soft_labels(training_table, of_made_up, settings)

    # The tree learns from the made-up rows, but its counts are of the real ones.
    copies = len(made_up.copied) / len(kept)  # This many stand for each real row.
    recount = partial(_with_real_counts, real, probabilities)
    learning = _learning_settings(settings, copies)
    fitted = fit_like(old, training_table, learning, recount=recount, copies=copies)

    estimator = teacher[-1] if hasattr(teacher, "steps") else teacher
    given_flags = recorded_flags(roles, settings, weighting, reading)
    recipe = replace(
        fitted.model.recipe, imitates=type(estimator).__name__, flags=given_flags
    )
    model = replace(fitted.model, recipe=recipe)
    return model, (_fidelity(model, real, probabilities, held), *fitted.notes)


def _check_arguments(teacher: Any, frame: Any, settings: Settings) -> None:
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


def _rows_with_weight(frame: pd.DataFrame, weighting: Weighting) -> pd.DataFrame:
    """Return the frame without the rows whose count or weight is 0."""
    for name in (weighting.count, weighting.weight):
        if name:
            frame = frame[_weights(frame, name) > 0]
    if len(frame) < _FEWEST_ROWS:
        raise Id3genError(f"distil needs at least {_FEWEST_ROWS} rows.")
    return frame


def _weights(frame: pd.DataFrame, name: str) -> Array:
    """Return a column of counts or weights as floats, or refuse it."""
    if name not in frame.columns:
        raise unknown("column", name, map(str, frame.columns))
    numbers = pd.to_numeric(frame[name], errors="coerce")
    weights = numbers.to_numpy(float, na_value=np.nan)
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise Id3genError(f"Each weight in {name!r} must be a number of 0 or more.")
    return weights


def _input_names(teacher: Any, frame: pd.DataFrame, others: list[Any]) -> list[Any]:
    """Return the teacher's own columns if the frame has them, or else all but `others`."""
    named = list(getattr(teacher, "feature_names_in_", ()))
    if named and set(named) <= set(frame.columns):
        return named
    return [name for name in frame.columns if name not in others]


def _unlabelled_table(
    frame: pd.DataFrame,
    names: list[Any],
    label: str,
    reading: Reading,
    roles: Roles,
    weighting: Weighting,
) -> Table:
    """Return the frame as the learner's table, with 0 as a placeholder for every label.

    Only the columns in `names` are used. They are typed and coded as in training.
    """
    counts = _weights(frame, weighting.count) if weighting.count else None
    importance = _weights(frame, weighting.weight) if weighting.weight else None
    # A pipeline may be given the true label and drop it. The tree must not test it.
    used = set(names) - {label}
    with open_source(frame, reading) as source:
        unused = [
            name_in_source
            for name_in_source, frame_name in zip(source.names, frame.columns)
            if frame_name not in used
        ]
        roles = replace(
            roles,
            ignore=(*roles.ignore, *unused),
            category=tuple(name for name in roles.category if name != label),
            number=tuple(name for name in roles.number if name != label),
        )
        zeros = np.zeros(len(frame))
        return labelled_table(
            source, reading, roles, label, Amounts(), zeros, counts, importance
        )


def _made_up_rows(
    real: Table, kept: Array, n_columns: int, random: np.random.Generator
) -> _MadeUpRows:
    """Copy the `kept` rows many times, and mix the cells of all but the first copy.

    `kept` has the indexes of the real rows that are not held out. No cell is copied
    here: the result only says which real row each cell comes from.
    """
    size = int(np.clip(_COPIES * len(kept), _FEWEST_TAUGHT_ROWS, _MOST_TAUGHT_ROWS))
    copied = np.resize(kept, max(size, len(kept)))
    donors = mixed_rows(copied, n_columns, random)
    donors[:, : len(kept)] = kept
    # A row's dates all come from one row, since some columns are derived from two.
    date_positions = [c.position for c in real.columns if isinstance(c, Date)]
    if date_positions:
        donors[date_positions] = donors[date_positions[0]]
    return _MadeUpRows(copied, donors)


def _frame_of(rows: _MadeUpRows, real: pd.DataFrame, names: list[Any]) -> pd.DataFrame:
    """Return made-up rows as the teacher takes them."""
    donors = dict(zip(real.columns, rows.donors))
    return pd.DataFrame({name: real[name].array.take(donors[name]) for name in names})


def _table_of(rows: _MadeUpRows, real: Table, labels: Array) -> Table:
    """Return made-up rows as the learner's table. Each weighs as the row that it copies."""
    return replace(
        real,
        labels=labels,
        features=tuple(f.take(rows.donors[f.column.position]) for f in real.features),
        sources=tuple(f.take(rows.donors[f.column.position]) for f in real.sources),
        weights=None if real.weights is None else real.weights[rows.copied],
        counts=None if real.counts is None else real.counts[rows.copied],
    )


def _predictions(teacher: Any, rows: pd.DataFrame) -> Array:
    answers = np.asarray(teacher.predict(rows))
    if answers.size != len(rows) or pd.isna(answers).any():
        raise Id3genError("The model must predict one class or amount for each row.")
    return answers.ravel()


def _has_probabilities(teacher: Any) -> bool:
    return hasattr(teacher, "classes_") and hasattr(teacher, "predict_proba")


def _as_labels(
    teacher: Any, answers: Array, label: str, roles: Roles
) -> tuple[Objective, Array]:
    """Return what the teacher predicts, and each answer as an amount or a class's code."""
    is_classifier = hasattr(teacher, "classes_") or answers.dtype.kind != "f"
    if label in roles.number or not (is_classifier or label in roles.category):
        return Amounts(), answers.astype(np.float64)
    codes, classes = pd.factorize(answers, sort=True)
    if _has_probabilities(teacher):
        # A class may have a probability, though it is never the answer.
        classes = pd.Index(teacher.classes_)
        codes = classes.get_indexer(answers)
    if len(classes) > MOST_CLASSES:
        raise Id3genError(f"The model predicts over {MOST_CLASSES:,} classes.")
    return Classes.of(classes.tolist()), codes


def _with_soft_labels(table: Table, probabilities: Array, settings: Settings) -> Table:
    """Split each row into weighted rows, one for each of its likeliest classes.

    `probabilities` is [row, class], and may be changed in place. A row of 70% and 30%
    becomes two rows that count 0.7 and 0.3.
    """
    # Probabilities alone would lose the teacher's answer under a cutoff of its own, and
    # among many classes, which leave few leaves for each. So the answer then gets half of
    # the row, unless flags such as --cost choose answers from the true probabilities.
    is_not_likeliest = probabilities.argmax(axis=1) != table.labels
    has_cutoff = is_not_likeliest.mean() > _SHARE_OF_TIES
    flags_choose = settings.cost or settings.balance or settings.has_policy
    if (has_cutoff or len(table.classes) > 2) and not flags_choose:
        probabilities[np.arange(len(probabilities)), table.labels] += 1

    # Both are [row, rank], where rank 0 is the row's likeliest class.
    classes = np.argsort(-probabilities, axis=1, kind="stable")[:, :_LIKELIEST_CLASSES]
    shares = np.take_along_axis(probabilities, classes, axis=1).astype(np.float64)
    shares /= shares.sum(axis=1, keepdims=True)
    rows, ranks = np.nonzero(shares)
    counts = table.each_count[rows] * shares[rows, ranks]
    importance = None if table.importance is None else table.importance[rows]
    split_rows = table.take(rows, *weighed(counts, importance))
    return replace(split_rows, labels=classes[rows, ranks])


def _learning_settings(settings: Settings, copies: float) -> Settings:
    """Return the settings for made-up rows, of which `copies` stand for one real row."""
    is_limited = settings.max_leaves or settings.max_depth is not None
    is_default_method = settings.method == "auto" and not settings.criterion
    return replace(
        settings,
        method="pruned" if is_default_method else settings.method,
        max_leaves=settings.max_leaves if is_limited else _MOST_LEAVES,
        min_leaf=round((settings.min_leaf or _FEWEST_IN_LEAF) * copies),
    )


def _with_real_counts(real: Table, probabilities: Array | None, model: Model) -> Model:
    """Give each node the real rows' counts, and the teacher's mean probabilities for them.

    `probabilities` is the teacher's, as [real row, class]. They are added up in each
    leaf, and then from the leaves to the root. Every node keeps its answer.
    """
    leaves = outcomes_of(model, real.inputs(model.columns), len(real.labels))
    figures = stats_by_leaf(
        real.objective, leaves, real.labels, real.weights, real.counts
    )
    model = with_stats(model, figures, keep_answers=True)
    if probabilities is None or not isinstance(real.objective, Classes):
        return model

    nodes = list(model.nodes)
    if real.weights is not None:
        probabilities = probabilities * real.weights[:, None]
    totals = np.zeros((len(nodes), probabilities.shape[1]))
    np.add.at(totals, leaves, probabilities)
    for index in reversed(range(len(nodes))):  # Children come after their parent.
        node = nodes[index]
        totals[index] += totals[node.children].sum(axis=0)
        if node.stats:
            means = (totals[index] / totals[index].sum()).tolist()
            rounded = rounded_probabilities(real.objective, means)
            stats = node.stats._replace(probabilities=rounded)
            nodes[index] = replace(node, stats=stats)
    return model.with_nodes(nodes)


def _fidelity(
    model: Model, real: Table, probabilities: Array | None, held_out: Array
) -> str:
    """Return the note that compares the tree with its teacher on the held-out rows."""
    leaves = outcomes_of(model, real.inputs(model.columns), len(real.labels))[held_out]
    teacher_answers = real.labels[held_out]
    rows = counted(len(held_out), "held-out row")
    weights = None if real.weights is None else real.weights[held_out]

    def mean(values: Array) -> float:
        return float(np.average(values, weights=weights))

    if not model.classes:
        error = mean((amounts_of(model, leaves) - teacher_answers) ** 2)
        variance = mean((teacher_answers - mean(teacher_answers)) ** 2)
        r_squared = 1 - error / variance if variance > 0 else float(error == 0)
        return (
            f"Fidelity: against the model's answers on {rows}, its R² is {r_squared:.3f} and"
            f" its root mean square error is {error**0.5:,.4g}."
        )

    agreement = mean(labels_of(model, leaves) == teacher_answers)
    note = f"Fidelity: it gives the model's answer on {agreement:.1%} of {rows}."
    if probabilities is not None:
        differences = abs(probabilities_of(model, leaves) - probabilities[held_out])
        # What one class gains another loses, so the sum counts each difference twice.
        points = 100 * differences.sum(axis=1).mean() / 2
        note += f" Its chances are {points:.1f} points from the model's, on average."
    return note
