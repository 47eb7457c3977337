"""Reads XGBoost's JSON and its binary twin UBJSON. XGBoost is not needed for that.

A *score* is one running total, of which many classes have one each. A *round* of training
adds a tree to each score. A *code* is the whole number that stands for a category. The
*link* turns scores into the answer, as the logistic function gives a probability.
"""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from id3gen.arrays import Array
from id3gen.errors import Id3genError
from id3gen.fitted.features import FRAME_HINT, FittedFeature, is_missing, unsupported
from id3gen.fitted.thresholds import before_rounding, below_in_float32
from id3gen.fitted.trees import (
    FittedModel,
    FittedTree,
    link_of,
    objective_of_link,
    row_counts,
    tested_codes,
    unnamed,
    validate_trees,
)
from id3gen.model.column import Interval
from id3gen.model.objectives import Amounts
from id3gen.model.sums import Link, Sum
from id3gen.model.validation import require

_LINKS: dict[Link, str] = {
    "identity": "reg:squarederror reg:squaredlogerror reg:pseudohubererror"
    " reg:absoluteerror reg:quantileerror rank:pairwise rank:ndcg rank:map",
    "exponential": "count:poisson reg:gamma reg:tweedie survival:cox survival:aft",
    "logistic": "binary:logistic reg:logistic",
    "softmax": "multi:softprob multi:softmax",
}
# Up to this score, XGBoost's float32 probability is one half, which is the first class.
_CUTOFF = 9e-8
# XGBoost adds in float32, so each tree may cost this much of a score's size.
_ERROR_PER_TREE = float(np.finfo(np.float32).eps)
# The base score and the link round too, by no more than this many trees would.
_OTHER_ROUNDINGS = 200

_Record = Mapping[str, Any]


class PredictSettings(NamedTuple):
    """The arguments that XGBoost's `predict` is called with."""

    rounds: int = 0
    """How many rounds it uses, or 0 for all."""
    missing: float = math.nan
    """The number that it takes as missing."""


def read_booster(booster: Any) -> FittedModel:
    """Read a Booster object, whose `predict` uses every round."""
    return _read(json.loads(booster.save_raw("json")), PredictSettings())


def read_estimator(estimator: Any) -> FittedModel:
    """Read an estimator, whose `predict` stops at the best round."""
    booster = estimator.get_booster()
    missing = math.nan if is_missing(estimator.missing) else estimator.missing
    settings = PredictSettings(_best_rounds(booster.attributes()), missing)
    return _read(json.loads(booster.save_raw("json")), settings)


def read_file(saved: bytes) -> FittedModel:
    """Read a saved model, with the rounds that the program which saved it would use."""
    document = decoded(saved)
    attributes = document["learner"]["attributes"]
    settings = settings_of_file(attributes)
    fitted = _read(document, settings)
    best = _best_rounds(attributes)
    if settings.rounds == 0 and best > 0:
        note = (
            f"The file marks round {best} as its best, but all rounds are used, as by"
            " Python's Booster.predict. R's predict stops at the best round; for that,"
            f" save only the first {best}."
        )
        fitted = replace(fitted, notes=(*fitted.notes, note))
    return fitted


def decoded(saved: bytes) -> _Record:
    """Return the document in a file of JSON or UBJSON."""
    if saved.startswith(b"binf"):
        raise Id3genError(
            "id3gen does not read the binary format of XGBoost before 2.1. Give its"
            " save_model a name that ends in .json."
        )
    if not saved.startswith(b"{L"):  # That is how UBJSON starts.
        return dict(json.loads(saved))
    import ubjson

    return dict(ubjson.loadb(saved, no_bytes=True, object_hook=_with_short_floats))


def _with_short_floats(record: dict[str, Any]) -> dict[str, Any]:
    """Give each float32 its shortest decimal, as JSON has it, so both files read alike."""
    for key in ("split_conditions", "sum_hessian", "weight_drop"):
        if key in record:
            decimals = np.array(record[key], np.float32).astype(str)
            record[key] = decimals.astype(np.float64).tolist()
    return record


def settings_of_file(attributes: Mapping[str, str]) -> PredictSettings:
    """Return how the program that saved a file would predict with it.

    An estimator leaves the attribute `scikit_learn`, in which releases before 2.0 keep
    `missing`. R's early releases leave `niter`. Both stop at the best round.
    """
    stops_early = "scikit_learn" in attributes or "niter" in attributes
    missing = json.loads(attributes.get("scikit_learn", "{}")).get("missing")
    return PredictSettings(
        _best_rounds(attributes) if stops_early else 0,
        math.nan if missing is None else float(missing),
    )


def predict(booster: Any, settings: PredictSettings, rows: Any) -> Array:
    """Return a Booster object's own answers for a frame or a sparse matrix."""
    import xgboost

    matrix = xgboost.DMatrix(rows, missing=settings.missing, enable_categorical=True)
    matrix.feature_names = booster.feature_names  # A sparse matrix has none.
    return np.asarray(booster.predict(matrix, iteration_range=(0, settings.rounds)))


def _best_rounds(attributes: Mapping[str, str]) -> int:
    """Return the number of rounds up to the best one, or 0 if none is marked."""
    return int(attributes.get("best_iteration", -1)) + 1


def _read(document: _Record, settings: PredictSettings) -> FittedModel:
    """Read a decoded model, as `predict` uses it with these settings."""
    learner = document["learner"]
    booster, sizes = learner["gradient_booster"], learner["learner_model_param"]
    if booster["name"] not in ("gbtree", "dart"):
        raise unsupported(f"XGBoost's booster {booster['name']}")
    outputs = int(sizes.get("num_target", 1))
    if outputs > 1:
        raise Id3genError(f"The model has {outputs} outputs, and id3gen reads one.")

    n_scores = int(sizes["num_class"]) or 1
    total = _sum(learner, n_scores)
    objective = Amounts() if _gives_rates(learner) else objective_of_link(total)
    # A `dart` booster wraps a `gbtree`, and adds a weight for each tree.
    model = booster.get("gbtree", booster)["model"]
    drop_weights = booster.get("weight_drop") or model.get("weight_drop")
    trees = _trees(model, drop_weights, n_scores, settings.rounds)
    has_names = bool(learner.get("feature_names"))
    names = learner.get("feature_names") or unnamed(int(sizes["num_feature"]))
    validate_trees(trees, len(names), n_scores)

    categories = _saved_categories(model, document["version"])
    codes = tested_codes(trees)
    columns = _Columns(names, has_names, categories, codes, settings.missing)
    tolerance = _ERROR_PER_TREE * (len(trees) // n_scores + _OTHER_ROUNDINGS)
    return FittedModel(trees, objective, total, names, columns.prepare, tolerance)


def _sum(learner: _Record, n_scores: int) -> Sum:
    """Return how the trees are added up: the link, and the value that each score starts at.

    The file has that start as a probability or an amount, so the link is undone here.
    """
    link = link_of(learner["objective"]["name"], _LINKS, "XGBoost")
    saved = json.loads(learner["learner_model_param"]["base_score"])
    base = np.resize(np.array(saved, np.float32), n_scores)
    if link == "logistic":
        base = -np.log(1 / base - 1)
    elif link == "exponential":
        base = np.log(base)
    # `str` gives a float32's shortest decimal, and `+ 0.0` turns -0.0 into 0.0.
    decimals = tuple(float(str(score)) + 0.0 for score in base)
    return Sum(link, decimals, cutoff=_CUTOFF if link == "logistic" else 0.0)


def _gives_rates(learner: _Record) -> bool:
    """Whether the model's logistic output is its answer, and not the chance of a class."""
    estimator = json.loads(learner["attributes"].get("scikit_learn", "{}"))
    objective = learner["objective"]["name"]
    if "_estimator_type" in estimator:
        is_regressor = estimator["_estimator_type"] == "regressor"
        return bool(is_regressor and objective.endswith(":logistic"))
    return bool(objective == "reg:logistic")


def _trees(
    model: _Record, drop_weights: list[float] | None, n_scores: int, rounds: int
) -> list[FittedTree]:
    """Return the trees of the first `rounds` rounds, or all of them if it is 0.

    `tree_info` has the score that each tree adds to, and `drop_weights` any factor for it.
    """
    records, parameters = model["trees"], model["gbtree_model_param"]
    expected = int(parameters["num_trees"])
    is_whole = len(records) == len(model["tree_info"]) == expected
    require(is_whole, f"it should have {expected} trees")
    if rounds > 0:
        per_round = n_scores * int(parameters.get("num_parallel_tree", 1))
        records = records[: rounds * per_round]
    weights = drop_weights or [1.0] * len(records)
    return list(map(_tree, records, model["tree_info"], weights))


def _tree(record: _Record, score_index: int, weight: float) -> FittedTree:
    """Read a tree that adds to the score with this index, with its leaves times `weight`.

    XGBoost sends a set's members right, and a `FittedTree` sends them left. So at a split
    on categories the children are swapped, and so is the way of a missing value.
    """
    if int(record["tree_param"]["size_leaf_vector"]) > 1:
        raise unsupported("XGBoost's multi_output_tree")
    left, right = np.array(record["left_children"]), np.array(record["right_children"])
    split_types = np.array(record.get("split_type", 0))
    if split_types.max() > 1:
        raise unsupported(f"XGBoost's split_type {split_types.max()}")
    is_categorical = (split_types == 1) & (left >= 0)

    members = {}  # The codes in the set of each split on categories.
    for n, node in enumerate(record.get("categories_nodes", ())):
        start, size = record["categories_segments"][n], record["categories_sizes"][n]
        members[node] = frozenset(record["categories"][start : start + size])
        require(len(members[node]) == size, "a tree lacks its sets of categories")

    # A leaf has its value in the place of a threshold.
    values = np.array(record["split_conditions"])
    return FittedTree(
        np.where(is_categorical, right, left),
        np.where(is_categorical, left, right),
        np.array(record["split_indices"]),
        below_in_float32(values),
        np.array(record["default_left"], bool) != is_categorical,
        # XGBoost saves no counts of rows, but the hessians weigh its nodes as those would.
        row_counts(np.array(record["sum_hessian"])),
        {score_index: (values * weight + 0.0).tolist()},
        {node: members[node] for node in np.flatnonzero(is_categorical).tolist()},
    )


def _saved_categories(model: _Record, release: list[int]) -> dict[int, list[Any]]:
    """Return each feature's categories by its position, where the file has them intact.

    XGBoost saves them from 3.1 on, though not in a booster that was sliced. Before 3.4
    it cuts short the texts of a column that has any outside ASCII.
    """
    saved = {}
    for position, record in enumerate(model.get("cats", {"enc": []})["enc"]):
        values = list(record["values"])
        if "offsets" in record:  # The values are then the signed bytes of the texts.
            if release < [3, 4] and any(byte < 0 for byte in values):
                continue
            text = bytes(byte % 256 for byte in values)
            values = [text[a:b].decode() for a, b in pairwise(record["offsets"])]
        if values:
            saved[position] = values
    return saved


@dataclass(frozen=True)
class _Columns:
    """What the file says of its features. The mappings are by position."""

    names: Sequence[str]
    has_names: bool
    """Whether it was fitted on a frame, whose categories may have had names."""
    saved_categories: Mapping[int, list[Any]]
    tested_codes: Mapping[int, set[int]]
    missing: float

    def prepare(self, features: list[FittedFeature]) -> list[FittedFeature]:
        """Return the features as XGBoost's trees see them."""
        coded = (self._coded(n, feature) for n, feature in enumerate(features))
        return [replace(f, missing_range=self._missing_range(f)) for f in coded]

    def _coded(self, position: int, feature: FittedFeature) -> FittedFeature:
        """Return a feature with its categories, if it has any, turned into codes.

        Their names come from the file, or else from the frame. With neither, a column
        that is split by categories must hold the codes themselves.
        """
        if position in self.saved_categories:
            return feature.as_pandas_category(self.saved_categories[position])
        if hasattr(feature.dtype, "categories"):
            return feature.as_pandas_category(feature.dtype.categories.tolist())
        if position not in self.tested_codes:
            return feature

        is_known_number = getattr(feature.dtype, "kind", "") in ("b", "i", "u", "f")
        if self.has_names and not is_known_number:
            raise Id3genError(
                f"This XGBoost has not saved the categories of {self.names[position]!r}"
                f" whole. {FRAME_HINT}"
            )
        codes: list[float] = sorted(self.tested_codes[position])
        if not math.isnan(self.missing):
            codes.append(self.missing)
        return feature.as_codes(codes)

    def _missing_range(self, feature: FittedFeature) -> Interval | None:
        """Return what is missing besides NaN: a sparse matrix's zeros, or `missing`.

        XGBoost compares in float32, so the range has every float64 that rounds to `missing`.
        """
        if math.isnan(self.missing):
            return Interval(math.nextafter(0, -1), 0.0) if feature.is_sparse else None
        if feature.is_sparse and self.missing != 0:
            raise unsupported(f"missing={self.missing} with a sparse matrix")
        rounded = np.array([self.missing], np.float32).astype(np.float64)
        low, high = below_in_float32(rounded), before_rounding(rounded)
        return Interval(low.item(), high.item())
