"""One date as people write it: `05/01/2024`, `5-Jan-24`, `January 5th, 2024`, `2024年1月5日`."""

import re
from datetime import date

from id3gen.model.dates import MONTHS, DateFormat

_ENGLISH = "january february march april may june july august september october november december"
_GERMAN = (
    "januar februar märz april mai juni juli august september oktober november dezember"
)
_MONTH_NAMES = {
    name[:length]: short
    for names in (_GERMAN, _ENGLISH)
    for name, short in zip(names.split(), MONTHS)
    for length in (3, len(name))
} | {"sept": "Sep"}

_FIELD, _GAP = r"([0-9]{1,4}|[A-Za-z]{3,9})", r"([-/. ,年月년월]{1,2})"
_CLOCK = r"[0-9]{1,2}(?:[:.]?[0-9]{2}| ?[AaPp][Mm])[-+:.,0-9 A-Za-z/_]*"
_TIME = f"(?:(?:T|,? +)(?:[上下]午 ?)?{_CLOCK})?"
_DATE = re.compile(f"{_FIELD}{_GAP}{_FIELD}{_GAP}{_FIELD}([日号일.]?){_TIME}")
_PACKED = re.compile(f"(?:19|20)[0-9]{{6}}{_TIME}")
_NUMERIC_GAPS = re.compile(r"--|//|\.\.\.?|\. \. \.?|[年년] ?[月월] ?[日号일]?")
# By its fields: Y is four digits, n is one or two, and M is the name of a month.
_READINGS = {
    "Ynn": ["Ymd"],
    "YMn": ["Ybd"],
    "nnY": ["dmY", "mdY"],
    "nnn": ["dmy", "mdy"],
    "nMY": ["dbY"],
    "nMn": ["dby"],
    "MnY": ["bdY"],
    "Mnn": ["bdy"],
}
# Spellings that no format can express, and how to make them into ones that can.
_REWRITES = (
    (r"(?i)^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ", ""),
    (r"(?i)(?<=\d)(?:st|nd|rd|th)\b(?: of)?", ""),
    (r"^(\d\d?)([A-Za-z]{3})(\d\d(?:\d\d)?)$", r"\1-\2-\3"),
)


def formats_of(text: str) -> list[DateFormat]:
    """The formats that have the text's layout: two if the day may come first or second."""
    if _PACKED.fullmatch(text):
        return [DateFormat("%Y%m%d")]
    if not (found := _DATE.fullmatch(text)):
        return []
    fields, gaps = found.group(1, 3, 5), found.group(2, 4, 6)
    layout = "".join(map(_kind, fields))
    if "M" not in layout and not _NUMERIC_GAPS.fullmatch("".join(gaps)):
        return []
    # A version, such as 1.10.12, is more likely than a date without its zeros.
    if layout == "nnn" and gaps[0] != "/" and len("".join(fields)) < 6:
        return []
    name = "%B" if any(len(f) > 3 for f in fields if f.isalpha()) else "%b"
    return [
        DateFormat(
            "".join(f"%{code}{gap}" for code, gap in zip(codes, gaps)).replace(
                "%b", name
            )
        )
        for codes in _READINGS.get(layout, ())
    ]


def _kind(field: str) -> str:
    if field.isalpha():
        return "M" if field.lower() in _MONTH_NAMES else "?"
    return " nn?Y"[len(field)]


def order_of(format: DateFormat | None) -> str | None:
    """`dmy` or `mdy`, if the format has a day and a month that could be mistaken."""
    order = "".join(format.fields).replace("%", "").lower() if format else ""
    return order if order in ("dmy", "mdy") else None


def simplified(text: str) -> str:
    """The text in a spelling that a format can express."""
    text = re.sub(r"[^\W\d]{3,9}", lambda m: _MONTH_NAMES.get(m[0].lower(), m[0]), text)
    for pattern, replacement in _REWRITES:
        text = re.sub(pattern, replacement, text)
    return text


def day_of(text: str, order: str | None) -> date | None:
    """The date in any spelling. One whose day may come first or second needs the order."""
    text = simplified(text)
    for format in formats_of(text):
        if order_of(format) in (None, order):
            return format.read(text)
    return None
