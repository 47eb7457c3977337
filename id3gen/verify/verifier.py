"""Runs artifacts on probe rows, and compares each answer with the interpreter's."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, partial

from id3gen.errors import Id3genError, NotInstalled
from id3gen.model.tree import Model
from id3gen.options import Style
from id3gen.read.database import dialect_of
from id3gen.targets.registry import TARGETS
from id3gen.targets.sql.dialects import DIALECTS, dialect_name
from id3gen.verify import compiled, excel, python, rules, sql
from id3gen.verify.probes import Row, probe_rows
from id3gen.verify.report import Report
from id3gen.verify.sql_text import style_in_header
from id3gen.verify.trial import ArtifactFailed, Subject, Trial

Runner = Callable[[Subject], list[Trial]]

RUNNERS: dict[str, Runner] = {
    "python": python.trials,
    "rules": rules.trials,
    "markdown": rules.trials,
    "javascript": compiled.javascript,
    "java": compiled.java,
    "c": compiled.c,
    "go": compiled.go,
    "excel": excel.trials,
}
RUNNABLE = [name for name in TARGETS if name in RUNNERS or name == "sql"]


class Verifier:
    def __init__(self, model: Model, more_rows: Sequence[Row] = ()) -> None:
        self.model, self._more_rows = model, more_rows

    @cached_property
    def _cases(self) -> list[tuple[Row, int, bool]]:
        return self._traced([*probe_rows(self.model), *self._more_rows])

    def _traced(self, rows: Sequence[Row]) -> list[tuple[Row, int, bool]]:
        return [(row, *self.model.trace(self.model.read_row(row))) for row in rows]

    def check(
        self,
        target: str,
        style: Style,
        text: str | None = None,
        database: str | None = None,
    ) -> list[Report]:
        """A report for each engine. `text` stands in for the generated artifact."""
        if target not in RUNNABLE:
            return [Report(target, not_run="it is for display, and cannot be run")]
        try:
            subject = self._subject(target, style, text, database)
        except Id3genError as refusal:
            return [Report(target, not_run=str(refusal))]
        if target != "sql":
            return [self._run(target, RUNNERS[target], subject)]
        return [
            self._run(
                f"sql on {DIALECTS[e].title}",
                partial(sql.trials, engine_name=e),
                subject,
            )
            for e in _engines(subject)
        ]

    def check_table(
        self, style: Style, text: str | None, database: str, table: str
    ) -> Report:
        from id3gen.verify.live import compare_on_table

        subject = self._subject("sql", style, text, database)
        _engines(subject)  # Refuses a dialect that is not the database's.
        with _reporting(f"sql on the table {table}") as report:
            compare_on_table(subject, table, report)
        return report

    def _subject(
        self, target: str, style: Style, text: str | None, database: str | None
    ) -> Subject:
        if text is not None:
            style = style_in_header(text, style) if target == "sql" else style
            return Subject(self.model, style, text, database, is_file=True)
        if len(style.output) > 1:
            style = replace(style, table=style.table or "probes")
        return Subject(
            self.model, style, TARGETS[target].render(self.model, style), database
        )

    def _run(self, title: str, runner: Runner, subject: Subject) -> Report:
        with _reporting(title) as report:
            for trial in runner(subject):
                cases = [case for case in self._cases if trial.accepts(case[0])]
                cases += self._traced(trial.more_rows)
                report.notes = [trial.note] if trial.note else []
                answers = trial.run([row for row, _, _ in cases]) if cases else []
                if len(answers) != len(cases):
                    raise ArtifactFailed(
                        f"it answered {len(answers)} of {len(cases)} rows"
                    )
                for (row, leaf, fell_back), got in zip(cases, answers):
                    expected = trial.expected(self.model.rules[leaf], fell_back)
                    report.compare(row, leaf, expected, got)
            if not report.rows:
                report.not_run = "it can hold none of the probe rows"
        return report


@contextmanager
def _reporting(title: str) -> Iterator[Report]:
    report = Report(title)
    try:
        yield report
    except NotInstalled as absent:
        report.not_run = str(absent)
    except ArtifactFailed as failure:
        report.failure = str(failure) or "it gave no reason"


def _engines(subject: Subject) -> list[str]:
    dialect = subject.style.dialect and dialect_name(subject.style.dialect)
    if subject.database is None:
        return [dialect] if dialect else ["sqlite", "duckdb"]
    engine = dialect_of(subject.database)
    if dialect not in (None, engine):
        raise Id3genError(f"The SQL is for --dialect {dialect}, but --db is {engine}.")
    return [engine]
