"""Taking a user's table in, either as written rules or as examples to learn from."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from id3gen import sheets
from id3gen.databases.connections import in_engine
from id3gen.errors import Id3genError
from id3gen.learn import steady
from id3gen.options import (
    Roles,
    Settings,
    Writing,
)
from id3gen.read.source import SAMPLE_ROWS, Opened, Source, held_if_small
from id3gen.schema.gathering import resolved
from id3gen.schema.infer import read_table
from id3gen.schema.table import Table
from id3gen.sheets.contradictions import MOST_INSPECTED, contradictions
from id3gen.sources import Data, open_table

if TYPE_CHECKING:
    from id3gen.sheets.compiling import Reference


from id3gen.recipes import TrainingOptions, naming_the_recipe, training_options


class Job(NamedTuple):
    """A table of examples, and how to grow a tree on it."""

    table: Table
    settings: Settings


@dataclass(frozen=True)
class Intake:
    """An open table, with the options to train on it by."""

    data: Data
    opened: Opened
    options: TrainingOptions

    @property
    def name(self) -> str:
        """The table's name, without the folder that a file lies in."""
        is_file = isinstance(self.data, str | os.PathLike)
        return os.path.basename(self.opened.name) if is_file else self.opened.name

    @cached_property
    def source(self) -> Source:
        """Its rows under a header, which a written table need not have."""
        source = self.opened.source()
        if in_engine(self.data):
            return source
        roles, _ = resolved(self.options.roles, self.options.weighting, source)
        kept = [p for p, name in enumerate(source.names) if name not in roles.ignore]
        return held_if_small(source, kept, MOST_INSPECTED)

    @cached_property
    def sheet(self) -> sheets.Sheet | None:
        """Its rules, if it is a written table."""
        options = self.options
        method, laid_out = options.settings.method, options.writing.given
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
        return sheets.sheet_in(
            table, options.reading, options.roles, options.writing, is_asked
        )

    @cached_property
    def reference(self) -> "Reference | None":
        """The same with each cell read, which `verify` holds the model to."""
        if self.sheet is None:
            return None
        from id3gen.sheets import compiling, dmn_cells

        _refuse_learning_flags(self.options)
        is_feel = self.sheet.format == "feel"
        read_cells = dmn_cells.read_cells if is_feel else compiling.read_cells
        return read_cells(self.sheet, self.options.reading, self.options.roles)

    def job(self, by: str | None = None) -> Job:
        """Read the examples, or a sample of them if they are in a database and many."""
        options = self.options
        if self.sheet:
            raise Id3genError(
                f"{self.opened.name} is a written table of rules, so there is nothing to"
                " learn or cross-validate. If its rows are examples, add --method pruned."
            )
        if len(options.roles.labels) > 1:
            raise Id3genError(
                "--label takes one value for a table of examples. If each row is a rule"
                " with several results, add --method table."
            )
        if options.settings.sample and not in_engine(self.data):
            raise Id3genError("--sample draws rows in a database, so it needs --db.")
        size = options.settings.sample or SAMPLE_ROWS
        table = read_table(
            self.source, options.reading, options.roles, options.weighting, size, by
        )
        return Job(steady.with_old_values(table, options.old), options.settings)

    def contradictions(self, table: Table) -> list[str]:
        """Say what kept `auto` from taking a small table as it stands."""
        is_plain = not (self.options.weighting.given or in_engine(self.data))
        if self.options.settings.method != "auto" or not (is_plain and table.classes):
            return []
        names = [column.name for column in table.columns]
        return contradictions(self.source, names, table.label)


@contextmanager
def opened(data: Data, flags: Mapping[str, Any]) -> Iterator[Intake]:
    options = training_options(data, flags)
    with naming_the_recipe(options), open_table(data, options.reading) as table:
        if options.old:
            # A column that is gone needs no leaving out.
            gone = set(options.old.recipe.left_out).difference(table.source().names)
            ignore = tuple(name for name in options.roles.ignore if name not in gone)
            options = replace(options, roles=replace(options.roles, ignore=ignore))
        yield Intake(data, table, options)


def prepare(data: Data, flags: Mapping[str, Any], by: str | None = None) -> Job:
    """Read a table of examples, ready to grow trees on."""
    with opened(data, flags) as intake:
        return intake.job(by)


def _refuse_learning_flags(options: TrainingOptions) -> None:
    if options.old:
        raise Id3genError("--like does not apply to a written table.")
    for group in (options.settings, options.weighting):
        if names := group.given.keys() - {"method"}:
            raise Id3genError(
                f"{group.flag(min(names))} does not apply to a written table. If its"
                " rows are examples, add --method pruned."
            )
    if names := options.roles.given.keys() & {"as_of", "order", "group", "time"}:
        raise Id3genError(
            f"{Roles.flag(min(names))} does not apply to a written table."
        )
