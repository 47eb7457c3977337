"""Fitted trees and ensembles, with their pipelines folded into tests on the raw columns."""

import os
from typing import Any

from id3gen.errors import Id3genError
from id3gen.fitted import boosters, scikit
from id3gen.fitted.nodes import translate
from id3gen.fitted.pipeline import Feature, is_skipped, kind_of, through
from id3gen.model.model import Model
from id3gen.model.validation import validate


def from_sklearn(estimator: Any, frame: Any = None, label: str = "prediction") -> Model:
    """Only the names and types of `frame`'s columns are used."""
    *steps, last = _steps(estimator)
    is_booster = kind_of(last).startswith(("lightgbm.", "xgboost."))
    fitted = boosters.read(last) if is_booster else scikit.read(last)
    names = fitted.names
    if first := [step for step in steps if not is_skipped(step)][:1]:
        if not hasattr(first[0], "n_features_in_"):
            through(first[0], [])  # An unknown step is refused by its name.
        names = scikit.names_in(first[0])
    names, types = _columns(names, frame)
    features = [Feature(source, dtype) for source, dtype in enumerate(types)]
    for step in steps:
        features = through(step, features)
    return translate(fitted, fitted.prepare(features), names, types, label)


def from_booster_text(text: str, source: str, label: str = "prediction") -> Model:
    """From the file that LightGBM or XGBoost saved."""
    read = boosters.lightgbm if text.startswith("tree") else boosters.xgboost
    try:
        fitted = read(text)
        features = fitted.prepare([Feature(n) for n in range(len(fitted.names))])
        model = translate(fitted, features, fitted.names, [None] * len(features), label)
        validate(model)
        return model
    except Id3genError:
        raise
    except (ArithmeticError, LookupError, TypeError, ValueError) as error:
        reason = f"{error} is missing" if isinstance(error, KeyError) else str(error)
        raise Id3genError(
            f"{source} is a damaged model: {reason}. Save it again."
        ) from error


def _steps(estimator: Any) -> list[Any]:
    if isinstance(estimator, str | bytes | os.PathLike):
        raise Id3genError(
            "from_sklearn takes a fitted model, not a file. id3gen.load reads LightGBM's"
            " and XGBoost's files, but never a pickle, since that can run any code."
        )
    steps = [estimator]
    while True:
        if kind_of(steps[-1]) == "Pipeline":
            steps[-1:] = [step for _, step in steps[-1].steps]
        elif hasattr(steps[-1], "best_estimator_"):
            steps[-1] = steps[-1].best_estimator_
        else:
            return steps


def _columns(names: list[str], frame: Any) -> tuple[list[str], list[Any]]:
    """Each raw column's name, and its type if the frame has it."""
    if frame is None:
        return names, [None] * len(names)
    import pandas as pd

    types = pd.DataFrame(frame).dtypes
    # LightGBM writes a space in a name as an underscore.
    own = {str(name).replace(" ", "_"): name for name in types.index}
    own |= {f"x{place}": place for place in types.index if isinstance(place, int)}
    found = [name if name in types.index else own.get(name) for name in names]
    names = [new if isinstance(new, str) else old for old, new in zip(names, found)]
    return names, [None if key is None else types[key] for key in found]
