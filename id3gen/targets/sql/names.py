"""The names of columns and tables, quoted only where they must be."""

import re
from collections.abc import Callable, Iterable

from id3gen.errors import Id3genError
from id3gen.options import Style
from id3gen.targets.sql.dialect import Dialect

_CASES: dict[str | None, Callable[[str], str]] = {
    "lower": str.lower,
    "upper": str.upper,
    None: str,
}
_LAST_BASIC_CHARACTER = "\uffff"


def database_name(name: str, style: Style) -> str:
    """What a column of the training table is called in the database."""
    return style.rename.get(name) or in_case(name, style)


def in_case(name: str, style: Style) -> str:
    return _CASES[style.column_case](name)


def found_in(name: str, header: Iterable[str], dialect: Dialect) -> str:
    """The column of a table that the SQL reaches by this name."""
    alike = [other for other in header if other.lower() == name.lower()]
    if name in alike or (alike and dialect.names.ignore_case):
        return name if name in alike else alike[0]
    advice = "--rename OLD=NEW"
    for case in ("lower", "upper"):
        advice = f"--column-case {case}" if _CASES[case](name) in alike else advice
    raise Id3genError(f"The table has no such column as {name!r}. Try {advice}.")


def is_bare(name: str, dialect: Dialect) -> bool:
    names = dialect.names
    return bool(
        name == _CASES[names.folds_to](name)
        and re.fullmatch(names.bare, name)
        and max(name) <= _LAST_BASIC_CHARACTER
        and name.lower() not in names.reserved
    )


def written(name: str, dialect: Dialect) -> str:
    names = dialect.names
    if not name or (names.forbidden and names.forbidden in name):
        raise Id3genError(
            f"{dialect.title} cannot take the name {name!r}. For a column, give another"
            " with --rename OLD=NEW."
        )
    if is_bare(name, dialect):
        return name
    opening, closing = names.quotes[0], names.quotes[1]
    if names.take_backslashes:
        escaped = dialect.text.literal(name)[1:-1].replace(closing, "\\" + closing)
        return opening + escaped + closing
    return opening + name.replace(closing, closing * 2) + closing


def table_parts(name: str, dialect: Dialect, style: Style) -> list[str]:
    """A table's schema, if it is given, and its name."""
    if style.column_case == dialect.names.folds_to:
        name = in_case(name, style)
    return [written(part, dialect) for part in name.split(".")]


def unused(name: str, taken: Iterable[str]) -> str:
    """A name for something new that hides none of these."""
    lowered = {other.lower() for other in taken}
    while name.lower() in lowered:
        name += "_"
    return name


def check_distinct(names: Iterable[tuple[str, str]], dialect: Dialect) -> None:
    """Refuse names that the engine would confuse. Each has the flag that changes it."""
    seen: dict[bytes, str] = {}
    for name, flag in names:
        key = (name.lower() if dialect.names.ignore_case else name).encode()
        if (key := key[: dialect.names.max_bytes]) in seen:
            raise Id3genError(
                f"{dialect.title} cannot tell the columns {seen[key]!r} and {name!r}"
                f" apart. Change one with {flag}."
            )
        seen[key] = name
