"""Checks an imported model against its library, by giving both the same rows.

A row's *outcome* is the leaf that it reaches in a lone tree. In an ensemble, or *sum*, it is
the row's *scores*: the trees' totals, of which there is one in all or one for each class.
"""

import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from id3gen.arrays import Array
from id3gen.errors import Id3genError, counted
from id3gen.fitted import xgboost_model
from id3gen.fitted.features import DISTIL_HINT
from id3gen.fitted.pipeline import class_name
from id3gen.fitted.rows import FrameSample, RowMaker
from id3gen.fitted.translating import Imported
from id3gen.lower import routing
from id3gen.model.cells import text_of
from id3gen.model.column import Column
from id3gen.model.model import Model
from id3gen.model.numbers import Number


class LibraryAnswers(NamedTuple):
    predictions: Array
    """Each row's class or amount."""
    probabilities: Array | None = None
    """As [row, class], if the library gives them."""


AskLibrary = Callable[[Any], LibraryAnswers]


class ComparedTable(NamedTuple):
    """One table of rows, and how the model did on it."""

    cells: pd.DataFrame
    """The tested columns, under the model's names."""
    differences: dict[int, tuple[Any, Any]]
    """The model's answer and the library's, for each row on which they differ."""
    error: str = ""
    """What the library raised, if it would not answer the table."""

    def rows(self) -> list[dict[Any, Any]]:
        """Return each row as a dictionary from a column's name to its cell."""
        return list(self.cells.to_dict("index").values())


def check(imported: Imported, sample: FrameSample, ask: AskLibrary) -> list[str]:
    """Refuse a model that differs from its estimator. Return notes on rows not checked."""
    hint = DISTIL_HINT
    if not sample.cells:
        hint = f"Pass the training frame too, which gives the columns' types. {hint}"

    tables = compared_tables(imported, sample, ask)
    for table in tables:
        if table.differences:
            number = min(table.differences)
            row = table.rows()[number]
            ours, theirs = table.differences[number]
            raise Id3genError(
                f"id3gen cannot reproduce this model. For the row {row}, the"
                f" estimator gives {theirs} and the tree would give {ours}. {hint}"
            )
    failed = [table for table in tables if table.error]
    if len(failed) == len(tables):
        raise Id3genError(
            "id3gen cannot check the tree, since the estimator raised an error for every"
            f" table that it was given: {failed[0].error} {hint}"
        )
    return [
        f"The tree was not checked on {counted(len(table.cells), 'row')}, for which the"
        f" estimator raised an error: {table.error}"
        for table in failed
    ]


def answers_of(estimator: Any, model: Model, rows: Any) -> LibraryAnswers:
    """Return the answers of an estimator, or of either library's Booster object.

    Any probabilities are put in the order of the model's classes.
    """
    if class_name(estimator) == "xgboost.core.Booster":
        settings = xgboost_model.PredictSettings()
        return booster_answers(model, xgboost_model.predict(estimator, settings, rows))
    predictions = np.asarray(estimator.predict(rows))
    if class_name(estimator) == "lightgbm.basic.Booster":
        return booster_answers(model, predictions)
    if not model.classes:
        return LibraryAnswers(predictions)
    classes = [text_of(label) for label in estimator.classes_]
    in_models_order = [classes.index(text_of(label)) for label in model.classes]
    probabilities = np.asarray(estimator.predict_proba(rows))
    return LibraryAnswers(predictions, probabilities[:, in_models_order])


def booster_answers(model: Model, output: Array) -> LibraryAnswers:
    """Return the predictions and probabilities in the output of a Booster's `predict`.

    The output is [row, class] probabilities, or one value for each row. That value is
    the second class's probability if there is one score, and else the answer itself.
    """
    assert model.sum is not None
    if model.classes and len(model.sum.base) == 1:
        output = np.column_stack([1 - output, output])
    if output.ndim == 1:
        return LibraryAnswers(output)
    return LibraryAnswers(output.argmax(axis=1), output)


def compared_tables(
    imported: Imported, sample: FrameSample, ask: AskLibrary
) -> list[ComparedTable]:
    """Give each table of test rows to the model and to the library, and compare them.

    Rows that the model answers must get the same answer from the library. Of the rows
    that it refuses, only the first is tried, since one error stops a whole table.
    """
    model, maker = imported.model, RowMaker(imported, sample)

    def ask_about(rows: pd.DataFrame) -> LibraryAnswers | str:
        """Return the library's answers, or the message of the error that it raises."""
        try:
            with warnings.catch_warnings(action="ignore"):
                return ask(maker.for_library(rows))
        except Exception as error:  # noqa: BLE001 - Each library has errors of its own.
            return f"{type(error).__name__}: {error}".splitlines()[0][:200]

    tables, compared = maker.tables(), []
    for table, outcomes in zip(tables, _outcomes(model, tables)):
        cells = table.rename(columns={c.position: c.name for c in model.columns})
        has_answer = routing.has_answer(model, outcomes)
        answered, refused = np.flatnonzero(has_answer), np.flatnonzero(~has_answer)

        # Where the model has no answer, the library must raise an error.
        differences = {}
        if len(refused) > 0:
            theirs = ask_about(table.iloc[refused[:1]])
            if isinstance(theirs, LibraryAnswers):
                differences[int(refused[0])] = None, _answer_at(theirs, 0)

        theirs = ask_about(table.iloc[answered])
        if isinstance(theirs, str):  # The library raised this error.
            compared.append(ComparedTable(cells, differences, error=theirs))
            continue
        ours = _model_answers(model, outcomes[answered])
        differs = _differ(imported, outcomes[answered], ours, theirs)
        for n in np.flatnonzero(differs).tolist():
            differences[int(answered[n])] = _answer_at(ours, n), _answer_at(theirs, n)
        compared.append(ComparedTable(cells, differences))
    return compared


def _outcomes(model: Model, tables: list[pd.DataFrame]) -> list[Array]:
    """Return, for each table, the leaf that each row reaches, or in a sum its scores.

    The tables are joined and split again, so that a large forest is walked only once.
    """
    inputs = {
        column.name: np.concatenate([_read(column, t[column.position]) for t in tables])
        for column in model.columns
    }
    ends = np.cumsum([len(table) for table in tables])
    return np.split(routing.outcomes_of(model, inputs, int(ends[-1])), ends[:-1])


def _read(column: Column, cells: "pd.Series[Any]") -> Array:
    """Return a column's cells as the array that `routing` takes.

    Numeric cells are converted all at once, with NaN for a number that means missing,
    such as -999. Any others are read one by one.
    """
    if isinstance(column, Number) and cells.dtype.kind in "biuf":
        numbers = cells.to_numpy(np.float64)
        return np.where(np.isin(numbers, column.missing_numbers), np.nan, numbers)
    return routing.coded(column, map(column.read, cells.tolist()))


def _model_answers(model: Model, outcomes: Array) -> LibraryAnswers:
    """Return the model's answers in the form of the library's."""
    if not model.classes:
        return LibraryAnswers(routing.amounts_of(model, outcomes))
    labels = np.array(model.classes, object)[routing.labels_of(model, outcomes)]
    return LibraryAnswers(labels, routing.probabilities_of(model, outcomes))


def _differ(
    imported: Imported, outcomes: Array, ours: LibraryAnswers, theirs: LibraryAnswers
) -> Array:
    """Return, for each row, whether the answers differ by more than the library's rounding."""
    model, tolerance = imported.model, imported.fitted.tolerance
    if theirs.predictions.shape != ours.predictions.shape:
        return np.ones(len(outcomes), bool)
    if not model.classes:
        # A small amount may be the difference of large ones, and has their rounding.
        margin = tolerance * np.abs(ours.predictions).max()
        return ~np.isclose(ours.predictions, theirs.predictions, rtol=0, atol=margin)

    pairs = zip(ours.predictions.tolist(), theirs.predictions.tolist())
    differs = np.array([text_of(one) != text_of(other) for one, other in pairs])
    differs &= ~_is_near_tie(model, outcomes, tolerance)
    if ours.probabilities is not None and theirs.probabilities is not None:
        is_close = np.isclose(ours.probabilities, theirs.probabilities, 0, tolerance)
        differs |= ~is_close.all(axis=1)
    return differs


def _is_near_tie(model: Model, scores: Array, tolerance: float) -> Array:
    """Return which rows are so close to a tie that rounding may decide their class.

    That is a lone score near its cutoff, or a best score near the second best. It never
    holds for one tree, or for a forest (the identity link), whose ties are exact.
    """
    if model.sum is None or model.sum.link == "identity":
        return np.zeros(len(scores), bool)
    if scores.shape[1] == 1:
        margins = np.abs(scores[:, 0] - model.sum.cutoff)
    else:
        ranked = np.sort(scores, axis=1)
        margins = ranked[:, -1] - ranked[:, -2]
    return np.asarray(margins <= tolerance)


def _answer_at(answers: LibraryAnswers, row: int) -> Any:
    """Return one row's answer in plain Python values, to be shown in a message."""
    (prediction,) = answers.predictions[row : row + 1].tolist()
    if answers.probabilities is None:
        return prediction
    return {"class": prediction, "chances": answers.probabilities[row].tolist()}
