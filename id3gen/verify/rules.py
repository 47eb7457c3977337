"""Runs parsed rule text. Sets of rules are bit masks, so a row meets all at once."""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate
from operator import or_
from typing import Any

from id3gen.lower.boxes import bits, lowest
from id3gen.model.tree import Rule
from id3gen.verify.probes import Row, short_rule_rows
from id3gen.verify.rule_text import RuleText, TextClause, parse
from id3gen.verify.trial import ArtifactFailed, Raised, Subject, Trial


def trials(subject: Subject) -> list[Trial]:
    text = parse(subject.text)
    clauses: defaultdict[str, list[tuple[int, TextClause]]] = defaultdict(list)
    for place, rule in enumerate(text.rules):
        for clause in rule.clauses:
            clauses[clause.column].append((1 << place, clause))
    if strange := clauses.keys() - {column.name for column in subject.model.columns}:
        raise ArtifactFailed(f"it tests {min(strange)!r}, which the tree does not")
    columns = [_Refusals(text, name, tests) for name, tests in clauses.items()]
    everything = (1 << len(text.rules)) - 1

    def answer(row: Row) -> Any:
        refused = 0
        for column in columns:
            refused |= column.of(row[column.name])
        if not (fitting := everything ^ refused):
            return Raised("no rule fits")
        if text.first_match_wins:
            return text.rules[lowest(fitting)].label
        return [
            (text.rules[place].tag, text.rules[place].label) for place in bits(fitting)
        ]

    def run(rows: Sequence[Row]) -> list[Any]:
        try:
            return [answer(row) for row in rows]
        except ValueError as error:
            raise ArtifactFailed(f"it does not say what is missing: {error}") from error

    def expected(rule: Rule, fell_back: bool) -> Any:
        label = str(rule.label)
        return label if text.first_match_wins else [(str(rule.number), label)]

    more_rows = short_rule_rows(subject.model) if text.first_match_wins else ()
    return [Trial(run, expected=expected, more_rows=more_rows)]


class _Refusals:
    """Which rules a cell of one column does not fit."""

    def __init__(
        self, text: RuleText, name: str, clauses: list[tuple[int, TextClause]]
    ):
        self.text, self.name = text, name
        self.is_number = any(clause.values is None for _, clause in clauses)
        self.of_others = 0
        self.listing: defaultdict[str, int] = defaultdict(int)
        lows: defaultdict[float, int] = defaultdict(int)
        highs: defaultdict[float, int] = defaultdict(int)
        for rule, clause in clauses:
            self.of_others |= 0 if clause.fits_others else rule
            for value in clause.values or ():
                self.listing[text.category(name, value)] |= rule
            lows[clause.low] |= rule
            highs[clause.high] |= rule
        lows.pop(-math.inf, None)
        self.lows, self.highs = sorted(lows), sorted(highs)
        too_low = accumulate((lows[low] for low in reversed(self.lows)), or_, initial=0)
        self.too_low = list(too_low)[::-1]
        self.too_high = list(
            accumulate(map(highs.__getitem__, self.highs), or_, initial=0)
        )

    def of(self, cell: Any) -> int:
        if not self.is_number:
            return self.of_others ^ self.listing.get(
                self.text.category(self.name, cell), 0
            )
        if math.isnan(number := self.text.number(self.name, cell)):
            return self.of_others
        too_low = self.too_low[bisect_left(self.lows, number)]
        return too_low | self.too_high[bisect_left(self.highs, number)]
