"""How dates and times are written as text.

A *plain* date is in ISO or in its column's format, and may be followed by a time that
`TIME_PATTERN` matches. Artifacts read just those, with the patterns here. A table may
also hold *irregular* dates, such as `Fri, 5 Jan 2024 3 p.m.`, which `parse_date` rewrites
into plain ones. Whatever else follows a date makes it no date.
"""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property, lru_cache
from zoneinfo import ZoneInfo

from id3gen.model.cells import literal_pattern

WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
MONTHS = tuple("Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split())

# Artifacts use these four patterns, so they keep to the syntax that regex engines share.
TIME_PATTERN = (
    "((T|,? +)([01]?[0-9]|2[0-3]):[0-5][0-9](:[0-9.,]+)?( ?[AaPp][Mm])?"
    " ?(Z|UTC|[A-Z]{2,3}T)?([-+][0-9:]+)?)?"
)
"""All that may follow a date: a time, perhaps with AM or PM and a zone."""
CLOCK_PATTERN = r"[T ]([0-9]{1,2}):[0-9:.,]+ ?([AaPp][Mm]\b)?"
"""Finds the hour of a plain timestamp, and its AM or PM."""
INSTANT_PATTERN = (
    "([0-9]{4}-[0-9]{2}-[0-9]{2})[T ]([0-9]{2}:[0-9]{2})[0-9:.]* ?"
    r"(?:Z|UTC|GMT|([-+][0-9]{2}):?([0-9]{2})?)(?: [A-Z]{3,4}|\[[A-Za-z/_]+\])?"
)
"""Matches a timestamp that can be moved to another zone. Its groups are the date, the
time, and the offset's hours and minutes. Go and Java print the zone's name after those."""
ZONE_PATTERN = ":.*[-+TZ]"
"""Finds the zone of a plain timestamp, in whichever way it is written."""

CENTURY_PIVOT = 69
"""A two-digit year from this one up is in the 1900s, as POSIX has it."""
FIRST_DOUBTFUL_YEAR = 40
"""A two-digit year from this one to the pivot is as likely to be a year of birth."""

NO_DATE = "is not a date"
IN_EITHER_CENTURY = "could be in either century"
IN_EITHER_ORDER = "could start with the day or the month"

_FIELD = re.compile("(%[YymdbB])")
_FIELD_PATTERNS = {
    "%Y": "([0-9]{4})",
    "%y": "([0-9]{2})",
    "%m": "([0-9]{1,2})",
    "%d": "([0-9]{1,2})",
    "%b": "([A-Za-z]{3})",
    "%B": "([A-Za-z]{3})[A-Za-z]*",
}
_SURE_YEAR = "([0-37-9][0-9]|69)"
_DOUBTFUL_YEAR = re.compile(r"(?<![0-9:])([45][0-9]|6[0-8])(?![0-9:])")


@dataclass(frozen=True)
class DateFormat:
    """How a table writes dates, in strftime's codes: `%d/%m/%Y`, `%B %d, %Y`."""

    codes: str
    doubts_years: bool = False
    """Whether it refuses the two-digit years that could be in either century."""

    @cached_property
    def fields(self) -> tuple[str, ...]:
        """The codes of the year, the month and the day, in the order of the text."""
        return tuple(_FIELD.findall(self.codes))

    @cached_property
    def day_pattern(self) -> str:
        """A regex for a date without its time, whose three groups are the `fields`."""
        patterns = dict(_FIELD_PATTERNS)
        if self.doubts_years:
            patterns["%y"] = _SURE_YEAR
        # Fields that touch, as in 20240105, must keep their leading zeros.
        if re.search("%.%.", self.codes):
            patterns["%m"] = patterns["%d"] = "([0-9]{2})"
        pieces = _FIELD.split(self.codes)
        return "".join(patterns.get(piece, literal_pattern(piece)) for piece in pieces)

    @cached_property
    def pattern(self) -> str:
        """A regex for a whole cell, whose first three groups are the `fields`."""
        return self.day_pattern + TIME_PATTERN

    def read(self, text: str) -> date | None:
        """Return the date of a whole cell, or None if it is not in this format."""
        return self._date_in(re.fullmatch(self.pattern, text))

    def read_start(self, text: str) -> date | None:
        """Return the date that the text starts with, whatever follows it."""
        return self._date_in(re.match(self.day_pattern, text))

    def _date_in(self, match: re.Match[str] | None) -> date | None:
        """Return the date in a match of `day_pattern`, or None for one like 30 Feb."""
        if match is None:
            return None
        fields = dict(zip(self.fields, match.groups()))

        year = int(fields.get("%Y") or fields["%y"])
        if "%y" in fields:
            year += 1900 if year >= CENTURY_PIVOT else 2000
        name = fields.get("%b") or fields.get("%B")
        try:
            month = MONTHS.index(name.title()) + 1 if name else int(fields["%m"])
            return date(year, month, int(fields["%d"]))
        except ValueError:
            return None

    def write(self, day: date) -> str:
        # strftime would name the month in the machine's language.
        return day.strftime(re.sub("%[bB]", MONTHS[day.month - 1], self.codes))


ISO = DateFormat("%Y-%m-%d")
PACKED = DateFormat("%Y%m%d")


def hour_in(text: str) -> int | None:
    """Return the hour of a timestamp, from 0 to 23, or None for a bare date."""
    match = re.search(CLOCK_PATTERN, text, re.ASCII)
    if match is None:
        return None
    digits, am_or_pm = match.groups()
    hour = int(digits)
    if not am_or_pm:
        return hour
    return hour % 12 + 12 if am_or_pm.upper() == "PM" else hour % 12


def is_zone(name: str) -> bool:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        return False
    return True


def local_text(text: str, zone: str) -> str:
    """Return a timestamp that has an offset as the local time in a zone.

    `2024-01-05T15:30Z` in Europe/Paris is `2024-01-05T16:30:00`. Any other text is
    returned unchanged.
    """
    match = re.fullmatch(INSTANT_PATTERN, text)
    if match is None:
        return text
    day, clock, hours, minutes = match.groups()
    offset = f"{hours or '+00'}:{minutes or '00'}"
    with suppress(ValueError):
        instant = datetime.fromisoformat(f"{day}T{clock}{offset}")
        try:
            return instant.astimezone(ZoneInfo(zone)).replace(tzinfo=None).isoformat()
        except OverflowError:  # 9999-12-31 is a common way to say "never".
            return day
    return text


_ENGLISH = "january february march april may june july august september october november december"
_GERMAN = (
    "januar februar märz april mai juni juli august september oktober november dezember"
)
_MONTH_BY_NAME = {
    spelling: month
    for names in (_GERMAN, _ENGLISH)
    for name, month in zip(names.split(), MONTHS)
    for spelling in (name, name[:3])
} | {"sept": "Sep"}

_ZONE_NAME = r"[A-Z]{1,4}T|UTC|MSK|WIB|MES?Z|\[?[A-Z][a-z]+/[A-Za-z/_]+\]?"
# Each makes an irregular spelling plain: a pattern, and what replaces it.
_REWRITES = (
    (r"(?i)^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ", ""),  # Fri, 5 Jan 2024
    (r"(?i)(?<=\d)(?:st|nd|rd|th)\b(?: of)?", ""),  # 5th of January
    (r"^(\d\d?)([A-Za-z]{3})(\d\d(?:\d\d)?)$", r"\1-\2-\3"),  # 05JAN2024
    (r"(?:上午|오전) ?([\d:]+)", r"\1 AM"),
    (r"(?:下午|오후) ?([\d:]+)", r"\1 PM"),
    (r"(?i)(?<![a-z])([ap])\.m\.?", r"\1m"),  # 3:05 p.m.
    (r"(?i)(?<= )(\d\d?) ?([ap]m)\b", r"\1:00 \2"),  # 3 PM
    (r"(?<=\d[T ])(\d\d?)\.(\d\d)(?:\.[\d.]+|\b)", r"\1:\2"),  # 15.05.30
    (r"^([\d-]{8,10}[T ]\d\d)(\d\d)(?:\d\d)?", r"\1:\2"),  # 20240105T150530
    (r"(GMT[-+]\d{4}) \([^()]+\)$", r"\1"),  # JavaScript's GMT+0100 (Mitteleuropa)
    (rf"(:\d\d\S*?(?: [AP]M)?(?: [-+][\d:]+)?) ?(?:{_ZONE_NAME})$", r"\1"),
)


@lru_cache(maxsize=16)  # One text is often asked for several times in a row.
def simplified(text: str) -> str:
    """Return a date in plainer words: `Fri, 5th January 2024` -> `5 Jan 2024`."""

    def short_month(word: re.Match[str]) -> str:
        return _MONTH_BY_NAME.get(word[0].lower(), word[0])

    # Any word of three to nine letters may be a month's name.
    text = re.sub(r"[^\W\d]{3,9}", short_month, text)
    for pattern, replacement in _REWRITES:
        text = re.sub(pattern, replacement, text)
    return text


_ANY_FIELD = "([0-9]{1,4}|[A-Za-z]{3,9})"
_SEPARATOR = "([-/. ,年月년월]{1,2})"
_ANY_DATE = re.compile(
    f"{_ANY_FIELD}{_SEPARATOR}{_ANY_FIELD}{_SEPARATOR}{_ANY_FIELD}([日号일.]?){TIME_PATTERN}"
)
_PACKED_DATE = re.compile(f"(?:19|20)[0-9]{{6}}{TIME_PATTERN}")
# All the separators of a date that has only digits, joined together.
_SEPARATORS_OF_DIGITS = re.compile(r"--|//|\.\.\.?|\. \. \.?|[年년] ?[月월] ?[日号일]?")
# The codes that each layout may have. Y is four digits, n one or two, and M a month's name.
_CODES_BY_LAYOUT = {
    "Ynn": ["Ymd"],
    "YMn": ["Ybd"],
    "nnY": ["dmY", "mdY"],
    "nnn": ["dmy", "mdy"],
    "nMY": ["dbY"],
    "nMn": ["dby"],
    "MnY": ["bdY"],
    "Mnn": ["bdy"],
}


def formats_of(text: str) -> list[DateFormat]:
    """Return the formats that a date may be in. `01/02/2024` has two, and `abc` none."""
    if _PACKED_DATE.fullmatch(text):
        return [PACKED]
    match = _ANY_DATE.fullmatch(text)
    if match is None:
        return []

    # In `5 Jan 2024` the fields are 5, Jan and 2024, and the layout is nMY.
    fields, separators = match.group(1, 3, 5), match.group(2, 4, 6)
    layout = "".join(map(_layout_letter, fields))
    names_month = "M" in layout
    if not names_month and not _SEPARATORS_OF_DIGITS.fullmatch("".join(separators)):
        return []
    # A version, such as 1.10.12, is more likely than a date without its zeros.
    if layout == "nnn" and separators[0] != "/" and len("".join(fields)) < 6:
        return []

    has_full_name = any(field.isalpha() and len(field) > 3 for field in fields)
    formats = []
    for letters in _CODES_BY_LAYOUT.get(layout, ()):
        codes = "".join(f"%{code}{after}" for code, after in zip(letters, separators))
        if has_full_name:
            codes = codes.replace("%b", "%B")
        formats.append(DateFormat(codes, doubts_years="y" in letters))
    return formats


def _layout_letter(field: str) -> str:
    """Return M for a month's name, Y for four digits, n for one or two, or else `?`."""
    if field.isalpha():
        return "M" if field.lower() in _MONTH_BY_NAME else "?"
    return {1: "n", 2: "n", 4: "Y"}.get(len(field), "?")


def order_of(format: DateFormat | None) -> str | None:
    """Return `dmy` or `mdy` for a format like `%d/%m/%Y`, and None for any other."""
    if format is None:
        return None
    order = "".join(format.fields).replace("%", "").lower()
    return order if order in ("dmy", "mdy") else None


def parse_date(
    text: str, format: DateFormat | None, order: str | None = None
) -> date | None:
    """Read a date in its column's format, or in any other that cannot be misread.

    The column's format says only how its own layout is ordered. So among dates such as
    `12/31/2024`, `03.09.2024` is no date unless the user gave an `order`, dmy or mdy. A
    two-digit year is read only if the column's format has one.
    """
    format = format or ISO
    day = ISO.read(text) or format.read(text)
    if day:
        return day

    text = simplified(text)
    for other in formats_of(text):
        is_same_layout = other.codes.lower() == format.codes.lower()
        knows_order = is_same_layout or order_of(other) in (None, order)
        knows_century = "%y" not in other.codes or "%y" in format.codes
        day = other.read(text) if knows_order and knows_century else None
        if day:
            return day
    return None


def date_problem(text: str, format: DateFormat | None) -> str:
    """Return why `parse_date` finds no date in the text."""
    text = simplified(text.strip())
    formats = formats_of(text)

    # A format refuses the years 40 to 68, so 00 is tried in place of such a year.
    with_sure_year = _DOUBTFUL_YEAR.sub("00", text, count=1)
    has_doubtful_year = with_sure_year != text
    has_short_year = any("%y" in f.codes and f.read(with_sure_year) for f in formats)
    expects_short_year = format is not None and "%y" in format.codes
    if has_short_year and (has_doubtful_year or not expects_short_year):
        return IN_EITHER_CENTURY

    # Two formats are the day-first and the month-first readings.
    if len(formats) < 2:
        return NO_DATE
    if format in formats:
        return f"is not a date in the order {order_of(format)}"
    return IN_EITHER_ORDER
