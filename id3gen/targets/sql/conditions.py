"""Conditions on columns, as SQL in one dialect."""

import math
import re
from collections.abc import Collection, Iterable, Sequence
from decimal import Decimal
from typing import Any, Self

from id3gen.lower.blocks import in_batches
from id3gen.model.categories import Boolean
from id3gen.model.cells import FALSE_WORDS, TRUE_WORDS, is_number, is_true, text_of
from id3gen.model.column import BLANK, Column, Interval
from id3gen.model.conditions import Condition
from id3gen.model.dates import Date
from id3gen.model.model import Model
from id3gen.model.numbers import Number
from id3gen.targets.literals import wrapped
from id3gen.targets.sql import dates, numbers
from id3gen.targets.sql.cells import Cell, text_gaps
from id3gen.targets.sql.dialect import Dialect
from id3gen.targets.sql.layout import any_of
from id3gen.targets.sql.scope import Scope
from id3gen.targets.sql.storage import NUMERIC, Storage

_NUMBER_LIKE = re.compile(r"\s*[-+.]*[0-9]")
_LONGEST_INLINE_LIST = 50
_FEW_VALUES = 50
"""A named test is worked out for every row, which does not pay for rare values."""


class ConditionWriter:
    """Writes tests on some cells, and gathers in `scope` what the tests need."""

    def __init__(
        self,
        scope: Scope,
        cells: Iterable[Cell[Any]],
        *,
        zero_one_columns: Collection[str] = (),
        has_many_dates: bool = False,
        names_readings: bool = False,
    ) -> None:
        """`zero_one_columns` hold numbers, but their tests only part 0 from 1.

        With `names_readings`, each number is read and each text is compared just once,
        in a step of the scope.
        """
        self.scope = scope
        self.dialect = scope.dialect
        self.cells = {cell.column.name: cell for cell in cells}
        self.zero_one_columns = zero_one_columns
        self.has_many_dates = has_many_dates
        self.names_readings = names_readings
        self.used: set[str] = set()
        """The columns that have been read."""
        self._texts: dict[str, tuple[str, str]] = {}
        self._dates: dict[str, str] = {}
        self._numbers: dict[str, numbers.NumberReading] = {}

    @classmethod
    def for_model(
        cls,
        model: Model,
        scope: Scope,
        cells: Iterable[Cell[Any]],
        names_readings: bool,
    ) -> Self:
        """Return a writer that suits the tests which this model makes."""
        zero_one_columns = set()
        for column in model.inputs:
            ends = {end for test in model.tested.get(column.name, ()) for end in test}
            if ends <= {-math.inf, 0.5, math.inf}:
                zero_one_columns.add(column.name)
        return cls(
            scope,
            cells,
            zero_one_columns=zero_one_columns,
            has_many_dates=sum(column.is_dated for column in model.columns) > 1,
            names_readings=names_readings,
        )

    def terms(self, conditions: Iterable[Condition]) -> list[str]:
        """The parts to join with AND. A row that does not fit makes one false or unknown."""
        return [term for condition in conditions for term in self._terms(condition)]

    def value(self, column: Column) -> str:
        """A numeric column as a float64, or NULL. A date is its days since 1970."""
        style = self.dialect.numbers
        if isinstance(column := self._added(column), Date):
            epoch = self.dialect.dates.literal.format(x="1970-01-01")
            both = {"": epoch, column.name: self._date(column.name)}
            return style.cast.format(x=f"({dates.days_between(both, self.scope)})")
        value = self._number(column).exact
        for marker in column.missing_numbers if isinstance(column, Number) else ():
            value = f"NULLIF({value}, {style.literal(marker)})"
        return value

    def _added(self, column: Column) -> Column:
        return column if column.sources else self.cells[column.name].column

    def _cell(self, name: str) -> Cell[Any]:
        self.used.add(name)
        return self.cells[name]

    def _terms(self, condition: Condition) -> list[str]:
        if (column := self._added(condition.column)) is not condition.column:
            condition = condition._replace(column=column)
        if not isinstance(condition.test, Interval):
            return self._listed(column, condition)
        if not (condition.also or condition.takes_missing):
            return self._within(condition)
        spans = [self._within(Condition(column, s)) for s in condition.intervals]
        choices = [f"({' AND '.join(t)})" if len(t) > 1 else t[0] for t in spans]
        if condition.takes_missing:
            present = self._within(Condition(column, Interval()))
            if len(present) == 1 and present[0].endswith(" IS NOT NULL"):
                choices.append(present[0].removesuffix("NOT NULL") + "NULL")
            else:
                untrue = self.dialect.booleans.untrue
                choices.append(untrue.format(x=" AND ".join(present)))
        return [any_of(choices, self.dialect)]

    def _within(self, condition: Condition) -> list[str]:
        """The tests for one interval."""
        if not isinstance(column := condition.column, Date):
            return numbers.number_test(self._number(column), condition, self.scope)
        cell, literal = self._cell(column.name), self.dialect.dates.literal
        # A date's tests are < and >=, which a timestamp passes as its date does.
        is_typed = cell.storage in ("timestamp", "instant", "trusted")
        is_typed = is_typed and not (column.zone or dates.marker_dates(column))
        value = cell.name if is_typed else self._date(column.name)
        return [
            f"{value} {sign} {literal.format(x=column.show(day))}"
            for sign, day in condition.comparisons
        ] or [f"{value} IS NOT NULL"]

    def _listed(self, column: Column, condition: Condition) -> list[str]:
        """The tests for being one of some values, or for being none of them."""
        values, negated = column.in_order(condition.test), condition.takes_missing
        if column.sources:
            name = self._date(*column.sources)
            names = dates.names_of(column, self.dialect)
            literals = [names[column.codes[value]] for value in values]
            tests = self._one_of(self._derived(column), literals, negated)
        else:
            name = (cell := self._cell(column.name)).name
            tests = self._value_tests(cell, values, negated)
        is_null = f"{name} IS NULL"
        if not negated:
            return [any_of([is_null] * (BLANK in values) + tests, self.dialect)]
        # A NULL fails <> and NOT IN as it fails = and IN.
        if BLANK in values:
            return tests or [f"{name} IS NOT NULL"]
        return [
            any_of([" AND ".join(tests), is_null], self.dialect) if tests else "1 = 1"
        ]

    def _value_tests(
        self, cell: Cell[Any], values: list[str], negated: bool
    ) -> list[str]:
        """Tests to join with OR, or if they are negated with AND."""
        column, dialect = cell.column, self.dialect
        texts = [text for value in values for text in column.spellings[value]]
        if isinstance(column, Boolean):
            truths = sorted({is_true(value) for value in values if value != BLANK})
            if not (forms := typed_tests(column, cell.storage, dialect)):
                return self._one_of(*_words(cell, values, truths), negated)
        elif cell.storage == "boolean":
            truths = [truth for truth in (False, True) if text_of(truth) in texts]
            forms = dialect.booleans.tests
        elif cell.storage in NUMERIC:
            kind = Decimal if cell.storage == "decimal" else float
            held = [t for t in texts if is_number(t) and t in _printed(t, kind)]
            value = dialect.numbers.conversions.get(cell.storage, "{x}")
            return self._one_of(value.format(x=cell.name), held, negated)
        else:
            if column.name not in self._texts:
                self._texts[column.name] = _exact_text(cell)
            value, literal = self._texts[column.name]
            literals = [literal.format(x=string) for string in cell.strings(texts)]
            tests = self._one_of(value, literals, negated)
            is_short = len(literals) == 1 and len(column.spellings) <= _FEW_VALUES
            if self.names_readings and is_short and re.fullmatch("[ -~]+", texts[0]):
                return [cell.named(tests[0], f"is_{'not_' * negated}{texts[0]}", True)]
            return tests
        if len(truths) == 2 and cell.storage == "boolean" and not negated:
            return [f"{cell.name} IS NOT NULL"]
        chosen = (_opposite(forms[t]) if negated else forms[t] for t in truths)
        return [form.format(x=cell.name) for form in chosen]

    def _one_of(self, value: str, literals: list[str], negated: bool) -> list[str]:
        def test(batch: Sequence[str]) -> str:
            if len(batch) == 1:
                return f"{value} {'<>' if negated else '='} {batch[0]}"
            listed = ", ".join(batch)
            if len(listed) > _LONGEST_INLINE_LIST:
                listed = f"\n    {wrapped(batch, '    ')}\n"
            return f"{value} {'NOT IN' if negated else 'IN'} ({listed})"

        return list(map(test, in_batches(literals, self.dialect.limits.values)))

    def _derived(self, column: Column) -> str:
        sources = {name: self._date(name) for name in column.sources}
        return dates.OPERATORS[column.kind](sources, self._cell(column.sources[0]))

    def _number(self, column: Column) -> numbers.NumberReading:
        if column.name not in self._numbers:
            if column.sources:
                days = f"({self._derived(column)})"
                reading = numbers.typed_reading(days, self.dialect, is_guarded=False)
                bare = reading.below._replace(value=days[1:-1])
                reading = reading._replace(below=bare, above=bare)
            else:
                is_flag = column.name in self.zero_one_columns
                reading = numbers.read_number(cell := self._cell(column.name), is_flag)
                if self.names_readings and (above := reading.above).value != cell.name:
                    named = above._replace(value=cell.named(above.value, "value", True))
                    reading = reading._replace(below=named, above=named)
            self._numbers[column.name] = reading
        return self._numbers[column.name]

    def _date(self, name: str) -> str:
        if name not in self._dates:
            self._dates[name] = dates.read_date(self._cell(name), self.has_many_dates)
        return self._dates[name]


def _opposite(form: str) -> str:
    if " = " in form:
        return form.replace(" = ", " <> ")
    return form.removeprefix("NOT ") if form.startswith("NOT ") else f"NOT {form}"


def _printed(text: str, kind: type[Decimal | float]) -> set[str]:
    """The text that a stored number is matched by, as a whole number or as this kind."""
    return {text_of(kind(text)), text_of(Decimal(text).to_integral_value())}


def _exact_text(cell: Cell[Any]) -> tuple[str, str]:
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


def _words(
    cell: Cell[Any], values: list[str], truths: list[bool]
) -> tuple[str, list[str]]:
    """A boolean column as text in lower case, and the words for these values of it."""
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
    return lower, literals
