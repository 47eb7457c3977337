"""The facts behind "How to read a row", which `rules/notes.txt.j2` puts in sentences.

With these notes, the text alone decides every input. They give only what the rules leave
open: what stands in for a missing value, other spellings, and the formats of cells.

A value is *named* if some rule's text has it. An *unseen* value is one that training never
met. A *stand-in* is the value that a missing one is read as. A column with BLANK among its
spellings has a category for missing cells, and so tells them from unseen values.
"""

from collections import defaultdict
from collections.abc import Iterable
from datetime import date

from id3gen.model.categories import Boolean, Category, boolean_words
from id3gen.model.cells import is_number
from id3gen.model.column import BLANK, Column
from id3gen.model.conditions import Condition
from id3gen.model.dates import Date
from id3gen.model.model import Model
from id3gen.model.numbers import Number, NumberFormat
from id3gen.targets.text.wording import Phrasing
from id3gen.targets.text.words import MISSING, UNSEEN, word, words

# Each example has every part of a format, and no two of its parts are alike.
_EXAMPLE_NUMBER = 1234.56
_EXAMPLE_DATE = date(1999, 12, 31)


class Legend:
    def __init__(
        self, model: Model, phrasing: Phrasing, clauses: Iterable[Condition]
    ) -> None:
        """Find the columns that the rules' `clauses` test, and the values that they name."""
        self._stand_ins = phrasing.stand_ins
        self._named: dict[str, set[str]] = {}
        """For each tested column, the words that the rules have for its values."""
        negated = set()
        printed_clauses = filter(phrasing.clause, clauses)  # Others have no text.
        for clause in printed_clauses:
            named = self._named.setdefault(clause.column.name, set())
            if not clause.column.is_numeric:
                side = phrasing.side(clause)
                named.update(side.words)
                if not side.is_positive and MISSING not in side.specials:
                    negated.add(clause.column.name)

        tested = [column for column in model.columns if column.name in self._named]
        sources = {name for column in tested for name in column.sources}
        needed = sources | self._named.keys()
        self._inputs = [column for column in model.inputs if column.name in needed]
        self._categories = [c for c in self._inputs if isinstance(c, Category)]
        self.booleans = [c for c in self._categories if isinstance(c, Boolean)]
        self.ordered = [column for column in self._categories if column.is_ordered]
        for column in self.ordered:
            self._named[column.name].update(map(word, column.levels))

        self._with_stand_ins = [c for c in tested if c.name in self._stand_ins]
        self.has_source_stand_in = any(c.name in sources for c in self._with_stand_ins)
        negated -= self._stand_ins.keys()
        self.negated = [column for column in tested if column.name in negated]
        """The columns in which a missing value passes an `is not` that does not name it."""

    def stand_ins(self, for_blanks_alone: bool) -> list[tuple[Column, str]]:
        """Return (column, text of its stand-in) pairs, for one of two groups of columns.

        With `for_blanks_alone`, they are the columns whose stand-in serves only missing cells.
        Without it, they are those whose stand-in serves unseen values too.
        """
        found = []
        for column in self._with_stand_ins:
            if (BLANK in column.spellings) == for_blanks_alone:
                value = self._stand_ins[column.name]
                text = column.show(value) if column.is_numeric else word(value)
                found.append((column, text))
        return found

    def read_as(self, special: str) -> list[Column]:
        """Return the columns in which an unnamed value counts as `missing`, or as `unseen`."""
        return [c for c in self._categories if self._unnamed_counts_as(c) == special]

    def _unnamed_counts_as(self, column: Column) -> str | None:
        """Return what a value that no rule names is read as, or None if no note is needed.

        That is `unseen` in a column that tells those from missing cells. In any other it
        is the stand-in, or else `missing` if some rule names that.
        """
        named, stand_in = self._named[column.name], self._stand_ins.get(column.name)
        if BLANK in column.spellings:
            return UNSEEN if stand_in or UNSEEN in named else None
        if stand_in:
            return word(stand_in)
        return MISSING if MISSING in named else None

    def known(self) -> list[tuple[Column, list[str]]]:
        """Return each column whose unnamed known values need listing, with those values."""
        found = [(column, self._other_known(column)) for column in self._categories]
        return [(column, values) for column, values in found if values]

    def _other_known(self, column: Column) -> list[str]:
        """Return the values that training met and no rule names, if the notes must list them.

        They must if a note says that an unnamed value counts as a named one, which is not true
        of these. Otherwise only a look-alike is listed, such as `2.0` where `2` is named.
        """
        if isinstance(column, Boolean):
            return []  # The note on its words names both values.
        named = self._named[column.name]
        unnamed = [v for v in column.spellings if v != BLANK and word(v) not in named]
        if self._unnamed_counts_as(column) in named:
            return unnamed
        return [value for value in unnamed if word(value.removesuffix(".0")) in named]

    def spellings(self) -> list[tuple[Column, list[str]]]:
        """Return each column in which a value has several spellings, with their texts."""
        found = [(column, self._other_spellings(column)) for column in self._categories]
        return [(column, pairs) for column, pairs in found if pairs]

    def _other_spellings(self, column: Column) -> list[str]:
        """Return a text such as `(Gold, GOLD) = gold` for each value that has several."""
        if isinstance(column, Boolean):
            return []
        named = self._named[column.name] | set(map(word, self._other_known(column)))
        pairs = []
        for value, texts in column.spellings.items():
            others = [text for text in _without_point_zero(texts) if text != value]
            if others and value != BLANK and word(value) in named:
                pairs.append(f"{words(others)} = {word(value)}")
        return pairs

    def words_for(self, truth: bool) -> list[str]:
        """Return the words that the boolean columns take for true, or for false."""
        return _without_point_zero(boolean_words(self.booleans)[truth])

    def formats(self) -> list[tuple[Column, str, str]]:
        """Return a triple such as `(fee, "$1,234.56", "1234.56")` for each formatted column."""
        found: list[tuple[Column, str, str]] = []
        for column in self._inputs:
            if isinstance(column, Number) and column.format:
                if column.format != NumberFormat():  # The default needs no note.
                    written = column.format.write(_EXAMPLE_NUMBER)
                    found.append((column, word(written), str(_EXAMPLE_NUMBER)))
            elif isinstance(column, Date) and column.format:
                written = column.format.write(_EXAMPLE_DATE)
                found.append((column, word(written), str(_EXAMPLE_DATE)))
        return found

    def dates(self) -> list[Date]:
        return [column for column in self._inputs if isinstance(column, Date)]

    def missing(self) -> dict[str, list[Column]]:
        """Return the columns by their words for a missing value, as in `{"(NA, null)": [age]}`.

        A column of categories is included only if the rules or the notes say what its missing
        or unnamed values do.
        """
        columns = defaultdict(list)
        for column in self._inputs:
            texts: Iterable[str] = ()
            if isinstance(column, Number | Date):
                texts = dict.fromkeys((*column.missing_words, *column.missing))
            elif self._unnamed_counts_as(column) or MISSING in self._named[column.name]:
                texts = column.spellings.get(BLANK, ())
            if any(texts):  # That a blank is missing needs no telling.
                columns[words(text for text in texts if text)].append(column)
        return columns


def _without_point_zero(texts: tuple[str, ...]) -> list[str]:
    """Leave out `2.0` where `2` is among the texts, since nobody needs telling that."""
    implied = {text + ".0" for text in texts if is_number(text)}
    return [text for text in texts if text not in implied]
