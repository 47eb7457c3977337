"""Writes the statements that read a row's cells, and says which helpers they call.

Generated code starts with a statement for each column, such as `age = _number(row, "age")`.
A *form* is a language's format string for that statement. It mostly calls a *helper* such as
`_number`, which the template defines only if it is needed. A column's `kind` is its type, and
its `reader` names its helper. They differ only for a boolean that is read as text, a `truth`.

A *marker* is a value that means missing, such as `n/a` or -999. To *fold* a text is to drop its
case and outer spaces. A *guarded* column refuses a near miss, such as `GOLD` for `Gold`.
"""

import math
from collections.abc import Collection, Iterator

from id3gen.model.categories import CODE_PATTERN, Boolean, boolean_words
from id3gen.model.cells import MISSING_NUMBER, MISSING_TEXT, NULL_TEXTS, NUMBER_PATTERN
from id3gen.model.column import Interval
from id3gen.model.conditions import Condition
from id3gen.model.date_formats import (
    CENTURY_PIVOT,
    CLOCK_PATTERN,
    INSTANT_PATTERN,
    ISO,
    MONTHS,
    WEEKDAYS,
    ZONE_PATTERN,
)
from id3gen.model.dates import Date, day_number
from id3gen.targets import literals
from id3gen.targets.code import near_misses
from id3gen.targets.code.inputs import Input, date_pattern
from id3gen.targets.code.plan import CodePlan
from id3gen.targets.code.printer import Printer
from id3gen.targets.target import Context

_CONSTANTS = {
    "missing_words": MISSING_NUMBER,
    "null_texts": NULL_TEXTS,
    "number_pattern": NUMBER_PATTERN,
    "iso_pattern": date_pattern(ISO),
    "clock_pattern": CLOCK_PATTERN,
    "instant_pattern": INSTANT_PATTERN,
    "zone_pattern": ZONE_PATTERN,
    "code_pattern": CODE_PATTERN,
    "century_pivot": CENTURY_PIVOT,
    "weekdays": WEEKDAYS,
    "months": MONTHS,
}


def reading_context(plan: CodePlan, printer: Printer) -> Context:
    """Return the template's variables for the statements that read a row, and their helpers."""
    inputs = plan.program.inputs.values()
    guarded = near_misses.known_texts(plan)
    forms = {column: _read_form(column, plan, guarded) for column in inputs}
    statements = [
        printer.layout.indented(statement)
        for column, form in forms.items()
        for statement in _read_statements(column, form, printer)
    ]
    with_helper = [c for c, form in forms.items() if _needs_helper(form, plan)]
    return {
        **_CONSTANTS,
        **_text_context(plan, with_helper, guarded),
        **_number_and_date_context(with_helper),
        "reads": "\n".join(statements),
        "readers": {column.reader for column in with_helper},
        "kinds": {column.kind for column in inputs},
    }


def _needs_helper(form: str, plan: CodePlan) -> bool:
    """Return False for the forms that --trust-types brings, which take a cell as it is."""
    return not form or form in plan.given_language.syntax.reads.values()


def _read_form(column: Input, plan: CodePlan, guarded: Collection[str]) -> str:
    """Return the format string that reads a column, or "" if it needs no statement.

    A language may have a special one for a trait, under a key such as `zoned date`. The first
    trait that the column has and the language knows wins. A `coded` column holds a library's
    whole-number codes, and a `loose` one may get a number or a null for a category.
    """
    # A derived column, such as an hour, is read from its date.
    read_from = plan.program.inputs[column.source.input]
    traits = {
        "coded": column.is_coded and not plan.style.trust_types,
        "guarded": column.name in guarded,
        "zoned": read_from.zone is not None,
        "timed": read_from.is_timestamp,
        "loose": column.is_loose,
    }
    reads = plan.language.syntax.reads
    for trait, has_trait in traits.items():
        if has_trait and f"{trait} {column.reader}" in reads:
            return reads[f"{trait} {column.reader}"]
    return reads.get(column.reader, "")


def _read_statements(column: Input, form: str, printer: Printer) -> Iterator[str]:
    """Yield the statement that sets a column's variable, then one for each marker.

    A marker's statement is such as `if age == -999: age = math.nan`.
    """
    syntax = printer.syntax
    marker_tests = list(_marker_tests(column, printer))
    if form:
        read_from = printer.plan.program.inputs[column.source.input]
        words = map(syntax.literal, column.missing_words)
        as_constant, as_variable = syntax.declarations
        yield printer.format(
            form,
            let=as_variable if marker_tests else as_constant,
            x=column.variable,
            column=syntax.literal(read_from.name),
            member=literals.javascript_member(read_from.name),
            field=syntax.field_name(read_from.variable),
            zone=syntax.literal(read_from.zone or ""),
            markers="".join(f", {word}" for word in words),
            sources=", ".join(column.sources),
        )

    for terms in marker_tests:
        printer.used.add("marker")
        set_missing = syntax.forgets[column.holds]
        test = printer.conditions.on_one_line(terms)
        statement = printer.format(set_missing, x=column.variable, test=test)
        has_own_test = "{test}" in set_missing
        yield statement if has_own_test else printer.layout.guarded(terms, statement)


def _marker_tests(column: Input, printer: Printer) -> Iterator[list[str]]:
    """Yield a test for each number or date that means missing, such as -999 or 9999-12-31.

    A test is a list of terms that must all hold, such as `["age == -999"]`.
    """
    syntax = printer.syntax
    for number in column.missing_numbers:
        value = syntax.threshold(number)
        yield [printer.format(syntax.is_marker, x=column.variable, value=value)]
    if not isinstance(column.source, Date):
        return
    for day in column.source.missing_days:
        # The interval leaves out its low end, so it holds just this day. It is left open
        # for the calendar's last day, which has no next one to be compared with.
        end = math.inf if day == day.max else day_number(day)
        on_that_day = Condition(column.source, Interval(day_number(day) - 1, end))
        yield printer.conditions.terms(printer.plan.program.checks([on_that_day]))


def _text_context(
    plan: CodePlan, columns: list[Input], known: dict[str, list[str]]
) -> Context:
    """Return what the helpers for categories and booleans need to know.

    `known` has the texts of each guarded column. A `banded` column refuses numbers that it
    does not know. A `coded` one holds a library's whole-number codes for its categories.
    """
    booleans = [c.source for c in columns if isinstance(c.source, Boolean)]
    if plan.language.is_typed:
        booleans = []  # They are not read from text.
    folds_booleans = any(not column.matches_exactly for column in booleans)
    words = boolean_words(plan.model.columns)
    coded = [c.source for c in columns if c.is_coded and not plan.style.trust_types]
    code_gaps = list(MISSING_TEXT)  # The texts that a column of codes takes as missing.
    for column in coded:
        code_gaps += column.missing + column.gaps
    known_texts = [text for texts in known.values() for text in texts]
    return {
        "known": known,
        "known_texts": known_texts,
        "banded": [name for name in plan.model.banded if name in known],
        "zero_or_one": [c.name for c in booleans if c.name in plan.model.banded],
        "folds": bool(known) or folds_booleans,
        "folds_booleans": folds_booleans,
        "replacements": near_misses.replacements(known_texts),
        "true_words": words[True],
        "false_words": words[False],
        "has_codes": bool(coded),
        "code_gaps": list(dict.fromkeys(code_gaps)),
        "has_loose_text": any(c.reader == "category" and c.is_loose for c in columns),
    }


def _number_and_date_context(columns: list[Input]) -> Context:
    """Return what the helpers for numbers and dates need to know."""
    numbers = [column for column in columns if column.reader == "number"]
    dates = [column for column in columns if column.reader == "date"]
    format_codes = "".join(
        column.source.format.codes
        for column in dates
        if isinstance(column.source, Date) and column.source.format
    )
    return {
        "number_formats": [column for column in numbers if column.pattern],
        "has_number_markers": any(column.missing_words for column in numbers),
        "zoned": [column for column in dates if column.zone],
        "date_formats": [column for column in dates if column.pattern],
        "has_date_markers": any(column.missing_words for column in dates),
        "has_short_years": "%y" in format_codes,
        "has_month_names": "%b" in format_codes or "%B" in format_codes,
    }
