"""Reading a column of numbers, and comparing it with thresholds."""

import math
from typing import NamedTuple

from id3gen.model.column import Comparison, Interval
from id3gen.model.conditions import Condition
from id3gen.model.numbers import Number, NumberFormat
from id3gen.targets.sql.cells import Cell, expected_gaps, text_gaps
from id3gen.targets.sql.dialect import BARE, Compared, Dialect
from id3gen.targets.sql.layout import case
from id3gen.targets.sql.scope import Scope
from id3gen.targets.sql.storage import NUMERIC

_WIDE = 2.0**53
"""From here on, an engine may compare an integer that id3gen would round."""


class NumberReading(NamedTuple):
    """A column of numbers, as each kind of test needs it."""

    below: Compared
    above: Compared
    is_present: str
    exact: str
    """It as a float64, or NULL."""
    is_whole: bool = False


def loads_as_text(column: Number) -> bool:
    return bool(column.format or column.is_padded or text_gaps(column))


def read_number(cell: Cell[Number], is_flag: bool) -> NumberReading:
    """`is_flag` says that the tree only parts 0 from 1, so it may hold booleans."""
    column, dialect, numbers = cell.column, cell.dialect, cell.dialect.numbers
    if cell.storage in (*NUMERIC, "boolean", "trusted", *numbers.conversions):
        value = numbers.conversions.get(cell.storage, "{x}").format(x=cell.name)
        reading = typed_reading(value, dialect, cell.storage in numbers.guarded)
        # An integer column that needs a guard is SQLite's, which may hold anything.
        is_whole = cell.storage == "integer" and cell.storage not in numbers.guarded
        return reading._replace(is_whole=is_whole)
    if column.format:
        value = _read_formatted(cell, column.format)
        return typed_reading(value, dialect, not numbers.tries_only_digits)
    value, truths = cell.name, dialect.booleans.as_text
    is_plain = cell.storage == "unknown" and not loads_as_text(column)
    if is_flag and truths and (cell.storage == "any" or dialect.casts_quietly):
        value = _replaced(cell.text, {truths[0]: "'0'", truths[1]: "'1'"})
    elif is_plain or numbers.reads_text:
        above = numbers.above or numbers.below
        return _reading(value, numbers.below, above, dialect, cell.has_value)
    if numbers.try_cast and not numbers.tries_only_digits:
        return typed_reading(numbers.try_cast.format(x=value), dialect, is_guarded=True)
    if not dialect.text.is_text and expected_gaps(column, cell.storage):
        value = numbers.cast.format(x=cell.cleared(cell.text))
        return typed_reading(value, dialect, is_guarded=True)
    # Here a stored number must not go through text, which would keep only some digits.
    value = value if cell.storage in ("unknown", "any") else cell.text
    value = case(f"WHEN {cell.has_value}", f"THEN {numbers.cast.format(x=value)}")
    return typed_reading(cell.named(value, "number"), dialect, is_guarded=False)


def typed_reading(value: str, dialect: Dialect, is_guarded: bool) -> NumberReading:
    numbers = dialect.numbers
    above = is_guarded and (numbers.typed_above or numbers.above) or BARE
    return _reading(value, BARE, above, dialect)


def _reading(
    value: str, below: Compared, above: Compared, dialect: Dialect, has_value: str = ""
) -> NumberReading:
    below, above = (
        form._replace(
            value=form.value.format(x=value), guard=form.guard.format(x=value)
        )
        for form in (below, above)
    )
    is_present = dialect.numbers.is_present.format(x=above.value)
    exact = dialect.numbers.cast.format(x=above.value)
    if above.guard:
        is_present = has_value or above.guard
        exact = f"CASE WHEN {is_present} THEN {exact} END"
    return NumberReading(below, above, is_present, exact)


def number_test(
    reading: NumberReading, condition: Condition, scope: Scope
) -> list[str]:
    """The parts to join with AND."""
    column, test = condition.column, condition.test
    literal = scope.dialect.numbers.literal
    assert isinstance(test, Interval)
    comparisons = condition.comparisons
    if reading.is_whole:
        comparisons = [
            Comparison(sign, x // 1 if sign in (">", "<=") else float(math.ceil(x)))
            for sign, x in comparisons
        ]
    is_open = condition.ends[1] is None and not condition.is_checked
    form = reading.above if is_open else reading.below
    if any(abs(value) >= _WIDE for _, value in comparisons):
        form = Compared(reading.exact)
    limits = {sign: form.threshold.format(x=literal(x)) for sign, x in comparisons}
    if limits.keys() == {">=", "<="} and limits[">="] == limits["<="]:
        terms = [f"{form.value} = {limits['>=']}"]
    elif limits.keys() == {">=", "<="}:
        terms = [f"{form.value} BETWEEN {limits['>=']} AND {limits['<=']}"]
    else:
        terms = [f"{form.value} {sign} {limit}" for sign, limit in limits.items()]
    if terms:
        scope.note(form.note)
    if condition.is_checked:
        return terms or [reading.is_present]
    if terms and form.guard and 0.0 in test:
        terms.insert(0, form.guard)
    markers = column.missing_numbers if isinstance(column, Number) else ()
    return (terms or [reading.is_present]) + [
        f"{form.value} <> {form.threshold.format(x=literal(marker))}"
        for marker in markers
        if marker in test
    ]


def needs_text(form: NumberFormat) -> bool:
    """Whether the text of a stored number, such as 4.125, would be misread."""
    return form.thousands == "."


def _read_formatted(cell: Cell[Number], form: NumberFormat) -> str:
    """The column as a float64, or NULL."""
    dialect = cell.dialect
    # Left uncast, a column of numbers is an error where nothing can tell it from text.
    text = cell.name if needs_text(form) else cell.text
    is_text = None if cell.storage in ("text", "collated") else dialect.text.is_text
    is_text = is_text and is_text.format(x=cell.name)
    if not (dialect.casts_quietly and dialect.numbers.try_cast):
        value = dialect.numbers.cast.format(x=_plain(cell, form, cell.cleared(text)))
        if is_text:  # These engines print a number with few digits, or a decimal comma.
            stored = dialect.numbers.cast.format(x=cell.name)
            value = case(f"WHEN {is_text} THEN {value}", f"ELSE {stored}")
        return cell.named(value, "number")
    plain = cell.named(
        _plain(cell, form, f"TRIM({text})", is_text), "text", always=True
    )
    value = dialect.numbers.try_cast.format(x=plain, cell=cell.name)
    value = cell.named(value, "number", always=True)
    cell.refuse_unread(value)
    return value


def _plain(
    cell: Cell[Number], form: NumberFormat, text: str, is_text: str | None = None
) -> str:
    """Text in the format as a plain number. A plain number stays as it is."""
    dialect, literal = cell.dialect, cell.dialect.text.literal
    units = {literal(unit): "''" for unit in (form.prefix, form.suffix) if unit}
    marks = {literal(form.thousands): "''"} if form.thousands else {}
    marks |= {"','": "'.'"} if form.decimal == "," else {}
    if not needs_text(form):
        return _replaced(text, units | marks)
    if dialect.text.matches:
        pattern = literal(f"^{form.pattern}$")
        fits = dialect.text.matches.format(x=text, pattern=pattern)
    else:
        digits = _replaced(text, units | {"'-'": "''"})
        digits = cell.named(digits, "digits", always=True)
        fits = _groups_by_dots(digits, dialect)
        text = _replaced(text, units)
        units = {}
    if is_text:
        fits = f"{is_text}\n   AND {fits}"
    plain = _replaced(text, units | marks)
    return case(f"WHEN {fits}", f"THEN {plain}", f"ELSE {text}")


def _groups_by_dots(x: str, dialect: Dialect) -> str:
    """Whether any dot in a number's digits parts thousands, with no regular expression."""
    first = f"{dialect.text.substring}({x}, 1, 1)"
    return (
        f"({x} LIKE '%,%' OR {x} LIKE '%.%.%'"
        f"\n    OR ({x} LIKE '%_.___' AND {x} NOT LIKE '%____.%'"
        f"\n        AND {first} NOT IN ('0', '+') AND LOWER({x}) NOT LIKE '%e%'))"
    )


def _replaced(text: str, changes: dict[str, str]) -> str:
    for old, new in changes.items():
        text = f"REPLACE({text}, {old}, {new})"
    return text
