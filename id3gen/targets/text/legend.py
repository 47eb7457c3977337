"""What a reader needs besides the rules to decide any input, and no more."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import date

from id3gen.lower.paths import Clause
from id3gen.model.categories import Boolean, Category, boolean_words
from id3gen.model.cells import is_number
from id3gen.model.column import BLANK, Column
from id3gen.model.dates import Date
from id3gen.model.numbers import Number
from id3gen.model.tree import Model
from id3gen.targets.target import Context
from id3gen.targets.text.phrasing import Phrasing
from id3gen.targets.text.words import MISSING, UNSEEN, title, word, words

# Each has every part of a format, and no two of its parts are alike.
_EXAMPLE_NUMBER, _EXAMPLE_DATE = 1234.5, date(1999, 12, 31)


class Legend:
    """The facts that the template `rules/legend.txt.j2` puts in sentences."""

    def __init__(
        self, model: Model, phrasing: Phrasing, clauses: Iterable[Clause]
    ) -> None:
        self._stand_ins = phrasing.stand_ins
        self._named: dict[str, set[str]] = {}
        """For each column that is tested, the words that the rules have for its values."""
        self._has_negated_missing = False
        for clause in set(filter(phrasing.clause, clauses)):
            named = self._named.setdefault(clause.column.name, set())
            if not clause.column.is_ordered:
                side = phrasing.side(clause)
                named.update(side.words)
                is_negated = not side.is_positive and MISSING not in side.specials
                self._has_negated_missing |= (
                    is_negated and clause.column.name not in self._stand_ins
                )
        self._tested = [c for c in model.columns if c.name in self._named]
        sources = {name for column in self._tested for name in column.sources}
        self._inputs = [
            c for c in model.inputs if c.name in sources or c.name in self._named
        ]
        self._categories = [c for c in self._inputs if isinstance(c, Category)]

    def facts(self) -> Context:
        standing = [c for c in self._tested if c.name in self._stand_ins]
        sources = {name for column in self._tested for name in column.sources}
        booleans = [c for c in self._categories if isinstance(c, Boolean)]
        truths = boolean_words(booleans)
        return {
            "stand_ins": [
                self._stand_in(c) for c in standing if BLANK not in c.spellings
            ],
            "blank_stand_ins": [
                self._stand_in(c) for c in standing if BLANK in c.spellings
            ],
            "stands_in_for_categories": any(
                c in standing and BLANK not in c.spellings for c in self._categories
            ),
            "stands_in_for_sources": any(c.name in sources for c in standing),
            "read_as": [
                (special, columns)
                for special in (MISSING, UNSEEN)
                if (
                    columns := [
                        title(c) for c in self._categories if self._other(c) == special
                    ]
                )
            ],
            "has_negated_missing": self._has_negated_missing,
            "known": [
                (title(c), words(rest))
                for c in self._categories
                if (rest := self._known(c))
            ],
            "spellings": [
                (title(c), pairs)
                for c in self._categories
                if (pairs := self._spellings(c))
            ],
            "booleans": [title(column) for column in booleans],
            "true_words": words(_without_point_zero(truths[True])),
            "false_words": words(_without_point_zero(truths[False])),
            "missing": self._missing(),
            "formats": [
                (title(c), *pair) for c in self._inputs if (pair := _example(c))
            ],
        }

    def _stand_in(self, column: Column) -> str:
        value = self._stand_ins[column.name]
        text = column.show(value) if column.is_ordered else word(value)
        return f"{title(column)} = {text}"

    def _other(self, column: Column) -> str | None:
        """What a value that is not named is read as, where a note has to say so."""
        named, stand_in = self._named[column.name], self._stand_ins.get(column.name)
        if BLANK in column.spellings:
            return UNSEEN if stand_in or UNSEEN in named else None
        if stand_in:
            return word(stand_in)
        return MISSING if MISSING in named else None

    def _known(self, column: Column) -> list[str]:
        """Known values that no rule names, if the rules tell them from unseen ones."""
        named = self._named[column.name]
        if self._other(column) not in named:
            return []
        return [v for v in column.spellings if v != BLANK and word(v) not in named]

    def _spellings(self, column: Column) -> list[tuple[str, str]]:
        if isinstance(column, Boolean):
            return []
        named = self._named[column.name] | set(map(word, self._known(column)))
        return [
            (words(others), word(value))
            for value, texts in column.spellings.items()
            if value != BLANK and word(value) in named
            if (others := [t for t in _without_point_zero(texts) if t != value])
        ]

    def _missing(self) -> dict[str, list[str]]:
        """The columns that share each list of words for a missing value."""
        columns = defaultdict(list)
        for column in self._inputs:
            texts: Iterable[str] = ()
            if isinstance(column, Number | Date):
                texts = dict.fromkeys((*column.missing_words, *column.missing))
            elif self._other(column) or MISSING in self._named[column.name]:
                texts = column.spellings.get(BLANK, ())
            if texts:
                columns[words(filter(None, texts))].append(title(column))
        return columns


def _without_point_zero(texts: tuple[str, ...]) -> list[str]:
    """Nobody needs telling that 2.0 is 2."""
    implied = {text + ".0" for text in texts if is_number(text)}
    return [text for text in texts if text not in implied]


def _example(column: Column) -> tuple[str, str] | None:
    """A cell in the column's format, and the same as the rules would write it."""
    if isinstance(column, Number) and column.format:
        return word(column.format.write(_EXAMPLE_NUMBER)), str(_EXAMPLE_NUMBER)
    if isinstance(column, Date) and column.format:
        return word(column.format.write(_EXAMPLE_DATE)), str(_EXAMPLE_DATE)
    return None
