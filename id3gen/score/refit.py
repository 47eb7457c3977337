"""The same splits and rule numbers, with the counts of other rows.

A `Tally` has the new rows' totals for each leaf and class, and `tally.models[0]` is the
model to refit. A *sum* is a model of many trees or rules (its *parts*). A column's
*profile* describes its training values, for detecting drift. A rule with the label None
gives no answer.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import isclose
from typing import Any, NamedTuple, cast

import numpy as np

from id3gen.arrays import Array
from id3gen.errors import Id3genError, counted, listed
from id3gen.learn.monotone import conflicts
from id3gen.learn.policy import breaches
from id3gen.learn.statistics import with_stats
from id3gen.lower.routing import leaves_in
from id3gen.model.column import BLANK, Column
from id3gen.model.model import Model
from id3gen.model.objectives import Answer, Classes
from id3gen.model.parts import DecisionTree, Node, Part, Stats
from id3gen.options import Reading, Scoring, Weighting
from id3gen.schema.profiles import described
from id3gen.score.counting import tally_of, warn
from id3gen.score.scan import Request
from id3gen.score.tally import Tally, figure
from id3gen.sources import Data
from id3gen.targets.text.words import word

_MOST_RULES_LISTED = 20


class AnswerChange(NamedTuple):
    """A rule whose new rows favour another answer."""

    rule: int
    answer: Answer
    favoured: Answer
    rows: float


@dataclass(frozen=True)
class Refit:
    model: Model
    unreached: tuple[int, ...]
    """The rules that no row reached, less the fallbacks that none ever had."""
    changes: tuple[AnswerChange, ...]
    """Those with the most rows first."""
    is_updated: bool
    """Whether the model has the favoured answers."""
    notes: tuple[str, ...]

    @property
    def summary(self) -> tuple[str, ...]:
        """A sentence on the unreached rules, and one on each change."""
        sentences = []
        if self.unreached:
            rules = "rule" if len(self.unreached) == 1 else "rules"
            numbers = listed(self.unreached, _MOST_RULES_LISTED)
            sentences.append(f"No row reaches {rules} {numbers}.")
        verb = "now gives" if self.is_updated else "would give"
        for rule, old, new, rows in self.changes:
            sentences.append(
                f"On {counted(rows, 'row')}, rule {rule} {verb} {word(new)}, not {word(old)}."
            )
        return tuple(sentences)

    def as_json(self) -> dict[str, Any]:
        return {
            "label": self.model.label,
            "rows": self.model.n_rows,
            "unreached": self.unreached,
            "changes": [change._asdict() for change in self.changes],
            "updated": self.is_updated,
        }


def refit(
    model: Model, data: Data, scoring: Scoring, update_answers: bool = False
) -> Refit:
    """Recount a model's leaves on a new table, and find the rules that it would change.

    A rule takes the answer that its new rows favour only with `update_answers`.
    """
    if update_answers:
        model.require("--update-answers", "tree", "list")
    model.require_one_result("refit")
    request = Request.of([model], scoring)
    request = request._replace(keeps_values=True, measures_drift=False)
    tally = tally_of(request, data)
    warn(tally.warnings)

    new = _recounted_sum(tally) if model.sum else _recounted(tally)
    # Its figures are now of true labels, even if it was trained to imitate another model.
    new = replace(new, recipe=replace(new.recipe, imitates=""))
    new = new.with_columns(_profiled(tally))
    if model.sum:
        return Refit(new, (), (), False, tuple(tally.notes))

    changes = dict(_changes(new))
    if update_answers:
        new = _with_favoured_answers(new, changes)
    new, order_notes = _without_broken_orders(new, update_answers and bool(changes))

    notes = list(tally.notes)
    if rows := tally.unanswered():
        notes.append(
            f"The tree has no answer for {counted(rows, 'row')}, left uncounted."
        )
    unreached = tuple(
        rule.number
        for leaf, rule in model.rules.items()
        if rule.label is not None
        and not rule.is_fallback
        and not new.part.nodes[leaf].stats
    )
    largest_first = sorted(changes.values(), key=lambda change: -change.rows)
    notes += order_notes
    return Refit(new, unreached, tuple(largest_first), update_answers, tuple(notes))


def _with_favoured_answers(model: Model, changes: dict[int, AnswerChange]) -> Model:
    nodes = list(model.part.nodes)
    for leaf, change in changes.items():
        nodes[leaf] = replace(nodes[leaf], answer=change.favoured, source_row=0)
    return model.with_nodes(nodes)


def exact_counts(
    model: Model, data: Data, reading: Reading, weighting: Weighting
) -> Model:
    """Return a tree that was grown on a sample, with its leaves recounted on every row."""
    request = Request([model], reading, weighting, measures_drift=False)
    return _recounted(tally_of(request, data))


def _recounted(tally: Tally) -> Model:
    """Return the tree or list with the tally's rows as its counts, and the same answers.

    Classes that only the new rows have are added. If no count changes, the model is
    returned as it is.
    """
    model = tally.models[0]
    by_leaf = {
        leaf: stats
        for leaf, stats in tally.by_leaf().items()
        if model.rules[leaf].label is not None
    }
    if not by_leaf:
        raise Id3genError("The tree has no answer for any of these rows.")

    new = model
    if isinstance(model.objective, Classes):
        new_labels = list(map(str, tally.classes[len(model.classes) :]))
        new = model.with_objective(model.objective.with_labels(new_labels))
    if model.shape == "tree":
        new = with_stats(new, by_leaf, keep_answers=True)
    else:
        nodes = enumerate(model.part.nodes)
        new = new.with_nodes(replace(node, stats=by_leaf.get(n)) for n, node in nodes)
    is_unchanged = all(map(_have_same_stats, model.part.nodes, new.part.nodes))
    return model if is_unchanged else new


def _recounted_sum(tally: Tally) -> Model:
    """Return the sum with each node's rows recounted, and label totals at each root."""
    model, groups = tally.models[0], tally.labelled()
    if unknown := tally.classes[len(model.classes) :]:
        raise Id3genError(f"The sum has no points for the labels {listed(unknown)}.")
    whole = tally.whole()

    # Every column has the same rows and counts. With no column, the groups are the rows.
    counts: Array | None = groups.rows
    inputs, n_rows = {}, len(groups.rows)
    for name in tally.values:
        inputs[name], counts = _kept_values(tally, name)
        n_rows = len(inputs[name])

    def recounted(part: Part) -> Part:
        leaves = leaves_in(part, inputs, n_rows)
        rows = np.bincount(leaves, counts, len(part.nodes))
        # Children come after their parent, so going backwards adds the rows upward.
        for index, node in reversed(list(enumerate(part.nodes))):
            rows[index] += rows[node.children].sum()
        stats = [Stats(figure(own)) if own else None for own in rows.tolist()]
        if isinstance(part, DecisionTree):
            stats[0] = whole
        nodes = (replace(node, stats=own) for node, own in zip(part.nodes, stats))
        return replace(part, nodes=tuple(nodes))

    return replace(model, parts=tuple(map(recounted, model.parts)))


def _kept_values(tally: Tally, name: str) -> tuple[Array, Array | None]:
    """Return a column's values in the labelled rows, and how many rows each stands for.

    The tally has them in batches, which are joined. Counts of None mean one row each.
    """
    values, counts = zip(*tally.values[name])
    return np.concatenate(values), None if counts[0] is None else np.concatenate(counts)


def _have_same_stats(old: Node, new: Node) -> bool:
    """Whether two nodes have the same statistics but for rounding, or both have none."""
    if not (old.stats and new.stats):
        return not (old.stats or new.stats)
    before, after = ([stats.rows, *stats.sums] for stats in (old.stats, new.stats))
    are_close = (isclose(a, b, rel_tol=1e-7) for a, b in zip(before, after))
    return len(before) == len(after) and all(are_close)


def _profiled(tally: Tally) -> Iterator[Column]:
    """Yield each column with a profile of the new rows, and its other fields unchanged."""
    for column in tally.models[0].columns:
        values, counts = _kept_values(tally, column.name)
        if BLANK in column.spellings:
            # A profile counts blanks as missing, whatever the tree makes of them.
            values[values == column.codes[BLANK]] = len(column.codes)
        profile = described(column, values, counts, counts).profile
        read = tally.columns.get(column.name)
        if profile and read and read.unseen:
            # Unseen values have the code of missing ones, but drift tells them apart.
            profile = replace(profile, missing=round(read.missing / read.rows, 4))
        yield replace(column, profile=profile)


def _changes(model: Model) -> Iterator[tuple[int, AnswerChange]]:
    """Yield each leaf whose answer should change, with the change.

    Under a policy, such as a budget of rows to flag, those are the leaves that now break
    it. Otherwise they are the leaves where another answer would lose less on their rows.
    """
    objective = model.objective
    if isinstance(objective, Classes) and objective.has_policy:
        for leaf, label in breaches(model):
            rule = model.rules[leaf]
            answer = cast(Answer, rule.label)
            yield leaf, AnswerChange(rule.number, answer, label, rule.rows)
        return
    for leaf, rule in model.rules.items():
        if rule.label is None or rule.is_fallback or not rule.sums:
            continue
        favoured = objective.answer(rule.sums)
        # On a tie, the answer stays.
        now, least = (objective.loss(rule.sums, a) for a in (rule.label, favoured))
        if least < now * (1 - 1e-9):
            yield leaf, AnswerChange(rule.number, rule.label, favoured, rule.rows)


def _without_broken_orders(model: Model, is_updated: bool) -> tuple[Model, list[str]]:
    """Return the model without the --monotone orders that it breaks, and a note on each.

    If its answers were just updated and they break one, that is an error instead.
    """
    found = _broken_orders(model, by_answer=True)
    if found and is_updated:
        breach = next(iter(found.values()))
        raise Id3genError(
            f"With the new answers, {breach}. Leave out --update-answers, or train again."
        )
    found |= _broken_orders(model, by_answer=False)
    kept = tuple(pair for pair in model.monotone if pair[0] not in found)
    notes = [
        f"On these rows {breach}, so the tree no longer promises that order."
        for breach in found.values()
    ]
    return replace(model, monotone=kept), notes


def _broken_orders(model: Model, by_answer: bool) -> dict[str, str]:
    """Describe, for each --monotone column that has any, two rules in the wrong order.

    Rules are compared by their answers, or else by their probabilities.
    """
    found = {}
    for name, way in model.monotone:
        if pair := next(conflicts(model, {name: way}, by_answer), None):
            one, other = sorted(model.rules[leaf].number for leaf in pair)
            found[name] = f"rules {one} and {other} go against --monotone {name}={way}"
    return found
