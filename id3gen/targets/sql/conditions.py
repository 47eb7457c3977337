"""Conditions on columns, as SQL in one dialect.

Each test says what a value is, so that NULL fails it and reaches the ELSE. A condition
that takes missing values says so with a test of its own.
"""

import math
from collections.abc import Collection, Iterable
from typing import Any, Self

from id3gen.model.column import BLANK, Column, Interval
from id3gen.model.conditions import Condition
from id3gen.model.dates import Date
from id3gen.model.model import Model
from id3gen.model.numbers import Number
from id3gen.targets.sql import dates, numbers
from id3gen.targets.sql.categories import CategoryReading, one_of
from id3gen.targets.sql.cells import Cell
from id3gen.targets.sql.dialect import Compared
from id3gen.targets.sql.layout import any_of
from id3gen.targets.sql.scope import Scope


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
        self._categories: dict[str, CategoryReading] = {}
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
        """Return terms to join with AND. A row that does not fit leaves one untrue."""
        terms = []
        for condition in conditions:
            if (column := self._own(condition.column)) is not condition.column:
                condition = condition._replace(column=column)
            if not isinstance(condition.test, Interval):
                terms += self._among(condition)
            elif condition.also or condition.takes_missing:
                terms.append(self._within_any(condition))
            else:
                terms += self._within(condition)
        return terms

    def value(self, column: Column) -> str:
        """Return a numeric column as a float64, or NULL. A date is its days since 1970."""
        column, style = self._own(column), self.dialect.numbers
        if isinstance(column, Date):
            epoch = self.dialect.dates.literal.format(x="1970-01-01")
            both = {"": epoch, column.name: self._date(column.name)}
            days = dates.days_between(both, self._cell(column.name))
            return style.cast.format(x=f"({days})")

        value = self._number(column).exact
        if isinstance(column, Number):
            for marker in column.missing_numbers:
                value = f"NULLIF({value}, {style.literal(marker)})"
        return value

    def _own(self, column: Column) -> Column:
        """Return the column of the cell with this name, which may have further markers."""
        return column if column.sources else self.cells[column.name].column

    def _cell(self, name: str) -> Cell[Any]:
        self.used.add(name)
        return self.cells[name]

    def _within_any(self, condition: Condition) -> str:
        """Return one term for several intervals, and for missing values if they fit."""
        choices = []
        for interval in condition.intervals:
            terms = self._within(Condition(condition.column, interval))
            choices.append(terms[0] if len(terms) == 1 else f"({' AND '.join(terms)})")
        if condition.takes_missing:
            choices.append(self._is_missing(condition.column))
        return any_of(choices, self.dialect)

    def _is_missing(self, column: Column) -> str:
        is_present = self._within(Condition(column, Interval()))
        if len(is_present) == 1 and is_present[0].endswith(" IS NOT NULL"):
            return is_present[0].removesuffix("NOT NULL") + "NULL"
        return self.dialect.booleans.untrue.format(x=" AND ".join(is_present))

    def _within(self, condition: Condition) -> list[str]:
        """Return the terms for one interval."""
        column = condition.column
        if not isinstance(column, Date):
            return numbers.number_test(self._number(column), condition, self.scope)

        # A date's tests are < and >=, which a timestamp passes as its date does.
        cell = self._cell(column.name)
        is_typed = cell.storage in ("timestamp", "instant", "trusted")
        if is_typed and not column.zone and not column.missing_days:
            value = cell.name
        else:
            value = self._date(column.name)
        terms = [
            f"{value} {sign} {self.dialect.dates.literal.format(x=column.show(day))}"
            for sign, day in condition.comparisons
        ]
        return terms or [f"{value} IS NOT NULL"]

    def _among(self, condition: Condition) -> list[str]:
        """Return the terms for being one of some values, or for being none of them."""
        column, is_negated = condition.column, condition.takes_missing
        values = column.in_order(condition.test)
        if column.sources:
            is_null = f"{self._date(column.sources[0])} IS NULL"
            names = dates.names_of(column, self.dialect)
            literals = [names[column.codes[value]] for value in values]
            tests = one_of(self._derived(column), literals, is_negated, self.dialect)
        else:
            is_null = f"{self._cell(column.name).name} IS NULL"
            tests = self._category(column.name).tests(values, is_negated)

        if not is_negated:
            return [
                any_of([is_null, *tests] if BLANK in values else tests, self.dialect)
            ]
        # A NULL fails <> and NOT IN, just as it fails = and IN.
        if BLANK in values:
            return tests or [is_null.removesuffix("NULL") + "NOT NULL"]
        if not tests:
            return ["1 = 1"]
        return [any_of([" AND ".join(tests), is_null], self.dialect)]

    def _derived(self, column: Column) -> str:
        sources = {name: self._date(name) for name in column.sources}
        return dates.derived(column, sources, self._cell(column.sources[0]))

    def _category(self, name: str) -> CategoryReading:
        if name not in self._categories:
            reading = CategoryReading(self._cell(name), self.names_readings)
            self._categories[name] = reading
        return self._categories[name]

    def _date(self, name: str) -> str:
        if name not in self._dates:
            self._dates[name] = dates.read_date(self._cell(name), self.has_many_dates)
        return self._dates[name]

    def _number(self, column: Column) -> numbers.NumberReading:
        if column.name not in self._numbers:
            read = self._read_derived if column.sources else self._read_number
            self._numbers[column.name] = read(column)
        return self._numbers[column.name]

    def _read_derived(self, column: Column) -> numbers.NumberReading:
        """Read an hour or a number of days. It needs brackets, but not in a comparison."""
        value = self._derived(column)
        reading = numbers.typed_reading(f"({value})", self.dialect, is_guarded=False)
        return reading._replace(below=Compared(value), above=Compared(value))

    def _read_number(self, column: Column) -> numbers.NumberReading:
        cell = self._cell(column.name)
        reading = numbers.read_number(cell, column.name in self.zero_one_columns)
        if not self.names_readings or reading.above.value == cell.name:
            return reading
        name = cell.named(reading.above.value, "value", always=True)
        named = reading.above._replace(value=name)
        return reading._replace(below=named, above=named)
