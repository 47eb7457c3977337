"""Text in a date's format as ISO text, which every engine can cast.

Where an engine has no regular expressions, a field's place depends on the widths of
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


def as_iso(text: str, form: DateFormat, cell: Cell[Date]) -> str:
    """Return SQL for text in the format as year-month-day. ISO text stays as it is."""
    style, parse = cell.dialect.text, cell.dialect.dates.parse
    fields = sorted(form.fields, key=_ISO_ORDER.index)
    if style.replace and fields == ["%Y", "%m", "%d"]:
        groups = (style.group.format(form.fields.index(code) + 1) for code in fields)
        # What follows the date is checked once, by the row's refusal.
        pattern = style.literal(f"^{form.day_pattern}([T ,].*)?$")
        return style.replace.format(x=text, pattern=pattern, to="-".join(groups))
    if parse and "%y" not in fields and "%B" not in fields:
        return parse.format(x=text, codes=style.literal(form.codes))

    text = cell.named(text, "text", always=True)
    branches = [_branch(text, form, widths, cell.dialect) for widths in _layouts(form)]
    iso = case(*branches, f"ELSE {text}")
    if "%m" not in fields:
        iso = f"UPPER({iso})"
        for number, name in enumerate(MONTHS, start=1):
            iso = f"REPLACE({iso}, '{name.upper()}', '{number:02}')"
    return iso


def _layouts(form: DateFormat) -> list[tuple[int, ...]]:
    """Return each set of widths that the format's fields can have, the narrowest first."""
    widths = dict(_WIDTHS)
    if re.search("%.%.", form.codes):  # As in 20240105, where no zero can be left out.
        widths["%m"] = widths["%d"] = [2]
    return list(product(*(widths[code] for code in form.fields)))


def _branch(
    text: str, form: DateFormat, widths: tuple[int, ...], dialect: Dialect
) -> str:
    """Return the WHEN for text whose fields have these widths."""
    style = dialect.text
    opening, *separators = re.split("%.", form.codes)
    like, pieces = opening, {}
    for code, width, separator in zip(form.fields, widths, separators):
        taken = 3 if code == "%B" else width  # Three letters tell the months apart.
        piece = f"{style.substring}({text}, {len(like) + 1}, {taken})"
        if code == "%Y":
            pieces[code] = [piece]
        elif code == "%y":
            pieces[code] = [_century(piece, form), piece]
        else:
            pieces[code] = ["'-0'" if width == 1 else "'-'", piece]
        like += "_" * width + separator

    fits = f"{text} LIKE {style.literal(like + '%')}"
    if form.codes.endswith(("%y", "%m", "%d")):  # No further digit may follow.
        padded = style.concatenated([text, "' '"])
        following = f"{style.substring}({padded}, {len(like) + 1}, 1)"
        fits += f" AND {following} IN (' ', ',', 'T')"

    iso = [piece for code in _ISO_ORDER for piece in pieces.get(code, ())]
    if not style.matches:  # The time is kept for `is_time_or_nothing` to check.
        rest = f"{style.substring}({text}, {len(like) + 1}, {_TO_THE_END})"
        iso.append(f"REPLACE({rest}, ', ', ' ')")
    return f"WHEN {fits}\n  THEN {style.concatenated(iso)}"


def _century(year: str, form: DateFormat) -> str:
    """Return SQL for the two digits before a short year. A doubtful one gets no digits."""
    old = f"WHEN {year} >= '{CENTURY_PIVOT}' THEN '19'"
    if not form.doubts_years:
        return f"CASE {old} ELSE '20' END"
    return f"CASE {old} WHEN {year} < '{FIRST_DOUBTFUL_YEAR}' THEN '20' ELSE '??' END"


def is_time_or_nothing(iso: str, dialect: Dialect) -> str:
    """Return a test, with no regular expression, of what follows an ISO date in a text."""
    style = dialect.text
    assert style.has_only is not None

    def part(start: int, length: int) -> str:
        return f"{style.substring}({iso}, {start}, {length})"

    rest = part(11, _TO_THE_END)
    is_time = [
        f"{part(11, 1)} IN (' ', 'T')",
        f"({part(13, 1)} = ':' OR {part(14, 1)} = ':'\n        AND {part(12, 2)} < '24')",
        style.has_only.format(x=rest, characters=_TIME_CHARACTERS),
        f"LOWER({iso}) NOT LIKE '%m.%'",  # The hour would not heed `p.m.`.
    ]
    return f"({rest} = ''\n     OR " + "\n    AND ".join(is_time) + ")"
