"""How a table stores a column, in the few kinds that matter to the SQL."""

import re
from typing import Literal

from id3gen.model.column import DatabaseType

KnownStorage = Literal[
    "integer",
    "decimal",
    "double",
    "float",
    "money",
    "interval",
    "boolean",
    "date",
    "timestamp",
    "instant",
    "text",
    "collated",
    "enum",
    "other",
]
"""`float` has 32 bits, and an `instant` is a timestamp with a zone. `collated` is text
whose `=` ignores case, accents or padding."""

Storage = KnownStorage | Literal["unknown", "any", "trusted"]
"""`unknown` is what the training file would load as, `any` is --untyped, and `trusted`
is --trust-types."""

NUMERIC: tuple[Storage, ...] = ("integer", "decimal", "double", "float")
TEXTS: tuple[Storage, ...] = ("text", "collated")
TIMES: tuple[Storage, ...] = ("date", "timestamp", "instant")
UNDECLARED: tuple[Storage, ...] = ("unknown", "any", "trusted")

# The first pattern that matches a whole type's name decides.
_PATTERNS: dict[KnownStorage, str] = {
    "other": r".*\]|interval.*(year|month)",
    "boolean": r"boolean|bit\(1\)",
    "integer": r"(u?(tiny|small|medium|big|huge)?int(eger)?|year|bit)\b.*",
    "decimal": r"(numeric|decimal)\b.*",
    "double": r"double\b.*",
    "float": r"(float|real)\b.*",
    "money": "money",
    "interval": r"interval\b.*",
    "date": "date",
    "instant": r"timestamp.* with time zone",
    "timestamp": r"(timestamp|datetime).*",
    "text": r"((tiny|medium|long|ci)?text|(var|bp)?char(acter)?|string)\b.*",
    "enum": r"enum\b.*",
}
_EXCEPTIONS: dict[tuple[str, str], KnownStorage] = {
    ("sqlite", "real"): "double",
    ("postgres", "bit"): "other",
    ("duckdb", "bit"): "other",
    ("spark", "timestamp"): "instant",
}


def stored_as(declared: DatabaseType | None) -> Storage:
    """Return the kind of storage for a database's own type: `text` for `varchar(20)`."""
    if declared is None:
        return "unknown"
    first_word = re.split("[ (]", declared.name)[0]
    if (declared.dialect, first_word) in _EXCEPTIONS:
        return _EXCEPTIONS[declared.dialect, first_word]

    for storage, pattern in _PATTERNS.items():
        if re.fullmatch(pattern, declared.name, re.DOTALL):
            # `is_exact` is whether the column's `=` tells case and accents apart.
            if storage == "text" and not declared.is_exact:
                return "collated"
            return storage
    return "other"
