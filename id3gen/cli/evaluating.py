"""`id3gen evaluate`, and its figures as a screenful of text.

Each section of the report is a list of lines, which is empty if it does not apply. A
result with no `classes` is for amounts. Its `positive` class is the one that is looked
for, such as churn, and a row is *flagged* if that is its answer. `word`, `shown` and
`name` write a value or a column's name, in quotes if need be. `table` aligns the first
few rows, and takes a noun by which to count the others. If a result `watches_drift`, its
`drift` lists changes in the inputs since training, and `outcomes` those in the labels.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import click

from id3gen.api import is_saved_model
from id3gen.cli import console, flags, reports, sources
from id3gen.cli.reports import MOST_LINES, amount, more, table
from id3gen.errors import Id3genError, counted, percent
from id3gen.options import Renaming, Scoring
from id3gen.targets.text.words import name, shown, word

if TYPE_CHECKING:
    from id3gen.score.figures import Evaluation

_MOST_GROUPS = 20
# A confusion matrix of more classes would not fit across a terminal.
_MOST_CONFUSED = 7
_FEW_LINES = 5


@click.command(cls=flags.Command)
@click.argument("files", nargs=-1, metavar="[MODEL] DATA")
@flags.flag("--by", metavar="COL", help="Add the figures for each group of a column.")
@flags.as_json
@flags.training
@flags.of(Renaming)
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

    model, data = _model_and_data(files, has_database=bool(rest["db"]))
    with console.progress_bar("Evaluating") as progress:
        if model:
            test = sources.take_data(data, rest)
            scoring = Scoring.take(rest)
            result = score(sources.loaded(model, rest), test, scoring, by)
        elif rest["rename"]:
            raise Id3genError("--rename goes with a MODEL, whose columns it finds.")
        else:
            with sources.opened(data, rest) as intake:
                result = cross_validate(*intake.job(by), progress)

    # A model that gives several results has an evaluation for each, in a dict.
    results = list(result.values()) if isinstance(result, dict) else [result]
    if not as_json:
        texts = ["\n".join(_lines(each)) for each in results]
        reports.write_lines(["\n\n".join(texts)])
    elif isinstance(result, dict):
        reports.write_lines(reports.json_lines({r.label: r.as_json() for r in results}))
    else:
        reports.write_lines(reports.json_lines(result.as_json()))
    console.note(dict.fromkeys(note for each in results for note in each.notes))


def _model_and_data(
    files: tuple[str, ...], has_database: bool
) -> tuple[str | None, str | None]:
    """Return the paths of the model and of the table, each None if it is not given."""
    match files:
        case ():
            return None, None
        case (data,) if not is_saved_model(data):
            return None, data
        case (model,) if has_database:
            return model, None
        case (model, data):
            return model, data
    raise Id3genError(
        "evaluate takes DATA to cross-validate on, or MODEL and then DATA."
    )


def _lines(result: "Evaluation") -> Iterator[str]:
    """Yield the report, with a blank line before each section that has any lines."""
    yield from _heading(result)
    sections = [_label_changes(result)]
    if result.classes:
        sections += [
            _summary(result),
            _precision_and_recall(result),
            _confusion(result),
        ]
    else:
        sections.append(_amount_errors(result))
    sections += [_catches(result), _sizes(result), _groups(result), _rules(result)]
    sections += [_importance(result), _input_changes(result)]
    for section in filter(None, sections):
        yield ""
        yield from section


def _heading(result: "Evaluation") -> Iterator[str]:
    """Yield what was scored, on how many rows, and by what kind of model."""
    label, rows = name(result.label), counted(result.rows, "row")
    leaves = counted(round(result.leaves, 1), "leaf", "leaves")
    # The design is a sentence on how cross-validation parted the rows, if it did.
    if result.design:
        n_folds = len(result.methods)
        folds_by_method = Counter(result.methods)
        methods = ", ".join(f"{method} in {n}" for method, n in folds_by_method.items())
        yield f"{n_folds}-fold cross-validation of {label} on {rows}."
        yield result.design
        yield f"Method {methods} of {n_folds} folds, with {leaves} on average."
    else:
        (method,) = result.methods
        kinds = {"table": "a written", "imported": "an imported"}
        kind = kinds.get(method, f"a {method}")
        size = counted(result.leaves, "rule") if result.shape == "list" else leaves
        yield f"{label} on {rows}, by {kind} {result.shape} of {size}."
    if result.is_weighted:
        yield "Every rate is weighted, and so are the rows of each class."
    if result.unanswered:
        yield f"No answer for another {counted(result.unanswered, 'row')}."


def _summary(result: "Evaluation") -> list[str]:
    """Return the sentences on a classifier's accuracy, cost, AUC and flagged rows."""
    accuracy = _percent_or_dash(result.accuracy)
    baseline = _percent_or_dash(result.baseline)
    lines = [f"Accuracy {accuracy}; the majority baseline is {baseline}."]
    if result.cost is not None:
        lines.append(
            f"By the tree's costs, its mistakes come to {amount(result.cost)}; the best"
            f" single answer's come to {_amount_or_dash(result.baseline_cost)}."
        )
    if result.auc is not None and result.lift is not None:
        lines.append(
            f"AUC {result.auc:.3f}. Lift {result.lift:.1f} in the tenth of rows ranked"
            f" likeliest to be {word(result.positive)}."
        )
    elif result.auc is not None:
        lines.append(f"AUC {result.auc:.3f}, averaged over the classes.")
    if result.flagged is not None:
        lines.append(
            f"It answers {word(result.positive)} for {percent(result.flagged)} of rows."
        )
    return lines


def _amount_errors(result: "Evaluation") -> list[str]:
    """Return a table of the model's errors, beside those of always answering the mean."""
    own = {"r2": result.r2, "mae": result.mae, "rmse": result.rmse}
    rows = [(f"The {result.shape}", own)]
    if result.mean_errors:
        rows.append(("The mean", result.mean_errors._asdict()))
    return _table_of_figures("", rows)


def _precision_and_recall(result: "Evaluation") -> list[str]:
    scores = result.per_class
    if len(scores) > MOST_LINES:
        scores.sort(key=lambda score: -score.rows)
    rows = [
        [
            word(score.label),
            amount(score.rows),
            _percent_or_dash(score.precision),
            _percent_or_dash(score.recall),
        ]
        for score in scores
    ]
    return table(["Class", "Rows", "Precision", "Recall"], rows, "classes")


def _confusion(result: "Evaluation") -> list[str]:
    """Return the confusion matrix, or with many classes only the commonest mistakes."""
    names = [word(label) for label in result.classes]
    if len(names) <= _MOST_CONFUSED:
        counts = [
            [truth, *map(amount, row)] for truth, row in zip(names, result.confusion)
        ]
        return [
            "Confusion matrix: true class down the side, predicted class along the top.",
            *console.aligned([["", *names], *counts]),
        ]

    mistakes = [
        (f"{truth} taken for {answer}", weight)
        for truth, row in zip(names, result.confusion)
        for answer, weight in zip(names, row)
        if weight and truth != answer
    ]
    mistakes.sort(key=lambda mistake: -mistake[1])
    rows = [[text, amount(weight)] for text, weight in mistakes[:_FEW_LINES]]
    return table(["Commonest mistakes", "Rows"], rows, "mistakes")


def _catches(result: "Evaluation") -> list[str]:
    """Return a table of how much of the positive class is in the likeliest rows.

    A catch is (share of the rows flagged, share of the class caught, precision).
    """
    # Flagging under 5% is shown only down to a tenth of the class's own `rate`.
    least_share = min((result.rate or 0) / 10, 0.05)
    catches = [catch for catch in result.catches if catch.flagged >= least_share]
    heading = ["Rows flagged", f"Caught of {word(result.positive)}", "Precision"]
    return table(heading, [list(map(percent, catch)) for catch in catches], "shares")


def _sizes(result: "Evaluation") -> list[str]:
    """Return a table of how the tree does when it is cut back to fewer rules."""
    names = ["accuracy", "cost", "auc", "r2", "rmse"]
    rows = [
        (amount(round(size.rules, 1)), {name: getattr(size, name) for name in names})
        for size in result.sizes
    ]
    return _table_of_figures("Rules", rows)


def _groups(result: "Evaluation") -> list[str]:
    """Return a table of the figures for each group of --by, or for the largest groups."""
    groups = list(result.by.items())
    if len(groups) > _MOST_GROUPS:
        groups.sort(key=lambda group: -group[1].rows)
    rows = [(shown(value), _figures_of(own)) for value, own in groups[:_MOST_GROUPS]]
    lines = _table_of_figures(name(result.by_column), rows)
    return lines + more(len(groups) - _MOST_GROUPS, "groups")


def _figures_of(group: "Evaluation") -> dict[str, float | None]:
    """Return a group's figures, by the keys that `_table_of_figures` gives titles to."""
    if not group.classes:
        return {
            "rows": group.rows,
            "mean": group.rate,
            "answer": group.expected,
            "mae": group.mae,
            "r2": group.r2,
        }
    positive = next((s for s in group.per_class if s.label == group.positive), None)
    return {
        "rows": group.rows,
        "rate": group.rate,
        "expected": group.expected,
        "flagged": group.flagged,
        "precision": positive.precision if positive else None,
        "recall": positive.recall if positive else None,
        "accuracy": group.accuracy,
        "auc": group.auc,
    }


def _thousandths(number: float) -> str:
    return f"{round(number, 3) + 0.0:.3f}"  # Adding zero turns -0.0 into 0.0.


# The title and the form of each figure that is not a share under its own name.
_FIGURES: dict[str, tuple[str, Callable[[float], str]]] = {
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


def _table_of_figures(
    heading: str, rows: Sequence[tuple[str, Mapping[str, float | None]]]
) -> list[str]:
    """Return a table with a line for each row, which is a title and its figures by key.

    `heading` goes above the titles. A figure that no row has gets no column.
    """
    if not rows:
        return []
    titles, records = zip(*rows)
    columns = [[heading, *titles]]
    for key in records[0]:
        title, show = _FIGURES.get(key, (key.capitalize(), percent))
        figures = [record[key] for record in records]
        if any(figure is not None for figure in figures):
            cells = ["-" if figure is None else show(figure) for figure in figures]
            columns.append([title, *cells])
    return console.aligned(list(zip(*columns)))


def _rules(result: "Evaluation") -> list[str]:
    """Return a table of how each rule does on these rows, and how it did in training."""
    rules = [rule for rule in result.rules if rule.rows or rule.training_rows]
    if len(rules) > MOST_LINES:
        rules.sort(key=lambda rule: -rule.rows)

    # A rule's `rate` is its mean amount, its accuracy, or the positive class's share.
    if not result.classes:
        title, training_title, show = "Mean", "Training mean", _amount_or_dash
    elif result.positive is None:
        title, training_title, show = "Right", "Training rate", _percent_or_dash
    else:
        title = f"Rate of {word(result.positive)}"
        training_title, show = "Training rate", _percent_or_dash

    heading = ["Rule", "Answer", "Rows", title]
    rows = [[str(r.rule), word(r.answer), amount(r.rows), show(r.rate)] for r in rules]
    if any(rule.training_rows for rule in rules):  # A written table has none.
        heading += ["Training rows", training_title]
        for row, rule in zip(rows, rules):
            row += [amount(rule.training_rows), show(rule.training_rate)]
    return table(heading, rows, "rules")


def _importance(result: "Evaluation") -> list[str]:
    rows = [[name(c), percent(share)] for c, share in result.importance.items()]
    return table(["Column", "Importance"], rows, "columns", _FEW_LINES)


def _label_changes(result: "Evaluation") -> list[str]:
    title = "The outcomes have changed:"
    if result.watches_drift and not result.drift:
        title = "The outcomes have changed, though the inputs have not:"
    return _findings(title, [change.text for change in result.outcomes], "changes")


def _input_changes(result: "Evaluation") -> list[str]:
    if result.watches_drift and not (result.drift or result.outcomes):
        return ["The inputs have not drifted from the training rows."]
    texts = [shift.text for shift in result.drift]
    return _findings("Drift from the training rows:", texts, "shifts")


def _findings(title: str, texts: list[str], what: str) -> list[str]:
    """Return a title above the first few texts, and a count of the others as `what`."""
    if not texts:
        return []
    lines = [f"  {text}" for text in texts[:_FEW_LINES]]
    return [title, *lines, *more(len(texts) - _FEW_LINES, what)]


def _percent_or_dash(share: float | None, /) -> str:
    return "-" if share is None else percent(share)


def _amount_or_dash(number: float | None, /) -> str:
    return "-" if number is None else amount(number)
