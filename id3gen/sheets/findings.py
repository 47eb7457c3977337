"""A sheet's faults: rows that never apply, rows that overlap, and gaps.

A rule is *dead* if earlier rules take all of its inputs. A *gap* is a set of inputs that
no rule takes. The search uses the terms of `lower/boxes.py`:

- An *atom* is a class of a column's values that no rule tells apart: one category, or
  the numbers between two neighbouring limits. A *mask* has a bit for each atom.
- A *box* is a set of inputs, such as a rule's. It maps columns to masks, and takes any
  value of a column that it leaves out. `shared` intersects two boxes.
- A rule is known by its index, and a set of rules is a bit mask too. `bits` gives a
  mask's members, `lowest` its first, and `bits_below(n)` is the set of all before n.
- `uncovered(box, rules)` gives the pieces of a box that none of those rules takes. It
  raises `OutOfSteps` if that takes too long.

Notes name a rule by its row in the sheet, and never by its index.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from functools import cached_property
from itertools import islice, pairwise

from id3gen.errors import Id3genError, counted, listed
from id3gen.lower.boxes import (
    Atoms,
    Box,
    BoxIndex,
    Labelled,
    OutOfSteps,
    atoms_of,
    bits,
    bits_below,
    by_label,
    has_bit,
    lowest,
    node_boxes,
    shared,
)
from id3gen.model.categories import Boolean
from id3gen.model.column import BLANK, Comparison, Interval
from id3gen.model.model import Model
from id3gen.targets.text.wording import Phrasing

# A sheet's owner mends the first few faults, and then runs again.
_MOST_OF_A_KIND = 10
# Most pairs of rows that overlap are hidden by an earlier row, and each takes a search.
_PAIRS_TRIED = 200
# The search gives a gap in pieces. So many are joined, where they fit together.
_PIECES_JOINED = 60


class Findings:
    """Finds the faults of a model that has a rule for every row, even for dead ones."""

    def __init__(self, model: Model) -> None:
        self._atoms = atoms_of(model)
        # The list's last node is its default, which is no rule.
        self._leaves, self._default = model.part.nodes[:-1], model.part.nodes[-1]
        self._boxes = node_boxes(model.part, self._atoms)[:-1]
        self._index = BoxIndex(self._boxes, self._atoms)
        self._columns = {
            name: _ColumnValues(atoms, self._boxes, self._index)
            for name, atoms in self._atoms.items()
        }
        self._ordinary = {name: own.ordinary for name, own in self._columns.items()}
        """The box of the inputs whose values are all `ordinary`: see `_ColumnValues`."""
        answers = (leaf.answer for leaf in self._leaves)
        self._rules_with_answer = by_label(list(map(Labelled, self._boxes, answers)))
        self._unfinished_searches: dict[str, None] = {}
        """What each search that ran out of steps was for, as an ordered set."""

    def notes(self, policy: str) -> list[str]:
        """Return a note on each fault that matters under this hit policy."""
        notes: list[str] = []
        if policy != "sum":
            dead = map(self._dead_row_note, bits(self._dead))
            notes += capped(dead, self._dead.bit_count(), "dead row", _MOST_OF_A_KIND)
        if policy == "first":
            notes += self._overlap_notes()
        if self._default.answer is None:
            notes += self._gap_notes()
        notes += self._between_bands_notes()
        if self._default.answer is None:
            notes += self._unwritten_notes()
        if self._unfinished_searches:
            notes.append(
                f"The search for {' and '.join(self._unfinished_searches)} stopped early,"
                " since so many rows cut into each other. There may be more."
            )
        return notes

    def has_gaps(self) -> bool:
        """Whether some input may fit no rule."""
        try:
            return next(self._index.uncovered({}, self._index.all), None) is not None
        except OutOfSteps:
            return True

    def is_dead(self, rule: int) -> bool:
        """Whether earlier rules take every input of the rule with this index."""
        return has_bit(self._dead, rule)

    def refuse_backwards(self, name: str) -> None:
        """Refuse a sheet in which half of the rules are dead.

        Its author expected the closest fit to win, and not the first.
        """
        n_dead = self._dead.bit_count()
        n_with_conditions = sum(1 for box in self._boxes if box)
        if n_dead >= max(n_with_conditions / 2, 2):
            raise Id3genError(
                f"{name}: {self._dead_row_note(lowest(self._dead))} {n_dead:,} rows are"
                " like that, since the first row that fits wins. Put the strictest rows"
                " first, or delete those."
            )

    def refuse_overlaps(self, name: str, policy: str) -> None:
        """Refuse rows that overlap, which the policy `any` allows only if they agree."""
        for rule, leaf in enumerate(self._leaves):
            rivals = self._later_overlapping(rule)
            if policy == "any":
                rivals &= ~self._rules_with_answer[leaf.answer]
            if rivals:
                rival = lowest(rivals)
                example = self._example(shared(self._boxes[rule], self._boxes[rival]))
                how = " with different results" if policy == "any" else ""
                raise Id3genError(
                    f"{name} has the hit policy {policy}, but rows {self._row(rule)} and"
                    f" {self._row(rival)} overlap{how}, as when {example}. Part them, or"
                    " make the policy first."
                )

    def _row(self, rule: int) -> int | None:
        return self._leaves[rule].source_row

    @cached_property
    def _overlapping(self) -> list[int]:
        """For each rule, the rules that share an input with it, itself among them."""
        return [self._index.overlapping(box) for box in self._boxes]

    def _later_overlapping(self, rule: int) -> int:
        return self._overlapping[rule] & ~bits_below(rule + 1)

    def _uncovered_piece(self, box: Box, rules: int, search: str) -> Box | None:
        """Return a piece of the box that none of these rules takes, or None.

        If the search runs out of steps, it returns None too, and records `search` for a
        note that says so.
        """
        try:
            return next(self._index.uncovered(box, rules), None)
        except OutOfSteps:
            self._unfinished_searches[search] = None
            return None

    @cached_property
    def _dead(self) -> int:
        """The set of dead rules. A rule whose search runs out of steps counts as live."""
        dead = 0
        for rule, box in enumerate(self._boxes):
            # Dead rules cover nothing that the live ones do not.
            earlier = self._overlapping[rule] & bits_below(rule) & ~dead
            try:
                if earlier and next(self._index.uncovered(box, earlier), None) is None:
                    dead |= 1 << rule
            except OutOfSteps:
                self._unfinished_searches["dead rows"] = None
        return dead

    def _dead_row_note(self, rule: int) -> str:
        """Return the note on a dead rule, which names the first rule that overlaps it."""
        winner = lowest(self._overlapping[rule])
        example = self._example(shared(self._boxes[winner], self._boxes[rule]))
        ending = f" when {example}." if example else "."
        return (
            f"Row {self._row(rule)} can never apply: earlier rows take all of its inputs,"
            f" as row {self._row(winner)} does{ending}"
        )

    def _overlap_notes(self) -> list[str]:
        """Name the first few pairs of rows between which only their order decides."""
        losers_by_rule = [self._overruled_by(rule) for rule in range(len(self._leaves))]
        pairs = (
            (winner, loser)
            for winner, losers in enumerate(losers_by_rule)
            for loser in bits(losers)
        )
        n_untried = sum(losers.bit_count() for losers in losers_by_rule)

        notes: list[str] = []
        for winner, loser in islice(pairs, _PAIRS_TRIED):
            n_untried -= 1
            # The overlap matters only for ordinary inputs that no earlier rule takes.
            ordinary_of_winner = shared(self._ordinary, self._boxes[winner])
            overlap = shared(ordinary_of_winner, self._boxes[loser])
            piece = self._uncovered_piece(overlap, bits_below(winner), "overlaps")
            if piece is not None:
                notes.append(
                    f"Rows {self._row(winner)} and {self._row(loser)} overlap with"
                    f" different results, as when {self._example(piece)}."
                    f" Row {self._row(winner)} wins."
                )
            if len(notes) == _MOST_OF_A_KIND:
                break
        if n_untried:
            notes.append(f"The table has {counted(n_untried, 'more overlap')}.")
        return notes

    def _overruled_by(self, rule: int) -> int:
        """Return the later live rules that partly overlap this one and disagree."""
        rivals = self._later_overlapping(rule) & ~self._dead
        rivals &= ~self._rules_with_answer[self._leaves[rule].answer]
        if not rivals or self.is_dead(rule):
            return 0
        # A row that lies wholly within a later one is meant as its exception.
        return rivals & ~self._index.holding(self._boxes[rule])

    def _gap_notes(self) -> list[str]:
        """Name the regions that no rule takes, within the sheet's `written` values."""
        written = {name: own.written for name, own in self._columns.items()}
        pieces: list[Box] = []
        try:
            for piece in self._index.uncovered(written, self._index.all):
                pieces.append(piece)
                if len(pieces) > _PIECES_JOINED:
                    break
        except OutOfSteps:
            self._unfinished_searches["gaps"] = None

        gaps = _joined(pieces, self._columns)
        gaps.sort(key=lambda gap: [lowest(mask) for mask in gap.values()])
        notes = [
            f"A gap: no row fits when {self._region(gap)}, so there is no answer."
            for gap in gaps[:_MOST_OF_A_KIND]
        ]
        if len(gaps) > _MOST_OF_A_KIND or len(pieces) > _PIECES_JOINED:
            notes.append("The table has more gaps.")
        return notes

    def _between_bands_notes(self) -> Iterator[str]:
        """Give a note if a number can fall between ranges such as 18-25 and 26-64."""
        columns = [own for own in self._columns.values() if own.between]
        examples = [own.example(min(own.between)) for own in columns[:3]]
        if examples:
            yield (
                f"A value between two bands, such as {' or '.join(examples)}, fits"
                " neither. If there can be such values, close the bands, as in 18..<26."
            )

    def _unwritten_notes(self) -> Iterator[str]:
        """Say which values that the sheet does not speak of may get no answer.

        They are numbers beyond its ranges, categories that it does not name, and missing
        values.
        """
        beyond, unnamed = [], []
        for name, values in self._columns.items():
            unwritten = values.ordinary & ~values.written
            if self._atoms[name].is_numeric:
                # These are at most the lowest atom and the highest.
                for atom in bits(unwritten):
                    if self._may_get_no_answer(name, 1 << atom):
                        beyond.append(self._region({name: 1 << atom}))
            elif self._may_get_no_answer(name, unwritten):
                unnamed.append(name)

        if beyond:
            yield f"Beyond the written ranges, {' or '.join(beyond)} may get no answer."
        if unnamed:
            yield f"In {listed(unnamed)}, a value that no row names may get no answer."
        columns = self._columns.items()
        if any(self._may_get_no_answer(name, own.missing) for name, own in columns):
            yield "A missing value fits only *, so some inputs with one get no answer."

    def _may_get_no_answer(self, name: str, mask: int) -> bool:
        """Whether some input with one of these atoms in this column fits no rule.

        Its values in the other columns are ordinary ones.
        """
        box = self._ordinary | {name: mask}
        return self._uncovered_piece(box, self._index.all, "gaps") is not None

    def _region(self, box: Box) -> str:
        """Describe a box by its conditions, such as `zone = A and 5 < kg <= 30`.

        A column is left out if the box takes all of its written values, unless that
        would leave no column.
        """
        phrasing = Phrasing(stand_ins={}, is_written=True)
        narrowed = [n for n, mask in box.items() if self._columns[n].written & ~mask]
        conditions = (self._atoms[name].clause(box[name]) for name in narrowed or box)
        return " and ".join(map(phrasing.clause, conditions))

    def _example(self, box: Box) -> str:
        """Describe one input of a box, such as `zone = A and kg = 5`.

        It mentions only the columns that the box restricts, or else the first column.
        """
        masks = {name: box.get(name, self._ordinary[name]) for name in self._columns}
        narrowed = [n for n, mask in masks.items() if self._columns[n].named & ~mask]
        texts = []
        for name in narrowed or list(masks)[:1]:
            values, mask = self._columns[name], masks[name]
            # An ordinary value is a better example than a missing one.
            ordinary = mask & values.ordinary
            texts.append(values.example(lowest(ordinary or mask)))
        return " and ".join(texts)


def capped(notes: Iterable[str], count: int, noun: str, most: int) -> Iterator[str]:
    """Give at most so many of `count` notes, and then say how many more there are."""
    yield from islice(notes, most)
    if count > most:
        yield f"The table has {counted(count - most, f'more {noun}')}."


def _joined(boxes: Sequence[Box], names: Iterable[str]) -> list[Box]:
    """Join the boxes that differ in only one column. Each has all the named columns."""
    for name in names:
        by_other_masks: dict[tuple[int, ...], Box] = {}
        for box in boxes:
            other_masks = tuple(mask for other, mask in box.items() if other != name)
            earlier = by_other_masks.get(other_masks, box)
            either = box[name] | earlier[name]
            by_other_masks[other_masks] = {**box, name: either}
        boxes = list(by_other_masks.values())
    return list(boxes)


class _ColumnValues:
    """The kinds of value in one column, as three ever smaller masks of its atoms.

    `ordinary` leaves out missing values, and those that only lie between two bands.
    `named` also leaves out the categories that no row names.
    `written` also leaves out the numbers beyond all the rows' ranges.
    """

    def __init__(self, atoms: Atoms, boxes: Sequence[Box], index: BoxIndex) -> None:
        self._atoms, column = atoms, atoms.column
        self._decimals = _decimals_of_limits(atoms)
        self.between: Mapping[int, float] = self._between_bands(index)
        """A value for each atom that lies between two bands, as 25.5 does after 18-25."""

        # The last atom, `atoms.missing`, holds missing values and a category's unnamed
        # ones. If a row tells those apart, missing values are the category BLANK.
        self.missing, self.ordinary = atoms.missing, atoms.all
        if BLANK in column.spellings:
            self.missing = 1 << column.codes[BLANK]
            self.ordinary &= ~self.missing
        if column.is_numeric or isinstance(column, Boolean):
            self.ordinary &= ~atoms.missing
        self.ordinary &= ~sum(1 << atom for atom in self.between)
        self.named = (self.ordinary & ~atoms.missing) or self.ordinary

        # A number's lowest and highest atoms are not written if no rule that tests the
        # column takes them.
        self.written = self.named
        if column.is_numeric and atoms.count > 2:
            masks = {box[column.name] for box in boxes if column.name in box}
            for end in (0, atoms.count - 1):
                if not any(has_bit(mask, end) for mask in masks):
                    self.written &= ~(1 << end)

    def _between_bands(self, index: BoxIndex) -> dict[int, float]:
        """Find the atoms such as `25 < x < 26`, and return the middle value of each.

        Such an atom holds no number with as few decimals as the limits have, and every
        rule that takes it also takes both of its neighbours.
        """
        column = self._atoms.column
        if column.kind != "number":
            return {}
        middles = {}
        starts = _starts_of_atoms(self._atoms)
        for atom, (start, next_start) in enumerate(pairwise(starts), start=1):
            lacks_both_ends = start.sign == ">" and next_start.sign == ">="
            low, high = start.value, next_start.value
            if not lacks_both_ends or self._next_value(low, 1) < high:
                continue
            rules_here = index.holders(column.name, atom)
            rules_below = index.holders(column.name, atom - 1)
            rules_above = index.holders(column.name, atom + 1)
            if rules_here & rules_below & rules_above == rules_here:
                middles[atom] = round(low / 2 + high / 2, self._decimals + 1)
        return middles

    def _next_value(self, value: float, direction: int) -> float:
        """Return the next number up or down that has no more decimals than the limits."""
        return round(value + direction * 10.0**-self._decimals, self._decimals)

    def example(self, atom: int) -> str:
        """Describe one value of the atom with this index, as in `age = 18`."""
        atoms, column = self._atoms, self._atoms.column
        # The last atom is ordinary where it also holds the categories that no row names.
        if self.missing == 1 << atom and not has_bit(self.ordinary, atom):
            return f"{column.name} is missing"
        if atom == atoms.count:
            return f"{column.name} is a value that no row names"
        if not atoms.is_numeric:
            return f"{column.name} = {atoms.values[atom]}"

        # A number is taken at the atom's first limit, or just inside if that is strict.
        limits = column.comparisons(Interval(atoms.edges[atom], atoms.edges[atom + 1]))
        sign, value = limits[0] if limits else (">=", 0.0)
        if sign in (">", "<"):
            value = self._next_value(value, 1 if sign == ">" else -1)
        return f"{column.name} = {column.show(self.between.get(atom, value))}"


def _starts_of_atoms(atoms: Atoms) -> list[Comparison]:
    """Return where each of a number's atoms but the first starts, such as `>= 18`."""
    finite_edges = atoms.edges[1:-1]
    return [atoms.column.comparisons(Interval(low=edge))[0] for edge in finite_edges]


def _decimals_of_limits(atoms: Atoms) -> int:
    """Return the most decimals that a column's limits have, such as 2 for 9.99."""
    decimals = 0
    for start in _starts_of_atoms(atoms):
        if not start.value.is_integer():
            exponent = Decimal(repr(start.value)).as_tuple().exponent
            decimals = max(decimals, -int(exponent))
    return decimals
