"""The tests of an Excel formula. A missing value fails each, or makes it an error.

A *marker*, such as `NA` or -999, stands for a missing value. A column's `missing` are its
declared markers, and its `gaps` are the missing cells that training had. Its `spellings`
map each category to the texts that count as it. A *derived* column, such as a weekday, is
worked out from the dates that are its `sources`. A condition `is_checked` if an enclosing
test has shown that its value is not missing.
"""

from collections.abc import Iterable, Sequence

from id3gen.errors import Id3genError
from id3gen.model.categories import Boolean, Category
from id3gen.model.column import BLANK, Column, Interval, Test
from id3gen.model.conditions import Condition
from id3gen.model.dates import Date, date_of, day_number
from id3gen.model.model import Model
from id3gen.model.numbers import Number
from id3gen.targets.formats.sheet import (
    ERRORS,
    FIRST_DAY,
    address,
    converted,
    literal,
    locale_check,
    number_in,
    scale,
)

_MOST_ARGUMENTS = 255
_DERIVED_FORMULAS = {
    "weekday": "WEEKDAY({0},2)",
    "month": "MONTH({0})",
    "days": "INT({1})-INT({0})",
    # A time in text starts just before its colon. As a float, 13:00 may lie just below
    # 13/24, which HOUR rounds down in some engines.
    "hour": "INT(24*MOD(1E-8+IF(ISNUMBER({cell}),{cell},"
    'MID({cell},FIND(":",{cell})-2,99)+0),1))',
}


def readability_checks(inputs: Sequence[Column]) -> list[str]:
    """Return the tests that a row must pass, or else get #VALUE! for an answer."""
    checks = []
    for column in inputs:
        if isinstance(column, Number | Date):
            checks.append(_is_value_or_missing(column))
        elif isinstance(column, Category) and column.refuses_numbers:
            checks.append(_is_no_other_number(column))
    locale_checks = filter(None, map(locale_check, inputs))
    return [*checks, *dict.fromkeys(locale_checks)]


def _is_value_or_missing(column: Number | Date) -> str:
    """Return a test that the cell is a readable number or date, or else is missing."""
    is_missing = _among(f"TRIM({address(column)})", column.missing_words)
    test = f"OR({number_in(column).is_valid},{is_missing})"
    return f"IFERROR({test},TRUE)" if _may_hold_errors(column) else test


def _is_no_other_number(column: Category) -> str:
    """Return a test that fails only for a number that training did not have."""
    cell = f"TRIM({address(column)})"
    spellings = [text for texts in column.spellings.values() for text in texts]
    known = dict.fromkeys([*spellings, *column.missing, *column.gaps])
    # These are the texts that a sheet would hold as numbers, dates or booleans.
    numbers = list(filter(converted, known))
    if not numbers:
        return f"ISERROR({cell}+0)"
    if isinstance(column, Boolean):  # To LibreOffice, the text TRUE is a number too.
        is_known = _among(f"LOWER({cell})", numbers)
    else:
        is_known = _is_one_of(cell, numbers)
    return f"IF(ISERROR({cell}+0),TRUE,{is_known})"


def _may_hold_errors(column: Column) -> bool:
    """Return whether training's sheet may have had #N/A here, which is read as missing."""
    texts = (*column.missing, *column.spellings)
    return bool(column.gaps) or any(text in ERRORS for text in texts)


def all_of(conditions: Iterable[Condition], model: Model) -> str:
    """Return one test for all these conditions. A missing value gives it no error."""
    tests: list[str] = []
    may_be_error = False
    for condition in conditions:
        column = condition.column
        has_several_intervals = bool(condition.also)
        if condition.takes_missing or has_several_intervals:
            tests.append(_any_of(condition, model))
        elif column.is_numeric or column.sources:
            by_name = {own.name: own for own in model.columns}
            sources = [by_name[name] for name in column.sources] or [column]
            tests += _number_tests(condition, sources)
            may_be_error |= not condition.is_checked
        else:
            tests.append(_text_test(condition))
            may_be_error |= _may_hold_errors(column) and not condition.is_checked
    test = _joined("AND", tests)
    return f"IFERROR({test},FALSE)" if may_be_error else test


def _any_of(condition: Condition, model: Model) -> str:
    """Return the test for a condition that takes missing values or has many intervals."""

    def plain(test: Test) -> str:
        """Return a simple test on the column, which no missing value passes."""
        return all_of([Condition(condition.column, test)], model)

    if not condition.column.is_numeric:
        # Such a condition lists the categories that do not fit.
        return f"NOT({plain(condition.test)})" if condition.test else "TRUE"
    tests = list(map(plain, condition.intervals))
    if condition.takes_missing:
        tests.append(f"NOT({plain(Interval())})")
    return _joined("OR", tests)


def _number_tests(condition: Condition, sources: list[Column]) -> list[str]:
    """Return the tests that must all hold for a number, a date or a derived column.

    `sources` has the column itself, or else the dates that it is derived from.
    """
    column, test = condition.column, condition.test
    numbers = [number_in(source).formula for source in sources]
    # A column that is not derived is its own only source.
    template = _DERIVED_FORMULAS.get(column.kind, "{0}")
    value = template.format(*numbers, cell=address(sources[0]))

    if not isinstance(test, Interval):
        # Weekdays and months are tested by their numbers, from 1.
        codes = ",".join(str(column.codes[name] + 1) for name in column.in_order(test))
        # Inside SUMPRODUCT, LibreOffice would not read a date from text.
        is_listed = f"ISNUMBER(MATCH({value},{{{codes}}},0))"
        tests = [f"{value}={codes}" if len(test) == 1 else is_listed]
    elif comparisons := condition.comparisons:
        tests = [f"{value}{sign}{_limit(column, limit)}" for sign, limit in comparisons]
    else:
        tests = [f"ISNUMBER({value})"]
    if condition.is_checked:
        return tests

    # Keep out the missing values that might pass: blanks that count as 0, and markers.
    if column.kind != "number" or 0.0 in test:
        cells = [address(own) for own in sources if number_in(own).blank_is_zero]
        tests = [f'{cell}<>""' for cell in cells] + tests
    # A derived value's test does not tell which of its sources' markers would pass.
    passing = None if column.sources else test
    for source, number in zip(sources, numbers):
        tests += _is_no_marker(source, number, passing)
    return tests


def _is_no_marker(column: Column, number: str, passing: Test | None) -> list[str]:
    """Return tests that the formula `number` is no marker, such as -999 or 9999-12-31.

    Only the markers that are in `passing` need a test, or all of them if it is None.
    """
    if isinstance(column, Number):
        markers = [m for m in column.missing_numbers if passing is None or m in passing]
        return [f"{number}<>{_limit(column, marker)}" for marker in markers]
    assert isinstance(column, Date)
    return [
        f"INT({number})<>DATE({day.year},{day.month},{day.day})"
        for day in column.missing_days
        if day.year >= FIRST_DAY.year
        and (passing is None or day_number(day) in passing)
    ]


def _limit(column: Column, value: float) -> str:
    """Return a threshold as the sheet holds it: a date, a percentage or a part of a day."""
    if isinstance(column, Date):
        day = date_of(value)
        if day < FIRST_DAY:
            raise Id3genError(
                f"The tree compares {column.name!r} with {day}, and Excel's dates start in"
                " 1900. Leave the column out with --ignore."
            )
        return f"DATE({day.year},{day.month},{day.day})"
    match scale(column):
        case 1:
            return literal(value)
        case 100:
            return f"{literal(value)}%"
        case divisor:
            return f"{literal(value)}/{divisor}"


def _text_test(condition: Condition) -> str:
    """Return a test that a category or a boolean has one of the condition's values."""
    column, texts = condition.column, condition.spellings
    for text in texts:
        if text in ERRORS and text != "#N/A" and column.read(text) != BLANK:
            raise Id3genError(
                f"Column {column.name!r} has the error {text} as a value. Mend those"
                f" cells, or train with --missing '{text}'."
            )

    cell = address(column)
    # The error #N/A is the value of that name if there is one, and else a missing cell.
    value_of_error = column.read("#N/A") or BLANK
    if value_of_error in condition.test:
        text_of_error = literal("#N/A" if "#N/A" in texts else "")
        cell = f'IFERROR({cell}&"",{text_of_error})'

    if isinstance(column, Boolean):
        word = cell if column.matches_exactly else f"TRIM({cell})"
        return _among(f"LOWER({word})", texts)
    _check_told_apart(column, texts)
    return _is_one_of(cell, texts)


def _is_one_of(cell: str, texts: list[str]) -> str:
    """Return a test that the cell is one of the texts, as written or as stored.

    A sheet stores the text `01234` as the number 1234, for example.
    """
    tests = [_among(cell, texts)]
    for stored in filter(None, map(converted, texts)):
        # As text, the number 1.5 is 1,5 in a German sheet, so it needs its own test.
        if stored not in texts or "." in stored:
            tests.append(f"EXACT({cell},{stored})")
    return _joined("OR", tests)


def _check_told_apart(column: Column, texts: list[str]) -> None:
    """Raise if a sheet stores a tested text like an untested one, as `1` and `01`."""
    text_by_stored = {converted(text): text for text in texts if converted(text)}
    if not text_by_stored:
        return
    spellings = {text for spelled in column.spellings.values() for text in spelled}
    for other in sorted(spellings.difference(texts)):
        if twin := text_by_stored.get(converted(other)):
            raise Id3genError(
                f"The tree tells {twin!r} from {other!r} in {column.name!r}, and a"
                " spreadsheet holds them as one value. Rename one, and train again."
            )


def _among(value: str, texts: Sequence[str]) -> str:
    """Return a test that the value is exactly one of the texts, in the same case."""
    listed = ",".join(map(literal, texts))
    if len(texts) == 1:
        return f"EXACT({value},{listed})"
    # In an OR, Google Sheets would try only the first of an array's values.
    return f"SUMPRODUCT(--EXACT({value},{{{listed}}}))>0"


def _joined(function: str, tests: list[str]) -> str:
    """Return AND or OR of the tests, nested if they are more than a function takes."""
    tests = list(dict.fromkeys(tests))
    while len(tests) > _MOST_ARGUMENTS:
        tests = [_joined(function, tests[:_MOST_ARGUMENTS]), *tests[_MOST_ARGUMENTS:]]
    return tests[0] if len(tests) == 1 else f"{function}({','.join(tests)})"
