"""Writing single names and values so that none can be mistaken, and wrapping lines."""

import re
from collections.abc import Iterable
from functools import lru_cache
from string import ascii_uppercase

from id3gen.model.cells import number_text
from id3gen.model.column import Column
from id3gen.model.dates import OPERATORS
from id3gen.model.objectives import Answer
from id3gen.targets import literals

MISSING = "missing"
UNSEEN = "unseen"
NO_ANSWER = "no answer"
# Wide enough for most rules to keep their figures on one line.
PAGE_WIDTH = 100

# A value that is one of the rules' own words has to be quoted.
_KEYWORDS = frozenset(
    "always and else if is missing never none not of one or present then unseen".split()
)
_PLAIN_WORD = re.compile(r"\w([\w.+/-]*\w)?")
# A line may not break inside a run of these.
_UNBROKEN = re.compile(
    r'(?:"(?:[^"\\]|\\.)*"'  # A quoted text.
    r"| = "
    r"|(?<!\S)--[a-z-]+ (?!-)"  # A flag, and the space before its value.
    r"|\S)+"
)
_LIVE_IN_MARKDOWN = re.compile(
    r"[\\`*\[\]|~$&@#]"
    r"|<(?![= ])"  # A tag, but not a comparison.
    r"|(?<![^\W_])_|_(?![^\W_])"  # An underscore, unless it is inside a word.
    r"|:(?=\S)|(?<=www)\."  # What would start a link or an emoji.
)


@lru_cache(maxsize=4096, typed=True)
def word(value: Answer | None) -> str:
    """Write a value for a sentence, in quotes unless it is one plain word: `pro`, `"a b"`."""
    if not isinstance(value, str):
        return shown(value)
    is_bare = _PLAIN_WORD.fullmatch(value) and value.lower() not in _KEYWORDS
    return value if is_bare else literals.javascript(value)


def shown(value: Answer | None) -> str:
    """Write a value that stands alone, in quotes only if it has unprintable characters."""
    if isinstance(value, str):
        return value if value.isprintable() else literals.javascript(value)
    if isinstance(value, float):
        return number_text(value)
    return NO_ANSWER if value is None else str(value).lower()


def name(column: str) -> str:
    """Write a column's name as `word` does, but in quotes if it starts with a digit."""
    return literals.javascript(column) if column[:1].isdigit() else word(column)


def title(column: Column) -> str:
    """Return what a rule calls a column, such as `age` or `weekday of signup`."""
    if column.sources:
        return OPERATORS[column.kind].title.format(*map(name, column.sources))
    return name(column.name)


def bracketed(texts: Iterable[str]) -> str:
    return "(" + ", ".join(texts) + ")"


def words(values: Iterable[Answer]) -> str:
    return bracketed(map(word, values))


def letters(position: int) -> str:
    """Return A for 0, Z for 25 and AA for 26, as a spreadsheet names its columns."""
    text = ""
    while position >= 0:
        text = ascii_uppercase[position % 26] + text
        position = position // 26 - 1
    return text


def wrapped(text: str, indent: int) -> str:
    """Break a text into lines that fit the page, and indent all but the first."""
    if indent + literals.width(text) <= PAGE_WIDTH:
        return text
    lines = literals.fill(_UNBROKEN.findall(text), PAGE_WIDTH - indent)
    return ("\n" + " " * indent).join(lines)


def markdown(text: str) -> str:
    """Put a backslash before all that could start markup, a link or a formula."""
    return _LIVE_IN_MARKDOWN.sub(r"\\\g<0>", text)
