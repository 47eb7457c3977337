"""Reads LightGBM's text format, which its boosters and estimators also give.

The text has a header, a block of `key=value` lines for each tree, the parameters, and,
if Python wrote it, the categories of the training frame. LightGBM is not needed to read
it. treelite reads it too, but loses the categories' names and zero as missing.

A *code* is the whole number that stands for a category. A *pandas list* has the category
names of one column of the frame, in the order of their codes. The file does not say which
column *owns* each list. A *score* is one running total, of which many classes have one each.
The *link* turns scores into the answer. The *tail* is the text after the last tree.
"""

import json
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from id3gen.arrays import Array
from id3gen.errors import Id3genError
from id3gen.fitted.features import FRAME_HINT, Coding, FittedFeature, unsupported
from id3gen.fitted.trees import (
    FittedModel,
    FittedTree,
    codes_in,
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
    "identity": "regression regression_l1 huber fair quantile mape lambdarank"
    " rank_xendcg",
    "exponential": "poisson gamma tweedie",
    "logistic": "binary cross_entropy multiclassova",
    "softmax": "multiclass",
}
# LightGBM reads a number as zero if it is no larger than this.
_TINY = float(np.float32(1e-35))
_ZEROS = Interval(math.nextafter(-_TINY, -1), _TINY)

# A split's decision_type has these two flags, and its missing type in the bits above.
_CATEGORICAL_FLAG = 1
_DEFAULT_LEFT_FLAG = 2
_MISSING_TYPE_SHIFT = 2
_NOTHING_IS_MISSING = 0
_ZERO_IS_MISSING = 1
_NAN_IS_MISSING = 2

_Block = Mapping[str, str]


def read_text(text: str) -> FittedModel:
    """Read a model's text. Raise ValueError or KeyError if it is damaged."""
    body, end, tail = text.replace("\r\n", "\n").partition("\nend of trees\n")
    # The section of parameters is optional, but one that starts must also end.
    ends_parameters = ("\nparameters:" in tail) == ("\nend of parameters" in tail)
    require(end and ends_parameters, "its end is cut off")
    header, *blocks = map(_block, body.split("\nTree="))
    sizes = header.get("tree_sizes", "").split()
    require(len(sizes) in (0, len(blocks)), f"it should have {len(sizes)} trees")

    link, score_factor = _link(header)
    n_scores = int(header["num_tree_per_iteration"])
    # The trees take turns in adding to each score.
    trees = [_tree(block, n % n_scores, score_factor) for n, block in enumerate(blocks)]
    names = header["feature_names"].split(" ")
    validate_trees(trees, len(names), n_scores)
    if names == [f"Column_{position}" for position in range(len(names))]:
        names = unnamed(len(names))

    rounds = len(trees) // n_scores
    divisor = float(rounds) if "average_output" in header else 1.0
    total = Sum(link, (0.0,) * n_scores, divisor)
    ranges = header["feature_infos"].split(" ")
    codes = _category_codes(ranges, tail, trees)
    pandas_lists = _pandas_lists(tail)
    columns = _Columns(names, ranges, codes, pandas_lists, _missing_types(blocks))
    # cross_entropy is for labels between 0 and 1, so its output is the answer itself.
    gives_rates = header["objective"].startswith("cross_entropy")
    objective = Amounts() if gives_rates else objective_of_link(total)
    notes = columns.notes(split_by_category=set(tested_codes(trees)))
    return FittedModel(trees, objective, total, names, columns.prepare, notes=notes)


def _block(text: str) -> _Block:
    """Return the `key=value` lines of a text as a dictionary."""
    lines = (line.partition("=") for line in text.split("\n"))
    return {key: value for key, _, value in lines}


def _link(header: _Block) -> tuple[Link, float]:
    """Return the link, and the factor of a score, from a line such as `binary sigmoid:1`."""
    objective, *words = header.get("objective", "custom").split()
    if "sqrt" in words:
        raise unsupported("LightGBM's reg_sqrt")
    settings = dict(word.split(":") for word in words if ":" in word)
    return link_of(objective, _LINKS, "LightGBM"), float(settings.get("sigmoid", 1))


def _numbers(block: _Block, key: str, dtype: type = int) -> Array:
    return np.array(block.get(key, "").split(), dtype)


def _tree(block: _Block, score_index: int, factor: float) -> FittedTree:
    """Read a tree that adds to the score with this index, with its leaves times `factor`.

    LightGBM numbers its splits 0, 1, 2 and its leaves -1, -2, -3. The result has one list
    of nodes, in which the leaves follow the splits.
    """
    if block.get("is_linear") == "1":
        raise unsupported("LightGBM's linear_tree")
    features = _numbers(block, "split_feature")
    thresholds = _numbers(block, "threshold", float)
    leaf_values = _numbers(block, "leaf_value", float) * factor + 0.0
    n_splits, n_leaves = len(features), len(leaf_values)
    require(n_leaves == n_splits + 1, "a tree has too many leaves or too few")

    decision_types = _numbers(block, "decision_type")
    missing_types = decision_types >> _MISSING_TYPE_SHIFT
    if (missing_types > _NAN_IS_MISSING).any():
        raise unsupported(f"LightGBM's decision_type {decision_types.max()}")
    is_categorical = (decision_types & _CATEGORICAL_FLAG) != 0
    default_left = (decision_types & _DEFAULT_LEFT_FLAG) != 0
    # Where training had no missing values, one is read as zero.
    is_read_as_zero = missing_types == _NOTHING_IS_MISSING
    missing_goes_left = np.where(is_read_as_zero, thresholds >= 0, default_left)
    missing_goes_left &= ~is_categorical

    # A split on categories has the number of its bitset in the place of a threshold.
    bitsets = _bitsets(block)
    by_category = np.flatnonzero(is_categorical).tolist()
    left_codes = {n: bitsets[int(thresholds[n])] for n in by_category}

    def with_leaves(of_splits: Array) -> Array:
        """Extend an array over the splits with a filler of -1 for each leaf."""
        return np.append(of_splits, np.full(n_leaves, -1))

    def children(key: str) -> Array:
        """Return each node's child on one side. Leaf -1 becomes the node `n_splits`."""
        numbers = _numbers(block, key)
        return with_leaves(np.where(numbers < 0, n_splits - numbers - 1, numbers))

    rows = np.append(_numbers(block, "internal_count"), _numbers(block, "leaf_count"))
    return FittedTree(
        children("left_child"),
        children("right_child"),
        with_leaves(features),
        with_leaves(thresholds),
        with_leaves(missing_goes_left),
        row_counts(rows if len(rows) else np.zeros(n_splits + n_leaves)),
        {score_index: [0.0] * n_splits + leaf_values.tolist()},
        left_codes,
    )


def _bitsets(block: _Block) -> list[frozenset[int]]:
    """Return the codes that go left at each of a tree's splits on categories."""
    # The sets lie end to end in one list of 32-bit words, which the boundaries cut.
    boundaries = _numbers(block, "cat_boundaries").tolist() or [0]
    words = _numbers(block, "cat_threshold")
    require(len(words) == boundaries[-1], "a tree lacks its sets of categories")
    return [codes_in(words[start:end]) for start, end in pairwise(boundaries)]


def _missing_types(blocks: Sequence[_Block]) -> dict[int, set[int]]:
    """Return, for each feature that is split as a number, what its splits take as missing."""
    found: dict[int, set[int]] = {}
    for block in blocks:
        features = _numbers(block, "split_feature").tolist()
        decision_types = _numbers(block, "decision_type").tolist()
        for feature, decision_type in zip(features, decision_types):
            if not decision_type & _CATEGORICAL_FLAG:
                missing_type = decision_type >> _MISSING_TYPE_SHIFT
                found.setdefault(feature, set()).add(missing_type)
    return found


def _category_codes(
    ranges: Sequence[str], tail: str, trees: Sequence[FittedTree]
) -> dict[int, set[int]]:
    """Return the codes of each categorical feature, by its position.

    They are gathered from the trees, the header's `ranges` and the parameters in `tail`.
    The header alone will not do: after `init_model` or `refit` it has only the last fit.
    """
    codes = tested_codes(trees)
    for position, text in enumerate(ranges):
        # A number has a range such as [0:9], and a category its codes, as in -1:2:0:1.
        if text != "none" and not text.startswith("["):
            listed = {int(code) for code in text.split(":")}
            codes.setdefault(position, set()).update(listed - {-1})
    if declared := re.search(r"(?m)^\[categorical_feature: ([0-9,]+)\]", tail):
        for position in map(int, declared[1].split(",")):
            codes.setdefault(position, set())
    return codes


def _pandas_lists(tail: str) -> list[list[Any]]:
    """Return the category names of each of the frame's category columns, in order."""
    saved = re.search(r"(?m)^pandas_categorical:(.*)", tail)
    lists = json.loads(saved[1]) if saved else None
    return list(lists or [])


@dataclass(frozen=True)
class _Columns:
    """What the file says of its features. The mappings are by position."""

    names: Sequence[str]
    ranges: Sequence[str]
    """Each is like `[0:9]` for a number, `-1:2:0:1` for codes, or `none` for a constant."""
    codes: Mapping[int, set[int]]
    pandas_lists: Sequence[list[Any]]
    missing_types: Mapping[int, set[int]]

    def prepare(self, features: list[FittedFeature]) -> list[FittedFeature]:
        """Return the features as LightGBM's trees see them.

        Categorical features are turned into codes. In the others a tiny number is zero,
        and under `zero_as_missing` zero is missing.
        """
        features = self._with_pandas_categories(features)
        for position, codes in self.codes.items():
            if "pandas" in features[position].coding or not codes:
                continue
            is_split_as_number = position in self.missing_types
            if is_split_as_number:
                raise Id3genError(
                    f"The model tests {self.names[position]!r} both as a number and as a"
                    " category."
                )
            features[position] = features[position].as_codes(sorted(codes))

        for position, missing_types in self.missing_types.items():
            feature = features[position]
            if {_ZERO_IS_MISSING, _NAN_IS_MISSING} <= missing_types:
                raise Id3genError("Only some of the trees have zero_as_missing.")
            if _ZERO_IS_MISSING in missing_types:
                feature = replace(feature, missing_range=_ZEROS)
            if not feature.is_sparse:
                feature = feature.scaled(_with_tiny_as_zero)
            features[position] = feature
        return features

    def notes(self, split_by_category: set[int]) -> tuple[str, ...]:
        """Return a warning if a pandas list may have been given to the wrong column.

        The mistake would go unseen if that is a categorical feature that no tree splits.
        """
        has_unused = bool(self.codes.keys() - split_by_category)
        has_several_lists = len(self.pandas_lists) > 1
        if has_unused and has_several_lists and self._may_have_ordered_category():
            note = f"If you fitted on an ordered category, beware: {_unknown_owners()}"
            return (note,)
        return ()

    def _with_pandas_categories(
        self, features: list[FittedFeature]
    ) -> list[FittedFeature]:
        """Return the features, with each pandas list given to the feature that owns it.

        The owners are the category columns of the user's frame. Without a frame, they are
        guessed to be the categorical features.
        """
        owners = [n for n, f in enumerate(features) if hasattr(f.dtype, "categories")]
        is_from_frame = len(owners) == len(self.pandas_lists)
        if not is_from_frame:
            owners = sorted(self.codes)
        if self.pandas_lists and len(owners) != len(self.pandas_lists):
            raise _unknown_owners()

        features = list(features)
        for position, names in zip(owners, self.pandas_lists):
            if not is_from_frame and max(self.codes[position], default=0) >= len(names):
                raise _unknown_owners()
            coding = "pandas" if is_from_frame else self._inferred_coding(names)
            features[position] = features[position].as_pandas_category(names, coding)
        return features

    def _inferred_coding(self, names: list[Any]) -> Coding:
        """Return how to code a categorical feature that was only guessed to own these names.

        The guess is safe ("pandas") if each name is its own code, or if no column can be an
        ordered category, which has a list too. Otherwise the feature may hold plain codes, so
        "inferred pandas" refuses numbers. Names that are numbers would hide that, and raise.
        """
        if not self._may_have_ordered_category() or names == list(range(len(names))):
            return "pandas"
        if not all(isinstance(name, str) for name in names):
            raise _unknown_owners()
        return "inferred pandas"

    def _may_have_ordered_category(self) -> bool:
        """Whether some number feature may really hold the codes of a pandas list.

        It may if it is constant, or if its range, such as `[0:3]`, fits the longest list.
        """
        longest = max(map(len, self.pandas_lists))
        for position, text in enumerate(self.ranges):
            is_constant = text == "none" and position not in self.codes
            whole_range = re.fullmatch(r"\[\d+:(?P<highest>\d+)\]", text)
            fits_a_list = whole_range and int(whole_range["highest"]) < longest
            if is_constant or fits_a_list:
                return True
        return False


def _unknown_owners() -> Id3genError:
    return Id3genError(
        "LightGBM has not saved which columns its lists of categories belong to."
        f" {FRAME_HINT}"
    )


def _with_tiny_as_zero(numbers: Array) -> Array:
    return np.where(np.abs(numbers) <= _TINY, 0.0, numbers)
