"""`id3gen gains`, which prints the working that `score/gains.py` finds.

A node's *working* is its impurity and each split that was tried there, as a textbook
shows them. Its *location* is the conditions that lead to it, in words, or "root". Its
`stats` have its rows and the `sums` of their labels, and `measure` names the impurity,
such as "entropy". `word` writes a value, in quotes if need be.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from id3gen.cli import console, flags, sources
from id3gen.errors import Id3genError, counted
from id3gen.lower.paths import paths
from id3gen.model.cells import number_text
from id3gen.model.column import Interval
from id3gen.model.conditions import Condition
from id3gen.model.model import Model
from id3gen.model.objectives import Amounts
from id3gen.model.parts import Stats
from id3gen.options import Reading, Weighting
from id3gen.targets.text import words
from id3gen.targets.text.wording import Phrasing
from id3gen.targets.text.words import word

if TYPE_CHECKING:
    from id3gen.score.gains import TriedSplit, Working
    from id3gen.score.reduced_error import Pruning

# A classic split has a branch for each value. This many show how its gain comes about.
_MOST_BRANCHES_SHOWN = 12


@click.command(cls=flags.Command)
@click.argument("data", required=False)
@flags.training
def gains(data: str | None, **rest: Any) -> None:
    """Show the entropy and each column's information gain, at every split.

    \b
    Examples:
      id3gen gains loan.csv
      id3gen gains loan.csv --criterion gini
    """
    from id3gen.score.gains import workings
    from id3gen.score.reduced_error import prune

    # The working starts from the whole tree, and the pruning follows it.
    held_out = rest.pop("prune_on")
    if held_out:
        rest["method"] = rest["method"] or "classic"
    trained = sources.train(data, rest)
    model, job = trained.model, trained.job
    # The job is the table and the settings that the model was learned from.
    if job is None:
        raise Id3genError("A written table is compiled as it stands, with no gains.")
    model.require("gains", "tree")

    phrasing = Phrasing.of(model)
    locations = [phrasing.conditions(path.values()) or "root" for path in paths(model)]
    sections = [
        "\n".join(_working_lines(model, working, locations[working.node])) + "\n"
        for working in workings(model, job.table, job.settings, trained.split_reasons)
    ]
    if held_out:
        options = Reading.take(rest), Weighting.take(rest)
        pruning = prune(model, replace(job.settings, prune_on=held_out), *options)
        sections.append("\n".join(_pruning_lines(pruning, held_out, locations)) + "\n")
        trained = trained._replace(notes=(*trained.notes, *pruning.notes))
    console.write("\n".join(sections))
    console.tell(sources.summary(trained))


def _working_lines(model: Model, working: "Working", location: str) -> Iterator[str]:
    """Yield a node's heading, and then each split that was tried, above its branches."""
    node, measure = model.nodes[working.node], working.measure
    assert node.stats
    yield _heading(model, location, node.stats, measure, working.impurity)

    table = [_table_row(split, working) for split in working.splits]
    for line, split in zip(console.aligned(table, "  "), working.splits):
        yield line
        for name, stats, impurity in split.branches[:_MOST_BRANCHES_SHOWN]:
            yield f"    {_heading(model, name, stats, measure, impurity)}"
        if more := split.branches[_MOST_BRANCHES_SHOWN:]:
            yield f"    and {counted(len(more), 'more branch', 'more branches')}"
    if working.reason:
        yield f"  This split was chosen because {working.reason}."


def _table_row(split: "TriedSplit", working: "Working") -> list[str]:
    """Return a split's cells, such as ["outlook", "gain 0.246749820", "<- chosen"]."""
    figures = [f"{name} {value:.9f}" for name, value in split.figures.items()]
    # A split with fewer figures than the first is padded, so that the marks line up.
    blanks = [""] * (len(working.splits[0].figures) - len(figures))
    marks = ["chosen"] if split.is_chosen else []
    if split.is_best and sum(other.is_best for other in working.splits) > 1:
        marks.append("tie")
    elif split.is_best and working.reason:  # Another split was chosen, for that reason.
        marks.append("highest")
    # The table aligns its last column to the right, so the marks are padded.
    mark = f"<- {', '.join(marks):<11}" if marks else ""
    return [_test_text(split), *figures, *blanks, mark]


def _pruning_lines(
    pruning: "Pruning", name: str, locations: list[str]
) -> Iterator[str]:
    """Yield the working of --prune-on, whose table is called `name`.

    Each step compares how many rows a split gets right with how many a leaf would.
    """

    def accuracy(right: float) -> str:
        return f"{right / pruning.rows:.1%}"

    right = pruning.right_before
    yield (
        f"Pruning on {name}: the whole tree gets {number_text(right)} of"
        f" {counted(pruning.rows, 'row')} right ({accuracy(right)})."
    )
    for step in pruning.steps:
        change = step.right_as_leaf - step.right_as_split
        if step.is_pruned:
            verdict = "pruned" if change else "pruned, tie"
        else:
            verdict = "kept" if change < 0 else "kept, as --first asks"
        yield f"  {locations[step.node]}: {counted(step.rows, 'row')}"
        yield (
            f"    the split gets {number_text(step.right_as_split)} right, and the leaf"
            f" {word(step.answer)} gets {number_text(step.right_as_leaf)}:"
            f" {accuracy(right)} to {accuracy(right + change)}  <- {verdict}"
        )
        if step.is_pruned:
            right += change
    leaves = counted(pruning.model.n_leaves, "leaf", "leaves")
    yield (
        f"The pruned tree has {leaves}, and gets {number_text(right)} right"
        f" ({accuracy(right)})."
    )


def _heading(
    model: Model, location: str, stats: Stats, measure: str, value: float
) -> str:
    """Return a line such as `root: 14 rows (no: 5, yes: 9), entropy 0.940285959`."""
    rows = f"{counted(stats.rows, 'row')} ({_contents(model, stats)})"
    return f"{location}: {rows}, {measure} {value:.9f}"


def _contents(model: Model, stats: Stats) -> str:
    """Write the mean of a node's rows, or how many it has of each class."""
    if isinstance(model.objective, Amounts):
        return f"mean {model.objective.mean(stats.sums):.9g}"
    weights = zip(model.classes, stats.sums)
    return ", ".join(f"{word(label)}: {number_text(n)}" for label, n in weights if n)


def _test_text(split: "TriedSplit") -> str:
    """Return a split's test in words, or only its column if each value has a branch."""
    from id3gen.score.gains import MOST_VALUES_SHOWN

    column, test = split.column, split.test
    name = words.name(column.name)
    if test is None:
        return name
    # An interval with no limits holds every value that is not missing.
    if test == Interval():
        return f"{name} is present"
    if not column.is_numeric and len(test) > MOST_VALUES_SHOWN:
        return f"{name} is one of {len(test):,} values"
    # As in a written rule, the text names the test's own values and not the others.
    return Phrasing({}, is_written=True).clause(Condition(column, test))
