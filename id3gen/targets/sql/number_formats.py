"""Reading numbers that a table writes as `$1,200` or `4.000`."""

from id3gen.model.numbers import NumberFormat
from id3gen.targets.sql.cells import Cell
from id3gen.targets.sql.dialect import BREAK, Dialect, case


def needs_text(form: NumberFormat) -> bool:
    """Whether the text of a stored number, such as 4.125, would be misread."""
    return form.thousands == "."


def read_formatted(cell: Cell, form: NumberFormat) -> str:
    """The column as a float64, or NULL."""
    dialect, scope, name = cell.dialect, cell.scope, cell.column.name
    # Left uncast, a column of numbers is an error where nothing can tell it from text.
    text = cell.name if needs_text(form) else cell.text
    is_text = None if cell.storage in ("text", "collated") else dialect.text.is_text
    is_text = is_text and is_text.format(x=cell.name)
    if not (dialect.casts_quietly and dialect.numbers.try_cast):
        value = dialect.numbers.cast.format(x=_plain(cell, form, cell.cleared(text)))
        if is_text:  # These engines print a number with few digits, or a decimal comma.
            stored = dialect.numbers.cast.format(x=cell.name)
            value = case(f"WHEN {is_text} THEN {value}", f"ELSE {stored}")
        return scope.named(value, f"{name}_number")
    plain = scope.named(
        _plain(cell, form, f"TRIM({text})", is_text), f"{name}_text", always=True
    )
    value = dialect.numbers.try_cast.format(x=plain, cell=cell.name)
    value = scope.named(value, f"{name}_number", always=True)
    cell.refuse_unread(value)
    return value


def _plain(
    cell: Cell, form: NumberFormat, text: str, is_text: str | None = None
) -> str:
    """Text in the format as a plain number. A plain number stays as it is."""
    dialect, literal = cell.dialect, cell.dialect.text.literal
    units = {literal(unit): "''" for unit in (form.prefix, form.suffix) if unit}
    marks = {literal(form.thousands): "''"} if form.thousands else {}
    marks |= {"','": "'.'"} if form.decimal == "," else {}
    if not needs_text(form):
        return replaced(text, units | marks)
    if dialect.text.matches:
        pattern = literal(f"^{form.pattern}$")
        fits = dialect.text.matches.format(x=text, pattern=pattern)
    else:
        digits = replaced(text, units | {"'-'": "''"})
        digits = cell.scope.named(digits, f"{cell.column.name}_digits", always=True)
        fits = _groups_by_dots(digits, dialect)
        text = replaced(text, units)
        units = {}
    if is_text:
        fits = f"{is_text}{BREAK}   AND {fits}"
    plain = replaced(text, units | marks)
    return case(f"WHEN {fits}", f"THEN {plain}", f"ELSE {text}")


def _groups_by_dots(x: str, dialect: Dialect) -> str:
    """Whether any dot in a number's digits parts thousands, with no regular expression."""
    first = f"{dialect.text.substring}({x}, 1, 1)"
    return (
        f"({x} LIKE '%,%' OR {x} LIKE '%.%.%'"
        f"{BREAK}    OR ({x} LIKE '%_.___' AND {x} NOT LIKE '%____.%'"
        f"{BREAK}        AND {first} NOT IN ('0', '+') AND LOWER({x}) NOT LIKE '%e%'))"
    )


def replaced(text: str, changes: dict[str, str]) -> str:
    for old, new in changes.items():
        text = f"REPLACE({text}, {old}, {new})"
    return text
