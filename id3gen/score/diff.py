"""How two models differ, and how many of a table's rows that touches."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, Literal, NamedTuple, cast

import numpy as np

from id3gen.arrays import Array
from id3gen.lower.boxes import Box
from id3gen.model.conditions import Condition
from id3gen.model.model import Model
from id3gen.model.objectives import Answer, Classes, Label
from id3gen.options import Reading, Weighting
from id3gen.schema.routing import has_answer
from id3gen.score.counting import tally_of, warn
from id3gen.score.drift import largest_move, matters
from id3gen.score.overlay import Overlay, Pair, Patch, reading_differences
from id3gen.score.tally import Request, Tally, figure
from id3gen.sources import Data
from id3gen.targets.text.wording import Phrasing
from id3gen.targets.text.words import title, word

MOST_PAIRS = 50_000
"""Two unlike trees can differ in millions of pairs of leaves, which nobody could read."""

_ANSWERS = {str: "text", int: "whole numbers", bool: "booleans", float: "amounts"}


class Outcome(NamedTuple):
    """How the two trees did on some rows. A figure that needs a label may be None."""

    rows: float
    old_right: float | None = None
    new_right: float | None = None
    old_error: float | None = None
    """For amounts, the mean absolute error."""
    new_error: float | None = None
    better: Literal["old", "new"] | None = None


class Chance(NamedTuple):
    """A class, and what each tree gives as its chance."""

    label: Label
    old: float
    new: float


class Region(NamedTuple):
    conditions: list[Condition]
    tests: list[str]
    """The conditions in words, which lean on the stand-ins."""
    old: Answer | None
    new: Answer | None
    pairs: list[Pair]
    outcome: Outcome | None = None
    chance: Chance | None = None


@dataclass(frozen=True)
class Difference:
    old: Model
    new: Model
    regions: list[Region]
    """They do not overlap. The largest come first."""
    readings: list[str]
    """Differences in how the trees read a cell or give an answer."""
    is_complete: bool
    """If not, there were too many regions to list them all."""
    stand_ins: dict[str, str]
    """For some columns, a value that both trees take a missing or unseen one for."""
    rows: float | None = None
    changed: Outcome | None = None
    """All the rows whose answer changes."""
    notes: tuple[str, ...] = ()
    chances: Sequence[Region] = ()
    """Where the answer stays, but its chance moves by enough to matter."""

    @property
    def agree(self) -> bool:
        """Whether the trees give the same answer for every input."""
        return self.is_complete and not (self.regions or self.readings)

    def as_json(self) -> dict[str, Any]:
        def record(region: Region) -> dict[str, Any]:
            old_rules, new_rules = (
                sorted({model.rules[leaf].number for leaf in leaves})
                for model, leaves in zip((self.old, self.new), zip(*region.pairs))
            )
            chance = {"chance": region.chance._asdict()} if region.chance else {}
            outcome = region.outcome._asdict() if region.outcome else {}
            return {
                "text": " AND ".join(region.tests),
                "old": self.old.named(region.old),
                "new": self.new.named(region.new),
                "old_rules": old_rules,
                "new_rules": new_rules,
                **chance,
                **outcome,
            }

        return {
            "agree": self.agree,
            "complete": self.is_complete,
            "readings": self.readings,
            "stand_ins": self.stand_ins,
            "rows": self.rows,
            "changed": self.changed and self.changed._asdict(),
            "regions": list(map(record, self.regions)),
            "chances": list(map(record, self.chances)),
        }


def diff(
    old: Model,
    new: Model,
    data: Data | None,
    reading: Reading,
    weighting: Weighting,
) -> Difference:
    for model in (old, new):
        model.require("diff", "tree", "list")
    overlay = Overlay(old, new)
    patches = list(islice(overlay.differences(), MOST_PAIRS + 1))
    is_complete = len(patches) <= MOST_PAIRS and not overlay.has_stopped
    chances = _moved_chances(overlay, old, new)
    readings = [*reading_differences(old, new), *_answer_differences(old, new)]
    shown = {
        title(column): column.show(value) if column.is_numeric else word(value)
        for column in (*new.columns, *old.columns)
        if (value := overlay.stand_ins.get(column.name)) is not None
    }
    result = Difference(old, new, [], readings, is_complete, shown, chances=chances)
    if data is None:
        return replace(result, regions=_regions(overlay, old, new, patches))
    kinds = [own.kind for model in (old, new) for _, own in model.results]
    is_alike = kinds == kinds[:1] * 2
    request = Request(
        [new, old], reading, weighting if is_alike else None, False, as_trained=True
    )
    tally = tally_of(request, data)
    warn(tally.warnings)
    sums = _sums_by_pair(tally)
    changed = list(filter(overlay.differs, sums))
    if not is_complete:
        patches = list(filter(None, map(overlay.patch, changed)))

    def outcome(pairs: list[Pair]) -> Outcome:
        reached = (sums[pair] for pair in pairs if pair in sums)
        return _outcome(sum(reached, np.zeros(4)).tolist(), bool(new.classes))

    def counted(regions: list[Region]) -> list[Region]:
        regions = [region._replace(outcome=outcome(region.pairs)) for region in regions]
        return sorted(regions, key=lambda own: -own.outcome.rows if own.outcome else 0)

    return replace(
        result,
        regions=counted(_regions(overlay, old, new, patches)),
        chances=counted(chances),
        rows=figure(tally.groups.rows.sum()),
        changed=outcome(changed),
        notes=tuple(tally.notes),
    )


def _moved_chances(overlay: Overlay, old: Model, new: Model) -> list[Region]:
    if not (old.n_rows and new.n_rows and old.classes and new.classes):
        return []
    classes = cast(Classes, old.objective)
    places = list(map(Classes(new.classes).find, old.classes))

    def moved(pair: Pair) -> Chance | None:
        before, after = (m.rules[n].probabilities for m, n in zip((old, new), pair))
        if not (before and after):
            return None
        shared = [0.0 if place is None else after[place] for place in places]
        # The last stands for the classes that only the new tree has.
        place, *chances = largest_move(
            classes, before, (*shared, max(1 - sum(shared), 0))
        )
        return Chance(old.classes[place], *chances) if matters(*chances) else None

    patches = list(islice(overlay.agreements(moved), MOST_PAIRS))
    regions = _regions(overlay, old, new, patches)
    return [region._replace(chance=moved(region.pairs[0])) for region in regions]


def _answer_differences(old: Model, new: Model) -> Iterator[str]:
    if max(len(old.results), len(new.results)) > 1 and old.label != new.label:
        yield f"The old tree gives {old.label}, and the new one {new.label}."
        return
    for (_, before), (_, after) in zip(old.results, new.results):
        kinds = before.answer_type, after.answer_type
        if kinds[0] != kinds[1] and set(kinds) != {int, float}:
            first, second = (_ANSWERS[kind] for kind in kinds)
            yield f"The old tree answers with {first}, and the new one with {second}."


def _no_earlier_rule(old: Model, new: Model, pair: Pair) -> str:
    ends = [len(model.part.nodes) - 1 for model in (old, new) if model.shape == "list"]
    if list(pair) == ends:
        return "no other rule fits"
    first, second = old.rules[pair[0]].number, new.rules[pair[1]].number
    return f"no rule fits before old rule {first} or new rule {second}"


def _regions(
    overlay: Overlay, old: Model, new: Model, patches: list[Patch]
) -> list[Region]:
    """The regions, those that are likely to hold the most rows first."""

    def share(model: Model, leaf: int) -> float:
        stats = model.part.nodes[leaf].stats
        return (stats.rows if stats else 0) / model.n_rows if model.n_rows else 1

    def clauses(box: Box, within: Box) -> list[Condition]:
        own = (name for name in atoms if box.get(name) not in (None, within.get(name)))
        return [atoms[name].clause(box[name]) for name in own]

    phrasing, atoms, ranked = Phrasing(overlay.stand_ins), overlay.atoms, []
    for box, pairs, is_whole, parts in overlay.regions(patches):
        box = overlay.limits(box)
        tests = phrasing.each(conditions := clauses(box, {}))
        if parts:
            each = (phrasing.each(clauses(overlay.limits(part), box)) for part in parts)
            either = " OR ".join(
                f"({' AND '.join(o)})" if o[1:] else o[0] for o in each
            )
            tests.append(f"({either})" if tests else either)
        elif not is_whole:
            tests.append(_no_earlier_rule(old, new, pairs[0]))
        before, after = overlay.answers(pairs[0])
        size = sum(min(share(old, one), share(new, other)) for one, other in pairs)
        needs_gap = any(mask == atoms[name].missing for name, mask in box.items())
        region = Region(conditions, tests, before, after, pairs)
        ranked.append(((needs_gap, -size, min(pairs)), region))
    return [region for _, region in sorted(ranked, key=lambda item: item[0])]


def _sums_by_pair(tally: Tally) -> dict[Pair, Array]:
    """Rows, labelled weight, and each model's weight right or absolute error."""
    groups = tally.groups
    weights = groups.weights * (groups.labels >= 0)
    if not weights.any():
        scores = [weights, weights]
    elif tally.classes:
        # The old model may spell the table's classes otherwise.
        find, scores = Classes(tuple(tally.classes)).find, []
        for model, leaves in zip(tally.models, groups.leaves):
            places = np.array([find(node.answer) for node in model.part.nodes], float)
            scores.append(weights * (places.take(leaves) == groups.labels))
    else:
        for model, leaves in zip(tally.models, groups.leaves):
            weights *= has_answer(model, leaves)
        scores = list(groups.distances[:2] * (weights > 0))
    scale = groups.rows[weights > 0].sum() / (weights.sum() or 1)
    table = np.transpose([groups.rows, *(scale * t for t in (weights, *scores[::-1]))])
    sums: dict[Pair, Array] = {}
    for second, first, own in zip(*groups.leaves.tolist(), table):
        sums[first, second] = sums.get((first, second), 0) + own
    return sums


def _outcome(sums: list[float], is_classes: bool) -> Outcome:
    rows, weight, old, new = map(figure, sums)
    if not weight:
        return Outcome(rows)
    better: Literal["old", "new"] | None = None
    if old != new:
        better = "new" if (new > old) == is_classes else "old"
    if is_classes:
        return Outcome(rows, old, new, better=better)
    return Outcome(rows, None, None, figure(old / weight), figure(new / weight), better)
