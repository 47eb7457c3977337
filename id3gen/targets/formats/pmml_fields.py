"""A model's columns as PMML fields. Text in a format is read by a derived field."""

from collections.abc import Iterable
from typing import NamedTuple

from id3gen.model.categories import Boolean
from id3gen.model.cells import MISSING_TEXT, literal_pattern, number_text
from id3gen.model.column import BLANK, Column
from id3gen.model.dates import (
    CENTURY_PIVOT,
    CLOCK_PATTERN,
    MONTHS,
    TIME_PATTERN,
    Date,
)
from id3gen.model.model import Model
from id3gen.model.numbers import Number

_LEAP_YEAR = "[0-9]{2}(0[48]|[2468][048]|[13579][26])|([02468][048]|[13579][26])00"
_DAY = "(0[1-9]|1[0-2])-(0[1-9]|1[0-9]|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31"
_DATE = f"^([0-9]{{4}}-({_DAY})|({_LEAP_YEAR})-02-29)$"


class FieldRef(NamedTuple):
    field: str


class Apply(NamedTuple):
    function: str
    arguments: tuple["Expression", ...]


Expression = Apply | FieldRef | str | int | float


class InputField(NamedTuple):
    name: str
    type: str
    values: Iterable[str]
    missing: Iterable[str]
    stand_in: str | None


class DerivedField(NamedTuple):
    name: str
    type: str
    expression: Expression


def call(function: str, *arguments: Expression) -> Apply:
    return Apply(function, arguments)


def _whole(value: Expression, by: float) -> Expression:
    return call("floor", call("/", value, float(by)))


def _replaced(text: Expression, changes: Iterable[tuple[str, str]]) -> Expression:
    for pattern, new in changes:
        # PMML4S takes an empty constant for a missing one, so an empty group stands in.
        text = call("replace", text, pattern if new else f"{pattern}()", new or "$1")
    return text


class Fields:
    def __init__(self, model: Model) -> None:
        self._taken = {column.name for column in model.inputs}
        self.target = self.fresh("rule" if model.results[1:] else model.label)
        """What the model predicts. Several results are looked up from their rule."""
        self._tidies = model.tidies
        self.inputs: list[InputField] = []
        self.derived: list[DerivedField] = []
        self.tested = {column.name: column.name for column in model.inputs}
        """The field that holds each column's value."""
        self.stand_ins: set[str] = set()
        """The columns whose fields are never missing or unseen."""
        self._day_numbers: dict[str, FieldRef] = {}
        for column in model.inputs:
            stand_in = model.stand_ins.get(column.name)
            if isinstance(column, Date):
                self._date(column)
            elif isinstance(column, Number):
                self._number(column, stand_in)
            else:
                self._category(column, stand_in)
        for column in model.columns:
            if column.sources:
                self._from_dates(column)

    def fresh(self, name: str) -> str:
        """A name that no other field has."""
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        return name

    def _derive(self, name: str, kind: str, value: Expression, *sources: str) -> str:
        """A field that is missing if one of its sources is. No function takes those."""
        for source in sources:
            value = call("if", call("isNotMissing", FieldRef(source)), value)
        self.derived.append(DerivedField(name := self.fresh(name), kind, value))
        return name

    def _add(
        self,
        column: Column,
        kind: str,
        missing: Iterable[str],
        stand_in: str | float | None = None,
        values: Iterable[str] = (),
    ) -> None:
        shown = None
        if stand_in not in (None, BLANK):
            self.stand_ins.add(column.name)
            shown = column.show(stand_in or 0.0)
        missing = dict.fromkeys(missing)
        self.inputs.append(InputField(column.name, kind, values, missing, shown))

    def _category(self, column: Column, stand_in: str | float | None) -> None:
        named = {v: texts for v, texts in column.spellings.items() if v != BLANK}
        markers = (m for m in (*MISSING_TEXT, *column.missing) if not column.read(m))
        missing = column.spellings.get(BLANK) or tuple(markers)
        if not isinstance(column, Boolean):
            # Listing its values makes every other invalid, which only a stand-in needs.
            texts = [text for spelled in named.values() for text in spelled]
            self._add(column, "string", missing, stand_in, texts if stand_in else ())
            return
        missing += tuple(m for m in column.missing if not column.read(m))
        self._add(column, "string", missing, stand_in)
        cell = FieldRef(column.name)
        lower = call("lowercase", call("trimBlanks", cell) if self._tidies else cell)
        value: Expression = str(stand_in) if stand_in else lower
        for shown, words in named.items():
            value = call("if", call("isIn", lower, *words), shown, value)
        sources = () if stand_in else (column.name,)
        name = self._derive(f"flag({column.name})", "string", value, *sources)
        self.tested[column.name] = name

    def _number(self, column: Number, stand_in: str | float | None) -> None:
        markers = [number_text(marker) for marker in column.missing_numbers]
        if (marks := column.format) is None:
            self._add(column, "double", (*column.missing_words, *markers), stand_in)
            return
        for marker in column.missing_numbers:
            markers += repr(marker), marks.write(marker)
        self._add(column, "string", (*column.missing_words, *markers))
        text = call("trimBlanks", FieldRef(column.name))
        dropped = filter(None, (marks.prefix, marks.suffix, marks.thousands))
        changes = [(literal_pattern(mark), "") for mark in dropped]
        plain = _replaced(text, changes + [(",", ".")] * (marks.decimal == ","))
        value = call("if", call("matches", text, f"^{marks.pattern}$"), plain, text)
        name = self._derive(f"number({column.name})", "double", value, column.name)
        self.tested[column.name] = name

    def _date(self, column: Date) -> None:
        self._add(column, "string", column.missing_words)
        time = TIME_PATTERN
        if column.zone:  # PMML has no zones, so a time that names another is invalid.
            utc = "(Z|UTC|[+]00:?0*)?" * (column.zone == "UTC")
            time = f"([T ,][0-9:. APMapm]*{utc})?"
        changes = [(f"^([0-9]{{4}}-[0-9]+-[0-9]+){time}$", "$1")]
        if form := column.format:
            groups = {code[1].lower(): f"${n}" for n, code in enumerate(form.fields, 1)}
            month = groups.get("m") or groups["b"]
            changes.append(
                (f"^{form.pattern}$", f"{groups['y']}-{month}-{groups['d']}")
            )
            if "b" in groups:
                changes += ((f"(?i)-{m}-", f"-{n}-") for n, m in enumerate(MONTHS, 1))
            if "%y" in form.fields:
                tens, units = divmod(CENTURY_PIVOT, 10)
                late = f"{tens}[{units}-9]|[{tens + 1}-9][0-9]"
                changes += (f"^({late})-", "19$1-"), ("^([0-9]{2})-", "20$1-")
            changes.append((r"-([0-9])\b", "-0$1"))
        text = _replaced(call("trimBlanks", FieldRef(column.name)), changes)
        iso = FieldRef(self._derive(f"iso({column.name})", "string", text, column.name))
        # Evaluators differ in their support for dates, so each is a number: 20240131.
        digits = _replaced(iso, [("-", "")])
        error = call("concat", "no date: ", iso)
        value = call("if", call("matches", iso, _DATE), digits, error)
        name = self._derive(f"date({column.name})", "double", value, column.name)
        self.tested[column.name] = name

    def _from_dates(self, column: Column) -> None:
        operators = {
            "weekday": self._weekday,
            "month": self._month,
            "days": self._days,
            "hour": self._hour,
        }
        kind, value = "double", operators[column.kind](*column.sources)
        if not column.is_numeric:  # The value is a place among names of three letters.
            start = call("+", call("*", value, 3), 1)
            names = "".join(column.spellings)
            kind, value = "string", call("substring", names, start, 3)
        self.tested[column.name] = self._derive(
            column.name, kind, value, *column.sources
        )

    def _day(self, source: str) -> FieldRef:
        """The days since the year 0. Its years start in March, so leap days come last."""
        if source not in self._day_numbers:
            date = FieldRef(self.tested[source])
            year = _whole(call("-", date, 300), 10_000)
            year = FieldRef(
                self._derive(f"year from March({source})", "double", year, source)
            )
            month = call("modulo", call("+", self._month(source), 10), 12)
            days = call(
                "sum",
                _whole(call("*", year, 1461), 4),
                call("-", _whole(year, 400), _whole(year, 100)),
                _whole(call("+", call("*", month, 153), 2), 5),
                call("modulo", date, 100),
            )
            name = self._derive(f"day({source})", "double", days, source)
            self._day_numbers[source] = FieldRef(name)
        return self._day_numbers[source]

    def _weekday(self, *of: str) -> Apply:
        return call("modulo", call("+", self._day(*of), 1), 7)

    def _month(self, *of: str) -> Apply:
        month = call("modulo", _whole(FieldRef(self.tested[of[0]]), 100), 100)
        return call("-", month, 1)

    def _days(self, *of: str) -> Apply:
        return call("-", *map(self._day, reversed(of)))

    def _hour(self, *of: str) -> Apply:
        text = FieldRef(of[0])
        digits = call("replace", text, f"^.*?{CLOCK_PATTERN}.*", "$1")
        found = call("if", call("matches", text, CLOCK_PATTERN), digits)
        shown = FieldRef(self._derive(f"clock({of[0]})", "integer", found, *of))
        half = call("modulo", shown, 12)
        value: Expression = shown
        for letter, hour in ("[Aa]", half), ("[Pp]", call("+", half, 12)):
            is_half = call("matches", text, rf":[0-9.]+ ?{letter}[Mm]\b")
            value = call("if", is_half, hour, value)
        return call("if", call("isNotMissing", shown), value)
