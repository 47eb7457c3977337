"""Reading a column of numbers, and comparing it with thresholds.

Engines read much text as a number that the interpreter refuses: `12x` is 12 on SQLite,
and `1_000` is 1000 on DuckDB. So wherever text is read, a row whose text is no number
by the interpreter's own pattern is refused.
"""

import math
from typing import NamedTuple

from id3gen.model.cells import NUMBER_PATTERN
from id3gen.model.column import Comparison, Interval
from id3gen.model.conditions import Condition
from id3gen.model.numbers import Number, NumberFormat
from id3gen.targets.sql.cells import Cell, expected_gaps, text_gaps
from id3gen.targets.sql.dialect import BARE, Compared, Dialect
from id3gen.targets.sql.layout import case
from id3gen.targets.sql.scope import Scope
from id3gen.targets.sql.storage import NUMERIC

_EXACT_INTEGERS = 2.0**53
"""From here on, an engine may compare exactly an integer that a float64 would round."""


class NumberReading(NamedTuple):
    """A column of numbers, as each kind of test needs it."""

    below: Compared
    """For a test that has an upper limit."""
    above: Compared
    """For a test that has none, which NaN or text might pass."""
    is_present: str
    exact: str
    """The cell as a float64, or NULL."""
    is_whole: bool = False


def loads_as_text(column: Number) -> bool:
    """Return whether an import of the training file would make this a column of text."""
    return bool(column.format or column.is_padded or text_gaps(column))


def is_ambiguous(form: NumberFormat) -> bool:
    """Return whether the text of a stored number, such as 4.125, would be misread."""
    return form.thousands == "."


def read_number(cell: Cell[Number], is_zero_one: bool) -> NumberReading:
    """Read a column. If the tests only part 0 from 1, it may also hold booleans."""
    column, dialect, numbers = cell.column, cell.dialect, cell.dialect.numbers
    if cell.storage in (*NUMERIC, "boolean", "trusted", *numbers.conversions):
        return _read_typed(cell)
    if column.format:
        return _read_formatted(cell, column.format)

    truths = dialect.booleans.as_text
    if is_zero_one and truths and (cell.storage == "any" or dialect.casts_quietly):
        digits = _replaced(cell.text, {truths[0]: "'0'", truths[1]: "'1'"})
        return _read_plain_text(cell, digits)
    expects_numbers = cell.storage == "unknown" and not loads_as_text(column)
    if expects_numbers or numbers.reads_text:
        return _read_in_place(cell)
    if numbers.tries_only_digits:
        return _read_formatted(cell, NumberFormat())
    return _read_plain_text(cell, cell.name)


def _read_typed(cell: Cell[Number]) -> NumberReading:
    numbers = cell.dialect.numbers
    is_guarded = cell.storage in numbers.guarded
    if is_guarded and numbers.reads_text:  # There a column of any type can hold text.
        cell.refuse(cell.is_text)
        cell.scope.note(">= '' finds text, which sorts above every number.")
    value = numbers.conversions.get(cell.storage, "{x}").format(x=cell.name)
    reading = typed_reading(value, cell.dialect, is_guarded)
    return reading._replace(is_whole=cell.storage == "integer" and not is_guarded)


def _read_in_place(cell: Cell[Number]) -> NumberReading:
    """Compare the column itself. Text in it is read by the comparison, or is an error."""
    numbers = cell.dialect.numbers
    if numbers.is_no_number:
        cell.refuse(numbers.is_no_number.format(x=cell.name))
    elif numbers.compares_any_text:
        cell.refuse_unless(NUMBER_PATTERN)
    above = numbers.above or numbers.below
    return _reading(cell.name, numbers.below, above, cell.dialect, cell.has_value)


def _read_plain_text(cell: Cell[Number], value: str) -> NumberReading:
    """Cast a value that may be a number, a plain number's text, or a marker."""
    dialect, numbers = cell.dialect, cell.dialect.numbers
    if dialect.text.matches:
        cell.refuse_unless(NUMBER_PATTERN)
    if numbers.try_cast:
        return typed_reading(numbers.try_cast.format(x=value), dialect, is_guarded=True)
    if numbers.prints_exactly and expected_gaps(cell.column, cell.storage):
        value = numbers.cast.format(x=cell.cleared(cell.text))
        return typed_reading(value, dialect, is_guarded=True)

    # A stored number must not go through text, which may keep only some of its digits.
    if cell.storage not in ("unknown", "any"):
        value = cell.text
    value = case(f"WHEN {cell.has_value}", f"THEN {numbers.cast.format(x=value)}")
    return typed_reading(cell.named(value, "number"), dialect, is_guarded=False)


def typed_reading(value: str, dialect: Dialect, is_guarded: bool) -> NumberReading:
    """Return the reading of SQL that gives a number. A guard keeps NaN from passing."""
    guard = dialect.numbers.typed_above or dialect.numbers.above
    return _reading(value, BARE, guard if guard and is_guarded else BARE, dialect)


def _reading(
    value: str, below: Compared, above: Compared, dialect: Dialect, has_value: str = ""
) -> NumberReading:
    below, above = below.of(value), above.of(value)
    is_present = dialect.numbers.is_present.format(x=above.value)
    exact = dialect.numbers.cast.format(x=above.value)
    if above.guard:
        is_present = has_value or above.guard
        exact = f"CASE WHEN {is_present} THEN {exact} END"
    return NumberReading(below, above, is_present, exact)


def number_test(
    reading: NumberReading, condition: Condition, scope: Scope
) -> list[str]:
    """Return the terms, to be joined with AND, that hold within the condition's interval."""
    column, interval = condition.column, condition.test
    assert isinstance(interval, Interval)
    comparisons = condition.comparisons
    if reading.is_whole:
        comparisons = list(map(_for_integers, comparisons))

    _, upper_limit = condition.ends
    if any(abs(limit) >= _EXACT_INTEGERS for _, limit in comparisons):
        form = Compared(reading.exact)
    elif upper_limit is None and not condition.is_checked:
        form = reading.above
    else:
        form = reading.below

    def threshold(number: float) -> str:
        return form.threshold.format(x=scope.dialect.numbers.literal(number))

    terms = _compared(form.value, {sign: threshold(x) for sign, x in comparisons})
    if terms:
        scope.note(form.note)
    if condition.is_checked:
        return terms or [reading.is_present]

    if not terms:
        terms = [reading.is_present]
    elif form.guard and 0.0 in interval:
        terms.insert(0, form.guard)
    markers = column.missing_numbers if isinstance(column, Number) else ()
    return terms + [f"{form.value} <> {threshold(m)}" for m in markers if m in interval]


def _for_integers(comparison: Comparison) -> Comparison:
    """Return the comparison with a whole limit that parts the integers in the same way."""
    sign, limit = comparison
    whole = math.floor(limit) if sign in (">", "<=") else math.ceil(limit)
    return Comparison(sign, float(whole))


def _compared(value: str, limits: dict[str, str]) -> list[str]:
    """Return terms for a value's limits, which are given by their signs."""
    if limits.keys() != {">=", "<="}:
        return [f"{value} {sign} {limit}" for sign, limit in limits.items()]
    low, high = limits[">="], limits["<="]
    return [f"{value} = {low}" if low == high else f"{value} BETWEEN {low} AND {high}"]


def _read_formatted(cell: Cell[Number], form: NumberFormat) -> NumberReading:
    """Read text in a format, a plain number's text, or a stored number."""
    dialect, numbers = cell.dialect, cell.dialect.numbers
    text = cell.text
    if dialect.text.matches:
        cell.refuse_unless(f"({form.pattern}|{NUMBER_PATTERN})")
    elif form.suffix.isalpha():  # Else `45mm` would lose each of its units `m`.
        cell.refuse(f"{text} LIKE {dialect.text.literal('%' + form.suffix * 2)}")

    if dialect.casts_quietly and numbers.try_cast:
        plain = _without_format(cell, form, f"TRIM({text})", cell.is_text)
        plain = cell.named(plain, "text", always=True)
        value = numbers.try_cast.format(x=plain, cell=cell.name)
        value = cell.named(value, "number", always=True)
        if not dialect.text.matches:
            cell.refuse(f"{value} IS NULL")
    else:
        value = numbers.cast.format(x=_without_format(cell, form, cell.cleared(text)))
        if cell.is_text and (is_ambiguous(form) or not numbers.prints_exactly):
            stored = numbers.cast.format(x=cell.name)
            value = case(f"WHEN {cell.is_text} THEN {value}", f"ELSE {stored}")
        value = cell.named(value, "number")
    return typed_reading(value, dialect, is_guarded=not numbers.tries_only_digits)


def _without_format(
    cell: Cell[Number], form: NumberFormat, text: str, is_text: str | None = None
) -> str:
    """Return SQL for text in the format as a plain number. A plain number stays as it is.

    `is_text` keeps a stored 4.125 from losing its dot, where that parts thousands.
    """
    literal, has_patterns = cell.dialect.text.literal, bool(cell.dialect.text.matches)
    units = {literal(unit): "''" for unit in (form.prefix, form.suffix) if unit}
    plain = _replaced(text, units)
    if form.thousands:
        ungrouped = {literal(form.thousands): "''"}
        if has_patterns and not is_ambiguous(form):  # Other text has been refused.
            plain = _replaced(plain, ungrouped)
        else:
            plain = cell.named(plain, "digits", always=not has_patterns)
            if has_patterns:
                is_grouped = [cell.matches(text, form.pattern)]
            else:
                is_grouped = _groups_thousands(plain, form, cell.dialect)
            if is_text and is_ambiguous(form):
                is_grouped.insert(0, is_text)
            plain = case(
                "WHEN " + "\n   AND ".join(is_grouped),
                f"THEN {_replaced(plain, ungrouped)}",
                f"ELSE {plain}",
            )
    return _replaced(plain, {"','": "'.'"}) if form.decimal == "," else plain


def _groups_thousands(text: str, form: NumberFormat, dialect: Dialect) -> list[str]:
    """Return terms that hold for `1,234.5`, but not for `1234,5`, `0,125` or `1.2,345`.

    They are for an engine without regular expressions. The first mark must follow one to
    three digits, and the last must have three after it.
    """
    mark, point = form.thousands, form.decimal
    digits = f"REPLACE({text}, '-', '')"

    def like(value: str, pattern: str, operator: str = "LIKE") -> str:
        return f"{value} {operator} {dialect.text.literal(pattern)}"

    return [
        like(f"{dialect.text.substring}({digits}, 2, 3)", f"%{mark}%"),
        f"({like(text, f'%{mark}___')} OR {like(text, f'%{mark}___{point}%')})",
        like(text, f"%{mark}_{point}%", "NOT LIKE"),
        like(text, f"%{point}%{mark}%", "NOT LIKE"),
        like(digits, "0%", "NOT LIKE"),
        like(f"LOWER({text})", "%e%", "NOT LIKE"),
    ]


def _replaced(text: str, changes: dict[str, str]) -> str:
    for old, new in changes.items():
        text = f"REPLACE({text}, {old}, {new})"
    return text
