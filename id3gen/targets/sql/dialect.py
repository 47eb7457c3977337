"""A `Dialect` records how SQL is written for one engine, such as PostgreSQL.

Most fields are templates of SQL, in which `{x}` is the operand: with `"{x}::text"` for
`Text.cast`, the column `plan` becomes `plan::text`.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from id3gen.model.date_formats import WEEKDAYS
from id3gen.targets.sql.literals import exact_number, standard_string
from id3gen.targets.sql.storage import Storage


class ComparisonForm(NamedTuple):
    """Templates for the two sides of a comparison, as in `CAST(x AS REAL) > 5`."""

    value: str = "{x}"
    threshold: str = "{x}"
    guard: str = ""
    """A further test, which keeps out the text that `value` would read as 0."""
    note: str = ""
    """A sentence for the SQL's header, which explains this form to its reader."""

    def applied_to(self, operand: str) -> "ComparisonForm":
        """Return a copy with this SQL for `{x}` in the value and in the guard."""
        value, guard = self.value.format(x=operand), self.guard.format(x=operand)
        return self._replace(value=value, guard=guard)


PLAIN_FORM = ComparisonForm()


@dataclass(frozen=True)
class Names:
    """How an engine reads the names of columns and tables."""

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
    reads_unknown_as_string: bool = False
    """Whether a quoted name that is no column's is read as a string."""
    table_hides_column: bool = False
    """Whether a column that has its table's name needs the table to have an alias."""
    all_columns: str = "*"
    """Every column of the table `{x}`, where further items follow."""
    all_columns_except: str = ""
    """Every column but those in `{x}`. It is empty if the engine cannot say that."""


@dataclass(frozen=True)
class Text:
    """How an engine writes, compares and searches text."""

    cast: str
    literal: Callable[[str], str] = standard_string
    _: KW_ONLY
    is_text: str
    """Tells a column of text from one of numbers or dates."""
    takes_backslashes: bool = False
    """Whether a backslash in a literal escapes the quote after it."""
    exact: str = "{x}"
    """Text that compares by its characters alone, whatever its column's collation."""
    exact_literal: str = "{x}"
    exact_ascii: str | None = None
    """Where the default collation is not exact: a short form for ASCII values."""
    functions_take_any_type: bool = False
    """Whether text functions take a column of any type."""
    empty_is_null: bool = False
    substring: str = "SUBSTR"
    join: str | None = " || "
    """The operator that joins texts, or None for CONCAT."""
    matches: str | None = None
    """Whether the regular expression `{pattern}` is found."""
    has_only: str | None = None
    """Whether `{x}` is made only of `{characters}`, in an engine that lacks `matches`."""
    replace: str | None = None
    """Replaces `{pattern}` by `{to}`, in which each group is written as `group`."""
    group: str = "\\\\{}"

    def concatenated(self, texts: list[str]) -> str:
        """Return SQL that joins these SQL texts, as `a || b` or `CONCAT(a, b)`."""
        return self.join.join(texts) if self.join else f"CONCAT({', '.join(texts)})"


@dataclass(frozen=True)
class Numbers:
    """How an engine casts and compares numbers."""

    cast: str
    """To a float64."""
    try_cast: str | None = None
    """The same, but NULL for text that is no number. `{cell}` is the column itself, for
    an engine that prints a stored number with too few digits."""
    tries_only_digits: bool = False
    """Whether `try_cast` takes only text, and gives NULL even for `NaN`."""
    literal: Callable[[float], str] = exact_number
    below: ComparisonForm = PLAIN_FORM
    """How to compare a column of unknown type with an upper limit, as in `x < 5`."""
    above: ComparisonForm | None = None
    """The form for a test such as `x > 5`, if NaN or text would pass the `below` form."""
    typed_above: ComparisonForm | None = None
    """Takes the place of `above` for a column whose type is in `guarded_types`."""
    guarded_types: tuple[Storage, ...] = ("double", "float")
    is_present: str = "{x} IS NOT NULL"
    conversions: Mapping[Storage, str] = field(default_factory=dict)
    """For types that cannot be compared with a number as they are."""
    reads_text: bool = False
    """Whether `below` and `above` read a number's text, and take `NA` for missing."""
    may_accept_bad_text: bool = False
    """Whether `below` and `above` may raise no error on text that is no number."""
    is_bad_text: str | None = None
    """Finds such text, in an engine that has no regular expressions."""
    prints_exactly: bool = False
    """Whether a stored number's text has all its digits, and always a decimal point."""
    float_suffix: str = "e0"
    """Makes digits a float64, where they would be a decimal that is rounded twice."""
    infinity: str | None = None
    """What EXP should give where it fails instead, if the engine has such a value."""


@dataclass(frozen=True)
class Booleans:
    """How an engine writes and tests booleans. Each pair is for false, then true."""

    literals: tuple[str, str] = ("FALSE", "TRUE")
    tests: tuple[str, str] = ("NOT {x}", "{x}")
    from_words: tuple[str, str] | None = None
    """Tests that read booleans or yes/no text, and raise an error on other text."""
    compares_with_one: bool = False
    """Whether `x = 1` is right or an error, whatever the type of a 0/1 column."""
    as_text: tuple[str, str] | None = None
    """False and true cast to text, where they cannot be cast to a float."""
    is_not_true: str = "({x}) IS NOT TRUE"
    """Holds where a condition is false or unknown."""


@dataclass(frozen=True)
class Dates:
    """How an engine reads dates and times, and takes them apart."""

    from_iso: str
    """Text that starts with an ISO date, as a date."""
    hour_in: str
    """The number before a text's first colon, or NULL."""
    cast: str = "DATE({x})"
    """A date or timestamp as a date."""
    casts_text: bool = True
    """Whether `cast` reads text rightly, or raises an error."""
    is_real_day: str = "({x} IS NOT NULL)"
    """Whether `from_iso` made the date `{x}` of a day that exists. It was given `{text}`."""
    month: str = "CAST(SUBSTR(CAST({x} AS TEXT), 6, 2) AS INTEGER)"
    weekday: str | None = None
    days_between: str | None = None
    """The days from `{x}` to `{y}`. If None, they are worked out from the digits."""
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
    has_bare_dates: bool = True
    """Whether it has a type for a date without a time."""
    is_infinite: str | None = None
    """Finds the date `infinity`, which has no weekday, month or hour in SQL."""
    move_to_zone: str | None = None
    """An instant as the time in `{zone}`."""
    is_instant: str | None = None
    """Tells an instant from other values, where its text shows no offset."""


@dataclass(frozen=True)
class Limits:
    """The most that an engine takes of each thing."""

    depth: int = 30
    """Levels of CASE. Below them, each branch repeats the tests that lead to it."""
    terms: int = 900
    """Conditions joined by AND."""
    values: int = 10_000
    """In one IN list."""
    arms: int = 30_000
    """In one CASE."""
    parts_per_step: int = 200
    """How many parts of a large sum it adds in one step without slowing down."""
    bytes: int = 1 << 30
    view_characters: int = 1 << 30
    operands: int | None = None
    """The names and constants in all of a SELECT's outputs."""


@dataclass(frozen=True)
class Dialect:
    title: str
    names: Names
    text: Text
    numbers: Numbers
    booleans: Booleans
    dates: Dates
    limits: Limits = Limits()
    create_view: str = "CREATE OR REPLACE VIEW {x} AS"
    """Starts the view `{x}`, and replaces any earlier one of that name."""
    casts_quietly: bool = False
    """Whether a cast of unfit text gives 0 or NULL, and no error."""
    has_correlated_steps: bool = False
    """Whether a subquery in FROM can read the columns of the query around its own."""
    unmerged: str = ""
    """Keeps the planner from merging a step of a long chain, which would take minutes."""
    fence: str = ""
    """Ends a subquery, whose values the engine would otherwise compute at each use."""
    misread_elsewhere: str | None = None
    """Matches the strings that would mean something else if run on another engine."""

    def literal(self, value: object) -> str:
        """Return a text, boolean or number as a SQL literal, and None as NULL."""
        if value is None:
            return "NULL"
        if isinstance(value, bool):
            return self.booleans.literals[value]
        if isinstance(value, str):
            return self.text.literal(value)
        if not isinstance(value, float):
            return str(value)
        text = self.numbers.literal(value)
        # With a point, a whole amount is not divided as an integer later on.
        return text + ".0" if re.fullmatch(r"-?\d+", text) else text

    @cached_property
    def quoted_or_comment_pattern(self) -> str:
        """A regular expression for one string, quoted name or comment."""
        string = _quoted_pattern("''", self.text.takes_backslashes)
        name = _quoted_pattern(self.names.quotes, self.names.take_backslashes)
        return f"{string}|{name}|--.*"


def _quoted_pattern(quotes: str, takes_backslashes: bool) -> str:
    """Return a pattern for quoted text, in which a quote is escaped or else doubled."""
    opening, closing = map(re.escape, quotes)
    if takes_backslashes:
        return rf"{opening}(?:[^{closing}\\]|\\.)*{closing}"
    return rf"{opening}(?:[^{closing}]|{closing}{closing})*{closing}"
