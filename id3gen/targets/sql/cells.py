"""A column's cell as SQL, and the texts that it may hold."""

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


def text_gaps(column: Column) -> list[str]:
    """Return the missing cells of training that would make a column load as text."""
    return [gap for gap in column.gaps if gap and not is_number(gap)]


def expected_gaps(column: Column, storage: Storage) -> list[str] | None:
    """Return the few markers that a column of text is cleared of, or None for all."""
    gaps = list(dict.fromkeys(gap.strip(" ") for gap in ("", *text_gaps(column))))
    if storage == "any" or len(gaps) > _MOST_NULLIFS:
        return None
    return gaps


@dataclass(frozen=True)
class Cell(Generic[C_co]):
    column: C_co
    name: str
    """The column in SQL."""
    storage: Storage
    scope: Scope

    @property
    def dialect(self) -> Dialect:
        return self.scope.dialect

    @property
    def text(self) -> str:
        """The cell in a form that text functions take."""
        if self.storage == "text" or self.dialect.text.functions_convert:
            return self.name
        return self.dialect.text.cast.format(x=self.name)

    @property
    def is_text(self) -> str | None:
        """A test that the column holds text, or None where that is known."""
        if self.storage in TEXTS:
            return None
        return self.dialect.text.is_text.format(x=self.name)

    @property
    def has_value(self) -> str:
        """A test that a cell of numbers or dates is none of the markers for missing."""
        words = (word.lower() for word in (*MISSING_NUMBER, *self.column.missing))
        markers = ", ".join(self.strings(dict.fromkeys(words)))
        return f"LOWER(TRIM({self.text})) NOT IN ({markers})"

    def named(self, value: str, what: str, always: bool = False) -> str:
        """Give a value that is read from this cell a name, as `Scope.named` does."""
        return self.scope.named(value, f"{self.column.name}_{what}", always)

    def strings(self, texts: Iterable[str]) -> list[str]:
        """Return the texts as literals, less an empty one that the engine takes for NULL."""
        style = self.dialect.text
        return [
            style.literal(text) for text in texts if text or not style.empty_is_null
        ]

    def matches(self, text: str, pattern: str) -> str:
        """Return a test that a regular expression matches the whole of some SQL's text."""
        style = self.dialect.text
        assert style.matches is not None
        return style.matches.format(x=text, pattern=style.literal(f"^{pattern}$"))

    def cleared(self, text: str) -> str:
        """Return the cell's text trimmed, with NULL for markers that a cast would fail on."""
        text = f"TRIM({text})"
        gaps = expected_gaps(self.column, self.storage)
        if gaps is None:
            return f"CASE WHEN {self.has_value} THEN {text} END"
        for gap in self.strings(gaps):
            text = f"NULLIF({text}, {gap})"
        return text

    def refuse(self, *terms: str | None) -> None:
        """Give no answer where all these terms hold, and the cell is not missing."""
        self.scope.refuse(_UNREADABLE_NOTE, *filter(None, terms), self.has_value)

    def refuse_unless(self, pattern: str) -> None:
        """Give no answer for text that a regular expression does not match."""
        self.refuse(self.is_text, f"NOT {self.matches(self.text, f' *{pattern} *')}")
