"""The public functions. NumPy and Arrow are imported only by those that read data."""

from dataclasses import dataclass, field, fields
from html import escape
from typing import TYPE_CHECKING, Any, Self

from id3gen.files import PathLike, read_text, replacing
from id3gen.model import storage
from id3gen.model.tree import Model
from id3gen.options import Reading, Style

if TYPE_CHECKING:
    import pandas as pd

    from id3gen.read.opening import Data
    from id3gen.score.evaluation import Evaluation


@dataclass(frozen=True, repr=False)
class Tree(Model):
    """A trained decision tree."""

    notes: tuple[str, ...] = field(default=(), compare=False)
    """What training decided about the data. They are not saved."""

    @classmethod
    def of(cls, model: Model, notes: tuple[str, ...] = ()) -> Self:
        return cls(
            **{f.name: getattr(model, f.name) for f in fields(Model)}, notes=notes
        )

    def predict(self, data: "Data", **flags: Any) -> "pd.Series[Any]":
        """The label of each row of a DataFrame or file. Columns are found by name."""
        from id3gen.score.predicting import predict_series

        return predict_series(self, data, Reading.of(flags))

    def evaluate(self, data: "Data", **flags: Any) -> "Evaluation":
        """Score this tree on a table that holds the true labels."""
        from id3gen.score.predicting import score

        return score(self, data, Reading.of(flags))

    def save(self, path: PathLike) -> None:
        """Write the tree as JSON, which `id3gen.load` reads."""
        with replacing(path) as file:
            file.write(storage.dumps(self).encode())

    def __repr__(self) -> str:
        return f"<Tree for {self.label!r}: {self.method}, {self.n_leaves} leaves>"

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles and scripts apart from the notebook's.
        return (
            f'<iframe srcdoc="{escape(compile(self, "html"))}" sandbox="allow-scripts"'
            ' title="Decision tree" style="width: 100%; height: 46rem; border: 0"></iframe>'
        )


def train(
    data: "Data",
    label: str | None = None,
    method: str = "auto",
    **flags: Any,
) -> Tree:
    """Train a tree on a file, a DataFrame or a `Query`. The label defaults to the last column."""
    from id3gen import training

    trained = training.run(
        training.prepare(data, {"label": label, "method": method, **flags})
    )
    return Tree.of(trained.model, trained.notes)


def evaluate(
    data: "Data",
    label: str | None = None,
    method: str = "auto",
    **flags: Any,
) -> "Evaluation":
    """Estimate, by five-fold cross-validation, how the tree of `train` does on new rows."""
    from id3gen.score.evaluation import cross_validate
    from id3gen.training import prepare

    table, settings = prepare(data, {"label": label, "method": method, **flags})
    return cross_validate(table, settings, lambda done: None)


def load(path: PathLike) -> Tree:
    """Read a tree that was saved by this or any earlier release."""
    return Tree.of(storage.loads(read_text(path, "an id3gen model"), str(path)))


def compile(tree: Any, target: str = "python", **flags: Any) -> str:
    """The text of an artifact that gives the tree's answers."""
    from id3gen.targets import code, registry

    model = getattr(tree, "tree_", tree)
    if not isinstance(model, Model):
        raise TypeError(f"expected a trained tree, not {type(tree).__name__}")
    style = Style.of(flags)
    if style.template is not None:
        return code.render_template(model, style)
    return registry.find_target(target).render(
        model, registry.styles_for([target], style)[target]
    )
