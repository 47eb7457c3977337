"""Fitted trees and ensembles, with their pipelines folded into tests on the raw columns.

A reader turns each library's model into `trees.FittedModel`. `pipeline` follows the raw
columns through the steps, `translating` restates every split on a raw column, and
`checking` compares the result with the library's own answers. A *booster* is the model inside
an estimator of LightGBM or XGBoost. A *feature* is what the steps make of a raw column.
"""

import os
from dataclasses import replace
from functools import partial
from typing import Any

from id3gen.errors import Id3genError
from id3gen.fitted import lightgbm_model, scikit, xgboost_model
from id3gen.fitted.features import FittedFeature
from id3gen.fitted.inputs import RawColumn
from id3gen.fitted.pipeline import class_name, features_after, is_skipped
from id3gen.fitted.translating import Imported, translate
from id3gen.fitted.trees import FittedModel, objective_of_estimator, unnamed
from id3gen.fitted.wrappers import unwrapped, with_threshold
from id3gen.model.model import Model
from id3gen.model.validation import validate

_MISSING_NOTE = (
    "XGBoost's trees do not show whether you give it a sparse matrix, whose zeros are"
    " missing, or a value for `missing`. If you do, call id3gen.from_sklearn with that"
    " matrix as the frame, or with an estimator that has that value."
)


def from_estimator(
    estimator: Any, frame: Any = None, label: str = "prediction"
) -> tuple[Model, tuple[str, ...]]:
    """Return the model of a fitted estimator, and notes about it.

    It reads the trees, follows each raw column through the pipeline's steps, restates
    the splits on the raw columns, and checks the result against the estimator. `frame`
    is the training table, if it is at hand, which gives the columns' types.
    """
    from id3gen.fitted import checking, rows

    if isinstance(estimator, str | bytes | os.PathLike):
        raise Id3genError(
            "from_sklearn takes a fitted model, not a file. id3gen.load reads LightGBM's"
            " and XGBoost's files, but never a pickle, since that can run any code."
        )
    steps, last_step, threshold_wrapper = unwrapped(estimator)
    fitted = _read(last_step)
    if threshold_wrapper is not None:
        fitted = with_threshold(fitted, threshold_wrapper)

    names = _input_names(steps, fitted)
    sample = rows.sample_of(frame, names)
    features = [
        FittedFeature(position, column.dtype, is_sparse=sample.is_sparse)
        for position, column in enumerate(sample.columns)
    ]
    for step in steps:
        features = features_after(step, features)
    imported = translate(fitted, sample.columns, features, label)

    ask = partial(checking.answers_of, estimator, imported.model)
    notes = checking.check(imported, sample, ask)
    if frame is None:
        notes += fitted.notes
    if class_name(last_step).startswith("xgboost") and not sample.is_sparse:
        # The note is for a bare booster, which does not know its `missing`, and for a
        # model that may be given a sparse matrix. A step with named columns takes none.
        is_booster = class_name(last_step) == "xgboost.core.Booster"
        takes_frames = bool(steps) and names != unnamed(len(names))
        may_take_matrix = frame is None and not takes_frames
        if is_booster or may_take_matrix:
            notes.append(_MISSING_NOTE)
    return imported.model, tuple(notes)


def from_file(
    saved: bytes, source: str, label: str = "prediction"
) -> tuple[Model, tuple[str, ...]]:
    """Return the model in a file that LightGBM or XGBoost saved, and notes about it."""
    imported = import_file(saved, source, label)
    notes = imported.fitted.notes
    if library_of(saved) == "xgboost":
        notes += (_MISSING_NOTE,)
    return imported.model, notes


def library_of(saved: bytes) -> str:
    """Return the module that saved a booster's file: `lightgbm` or `xgboost`."""
    return "lightgbm" if saved.startswith(b"tree") else "xgboost"


def import_file(saved: bytes, source: str, label: str) -> Imported:
    """Return the model in a booster's file, or raise a message that `source` is damaged."""
    try:
        if library_of(saved) == "lightgbm":
            fitted = lightgbm_model.read_text(saved.decode())
        else:
            fitted = xgboost_model.read_file(saved)
        columns = [RawColumn(name, name) for name in fitted.names]
        features = [FittedFeature(position) for position in range(len(columns))]
        imported = translate(fitted, columns, features, label)
        validate(imported.model)
    except Id3genError:
        raise
    except KeyError as error:
        raise _damaged(source, f"{error} is missing") from error
    except ValueError as error:
        raise _damaged(source, str(error)) from error
    except (ArithmeticError, AttributeError, IndexError, TypeError) as error:
        raise _damaged(source, "a part of it has the wrong form") from error
    return imported


def _damaged(source: str, reason: str) -> Id3genError:
    return Id3genError(f"{source} is a damaged model: {reason}. Save it again.")


def _read(estimator: Any) -> FittedModel:
    """Read the last step of a pipeline, whichever library it is from."""
    library, name = class_name(estimator).split(".")[0], type(estimator).__name__
    if library not in ("lightgbm", "xgboost"):
        return scikit.read_estimator(estimator)
    if name == "Booster" and library == "lightgbm":
        return lightgbm_model.read_text(estimator.model_to_string())
    if name == "Booster":
        return xgboost_model.read_booster(estimator)
    if not hasattr(type(estimator), "get_params"):
        raise Id3genError(f"{name} is neither one booster nor an estimator.")
    if not estimator.__sklearn_is_fitted__():
        raise Id3genError(f"The {name} is not fitted yet.")

    if library == "lightgbm":
        fitted = lightgbm_model.read_text(estimator.booster_.model_to_string())
    else:
        fitted = xgboost_model.read_estimator(estimator)
    return _with_estimators_objective(fitted, estimator)


def _with_estimators_objective(fitted: FittedModel, estimator: Any) -> FittedModel:
    """Return the model with the estimator's classes or amounts, which its booster lacks.

    The estimator must have as many classes as the booster. Amounts count as 0 classes.
    """
    assert fitted.sum is not None
    objective = objective_of_estimator(estimator)
    allowed_counts = {len(fitted.objective.labels)}
    if fitted.sum.link == "logistic" and len(fitted.sum.base) == 1:
        allowed_counts = {0, 2}  # Its one output is a rate or a class's chance.
    if len(objective.labels) not in allowed_counts:
        raise Id3genError(
            f"The objective {estimator.objective!r} does not give the kind of answer"
            f" that this {type(estimator).__name__} has."
        )
    return replace(fitted, objective=objective)


def _input_names(steps: list[Any], fitted: FittedModel) -> list[str]:
    """Return the names of the raw columns, which the pipeline's first step knows."""
    first = next((step for step in steps if not is_skipped(step)), None)
    if first is None:
        return fitted.names
    if not hasattr(first, "n_features_in_"):
        features_after(first, [])  # This refuses an unknown step by its name.
    return scikit.input_names(first)
