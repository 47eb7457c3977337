"""What a dialect says of its engine. In each template, `{x}` is the operand."""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Literal, NamedTuple

from id3gen.model.cells import number_text
from id3gen.model.column import Column, DatabaseType
from id3gen.model.dates import WEEKDAYS
from id3gen.options import Style

Known = Literal[
    "integer",
    "decimal",
    "double",
    "float",
    "money",
    "interval",
    "boolean",
    "date",
    "timestamp",
    "instant",
    "text",
    "collated",
    "enum",
    "other",
]
"""`float` has 32 bits, and an `instant` is a timestamp with a zone. `collated` is text
whose `=` ignores case, accents or padding."""

Storage = Known | Literal["unknown", "any", "trusted"]
"""`unknown` is what the training file would load as, `any` is --untyped, and `trusted`
is --trust-types."""

NUMERIC = ("integer", "decimal", "double", "float")
TIMES: tuple[Storage, ...] = ("date", "timestamp", "instant")

# The first pattern that matches a whole type's name decides.
_PATTERNS: dict[Known, str] = {
    "other": r".*\]|interval.*(year|month)",
    "boolean": r"boolean|bit\(1\)",
    "integer": r"(u?(tiny|small|medium|big|huge)?int(eger)?|year|bit)\b.*",
    "decimal": r"(numeric|decimal)\b.*",
    "double": r"double\b.*",
    "float": r"(float|real)\b.*",
    "money": "money",
    "interval": r"interval\b.*",
    "date": "date",
    "instant": r"timestamp.* with time zone",
    "timestamp": r"(timestamp|datetime).*",
    "text": r"((tiny|medium|long|ci)?text|(var|bp)?char(acter)?|string)\b.*",
    "enum": r"enum\b.*",
}
_EXCEPTIONS: dict[tuple[str, str], Known] = {
    ("sqlite", "real"): "double",
    ("postgres", "bit"): "other",
    ("duckdb", "bit"): "other",
    ("spark", "timestamp"): "instant",
}
_OTHER_NAMES = {"postgresql": "postgres", "mariadb": "mysql", "mssql": "sqlserver"}

_CONTROL = re.compile(r"([\x01-\x1f\x7f])")
_EXACT_DIGITS = 15
_TINY = 1e-280
_SCALE = 2**62

BREAK = "\ud800"
"""Ends a line of the layout. Unlike a newline, no name or text can hold it."""


def canonical_name(dialect: str) -> str:
    """The name that a `DatabaseType` records for a dialect."""
    return _OTHER_NAMES.get(dialect.lower(), dialect.lower())


def storage_of(column: Column, style: Style) -> Storage:
    if style.trust_types or style.untyped:
        return "trusted" if style.trust_types else "any"
    held = column.database_type
    is_known = held and held.dialect == canonical_name(style.dialect or "")
    return stored_as(held if is_known else None)


def stored_as(held: DatabaseType | None) -> Storage:
    if held is None:
        return "unknown"
    if exception := _EXCEPTIONS.get((held.dialect, re.split("[ (]", held.name)[0])):
        return exception
    for storage, pattern in _PATTERNS.items():
        if re.fullmatch(pattern, held.name, re.DOTALL):
            return "collated" if storage == "text" and not held.is_exact else storage
    return "other"


def standard_string(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def concatenating(
    character: str, join: str = " || ", prefix: str = "", also: str = ""
) -> Callable[[str], str]:
    """Standard strings, with control characters by code: clients rewrite raw ones."""
    coded = re.compile(rf"([\x01-\x1f\x7f{also}])")

    def literal(text: str) -> str:
        parts = [
            (
                character.format(ord(part))
                if coded.match(part)
                else prefix + standard_string(part)
            )
            for part in coded.split(text)
            if part
        ]
        return f"({join.join(parts)})" if len(parts) > 1 else "".join(parts) or "''"

    return literal


def backslashed(code: str, also: str = "") -> Callable[[str], str]:
    """Strings in which a backslash escapes. What `also` matches is written by code."""
    coded = re.compile("|".join(filter(None, [r"[\x01-\x1f\x7f]", also])))

    def literal(text: str) -> str:
        escaped = text.replace("\\", "\\\\").replace("'", "\\'")
        return "'" + coded.sub(lambda match: code.format(ord(match[0])), escaped) + "'"

    return literal


def postgres_string(text: str) -> str:
    # E'...' reads the same whatever standard_conforming_strings says.
    if "\\" not in text and not _CONTROL.search(text):
        return standard_string(text)
    escaped = standard_string(text.replace("\\", "\\\\"))
    return "E" + _CONTROL.sub(lambda match: f"\\x{ord(match[0]):02x}", escaped)


def mysql_string(text: str) -> str:
    # Hexadecimal reads the same whatever NO_BACKSLASH_ESCAPES says.
    if "\\" in text or _CONTROL.search(text):
        return f"_utf8mb4 x'{text.encode().hex()}'"
    return (
        standard_string(text) if text.isascii() else "_utf8mb4" + standard_string(text)
    )


def exact_number(value: float) -> str:
    """A literal that every engine turns into this float64."""
    text = number_text(value)
    # Engines read plain digits as a decimal, and do not all round long ones rightly.
    is_long = len(text.strip("-").replace(".", "")) > _EXACT_DIGITS
    return text + "e0" if is_long and "e" not in text else text


def sqlite_number(value: float) -> str:
    """As `exact_number`, but safe from the double rounding of SQLite before 3.47."""
    if value and abs(value) < _TINY:
        return (
            f"({sqlite_number(value * _SCALE * _SCALE * _SCALE)}{f' / {_SCALE}' * 3})"
        )
    text = number_text(value)
    error = abs(Fraction(text) - Fraction(value)) / Fraction(math.ulp(value))
    # Only a decimal that lies almost halfway between two floats can be misread.
    if error < (0.498 if not value or 1e-5 < abs(value) < 1e15 else 0.4):
        return exact_number(value)
    return f"{value:.16e}".replace("e+", "e")


def dbt_escaped(sql: str) -> str:
    """SQL that dbt's own Jinja gives back unchanged."""
    return re.sub(r"\{(?=[{%#])|\r", lambda match: f"{{{{ {match[0]!r} }}}}", sql)


def indented(sql: str, spaces: int = 2) -> str:
    """With its later lines moved to the right."""
    return sql.replace(BREAK, BREAK + " " * spaces)


def bracketed(sql: str) -> str:
    return f"({indented(BREAK + sql)}{BREAK})"


def case(*arms: str) -> str:
    return "".join(["CASE", *(f"{BREAK}  {arm}" for arm in arms), f"{BREAK}END"])


class Compared(NamedTuple):
    """One way to compare a column with a threshold."""

    value: str = "{x}"
    threshold: str = "{x}"
    guard: str = ""
    """Keeps out the text that `value` would read as 0."""
    note: str = ""
    """Tells the reader why."""


BARE = Compared()


@dataclass(frozen=True)
class Names:
    reserved: frozenset[str]
    bare: str = "[A-Za-z][A-Za-z0-9_]*"
    """The names that need no quotes, unless they are reserved."""
    quotes: str = '""'
    folds_to: Literal["lower", "upper"] | None = None
    """The case that the engine gives to a bare name, if quoted ones keep theirs."""
    ignore_case: bool = True
    take_backslashes: bool = False
    forbidden: str | None = None
    max_bytes: int = 1 << 20
    """Names are cut to this length without a word."""
    unknown_is_text: bool = False
    """Whether a quoted name that is no column's is read as a string."""
    table_hides_column: bool = False
    all_columns: str = "*"
    all_but: str = ""
    """Every column but some, if it can say so."""


@dataclass(frozen=True)
class Text:
    cast: str
    literal: Callable[[str], str] = standard_string
    exact: str = "{x}"
    """Text that compares by its characters alone, whatever its column's collation."""
    exact_literal: str = "{x}"
    exact_ascii: str | None = None
    """Where the default collation is not exact: a short form for ASCII values."""
    functions_convert: bool = False
    """Whether text functions take a column of any type."""
    empty_is_null: bool = False
    is_text: str | None = None
    """Tells text from a number, where a number's own text may not hold it exactly."""
    substring: str = "SUBSTR"
    join: str | None = " || "
    """The operator that joins texts, or None for CONCAT."""
    matches: str | None = None
    replace: str | None = None
    """Replaces `{pattern}` by `{to}`, in which each group is written as `group`."""
    group: str = "\\\\{}"


@dataclass(frozen=True)
class Numbers:
    cast: str
    """To a float64."""
    try_cast: str | None = None
    """The same, but NULL for text that is no number. `{cell}` is the column itself, for
    an engine that prints a stored number with too few digits."""
    tries_only_digits: bool = False
    """Whether that takes only text, and gives NULL even for `NaN`."""
    literal: Callable[[float], str] = exact_number
    below: Compared = BARE
    """A column of unknown type, in a test that has an upper limit."""
    above: Compared | None = None
    """The same in a test that has none, if NaN or text would pass that."""
    typed_above: Compared | None = None
    """The same for the types in `guarded`."""
    guarded: tuple[Storage, ...] = ("double", "float")
    is_present: str = "{x} IS NOT NULL"
    conversions: Mapping[Storage, str] = field(default_factory=dict)
    """For types that cannot be compared with a number as they are."""
    reads_text: bool = False
    """Whether `below` and `above` are right for any text as well."""
    exponent: str = "e0"
    """Makes digits a float64, where they would be a decimal that is rounded twice."""


@dataclass(frozen=True)
class Booleans:
    literals: tuple[str, str] = ("FALSE", "TRUE")
    tests: tuple[str, str] = ("NOT {x}", "{x}")
    from_words: tuple[str, str] | None = None
    """Tests that read booleans or yes/no text, and raise an error on other text."""
    compares_flags: bool = False
    """Whether `x = 1` is right or an error, whatever the type of a 0/1 column."""
    as_text: tuple[str, str] | None = None
    """False and true cast to text, where they cannot be cast to a float."""
    untrue: str = "({x}) IS NOT TRUE"
    """Holds where a condition is false or unknown."""


@dataclass(frozen=True)
class Dates:
    from_iso: str
    """Text that starts with an ISO date, as a date."""
    hour_in: str
    """The number before a text's first colon, or NULL."""
    cast: str = "DATE({x})"
    """A date or timestamp as a date."""
    casts_text: bool = True
    """Whether that reads text rightly, or raises an error."""
    month: str = "CAST(SUBSTR(CAST({x} AS TEXT), 6, 2) AS INTEGER)"
    weekday: str | None = None
    days: str | None = None
    """The days from `{x}` to `{y}`. Without these two, days are counted by hand."""
    weekdays: tuple[str, ...] = tuple(f"'{name}'" for name in WEEKDAYS)
    """What `weekday` gives, from Monday on, whatever the session's settings."""
    literal: str = "DATE '{x}'"
    parse: str | None = None
    """Text in strftime's `{codes}` as ISO text, where `Text` has no `replace`."""
    as_text: str | None = None
    """A date as ISO text, where the usual cast follows the session's settings."""
    timestamp: str = "{x}"
    """A cast to a timestamp with no zone."""
    hour: str | None = None
    """A timestamp's hour, where the engine has a type for timestamps."""
    drops_pm: bool = False
    """Whether its cast reads `3:05 PM` as five past three in the morning."""
    has_bare_dates: bool = True
    """Whether it has a type for a date without a time."""
    in_zone: str | None = None
    """An instant as the time in `{zone}`."""
    is_instant: str | None = None
    """Tells an instant from other values, where its text shows no offset."""


@dataclass(frozen=True)
class Limits:
    depth: int = 30
    terms: int = 900
    """Conditions joined by AND."""
    values: int = 10_000
    arms: int = 30_000
    addends: int = 200
    """How many parts of a large sum it adds in one step without slowing down."""
    bytes: int = 1 << 30
    view_characters: int = 1 << 30


@dataclass(frozen=True)
class Dialect:
    title: str
    names: Names
    text: Text
    numbers: Numbers
    booleans: Booleans
    dates: Dates
    limits: Limits = Limits()
    casts_quietly: bool = False
    """Whether a cast of unfit text gives 0 or NULL, and no error."""
    can_name_values: bool = False
    """Whether a subquery in FROM can read the columns of the query around its own."""
    unmerged: str = ""
    """Keeps the planner from merging a step of a long chain, which would take minutes."""
    fence: str = ""
    """Ends a subquery, whose values the engine would otherwise compute at each use."""
    misread_elsewhere: str | None = None
    """Matches the strings that an engine which is not meant would read otherwise."""
