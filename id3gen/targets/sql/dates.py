"""Reading a column of dates, and the values that are derived from dates.

Engines cast much text that the interpreter refuses: DuckDB takes `01-04-24` for a day in
the year 1. So wherever a column may hold text, a row whose text is no date is *refused*:
the SQL gives NULL for it.

A column's *storage* is the kind of type that the table has for it. An `instant` is a
timestamp with a zone. With no declared type, the storage is `unknown`, `any` (--untyped)
or `trusted` (--trust-types). A *marker*, such as `NA` or 9999-12-31, stands for a missing
value. A dialect's templates have `{x}` for their operand, and are None where the engine
has no such function. `cell.named` moves long SQL into a step of a WITH.
"""

from collections.abc import Sequence

from id3gen.errors import Id3genError
from id3gen.model.column import Column
from id3gen.model.date_formats import ISO, TIME_PATTERN
from id3gen.model.dates import Date
from id3gen.targets.sql.cells import Cell, text_markers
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
"""Matches a time that has a zone, such as `12:30Z` or `12:30:00 +02:00`."""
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
        return not dialect.dates.move_to_zone
    if storage == "unknown":
        # An import keeps the column as text if it has a format or a marker such as NA.
        loads_as_text = bool(column.format or text_markers(column))
        return loads_as_text or not dialect.dates.casts_text
    return storage != "trusted"


def read_date(cell: Cell[Date], has_many_dates: bool) -> str:
    """Return SQL for the column as a date, which is NULL where it is missing.

    `has_many_dates` says that the model has other dates, or values derived from dates.
    """
    column, dates = cell.column, cell.dialect.dates
    if cell.storage == "date":
        value = cell.sql_name
    elif is_read_as_text(column, cell.storage, cell.dialect):
        # Counting days by hand mentions a date many times, so it is given a name.
        counts_days_by_hand = has_many_dates and not dates.days_between
        value = _read_text(cell, always_named=counts_days_by_hand)
    else:
        value = dates.cast.format(x=_in_model_zone(cell) or cell.sql_name)
        if cell.storage not in (*TIMES, "trusted"):
            cell.refuse_unless_matches(_SAFE_TO_CAST)
            _refuse_unreal_days(cell, value, cell.as_text)

    for marker in column.missing_days:
        value = f"NULLIF({value}, {dates.literal.format(x=marker.isoformat())})"
    return value


def _read_text(cell: Cell[Date], always_named: bool) -> str:
    """Return SQL that parses the cell's text as a date, and refuse any other text."""
    column, dialect = cell.column, cell.dialect
    if column.zone:
        _refuse_other_zones(cell)

    # Tidy the text and put it in ISO order, which every engine can cast.
    has_regex = bool(dialect.text.matches)
    iso = _text(cell)
    if text_markers(column) or not dialect.casts_quietly:
        iso = cell.trimmed_or_null(iso)
    elif column.format or has_regex:
        iso = f"TRIM({iso})"
    if column.format:
        iso = as_iso(iso, column.format, cell)
    if not has_regex:
        iso = cell.named(iso, "iso")
    value = cell.named(dialect.dates.from_iso.format(x=iso), "date", always_named)

    # The text must be a day that exists, followed by a time or by nothing.
    if has_regex:
        formats = [ISO, column.format] if column.format else [ISO]
        days = "|".join(date_format.day_pattern for date_format in formats)
        cell.refuse_unless_matches(f"({days}){TIME_PATTERN}")
        _refuse_unreal_days(cell, value, iso)
    else:
        is_real = dialect.dates.is_real_day.format(x=value, text=iso)
        is_date = joined([is_real, is_time_or_nothing(iso, dialect)], "AND")
        cell.refuse(dialect.booleans.is_not_true.format(x=is_date))
    return value


def _refuse_unreal_days(cell: Cell[Date], value: str, iso: str) -> None:
    """Refuse text such as 2024-02-30, if the engine's cast raises no error on it."""
    dialect = cell.dialect
    if dialect.casts_quietly:
        is_real = dialect.dates.is_real_day.format(x=value, text=iso)
        cell.refuse(cell.is_text_test, f"NOT {is_real}")


def _text(cell: Cell[Date]) -> str:
    """Return the cell as text, in which a stored date is ISO whatever the session says."""
    as_text = cell.dialect.dates.as_text
    if as_text is None or cell.storage in TEXTS:
        return cell.as_text
    return as_text.format(x=cell.sql_name)


def _in_model_zone(cell: Cell[Date]) -> str | None:
    """Return SQL for the column as a timestamp in the model's time zone.

    Return None if the model has no zone, or the column's type holds none.
    """
    dialect, dates, zone = cell.dialect, cell.dialect.dates, cell.column.zone
    if not zone or cell.storage in ("date", "timestamp"):
        return None
    if not dates.move_to_zone:
        raise _cannot_move(cell)
    zone_name = dialect.text.literal(_CITIES.get(zone, zone))
    moved = dates.move_to_zone.format(x=cell.sql_name, zone=zone_name)
    if cell.storage == "instant":
        return moved

    # The type is unknown, so only the cells that show a zone are moved.
    has_zone = cell.matches(_text(cell), _NAMES_A_ZONE)
    if dates.is_instant:
        has_zone = f"{dates.is_instant.format(x=cell.sql_name)} OR {has_zone}"
    cell.scope.note(f"Timestamps that have a zone are moved to {zone}.")
    local = case(
        f"WHEN {has_zone}",
        f"  THEN {moved}",
        f"WHEN {cell.has_value_test}",
        f"  THEN {dates.timestamp.format(x=cell.sql_name)}",
    )
    return cell.named(local, "local")


def _refuse_other_zones(cell: Cell[Date]) -> None:
    """Refuse times such as `12:00+02` or `12:00 EST`, on an engine that cannot move them.

    That is enough only if the model's zone is UTC and times are text. Otherwise, raise.
    """
    # An engine that has a type for timestamps would hide their offsets.
    has_timestamp_type = bool(cell.dialect.dates.hour)
    if cell.column.zone != "UTC" or has_timestamp_type:
        raise _cannot_move(cell)
    text = cell.as_text
    cell.scope.refuse(
        "A row with a time in another zone than UTC gets NULL.",
        f"({text} LIKE '%:%+%' OR {text} LIKE '%:%-%' OR {text} LIKE '%T')",
        f"{text} NOT LIKE '%+00'",
        f"{text} NOT LIKE '%+00:00'",
    )


def _cannot_move(cell: Cell[Date]) -> Id3genError:
    """Return the error for an engine that cannot move a time to the model's zone."""
    return Id3genError(
        f"The times in {cell.column.name!r} are in the zone {cell.column.zone}, and SQL"
        f" for {cell.dialect.title} cannot move a timestamp there. Use --dialect duckdb,"
        " postgres, spark, bigquery or snowflake, or train on times with no zone."
    )


def literals_of(column: Column, dialect: Dialect) -> Sequence[str]:
    """Return the engine's literal for each weekday or each month, in order."""
    if column.kind == "weekday":
        return dialect.dates.weekdays
    return [str(code + 1) for code in column.codes.values()]


def _weekday(sources: SourceDates, cell: Cell[Date]) -> str:
    """Return SQL for a date's weekday. If that is a number, a note says how it counts."""
    name, dates = cell.column.name, cell.dialect.dates
    monday = dates.weekdays[0].strip("'")
    if monday.isdigit():
        first_day = "Monday" if monday == "0" else "Sunday"
        cell.scope.note(f"Weekdays are counted from 0 for {first_day}.")
    if dates.weekday:
        return dates.weekday.format(x=sources[name])
    # Adding 1 to the day's number makes Monday 0.
    return f"({_day_number(sources[name], name, cell.scope)} + 1) % 7"


def _month(sources: SourceDates, cell: Cell[Date]) -> str:
    return cell.dialect.dates.month.format(x=sources[cell.column.name])


def days_between(sources: SourceDates, cell: Cell[Date]) -> str:
    """Return SQL for the days from the first of two dates to the second."""
    if template := cell.dialect.dates.days_between:
        start, end = sources.values()
        return template.format(x=start, y=end)
    start, end = (_day_number(day, name, cell.scope) for name, day in sources.items())
    return f"{end} - {start}"


def _hour(sources: SourceDates, cell: Cell[Date]) -> str:
    """Return SQL for a timestamp's hour from 0 to 23, which is NULL for a bare date."""
    column, dialect, dates = cell.column, cell.dialect, cell.dialect.dates
    if not dates.hour or is_read_as_text(column, cell.storage, dialect):
        hour = _hour_in_text(cell)
    elif cell.storage in ("timestamp", "instant"):
        hour = dates.hour.format(x=_in_model_zone(cell) or cell.sql_name)
    else:
        timestamp = _in_model_zone(cell) or dates.timestamp.format(x=cell.sql_name)
        hour = dates.hour.format(x=timestamp)
        if dates.has_bare_dates:
            # The cast would give a date with no time the hour 0.
            hour = f"CASE WHEN {_text(cell)} LIKE '%:%' THEN {hour} END"

    # Mention the date too: it is NULL for a marker, and only its cast raises an error for
    # a day that does not exist.
    is_unchecked = cell.storage not in (*TIMES, "trusted") and not dialect.casts_quietly
    if column.missing_days or is_unchecked:
        hour = f"CASE WHEN {sources[column.name]} IS NOT NULL THEN {hour} END"
    return cell.named(hour, "hour")


def _hour_in_text(cell: Cell[Date]) -> str:
    """Return SQL for the hour from 0 to 23 in text such as `2024-01-31 1:30 PM`."""
    text = _text(cell)
    text = cell.named(text, "text", always=text != cell.sql_name)
    shown = cell.named(cell.dialect.dates.hour_in.format(x=text), "clock", always=True)
    return case(
        f"WHEN UPPER({text}) LIKE '%AM%' AND {shown} >= 12 THEN {shown} - 12",
        f"WHEN UPPER({text}) LIKE '%PM%' AND {shown} < 12 THEN {shown} + 12",
        f"ELSE {shown}",
    )


def derived(column: Column, sources: SourceDates, cell: Cell[Date]) -> str:
    """Return SQL for a weekday, a month, an hour, or the days between two dates.

    `cell` is that of the first source. Rows with the date `infinity` are refused.
    """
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
    """Return SQL for the days since the year 0, by arithmetic on a date's digits.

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
    iso_year, iso_month, day = digits(1, 4), digits(6, 2), digits(9, 2)
    # January and February count to the year before, and March is month 0.
    year = named(f"{iso_year} - CAST({iso_month} < 3 AS INTEGER)", "year")
    month = named(f"({iso_month} + 9) % 12", "month")
    # Add the earlier years with their leap days, the earlier months, and the day.
    lines = [
        f"365 * {year} + {floor_divided(year, 4)}",
        f"  - {floor_divided(year, 100)}",
        f"  + {floor_divided(year, 400)}",
        f"  + {floor_divided(f'(153 * {month} + 2)', 5)}",
        f"  + {day}",
    ]
    return named("\n".join(lines), "days")
