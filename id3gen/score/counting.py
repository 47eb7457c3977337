"""Tallying a table where that is quickest: in its database, or else in Python.

A `Tally` has the totals of a table's rows for each leaf and class, and notes for the
user. A `Request` says which models to tally the rows under, and how to read them.
"""

import warnings
from collections.abc import Iterable
from inspect import currentframe
from traceback import walk_stack

from id3gen.databases.connections import Relation, connect, in_engine, open_rows
from id3gen.databases.sampling import read_query
from id3gen.errors import Id3genError, Id3genWarning
from id3gen.model.model import Model
from id3gen.options import Query, Reading, Style
from id3gen.score.drift import shifts
from id3gen.score.scan import Request, scanning
from id3gen.score.tally import Tally
from id3gen.sources import Data
from id3gen.targets.sql.names import database_name


def tally_of(request: Request, data: Data) -> Tally:
    """Return a table's tally. If labels are needed and no row has one, raise an error."""
    if in_engine(data):
        tally, name = _from_database(request, data)
    else:
        tally, name = _scanned(request, data)
    must_have_labels = request.weighting and request.needs_label
    if must_have_labels and len(tally.labelled().labels) == 0:
        label = request.models[0].label
        raise Id3genError(f"{name} has no data rows with a value in {label!r}.")
    return tally


def _scanned(request: Request, data: Data) -> tuple[Tally, str]:
    """Read every row in Python. Return the tally, and the table's name."""
    with scanning(request, data) as scan:
        for _ in scan.batches():
            pass  # Reading a batch adds it to the tally.
    return scan.finished(), scan.source.name


def _from_database(request: Request, data: Data) -> tuple[Tally, str]:
    """Return a database table's tally and name, counted by SQL where the engine prefers.

    Otherwise the rows are fetched and counted in Python, with a note if SQL failed.
    """
    from id3gen.databases.counting import NotInSql

    notes = []
    with open_rows(data) as relation:
        if relation.database.counts_in_place:
            try:
                return _counted_in_place(request, relation), relation.name
            except NotInSql as reason:
                notes.append(f"Fetched the rows from the database, since {reason}.")
    # This opens a new connection, since a failed query spoils PostgreSQL's transaction.
    tally, name = _scanned(request, data)
    tally.notes += notes
    return tally, name


def _counted_in_place(request: Request, relation: Relation) -> Tally:
    """Tally the rows by queries in their database, or raise NotInSql with the reason."""
    from id3gen.databases.counting import CountedRows, NotInSql
    from id3gen.score.engine import Aggregation

    if request.models[0].sum:
        raise NotInSql("a sum has no leaves to count them by")
    if request.by:
        raise NotInSql("--by reads its column as a file's")

    source = request.named(read_query(relation))
    rows = CountedRows(relation, source, request.models, request.reading.missing)
    try:
        return Aggregation(request.weighed_for(source), rows).run()
    except relation.database.errors() as error:
        if not rows.parses_text:
            raise
        reason = "it failed on the numbers or dates that it holds as text"
        raise NotInSql(reason) from error


def drift_notes(model: Model, url: str, table: str, style: Style) -> list[str]:
    """Say how a database's table differs from the training rows.

    `style` has the names that the model's columns go by in that table.
    """
    with connect(url) as database:
        names = [database.quote(database_name(c.name, style)) for c in model.inputs]
        items = ", ".join(f"{name} AS c{place}" for place, name in enumerate(names))
        select = f"SELECT {items or '1 AS c'} FROM {database.table(table)}"
    request = Request([model], Reading(), is_in_order=True)
    tally = tally_of(request, Query(url, sql=select))
    return [*tally.notes, *(shift.text for shift in shifts(tally))]


def warn(texts: Iterable[str]) -> None:
    """Issue warnings, each shown at the first line of the call stack outside id3gen."""
    level = 1
    for frame, _ in walk_stack(currentframe()):
        if not frame.f_globals.get("__name__", "").startswith("id3gen."):
            break
        level += 1
    for text in texts:
        warnings.warn(text, Id3genWarning, stacklevel=level)
