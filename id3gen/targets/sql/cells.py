"""A column's cell as SQL, and the markers that stand for a missing one."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Generic, TypeVar

from id3gen.model.cells import MISSING_NUMBER, MISSING_TEXT, is_number
from id3gen.model.column import Column
from id3gen.targets.sql.dialect import Dialect
from id3gen.targets.sql.scope import Scope
from id3gen.targets.sql.storage import Storage

_MOST_NULLIFS = 2
"""More of them in a row are harder to read than one list of all markers."""

C_co = TypeVar("C_co", bound=Column, covariant=True)


def text_gaps(column: Column) -> list[str]:
    """The missing cells of training that would make a column load as text."""
    return [gap for gap in column.gaps if gap and not is_number(gap)]


def expected_gaps(column: Column, storage: Storage) -> list[str] | None:
    """The few markers that a column of text is cleared of, or None for every marker."""
    gaps = list(dict.fromkeys(gap.strip(" ") for gap in ("", *text_gaps(column))))
    return None if storage == "any" or len(gaps) > _MOST_NULLIFS else gaps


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
        """The cell, fit for a text function."""
        is_fit = self.storage == "text" or self.dialect.text.functions_convert
        return self.name if is_fit else self.dialect.text.cast.format(x=self.name)

    def named(self, value: str, what: str, always: bool = False) -> str:
        return self.scope.named(value, f"{self.column.name}_{what}", always)

    def strings(self, texts: Iterable[str]) -> list[str]:
        text = self.dialect.text
        return [text.literal(t) for t in texts if t or not text.empty_is_null]

    @property
    def has_value(self) -> str:
        """A condition that holds unless the cell is missing."""
        column = self.column
        if column.is_numeric:
            words = (word.lower() for word in (*MISSING_NUMBER, *column.missing))
            markers = self.strings(dict.fromkeys(words))
            return f"LOWER(TRIM({self.text})) NOT IN ({', '.join(markers)})"
        texts = dict.fromkeys((*MISSING_TEXT, *column.missing, *column.gaps))
        markers = self.strings(text for text in texts if not column.read(text))
        return f"{self.text} NOT IN ({', '.join(markers)})"

    def cleared(self, text: str) -> str:
        """The cell's text, trimmed, with NULL for the markers that a cast would fail on."""
        text = f"TRIM({text})"
        if (gaps := expected_gaps(self.column, self.storage)) is None:
            text = f"CASE WHEN {self.has_value} THEN {text} END"
        for gap in self.strings(gaps or ()):
            text = f"NULLIF({text}, {gap})"
        return text

    def refuse_unread(self, value: str) -> None:
        """Give no answer where a quiet cast made NULL of a cell that is not missing."""
        note = "A row with text that cannot be read gets NULL."
        self.scope.refuse(note, f"{value} IS NULL", self.has_value)
