"""`id3gen refit`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from id3gen.api import load
from id3gen.cli import console, flags, scores, sources
from id3gen.errors import counted, listed
from id3gen.model import storage
from id3gen.options import Reading, Weighting
from id3gen.targets.text.wording import name, word

if TYPE_CHECKING:
    from id3gen.score.refit import Refit


@click.command(cls=flags.Command)
@click.argument("model")
@click.argument("data", required=False)
@flags.output("Where to save the new model, which may be MODEL. Default: only report.")
@flags.flag(
    "--update-answers",
    is_flag=True,
    help="Give each rule the answer that its rows favour.",
)
@flags.as_json
@flags.of(Weighting, Reading, flags.Database)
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
    from id3gen.score.counting import unwarned
    from id3gen.score.refit import refit

    console.protect_inputs(path, data, sources.database_file(rest))
    tree, table = load(model), sources.take_data(data, rest)
    options = Reading.take(rest), Weighting.take(rest)
    with console.progress_bar("Counting"), unwarned():
        result = refit(tree, table, *options, update_answers)
    report = scores.text(result.as_json() if as_json else _lines(result))
    if path:
        console.write(storage.dumps(result.model), path)
    if path == "-":
        console.tell(report.splitlines())
    else:
        console.write(report)
    console.note(
        [*result.notes, *["Nothing was saved; -o FILE does that."] * (not path)]
    )


def _lines(result: "Refit") -> Iterator[str]:
    model, changes, unreached = result.model, result.changes, result.unreached
    yield f"Recounted the rules for {name(model.label)} on {counted(model.n_rows, 'row')}."
    if unreached:
        yield f"No row reaches rule{'s' * (len(unreached) > 1)} {listed(unreached, 20)}."
    if not changes:
        yield "These rows would change no answer."
        return
    answers = counted(len(changes), "answer")
    if result.is_updated:
        yield f"Changed {answers}:"
    else:
        yield f"These rows would change {answers}. --update-answers does that."
    rows = [
        [str(rule), scores.amount(rows), word(answer), word(favoured)]
        for rule, answer, favoured, rows in changes
    ]
    yield ""
    yield from scores.table(["Rule", "Rows", "From", "To"], rows, "changes", 20)
