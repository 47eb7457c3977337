"""Runs SQL on the real rows of a user's table, which it only reads.

Each batch of rows is also read as `predict` would read it. The SQL must give `predict`'s
answer, except that it may give none for an untidy cell, and must give none for a row that
`predict` refuses. A *near miss* is a cell such as `GOLD`, which `predict` takes for the
category `Gold`, and SQL's `=` does not. `Inputs` has an array of values for each column.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from id3gen.databases.connections import connect
from id3gen.databases.database import Database
from id3gen.errors import ArtifactFailed, Id3genError, counted
from id3gen.lower.routing import Inputs
from id3gen.model.cells import text_of
from id3gen.model.column import Column, DatabaseType
from id3gen.options import Reading
from id3gen.read.source import Batch, Source
from id3gen.schema.apply import InputReader
from id3gen.score.counting import drift_notes
from id3gen.targets import sql
from id3gen.targets.registry import TARGETS
from id3gen.targets.sql.dialects import find_dialect
from id3gen.targets.sql.names import database_name, found_in
from id3gen.verify.report import Report
from id3gen.verify.sql_files import answer_of, expectation, statement_of
from id3gen.verify.sql_types import is_unreadable
from id3gen.verify.trial import NO_RULE, Case, Subject, routed

_SHOWN_CELLS = 5

Columns = dict[str, Sequence[Any]]
"""Some rows' cells, by the name of the model's input."""


def compare_on_table(subject: Subject, table: str, report: Report) -> None:
    """Compare the SQL with `predict` on each row of a table, and fill in the report.

    Raise ArtifactFailed if the SQL fails, or misreads some of the table's cells.
    """
    url, comparison = subject.database, None
    assert url is not None
    try:
        with connect(url) as database:
            header = database.column_names(database.table(table))
            if not subject.is_file:
                style = sql.renamed_for(subject.model, header, subject.style)
                subject = subject._replace(style=style)
            comparison = _Comparison(subject, database, table, report)
            comparison.run(header)
    except Id3genError as error:
        # Until the comparison starts, the fault is the table's and not the SQL's.
        if comparison is None:
            raise
        raise ArtifactFailed(str(error)) from error

    comparison.conclude()
    if not report.rows:
        report.not_run = f"{table} has no rows"
    elif not comparison.unreadable:
        report.notes += drift_notes(subject.model, url, table, subject.style)


class _Comparison:
    """One pass over a table, which sets the SQL's answer for each row beside `predict`'s."""

    def __init__(
        self, subject: Subject, database: Database, table: str, report: Report
    ) -> None:
        self.subject = subject
        self.model = subject.model
        self.database = database
        self.table = table
        self.report = report
        self.expected = expectation(subject)
        self.no_answer = self.expected(NO_RULE, False)

        names = [column.name for column in self.model.inputs]
        # The reader needs a source only for its messages, so this one has no rows.
        source = Source(f"the table {table}", names, names, lambda positions: iter(()))
        source.locate = lambda row: "one of its rows"
        self.reader = InputReader(self.model, source, Reading())
        self.types: dict[str, DatabaseType | None] = {}  # By the input's name.

        self.unanswered = 0
        # Each of these counts rows by a description of a cell, such as `'age' has 'abc'`.
        self.unreadable: Counter[str] = Counter()
        self.wrongly_answered: Counter[str] = Counter()
        self.near_misses: Counter[str] = Counter()

    def run(self, header: list[str]) -> None:
        """Compare the two answers on each row of the table. `header` names its columns."""
        for columns, answers in self._batches(header):
            inputs, refused = self._read(columns, len(answers))
            rows = [
                {name: cells[n] for name, cells in columns.items()}
                for n in range(len(answers))
            ]
            for n, case in enumerate(routed(self.model, rows, inputs)):
                self._compare(case, answers[n], refused, inputs, n)

    def _batches(self, header: list[str]) -> Iterator[tuple[Columns, list[Any]]]:
        """Yield each batch of the table, as its cells by column and the SQL's answers.

        One query fetches both, so they are of the same rows. This also fills `self.types`.
        """
        subject, database, style = self.subject, self.database, self.subject.style
        table = database.table(self.table)
        types = dict(zip(header, database.column_types(table)))
        cell_expressions = []
        for column in self.model.inputs:
            wanted = database_name(column.name, style)
            name = found_in(wanted, header, find_dialect(style.dialect))
            self.types[column.name] = types[name]
            cell_expressions.append(database.value(name, types[name]))

        if not subject.is_file:  # Check what `compile MODEL --db --table` would write.
            known = {name: kind for name, kind in types.items() if kind}
            typed = sql.for_table(self.model, known, style)
            subject = subject._replace(text=TARGETS["sql"].render(typed, style))
        statement = statement_of(subject)
        if subject.is_file and statement.select:  # The engine must accept all of it.
            database.column_names(f"({statement.select}\n) AS artifact")

        # Each row has the inputs' cells, and then the SQL's outputs.
        for rows in database.fetch(statement.on(table, *cell_expressions)):
            columns = {
                name: database.typed(cells, kind)
                for (name, kind), cells in zip(self.types.items(), zip(*rows))
            }
            yield columns, [answer_of(row[len(cell_expressions) :]) for row in rows]

    def _read(
        self, columns: Columns, n_rows: int
    ) -> tuple[Inputs, dict[str, set[Any]]]:
        """Read a batch as `predict` does. Return its values, and the refused cells by column.

        A refused cell is replaced by NULL, so that the other rows can be read. If `predict`
        still refuses a whole column, such as fractions in place of percentages, this raises.
        """
        refused = {}
        readable = []
        for column in self.model.inputs:
            cells = columns[column.name]
            if not self._can_read(column, cells):
                suspects = (cell for cell in set(cells) if _is_untidy(column, cell))
                bad = {cell for cell in suspects if not self._can_read(column, [cell])}
                cells = [None if cell in bad else cell for cell in cells]
                refused[column.name] = bad
            readable.append(self.database.cells(tuple(cells), self.types[column.name]))
        try:
            batch = Batch(readable, n_rows)
            return self.reader.read(batch, range(len(readable))), refused
        except Id3genError as error:
            problem = f"it answers rows that predict refuses. {error}"
            raise ArtifactFailed(problem) from error

    def _can_read(self, column: Column, cells: Sequence[Any]) -> bool:
        """Return whether `predict` reads all of these cells of a column without an error."""
        fetched = self.database.cells(tuple(cells), self.types[column.name])
        try:
            self.reader.read_column(column, fetched, None)
        except Id3genError:
            return False
        return True

    def _compare(
        self, case: Case, got: Any, refused: dict[str, set[Any]], inputs: Inputs, n: int
    ) -> None:
        """Count one row, which is the `n`th of `inputs` and got the answer `got` from the SQL.

        A row with a bad cell is counted under that cell, and any other goes to the report.
        A cell is bad if it is in `refused`, or if it is unreadable and the SQL gave NULL.
        """
        row, is_answered = case.row, got != self.no_answer
        bad_names = [name for name, cells in refused.items() if row[name] in cells]
        if not is_answered:
            self.unanswered += 1
            bad_names += [
                column.name
                for column in self.model.inputs
                if column.name not in bad_names
                and is_unreadable(column, row[column.name])
            ]
        if bad_names:
            found = self.wrongly_answered if is_answered else self.unreadable
            found.update(f"{name!r} has {text_of(row[name])!r}" for name in bad_names)
            return

        expected = self.expected(case.rule, case.fell_back)
        if not self.report.agrees(expected, got):
            self._note_near_misses(row, inputs, n)
        self.report.compare(case, expected, got)

    def _note_near_misses(self, row: dict[str, Any], inputs: Inputs, n: int) -> None:
        """Count each near miss in a row, which is the `n`th of `inputs`."""
        for name, column in self.model.categories.items():
            # `predict` read the cell as a value's index, or as one past the last if unseen.
            values, index = list(column.spellings), int(inputs[name][n])
            is_known_to_predict = index < len(values)
            if is_known_to_predict and column.read(row[name]) is None:
                cell = f"{name!r} has {text_of(row[name])!r} for {values[index]!r}"
                self.near_misses[cell] += 1

    def conclude(self) -> None:
        """Raise ArtifactFailed for cells that the SQL misreads, or else note those it skips."""
        if self.wrongly_answered:
            raise ArtifactFailed(
                "it answers rows that predict cannot read:"
                f" {_listed(self.wrongly_answered)}. Mend them, or train with --missing"
                " for those that stand for no value."
            )
        if self.near_misses:
            raise ArtifactFailed(
                "SQL compares a category exactly, where predict would tidy its case, width"
                f" or outer spaces: {_listed(self.near_misses)}. Tidy them in the table or"
                " in a view, or make the model from a table that has these spellings."
            )
        if not self.unanswered:
            return
        note = f"The SQL gives no answer for {counted(self.unanswered, 'row')}."
        if self.unreadable:
            note += f" It cannot read these cells: {_listed(self.unreadable)}."
        if not self.report.rows:
            raise ArtifactFailed(note)
        self.report.notes.append(note)


def _is_untidy(column: Column, cell: Any) -> bool:
    """Return whether the cell is other than a plain value or a known spelling."""
    if column.is_numeric:
        return is_unreadable(column, cell)
    return column.read(cell) is None


def _listed(rows_by_cell: Counter[str]) -> str:
    """Return the commonest cells in words, as in `'age' has 'abc' in 3 rows; ...`."""
    commonest = rows_by_cell.most_common(_SHOWN_CELLS)
    shown = [f"{cell} in {counted(rows, 'row')}" for cell, rows in commonest]
    if more := len(rows_by_cell) - len(shown):
        shown.append(f"and {counted(more, 'more such value')}")
    return "; ".join(shown)
