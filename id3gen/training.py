"""From a user's data and flags to a table, and to what they should know of its tree."""

from typing import Any, NamedTuple

from id3gen.errors import listed
from id3gen.learn.fit import fit
from id3gen.learn.grow import Progress
from id3gen.model.tree import Model
from id3gen.options import Reading, Roles, Settings, Weighting, refuse_leftovers
from id3gen.read.opening import Data, open_source
from id3gen.schema.infer import read_table
from id3gen.schema.table import Table


class Job(NamedTuple):
    table: Table
    settings: Settings


class Trained(NamedTuple):
    model: Model
    reason: str
    """Why its method was used."""
    notes: tuple[str, ...]


def prepare(data: Data, flags: dict[str, Any]) -> Job:
    flags = dict(flags)
    reading, roles = Reading.take(flags), Roles.take(flags)
    settings = Settings.take(flags)
    weighting = Weighting.take(flags)
    refuse_leftovers(flags)
    with open_source(data, reading) as source:
        return Job(read_table(source, reading, roles, weighting), settings)


def run(job: Job, progress: Progress = lambda done: None) -> Trained:
    model, reason = fit(job.table, job.settings, progress)
    notes = job.table.notes
    predicted = {rule.label for rule in model.rules.values()}
    if len(model.classes) == 1:
        notes += (
            f"Every row has the same {model.label!r}; --label chooses another column.",
        )
    elif never := [label for label in model.classes if label not in predicted]:
        hint = _hint(job.settings)
        notes += (f"The tree never predicts {listed(never)}{hint}.",)
    return Trained(model, reason, notes)


def _hint(settings: Settings) -> str:
    limits = ("max_leaves", "max_depth", "min_leaf", "min_gain")
    flags = [f"a looser {Settings.flag(n)}" for n in limits if getattr(settings, n)]
    flags += [] if settings.balance else ["--balance"]
    return f"; {' or '.join(flags)} may change that" if flags else ""
