"""Testing a column of categories or booleans for some of its values."""

import re
from collections.abc import Sequence
from decimal import Decimal

from id3gen.lower.blocks import in_batches
from id3gen.model.categories import Boolean, Category
from id3gen.model.cells import (
    FALSE_WORDS,
    NUMBER_PATTERN,
    TRUE_WORDS,
    is_number,
    is_true,
    text_of,
)
from id3gen.model.column import BLANK, Column
from id3gen.targets.literals import wrapped
from id3gen.targets.sql.cells import Cell, text_gaps
from id3gen.targets.sql.dialect import Dialect
from id3gen.targets.sql.storage import NUMERIC, Storage

_STARTS_LIKE_A_NUMBER = re.compile(r"\s*[-+.]*[0-9]")
_NUMBER_CHARACTERS = " .0123456789-"
_LONGEST_INLINE_LIST = 50
"""A list of more characters gets lines of its own."""
_FEW_VALUES = 50
"""A named test is worked out for every row, which does not pay for rare values."""
_EQUALS_ZERO_OR_ONE = ("{x} = 0", "{x} = 1")


def one_of(
    value: str, literals: list[str], is_negated: bool, dialect: Dialect
) -> list[str]:
    """Return tests for being among the literals, to join with OR, or if negated with AND.

    There are several only if the engine limits the length of a list.
    """
    tests = []
    for batch in in_batches(literals, dialect.limits.values):
        listed = ", ".join(batch)
        if len(batch) == 1:
            tests.append(f"{value} {'<>' if is_negated else '='} {listed}")
            continue
        if len(listed) > _LONGEST_INLINE_LIST:
            listed = f"\n    {wrapped(batch, '    ')}\n"
        tests.append(f"{value} {'NOT IN' if is_negated else 'IN'} ({listed})")
    return tests


def is_zero_one(column: Column) -> bool:
    """Return whether training wrote a boolean column as 0 and 1."""
    return all(is_number(value) for value in column.spellings if value != BLANK)


def typed_tests(
    column: Column, storage: Storage, dialect: Dialect
) -> tuple[str, str] | None:
    """Return a boolean's tests for false and for true, unless it is read as text."""
    booleans = dialect.booleans
    if storage == "boolean":
        return booleans.tests
    if storage == "trusted":
        return _EQUALS_ZERO_OR_ONE if is_zero_one(column) else booleans.tests
    if storage in NUMERIC and "1" not in column.missing:
        return _EQUALS_ZERO_OR_ONE
    if storage != "unknown" or _has_own_words(column):
        return None
    if is_zero_one(column):
        return _EQUALS_ZERO_OR_ONE if booleans.compares_with_one else None
    return booleans.from_words


def _has_own_words(column: Column) -> bool:
    """Return whether a boolean has spellings or gaps that no engine's own boolean has."""
    levels = (texts for value, texts in column.spellings.items() if value != BLANK)
    words = {text for texts in levels for text in texts}
    return words != {*TRUE_WORDS, *FALSE_WORDS} or bool(text_gaps(column))


class CategoryReading:
    """Writes the tests on one column. Each method returns tests as `one_of` does."""

    def __init__(self, cell: Cell[Category], names_tests: bool) -> None:
        """With `names_tests`, a test for one value is made once, in a step."""
        self.cell = cell
        self.column = cell.column
        self.dialect = cell.dialect
        self.names_tests = names_tests
        self.spellings = [t for texts in self.column.spellings.values() for t in texts]
        self.exact_text, self.exact_literal = self._exact_forms()
        if self.column.refuses_numbers and cell.storage not in ("boolean", "trusted"):
            self._refuse_other_numbers()

    def tests(self, values: list[str], is_negated: bool) -> list[str]:
        cell = self.cell
        texts = [text for value in values for text in self.column.spellings[value]]
        if isinstance(self.column, Boolean):
            truths = sorted({is_true(value) for value in values if value != BLANK})
            if forms := typed_tests(self.column, cell.storage, self.dialect):
                return self._truth_tests(forms, truths, is_negated)
            return self._word_tests(values, truths, is_negated)
        if cell.storage == "boolean":
            truths = [truth for truth in (False, True) if text_of(truth) in texts]
            return self._truth_tests(self.dialect.booleans.tests, truths, is_negated)
        if cell.storage in NUMERIC:
            return self._number_tests(texts, is_negated)
        return self._text_tests(texts, is_negated)

    def _truth_tests(
        self, forms: tuple[str, str], truths: list[bool], is_negated: bool
    ) -> list[str]:
        if len(truths) == 2 and self.cell.storage == "boolean" and not is_negated:
            return [f"{self.cell.name} IS NOT NULL"]
        chosen = [forms[truth] for truth in truths]
        if is_negated:
            chosen = list(map(_opposite, chosen))
        return [form.format(x=self.cell.name) for form in chosen]

    def _word_tests(
        self, values: list[str], truths: list[bool], is_negated: bool
    ) -> list[str]:
        """Compare a boolean's text, in lower case and trimmed, with its words."""
        cell, style = self.cell, self.dialect.text
        words = []
        for value in values:  # The word that training used comes first.
            spellings = self.column.spellings[value]
            words += sorted(spellings, key=lambda word: word != value.lower())
        literals = cell.strings(words)
        as_text = self.dialect.booleans.as_text
        if as_text and cell.storage in ("unknown", "any"):
            literals += [as_text[t] for t in truths if as_text[t] not in literals]

        text = cell.text
        if style.exact_ascii and cell.storage == "unknown" and _are_ascii(words):
            text = cell.name
        if not self.column.matches_exactly:
            text = f"TRIM({text})"
        text = f"LOWER({text})"

        has_default_collation = cell.storage in ("enum", "unknown")
        is_exact = cell.storage == "text" or style.functions_convert
        if not is_exact and (style.exact_ascii or not has_default_collation):
            text = style.exact.format(x=text)
            literals = [style.exact_literal.format(x=literal) for literal in literals]
        return one_of(text, literals, is_negated, self.dialect)

    def _number_tests(self, texts: Sequence[str], is_negated: bool) -> list[str]:
        """Compare a column of numbers with those texts that its values can print as."""
        cell = self.cell
        numbers = [text for text in texts if _can_print_as(text, cell.storage)]
        conversion = self.dialect.numbers.conversions.get(cell.storage, "{x}")
        return one_of(conversion.format(x=cell.name), numbers, is_negated, self.dialect)

    def _text_tests(self, texts: list[str], is_negated: bool) -> list[str]:
        literals = [self.exact_literal.format(x=s) for s in self.cell.strings(texts)]
        tests = one_of(self.exact_text, literals, is_negated, self.dialect)
        is_common = len(literals) == 1 and len(self.column.spellings) <= _FEW_VALUES
        if self.names_tests and is_common and re.fullmatch("[ -~]+", texts[0]):
            name = f"is_not_{texts[0]}" if is_negated else f"is_{texts[0]}"
            return [self.cell.named(tests[0], name, always=True)]
        return tests

    def _exact_forms(self) -> tuple[str, str]:
        """Return the column as text that compares exactly, and a template for literals."""
        cell, style, storage = self.cell, self.dialect.text, self.cell.storage
        if storage in ("text", "trusted"):
            return cell.name, "{x}"
        as_text = style.cast.format(x=cell.name)
        # Compared with a column of numbers, '01' would be 1, and '5more' an error.
        may_be_numbers = any(map(_STARTS_LIKE_A_NUMBER.match, self.spellings))

        if style.exact_ascii:
            is_text = storage not in ("any", "other") and not may_be_numbers
            if is_text and _are_ascii(self.spellings):
                return style.exact_ascii.format(x=cell.name), "{x}"
        elif storage == "enum":  # PostgreSQL raises an error for a label that it lacks.
            return as_text, "{x}"
        elif storage == "unknown":
            needs_cast = may_be_numbers or self._is_misread_elsewhere()
            return as_text if needs_cast else cell.name, "{x}"

        if style.functions_convert and not may_be_numbers:
            as_text = cell.name
        return style.exact.format(x=as_text), style.exact_literal

    def _is_misread_elsewhere(self) -> bool:
        """Return whether another engine would misread a string. A cast then stops it."""
        pattern = self.dialect.misread_elsewhere
        strings = " ".join([self.cell.scope.labels, *self.spellings])
        return pattern is not None and re.search(pattern, strings) is not None

    def _refuse_other_numbers(self) -> None:
        """Give no answer for a number that is none of a band's or a scale's values."""
        cell, column = self.cell, self.column
        known = dict.fromkeys([*self.spellings, *column.missing, *column.gaps])
        numbers = list(filter(is_number, known))
        is_boolean = isinstance(column, Boolean)
        if is_boolean and typed_tests(column, cell.storage, self.dialect):
            terms = one_of(cell.name, ["0", "1"], True, self.dialect)
        elif cell.storage in NUMERIC:
            terms = self._number_tests(numbers, True) or [f"{cell.name} IS NOT NULL"]
        else:
            terms = self._is_other_number(list(known))
        cell.scope.refuse("A number that is not a category's value gets NULL.", *terms)

    def _is_other_number(self, known: list[str]) -> list[str]:
        """Return terms that hold for a number's text, unless it is one of those known."""
        cell, style = self.cell, self.dialect.text
        text = f"TRIM({cell.text})" if isinstance(self.column, Boolean) else cell.text
        if style.matches:
            is_a_number = cell.matches(text, f" *{NUMBER_PATTERN} *")
            exceptions = list(filter(is_number, known))
        else:
            assert style.has_only is not None
            is_a_number = style.has_only.format(x=text, characters=_NUMBER_CHARACTERS)
            exceptions = [t for t in ["", *known] if not t.strip(_NUMBER_CHARACTERS)]
        literals = cell.strings(dict.fromkeys(exceptions))
        return [is_a_number, *one_of(text, literals, True, self.dialect)]


def _are_ascii(texts: Sequence[str]) -> bool:
    return all(map(str.isascii, texts))


def _opposite(test: str) -> str:
    if " = " in test:
        return test.replace(" = ", " <> ")
    return test.removeprefix("NOT ") if test.startswith("NOT ") else f"NOT {test}"


def _can_print_as(text: str, storage: Storage) -> bool:
    """Return whether some number of this storage is matched by the text. None is by `01`."""
    if not is_number(text):
        return False
    number = Decimal(text) if storage == "decimal" else float(text)
    return text in (text_of(number), text_of(Decimal(text).to_integral_value()))
