"""The trunk: from a user's table and options to a model.

    open_source   a file, frame or query gives batches of cells         read/
    read_table    each column gets its type, and its cells their codes  schema/
    fit           a tree is grown, and finished by the passes           learn/

A written table takes sheets/ in place of the last two. From the model,
`id3gen.compile` goes on to SQL or any other target: it lowers the tree to blocks of
conditions (lower/), and gives those to the target's template (targets/).
"""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from id3gen import sheets
from id3gen.databases.connections import in_engine
from id3gen.errors import Id3genError, counted, listed
from id3gen.files import read_text
from id3gen.learn import steady
from id3gen.learn.assemble import Assembled, Reasons
from id3gen.learn.fit import Fitted, Recount, fit
from id3gen.learn.growing import Progress, quietly
from id3gen.learn.statistics import with_own_figures
from id3gen.model import storage
from id3gen.model.model import Model
from id3gen.options import (
    TRAINING,
    Reading,
    Retraining,
    Roles,
    Settings,
    Weighting,
    Writing,
    recorded_flags,
    refuse_leftovers,
)
from id3gen.read.source import SAMPLE_ROWS, Opened, Source, held_if_small
from id3gen.schema.gathering import resolved
from id3gen.schema.infer import read_table
from id3gen.schema.table import Table
from id3gen.sheets.contradictions import MOST_INSPECTED, contradictions
from id3gen.sources import Data, open_table
from id3gen.version import VERSION

if TYPE_CHECKING:
    from id3gen.sheets.compiling import Reference


class Job(NamedTuple):
    table: Table
    settings: Settings


class Trained(NamedTuple):
    model: Model
    reason: str
    """Why its method was used."""
    notes: tuple[str, ...]
    job: Job | None
    """What it was learned from. A written table is compiled, and has none."""
    split_reasons: Reasons


@dataclass(frozen=True)
class Training:
    """An open table, with the options to train on it by."""

    data: Data
    opened: Opened
    reading: Reading
    roles: Roles
    weighting: Weighting
    settings: Settings
    writing: Writing
    old: Model | None = None
    """The model that --like names."""

    @cached_property
    def source(self) -> Source:
        """Its rows under a header, which a written table need not have."""
        source = self.opened.source()
        if in_engine(self.data):
            return source
        ignored = resolved(self.roles, self.weighting, source)[0].ignore
        kept = [p for p, name in enumerate(source.names) if name not in ignored]
        return held_if_small(source, kept, MOST_INSPECTED)

    def train(self, progress: Progress = quietly) -> Trained:
        if self.sheet:
            return self._compiled(self.sheet)
        table, settings = job = self.job()
        recount = self._counted_in_database if table.sampled else None
        if settings.prune_on:
            fitted = self._pruned_on_other_rows(job, progress, recount)
        else:
            fitted = steady.fit_like(self.old, table, settings, progress, recount)
        model, reason, notes, split_reasons = fitted
        notes = (*_sample_note(table, model), *notes, *self._contradictions(table))
        return Trained(self.recorded(model, table), reason, notes, job, split_reasons)

    def recorded(self, model: Model, table: Table | None = None) -> Model:
        """The model with its recipe, which says nothing of where a file lies."""
        name = self.opened.name
        is_file = isinstance(self.data, str | os.PathLike)
        roles = replace(self.roles, label=table.label) if table else self.roles
        flags = recorded_flags(
            roles, self.settings, self.weighting, self.reading, self.writing
        )
        if self.settings.prune_on:
            flags["prune_on"] = os.path.basename(self.settings.prune_on)
        recipe = replace(
            model.recipe,
            version=VERSION,
            source=os.path.basename(name) if is_file else name,
            fingerprint=table.fingerprint() if table else "",
            flags=flags,
            left_out=table.left_out if table else {},
        )
        return replace(model, recipe=recipe)

    def job(self, by: str | None = None) -> Job:
        """The table, or a sample of it if it is in a database and large."""
        if self.sheet:
            raise Id3genError(
                f"{self.opened.name} is a written table of rules, so there is nothing to"
                " learn or cross-validate. If its rows are examples, add --method pruned."
            )
        if self.roles.labels[1:]:
            raise Id3genError(
                "--label takes one value for a table of examples. If each row is a rule"
                " with several results, add --method table."
            )
        if self.settings.sample and not in_engine(self.data):
            raise Id3genError("--sample draws rows in a database, so it needs --db.")
        size = self.settings.sample or SAMPLE_ROWS
        options = self.reading, self.roles, self.weighting
        table = read_table(self.source, *options, size, by)
        return Job(steady.with_old_values(table, self.old), self.settings)

    @cached_property
    def sheet(self) -> sheets.Sheet | None:
        """Its rules, if it is a written table."""
        method, laid_out = self.settings.method, self.writing.given
        is_asked = method == "table" or bool(laid_out)
        if is_asked and in_engine(self.data):
            raise Id3genError(
                "A written table's rows need an order, so give it as a file."
            )
        if method not in ("auto", "table") and laid_out:
            flag = Writing.flag(min(laid_out))
            raise Id3genError(f"{flag} is for a written table, not --method {method}.")
        if method not in ("auto", "table") or in_engine(self.data):
            return None
        table = self.opened._replace(source=lambda: self.source)
        return sheets.sheet_in(table, self.reading, self.roles, self.writing, is_asked)

    @cached_property
    def reference(self) -> "Reference | None":
        """The same with each cell read, which `verify` holds the model to."""
        if self.sheet is None:
            return None
        from id3gen.sheets.compiling import read_cells

        return read_cells(self.sheet, self.reading, self.roles)

    def _pruned_on_other_rows(
        self, job: Job, progress: Progress, recount: Recount | None
    ) -> Fitted:
        from id3gen.score.reduced_error import prune

        if self.old or job.settings.trees > 1:
            raise Id3genError(
                "--prune-on prunes one new classic tree, so it cannot go with --like"
                " or --trees."
            )

        notes: list[str] = []

        def revise(tree: Assembled, *_: object) -> Assembled:
            pruning = prune(tree.model, job.settings, self.reading, self.weighting)
            notes.extend(pruning.notes)
            return tree._replace(model=pruning.model)

        method = "classic" if job.settings.method == "auto" else job.settings.method
        settings = replace(job.settings, method=method, prune_on=None)
        fitted = fit(job.table, settings, progress, recount, revise)
        reason = f"pruned on {job.settings.prune_on}"
        return fitted._replace(reason=reason, notes=(*fitted.notes, *notes))

    def _counted_in_database(self, model: Model) -> Model:
        from id3gen.score.refit import exact_counts

        model = exact_counts(model, self.data, self.reading, self.weighting)
        return with_own_figures(model)

    def _compiled(self, sheet: sheets.Sheet) -> Trained:
        from id3gen.sheets.compiling import POLICIES, compiled

        if self.old:
            raise Id3genError("--like does not apply to a written table.")
        for group in (self.settings, self.weighting):
            if names := group.given.keys() - {"method"}:
                raise Id3genError(
                    f"{group.flag(min(names))} does not apply to a written table. If its"
                    " rows are examples, add --method pruned."
                )
        if names := self.roles.given.keys() & {"as_of", "order", "group", "time"}:
            raise Id3genError(
                f"{Roles.flag(min(names))} does not apply to a written table."
            )
        assert self.reference is not None
        model = compiled(self.reference)
        is_asked = self.settings.method == "table"
        reason = (
            f"{'as asked' if is_asked else 'written rules'}; {POLICIES[sheet.policy]}"
        )
        notes = (*sheet.notes, *sheet.readings, *model.recipe.findings)
        return Trained(self.recorded(model), reason, notes, None, {})

    def _contradictions(self, table: Table) -> list[str]:
        """What kept `auto` from taking a small table as it stands."""
        is_plain = not (self.weighting.given or in_engine(self.data))
        if self.settings.method != "auto" or not (is_plain and table.classes):
            return []
        names = [column.name for column in table.columns]
        return contradictions(self.source, names, table.label)


@contextmanager
def opened(data: Data, flags: Mapping[str, Any]) -> Iterator[Training]:
    old, rest = with_recipe(data, flags)
    reading, roles = Reading.take(rest), Roles.take(rest)
    weighting, settings = Weighting.take(rest), Settings.take(rest)
    writing = Writing.take(rest)
    refuse_leftovers(rest)
    with open_table(data, reading) as table:
        if old:  # A column that is gone needs no leaving out.
            gone = set(old.recipe.left_out).difference(table.source().names)
            roles = replace(
                roles, ignore=tuple(n for n in roles.ignore if n not in gone)
            )
        yield Training(data, table, reading, roles, weighting, settings, writing, old)


def with_recipe(
    data: Data, flags: Mapping[str, Any]
) -> tuple[Model | None, dict[str, Any]]:
    """The model that --like names, if any, and the other flags laid over its own."""
    rest = dict(flags)
    old = _old_model(Retraining.take(rest).like)
    return old, _over(_flags_of(old, data), rest) if old else rest


def _old_model(like: object) -> Model | None:
    like = getattr(like, "tree_", like)
    if isinstance(like, str | os.PathLike):
        like = storage.loads(read_text(like, "an id3gen model"), str(like))
    if like is None:
        return None
    if not isinstance(like, Model):
        raise TypeError(f"like= takes a tree or its file, not {type(like).__name__}")
    like.require("--like", "tree")
    return like


def _flags_of(old: Model, data: Data) -> dict[str, Any]:
    """The old model's flags, less those that only its own kind of source takes."""
    flags = {"label": old.label, "monotone": dict(old.monotone), **old.recipe.flags}
    flags.pop("prune_on", None)
    is_file = isinstance(data, str | os.PathLike)
    if not (is_file and Path(str(data)).suffix == Path(old.recipe.source).suffix):
        flags |= dict.fromkeys(("sheet", "encoding", "delimiter", "header"))
        # The old source may have declared an order that this one cannot.
        levels = {
            c.name: list(filter(None, c.spellings))
            for c in old.inputs
            if c.has_order and c.spellings
        }
        flags["order"] = (levels if is_file or in_engine(data) else {}) | flags.get(
            "order", {}
        )
    return flags if in_engine(data) else flags | {"sample": None}


def _over(earlier: dict[str, Any], flags: dict[str, Any]) -> dict[str, Any]:
    """Earlier flags hold unless they are given anew. A repeatable one adds to them."""
    merged: dict[str, Any] = {}
    for group in TRAINING:
        before, now = group.take(earlier).given, group.take(flags).given
        for name, value in now.items():
            if isinstance(value, Mapping):
                now[name] = {**before.get(name, {}), **value}
            elif isinstance(value, tuple) and name != "label":
                now[name] = tuple(dict.fromkeys((*before.get(name, ()), *value)))
        merged |= before | now
    if earlier:
        raise Id3genError(
            f"The model of --like has the unknown flag {listed(earlier)}."
        )
    return merged | flags


def prepare(data: Data, flags: Mapping[str, Any], by: str | None = None) -> Job:
    with opened(data, flags) as training:
        return training.job(by)


def _sample_note(table: Table, model: Model) -> Iterator[str]:
    if sampled := table.sampled:
        rare = f", all {sampled.kept_whole:,} of its rare classes among them"
        counts = "those rows" if model.sum else "all rows in the database"
        yield (
            f"Grew the {model.shape} on a sample of {sampled.rows:,} of the table's"
            f" {counted(sampled.total, 'row')}{rare if sampled.kept_whole else ''}, and"
            f" counted {counts}. --sample changes the size."
        )
