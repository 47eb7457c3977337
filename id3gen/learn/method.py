"""Choosing between a classic tree and a pruned one."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from id3gen.errors import Id3genError
from id3gen.options import Settings
from id3gen.schema.table import Table
from id3gen.schema.unusable import SMALL_TABLE


class Chosen(NamedTuple):
    settings: Settings
    """With a method other than `auto`."""
    reason: str


def choose_method(table: Table, settings: Settings) -> Chosen:
    if settings.criterion and settings.method == "pruned":
        raise Id3genError(
            "--criterion gives a classic tree; leave out --method pruned."
        )
    if settings.method != "auto":
        return Chosen(settings, "as asked")
    if settings.criterion:
        return Chosen(replace(settings, method="classic"), "--criterion asks for it")
    is_table, reason = _is_decision_table(table)
    return Chosen(replace(settings, method="classic" if is_table else "pruned"), reason)


def _is_decision_table(table: Table) -> tuple[bool, str]:
    """Whether the rows state a function to reproduce, and are not a sample of one."""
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
    n_rows = len(table.labels)
    # The first few rows rule most tables out, before any column is ranked or counted.
    for rows in (slice(2_000), slice(None)):
        product, varying = 1, 0
        for feature in table.features:
            values = len(np.unique(feature.inputs()[rows]))
            product, varying = product * values, varying + (values > 1)
            if product > n_rows:
                return math.inf
    return product if varying > 1 else math.inf
