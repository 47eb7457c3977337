"""Testing a column of categories or booleans for some of its values.

A column's `spellings` map each value to all the texts that count as it, and `BLANK` is
the value of missing cells. Its `missing` and `gaps` are texts that stand for a missing
value, such as `NA`. Its *storage* is the kind of type that the table has for it. If none
was declared, it is `unknown`, `any` (--untyped) or `trusted` (--trust-types).

A dialect's templates have `{x}` for their operand. To *refuse* a row is to give it NULL.
An *exact* comparison tells case and accents apart, which some collations do not.
"""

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
from id3gen.targets.sql.cells import Cell, text_markers
from id3gen.targets.sql.dialect import Dialect
from id3gen.targets.sql.storage import NUMERIC, Storage

_STARTS_LIKE_A_NUMBER = re.compile(r"\s*[-+.]*[0-9]")
_PRINTABLE_ASCII = re.compile("[ -~]+")
_UNCHANGED = "{x}"
"""The template that leaves its operand as it is."""
_NUMBER_CHARACTERS = " .0123456789-"
_LONGEST_INLINE_LIST = 50
"""A list of more characters gets lines of its own."""
_FEW_VALUES = 50
"""A test in a step runs for every row, which does not pay if a column has more values."""
_EQUALS_ZERO_OR_ONE = ("{x} = 0", "{x} = 1")


def one_of(
    value: str, literals: list[str], is_negated: bool, dialect: Dialect
) -> list[str]:
    """Return tests that the value is among the literals, such as `x IN ('a', 'b')`.

    There are several only if the engine limits the length of a list. They are to be
    joined with OR, or with AND if they are negated.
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
    """Return templates that test a boolean for false and for true, as `NOT {x}`, `{x}`.

    None means that the column's text must be compared with words instead.
    """
    booleans = dialect.booleans
    if storage == "boolean":
        return booleans.tests
    if storage == "trusted":
        return _EQUALS_ZERO_OR_ONE if is_zero_one(column) else booleans.tests
    if storage in NUMERIC and "1" not in column.missing:
        return _EQUALS_ZERO_OR_ONE
    if storage != "unknown" or _has_own_words(column):
        return None

    # The type is unknown, so only tests that are right or else an error will do.
    if is_zero_one(column):
        return _EQUALS_ZERO_OR_ONE if booleans.compares_with_one else None
    return booleans.from_words


def _has_own_words(column: Column) -> bool:
    """Return whether a boolean has unusual words, such as `oui`, or `NA` for missing."""
    words: set[str] = set()
    for value, texts in column.spellings.items():
        if value != BLANK:
            words.update(texts)
    return words != {*TRUE_WORDS, *FALSE_WORDS} or bool(text_markers(column))


class CategoryReading:
    """Writes the tests on one column. Each method returns tests as `one_of` does."""

    def __init__(self, cell: Cell[Category], tests_in_steps: bool) -> None:
        """Prepare the tests. If the column refuses unknown numbers, add that refusal.

        With `tests_in_steps`, a test for one value is worked out once for each row, in a
        step of the WITH, and the CASE then uses its name.
        """
        self.cell = cell
        self.column = cell.column
        self.dialect = cell.dialect
        self.tests_in_steps = tests_in_steps
        self.spellings = [t for texts in self.column.spellings.values() for t in texts]
        self.exact_text, self.literal_template = self._exact_comparison()
        if self.column.refuses_numbers and cell.storage not in ("boolean", "trusted"):
            self._refuse_other_numbers()

    def tests(self, values: list[str], is_negated: bool) -> list[str]:
        """Return tests that the cell has one of the values, or none if `is_negated`."""
        cell = self.cell
        texts = [text for value in values for text in self.column.spellings[value]]
        if isinstance(self.column, Boolean):
            truths = sorted({is_true(value) for value in values if value != BLANK})
            if templates := typed_tests(self.column, cell.storage, self.dialect):
                return self._truth_tests(templates, truths, is_negated)
            return self._word_tests(values, truths, is_negated)
        if cell.storage == "boolean":
            truths = [truth for truth in (False, True) if text_of(truth) in texts]
            return self._truth_tests(self.dialect.booleans.tests, truths, is_negated)
        if cell.storage in NUMERIC:
            return self._number_tests(texts, is_negated)
        return self._text_tests(texts, is_negated)

    def _truth_tests(
        self, templates: tuple[str, str], truths: list[bool], is_negated: bool
    ) -> list[str]:
        """Return a test for each of `truths`, given the templates for false and true."""
        takes_both = len(truths) == 2 and not is_negated
        if takes_both and self.cell.storage == "boolean":
            return [f"{self.cell.sql_name} IS NOT NULL"]
        if_false, if_true = templates
        chosen = [if_true if truth else if_false for truth in truths]
        if is_negated:
            chosen = list(map(_opposite, chosen))
        return [template.format(x=self.cell.sql_name) for template in chosen]

    def _word_tests(
        self, values: list[str], truths: list[bool], is_negated: bool
    ) -> list[str]:
        """Compare a boolean's text with its words, as in `LOWER(x) IN ('yes', 'y')`."""
        cell, syntax = self.cell, self.dialect.text
        words = []
        for value in values:
            # The word that training used comes first.
            spellings = self.column.spellings[value]
            words += sorted(spellings, key=lambda word: word != value.lower())
        literals = cell.string_literals(words)

        # The column may hold the engine's own booleans, so their text is listed too.
        text_by_truth = self.dialect.booleans.as_text
        if text_by_truth and cell.storage in ("unknown", "any"):
            own_texts = [text_by_truth[truth] for truth in truths]
            literals += [own for own in own_texts if own not in literals]

        text = cell.as_text
        # Only the engines whose default collation is not exact have `exact_ascii`.
        if syntax.exact_ascii and cell.storage == "unknown" and _are_ascii(words):
            text = cell.sql_name
        if not self.column.matches_exactly:
            text = f"TRIM({text})"
        text = f"LOWER({text})"

        # A collation that is not exact might take `yés` for `yes`.
        is_exact = cell.storage == "text" or syntax.functions_take_any_type
        has_default_collation = cell.storage in ("enum", "unknown")
        is_exact |= has_default_collation and not syntax.exact_ascii
        if not is_exact:
            text = syntax.exact.format(x=text)
            literals = [syntax.exact_literal.format(x=literal) for literal in literals]
        return one_of(text, literals, is_negated, self.dialect)

    def _number_tests(self, texts: Sequence[str], is_negated: bool) -> list[str]:
        """Compare a column of numbers with the texts that a number can print as."""
        cell = self.cell
        numbers = [text for text in texts if _can_print_as(text, cell.storage)]
        # Some types need a cast before they can be compared with a number.
        conversion = self.dialect.numbers.conversions.get(cell.storage, _UNCHANGED)
        value = conversion.format(x=cell.sql_name)
        return one_of(value, numbers, is_negated, self.dialect)

    def _text_tests(self, texts: list[str], is_negated: bool) -> list[str]:
        """Compare the column with these texts exactly, whatever its collation."""
        strings = self.cell.string_literals(texts)
        literals = [self.literal_template.format(x=string) for string in strings]
        tests = one_of(self.exact_text, literals, is_negated, self.dialect)

        is_one_of_few = len(literals) == 1 and len(self.column.spellings) <= _FEW_VALUES
        pays_in_step = self.tests_in_steps and is_one_of_few
        if pays_in_step and _PRINTABLE_ASCII.fullmatch(texts[0]):
            # A step makes the test, under a name such as `plan_is_gold`.
            suffix = f"is_not_{texts[0]}" if is_negated else f"is_{texts[0]}"
            return [self.cell.named(tests[0], suffix, always=True)]
        return tests

    def _exact_comparison(self) -> tuple[str, str]:
        """Return the column as text that compares exactly, and a template for literals."""
        cell, syntax, storage = self.cell, self.dialect.text, self.cell.storage
        if storage in ("text", "trusted"):
            return cell.sql_name, _UNCHANGED
        as_text = syntax.cast.format(x=cell.sql_name)
        # Compared with a column of numbers, '01' would be 1, and '5more' an error.
        may_be_numbers = any(map(_STARTS_LIKE_A_NUMBER.match, self.spellings))

        # An engine whose default collation is not exact has a short form for ASCII.
        if syntax.exact_ascii:
            is_text = storage not in ("any", "other") and not may_be_numbers
            if is_text and _are_ascii(self.spellings):
                return syntax.exact_ascii.format(x=cell.sql_name), _UNCHANGED
        elif storage == "enum":
            # Without a cast, PostgreSQL raises an error for a label that the enum lacks.
            return as_text, _UNCHANGED
        elif storage == "unknown":
            needs_cast = may_be_numbers or self._is_misread_elsewhere()
            text = as_text if needs_cast else cell.sql_name
            return text, _UNCHANGED

        if syntax.functions_take_any_type and not may_be_numbers:
            as_text = cell.sql_name
        return syntax.exact.format(x=as_text), syntax.exact_literal

    def _is_misread_elsewhere(self) -> bool:
        """Return whether portable SQL has a string that MySQL or Spark might misread.

        One with a backslash is an example. A cast to TEXT makes them fail instead.
        """
        pattern = self.dialect.misread_elsewhere
        strings = " ".join([self.cell.scope.labels, *self.spellings])
        return pattern is not None and re.search(pattern, strings) is not None

    def _refuse_other_numbers(self) -> None:
        """Refuse an unknown number, such as 25 where the values are `<=30` and `>30`."""
        cell, column = self.cell, self.column
        known = dict.fromkeys([*self.spellings, *column.missing, *column.gaps])
        is_boolean = isinstance(column, Boolean)
        if is_boolean and typed_tests(column, cell.storage, self.dialect):
            terms = [f"{cell.sql_name} NOT IN (0, 1)"]
        elif cell.storage in NUMERIC:
            is_unknown = self._number_tests(list(known), is_negated=True)
            terms = is_unknown or [f"{cell.sql_name} IS NOT NULL"]
        else:
            terms = self._is_other_number(list(known))
        cell.scope.refuse("A number that is not a category's value gets NULL.", *terms)

    def _is_other_number(self, known: list[str]) -> list[str]:
        """Return tests that all hold if the cell is a number that is not `known`."""
        cell, syntax = self.cell, self.dialect.text
        text = cell.as_text
        if isinstance(self.column, Boolean):
            text = f"TRIM({text})"
        if syntax.matches:
            is_a_number = cell.matches(text, f" *{NUMBER_PATTERN} *")
            exceptions = list(filter(is_number, known))
        else:
            # With no regular expressions, any text of these characters is a number.
            assert syntax.has_only is not None
            is_a_number = syntax.has_only.format(x=text, characters=_NUMBER_CHARACTERS)
            exceptions = [t for t in ["", *known] if not t.strip(_NUMBER_CHARACTERS)]
        literals = cell.string_literals(dict.fromkeys(exceptions))
        is_unknown = one_of(text, literals, is_negated=True, dialect=self.dialect)
        return [is_a_number, *is_unknown]


def _are_ascii(texts: Sequence[str]) -> bool:
    return all(map(str.isascii, texts))


def _opposite(test: str) -> str:
    """Return a test's negation: `x <> 1` for `x = 1`, and `x` for `NOT x`."""
    if " = " in test:
        return test.replace(" = ", " <> ")
    return test.removeprefix("NOT ") if test.startswith("NOT ") else f"NOT {test}"


def _can_print_as(text: str, storage: Storage) -> bool:
    """Return whether a stored number can have this text, as with `1` but not `01`."""
    if not is_number(text):
        return False
    number = Decimal(text) if storage == "decimal" else float(text)
    # A long integer keeps digits that a float would lose.
    whole_number = Decimal(text).to_integral_value()
    return text in (text_of(number), text_of(whole_number))
