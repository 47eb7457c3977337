"""The tree as an ordered list of short rules, with the same answer for every input.

A rule may drop a condition when all that it would newly catch has its own label or is
caught by an earlier rule.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

from id3gen.lower.boxes import Box, BoxIndex, atoms_of, bits, lowest
from id3gen.lower.paths import Clause, paths
from id3gen.model.tree import Label, Model

# Proving that nothing more can go is a search that can take exponential time. Past this
# many steps the list stays right, but may keep a condition that it could do without.
_SEARCH_STEPS = 60_000
# Smaller trees are tried in several orders.
_SMALL_TREE = 1_500
_ORDERS = 4
_WIDENED_VALUES = 64
_COVER_CHECKS = 256


class ShortRule(NamedTuple):
    clauses: list[Clause]
    """Empty in the last rule, which takes all that is left."""
    label: Label


class _Rule(NamedTuple):
    box: Box
    label: Label


def shorten(model: Model) -> list[ShortRule]:
    search = _Search(model)
    lists = [search.cover(order) for order in search.orders()]
    lists.sort(key=_length)
    best = min((search.tighten(rules) for rules in lists), key=_length)
    return [
        ShortRule(
            [search.atoms[name].clause(mask) for name, mask in box.items()], label
        )
        for box, label in best
    ]


def _length(rules: list[_Rule]) -> tuple[int, int]:
    return sum(len(rule.box) for rule in rules), len(rules)


def _box(conditions: list[tuple[str, int]]) -> Box:
    box: Box = {}
    for name, mask in conditions:
        box[name] = box.get(name, mask) & mask
    return box


class _Search:
    def __init__(self, model: Model) -> None:
        self.atoms = atoms_of(model)
        self.steps_left = _SEARCH_STEPS
        clauses = paths(model)
        self.leaves: list[_Rule] = []
        for leaf in _small_branches_first(model):
            masks = {n: self.atoms[n].mask(c) for n, c in clauses[leaf].items()}
            if all(masks.values()):
                self.leaves.append(_Rule(masks, model.rules[leaf].label))
        self.index = BoxIndex([leaf.box for leaf in self.leaves], self.atoms)
        self.labelled: defaultdict[Label, int] = defaultdict(int)
        for place, (_, label) in enumerate(self.leaves):
            self.labelled[label] |= 1 << place

    def orders(self) -> Iterator[list[int]]:
        """Ways to take the leaves: as the tree has them, or with one label left for last."""
        places = range(len(self.leaves))
        yield list(places)
        if len(places) <= _SMALL_TREE:
            counts = Counter(leaf.label for leaf in self.leaves)
            for last, _ in counts.most_common(_ORDERS):
                is_last = [leaf.label == last for leaf in self.leaves]
                yield sorted(places, key=is_last.__getitem__)
                yield sorted(
                    places, key=lambda p: (is_last[p], len(self.leaves[p].box))
                )

    def cover(self, order: list[int]) -> list[_Rule]:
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
                self._fewest(box, remaining ^ friends), friends, remaining
            )
            rules.append(_Rule(box, label))
            remaining ^= 1 << place
            for friend in islice(
                bits(remaining & self.index.overlapping(box)), _COVER_CHECKS
            ):
                inner = self.leaves[friend].box
                if all(
                    not inner.get(n, self.atoms[n].all) & ~m for n, m in box.items()
                ):
                    remaining ^= 1 << friend
        return [*rules, _Rule({}, self.leaves[lowest(remaining)].label)]

    def _conditions(self, box: Box) -> list[tuple[str, int]]:
        return [
            (n, half) for n, mask in box.items() for half in self.atoms[n].halves(mask)
        ]

    def _fewest(self, box: Box, rivals: int) -> Box:
        """Few of the box's conditions that still keep out every rival leaf."""
        conditions = self._conditions(box)
        let_in = [self.index.meeting(*condition) for condition in conditions]
        # Conditions that keep out least are the first to be tried for dropping.
        order = sorted(
            range(len(let_in)), key=lambda i: -(let_in[i] & rivals).bit_count()
        )
        after = [rivals]
        for i in reversed(order):
            after.append(after[-1] & let_in[i])
        kept, passing = [], rivals
        for i, others in zip(order, reversed(after[:-1])):
            if passing & others:
                kept.append(i)
                passing &= let_in[i]
        return _box([conditions[i] for i in sorted(kept)])

    def _widened(self, box: Box, friends: int, remaining: int) -> Box:
        """The box with each further category that brings in friends and no rival."""
        for name, mask in box.items():
            atoms = self.atoms[name]
            if atoms.is_number or atoms.count > _WIDENED_VALUES:
                continue
            rest = remaining & self.index.overlapping(box | {name: atoms.all})
            for atom in bits(atoms.all ^ mask):
                met = rest & self.index.meeting(name, 1 << atom)
                if met and met & friends == met:
                    box[name] |= 1 << atom
        return box

    def tighten(self, rules: list[_Rule]) -> list[_Rule]:
        """Drop every rule and condition that no input needs, counting partial overlaps."""
        before = None
        while rules != before and self.steps_left > 0:
            before = rules
            rules = self._without_needless_conditions(
                self._without_needless_rules(rules)
            )
        return rules

    def _without_needless_rules(self, rules: list[_Rule]) -> list[_Rule]:
        index = BoxIndex([rule.box for rule in rules], self.atoms)
        kept = index.all
        for place, (box, label) in enumerate(rules[:-1]):

            def is_wrong(taker: int, place: int = place, label: Label = label) -> bool:
                return taker > place and rules[taker].label != label

            if not self._reaches(box, rules, index, kept ^ 1 << place, is_wrong):
                kept ^= 1 << place
        return [rule for place, rule in enumerate(rules) if kept >> place & 1]

    def _without_needless_conditions(self, rules: list[_Rule]) -> list[_Rule]:
        # The leaves follow the rules here, to answer for all that earlier rules miss.
        everything = rules + self.leaves
        index = BoxIndex([rule.box for rule in everything], self.atoms)
        leaves = self.index.all << len(rules)
        tightened = []
        for place, (box, label) in enumerate(rules):

            def is_wrong(taker: int, label: Label = label) -> bool:
                return taker >= len(rules) and everything[taker].label != label

            conditions = self._conditions(box)
            rivals = leaves ^ self.labelled[label] << len(rules)
            for condition in list(conditions):
                fewer = [other for other in conditions if other != condition]
                if not self._reaches(
                    _box(fewer), everything, index, rivals | (1 << place) - 1, is_wrong
                ):
                    conditions = fewer
            tightened.append(_Rule(_box(conditions), label))
            if not conditions:
                break
        return tightened

    def _reaches(
        self,
        box: Box,
        rules: list[_Rule],
        index: BoxIndex,
        active: int,
        is_wrong: Callable[[int], bool],
    ) -> bool:
        """Whether some input in the box may be taken first by a wrong rule."""
        pending = [box]
        while pending:
            self.steps_left -= 1
            if self.steps_left <= 0:
                return True
            part = pending.pop()
            if not (takers := active & index.overlapping(part)):
                continue
            if is_wrong(first := lowest(takers)):
                return True
            for name, taken in rules[first].box.items():
                mask = part.get(name, self.atoms[name].all)
                pending += (
                    part | {name: m} for m in self.atoms[name].outside(mask, taken)
                )
                part = part | {name: mask & taken}
        return False


def _small_branches_first(model: Model) -> Iterator[int]:
    """The leaves, in the order in which each needs fewest of the tests above it."""
    sizes = [1] * len(model.nodes)
    for index in reversed(range(1, len(sizes))):
        sizes[model.parents[index]] += sizes[index]
    pending = [0]
    while pending:
        node = model.nodes[index := pending.pop()]
        if node.column is None:
            yield index
        pending += sorted(node.children, key=sizes.__getitem__)[::-1]
