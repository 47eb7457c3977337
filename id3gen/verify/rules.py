"""Running the text of the rules on rows. It sees the text alone, as a reader does.

To be quick on thousands of rules, a set of rules is a bit mask, with bit i for the text's
rule i. Each of a row's values rules some of them out, and those that are left fit the row.

A *field* is a column, or what is worked out from some, such as `month of signup`. A *clause*
is one test on a field. A rule's *tag* is what stands before it: `3` in a tree or a list,
`B2` for the second line of a sum's group B, and letters in a tree's *short* rules, which
are tried in order. A *sum* is a model whose lines give points, which add up to *totals*.
"""

import math
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import accumulate, islice
from operator import or_
from typing import Any

from id3gen.errors import ArtifactFailed
from id3gen.lower.boxes import bits
from id3gen.model.model import Model, Rule
from id3gen.model.objectives import results_in
from id3gen.model.sums import exp, logistic
from id3gen.verify.probes import short_rule_rows
from id3gen.verify.rules_notes import ReadingNotes
from id3gen.verify.rules_text import (
    MISSING,
    NUMBER,
    PAIR,
    QUOTED,
    WORD,
    RuleText,
    TextClause,
    TextField,
    TextRule,
    TextValue,
    parse,
    unquoted,
)
from id3gen.verify.trial import Row, Subject, Trial


def trials(subject: Subject) -> list[Trial]:
    """Return the one trial of the rules. Short rules need further rows, at their limits."""
    reader = _RuleReader(subject.model, parse(subject.text))
    more_rows = short_rule_rows(subject.model) if reader.is_short else ()
    return [Trial(reader.run, expected=reader.expected, more_rows=more_rows)]


class _RuleReader:
    """Follows the text. The model only says which columns and results to expect."""

    def __init__(self, model: Model, text: RuleText) -> None:
        self._model, self._rules, self._notes = model, text.rules, ReadingNotes(text)
        self._points = _PointsReader(text, model) if model.sum else None
        has_letters = not all(rule.tag.isdigit() for rule in text.rules)
        self.is_short = model.shape == "tree" and has_letters
        takes_first_line = text.says("From .* the first line") is not None
        self._is_ordered = self.is_short or model.shape == "list" or takes_first_line

        self._clauses = defaultdict[TextField, list[tuple[int, TextClause]]](list)
        """The clauses on each field, each with the bit of its rule."""
        self._groups = defaultdict[str, int](int)
        """The rules in each lettered group of a sum. Other models have one group."""
        for index, rule in enumerate(text.rules):
            letter = rule.tag.rstrip("0123456789") if model.sum else ""
            self._groups[letter] |= 1 << index
            for clause in rule.clauses:
                self._clauses[clause.field].append((1 << index, clause))

        tested = {name for field in self._clauses for name in field.columns}
        if strange := tested - {column.name for column in model.inputs}:
            raise ArtifactFailed(f"it tests {min(strange)!r}, which the model does not")

    def run(self, rows: Sequence[Row]) -> list[Any]:
        """Return the answer that the text gives each row."""
        try:
            tests = {field: self._tests_on(field) for field in self._clauses}
            return [self._answer(self._taken(row, tests)) for row in rows]
        except (TypeError, ValueError) as error:
            message = f"it does not say how to read a cell: {error}"
            raise ArtifactFailed(message) from error

    def _tests_on(self, field: TextField) -> "_FieldTests":
        """Return the clauses on a field, read as its notes say and indexed for looking up."""
        notes = self._notes.of[field]
        clauses = [(bit, notes.spelled_out(c)) for bit, c in self._clauses[field]]
        is_numeric = field.operator in ("days", "hour") or notes.is_numeric
        return _FieldTests(clauses, is_numeric)

    def _taken(self, row: Row, tests: dict[TextField, "_FieldTests"]) -> list[TextRule]:
        """Return every rule that fits a row, or if order matters the first of each group."""
        ruled_out = 0
        for field, of_field in tests.items():
            ruled_out |= of_field.ruled_out_by(self._notes.value(field, row))
        most_per_group = 1 if self._is_ordered else None
        return [
            self._rules[index]
            for group in self._groups.values()
            for index in islice(bits(group & ~ruled_out), most_per_group)
        ]

    def _answer(self, taken: list[TextRule]) -> Any:
        """Return a row's answer from the rules that it takes, or None if they give none.

        Outside a sum it is a list such as `[("3", "bad")]`, so that two fitting rules show.
        """
        if self._points:
            return self._points.answer(taken)
        answers = [self._record(rule.tag, rule.answer) for rule in taken if rule.answer]
        return answers or None

    def expected(self, rule: Rule, fell_back: bool) -> Any:
        """Return the model's answer in the form that `run` gives."""
        if rule.label is None:
            return None
        if not self._model.sum:
            values = [_text(value) for value in results_in(rule.label)]
            return [self._record(str(rule.number), values)]
        if self._model.classes:
            return _text(rule.label), rule.probabilities
        return rule.label

    def _record(self, tag: str, values: Iterable[TextValue]) -> tuple[Any, ...]:
        """Return a rule's tag and then its results, with amounts as floats.

        A short rule's tag is left out, since it is the number of no leaf.
        """
        record: list[Any] = [] if self.is_short else [tag]
        for result, value in zip(self._model.results, values, strict=True):
            is_amount = value != MISSING and not result.objective.labels
            record.append(float(str(value)) if is_amount else value)
        return tuple(record)


def _text(value: Any) -> TextValue:
    """Return a result as the rules write it: `true` for True, and MISSING for None."""
    if value is None:
        return MISSING
    return str(value).lower() if isinstance(value, bool) else str(value)


class _FieldTests:
    """Finds the rules whose clauses on one field a value does not fit."""

    def __init__(self, clauses: list[tuple[int, TextClause]], is_numeric: bool) -> None:
        """Index the clauses, each of which comes with the bit of its rule.

        Every set of rules here is a bit mask. A named value is looked up in `_allowing` and
        `_forbidding`. A number is looked up among the sorted limits, by bisection.
        """
        self._exclusive = 0
        """The rules that take only the values that they name."""
        self._allowing = defaultdict[TextValue, int](int)
        self._forbidding = defaultdict[TextValue, int](int)
        by_low, by_high = defaultdict[float, int](int), defaultdict[float, int](int)
        for bit, clause in clauses:
            if clause.limits and not is_numeric:
                raise ValueError(f"no note makes {clause.field.columns[0]!r} a number")
            if not clause.is_negated:
                self._exclusive |= bit
            naming = self._forbidding if clause.is_negated else self._allowing
            for value in clause.values:
                naming[value] |= bit
            if is_numeric:
                low, high = clause.interval()
                by_high[high] |= bit
                if low != -math.inf:
                    by_low[low] |= bit

        # `by_low` and `by_high` map each limit to the rules that have it.
        self._lows, self._highs = sorted(by_low), sorted(by_high)
        falling = (by_low[low] for low in reversed(self._lows))
        unions_from_the_top = list(accumulate(falling, or_, initial=0))
        self._starting_from = unions_from_the_top[::-1]
        """[i]: the rules whose lower limit is `_lows[i]` or a later one."""
        rising = (by_high[high] for high in self._highs)
        self._ending_before = list(accumulate(rising, or_, initial=0))
        """[i]: the rules whose upper limit is below `_highs[i]`."""

    def ruled_out_by(self, value: TextValue | float) -> int:
        """Return the bit mask of the rules that have a clause which the value does not fit."""
        if isinstance(value, float):
            start_too_high = self._starting_from[bisect_left(self._lows, value)]
            end_too_low = self._ending_before[bisect_left(self._highs, value)]
            return start_too_high | end_too_low
        not_allowed = self._exclusive & ~self._allowing.get(value, 0)
        return not_allowed | self._forbidding.get(value, 0)


class _PointsReader:
    """Turns a sum's points into an answer, as the sentences above the lines say to."""

    def __init__(self, text: RuleText, model: Model) -> None:
        """Find the sentences that say where totals start, and how they become the answer.

        `Start from -30.` or `Keep a total ..., starting from a = 1, b = 2` gives the starts.
        `Then ...` gives the amount or the class, and `The chance of ...` the probabilities.
        """
        self._classes = [_text(label) for label in model.classes]
        self._starts: dict[TextValue, float] = {}
        """Where each class's total starts. A lone total has the key ""."""
        if one := text.says(rf"Start from ({NUMBER})\.$"):
            self._starts[""] = float(one[1])
        elif several := text.says("Keep a total .*?, starting from (.*)"):
            for label, start in PAIR.findall(several[1]):
                self._starts[unquoted(label)] = float(start)
        ending = text.says("Then .*")
        formula = text.says("The chance of .*") if model.classes else ending
        if not (self._starts and ending and formula):
            raise ArtifactFailed("it does not say where to start, or how to end")

        # A quoted name could hold anything, so names are dropped before the search.
        self._ending = re.sub(QUOTED, "", ending[0])
        self._formula = re.sub(QUOTED, "", formula[0])
        # As in `Then class = bad if the total / 10 > 0, and otherwise good.`
        self._cutoff = text.says(
            rf"Then {WORD} = ({WORD}) if the total(?: / {NUMBER})? (>=?) ({NUMBER}),"
            rf" and otherwise ({WORD})\.$"
        )

    def answer(self, lines: list[TextRule]) -> Any:
        """Add up the lines that a row takes. Return the amount, or the class and all chances."""
        totals = dict(self._starts)
        for line in lines:
            if line.answer is None:
                return None
            points, label = line.answer
            # Points for a class that has no start give NaN, which agrees with no answer.
            totals[label] = totals.get(label, math.nan) + float(str(points))
        by_formula = self._by_formula(totals.values())
        if not self._classes:
            return by_formula[0]

        scores = _divided(totals.values(), self._ending)
        if not self._cutoff:  # Each class has a total, and the highest wins.
            highest = scores.index(max(scores))
            return list(totals)[highest], tuple(by_formula)

        # A lone total decides between two classes.
        favoured, sign, limit, other = map(unquoted, self._cutoff.groups())
        wins_tie = sign == ">=" and scores[0] == float(limit)
        winner = favoured if wins_tie or scores[0] > float(limit) else other
        (opposite,) = self._by_formula([-totals[""]])
        chances: dict[TextValue, float] = {
            favoured: by_formula[0],
            # Near 0, the formula for the opposite total keeps digits that `1 - x` loses.
            other: opposite if "exp(" in self._formula else 1 - by_formula[0],
        }
        return winner, tuple(chances.get(label) for label in self._classes)

    def _by_formula(self, totals: Iterable[float]) -> list[float]:
        """Apply the text's formula to the totals: logistic, softmax, exp, or none of them."""
        scores = _divided(totals, self._formula)
        if "1 / (1 + exp(-total" in self._formula:
            return [logistic(score) for score in scores]
        if "over the sum of them all" in self._formula:
            odds = [exp(score - max(scores)) for score in scores]
            return [part / sum(odds) for part in odds]
        if "exp(total" in self._formula:
            return [exp(score) for score in scores]
        return scores


def _divided(totals: Iterable[float], sentence: str) -> list[float]:
    """Divide the totals as a sentence says to, with words such as `total / 10`."""
    divisor = re.search(rf"total / ({NUMBER})", sentence)
    return [total / float(divisor[1]) if divisor else total for total in totals]
