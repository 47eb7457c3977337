"""The tree as a scikit-learn classifier and regressor.

Their parameters are id3gen's training options, which the other modules call *flags*. The
parameter `like` names an earlier tree, whose flags are used again.
"""

from collections.abc import Callable
from dataclasses import MISSING, fields
from inspect import Parameter, Signature
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_array,
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from id3gen import intake, recipes
from id3gen.arrays import Array
from id3gen.learn.retraining import fit_like, with_old_values
from id3gen.lower.routing import amounts_of, has_answer, labels_of, probabilities_of
from id3gen.model.objectives import Amounts, Classes, Objective
from id3gen.options import Reading, Retraining, Roles, Settings
from id3gen.schema.infer import labelled_table
from id3gen.score.predicting import outcomes_for
from id3gen.tree import Tree

_NOT_FOR_FRAMES = "label time sample prune_on sheet encoding delimiter header".split()
_ONLY_FOR_CLASSES = "criterion cost balance positive max_share min_precision".split()


def _init_without(*left_out: str) -> Callable[..., None]:
    """Return an `__init__` that takes every training option but those `left_out`.

    scikit-learn finds an estimator's parameters in that signature, so it is built here.
    """
    # A dataclass field is an option if it has metadata, which holds its help.
    defaults = {
        option.name: None if option.default is MISSING else option.default
        for group in (Settings, Retraining, Roles, Reading)
        for option in fields(group)
        if option.metadata and option.name not in left_out
    }
    parameters = [Parameter("self", Parameter.POSITIONAL_OR_KEYWORD)]
    for name, default in defaults.items():
        parameters.append(Parameter(name, Parameter.KEYWORD_ONLY, default=default))
    signature = Signature(parameters)

    def __init__(self: Any, **options: Any) -> None:
        # Binding raises a TypeError for an unknown keyword.
        signature.bind(self, **options)
        vars(self).update(defaults | options)

    vars(__init__)["__signature__"] = signature
    return __init__


class _ID3Estimator(BaseEstimator):  # type: ignore[misc]
    def _fit(
        self,
        frame: pd.DataFrame,
        y_name: object,
        objective: Objective,
        labels: Array,
        sample_weight: Any,
    ) -> Self:
        """Grow the tree, and set `tree_` and `feature_importances_`.

        `labels` has each row's class index or amount, and `objective` says which.
        `y_name` is the name of y's Series, or None.
        """
        check_consistent_length(frame, labels)
        if self.method == "table":
            raise ValueError("A written table has no y; give it to id3gen.train.")
        label = _free_name(str(y_name or "label"), frame)
        counts, importance = _counts_and_importance(sample_weight, len(frame))
        # `old` is the tree that the parameter `like` names, or None.
        old, flags = recipes.with_recipe(frame, self._changed_parameters())
        if old:
            flags = self._flags_that_apply(flags, frame)

        with intake.opened(frame, flags) as opened:
            options = opened.options
            table = labelled_table(
                opened.source,
                options.reading,
                options.roles,
                label,
                objective,
                labels,
                counts,
                importance,
            )
        # The old tree's categories are kept, even if no row has them.
        table = with_old_values(table, old)
        fitted = fit_like(old, table, options.settings)

        model = recipes.recorded(fitted.model, options, opened.name, table)
        self.tree_ = Tree.of(model, fitted.notes)
        shares = self.tree_.importance
        self.feature_importances_ = np.array(
            [shares.get(c.strip(), 0.0) for c in frame.columns]
        )
        return self

    def _flags_that_apply(
        self, flags: dict[str, Any], frame: pd.DataFrame
    ) -> dict[str, Any]:
        """Return those of an earlier tree's flags that this estimator has as parameters.

        That tree's table may have had more columns than X, so a flag that lists columns
        keeps only those that X has.
        """
        kept = {name: value for name, value in flags.items() if name in vars(self)}
        for role in kept.keys() & {"ignore", "category", "number"}:
            kept[role] = [column for column in kept[role] if column in frame]
        return kept

    def _changed_parameters(self) -> dict[str, Any]:
        """Return the parameters that are not at their defaults.

        Only these replace the flags of the earlier tree that `like` names.
        """
        defaults = type(self)().get_params(deep=False)
        # Only plain values are compared, since `==` on an array gives no single answer.
        return {
            name: value
            for name, value in self.get_params(deep=False).items()
            if not (isinstance(value, str | int | float) and value == defaults[name])
        }

    def __sklearn_tags__(self) -> Any:
        """Tell scikit-learn that X may hold missing values and text."""
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def __sklearn_clone__(self) -> Self:
        """Return an unfitted copy that keeps the earlier tree which `like` names.

        If `like` is an estimator, scikit-learn would clone it too, and drop its tree.
        """
        like = getattr(self.like, "tree_", self.like)
        twin: Self = super().__sklearn_clone__().set_params(like=like)
        return twin

    def _outcomes(self, X: Any) -> Array:
        """Return the leaf that each row reaches, or its scores under a sum of trees."""
        check_is_fitted(self)
        frame = self._frame(X, reset=False)
        outcomes = outcomes_for(self.tree_, frame, Reading())
        if self.unseen == "error":
            is_answered = has_answer(self.tree_, outcomes)
            if not is_answered.all():
                row = is_answered.argmin()
                raise ValueError(f"Row {row} has a category that training never saw.")
        return outcomes

    def _frame(self, X: Any, reset: bool) -> pd.DataFrame:
        """Return X as a DataFrame with the names seen in `fit`, or else x0, x1 and so on.

        With `reset`, as in `fit`, X's columns are recorded. Otherwise they are checked.
        """
        if isinstance(X, pd.DataFrame):
            validate_data(self, X, reset=reset, skip_check_array=True)
        else:
            # As objects, a list's numbers do not become text beside its words.
            rows = np.array(X, dtype=object) if isinstance(X, list) else X
            rows = validate_data(
                self, rows, reset=reset, dtype=None, ensure_all_finite=False
            )
            X = pd.DataFrame(rows)
        names = getattr(self, "feature_names_in_", [f"x{n}" for n in range(X.shape[1])])
        frame: pd.DataFrame = X.set_axis(list(names), axis="columns")
        return frame


class ID3Classifier(ClassifierMixin, _ID3Estimator):  # type: ignore[misc]
    """A decision tree that takes raw columns: text, booleans, numbers, dates and gaps.

    The parameters are those of `id3gen.train`. After `fit`, `tree_` holds the tree, and
    `id3gen.compile` takes either that or the classifier.
    """

    __init__ = _init_without(*_NOT_FOR_FRAMES)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Grow the tree. Whole weights are counts of rows, and others are importance."""
        frame, name = self._frame(X, reset=True), getattr(y, "name", None)
        y = _checked_y(y, None)
        check_classification_targets(y)
        self.classes_, class_indexes = np.unique(y, return_inverse=True)
        objective = Classes.of(self.classes_.tolist())
        return self._fit(frame, name, objective, class_indexes, sample_weight)

    def predict(self, X: Any) -> Array:
        outcomes = self._outcomes(X)
        return np.asarray(self.classes_[labels_of(self.tree_, outcomes)])

    def predict_proba(self, X: Any) -> Array:
        """Return each class's probability. `cost` and `balance` move the answer, but not these."""
        outcomes = self._outcomes(X)
        return probabilities_of(self.tree_, outcomes)


class ID3Regressor(RegressorMixin, _ID3Estimator):  # type: ignore[misc]
    """A decision tree like `ID3Classifier`, whose leaves each give the mean of an amount."""

    __init__ = _init_without(*_NOT_FOR_FRAMES, *_ONLY_FOR_CLASSES)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Grow the tree. Whole weights are counts of rows, and others are importance."""
        frame, name = self._frame(X, reset=True), getattr(y, "name", None)
        amounts = _checked_y(y, np.float64)
        return self._fit(frame, name, Amounts(), amounts, sample_weight)

    def predict(self, X: Any) -> Array:
        outcomes = self._outcomes(X)
        return amounts_of(self.tree_, outcomes)


def _checked_y(y: Any, dtype: type | None) -> Array:
    column = column_or_1d(y, warn=True)
    return np.asarray(check_array(column, ensure_2d=False, dtype=dtype, input_name="y"))


def _free_name(name: str, frame: pd.DataFrame) -> str:
    """Return a name that no column has, by adding underscores: "label" -> "label_"."""
    while name.strip() in frame.columns.str.strip():
        name += "_"
    return name.strip()


def _counts_and_importance(given: Any, rows: int) -> tuple[Array | None, Array | None]:
    """Return the sample weights as (counts, None) or as (None, importance).

    They are counts of rows if all are whole numbers. With no weights, both are None.
    """
    if given is None:
        return None, None
    weights = np.array(given, dtype=np.float64)
    if weights.shape != (rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}, not ({rows},).")
    if not np.isfinite(weights).all() or (weights < 0).any():
        raise ValueError("Sample weights must be finite, and not negative.")
    if not weights.any():
        raise ValueError("Every sample weight is zero.")

    # scikit-learn expects a weight of 3 to act as three rows.
    has_fractions = (weights % 1).any()
    return (None, weights) if has_fractions else (weights, None)
