"""The tree as a scikit-learn classifier."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_array,
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from id3gen.api import train
from id3gen.model.cells import text_of
from id3gen.model.objectives import Classes
from id3gen.options import Reading
from id3gen.read.arrays import Array
from id3gen.schema.labels import as_classes
from id3gen.score.evaluation import importance
from id3gen.score.predicting import reached_leaves
from id3gen.score.routing import labels_of

Names = str | tuple[str, ...] | list[str]


class ID3Classifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A decision tree that takes raw columns: text, booleans, numbers and gaps.

    The parameters are those of `id3gen.train`. After `fit`, `tree_` holds the tree, and
    `id3gen.compile` takes either that or the classifier.
    """

    def __init__(
        self,
        *,
        method: str = "auto",
        max_depth: int | None = None,
        max_leaves: int | None = None,
        min_leaf: int | None = None,
        min_gain: float = 0.0,
        balance: bool = False,
        ignore: Names = (),
        category: Names = (),
        number: Names = (),
        missing: Names = (),
        keep_case: bool = False,
    ) -> None:
        self.method = method
        self.max_depth = max_depth
        self.max_leaves = max_leaves
        self.min_leaf = min_leaf
        self.min_gain = min_gain
        self.balance = balance
        self.ignore = ignore
        self.category = category
        self.number = number
        self.missing = missing
        self.keep_case = keep_case

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        frame, flags = self._frame(X, reset=True), self.get_params()
        label = _free_name(str(getattr(y, "name", None) or "label"), frame)
        y = check_array(
            column_or_1d(y, warn=True), ensure_2d=False, dtype=None, input_name="y"
        )
        check_consistent_length(frame, y)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        # The tree learns each class by its place, so that none is merged or dropped.
        frame = frame.assign(**{label: codes})
        named = [self.category] if isinstance(self.category, str) else self.category
        flags["category"] = [*named, label]
        if sample_weight is not None:
            flags["weight"] = _free_name("weight", frame)
            frame[flags["weight"]] = _weights(sample_weight, len(frame))
        tree = train(frame, label, **flags)

        self._places = np.array(tree.classes)
        names = as_classes(
            [text_of(name) or repr(name) for name in self.classes_[self._places]]
        )
        self.tree_ = replace(
            tree,
            objective=Classes(names),
            nodes=tuple(
                (
                    n
                    if n.answer is None
                    else replace(n, answer=names[tree.classes.index(n.answer)])
                )
                for n in tree.nodes
            ),
        )
        shares = importance([tree])
        columns = frame.columns[: self.n_features_in_]
        self.feature_importances_ = np.array(
            [shares.get(c.strip(), 0.0) for c in columns]
        )
        return self

    def predict(self, X: Any) -> Array:
        leaves = self._leaves(X)
        return np.asarray(self.classes_[self._places[labels_of(self.tree_, leaves)]])

    def predict_proba(self, X: Any) -> Array:
        """Class shares in each row's leaf. With `balance`, as if classes were equally common."""
        leaves, tree = self._leaves(X), self.tree_
        shares = np.zeros((len(tree.nodes), len(self.classes_)))
        scale = (
            1 / np.array(root.sums)
            if self.balance and (root := tree.nodes[0].stats)
            else 1
        )
        for leaf, rule in tree.rules.items():
            mass = np.array(rule.sums) * scale
            shares[leaf, self._places] = mass / mass.sum()
        return np.asarray(shares[leaves])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _leaves(self, X: Any) -> Array:
        check_is_fitted(self)
        return reached_leaves(self.tree_, self._frame(X, reset=False), Reading())

    def _frame(self, X: Any, reset: bool) -> pd.DataFrame:
        if isinstance(X, pd.DataFrame):
            validate_data(self, X, reset=reset, skip_check_array=True)
        else:
            rows = np.array(X, dtype=object) if isinstance(X, list) else X
            X = pd.DataFrame(
                validate_data(
                    self, rows, reset=reset, dtype=None, ensure_all_finite=False
                )
            )
        names = getattr(self, "feature_names_in_", [f"x{n}" for n in range(X.shape[1])])
        frame: pd.DataFrame = X.set_axis(list(names), axis="columns")
        return frame


def _free_name(name: str, frame: pd.DataFrame) -> str:
    while name.strip() in frame.columns.str.strip():
        name += "_"
    return name.strip()


def _weights(sample_weight: Any, rows: int) -> Array:
    weights = np.asarray(sample_weight, dtype=np.float64)
    if weights.shape != (rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}, not ({rows},).")
    if not weights.any():
        raise ValueError("Every sample weight is zero.")
    return weights
