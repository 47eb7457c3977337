"""Training from start to finish: choose the method, grow, prune and assemble."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from id3gen.learn import prune
from id3gen.learn.assemble import assemble
from id3gen.learn.candidates import Scorer
from id3gen.learn.draft import Draft
from id3gen.learn.grow import Progress, grow
from id3gen.learn.splits import information
from id3gen.model.tree import Model
from id3gen.options import Settings
from id3gen.read.arrays import Array
from id3gen.schema.table import Table
from id3gen.schema.unusable import SMALL_TABLE


class Fitted(NamedTuple):
    model: Model
    reason: str
    """Why this method was used."""


def fit(
    table: Table, settings: Settings, progress: Progress = lambda done: None
) -> Fitted:
    if settings.method != "auto":
        return Fitted(_train(table, settings, progress), "as asked")
    is_table, reason = _is_decision_table(table)
    settings = replace(settings, method="classic" if is_table else "pruned")
    model = _train(table, settings, progress)
    if is_table and settings.max_leaves and model.training_score != 1:
        grouped = _train(table, replace(settings, method="pruned"), progress)
        if (grouped.training_score or 0) > (model.training_score or 0):
            return Fitted(grouped, "grouping values makes more of --max-leaves")
    return Fitted(model, reason)


def scorer_for(table: Table, settings: Settings) -> Scorer:
    # Ten weights of 0.1 should count as one row, though they sum to a hair less.
    min_leaf = (settings.min_leaf or 0) * (1 - 1e-9)
    return Scorer(table, settings.method == "classic", min_leaf)


def class_weights(table: Table, settings: Settings) -> Array:
    if not settings.balance:
        return np.ones(len(table.classes))
    counts = np.bincount(table.labels, table.weights, len(table.classes))
    inverse = np.divide(1, counts, out=np.zeros(len(counts)), where=counts > 0)
    # Weighting rare rows up adds no evidence, so the labels keep their information.
    evidence = information(counts) / max(information(counts * inverse), 1)
    return np.asarray(inverse * (evidence or 1))


def _train(table: Table, settings: Settings, progress: Progress) -> Model:
    scorer = scorer_for(table, settings)
    draft = grow(table, scorer, settings, class_weights(table, settings), progress)
    if not scorer.is_classic:
        draft = prune.prune(draft, len(table.features))
    if settings.max_leaves:
        errors = prune.training_errors if scorer.is_classic else prune.expected_errors
        fallbacks = _fallback_rules(draft, scorer)
        draft = prune.within_budget(
            draft, errors(draft), fallbacks, settings.max_leaves
        )
    return assemble(draft, table, settings.method)


def _fallback_rules(draft: Draft, scorer: Scorer) -> Array:
    """1 for each split that will get a leaf just for missing and unseen values."""
    rules = np.zeros(len(draft.feature), np.int64)
    if scorer.is_classic:
        splits = np.flatnonzero(draft.feature >= 0)
        rules[splits] = ~scorer.is_number[draft.feature[splits]]
        sizes = np.array([feature.size for feature in scorer.features], np.int64)
        parents = draft.parent[draft.member_node]
        rules[parents[draft.member_code == sizes[draft.feature[parents]]]] = 0
    return rules


def _is_decision_table(table: Table) -> tuple[bool, str]:
    """Whether the rows state a function to reproduce, and are not a sample of one."""
    # Fractional weights can sum to less than the rows that carry them.
    is_tiny = max(table.n_rows, len(table.labels)) <= SMALL_TABLE
    product = 0 if is_tiny else _combinations(table)
    if product > len(table.labels):
        return False, "the rows are a sample"
    groups = table.row_groups()
    distinct = int(groups.max()) + 1
    if distinct < product:
        return False, "the rows are a sample"
    label_of = np.zeros(distinct, table.labels.dtype)
    label_of[groups] = table.labels
    if (label_of[groups] != table.labels).any():
        return False, "some rows contradict each other"
    extent = f"at most {SMALL_TABLE} rows" if is_tiny else "every combination of values"
    return True, f"a decision table: {extent}, and no contradictions"


def _combinations(table: Table) -> float:
    """How many rows a full product would have. Infinite if too many, or under two columns."""
    product, varying = 1, 0
    for feature in table.features:
        values = int(np.count_nonzero(np.bincount(feature.codes)))
        product, varying = product * values, varying + (values > 1)
        if product > len(table.labels):
            return math.inf
    return product if varying > 1 else math.inf
