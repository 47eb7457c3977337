"""Writes a statement's checks as a test in a language's syntax.

A test is a list of terms that must all hold, such as `["age > 18", "plan == 'pro'"]`.
A newline in a term marks where its line may break, and is a space if the test fits.

A *check* is a condition on one column. A *form* is one of the language's format strings,
such as `{x} == {value}`. A check *is alone* if its test has no other, and so needs no brackets.
"""

from collections.abc import Hashable, Iterable, Mapping

from id3gen.model.cells import is_true
from id3gen.model.column import BLANK, Comparison, Interval
from id3gen.model.conditions import Condition
from id3gen.model.dates import date_of
from id3gen.targets.code.inputs import Input
from id3gen.targets.code.language import Syntax
from id3gen.targets.code.program import Check
from id3gen.targets.literals import fill


class ConditionPrinter:
    def __init__(self, syntax: Syntax, names: Mapping[str, str], used: set[str]):
        """`names` has the spellings of --name, which any form may use.

        The printer adds `one_of` or `date limit` to `used` when it writes such a test, so
        that the template can define the helper which the test calls.
        """
        self.syntax = syntax
        self._names = names
        self._used = used
        # A large model repeats most of its tests.
        self._written: dict[Hashable, list[str]] = {}
        # In some languages, a list of values is written `x == a || x == b`.
        self._lists_alternatives = syntax.separator == syntax.disjunction

    def terms(self, checks: list[Check]) -> list[str]:
        """Return terms that all hold where all the checks do."""
        is_alone = len(checks) == 1
        terms = []
        for check in checks:
            condition = check.condition
            test = condition.test, condition.also, condition.takes_missing
            key = check.column, test, is_alone
            if key not in self._written:
                self._written[key] = self._check_terms(check, is_alone)
            terms += self._written[key]
        return terms

    def either(self, choices: list[list[str]], is_alone: bool = True) -> list[str]:
        """Return the `or` of several tests, each of which is a list of terms.

        `[["a", "b"], ["c"]]` gives `["(a and b) or c"]`, in brackets unless it is alone.
        """
        if len(choices) == 1:
            return choices[0]
        test = self.syntax.disjunction.join(
            terms[0] if len(terms) == 1 else f"({self.on_one_line(terms)})"
            for terms in choices
        )
        return [test if is_alone else f"({test})"]

    def on_one_line(self, terms: Iterable[str]) -> str:
        return self.syntax.conjunction.join(terms).replace("\n", " ")

    def on_several_lines(self, terms: list[str], room: float) -> str:
        """Return the test with each term on a line of its own, in `room` characters.

        A long list of values fills several lines. Where it is written `x == a || x == b`,
        it gets one value on each line instead, if it is too long or is the only term.
        """
        syntax = self.syntax
        new_line = "\n" + syntax.continuation
        room -= len(syntax.continuation.replace("\t", syntax.indent))
        written = []
        for index, term in enumerate(terms):
            lines = term.split("\n")
            needs_lines = len(term) > room or len(terms) == 1
            has_one_value_a_line = self._lists_alternatives and needs_lines
            if not has_one_value_a_line:
                lines = fill(lines, room)
            # A later term starts on a continued line, so its own lines go in further.
            written.append((new_line if index == 0 else new_line + "\t").join(lines))
        return syntax.conjunction.replace("\n", new_line).join(written)

    def _format(self, form: str, column: Input, **fields: str) -> str:
        return form.format(x=column.variable, **fields, **self._names)

    def _check_terms(self, check: Check, is_alone: bool) -> list[str]:
        """Return one check's terms. A number or a date may be in any range, or missing."""
        column, condition = check
        if column.holds == "boolean":
            return [self._format(self._boolean_form(condition), column)]
        if column.holds == "text":
            return [self._category_test(check, is_alone)]

        choices = [self._range_terms(column, span) for span in condition.intervals]
        if condition.takes_missing:
            is_date = column.holds == "date"
            form = self.syntax.no_date if is_date else self.syntax.no_number
            choices.append([self._format(form, column)])
        return self.either(choices, is_alone)

    def _boolean_form(self, condition: Condition) -> str:
        """Return the form that tests a boolean, which is true, false or BLANK for missing."""
        syntax = self.syntax
        values = (value for value in condition.column.spellings if value != BLANK)
        # Which of True and False fit the condition.
        truths = {is_true(value) for value in values if condition.fits(value)}
        takes_missing = condition.fits(BLANK)
        if truths == {True}:
            return syntax.not_false if takes_missing else syntax.true
        if truths == {False}:
            return syntax.not_true if takes_missing else syntax.false
        if not truths:
            never = f"{syntax.true}{syntax.conjunction}{syntax.false}"
            return syntax.unknown if takes_missing else never
        always = f"({syntax.known}{syntax.disjunction}{syntax.unknown})"
        return always if takes_missing else syntax.known

    def _category_test(self, check: Check, is_alone: bool) -> str:
        """Return a test such as `x == "a"`, `x in ("a", "b")`, or the negation of one."""
        syntax, column = self.syntax, check.column
        # A condition that takes missing values lists those that do not fit.
        is_negated = check.condition.takes_missing
        texts = _truth_words(check) if column.reader == "truth" else check.values
        values = list(map(syntax.literal, texts))
        if len(values) == 1:
            form = syntax.differs if is_negated else syntax.equals
            return self._format(form, column, value=values[0])

        self._used.add("one_of")
        form = syntax.one_of
        if self._lists_alternatives and (is_negated or not is_alone):
            form = f"({form})"
        if is_negated:
            form = syntax.none_of or syntax.negated.format(test=form)
        items = (self._format(syntax.item, column, value=value) for value in values)
        return self._format(form, column, values=syntax.separator.join(items))

    def _range_terms(self, column: Input, span: Interval) -> list[str]:
        """Return terms that hold where the column has a value, and it is in the span.

        A missing number fails any comparison, so it needs a test only if the span has no
        limits. Some languages must also test that a date is there before they compare it.
        """
        syntax = self.syntax
        is_date = column.holds == "date"
        limits = column.source.comparisons(span)
        terms = []
        if is_date and (syntax.guards_dates or not limits):
            terms.append(self._format(syntax.has_date, column))
        elif not limits:
            has_number = syntax.negated.format(test=syntax.no_number)
            terms.append(self._format(has_number, column))

        if len(limits) == 2 and syntax.between:  # As in `18 < x <= 65`.
            lower, upper = limits
            low = f"{self._limit(column, lower)} {lower.sign.replace('>', '<')}"
            high = f"{upper.sign} {self._limit(column, upper)}"
            return [*terms, self._format(syntax.between, column, low=low, high=high)]
        for limit in limits:
            if is_date:
                form = syntax.before if limit.sign == "<" else syntax.since
            else:
                form = f"{{x}} {limit.sign} {{value}}"
            terms.append(self._format(form, column, value=self._limit(column, limit)))
        return terms

    def _limit(self, column: Input, limit: Comparison) -> str:
        """Return a threshold as the language's literal for a number or for a date."""
        if column.holds != "date":
            return self.syntax.threshold(limit.value)
        self._used.add("date limit")
        return self.syntax.date.format(day=date_of(limit.value), **self._names)


def _truth_words(check: Check) -> list[str]:
    """Return the texts to test for in a `truth` column, a boolean that is read as text.

    Its reader turns every spelling of true or false into the first, so that one is enough.
    It leaves other texts alone, so each spelling of BLANK, the missing value, is listed.
    """
    column = check.column.source
    words: list[str] = []
    for value in column.in_order(check.condition.test):
        spellings = column.spellings[value]
        words += spellings if value == BLANK else [spellings[0]]
    return words
