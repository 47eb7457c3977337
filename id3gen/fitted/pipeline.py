"""What a pipeline's steps do to each raw column, as one function for each feature."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from id3gen.arrays import Array
from id3gen.errors import Id3genError, import_extra
from id3gen.model.cells import text_of
from id3gen.model.column import Interval

Function = Callable[[Array], Array]

UNSEEN = "\0 unseen"
REJECTED = np.inf
"""A feature's value where scikit-learn raises an error, as it does for infinity."""

_DISTIL = "id3gen.distil imitates any model."
_SUPPORTED = (
    "OneHotEncoder, OrdinalEncoder, SimpleImputer, MissingIndicator, StandardScaler,"
    " MinMaxScaler, MaxAbsScaler, RobustScaler, Binarizer and feature selectors"
)


@dataclass(frozen=True)
class Feature:
    """A column of some step's output."""

    source: int
    """The place of the raw column that it comes from."""
    dtype: Any = None
    """The type that holds it, if that is known."""
    steps: tuple[Function, ...] = ()
    scalings: tuple[Function, ...] = ()
    """What the steps do to a number that is not missing. None of them turns it around."""
    categories: tuple[Any, ...] | None = None
    """The raw values that its encoder knows, if it has one."""
    markers: tuple[Any, ...] = ()
    """The raw values that its imputers take as missing."""
    filler: Any = None
    """The raw value that an imputer puts in their place, if that is its first step."""
    is_indicator: bool = False
    is_sparse: bool = False
    gap: Interval | None = None
    """The values, such as zero, that the trees send the way of a missing one."""

    def of(self, values: Array) -> Array:
        for step in self.steps:
            values = step(values)
        return values

    def then(self, step: Function, **changes: Any) -> "Feature":
        return replace(self, steps=(*self.steps, step), **changes)

    def scaled(self, scaling: Function) -> "Feature":
        def step(values: Array) -> Array:
            numbers = values.astype(np.float64)
            return np.where(numbers == REJECTED, REJECTED, scaling(numbers))

        return self.then(step, scalings=(*self.scalings, scaling))

    def refusing_missing(self) -> "Feature":
        return self.then(lambda x: np.where(_is_marker(np.nan, x), REJECTED, x))

    def coded(self, known: Sequence[Any], code: Function, **changes: Any) -> "Feature":
        """After an encoder that knows these values."""

        def step(values: Array) -> Array:
            return np.where(_is_marker(REJECTED, values), REJECTED, code(values))

        if self.is_indicator:
            return self.then(step, scalings=(*self.scalings, step), **changes)
        if self.categories is None and self.scalings:
            raise Id3genError("A column cannot be scaled and then taken as categories.")
        known = tuple(known) if self.categories is None else self.categories
        return self.then(step, scalings=(), categories=known, **changes)


def unread(what: str) -> Id3genError:
    return Id3genError(f"id3gen does not read {what}. {_DISTIL}")


def is_missing(value: Any) -> bool:
    return not isinstance(value, str) and not text_of(value)


def rows_of(known: Sequence[Any]) -> Function:
    """Finds each value's place among the known ones, or else -1."""

    def key(value: Any) -> Any:
        # NaN equals nothing, so it cannot be looked up as it is.
        return nan if isinstance(value, float) and np.isnan(value) else value

    nan = object()
    rows = {key(value): row for row, value in enumerate(known)}
    return lambda values: np.array([rows.get(key(value), -1) for value in values])


def kind_of(step: Any) -> str:
    """A scikit-learn class's name. A subclass may do anything, so it does not count."""
    kind = type(step)
    is_own = kind.__module__.startswith("sklearn.")
    return kind.__name__ if is_own else f"{kind.__module__}.{kind.__name__}"


def is_skipped(step: Any) -> bool:
    return step is None or step == "passthrough"


def through(step: Any, features: list[Feature]) -> list[Feature]:
    """The features that a fitted step makes of these."""
    kind = kind_of(step)
    if is_skipped(step) or (kind == "FunctionTransformer" and step.func is None):
        return features
    if hasattr(step, "get_support") and "." not in kind:
        kind = "SelectorMixin"
    if kind not in _STEPS:
        raise Id3genError(
            f"The step {type(step).__name__} cannot be folded into a tree's tests. Only"
            f" {_SUPPORTED} can. {_DISTIL}"
        )
    features = list(_STEPS[kind](step, features))
    if kind == "Pipeline" or _gives_frames(step):
        return features
    dtype = _shared_type(features)
    return [f if f.dtype is dtype else replace(f, dtype=dtype) for f in features]


def _gives_frames(step: Any) -> bool:
    usual = import_extra("sklearn", "sklearn").get_config()["transform_output"]
    chosen = getattr(step, "_sklearn_output_config", {}).get("transform", usual)
    return bool(chosen != "default")


def _shared_type(features: Sequence[Feature]) -> Any:
    """The type of one array that holds them all, if that is known."""
    types = {feature.dtype for feature in features}
    if not types or not all(isinstance(own, np.dtype) for own in types):
        return None if None in types else np.dtype(object)
    is_numeric = all(own.kind in "biuf" for own in types)
    return np.result_type(*types) if is_numeric else np.dtype(object)


def _float_type(features: Sequence[Feature], fitted: Any = None) -> Any:
    """What a step computes in. Without a frame, what it has fitted may show that."""
    dtype = _shared_type(features)
    dtype = getattr(fitted, "dtype", None) if dtype is None else dtype
    return dtype if dtype is not None and dtype.kind == "f" else np.dtype(np.float64)


def _pipeline(pipeline: Any, features: list[Feature]) -> Iterator[Feature]:
    for _, step in pipeline.steps:
        features = through(step, features)
    yield from features


def _side_by_side(whole: Any, features: list[Feature]) -> Iterator[Feature]:
    import pandas as pd

    def weighted(weight: float, feature: Feature, numbers: Array) -> Array:
        return np.asarray(numbers.astype(_float_type([feature])) * weight, np.float64)

    places = pd.Series(range(len(features)), getattr(whole, "feature_names_in_", None))
    for name, step, chosen in whole.transformers_:
        first = chosen.start or chosen.stop if isinstance(chosen, slice) else chosen
        is_named = any(isinstance(key, str) for key in np.ravel(first))
        picked = np.ravel(places.loc[chosen] if is_named else places.iloc[chosen])
        if step == "drop" or not len(picked):
            continue
        weight = (whole.transformer_weights or {}).get(name, 1)
        if weight <= 0:
            raise Id3genError(f"The weight of the step {name!r} must be above 0.")
        for feature in through(step, [features[place] for place in picked]):
            if weight != 1:
                feature = feature.scaled(partial(weighted, weight, feature))
            yield replace(feature, is_sparse=whole.sparse_output_)


def _scaler(scaler: Any, features: list[Feature]) -> Iterator[Feature]:
    """Each does scikit-learn's arithmetic in its order, so that both round alike."""
    kind, is_clipped = kind_of(scaler), getattr(scaler, "clip", False)
    limits = getattr(scaler, "feature_range", (-1.0, 1.0))
    centres, sizes = getattr(scaler, "center_", None), scaler.scale_
    dtype = _float_type(features, sizes if centres is None else centres)
    if getattr(scaler, "with_mean", False):
        centres = scaler.mean_
    # Since 1.8, a StandardScaler rounds its own figures to the type of dense rows.
    release = import_extra("sklearn", "sklearn").__version__.split(".")[:2]
    is_rounded = kind == "StandardScaler" and [*map(int, release)] >= [1, 8]

    def scale(place: int, is_sparse: bool, numbers: Array) -> Array:
        def own(figures: Array) -> Any:
            return dtype.type(figures[place]) if is_rounded else figures[place]

        numbers = numbers.astype(dtype)
        if centres is not None:
            numbers -= own(centres)
        if kind == "MinMaxScaler":
            numbers *= sizes[place]
            numbers += scaler.min_[place]
        elif sizes is not None and is_sparse:
            numbers *= 1 / sizes[place]
        elif sizes is not None:
            numbers /= own(sizes)
        numbers = np.clip(numbers, *limits) if is_clipped else numbers
        return numbers.astype(np.float64)

    for place, feature in enumerate(features):
        scaled = feature.scaled(partial(scale, place, feature.is_sparse))
        yield replace(scaled, dtype=dtype)


def _binarizer(binarizer: Any, features: list[Feature]) -> Iterator[Feature]:
    dtype = _float_type(features)

    def flags(numbers: Array) -> Array:
        return np.asarray(numbers.astype(dtype) > binarizer.threshold, np.float64)

    return (feature.refusing_missing().scaled(flags) for feature in features)


def _selector(selector: Any, features: list[Feature]) -> Iterator[Feature]:
    tags = import_extra("sklearn.utils", "sklearn").get_tags(selector)
    takes_nan = tags.input_tags.allow_nan or _gives_frames(selector)
    dtype = _shared_type(features)
    for place in selector.get_support(indices=True):
        feature = features[place]
        feature = feature if _gives_frames(selector) else replace(feature, dtype=dtype)
        yield feature if takes_nan else feature.refusing_missing()


def _is_marker(marker: Any, values: Array) -> Array:
    gaps = np.array([is_missing(value) for value in values.tolist()], bool)
    if is_missing(marker):
        return gaps
    # pandas' NA is neither equal nor unequal to anything.
    return np.asarray(np.where(gaps, np.nan, values) == marker)


def _marked(step: Any, feature: Feature) -> Feature:
    marker = step.missing_values
    if feature.steps and not is_missing(marker):
        raise Id3genError(
            f"A {kind_of(step)} for the value {marker!r} must be its column's first step."
        )
    return feature if feature.steps else replace(feature, markers=(marker,))


def _imputer(imputer: Any, features: list[Feature]) -> Iterator[Feature]:
    def fill(usual: Any, values: Array) -> Array:
        filled = values.astype(object)
        filled[_is_marker(imputer.missing_values, values)] = usual
        return filled

    statistics, dtype = imputer.statistics_, _shared_type(features)
    for place, feature in enumerate(features):
        # It drops a column that had no values at all.
        if imputer.keep_empty_features or not is_missing(statistics[place]):
            kind = getattr(imputer, "_fill_dtype", statistics.dtype)
            (usual,) = statistics[place : place + 1].astype(kind).tolist()
            filler = feature.filler if feature.steps else usual
            marked = _marked(imputer, feature)
            yield marked.then(partial(fill, usual), filler=filler, dtype=dtype)
    if imputer.add_indicator:
        yield from _indicator(imputer.indicator_, features)


def _indicator(indicator: Any, features: list[Feature]) -> Iterator[Feature]:
    def flags(values: Array) -> Array:
        is_marker = _is_marker(indicator.missing_values, values)
        is_rejected = _is_marker(REJECTED, values)
        return np.where(is_rejected, REJECTED, is_marker)

    for place in indicator.features_:
        feature = replace(_marked(indicator, features[place]), dtype=np.dtype(bool))
        yield feature.then(flags, scalings=(np.zeros_like,), is_indicator=True)


def _encoder(encoder: Any, features: list[Feature]) -> Iterator[Feature]:
    """The encoder itself codes each category once, so all of its options count."""
    known = [categories.tolist() for categories in encoder.categories_]
    takes_unseen = encoder.handle_unknown != "error"
    probes = np.empty((max(map(len, known)) + 1, len(known)), object)
    for place, values in enumerate(known):
        probes[:, place] = UNSEEN if takes_unseen else values[0]
        probes[: len(values), place] = values
    with warnings.catch_warnings(action="ignore"):
        coded = encoder.transform(probes)
    is_sparse = hasattr(coded, "tocsc")
    coded = coded.tocsc() if is_sparse else np.asarray(coded)

    def code(output: int, rows: Function, values: Array) -> Array:
        column: Any = coded[:, [output]]
        codes = np.ravel(column.toarray() if is_sparse else column).astype(np.float64)
        codes[-1] = codes[-1] if takes_unseen else REJECTED
        return np.asarray(codes[rows(values)])

    outputs = iter(range(coded.shape[1]))
    for place, (feature, values) in enumerate(zip(features, known)):
        rows = rows_of(values)
        for _ in range(_width(encoder, place)):
            step = partial(code, next(outputs), rows)
            yield feature.coded(values, step, is_sparse=is_sparse, dtype=coded.dtype)


def _width(encoder: Any, place: int) -> int:
    """How many features an encoder makes of one column."""
    if kind_of(encoder) == "OrdinalEncoder":
        return 1
    width = len(encoder.categories_[place])
    rare = getattr(encoder, "infrequent_categories_", None)
    if rare is not None and rare[place] is not None:
        width -= len(rare[place]) - 1
    dropped = encoder.drop_idx_
    return width - (dropped is not None and dropped[place] is not None)


_STEPS: dict[str, Callable[[Any, list[Feature]], Iterator[Feature]]] = {
    "Pipeline": _pipeline,
    "ColumnTransformer": _side_by_side,
    "OneHotEncoder": _encoder,
    "OrdinalEncoder": _encoder,
    "SimpleImputer": _imputer,
    "MissingIndicator": _indicator,
    "StandardScaler": _scaler,
    "MinMaxScaler": _scaler,
    "MaxAbsScaler": _scaler,
    "RobustScaler": _scaler,
    "Binarizer": _binarizer,
    "SelectorMixin": _selector,
}
