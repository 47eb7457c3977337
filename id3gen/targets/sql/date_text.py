"""Text in a date's format as ISO text, which every engine can cast.

A format's `codes` are as for strftime, such as `%d/%m/%Y`, and its `fields` are those
three codes in order. A dialect's templates are None where the engine lacks the function.

Where an engine has no regular expressions, a field's position depends on the widths of
those before it. So there is a branch for each layout. For `%d/%m/%Y` they start with:

    WHEN t LIKE '_/_/____%' THEN SUBSTR(t, 5, 4) || '-0' || SUBSTR(t, 3, 1) || '-0' || ...
    WHEN t LIKE '_/__/____%' THEN ...
"""

import re
from collections.abc import Sequence
from itertools import product

from id3gen.model.date_formats import (
    CENTURY_PIVOT,
    FIRST_DOUBTFUL_YEAR,
    MONTHS,
    DateFormat,
)
from id3gen.model.dates import Date
from id3gen.targets.sql.cells import Cell
from id3gen.targets.sql.dialect import Dialect
from id3gen.targets.sql.layout import case

_WIDTHS: dict[str, Sequence[int]] = {
    "%Y": [4],
    "%y": [2],
    "%m": [1, 2],
    "%d": [1, 2],
    "%b": [3],
    "%B": range(len("May"), len("September") + 1),
}
_ISO_ORDER = ("%Y", "%y", "%m", "%b", "%B", "%d")
_TO_THE_END = 99
"""A length for SUBSTR that takes all the rest. SQL Server must be given one."""
_TIME_CHARACTERS = "0123456789:. ,TAPMapmZUC+-"
"""Those of a time, AM or PM, and a zone. In SQL Server's LIKE, the dash must come last."""


def as_iso(text: str, date_format: DateFormat, cell: Cell[Date]) -> str:
    """Return SQL for text in the format as year-month-day. ISO text stays as it is."""
    syntax = cell.dialect.text
    fields = sorted(date_format.fields, key=_ISO_ORDER.index)

    # A regular expression can reorder the fields, if they are plain numbers.
    if syntax.replace and fields == ["%Y", "%m", "%d"]:
        group_numbers = (date_format.fields.index(code) + 1 for code in fields)
        reordered = "-".join(syntax.group.format(number) for number in group_numbers)
        # What follows the date is dropped here. The caller checks that it is a time.
        pattern = syntax.literal(f"^{date_format.day_pattern}([T ,].*)?$")
        return syntax.replace.format(x=text, pattern=pattern, to=reordered)

    # The engine may have a parser of its own, such as STR_TO_DATE.
    parse = cell.dialect.dates.parse
    if parse and "%y" not in fields and "%B" not in fields:
        return parse.format(x=text, codes=syntax.literal(date_format.codes))

    # Otherwise cut the fields out by position, and turn a month's name into its number.
    text = cell.named(text, "text", always=True)
    branches = [
        _branch(text, date_format, widths, cell.dialect)
        for widths in _layouts(date_format)
    ]
    iso = case(*branches, f"ELSE {text}")
    if "%m" not in fields:
        iso = f"UPPER({iso})"
        for number, name in enumerate(MONTHS, start=1):
            iso = f"REPLACE({iso}, '{name.upper()}', '{number:02}')"
    return iso


def _layouts(date_format: DateFormat) -> list[tuple[int, ...]]:
    """Return every set of widths for the fields, such as (1, 2, 4) for `5/12/2024`."""
    widths = dict(_WIDTHS)
    # Where two fields touch, as in 20240105, no zero can be left out.
    if re.search("%.%.", date_format.codes):
        widths["%m"] = widths["%d"] = [2]
    return list(product(*(widths[code] for code in date_format.fields)))


def _branch(
    text: str, date_format: DateFormat, widths: tuple[int, ...], dialect: Dialect
) -> str:
    """Return the WHEN that turns text whose fields have these widths into ISO text."""
    syntax = dialect.text

    # Build the LIKE pattern a field at a time. Its length so far is the field's offset.
    like_pattern, *separators = re.split("%.", date_format.codes)
    iso_pieces = {}
    for code, width, separator in zip(date_format.fields, widths, separators):
        # Three letters of a month's full name tell it from the others.
        length = 3 if code == "%B" else width
        field = f"{syntax.substring}({text}, {len(like_pattern) + 1}, {length})"
        if code == "%Y":
            iso_pieces[code] = [field]
        elif code == "%y":
            iso_pieces[code] = [_century(field, date_format), field]
        else:
            iso_pieces[code] = ["'-0'" if width == 1 else "'-'", field]
        like_pattern += "_" * width + separator
    after_date = len(like_pattern) + 1

    fits = f"{text} LIKE {syntax.literal(like_pattern + '%')}"
    if date_format.codes.endswith(("%y", "%m", "%d")):
        # No further digit may follow a short last field.
        padded = syntax.concatenated([text, "' '"])
        next_character = f"{syntax.substring}({padded}, {after_date}, 1)"
        fits += f" AND {next_character} IN (' ', ',', 'T')"

    iso = [piece for code in _ISO_ORDER for piece in iso_pieces.get(code, ())]
    has_regex = bool(syntax.matches)
    if not has_regex:
        # The time is kept for `is_time_or_nothing` to check.
        rest = f"{syntax.substring}({text}, {after_date}, {_TO_THE_END})"
        iso.append(f"REPLACE({rest}, ', ', ' ')")
    return f"WHEN {fits}\n  THEN {syntax.concatenated(iso)}"


def _century(year: str, date_format: DateFormat) -> str:
    """Return SQL for the `19` or `20` that goes before a year of two digits.

    If the format doubts the years that could be in either century, those get `??`, which
    makes the text no date.
    """
    old = f"WHEN {year} >= '{CENTURY_PIVOT}' THEN '19'"
    if not date_format.doubts_years:
        return f"CASE {old} ELSE '20' END"
    return f"CASE {old} WHEN {year} < '{FIRST_DOUBTFUL_YEAR}' THEN '20' ELSE '??' END"


def is_time_or_nothing(iso: str, dialect: Dialect) -> str:
    """Return a test that ISO text ends after its date, or goes on with a time."""
    syntax = dialect.text
    assert syntax.has_only is not None

    def substring(start: int, length: int) -> str:
        return f"{syntax.substring}({iso}, {start}, {length})"

    # In `2024-01-31 09:30`, the space is at 11 and the colon at 14, or at 13 in `9:30`.
    rest = substring(11, _TO_THE_END)
    has_short_hour = f"{substring(13, 1)} = ':'"
    has_long_hour = f"{substring(14, 1)} = ':'\n        AND {substring(12, 2)} < '24'"
    is_time = [
        f"{substring(11, 1)} IN (' ', 'T')",
        f"({has_short_hour} OR {has_long_hour})",
        syntax.has_only.format(x=rest, characters=_TIME_CHARACTERS),
        f"LOWER({iso}) NOT LIKE '%m.%'",  # The hour would not heed `p.m.`.
    ]
    return f"({rest} = ''\n     OR " + "\n    AND ".join(is_time) + ")"
