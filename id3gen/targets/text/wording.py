"""Conditions and answers in words, and the filters that rules, pictures and code share.

A *clause* is a condition on one column. On categories, its `test` lists the values that fit,
or those that do not if it `takes_missing`. Its words may name either *side*: the values that
fit, which is the *positive* form, or the others. They also settle two *specials*: a `missing`
value, and an `unseen` one that training never met. Neither is mentioned in a column that has
a *stand-in*, a value whose way both always take.

BLANK is the category of missing cells, in a column that tells them from unseen values.
*Levels* are ordered categories, such as S, M and L. A *written* rule comes from a user's sheet.
"""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple, Self

from id3gen.errors import counted, percent
from id3gen.lower.paths import rule_clauses
from id3gen.model.categories import Category
from id3gen.model.column import BLANK, Column, Interval, Test
from id3gen.model.conditions import Condition
from id3gen.model.model import Model, Rule
from id3gen.model.objectives import Answer, results_in
from id3gen.model.parts import RuleList
from id3gen.targets.literals import width
from id3gen.targets.target import Filters
from id3gen.targets.text.figures import deviation, rounded
from id3gen.targets.text.words import (
    MISSING,
    NO_ANSWER,
    UNSEEN,
    bracketed,
    letters,
    markdown,
    name,
    shown,
    title,
    word,
    words,
)

# To name `unseen`, the notes must list every known value, so it counts as this many values.
_COST_OF_UNSEEN = 4
# In a column with more categories, one value more or less is no help to a reader.
_FEW_CATEGORIES = 20
# A list gets a name if it has more values than a glance takes in, and would not fit on a line.
_MOST_VALUES_IN_PLACE = 5
_WIDEST_LIST_IN_PLACE = 70

_MIRRORED_SIGNS = {">": "<", ">=": "<="}


class NamedValues(NamedTuple):
    """The values that a condition on categories names."""

    values: list[str]
    specials: list[str]
    """Which of `missing` and `unseen` it names."""
    is_positive: bool
    """Whether they are the values that fit, or those that do not."""
    limits: Sequence[tuple[str, str]] = ()
    """For neighbouring levels, their range, such as `[(">=", "S"), ("<=", "L")]`."""

    @property
    def words(self) -> list[str]:
        return [*map(word, self.values), *self.specials]


class ValueLists:
    """Gives each long list of values a letter, so that the rules can refer to it."""

    def __init__(self) -> None:
        self.named: dict[tuple[str, str], str] = {}
        """The letter of each list, by its column's title and its text."""

    def letter_for(self, column: str, values: list[str]) -> str | None:
        """Return a long list's letter, giving it the next if it is new. A short one has none."""
        text = bracketed(values)
        if len(values) <= _MOST_VALUES_IN_PLACE or width(text) <= _WIDEST_LIST_IN_PLACE:
            return None
        return self.named.setdefault((column, text), letters(len(self.named)))


class Phrasing:
    """Puts one model's conditions into words."""

    def __init__(
        self,
        stand_ins: Mapping[str, str | float],
        is_written: bool = False,
        unlisted: Collection[tuple[str, str]] = (),
        lists: ValueLists | None = None,
    ) -> None:
        self.stand_ins = stand_ins
        self._is_written = is_written
        """Whether a condition must name the values that the sheet's author did."""
        self._unlisted = unlisted
        """The (column, value) pairs for which some split had no rows, and so no branch."""
        self._lists = lists
        self._texts: dict[Condition, str] = {}

    @classmethod
    def of(cls, model: Model, lists: ValueLists | None = None) -> Self:
        if any(isinstance(part, RuleList) for part in model.parts):
            return cls({}, is_written=True, lists=lists)
        return cls(_stand_ins(model), unlisted=_unlisted_values(model), lists=lists)

    def conditions(self, clauses: Iterable[Condition]) -> str:
        return " AND ".join(self.each(clauses))

    def each(self, clauses: Iterable[Condition]) -> list[str]:
        """Return the text of each clause, apart from those that every value fits."""
        return [text for text in map(self.clause, clauses) if text]

    def clause(self, clause: Condition) -> str:
        """Return a condition in words, or "" if every value fits it."""
        text = self._texts.get(clause)
        if text is None:
            say = self._on_numbers if clause.column.is_numeric else self._on_categories
            text = self._texts[clause] = say(clause)
        return text

    def side(self, clause: Condition) -> NamedValues:
        """Return the values that a condition on categories should name.

        Neighbouring levels are named as a range. Otherwise a written rule keeps its
        author's side, and a learned one takes the side that reads better.
        """
        column, listed = clause.column, clause.test
        assert not isinstance(listed, Interval)
        specials = self._specials(clause)
        level_range = _run_of_levels(clause, specials) if column.has_order else None
        if level_range:
            return level_range

        if self._is_written:
            is_positive = not clause.takes_missing
        else:
            is_positive = self._reads_better_as_positive(clause, specials)
        # A test that takes missing values lists those that do not fit.
        names_listed = is_positive != clause.takes_missing
        values = listed if names_listed else column.spellings.keys() - listed
        named = [special for special, fits in specials.items() if fits == is_positive]
        return NamedValues(column.in_order(values - {BLANK}), named, is_positive)

    def _specials(self, clause: Condition) -> dict[str, bool]:
        """Return which of `missing` and `unseen` need a mention, and whether each fits."""
        tells_them_apart = BLANK in clause.column.spellings
        specials = {}
        if clause.column.name not in self.stand_ins:
            specials[MISSING] = clause.fits(BLANK if tells_them_apart else None)
        if tells_them_apart:
            specials[UNSEEN] = clause.takes_missing
        return specials

    def _reads_better_as_positive(
        self, clause: Condition, specials: Mapping[str, bool]
    ) -> bool:
        """Return whether to write `is one of` the values that fit, and not `is none of`.

        The positive form wins if it is shorter, and mostly also if it is at most one
        value longer: `is one of (a, b)` reads better than `is not c`.
        """
        column, listed = clause.column, clause.test
        assert not isinstance(listed, Interval)
        n_listed = len(listed - {BLANK})
        n_others = len(column.spellings) - len(listed)
        if BLANK in column.spellings and BLANK not in listed:
            n_others -= 1  # BLANK is counted below, as the special `missing`.

        # The length of each form, counted in values.
        positive_length, negative_length = n_listed, n_others
        if clause.takes_missing:
            positive_length, negative_length = n_others, n_listed
        for special, fits in specials.items():
            cost = 1 + _COST_OF_UNSEEN if special == UNSEEN else 1
            if fits:
                positive_length += cost
            else:
                negative_length += cost
        if positive_length < negative_length:
            return True
        if positive_length > negative_length + 1:
            return False

        # The positive form would name a value of which no row was counted here.
        if clause.takes_missing:
            others = column.spellings.keys() - listed
            if any((column.name, value) in self._unlisted for value in others):
                return False
        # To say what a row is, and not what it is not, is worth one more value. But it is
        # not worth naming `missing`, nor losing `is present` or no condition at all.
        is_presence = negative_length == 1 and specials.get(MISSING) is False
        fits_all, would_name_missing = negative_length == 0, specials.get(MISSING)
        if fits_all or is_presence or would_name_missing:
            return positive_length == negative_length
        return True

    def _on_categories(self, clause: Condition) -> str:
        """Write a condition such as `plan = pro`, `S <= size <= L` or `plan is not free`."""
        column, side = title(clause.column), self.side(clause)
        if side.limits:
            sign, level = side.limits[-1]
            text = f"{column} {sign} {level}"
            if len(side.limits) == 2:
                _, lowest_level = side.limits[0]
                text = f"{lowest_level} <= {text}"
            return f"({text} or {MISSING})" if side.specials else text

        named = side.words
        match named, side.is_positive:
            case [], True:
                return "never"
            case [], False:
                return ""
            case ["missing"], False:
                return f"{column} is present"
            case [only], True:
                return f"{column} is {only}" if side.specials else f"{column} = {only}"
            case [only], False:
                return f"{column} is not {only}"
        if self._lists and (letter := self._lists.letter_for(column, named)):
            return f"{column} {'is' if side.is_positive else 'is not'} in list {letter}"
        verb = "is one of" if side.is_positive else "is none of"
        return f"{column} {verb} {bracketed(named)}"

    def _on_numbers(self, clause: Condition) -> str:
        """Write a condition such as `age < 18`, `(age < 18 or missing)` or `age is present`."""
        column = clause.column
        has_stand_in = column.name in self.stand_ins
        names_missing = clause.takes_missing and not has_stand_in
        if not clause.intervals:
            return f"{title(column)} is missing" if names_missing else "never"
        takes_every_number = clause.test == Interval()
        if takes_every_number:
            fits_all = clause.takes_missing or has_stand_in
            return "" if fits_all else f"{title(column)} is present"
        choices = [_within(column, interval) for interval in clause.intervals]
        if names_missing:
            choices.append(MISSING)
        return f"({' or '.join(choices)})" if len(choices) > 1 else choices[0]

    def branch(
        self, clause: Condition, test: Test | None, most_values: float = math.inf
    ) -> str:
        """Return a branch's label in a picture, such as `< 18` or `a, b`, without the column.

        `clause` is all that the path asks of the column, and `test` is the branch's own.
        """
        column = clause.column
        # Where missing values go is worth drawing only if training had some, or may have.
        draws_missing = bool(column.gaps) or column.profile is None
        if column.is_numeric:
            if not isinstance(test, Interval):
                return MISSING
            takes_missing = clause.takes_missing and column.name not in self.stand_ins
            text = column.limits(test)
            return f"{text} or {MISSING}" if draws_missing and takes_missing else text

        side = self.side(clause)
        if side.limits:
            text = " and ".join(f"{sign} {level}" for sign, level in side.limits)
            return f"{text} or {MISSING}" if draws_missing and side.specials else text
        unsaid = {UNSEEN} if draws_missing else {UNSEEN, MISSING}
        values = [text for text in side.words if text not in unsaid] or side.words
        return _branch_values(values, side.is_positive, most_values)


def _branch_values(values: list[str], is_positive: bool, most_values: float) -> str:
    """Write a branch's values, as in `a, b, (3 more)`, `not a` or `none of a, b`."""
    if len(values) > most_values:
        kept = int(most_values) - 1
        values = [*values[:kept], f"({len(values) - kept} more)"]
    if is_positive:
        return ", ".join(values)
    match values:
        case []:
            return "any"
        case ["missing"]:
            return "present"
        case [only]:
            return f"not {only}"
    return f"none of {', '.join(values)}"


def _stand_ins(model: Model) -> dict[str, str | float]:
    """Return each column's stand-in, by the column's name.

    Besides those that the model lists, a column with a BLANK category has its typical value
    as a stand-in for missing cells, if every split sends BLANK and that value the same way.
    """
    for_blanks = {
        column.name: column.typical
        for column in model.columns
        if BLANK in column.spellings and column.typical
    }
    for node in model.every_node():
        if not node.column or node.column.name not in for_blanks:
            continue
        if node.follow(BLANK) != node.follow(node.column.typical):
            del for_blanks[node.column.name]
    return model.stand_ins | for_blanks


def _unlisted_values(model: Model) -> set[tuple[str, str]]:
    """Return each column and value for which some split has no branch of its own."""
    found = set()
    for node in model.every_node():
        if node.column and len(node.column.spellings) <= _FEW_CATEGORIES:
            for value in node.column.spellings:
                if value != BLANK and node.follow(value) is None:
                    found.add((node.column.name, value))
    return found


def _run_of_levels(
    clause: Condition, specials: Mapping[str, bool]
) -> NamedValues | None:
    """Return the levels that fit as a range, if they are neighbours and are not all."""
    assert isinstance(clause.column, Category)
    levels = clause.column.levels
    fitting = list(filter(clause.fits, levels))
    if not fitting or len(fitting) == len(levels) or specials.get(UNSEEN):
        return None
    first, last = fitting[0], fitting[-1]
    if fitting != levels[levels.index(first) : levels.index(last) + 1]:
        return None

    if first == levels[0]:
        limits = [("<=", word(last))]
    elif last == levels[-1]:
        limits = [(">=", word(first))]
    elif first == last:
        limits = [("=", word(first))]
    else:
        limits = [(">=", word(first)), ("<=", word(last))]
    named = [MISSING] if specials.get(MISSING) else []
    return NamedValues(fitting, named, is_positive=True, limits=limits)


def _within(column: Column, interval: Interval) -> str:
    """Write an interval as `x < 18`, `x = 18` or `18 <= x < 65`."""
    comparisons = column.comparisons(interval)
    if len(comparisons) == 1:
        return f"{title(column)} {column.limits(interval)}"
    holds_one_value = column.after(interval.low) == interval.high
    if holds_one_value:
        return f"{title(column)} = {column.show(interval.high)}"
    low, high = comparisons
    start = f"{column.show(low.value)} {_MIRRORED_SIGNS[low.sign]}"
    return f"{start} {title(column)} {high.sign} {column.show(high.value)}"


def conditions(clauses: Iterable[Condition], model: Model | None = None) -> str:
    """Join conditions with AND. Given their model, they omit what its stand-ins settle."""
    phrasing = Phrasing.of(model) if model else Phrasing({})
    return phrasing.conditions(clauses)


def results(model: Model, answer: Answer | None) -> list[str]:
    """Write the value of each result. A written amount keeps the decimals of its sheet."""
    if answer is None:
        return [NO_ANSWER] * len(model.results)
    return [
        MISSING if value is None else result.objective.padded(word(value))
        for result, value in zip(model.results, results_in(answer))
    ]


def outcome(model: Model, answer: Answer | None) -> str:
    """Write what follows THEN, such as `tier = gold, price = 19.90`."""
    if answer is None:
        return NO_ANSWER
    pairs = zip(model.results, results(model, answer))
    return ", ".join(f"{name(result.name)} = {text}" for result, text in pairs)


def sentences(model: Model) -> list[tuple[Rule, str]]:
    """Return each rule, in order, with a text such as `IF age < 18 THEN fee = 0`."""
    phrasing, texts = Phrasing.of(model), []
    has_earlier_rules = model.shape == "list" and len(model.rules) > 1
    unconditional = "ELSE" if has_earlier_rules else "ALWAYS"
    for rule, clauses in rule_clauses(model):
        premise = phrasing.conditions(clauses)
        opening = f"IF {premise} THEN" if premise else unconditional
        texts.append((rule, f"{opening} {outcome(model, rule.label)}"))
    return texts


def support(rule: Rule) -> str:
    """Write a text such as `15 rows; 48% chance of bad`, for a user's own template."""
    if rule.source_row:
        return f"sheet row {rule.source_row}"
    if not rule.sums:
        return "no rows"
    text = counted(rule.rows, "row")
    if rule.confidence is None:
        text += f"; standard deviation {rounded(deviation(rule.sums))}"
    else:
        text += f"; {percent(rule.confidence)} chance of {word(rule.label)}"
    return f"fallback from {text}" if rule.is_fallback else text


FILTERS: Filters = {
    function.__name__: function
    for function in (word, words, name, conditions, support, shown, percent, markdown)
}
