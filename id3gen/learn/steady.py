"""Retraining that keeps an old tree's splits and rule numbers, unless the rows object.

A fresh tree is grown as usual, and challenges the old one at each of its nodes: cut down
to the rows that reach that node, it takes over there if it saves far more than luck would.
"""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import count, groupby

import numpy as np

from id3gen.arrays import Array
from id3gen.errors import Id3genError, counted, listed, percent
from id3gen.learn import pruning
from id3gen.learn.assemble import Assembled
from id3gen.learn.contest import mended
from id3gen.learn.fit import Fitted, Recount, fit
from id3gen.learn.growing import Progress, quietly
from id3gen.learn.policy import with_policy
from id3gen.learn.shape import shape_of
from id3gen.learn.statistics import (
    leaf_figures,
    luck_in,
    with_figures,
    with_own_figures,
)
from id3gen.lower.paths import rule_clauses
from id3gen.model.building import build
from id3gen.model.column import BLANK, Column, Interval
from id3gen.model.conditions import Condition
from id3gen.model.model import Model
from id3gen.model.objectives import Objective
from id3gen.model.parts import Branch, DecisionTree, Node
from id3gen.options import Settings
from id3gen.schema.routing import Inputs, leaves_in
from id3gen.schema.spellings import Matcher
from id3gen.schema.table import Feature, Table

_FLAGS_ONLY = (
    "Used the flags of the model of --like. A sum's lines are fitted afresh, so none"
    " keeps its number; `id3gen diff` shows which rows change."
)


def fit_like(
    old: Model | None,
    table: Table,
    settings: Settings,
    progress: Progress = quietly,
    recount: Recount | None = None,
    copies: float = 1,
) -> Fitted:
    """The table is one that `with_old_values` gave. With no old model, this is `fit`.

    If the rows were made up, `copies` of them are the evidence of one.
    """
    if old is None:
        return fit(table, settings, progress, recount)
    revise = None if old.sum else partial(_revised, old, copies)
    fitted = fit(table, settings, progress, recount, revise)
    if old.sum or fitted.model.sum:
        return fitted._replace(notes=(*fitted.notes, _FLAGS_ONLY))
    model = _renumbered(fitted.model, old)
    notes = [" ".join(_changes(model, old))]
    if not (old.recipe.fingerprint or old.recipe.imitates):
        notes.append(
            "The model of --like has no recipe, so give any flags that it had."
        )
    return fitted._replace(model=model, notes=(*fitted.notes, *notes))


def with_old_values(table: Table, old: Model | None) -> Table:
    """The table, with the old categories that no row has, so that rules can keep them."""
    if old is None:
        return table
    if table.objective.kind != old.objective.kind:
        flag = "--category" if old.classes else "--number"
        raise Id3genError(
            f"{table.label!r} has {table.objective.kind} here, and had"
            f" {old.objective.kind} in the model of --like. Name it in {flag}."
        )
    known = {column.name: column for column in old.inputs if column.kind == "category"}

    def extended(feature: Feature) -> Feature:
        new = feature.column
        if new.name not in known or new.kind != "category" or new.has_order:
            return feature
        same = _same_values(before := known[new.name], new)
        absent = {
            value: texts
            for value, texts in before.spellings.items()
            if value != BLANK and value not in same and value not in new.missing
        }
        column = replace(
            new, spellings=dict(sorted({**new.spellings, **absent}.items()))
        )
        return feature.recoded(column, [column.codes[v] for v in new.spellings])

    return replace(table, features=tuple(map(extended, table.features)))


def _same_values(old: Column, new: Column) -> dict[str, str]:
    """What the new column calls each old category that it has."""
    names, matcher = list(new.spellings), Matcher.of(new)
    same = {}
    for value, texts in old.spellings.items():
        codes = (new.codes.get(value), *map(matcher.code, texts))
        if value != BLANK and (known := [code for code in codes if code is not None]):
            same[value] = names[known[0]]
    return same


def _revised(
    old: Model, copies: float, fresh: Assembled, table: Table, settings: Settings
) -> Assembled:
    """The old tree, with parts of the fresh one where the table's rows call for them."""
    rival = fresh.model
    if settings.has_policy:
        # A policy takes out the splits that decide nothing, so the old tree lacks them.
        restate = partial(with_own_figures, luck=luck_in(table))
        rival = with_policy(rival, table, settings, restate)
    tested = {column.name for column in (*old.columns, *rival.columns)}
    columns = table.described(tested)
    # Rules are worded around the value that stands in for a missing one, so it stays too.
    for before in old.columns:
        column = columns.get(before.name)
        is_alike = column and column.kind == before.kind
        if (
            column
            and is_alike
            and (column.is_numeric or before.typical in column.codes)
        ):
            columns[column.name] = replace(column, typical=before.typical)
    inputs = table.inputs((*old.columns, *rival.columns))
    offered = {name: columns[name] for name in inputs}
    carried = _cut_back(_carried(old, offered, table), old.objective, settings)
    gains = _gains(carried, old)
    tree = mended(carried, gains, rival, table, inputs, settings, copies)
    if tree is None:
        return fresh
    model = _counted(tree, fresh.model, columns.values(), table, inputs)
    tree = _cut_back(model.tree, model.objective, settings)
    model = model.with_nodes(tree.nodes).tidied()
    splits = (
        (n.column.name, round(n.stats.rows))
        for n in model.nodes
        if n.column and n.stats
    )
    return Assembled(model, dict.fromkeys(splits, "--like kept or mended the old tree"))


def _impurities(tree: DecisionTree, objective: Objective) -> Array:
    return np.array(
        [
            objective.impurity(node.stats.sums) if node.stats else 0.0
            for node in tree.nodes
        ]
    )


def _cut_back(
    tree: DecisionTree, objective: Objective, settings: Settings
) -> DecisionTree:
    """Return the purest part of the tree that --max-leaves allows."""
    if not settings.max_leaves:
        return tree
    shape, impurity = shape_of(tree), _impurities(tree, objective)
    is_split = pruning.within_budget(
        shape, shape.has_children, impurity, settings.max_leaves
    )
    return pruning.with_only(tree, is_split, objective)


def _gains(tree: DecisionTree, old: Model) -> Array:
    """Return the share of its node's impurity that each split removed in the old rows."""
    gains = np.zeros(len(tree.nodes))
    # An imitation counts its model's answers, which part more cleanly than the chances.
    if old.recipe.imitates:
        return gains
    impurity = _impurities(tree, old.objective)
    removed = impurity - shape_of(tree).total_of_children(impurity)
    return np.asarray(np.divide(removed, impurity, out=gains, where=impurity > 0))


def _carried(old: Model, columns: Mapping[str, Column], table: Table) -> DecisionTree:
    """The old tree, as tests on the new table's columns."""
    same = {
        c.name: _same_values(c, columns[c.name])
        for c in old.columns
        if c.name in columns
    }

    def carried(node: Node) -> Node:
        if node.column is None:
            return node
        column = columns.get(node.column.name)
        if column is None or column.is_numeric != node.column.is_numeric:
            return Node(stats=node.stats)
        if column.is_numeric:
            ends = [
                test.high
                for test, _ in node.branches[:-1]
                if isinstance(test, Interval)
            ]
            fits = column.kind == node.column.kind
            fits &= set(ends) <= set(table.cuts.get(column.name, ends))
            split = replace(node, column=column)
        else:
            split = _on_categories(node, column, same[column.name], old)
            fits = bool(split.branches)
        is_wide = column.has_order and len(split.branches) > 2
        return split if fits and not is_wide else Node(stats=node.stats)

    return DecisionTree(tuple(map(carried, old.nodes))).tidied()


def _on_categories(
    node: Node, column: Column, same: Mapping[str, str], old: Model
) -> Node:
    """The split as it was grown, before unseen values were told from missing ones."""
    gap = node.follow(BLANK) or node.otherwise
    children = {
        same[v]: to for test, to in node.branches for v in map(str, test) if v in same
    }
    rest = old.nodes[node.otherwise]
    if gap != node.otherwise and (rest.column or rest.answer is not None):
        children = dict.fromkeys(column.spellings, node.otherwise) | children
    if column.has_order and children:
        # A new level goes with the one below it.
        last = children[column.in_order(children)[0]]
        children = {v: (last := children.get(v, last)) for v in column.spellings}
        runs = [child for child, _ in groupby(children.values())]
        children = children if len(runs) == len(set(runs)) else {}
    tests: dict[int, set[str]] = {}
    for value in column.in_order(children):
        tests.setdefault(children[value], set()).add(value)
    branches = tuple(Branch(frozenset(test), child) for child, test in tests.items())
    return replace(node, column=column, branches=branches, otherwise=gap)


def _counted(
    tree: DecisionTree,
    fresh: Model,
    columns: Iterable[Column],
    table: Table,
    inputs: Inputs,
) -> Model:
    """The tree with the table's figures. A rule that has lost its rows keeps its answer."""
    objective, root = fresh.objective, fresh.training.sums
    leaves = leaves_in(tree, inputs, len(table.labels))
    figures = leaf_figures(objective, leaves, table.labels, table.weights, table.counts)
    usual = objective.answer(root)
    nodes = [node if node.column else Node(usual) for node in tree.nodes]
    model = build(table.label, objective, columns, nodes, fresh.method)
    nodes = list(with_figures(model, figures, luck=luck_in(table)).nodes)
    sums = {0: root}
    for index, parent in sorted(tree.parents.items()):
        before, stats = tree.nodes[index], nodes[index].stats
        sums[index] = stats.sums if stats else sums[parent]
        if not stats and not before.column:
            is_kept = before.stats and before.answer in (
                objective.labels or [before.answer]
            )
            kept = before.answer if is_kept else None
            nodes[index] = Node(objective.answer(sums[index]) if kept is None else kept)
    return model.with_nodes(nodes).tidied()


def _renumbered(new: Model, old: Model) -> Model:
    """A rule with an old one's conditions has its number, and any other a number never used."""
    columns = {column.name: column for column in new.columns}
    same = {c.name: _same_values(c, columns.get(c.name, c)) for c in old.columns}

    def region(clauses: list[Condition], is_new: bool) -> Hashable:
        """What passes each clause, among the values that both models know."""
        passing: dict[str, Hashable] = {}
        for clause in clauses:
            column, values = clause.column, same.get(clause.column.name, {})
            fitting = (
                v for v, now in values.items() if clause.fits(now if is_new else v)
            )
            own = clause.intervals if column.is_numeric else tuple(fitting)
            passing[column.name] = own, clause.fits(
                BLANK if BLANK in column.spellings else None
            )
        return frozenset(passing.items())

    numbers = {
        region(clauses, False): rule.number for rule, clauses in rule_clauses(old)
    }
    last = max(old.recipe.last_rule, *(rule.number for rule in old.rules.values()))
    nodes, unused = list(new.nodes), count(last + 1)
    for leaf, (_, clauses) in zip(new.rules, rule_clauses(new)):
        number = numbers.pop(region(clauses, True), None) or next(unused)
        nodes[leaf] = replace(nodes[leaf], rule=number)
    recipe = replace(new.recipe, follows=old.recipe.fingerprint, last_rule=last)
    return replace(new.with_nodes(nodes), recipe=recipe)


def _changes(new: Model, old: Model) -> Iterator[str]:
    """What became of the old rules, in sentences."""
    before, after = ({r.number: r for r in m.rules.values()} for m in (old, new))
    kept = sorted(before.keys() & after.keys())
    rows = sum(after[number].rows for number in kept if not after[number].is_fallback)
    yield (
        f"Kept {len(kept):,} of the old {counted(len(before), 'rule')}, with"
        f" {percent(rows / new.n_rows)} of the rows."
    )
    turned = [n for n in kept if new.classes and before[n].label != after[n].label]
    for what, numbers in (
        ("Retired", sorted(before.keys() - after.keys())),
        ("Added", sorted(after.keys() - before.keys())),
        ("Changed the answer of", turned),
    ):
        if numbers:
            yield f"{what} {'rules' if numbers[1:] else 'rule'} {listed(numbers, 20)}."
