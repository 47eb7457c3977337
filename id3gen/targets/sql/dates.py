"""Reading a column of dates, and the values that are derived from dates."""

import re
from collections.abc import Callable, Sequence
from itertools import product

from id3gen.errors import Id3genError
from id3gen.model.column import Column
from id3gen.model.dates import (
    CENTURY_PIVOT,
    FIRST_DOUBTFUL_YEAR,
    ISO,
    MONTHS,
    Date,
    DateFormat,
)
from id3gen.targets.sql.cells import Cell, text_gaps
from id3gen.targets.sql.dialect import Dialect
from id3gen.targets.sql.layout import case
from id3gen.targets.sql.scope import Scope
from id3gen.targets.sql.storage import Storage

_WIDTHS = {"%Y": [4], "%y": [2], "%m": [1, 2], "%d": [1, 2], "%b": [3]}
_NAME_WIDTHS = list(range(3, 10))
_ISO_ORDER = ("%Y", "%y", "%m", "%b", "%B", "%d")
_CITIES = {
    "CET": "Europe/Brussels",
    "MET": "Europe/Brussels",
    "EET": "Europe/Athens",
    "WET": "Europe/Lisbon",
}
"""PostgreSQL takes these zones for fixed offsets. The tz database links each to a city."""
_OFFSET = ".*:[0-9.]+ ?(Z|UTC|[-+][0-9]).*"


def is_read_as_text(column: Date, storage: Storage, dialect: Dialect) -> bool:
    if storage in ("date", "timestamp", "instant"):
        return False
    if column.zone:
        return not dialect.dates.in_zone
    is_plain = not (column.format or text_gaps(column)) and dialect.dates.casts_text
    return not (storage == "trusted" or (storage == "unknown" and is_plain))


def marker_dates(column: Date) -> list[str]:
    """Dates such as 9999-12-31 that stand for a missing one."""
    return [m for m in column.missing if (day := ISO.read(m)) and day.isoformat() == m]


def read_date(cell: Cell[Date], is_busy: bool) -> str:
    """The column as a date, or NULL. `is_busy` says that the tree does much with dates."""
    column, dialect, dates = cell.column, cell.dialect, cell.dialect.dates
    if cell.storage == "date":
        value = cell.name
    elif not is_read_as_text(column, cell.storage, dialect):
        value = dates.cast.format(x=_moved(cell) or cell.name)
    else:
        text = _text(cell)
        if column.zone:
            _refuse_other_zones(cell)
        if not dialect.casts_quietly or text_gaps(column):
            text = cell.cleared(text)
        elif column.format:
            text = f"TRIM({text})"
        if column.format:
            text = _as_iso(text, column.format, cell)
        value = dates.from_iso.format(x=text)
        value = cell.named(value, "date", is_busy and not dates.days)
        if dialect.casts_quietly:
            cell.refuse_unread(value)
    for marker in marker_dates(column):
        value = f"NULLIF({value}, {dates.literal.format(x=marker)})"
    return value


def _text(cell: Cell[Date]) -> str:
    as_text = cell.dialect.dates.as_text
    is_text = cell.storage in ("text", "collated")
    return as_text.format(x=cell.name) if as_text and not is_text else cell.text


def _moved(cell: Cell[Date]) -> str | None:
    """The column as a timestamp in the model's zone, if it may hold instants."""
    dialect, dates, zone = cell.dialect, cell.dialect.dates, cell.column.zone
    if not zone or cell.storage in ("date", "timestamp"):
        return None
    assert dates.in_zone and dialect.text.matches
    moved = dates.in_zone.format(
        x=cell.name, zone=dialect.text.literal(_CITIES.get(zone, zone))
    )
    if cell.storage == "instant":
        return moved
    says_zone = dialect.text.matches.format(x=_text(cell), pattern=f"'{_OFFSET}'")
    if dates.is_instant:
        says_zone = f"{dates.is_instant.format(x=cell.name)} OR {says_zone}"
    local = dates.timestamp.format(x=cell.name)
    cell.scope.note(f"Timestamps that have a zone are moved to {zone}.")
    arms = [f"WHEN {says_zone}", f"  THEN {moved}"]
    return cell.named(case(*arms, f"WHEN {cell.has_value}", f"  THEN {local}"), "local")


def _refuse_other_zones(cell: Cell[Date]) -> None:
    column, dialect, text = cell.column, cell.dialect, cell.text
    if column.zone != "UTC" or dialect.dates.hour:  # Its types would hide an offset.
        raise Id3genError(
            f"The times in {column.name!r} are in the zone {column.zone}, and SQL for"
            f" {dialect.title} cannot move a timestamp there. Use --dialect duckdb,"
            " postgres, spark, bigquery or snowflake, or train on times with no zone."
        )
    cell.scope.refuse(
        "A row with a time in another zone than UTC gets NULL.",
        f"({text} LIKE '%:%+%' OR {text} LIKE '%:%-%')",
        *(f"{text} NOT LIKE '%+{zero}'" for zero in ("00", "00:00")),
    )


def _as_iso(text: str, form: DateFormat, cell: Cell[Date]) -> str:
    """Text in the format as year-month-day. ISO text stays as it is."""
    style = cell.dialect.text
    fields = sorted(form.fields, key=_ISO_ORDER.index)
    if style.replace and fields == ["%Y", "%m", "%d"]:
        to = "-".join(style.group.format(form.fields.index(f) + 1) for f in fields)
        pattern = style.literal(f"^{form.pattern}$")
        return style.replace.format(x=text, pattern=pattern, to=to)
    if (parse := cell.dialect.dates.parse) and {"%y", "%B"}.isdisjoint(fields):
        return parse.format(x=text, codes=style.literal(form.codes))
    text = cell.named(text, "text", always=True)
    # SQLite would take other text, if it is all digits, for a Julian day.
    rest = f"WHEN {text} LIKE '____-%' THEN" if cell.dialect.casts_quietly else "ELSE"
    iso = case(*_shapes(text, form, cell.dialect), f"{rest} {text}")
    if "%m" in fields:
        return iso
    names = (f", '{name.upper()}', '{n:02}')" for n, name in enumerate(MONTHS, 1))
    return f"{'REPLACE(' * len(MONTHS)}UPPER({iso}){''.join(names)}"


def _shapes(text: str, form: DateFormat, dialect: Dialect) -> list[str]:
    """A WHEN for each width that the fields can have, the narrowest first."""
    style, parts = dialect.text, re.split("(%.)", form.codes)
    between, fields = parts[::2], parts[1::2]
    widths = [_WIDTHS.get(code, _NAME_WIDTHS) for code in fields]
    if "" in between[1:-1]:  # As in 20240105, where no zero can be left out.
        widths = [each if len(each) != 2 else [2] for each in widths]

    def joined(*texts: str) -> str:
        return style.join.join(texts) if style.join else f"CONCAT({', '.join(texts)})"

    arms = []
    for shape in product(*widths):
        like, pieces = between[0], {}
        for code, width, after in zip(fields, shape, between[1:]):
            taken = min(width, 3) if code == "%B" else width
            piece = f"{style.substring}({text}, {len(like) + 1}, {taken})"
            dash = "'-0'" if width == 1 else "'-'"
            pieces[code] = [piece] if code in ("%Y", "%y") else [dash, piece]
            like += "_" * width + after
        if short := pieces.get("%y"):
            is_old = f"{short[0]} >= '{CENTURY_PIVOT}'"
            is_new = f"{short[0]} < '{FIRST_DOUBTFUL_YEAR}'"
            rest = (
                f"WHEN {is_new} THEN '20' ELSE '??'"
                if form.doubts_years
                else "ELSE '20'"
            )
            short.insert(0, f"CASE WHEN {is_old} THEN '19' {rest} END")
        fits = f"{text} LIKE {style.literal(like + '%')}"
        if form.codes[-2:] in ("%y", "%m", "%d"):  # The last field must end there.
            spaced = joined(text, "' '")
            following = f"{style.substring}({spaced}, {len(like) + 1}, 1)"
            fits += f" AND {following} IN (' ', ',', 'T')"
        iso = (piece for code in _ISO_ORDER for piece in pieces.get(code, ()))
        arms.append(f"WHEN {fits}\n  THEN {joined(*iso)}")
    return arms


def names_of(column: Column, dialect: Dialect) -> Sequence[str]:
    """What the engine gives for each of a weekday's or a month's values."""
    if column.kind == "weekday":
        return dialect.dates.weekdays
    return [str(code + 1) for code in column.codes.values()]


def _weekday(sources: dict[str, str], cell: Cell[Date]) -> str:
    ((name, date),), dates, scope = sources.items(), cell.dialect.dates, cell.scope
    if (monday := dates.weekdays[0].strip("'")).isdigit():
        first = "Monday" if monday == "0" else "Sunday"
        scope.note(f"Weekdays are counted from 0 for {first}.")
    if dates.weekday:
        return dates.weekday.format(x=date)
    return f"({_day_number(date, name, scope)} + 1) % 7"


def days_between(dates: dict[str, str], scope: Scope) -> str:
    """The days from the first of two dates to the second, each given by its column."""
    if template := scope.dialect.dates.days:
        first, second = dates.values()
        return template.format(x=first, y=second)
    first, second = (_day_number(date, name, scope) for name, date in dates.items())
    return f"{second} - {first}"


def _hour(sources: dict[str, str], cell: Cell[Date]) -> str:
    """NULL for a bare date."""
    column, dates = cell.column, cell.dialect.dates
    if not dates.hour or is_read_as_text(column, cell.storage, cell.dialect):
        text = _text(cell)
        text = cell.named(text, "clock", always=text != cell.name)
        shift = case(
            f"WHEN UPPER({text}) LIKE '% 12:%AM%' THEN -12",
            f"WHEN UPPER({text}) LIKE '%PM%' AND {text} NOT LIKE '% 12:%' THEN 12",
            "ELSE 0",
        )
        hour = f"{dates.hour_in.format(x=text)}\n+ {shift}"
    elif cell.storage in ("timestamp", "instant"):
        hour = dates.hour.format(x=_moved(cell) or cell.name)
    else:
        hour = dates.hour.format(x=_moved(cell) or dates.timestamp.format(x=cell.name))
        if dates.drops_pm:
            note = "A time with AM or PM gets NULL. For such text, use --untyped."
            cell.scope.refuse(note, f"{_text(cell)} ILIKE '%M'")
        if dates.has_bare_dates:
            hour = f"CASE WHEN {_text(cell)} LIKE '%:%' THEN {hour} END"
    if marker_dates(column):
        hour = f"CASE WHEN {sources[column.name]} IS NOT NULL THEN {hour} END"
    return cell.named(hour, "hour")


OPERATORS: dict[str, Callable[[dict[str, str], Cell[Date]], str]] = {
    "weekday": _weekday,
    "month": lambda of, cell: cell.dialect.dates.month.format(x=of[cell.column.name]),
    "days": lambda of, cell: days_between(of, cell.scope),
    "hour": _hour,
}
"""Each is given its sources' dates by their columns' names, and the first one's cell."""


def _field(date: str, start: int, width: int) -> str:
    return f"CAST(SUBSTR(CAST({date} AS TEXT), {start}, {width}) AS INTEGER)"


def _day_number(date: str, name: str, scope: Scope) -> str:
    """The days since the year 0. Its years start in March, so leap days come last."""
    scope.note("These engines share no date functions, so days are counted by hand.")
    date = scope.named(date, f"{name}_date", always=True)
    is_early = f"CAST({_field(date, 6, 2)} < 3 AS INTEGER)"
    y = scope.named(f"{_field(date, 1, 4)} - {is_early}", f"{name}_year", always=True)
    m = scope.named(f"({_field(date, 6, 2)} + 9) % 12", f"{name}_month", always=True)

    def whole(value: str, by: int) -> str:  # DuckDB's / does not round down.
        return f"({value} - {value} % {by}) / {by}"

    years = f"365 * {y} + {whole(y, 4)}\n  - {whole(y, 100)}\n  + {whole(y, 400)}"
    months = whole(f"(153 * {m} + 2)", 5)
    days = f"{years}\n  + {months}\n  + {_field(date, 9, 2)}"
    return scope.named(days, f"{name}_days", always=True)
