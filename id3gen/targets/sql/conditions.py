"""Conditions on columns, as SQL in one dialect.

Each test says what a value is, so that NULL fails it and reaches the ELSE. A condition
that takes missing values says so with a test of its own.

A *term* is a test that is to be joined to others with AND. A `Cell` writes SQL about one
column, and a *reading* is the SQL that gets its value. A *derived* column, such as a
weekday, is worked out from the date columns that are its `sources`. A *marker* is a
value that stands for a missing one, such as -999.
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
from id3gen.targets.sql.dialect import ComparisonForm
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
        reads_in_steps: bool = False,
    ) -> None:
        """`zero_one_columns` hold numbers, but their tests only tell 0 from 1.

        With `reads_in_steps`, each number is read and each text is compared just once,
        in a step of the scope's WITH.
        """
        self.scope = scope
        self.dialect = scope.dialect
        self.cells = {cell.column.name: cell for cell in cells}
        self.zero_one_columns = zero_one_columns
        self.has_many_dates = has_many_dates
        self.reads_in_steps = reads_in_steps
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
        reads_in_steps: bool,
    ) -> Self:
        """Return a writer that suits the tests which this model makes."""
        zero_one_columns = set()
        for column in model.inputs:
            # If a column's only threshold is 0.5, its tests only tell 0 from 1.
            intervals = model.tested.get(column.name, ())
            ends = {end for interval in intervals for end in interval}
            if ends <= {-math.inf, 0.5, math.inf}:
                zero_one_columns.add(column.name)
        return cls(
            scope,
            cells,
            zero_one_columns=zero_one_columns,
            has_many_dates=sum(column.is_dated for column in model.columns) > 1,
            reads_in_steps=reads_in_steps,
        )

    def terms(self, conditions: Iterable[Condition]) -> list[str]:
        """Return terms that all hold for just the rows that meet all the conditions."""
        terms = []
        for condition in conditions:
            column = self._column_of_cell(condition.column)
            condition = condition._replace(column=column)
            has_several_intervals = bool(condition.also)
            if not isinstance(condition.test, Interval):
                terms += self._among(condition)
            elif has_several_intervals or condition.takes_missing:
                terms.append(self._within_any(condition))
            else:
                terms += self._within(condition)
        return terms

    def value(self, column: Column) -> str:
        """Return a numeric column as a float64, or NULL. A date is its days since 1970."""
        column, syntax = self._column_of_cell(column), self.dialect.numbers
        if isinstance(column, Date):
            epoch = self.dialect.dates.literal.format(x="1970-01-01")
            # The keys are the dates' column names, and the epoch has none.
            start_and_end = {"": epoch, column.name: self._date(column.name)}
            days = dates.days_between(start_and_end, self._cell(column.name))
            return syntax.cast.format(x=f"({days})")

        value = self._number(column).as_float
        if isinstance(column, Number):
            for marker in column.missing_numbers:
                value = f"NULLIF({value}, {syntax.literal(marker)})"
        return value

    def _column_of_cell(self, column: Column) -> Column:
        """Return the cell's own copy of a column, which may list further markers.

        A derived column has no cell, and is returned as it is.
        """
        return column if column.sources else self.cells[column.name].column

    def _cell(self, name: str) -> Cell[Any]:
        """Return a column's cell, and record that the column is used."""
        self.used.add(name)
        return self.cells[name]

    def _within_any(self, condition: Condition) -> str:
        """Return one term for being in any of the intervals, or missing if that fits."""
        choices = []
        for interval in condition.intervals:
            terms = self._within(Condition(condition.column, interval))
            choices.append(terms[0] if len(terms) == 1 else f"({' AND '.join(terms)})")
        if condition.takes_missing:
            choices.append(self._is_missing(condition.column))
        return any_of(choices, self.dialect)

    def _is_missing(self, column: Column) -> str:
        """Return a test that a number or a date is missing: that it is in no interval."""
        is_present = self._within(Condition(column, Interval()))
        if len(is_present) == 1 and is_present[0].endswith(" IS NOT NULL"):
            return is_present[0].removesuffix("NOT NULL") + "NULL"
        return self.dialect.booleans.is_not_true.format(x=" AND ".join(is_present))

    def _within(self, condition: Condition) -> list[str]:
        """Return the terms for a number or a date to be in the condition's interval."""
        column = condition.column
        if not isinstance(column, Date):
            return numbers.number_test(self._number(column), condition, self.scope)

        # A date's tests are < and >=, which a timestamp passes as its date does. So one
        # needs no cast, unless it must move to another zone or may be a marker.
        cell = self._cell(column.name)
        is_typed = cell.storage in ("timestamp", "instant", "trusted")
        if is_typed and not column.zone and not column.missing_days:
            value = cell.sql_name
        else:
            value = self._date(column.name)
        terms = [
            f"{value} {sign} {self.dialect.dates.literal.format(x=column.show(day))}"
            for sign, day in condition.comparisons
        ]
        return terms or [f"{value} IS NOT NULL"]

    def _among(self, condition: Condition) -> list[str]:
        """Return the terms for a category to be one of the condition's values.

        If the condition takes missing values, it lists those that do not fit instead.
        `BLANK` among the values stands for NULL.
        """
        column, is_negated = condition.column, condition.takes_missing
        values = column.in_order(condition.test)
        if column.sources:
            is_null = f"{self._date(column.sources[0])} IS NULL"
            all_literals = dates.literals_of(column, self.dialect)
            literals = [all_literals[column.codes[value]] for value in values]
            tests = one_of(self._derived(column), literals, is_negated, self.dialect)
        else:
            is_null = f"{self._cell(column.name).sql_name} IS NULL"
            tests = self._category(column.name).tests(values, is_negated)

        if not is_negated:
            choices = [is_null, *tests] if BLANK in values else tests
            return [any_of(choices, self.dialect)]

        # A NULL fails <> and NOT IN, just as it fails = and IN.
        if BLANK in values:
            return tests or [is_null.removesuffix("NULL") + "NOT NULL"]
        if not tests:
            return ["1 = 1"]
        return [any_of([" AND ".join(tests), is_null], self.dialect)]

    def _derived(self, column: Column) -> str:
        """Return SQL that works out a derived column from its source dates."""
        sources = {name: self._date(name) for name in column.sources}
        return dates.derived(column, sources, self._cell(column.sources[0]))

    def _category(self, name: str) -> CategoryReading:
        """Return the writer of a category's tests, which is made on first use."""
        if name not in self._categories:
            reading = CategoryReading(self._cell(name), self.reads_in_steps)
            self._categories[name] = reading
        return self._categories[name]

    def _date(self, name: str) -> str:
        """Return SQL for a column as a date, which is written on first use."""
        if name not in self._dates:
            self._dates[name] = dates.read_date(self._cell(name), self.has_many_dates)
        return self._dates[name]

    def _number(self, column: Column) -> numbers.NumberReading:
        """Return the reading of a numeric column, which is made on first use."""
        if column.name not in self._numbers:
            read = self._read_derived if column.sources else self._read_number
            self._numbers[column.name] = read(column)
        return self._numbers[column.name]

    def _read_derived(self, column: Column) -> numbers.NumberReading:
        """Return the reading of an hour or a number of days."""
        # A value such as `b - a` needs brackets in a cast, but not in a comparison.
        value = self._derived(column)
        reading = numbers.typed_reading(f"({value})", self.dialect, needs_guard=False)
        unbracketed = ComparisonForm(value)
        return reading._replace(below=unbracketed, above=unbracketed)

    def _read_number(self, column: Column) -> numbers.NumberReading:
        """Return the reading of a table's column of numbers, from a step if asked."""
        cell = self._cell(column.name)
        reading = numbers.read_number(cell, column.name in self.zero_one_columns)
        if not self.reads_in_steps or reading.above.value == cell.sql_name:
            return reading

        # `below` is for tests such as x < 5, and `above` for x > 5. Only `above` must
        # keep NaN and text out, so it is the stricter and can serve for both.
        name = cell.named(reading.above.value, "value", always=True)
        by_name = reading.above._replace(value=name)
        return reading._replace(below=by_name, above=by_name)
