"""The tree as an ordered list of short rules, with the same answer for every input.

A rule may drop a condition when all that it would newly catch has its own label or is
caught by an earlier rule. A leaf that had training rows stays whole under one rule, so
that each rule's counts are exactly those of its leaves.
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
    box_of,
    by_label,
    lowest,
    node_boxes,
)
from id3gen.model.conditions import Condition
from id3gen.model.model import Model, Rule
from id3gen.model.objectives import Answer

# Proving that nothing more can go is a search that can take exponential time. Past this
# many steps the list stays right, but may keep a condition that it could do without.
_SEARCH_STEPS = 40_000
# Smaller trees are tried in several orders.
_SMALL_TREE = 1_500
_ORDERS = 4
_WIDENED_VALUES = 64
# Readers look for answers, so a rule that gives none counts as this many more conditions.
_COST_OF_A_GAP = 2


class ShortRule(NamedTuple):
    clauses: list[Condition]
    """Empty in the last rule, which takes all that is left."""
    label: Answer | None


def shorten(model: Model, tested: Container[int] = ()) -> list[ShortRule]:
    """`tested` has the numbers of the rules that took test rows, which stay whole too."""
    search, usual = _Search(model, tested), _usual_answers(model)
    lists = [search.cover(order) for order in search.orders(usual)]

    def rank(rules: list[Labelled]) -> tuple[object, ...]:
        *first, last = (rule.label for rule in rules)
        hides_rare = usual and last is not None and (last not in usual or last in first)
        return bool(hides_rare), _length(rules)

    best = min(map(search.tighten, sorted(lists, key=rank)), key=rank)
    return [
        ShortRule(
            [search.atoms[name].clause(mask) for name, mask in box.items()], label
        )
        for box, label in best
    ]


def leaves_under(
    model: Model, rules: Sequence[ShortRule], tested: Container[int] = ()
) -> list[list[Rule]]:
    """For each short rule, the tree's own rules whose training rows it decides."""
    atoms = atoms_of(model)
    leaves = _Leaves(model, atoms, tested)
    found, remaining = [], leaves.counted
    for clauses, _ in rules:
        taken = remaining & leaves.index.overlapping(box_of(clauses, atoms))
        found.append([leaves.rules[place] for place in bits(taken)])
        remaining ^= taken
    return found


def _usual_answers(model: Model) -> list[Answer | None]:
    """The classes given to most rows. One goes under ELSE, since readers ask about the rest."""
    rows: defaultdict[Answer | None, float] = defaultdict(float)
    for rule in model.rules.values() if model.classes else ():
        rows[rule.label] += 0 if rule.is_fallback else rule.rows
    most = max(rows.values(), default=0)
    return [label for label in rows if rows[label] == most > 0]


def _length(rules: list[Labelled]) -> tuple[int, int]:
    gaps = sum(rule.label is None for rule in rules[:-1])
    return sum(len(rule.box) for rule in rules) + _COST_OF_A_GAP * gaps, len(rules)


def _box(conditions: list[tuple[str, int]]) -> Box:
    box: Box = {}
    for name, mask in conditions:
        box[name] = box.get(name, mask) & mask
    return box


class _Leaves:
    """The leaves that an input can reach. A set of them is a bit mask."""

    def __init__(
        self, model: Model, atoms: dict[str, Atoms], tested: Container[int]
    ) -> None:
        self._atoms, boxes = atoms, node_boxes(model.tree, atoms)
        self.rules: list[Rule] = []
        self.boxes: list[Labelled] = []
        self.counted = 0
        """Those that had training rows, or have test rows."""
        for leaf in _small_branches_first(model):
            if all((box := boxes[leaf]).values()):
                has_rows = model.nodes[leaf].stats or model.nodes[leaf].rule in tested
                self.counted |= bool(has_rows) << len(self.boxes)
                self.rules.append(model.rules[leaf])
                self.boxes.append(Labelled(box, model.rules[leaf].label))
        self.index = BoxIndex([leaf.box for leaf in self.boxes], atoms)
        self.labelled = by_label(self.boxes)

    def beyond(self, box: Box) -> int:
        """Those that are not wholly inside the box."""
        found = 0
        for name, mask in box.items():
            found |= self.index.meeting(name, self._atoms[name].all ^ mask)
        return found

    def cut(self, box: Box, among: int) -> bool:
        """Whether the box takes just a part of any of these leaves that had rows."""
        met = among & self.counted & self.index.overlapping(box)
        return bool(met and met & self.beyond(box))


def _small_branches_first(model: Model) -> Iterator[int]:
    """The leaves, in the order in which each needs fewest of the tests above it."""
    sizes = [1] * len(model.nodes)
    for index in reversed(range(1, len(sizes))):
        sizes[model.tree.parents[index]] += sizes[index]
    pending = [0]
    while pending:
        node = model.nodes[index := pending.pop()]
        if node.column is None:
            yield index
        pending += sorted(node.children, key=sizes.__getitem__)[::-1]


class _Search:
    def __init__(self, model: Model, tested: Container[int]) -> None:
        self.atoms = atoms_of(model)
        self.steps_left = _SEARCH_STEPS
        self.tree = _Leaves(model, self.atoms, tested)
        self.leaves, self.index = self.tree.boxes, self.tree.index
        self.labelled = self.tree.labelled
        self.stand_ins = {
            name: self.atoms[name].atom(value)
            for name, value in model.stand_ins.items()
            if isinstance(value, float)
        }

    def orders(self, usual: list[Answer | None]) -> Iterator[list[int]]:
        """Ways to take the leaves: as the tree has them, or with one label left for last."""
        places = range(len(self.leaves))
        yield list(places)
        if len(places) <= _SMALL_TREE:
            counts = Counter(leaf.label for leaf in self.leaves)
            lasts = [label for label, _ in counts.most_common(_ORDERS)]
            for last in dict.fromkeys(lasts + usual[:1]):
                is_last = [leaf.label == last for leaf in self.leaves]
                yield sorted(places, key=is_last.__getitem__)
                yield sorted(
                    places, key=lambda p: (is_last[p], len(self.leaves[p].box))
                )

    def cover(self, order: list[int]) -> list[Labelled]:
        """Widen leaves into rules until all that remain have one label."""
        rules, remaining = [], self.index.all
        for place in order:
            if not remaining >> place & 1:
                continue
            box, label = self.leaves[place]
            friends = remaining & self.labelled[label]
            if friends == remaining:
                break
            box = self._widened(
                self._fewest(box, friends, remaining), friends, remaining
            )
            rules.append(Labelled(box, label))
            remaining &= self.tree.beyond(box)
        return [*rules, Labelled({}, self.leaves[lowest(remaining)].label)]

    def _conditions(self, box: Box) -> list[tuple[str, int]]:
        found = []
        for name, mask in box.items():
            atoms = self.atoms[name]
            for half in atoms.halves(mask):
                # Missing values stay with their stand-in, as they do in every leaf.
                has_stand_in = half & self.stand_ins.get(name, 0)
                found.append((name, half | atoms.missing if has_stand_in else half))
        return found

    def _fewest(self, box: Box, friends: int, remaining: int) -> Box:
        """Few of the box's conditions that keep out every rival leaf, and cut no friend."""
        conditions, rivals = self._conditions(box), remaining ^ friends
        let_in = [self.index.meeting(*condition) for condition in conditions]
        beyond = [self.tree.counted & self.tree.beyond(dict([c])) for c in conditions]
        # Conditions that keep out least are the first to be tried for dropping.
        order = sorted(
            range(len(let_in)), key=lambda i: -(let_in[i] & rivals).bit_count()
        )
        after = [(remaining, rivals)]
        for i in reversed(order):
            met, barred = after[-1]
            after.append((met & let_in[i], barred | beyond[i]))
        kept, met, barred = [], remaining, 0
        for i, (also_met, also_barred) in zip(order, reversed(after[:-1])):
            if met & also_met & (barred | also_barred):
                kept.append(i)
                met, barred = met & let_in[i], barred | beyond[i]
        return _box([conditions[i] for i in sorted(kept)])

    def _widened(self, box: Box, friends: int, remaining: int) -> Box:
        """The box with the further categories that bring in whole friends and no rival."""
        for name, mask in list(box.items()):
            atoms = self.atoms[name]
            if atoms.is_numeric or atoms.count > _WIDENED_VALUES:
                continue
            rest = remaining & self.index.overlapping(box | {name: atoms.all})
            for atom in bits(atoms.all ^ mask):
                met = rest & self.index.meeting(name, 1 << atom)
                if met and met & friends == met:
                    mask |= 1 << atom
            if mask != box[name] and not self.tree.cut(box | {name: mask}, remaining):
                box = box | {name: mask}
        return box

    def tighten(self, rules: list[Labelled]) -> list[Labelled]:
        """Drop every rule and condition that no input needs, counting partial overlaps."""
        before = None
        while rules != before and self.steps_left > 0:
            before = rules
            rules = self._without_needless_conditions(
                self._without_needless_rules(rules)
            )
        return rules

    def _without_needless_rules(self, rules: list[Labelled]) -> list[Labelled]:
        index = BoxIndex([rule.box for rule in rules], self.atoms)
        kept, labelled = index.all, by_label(rules)
        remaining = self.tree.counted
        for place, (box, label) in enumerate(rules[:-1]):
            later_rivals = (index.all ^ labelled[label]) >> place << place
            taken = remaining & self.index.overlapping(box)
            later = bits(index.overlapping(box) >> place + 1 << place + 1)
            if self._may_reach(
                index.carve(box, kept ^ 1 << place), later_rivals
            ) or self._any_cut((rules[other].box for other in later), taken):
                remaining ^= taken
            else:
                kept ^= 1 << place
        return [rule for place, rule in enumerate(rules) if kept >> place & 1]

    def _any_cut(self, boxes: Iterable[Box], leaves: int) -> bool:
        """Whether the boxes, in their order, would part the rows of any of the leaves."""
        for box in boxes:
            if self.tree.cut(box, leaves):
                return True
            leaves &= ~self.index.overlapping(box)
        return False

    def _without_needless_conditions(self, rules: list[Labelled]) -> list[Labelled]:
        # The leaves follow the rules here, to answer for all that earlier rules miss.
        index = BoxIndex([rule.box for rule in rules + self.leaves], self.atoms)
        tightened, remaining = [], self.tree.counted
        for place, (box, label) in enumerate(rules):
            conditions = self._conditions(box)
            rivals = (self.index.all ^ self.labelled[label]) << len(rules)
            for condition in list(conditions):
                fewer = [other for other in conditions if other != condition]
                parts = index.carve(_box(fewer), rivals | (1 << place) - 1)
                if self.steps_left <= 0 or self.tree.cut(_box(fewer), remaining):
                    continue
                if not self._may_reach(parts, rivals):
                    conditions = fewer
            tightened.append(Labelled(_box(conditions), label))
            remaining &= ~self.index.overlapping(tightened[-1].box)
            if not conditions:
                break
        return tightened

    def _may_reach(self, parts: Iterator[tuple[Box, int]], rivals: int) -> bool:
        """Whether a rival takes any of the parts, or the search has run out of steps."""
        if self.steps_left <= 0:
            return True
        for _, taker in parts:
            self.steps_left -= 1
            if rivals >> taker & 1 or self.steps_left <= 0:
                return True
        return False
