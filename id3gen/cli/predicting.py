"""`id3gen predict`."""

import sys
from contextlib import nullcontext
from typing import Any

import click

from id3gen.cli import console, flags, sources
from id3gen.errors import Id3genError
from id3gen.options import Predicting, Reading


@click.command(cls=flags.Command)
@click.argument("model")
@click.argument("data")
@flags.output()
@flags.flag(
    "--explain", is_flag=True, help="Add each row's rule, and how far to trust it."
)
@flags.of(Predicting, Reading, most_used=("output", "rename"))
def predict(
    model: str, data: str, path: str | None, explain: bool, **rest: Any
) -> None:
    """Print a table as CSV, with a prediction added to each row.

    \b
    Examples:
      id3gen predict model.json new.csv --explain -o scored.csv
      id3gen predict model.json new.csv --output probability:yes
    """
    from id3gen.score.explaining import Additions
    from id3gen.score.scan import Request
    from id3gen.score.scored_csv import write_predictions

    if path and path.lower().endswith((".xlsx", ".parquet", ".gz")):
        raise Id3genError(
            f"predict writes plain CSV, so {path} would mislead. End it in .csv."
        )
    console.protect_inputs(path, model, data)
    predicting, reading = Predicting.take(rest), Reading.take(rest)

    # Rows that scroll by on a terminal show progress, and a bar would run through them.
    is_file = path not in (None, "-")
    shows_rows = not is_file and sys.stdout.isatty()
    waiting = nullcontext() if shows_rows else console.progress_bar("Predicting")
    with waiting, console.destination(path) as file:
        tree = sources.loaded(model, rest)
        request = Request([tree], reading, rename=predicting.rename)
        additions = Additions(tree, predicting.output, explain)
        notes = write_predictions(request, additions, data, file, is_file)
    console.note(notes)
