"""One way to run an artifact on rows, and the rows with what the model says of each.

An *artifact* is generated SQL, code or rules. A model's *parts* are its trees or its lists
of rules. It has one, unless it is a *sum*, which adds up what its parts give into
*scores*. A `Rule` is what a leaf reports, and its `label` is the answer.
"""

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
from id3gen.lower.routing import Inputs, coded, fell_back, leaves_in
from id3gen.model.model import Model, Rule
from id3gen.options import Style

# Building a thousand trees takes some compilers many minutes.
_TIMEOUT_SECONDS = 1800
_SHOWN_OUTPUT = 1500

Row = dict[str, Any]

NO_RULE = Rule(0, None, 0, (), (), None, False, 0)
"""What the model says of a row that it has no answer for."""


class Subject(NamedTuple):
    """An artifact, with the model and the flags that it should follow."""

    model: Model
    style: Style
    text: str
    database: str | None = None
    is_file: bool = False
    """Whether the text is a user's file, and not fresh from the compiler."""

    def find(self, pattern: str, what: str) -> str:
        """Return a pattern's first group in the text, or raise an error that names `what`."""
        if match := re.search(pattern, self.text, re.MULTILINE):
            return match[1]
        raise ArtifactFailed(f"found no {what} in it")


class Raised(NamedTuple):
    """Stands for the answer on a row where the artifact raised an error."""

    error: str


@dataclass(frozen=True)
class Trial:
    """How to run an artifact in one way, such as on a table of one set of types."""

    run: Callable[[Sequence[Row]], Sequence[Any]]
    """Returns the artifact's answer for each row."""
    accepts: Callable[[Row], bool] = lambda row: True
    """Whether the artifact must answer a row of plain cells."""
    expected: Callable[[Rule, bool], Any] = lambda rule, fell_back: rule.label
    """What `run` should return for a row that the model gives this rule."""
    more_rows: Sequence[Row] = ()
    """Probes that only this kind of artifact needs."""
    note: str = ""
    holds: Callable[[Row], bool] | None = None
    """Whether a row with an untidy cell can be passed in. If None, `accepts` decides."""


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
            timeout=_TIMEOUT_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired as error:
        raise ArtifactFailed(f"{Path(command[0]).name} did not finish") from error
    if done.returncode:
        output = (done.stderr + done.stdout).decode(errors="replace")
        raise ArtifactFailed(output[:_SHOWN_OUTPUT].strip())
    return done.stdout.decode(errors="replace")


class Case(NamedTuple):
    """A row, and what the model says of it."""

    row: Row
    rule: Rule
    """A sum has no rules, so its answer comes in one numbered 0."""
    leaves: Array
    """The leaf that it reaches in each part."""
    fell_back: bool = False
    is_raw: bool = False
    """Whether its cells are as a table wrote them, so that an artifact may refuse them."""
    place: str = ""
    """Where it is in a file of cases, if it is from one."""
    awkward: str = ""
    """Which column has an awkward cell, and of what kind. An artifact may refuse it."""
    if_unseen: "Case | None" = None
    """What the model says if a plain `=` takes that cell for an unseen value."""


def cases_of(model: Model, rows: Sequence[Row]) -> list[Case]:
    """Return each row with the model's answer. They are worked out together, for speed."""
    values = [model.read_row(row) for row in rows]
    inputs = {  # Each column's array of floats, or of its categories' indexes.
        column.name: coded(column, (row[column.name] for row in values))
        for column in model.columns
    }
    return routed(model, rows, inputs)


def routed(model: Model, rows: Sequence[Row], inputs: Inputs) -> list[Case]:
    """Return each row with the model's answer. `inputs` has their values by column name."""
    # `leaves` is [row, part], in the smallest integer type that holds any node's index.
    leaf_type = np.min_scalar_type(max(len(part.nodes) for part in model.parts))
    leaves = np.empty((len(rows), len(model.parts)), leaf_type)
    for index, part in enumerate(model.parts):
        leaves[:, index] = leaves_in(part, inputs, len(rows))

    if model.sum:
        return list(map(Case, rows, _rules_of_sum(model, leaves), leaves))
    rules = [model.rules[leaf] for leaf in leaves[:, 0].tolist()]  # There is one part.
    # A row falls back if a split on its way finds a missing or an unseen value.
    took_fallback = fell_back(model, inputs, len(rows)).tolist()
    return list(map(Case, rows, rules, leaves, took_fallback))


def _rules_of_sum(model: Model, leaves: Array) -> Iterator[Rule]:
    """Yield each row's answer as a rule numbered 0, given its leaves [row, part]."""
    total = model.sum
    assert total is not None
    # `totals` is [row, score], and `part.score` is the index of the score that it adds to.
    totals = np.tile(np.array(total.base, float), (len(leaves), 1))
    for index, part in enumerate(model.parts):
        # A leaf with no answer becomes NaN, which makes its row's score NaN too.
        amounts = np.array([node.answer for node in part.nodes], float)
        totals[:, part.score] += amounts.take(leaves[:, index])

    for scores in (totals / total.divisor).tolist():
        if any(map(math.isnan, scores)):
            yield NO_RULE
        elif model.classes:
            winner, probabilities = total.winner(scores), total.probabilities(scores)
            yield NO_RULE._replace(
                label=model.classes[winner],
                probabilities=probabilities,
                confidence=probabilities[winner],
            )
        else:
            yield NO_RULE._replace(label=total.amount(scores))
