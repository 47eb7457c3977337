"""Clauses, counts and shares in words, for the rules, the pictures and explanations."""

import math
import re
from collections.abc import Iterable
from functools import lru_cache

from id3gen.errors import counted
from id3gen.lower.paths import NO_NUMBER, Clause, rule_clauses
from id3gen.model.cells import is_number, number_text
from id3gen.model.intervals import Interval, Test
from id3gen.model.objectives import Answer, Label
from id3gen.model.tree import Model, Rule
from id3gen.targets import literals
from id3gen.targets.environment import Filters

KEYWORDS = frozenset(
    "always and else if is missing none not of one or otherwise present then".split()
)
_BARE = re.compile(r"\w([\w.+/-]*\w)?")
_MOST_VALUES_DRAWN = 8


@lru_cache(maxsize=4096, typed=True)
def word(value: Answer | None) -> str:
    """A value, in quotes unless it is one plain word or number."""
    text = str(value)
    is_bare = _BARE.fullmatch(text) and text.lower() not in KEYWORDS
    return text if is_bare or isinstance(value, int) else literals.javascript(text)


@lru_cache(maxsize=4096)
def name(column: str) -> str:
    return literals.javascript(column) if is_number(column) else word(column)


def words(values: Iterable[Label]) -> str:
    return "(" + ", ".join(map(word, values)) + ")"


@lru_cache(maxsize=65536)
def clause(part: Clause) -> str:
    column, test = name(part.column.name), part.test
    if not isinstance(test, Interval):
        verbs = ("is not", "is none of") if part.takes_missing else ("=", "is one of")
        values = word(min(test)) if len(test) == 1 else words(sorted(test))
        return f"{column} {verbs[len(test) != 1]} {values}"
    if test == NO_NUMBER:
        return f"{column} is missing" if part.takes_missing else f"0 < {column} <= 0"
    low, high = (number_text(end) for end in test)
    if test == Interval():
        text = f"{column} is present"
    elif math.isinf(test.low):
        text = f"{column} <= {high}"
    elif math.isinf(test.high):
        text = f"{column} > {low}"
    else:
        text = f"{low} < {column} <= {high}"
    return f"({text} or missing)" if part.takes_missing else text


def conditions(clauses: Iterable[Clause]) -> str:
    return " AND ".join(map(clause, clauses))


def sentences(model: Model) -> list[tuple[Rule, str]]:
    """Each rule, in order, with its whole text but not its number or counts."""
    texts = []
    for rule, clauses in rule_clauses(model):
        outcome = f"{name(model.label)} = {word(rule.label)}"
        opening = f"IF {conditions(clauses)} THEN" if clauses else "ALWAYS"
        texts.append((rule, f"{opening} {outcome}"))
    return texts


def percent(share: float) -> str:
    """To a tenth, but never rounded up to a perfect score or down to none."""
    rounded = round(100 * share, 1)
    return f"{min(max(rounded, 0.1), 99.9) if 0 < share < 1 else rounded:g}%"


def support(rule: Rule) -> str:
    figures = f"{counted(rule.rows, 'row')}, {percent(rule.confidence or 0)} right"
    return f"fallback from {figures}" if rule.is_fallback else figures


def brief_support(rule: Rule) -> str:
    counts = f"{counted(rule.rows, 'row')}, {percent(rule.confidence or 0)}"
    return f"rule {rule.number}\n{'fallback' if rule.is_fallback else counts}"


def shown(value: Label) -> str:
    """A value that stands alone in a picture, in quotes only if some of it would not show."""
    text = str(value)
    return text if text.isprintable() else literals.javascript(text)


def branch(test: Test | None, is_otherwise: bool, is_number: bool, brief: bool) -> str:
    """What leads down one branch of a picture."""
    rest = "missing" if is_number else "other"
    if test is None:
        return rest
    if not isinstance(test, Interval):
        values = [
            literals.javascript(v) if v == rest else word(v) for v in sorted(test)
        ]
        if brief and len(values) > _MOST_VALUES_DRAWN:
            hidden = len(values) - _MOST_VALUES_DRAWN + 1
            values[_MOST_VALUES_DRAWN - 1 :] = [f"({hidden} more)"]
        text = ", ".join(values)
    else:
        limits = zip((">", "<="), test)
        ends = [f"{sign} {number_text(t)}" for sign, t in limits if math.isfinite(t)]
        text = " and ".join(ends) or "present"
    return f"{text} or {rest}" if is_otherwise else text


def markdown(text: str) -> str:
    """Backslashes before all that could start markup, a link or a formula."""
    live = r"[\\`*\[\]|~$&@#]|<(?![= ])|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\."
    return re.sub(live, r"\\\g<0>", text)


FILTERS: Filters = {
    "markdown": markdown,
    **{
        f.__name__: f
        for f in (word, words, name, conditions, support, brief_support, shown, percent)
    },
}
