"""`id3gen diff`, and its report.

Trees and lists of rules are compared by *regions*, which are sets of inputs such as
`age > 30 AND plan = gold`. `result.regions` are those where the answer changes, and
`result.chances` those where only its probability does. A *sum* of many trees is
compared row by row, and then `result.comparison` is set.

If the command is given DATA, an *outcome* counts some of its rows and says how each model
does on them. Each region then has one, and `result.changed` is that of all rows whose
answer changes. A *written table* is a sheet of rules, and its method is "table". `word`
and `name` write a value and a column's name, in quotes if need be.
"""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any

import click

from id3gen import api
from id3gen.cli import console, flags, reports, sources
from id3gen.cli.reports import amount
from id3gen.errors import counted, listed, percent
from id3gen.model.objectives import Answer
from id3gen.options import Renaming
from id3gen.targets.text.words import name, title, word, wrapped

if TYPE_CHECKING:
    from id3gen.score.diff import Difference
    from id3gen.score.regions import Outcome, Region
    from id3gen.score.row_changes import ChangedRow, Move

_MOST_REGIONS = 12
_MOST_CHANCES = 5
# Longer conditions get a line each.
_ONE_LINE = 72


@click.command(cls=flags.Command)
@click.argument("old")
@click.argument("new")
@click.argument("data", required=False)
@flags.as_json
@flags.training
@flags.of(Renaming)
def diff(old: str, new: str, data: str | None, as_json: bool, **rest: Any) -> None:
    """Say where two models answer differently. Exits 1 if they do anywhere.

    OLD and NEW are saved models, written tables, or tables to train on.

    \b
    Examples:
      id3gen diff old.json new.json customers.csv
      id3gen diff prices-2025.xlsx prices-2026.xlsx
    """
    # The flags are taken from a copy, so that `take_data` still finds them.
    has_table = data or flags.DatabaseFlags.take(dict(rest)).given
    table = sources.take_data(data, rest) if has_table else None
    with console.progress_bar("Comparing"):
        result = api.diff(old, new, table, **flags.given(rest))
        if as_json:
            lines = reports.json_lines(result.as_json())
        else:
            lines = list(_lines(result))
    reports.write_lines(lines)
    console.note(result.notes)
    raise SystemExit(0 if result.agree else 1)


def _lines(result: "Difference") -> Iterator[str]:
    """Yield the report: the verdict, how many rows change, and then the details."""
    yield _verdict(result)
    # These are sentences on how the models differ in reading a cell or giving an answer.
    yield from result.readings
    changed = result.changed
    if changed and result.rows and not result.agree:
        yield (
            f"The answer changes for {amount(changed.rows)} of"
            f" {counted(result.rows, 'row')} ({percent(changed.rows / result.rows)})"
            f"{_which_is_better(changed, result)}."
        )
    yield from _row_sections(result) if result.comparison else _region_sections(result)


def _noun(result: "Difference") -> str:
    """Return what to call each of the two models: "table", "tree" or "model"."""
    models = result.old, result.new
    if all(model.method == "table" for model in models):
        return "table"
    return "tree" if all(model.shape == "tree" for model in models) else "model"


def _verdict(result: "Difference") -> str:
    """Return the report's first sentence, on whether the models agree."""
    both = f"The {_noun(result)}s"
    if result.agree and result.chances:
        return f"{both} give the same answers, but not the same chances."
    if result.agree:
        return f"{both} agree on every input."
    if result.comparison and not result.is_complete:
        return f"{both} differ. A sum is compared only on the rows that it is given."
    if not result.is_complete:
        which = "Those with rows in this table" if result.changed else "Some of them"
        return f"{both} differ in too many regions to list. {which} follow."
    if result.regions:
        return f"{both} differ in {counted(len(result.regions), 'region')}."
    # All that differs is how they read a cell or give an answer.
    return f"{both} agree on every row that they read alike."


def _which_is_better(outcome: "Outcome", result: "Difference") -> str:
    """Return a clause on how each model does on some rows, or "" for unlabelled rows."""
    if outcome.old_right is not None and outcome.new_right is not None:
        old, new = amount(outcome.old_right), amount(outcome.new_right)
        return f"; the old {_noun(result)} is right on {old}, the new on {new}"
    if outcome.old_error is not None and outcome.new_error is not None:
        old, new = amount(outcome.old_error), amount(outcome.new_error)
        return f"; the mean error goes from {old} to {new}"
    return ""


def _region_sections(result: "Difference") -> Iterator[str]:
    """Yield the regions whose answer changes, and then those whose probability does."""
    # A sheet's owner must see every price that has changed.
    is_written = _noun(result) == "table"
    shown = result.regions if is_written else _with_rows(result.regions)[:_MOST_REGIONS]
    yield from _numbered(result.regions, shown, result, first_number=1)

    chances = _with_rows(result.chances)[:_MOST_CHANCES]
    if chances and not result.agree:
        yield ""
        yield "Elsewhere the answer stays, but its chance moves."
    yield from _numbered(result.chances, chances, result, len(shown) + 1)

    # A stand-in is the value that both models take a missing or unseen one for.
    mentioned = {
        title(condition.column)
        for region in (*shown, *chances)
        for condition in region.conditions
    }
    stand_ins = [
        f"{column} = {value}"
        for column, value in result.stand_ins.items()
        if column in mentioned
    ]
    if stand_ins:
        yield ""
        advice = f"If a value is missing or unseen, take {', '.join(stand_ins)}."
        yield wrapped(advice, indent=0)


def _with_rows(regions: Sequence["Region"]) -> Sequence["Region"]:
    """Return the regions that DATA's rows reach, or all if none is reached."""
    return [r for r in regions if not r.outcome or r.outcome.rows] or regions


def _numbered(
    regions: Sequence["Region"],
    shown: Sequence["Region"],
    result: "Difference",
    first_number: int,
) -> Iterator[str]:
    """Yield the `shown` regions, which are the first of `regions`, and count the rest."""
    for number, region in enumerate(shown, first_number):
        yield ""
        yield from _region_lines(f"{number}. ", region, result)
    if rest := regions[len(shown) :]:
        rows = sum(region.outcome.rows for region in rest if region.outcome)
        held = f", with {counted(rows, 'row')}" if result.changed else ""
        yield ""
        yield f"... and {len(rest):,} more{held}; --json lists all the regions."


def _region_lines(number: str, region: "Region", result: "Difference") -> Iterator[str]:
    """Yield a region as IF and THEN. `number` is the text before it, such as "1. "."""
    indent = " " * len(number)
    change = ", and ".join(_changes(region, result))
    if sheet_rows := _sheet_rows(region, result):
        change += f"    [{sheet_rows}]"
    if region.outcome:
        change += f"    {counted(region.outcome.rows, 'row')}"
        if not region.chance:
            change += _which_is_better(region.outcome, result)

    if not region.tests:
        yield f"{number}ALWAYS {change}"
        return
    premise = " AND ".join(region.tests)
    if len(premise) > _ONE_LINE:
        premise = f"\n{indent}AND ".join(region.tests)
    # Each bracketed alternative also starts a line.
    yield f"{number}IF {premise}".replace(") OR (", f")\n{indent}OR (")
    yield f"{indent}THEN {change}"


def _sheet_rows(region: "Region", result: "Difference") -> str:
    """Return which rows of written tables decide a region: "old row 3; new rows 3, 4"."""
    texts = []
    for side, rows in zip(("old", "new"), result.sheet_rows(region)):
        if rows:
            noun = "row" if len(rows) == 1 else "rows"
            texts.append(f"{side} {noun} {listed(rows, 8)}")
    return "; ".join(texts)


def _changes(region: "Region", result: "Difference") -> Iterator[str]:
    """Yield a phrase for each thing that changes in a region.

    A written table may give several results, such as a price and a discount. Only those
    that change are named.
    """
    if region.chance:
        label, before, after = region.chance
        yield (
            f"the chance of {word(label)} goes from {percent(before)} to"
            f" {percent(after)}"
        )
    elif len(result.new.results) > 1 and result.old.label == result.new.label:
        # Each is a dict by the result's name, and is empty where there is no answer.
        old = result.new.named(region.old) or {}
        new = result.new.named(region.new) or {}
        for label, _ in result.new.results:
            if repr(old.get(label)) != repr(new.get(label)):
                yield _change(label, old.get(label), new.get(label))
    else:
        yield _change(result.new.label, region.old, region.new)


def _change(label: str, old: Answer | None, new: Answer | None) -> str:
    return f"{name(label)} goes from {word(old)} to {word(new)}"


def _row_sections(result: "Difference") -> Iterator[str]:
    """Yield a comparison by rows: switches of class, average moves, and changed rows."""
    switches = [
        f"{_change(result.new.label, old, new)} in {counted(outcome.rows, 'row')}"
        f"{_which_is_better(outcome, result)}."
        for old, new, outcome in result.switches
    ]
    if switches:
        yield ""
        yield from switches[:_MOST_REGIONS]
        yield from reports.more(len(switches) - _MOST_REGIONS, "switches")

    moves = _moves_to_show(result)
    if moves:
        yield ""
        yield from map(_move_line, moves)

    rows = list(islice(result.changed_rows(), reports.MOST_LINES))
    if rows and result.comparison:
        heading = ["Row", "Old", "New"]
        if result.new.classes:
            heading.append("Chance of the new answer")
        n_changed = int(result.comparison.is_changed.sum())
        yield ""
        yield from console.aligned([heading, *map(_row_cells, rows)])
        yield from reports.more(n_changed - len(rows), "changed rows")


def _moves_to_show(result: "Difference") -> Sequence["Move"]:
    """Return the first few moves, each the shift in a class's chance or in the amount.

    With just two classes both move equally far, so only the rarer one's is returned.
    """
    if len(result.new.classes) == len(result.moves) == 2:
        return [min(result.moves, key=lambda move: move.new_mean)]
    return result.moves[:_MOST_CHANCES]


def _move_line(move: "Move") -> str:
    """Return a sentence on how far a class's chance, or else the amount, moves."""
    if move.label is None:
        return (
            f"The answer moves by {amount(move.mean_distance)} on average, and by"
            f" {amount(move.largest_distance)} at most. Its mean goes from"
            f" {amount(move.old_mean)} to {amount(move.new_mean)}."
        )
    return (
        f"The chance of {word(move.label)} moves by {100 * move.mean_distance:.3g} points"
        f" on average, and by {100 * move.largest_distance:.3g} at most. Its mean goes"
        f" from {percent(move.old_mean)} to {percent(move.new_mean)}."
    )


def _row_cells(row: "ChangedRow") -> list[str]:
    """Return a changed row's number, its old and new answers, and its probabilities."""
    answers = [
        amount(answer) if isinstance(answer, float) else word(answer)
        for answer in (row.old, row.new)
    ]
    chances = ""
    if row.old_chance is not None and row.new_chance is not None:
        chances = f"{percent(row.old_chance)} to {percent(row.new_chance)}"
    return [str(row.row), *answers, chances]
