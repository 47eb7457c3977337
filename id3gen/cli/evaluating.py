"""`id3gen evaluate`, and its figures as a screenful of text."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import click

from id3gen.cli import console, flags, sources
from id3gen.errors import Id3genError, counted, percent
from id3gen.options import Reading, Weighting
from id3gen.targets.text.words import name, shown, word

if TYPE_CHECKING:
    from id3gen.score.evaluation import Evaluation


@click.command(cls=flags.Command)
@click.argument("files", nargs=-1, metavar="[MODEL] DATA")
@flags.flag("--by", metavar="COL", help="Add the figures for each group of a column.")
@flags.as_json
@flags.training
def evaluate(
    files: tuple[str, ...], by: str | None, as_json: bool, **rest: Any
) -> None:
    """Cross-validate on a table, or score a saved model on a test table.

    \b
    Examples:
      id3gen evaluate data.csv
      id3gen evaluate model.json test.csv --by region
    """
    from id3gen.score.evaluation import cross_validate, score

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
            table = sources.take_data(data, rest)
            options = Reading.take(rest), Weighting.take(rest)
            result = score(sources.loaded(model, rest), table, *options, by)
        else:
            with sources.opened(data, rest) as intake:
                job = intake.job(by)
            result = cross_validate(*job, progress)
    each = list(result.values()) if isinstance(result, dict) else [result]
    if not as_json:
        console.write("\n".join(report_text(_lines(own)) for own in each))
    elif isinstance(result, dict):
        console.write(report_text({own.label: own.as_json() for own in each}))
    else:
        console.write(report_text(result.as_json()))
    console.note(list(dict.fromkeys(note for own in each for note in own.notes)))


_MOST_LINES, _MOST_GROUPS = 10, 20
_MOST_CONFUSED = 7
_FEW_LINES = 5


def report_text(result: dict[str, Any] | Iterable[str]) -> str:
    """A record as JSON, or lines as they are."""
    if isinstance(result, dict):
        return json.dumps(result, ensure_ascii=False, indent=2) + "\n"
    return "".join(f"{line}\n" for line in result)


def amount(number: float) -> str:
    """To about four digits, but with every digit before the point."""
    return f"{number:,.0f}" if 1000 <= abs(number) < 1e15 else f"{number:.4g}"


def _thousandths(number: float) -> str:
    return f"{round(number, 3) + 0.0:.3f}"


_COLUMNS: dict[str, tuple[str, Callable[[float], str]]] = {
    "rows": ("Rows", amount),
    "expected": ("Stated", percent),
    "cost": ("Cost", amount),
    "mean": ("Mean", amount),
    "answer": ("Mean answer", amount),
    "auc": ("AUC", _thousandths),
    "r2": ("R²", _thousandths),
    "mae": ("MAE", amount),
    "rmse": ("RMSE", amount),
}
"""The title and form of each figure that is not a share."""


def table(
    heading: list[str], rows: Sequence[list[str]], what: str, most: int = _MOST_LINES
) -> list[str]:
    """The first rows, and how many more there are. With no rows it has no heading."""
    lines = console.aligned([heading, *rows[:most]]) if rows else []
    return lines + more(len(rows) - most, what)


def more(number: int, what: str) -> list[str]:
    return [f"... and {number:,} more; --json lists all the {what}."] * (number > 0)


def _lines(result: "Evaluation") -> Iterator[str]:
    yield from _heading(result)
    sections = [_outcomes(result)]
    if result.classes:
        sections += [_summary(result), _classes(result), _confusion(result)]
    else:
        sections.append(_errors(result))
    sections += [_catches(result), _sizes(result), _groups(result), _rules(result)]
    for section in (*sections, _importance(result), _drift(result)):
        if section:
            yield from ("", *section)


def _heading(result: "Evaluation") -> Iterator[str]:
    rows, trees = counted(result.rows, "row"), len(result.methods)
    leaves = counted(round(result.leaves, 1), "leaf", "leaves")
    if result.design:
        methods = ", ".join(f"{m} in {n}" for m, n in Counter(result.methods).items())
        yield f"{trees}-fold cross-validation of {name(result.label)} on {rows}."
        yield result.design
        yield f"Method {methods} of {trees} folds, with {leaves} on average."
    else:
        method = result.methods[0]
        kind = {"table": "a written", "imported": "an imported"}.get(
            method, f"a {method}"
        )
        if result.shape == "list":
            leaves = counted(result.leaves, "rule")
        yield f"{name(result.label)} on {rows}, by {kind} {result.shape} of {leaves}."
    if result.is_weighted:
        yield "Every rate is weighted, and so are the rows of each class."
    if result.unanswered:
        yield f"No answer for another {counted(result.unanswered, 'row')}."


def _summary(result: "Evaluation") -> list[str]:
    accuracy, baseline = _share(result.accuracy), _share(result.baseline)
    found = [f"Accuracy {accuracy}; the majority baseline is {baseline}."]
    if result.cost is not None:
        found.append(
            f"By the tree's costs, its mistakes come to {amount(result.cost)}; the best"
            f" single answer's come to {_amount(result.baseline_cost)}."
        )
    if result.auc is not None and result.lift is not None:
        found.append(
            f"AUC {result.auc:.3f}. Lift {result.lift:.1f} in the tenth of rows ranked"
            f" likeliest to be {word(result.positive)}."
        )
    elif result.auc is not None:
        found.append(f"AUC {result.auc:.3f}, averaged over the classes.")
    if result.flagged is not None:
        found.append(
            f"It answers {word(result.positive)} for {percent(result.flagged)} of rows."
        )
    return found


def _errors(result: "Evaluation") -> list[str]:
    answers = {f"The {result.shape}": [result.r2, result.mae, result.rmse]}
    answers |= {"The mean": [*result.mean_errors]} if result.mean_errors else {}
    return _figures("", list(answers), ["r2", "mae", "rmse"], list(answers.values()))


def _classes(result: "Evaluation") -> list[str]:
    scores = result.per_class
    if len(scores) > _MOST_LINES:
        scores.sort(key=lambda score: -score.rows)
    rows = [[word(c), amount(n), *map(_share, shares)] for c, n, *shares in scores]
    return table(["Class", "Rows", "Precision", "Recall"], rows, "classes")


def _confusion(result: "Evaluation") -> list[str]:
    names = [word(label) for label in result.classes]
    if len(names) <= _MOST_CONFUSED:
        counts = [[n, *map(amount, row)] for n, row in zip(names, result.confusion)]
        return [
            "Confusion matrix: true class down the side, predicted class along the top.",
            *console.aligned([["", *names], *counts]),
        ]
    mistakes = Counter(
        {
            (truth, answer): weight
            for truth, row in zip(names, result.confusion)
            for answer, weight in zip(names, row)
            if weight and truth != answer
        }
    )
    rows = [
        [f"{truth} taken for {answer}", amount(weight)]
        for (truth, answer), weight in mistakes.most_common(_FEW_LINES)
    ]
    return console.aligned([["Commonest mistakes", "Rows"], *rows]) if rows else []


def _catches(result: "Evaluation") -> list[str]:
    """Less the smallest shares, unless the class is rare."""
    least = min((result.rate or 0) / 10, 0.05)
    rows = [list(map(percent, own)) for own in result.catches if own.flagged >= least]
    heading = ["Rows flagged", f"Caught of {word(result.positive)}", "Precision"]
    return console.aligned([heading, *rows]) if rows else []


def _sizes(result: "Evaluation") -> list[str]:
    rules = [amount(round(size.rules, 1)) for size in result.sizes]
    names = ["accuracy", "cost", "auc", "r2", "rmse"]
    rows = [[getattr(size, name) for name in names] for size in result.sizes]
    return _figures("Rules", rules, names, rows)


def _groups(result: "Evaluation") -> list[str]:
    groups, rows = list(result.by.items()), []
    if len(groups) > _MOST_GROUPS:
        groups.sort(key=lambda group: -group[1].rows)
    names = ["rows", "rate", "expected", "flagged", "precision", "recall", "accuracy"]
    names = (
        [*names, "auc"] if result.classes else ["rows", "mean", "answer", "mae", "r2"]
    )
    for _, own in groups[:_MOST_GROUPS]:
        scores = (s._asdict() for s in own.per_class if s.label == own.positive)
        known = next(scores, {}) | {"rows": own.rows}
        known |= {"mean": own.rate, "answer": own.expected}
        rows.append([known.get(name, getattr(own, name, None)) for name in names])
    titles = [shown(group) for group, _ in groups]
    lines = _figures(name(result.by_column), titles, names, rows)
    return lines + more(len(groups) - _MOST_GROUPS, "groups")


def _figures(
    heading: str, titles: list[str], names: list[str], rows: list[list[Any]]
) -> list[str]:
    """A table of named figures, less those that no row has."""
    columns = [[heading, *titles]]
    for own, figures in zip(names, zip(*rows)):
        title, show = _COLUMNS.get(own, (own.capitalize(), percent))
        if any(figure is not None for figure in figures):
            columns.append([title, *("-" if f is None else show(f) for f in figures)])
    return console.aligned(list(zip(*columns))) if rows else []


def _rules(result: "Evaluation") -> list[str]:
    rules = [rule for rule in result.rules if rule.rows or rule.training_rows]
    if len(rules) > _MOST_LINES:
        rules.sort(key=lambda rule: -rule.rows)
    kind, show = ("rate", _share) if result.classes else ("mean", _amount)
    title = f"Rate of {word(result.positive)}" if result.classes else "Mean"
    title = "Right" if result.classes and result.positive is None else title
    heading = ["Rule", "Answer", "Rows", title, "Training rows", f"Training {kind}"]
    rows = [
        [str(rule), word(answer), amount(n), show(now), amount(trained), show(before)]
        for rule, answer, n, now, trained, before in rules
    ]
    # A written table has no training figures.
    width = None if any(rule.training_rows for rule in rules) else -2
    return table(heading[:width], [r[:width] for r in rows], "rules")


def _importance(result: "Evaluation") -> list[str]:
    rows = [[name(c), percent(share)] for c, share in result.importance.items()]
    return table(["Column", "Importance"], rows, "columns", _FEW_LINES)


def _outcomes(result: "Evaluation") -> list[str]:
    is_steady = result.watches_drift and not result.drift
    title = f"The outcomes have changed{', though the inputs have not' * is_steady}:"
    return _findings(title, [change.text for change in result.outcomes], "changes")


def _drift(result: "Evaluation") -> list[str]:
    if result.watches_drift and not (result.drift or result.outcomes):
        return ["The inputs have not drifted from the training rows."]
    texts = [shift.text for shift in result.drift]
    return _findings("Drift from the training rows:", texts, "shifts")


def _findings(title: str, texts: list[str], what: str) -> list[str]:
    lines = [f"  {text}" for text in texts[:_FEW_LINES]]
    return [title, *lines, *more(len(texts) - _FEW_LINES, what)] if texts else []


def _share(share: float | None, /) -> str:
    return "-" if share is None else percent(share)


def _amount(number: float | None, /) -> str:
    return "-" if number is None else amount(number)
