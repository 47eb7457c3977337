"""What the templates of rule lists are given: the rules, and the notes under them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import date
from typing import NamedTuple

from id3gen.lower.paths import rule_clauses
from id3gen.lower.shorten import leaves_under, shorten
from id3gen.model.categories import Boolean, Category, boolean_words
from id3gen.model.cells import is_number
from id3gen.model.column import BLANK, Column
from id3gen.model.conditions import Condition
from id3gen.model.dates import Date
from id3gen.model.model import HeldOut, Model, Rule
from id3gen.model.numbers import Number, NumberFormat
from id3gen.model.parts import Part, RuleList, Stats
from id3gen.options import Style
from id3gen.targets.literals import width
from id3gen.targets.target import Context, Templates, typed_flags
from id3gen.targets.text import wording
from id3gen.targets.text.figures import Figures, deviation, pooled_rule, rounded
from id3gen.targets.text.wording import Phrasing
from id3gen.targets.text.words import (
    MISSING,
    UNSEEN,
    letters,
    title,
    word,
    words,
    wrapped,
)

TEMPLATES = Templates(
    {
        **wording.FILTERS,
        "wrapped": wrapped,
        "titled": title,
        "rounded": rounded,
        "deviation": deviation,
    }
)

# If any rule has more conditions than this, or is wider, each condition gets a line.
_MOST_ON_A_LINE, _WIDEST_RULE = 3, 96
_MOST_LINES_OF_POINTS = 1_000


# Each has every part of a format, and no two of its parts are alike.
_EXAMPLE_NUMBER, _EXAMPLE_DATE = 1234.56, date(1999, 12, 31)


class Item(NamedTuple):
    tag: str
    """Its number, its letter in a short list, or in a sum both, as in `B2`."""
    conditions: list[str]
    outcome: str
    """The answer, and its figures in brackets."""
    rule: Rule
    results: list[str]
    """The answer again, as the cells of a table."""
    is_first: bool
    """Whether it starts the list, or its group."""

    @property
    def is_long(self) -> bool:
        too_wide = width(" AND ".join(self.conditions) + self.outcome) > _WIDEST_RULE
        return too_wide or len(self.conditions) > _MOST_ON_A_LINE


class _Line(NamedTuple):
    tag: str
    rule: Rule
    clauses: list[Condition]
    score: int = 0


def context(model: Model, style: Style, test: HeldOut | None = None) -> Context:
    phrasing, test_rows = Phrasing.of(model), test.rules if test else {}
    is_short = style.short and model.shape == "tree"
    is_list = any(isinstance(part, RuleList) for part in model.parts)
    if is_short:
        lines, test_rows = _short(model, test_rows)
        groups = [lines]
    else:
        groups = _groups(model) if model.sum else [_plain(model)]
    figures = Figures(model, test_rows)
    items = []
    for group in groups:
        for place, (tag, rule, clauses, score) in enumerate(group):
            if model.sum:
                results = [outcome := _points(model, rule, score)]
            else:
                results = wording.results(model, rule.label)
                outcome = wording.outcome(model, rule.label)
            outcome += f"  [{phrase}]" if (phrase := figures.phrase(rule)) else ""
            conditions = phrasing.each(clauses)
            items.append(Item(tag, conditions, outcome, rule, results, not place))
    tested = (clause for group in groups for line in group for clause in line.clauses)
    legend = Legend(model, phrasing, tested)
    has_fallbacks = any(item.rule.is_fallback for item in items)
    notes = _sentences("legend", legend=legend, has_fallbacks=has_fallbacks)
    has_gaps = not (model.sum or is_short) and len(items) < len(model.rules)
    facts = {
        "is_short": is_short,
        "is_ordered": is_short or is_list,
        "has_gaps": has_gaps,
        "unit": _unit(model),
    }
    return facts | {
        "model": model,
        "items": items,
        "figures": figures,
        "is_long": any(item.is_long for item in items),
        "method": _sentences("method", model=model, notes=notes, **facts),
        "overview": _sentences(
            "overview", model=model, figures=figures, items=items, test=test
        ),
        "notes": notes,
        "recipe": _sentences(
            "recipe",
            recipe=model.recipe,
            flags=" ".join(typed_flags(model.recipe.flags)),
        ),
    }


def _sentences(template: str, **facts: object) -> list[str]:
    """Sentences that the text, the table and the page all have, each in its own markup."""
    return TEMPLATES.render(f"rules/{template}.txt.j2", facts).split("\n")[:-1]


def _lines(model: Model, part: Part, group: str = "") -> list[_Line]:
    return [
        _Line(f"{group}{rule.number}", rule, clauses, part.score)
        for rule, clauses in rule_clauses(model, part)
    ]


def _plain(model: Model) -> list[_Line]:
    """One sentence stands for the rules with no answer, unless they come before others."""
    lines = _lines(model, model.part)
    is_list = model.shape == "list"
    return [n for n in lines if n.rule.label is not None or (is_list and n.clauses)]


def _short(
    model: Model, tested: Mapping[int, Stats]
) -> tuple[list[_Line], dict[int, Stats]]:
    """Return the short list, and the test rows of each of its rules."""
    short = shorten(model, tested)
    lines: list[_Line] = []
    pooled_tests: dict[int, Stats] = {}
    for rule, leaves in zip(short, leaves_under(model, short, tested)):
        pooled = pooled_rule(model, rule.label, leaves)
        lines.append(_Line(letters(len(lines)), pooled, rule.clauses))
        if found := [tested[leaf.number] for leaf in leaves if leaf.number in tested]:
            pooled_tests[pooled.number] = Stats.pooled(model.objective, found)
    return lines, pooled_tests


def _groups(model: Model) -> list[list[_Line]]:
    """Each part of a sum, less the last line of a list if it adds nothing."""
    if model.method != "table" and model.n_leaves > _MOST_LINES_OF_POINTS:
        job = f"Nobody can read {model.n_leaves:,} lines of points, so this target"
        model.require(job, "tree", "list")
    groups = (_lines(model, part, letters(n)) for n, part in enumerate(model.parts))
    is_written = model.method == "table"
    return [
        [n for n in lines if n.clauses or n.rule.label != 0 or not is_written]
        for lines in groups
    ]


def _unit(model: Model) -> float:
    """A learned sum of amounts adds whole tenths, say, which read better as decimals."""
    is_learned = model.method == "pruned" and not model.classes
    return model.sum.divisor if model.sum and is_learned else 1.0


def _points(model: Model, rule: Rule, score: int) -> str:
    assert model.sum is not None
    if not isinstance(rule.label, float):
        return word(None)
    points = "+" * (rule.label > 0) + word(rule.label / _unit(model))
    return (
        f"{points} for {word(model.classes[score])}" if model.sum.base[1:] else points
    )


class Legend:
    """The facts that the template `rules/legend.txt.j2` puts in sentences."""

    def __init__(
        self, model: Model, phrasing: Phrasing, clauses: Iterable[Condition]
    ) -> None:
        self._stand_ins = phrasing.stand_ins
        self._named: dict[str, set[str]] = {}
        """For each column that is tested, the words that the rules have for its values."""
        negated = set()
        for clause in filter(phrasing.clause, set(clauses)):
            named = self._named.setdefault(clause.column.name, set())
            if not clause.column.is_numeric:
                named.update((side := phrasing.side(clause)).words)
                if not side.is_positive and MISSING not in side.specials:
                    negated.add(clause.column.name)
        self.ordered = [
            column
            for column in model.inputs
            if isinstance(column, Category) and column.is_ordered
            if column.name in self._named
        ]
        for column in self.ordered:
            self._named[column.name].update(map(word, column.levels))
        tested = [column for column in model.columns if column.name in self._named]
        sources = {name for column in tested for name in column.sources}
        needed = sources | self._named.keys()
        self._inputs = [c for c in model.inputs if c.name in needed]
        self._categories = [c for c in self._inputs if isinstance(c, Category)]
        self._standing = [c for c in tested if c.name in self._stand_ins]
        self.has_source_stand_in = any(c.name in sources for c in self._standing)
        negated -= self._stand_ins.keys()
        self.negated = [column for column in tested if column.name in negated]
        """Where a missing value fits a negative without being named."""
        self.booleans = [c for c in self._categories if isinstance(c, Boolean)]

    def stand_ins(self, for_blanks_alone: bool) -> list[tuple[Column, str]]:
        found = []
        for column in self._standing:
            if (BLANK in column.spellings) == for_blanks_alone:
                value = self._stand_ins[column.name]
                found.append(
                    (column, column.show(value) if column.is_numeric else word(value))
                )
        return found

    def read_as(self, special: str) -> list[Column]:
        """Where a value that is not named counts as `missing`, or as `unseen`."""
        return [c for c in self._categories if self._other(c) == special]

    def known(self) -> list[tuple[Column, list[str]]]:
        return [(c, rest) for c in self._categories if (rest := self._known(c))]

    def spellings(self) -> list[tuple[Column, list[tuple[str, str]]]]:
        return [(c, pairs) for c in self._categories if (pairs := self._spellings(c))]

    def words_for(self, truth: bool) -> list[str]:
        return _without_point_zero(boolean_words(self.booleans)[truth])

    def formats(self) -> list[tuple[Column, tuple[str, str]]]:
        return [(c, pair) for c in self._inputs if (pair := _example(c))]

    def zones(self) -> list[tuple[Column, str]]:
        dates = (column for column in self._inputs if isinstance(column, Date))
        return [(column, word(column.zone)) for column in dates if column.zone]

    def timed(self) -> list[Column]:
        return [c for c in self._inputs if isinstance(c, Date) and c.has_times]

    def missing(self) -> dict[str, list[Column]]:
        """The columns that share each list of words for a missing value."""
        columns = defaultdict(list)
        for column in self._inputs:
            texts: Iterable[str] = ()
            if isinstance(column, Number | Date):
                texts = dict.fromkeys((*column.missing_words, *column.missing))
            elif self._other(column) or MISSING in self._named[column.name]:
                texts = column.spellings.get(BLANK, ())
            if texts:
                columns[words(filter(None, texts))].append(column)
        return columns

    def _other(self, column: Column) -> str | None:
        """What a value that is not named is read as, where a note has to say so."""
        named, stand_in = self._named[column.name], self._stand_ins.get(column.name)
        if BLANK in column.spellings:
            return UNSEEN if stand_in or UNSEEN in named else None
        if stand_in:
            return word(stand_in)
        return MISSING if MISSING in named else None

    def _known(self, column: Column) -> list[str]:
        """Values that no rule names, but that a reader would take for one that is named."""
        if isinstance(column, Boolean):
            return []  # The note on its words names both values.
        named = self._named[column.name]
        rest = [v for v in column.spellings if v != BLANK and word(v) not in named]
        if self._other(column) in named:
            return rest
        return [value for value in rest if word(value.removesuffix(".0")) in named]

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


def _without_point_zero(texts: tuple[str, ...]) -> list[str]:
    """Nobody needs telling that 2.0 is 2."""
    implied = {text + ".0" for text in texts if is_number(text)}
    return [text for text in texts if text not in implied]


def _example(column: Column) -> tuple[str, str] | None:
    """A cell in the column's format, and the same as the rules would write it."""
    if isinstance(column, Number) and column.format not in (None, NumberFormat()):
        assert column.format
        return word(column.format.write(_EXAMPLE_NUMBER)), str(_EXAMPLE_NUMBER)
    if isinstance(column, Date) and column.format:
        return word(column.format.write(_EXAMPLE_DATE)), str(_EXAMPLE_DATE)
    return None
