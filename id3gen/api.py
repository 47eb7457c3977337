"""The public functions. NumPy and Arrow are imported only by those that read data."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from id3gen.errors import Id3genError
from id3gen.files import PathLike, model_kind, read_text
from id3gen.model import storage
from id3gen.model.model import Model
from id3gen.options import Reading, Style, scoring_options
from id3gen.tree import Tree, check_shows_test, rendered

if TYPE_CHECKING:
    import pandas as pd

    from id3gen.score.diff import Difference
    from id3gen.score.evaluation import Evaluation
    from id3gen.sources import Data
    from id3gen.verify.report import Verification


def train(
    data: "Data",
    label: str | Sequence[str] | None = None,
    method: str = "auto",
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
    """A fitted tree, forest, boosting or pipeline, with its answers on the raw columns.

    It may be scikit-learn's, LightGBM's or XGBoost's. Only the names and dtypes of `frame`
    are used, such as to write whole numbers and booleans as such.
    """
    from id3gen import fitted

    return Tree.of(fitted.from_sklearn(estimator, frame, label))


def distil(model: Any, frame: "pd.DataFrame", **flags: Any) -> Tree:
    """One readable tree that imitates any fitted model. Its notes give the fidelity."""
    from id3gen.fitted import distilling
    from id3gen.recipes import with_recipe

    old, flags = with_recipe(frame, flags)
    return Tree.of(*distilling.distil(model, frame, old, **flags))


def evaluate(
    data: "Data",
    label: str | None = None,
    method: str = "auto",
    *,
    by: str | None = None,
    **flags: Any,
) -> "Evaluation":
    """Estimate, by five-fold cross-validation, how the tree of `train` does on new rows."""
    from id3gen.intake import prepare
    from id3gen.score.evaluation import cross_validate

    flags |= {"label": label, "method": method}
    return cross_validate(*prepare(data, flags, by))


def diff(old: Any, new: Any, data: "Data | None" = None, **flags: Any) -> "Difference":
    """Where two trees answer differently, and with data, how many rows that concerns."""
    from id3gen.score import diff

    return diff.diff(_model_of(old), _model_of(new), data, *scoring_options(flags))


def load(path: PathLike, label: str | None = None) -> Tree:
    """Read a model that any release of id3gen saved, or LightGBM's text or XGBoost's JSON.

    Those two do not name their answer, so `label` does.
    """
    kind = model_kind(path)
    if kind == "pickle":
        raise Id3genError(
            f"{path} is a pickle, which id3gen never loads, since that can run any code."
            " Pass the fitted model itself to id3gen.from_sklearn."
        )
    if kind == "ubjson":
        raise Id3genError(
            f"{path} is in XGBoost's binary format. Give its save_model a name that ends"
            " in .json."
        )
    if kind == "dump":
        raise Id3genError(
            f"{path} comes from dump_model, which leaves out part of the model. Use"
            " save_model instead."
        )
    text = read_text(path, "an id3gen model")
    if kind == "booster":
        from id3gen.fitted import from_booster_text

        return Tree.of(from_booster_text(text, str(path), label or "prediction"))
    if label is not None:
        raise Id3genError(f"{path} is a trained model, so --label does not apply.")
    return Tree.of(storage.loads(text, str(path)))


def compile(
    tree: Any, target: str = "python", *, test: "Data | None" = None, **flags: Any
) -> str:
    """The text of an artifact that gives the tree's answers.

    The rules and the page can have the figures of a `test` table beside their own.
    """
    from id3gen.targets import registry

    model, figures = _model_of(tree), None
    if test is not None:
        from id3gen.score.evaluation import held_out

        check_shows_test([registry.find_target(target)])
        figures, _ = held_out(model, test, Reading.take(flags))
    style = Style.of(flags)
    if style.template is not None:
        from id3gen.targets.code.custom import render_template

        return render_template(model, style)
    found = registry.find_target(target)
    return rendered(model, found, registry.styles_for([target], style)[target], figures)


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
    sheet = tree._sheet if isinstance(tree, Tree) else None
    return planned.run(_model_of(tree), reading=reading, sheet=sheet)


def _model_of(tree: Any) -> Model:
    """A tree, or the one that a fitted estimator holds."""
    model = getattr(tree, "tree_", tree)
    if not isinstance(model, Model):
        raise TypeError(f"expected a trained tree, not {type(tree).__name__}")
    return model
