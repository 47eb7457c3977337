"""What a database URL says, without a driver, and how to show one."""

import re
from urllib.parse import parse_qsl, unquote

from id3gen.errors import Id3genError

_DIALECTS = {
    "sqlite": "sqlite",
    "duckdb": "duckdb",
    "postgresql": "postgres",
    "postgres": "postgres",
    "mysql": "mysql",
    "mariadb": "mysql",
    "sc": "spark",
}
# This finds the secret in `://user:secret@` or in `password=secret`. One slash is enough,
# since a URL that was taken for a path loses the other.
_PASSWORDS = re.compile(r"(?i)\w:/+[^:/]*:(.+)@|(?:passw\w*|pwd|token)=([^\s&;]+)")


def dialect_of(url: str) -> str:
    """Return a URL's dialect: `postgres` for `postgresql+psycopg://host/shop`."""
    scheme, separator, _ = url.partition("://")
    engine, _, _driver = scheme.partition("+")
    if separator and engine in _DIALECTS:
        return _DIALECTS[engine]
    raise Id3genError(
        "--db takes a SQLAlchemy URL for SQLite, DuckDB, PostgreSQL or MySQL, such as"
        " sqlite:///shop.db or postgresql://user@host/shop, or sc://host:port for Spark."
    )


def options_of(url: str) -> dict[str, str]:
    return dict(parse_qsl(url.partition("?")[2]))


def file_of(url: str) -> str:
    """Return the path in a SQLite or DuckDB URL, or "" if the URL has no file."""
    if dialect_of(url) not in ("sqlite", "duckdb"):
        return ""
    _scheme, _, address = url.partition("://")
    quoted_path, _, _options = address.removeprefix("/").partition("?")
    path = unquote(quoted_path)
    if "uri" in options_of(url):
        # Drop the `file:` or `file://localhost`, as in sqlite:///file:shop.db?uri=true.
        path = re.sub(r"^file:(//(localhost)?(?=/))?", "", path)
    return "" if path == ":memory:" else path


def without_passwords(text: str, *urls: str) -> str:
    """Return the text with stars for the password or token of each URL."""
    for url in urls:
        for found in _PASSWORDS.finditer(url):
            secret = found[1] or found[2]
            text = text.replace(secret, "***").replace(unquote(secret), "***")
    return text
