"""What each supported step of scikit-learn makes of the features that it is given.

A `FittedFeature` is one raw column and the functions that were applied to it so far. Its
`then`, `scaled` and `encoded` return a copy with one more function. A *marker* is the value
that an imputer takes as missing. REJECTED stands for a value on which a step raises an error.
"""

import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from id3gen.arrays import Array
from id3gen.errors import Id3genError, import_extra
from id3gen.fitted.features import (
    DISTIL_HINT,
    REJECTED,
    UNSEEN,
    FittedFeature,
    Transform,
    is_marker,
    is_missing,
    position_finder,
    unsupported,
)

_SUPPORTED = (
    "OneHotEncoder, OrdinalEncoder, SimpleImputer, MissingIndicator, StandardScaler,"
    " MinMaxScaler, MaxAbsScaler, RobustScaler, Binarizer and feature selectors"
)

Features = list[FittedFeature]


def class_name(step: Any) -> str:
    """Return the name of a class of scikit-learn, or the dotted name of any other.

    A subclass may do anything, so it does not pass for its parent.
    """
    module, name = type(step).__module__, type(step).__name__
    return name if module.startswith("sklearn.") else f"{module}.{name}"


def is_skipped(step: Any) -> bool:
    return step is None or step == "passthrough"


def features_after(step: Any, features: Features) -> Features:
    """Return the features that a fitted step makes of these."""
    name = class_name(step)
    if is_skipped(step) or (name == "FunctionTransformer" and step.func is None):
        return features
    if name == "FrozenEstimator":
        return features_after(step.estimator, features)
    if name == "Pipeline":
        for _, inner in step.steps:
            features = features_after(inner, features)
        return features

    is_from_sklearn = "." not in name
    is_selector = is_from_sklearn and hasattr(step, "get_support")
    apply_step = _selector if is_selector else _STEPS.get(name)
    if apply_step is None:
        raise Id3genError(
            f"The step {type(step).__name__} cannot be folded into a tree's tests. Only"
            f" {_SUPPORTED} can. {DISTIL_HINT}"
        )
    if getattr(step, "transformer_weights", None):
        raise unsupported(f"a {name}'s transformer_weights")
    features = list(apply_step(step, features))
    if _gives_frames(step):
        return features
    # An array has one type for all of its columns.
    dtype = _shared_type(features)
    return [replace(feature, dtype=dtype) for feature in features]


def _gives_frames(step: Any) -> bool:
    """Whether `set_output` or the global setting makes a step return DataFrames."""
    default = import_extra("sklearn", "sklearn").get_config()["transform_output"]
    chosen = getattr(step, "_sklearn_output_config", {}).get("transform", default)
    return bool(chosen != "default")


def _shared_type(features: Sequence[FittedFeature]) -> Any:
    """Return the type of one array that holds all the features, or None if unknown."""
    types = {feature.dtype for feature in features}
    if any(dtype is None for dtype in types):
        return None
    is_numeric = [isinstance(each, np.dtype) and each.kind in "biuf" for each in types]
    return np.result_type(*types) if types and all(is_numeric) else np.dtype(object)


def _float_type(features: Sequence[FittedFeature]) -> Any:
    """Return the type that a step computes in: that of its floats, or else float64."""
    dtype = _shared_type(features)
    return dtype if dtype is not None and dtype.kind == "f" else np.dtype(np.float64)


def _column_transformer(outer: Any, features: Features) -> Iterator[FittedFeature]:
    """Yield what each inner step makes of its own columns, side by side."""
    for name, step, _ in outer.transformers_:
        chosen = [features[n] for n in outer._transformer_to_input_indices[name]]
        if step == "drop" or not chosen:
            continue
        for feature in features_after(step, chosen):
            yield replace(feature, is_sparse=outer.sparse_output_)


def _feature_union(union: Any, features: Features) -> Iterator[FittedFeature]:
    """Yield what each inner step makes of all the features, side by side."""
    steps = [step for _, step in union.transformer_list if step != "drop"]
    joined = [feature for step in steps for feature in features_after(step, features)]
    is_sparse = any(feature.is_sparse for feature in joined)
    return (replace(feature, is_sparse=is_sparse) for feature in joined)


def _scaler(scaler: Any, features: Features) -> Iterator[FittedFeature]:
    dtype = _float_type(features)
    for position, feature in enumerate(features):
        scale = partial(_scale, scaler, position, dtype, feature.is_sparse)
        yield replace(feature.scaled(scale), dtype=dtype)


def _scale(
    scaler: Any, position: int, dtype: Any, is_sparse: bool, numbers: Array
) -> Array:
    """Scale one column as the scaler would, in the same order, so that it rounds alike.

    It subtracts any centre, applies the scale, and clips if the scaler does. This serves
    all four scalers, so an attribute that only some have is read with `getattr`.
    """
    name, scales = class_name(scaler), scaler.scale_
    has_mean = getattr(scaler, "with_mean", False)
    centres = scaler.mean_ if has_mean else getattr(scaler, "center_", None)

    def parameter(of_each_column: Array) -> Any:
        # Since 1.8, a StandardScaler rounds its parameters to the type of dense rows.
        is_rounded = name == "StandardScaler" and _sklearn_release() >= (1, 8)
        value = of_each_column[position]
        return dtype.type(value) if is_rounded else value

    numbers = numbers.astype(dtype)
    if centres is not None:
        numbers -= parameter(centres)
    if name == "MinMaxScaler":
        numbers *= scales[position]
        numbers += scaler.min_[position]
    elif scales is not None and is_sparse:
        numbers *= 1 / scales[position]
    elif scales is not None:
        numbers /= parameter(scales)
    if getattr(scaler, "clip", False):
        numbers = np.clip(numbers, *getattr(scaler, "feature_range", (-1.0, 1.0)))
    return numbers.astype(np.float64)


def _sklearn_release() -> tuple[int, int]:
    major, minor, *_ = import_extra("sklearn", "sklearn").__version__.split(".")
    return int(major), int(minor)


def _binarizer(binarizer: Any, features: Features) -> Iterator[FittedFeature]:
    """Yield each feature as 1 above the threshold and else 0. It rejects a missing value."""
    dtype = _float_type(features)

    def flags(numbers: Array) -> Array:
        return np.asarray(numbers.astype(dtype) > binarizer.threshold, np.float64)

    for feature in features:
        yield feature.rejecting_missing().scaled(flags)


def _selector(selector: Any, features: Features) -> Iterator[FittedFeature]:
    """Yield the features that a selector keeps."""
    kept = [features[position] for position in selector.get_support(indices=True)]
    if _gives_frames(selector):  # It then picks columns without looking at them.
        yield from kept
        return
    tags = import_extra("sklearn.utils", "sklearn").get_tags(selector)
    dtype = _shared_type(features)
    for feature in kept:
        feature = replace(feature, dtype=dtype)
        yield feature if tags.input_tags.allow_nan else feature.rejecting_missing()


def _imputer(imputer: Any, features: Features) -> Iterator[FittedFeature]:
    """Yield the features that a SimpleImputer makes: each filled in, then any indicators.

    `statistics_` has the value that fills each column, such as its mean.
    """

    def fill(fill_value: Any, values: Array) -> Array:
        filled = values.astype(object)
        filled[is_marker(imputer.missing_values, values)] = fill_value
        return filled

    statistics, output_type = imputer.statistics_, _shared_type(features)
    # The imputer casts a fill value to this type, which may round it.
    fill_type = getattr(imputer, "_fill_dtype", statistics.dtype)
    for position, feature in enumerate(features):
        if is_missing(statistics[position]) and not imputer.keep_empty_features:
            continue  # It drops a column that had no values at all.
        fill_value = statistics[[position]].astype(fill_type).item()
        if not feature.steps:  # Only a first step fills in one of the raw values.
            feature = replace(feature, fill_value=fill_value)
        feature = _with_marker_recorded(imputer, feature)
        yield feature.then(partial(fill, fill_value), dtype=output_type)
    if imputer.add_indicator:
        yield from _indicator(imputer.indicator_, features)


def _indicator(indicator: Any, features: Features) -> Iterator[FittedFeature]:
    """Yield a feature that is 1 for a missing value, for each column that had one."""

    def flags(values: Array) -> Array:
        is_flagged = is_marker(indicator.missing_values, values)
        return np.where(is_marker(REJECTED, values), REJECTED, is_flagged)

    for position in indicator.features_:
        # Every number that is not missing gets the flag 0.
        yield _with_marker_recorded(indicator, features[position]).then(
            flags, scalings=(np.zeros_like,), is_indicator=True, dtype=np.dtype(bool)
        )


def _with_marker_recorded(step: Any, feature: FittedFeature) -> FittedFeature:
    """Return the feature with the raw value that an imputer or indicator takes as missing.

    Only a column's first step sees raw values. A later one may look only for NaN or None.
    """
    marker = step.missing_values
    if not feature.steps:
        return replace(feature, markers=(marker,))
    if not is_missing(marker):
        raise Id3genError(
            f"A {class_name(step)} for the value {marker!r} must be its column's first step."
        )
    return feature


def _encoder(encoder: Any, features: Features) -> Iterator[FittedFeature]:
    """Yield the features that a OneHotEncoder or an OrdinalEncoder makes.

    The encoder itself transforms each category once, so all its options count. That gives
    a table of [category, output column], in which each new feature looks up its values.
    """
    known = [tuple(categories.tolist()) for categories in encoder.categories_]
    takes_unseen = encoder.handle_unknown != "error"

    # Row n holds each column's category n. The rows after a column's last category hold
    # an unseen value, or its first category again if the encoder would raise an error.
    rows = np.empty((max(map(len, known)) + 1, len(known)), object)
    for position, values in enumerate(known):
        rows[:, position] = UNSEEN if takes_unseen else values[0]
        rows[: len(values), position] = values
    with warnings.catch_warnings(action="ignore"):
        table = encoder.transform(rows)
    is_sparse = hasattr(table, "tocsc")
    table = table.tocsc() if is_sparse else np.asarray(table)

    def encode(output_index: int, find_rows: Transform, values: Array) -> Array:
        """Look values up in one output column. An unknown one finds the last row."""
        column: Any = table[:, [output_index]]
        codes = np.ravel(column.toarray() if is_sparse else column).astype(np.float64)
        if not takes_unseen:
            codes[-1] = REJECTED
        return np.asarray(codes[find_rows(values)])

    output_indexes = iter(range(table.shape[1]))
    is_one_hot = class_name(encoder) == "OneHotEncoder"
    # A width is how many output columns the encoder makes of one feature.
    widths = encoder._n_features_outs if is_one_hot else [1] * len(known)
    for feature, values, width in zip(features, known, widths):
        find_rows = position_finder(values)
        for _ in range(width):
            step = partial(encode, next(output_indexes), find_rows)
            encoded = feature.encoded(values, step, "encoder")
            yield replace(encoded, is_sparse=is_sparse, dtype=table.dtype)


_STEPS: dict[str, Callable[[Any, Features], Iterator[FittedFeature]]] = {
    "ColumnTransformer": _column_transformer,
    "FeatureUnion": _feature_union,
    "OneHotEncoder": _encoder,
    "OrdinalEncoder": _encoder,
    "SimpleImputer": _imputer,
    "MissingIndicator": _indicator,
    "StandardScaler": _scaler,
    "MinMaxScaler": _scaler,
    "MaxAbsScaler": _scaler,
    "RobustScaler": _scaler,
    "Binarizer": _binarizer,
}
