"""Reading a column of dates, and the values that are derived from dates.

Engines cast much text that the interpreter refuses: DuckDB takes `01-04-24` for a day in
the year 1. So wherever a column may hold text, a row whose text is no date is refused.
"""

from collections.abc import Sequence

from id3gen.errors import Id3genError
from id3gen.model.column import Column
from id3gen.model.date_formats import ISO, TIME_PATTERN
from id3gen.model.dates import Date
from id3gen.targets.sql.cells import Cell, text_gaps
from id3gen.targets.sql.date_text import as_iso, is_time_or_nothing
from id3gen.targets.sql.dialect import Dialect
from id3gen.targets.sql.layout import case, joined
from id3gen.targets.sql.scope import Scope
from id3gen.targets.sql.storage import TEXTS, TIMES, Storage

_CITIES = {
    "CET": "Europe/Brussels",
    "MET": "Europe/Brussels",
    "EET": "Europe/Athens",
    "WET": "Europe/Lisbon",
}
"""PostgreSQL takes these zones for fixed offsets. The tz database links each to a city."""
_NAMES_A_ZONE = ".*:[0-9.]+ ?(Z|UTC|[-+][0-9]).*"
_SAFE_TO_CAST = (
    "[0-9]{4}-[0-9]{1,2}-[0-9]{1,2}"
    "([T ]([01]?[0-9]|2[0-3]):[0-9:.]+ ?(Z|UTC|[-+][0-9:]+)?)?"
)
"""The text that every engine's own cast reads rightly. DuckDB's, for one, drops a PM."""

SourceDates = dict[str, str]
"""SQL for the dates that a value is derived from, by their columns' names."""


def is_read_as_text(column: Date, storage: Storage, dialect: Dialect) -> bool:
    """Return whether the SQL takes the column's text apart, and does not just cast it."""
    if storage in TIMES:
        return False
    if column.zone:
        return not dialect.dates.in_zone
    if storage == "unknown":
        return bool(column.format or text_gaps(column)) or not dialect.dates.casts_text
    return storage != "trusted"


def read_date(cell: Cell[Date], has_many_dates: bool) -> str:
    """Return the column as a date, or NULL where it is missing."""
    column, dates = cell.column, cell.dialect.dates
    if cell.storage == "date":
        value = cell.name
    elif is_read_as_text(column, cell.storage, cell.dialect):
        # Counting days by hand mentions a date many times, so it had better have a name.
        value = _read_text(cell, is_named=has_many_dates and not dates.days)
    else:
        value = dates.cast.format(x=_in_model_zone(cell) or cell.name)
        if cell.storage not in (*TIMES, "trusted"):
            cell.refuse_unless(_SAFE_TO_CAST)
            _refuse_unreal_days(cell, value, cell.text)

    for marker in column.missing_days:
        value = f"NULLIF({value}, {dates.literal.format(x=marker.isoformat())})"
    return value


def _read_text(cell: Cell[Date], is_named: bool) -> str:
    column, dialect = cell.column, cell.dialect
    if column.zone:
        _refuse_other_zones(cell)

    iso = _text(cell)
    if text_gaps(column) or not dialect.casts_quietly:
        iso = cell.cleared(iso)
    elif column.format or dialect.text.matches:
        iso = f"TRIM({iso})"
    if column.format:
        iso = as_iso(iso, column.format, cell)
    if not dialect.text.matches:
        iso = cell.named(iso, "iso")
    value = cell.named(dialect.dates.from_iso.format(x=iso), "date", is_named)

    if dialect.text.matches:
        forms = [ISO, column.format] if column.format else [ISO]
        days = "|".join(form.day_pattern for form in forms)
        cell.refuse_unless(f"({days}){TIME_PATTERN}")
        _refuse_unreal_days(cell, value, iso)
    else:
        is_real = dialect.dates.is_real.format(x=value, text=iso)
        is_date = joined([is_real, is_time_or_nothing(iso, dialect)], "AND")
        cell.refuse(dialect.booleans.untrue.format(x=is_date))
    return value


def _refuse_unreal_days(cell: Cell[Date], value: str, iso: str) -> None:
    """Refuse text such as 2024-02-30, if the engine's cast raises no error on it."""
    dialect = cell.dialect
    if dialect.casts_quietly:
        is_real = dialect.dates.is_real.format(x=value, text=iso)
        cell.refuse(cell.is_text, f"NOT {is_real}")


def _text(cell: Cell[Date]) -> str:
    """Return the cell as text, in which a stored date is ISO whatever the session says."""
    as_text = cell.dialect.dates.as_text
    if as_text is None or cell.storage in TEXTS:
        return cell.text
    return as_text.format(x=cell.name)


def _in_model_zone(cell: Cell[Date]) -> str | None:
    """Return the column as a timestamp in the model's zone, if it may hold instants."""
    dialect, dates, zone = cell.dialect, cell.dialect.dates, cell.column.zone
    if not zone or cell.storage in ("date", "timestamp"):
        return None
    if not dates.in_zone:
        raise _cannot_move(cell)
    zone_name = dialect.text.literal(_CITIES.get(zone, zone))
    moved = dates.in_zone.format(x=cell.name, zone=zone_name)
    if cell.storage == "instant":
        return moved

    has_zone = cell.matches(_text(cell), _NAMES_A_ZONE)
    if dates.is_instant:
        has_zone = f"{dates.is_instant.format(x=cell.name)} OR {has_zone}"
    cell.scope.note(f"Timestamps that have a zone are moved to {zone}.")
    local = case(
        f"WHEN {has_zone}",
        f"  THEN {moved}",
        f"WHEN {cell.has_value}",
        f"  THEN {dates.timestamp.format(x=cell.name)}",
    )
    return cell.named(local, "local")


def _refuse_other_zones(cell: Cell[Date]) -> None:
    """Take only times in UTC, on an engine that cannot move them."""
    # An engine that has a type for timestamps would hide their offsets.
    if cell.column.zone != "UTC" or cell.dialect.dates.hour:
        raise _cannot_move(cell)
    text = cell.text
    cell.scope.refuse(
        "A row with a time in another zone than UTC gets NULL.",
        f"({text} LIKE '%:%+%' OR {text} LIKE '%:%-%' OR {text} LIKE '%T')",
        f"{text} NOT LIKE '%+00'",
        f"{text} NOT LIKE '%+00:00'",
    )


def _cannot_move(cell: Cell[Date]) -> Id3genError:
    return Id3genError(
        f"The times in {cell.column.name!r} are in the zone {cell.column.zone}, and SQL"
        f" for {cell.dialect.title} cannot move a timestamp there. Use --dialect duckdb,"
        " postgres, spark, bigquery or snowflake, or train on times with no zone."
    )


def names_of(column: Column, dialect: Dialect) -> Sequence[str]:
    """Return what the engine gives for each of a weekday's or a month's values."""
    if column.kind == "weekday":
        return dialect.dates.weekdays
    return [str(code + 1) for code in column.codes.values()]


def _weekday(sources: SourceDates, cell: Cell[Date]) -> str:
    name, dates = cell.column.name, cell.dialect.dates
    monday = dates.weekdays[0].strip("'")
    if monday.isdigit():
        first_day = "Monday" if monday == "0" else "Sunday"
        cell.scope.note(f"Weekdays are counted from 0 for {first_day}.")
    if dates.weekday:
        return dates.weekday.format(x=sources[name])
    return f"({_day_number(sources[name], name, cell.scope)} + 1) % 7"


def _month(sources: SourceDates, cell: Cell[Date]) -> str:
    return cell.dialect.dates.month.format(x=sources[cell.column.name])


def days_between(sources: SourceDates, cell: Cell[Date]) -> str:
    """Return the days from the first of two dates to the second."""
    if template := cell.dialect.dates.days:
        first, second = sources.values()
        return template.format(x=first, y=second)
    first, second = (
        _day_number(day, name, cell.scope) for name, day in sources.items()
    )
    return f"{second} - {first}"


def _hour(sources: SourceDates, cell: Cell[Date]) -> str:
    """Return a timestamp's hour from 0 to 23, or NULL for a bare date."""
    column, dialect, dates = cell.column, cell.dialect, cell.dialect.dates
    if not dates.hour or is_read_as_text(column, cell.storage, dialect):
        hour = _hour_in_text(cell)
    elif cell.storage in ("timestamp", "instant"):
        hour = dates.hour.format(x=_in_model_zone(cell) or cell.name)
    else:
        timestamp = _in_model_zone(cell) or dates.timestamp.format(x=cell.name)
        hour = dates.hour.format(x=timestamp)
        if dates.has_bare_dates:
            hour = f"CASE WHEN {_text(cell)} LIKE '%:%' THEN {hour} END"

    # Only the date's cast raises an error for a day that does not exist.
    is_unchecked = cell.storage not in (*TIMES, "trusted") and not dialect.casts_quietly
    if column.missing_days or is_unchecked:
        hour = f"CASE WHEN {sources[column.name]} IS NOT NULL THEN {hour} END"
    return cell.named(hour, "hour")


def _hour_in_text(cell: Cell[Date]) -> str:
    text = _text(cell)
    text = cell.named(text, "text", always=text != cell.name)
    shown = cell.named(cell.dialect.dates.hour_in.format(x=text), "clock", always=True)
    return case(
        f"WHEN UPPER({text}) LIKE '%AM%' AND {shown} >= 12 THEN {shown} - 12",
        f"WHEN UPPER({text}) LIKE '%PM%' AND {shown} < 12 THEN {shown} + 12",
        f"ELSE {shown}",
    )


def derived(column: Column, sources: SourceDates, cell: Cell[Date]) -> str:
    """Return a derived column's value. `cell` is that of its first source."""
    is_infinite = cell.dialect.dates.is_infinite
    if is_infinite and cell.storage not in (*TEXTS, "trusted"):
        for date in sources.values():
            note = "A row with an infinite date gets NULL."
            cell.scope.refuse(note, is_infinite.format(x=date))
    operators = {
        "weekday": _weekday,
        "month": _month,
        "days": days_between,
        "hour": _hour,
    }
    return operators[column.kind](sources, cell)


def _day_number(date: str, name: str, scope: Scope) -> str:
    """Return the days since the year 0, by arithmetic on the digits of a date's text.

    Its years start in March, so that a leap day is the last of its year. From March on,
    every five months have 153 days.
    """
    scope.note("These engines share no date functions, so days are counted by hand.")

    def named(value: str, what: str) -> str:
        return scope.named(value, f"{name}_{what}", always=True)

    def digits(start: int, width: int) -> str:
        return f"CAST(SUBSTR(CAST({date} AS TEXT), {start}, {width}) AS INTEGER)"

    def floor_divided(value: str, by: int) -> str:  # DuckDB's / does not round down.
        return f"({value} - {value} % {by}) / {by}"

    date = named(date, "date")
    year = named(f"{digits(1, 4)} - CAST({digits(6, 2)} < 3 AS INTEGER)", "year")
    month = named(f"({digits(6, 2)} + 9) % 12", "month")
    lines = [
        f"365 * {year} + {floor_divided(year, 4)}",
        f"  - {floor_divided(year, 100)}",
        f"  + {floor_divided(year, 400)}",
        f"  + {floor_divided(f'(153 * {month} + 2)', 5)}",
        f"  + {digits(9, 2)}",
    ]
    return named("\n".join(lines), "days")
