"""`id3gen refit`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from id3gen.cli import console, flags, reports, sources
from id3gen.errors import counted
from id3gen.model import storage
from id3gen.options import Reading, Renaming, Scoring, Weighting
from id3gen.targets.text.words import name

if TYPE_CHECKING:
    from id3gen.score.refit import Refit

_MOST_CHANGES = 20


@click.command(cls=flags.Command)
@click.argument("model")
@click.argument("data", required=False)
@flags.output("Where to save the new model, which may be MODEL. Default: only report.")
@flags.flag("--label", metavar="COL", help="The label, for a booster's own file.")
@flags.flag(
    "--update-answers",
    is_flag=True,
    help="Give each rule the answer that its rows favour.",
)
@flags.as_json
@flags.of(Renaming, Weighting, Reading, flags.DatabaseFlags)
def refit(
    model: str,
    data: str | None,
    path: str | None,
    update_answers: bool,
    as_json: bool,
    **rest: Any,
) -> None:
    """Recount a model on other rows, keeping its splits and rule numbers.

    \b
    Example:
      id3gen refit model.json this-year.csv -o new.json
    """
    from id3gen.score.refit import refit

    console.protect_inputs(path, data, sources.database_file(rest))
    table = sources.take_data(data, rest)
    scoring = Scoring.take(rest)
    with console.progress_bar("Counting"):
        tree = sources.loaded(model, rest)
        result = refit(tree, table, scoring, update_answers)
        if path:
            console.write(storage.dumps(result.model), path)

    report = reports.json_lines(result.as_json()) if as_json else _lines(result)
    if path == "-":  # The model has gone to standard output.
        console.tell(report)
    else:
        reports.write_lines(report)
    console.note(result.notes)
    if not path:
        console.note(["Nothing was saved; -o FILE does that."])


def _lines(result: "Refit") -> Iterator[str]:
    """Yield the report: the rows counted, and the answers that they would change."""
    model, summary = result.model, result.summary
    rows = counted(model.n_rows, "row")
    yield f"Recounted the rules for {name(model.label)} on {rows}."
    yield from summary[:_MOST_CHANGES]
    yield from reports.more(len(summary) - _MOST_CHANGES, "changes")
    if model.sum:  # It adds up the points of several trees.
        yield "A sum keeps its points."
    elif not result.changes:
        yield "These rows would change no answer."
    elif not result.is_updated:
        yield "Every answer is kept; --update-answers changes them."
