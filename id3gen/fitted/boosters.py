"""Reads LightGBM's text and XGBoost's JSON, which their estimators also give.

Neither library is needed for that. treelite reads both, but loses the categories' names
and LightGBM's zero as missing.
"""

import json
import math
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from id3gen.arrays import Array
from id3gen.errors import Id3genError
from id3gen.fitted.inputs import before_rounding
from id3gen.fitted.nodes import Fitted, FittedTree, row_counts
from id3gen.fitted.pipeline import Feature, is_missing, rows_of, unread
from id3gen.fitted.scikit import bits_of, objective_of, unnamed
from id3gen.model.column import Interval
from id3gen.model.objectives import Amounts, Classes, Objective
from id3gen.model.sums import Link, Sum
from id3gen.model.validation import require

_LIGHTGBM_OBJECTIVES: dict[Link, str] = {
    "identity": "regression regression_l1 huber fair quantile mape lambdarank"
    " rank_xendcg",
    "exponential": "poisson gamma tweedie",
    "logistic": "binary cross_entropy",
    "softmax": "multiclass",
}
_XGBOOST_OBJECTIVES: dict[Link, str] = {
    "identity": "reg:squarederror reg:squaredlogerror reg:pseudohubererror"
    " reg:absoluteerror reg:quantileerror rank:pairwise rank:ndcg rank:map",
    "exponential": "count:poisson reg:gamma reg:tweedie survival:cox survival:aft",
    "logistic": "binary:logistic",
    "softmax": "multi:softprob multi:softmax",
}
_TINY = float(np.float32(1e-35))
_LIGHTGBM_ZERO = Interval(math.nextafter(-_TINY, -1), _TINY)
"""LightGBM reads all these numbers as zero."""
_ZERO_IS_MISSING, _NAN_IS_MISSING = 1, 2
_XGBOOST_CUTOFF = 9e-8
"""Up to this score, XGBoost's float32 chance is one half, which is the first class."""
_UNSEEN_CODE = 2.0**31
_GIVE_FRAME = "Pass the model and its training frame to id3gen.from_sklearn."


def read(estimator: Any) -> Fitted:
    """From either library's booster, or one of its estimators."""
    name, is_booster = type(estimator).__name__, type(estimator).__name__ == "Booster"
    if not is_booster and not estimator.__sklearn_is_fitted__():
        raise Id3genError(f"The {name} is not fitted yet.")
    if type(estimator).__module__.startswith("lightgbm."):
        booster = estimator if is_booster else estimator.booster_
        fitted = lightgbm(booster.model_to_string())
    elif is_booster:
        fitted = xgboost(estimator.save_raw("json"))
    else:
        fitted = xgboost(estimator.get_booster().save_raw("json"), estimator)
    if is_booster:
        return fitted
    objective = objective_of(estimator)
    if len(objective.labels) != len(fitted.objective.labels):
        raise Id3genError(
            f"The objective {estimator.objective!r} does not give the kind of answer"
            f" that this {name} has."
        )
    return replace(fitted, objective=objective)


def lightgbm(text: str) -> Fitted:
    body, end, tail = text.replace("\r\n", "\n").partition("\nend of trees\n")
    is_whole = end and ("\nparameters:" in tail) == ("\nend of parameters" in tail)
    require(is_whole, "its end is cut off")
    head, *records = (
        dict(line.partition("=")[::2] for line in block.split("\n"))
        for block in body.split("\nTree=")
    )
    objective, *options = head.get("objective", "custom").split()
    settings = dict(option.partition(":")[::2] for option in options)
    objective += " with reg_sqrt" * ("sqrt" in settings)
    link = _link(objective, _LIGHTGBM_OBJECTIVES, "LightGBM")
    scores, factor = int(head["num_tree_per_iteration"]), settings.get("sigmoid", 1)
    missing_types: dict[int, set[int]] = defaultdict(set)
    trees = [
        _lightgbm_tree(record, place % scores, float(factor), missing_types)
        for place, record in enumerate(records)
    ]
    names, ranges = head["feature_names"].split(" "), head["feature_infos"].split(" ")
    _check(trees, names, scores)
    if names == [f"Column_{place}" for place in range(len(names))]:
        names = unnamed(len(names))
    # A number has a range such as [0:9], and a category its codes, such as -1:2:0:1.
    codes = {
        place: sorted({*map(int, own.split(":"))} - {-1})
        for place, own in enumerate(ranges)
        if own != "none" and not own.startswith("[")
    }
    declared = re.search(r"(?m)^\[categorical_feature: ([0-9,]+)\]", tail)
    places = sorted({*codes, *map(int, declared[1].split(",") if declared else ())})
    saved = re.search(r"(?m)^pandas_categorical:(.*)", tail)
    lists = (json.loads(saved[1]) if saved else None) or []

    def prepare(features: list[Feature]) -> list[Feature]:
        named = _pandas_categories(features, places, codes, lists)
        for place, feature in enumerate(features):
            if place in named:
                feature = _named(feature, named[place])
            elif place in codes:
                feature = _numbered(feature, codes[place])
            if _ZERO_IS_MISSING in missing_types[place]:
                if _NAN_IS_MISSING in missing_types[place]:
                    raise Id3genError("Only some of the trees have zero_as_missing.")
                feature = replace(feature, gap=_LIGHTGBM_ZERO)
            features[place] = feature if feature.is_sparse else feature.scaled(_zeroed)
        return features

    divisor = len(trees) // scores if "average_output" in head else 1
    total = Sum(link, (0.0,) * scores, float(divisor))
    return Fitted(trees, _objective(total), total, names, prepare)


def _lightgbm_tree(
    record: Mapping[str, str],
    score: int,
    factor: float,
    missing_types: dict[int, set[int]],
) -> FittedTree:
    """It numbers its splits from 0 up and its leaves from -1 down."""
    if record.get("is_linear") == "1":
        raise unread("LightGBM's linear_tree")

    def numbers(key: str, kind: type = int) -> Array:
        return np.array(record.get(key, "").split(), kind)

    added, feature = numbers("leaf_value", float), numbers("split_feature")
    kind, limit = numbers("decision_type"), numbers("threshold", float)
    if (kind >= 12).any():
        raise unread(f"LightGBM's decision_type {max(kind)}")
    is_set, missing_type = kind & 1 == 1, kind >> 2
    for place, own in zip(feature[~is_set].tolist(), missing_type[~is_set].tolist()):
        missing_types[place].add(own)
    ends, words = numbers("cat_boundaries").tolist(), numbers("cat_threshold").tolist()
    sets = [bits_of(words[start:end]) for start, end in pairwise(ends)]
    members = {n: sets[int(limit[n])] for n in np.flatnonzero(is_set).tolist()}
    # Where training had no missing values, one is read as zero.
    missing_goes_left = np.where(missing_type, kind & 2 == 2, limit >= 0) & ~is_set
    left, right = (
        np.where(child < 0, len(feature) + ~child, child)
        for child in (numbers("left_child"), numbers("right_child"))
    )
    rows = np.append(numbers("internal_count"), numbers("leaf_count"))
    size, leaves = len(feature) + len(added), np.full(len(added), -1)
    splits = left, right, feature, limit, missing_goes_left
    left, right, feature, limit, missing_goes_left = (
        np.append(own, leaves) for own in splits
    )
    stats = row_counts(rows if len(rows) else np.zeros(size))
    answers = {score: [0.0] * (size - len(added)) + (added * factor + 0.0).tolist()}
    return FittedTree(
        left, right, feature, limit, missing_goes_left, stats, answers, members
    )


def _zeroed(numbers: Array) -> Array:
    return np.where(np.abs(numbers) <= _TINY, 0.0, numbers)


def _pandas_categories(
    features: Sequence[Feature],
    places: Sequence[int],
    codes: Mapping[int, Sequence[int]],
    lists: Sequence[list[Any]],
) -> dict[int, list[Any]]:
    """LightGBM lists the categories of a frame's columns, but not whose they are."""
    typed = [n for n, own in enumerate(features) if hasattr(own.dtype, "categories")]
    places = typed if len(typed) == len(lists) else places
    named = dict(zip(places, lists))
    fits = all(max(codes.get(n, [-1])) < len(own) for n, own in named.items())
    if lists and (len(places) != len(lists) or not fits):
        raise Id3genError(
            "LightGBM has not saved which columns its lists of categories belong to."
            f" {_GIVE_FRAME}"
        )
    return named


def xgboost(text: str | bytes, estimator: Any = None) -> Fitted:
    saved = json.loads(text)
    learner, release = saved["learner"], saved["version"]
    booster, sizes = learner["gradient_booster"], learner["learner_model_param"]
    if booster["name"] not in ("gbtree", "dart"):
        raise unread(f"XGBoost's booster {booster['name']}")
    if int(outputs := sizes.get("num_target", 1)) > 1:
        raise Id3genError(f"The model has {outputs} outputs, and id3gen reads one.")
    link = _link(learner["objective"]["name"], _XGBOOST_OBJECTIVES, "XGBoost")
    model = booster.get("gbtree", booster)["model"]
    scores = int(sizes["num_class"]) or 1
    records, notes = model["trees"], learner["attributes"]
    # Only an estimator stops at its best round. A booster's predict takes every tree.
    if "best_iteration" in notes and (estimator is not None or "scikit_learn" in notes):
        parallel = int(model["gbtree_model_param"].get("num_parallel_tree", 1))
        records = records[: (int(notes["best_iteration"]) + 1) * scores * parallel]
    weights = (
        booster.get("weight_drop") or model.get("weight_drop") or [1] * len(records)
    )
    trees = list(map(_xgboost_tree, records, model["tree_info"], weights))
    names = learner.get("feature_names") or unnamed(int(sizes["num_feature"]))
    _check(trees, names, scores)
    marker = getattr(estimator, "missing", None)
    marker = None if is_missing(marker) else marker

    def prepare(features: list[Feature]) -> list[Feature]:
        tested: dict[int, int] = defaultdict(int)
        for tree in trees:
            for index, bits in tree.members.items():
                tested[int(tree.feature[index])] |= bits
        saved = dict(enumerate(model.get("cats", {}).get("enc", ())))
        for place, bits in tested.items():
            feature, own = features[place], saved.get(place, {"values": []})
            # Before 3.1 it saved no categories, and before 3.4 only ASCII ones whole.
            is_cut = release < [3, 4] and "offsets" in own and min([0, *own["values"]])
            if is_cut or (release < [3, 1] and learner["feature_names"]):
                if feature.dtype is None:
                    raise Id3genError(
                        f"This XGBoost has not saved the categories of {names[place]!r}"
                        f" whole. {_GIVE_FRAME}"
                    )
                known = list(getattr(feature.dtype, "categories", ()))
            else:
                known = _xgboost_categories(own)
            codes = [code for code in range(bits.bit_length()) if bits >> code & 1]
            codes += [] if marker is None else [marker]
            coded = _named(feature, known) if known else _numbered(feature, codes)
            features[place] = coded
        return [replace(own, gap=_xgboost_gap(own, marker)) for own in features]

    base = np.resize(np.array(json.loads(sizes["base_score"]), np.float32), scores)
    if link == "logistic":
        base = -np.log(1 / base - 1)
    elif link == "exponential":
        base = np.log(base)
    cutoff = _XGBOOST_CUTOFF if link == "logistic" else 0.0
    total = Sum(link, tuple(float(str(own)) + 0.0 for own in base), cutoff=cutoff)
    return Fitted(trees, _objective(total), total, names, prepare)


def _xgboost_tree(record: Mapping[str, Any], score: int, weight: float) -> FittedTree:
    if int(record["tree_param"]["size_leaf_vector"]) > 1:
        raise unread("XGBoost's multi_output_tree")
    left, right = np.array(record["left_children"]), np.array(record["right_children"])
    kind = np.array(record.get("split_type", 0))
    if kind.max() > 1:
        raise unread(f"XGBoost's split_type {kind.max()}")
    members = {}
    for place, index in enumerate(record.get("categories_nodes", ())):
        start = record["categories_segments"][place]
        codes = record["categories"][start : start + record["categories_sizes"][place]]
        members[index] = sum(1 << code for code in codes)
    # It sends a set's members to the right, and a number to the left if it is less.
    is_set, values = (kind == 1) & (left >= 0), np.array(record["split_conditions"])
    return FittedTree(
        np.where(is_set, right, left),
        np.where(is_set, left, right),
        np.array(record["split_indices"]),
        _below_in_float32(values),
        np.array(record["default_left"], bool) != is_set,
        # It saves no counts, but these weigh its nodes as counts would.
        row_counts(np.array(record["sum_hessian"])),
        {score: (values * weight + 0.0).tolist()},
        {index: bits for index, bits in members.items() if is_set[index]},
    )


def _xgboost_categories(saved: Mapping[str, Any]) -> list[Any]:
    if "offsets" not in saved:
        return list(saved["values"])
    text = bytes(byte % 256 for byte in saved["values"])
    return [text[start:end].decode() for start, end in pairwise(saved["offsets"])]


def _xgboost_gap(feature: Feature, marker: float | None) -> Interval | None:
    """What is missing besides NaN: a sparse matrix's zeros, or a number of the user's."""
    if marker is None:
        return Interval(math.nextafter(0, -1), 0.0) if feature.is_sparse else None
    if feature.is_sparse and marker:
        raise unread(f"missing={marker} with a sparse matrix")
    rounded = np.array([marker], np.float32).astype(np.float64)
    return Interval(_below_in_float32(rounded).item(), before_rounding(rounded).item())


def _below_in_float32(numbers: Array) -> Array:
    """The largest float64 that is less than each number, once both are rounded."""
    below = np.nextafter(numbers.astype(np.float32), np.float32(-np.inf))
    return before_rounding(below.astype(np.float64))


def _link(objective: str, known: Mapping[Link, str], library: str) -> Link:
    for link, names in known.items():
        if objective in names.split():
            return link
    raise unread(f"{library}'s objective {objective}")


def _objective(total: Sum) -> Objective:
    if total.link in ("identity", "exponential"):
        return Amounts()
    return Classes(tuple(range(max(len(total.base), 2))))


def _check(trees: Sequence[FittedTree], names: Sequence[str], scores: int) -> None:
    """A file may have been edited, and a node that is its own child has no end."""
    require(trees, "it has no trees")
    for number, tree in enumerate(trees):
        ((score, answers),) = tree.answers.items()
        lists = tree.right, tree.feature, tree.limit, tree.missing_goes_left, tree.stats
        is_split, size = tree.left >= 0, len(tree.left)
        is_whole = {len(own) for own in (*lists, answers)} == {size}
        require(is_whole and 0 <= score < scores, f"tree {number} is not whole")
        children = [0, *tree.left[is_split].tolist(), *tree.right[is_split].tolist()]
        require(
            len({*children} & {*range(size)}) == len(children)
            and {*tree.feature[is_split].tolist()} <= {*range(len(names))}
            and np.isfinite(np.array(answers)[~is_split]).all(),
            f"tree {number} is not whole",
        )


def _named(feature: Feature, categories: Sequence[Any]) -> Feature:
    """A frame's category is coded by its place, and any other value is missing."""
    rows = rows_of(categories)
    codes = np.append(np.arange(len(categories)), np.nan)
    return feature.coded(categories, lambda values: codes[rows(values)])


def _numbered(feature: Feature, codes: Sequence[float]) -> Feature:
    """A column whose whole numbers are its categories' codes."""

    def code(value: Any) -> float:
        if is_missing(value):
            return math.nan
        return _UNSEEN_CODE if isinstance(value, str) else float(value)

    return feature.coded(codes, lambda values: np.array(list(map(code, values))))
