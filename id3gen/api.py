"""The public functions. NumPy and Arrow are imported only by those that read data."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from id3gen.errors import Id3genError
from id3gen.files import PathLike, model_kind, read_bytes, read_text
from id3gen.model import storage
from id3gen.model.model import Model
from id3gen.options import TRAINING, Reading, Roles, Style, Weighting, refuse_leftovers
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

    return Tree.of(*fitted.from_estimator(estimator, frame, label))


def distil(model: Any, frame: "pd.DataFrame", **flags: Any) -> Tree:
    """Train one readable tree that imitates any fitted model. Its notes give the fidelity."""
    from id3gen.fitted import distilling
    from id3gen.recipes import with_recipe

    old, flags = with_recipe(frame, flags)
    return Tree.of(*distilling.distil(model, frame, old, **flags))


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

    with intake.opened(data, {"label": label, "method": method, **flags}) as opened:
        return cross_validate(*opened.job(by))


def diff(old: Any, new: Any, data: "Data | None" = None, **flags: Any) -> "Difference":
    """Find where two models answer differently, and how many of `data`'s rows that concerns.

    `old` and `new` are trees, saved models, or tables to compile or train on by the flags.
    """
    from id3gen.score import diff

    leftovers = dict(flags)
    for group in TRAINING:
        group.take(leftovers)
    refuse_leftovers(leftovers)

    unused = dict(flags)
    reading, weighting = Reading.take(unused), Weighting.take(unused)
    models = [_model_from(source, flags, data is not None) for source in (old, new)]
    if _is_table(old) or _is_table(new):
        reading = Reading.of(reading.given | {"sheet": None})  # That was theirs.
    elif unused.keys() - {"label"} or (data is None and flags.keys() - {"label"}):
        raise Id3genError("Those flags say how to read a table, and none is given.")
    return diff.diff(models[0], models[1], data, reading, weighting)


def _is_table(source: Any) -> bool:
    is_fitted = isinstance(getattr(source, "tree_", source), Model)
    return not (is_fitted or is_saved_model(source))


def _model_from(source: Any, flags: dict[str, Any], has_data: bool) -> Model:
    """Return the model that `compile` would make of a source, or that it is already."""
    if is_saved_model(source):
        is_booster = model_kind(source) == "booster"
        return load(source, Roles.take(dict(flags)).label if is_booster else None)
    if not _is_table(source):
        return _model_of(source)

    from id3gen import intake, training

    with intake.opened(source, flags) as opened:
        if not (has_data and opened.sheet and opened.options.weighting.given):
            return training.train(opened).model
    # A written table has no rows to weigh, so those flags are for the data alone.
    return train(source, **flags | {"count": None, "weight": None})


def is_saved_model(source: object) -> bool:
    """Whether it names a model's file. A .json file that is absent was surely meant to be."""
    if not isinstance(source, str | os.PathLike):
        return False
    if os.path.isfile(source):
        return model_kind(source) is not None
    return os.fspath(source).lower().endswith(".json")


def load(path: PathLike, label: str | None = None) -> Tree:
    """Read a model that any release of id3gen saved, or that LightGBM or XGBoost did.

    Those two do not name their answer, so `label` does.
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
    text = read_text(path, "an id3gen model")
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

    model, figures = _model_of(tree), None
    reading = Reading() if test is None else Reading.take(flags)
    style = Style.of(flags)
    registry.check_template(style, [target] if target else [])
    found = registry.find_target(target or "python")

    if test is not None:
        from id3gen.score.evaluation import held_out

        check_shows_test([found])
        figures, _ = held_out(model, test, reading)
    if style.template is not None:
        from id3gen.targets.code.custom import render_template

        return render_template(model, style)
    style = registry.styles_for([found.name], style)[found.name]
    return rendered(model, found, style, figures)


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

    With `cases`, a table of inputs and answers, both must give those answers.
    The result is true if they agree, and prints as the command's report does.
    """
    from id3gen.verify.verifier import plan

    targets = [target] if isinstance(target, str) else target
    reading = None if cases is None else Reading.take(flags)
    planned = plan(targets, Style.of(flags), artifact, db, table, cases)
    model = _model_of(tree)
    if not isinstance(model, Tree):
        return planned.run(model, reading=reading)
    return planned.run(
        model, reading=reading, sheet=model._sheet, library_file=model._library_file
    )


def _model_of(tree: Any) -> Model:
    """Return a tree as it is, or the one that a fitted estimator holds."""
    model = getattr(tree, "tree_", tree)
    if not isinstance(model, Model):
        raise TypeError(f"expected a trained tree, not {type(tree).__name__}")
    return model
