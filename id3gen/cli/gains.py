"""`id3gen gains`, which prints the working that `score/gains.py` finds."""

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
    if held_out := rest.pop("prune_on"):
        rest["method"] = rest["method"] or "classic"
    trained = sources.train(data, rest)
    model, job = trained.model, trained.job
    if job is None:
        raise Id3genError("A written table is compiled as it stands, with no gains.")
    model.require("gains", "tree")

    phrasing = Phrasing.of(model)
    places = [phrasing.conditions(path.values()) or "root" for path in paths(model)]
    sections = [
        "\n".join(_working_lines(model, working, places[working.node])) + "\n"
        for working in workings(model, *job, trained.split_reasons)
    ]
    if held_out:
        options = Reading.take(rest), Weighting.take(rest)
        pruning = prune(model, replace(job.settings, prune_on=held_out), *options)
        sections.append("\n".join(_pruning_lines(pruning, held_out, places)) + "\n")
        trained = trained._replace(notes=(*trained.notes, *pruning.notes))
    console.write("\n".join(sections))
    console.tell(sources.summary(trained))


def _working_lines(model: Model, working: "Working", place: str) -> Iterator[str]:
    """Yield a node's heading, and then each split that was tried, above its branches."""
    node, measure = model.nodes[working.node], working.measure
    assert node.stats
    yield _heading(model, place, node.stats, measure, working.impurity)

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
    """Return a split's test, its figures, and a mark if it was chosen or scored best."""
    figures = [f"{name} {value:.9f}" for name, value in split.figures.items()]
    blanks = [""] * (len(working.splits[0].figures) - len(figures))
    marks = ["chosen"] if split.is_chosen else []
    if split.is_best and sum(other.is_best for other in working.splits) > 1:
        marks.append("tie")
    elif split.is_best and working.reason:
        marks.append("highest")
    # The table aligns its last column to the right, so the marks are padded.
    mark = f"<- {', '.join(marks):<11}" if marks else ""
    return [_test_text(split), *figures, *blanks, mark]


def _pruning_lines(pruning: "Pruning", name: str, places: list[str]) -> Iterator[str]:
    """Yield the working of --prune-on. `places` has the conditions that lead to each node."""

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
        yield f"  {places[step.node]}: {counted(step.rows, 'row')}"
        yield (
            f"    the split gets {number_text(step.right_as_split)} right, and the leaf"
            f" {word(step.answer)} gets {number_text(step.right_as_leaf)}:"
            f" {accuracy(right)} to {accuracy(right + change)}  <- {verdict}"
        )
        if step.is_pruned:
            right += change
    leaves = counted(pruning.model.n_leaves, "leaf", "leaves")
    yield f"The pruned tree has {leaves}, and gets {number_text(right)} right ({accuracy(right)})."


def _heading(model: Model, place: str, stats: Stats, measure: str, value: float) -> str:
    rows = f"{counted(stats.rows, 'row')} ({_contents(model, stats)})"
    return f"{place}: {rows}, {measure} {value:.9f}"


def _contents(model: Model, stats: Stats) -> str:
    """Write the mean of a node's rows, or how many it has of each class."""
    if isinstance(model.objective, Amounts):
        return f"mean {model.objective.mean(stats.sums):.9g}"
    weights = zip(model.classes, stats.sums)
    return ", ".join(f"{word(label)}: {number_text(n)}" for label, n in weights if n)


def _test_text(split: "TriedSplit") -> str:
    from id3gen.score.gains import MOST_VALUES_SHOWN

    column, test = split.column, split.test
    name = words.name(column.name)
    if test is None:
        return name
    if test == Interval():
        return f"{name} is present"
    if not column.is_numeric and len(test) > MOST_VALUES_SHOWN:
        return f"{name} is one of {len(test):,} values"
    return Phrasing({}, is_written=True).clause(Condition(column, test))
