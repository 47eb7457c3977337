"""What each supported step of scikit-learn makes of the features that it is given."""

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

    is_selector = hasattr(step, "get_support") and "." not in name
    follow = _selector if is_selector else _STEPS.get(name)
    if follow is None:
        raise Id3genError(
            f"The step {type(step).__name__} cannot be folded into a tree's tests. Only"
            f" {_SUPPORTED} can. {DISTIL_HINT}"
        )
    if getattr(step, "transformer_weights", None):
        raise unsupported(f"a {name}'s transformer_weights")
    features = list(follow(step, features))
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
    is_numeric = [isinstance(own, np.dtype) and own.kind in "biuf" for own in types]
    return np.result_type(*types) if types and all(is_numeric) else np.dtype(object)


def _float_type(features: Sequence[FittedFeature]) -> Any:
    """Return the type that a step computes in: that of its floats, or else float64."""
    dtype = _shared_type(features)
    return dtype if dtype is not None and dtype.kind == "f" else np.dtype(np.float64)


def _column_transformer(whole: Any, features: Features) -> Iterator[FittedFeature]:
    """Yield what each inner step makes of its own columns, side by side."""
    for name, step, _ in whole.transformers_:
        chosen = [features[n] for n in whole._transformer_to_input_indices[name]]
        if step == "drop" or not chosen:
            continue
        for feature in features_after(step, chosen):
            yield replace(feature, is_sparse=whole.sparse_output_)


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
    """Scale one column by scikit-learn's arithmetic, in its order, to round as it does."""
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
    """Yield the features with their missing values filled in, and then any indicators."""

    def fill(fill_value: Any, values: Array) -> Array:
        filled = values.astype(object)
        filled[is_marker(imputer.missing_values, values)] = fill_value
        return filled

    statistics, dtype = imputer.statistics_, _shared_type(features)
    fill_type = getattr(imputer, "_fill_dtype", statistics.dtype)
    for position, feature in enumerate(features):
        if is_missing(statistics[position]) and not imputer.keep_empty_features:
            continue  # It drops a column that had no values at all.
        (fill_value,) = statistics[[position]].astype(fill_type).tolist()
        if not feature.steps:
            feature = replace(feature, fill_value=fill_value)
        yield _marked(imputer, feature).then(partial(fill, fill_value), dtype=dtype)
    if imputer.add_indicator:
        yield from _indicator(imputer.indicator_, features)


def _indicator(indicator: Any, features: Features) -> Iterator[FittedFeature]:
    """Yield a feature that is 1 for a missing value, for each column that had one."""

    def flags(values: Array) -> Array:
        is_flagged = is_marker(indicator.missing_values, values)
        return np.where(is_marker(REJECTED, values), REJECTED, is_flagged)

    for position in indicator.features_:
        # Every number that is not missing gets the flag 0.
        yield _marked(indicator, features[position]).then(
            flags, scalings=(np.zeros_like,), is_indicator=True, dtype=np.dtype(bool)
        )


def _marked(step: Any, feature: FittedFeature) -> FittedFeature:
    """Record which raw value an imputer or an indicator takes as missing."""
    marker = step.missing_values
    if not feature.steps:
        return replace(feature, markers=(marker,))
    if not is_missing(marker):
        raise Id3genError(
            f"A {class_name(step)} for the value {marker!r} must be its column's first step."
        )
    return feature


def _encoder(encoder: Any, features: Features) -> Iterator[FittedFeature]:
    """Follow an encoder by having it code each category once, so all its options count."""
    known = [tuple(categories.tolist()) for categories in encoder.categories_]
    takes_unseen = encoder.handle_unknown != "error"

    # Row n holds each column's category n, and the last row an unseen value if it may.
    rows = np.empty((max(map(len, known)) + 1, len(known)), object)
    for position, values in enumerate(known):
        rows[:, position] = UNSEEN if takes_unseen else values[0]
        rows[: len(values), position] = values
    with warnings.catch_warnings(action="ignore"):
        table = encoder.transform(rows)
    is_sparse = hasattr(table, "tocsc")
    table = table.tocsc() if is_sparse else np.asarray(table)

    def encode(output: int, find_rows: Transform, values: Array) -> Array:
        column: Any = table[:, [output]]
        codes = np.ravel(column.toarray() if is_sparse else column).astype(np.float64)
        if not takes_unseen:
            codes[-1] = REJECTED
        return np.asarray(codes[find_rows(values)])

    outputs = iter(range(table.shape[1]))
    is_one_hot = class_name(encoder) == "OneHotEncoder"
    widths = encoder._n_features_outs if is_one_hot else [1] * len(known)
    for feature, values, width in zip(features, known, widths):
        find_rows = position_finder(values)
        for _ in range(width):
            step = partial(encode, next(outputs), find_rows)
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
