"""A column's cell as SQL, and the texts that it may hold.

A *marker* is a text that stands for a missing value, such as `NA` or `?`. A column's
`missing` are the markers that were declared for it, and its `gaps` are those that the
training rows had. To *refuse* a row is to make the SQL give NULL for it.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Generic, TypeVar

from id3gen.model.cells import MISSING_NUMBER, is_number
from id3gen.model.column import Column
from id3gen.targets.sql.dialect import Dialect
from id3gen.targets.sql.scope import Scope
from id3gen.targets.sql.storage import TEXTS, Storage

_MOST_NULLIFS = 2
"""More of them in a row are harder to read than one list of all markers."""
_UNREADABLE_NOTE = "A row with a cell that cannot be read gets NULL."

C_co = TypeVar("C_co", bound=Column, covariant=True)


def text_markers(column: Column) -> list[str]:
    """Return the markers in training, such as `NA`, that are not blank or a number."""
    return [gap for gap in column.gaps if gap and not is_number(gap)]


def expected_gaps(column: Column, storage: Storage) -> list[str] | None:
    """Return the few markers that the SQL turns into NULL, such as `["", "NA"]`.

    None means that it must look for every marker: training had many, or the storage is
    `any`, as under --untyped.
    """
    trimmed = [text.strip(" ") for text in text_markers(column)]
    markers = list(dict.fromkeys(["", *trimmed]))
    if storage == "any" or len(markers) > _MOST_NULLIFS:
        return None
    return markers


@dataclass(frozen=True)
class Cell(Generic[C_co]):
    """Writes SQL about the current row's value in one column."""

    column: C_co
    sql_name: str
    """The column's name as the SQL writes it."""
    storage: Storage
    """The kind of type that the table is taken to store it as."""
    scope: Scope
    """It gathers the named values and the refusals of the expression being written."""

    @property
    def dialect(self) -> Dialect:
        return self.scope.dialect

    @property
    def as_text(self) -> str:
        """The cell in a form that text functions take."""
        if self.storage == "text" or self.dialect.text.functions_take_any_type:
            return self.sql_name
        return self.dialect.text.cast.format(x=self.sql_name)

    @property
    def is_text_test(self) -> str | None:
        """A test that the column holds text, or None where that is known."""
        if self.storage in TEXTS:
            return None
        return self.dialect.text.is_text.format(x=self.sql_name)

    @property
    def has_value_test(self) -> str:
        """A test that a cell of numbers or dates is none of the markers for missing."""
        words = (word.lower() for word in (*MISSING_NUMBER, *self.column.missing))
        markers = ", ".join(self.string_literals(dict.fromkeys(words)))
        return f"LOWER(TRIM({self.as_text})) NOT IN ({markers})"

    def named(self, value: str, suffix: str, always: bool = False) -> str:
        """Give SQL a name such as `price_number` in a WITH, and return the name.

        Short SQL is returned itself unless `always`. So is all SQL if no WITH is allowed.
        """
        return self.scope.named(value, f"{self.column.name}_{suffix}", always)

    def string_literals(self, texts: Iterable[str]) -> list[str]:
        """Return the texts as literals, less an empty one that the engine takes for NULL."""
        syntax = self.dialect.text
        kept = [text for text in texts if text or not syntax.empty_is_null]
        return list(map(syntax.literal, kept))

    def matches(self, text: str, pattern: str) -> str:
        """Return a test that a regular expression matches the whole of some SQL's text."""
        syntax = self.dialect.text
        assert syntax.matches is not None
        return syntax.matches.format(x=text, pattern=syntax.literal(f"^{pattern}$"))

    def trimmed_or_null(self, text: str) -> str:
        """Return SQL that trims the cell's text, and gives NULL for a marker.

        An example is `NULLIF(NULLIF(TRIM(price), ''), 'NA')`.
        """
        text = f"TRIM({text})"
        markers = expected_gaps(self.column, self.storage)
        if markers is None:
            return f"CASE WHEN {self.has_value_test} THEN {text} END"
        for marker in self.string_literals(markers):
            text = f"NULLIF({text}, {marker})"
        return text

    def refuse(self, *terms: str | None) -> None:
        """Give NULL for a row whose cell is not missing and meets all the SQL terms.

        A term that is None is left out.
        """
        self.scope.refuse(_UNREADABLE_NOTE, *filter(None, terms), self.has_value_test)

    def refuse_unless_matches(self, pattern: str) -> None:
        """Give no answer for text that a regular expression does not match."""
        is_match = self.matches(self.as_text, f" *{pattern} *")
        self.refuse(self.is_text_test, f"NOT {is_match}")
