"""The public functions. NumPy and Arrow are imported only by those that read data.

`flags` are the command line's options as keywords, such as `max_depth=3`. `options.py`
puts them in groups, and a group's `take` removes its own from a dictionary of flags.
A *written table* is one whose rows are rules, which are compiled and not learned from.
A *booster* is a model that LightGBM or XGBoost saved.
"""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from id3gen.errors import Id3genError
from id3gen.files import PathLike, model_kind, read_bytes, read_text
from id3gen.model import storage
from id3gen.model.model import Model
from id3gen.options import TRAINING, Reading, Roles, Scoring, Style, refuse_leftovers
from id3gen.tree import Tree, check_shows_test, rendered

if TYPE_CHECKING:
    import pandas as pd

    from id3gen.score.diff import Difference
    from id3gen.score.figures import Evaluation
    from id3gen.sources import Data
    from id3gen.verify.report import Verification


def train(
    data: "Data",
    label: str | Sequence[str] | None = None,
    method: str | None = None,
    **flags: Any,
) -> Tree:
    """Train a tree on a file, a DataFrame or a `Query`. The label defaults to the last column."""
    from id3gen import intake, training

    with intake.opened(data, {"label": label, "method": method, **flags}) as opened:
        trained = training.train(opened)
    return Tree.of(trained.model, trained.notes, trained.job, opened.reference)


def from_sklearn(
    estimator: Any, frame: "pd.DataFrame | None" = None, label: str = "prediction"
) -> Tree:
    """Return a fitted tree, forest, boosting or pipeline as a model of the raw columns.

    It may be scikit-learn's, LightGBM's or XGBoost's. The names and dtypes of `frame` type
    the columns, and a sample of its rows checks that the result gives the estimator's answers.
    """
    from id3gen import fitted

    model, notes = fitted.from_estimator(estimator, frame, label)
    return Tree.of(model, notes)


def distil(model: Any, frame: "pd.DataFrame", **flags: Any) -> Tree:
    """Train one readable tree that imitates any fitted model. Its notes give the fidelity."""
    from id3gen.fitted import distilling
    from id3gen.recipes import with_recipe

    # `like=` names an earlier tree, whose flags are then used again.
    earlier_tree, flags = with_recipe(frame, flags)
    imitation, notes = distilling.distil(model, frame, earlier_tree, **flags)
    return Tree.of(imitation, notes)


def evaluate(
    data: "Data",
    label: str | None = None,
    method: str | None = None,
    *,
    by: str | None = None,
    **flags: Any,
) -> "Evaluation":
    """Estimate, by five-fold cross-validation, how the tree of `train` does on new rows."""
    from id3gen import intake
    from id3gen.score.evaluation import cross_validate

    flags = {"label": label, "method": method, **flags}
    table, settings = intake.prepare(data, flags, by)
    return cross_validate(table, settings)


def diff(old: Any, new: Any, data: "Data | None" = None, **flags: Any) -> "Difference":
    """Find where two models answer differently, and how many of `data`'s rows that concerns.

    `old` and `new` are trees, saved models, or tables to compile or train on by the flags.
    """
    from id3gen.score import diff

    has_data = data is not None
    # `take` removes the flags for reading `data` from this copy. They stay in `flags`,
    # since all but --rename apply to `old` and `new` too if those are tables.
    flags_beyond_scoring = dict(flags)
    scoring = Scoring.take(flags_beyond_scoring)
    rename = flags.pop("rename", None)
    if rename and not has_data:
        raise Id3genError(
            "--rename finds the models' columns in DATA, and none is given."
        )
    _refuse_non_training_flags(flags)
    old_model = _model_from(old, flags, has_data)
    new_model = _model_from(new, flags, has_data)

    if _is_table(old) or _is_table(new):
        # --sheet names a sheet of `old` or `new`, so `data` is read without it.
        reading = Reading.of(scoring.reading.given | {"sheet": None})
        scoring = scoring._replace(reading=reading)
    else:
        # Two models need no flags, except those that read `data`, and a label that
        # names a booster's answer.
        unused = flags_beyond_scoring if has_data else flags
        if unused.keys() - {"label"}:
            raise Id3genError("Those flags say how to read a table, and none is given.")
    return diff.diff(old_model, new_model, data, scoring)


def _refuse_non_training_flags(flags: dict[str, Any]) -> None:
    leftovers = dict(flags)
    for group in TRAINING:
        group.take(leftovers)
    refuse_leftovers(leftovers)


def _is_table(source: Any) -> bool:
    """Return whether the source is neither a fitted model nor a model's file."""
    is_fitted = isinstance(getattr(source, "tree_", source), Model)
    return not (is_fitted or is_saved_model(source))


def _model_from(source: Any, flags: dict[str, Any], has_data: bool) -> Model:
    """Return one side of a diff as a model, by loading it or training it if need be.

    `has_data` says whether the diff also has rows to compare the two models on.
    """
    if is_saved_model(source):
        if model_kind(source) == "booster":
            return load(source, label=Roles.take(dict(flags)).label)
        return load(source)
    if not _is_table(source):
        return _model_of(source)

    from id3gen import intake, training

    with intake.opened(source, flags) as opened:
        is_written = opened.reference is not None
        if not (has_data and is_written and opened.options.weighting.given):
            return training.train(opened).model
    # A written table has no rows to weigh, so --count and --weight are for the data.
    return train(source, **flags | {"count": None, "weight": None})


def is_saved_model(source: object) -> bool:
    """Return whether the source is the path of a saved model.

    A .json file that does not exist counts as one, so that the error speaks of a model.
    """
    if not isinstance(source, str | os.PathLike):
        return False
    if os.path.isfile(source):
        return model_kind(source) is not None
    return os.fspath(source).lower().endswith(".json")


def load(path: PathLike, label: str | None = None) -> Tree:
    """Read a model that any release of id3gen saved, or that LightGBM or XGBoost did.

    The files of those two libraries have no name for the answer, so `label` gives one.
    """
    kind = model_kind(path)
    if kind == "pickle":
        raise Id3genError(
            f"{path} is a pickle, which id3gen never loads, since that can run any code."
            " Pass the fitted model itself to id3gen.from_sklearn."
        )
    if kind == "dump":
        raise Id3genError(
            f"{path} comes from dump_model, which leaves out part of the model. Use"
            " save_model instead."
        )
    if kind == "booster":
        from id3gen import fitted

        saved = read_bytes(path)
        model, notes = fitted.from_file(saved, str(path), label or "prediction")
        return Tree.of(model, notes, library_file=saved)
    text = read_text(path, "an id3gen model, which `id3gen train` makes")
    if label is not None:
        raise Id3genError(f"{path} is a trained model, so --label does not apply.")
    return Tree.of(storage.loads(text, str(path)))


def compile(
    tree: Any, target: str | None = None, *, test: "Data | None" = None, **flags: Any
) -> str:
    """Return the text of an artifact that gives the tree's answers. The default is Python.

    The rules and the page can have the figures of a `test` table beside their own.
    """
    from id3gen.targets import registry

    model, test_figures = _model_of(tree), None
    reading = Reading() if test is None else Reading.take(flags)
    style = Style.of(flags)
    registry.check_template(style, [target] if target else [])
    chosen_target = registry.find_target(target or "python")

    if test is not None:
        from id3gen.score.evaluation import held_out

        check_shows_test([chosen_target])
        test_figures, _ = held_out(model, test, reading)
    if style.template is not None:
        from id3gen.targets.code.custom import render_template

        return render_template(model, style)
    # This refuses any option that the target does not take.
    styles = registry.styles_for([chosen_target.name], style)
    return rendered(model, chosen_target, styles[chosen_target.name], test_figures)


def verify(
    tree: Any,
    target: str | Sequence[str] = (),
    *,
    artifact: PathLike | None = None,
    db: str | None = None,
    table: str | None = None,
    cases: "Data | None" = None,
    **flags: Any,
) -> "Verification":
    """Run the artifacts, and compare their answers with the tree's.

    `artifact` is a file to run in place of fresh ones. `db` is a database to run SQL on,
    and `table` has rows there to compare on. `cases` is a table of inputs and the answers
    that they must get. The result is true if all agree, and prints as a report.
    """
    from id3gen.verify.verifier import plan

    targets = [target] if isinstance(target, str) else target
    reading = None if cases is None else Reading.take(flags)
    planned = plan(targets, Style.of(flags), artifact, db, table, cases)
    model = _model_of(tree)
    if not isinstance(model, Tree):
        return planned.run(model, reading=reading)
    # A Tree may know the written table or the booster that it came from, and must agree.
    return planned.run(
        model, reading=reading, sheet=model._sheet, library_file=model._library_file
    )


def _model_of(tree: Any) -> Model:
    """Return a tree as it is, or the one that a fitted estimator holds."""
    model = getattr(tree, "tree_", tree)
    if not isinstance(model, Model):
        raise TypeError(f"expected a trained tree, not {type(tree).__name__}")
    return model
