"""What verifying one artifact on one engine found."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from id3gen.verify.rows import Row
from id3gen.verify.trial import Raised

_SHOWN = 3


class Disagreement(NamedTuple):
    row: Row
    expected: Any
    got: Any


@dataclass
class Report:
    title: str
    rows: int = 0
    leaves: set[int] = field(default_factory=set)
    """The leaves that the rows reached."""
    disagreements: int = 0
    examples: list[Disagreement] = field(default_factory=list)
    failure: str = ""
    """Why the artifact did not compile or run."""
    not_run: str = ""
    """Why it was not tried."""
    notes: list[str] = field(default_factory=list)

    @property
    def passed(self) -> bool:
        return self.rows > 0 and not (
            self.disagreements or self.failure or self.not_run
        )

    def compare(self, row: Row, leaf: int, expected: Any, got: Any) -> None:
        self.rows += 1
        self.leaves.add(leaf)
        if not _agrees(expected, got):
            self.disagreements += 1
            if len(self.examples) < _SHOWN:
                self.examples.append(Disagreement(row, expected, got))


def _agrees(expected: Any, got: Any) -> bool:
    if expected is None:
        return got is None or isinstance(got, Raised)
    return bool(got == expected)
