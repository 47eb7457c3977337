"""The grammar of a DMN file's cells, which are written in the language FEEL.

A condition is a list of unary tests, of which one must hold. This much of FEEL is read:

    condition  = "-" | tests | "not(" tests ")" | "!=" constant
    tests      = test { "," test }
    test       = constant | sign constant | interval | "[" constant { "," constant } "]"
    sign       = "=" | "<" | "<=" | ">" | ">="
    interval   = ("[" | "(" | "]") constant ".." constant ("]" | ")" | "[")
    constant   = string | number | "true" | "false" | "null" | date | date and time

Anything else raises `FeelError`, which says what it is. Nothing is guessed, so `100,200`
is two numbers, and `>=1, <=5` holds for every number. A few rare forms are left out
since engines read them differently: `1e2`, `- 4`, the escape of an apostrophe, and a list
of dates in brackets.
"""

import re
from datetime import date, datetime, time
from decimal import Decimal
from typing import Literal, NamedTuple

Kind = Literal["null", "string", "number", "boolean", "date", "date and time"]

_TOKEN = re.compile(
    r"""
      (?P<space>  \s+ | //[^\n]* | /\*.*?\*/ )
    | (?P<string> "(?: [^"\\\n] | \\. )*" )
    | (?P<number> -? (?: [0-9]+ (?:\.[0-9]+)? | \.[0-9]+ ) )
    | (?P<word>   date\s+and\s+time\b | \w+ )
    | (?P<mark>   \.\. | [<>!]= | . )
    """,
    re.VERBOSE | re.DOTALL,
)
_ESCAPE = re.compile(r"""\\(u[0-9a-fA-F]{4}|U[0-9a-fA-F]{6}|["'\\nrt])""")
_ESCAPED = {'"': '"', "\\": "\\", "n": "\n", "r": "\r", "t": "\t"}
_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
_SIGNS = ("=", "<", "<=", ">", ">=")
_LOWER_SIGNS = {"[": ">=", "(": ">", "]": ">"}
_UPPER_SIGNS = {"]": "<=", ")": "<", "[": "<"}
# FEEL's functions of time, which get a message of their own.
_TIMES = ("time", "duration", "years", "now", "today")


class FeelError(Exception):
    """A cell is outside the grammar. The message continues a sentence about the cell."""


class Constant(NamedTuple):
    kind: Kind
    value: str | Decimal | bool | date | None


class FeelComparison(NamedTuple):
    """A comparison of the input with a constant, such as `< 5`."""

    sign: str
    constant: Constant


UnaryTest = tuple[FeelComparison, ...]
"""Comparisons that must all hold. An interval has two, and any other test has one."""


class UnaryTests(NamedTuple):
    """A condition, which holds if one of its tests does, or if negated when none does."""

    tests: list[UnaryTest]
    is_negated: bool


class _Token(NamedTuple):
    kind: str
    text: str


_END = _Token("end", "")
_WORDS = {
    "null": Constant("null", None),
    "true": Constant("boolean", True),
    "false": Constant("boolean", False),
}


def parse_condition(cell: str) -> UnaryTests | None:
    """Return the tests of an input's cell, or None if it fits any value."""
    parser = _Parser(cell)
    if parser.is_blank():
        return None
    condition = parser.condition()
    parser.expect(_END.text)
    return condition


def parse_result(cell: str) -> Constant:
    """Return the constant in a result's cell. A blank or a dash is null."""
    parser = _Parser(cell)
    if parser.is_blank():
        return _WORDS["null"]
    constant = parser.constant()
    parser.expect(_END.text)
    return constant


class _Parser:
    """Reads one cell from left to right, with a method for each line of the grammar."""

    def __init__(self, cell: str) -> None:
        tokens = (_Token(str(m.lastgroup), m.group()) for m in _TOKEN.finditer(cell))
        self._tokens = [token for token in tokens if token.kind != "space"]
        self._position = 0

    def is_blank(self) -> bool:
        return [token.text for token in self._tokens] in ([], ["-"])

    def condition(self) -> UnaryTests:
        """Read a whole condition, with its `!=` or `not(...)` if it has one."""
        if self._accept("!="):
            return UnaryTests([_equal_to(self.constant())], is_negated=True)
        if self._accept("not"):
            self.expect("(")
            tests = self._tests()
            self.expect(")")
            return UnaryTests(tests, is_negated=True)
        return UnaryTests(self._tests(), is_negated=False)

    def _tests(self) -> list[UnaryTest]:
        tests = self._test()
        while self._accept(","):
            tests += self._test()
        return tests

    def _test(self) -> list[UnaryTest]:
        """Read one test. A list in brackets gives a test for each of its items."""
        first = self._peek().text
        if first in _SIGNS:
            self._take()
            return [(_comparison(first, self.constant()),)]
        if first not in _LOWER_SIGNS:
            return [_equal_to(self.constant())]

        # A bracket opens an interval such as `[1..5)`, or a list such as `[1, 5]`.
        self._take()
        start = self.constant()
        if first == "[" and self._peek().text != "..":
            return [_equal_to(item) for item in self._list_from(start)]

        self.expect("..")
        end = self.constant()
        last = self._take()
        if last.text not in _UPPER_SIGNS:
            raise _unexpected(last)
        lower = _comparison(_LOWER_SIGNS[first], start)
        upper = _comparison(_UPPER_SIGNS[last.text], end)
        return [(lower, upper)]

    def _list_from(self, first: Constant) -> list[Constant]:
        """Read the rest of a list in brackets, whose first item has been read."""
        items = [first]
        while self._accept(","):
            items.append(self.constant())
        self.expect("]")
        if any(isinstance(item.value, date) for item in items):
            raise FeelError("has a list of dates in brackets. Leave the brackets out.")
        return items

    def constant(self) -> Constant:
        """Read a constant, such as `"gold"`, `5`, `true` or `date("2024-03-01")`."""
        token = self._take()
        if token.kind == "string":
            return Constant("string", _unescaped(token.text))
        if token.kind == "number":
            return _number(token.text)
        if token.text in _WORDS:
            return _WORDS[token.text]
        # `@"2024-03-01"` is the short way to write a date.
        if token.text == "@":
            return _date_constant(self._string())
        if token.text.split() in (["date"], ["date", "and", "time"]):
            self.expect("(")
            moment = _date_constant(self._string())
            self.expect(")")
            is_date = token.text == "date"
            return Constant("date" if is_date else "date and time", moment.value)

        # Bare words, such as `gold, silver`, are probably texts that lack their quotes.
        rest = self._tokens[self._position :]
        is_bare_text = all(own.kind == "word" or own.text in (",", ")") for own in rest)
        if token.kind == "word" and is_bare_text:
            raise FeelError(
                f"is an expression, since {token.text} is a name in FEEL. If it is a"
                f' text, put it in quotes: "{token.text}".'
            )
        raise _unexpected(token)

    def expect(self, text: str) -> None:
        token = self._take()
        if token.text != text:
            raise _unexpected(token)

    def _accept(self, text: str) -> bool:
        """Step over the next token if it is this text, and say whether it was."""
        if self._peek().text != text:
            return False
        self._take()
        return True

    def _string(self) -> str:
        token = self._take()
        if token.kind != "string":
            raise _unexpected(token)
        return _unescaped(token.text)

    def _take(self) -> _Token:
        token = self._peek()
        self._position += 1
        return token

    def _peek(self) -> _Token:
        if self._position < len(self._tokens):
            return self._tokens[self._position]
        return _END


def _unexpected(token: _Token) -> FeelError:
    """Return the error for a token that the grammar does not allow where it stands."""
    if token == _END:
        return FeelError("is not valid FEEL, since it ends too early.")
    if token.text in _TIMES:
        return FeelError(f"uses {token.text}(), and id3gen compares only fixed dates.")
    return FeelError(
        f"is an expression or is not valid FEEL, at {token.text!r}. id3gen takes fixed"
        " values, comparisons with them, intervals, lists and not()."
    )


def _equal_to(constant: Constant) -> UnaryTest:
    return (FeelComparison("=", constant),)


def _comparison(sign: str, constant: Constant) -> FeelComparison:
    """Return the comparison, or refuse one such as `< "a"`, which needs an order."""
    if sign != "=" and constant.kind in ("null", "string", "boolean"):
        raise FeelError(
            f"compares by the order of a {constant.kind}, and id3gen orders only numbers"
            " and dates."
        )
    return FeelComparison(sign, constant)


def _unescaped(literal: str) -> str:
    """Return the text of a string literal. A backslash that escapes nothing stays."""

    def character(escape: re.Match[str]) -> str:
        code = escape[1]
        if code == "'":
            raise FeelError("escapes an apostrophe, which needs no backslash.")
        if code in _ESCAPED:
            return _ESCAPED[code]
        return chr(int(code.lstrip("uU"), base=16))

    try:
        text = _ESCAPE.sub(character, literal[1:-1])
        # Two escapes such as \ud83d\ude00 may be the halves of one character.
        return text.encode("utf-16", "surrogatepass").decode("utf-16")
    except ValueError:
        raise FeelError("has an escape that stands for no character.") from None


def _number(text: str) -> Constant:
    """Read a number. FEEL's have 34 digits, but artifacts compare them as float64."""
    if Decimal(repr(float(text))) != Decimal(text):
        raise FeelError(f"has the number {text}, which a float64 cannot hold.")
    return Constant("number", Decimal(text))


def _date_constant(text: str) -> Constant:
    """Read a date, or a date with the time midnight."""
    day, _, clock = text.partition("T")
    if not _DATE.fullmatch(day):
        raise FeelError(f'has "{text}", which is not a date such as "2024-03-01".')
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise FeelError(f'has "{text}", which is no date that id3gen reads.') from None
    if moment.time() != time(0) or moment.tzinfo:
        raise FeelError("has a time or a zone, and id3gen compares whole days.")
    kind: Kind = "date and time" if clock else "date"
    return Constant(kind, moment.date())
