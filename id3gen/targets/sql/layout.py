"""Laying SQL out on lines. A line break inside quotes is a user's text, and stays."""

import re
from collections.abc import Sequence

from id3gen.targets.sql.dialect import Dialect

_LINE_WIDTH = 72
"""Terms that are longer in all go under each other."""


def indented(sql: str, dialect: Dialect, spaces: int = 2) -> str:
    """Move every line but the first to the right."""
    if "\n" not in sql:
        return sql
    new_line = "\n" + " " * spaces
    # The group takes a whole string, quoted name or comment, which is put back as it is.
    pattern = rf"({dialect.quoted_or_comment_pattern})|\n"
    return re.sub(pattern, lambda match: match[1] or new_line, sql)


def on_one_line(sql: str, dialect: Dialect) -> str:
    """Turn each line break and its indent into a space, except inside quotes."""
    pattern = rf"({dialect.quoted_or_comment_pattern})|\n *"
    return re.sub(pattern, lambda match: match[1] or " ", sql)


def bracketed(sql: str, dialect: Dialect) -> str:
    """Put the SQL on lines of its own between brackets."""
    return f"(\n  {indented(sql, dialect)}\n)"


def case(*lines: str) -> str:
    """Return a CASE that holds these lines."""
    return "\n  ".join(["CASE", *lines]) + "\nEND"


def joined(terms: Sequence[str], operator: str) -> str:
    """Join terms on one line if they are short, and else under each other."""
    if sum(map(len, terms)) <= _LINE_WIDTH:
        return f" {operator} ".join(terms)
    return f"\n{operator:>4} ".join(terms)


def when_all(terms: Sequence[str]) -> str:
    return f"WHEN {joined(terms, 'AND')} THEN"


def any_of(tests: Sequence[str], dialect: Dialect) -> str:
    """Return one term that holds if any of the tests does."""
    if not tests:
        return "(1 = 0)"
    if len(tests) == 1:
        return tests[0]
    return indented(f"({joined(tests, 'OR')})", dialect, 4)
