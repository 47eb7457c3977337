"""Connecting to a server by a SQLAlchemy URL."""

from typing import Any

from id3gen.errors import Id3genError, import_extra, listed


def connection_to(url: str, driver: str, **arguments: Any) -> Any:
    """The driver's own connection, whichever driver the URL names."""
    sqlalchemy = import_extra("sqlalchemy", "db")
    try:
        address = sqlalchemy.make_url(url).set(drivername=driver)
    except (ValueError, sqlalchemy.exc.ArgumentError):
        raise Id3genError("The URL after --db is not a SQLAlchemy URL.") from None
    if "@" in (address.host or ""):
        raise Id3genError("In the URL after --db, write a password's @ as %40.")
    try:
        dialect = sqlalchemy.create_engine(address).dialect
        positional, named = dialect.create_connect_args(address)
        return dialect.connect(*positional, **named | arguments)
    except (TypeError, ValueError, OSError, sqlalchemy.exc.ArgumentError) as error:
        raise Id3genError(
            f"The driver {driver.partition('+')[2]} cannot use the URL's options"
            f" {listed(address.query)}: {error}. Write them as SQLAlchemy documents"
            " them for that driver."
        ) from None
