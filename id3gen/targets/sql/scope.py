"""What an expression needs around its tests: named values, refusals and notes.

A long value is written once, in a step of a WITH, and the tests call it by its name:

    WITH step_1 AS (SELECT TRIM(price) AS price_text),
         step_2 AS (SELECT *, CAST(price_text AS REAL) AS price_number FROM step_1)
    SELECT CASE WHEN price_number > 9 THEN ... END FROM step_2

A *refusal* is some tests that together find an unreadable row, which then gets NULL.
"""

import re
from dataclasses import dataclass, field

from id3gen.targets.sql.dialect import Dialect
from id3gen.targets.sql.layout import on_one_line
from id3gen.targets.sql.names import unused_name

_LONGEST_INLINE = 90
"""A value of more characters would not fit on a line, and so gets a name."""
_LONGEST_NAME = 50
"""With a prefix, this is within PostgreSQL's 63 bytes."""

Step = dict[str, str]
"""The SQL of each value that one query of the WITH selects, by its name."""


@dataclass
class Scope:
    dialect: Dialect
    taken: list[str] = field(default_factory=list)
    """The names in use."""
    can_have_steps: bool = False
    """Whether the SQL has room for steps."""
    labels: str = ""
    """All the texts that the CASE can give."""
    prefix: str = ""
    """Starts each new name, so that it cannot clash with a table's other columns."""

    steps: list[Step] = field(default_factory=list, init=False)
    """Each step may use the names of those before it."""
    has_scores: bool = field(default=False, init=False)
    """Whether the steps hold a sum's scores, which are too costly to compute twice."""
    refusals: list[tuple[str, ...]] = field(default_factory=list, init=False)
    notes: list[str] = field(default_factory=list, init=False)
    """Sentences for the comment above the SQL."""

    def note(self, text: str) -> None:
        if text and text not in self.notes:
            self.notes.append(text)

    def refuse(self, note: str, *terms: str) -> None:
        """Make the SQL give NULL where all the terms hold, and say why in a note."""
        self.note(note)
        if terms not in self.refusals:
            self.refusals.append(terms)

    def new_name(self, wanted: str) -> str:
        """Make up an unused name that needs no quotes, mark it as taken, and return it.

        `Net fee` becomes `net_fee`, or `net_fee_` if that is taken, after any `prefix`.
        """
        plain = re.sub(r"\W+", "_", wanted.lower(), flags=re.ASCII)
        # A long name keeps its end, where a suffix such as `_text` tells it apart.
        name = self.prefix + plain[-_LONGEST_NAME:]
        if not name[0].isalpha():
            name = "x" + name
        name = unused_name(name, self.taken)
        self.taken.append(name)
        return name

    def named(self, value: str, wanted: str, always: bool = False) -> str:
        """Put the SQL `value` in a step, and return a name for it made from `wanted`.

        SQL that has a name already keeps it. The SQL itself is returned if the scope can
        have no steps, or if it is short and `always` is false.
        """
        is_long = "\n" in value or len(value) > _LONGEST_INLINE
        if not self.can_have_steps or not (always or is_long):
            return on_one_line(value, self.dialect)
        for step in self.steps:
            for name, known in step.items():
                if value in (name, known):
                    return name

        name = self.new_name(wanted)
        self._first_step_for(value)[name] = value
        return name

    def _first_step_for(self, value: str) -> Step:
        """Return the step after the last one whose names the value uses, or a new one."""
        words = set(re.findall(r"\w+", value))
        earliest = 0
        for index, step in enumerate(self.steps):
            if words & step.keys():
                earliest = index + 1
        if earliest == len(self.steps):
            self.steps.append({})
        return self.steps[earliest]

    def add_scores(self, scores: Step) -> None:
        """Add a step that holds the totals of a model which adds up many trees."""
        self.steps.append(scores)
        self.has_scores = True
