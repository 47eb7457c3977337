"""`id3gen evaluate`."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from id3gen.api import load
from id3gen.cli import console, flags, sources
from id3gen.errors import Id3genError, counted
from id3gen.model.cells import number_text
from id3gen.options import Reading
from id3gen.targets.text import wording
from id3gen.targets.text.wording import percent, word

if TYPE_CHECKING:
    from id3gen.score.evaluation import Evaluation


@click.command(cls=flags.Command)
@click.argument("files", nargs=-1, metavar="[MODEL] DATA")
@flags.flag("--json", "as_json", is_flag=True, help="Print the figures as JSON.")
@flags.training
def evaluate(files: tuple[str, ...], as_json: bool, **rest: Any) -> None:
    """Cross-validate on a table, or score a saved model on a test table.

    \b
    Examples:
      id3gen evaluate data.csv
      id3gen evaluate model.json test.csv --json
    """
    from id3gen.score.evaluation import cross_validate
    from id3gen.score.predicting import score

    model = (
        files[0] if len(files) == 2 or (files and sources.is_model(files[0])) else None
    )
    data = files[-1] if len(files) > bool(model) else None
    if len(files) > 2 or (model and not (data or rest["db"])):
        raise Id3genError(
            "evaluate takes DATA to cross-validate on, or MODEL and then DATA."
        )
    with console.progress_bar("Evaluating") as progress:
        if model:
            table, reading = sources.take_data(data, rest), Reading.take(rest)
            sources.refuse_training_flags(model, rest)
            result = score(load(model), table, reading)
        else:
            result = cross_validate(*sources.job_for(data, rest), progress)
    if as_json:
        console.write(json.dumps(result.as_json(), ensure_ascii=False, indent=2) + "\n")
    else:
        console.write("\n".join(_evaluation_lines(result)) + "\n")
    console.note(result.notes)


def _evaluation_lines(result: "Evaluation") -> Iterator[str]:
    rows, trees = counted(result.rows, "row"), len(result.methods)
    leaves = counted(round(result.leaves, 1), "leaf", "leaves")
    if trees > 1:
        methods = ", ".join(f"{m} in {n}" for m, n in Counter(result.methods).items())
        yield f"{trees}-fold cross-validation of {wording.name(result.label)} on {rows}."
        yield f"Method {methods} of {trees} folds, with {leaves} on average."
    else:
        yield f"{wording.name(result.label)} on {rows}, by a {result.methods[0]} tree of {leaves}."
    yield ""
    accuracy, baseline = percent(result.accuracy), percent(result.baseline)
    yield f"Accuracy {accuracy}; the majority baseline is {baseline}."
    yield ""
    scores = [
        [
            word(label),
            number_text(n),
            *("-" if x is None else percent(x) for x in shares),
        ]
        for label, n, *shares in result.per_class
    ]
    yield from console.aligned([["Class", "Rows", "Precision", "Recall"], *scores])
    yield ""
    yield "Confusion matrix: true class down the side, predicted class along the top."
    names = [word(label) for label in result.classes]
    counts = [
        [name, *map(number_text, row)] for name, row in zip(names, result.confusion)
    ]
    yield from console.aligned([["", *names], *counts])
    if result.importance:
        yield ""
        shares = [
            [wording.name(c), percent(share)] for c, share in result.importance.items()
        ]
        yield from console.aligned([["Column", "Importance"], *shares])
