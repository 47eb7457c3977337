"""The regions in which two trees or lists answer differently, put into words.

A *pair* is a leaf of the old model and one of the new. A *box* is a dict of bit masks,
with the values that it allows in each column. A *patch* is a box with the pairs that
decide in it. In a list, earlier rules may take some of the box, and the patch's `pieces`
are then what is left. A *region* is a patch in words, and a *chance* is a probability.
"""

from itertools import islice
from typing import Literal, NamedTuple, cast

from id3gen.lower.boxes import Box
from id3gen.model.conditions import Condition
from id3gen.model.model import Model
from id3gen.model.objectives import Answer, Classes, Label
from id3gen.score.drift import largest_move, matters
from id3gen.score.overlay import Overlay, Pair, Patch
from id3gen.targets.text.wording import Phrasing


class Outcome(NamedTuple):
    """How the two models did on some rows. A figure that needs a label may be None."""

    rows: float
    old_right: float | None = None
    new_right: float | None = None
    old_error: float | None = None
    """For amounts, the mean absolute error."""
    new_error: float | None = None
    better: Literal["old", "new"] | None = None


class Chance(NamedTuple):
    """A class, and what each model gives as its probability."""

    label: Label
    old: float
    new: float


class Region(NamedTuple):
    conditions: list[Condition]
    tests: list[str]
    """The conditions in words. A missing value is unmentioned if it acts as a typical one."""
    old: Answer | None
    new: Answer | None
    pairs: list[Pair]
    outcome: Outcome | None = None
    chance: Chance | None = None


def regions_of(
    overlay: Overlay, old: Model, new: Model, patches: list[Patch]
) -> list[Region]:
    """Return the patches as regions, those that are likely to hold the most rows first."""

    def rank(patch: Patch) -> tuple[bool, float, Pair]:
        """Return a sort key that puts large patches first, and those of missing values last.

        The size is an estimate: a pair holds no more rows than its smaller leaf does.
        """
        masks = overlay.limits(patch.box).items()
        needs_missing = any(mask == overlay.atoms[n].missing for n, mask in masks)
        size = sum(min(_share(old, a), _share(new, b)) for a, b in patch.pairs)
        return needs_missing, -size, min(patch.pairs)

    ranked = sorted(overlay.regions(patches), key=rank)
    return [_region(overlay, old, new, patch) for patch in ranked]


def _share(model: Model, leaf: int) -> float:
    """Return a leaf's share of the training rows. Without any, all leaves are equal."""
    if not model.n_rows:
        return 1
    stats = model.part.nodes[leaf].stats
    return stats.rows / model.n_rows if stats else 0


def _region(overlay: Overlay, old: Model, new: Model, patch: Patch) -> Region:
    """Put a patch into words: its box's conditions, and what earlier rules leave of it."""
    phrasing = Phrasing(overlay.stand_ins)
    conditions = _conditions(overlay, patch.box, within={})
    tests = phrasing.each(conditions)
    if patch.pieces:
        pieces = [_conditions(overlay, box, within=patch.box) for box in patch.pieces]
        either = " OR ".join(_all_of(phrasing.each(piece)) for piece in pieces)
        tests.append(f"({either})" if tests else either)
    elif not patch.is_whole:
        tests.append(_no_earlier_rule(old, new, patch.pairs[0]))
    before, after = overlay.answers(patch.pairs[0])
    return Region(conditions, tests, before, after, patch.pairs)


def _conditions(overlay: Overlay, box: Box, within: Box) -> list[Condition]:
    """Return a box's conditions, less those that the enclosing box `within` has too."""
    limits = overlay.limits(box)
    return [
        atoms.clause(limits[name])
        for name, atoms in overlay.atoms.items()
        if name in limits and limits[name] != within.get(name)
    ]


def _all_of(tests: list[str]) -> str:
    return f"({' AND '.join(tests)})" if len(tests) > 1 else tests[0]


def _no_earlier_rule(old: Model, new: Model, pair: Pair) -> str:
    """Say in words that a list's earlier rules must not fit."""
    defaults = [len(m.part.nodes) - 1 for m in (old, new) if m.shape == "list"]
    are_both_defaults = list(pair) == defaults  # A list's last leaf is its ELSE.
    if are_both_defaults:
        return "no other rule fits"
    old_leaf, new_leaf = pair
    first, second = old.rules[old_leaf].number, new.rules[new_leaf].number
    return f"no rule fits before old rule {first} or new rule {second}"


def moved_chances(
    overlay: Overlay, old: Model, new: Model, most_pairs: int
) -> list[Region]:
    """Return the regions whose answer stays, but whose probability moves enough to matter."""
    if not (old.n_rows and new.n_rows and old.classes and new.classes):
        return []
    classes = cast(Classes, old.objective)
    indices_in_new = list(map(Classes(new.classes).find, old.classes))

    def move_of(pair: Pair) -> Chance | None:
        """Return the class whose probability moves most, or None if too little."""
        old_leaf, new_leaf = pair
        before = old.rules[old_leaf].probabilities
        after = new.rules[new_leaf].probabilities
        if not (before and after):
            return None
        # Put the new probabilities in the old classes' order, with all other classes last.
        of_old_classes = [0.0 if n is None else after[n] for n in indices_in_new]
        of_others = max(1 - sum(of_old_classes), 0)
        index, was, now = largest_move(classes, before, (*of_old_classes, of_others))
        return Chance(old.classes[index], was, now) if matters(was, now) else None

    patches = list(islice(overlay.agreements(move_of), most_pairs))
    regions = regions_of(overlay, old, new, patches)
    return [region._replace(chance=move_of(region.pairs[0])) for region in regions]
