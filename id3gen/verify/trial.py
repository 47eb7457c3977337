"""One way to run an artifact on rows, and the rows with what the model says of each."""

import math
import os
import re
import subprocess
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from id3gen.arrays import Array
from id3gen.errors import ArtifactFailed
from id3gen.model.model import Model, Rule
from id3gen.options import Style
from id3gen.schema.routing import Inputs, coded, fell_back, leaves_in, outcomes_of

_SECONDS = 1800

Row = dict[str, Any]


class Subject(NamedTuple):
    """An artifact, with the model and the flags that it should follow."""

    model: Model
    style: Style
    text: str
    database: str | None = None
    is_file: bool = False
    """Whether the text is a user's file, and not fresh from the compiler."""

    def find(self, pattern: str, what: str) -> str:
        """The first group of a pattern in the artifact's text."""
        if found := re.search(pattern, self.text, re.MULTILINE):
            return found[1]
        raise ArtifactFailed(f"found no {what} in it")


class Raised(NamedTuple):
    """Stands for the answer on a row where the artifact raised an error."""

    error: str


@dataclass(frozen=True)
class Trial:
    run: Callable[[Sequence[Row]], Sequence[Any]]
    """The artifact's answer for each row."""
    accepts: Callable[[Row], bool] = lambda row: True
    """Whether the language or table can hold the row at all."""
    expected: Callable[[Rule, bool], Any] = lambda rule, fell_back: rule.label
    more_rows: Sequence[Row] = ()
    """Probes that only this kind of artifact needs."""
    note: str = ""
    refuses: Callable[[Row], bool] = lambda row: False
    """Whether it must raise an error for the row, whatever the model's answer."""


def execute(
    command: Sequence[str],
    folder: Path,
    given: str = "",
    environment: Mapping[str, str] | None = None,
) -> str:
    """Run a program to its end, and return what it printed."""
    try:
        done = subprocess.run(
            command,
            input=given.encode(),
            cwd=folder,
            env={**os.environ, **(environment or {})},
            capture_output=True,
            timeout=_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired as error:
        raise ArtifactFailed(f"{Path(command[0]).name} did not finish") from error
    if done.returncode:
        raise ArtifactFailed(
            (done.stderr + done.stdout).decode(errors="replace")[:1500].strip()
        )
    return done.stdout.decode(errors="replace")


_NO_RULE = Rule(0, None, 0, (), (), None, False, 0)


class Case(NamedTuple):
    row: Row
    rule: Rule
    """What the model says. A sum has no rules, so its answer comes in one numbered 0."""
    leaves: Array
    """The leaf that it reaches in each part."""
    fell_back: bool = False
    is_raw: bool = False
    """Whether its cells are as a table wrote them, so that an artifact may refuse them."""
    place: str = ""
    """Where it is in a file of cases, if it is from one."""


def cases_of(model: Model, rows: Sequence[Row]) -> list[Case]:
    """Cells are read one by one, but routed together, since a model may be large."""
    values = [model.read_row(row) for row in rows]
    inputs = {c.name: coded(c, (own[c.name] for own in values)) for c in model.columns}
    return routed(model, rows, inputs)


def routed(model: Model, rows: Sequence[Row], inputs: Inputs) -> list[Case]:
    kind = np.min_scalar_type(max(len(part.nodes) for part in model.parts))
    leaves = np.empty((len(rows), len(model.parts)), kind)
    for place, part in enumerate(model.parts):
        leaves[:, place] = leaves_in(part, inputs, len(rows))
    if model.sum:
        return list(map(Case, rows, _added(model, inputs, len(rows)), leaves))
    rules = (model.rules[leaf] for leaf in leaves[:, 0].tolist())
    took = fell_back(model, inputs, len(rows)).tolist()
    return list(map(Case, rows, rules, leaves, took))


def _added(model: Model, inputs: Inputs, n_rows: int) -> Iterator[Rule]:
    total = model.sum
    assert total is not None
    for scores in outcomes_of(model, inputs, n_rows).tolist():
        if math.isnan(scores[0]):
            yield _NO_RULE
        elif model.classes:
            place, chances = total.winner(scores), total.probabilities(scores)
            rule = _NO_RULE._replace(label=model.classes[place], probabilities=chances)
            yield rule._replace(confidence=chances[place])
        else:
            yield _NO_RULE._replace(label=total.amount(scores))
