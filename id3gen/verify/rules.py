"""Reads rule text back and runs it. It sees the text alone, as a reader does.

A note is known by its shape: the columns before its colon, its lists, its `a = b` pairs,
and a last word `missing` or `unseen`. The words between those are for people.
"""

import json
import math
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date
from itertools import accumulate, islice, product
from operator import or_
from typing import Any, NamedTuple

from id3gen.errors import ArtifactFailed
from id3gen.lower.boxes import bits
from id3gen.model.cells import MISSING_NUMBER, is_number, text_of
from id3gen.model.dates import (
    ISO,
    MONTHS,
    WEEKDAYS,
    DateFormat,
    date_of,
    day_number,
    hour_in,
    local_text,
)
from id3gen.model.model import Model, Rule
from id3gen.model.numbers import NumberFormat
from id3gen.model.objectives import results_in
from id3gen.verify.probes import short_rule_rows
from id3gen.verify.trial import Row, Subject, Trial

QUOTED = r'"(?:[^"\\]|\\.)*"'
WORD = rf"{QUOTED}|-?\w(?:[\w.+/-]*\w)?"
_W = f"(?:{WORD})"
FIELD = rf"(?:weekday|month|hour) of {_W}|days from {_W} to {_W}|{_W}"
LIST = rf"\((?:{FIELD})(?:, (?:{FIELD}))*\)"
_LIMIT = r"-?[0-9][0-9.e+-]*"
_CLAUSE = re.compile(
    rf"(?:never|\(?(?:(?P<low>{_W}) (?P<low_sign><=?) )?(?P<field>{FIELD}) "
    rf"(?:(?P<sign>[<>]=?) (?P<end>{_W})"
    rf"|(?P<verb>=|is one of|is none of|is not|is) (?P<values>{LIST}|{_W}))"
    r"(?P<or_missing> or missing(?=\)))?\)?)(?P<joint> AND | or |$)"
)
_RULE = re.compile(
    rf'(?:(?P<tag>\w+)\. )?(?:IF (?P<premise>(?:{QUOTED}|[^"])+?) THEN|ALWAYS|ELSE) '
    rf"(?:no answer|(?P<results>{_W} = {_W}(?:, {_W} = {_W})*)"
    rf"|\+?(?P<points>{_LIMIT})(?: for (?P<score>{_W}))?)(?:  \[.*\])?"
)
_PAIR = re.compile(rf"({WORD}) = ({WORD})")
_CELL = re.compile(r" ((?:\\.|[^|\\])*) \|")


class Field(NamedTuple):
    """A column, or what is worked out from one or two."""

    columns: tuple[str, ...]
    part: str = ""
    """`weekday`, `month`, `hour` or `days`, if it is worked out."""


class Special(NamedTuple):
    """`missing` or `unseen`, which no text in a cell can be taken for."""

    word: str


MISSING, UNSEEN = Special("missing"), Special("unseen")
SPECIALS = {special.word: special for special in (MISSING, UNSEEN)}
Named = str | Special


class TextClause(NamedTuple):
    field: Field
    limits: list[tuple[str, str]]
    """Each sign that the value must have to a number, a date or a level."""
    values: list[Named]
    """Those that fit, besides any within the limits."""
    is_negated: bool


class TextRule(NamedTuple):
    tag: str
    clauses: Sequence[TextClause]
    answer: tuple[Named, ...] | None
    """Each result, or in a sum the points and the total that they are for."""


class RuleText(NamedTuple):
    rules: list[TextRule]
    """A rule whose conditions have an `or` is here once for each choice."""
    notes: list[str]
    sentences: list[str]

    def says(self, pattern: str) -> re.Match[str] | None:
        return next(filter(None, (re.match(pattern, s) for s in self.sentences)), None)


def parse(text: str) -> RuleText:
    parsed = RuleText([], [], [])
    for line in _lines(text):
        if rule := _RULE.fullmatch(line):
            answer: list[Named] = [rule["points"], unquoted(rule["score"] or "")]
            if not rule["points"]:
                pairs = _PAIR.findall(rule["results"] or "")
                answer = [values_in(value)[0] for _, value in pairs]
            for clauses in product(*_choices(rule["premise"] or "")):
                parsed.rules.append(
                    TextRule(rule["tag"] or "", clauses, tuple(answer) or None)
                )
        elif line.startswith("- "):
            parsed.notes.append(line[2:])
        elif re.match(r"[A-Z0-9]+\. |\| [A-Z]*[0-9]|ELSE|AND |THEN ", line):
            raise ArtifactFailed(f"cannot read the rule {line[:80]!r}")
        else:
            parsed.sentences.append(line)
    return parsed


def _lines(text: str) -> Iterator[str]:
    """Each sentence, rule or note as one line of plain text."""
    is_markdown, n_results = "\n| ---" in text, 0
    for line in re.sub(r"\n +", " ", text.replace("\r\n", "\n")).split("\n"):
        cells = _CELL.findall(line) if is_markdown and line.startswith("|") else []
        if cells[:1] == ["Rule"]:
            n_results = sum(cell.startswith("Then ") for cell in cells)
        elif cells[2:] and cells[0][-1:].isdigit():
            tag, premise, *rest = cells
            opening = (
                "ELSE" if premise in ("always", "otherwise") else f"IF {premise} THEN"
            )
            results = [
                f"it = {cell}" for cell in rest[:n_results] if cell != "no answer"
            ]
            line = f"{tag}. {opening} {', '.join(results) or rest[0]}"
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


def _choices(premise: str) -> Iterator[list[TextClause]]:
    """For each condition, the clauses of which one must hold. `never` has none."""
    position, choices = 0, []
    while position < len(premise):
        if not (found := _CLAUSE.match(premise, position)):
            unread = premise[position:][:80]
            raise ArtifactFailed(f"cannot read the condition {unread!r}")
        position = found.end()
        if found["field"]:
            choices.append(_clause(found))
        if found["joint"] != " or ":
            yield choices
            choices = []


def _clause(found: re.Match[str]) -> TextClause:
    (field,) = fields_in(found["field"])
    if found["values"] == "present":
        return TextClause(field, [], [MISSING], True)
    limits = [(found["sign"], found["end"])] if found["sign"] else []
    if found["low"]:
        limits.append((found["low_sign"].replace("<", ">"), found["low"]))
    values = values_in(found["values"] or "") + [MISSING] * bool(found["or_missing"])
    return TextClause(field, limits, values, found["verb"] in ("is not", "is none of"))


_SUBJECT = re.compile(rf"((?:{FIELD})(?:, (?:{FIELD}))*): ")
_PIECE = re.compile(rf"({LIST}|{FIELD})(?: = ({WORD}))?")
_DATE_PARTS = {"1999": "%Y", "99": "%y", "12": "%m", "Dec": "%B", "31": "%d"}


class ColumnNotes:
    """What the text says of one field."""

    def __init__(self) -> None:
        self.known: set[Named] = set()
        self.spellings: dict[str, Named] = {}
        self.truths: list[set[Named]] = []
        """For a boolean, the words for each of its two values."""
        self.stand_in: Named = MISSING
        self.other: Named | None = None
        """What a value that is not named counts as, if not as the stand-in."""
        self.format: NumberFormat | DateFormat | None = None
        self.zone = ""
        self.levels: list[Named] = []

    @property
    def is_numeric(self) -> bool:
        """Only numbers and dates have all of these words for a missing value."""
        return all(text in self.spellings for text in MISSING_NUMBER if text)

    def category(self, cell: Any) -> Named:
        text = text_of(cell).lower() if self.truths else text_of(cell)
        if text not in self.known and text not in self.spellings:
            text = re.sub(r"^(0|-?[1-9][0-9]{0,14})\.0\Z", r"\1", text)
        value = self.spellings.get(text, text) if text else MISSING
        for words in self.truths:
            if value in words:
                named = (k for k in self.known if str(k).lower() in words)
                return next(named, value)
        if value != MISSING and value not in self.known:
            value = self.other or (value if self.stand_in == MISSING else MISSING)
        return self.stand_in if value == MISSING else value

    def spelled_out(self, clause: TextClause) -> TextClause:
        """The clause, with its limits on levels as the levels within them."""
        if not (self.levels and clause.limits):
            return clause
        places = [
            (sign, str(self.levels.index(unquoted(v)))) for sign, v in clause.limits
        ]
        low, high = _interval(TextClause(clause.field, places, [], False))
        within = [level for n, level in enumerate(self.levels) if low < n <= high]
        return clause._replace(limits=[], values=[*within, *clause.values])

    def local(self, cell: Any) -> Any:
        return local_text(text_of(cell), self.zone) if self.zone else cell

    def number(self, cell: Any) -> float:
        """A number, or a date's day number, with NaN for a missing one."""
        if isinstance(cell, date):
            return day_number(cell)
        if not (text := text_of(cell).strip(" ")) or text in self.spellings:
            return math.nan
        day = ISO.read(text)
        if isinstance(self.format, DateFormat):
            day = day or self.format.read(text)
        elif self.format and isinstance(cell, str):
            cell = self.format.plain(text)
        if day:
            return day_number(day)
        markers = (float(marker) for marker in self.spellings if is_number(marker))
        return math.nan if float(cell) in markers else float(cell)


def limit_of(text: Named) -> float:
    """A number or a date as a rule writes it."""
    return day_number(day) if (day := ISO.read(str(text))) else float(str(text))


class Notes:
    def __init__(self, text: RuleText) -> None:
        self.of: defaultdict[Field, ColumnNotes] = defaultdict(ColumnNotes)
        for rule in text.rules:
            for clause in rule.clauses:
                self.of[clause.field].known.update(clause.values)
        for note in text.notes:
            subject = _SUBJECT.match(note)
            pieces = _PIECE.findall(note, subject.end() if subject else 0)
            lists = [values_in(a) for a, b in pieces if a.startswith("(") and not b]
            pairs = [(left, right) for left, right in pieces if right]
            if not subject:
                for left, right in pairs:
                    for field in fields_in(left):
                        (self.of[field].stand_in,) = values_in(right)
                continue
            special = SPECIALS.get(pieces[-1][0]) if pieces else None
            for field in fields_in(subject[1]):
                if zone := re.search(rf"the time zone ({WORD})", note):
                    self.of[field].zone = unquoted(zone[1])
                elif note.startswith("from low to high", subject.end()):
                    self.of[field].levels = lists[0]
                    self.of[field].known.update(lists[0])
                else:
                    _describe(self.of[field], lists, pairs, special)

    def value(self, field: Field, cells: Row) -> Named | float:
        """What a row has for a field, with any stand-in put in."""
        notes = self.of[field]
        if not field.part and not notes.is_numeric:
            return notes.category(cells[field.columns[0]])
        sources = [(self.of[Field((c,))], cells[c]) for c in field.columns]
        sources = [(own, own.local(cell)) for own, cell in sources]
        first, *rest = (own.number(cell) for own, cell in sources)
        if field.part == "hour" and not math.isnan(first):
            hour = hour_in(str(sources[0][1]))
            first = math.nan if hour is None else float(hour)
        if math.isnan(number := rest[0] - first if rest else first):
            is_named = field.part in ("weekday", "month") or notes.stand_in == MISSING
            return notes.stand_in if is_named else limit_of(notes.stand_in)
        if field.part == "weekday":
            return WEEKDAYS[date_of(number).weekday()]
        return MONTHS[date_of(number).month - 1] if field.part == "month" else number


def _describe(
    notes: ColumnNotes,
    lists: list[list[Named]],
    pairs: list[tuple[str, str]],
    special: Named | None,
) -> None:
    if special and lists:
        notes.spellings |= dict.fromkeys(map(str, lists[0]), special)
    elif special:
        notes.other = special
    elif len(lists) == 2:
        notes.truths = [set(words) for words in lists]
    elif lists:
        notes.known.update(lists[0])
    for left, right in pairs:
        if left.startswith("("):
            notes.spellings |= dict.fromkeys(
                map(str, values_in(left)), *values_in(right)
            )
        else:
            notes.format = _format_of(unquoted(left), right)


def _format_of(written: str, plain: str) -> NumberFormat | DateFormat | None:
    """The format that an example shows: 1234.56, or the last day of 1999."""
    if ISO.read(plain):
        return DateFormat(
            re.sub("|".join(_DATE_PARTS), lambda m: _DATE_PARTS[m[0]], written)
        )
    if marks := re.fullmatch("(.*)1(.*)234([.,])56(.*)", written):
        return NumberFormat(
            "," if marks[3] == "," else ".", marks[2], marks[1], marks[4]
        )
    return None


def trials(subject: Subject) -> list[Trial]:
    model, text = subject.model, parse(subject.text)
    notes = Notes(text)
    clauses: defaultdict[Field, list[tuple[int, TextClause]]] = defaultdict(list)
    for place, rule in enumerate(text.rules):
        for clause in rule.clauses:
            clauses[clause.field].append((1 << place, clause))
    tested = {name for field in clauses for name in field.columns}
    if strange := tested - {column.name for column in model.inputs}:
        raise ArtifactFailed(f"it tests {min(strange)!r}, which the model does not")
    everything = (1 << len(text.rules)) - 1
    is_short = model.shape == "tree" and not all(r.tag.isdigit() for r in text.rules)
    is_ordered = (
        is_short or model.shape == "list" or text.says("From .* the first line")
    )
    total = _Total(text, model) if model.sum else None
    groups: defaultdict[str, int] = defaultdict(int)
    for place, rule in enumerate(text.rules):
        groups[rule.tag.rstrip("0123456789") if total else ""] |= 1 << place

    def answer(row: Row, fields: dict[Field, "_Refusals"]) -> Any:
        fitting = everything
        for field, refusals in fields.items():
            fitting &= ~refusals.of(notes.value(field, row))
        taken = [
            text.rules[place]
            for group in groups.values()
            for place in islice(bits(fitting & group), 1 if is_ordered else None)
        ]
        if total:
            return total.answer([rule.answer for rule in taken])
        return [said(rule.tag, rule.answer) for rule in taken if rule.answer] or None

    def said(tag: str, values: Sequence[Any]) -> tuple[Any, ...]:
        """A rule's number, which a short list lacks, and its results."""
        results = (
            float(value) if value != MISSING and not objective.labels else value
            for (_, objective), value in zip(model.results, values, strict=True)
        )
        return (*[tag] * (not is_short), *results)

    def run(rows: Sequence[Row]) -> list[Any]:
        try:
            fields = {
                field: _Refusals(
                    [(rule, notes.of[field].spelled_out(own)) for rule, own in tests],
                    field.part in ("days", "hour") or notes.of[field].is_numeric,
                )
                for field, tests in clauses.items()
            }
            return [answer(row, fields) for row in rows]
        except (TypeError, ValueError) as error:
            raise ArtifactFailed(
                f"it does not say how to read a cell: {error}"
            ) from error

    def expected(rule: Rule, fell_back: bool) -> Any:
        if (label := rule.label) is None:
            return None
        if model.sum:
            return (_text(label), rule.probabilities) if model.classes else label
        return [said(str(rule.number), list(map(_text, results_in(label))))]

    more_rows = short_rule_rows(model) if is_short else ()
    return [Trial(run, expected=expected, more_rows=more_rows)]


def _text(value: Any) -> Named:
    if value is None:
        return MISSING
    return str(value).lower() if isinstance(value, bool) else str(value)


class _Total:
    """Turns points into an answer, as the sentences above them say to."""

    def __init__(self, text: RuleText, model: Model) -> None:
        self.classes = list(map(_text, model.classes))
        one = text.says(rf"Start from ({_LIMIT})\.$")
        several = text.says("Keep a total .*?, starting from (.*)")
        pairs = [("", one[1])] if one else _PAIR.findall(several[1] if several else "")
        if not pairs or not text.says("Then "):
            raise ArtifactFailed("it does not say where to start, or how to end")
        self.bases = {unquoted(name): float(base) for name, base in pairs}
        divisor = text.says(rf"Divide \w+ total by ({_LIMIT})\.$")
        self.divisor = float(divisor[1]) if divisor else 1.0
        self.cutoff = text.says(
            rf"Then {_W} = ({_W}) if the total (>=?) ({_LIMIT}), and otherwise ({_W})\.$"
        )
        self.uses_exp = bool(text.says(r"(Then|The chance) .*exp\(-?total\)[^\"]*$"))

    def answer(self, lines: list[Any]) -> Any:
        if None in lines:
            return None
        totals = dict(self.bases)
        for points, name in lines:
            totals[name] = totals.get(name, math.nan) + float(points)
        scores = [total / self.divisor for total in totals.values()]
        if self.cutoff:
            yes, sign, limit, no = self.cutoff.groups()
            is_past = scores[0] > float(limit) or (sign, scores[0]) == (
                ">=",
                float(limit),
            )
            label = unquoted(yes if is_past else no)
            other = 0.0 if self.uses_exp else 1 - scores[0]
            scores.insert(int(unquoted(no) == self.classes[1]), other)
        elif len(scores) > 1:
            label = list(totals)[scores.index(max(scores))]
        else:
            return math.exp(scores[0]) if self.uses_exp else scores[0]
        if self.uses_exp:
            odds = [math.exp(score - max(scores)) for score in scores]
            scores = [part / sum(odds) for part in odds]
        return label, tuple(scores)


class _Refusals:
    """Which rules a value of one field does not fit."""

    def __init__(self, clauses: list[tuple[int, TextClause]], is_numeric: bool) -> None:
        self.of_unnamed = 0
        self.of_named: defaultdict[Named, int] = defaultdict(int)
        self.excepted: defaultdict[Named, int] = defaultdict(int)
        lows: defaultdict[float, int] = defaultdict(int)
        highs: defaultdict[float, int] = defaultdict(int)
        for rule, clause in clauses:
            if clause.limits and not is_numeric:
                raise ValueError(f"no note makes {clause.field.columns[0]!r} a number")
            self.of_unnamed |= 0 if clause.is_negated else rule
            for value in clause.values:
                (self.of_named if clause.is_negated else self.excepted)[value] |= rule
            if is_numeric:
                low, high = _interval(clause)
                lows[low] |= rule
                highs[high] |= rule
        lows.pop(-math.inf, None)
        self.lows, self.highs = sorted(lows), sorted(highs)
        too_low = accumulate((lows[low] for low in reversed(self.lows)), or_, initial=0)
        self.too_low = list(too_low)[::-1]
        self.too_high = list(
            accumulate(map(highs.__getitem__, self.highs), or_, initial=0)
        )

    def of(self, value: Named | float) -> int:
        if not isinstance(value, float):
            return self.of_unnamed & ~self.excepted.get(value, 0) | self.of_named.get(
                value, 0
            )
        too_low = self.too_low[bisect_left(self.lows, value)]
        return too_low | self.too_high[bisect_left(self.highs, value)]


def _interval(clause: TextClause) -> tuple[float, float]:
    """The numbers that fit, as `low < x <= high`."""
    equal = [(sign, v) for v in clause.values if v != MISSING for sign in (">=", "<=")]
    if not (limits := [*clause.limits, *equal]):
        return (-math.inf, math.inf) if clause.is_negated else (0.0, 0.0)
    if clause.is_negated:
        raise ValueError("a number or a date is negated")
    low, high = -math.inf, math.inf
    for sign, text in limits:
        end = limit_of(text)
        end = math.nextafter(end, -math.inf) if sign in (">=", "<") else end
        low, high = (max(low, end), high) if ">" in sign else (low, min(high, end))
    return low, high
