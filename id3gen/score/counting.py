"""Tallying a table where it lies: in its database if it has one, and else in Python."""

import warnings
from collections import deque
from collections.abc import Iterable
from inspect import currentframe
from itertools import takewhile
from traceback import walk_stack

from id3gen.databases.connections import connect, in_engine, open_rows
from id3gen.errors import Id3genError, Id3genWarning
from id3gen.model.model import Model
from id3gen.options import Query, Reading, Style
from id3gen.score.drift import shifts
from id3gen.score.tally import Request, Tally, scanning
from id3gen.sources import Data
from id3gen.targets.sql.names import database_name


def tally_of(request: Request, data: Data) -> Tally:
    tally, name = (_in_engine if in_engine(data) else _scanned)(request, data)
    if request.weighting and request.needs_label and not len(tally.labelled().labels):
        label = request.models[0].label
        raise Id3genError(f"{name} has no data rows with a value in {label!r}.")
    return tally


def _scanned(request: Request, data: Data) -> tuple[Tally, str]:
    with scanning(request, data) as scan:
        deque(scan.batches(), maxlen=0)
    return scan.finished(), scan.source.name


def _in_engine(request: Request, data: Data) -> tuple[Tally, str]:
    from id3gen.databases.counting import CountedRows, NotInSql
    from id3gen.databases.sampling import read_query
    from id3gen.score.engine import Aggregation

    with open_rows(data) as relation:
        source = request.named(read_query(relation))
        rows = CountedRows(relation, source, request.models, request.reading.missing)
        try:
            if request.models[0].sum:
                raise NotInSql("a sum has no leaves to count them by")
            if request.by:
                raise NotInSql("--by reads its column as a file's")
            tally = Aggregation(request.weighed_for(rows.source), rows).run()
            return tally, relation.name
        except NotInSql as error:
            reason = str(error)
        except relation.database.errors():
            if not rows.parses_text:
                raise
            reason = "it failed on the numbers or dates that it holds as text"
    tally, name = _scanned(request, data)
    tally.notes.append(f"Fetched the rows from the database, since {reason}.")
    return tally, name


def drift_notes(model: Model, url: str, table: str, style: Style) -> list[str]:
    """How a database's table differs from the training rows. `style` names its columns."""
    with connect(url) as database:
        names = (database.quote(database_name(c.name, style)) for c in model.inputs)
        items = ", ".join(f"{name} AS c{n}" for n, name in enumerate(names))
        select = f"SELECT {items or '1 AS c'} FROM {database.table(table)}"
    request = Request([model], Reading(), is_in_order=True)
    tally = tally_of(request, Query(url, sql=select))
    return [*tally.notes, *(shift.text for shift in shifts(tally))]


def warn(texts: Iterable[str]) -> None:
    """Issue warnings, each shown at the user's own line."""
    modules = (
        frame.f_globals.get("__name__", "") for frame, _ in walk_stack(currentframe())
    )
    own = takewhile(lambda name: name.startswith("id3gen."), modules)
    level = len(list(own)) + 1
    for text in texts:
        warnings.warn(text, Id3genWarning, stacklevel=level)
