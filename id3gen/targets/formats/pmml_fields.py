"""A model's columns as PMML fields.

Text in a format is read by derived fields. For a date `signup` they are:

    iso(signup)     "2024-01-31", whichever way the cell wrote it
    check(signup)   1 if that is a real day, or if the cell is missing
    date(signup)    20240131, since evaluators differ in their support for dates

The tree's root asks for every check, so that a row with a bad cell gets no prediction.

A category's `levels` are its values, its `spellings` are the texts that count as each,
and `BLANK` is the value of its missing cells. A *marker*, such as `NA` or -999, stands
for a missing value. A *stand-in* is the value that the model takes a missing one for.
"""

from collections.abc import Iterable
from typing import NamedTuple

from id3gen.model.categories import Boolean, Category
from id3gen.model.cells import (
    MISSING_TEXT,
    NUMBER_PATTERN,
    is_number,
    literal_pattern,
    number_text,
)
from id3gen.model.column import BLANK, Column
from id3gen.model.date_formats import (
    CENTURY_PIVOT,
    CLOCK_PATTERN,
    MONTHS,
    TIME_PATTERN,
    DateFormat,
)
from id3gen.model.dates import Date
from id3gen.model.model import Model
from id3gen.model.numbers import Number

_LEAP_YEAR = "[0-9]{2}(0[48]|[2468][048]|[13579][26])|([02468][048]|[13579][26])00"
_DAY = "(0[1-9]|1[0-2])-(0[1-9]|1[0-9]|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31"
_REAL_DATE = f"^([0-9]{{4}}-({_DAY})|({_LEAP_YEAR})-02-29)$"
_LOCAL_TIME = "[T ]([01]?[0-9]|2[0-3]):[0-9:.]+( ?[AaPp][Mm])?"
_UTC = "( ?(Z|UTC|[+]00:?0*))?"


class FieldRef(NamedTuple):
    field: str


class Apply(NamedTuple):
    function: str
    arguments: tuple["Expression", ...]


Expression = Apply | FieldRef | str | int | float
Replacements = list[tuple[str, str]]
"""Regular expressions, each with what replaces it."""


class InputField(NamedTuple):
    name: str
    type: str
    missing: Iterable[str]
    stand_in: str | None = None
    """What the evaluator puts in the place of a missing or invalid value."""
    values: Iterable[str] = ()
    """If there are any, every other value is invalid."""


class DerivedField(NamedTuple):
    name: str
    type: str
    expression: Expression


def call(function: str, *arguments: Expression) -> Apply:
    return Apply(function, arguments)


def _floor_divided(value: Expression, by: float) -> Expression:
    return call("floor", call("/", value, float(by)))


def _replaced(text: Expression, replacements: Replacements) -> Expression:
    """Return an expression that makes each replacement in the text, in order."""
    for pattern, new in replacements:
        if not new:  # PMML4S takes an empty constant for missing, so a group stands in.
            pattern, new = f"{pattern}()", "$1"
        text = call("replace", text, pattern, new)
    return text


def _is_none_of(text: Expression, texts: Iterable[str]) -> Apply:
    """Return a test that `text` is none of `texts`. Only a pattern can list a blank."""
    choices = "|".join(f"\\Q{each}\\E" for each in texts)
    return call("not", call("matches", text, f"^({choices})$"))


class Fields:
    """The input fields of a model, and those that are derived from them."""

    def __init__(self, model: Model) -> None:
        self._taken = {column.name for column in model.inputs}
        self._day_numbers: dict[str, FieldRef] = {}
        self.target = self.new_name("rule" if len(model.results) > 1 else model.label)
        """What the model predicts. Several results are looked up from their rule."""
        self.inputs: list[InputField] = []
        self.derived: list[DerivedField] = []
        self.checks: list[str] = []
        """The fields that must be 1 for a row to get a prediction."""
        self.tested = {column.name: column.name for column in model.inputs}
        """The field that holds each column's value."""

        for column in model.inputs:
            value = model.stand_ins.get(column.name)
            # The `or` turns -0.0 into 0.0.
            stand_in = None if value in (None, BLANK) else column.show(value or 0.0)
            if isinstance(column, Date):
                self._add_date(column)
            elif isinstance(column, Number):
                self._add_number(column, stand_in)
            else:
                assert isinstance(column, Category)
                self._add_category(column, stand_in)
        self.stand_ins = {field.name for field in self.inputs if field.stand_in}
        """The columns whose fields are never missing or unseen."""
        for column in model.columns:
            if column.sources:
                self._add_derived(column)

    def new_name(self, name: str) -> str:
        """Reserve and return this name, with underscores after it if it is taken."""
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        return name

    def _derive(
        self, name: str, data_type: str, value: Expression, *needed: str
    ) -> str:
        """Add a field, and return its name. It is missing if a `needed` field is."""
        for field in needed:
            # No PMML function takes a missing value.
            value = call("if", call("isNotMissing", FieldRef(field)), value)
        name = self.new_name(name)
        self.derived.append(DerivedField(name, data_type, value))
        return name

    def _add_check(self, column: Column, is_readable: Expression, problem: str) -> None:
        """Add a numeric field that is 1 if the cell is readable or missing.

        Otherwise it is text such as `no date: abc`, which JPMML shows in an error.
        """
        cell = FieldRef(column.name)
        outcome = call("if", is_readable, "1", call("concat", f"{problem}: ", cell))
        value = call("if", call("isMissing", cell), "1", outcome)
        self.checks.append(self._derive(f"check({column.name})", "double", value))

    def _add_category(self, column: Category, stand_in: str | None) -> None:
        """Add a category's input field, and any check or derived field that it needs."""
        # A usual marker, such as `?`, is not missing if the column has it as a value.
        possible_markers = (*MISSING_TEXT, *column.missing)
        markers = [text for text in possible_markers if not column.read(text)]
        missing = dict.fromkeys([*column.spellings.get(BLANK, ()), *markers])
        texts = [text for level in column.levels for text in column.spellings[level]]

        cell: Expression = FieldRef(column.name)
        if isinstance(column, Boolean):
            cell = cell if column.matches_exactly else call("trimBlanks", cell)
            cell = call("lowercase", cell)

        if column.refuses_numbers:
            # An unknown number is an error here, as 25 is among `<=30` and `>30`. A
            # stand-in would hide it from the check.
            stand_in = None
            known = filter(is_number, [*texts, *column.missing, *column.gaps])
            is_a_number = call("matches", cell, f"^ *{NUMBER_PATTERN} *$")
            is_other = call("and", is_a_number, _is_none_of(cell, known))
            self._add_check(column, call("not", is_other), "not one of its values")

        # Listing its values makes every other invalid, which only a stand-in needs.
        values = texts if stand_in and not isinstance(column, Boolean) else []
        self.inputs.append(InputField(column.name, "string", missing, stand_in, values))
        if isinstance(column, Boolean):
            self._add_boolean_value(column, cell, stand_in)

    def _add_boolean_value(
        self, column: Boolean, word: Expression, stand_in: str | None
    ) -> None:
        """Add a field that turns a word such as `y` into training's value, `Yes`."""
        # Each `if` wraps the one before. One with no else gives a missing value.
        value = stand_in or word
        for level in column.levels:
            is_level = call("isIn", word, *column.spellings[level])
            value = call("if", is_level, level, value)
        if BLANK in column.spellings:
            value = call("if", _is_none_of(word, column.spellings[BLANK]), value)

        needed = [] if stand_in else [column.name]
        name = self._derive(f"flag({column.name})", "string", value, *needed)
        self.tested[column.name] = name

    def _add_number(self, column: Number, stand_in: str | None) -> None:
        """Add a number's input field, and fields that parse a format such as `$1,200`."""
        form = column.format
        missing = [*column.missing_words, *map(number_text, column.missing_numbers)]
        if form is None:
            field = InputField(column.name, "double", dict.fromkeys(missing), stand_in)
            self.inputs.append(field)
            return
        self.inputs.append(InputField(column.name, "string", dict.fromkeys(missing)))

        text = call("trimBlanks", FieldRef(column.name))
        is_readable = call("matches", text, f"^({form.pattern}|{NUMBER_PATTERN})$")
        self._add_check(column, is_readable, "no number")

        # Formatted text loses its units and separators. A plain number stays as it is.
        dropped = filter(None, (form.prefix, form.suffix, form.thousands))
        replacements = [(literal_pattern(mark), "") for mark in dropped]
        if form.decimal == ",":
            replacements.append((",", "."))
        is_formatted = call("matches", text, f"^{form.pattern}$")
        value = call("if", is_formatted, _replaced(text, replacements), text)
        name = self._derive(f"number({column.name})", "double", value, column.name)

        if column.missing_numbers:  # Such as -999, however it is written.
            is_known = call("isNotIn", FieldRef(name), *column.missing_numbers)
            value = call("if", is_known, FieldRef(name))
            name = self._derive(f"known({column.name})", "double", value, name)
        self.tested[column.name] = name

    def _add_date(self, column: Date) -> None:
        """Add a date's input field, and its `iso`, `check` and `date` fields."""
        self.inputs.append(InputField(column.name, "string", column.missing_words))
        text = _replaced(call("trimBlanks", FieldRef(column.name)), _to_iso(column))
        iso = FieldRef(self._derive(f"iso({column.name})", "string", text, column.name))
        self._add_check(column, call("matches", iso, _REAL_DATE), "no date")

        value = _replaced(iso, [("-", "")])
        if markers := [day.isoformat() for day in column.missing_days]:
            value = call("if", call("isNotIn", iso, *markers), value)
        name = self._derive(f"date({column.name})", "double", value, column.name)
        self.tested[column.name] = name

    def _add_derived(self, column: Column) -> None:
        """Add the field for a weekday, a month, an hour, or the days between dates."""
        operators = {
            "weekday": self._weekday,
            "month": self._month,
            "days": self._days,
            "hour": self._hour,
        }
        value = operators[column.kind](column.sources)
        data_type = "double"
        if not column.is_numeric:
            # The value is an index, by which its name is cut from `MonTueWed...`.
            all_names = "".join(column.spellings)
            start = call("+", call("*", value, 3), 1)
            value = call("substring", all_names, start, 3)
            data_type = "string"
        dates = [self.tested[source] for source in column.sources]
        self.tested[column.name] = self._derive(column.name, data_type, value, *dates)

    def _day_number(self, source: str) -> FieldRef:
        """Return a field for the days since the year 0, by arithmetic on 20240131.

        Its years start in March, so that a leap day is the last of its year. Four years
        have 1461 days, and from March on every five months have 153.
        """
        if source in self._day_numbers:
            return self._day_numbers[source]

        date = self.tested[source]
        # Taking 300 off moves January and February into the year before.
        value = _floor_divided(call("-", FieldRef(date), 300), 10_000)
        year_field = self._derive(f"year from March({source})", "double", value, date)
        year = FieldRef(year_field)
        month_from_march = call("modulo", call("+", self._month((source,)), 10), 12)

        days_of_years = _floor_divided(call("*", year, 1461), 4)
        # Of the years that end a century, only every fourth is a leap year.
        correction = call("-", _floor_divided(year, 400), _floor_divided(year, 100))
        fifths_of_days = call("+", call("*", month_from_march, 153), 2)
        days_of_months = _floor_divided(fifths_of_days, 5)
        day = call("modulo", FieldRef(date), 100)
        days = call("sum", days_of_years, correction, days_of_months, day)

        name = self._derive(f"day({source})", "double", days, date)
        self._day_numbers[source] = FieldRef(name)
        return self._day_numbers[source]

    def _weekday(self, sources: tuple[str, ...]) -> Apply:
        """Return the weekday, counted from 0 for Monday."""
        # Day number 0 is a Tuesday.
        return call("modulo", call("+", self._day_number(sources[0]), 1), 7)

    def _month(self, sources: tuple[str, ...]) -> Apply:
        """Return the month, counted from 0 for January."""
        year_and_month = _floor_divided(FieldRef(self.tested[sources[0]]), 100)
        return call("-", call("modulo", year_and_month, 100), 1)

    def _days(self, sources: tuple[str, ...]) -> Apply:
        start, end = sources
        return call("-", self._day_number(end), self._day_number(start))

    def _hour(self, sources: tuple[str, ...]) -> Apply:
        """Return the hour from 0 to 23, which is missing for a bare date."""
        [source] = sources
        text = FieldRef(source)
        # The pattern's group is the hour as the text shows it: the 1 of `1:30 PM`.
        digits = call("replace", text, f"^.*?{CLOCK_PATTERN}.*", "$1")
        found = call("if", call("matches", text, CLOCK_PATTERN), digits)
        shown = FieldRef(self._derive(f"clock({source})", "integer", found, source))

        is_am = call("matches", text, r":[0-9.,]+ ?[Aa][Mm]\b")
        is_pm = call("matches", text, r":[0-9.,]+ ?[Pp][Mm]\b")
        am_hour = call("modulo", shown, 12)
        pm_hour = call("+", am_hour, 12)
        hour = call("if", is_pm, pm_hour, call("if", is_am, am_hour, shown))
        return call("if", call("isNotMissing", shown), hour)


def _to_iso(column: Date) -> Replacements:
    """Return the replacements that turn a date's text into ISO text with no time."""
    time = TIME_PATTERN
    if column.zone:  # PMML cannot move a time, so one in another zone is no date.
        time = f"({_LOCAL_TIME}{_UTC if column.zone == 'UTC' else ''})?"
    replacements = [(f"^([0-9]{{4}}-[0-9]+-[0-9]+){time}$", "$1")]
    if column.format:
        replacements += _from_format(column.format, time)
    return replacements


def _from_format(form: DateFormat, time: str) -> Replacements:
    """Return replacements that turn `31/1/24` into `2024-01-31`, and drop its `time`."""
    # Reorder the fields. In lower case, %Y and %y are one key, as are %B and %b.
    codes = [code.lower() for code in form.fields]
    groups = {code: f"${number}" for number, code in enumerate(codes, start=1)}
    month = groups.get("%m") or groups["%b"]
    reordered = f"{groups['%y']}-{month}-{groups['%d']}"
    replacements = [(f"^{form.day_pattern}{time}$", reordered)]

    if "%b" in groups:
        for number, name in enumerate(MONTHS, start=1):
            replacements.append((f"(?i)-{name}-", f"-{number}-"))
    if "%y" in form.fields:
        # Short years from the pivot on are in the 1900s, and the others in the 2000s.
        tens, units = divmod(CENTURY_PIVOT, 10)
        from_pivot = f"{tens}[{units}-9]|[{tens + 1}-9][0-9]"
        replacements += [(f"^({from_pivot})-", "19$1-"), ("^([0-9]{2})-", "20$1-")]
    pad_single_digits = (r"-([0-9])\b", "-0$1")
    return [*replacements, pad_single_digits]
