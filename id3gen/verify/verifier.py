"""Runs artifacts on probe rows, and compares each answer with the model's.

A *target* is a form of output, such as `java`. An *artifact* is what it generates, under
the flags in a `Style`. A *subject* is an artifact's text with its model and flags. A *trial*
is one way to run it, and a *runner* is a function that returns a subject's trials.

A *case* is a row with its *rule*, which is the leaf that it reaches and the model's answer.
*Probes* are tidy rows that try each test of the model. An *awkward* case has one untidy
cell, such as `" GOLD"`, and a *raw* case is a row as a user's table wrote it. An artifact
may fail on those two, but must not give a wrong answer.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial

from id3gen.databases.urls import dialect_of
from id3gen.errors import ArtifactFailed, Id3genError, NotInstalled, counted
from id3gen.files import PathLike, read_text
from id3gen.model.model import Model
from id3gen.options import Reading, Style
from id3gen.sheets.compiling import Reference
from id3gen.sources import Data
from id3gen.targets import code, registry
from id3gen.targets.registry import TARGETS
from id3gen.targets.sql.dialects import DIALECTS, dialect_name
from id3gen.verify import compiled, excel, pmml, rules, sql
from id3gen.verify.awkward_rows import awkward_cases
from id3gen.verify.edits import edit_rows, new_texts, with_new_columns
from id3gen.verify.probes import probe_rows
from id3gen.verify.report import Report, Verification
from id3gen.verify.sheet import check_sheet
from id3gen.verify.sql_files import style_in_header
from id3gen.verify.sql_table import compare_on_table
from id3gen.verify.tables import check_cases
from id3gen.verify.trial import NO_RULE, Case, Raised, Row, Subject, Trial, cases_of

Runner = Callable[[Subject], list[Trial]]

RUNNERS: dict[str, Runner] = {
    **compiled.RUNNERS,
    "rules": rules.trials,
    "markdown": rules.trials,
    "excel": excel.trials,
    "pmml": pmml.trials,
}
RUNNABLE = [name for name in TARGETS if name in RUNNERS or name == "sql"]

# A person reads the cells for these, so there is no reader to try awkward ones on.
_READ_BY_PEOPLE = ("rules", "markdown")
# These compare a category with a plain `=`, so to them a near miss is an unseen value.
_COMPARE_PLAINLY = ("sql", "excel", "pmml")
_SHOWN_ERROR = 200


class Verifier:
    """Checks any number of one model's artifacts, on the same rows."""

    def __init__(
        self,
        model: Model,
        data: Sequence[Case] = (),
        adds_probes: bool = True,
        adds_awkward_cells: bool = True,
    ) -> None:
        """`data` are a table's rows, which may have more columns than the model."""
        self.model = model
        self._data = data
        self._adds_probes = adds_probes
        self._adds_awkward_cells = adds_probes and adds_awkward_cells

    @cached_property
    def probes(self) -> list[Case]:
        return cases_of(self.model, probe_rows(self.model))

    @cached_property
    def _awkward_cases(self) -> list[Case]:
        return awkward_cases(self.model, self.probes)

    def check(
        self,
        target: str,
        style: Style,
        text: str | None = None,
        database: str | None = None,
    ) -> list[Report]:
        """Return a report for each engine. `text` is a user's file to run as the artifact."""
        if target not in RUNNABLE:
            return [Report(target, self.model, not_run="it is not a program")]
        try:
            subject = self._subject(target, style, text, database)
        except Id3genError as refusal:
            return [Report(target, self.model, not_run=str(refusal))]

        cases = [*self.probes, *self._data] if self._adds_probes else [*self._data]
        if subject.is_file and self._adds_probes:
            subject, rows = self._with_rows_for_edits(target, subject)
            cases += cases_of(self.model, rows)
        if self._adds_awkward_cells and target not in _READ_BY_PEOPLE:
            cases += self._awkward_cases
        cases = _with_just_the_inputs(cases, subject.model)

        return [
            self._report(title, runner, subject, cases, target in _COMPARE_PLAINLY)
            for title, runner in _runners(target, subject).items()
        ]

    def check_table(
        self, style: Style, text: str | None, database: str, table: str
    ) -> Report:
        """Return how the SQL does on the rows of a database's own table."""
        subject = self._subject("sql", style, text, database)
        _engines(subject)  # This refuses a dialect that is not the database's.
        with _reporting(f"sql on the table {table}", self.model) as report:
            compare_on_table(subject, table, report)
        return report

    def _subject(
        self, target: str, style: Style, text: str | None, database: str | None
    ) -> Subject:
        """Return what to check: the user's `text` if there is one, or else a fresh artifact."""
        if text is not None:
            if target == "sql":
                style = style_in_header(text, style)
            return Subject(self.model, style, text, database, is_file=True)

        if target == "sql" and database is None:
            style = replace(style, dialect=style.dialect or self.model.dialect)
        if target == "sql" and len(style.output) > 1:
            # Several outputs need a whole SELECT, and so the name of some table.
            style = replace(style, table=style.table or "probes")
        text = TARGETS[target].render(self.model, style)
        return Subject(self.model, style, text, database)

    def _with_rows_for_edits(
        self, target: str, subject: Subject
    ) -> tuple[Subject, list[Row]]:
        """Return the subject, and rows that try what a user may have added to its file.

        Additions are found by comparing the file with a fresh artifact. For code, the returned
        subject's model gains any further columns that those additions might read.
        """
        model, fresh = self.model, ""
        with suppress(Id3genError):
            fresh = TARGETS[target].render(model, subject.style)
        texts = new_texts(subject.text, fresh)

        # Only code can look for a column and carry on without it.
        if TARGETS[target] in code.TARGETS:
            table_columns = list(self._data[0].row) if self._data else []
            model = with_new_columns(model, [*table_columns, *texts])
        tested = {column.name for column in self.model.columns}
        rows = edit_rows(model, subject.text, texts, tested)
        return subject._replace(model=model), rows

    def _report(
        self,
        title: str,
        runner: Runner,
        subject: Subject,
        cases: list[Case],
        compares_plainly: bool,
    ) -> Report:
        """Run each of the runner's trials on the cases that it can take, and report on all.

        A raw row on which the artifact fails is only noted, and is no disagreement.
        """
        with _reporting(title, subject.model) as report:
            raw_errors: list[str] = []
            for trial in runner(subject):
                report.notes = [trial.note] if trial.note else []
                given = [case for case in cases if _can_take(trial, case)]
                if self._adds_probes:
                    given += cases_of(subject.model, trial.more_rows)

                for case, got in _answered(trial, given):
                    is_answerable = case.rule.label is not None
                    if case.is_raw and is_answerable and isinstance(got, Raised):
                        raw_errors.append(got.error)
                        continue
                    allowed = _allowed_answers(trial, case, compares_plainly)
                    agreeing = (each for each in allowed if report.agrees(each, got))
                    # If no allowed answer agrees, the report shows the model's own.
                    expected = next(agreeing, allowed[0])
                    report.compare(case, expected, got)

            if raw_errors:
                report.notes.append(
                    f"It fails loudly on {counted(len(raw_errors), 'row')} as the table"
                    f" writes them: {raw_errors[0][:_SHOWN_ERROR]}"
                )
            if not report.rows:
                report.not_run = "it can hold none of the rows"
        return report


def _with_just_the_inputs(cases: list[Case], model: Model) -> list[Case]:
    """Return the cases with just the model's inputs in each row, and None for any absent."""
    names = [column.name for column in model.inputs]
    trimmed = []
    for case in cases:
        if list(case.row) != names:
            case = case._replace(row={name: case.row.get(name) for name in names})
        trimmed.append(case)
    return trimmed


def _runners(target: str, subject: Subject) -> dict[str, Runner]:
    """Return a runner for each engine that the artifact is for, by its report's title."""
    if target != "sql":
        return {target: RUNNERS[target]}
    return {
        f"sql on {DIALECTS[engine].title}": partial(sql.trials, engine_name=engine)
        for engine in _engines(subject)
    }


def _engines(subject: Subject) -> list[str]:
    """Return the names of the databases to run the SQL on.

    That is the one of --db, or else the one whose dialect the SQL is written in. SQL in no
    dialect runs on SQLite and DuckDB. A dialect has the same name as its engine.
    """
    dialect = subject.style.dialect and dialect_name(subject.style.dialect)
    if subject.database is None:
        return [dialect] if dialect else ["sqlite", "duckdb"]
    engine = dialect_of(subject.database)
    if dialect not in (None, engine):
        raise Id3genError(f"The SQL is for --dialect {dialect}, but --db is {engine}.")
    return [engine]


def _can_take(trial: Trial, case: Case) -> bool:
    """Return whether to try a case, which needs the trial to `accept` its row.

    An awkward row may fail, so it is enough that the trial's types can `hold` it.
    """
    if case.awkward and trial.holds:
        return trial.holds(case.row)
    return trial.accepts(case.row)


def _allowed_answers(trial: Trial, case: Case, compares_plainly: bool) -> list[object]:
    """Return the model's answer, and then any other that an awkward cell allows.

    None stands for an error, as it does for a row that the model has no answer for.
    """
    allowed = [trial.expected(case.rule, case.fell_back)]
    if case.awkward:
        allowed += [None, trial.expected(NO_RULE, False)]  # An error, or no answer.

    # A plain `=` takes `GOLD` for an unseen value, and not for `Gold`. Other targets may
    # do so only where both readings reach the same rule.
    unseen = case.if_unseen
    if unseen and (compares_plainly or unseen.rule == case.rule):
        allowed.append(trial.expected(unseen.rule, unseen.fell_back))
    return allowed


def _answered(trial: Trial, cases: list[Case]) -> list[tuple[Case, object]]:
    """Return each case with the artifact's answer.

    One bad cell can stop a whole query. If that happens, the rows that must be answered
    are run again alone, and then each kind of row that may be refused.
    """
    try:
        return _answered_together(trial, cases)
    except (ArtifactFailed, Id3genError) as failure:
        may_fail = any(case.is_raw or case.awkward for case in cases)
        if isinstance(failure, NotInstalled) or not may_fail:
            raise

    required = []
    by_kind: defaultdict[str, list[Case]] = defaultdict(list)
    for case in cases:
        if case.is_raw or case.awkward:
            by_kind[case.awkward].append(case)  # Raw cases share the kind "".
        else:
            required.append(case)

    answered = _answered_together(trial, required)
    for alike in by_kind.values():
        try:
            answered += _answered_together(trial, alike)
        except (ArtifactFailed, Id3genError) as failure:
            answered += [(case, Raised(str(failure))) for case in alike]
    return answered


def _answered_together(trial: Trial, cases: list[Case]) -> list[tuple[Case, object]]:
    """Return each case with the artifact's answer, from one run on all of their rows."""
    answers = trial.run([case.row for case in cases]) if cases else []
    if len(answers) != len(cases):
        raise ArtifactFailed(f"it answered {len(answers)} of {len(cases)} rows")
    return list(zip(cases, answers))


@contextmanager
def _reporting(title: str, model: Model) -> Iterator[Report]:
    """Yield a new report, and record in it why the artifact did not run, if it does not."""
    report = Report(title, model)
    try:
        yield report
    except NotInstalled as absent:
        report.not_run = str(absent)
    except ArtifactFailed as failure:
        report.failure = str(failure) or "it gave no reason"


@dataclass(frozen=True)
class VerificationPlan:
    """What a user has asked to verify."""

    styles: dict[str, Style]
    """The flags of each target."""
    is_asked: bool
    """Whether the user named the targets, so that one which cannot run is a failure."""
    text: str | None
    """A user's file, which stands in for the one target's artifact."""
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
        library_file: bytes | None = None,
        waiting: Callable[[str], AbstractContextManager[object]] = nullcontext,
    ) -> Verification:
        """Check the model against its source, and then each artifact against the model.

        `reading` is for the file of cases. `sheet` or `library_file` is what the model was
        made from. Each check runs within `waiting(title)`, and `show` gets its report.
        """
        reports = []
        with waiting("Checking the model"):
            if self.cases is None:
                verifier = Verifier(model, data)
            else:
                report, data = check_cases(model, self.cases, reading or Reading())
                reports.append(report)
                verifier = Verifier(model, data, adds_probes=False)
            if sheet:
                rows = [case.row for case in verifier.probes]
                reports.insert(0, check_sheet(model, sheet, rows))
            if library_file:
                from id3gen.verify.library import check_library  # It loads pandas.

                reports.insert(0, check_library(model, library_file))
        for report in reports:
            show(report)
        passed = all(report.passed or report.not_run for report in reports)

        for target, style in self.styles.items():
            with waiting(f"Verifying {target}"):
                on_engines = self._check(verifier, target, style)
            for report in on_engines:
                show(report)
            reports += on_engines
            passed = passed and self._is_passed(on_engines)
        return Verification(tuple(reports), passed)

    def _check(self, verifier: Verifier, target: str, style: Style) -> list[Report]:
        if target == "sql" and self.url and self.table:
            return [verifier.check_table(style, self.text, self.url, self.table)]
        return verifier.check(target, style, self.text, self.url)

    def _is_passed(self, reports: list[Report]) -> bool:
        """Return whether a target passes. If it never ran, it fails only if asked for."""
        ran = [report for report in reports if not report.not_run]
        return all(report.passed for report in ran) if ran else not self.is_asked


def plan(
    targets: Sequence[str],
    style: Style,
    artifact: PathLike | None,
    url: str | None,
    table: str | None,
    cases: Data | None,
) -> VerificationPlan:
    """Check a request and return its plan, before any time is spent on training.

    With no `targets`, they follow from the file's ending or the database, or are all.
    """
    if table and cases is not None:
        raise Id3genError("--table and --cases each give the rows. Give only one.")
    if table and not url:
        raise Id3genError("--table names a table of a database, so it needs --db URL.")

    if artifact and not targets:
        target = registry.target_of_file(str(artifact))
        targets = [target] if target else []
    if artifact and len(targets) != 1:
        raise Id3genError(f"Say what {artifact} is, with one --target.")
    if not targets and (url or style.dialect):
        targets = ["sql"]
    if url and "sql" not in targets:
        raise Id3genError("--db is where the SQL runs, so it goes with --target sql.")

    styles = registry.styles_for(targets or RUNNABLE, style)
    if url and not style.dialect:
        styles["sql"] = replace(styles["sql"], dialect=dialect_of(url))
    text = read_text(artifact) if artifact else None
    return VerificationPlan(styles, bool(targets), text, url, table, cases)
