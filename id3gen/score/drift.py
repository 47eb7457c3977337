"""How a table differs from the one that a model was trained on.

A shift is a share of the rows that has moved by enough to matter, and by more than two
samples of one population would differ. A `Change` is the same for the true labels. A shift
in *range* has values far outside training's, and one in *level* has them higher or lower.

A column's *profile* has seven quantiles of its training values, and the shares of its
missing and its commonest values. `marks(model)` gives each tested number's *marks*: a far
low limit, the midpoints between its inner quantiles, and a far high limit.
`tally.below[name]` counts the new rows up to each mark, and last those with any value.
`figure` rounds to 12 digits.
"""

import math
from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from id3gen.errors import percent
from id3gen.model.column import BLANK, Column, Profile
from id3gen.model.model import Model
from id3gen.model.objectives import Amounts, Classes, Label, Sums
from id3gen.model.parts import Stats
from id3gen.score.tally import Tally, figure, marks
from id3gen.targets.text.figures import deviation, is_weighted, rounded
from id3gen.targets.text.words import name as named
from id3gen.targets.text.words import word

# Cohen's h. It is reached by going from 50% to 58%, 10% to 15%, or 1% to 3%.
_LEAST_EFFECT = 0.15
# The G statistic that chance passes about once in 100,000 tests.
_LEAST_EVIDENCE = 20
# A shift in this share of the rows is worth a note in `predict`.
_GROSS_SHARE = 0.25
# A profile's outer quantiles leave at least this many training rows beyond them.
_TAIL_ROWS = 5


class Shift(NamedTuple):
    kind: Literal["range", "level", "missing", "unseen", "rule"]
    column: str | None
    rule: int | None
    training: float | None
    """The share of the training rows, where it is known. `share` is of the new rows."""
    share: float
    text: str


def shifts(tally: Tally) -> list[Shift]:
    """Return the columns' shifts and then the rules', each with the largest first."""
    if not (tally.models[0].n_rows and tally.groups.rows.any()):
        return []
    found = [
        *_numeric_shifts(tally),
        *_missing_and_unseen_shifts(tally),
        *_rule_shifts(tally),
    ]
    return sorted(found, key=lambda shift: (shift.kind == "rule", -_size(shift)))


def gross_shift(tally: Tally) -> list[str]:
    """Return a note on the first gross shift, or an empty list if there is none.

    It is gross if a quarter of the rows moved in one column or between rules, or if a
    rule now takes no rows at all.
    """
    found = shifts(tally)
    # Unseen values have a note of their own.
    of_columns = [shift for shift in found if shift.kind not in ("rule", "unseen")]
    of_rules = [shift for shift in found if shift.kind == "rule"]
    gained = sum(_size(s) for s in of_rules if s.share > (s.training or 0))
    lost = sum(_size(s) for s in of_rules if s.share < (s.training or 0))

    gross = [shift for shift in of_columns if _size(shift) >= _GROSS_SHARE]
    if max(gained, lost) >= _GROSS_SHARE:
        gross += of_rules
    gross += [shift for shift in of_rules if shift.share == 0]
    if not gross:
        return []
    return [f"These rows are unlike the training rows: {gross[0].text}"]


def _size(shift: Shift) -> float:
    """Return the share of the rows that has moved."""
    return abs(shift.share - (shift.training or 0))


def _numeric_shifts(tally: Tally) -> Iterator[Shift]:
    """Yield at most one shift for each number or date: in range, or else in level."""
    model = tally.models[0]
    columns = {column.name: column for column in model.columns}
    for name, limits in marks(model).items():
        if shift := _range_shift(tally, columns[name]):
            yield shift
        # New rows have later dates as a matter of course.
        elif columns[name].kind != "date":
            found = list(_level_shifts(tally, columns[name], limits))
            if found:
                yield max(reversed(found), key=_size)  # The highest mark wins a tie.


def _quantile_shares(model: Model) -> list[float]:
    """Return the share of the training rows that lay below each quantile of a profile."""
    tail = _TAIL_ROWS / model.n_rows
    return list(np.clip(Profile.QUANTILES, tail, 1 - tail).tolist())


def _range_shift(tally: Tally, column: Column) -> Shift | None:
    """Return a shift if more rows lie beyond the two outer marks than chance explains."""
    assert column.profile
    model, rows = tally.models[0], float(tally.groups.rows.sum())
    too_low, *_, not_too_high, present = tally.below[column.name].tolist()
    share = figure((too_low + present - not_too_high) / rows)
    one_tail, *_ = _quantile_shares(model)
    by_chance = 2 * one_tail
    if share <= by_chance or not _differs(by_chance, model.n_rows, share, rows):
        return None
    low, *_, high = map(column.show, column.profile.quantiles)
    text = (
        f"{column.name!r} is far out of range in {percent(share)} of rows; in training,"
        f" nearly all were from {low} to {high}."
    )
    return Shift("range", column.name, None, None, share, text)


def _level_shifts(tally: Tally, column: Column, limits: list[float]) -> Iterator[Shift]:
    """Yield a shift for each inner mark that has too many or too few rows below it."""
    assert column.profile
    model, quantile_shares = tally.models[0], _quantile_shares(tally.models[0])
    *below, present = tally.below[column.name].tolist()
    for index in range(1, len(limits) - 1):
        # The mark lies between two quantiles, and says nothing if they are equal.
        if not present or limits[index] == column.profile.quantiles[index]:
            continue
        share = below[index] / present
        # Training's share lay between those of the two quantiles. Take the nearest.
        usual = min(max(share, quantile_shares[index]), quantile_shares[index + 1])
        if not _differs(usual, model.n_rows, share, present):
            continue
        side = "at or below"
        if share < usual:
            side, share, usual = "above", 1 - share, 1 - usual
        text = (
            f"{column.name!r} is {side} {rounded(limits[index], 6)} in {percent(share)}"
            f" of rows, against at most {percent(usual)} in training."
        )
        yield Shift("level", column.name, None, usual, figure(share), text)


def _missing_and_unseen_shifts(tally: Tally) -> Iterator[Shift]:
    """Yield a shift for each input whose share of missing or unseen values has moved."""
    model, rows = tally.models[0], float(tally.groups.rows.sum())
    for column in model.inputs:
        if column.profile is None:
            continue
        name, counted = column.name, tally.columns[column.name]
        share, before = figure(counted.missing / rows), column.profile.missing
        if _differs(before, model.n_rows, share, rows):
            text = f"{name!r} is missing in {_against(share, before)}."
            yield Shift("missing", name, None, before, share, text)

        share, most = figure(counted.unseen / rows), _unseen_by_chance(column, model)
        if share > most and _differs(most, model.n_rows, share, rows):
            text = f"{name!r} has a value that training never saw in {percent(share)} of rows."
            yield Shift("unseen", name, None, 0, share, text)


def _rule_shifts(tally: Tally) -> Iterator[Shift]:
    """Yield a shift for each rule whose share of the rows is outside its expected range."""
    model = tally.models[0]
    if model.sum:
        return
    by_leaf = tally.groups.rows_by_leaf(model)
    # Training's rows are only those that have an answer.
    rules = {leaf: rule for leaf, rule in model.rules.items() if rule.label is not None}
    rows = float(by_leaf[list(rules)].sum())
    if not rows:
        return
    expected = _expected_shares(model)
    for leaf, rule in rules.items():
        stats = model.part.nodes[leaf].stats
        before = figure(stats.rows / model.n_rows if stats else 0)
        share = figure(by_leaf[leaf] / rows)
        least, most = expected[leaf]
        nearest = min(max(share, least), most)
        if _differs(nearest, model.n_rows, share, rows, len(model.rules)):
            text = f"Rule {rule.number} takes {_against(share, before)}."
            yield Shift("rule", None, rule.number, before, share, text)


def _expected_shares(model: Model) -> list[tuple[float, float]]:
    """Return the least and the most of a fresh sample that each node would take.

    That is its share of the training rows, give or take the rows with unseen values. At a
    split those all go to the `otherwise` child, which may gain while the others lose. A
    parent comes before its children, so one pass carries the shares down.
    """
    unseen_shares = {c.name: _unseen_by_chance(c, model) for c in model.columns}
    rows = [node.stats.rows if node.stats else 0 for node in model.part.nodes]
    if model.shape == "list":
        # An unseen value may take a row from any rule to any other.
        moved = 2 * sum(unseen_shares.values())
        return [(n / model.n_rows - moved, n / model.n_rows + moved) for n in rows]
    shares = [(1.0, 1.0)] * len(rows)
    for index, node in enumerate(model.nodes):
        least, most = shares[index]
        # Twice the chance, since rare values may be commoner in one part of the tree.
        moved = 2 * unseen_shares[node.column.name] if node.column else 0
        for child in node.children:
            of_parent = rows[child] / rows[index] if rows[index] else 0
            if child == node.otherwise:
                shares[child] = least * of_parent, most * min(of_parent + moved, 1)
            else:
                shares[child] = least * max(of_parent - moved, 0), most * of_parent
    return shares


class Change(NamedTuple):
    """Outcomes that are not what the model expects, in one rule or in all the rows."""

    rule: int | None
    label: Label | None
    """The class whose rate it is. For amounts the figures are means."""
    expected: float
    found: float
    text: str


def outcome_changes(tally: Tally) -> list[Change]:
    """Return how the labels differ from training's: in all rows, then in each rule."""
    model, groups = tally.models[0], tally.labelled()
    if not model.training.sums or is_weighted(model) != groups.is_weighted:
        return []
    found = [_change(model, None, model.expected, tally.whole())]
    leaves = {} if model.sum or not model.columns else tally.by_leaf()
    for leaf in sorted(leaves, key=lambda leaf: -leaves[leaf].rows):
        if (rule := model.rules[leaf]).sums:
            stated = Stats(rule.rows, rule.probabilities or rule.sums)
            found.append(_change(model, rule.number, stated, leaves[leaf]))
    return list(filter(None, found))


def _change(model: Model, rule: int | None, stated: Stats, now: Stats) -> Change | None:
    """Return how the mean or a class's rate has moved, or None if it is too little.

    `stated` is what the rule with this number expects, or with None the whole model. `now`
    is what its new rows show. The *design effect* is how many rows are worth one
    independent row.
    """
    design_effect = model.recipe.overcount
    stated = stated._replace(rows=stated.rows / design_effect)
    now = now._replace(rows=now.rows / design_effect)
    n_tests = len(model.rules) if rule else 1
    subject = f"In rule {rule}," if rule else "In all,"

    objective = model.objective
    if isinstance(objective, Amounts):
        expected, found = objective.mean(stated.sums), figure(objective.mean(now.sums))
        if abs(found - expected) <= _least_move_of_mean(model, stated, now, n_tests):
            return None
        text = f"the mean is {rounded(found, 4)}, against {rounded(expected, 4)}"
        return Change(rule, None, expected, found, f"{subject} {text} in training.")

    index, expected, found = largest_move(objective, stated.sums, now.sums)
    if not _differs(expected, stated.rows, found, now.rows, n_tests):
        return None
    label = objective.labels[index]
    share = percent(expected)
    before = f"the {share} that it states" if rule else f"{share} in training"
    text = f"{percent(found)} have {named(model.label)} = {word(label)}"
    return Change(rule, label, expected, found, f"{subject} {text}, against {before}.")


def _least_move_of_mean(model: Model, stated: Stats, now: Stats, n_tests: int) -> float:
    """Return how far a mean must move to matter, and to be more than chance."""
    spread = max(deviation(stated.sums), deviation(now.sums))
    variance_of_difference = spread**2 * (1 / stated.rows + 1 / now.rows)
    by_chance = math.sqrt(_least_evidence(n_tests) * variance_of_difference)
    return max(_LEAST_EFFECT * deviation(model.training.sums), by_chance)


def _least_evidence(n_tests: int) -> float:
    """Return the G statistic to pass, which is higher for the best of several tests."""
    return _LEAST_EVIDENCE + 2 * math.log(n_tests)


def largest_move(classes: Classes, old: Sums, new: Sums) -> tuple[int, float, float]:
    """Return the index of the class whose share moves most, and its old and new share.

    Of two classes, the positive one is taken if there is one.
    """
    shares = [(a / sum(old), b / sum(new)) for a, b in zip(old, new)]
    index = classes.positive_for() if len(shares) == 2 else None
    if index is None:
        index = max(range(len(shares)), key=lambda n: abs(shares[n][0] - shares[n][1]))
    return index, figure(shares[index][0]), figure(shares[index][1])


def _against(share: float, before: float) -> str:
    return f"{percent(share)} of rows, against {percent(before)} in training"


def _unseen_by_chance(column: Column, model: Model) -> float:
    """Return the share of new rows that are expected to have a value unseen in training.

    By Good and Turing, it is the share of training rows whose value came only once. A value
    that the profile does not list is assumed to have come once.
    """
    if column.kind != "category":
        return 0.0
    profile = column.profile or Profile()
    rare = column.spellings.keys() - {BLANK, *profile.shares}
    unlisted_share = 1 - profile.missing - sum(profile.shares.values())
    return max(0.0, min(len(rare) / model.n_rows, unlisted_share))


def matters(first: float, second: float) -> bool:
    """Whether two shares are far enough apart to speak of, by Cohen's h."""
    angles = math.asin(math.sqrt(first)), math.asin(math.sqrt(second))
    return 2 * abs(angles[0] - angles[1]) >= _LEAST_EFFECT


def _differs(
    first: float, first_rows: float, second: float, second_rows: float, n_tests: int = 1
) -> bool:
    """Whether two shares differ by enough to matter, and by more than chance (a G-test)."""
    first, second = min(first, 1), min(second, 1)
    if not matters(first, second):
        return False
    pooled = (first * first_rows + second * second_rows) / (first_rows + second_rows)
    g_statistic = 2 * sum(
        rows * observed * math.log(observed / expected)
        for share, rows in ((first, first_rows), (second, second_rows))
        for observed, expected in ((share, pooled), (1 - share, 1 - pooled))
        if observed and expected
    )
    return g_statistic > _least_evidence(n_tests)
