"""`id3gen gains`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from id3gen.cli import console, flags, sources
from id3gen.errors import counted
from id3gen.lower.paths import paths
from id3gen.model.cells import number_text
from id3gen.model.tree import Model
from id3gen.targets.text import wording
from id3gen.targets.text.wording import word

if TYPE_CHECKING:
    from id3gen.score.gains import Working


@click.command(cls=flags.Command)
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
    assert node.stats
    counts = ", ".join(
        f"{word(label)}: {number_text(n)}"
        for label, n in zip(model.classes, node.stats.sums)
        if n
    )
    rows = counted(node.stats.rows, "row")
    yield f"{place}: {rows} ({counts}), entropy {working.entropy:.9f}"
    table = []
    for column, gain, charge, ratio, threshold in working.candidates:
        cut = "" if threshold is None else f" <= {number_text(threshold)}"
        ratios = (
            []
            if model.method == "classic"
            else [f"charge {charge:.6f}", f"ratio {ratio:.6f}"]
        )
        mark = "<- chosen" if node.column and node.column.name == column else ""
        table.append([wording.name(column) + cut, f"gain {gain:.9f}", *ratios, mark])
    yield from console.aligned(table, indent="  ")
