"""Reading a column of numbers, and comparing it with thresholds.

Engines read much text as a number that the interpreter refuses: `12x` is 12 on SQLite,
and `1_000` is 1000 on DuckDB. So wherever text is read, a row whose text is no number
by the interpreter's own pattern is *refused*: the SQL gives NULL for it.

A column's *storage* is the kind of type that the table has for it. If none was declared,
it is `unknown`, `any` (--untyped) or `trusted` (--trust-types). Its *format* is how its
text is written, as in `$1,200.50`. A *marker*, such as `NA` or -999, stands for a missing
value. A dialect's templates have `{x}` for their operand, and `cell.named` moves long SQL
into a step of a WITH.
"""

import math
from typing import NamedTuple

from id3gen.model.cells import NUMBER_PATTERN
from id3gen.model.column import Comparison, Interval, Sign
from id3gen.model.conditions import Condition
from id3gen.model.numbers import Number, NumberFormat
from id3gen.targets.sql.cells import Cell, expected_gaps, text_markers
from id3gen.targets.sql.dialect import PLAIN_FORM, ComparisonForm, Dialect
from id3gen.targets.sql.layout import case
from id3gen.targets.sql.scope import Scope
from id3gen.targets.sql.storage import NUMERIC

_EXACT_INTEGERS = 2.0**53
"""From here on, an engine may compare exactly an integer that a float64 would round."""


class NumberReading(NamedTuple):
    """The SQL that gets a column's number, in the form that each kind of test needs."""

    below: ComparisonForm
    """For a test that has an upper limit, such as `x < 5`."""
    above: ComparisonForm
    """For a test that has none, such as `x > 5`, which NaN or text might pass."""
    is_present: str
    """A test that the cell has a number."""
    as_float: str
    """The cell as a float64, or NULL."""
    is_whole: bool = False


def loads_as_text(column: Number) -> bool:
    """Return whether an import of the training file would make this a column of text."""
    return bool(column.format or column.is_padded or text_markers(column))


def is_ambiguous(number_format: NumberFormat) -> bool:
    """Return whether a dot groups thousands, so that a stored 4.125 looks like 4125."""
    return number_format.thousands == "."


def read_number(cell: Cell[Number], is_zero_one: bool) -> NumberReading:
    """Return the reading that suits the column's storage and format.

    `is_zero_one` says that its tests only tell 0 from 1, so it may also hold booleans.
    """
    column, dialect, numbers = cell.column, cell.dialect, cell.dialect.numbers
    if cell.storage in (*NUMERIC, "boolean", "trusted", *numbers.conversions):
        return _read_typed(cell)
    if column.format:
        return _read_formatted(cell, column.format)

    # Some engines cannot cast a boolean to a float, so its text is turned into a digit.
    must_take_booleans = cell.storage == "any" or dialect.casts_quietly
    if is_zero_one and must_take_booleans and dialect.booleans.as_text:
        false_text, true_text = dialect.booleans.as_text
        digits = _replaced(cell.as_text, {false_text: "'0'", true_text: "'1'"})
        return _read_plain_text(cell, digits)

    expects_numbers = cell.storage == "unknown" and not loads_as_text(column)
    if expects_numbers or numbers.reads_text:
        return _read_in_place(cell)
    if numbers.tries_only_digits:
        return _read_formatted(cell, NumberFormat())
    return _read_plain_text(cell, cell.sql_name)


def _read_typed(cell: Cell[Number]) -> NumberReading:
    """Return the reading of a column whose type is known to hold numbers."""
    numbers = cell.dialect.numbers
    needs_guard = cell.storage in numbers.guarded_types
    if needs_guard and numbers.reads_text:
        # In SQLite, even a column of numbers can hold text.
        cell.refuse(cell.is_text_test)
        cell.scope.note(">= '' finds text, which sorts above every number.")
    value = numbers.conversions.get(cell.storage, "{x}").format(x=cell.sql_name)
    reading = typed_reading(value, cell.dialect, needs_guard)
    return reading._replace(is_whole=cell.storage == "integer" and not needs_guard)


def _read_in_place(cell: Cell[Number]) -> NumberReading:
    """Return a reading that compares the column itself, and does not parse its text.

    The engine reads any text in the comparison, or raises an error. Where it might
    misread text instead, the row is refused.
    """
    numbers = cell.dialect.numbers
    if numbers.is_bad_text:
        cell.refuse(numbers.is_bad_text.format(x=cell.sql_name))
    elif numbers.may_accept_bad_text:
        cell.refuse_unless_matches(NUMBER_PATTERN)
    above = numbers.above or numbers.below
    has_value = cell.has_value_test
    return _reading(cell.sql_name, numbers.below, above, cell.dialect, has_value)


def _read_plain_text(cell: Cell[Number], value: str) -> NumberReading:
    """Return a reading that casts the SQL `value`, which gives a number or text."""
    dialect, numbers = cell.dialect, cell.dialect.numbers
    if dialect.text.matches:
        cell.refuse_unless_matches(NUMBER_PATTERN)
    if numbers.try_cast:
        value = numbers.try_cast.format(x=value)
        return typed_reading(value, dialect, needs_guard=True)
    if numbers.prints_exactly and expected_gaps(cell.column, cell.storage):
        value = numbers.cast.format(x=cell.trimmed_or_null(cell.as_text))
        return typed_reading(value, dialect, needs_guard=True)

    # A stored number must not go through text, which may keep only some of its digits.
    if cell.storage not in ("unknown", "any"):
        value = cell.as_text
    value = case(f"WHEN {cell.has_value_test}", f"THEN {numbers.cast.format(x=value)}")
    return typed_reading(cell.named(value, "number"), dialect, needs_guard=False)


def typed_reading(value: str, dialect: Dialect, needs_guard: bool) -> NumberReading:
    """Return the reading of SQL that already gives a number.

    With `needs_guard`, NaN and blank text are kept from passing a test such as `x > 5`.
    """
    guarded_form = dialect.numbers.typed_above or dialect.numbers.above
    if needs_guard and guarded_form:
        return _reading(value, PLAIN_FORM, guarded_form, dialect)
    return _reading(value, PLAIN_FORM, PLAIN_FORM, dialect)


def _reading(
    value: str,
    below: ComparisonForm,
    above: ComparisonForm,
    dialect: Dialect,
    has_value: str = "",
) -> NumberReading:
    """Return the reading that puts `value` into these two forms of comparison.

    A form's *guard* keeps out text that would be read as 0. If `above` has one, the
    cell is present where `has_value` holds, or by default where the guard does.
    """
    below, above = below.applied_to(value), above.applied_to(value)
    is_present = dialect.numbers.is_present.format(x=above.value)
    as_float = dialect.numbers.cast.format(x=above.value)
    if above.guard:
        is_present = has_value or above.guard
        as_float = f"CASE WHEN {is_present} THEN {as_float} END"
    return NumberReading(below, above, is_present, as_float)


def number_test(
    reading: NumberReading, condition: Condition, scope: Scope
) -> list[str]:
    """Return the terms, to be joined with AND, that hold within the condition's interval."""
    column, interval = condition.column, condition.test
    assert isinstance(interval, Interval)
    comparisons = condition.comparisons
    if reading.is_whole:
        comparisons = list(map(_for_integers, comparisons))
    # An enclosing test may have shown that the value is not missing.
    is_known_present = condition.is_checked

    _, upper_limit = condition.ends
    if any(abs(limit) >= _EXACT_INTEGERS for _, limit in comparisons):
        form = ComparisonForm(reading.as_float)
    elif upper_limit is None and not is_known_present:
        form = reading.above
    else:
        form = reading.below

    def threshold(number: float) -> str:
        return form.threshold.format(x=scope.dialect.numbers.literal(number))

    limits = {sign: threshold(limit) for sign, limit in comparisons}
    terms = _limit_terms(form.value, limits)
    if terms:
        scope.note(form.note)
    else:
        terms = [reading.is_present]
    if is_known_present:
        return terms

    # Keep out the missing values that would pass: text that is read as 0, and markers.
    if limits and form.guard and 0.0 in interval:
        terms.insert(0, form.guard)
    markers = column.missing_numbers if isinstance(column, Number) else ()
    for marker in markers:
        if marker in interval:
            terms.append(f"{form.value} <> {threshold(marker)}")
    return terms


def _for_integers(comparison: Comparison) -> Comparison:
    """Return the same test of integers with a whole limit: `> 2` for `> 2.5`."""
    sign, limit = comparison
    whole = math.floor(limit) if sign in (">", "<=") else math.ceil(limit)
    return Comparison(sign, float(whole))


def _limit_terms(value: str, limits: dict[Sign, str]) -> list[str]:
    """Return a term for each sign and limit. `>=` with `<=` becomes BETWEEN or `=`."""
    if limits.keys() != {">=", "<="}:
        return [f"{value} {sign} {limit}" for sign, limit in limits.items()]
    low, high = limits[">="], limits["<="]
    return [f"{value} = {low}" if low == high else f"{value} BETWEEN {low} AND {high}"]


def _read_formatted(cell: Cell[Number], number_format: NumberFormat) -> NumberReading:
    """Return a reading that takes `$1,200`, the plain text `1200`, or a stored number."""
    dialect, numbers = cell.dialect, cell.dialect.numbers
    text = cell.as_text
    has_regex = bool(dialect.text.matches)
    if has_regex:
        cell.refuse_unless_matches(f"({number_format.pattern}|{NUMBER_PATTERN})")
    elif number_format.suffix.isalpha():
        # With the unit `m`, REPLACE would also turn `45mm` into 45.
        doubled_unit = dialect.text.literal("%" + number_format.suffix * 2)
        cell.refuse(f"{text} LIKE {doubled_unit}")

    if dialect.casts_quietly and numbers.try_cast:
        # This cast gives NULL for what is no number, and so for markers.
        plain = _without_format(cell, number_format, f"TRIM({text})", cell.is_text_test)
        plain = cell.named(plain, "text", always=True)
        value = numbers.try_cast.format(x=plain, cell=cell.sql_name)
        value = cell.named(value, "number", always=True)
        if not has_regex:
            cell.refuse(f"{value} IS NULL")
    else:
        # This cast would fail on a marker, so those are made NULL first.
        plain = _without_format(cell, number_format, cell.trimmed_or_null(text))
        value = numbers.cast.format(x=plain)
        text_changes_numbers = is_ambiguous(number_format) or not numbers.prints_exactly
        if cell.is_text_test and text_changes_numbers:
            stored = numbers.cast.format(x=cell.sql_name)
            value = case(f"WHEN {cell.is_text_test} THEN {value}", f"ELSE {stored}")
        value = cell.named(value, "number")
    return typed_reading(value, dialect, needs_guard=not numbers.tries_only_digits)


def _without_format(
    cell: Cell[Number],
    number_format: NumberFormat,
    text: str,
    is_text: str | None = None,
) -> str:
    """Return SQL that turns text such as `$1,200` into `1200`, and leaves `1200` alone.

    `is_text` is a test that the column holds text. It keeps a stored 4.125 from losing
    its dot, where dots group thousands.
    """
    literal = cell.dialect.text.literal
    has_regex = bool(cell.dialect.text.matches)
    units = (number_format.prefix, number_format.suffix)
    drop_units = {literal(unit): "''" for unit in units if unit}
    drop_separators = {literal(number_format.thousands): "''"}
    plain = _replaced(text, drop_units)

    if number_format.thousands and has_regex and not is_ambiguous(number_format):
        # Text with a separator in a wrong position has been refused.
        plain = _replaced(plain, drop_separators)
    elif number_format.thousands:
        # Drop the separators only where they do group thousands.
        plain = cell.named(plain, "digits", always=not has_regex)
        if has_regex:
            is_grouped = [cell.matches(text, number_format.pattern)]
        else:
            is_grouped = _groups_thousands(plain, number_format, cell.dialect)
        if is_text and is_ambiguous(number_format):
            is_grouped.insert(0, is_text)
        plain = case(
            "WHEN " + "\n   AND ".join(is_grouped),
            f"THEN {_replaced(plain, drop_separators)}",
            f"ELSE {plain}",
        )

    if number_format.decimal == ",":
        plain = _replaced(plain, {"','": "'.'"})
    return plain


def _groups_thousands(
    text: str, number_format: NumberFormat, dialect: Dialect
) -> list[str]:
    """Return terms that hold for `1,234.5`, but not for `1234,5`, `0,125` or `1.2,345`.

    They are for an engine without regular expressions.
    """
    separator, point = number_format.thousands, number_format.decimal
    digits = f"REPLACE({text}, '-', '')"

    def like(value: str, pattern: str, operator: str = "LIKE") -> str:
        return f"{value} {operator} {dialect.text.literal(pattern)}"

    return [
        # A separator follows the first one to three digits.
        like(f"{dialect.text.substring}({digits}, 2, 3)", f"%{separator}%"),
        # One stands three digits before the end, or before the point.
        f"({like(text, f'%{separator}___')} OR {like(text, f'%{separator}___{point}%')})",
        # These rule out `1,2.3`, `1.2,345`, `0,125` and `1,2e3`.
        like(text, f"%{separator}_{point}%", "NOT LIKE"),
        like(text, f"%{point}%{separator}%", "NOT LIKE"),
        like(digits, "0%", "NOT LIKE"),
        like(f"LOWER({text})", "%e%", "NOT LIKE"),
    ]


def _replaced(text: str, changes: dict[str, str]) -> str:
    for old, new in changes.items():
        text = f"REPLACE({text}, {old}, {new})"
    return text
