"""Reading a row's cells as the notes under the rules say to.

A note is known by its shape, so the words between these parts may be reworded:

    age, fee: ... (NA, N/A) ... missing        those texts are missing
    plan: ... missing                          so is a value that no rule names; or `unseen`
    plan: ... (Gold, GOLD) = gold              other spellings
    plan: ... (free, trial)                    other known values
    member: ... (yes, y) ... (no, n)           the words for a boolean's two values
    fee: ... "$1,234.56" = 1234.56             a format, by example
    ... age = 40, plan = pro                   stand-ins, in a note without columns

A *field* is a column, or what is worked out from some, such as `month of signup`. Its
*stand-in* is the value to use where it is missing. Its *levels* are its ordered categories.
"""

import math
import re
from collections import defaultdict
from datetime import date
from typing import Any

from id3gen.model import date_formats
from id3gen.model.cells import MISSING_NUMBER, is_number, text_of
from id3gen.model.date_formats import ISO, MONTHS, WEEKDAYS, DateFormat
from id3gen.model.dates import date_of, day_number
from id3gen.model.numbers import NumberFormat
from id3gen.verify.rules_text import (
    FIELD,
    LIST,
    MISSING,
    SPECIAL_VALUES,
    WORD,
    RuleText,
    TextClause,
    TextField,
    TextValue,
    fields_in,
    number_in,
    unquoted,
    value_of,
    values_in,
)
from id3gen.verify.trial import Row

_COLUMNS_OF_A_NOTE = re.compile(rf"({FIELD}(?:, {FIELD})*): ")
# A list or a word, and the value that it is said to equal, if any.
_PIECE = re.compile(rf"({LIST}|{FIELD})(?: = ({WORD}))?")
_WHOLE_NUMBER_WITH_POINT_ZERO = re.compile(r"(0|-?[1-9][0-9]{0,14})\.0")
# The example of a date's format is the last day of 1999.
_DATE_PARTS = {"1999": "%Y", "99": "%y", "12": "%m", "Dec": "%B", "31": "%d"}


class FieldNotes:
    """What the text says of one field."""

    def __init__(self) -> None:
        self.known: set[TextValue] = set()
        self.spellings: dict[str, TextValue] = {}
        self.boolean_words: list[set[TextValue]] = []
        """For a boolean, the words for each of its two values."""
        self.stand_in: TextValue = MISSING
        self.unnamed: TextValue | None = None
        """What a value that is not named counts as, if a note says so."""
        self.format: NumberFormat | DateFormat | None = None
        self.zone = ""
        self.levels: list[TextValue] = []

    def add(self, note: str) -> None:
        """Take in what follows the colon of a note on this field, by the note's shape."""
        # Each piece is (a list or a word, what follows its `=` or else "").
        pieces = _PIECE.findall(note)
        without_equals = (left for left, right in pieces if not right)
        lists = [values_in(left) for left in without_equals if left.startswith("(")]
        last_word = pieces[-1][0] if pieces else ""
        special = SPECIAL_VALUES.get(last_word)  # It is `missing`, `unseen` or None.
        if zone := re.search(rf"the time zone ({WORD})", note):
            self.zone = unquoted(zone[1])
        elif note.startswith("from low to high"):
            self.levels = lists[0]
            self.known.update(self.levels)
        elif special and lists:  # ... (NA, N/A) ... missing
            self.spellings |= {str(text): special for text in lists[0]}
        elif special:  # ... missing
            self.unnamed = special
        elif len(lists) == 2:  # ... (yes, y) ... (no, n)
            self.boolean_words = [set(words) for words in lists]
        elif lists:  # ... (free, trial)
            self.known.update(lists[0])

        for left, right in pieces:
            if right and left.startswith("("):  # (Gold, GOLD) = gold
                self.spellings |= {str(t): value_of(right) for t in values_in(left)}
            elif right:  # "$1,234.56" = 1234.56
                self.format = _format_of(unquoted(left), right)

    @property
    def is_numeric(self) -> bool:
        """Whether it is a number or a date. Only their notes list every word such as `NA`."""
        return all(text in self.spellings for text in MISSING_NUMBER if text)

    def category(self, cell: Any) -> TextValue:
        """Return the value by which the rules know a cell, with any stand-in put in."""
        text = text_of(cell).lower() if self.boolean_words else text_of(cell)
        is_listed = text in self.known or text in self.spellings
        if not is_listed and _WHOLE_NUMBER_WITH_POINT_ZERO.fullmatch(text):
            text = text.removesuffix(".0")
        value = self.spellings.get(text, text) if text else MISSING

        # A boolean's `y` becomes the word that the rules use for it, such as `Yes`.
        for words in self.boolean_words:
            if value in words:
                named = (known for known in self.known if str(known).lower() in words)
                return next(named, value)
        is_unnamed = value != MISSING and value not in self.known
        if is_unnamed and self.unnamed:
            value = self.unnamed
        elif is_unnamed and self.stand_in != MISSING:
            return self.stand_in
        return self.stand_in if value == MISSING else value

    def number(self, cell: Any) -> float:
        """Return a cell's number, or its date's day number, or NaN if it is missing."""
        cell = self.in_zone(cell)
        if isinstance(cell, date):
            return day_number(cell)
        text = text_of(cell).strip(" ")
        if not text or text in self.spellings:
            return math.nan

        day = ISO.read(text)
        if not day and isinstance(self.format, DateFormat):
            day = self.format.read(text)
        if day:
            return day_number(day)

        if isinstance(self.format, NumberFormat) and isinstance(cell, str):
            cell = self.format.plain(text)
        # A number's only spellings are those of a missing value, such as -999.
        markers = (float(marker) for marker in self.spellings if is_number(marker))
        return math.nan if float(cell) in markers else float(cell)

    def in_zone(self, cell: Any) -> Any:
        """Return a timestamp as local text in the field's time zone, if the field has one."""
        return date_formats.local_text(text_of(cell), self.zone) if self.zone else cell

    def spelled_out(self, clause: TextClause) -> TextClause:
        """Return the clause with any limits on levels replaced by the levels within them.

        Among `S, M, L`, the clause `size >= M` becomes `size is one of (M, L)`. The limits
        are turned into the levels' indexes, so that they can be solved as numbers.
        """
        if not (self.levels and clause.limits):
            return clause
        on_indexes = [
            (sign, str(self.levels.index(unquoted(level))))
            for sign, level in clause.limits
        ]
        low, high = TextClause(clause.field, on_indexes, [], False).interval()
        within = [level for n, level in enumerate(self.levels) if low < n <= high]
        return clause._replace(limits=[], values=[*within, *clause.values])


class ReadingNotes:
    """The notes on every field."""

    def __init__(self, text: RuleText) -> None:
        self.of: defaultdict[TextField, FieldNotes] = defaultdict(FieldNotes)
        for rule in text.rules:
            for clause in rule.clauses:
                self.of[clause.field].known.update(clause.values)
        for note in text.notes:
            if columns := _COLUMNS_OF_A_NOTE.match(note):
                for field in fields_in(columns[1]):
                    self.of[field].add(note[columns.end() :])
            else:
                self._add_stand_ins(note)

    def _add_stand_ins(self, note: str) -> None:
        """Record each `field = value` in a note, as in `age = 40, plan = pro`."""
        for title, value in _PIECE.findall(note):
            if value:
                for field in fields_in(title):
                    self.of[field].stand_in = value_of(value)

    def value(self, field: TextField, row: Row) -> TextValue | float:
        """Return what a row has for a field, with any stand-in put in."""
        notes = self.of[field]
        if not field.operator and not notes.is_numeric:
            return notes.category(row[field.columns[0]])

        number = self._number(field, row)
        if math.isnan(number):
            is_named = field.operator in ("weekday", "month")
            if is_named or notes.stand_in == MISSING:
                return notes.stand_in
            return number_in(notes.stand_in)
        if field.operator == "weekday":
            return WEEKDAYS[date_of(number).weekday()]
        if field.operator == "month":
            return MONTHS[date_of(number).month - 1]
        return number

    def _number(self, field: TextField, row: Row) -> float:
        """Return a row's number for a field. A weekday or a month gives its date's number."""
        sources = [(self.of[TextField((name,))], row[name]) for name in field.columns]
        numbers = [notes.number(cell) for notes, cell in sources]
        if field.operator == "days":
            start, end = numbers
            return end - start
        if field.operator == "hour" and not math.isnan(numbers[0]):
            notes, cell = sources[0]
            hour = date_formats.hour_in(str(notes.in_zone(cell)))
            return math.nan if hour is None else float(hour)
        return numbers[0]


def _format_of(written: str, plain: str) -> NumberFormat | DateFormat | None:
    """Return the format that an example shows, as in `"$1,234.56" = 1234.56`.

    `written` is the left side and `plain` the right, which is 1234.56 or 1999-12-31.
    """
    if ISO.read(plain):  # `31/12/1999` gives `%d/%m/%Y`.
        pattern = re.sub("|".join(_DATE_PARTS), lambda m: _DATE_PARTS[m[0]], written)
        return DateFormat(pattern)
    marks = re.fullmatch("(.*)1(.*)234([.,])56(.*)", written)
    if not marks:
        return None
    prefix, thousands, decimal, suffix = marks.groups()
    return NumberFormat("," if decimal == "," else ".", thousands, prefix, suffix)
