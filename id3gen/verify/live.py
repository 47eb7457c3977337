"""Compares the SQL with the tree on the real rows of a user's table, read-only."""

from collections import Counter

from id3gen.errors import Id3genError, counted
from id3gen.model.cells import text_of
from id3gen.model.column import Column, Value
from id3gen.options import Style
from id3gen.read.database import Database, connect
from id3gen.schema.apply import UnseenValues
from id3gen.targets.sql.conditions import database_name
from id3gen.verify.report import Report
from id3gen.verify.sql import answer_of, expectation, select_list
from id3gen.verify.sql_text import parse
from id3gen.verify.trial import ArtifactFailed, Subject


def compare_on_table(subject: Subject, table: str, report: Report) -> None:
    assert subject.database is not None
    model, expected = subject.model, expectation(subject)
    unseen, is_open = UnseenValues(), False
    unreadable: Counter[str] = Counter()
    try:
        with connect(subject.database) as database:
            source = database.table(table)
            database.column_names(source)
            is_open = True
            statement = parse(subject.text, subject.style)
            if subject.is_file and statement.select:
                database.column_names(f"({statement.select}\n) AS artifact")
            names = [_selected(c, database, subject.style) for c in model.columns]
            items = ", ".join([*names, select_list(statement, subject)])
            select = f"SELECT {items} FROM {source}"
            for fetched in (row for rows in database.fetch(select) for row in rows):
                values: dict[str, Value] = {}
                for column, cell in zip(model.columns, fetched):
                    try:
                        values[column.name] = column.read(cell)
                    except Id3genError:
                        values[column.name] = None
                        unreadable[column.name] += 1
                    if values[column.name] is None and column.kind != "number":
                        unseen.add(column, text_of(cell), 1)
                leaf, fell_back = model.trace(values)
                got = answer_of(fetched[len(names) :])
                report.compare(
                    dict(zip(values, fetched)),
                    leaf,
                    expected(model.rules[leaf], fell_back),
                    got,
                )
    except Id3genError as error:
        if not is_open:
            raise
        raise ArtifactFailed(
            f"{error}. If names differ, try --column-case lower, or --rename."
        ) from error
    report.notes += unseen.notes()
    report.notes += [
        f"{name!r} has {counted(rows, 'value')} that no number can be read from."
        for name, rows in unreadable.items()
    ]
    if not report.rows:
        report.not_run = f"{table} has no rows"


def _selected(column: Column, database: Database, style: Style) -> str:
    name = database.quote(database_name(column.name, style))
    # PostgreSQL's driver would keep CHAR(n)'s padding.
    as_text = database.dialect == "postgres" and column.kind != "number"
    return f"{name}::text" if as_text else name
