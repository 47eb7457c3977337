"""For --like: an old model's categories and splits, in the terms of a new table's columns.

A column's `spellings` map each category's name to the ways that cells write it, and its
`codes` map each name to its index. `BLANK` is the category of an empty cell. A split's
`otherwise` is the child for any value that no branch lists.
"""

from collections.abc import Mapping
from dataclasses import replace
from itertools import groupby

from id3gen.model.column import BLANK, Column, Interval
from id3gen.model.model import Model
from id3gen.model.parts import Branch, DecisionTree, Node
from id3gen.schema.spellings import Matcher
from id3gen.schema.table import Feature, Table


def same_values(old: Column, new: Column) -> dict[str, str]:
    """Map each old category's name to its name in the new column, if it is there.

    A category is found by its name, or else by any of its spellings.
    """
    names, matcher = list(new.spellings), Matcher.of(new)
    same = {}
    for value, spellings in old.spellings.items():
        codes = [new.codes.get(value), *map(matcher.code, spellings)]
        known = [code for code in codes if code is not None]
        if known and value != BLANK:
            same[value] = names[known[0]]
    return same


def with_absent_values(feature: Feature, old: Column) -> Feature:
    """Return the feature with the old column's categories that no row has now."""
    new = feature.column
    if old.kind != "category" or new.kind != "category" or new.has_order:
        return feature
    same = same_values(old, new)
    absent = {
        value: spellings
        for value, spellings in old.spellings.items()
        if value != BLANK and value not in same and value not in new.missing
    }
    column = replace(new, spellings=dict(sorted({**new.spellings, **absent}.items())))
    # The added categories shift the codes, so give each present category's new one.
    return feature.recoded(column, [column.codes[value] for value in new.spellings])


def columns_for(old: Model, fresh: Model, table: Table) -> dict[str, Column]:
    """Return the table's columns that either model needs, with their old typical values.

    Rules are worded around the value that stands in for a missing one, so it must stay.
    """
    columns = table.described(column.name for column in (*old.columns, *fresh.columns))
    for before in old.columns:
        column = columns.get(before.name)
        if column is None or column.kind != before.kind:
            continue
        if column.is_numeric or before.typical in column.codes:
            columns[column.name] = replace(column, typical=before.typical)
    return columns


def carried(old: Model, columns: Mapping[str, Column], table: Table) -> DecisionTree:
    """Return the old tree, with its splits on `columns` in place of its own.

    A split becomes a leaf with no answer if it no longer fits: its column is gone or of
    another kind, its thresholds are not among --cuts, none of its categories is left, or
    it has more than two branches on an ordered column.
    """
    same = {
        c.name: same_values(c, columns[c.name])
        for c in old.columns
        if c.name in columns
    }

    def carry(node: Node) -> Node:
        if node.column is None:
            return node
        column, lost = columns.get(node.column.name), Node(stats=node.stats)
        if column is None or column.is_numeric != node.column.is_numeric:
            return lost
        if column.is_numeric:
            # Each branch but the last ends at a threshold. Without --cuts, any is allowed.
            tests = [test for test, _ in node.branches[:-1]]
            limits = {test.high for test in tests if isinstance(test, Interval)}
            is_allowed = limits <= set(table.cuts.get(column.name, limits))
            fits = is_allowed and column.kind == node.column.kind
            split = replace(node, column=column)
        else:
            split = _on_categories(node, column, same[column.name], old)
            fits = bool(split.branches)
        is_too_wide = column.has_order and len(split.branches) > 2
        return split if fits and not is_too_wide else lost

    return DecisionTree(tuple(map(carry, old.nodes))).tidied()


def _on_categories(
    node: Node, column: Column, same: Mapping[str, str], old: Model
) -> Node:
    """Return an old split on categories, rewritten for the new `column`.

    `same` maps old category names to new ones. The new `otherwise` is the child that took
    missing values. If the old one was another child, and gave answers, then it gets a
    branch that lists every category that the old split did not.
    """
    child_of: dict[str, int] = {}
    for test, child in node.branches:
        child_of |= {same[value]: child for value in map(str, test) if value in same}
    missing_child = node.follow(BLANK) or node.otherwise
    unseen = old.nodes[node.otherwise]
    answers_unseen = unseen.column is not None or unseen.answer is not None
    if missing_child != node.otherwise and answers_unseen:
        child_of = dict.fromkeys(column.spellings, node.otherwise) | child_of
    if column.has_order and child_of:
        child_of = _for_every_level(child_of, column)

    values_of: dict[int, set[str]] = {}
    for value in column.in_order(child_of):
        values_of.setdefault(child_of[value], set()).add(value)
    branches = tuple(Branch(frozenset(own), child) for child, own in values_of.items())
    return replace(node, column=column, branches=branches, otherwise=missing_child)


def _for_every_level(child_of: dict[str, int], column: Column) -> dict[str, int]:
    """Return a child for every level of an ordered column, given those of some levels.

    A new level goes with the one below it, or if it is lowest with the first known one.
    The result is empty if some child's levels are not consecutive.
    """
    lowest_known = column.in_order(child_of)[0]
    child, filled = child_of[lowest_known], {}
    for level in column.spellings:
        child = child_of.get(level, child)
        filled[level] = child
    runs = [child for child, _ in groupby(filled.values())]
    each_child_has_one_run = len(runs) == len(set(runs))
    return filled if each_child_has_one_run else {}
