"""What generated code takes: the columns that it reads, and how their cells are written.

A column's *spellings* are the texts that stand for each of its values. BLANK is the value of a
missing cell. A *derived* column, such as a weekday, is worked out from one or two dates.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

from id3gen.model.categories import Boolean, Category, boolean_words
from id3gen.model.cells import (
    FALSE_WORDS,
    MISSING_NUMBER,
    NULL_TEXTS,
    TRUE_WORDS,
    folded,
    is_number,
    literal_pattern,
)
from id3gen.model.column import BLANK, Column
from id3gen.model.date_formats import DateFormat
from id3gen.model.dates import OPERATORS, Date, Derived
from id3gen.model.model import Model
from id3gen.model.numbers import Number

_DATE_PARTS = {"y": "year", "m": "month", "b": "month", "d": "day"}
_FOLDED_NULLS = frozenset(map(folded, (BLANK, *NULL_TEXTS)))


@dataclass(frozen=True, eq=False)
class Input:
    """A column, and the variable that it is read into. Users' templates read these too."""

    source: Column
    variable: str
    reader: str
    """The column's kind, or `truth` for a boolean that is read as text."""
    sources: tuple[str, ...]
    """The variables that it is derived from."""

    @property
    def name(self) -> str:
        return self.source.name

    @property
    def kind(self) -> str:
        return self.source.kind

    @property
    def holds(self) -> str:
        """What the variable is: text, boolean, number or date."""
        if self.reader in ("boolean", "date"):
            return self.reader
        return "number" if self.source.is_numeric else "text"

    @property
    def missing_words(self) -> tuple[str, ...]:
        """A number's or date's words for a missing value, beyond the usual ones."""
        if not isinstance(self.source, Number | Date):
            return ()
        return tuple(w for w in self.source.missing_words if w not in MISSING_NUMBER)

    @property
    def missing_numbers(self) -> tuple[float, ...]:
        return self.source.missing_numbers if isinstance(self.source, Number) else ()

    @property
    def pattern(self) -> str:
        """The regex for a cell in the column's own format, such as `$1,200`, or "" if none."""
        if isinstance(self.source, Number) and self.source.format:
            return self.source.format.pattern
        if isinstance(self.source, Date) and self.source.format:
            return date_pattern(self.source.format)
        return ""

    @property
    def marks(self) -> str:
        """A regex for what to delete from a formatted number, such as `$` and `,` in `$1,200`.

        A comma that is left after that is the decimal point.
        """
        if not (isinstance(self.source, Number) and self.source.format):
            return ""
        form = self.source.format
        marks = [mark for mark in (form.prefix, form.suffix, form.thousands) if mark]
        # With nothing to delete, the regex is a space, which such a cell never has.
        return "|".join(map(literal_pattern, marks)) or " "

    @property
    def zone(self) -> str | None:
        return self.source.zone if isinstance(self.source, Date) else None

    @property
    def is_timestamp(self) -> bool:
        """Whether it is a date whose time of day or time zone makes a difference."""
        has_times = isinstance(self.source, Date) and self.source.has_times
        return has_times or bool(self.zone)

    @property
    def scale(self) -> str:
        return self.source.scale if isinstance(self.source, Number) else ""

    @property
    def is_coded(self) -> bool:
        """Whether its values are a library's whole-number codes, and no other text."""
        return isinstance(self.source, Category) and self.source.holds_codes

    @property
    def is_loose(self) -> bool:
        """Whether a caller may pass one of its categories as a number or a null.

        A data frame may hold the category "2" as 2, "None" as a null, and true as 1.
        """
        if isinstance(self.source, Boolean):
            return "1" in self.source.spellings
        return any(
            is_number(text) or folded(text) in _FOLDED_NULLS
            for texts in self.source.spellings.values()
            for text in texts
        )


def is_plain_boolean(column: Column) -> bool:
    """Return whether a boolean has the usual words, and no category for missing cells."""
    words = boolean_words([column])
    has_usual_words = words[True] == TRUE_WORDS and words[False] == FALSE_WORDS
    return has_usual_words and BLANK not in column.spellings


def date_pattern(form: DateFormat) -> str:
    """Return the format's regex, with its date groups named year, month and day.

    Each of `form.fields`, such as `%Y`, names the next group that has no name yet.
    """
    pattern = form.pattern
    for code in form.fields:
        name = _DATE_PARTS[code[1].lower()]
        # This finds the `(` of a group that starts `([0-` or `([A-`.
        pattern = re.sub(r"\((?=\[[0A]-)", f"(?<{name}>", pattern, count=1)
    return pattern


def renamed(model: Model, new_names: Mapping[str, str]) -> Model:
    """Return the model with inputs renamed. A derived column's name follows its sources'."""
    if not new_names:
        return model
    columns: dict[str, Column] = {}
    for column in model.columns:
        if isinstance(column, Derived):
            sources = tuple(new_names.get(name, name) for name in column.sources)
            title = OPERATORS[column.operator].title.format(*sources)
            columns[column.name] = replace(column, name=title, of=sources)
        else:
            name = new_names.get(column.name, column.name)
            columns[column.name] = replace(column, name=name)
    parts = tuple(part.with_columns(columns) for part in model.parts)
    return replace(model, columns=tuple(columns.values()), parts=parts)
