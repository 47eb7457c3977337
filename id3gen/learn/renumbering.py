"""For --like: giving rules their old numbers, and saying what became of the old rules.

A *rule* is a leaf, and its *clauses* are the conditions on the way to it, one for each
column. `same_values` maps a column's old category names to its new ones.
"""

from collections.abc import Hashable, Iterator
from dataclasses import replace
from itertools import count

from id3gen.errors import counted, listed, percent
from id3gen.learn.carrying import same_values
from id3gen.lower.paths import rule_clauses
from id3gen.model.column import BLANK
from id3gen.model.conditions import Condition
from id3gen.model.model import Model
from id3gen.model.objectives import Answer, Classes


def renumbered(new: Model, old: Model) -> Model:
    """Number the new model's rules, keeping the old number where the conditions match.

    Any other rule gets a number that no earlier model has used.
    """
    columns = {column.name: column for column in new.columns}
    same = {c.name: same_values(c, columns.get(c.name, c)) for c in old.columns}

    def region(clauses: list[Condition], is_new: bool) -> Hashable:
        """Return a key that is equal for an old and a new rule that take the same values.

        It holds each clause's intervals, or the old names of its categories that both models
        know, and whether it takes a missing value.
        """
        passing = set()
        for clause in clauses:
            column, values = clause.column, same.get(clause.column.name, {})
            fitting: Hashable
            if column.is_numeric:
                fitting = clause.intervals
            else:
                fitting = tuple(
                    before
                    for before, now in values.items()
                    if clause.fits(now if is_new else before)
                )
            takes_missing = clause.fits(BLANK if BLANK in column.spellings else None)
            passing.add((column.name, fitting, takes_missing))
        return frozenset(passing)

    old_numbers = {
        region(clauses, is_new=False): rule.number
        for rule, clauses in rule_clauses(old)
    }
    last = max(old.recipe.last_rule, *(rule.number for rule in old.rules.values()))
    nodes, unused = list(new.nodes), count(last + 1)
    for leaf, (_, clauses) in zip(new.rules, rule_clauses(new)):
        number = old_numbers.pop(region(clauses, is_new=True), None) or next(unused)
        nodes[leaf] = replace(nodes[leaf], rule=number)
    recipe = replace(new.recipe, follows=old.recipe.fingerprint, last_rule=last)
    return replace(new.with_nodes(nodes), recipe=recipe)


def changes(new: Model, old: Model) -> Iterator[str]:
    """Yield sentences that say what became of the old rules."""
    before = {rule.number: rule for rule in old.rules.values()}
    after = {rule.number: rule for rule in new.rules.values()}
    kept = sorted(before.keys() & after.keys())
    rows = sum(after[number].rows for number in kept if not after[number].is_fallback)
    yield (
        f"Kept {len(kept):,} of the old {counted(len(before), 'rule')}, with"
        f" {percent(rows / new.n_rows)} of the rows."
    )

    turned = [n for n in kept if same_answer(before[n].label, new) != after[n].label]
    for verb, numbers in (
        ("Retired", sorted(before.keys() - after.keys())),
        ("Added", sorted(after.keys() - before.keys())),
        ("Changed the answer of", turned if new.classes else []),
    ):
        if numbers:
            noun = "rules" if len(numbers) > 1 else "rule"
            yield f"{verb} {noun} {listed(numbers, most=20)}."


def same_answer(old_answer: Answer | None, new: Model) -> Answer | None:
    """Return the new model's form of an old answer, as True for Yes, or None if it has none."""
    if old_answer is None or not isinstance(new.objective, Classes):
        return old_answer
    index = new.objective.find(old_answer)
    return None if index is None else new.classes[index]
