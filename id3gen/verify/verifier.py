"""Runs artifacts on probe rows, and compares each answer with the model's."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial

from id3gen.databases.urls import dialect_of
from id3gen.errors import (
    ArtifactFailed,
    Id3genError,
    NotInstalled,
    counted,
)
from id3gen.files import PathLike, read_text
from id3gen.model.model import Model
from id3gen.options import Reading, Style
from id3gen.sheets.compiling import Reference
from id3gen.sources import Data
from id3gen.targets import code, registry
from id3gen.targets.registry import TARGETS
from id3gen.targets.sql.dialects import DIALECTS, dialect_name
from id3gen.verify import compiled, excel, pmml, rules, sql
from id3gen.verify.probes import edit_rows, new_texts, probe_rows, with_new_columns
from id3gen.verify.report import Report, Verification
from id3gen.verify.sheet import check_sheet
from id3gen.verify.tables import check_cases
from id3gen.verify.trial import (
    Case,
    Raised,
    Row,
    Subject,
    Trial,
    cases_of,
)

Runner = Callable[[Subject], list[Trial]]

RUNNERS: dict[str, Runner] = {
    **compiled.RUNNERS,
    "rules": rules.trials,
    "markdown": rules.trials,
    "excel": excel.trials,
    "pmml": pmml.trials,
}
RUNNABLE = [name for name in TARGETS if name in RUNNERS or name == "sql"]


class Verifier:
    def __init__(
        self, model: Model, data: Sequence[Case] = (), adds_probes: bool = True
    ) -> None:
        """`data` are a table's rows, which may have more columns than the model."""
        self.model, self._data, self._adds_probes = model, data, adds_probes

    @cached_property
    def _probes(self) -> list[Case]:
        return cases_of(self.model, probe_rows(self.model))

    def check(
        self,
        target: str,
        style: Style,
        text: str | None = None,
        database: str | None = None,
    ) -> list[Report]:
        """A report for each engine. `text` stands in for the generated artifact."""
        if target not in RUNNABLE:
            return [Report(target, self.model, not_run="it is not a program")]
        try:
            subject = self._subject(target, style, text, database)
        except Id3genError as refusal:
            return [Report(target, self.model, not_run=str(refusal))]
        cases = [*(self._probes if self._adds_probes else ()), *self._data]
        if subject.is_file and self._adds_probes:
            subject, rows = self._for_edits(target, subject)
            cases += cases_of(self.model, rows)
        inputs = [column.name for column in subject.model.inputs]
        cases = [c._replace(row={n: c.row.get(n) for n in inputs}) for c in cases]
        if target != "sql":
            return [self._run(target, RUNNERS[target], subject, cases)]
        runners = {
            f"sql on {DIALECTS[engine].title}": partial(sql.trials, engine_name=engine)
            for engine in _engines(subject)
        }
        return [self._run(*runner, subject, cases) for runner in runners.items()]

    def check_table(
        self, style: Style, text: str | None, database: str, table: str
    ) -> Report:
        subject = self._subject("sql", style, text, database)
        _engines(subject)  # Refuses a dialect that is not the database's.
        with _reporting(f"sql on the table {table}", self.model) as report:
            sql.compare_on_table(subject, table, report)
        return report

    def _subject(
        self, target: str, style: Style, text: str | None, database: str | None
    ) -> Subject:
        if text is not None:
            style = sql.style_in_header(text, style) if target == "sql" else style
            return Subject(self.model, style, text, database, is_file=True)
        if target == "sql" and database is None:
            style = replace(style, dialect=style.dialect or self.model.dialect)
        if len(style.output) > 1:
            style = replace(style, table=style.table or "probes")
        text = TARGETS[target].render(self.model, style)
        return Subject(self.model, style, text, database)

    def _for_edits(self, target: str, subject: Subject) -> tuple[Subject, list[Row]]:
        model, fresh = self.model, ""
        with suppress(Id3genError):
            fresh = TARGETS[target].render(model, subject.style)
        texts = new_texts(subject.text, fresh)
        # Only code can look for a column and carry on without it.
        if TARGETS[target] in code.TARGETS:
            named = list(self._data[0].row) if self._data else []
            model = with_new_columns(model, [*named, *texts])
        tested = {column.name for column in self.model.columns}
        rows = edit_rows(model, subject.text, texts, tested)
        return subject._replace(model=model), rows

    def _run(
        self, title: str, runner: Runner, subject: Subject, cases: list[Case]
    ) -> Report:
        with _reporting(title, subject.model) as report:
            refusals: list[str] = []
            for trial in runner(subject):
                held = [case for case in cases if trial.accepts(case.row)]
                if self._adds_probes:
                    held += cases_of(subject.model, trial.more_rows)
                report.notes = [trial.note] if trial.note else []
                for case, got in _answered(trial, held):
                    expected = trial.expected(case.rule, case.fell_back)
                    if case.is_raw and isinstance(got, Raised) and expected is not None:
                        refusals.append(got.error)
                    elif not case.place and trial.refuses(case.row):
                        report.compare(case, None, got)
                    else:
                        report.compare(case, expected, got)
            if refusals:
                report.notes.append(
                    f"It fails loudly on {counted(len(refusals), 'row')} as the table writes"
                    f" them: {refusals[0][:200]}"
                )
            if not report.rows:
                report.not_run = "it can hold none of the rows"
        return report


def _answered(trial: Trial, cases: list[Case]) -> list[tuple[Case, object]]:
    try:
        answers = trial.run([case.row for case in cases]) if cases else []
    except (ArtifactFailed, Id3genError) as failure:
        # One raw cell can stop a whole query, and that is allowed if the probes pass.
        raw = [case for case in cases if case.is_raw]
        if not raw or isinstance(failure, NotInstalled):
            raise
        probes = [case for case in cases if not case.is_raw]
        return [*_answered(trial, probes), *((c, Raised(str(failure))) for c in raw)]
    if len(answers) != len(cases):
        raise ArtifactFailed(f"it answered {len(answers)} of {len(cases)} rows")
    return list(zip(cases, answers))


@contextmanager
def _reporting(title: str, model: Model) -> Iterator[Report]:
    report = Report(title, model)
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


@dataclass(frozen=True)
class Plan:
    styles: dict[str, Style]
    is_asked: bool
    """Whether the user named the targets, so that one which cannot run is a failure."""
    text: str | None
    url: str | None
    table: str | None
    cases: Data | None

    def run(
        self,
        model: Model,
        data: Sequence[Case] = (),
        reading: Reading | None = None,
        show: Callable[[Report], None] = lambda report: None,
        sheet: Reference | None = None,
    ) -> Verification:
        """`reading` is for the file of cases, and `sheet` is a written model's own."""
        reports = []
        if sheet:
            reports.append(check_sheet(model, sheet, probe_rows(model)))
        if self.cases is not None:
            report, data = check_cases(model, self.cases, reading or Reading())
            reports.append(report)
        for report in reports:
            show(report)
        passed = all(report.passed for report in reports)
        verifier = Verifier(model, data, adds_probes=self.cases is None)
        for target, style in self.styles.items():
            if target == "sql" and self.url and self.table:
                found = [verifier.check_table(style, self.text, self.url, self.table)]
            else:
                found = verifier.check(target, style, self.text, self.url)
            for report in found:
                show(report)
            ran = [report.passed for report in found if not report.not_run]
            passed &= all(ran) and bool(ran or not self.is_asked)
            reports += found
        return Verification(tuple(reports), passed)


def plan(
    targets: Sequence[str],
    style: Style,
    artifact: PathLike | None,
    url: str | None,
    table: str | None,
    cases: Data | None,
) -> Plan:
    """Check the request, before any time is spent on training."""
    if table and cases is not None:
        raise Id3genError("--table and --cases each give the rows. Give only one.")
    if table and not url:
        raise Id3genError("--table names a table of a database, so it needs --db URL.")
    if artifact and not targets:
        targets = tuple(filter(None, [registry.target_of_file(str(artifact))]))
    if artifact and len(targets) != 1:
        raise Id3genError(f"Say what {artifact} is, with one --target.")
    asked = targets or (("sql",) if url or style.dialect else ())
    if url and "sql" not in asked:
        raise Id3genError("--db is where the SQL runs, so it goes with --target sql.")
    styles = registry.styles_for(asked or RUNNABLE, style)
    if url and not style.dialect:
        styles["sql"] = replace(styles["sql"], dialect=dialect_of(url))
    text = read_text(artifact) if artifact else None
    return Plan(styles, bool(asked), text, url, table, cases)
