"""Finding the inputs at which a row would show that generated code has a wrong test.

A wrong test shows only if its two sides answer differently. So each value that is tried
at a test goes into a *sensitive* box: one whose other columns make the answer depend on
that test. For `age <= 30` above `plan = pro`, that may be the box in which plan is `pro`.

An *atom* is one of a column's categories, or its numbers between two neighbouring
thresholds (*edges*), or its missing value. A *mask* has a bit for each atom, and a *box*
is a dict of masks by column. A `Probe` is a box to make a row in, perhaps with values to
try in one column. A set of rules is an integer with a bit for each.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice

from id3gen.lower.boxes import (
    Atoms,
    Box,
    BoxIndex,
    OutOfSteps,
    bits,
    bits_below,
    box_of,
    lowest,
)
from id3gen.lower.paths import branch_clauses
from id3gen.lower.sampling import Probe, Sampler
from id3gen.model.conditions import Condition
from id3gen.model.objectives import Answer
from id3gen.model.parts import DecisionTree, Part, RuleList

# Two large subtrees that always agree would otherwise be compared leaf by leaf, and a
# deep tree walked to its end from every split. The steps are shared among the nodes.
_SEARCH_STEPS = 1_000_000
_LEAST_STEPS = 40
# Earlier rules may cut a rule into very many pieces, of which so many are searched.
_SEARCHED_PIECES = 8


def prober_of(sampler: Sampler, part: Part) -> "TreeProber | ListProber":
    if isinstance(part, RuleList):
        answers = [node.answer for node in part.nodes]
        return ListProber(sampler, zip([*part.conditions, ()], answers))
    return TreeProber(sampler, part)


class TreeProber:
    """Finds the probes of one tree."""

    def __init__(self, sampler: Sampler, tree: DecisionTree) -> None:
        self._sampler = sampler
        self._nodes = tree.nodes
        self._children: dict[int, list[tuple[int, int]]] = {}
        """Each split's children, each with the mask of the atoms that lead to it."""
        for index, node in enumerate(tree.nodes):
            if node.column is not None:
                atoms = sampler.atoms[node.column.name]
                self._children[index] = [
                    (child, atoms.mask(clause))
                    for child, clause in branch_clauses(node).items()
                ]

    def probes(self, only_thresholds: bool = False) -> Iterator[Probe]:
        """Yield a probe for each leaf, and for each two values that a test could confuse."""
        all_nodes = sum(len(part.nodes) for part in self._sampler.model.parts)
        steps = max(_SEARCH_STEPS // all_nodes, _LEAST_STEPS)

        for index, box in self._descend(0, {}):
            column = self._nodes[index].column
            if column is None:
                yield Probe(box)
                continue
            name, atoms = column.name, self._sampler.atoms[column.name]
            present = box.get(name, atoms.all) & ~atoms.missing
            masks = [m & present for _, m in self._children[index] if m & present]

            if atoms.is_numeric:
                # Try both sides of the threshold above each branch but the last.
                for mask in masks[:-1]:
                    edge = mask.bit_length()  # It parts the atoms edge - 1 and edge.
                    sides = {name: 1 << (edge - 1)}, {name: 1 << edge}
                    sensitive = self._sensitive_box(index, box, *sides, steps)
                    yield Probe(sensitive, name, self._sampler.beside(name, edge))
            if not only_thresholds:
                # Try each branch's values against a missing value.
                for atom in _atoms_to_tell_from_missing(atoms, masks):
                    sides = {name: 1 << atom}, {name: atoms.missing}
                    sensitive = self._sensitive_box(index, box, *sides, steps)
                    value = self._sampler.values[name][atom]
                    yield Probe(sensitive, name, [value, None])

    def quick_probes(self, only_thresholds: bool = False) -> Iterator[Probe]:
        """Yield each leaf and each split's edges, with no search for a sensitive box.

        That is enough in a sum, where any wrong turn changes the score.
        """
        sampler = self._sampler
        values_at = sampler.threshold_values if only_thresholds else sampler.edge_values
        for index, box in self._descend(0, {}):
            column = self._nodes[index].column
            if column is None:
                yield Probe(box)
                continue
            name = column.name
            value_by_atom = {
                atom: value
                for _, mask in self._children[index]
                for atom, value in values_at(name, mask)
            }
            for atom, value in value_by_atom.items():
                if name not in box or atom & box[name]:
                    yield Probe(box | {name: atom}, name, [value])

    def _descend(self, index: int, box: Box) -> Iterator[tuple[int, Box]]:
        """Yield each node from `index` down that the box reaches, and the box narrowed."""
        pending = [(index, box)]
        while pending:
            index, box = pending.pop()
            yield index, box
            column = self._nodes[index].column
            if column is None:
                continue
            for child, mask in reversed(self._children[index]):
                mask &= box.get(column.name, mask)
                if mask:
                    pending.append((child, box | {column.name: mask}))

    def _sensitive_box(
        self, index: int, box: Box, one_side: Box, other_side: Box, steps: int
    ) -> Box:
        """Return a part of the box in which two sides of a split answer differently.

        For each leaf that one side reaches, it looks for a leaf with another answer that
        the same inputs reach from the other side. After `steps` nodes, it returns the box.
        """
        for leaf, part in self._descend(index, box | one_side):
            steps -= 1
            if steps <= 0:
                break
            is_split = leaf in self._children
            if is_split:
                continue
            for other, smaller in self._descend(index, part | other_side):
                is_leaf = other not in self._children
                if is_leaf and self._nodes[other].answer != self._nodes[leaf].answer:
                    return smaller
                steps -= 1
                if steps <= 0:
                    return box
        return box


def _atoms_to_tell_from_missing(atoms: Atoms, masks: list[int]) -> Iterable[int]:
    """Return the atoms to try: every category in the masks, or each range's two ends."""
    if not atoms.is_numeric:
        return bits(sum(masks))
    firsts = {lowest(mask) for mask in masks}
    lasts = {mask.bit_length() - 1 for mask in masks}
    return sorted(firsts | lasts)


class ListProber:
    """Finds the probes of a list of rules, of which the first that fits decides."""

    def __init__(
        self,
        sampler: Sampler,
        rules: Iterable[tuple[Sequence[Condition], Answer | None]],
    ) -> None:
        self._sampler = sampler
        self._boxes: list[Box] = []
        self._answers: list[Answer | None] = []
        for conditions, answer in rules:
            self._boxes.append(box_of(conditions, sampler.atoms))
            self._answers.append(answer)
        self._index = BoxIndex(self._boxes, sampler.atoms)

    def probes(self, only_thresholds: bool = False, every: int = 1) -> Iterator[Probe]:
        """Yield a probe where each rule decides, and probes on both sides of its conditions.

        With `every=3`, only every third rule gets the second kind. With `only_thresholds`,
        which is for people to read, only numbers are varied and few cells are missing.
        """
        sampler = self._sampler
        values_at = sampler.threshold_values if only_thresholds else sampler.edge_values
        find = self._sensitive_full_box if only_thresholds else self._sensitive_box
        for rule, box in enumerate(self._boxes):
            inside = find(box, rule)
            if inside is not None:
                yield Probe(inside)
            if rule % every:
                continue
            for name, mask in box.items():
                for atom, value in values_at(name, mask):
                    if sensitive := find(box | {name: atom}, rule):
                        yield Probe(sensitive, name, [value])

    quick_probes = probes

    def _sensitive_full_box(self, box: Box, rule: int) -> Box | None:
        """Return a sensitive box for a rule, if possible one in which no value is missing."""
        full = dict(self._sampler.present)
        for name, mask in box.items():
            full[name] = (mask & full[name]) or mask
        return self._sensitive_box(full, rule) or self._sensitive_box(box, rule)

    def _sensitive_box(self, box: Box, rule: int) -> Box | None:
        """Return a part of the box that no earlier rule takes, or None if there is none.

        It is best if the next rule that fits there has another answer, since a row then
        shows whether this rule took it.
        """
        earlier = bits_below(rule)
        later = self._index.all & ~bits_below(rule + 1)
        piece = None
        with suppress(OutOfSteps):
            for piece in islice(self._index.uncovered(box, earlier), _SEARCHED_PIECES):
                # Each part comes with the first later rule that would take it.
                parts = self._index.carve(piece, later)
                for part, taker in islice(parts, _LEAST_STEPS):
                    if self._answers[taker] != self._answers[rule]:
                        return part
        return piece
