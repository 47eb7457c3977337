"""The tree as an ordered list of short rules, with the same answer for every input.

Where the first rule that fits wins, a rule may drop a condition if all that it would newly
catch has its own label, or is caught by an earlier rule:

    sunny AND humid: no     rain AND windy: no     ELSE yes

`_Shortener.cover` widens the leaves into rules greedily, and `tighten` then drops what an
exact search proves needless. A leaf that had rows stays whole under one rule, so that each
rule's counts are exactly those of its leaves.

A *mask* is a set of one column's categories or ranges (its *atoms*), with a bit for each. A
*box* is a rule's conditions, as a dict of masks by column. A *limit* is one condition that can
be dropped alone. A *label* is an answer. For one rule, its *friends* are the leaves that have
its label, and its *rivals* are the others. A box *cuts* a leaf if it takes only a part of it.

A set of leaves or of rules is an integer with a bit for each, and `bits` gives their indices.
A `BoxIndex` returns the set of boxes `overlapping` a box, or `meeting` one column's mask. Its
`carve(box, among)` splits a box into parts, each with the first of those boxes that takes it.
"""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from typing import NamedTuple

from id3gen.lower.boxes import (
    Atoms,
    Box,
    BoxIndex,
    Labelled,
    atoms_of,
    bits,
    bits_below,
    box_of,
    by_label,
    has_bit,
    lowest,
    node_boxes,
)
from id3gen.model.conditions import Condition
from id3gen.model.model import Model, Rule
from id3gen.model.objectives import Answer

# Proving that nothing more can go can take exponential time. After this many steps the
# list stays right, but may keep a condition that it could do without.
_SEARCH_STEPS = 40_000
# A tree of more leaves is covered in just one order and is not tightened. Nobody reads such
# a list whole, and the search would spend its steps on the first few rules.
_MOST_LEAVES_SEARCHED = 1_500
# So many of the commonest labels are each tried as the one under ELSE.
_LABELS_TRIED_LAST = 4
# Adding values to a condition costs a search for each, so larger columns are left alone.
_MOST_VALUES_WIDENED = 64
# Readers look for answers, so a rule that gives none counts as this many more conditions.
_COST_OF_NO_ANSWER = 2

_Limit = tuple[str, int]
"""A condition that can be dropped by itself: a column's name, and a mask of its atoms."""


class ShortRule(NamedTuple):
    clauses: list[Condition]
    """Empty in the last rule, which takes all that is left."""
    label: Answer | None


def shorten(model: Model, tested: Container[int] = ()) -> list[ShortRule]:
    """Return the short list. The rules numbered in `tested` took test rows, and stay whole too."""
    shortener, usual = _Shortener(model, tested), _usual_answers(model)

    def cost(rules: list[Labelled]) -> tuple[bool, int, int]:
        """Return a sort key: whether ELSE hides an unusual answer, then conditions, rules.

        Readers ask why an answer is unusual. So ELSE should give the usual answer, and be
        the only rule that does.
        """
        *earlier, last = (rule.label for rule in rules)
        is_sole_usual = last in usual and last not in earlier
        hides_unusual = bool(usual) and last is not None and not is_sole_usual
        conditions = sum(len(rule.box) for rule in rules)
        conditions += _COST_OF_NO_ANSWER * earlier.count(None)
        return hides_unusual, conditions, len(rules)

    if len(shortener.leaves.boxes) > _MOST_LEAVES_SEARCHED:
        best = shortener.cover(range(len(shortener.leaves.boxes)))
    else:
        # The best lists are tightened first, since they all share the search's steps.
        lists = sorted(map(shortener.cover, shortener.orders(usual)), key=cost)
        best = min(map(shortener.tighten, lists), key=cost)

    atoms = shortener.atoms
    return [
        ShortRule([atoms[name].clause(mask) for name, mask in box.items()], label)
        for box, label in best
    ]


def leaves_under(
    model: Model, rules: Sequence[ShortRule], tested: Container[int] = ()
) -> list[list[Rule]]:
    """Return, for each short rule, the tree's own rules whose rows it decides."""
    atoms = atoms_of(model)
    leaves = _Leaves(model, atoms, tested)
    found, remaining = [], leaves.with_rows
    for rule in rules:
        taken = remaining & leaves.index.overlapping(box_of(rule.clauses, atoms))
        found.append([leaves.rules[place] for place in bits(taken)])
        remaining &= ~taken
    return found


def _usual_answers(model: Model) -> list[Answer | None]:
    """Return the class that most training rows get, or those that tie for it."""
    if not (model.classes and model.n_rows):
        return []
    rows: defaultdict[Answer | None, float] = defaultdict(float)
    for rule in model.rules.values():
        rows[rule.label] += 0 if rule.is_fallback else rule.rows
    most = max(rows.values())
    return [label for label in rows if rows[label] == most]


def _box_within(limits: Iterable[_Limit]) -> Box:
    """Return the box that meets all the limits, intersecting those on one column."""
    box: Box = {}
    for name, mask in limits:
        box[name] = box.get(name, mask) & mask
    return box


class _Leaves:
    """The leaves that an input can reach."""

    def __init__(
        self, model: Model, atoms: dict[str, Atoms], tested: Container[int]
    ) -> None:
        self._atoms, boxes = atoms, node_boxes(model.tree, atoms)
        self.rules: list[Rule] = []
        self.boxes: list[Labelled] = []
        self.with_rows = 0
        """Those that had training rows, or have test rows."""
        for leaf in _small_branches_first(model):
            if not all(boxes[leaf].values()):
                continue  # Its path contradicts itself.
            rule = model.rules[leaf]
            if model.nodes[leaf].stats or rule.number in tested:
                self.with_rows |= 1 << len(self.boxes)
            self.rules.append(rule)
            self.boxes.append(Labelled(boxes[leaf], rule.label))
        self.index = BoxIndex([leaf.box for leaf in self.boxes], atoms)
        self.by_label = by_label(self.boxes)

    def not_inside(self, box: Box) -> int:
        """Return the leaves that are not wholly inside the box."""
        found = 0
        for name, mask in box.items():
            found |= self.index.meeting(name, self._atoms[name].all & ~mask)
        return found

    def is_any_cut(self, box: Box, among: int) -> bool:
        """Return whether the box takes just a part of some leaf in `among` that has rows."""
        met = among & self.with_rows & self.index.overlapping(box)
        return bool(met and met & self.not_inside(box))


def _small_branches_first(model: Model) -> Iterator[int]:
    """Yield the leaves, with each split's largest branch last, where it needs no test."""
    sizes = [1] * len(model.nodes)
    for index in reversed(range(1, len(sizes))):
        sizes[model.tree.parents[index]] += sizes[index]
    pending = [0]
    while pending:
        index = pending.pop()
        if children := model.nodes[index].children:
            children.sort(key=sizes.__getitem__)
            pending += reversed(children)
        else:
            yield index


class _Shortener:
    def __init__(self, model: Model, tested: Container[int]) -> None:
        self.atoms = atoms_of(model)
        self.leaves = _Leaves(model, self.atoms, tested)
        self._steps_left = _SEARCH_STEPS
        self._stand_ins = {
            name: self.atoms[name].atom(value)
            for name, value in model.stand_ins.items()
            if isinstance(value, float)
        }

    def orders(self, usual: list[Answer | None]) -> Iterator[list[int]]:
        """Yield orders of the leaves' indices to try.

        First is the tree's own. Then each common label is put last, where ELSE can take it:
        once with the leaves otherwise as they are, and once with the fewest conditions
        first.
        """
        boxes = self.leaves.boxes
        indices = list(range(len(boxes)))
        yield indices

        counts = Counter(leaf.label for leaf in boxes)
        labels = [label for label, _ in counts.most_common(_LABELS_TRIED_LAST)]
        if usual and usual[0] not in labels:
            labels.append(usual[0])
        for last in labels:
            is_last = [leaf.label == last for leaf in boxes]
            yield sorted(indices, key=is_last.__getitem__)
            yield sorted(indices, key=lambda p: (is_last[p], len(boxes[p].box)))

    def cover(self, order: Iterable[int]) -> list[Labelled]:
        """Widen the leaves into rules, in this order, until all that remain have one label.

        A leaf remains until some rule takes all of it. The last rule is the ELSE, with an
        empty box.
        """
        rules, remaining = [], self.leaves.index.all
        for leaf in order:
            if not has_bit(remaining, leaf):
                continue
            box, label = self.leaves.boxes[leaf]
            friends = remaining & self.leaves.by_label[label]
            if friends == remaining:
                break
            box = self._with_fewer_limits(box, friends, remaining)
            box = self._with_more_categories(box, friends, remaining)
            rules.append(Labelled(box, label))
            remaining &= self.leaves.not_inside(box)
        return [*rules, Labelled({}, self.leaves.boxes[lowest(remaining)].label)]

    def _limits(self, box: Box) -> list[_Limit]:
        """Return the box's conditions, with `a < x <= b` as two."""
        found = []
        for name, mask in box.items():
            atoms = self.atoms[name]
            for half in atoms.halves(mask):
                # A missing number is treated as the typical one, so it goes with it.
                has_typical = half & self._stand_ins.get(name, 0)
                found.append((name, half | atoms.missing if has_typical else half))
        return found

    def _with_fewer_limits(self, box: Box, friends: int, remaining: int) -> Box:
        """Drop limits one at a time, while the box meets no rival and cuts no leaf with rows.

        A limit can go if the others let in no forbidden leaf, which is a rival or one
        that they would cut. The others are those kept so far and those not yet tried. A
        backward pass first combines the untried ones, so that each trial takes one step.
        """
        leaves, limits, rivals = self.leaves, self._limits(box), remaining & ~friends
        # For each limit: the leaves that it lets in, and those that it would cut if met.
        let_in = [leaves.index.meeting(name, mask) for name, mask in limits]
        would_cut = [leaves.with_rows & leaves.not_inside({n: m}) for n, m in limits]
        # Those that keep out the fewest rivals are the first to be tried for dropping.
        rivals_let_in = [(met & rivals).bit_count() for met in let_in]
        order = sorted(range(len(limits)), key=rivals_let_in.__getitem__, reverse=True)

        # For each limit: the leaves that all later limits let in, and the forbidden ones.
        by_later_limits = {}
        met, forbidden = remaining, rivals
        for i in reversed(order):
            by_later_limits[i] = met, forbidden
            met, forbidden = met & let_in[i], forbidden | would_cut[i]

        # The same is now gathered for the limits that are kept.
        kept, met, forbidden = [], remaining, 0
        for i in order:
            later_met, later_forbidden = by_later_limits[i]
            met_without_it = met & later_met
            if met_without_it & (forbidden | later_forbidden):
                kept.append(i)
                met, forbidden = met & let_in[i], forbidden | would_cut[i]
        return _box_within(limits[i] for i in sorted(kept))

    def _with_more_categories(self, box: Box, friends: int, remaining: int) -> Box:
        """Add to the box the categories that bring in whole friends and no rival."""
        index = self.leaves.index
        for name, mask in list(box.items()):
            atoms = self.atoms[name]
            if atoms.is_numeric or atoms.count > _MOST_VALUES_WIDENED:
                continue
            in_reach = remaining & index.overlapping(box | {name: atoms.all})
            for atom in bits(atoms.all & ~mask):
                met = in_reach & index.meeting(name, 1 << atom)
                rivals_met = met & ~friends
                if met and not rivals_met:
                    mask |= 1 << atom
            wider = box | {name: mask}
            if wider != box and not self.leaves.is_any_cut(wider, remaining):
                box = wider
        return box

    def tighten(self, rules: list[Labelled]) -> list[Labelled]:
        """Drop every rule and limit that no input needs.

        `cover` keeps a rule clear of a rival until earlier rules have taken all of that
        leaf. This also sees where they have taken just the part that matters.
        """
        before = None
        while rules != before and self._steps_left > 0:
            before = rules
            rules = self._without_needless_limits(self._without_needless_rules(rules))
        return rules

    def _without_needless_rules(self, rules: list[Labelled]) -> list[Labelled]:
        """Drop each rule whose inputs would get the same label from later rules.

        The later rules that overlap it are its heirs. It also stays if they would cut a
        leaf with rows. `remaining` is the leaves with rows that no kept rule has taken so
        far.
        """
        index = BoxIndex([rule.box for rule in rules], self.atoms)
        kept, rules_by_label = index.all, by_label(rules)
        remaining = self.leaves.with_rows
        for position, (box, label) in enumerate(rules[:-1]):
            others = kept & ~(1 << position)
            later = index.all & ~bits_below(position + 1)
            heirs = (rules[heir].box for heir in bits(later & index.overlapping(box)))
            taken = remaining & self.leaves.index.overlapping(box)
            later_rivals = later & ~rules_by_label[label]
            changes_a_label = self._may_reach(index.carve(box, others), later_rivals)
            if changes_a_label or self._would_cut(heirs, taken):
                remaining &= ~taken
            else:
                kept = others
        return [rules[position] for position in bits(kept)]

    def _would_cut(self, boxes: Iterable[Box], leaves: int) -> bool:
        """Return whether the boxes, in their order, would part the rows of any of the leaves."""
        for box in boxes:
            if self.leaves.is_any_cut(box, leaves):
                return True
            leaves &= ~self.leaves.index.overlapping(box)
        return False

    def _without_needless_limits(self, rules: list[Labelled]) -> list[Labelled]:
        """Drop each limit that keeps out only friends, or what earlier rules have taken."""
        # The leaves follow the rules in this index, to answer for all that earlier rules miss.
        index = BoxIndex([own.box for own in rules + self.leaves.boxes], self.atoms)
        tightened, remaining = [], self.leaves.with_rows
        for position, (box, label) in enumerate(rules):
            rival_leaves = self.leaves.index.all & ~self.leaves.by_label[label]
            rivals = rival_leaves << len(rules)  # As numbered in `index`.
            earlier_rules = bits_below(position)
            limits = self._limits(box)
            for limit in list(limits):
                fewer = [other for other in limits if other != limit]
                wider = _box_within(fewer)
                if self._steps_left <= 0 or self.leaves.is_any_cut(wider, remaining):
                    continue
                parts = index.carve(wider, earlier_rules | rivals)
                if not self._may_reach(parts, rivals):
                    limits = fewer

            tightened.append(Labelled(_box_within(limits), label))
            remaining &= ~self.leaves.index.overlapping(tightened[-1].box)
            if not limits:
                break  # It takes all that is left.
        return tightened

    def _may_reach(self, parts: Iterator[tuple[Box, int]], rivals: int) -> bool:
        """Return whether a rival takes any of the parts, or the search is out of steps.

        Each part comes with the index of the box that takes it, and uses up one step.
        """
        if self._steps_left <= 0:
            return True
        for _, taker in parts:
            self._steps_left -= 1
            if has_bit(rivals, taker) or self._steps_left <= 0:
                return True
        return False
