"""The tree as an ordered list of short rules, with the same answer for every input.

A rule may drop a condition when all that it would newly catch has its own label or is
caught by an earlier rule.
"""

from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from id3gen.lower.boxes import (
    Box,
    BoxIndex,
    Labelled,
    atoms_of,
    bits,
    by_label,
    leaf_boxes,
    lowest,
)
from id3gen.lower.paths import Clause
from id3gen.model.objectives import Answer
from id3gen.model.tree import Model

# Proving that nothing more can go is a search that can take exponential time. Past this
# many steps the list stays right, but may keep a condition that it could do without.
_SEARCH_STEPS = 40_000
# Smaller trees are tried in several orders.
_SMALL_TREE = 1_500
_ORDERS = 4
_WIDENED_VALUES = 64
_COVER_CHECKS = 256


class ShortRule(NamedTuple):
    clauses: list[Clause]
    """Empty in the last rule, which takes all that is left."""
    label: Answer | None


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


def _length(rules: list[Labelled]) -> tuple[int, int]:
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
        self.leaves = leaf_boxes(model, self.atoms, _small_branches_first(model))
        self.index = BoxIndex([leaf.box for leaf in self.leaves], self.atoms)
        self.labelled = by_label(self.leaves)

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
                self._fewest(box, remaining ^ friends), friends, remaining
            )
            rules.append(Labelled(box, label))
            remaining ^= 1 << place
            for friend in islice(
                bits(remaining & self.index.overlapping(box)), _COVER_CHECKS
            ):
                inner = self.leaves[friend].box
                if all(
                    not inner.get(n, self.atoms[n].all) & ~m for n, m in box.items()
                ):
                    remaining ^= 1 << friend
        return [*rules, Labelled({}, self.leaves[lowest(remaining)].label)]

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
            if atoms.is_ordered or atoms.count > _WIDENED_VALUES:
                continue
            rest = remaining & self.index.overlapping(box | {name: atoms.all})
            for atom in bits(atoms.all ^ mask):
                met = rest & self.index.meeting(name, 1 << atom)
                if met and met & friends == met:
                    box[name] |= 1 << atom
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
        for place, (box, label) in enumerate(rules[:-1]):
            later_rivals = (index.all ^ labelled[label]) >> place << place
            if not self._may_reach(index.carve(box, kept ^ 1 << place), later_rivals):
                kept ^= 1 << place
        return [rule for place, rule in enumerate(rules) if kept >> place & 1]

    def _without_needless_conditions(self, rules: list[Labelled]) -> list[Labelled]:
        # The leaves follow the rules here, to answer for all that earlier rules miss.
        index = BoxIndex([rule.box for rule in rules + self.leaves], self.atoms)
        tightened = []
        for place, (box, label) in enumerate(rules):
            conditions = self._conditions(box)
            rivals = (self.index.all ^ self.labelled[label]) << len(rules)
            for condition in list(conditions):
                fewer = [other for other in conditions if other != condition]
                parts = index.carve(_box(fewer), rivals | (1 << place) - 1)
                if not self._may_reach(parts, rivals):
                    conditions = fewer
            tightened.append(Labelled(_box(conditions), label))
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
