"""Parsing the text of the rules, or their Markdown table, as a reader sees it.

Each line is one of four things:

    3. IF vendor is in list A AND months > 24 THEN class = bad  [...]     a rule
    - List A, for vendor: (V01, V07, ...).                                a list
    - months: a blank or any of (NA, N/A) counts as missing.              a note
    Start from -30.                                                       a sentence

A condition's limits and values stay text here. The notes say how to read them. A rule's
*premise* is what stands between IF and THEN. In a *sum*, rules give points and no answer.
"""

import json
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import NamedTuple

from id3gen.errors import ArtifactFailed
from id3gen.model.date_formats import ISO
from id3gen.model.dates import day_number

QUOTED = r'"(?:[^"\\]|\\.)*"'
WORD = rf"(?:{QUOTED}|-?\w(?:[\w.+/-]*\w)?)"
NUMBER = r"-?[0-9](?:[0-9.e+-]*[0-9])?"
FIELD = rf"(?:(?:weekday|month|hour) of {WORD}|days from {WORD} to {WORD}|{WORD})"
LIST = rf"\({FIELD}(?:, {FIELD})*\)"
PAIR = re.compile(rf"({WORD}) = ({WORD})")

# One clause, and the `AND` or `or` after it. Its shapes are:
#     never        age > 18        18 < age <= 65        (age > 18 or missing)
#     plan = pro   plan is none of (free, trial)         vendor is not in list A
_CLAUSE = re.compile(
    rf"(?:never|\(?(?:(?P<low>{WORD}) (?P<low_sign><=?) )?(?P<field>{FIELD}) "
    rf"(?:(?P<sign>[<>]=?) (?P<limit>{WORD})"
    r"|(?P<list_verb>is|is not) in list (?P<list>[A-Z]+)"
    rf"|(?P<verb>=|is one of|is none of|is not|is) (?P<values>{LIST}|{WORD}))"
    r"(?P<or_missing> or missing(?=\)))?\)?)(?P<joint> AND | or |$)"
)
_RULE = re.compile(
    rf'(?:(?P<tag>\w+)\. )?(?:IF (?P<premise>(?:{QUOTED}|[^"])+?) THEN|ALWAYS|ELSE) '
    rf"(?:no answer|(?P<results>{WORD} = {WORD}(?:, {WORD} = {WORD})*)"
    rf"|\+?(?P<points>{NUMBER})(?: for (?P<total>{WORD}))?)(?:  \[.*\])?"
)
_START_OF_A_RULE = re.compile(r"[A-Z0-9]+\. |\| [A-Z]*[0-9]|ELSE|AND |THEN ")
_NAMED_LIST = re.compile(rf"- List ([A-Z]+), for {FIELD}: ({LIST})\.")
_MARKDOWN_CELL = re.compile(r" ((?:\\.|[^|\\])*) \|")


class TextField(NamedTuple):
    """A column, or what is worked out from one or two."""

    columns: tuple[str, ...]
    operator: str = ""
    """`weekday`, `month`, `hour` or `days`, if it is worked out."""


class SpecialValue(NamedTuple):
    """`missing` or `unseen`, which no text in a cell can be taken for."""

    word: str


MISSING = SpecialValue("missing")
UNSEEN = SpecialValue("unseen")
SPECIAL_VALUES = {special.word: special for special in (MISSING, UNSEEN)}
TextValue = str | SpecialValue


class TextClause(NamedTuple):
    """One test on a field, such as `18 < age <= 65` or `plan is not free`."""

    field: TextField
    limits: list[tuple[str, str]]
    """Each comparison that a value must pass, such as `(">=", "18")`."""
    values: list[TextValue]
    """The values that it names. They fit, unless it is negated."""
    is_negated: bool

    def interval(self) -> tuple[float, float]:
        """Return the numbers that fit, as `low < x <= high`."""
        limits = list(self.limits)
        for value in self.values:
            if value != MISSING:  # `x = 5` is `x >= 5` and `x <= 5`.
                limits += [(">=", str(value)), ("<=", str(value))]
        if not limits:
            # It is `is present`, which every number fits, or `is missing`, which none does.
            return (-math.inf, math.inf) if self.is_negated else (0.0, 0.0)
        if self.is_negated:
            raise ValueError("a number or a date is negated")

        low, high = -math.inf, math.inf
        for sign, text in limits:
            limit = number_in(text)
            if sign in (">=", "<"):  # `x >= 5` is `x > the float before 5`.
                limit = math.nextafter(limit, -math.inf)
            if sign.startswith(">"):
                low = max(low, limit)
            else:
                high = min(high, limit)
        return low, high


class TextRule(NamedTuple):
    tag: str
    clauses: Sequence[TextClause]
    answer: tuple[TextValue, ...] | None
    """Each result, or in a sum the points and the class whose total they are for."""


class RuleText(NamedTuple):
    rules: list[TextRule]
    """A rule whose conditions have an `or` is here once for each choice."""
    notes: list[str]
    sentences: list[str]

    def says(self, pattern: str) -> re.Match[str] | None:
        """Return the match of the first sentence that starts with the pattern."""
        for sentence in self.sentences:
            if found := re.match(pattern, sentence):
                return found
        return None


def parse(text: str) -> RuleText:
    """Sort the text's lines into rules, notes and sentences.

    The named lists are read first, since a rule may refer to one that comes after it.
    """
    lines, lists = [], {}
    for line in _plain_lines(text):
        if named := _NAMED_LIST.fullmatch(line):
            lists[named[1]] = values_in(named[2])
        else:
            lines.append(line)

    parsed = RuleText([], [], [])
    for line in lines:
        if rule := _RULE.fullmatch(line):
            tag, answer = rule["tag"] or "", _answer(rule)
            for clauses in product(*_choices(rule["premise"] or "", lists)):
                parsed.rules.append(TextRule(tag, clauses, answer))
        elif line.startswith("- "):
            parsed.notes.append(line.removeprefix("- "))
        elif _START_OF_A_RULE.match(line):
            raise ArtifactFailed(f"cannot read the rule {line[:80]!r}")
        else:
            parsed.sentences.append(line)
    return parsed


def _plain_lines(text: str) -> Iterator[str]:
    """Yield each rule, list, note or sentence as one line, without any Markdown."""
    # A line that starts with a space continues the one before it.
    lines = re.sub(r"\n +", " ", text.replace("\r\n", "\n")).split("\n")
    if "\n| ---" not in text:  # It has no Markdown table.
        yield from lines
        return
    n_results = 0
    for line in lines:
        cells = _MARKDOWN_CELL.findall(line) if line.startswith("|") else []
        if cells and cells[0] == "Rule":  # It is the table's header.
            n_results = sum(cell.startswith("Then ") for cell in cells)
        elif len(cells) > 2 and re.fullmatch("[A-Z0-9]+", cells[0]):
            line = _row_as_rule(cells, n_results)
        yield re.sub(r"\\(.)", r"\1", line)  # This drops Markdown's backslashes.


def _row_as_rule(cells: list[str], n_results: int) -> str:
    """Rewrite a row of a Markdown table as the text has it. A sum's row has no results.

    `| 3 | age > 18 | bad |` gives `3. IF age > 18 THEN it = bad`. A result's name is never
    read, so each is called `it`.
    """
    tag, premise, *answers = cells
    opening = "ELSE" if premise in ("always", "otherwise") else f"IF {premise} THEN"
    if n_results == 0 or answers[0] == "no answer":
        return f"{tag}. {opening} {answers[0]}"
    results = ", ".join(f"it = {cell}" for cell in answers[:n_results])
    return f"{tag}. {opening} {results}"


def _answer(rule: re.Match[str]) -> tuple[TextValue, ...] | None:
    """Return a rule's results, or its points and their class, or None for `no answer`."""
    if rule["points"]:
        return rule["points"], unquoted(rule["total"] or "")
    if rule["results"]:
        return tuple(value_of(value) for _, value in PAIR.findall(rule["results"]))
    return None


def _choices(
    premise: str, lists: Mapping[str, list[TextValue]]
) -> Iterator[list[TextClause]]:
    """Yield, for each condition, the clauses of which one must hold. `never` has none.

    `a > 1 AND (b = x or b = y)` yields the clause on `a`, and then the two on `b`.
    """
    position, choices = 0, []
    while position < len(premise):
        found = _CLAUSE.match(premise, position)
        if not found:
            unread = premise[position:][:80]
            raise ArtifactFailed(f"cannot read the condition {unread!r}")
        position = found.end()
        if found["field"]:
            choices.append(_clause(found, lists))
        if found["joint"] != " or ":
            yield choices
            choices = []


def _clause(found: re.Match[str], lists: Mapping[str, list[TextValue]]) -> TextClause:
    """Return the clause that a match of `_CLAUSE` states."""
    (field,) = fields_in(found["field"])
    if letter := found["list"]:
        if letter not in lists:
            raise ArtifactFailed(f"it does not say what list {letter} holds")
        return TextClause(field, [], lists[letter], found["list_verb"] == "is not")
    if found["values"] == "present":
        return TextClause(field, [], [MISSING], is_negated=True)

    limits = []
    if found["sign"]:
        limits.append((found["sign"], found["limit"]))
    if found["low"]:  # `18 < age` is `age > 18`.
        limits.append((found["low_sign"].replace("<", ">"), found["low"]))
    values = values_in(found["values"] or "")
    if found["or_missing"]:
        values.append(MISSING)
    return TextClause(field, limits, values, found["verb"] in ("is not", "is none of"))


def unquoted(word: str) -> str:
    return str(json.loads(word)) if word.startswith('"') else word


def value_of(word: str) -> TextValue:
    """Return a word's text, or the special value for a bare `missing` or `unseen`."""
    return SPECIAL_VALUES.get(word) or unquoted(word)


def values_in(text: str) -> list[TextValue]:
    return [value_of(word) for word in re.findall(WORD, text)]


def fields_in(text: str) -> list[TextField]:
    """Return each field that a text names: `age`, `month of signup`, `days from a to b`."""
    fields = []
    for title in re.findall(FIELD, text):
        match [unquoted(word) for word in re.findall(WORD, title)]:
            case [column]:
                fields.append(TextField((column,)))
            case [operator, "of", column]:
                fields.append(TextField((column,), operator))
            case [operator, "from", start, "to", end]:
                fields.append(TextField((start, end), operator))
    return fields


def number_in(text: TextValue) -> float:
    """Read a number, or a date as its day number, as a rule writes it."""
    day = ISO.read(str(text))
    return day_number(day) if day else float(str(text))
