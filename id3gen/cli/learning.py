"""`id3gen train`, `id3gen evaluate` and `id3gen gains`."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from id3gen.api import load
from id3gen.cli import console, flags, sources
from id3gen.errors import Id3genError, counted
from id3gen.lower.paths import paths
from id3gen.model import storage
from id3gen.model.tree import Model
from id3gen.options import Reading, take_flags
from id3gen.targets import literals
from id3gen.targets.text import wording
from id3gen.targets.text.wording import percent, word

if TYPE_CHECKING:
    from id3gen.score.evaluation import Evaluation
    from id3gen.score.gains import Working


@click.command()
@click.argument("data", required=False)
@click.option(
    "-o", "path", metavar="FILE", help="Where to write. Default: standard output."
)
@flags.training
def train(data: str | None, path: str | None, **rest: Any) -> None:
    """Train a tree and save it as JSON.

    \b
    Example:
      id3gen train data.csv --label churn -o model.json
    """
    console.protect_inputs(path, data, sources.database_file(rest))
    model, _, summary = sources.trained(data, rest)
    console.write(storage.dumps(model), path)
    console.tell(summary)


@click.command()
@click.argument("files", nargs=-1, metavar="[MODEL] DATA")
@click.option("--json", "as_json", is_flag=True, help="Print the figures as JSON.")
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
            table, reading = sources.take_data(data, rest), take_flags(Reading, rest)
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
            literals.number(n),
            *("-" if x is None else percent(x) for x in shares),
        ]
        for label, n, *shares in result.per_class
    ]
    yield from console.aligned([["Class", "Rows", "Precision", "Recall"], *scores])
    yield ""
    yield "Confusion matrix: true class down the side, predicted class along the top."
    names = [word(label) for label in result.classes]
    counts = [
        [name, *map(literals.number, row)] for name, row in zip(names, result.confusion)
    ]
    yield from console.aligned([["", *names], *counts])
    if result.importance:
        yield ""
        shares = [
            [wording.name(c), percent(share)] for c, share in result.importance.items()
        ]
        yield from console.aligned([["Column", "Importance"], *shares])


@click.command()
@click.argument("data", required=False)
@flags.training
def gains(data: str | None, **rest: Any) -> None:
    """Show the entropy and each column's information gain, at every split.

    \b
    Example:
      id3gen gains loan.csv
    """
    from id3gen.score.gains import workings

    model, job, summary = sources.trained(data, rest)
    places = [wording.conditions(path.values()) or "root" for path in paths(model)]
    sections = (
        "\n".join(_working_lines(model, working, places[working.node])) + "\n"
        for working in workings(model, *job)
    )
    console.write("\n".join(sections))
    console.tell(summary)


def _working_lines(model: Model, working: "Working", place: str) -> Iterator[str]:
    node = model.nodes[working.node]
    counts = ", ".join(
        f"{word(label)}: {literals.number(n)}"
        for label, n in zip(model.classes, node.counts)
        if n
    )
    rows = counted(sum(node.counts), "row")
    yield f"{place}: {rows} ({counts}), entropy {working.entropy:.9f}"
    table = []
    for column, gain, charge, ratio, threshold in working.candidates:
        cut = "" if threshold is None else f" <= {literals.number(threshold)}"
        ratios = (
            []
            if model.method == "classic"
            else [f"charge {charge:.6f}", f"ratio {ratio:.6f}"]
        )
        mark = "<- chosen" if node.column and node.column.name == column else ""
        table.append([wording.name(column) + cut, f"gain {gain:.9f}", *ratios, mark])
    yield from console.aligned(table, indent="  ")
