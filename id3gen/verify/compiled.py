"""Runs an artifact in its language's toolchain, through a harness.

The harness is a small program from the language's template folder. It reads a row from
each line of its input, and prints a line of answers. A line starts with the number of the
artifact to call, since tests build many at once. Each value is a letter and its digits:

    n   missing          b1   true            s476f6c64   the text "Gold", in UTF-8
    i12   an integer     f3ff8...   a float's bits        d2024-01-31, t2024-01-31T23:59:59

In an answer, a number is `n` and its digits, and an error is `e` and its text in UTF-8.

A `Rule` is the model's leaf for a row, and its `label` is the answer. An artifact's
*explainer* is its optional second function, which also returns the rule and the chances.
"""

import math
import re
import struct
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import date, datetime
from functools import partial
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from id3gen.errors import Id3genError, NotInstalled, find_program
from id3gen.model.cells import text_of
from id3gen.model.column import Column
from id3gen.model.dates import Date
from id3gen.model.model import Rule
from id3gen.model.objectives import results_in
from id3gen.targets.code import LANGUAGES, templates_of
from id3gen.targets.code.answers import has_sheet_rows
from id3gen.targets.code.language import Harness, Language
from id3gen.verify import python
from id3gen.verify.calling import Caller
from id3gen.verify.trial import Raised, Row, Subject, Trial, execute


class _Probability(float):
    """A float that also equals its neighbours, since R may misread a last digit."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, int | float) and math.isclose(
            self, other, rel_tol=1e-15
        )

    __hash__ = float.__hash__


class Artifact:
    """What a harness needs to know of the code that it calls."""

    def __init__(self, language: Language, harness: Harness, subject: Subject) -> None:
        self.harness = harness
        self.text = subject.text
        self.name = subject.find(harness.entry, "function or class to call")
        self.explainer = self._first_group(harness.explainer)
        self.caller = Caller(language, subject, self.name, bool(self.explainer))
        self.plan = self.caller.plan
        self.program = self.plan.program
        self.columns = self.caller.columns
        self._has_sheet_rows = has_sheet_rows(subject.model)

    @property
    def qualified_name(self) -> str:
        package = self._first_group(r"^(?:package|namespace) ([\w.]+)")
        return f"{package}.{self.name}" if package else self.name

    @property
    def outputs(self) -> dict[str, str]:
        """Map each expression that the harness prints to its type: `found.rule` to `int`.

        The harness keeps the answer in its variable `answer`, and the explanation in `found`.
        """
        outputs = self._answer_outputs("answer")
        if not self.explainer:
            return outputs
        for field in self.plan.explanation.fields:
            member = f"found.{field.variable}"
            if field.name == "prediction":
                outputs |= self._answer_outputs(member)
            elif field.name == "probabilities":
                indexes = range(len(self.plan.model.classes))
                outputs |= {f"{member}[{index}]": "float" for index in indexes}
            else:
                outputs[member] = field.kind
        return outputs

    def _answer_outputs(self, variable: str) -> dict[str, str]:
        """Map each expression that prints the answer in a harness's variable to its type.

        For `answer`, a lone value gives `{"answer": "int"}`, and a record of several gives
        `{"answer.fee": "float", "answer.days": "int"}`.
        """
        answer = self.plan.answer
        outputs = {}
        for field in answer.fields:
            member = f".{field.variable}" if answer.is_record else ""
            # C holds an integer that may be blank in a double.
            is_float = field.is_optional and field.kind == "int"
            outputs[variable + member] = "float" if is_float else field.kind
        return outputs

    def _first_group(self, pattern: str) -> str:
        """Return the first group of a pattern in the code, or "" if it does not match."""
        match = re.search(pattern, self.text, re.MULTILINE)
        return match[1] if match else ""

    def line(self, row: Row) -> str | Raised:
        """Return the row as the harness reads it, or the error if a cell cannot be typed."""
        try:
            cells = self.caller.cells(row)
        except Id3genError as error:
            return Raised(f"its caller cannot read the cell: {error}")
        values = [cells[column.name] for column in self.columns]
        if self.plan.language.dates == "text":
            values = list(map(_as_text_if_ambiguous, self.columns, values))
        return "".join(f" {_encoded(value)}" for value in values)

    def expected(self, rule: Rule, fell_back: bool) -> Any:
        """Return what the harness should print for a row with this rule, once decoded.

        That is the outputs, and then the fields of the explanation if the code has one.
        """
        if rule.label is None:
            return None
        values: list[Any] = []
        for output in self.plan.answer.outputs:
            value: Any = output.value_for(rule)
            values.append(_Probability(value) if output.is_probability else value)
        if self.explainer and self.plan.model.sum:
            values += [rule.label, rule.confidence, *rule.probabilities]
        elif self.explainer:
            values += [rule.number, *results_in(rule.label)]
            if self._has_sheet_rows:
                values.append(rule.source_row)
            values += map(_Probability, rule.probabilities)
        return values[0] if len(values) == 1 else tuple(values)


def _as_text_if_ambiguous(column: Column, cell: Any) -> Any:
    """Return a date cell as ISO text, if a harness's date type would change its meaning.

    That type would give a bare date the hour 0, or a local time the machine's zone.
    """
    if not (isinstance(column, Date) and isinstance(cell, date)):
        return cell
    lacks_time = column.has_times and not isinstance(cell, datetime)
    return cell.isoformat() if lacks_time or column.zone else cell


def _encoded(cell: Any) -> str:
    """Return a cell as the letter and digits that this module's docstring lists."""
    if cell is None:
        return "n"
    if isinstance(cell, bool):
        return f"b{cell:d}"
    if isinstance(cell, int) and abs(cell) <= 2**53:
        return f"i{cell}"
    if isinstance(cell, float):
        return "f" + struct.pack(">d", cell).hex()
    if isinstance(cell, datetime):
        return "t" + cell.replace(tzinfo=None).isoformat(timespec="seconds")
    if isinstance(cell, date):
        return f"d{cell}"
    return "s" + text_of(cell).encode().hex()


def _decoded_line(line: str) -> Any:
    """Return the one value on a line of answers, or a tuple of several."""
    try:
        values = tuple(map(_decoded, line.strip().split(" ")))
    except ValueError:
        return Raised(f"it printed {line[:80]!r}")
    return values[0] if len(values) == 1 else values


def _decoded(field: str) -> Any:
    """Return the value of one field of an answer, such as 12 for `n12` or None for `n`."""
    letter, digits = field[:1], field[1:]
    match letter:
        case "n" if not digits:
            return None
        case "n":
            return int(digits) if digits.lstrip("-").isdigit() else float(digits)
        case "b":
            return digits.lower() in ("1", "true")
        case "s":
            return bytes.fromhex(digits).decode(errors="replace")
        case "e":
            return Raised(bytes.fromhex(digits).decode(errors="replace"))
    raise ValueError(field)


def trials(language: Language, harness: Harness, subject: Subject) -> list[Trial]:
    """Return the one trial of a compiled artifact, which builds it and runs it on rows."""
    artifact = Artifact(language, harness, subject)
    caller = artifact.caller

    def run(rows: Sequence[Row]) -> list[Any]:
        return run_together([(artifact, rows)], installed(harness))[0]

    return [Trial(run, caller.accepts, artifact.expected, holds=caller.holds)]


def installed(harness: Harness) -> str:
    """Return the harness's first toolchain whose program is installed, or else its first."""
    for toolchain in harness.toolchains:
        with suppress(NotInstalled):
            find_program(toolchain.split()[0])
            return toolchain
    return harness.toolchains[0]


def run_together(
    jobs: Sequence[tuple[Artifact, Sequence[Row]]], toolchain: str
) -> list[list[Any]]:
    """Build several artifacts of one language at once, and return answers as [job][row]."""
    lines_by_job = [[artifact.line(row) for row in rows] for artifact, rows in jobs]
    # A row that cannot be passed has an error in place of its line, and is not sent.
    given = "".join(
        f"{number}{line}\n"
        for number, lines in enumerate(lines_by_job)
        for line in lines
        if not isinstance(line, Raised)
    )
    artifacts = [artifact for artifact, _ in jobs]
    printed = iter(_build_and_run(artifacts, toolchain, given).splitlines())
    return [
        [
            line if isinstance(line, Raised) else _decoded_line(next(printed, ""))
            for line in lines
        ]
        for lines in lines_by_job
    ]


def _build_and_run(artifacts: list[Artifact], toolchain: str, given: str) -> str:
    """Run the toolchain in a new folder, and return what its last command printed.

    A toolchain is commands joined by `&&`, with `{files}` for the artifacts' files. Each
    command gets `given` as its standard input.
    """
    language, harness = artifacts[0].plan.language, artifacts[0].harness
    sources = {}
    for number, artifact in enumerate(artifacts):
        ending = language.endings[0]
        name = harness.file.format(name=artifact.name, number=number, ending=ending)
        sources[name] = harness.prepare(artifact.text)

    with TemporaryDirectory(prefix="id3gen-") as scratch:
        folder = Path(scratch)
        for name, text in (sources | _harness_files(language, artifacts)).items():
            (folder / name).write_bytes(text.encode())
        for command in toolchain.format(files=" ".join(sources)).split("&&"):
            program, *arguments = command.split()
            # Windows looks for a relative program in the caller's folder.
            is_built = program.endswith(".exe")
            path = str(folder / program) if is_built else find_program(program)
            printed = execute([path, *arguments], folder, given, harness.environment)
    return printed


def _harness_files(language: Language, artifacts: list[Artifact]) -> dict[str, str]:
    """Return the name and the text of each file of the harness."""
    templates = templates_of(language.name)
    return {
        template.name.removesuffix(".j2"): templates.render(
            f"{language.name}/{template.name}", {"artifacts": artifacts}
        )
        for template in (files("id3gen.templates") / language.name).iterdir()
        if template.name.startswith("harness.")
    }


RUNNERS: dict[str, Callable[[Subject], list[Trial]]] = {
    name: partial(trials, each, each.harness) if each.harness else python.trials
    for name, each in LANGUAGES.items()
}
