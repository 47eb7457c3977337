"""One dialect's way to write a column's name and a test on it."""

import re
from collections.abc import Iterable

from id3gen.errors import Id3genError
from id3gen.lower.blocks import Condition
from id3gen.lower.limits import in_batches
from id3gen.model.cells import is_true
from id3gen.model.column import Column
from id3gen.model.intervals import Interval
from id3gen.model.numbers import Number
from id3gen.model.tree import Model
from id3gen.options import Style
from id3gen.targets.literals import wrapped
from id3gen.targets.sql.dialects import Dialect

_NUMBER_LIKE = re.compile(r"\s*[-+.]*[0-9]")
_WIDE = 2.0**53


def quoted(name: str, dialect: Dialect) -> str:
    opening, closing = dialect.quotes[0], dialect.quotes[1]
    if not name or (dialect.forbidden_in_names and dialect.forbidden_in_names in name):
        raise Id3genError(
            f"{dialect.title} cannot take the name {name!r}. For a column, give another"
            " with --rename OLD=NEW."
        )
    if dialect.names_take_backslashes:
        return (
            opening
            + dialect.string(name)[1:-1].replace(closing, "\\" + closing)
            + closing
        )
    return opening + name.replace(closing, closing * 2) + closing


def database_name(name: str, style: Style) -> str:
    """What a column of the training table is called in the database."""
    return style.rename.get(name) or in_case(name, style)


def in_case(name: str, style: Style) -> str:
    return {"lower": name.lower(), "upper": name.upper(), None: name}[style.column_case]


class ConditionWriter:
    def __init__(self, model: Model, dialect: Dialect, style: Style) -> None:
        self.trusting = style.trust_types
        self.dialect = dialect = dialect.trusting() if self.trusting else dialect
        self.has_guards = False
        self._names = {
            c.name: quoted(database_name(c.name, style), dialect) for c in model.columns
        }
        self._is_flag = _columns_of_zeros_and_ones(model)
        self._readers = {column.name: self._reader(column) for column in model.columns}

    def terms(self, conditions: Iterable[Condition], indent: str) -> list[str]:
        """The parts to join with AND. `indent` starts each further line of a list."""
        terms: list[str] = []
        for condition in conditions:
            if condition.column.kind == "number":
                terms += self._number_terms(condition)
            else:
                terms.append(self._membership(condition, indent))
        return terms

    def is_cast(self, condition: Condition) -> bool:
        """Whether the portable text for this test holds a cast."""
        column = condition.column
        if column.kind == "category":
            return self._readers[column.name] != self._names[column.name]
        return not self.trusting

    def _reader(self, column: Column) -> str:
        dialect, name = self.dialect, self._names[column.name]
        if isinstance(column, Number):
            as_flag = dialect.as_flag if column.name in self._is_flag else None
            markers = dict.fromkeys(word.lower() for word in column.missing_words)
            missing = ", ".join(map(dialect.string, markers))
            return (as_flag or dialect.as_number).format(x=name, missing=missing)
        text = dialect.as_text.format(x=name)
        if column.kind == "boolean":
            lower = f"LOWER({text})"
            return (
                lower if not dialect.casts_all_text else dialect.exact.format(x=lower)
            )
        cast = dialect.casts_all_text or any(map(_NUMBER_LIKE.match, column.spellings))
        return dialect.exact.format(x=text if cast else name)

    def _membership(self, condition: Condition, indent: str) -> str:
        dialect, column = self.dialect, condition.column
        values, name = condition.spellings, self._names[column.name]
        if column.kind == "boolean" and self.trusting:
            if len(condition.test) == 2:
                return f"{name} IS NOT NULL"
            return (dialect.is_true if is_true(values[0]) else dialect.is_false).format(
                x=name
            )
        reader = self._readers[column.name]
        tests = []
        for batch in in_batches(values, dialect.max_list):
            texts = [dialect.exact_literal.format(x=dialect.string(v)) for v in batch]
            if column.kind == "boolean" and dialect.bits:
                texts += (
                    dialect.bits[is_true(v)] for v in sorted(map(str, condition.test))
                )
            listing = (
                f"= {texts[0]}" if len(texts) == 1 else f"IN ({wrapped(texts, indent)})"
            )
            tests.append(f"{reader} {listing}")
        return tests[0] if len(tests) == 1 else f"({' OR '.join(tests) or '1 = 0'})"

    def _number_terms(self, condition: Condition) -> list[str]:
        dialect, column = self.dialect, condition.column
        reader = compared = self._readers[column.name]
        low, high = condition.ends
        guard = dialect.not_above_all
        is_wide = any(end is not None and abs(end) >= _WIDE for end in (low, high))
        if is_wide and dialect.as_wide_number:
            compared = dialect.as_wide_number.format(x=reader)
        elif high is not None or condition.is_checked:
            guard = None
        terms = [
            f"{compared} {sign} {self._threshold(end)}"
            for sign, end in ((">", low), ("<=", high))
            if end is not None
        ]
        if guard:
            terms.append(guard.format(x=reader))
            self.has_guards = True
        terms = terms or [dialect.is_present.format(x=reader)]
        if isinstance(column, Number) and not condition.is_checked:
            markers = (m for m in column.missing_numbers if m in condition.test)
            terms += [f"{reader} <> {self._threshold(marker)}" for marker in markers]
        return terms

    def _threshold(self, value: float) -> str:
        return self.dialect.threshold.format(x=self.dialect.number(value))


def _columns_of_zeros_and_ones(model: Model) -> set[str]:
    """Number columns that a database may well hold as booleans."""
    names = {column.name for column in model.columns}
    for node in model.nodes:
        for test, _ in node.branches[:-1]:
            if node.column and isinstance(test, Interval) and test.high != 0.5:
                names.discard(node.column.name)
    return names
