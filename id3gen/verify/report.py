"""What verifying found, when it compared an artifact's answers with the expected ones.

A `Case` is a row with the model's answer. A model's *parts* are its trees, and a *sum* adds
up several. Its *results* are the columns that it predicts.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from id3gen.errors import counted, listed
from id3gen.model.model import Model
from id3gen.verify.trial import Case, Raised

_SHOWN_ROWS = 3
# Libraries differ in the last digits of `exp`. Sums themselves are exact.
_TOLERANCE = 1e-12


@dataclass
class Report:
    """One artifact on one engine."""

    title: str
    model: Model = field(repr=False)
    rows: int = 0
    disagreements: int = 0
    examples: dict[str, str] = field(default_factory=dict)
    """Maps a row to what went wrong, for the first few rows or all from a file of cases."""
    misread: set[str] = field(default_factory=set)
    """The kinds of awkward cell that got a wrong answer."""
    failure: str = ""
    """Why the artifact did not compile or run."""
    not_run: str = ""
    """Why it was not tried."""
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        # `_is_reached` has a flag for each node, with the parts' nodes lying end to end.
        sizes = [len(part.nodes) for part in self.model.parts]
        self._part_starts = np.cumsum([0, *sizes[:-1]])
        self._is_reached = np.zeros(sum(sizes), bool)

    @property
    def leaves(self) -> int:
        """How many leaves the rows reached, in all parts."""
        return int(self._is_reached.sum())

    @property
    def all_leaves(self) -> int:
        return sum(node.column is None for node in self.model.every_node())

    @property
    def passed(self) -> bool:
        has_problem = self.disagreements or self.failure or self.not_run
        return self.rows > 0 and not has_problem

    def compare(
        self, case: Case, expected: Any, got: Any, who: str = "the artifact"
    ) -> None:
        """Count a row, and record it if `who` gave another answer than was expected.

        The leaves that it reaches are marked too, unless it has an awkward (untidy) cell.
        """
        self.rows += 1
        if not case.awkward:
            self._is_reached[self._part_starts + case.leaves] = True
        if self.agrees(expected, got):
            return

        self.disagreements += 1
        if case.awkward:
            self.misread.add(case.awkward)
        is_from_file_of_cases = bool(case.place)
        if is_from_file_of_cases or len(self.examples) < _SHOWN_ROWS:
            text = f"{self._source(case)} gives {_shown(expected)}, and {who} {_shown(got)}"
            if names := self._differing_results(expected, got):
                text += f"; they differ in {listed(names)}"
            self.examples[self._row_name(case)] = text

    def agrees(self, expected: Any, got: Any) -> bool:
        """Return whether an answer is the expected one. An error counts as no answer.

        The answer of a sum may differ in its last digits.
        """
        if got == expected or (expected is None and isinstance(got, Raised)):
            return True
        return self.model.sum is not None and _is_close(expected, got)

    def _row_name(self, case: Case) -> str:
        """Return the row's cells as text, after its row number if it is from a file of cases."""
        if case.place:
            cells = {column.name: case.row[column.name] for column in self.model.inputs}
            return f"{case.place}: {cells!r}"
        return f"row {case.row!r}"

    def _source(self, case: Case) -> str:
        """Return what the expected answer comes from."""
        if case.place:  # It is from a file of cases.
            return "the file"
        if case.rule.source_row:
            return f"row {case.rule.source_row} of the sheet"
        return f"the {self.model.shape}"

    def _differing_results(self, expected: Any, got: Any) -> list[str]:
        """Return the names of the results or outputs that differ, where there are several."""
        expected, got = self._by_name(expected), self._by_name(got)
        if not (isinstance(expected, dict) and isinstance(got, dict)):
            return []
        return [
            str(name)
            for name, value in expected.items()
            if not _is_close(value, got.get(name))
        ]

    def _by_name(self, answer: Any) -> Any:
        """Return a tuple of results as a dict by name, and any other answer as it is."""
        is_record = type(answer) is tuple and len(answer) == len(self.model.results)
        return self.model.named(answer) if is_record else answer

    def __str__(self) -> str:
        return "\n".join(self._lines())

    def _lines(self) -> Iterator[str]:
        title = f"{self.title:<24} "
        if self.not_run:
            yield f"{title}not run: {self.not_run}"
        elif self.failure:
            yield f"{title}{'FAILED' if self.rows else 'FAILED to run'}: {self.failure}"
        else:
            yield (
                f"{title}{'ok' if self.passed else 'FAILED'}: {counted(self.rows, 'row')},"
                f" {self.leaves:,} of {counted(self.all_leaves, 'leaf', 'leaves')},"
                f" {counted(self.disagreements, 'disagreement')}"
            )
        for row, text in self.examples.items():
            yield f"  {row}\n    {text}"
        if self.misread:
            kinds = "; ".join(sorted(self.misread))
            yield f"  These awkward cells get a wrong answer: {kinds}"
        for note in self.notes:
            yield f"  Note: {note}"


def _shown(answer: Any) -> str:
    if isinstance(answer, Raised):
        return f"the error {answer.error}"
    return "no answer" if answer is None else repr(answer)


def _is_close(expected: Any, got: Any) -> bool:
    """Return whether two answers are equal but for the last digits of their floats."""
    if isinstance(expected, float) and isinstance(got, int | float):
        return math.isclose(expected, got, rel_tol=_TOLERANCE, abs_tol=1e-15)
    if isinstance(expected, dict) and isinstance(got, dict):
        same_keys = expected.keys() == got.keys()
        return same_keys and all(_is_close(expected[key], got[key]) for key in got)
    if isinstance(expected, tuple | list) and type(got) is type(expected):
        return len(expected) == len(got) and all(map(_is_close, expected, got))
    return bool(expected == got)


@dataclass(frozen=True)
class Verification:
    """True if every artifact that ran agreed, and every one that was asked for ran."""

    reports: tuple[Report, ...]
    passed: bool

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        return "\n".join(map(str, self.reports))
