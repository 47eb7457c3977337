"""Parses rule text back. It sees the text alone, as a reader does, and not the model."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from id3gen.verify.trial import ArtifactFailed

QUOTED = r'"(?:[^"\\]|\\.)*"'
WORD = rf"{QUOTED}|-?\w(?:[\w.+/-]*\w)?"
_W = f"(?:{WORD})"
FIELD = rf"(?:weekday|month) of {_W}|days from {_W} to {_W}|{_W}"
LIST = rf"\((?:{FIELD})(?:, (?:{FIELD}))*\)"
_LIMIT = r"-?[0-9][0-9.e+-]*"
_CLAUSE = re.compile(
    rf"(?:never|\(?(?:(?P<low>{_LIMIT}) (?P<low_sign><=?) )?(?P<field>{FIELD}) "
    rf"(?:(?P<sign>[<>]=?) (?P<end>{_LIMIT})"
    rf"|(?P<verb>=|is one of|is none of|is not|is) (?P<values>{LIST}|{_W}))"
    r"(?P<or_missing> or missing\))?)(?: AND |$)"
)
_RULE = re.compile(
    rf'(?:(?P<tag>\w+)\. )?(?:IF (?P<premise>(?:{QUOTED}|[^"])+?) THEN|ALWAYS|ELSE)'
    rf" (?:no answer|{_W} = (?P<answer>{_W}))(?:  \[.*\])?"
)
_CELL = r" ((?:\\.|[^|\\])+) \|"
_TABLE_ROW = re.compile(rf"\| (\d+) \|{_CELL}{_CELL}.*")


class Field(NamedTuple):
    """A column, or what is worked out from one or two."""

    columns: tuple[str, ...]
    part: str = ""
    """`weekday`, `month` or `days`, if it is worked out."""


class Special(NamedTuple):
    """`missing` or `unseen`, which no text in a cell can be taken for."""

    word: str


MISSING, UNSEEN = Special("missing"), Special("unseen")
SPECIALS = {special.word: special for special in (MISSING, UNSEEN)}
Named = str | Special


class TextClause(NamedTuple):
    field: Field
    limits: list[tuple[str, str]]
    """Each sign that the value must have to a number or a date."""
    values: list[Named]
    """Those that fit, besides any within the limits."""
    is_negated: bool


class TextRule(NamedTuple):
    tag: str | None
    """Its number. None in a list where the first match wins."""
    clauses: list[TextClause]
    answer: str | None


class RuleText(NamedTuple):
    rules: list[TextRule]
    notes: list[str]


def parse(text: str) -> RuleText:
    parsed = RuleText([], [])
    for line in _lines(text):
        if rule := _RULE.fullmatch(line):
            clauses = list(_clauses(rule["premise"] or ""))
            tag = rule["tag"] if (rule["tag"] or "").isdigit() else None
            answer = rule["answer"] and unquoted(rule["answer"])
            if None not in clauses:
                parsed.rules.append(TextRule(tag, list(filter(None, clauses)), answer))
        elif line.startswith("- "):
            parsed.notes.append(line[2:])
        elif re.match(r"([0-9]+|[A-Z]+)\. |\| [0-9]|ELSE|AND |THEN ", line):
            raise ArtifactFailed(f"cannot read the rule {line[:80]!r}")
    return parsed


def _lines(text: str) -> Iterator[str]:
    """Each rule or note as one line of plain text."""
    is_markdown = "\n| ---" in text
    for line in re.sub(r"\n +", " ", text.replace("\r\n", "\n")).split("\n"):
        if row := is_markdown and _TABLE_ROW.fullmatch(line):
            premise = "ALWAYS" if row[2] == "always" else f"IF {row[2]} THEN"
            line = f"{row[1]}. {premise} label = {row[3]}"
        yield re.sub(r"\\(.)", r"\1", line) if is_markdown else line


def unquoted(word: str) -> str:
    return str(json.loads(word)) if word.startswith('"') else word


def values_in(text: str) -> list[Named]:
    return [SPECIALS.get(word) or unquoted(word) for word in re.findall(WORD, text)]


def fields_in(text: str) -> list[Field]:
    fields = []
    for title in re.findall(FIELD, text):
        first, *rest = map(unquoted, re.findall(WORD, title))
        fields.append(Field(tuple(rest[1::2]), first) if rest else Field((first,)))
    return fields


def _clauses(premise: str) -> Iterator[TextClause | None]:
    """None stands for `never`."""
    position = 0
    while position < len(premise):
        if not (found := _CLAUSE.match(premise, position)):
            unread = premise[position:][:80]
            raise ArtifactFailed(f"cannot read the condition {unread!r}")
        position = found.end()
        yield _clause(found) if found["field"] else None


def _clause(found: re.Match[str]) -> TextClause:
    (field,) = fields_in(found["field"])
    if found["values"] == "present":
        return TextClause(field, [], [MISSING], True)
    limits = [(found["sign"], found["end"])] if found["sign"] else []
    if found["low"]:
        limits.append((found["low_sign"].replace("<", ">"), found["low"]))
    values = values_in(found["values"] or "") + [MISSING] * bool(found["or_missing"])
    return TextClause(field, limits, values, found["verb"] in ("is not", "is none of"))
