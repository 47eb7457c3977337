"""Refusing SQL that is larger than its engine takes."""

import re

from id3gen.errors import Id3genError
from id3gen.model.model import Model
from id3gen.targets.sql.dialect import Dialect


def too_large(problem: str, model: Model) -> Id3genError:
    """Return an error for a limit that the SQL exceeds, with advice for this model."""
    if model.method == "table":
        advice = "Use a table with fewer rows, or another target."
    elif model.sum:
        advice = "Use fewer trees, or let id3gen.distil imitate them with one."
    else:
        advice = "Train a smaller tree with --max-leaves or --max-depth."
    return Id3genError(f"{problem} {advice}")


def check_size(sql: str, model: Model, dialect: Dialect, is_view: bool) -> None:
    """Raise an error if the finished SQL exceeds one of its engine's limits."""
    limits = dialect.limits

    def check(size: int, unit: str, most: int, where: str = "") -> None:
        if size > most:
            limit = f"{dialect.title} takes about {most:,}{where}"
            raise too_large(f"The SQL has {size:,} {unit}, and {limit}.", model)

    check(len(sql.encode()), "bytes", limits.bytes)
    if is_view:
        check(len(sql), "characters", limits.view_characters, " in a view")
    if limits.operands:
        check(_count_operands(sql, dialect), "names and constants", limits.operands)


def _count_operands(sql: str, dialect: Dialect) -> int:
    """Count the words and literals that are no keyword, function, type or comment."""
    # A word is taken with any AS or COLLATE before it, and any bracket after it.
    word = r"(?:AS |COLLATE )?[\w.]+\(?"
    quoted_or_comment = f"N?(?:{dialect.quoted_or_comment_pattern})"
    tokens = re.findall(f"{quoted_or_comment}|{word}", sql)
    return sum(
        not token.startswith(("--", "AS ", "COLLATE "))
        and not token.endswith("(")
        and token.lower() not in dialect.names.reserved
        for token in tokens
    )
