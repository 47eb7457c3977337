"""Taking a user's table in, either as written rules or as examples to learn from."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from id3gen.databases.connections import in_engine
from id3gen.errors import Id3genError
from id3gen.learn import retraining
from id3gen.options import Roles, Settings, Writing
from id3gen.questions import Alternative, Question
from id3gen.read.source import SAMPLE_ROWS, Opened, Source, held_if_small
from id3gen.recipes import TrainingOptions, naming_the_recipe, training_options
from id3gen.schema.gathering import resolved
from id3gen.schema.infer import read_table
from id3gen.schema.table import Table
from id3gen.sheets.contradictions import MOST_INSPECTED, contradictions
from id3gen.sheets.extracting import FoundSheet, find_sheet
from id3gen.sheets.sheet import IF_EXAMPLES, Sheet
from id3gen.sources import Data, open_table

if TYPE_CHECKING:
    from id3gen.sheets.compiling import Reference

_AS_EXAMPLES = Alternative(
    "the rows are examples to learn from (the method classic would reproduce each)",
    {"method": "pruned"},
)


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

    @property
    def sheet(self) -> Sheet | None:
        """Its rules, if it is a written table."""
        return self.reference.sheet if self.reference else None

    @cached_property
    def reference(self) -> "Reference | None":
        """Its rules with each cell read, if it is a written table. It may raise a question."""
        found = self._found
        if found is None:
            return None
        learning_flag = _learning_flag(self.options)
        if learning_flag and found.verdict.kind != "rules":
            return None
        if learning_flag:
            raise Id3genError(
                f"{learning_flag} does not apply to a written table. {IF_EXAMPLES}"
            )
        return _read(found, self.options, self._is_asked_for_rules)

    @property
    def _is_asked_for_rules(self) -> bool:
        return self.options.settings.method == "table" or bool(
            self.options.writing.given
        )

    @cached_property
    def _found(self) -> FoundSheet | None:
        """The table as a sheet, unless it is known to hold examples."""
        options, method = self.options, self.options.settings.method
        if self._is_asked_for_rules and in_engine(self.data):
            raise Id3genError(
                "A written table's rows need an order, so give it as a file."
            )
        if method in ("classic", "pruned") and options.writing.given:
            flag = Writing.flag(min(options.writing.given))
            raise Id3genError(f"{flag} is for a written table, not --method {method}.")
        if method in ("classic", "pruned") or in_engine(self.data):
            return None
        table = self.opened._replace(source=lambda: self.source)
        return find_sheet(
            table, options.reading, options.roles, self._is_asked_for_rules
        )

    def job(self, by: str | None = None) -> Job:
        """Read the examples, or a sample of them if they are in a database and many."""
        options = self.options
        if self._found and self._found.verdict.kind == "rules":
            raise Id3genError(
                f"{self.opened.name} is a written table of rules, so there is nothing to"
                f" learn or cross-validate. {IF_EXAMPLES}"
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
        return Job(retraining.with_old_values(table, options.old), options.settings)

    def contradictions(self, table: Table) -> list[str]:
        """Return notes on the rows that kept `auto` from reproducing a small table."""
        is_plain = not self.options.weighting.given and not in_engine(self.data)
        if self.options.settings.method != "auto" or not is_plain or not table.classes:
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


def _read(found: FoundSheet, options: TrainingOptions, is_asked: bool) -> "Reference":
    """Read a sheet's cells. Unless rules were asked for, a stop also offers learning."""
    from id3gen.sheets import dmn_cells, reading

    sheet, verdict = found
    if sheet.format == "feel":
        return dmn_cells.read_cells(sheet, options.reading, options.roles)

    sheet_options = reading.SheetOptions(
        options.reading,
        options.roles,
        options.writing,
        has_method_table=options.settings.method == "table",
    )
    if verdict.kind == "unclear":
        as_rules = Alternative("each row is a rule", {"method": "table"})
        choices = reading.whole_choices(sheet, sheet_options, [as_rules])
        doubt = (
            f"{sheet.name} may hold rules or examples, since it has {verdict.doubt}."
        )
        raise Question(doubt, [*choices, _AS_EXAMPLES])
    try:
        return reading.read_rules(sheet, sheet_options)
    except Id3genError as error:
        if is_asked or sheet.format:
            raise
        if isinstance(error, Question):
            raise Question(error.doubt, [*error.choices, _AS_EXAMPLES]) from None
        raise Id3genError(f"{error} {IF_EXAMPLES}") from None


def _learning_flag(options: TrainingOptions) -> str | None:
    """Return one of the given flags that only learning takes, if there is one."""
    if options.old:
        return "--like"
    for group in (options.settings, options.weighting):
        # A written table has no fallback, so it does as --unseen error says.
        if names := group.given.keys() - {"method", "unseen"}:
            return group.flag(min(names))
    names = options.roles.given.keys() & {"as_of", "order", "group", "time"}
    return Roles.flag(min(names)) if names else None
