"""Parses rule text back. It sees the text alone, as a reader does, and not the model."""

import json
import math
import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from id3gen.model.cells import is_number, text_of
from id3gen.verify.trial import ArtifactFailed

_WORD = r'"(?:[^"\\]|\\.)*"|[^\s"(),]+'
_LIST = rf"\((?:(?:{_WORD})(?:, )?)*\)"
_NUMBER = r"-?[0-9.]+(?:e[-+]?[0-9]+)?"
_CLAUSE = re.compile(
    rf"\(?(?:(?P<low>{_NUMBER}) < )?(?P<column>{_WORD}) "
    rf"(?:(?P<sign><=|>) (?P<end>{_NUMBER})|is (?P<state>missing|present)"
    rf"|(?P<verb>=|is not|is one of|is none of) (?P<values>{_LIST}|{_WORD}))"
    r"(?P<or_missing> or missing\))?(?: AND |$)"
)
_RULE = re.compile(
    rf"(?:(?P<tag>\w+)\. )?(?:IF (?P<premise>.+) THEN|ALWAYS|ELSE) (?:{_WORD})"
    rf" = (?P<label>{_WORD})(?:  \[[^\]]*\])?"
)
_TABLE_ROW = re.compile(
    r"\| (\d+) \| ((?:\\.|[^|])+) \| ((?:\\.|[^|])+) \|[^|]*\|[^|]*\|"
)


class TextClause(NamedTuple):
    column: str
    values: frozenset[str] | None
    """None for a number, which must be above `low` and at most `high`."""
    low: float
    high: float
    fits_others: bool
    """For categories, `values` are those that do not fit. For numbers, missing fits."""


class TextRule(NamedTuple):
    tag: str | None
    clauses: list[TextClause]
    label: str


@dataclass
class RuleText:
    rules: list[TextRule] = field(default_factory=list)
    first_match_wins: bool = False
    ignores_point_zero: bool = False
    missing: set[str] = field(default_factory=set)
    own_missing: dict[str, list[str]] = field(default_factory=dict)
    spellings: dict[tuple[str, str], str] = field(default_factory=dict)
    booleans: set[str] = field(default_factory=set)
    truths: dict[str, str] = field(default_factory=dict)

    def category(self, column: str, cell: Any) -> str:
        """The cell, or a value in a rule, in the form in which the two are compared."""
        if column in self.booleans:
            return self.truths.get(str(cell).lower(), "")
        text = text_of(cell)
        if (column, text) not in self.spellings and self.ignores_point_zero:
            text = re.sub(r"^(0|-?[1-9][0-9]{0,14})\.0\Z", r"\1", text)
        return self.spellings.get((column, text), text)

    def number(self, column: str, cell: Any) -> float:
        own = self.own_missing.get(column, ())
        if cell is None or (
            isinstance(cell, str) and cell.strip(" ") in {*self.missing, *own}
        ):
            return math.nan
        markers = (float(text) for text in own if is_number(text))
        return math.nan if float(cell) in markers else float(cell)


def parse(text: str) -> RuleText:
    parsed = RuleText()
    is_markdown = "\n| ---" in text
    for line in re.split(r"\r?\n", text):
        if row := is_markdown and _TABLE_ROW.fullmatch(line):
            premise = "ALWAYS" if row[2] == "always" else f"IF {row[2]} THEN"
            line = f"{row[1]}. {premise} label = {row[3]}"
        if is_markdown:
            line = re.sub(r"\\(.)", r"\1", line)
        if rule := _RULE.fullmatch(line):
            clauses = _clauses(rule["premise"] or "")
            parsed.rules.append(TextRule(rule["tag"], clauses, _text(rule["label"])))
        elif line.startswith("- "):
            _read_note(line[2:], parsed)
        elif re.match(r"\w+\. |\| \d|ELSE", line):
            raise ArtifactFailed(f"cannot read the rule {line[:80]!r}")
        parsed.first_match_wins |= line.startswith("Read from the top")
    return parsed


def _text(word: str) -> str:
    return str(json.loads(word)) if word.startswith('"') else word


def _texts(words: str) -> list[str]:
    return [_text(word) for word in re.findall(_WORD, words)]


def _clauses(premise: str) -> list[TextClause]:
    clauses, position = [], 0
    while position < len(premise):
        if not (found := _CLAUSE.match(premise, position)):
            raise ArtifactFailed(
                f"cannot read the condition {premise[position:][:80]!r}"
            )
        position, column = found.end(), _text(found["column"])
        low, high = float(found["low"] or "-inf"), math.inf
        if found["verb"]:
            values, negated = frozenset(_texts(found["values"])), " no" in found["verb"]
            clauses.append(TextClause(column, values, low, high, negated))
            continue
        if found["sign"]:
            end = float(found["end"])
            low, high = (end, high) if found["sign"] == ">" else (low, end)
        elif found["state"] == "missing":
            low = high = 0.0
        takes_missing = bool(found["or_missing"]) or found["state"] == "missing"
        clauses.append(TextClause(column, None, low, high, takes_missing))
    return clauses


def _read_note(note: str, parsed: RuleText) -> None:
    if note.startswith("A whole number is the same value with .0"):
        parsed.ignores_point_zero = True
    elif found := re.match(
        rf"A number is missing if it is blank or one of ({_LIST})", note
    ):
        parsed.missing = {"", *_texts(found[1])}
    elif found := re.match(
        rf"In ({_WORD}), a number is also missing if .*? ({_LIST})", note
    ):
        parsed.own_missing[_text(found[1])] = _texts(found[2])
    elif found := re.match(rf"In ({_WORD}), ({_WORD}) is also written ({_LIST})", note):
        for other in (_text(found[2]), *_texts(found[3])):
            parsed.spellings[_text(found[1]), other] = _text(found[2])
    elif found := re.match(
        rf"In (.*), capitals do not matter: ({_LIST}) .*? ({_LIST})", note
    ):
        parsed.booleans = {_text(word) for word in re.findall(_WORD, found[1])[::2]}
        parsed.truths = dict.fromkeys(_texts(found[2]), "true")
        parsed.truths |= dict.fromkeys(_texts(found[3]), "false")
