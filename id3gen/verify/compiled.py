"""Runs an artifact in its language's toolchain, through a harness."""

import re
import struct
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, datetime
from functools import cached_property, partial
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from id3gen.errors import Id3genError, NotInstalled, find_program
from id3gen.model.categories import Boolean
from id3gen.model.cells import text_of
from id3gen.model.column import BLANK, Column
from id3gen.model.dates import Date
from id3gen.model.model import Rule
from id3gen.model.numbers import Number
from id3gen.model.objectives import results_in
from id3gen.targets.code import LANGUAGES, templates_of
from id3gen.targets.code.context import names_for
from id3gen.targets.code.language import Harness, Language
from id3gen.targets.code.program import Program, program_for
from id3gen.targets.code.signature import Answers
from id3gen.verify import python
from id3gen.verify.trial import Raised, Row, Subject, Trial, execute


def typed(column: Column, cell: Any) -> Any:
    """The cell as a typed caller would give it. Markers are left for the artifact."""
    if isinstance(column, Boolean):
        word = column.read(cell)
        return column.cell_for(word) if word else None
    if isinstance(column, Number):
        return replace(column, missing=column.missing_words).read(cell)
    if isinstance(column, Date):
        is_kept = isinstance(cell, date) and not column.zone
        return cell if is_kept else column.cell_for(column.read(cell))
    return text_of(cell) or None


def as_text(column: Column, cell: Any) -> Any:
    """A date as text, where a harness's own type would lend it a time or a zone."""
    if isinstance(column, Date) and isinstance(cell, date):
        is_bare = column.has_times and not isinstance(cell, datetime)
        return cell.isoformat() if is_bare or column.zone else cell
    return cell


def lacks_time(column: Column, cell: Any) -> bool:
    """Whether the cell is a bare date, in a column whose hour is tested."""
    if not (isinstance(column, Date) and column.has_times):
        return False
    with suppress(Id3genError):
        return isinstance(day := column.read(cell), float) and day.is_integer()
    return False


def encoded(cell: Any) -> str:
    if cell is None:
        return "n"
    if isinstance(cell, bool):
        return f"b{cell:d}"
    if isinstance(cell, int) and abs(cell) <= 2**53:
        return f"i{cell}"
    if isinstance(cell, float):
        return "f" + struct.pack(">d", cell).hex()
    if isinstance(cell, datetime):
        return "t" + cell.isoformat()[: len("2024-01-31T23:59:59")]
    if isinstance(cell, date):
        return f"d{cell}"
    return "s" + text_of(cell).encode().hex()


def decoded(field: str) -> Any:
    kind, text = field[:1], field[1:]
    if field == "n":
        return None
    if kind == "n":
        return int(text) if text.lstrip("-").isdigit() else float(text)
    if kind == "b":
        return text.lower() in ("1", "true")
    if kind not in ("s", "e"):
        raise ValueError(field)
    text = bytes.fromhex(text).decode(errors="replace")
    return text if kind == "s" else Raised(text)


@dataclass
class Artifact:
    """What a harness needs to know of the code that it calls."""

    language: Language
    harness: Harness
    subject: Subject

    @cached_property
    def name(self) -> str:
        return self.subject.find(self.harness.entry, "function or class to call")

    @cached_property
    def explainer(self) -> str:
        return self._found(self.harness.explainer)

    @property
    def qualified_name(self) -> str:
        package = self._found(r"^(?:package|namespace) ([\w.]+)")
        return f"{package}.{self.name}".lstrip(".")

    @cached_property
    def program(self) -> Program:
        model, explain = self.subject.model, bool(self.explainer)
        return program_for(self.language, model, self.name, explain)

    @cached_property
    def columns(self) -> Sequence[Column]:
        """The cells that are sent. A typed record has no room for any that it ignores."""
        if self.language.is_typed:
            return [column.source for column in self.program.columns]
        return self.subject.model.inputs

    @cached_property
    def answers(self) -> Answers:
        names = names_for(self.language, self.name)
        return Answers(self.language, self.subject.model, names)

    @property
    def has_hours(self) -> bool:
        return any(c.kind == "hour" for c in self.program.inputs.values())

    @property
    def outputs(self) -> dict[str, str]:
        """Each expression to print of an `answer` and its `found` explanation, by type."""

        def results(answer: str) -> dict[str, str]:
            return {
                answer
                + f".{f.variable}"
                * self.answers.is_record: (
                    "float" if f.is_optional and f.holds == "int" else f.holds
                )
                for f in self.answers.fields
            }

        outputs = results("answer")
        for field in self.answers.explanation.fields if self.explainer else ():
            member = f"found.{field.variable}"
            if field.holds == "list":
                places = range(len(self.subject.model.classes))
                outputs |= {f"{member}[{place}]": "float" for place in places}
            else:
                outputs |= {member: field.holds} if field.holds else results(member)
        return outputs

    def _found(self, pattern: str) -> str:
        found = re.search(pattern, self.subject.text, re.MULTILINE)
        return found[1] if found else ""

    def accepts(self, row: Row) -> bool:
        """A typed boolean cannot hold a word that is neither true, false nor missing."""
        if self.language.dates == "timestamps" and any(
            lacks_time(column, row[column.name]) for column in self.columns
        ):
            return False
        return not self.language.is_typed or all(
            column.read(row[column.name]) is not None
            for column in self.subject.model.inputs
            if isinstance(column, Boolean) and BLANK in column.spellings
        )

    def line(self, row: Row) -> str | Raised:
        cells = [row[column.name] for column in self.columns]
        try:
            if self.language.is_typed:
                cells = list(map(typed, self.columns, cells))
            if self.language.dates == "text":
                cells = list(map(as_text, self.columns, cells))
        except Id3genError as error:
            return Raised(f"its caller cannot read the cell: {error}")
        return "".join(f" {encoded(cell)}" for cell in cells)

    def answer(self, line: str) -> Any:
        try:
            fields = list(map(decoded, line.strip().split(" ")))
        except ValueError:
            return Raised(f"it printed {line[:80]!r}")
        if len(fields) == 1:
            return fields[0]
        return self._rounded(fields)

    def expected(self, rule: Rule, fell_back: bool) -> Any:
        if rule.label is None or not self.explainer:
            return rule.label
        answer = results_in(rule.label)
        number = [rule.number] * (not self.subject.model.sum)
        sheet_row = [rule.source_row] * self.answers.has_sheet_rows
        return self._rounded(
            [*answer, *number, *answer, *sheet_row, *rule.probabilities]
        )

    def _rounded(self, fields: list[Any]) -> tuple[Any, ...]:
        """R reads a long decimal to within its last digit, which is no fault in a chance."""
        if self.subject.model.sum or not self.subject.model.classes:
            return tuple(fields)
        return tuple(round(f, 12) if isinstance(f, float) else f for f in fields)


def trials(language: Language, harness: Harness, subject: Subject) -> list[Trial]:
    artifact, toolchain = Artifact(language, harness, subject), installed(harness)

    def run(rows: Sequence[Row]) -> list[Any]:
        return run_together([(artifact, rows)], toolchain)[0]

    refuses = python.near_miss_test(subject.model, artifact.program, language.is_typed)
    return [Trial(run, artifact.accepts, artifact.expected, refuses=refuses)]


def installed(harness: Harness) -> str:
    for toolchain in harness.toolchains:
        with suppress(NotInstalled):
            find_program(toolchain.split()[0])
            return toolchain
    return harness.toolchains[0]


def run_together(
    jobs: Sequence[tuple[Artifact, Sequence[Row]]], toolchain: str
) -> list[list[Any]]:
    """The answers of several artifacts of one language, from one build."""
    artifacts = [artifact for artifact, _ in jobs]
    language, harness = artifacts[0].language, artifacts[0].harness
    file = partial(harness.file.format, ending=language.endings[0])
    sources = {
        file(name=a.name, number=number): harness.prepare(a.subject.text)
        for number, a in enumerate(artifacts)
    }
    render = templates_of(language.name).render
    around = {
        name[:-3]: render(f"{language.name}/{name}", {"artifacts": artifacts})
        for entry in (files("id3gen.templates") / language.name).iterdir()
        if (name := entry.name).startswith("harness.")
    }
    lines = [[artifact.line(row) for row in rows] for artifact, rows in jobs]
    given = "".join(
        f"{number}{line}\n"
        for number, own in enumerate(lines)
        for line in own
        if isinstance(line, str)
    )
    with TemporaryDirectory(prefix="id3gen-") as scratch:
        folder = Path(scratch)
        for name, text in (sources | around).items():
            (folder / name).write_bytes(text.encode())
        for command in toolchain.format(files=" ".join(sources)).split("&&"):
            program, *arguments = command.split()
            # Windows looks for a relative program in the caller's folder.
            path = (
                str(folder / program)
                if program.endswith(".exe")
                else find_program(program)
            )
            printed = execute([path, *arguments], folder, given, harness.environment)
    answers = iter(printed.splitlines())
    return [
        [a.answer(next(answers, "")) if isinstance(line, str) else line for line in own]
        for a, own in zip(artifacts, lines)
    ]


RUNNERS: dict[str, Callable[[Subject], list[Trial]]] = {
    name: (
        partial(trials, language, language.harness)
        if language.harness
        else python.trials
    )
    for name, language in LANGUAGES.items()
}
