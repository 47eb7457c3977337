"""The trunk: from a user's table and options to a model.

Examples are typed (schema/), and a tree is grown on them (learn/). Written rules are
compiled as they stand (sheets/). From the model, `id3gen.compile` goes on to a target.

An `Intake` is the user's data with the options for reading it, and its `Job` is the typed
table with the settings to learn by. `recorded` notes in a model how it was made.
"""

from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from id3gen.errors import Id3genError
from id3gen.intake import Intake, Job
from id3gen.learn.assemble import Reasons
from id3gen.learn.fit import Fitted
from id3gen.learn.growing import Progress, quietly
from id3gen.learn.retraining import fit_like
from id3gen.learn.statistics import with_own_stats
from id3gen.model.model import Model
from id3gen.recipes import recorded

if TYPE_CHECKING:
    from id3gen.sheets.compiling import Reference


class Trained(NamedTuple):
    model: Model
    reason: str
    """A sentence on the choice of method, or nothing. For a written table, how it is read."""
    notes: tuple[str, ...]
    job: Job | None
    """What it was learned from. A written table is compiled, and has none."""
    split_reasons: Reasons


def train(intake: Intake, progress: Progress = quietly) -> Trained:
    """Compile a written table, or learn from a table of examples."""
    if written_rules := intake.reference:
        return _compile_rules(intake, written_rules)

    job = intake.job()
    fitted = _fit(intake, job, progress)
    model = recorded(fitted.model, intake.options, intake.name, job.table)
    notes = (*fitted.notes, *intake.contradictions(job.table))
    return Trained(model, fitted.reason, notes, job, fitted.split_reasons)


def _compile_rules(intake: Intake, rules: "Reference") -> Trained:
    """Compile a written table of rules, with a `reason` that says how it was read.

    The sheet's `policy` says which row wins where several match, such as the first.
    """
    from id3gen.sheets.compiling import POLICIES, compiled

    sheet = rules.sheet
    model = recorded(compiled(rules), intake.options, intake.name)
    is_asked = intake.options.settings.method == "table"
    reason = f"{'as asked' if is_asked else 'written rules'}; {POLICIES[sheet.policy]}"
    notes = (*sheet.notes, *sheet.readings, *model.recipe.findings)
    return Trained(model, reason, notes, None, {})


def _fit(intake: Intake, job: Job, progress: Progress) -> Fitted:
    """Grow the tree, like the `old` model of --like or pruned on the file of --prune-on.

    If the job's table is a sample of a database's, the leaves are recounted on all rows.
    """
    options, (table, settings) = intake.options, job
    recount = partial(_count_in_database, intake) if table.sampled else None
    if not settings.prune_on:
        return fit_like(options.old, table, settings, progress, recount)

    from id3gen.score.reduced_error import fit_pruned

    if options.old or settings.trees > 1:
        raise Id3genError(
            "--prune-on prunes one new classic tree, so it cannot go with --like"
            " or --trees."
        )
    reading, weighting = options.reading, options.weighting
    return fit_pruned(table, settings, reading, weighting, progress, recount)


def _count_in_database(intake: Intake, model: Model) -> Model:
    """Give a tree that was grown on a sample the counts and answers of all the rows."""
    from id3gen.score.refit import exact_counts

    options = intake.options
    counted = exact_counts(model, intake.data, options.reading, options.weighting)
    return with_own_stats(counted)
