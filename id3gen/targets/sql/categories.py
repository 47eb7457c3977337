"""Tests on categories and booleans."""

import re
from collections.abc import Sequence
from decimal import Decimal

from id3gen.lower.limits import in_batches
from id3gen.model.cells import FALSE_WORDS, TRUE_WORDS, is_number, is_true, text_of
from id3gen.model.column import BLANK, Column
from id3gen.targets.literals import wrapped
from id3gen.targets.sql.cells import Cell, text_gaps
from id3gen.targets.sql.dialect import Dialect
from id3gen.targets.sql.storage import NUMERIC, Storage

_NUMBER_LIKE = re.compile(r"\s*[-+.]*[0-9]")
_LONGEST_INLINE_LIST = 50


def one_of(
    value: str, literals: Sequence[str], dialect: Dialect, indent: str
) -> list[str]:
    """Tests to join with OR. `indent` is that of the WHEN."""

    def test(batch: Sequence[str]) -> str:
        if len(batch) == 1:
            return f"{value} = {batch[0]}"
        listed = ", ".join(batch)
        if len(listed) > _LONGEST_INLINE_LIST:
            inner = indent + "    "
            listed = f"\n{inner}{wrapped(batch, inner)}\n{indent}"
        return f"{value} IN ({listed})"

    return list(map(test, in_batches(list(literals), dialect.limits.values)))


def any_of(tests: Sequence[str]) -> str:
    return tests[0] if len(tests) == 1 else f"({' OR '.join(tests) or '1 = 0'})"


def category_test(
    cell: Cell, exact: tuple[str, str], values: list[str], indent: str
) -> str:
    """`exact` is the column's `exact_text`."""
    column, dialect = cell.column, cell.dialect
    texts = [text for value in values for text in column.spellings[value]]
    if cell.storage == "boolean":
        forms = zip((False, True), dialect.booleans.tests)
        tests = [f.format(x=cell.name) for truth, f in forms if text_of(truth) in texts]
    elif cell.storage in NUMERIC:
        kind = Decimal if cell.storage == "decimal" else float
        numbers = (t for t in texts if is_number(t) and t in _printed(t, kind))
        value = dialect.numbers.conversions.get(cell.storage, "{x}").format(x=cell.name)
        tests = one_of(value, list(numbers), dialect, indent)
    else:
        value, literal = exact
        literals = [literal.format(x=string) for string in cell.strings(texts)]
        tests = one_of(value, literals, dialect, indent)
    return any_of([f"{cell.name} IS NULL"] * (BLANK in values) + tests)


def _printed(text: str, kind: type[Decimal | float]) -> set[str]:
    """The text that a stored number is matched by, as a whole number or as this kind."""
    return {text_of(kind(text)), text_of(Decimal(text).to_integral_value())}


def exact_text(cell: Cell) -> tuple[str, str]:
    """The column as text that compares exactly, and the template for its literals."""
    text, storage = cell.dialect.text, cell.storage
    spellings = [s for texts in cell.column.spellings.values() for s in texts]
    as_text = text.cast.format(x=cell.name)
    # Compared with a column of numbers, '01' would be 1, and '5more' an error.
    may_be_numbers = any(map(_NUMBER_LIKE.match, spellings))
    if storage in ("text", "trusted"):
        return cell.name, "{x}"
    if text.exact_ascii:
        is_plain = storage != "any" and not may_be_numbers
        if is_plain and storage != "other" and all(map(str.isascii, spellings)):
            return text.exact_ascii.format(x=cell.name), "{x}"
    elif storage == "unknown":
        misread = cell.dialect.misread_elsewhere
        # The engines that would misread such a string reject the cast.
        is_risky = misread and re.search(
            misread, " ".join([cell.scope.labels, *spellings])
        )
        return as_text if may_be_numbers or is_risky else cell.name, "{x}"
    elif storage == "enum":
        return as_text, "{x}"
    if text.functions_convert and not may_be_numbers:
        as_text = cell.name
    return text.exact.format(x=as_text), text.exact_literal


def boolean_test(cell: Cell, values: list[str], indent: str) -> str:
    dialect = cell.dialect
    truths = sorted({is_true(value) for value in values if value != BLANK})
    if forms := typed_tests(cell.column, cell.storage, dialect):
        tests = [forms[truth].format(x=cell.name) for truth in truths]
        if len(tests) == 2 and cell.storage == "boolean":
            tests = [f"{cell.name} IS NOT NULL"]
    else:
        tests = _word_tests(cell, values, truths, indent)
    return any_of([f"{cell.name} IS NULL"] * (BLANK in values) + tests)


def is_flag(column: Column) -> bool:
    """Whether training wrote a boolean column as 0 and 1."""
    return all(is_number(value) for value in column.spellings if value != BLANK)


def _needs_words(column: Column) -> bool:
    """Whether a boolean has spellings or gaps that no engine's own boolean has."""
    words = {s for value, texts in column.spellings.items() if value for s in texts}
    return words != {*TRUE_WORDS, *FALSE_WORDS} or bool(text_gaps(column))


def typed_tests(
    column: Column, storage: Storage, dialect: Dialect
) -> tuple[str, str] | None:
    """The tests for false and for true, if the column need not be read as text."""
    booleans = dialect.booleans
    equals = ("{x} = 0", "{x} = 1")
    if storage == "boolean":
        return booleans.tests
    if storage == "trusted":
        return equals if is_flag(column) else booleans.tests
    if storage in NUMERIC and "1" not in column.missing:
        return equals
    if storage != "unknown" or _needs_words(column):
        return None
    if is_flag(column):
        return equals if booleans.compares_flags else None
    return booleans.from_words


def _word_tests(
    cell: Cell, values: list[str], truths: list[bool], indent: str
) -> list[str]:
    text, as_text = cell.dialect.text, cell.dialect.booleans.as_text
    words = [
        word
        for value in values
        for word in sorted(cell.column.spellings[value], key=value.lower().__ne__)
    ]
    literals, lower = cell.strings(words), f"LOWER({cell.text})"
    if text.exact_ascii and cell.storage == "unknown" and all(map(str.isascii, words)):
        lower = f"LOWER({cell.name})"
    if as_text and cell.storage in ("unknown", "any"):
        literals += (as_text[t] for t in truths if as_text[t] not in literals)
    is_exact = cell.storage in ("text", "enum", "unknown") and not text.exact_ascii
    if not (is_exact or text.functions_convert or cell.storage == "text"):
        lower = text.exact.format(x=lower)
        literals = [text.exact_literal.format(x=literal) for literal in literals]
    return one_of(lower, literals, cell.dialect, indent)
