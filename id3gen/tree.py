"""The tree that users hold. NumPy and Arrow are imported only when it meets a table."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from html import escape
from typing import TYPE_CHECKING, Any, Self

from id3gen.errors import Id3genError
from id3gen.files import PathLike, replacing
from id3gen.model import storage
from id3gen.model.model import HeldOut, Model
from id3gen.model.objectives import Quality
from id3gen.options import Predicting, Reading, Scoring, Style

if TYPE_CHECKING:
    import pandas as pd

    from id3gen.intake import Job
    from id3gen.score.figures import Evaluation
    from id3gen.sheets.compiling import Reference
    from id3gen.sources import Data
    from id3gen.targets.target import Target


@dataclass(frozen=True, repr=False)
class Tree(Model):
    """A decision tree, a list of written rules, or a sum of trees."""

    notes: tuple[str, ...] = field(default=(), compare=False)
    """What training decided about the data. They are not saved."""
    _job: "Job | None" = field(default=None, compare=False)
    """Its training table and settings, for the HTML page's cross-validation."""
    _sheet: "Reference | None" = field(default=None, compare=False)
    """The written table that it was compiled from, which `verify` checks it against."""
    _library_file: bytes | None = field(default=None, compare=False)
    """The LightGBM or XGBoost file that it came from, which `verify` checks against."""

    @classmethod
    def of(
        cls,
        model: Model,
        notes: tuple[str, ...] = (),
        job: "Job | None" = None,
        sheet: "Reference | None" = None,
        library_file: bytes | None = None,
    ) -> Self:
        """Wrap a model, with what is known of where it came from."""
        own = {f.name: getattr(model, f.name) for f in fields(Model)}
        return cls(
            **own, notes=notes, _job=job, _sheet=sheet, _library_file=library_file
        )

    def __getstate__(self) -> dict[str, Any]:
        """Leave the training rows out of a pickle."""
        return {f.name: getattr(self, f.name) for f in fields(self)} | {"_job": None}

    @cached_property
    def _cross_validated(self) -> Quality | None:
        """Its cross-validated quality, or None if the training rows are not at hand."""
        if self._job is None:
            return None
        from id3gen.score.evaluation import quality_of

        return quality_of(*self._job)

    def predict(self, data: "Data", **flags: Any) -> "pd.Series[Any] | pd.DataFrame":
        """Return each row's answer, or a column for each of several results or outputs.

        `data` is a DataFrame or a file, whose columns are found by name. `output` and
        `rename` are the flags of `id3gen predict`.
        """
        from id3gen.score.predicting import predict_answers

        predicting = Predicting.take(flags)
        return predict_answers(self, data, Reading.of(flags), predicting)

    def predict_proba(
        self, data: "Data", *, rename: Mapping[str, str] | None = None, **flags: Any
    ) -> "pd.DataFrame":
        """Return each row's chance of each class, with one column for each class."""
        from id3gen.score.predicting import predict_probabilities

        return predict_probabilities(self, data, Reading.of(flags), rename)

    def evaluate(
        self, data: "Data", *, by: str | None = None, **flags: Any
    ) -> "Evaluation | dict[str, Evaluation]":
        """Score it on a table that holds the true labels.

        `by` names a column to break the figures down by. A model with several results
        gives a dictionary, with an evaluation for each.
        """
        from id3gen.score.evaluation import score

        return score(self, data, Scoring.of(flags), by)

    def refit(self, data: "Data", update_answers: bool = False, **flags: Any) -> "Tree":
        """Return a tree with the same splits, recounted on the rows of `data`.

        Its notes name the answers that the rows dispute. `update_answers` changes them.
        """
        from id3gen.score.refit import refit

        refitted = refit(self, data, Scoring.of(flags), update_answers)
        return Tree.of(refitted.model, notes=(*refitted.summary, *refitted.notes))

    def rules_frame(self) -> "pd.DataFrame":
        """Return a row for each rule, with its conditions, answer, counts and chances."""
        import pandas as pd

        from id3gen.targets.text.frame import rule_records

        records = rule_records(self, blank=pd.NA)
        return pd.DataFrame(records.values(), pd.Index(records, name="rule"))

    def save(self, path: PathLike) -> None:
        """Write the tree as JSON, which `id3gen.load` reads."""
        with replacing(path) as file:
            file.write(storage.dumps(self).encode())

    def __repr__(self) -> str:
        size = f"{self.n_leaves} {'rules' if self.shape == 'list' else 'leaves'}"
        if self.sum:
            size += f" in {len(self.parts)} parts"
        return f"<Tree for {self.label!r}: {self.method}, {size}>"

    def _repr_html_(self) -> str | None:
        """Return the tree's HTML page, for a notebook to show."""
        from id3gen.targets.registry import TARGETS

        try:
            page = escape(rendered(self, TARGETS["html"], Style()))
        except Id3genError:  # Too many trees for a page, so the notebook shows `repr`.
            return None
        # A frame keeps the page's styles and scripts apart from the notebook's.
        return (
            f'<iframe srcdoc="{page}" sandbox="allow-scripts"'
            ' title="Decision tree" style="width: 100%; height: 46rem; border: 0"></iframe>'
        )


def check_shows_test(targets: Iterable["Target"]) -> None:
    """Refuse --test unless one of the targets can show a test table's figures."""
    if not any(target.write_validated for target in targets):
        raise Id3genError("--test goes with --target rules, markdown or html.")


def rendered(
    model: Model, target: "Target", style: Style, test: HeldOut | None = None
) -> str:
    """Return the model's text in a target, such as SQL. `test` has a hold-out's figures.

    If the target shows quality and the model still has its training rows, this runs a
    cross-validation first.
    """
    from id3gen.targets.target import Validation
    from id3gen.targets.text.points import require_readable

    cross_validated = None
    if target.shows_quality and isinstance(model, Tree):
        require_readable(model)  # A refusal should not wait for the cross-validation.
        cross_validated = model._cross_validated
    return target.render(model, style, Validation(cross_validated, test))
