"""Taking a user's table in, either as written rules or as examples to learn from.

A table of rules is called a *written table*, or a *sheet*. It is compiled as it stands.
`find_sheet` judges the cells, and its *verdict* is one of these:

    rules      surely rules, such as a table with the cell `>= 18`
    lookup     compiled as rules are, unless a flag asks for learning
    unclear    the user is asked, by raising a `Question`
    examples   rows to learn from, for which it returns no sheet

Among the options, `writing` has the flags for a written table, and `old` is the model
that --like names. Data is `in_engine` if it lies in a database or in Spark.
"""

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
from id3gen.sheets.sheet import IF_EXAMPLES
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
    """What the user gave: a path, a frame or a query."""
    opened: Opened
    """The data once it is open, before any row is taken for the header."""
    options: TrainingOptions

    @property
    def name(self) -> str:
        """The table's name, without the folder that a file lies in."""
        is_file = isinstance(self.data, str | os.PathLike)
        return os.path.basename(self.opened.name) if is_file else self.opened.name

    @cached_property
    def source(self) -> Source:
        """The table as a header above rows. A small one is kept in memory."""
        source = self.opened.source()
        if in_engine(self.data):
            return source
        # `resolved` spells the columns of --ignore as the table does.
        roles, _ = resolved(self.options.roles, self.options.weighting, source)
        names = enumerate(source.names)
        positions = [position for position, name in names if name not in roles.ignore]
        return held_if_small(source, positions, most_rows=MOST_INSPECTED)

    @cached_property
    def reference(self) -> "Reference | None":
        """The written table with its cells parsed, or None if the rows are examples.

        `verify` checks the compiled model against this reference. A `Question` is
        raised if the table can be read in several ways.
        """
        found = self._found_sheet
        if found is None:
            return None
        learning_flag = _learning_flag(self.options)
        # Such a flag makes a doubtful table examples, but cannot overrule sure rules.
        if learning_flag and found.verdict.kind != "rules":
            return None
        if learning_flag:
            raise Id3genError(
                f"{learning_flag} does not apply to a written table. {IF_EXAMPLES}"
            )
        return _parsed_sheet(found, self.options, self._is_asked_for_rules)

    @property
    def _is_asked_for_rules(self) -> bool:
        """Whether --method table, or a flag for written tables, was given."""
        options = self.options
        return options.settings.method == "table" or bool(options.writing.given)

    @cached_property
    def _found_sheet(self) -> FoundSheet | None:
        """The table as a sheet, with the verdict on it, or None if it holds examples."""
        options, method = self.options, self.options.settings.method
        if self._is_asked_for_rules and in_engine(self.data):
            raise Id3genError(
                "A written table's rows need an order, so give it as a file."
            )
        is_asked_to_learn = method in ("classic", "pruned")
        if is_asked_to_learn and options.writing.given:
            flag = Writing.flag(min(options.writing.given))
            raise Id3genError(f"{flag} is for a written table, not --method {method}.")
        if is_asked_to_learn or in_engine(self.data):
            return None

        # With the cached source, the rows are not read again for training.
        table = self.opened._replace(source=lambda: self.source)
        return find_sheet(
            table, options.reading, options.roles, self._is_asked_for_rules
        )

    def job(self, by: str | None = None) -> Job:
        """Read the examples, or a sample of them if they are in a database and many.

        `by` names a further column to read, by which an evaluation is broken down.
        """
        options = self.options
        if self._found_sheet and self._found_sheet.verdict.kind == "rules":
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
        # The categories of the --like model are kept, even if no row has them.
        return Job(retraining.with_old_values(table, options.old), options.settings)

    def contradictions(self, table: Table) -> list[str]:
        """Return notes on pairs of rows with the same inputs and different labels.

        Such rows keep --method auto from reproducing a small table of cases.
        """
        if self.options.settings.method != "auto" or not table.classes:
            return []
        if self.options.weighting.given or in_engine(self.data):
            return []
        names = [column.name for column in table.columns]
        return contradictions(self.source, names, table.label)


@contextmanager
def opened(data: Data, flags: Mapping[str, Any]) -> Iterator[Intake]:
    """Check the training flags and open the table, for the length of the block."""
    options = training_options(data, flags)
    with naming_the_recipe(options), open_table(data, options.reading) as table:
        if options.old:
            # The model of --like may ignore columns that this table no longer has.
            gone = set(options.old.recipe.left_out).difference(table.source().names)
            ignore = tuple(name for name in options.roles.ignore if name not in gone)
            options = replace(options, roles=replace(options.roles, ignore=ignore))
        yield Intake(data, table, options)


def prepare(data: Data, flags: Mapping[str, Any], by: str | None = None) -> Job:
    """Read a table of examples, ready to grow trees on."""
    with opened(data, flags) as intake:
        return intake.job(by)


def _parsed_sheet(
    found: FoundSheet, options: TrainingOptions, is_asked_for_rules: bool
) -> "Reference":
    """Parse a sheet's cells as rules, or raise a `Question` if they may be examples.

    Unless rules were asked for, any error also says how to learn from the rows instead.
    """
    from id3gen.sheets import dmn_cells, reading

    sheet, verdict = found
    # FEEL is the language of a DMN file's cells.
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
        # Each choice also gets the flags that any later question would ask for.
        choices = reading.whole_choices(sheet, sheet_options, [as_rules])
        doubt = (
            f"{sheet.name} may hold rules or examples, since it has {verdict.doubt}."
        )
        raise Question(doubt, [*choices, _AS_EXAMPLES])
    try:
        return reading.read_rules(sheet, sheet_options)
    except Id3genError as error:
        # A sheet with a format, such as DMN's layout, cannot be examples.
        if is_asked_for_rules or sheet.format:
            raise
        if isinstance(error, Question):
            raise Question(error.doubt, [*error.choices, _AS_EXAMPLES]) from None
        raise Id3genError(f"{error} {IF_EXAMPLES}") from None


def _learning_flag(options: TrainingOptions) -> str | None:
    """Return one of the given flags that only learning takes, if there is one."""
    if options.old:
        return "--like"
    for group in (options.settings, options.weighting):
        # A written table takes --method, and already acts as `--unseen error` asks.
        names = group.given.keys() - {"method", "unseen"}
        if names:
            return group.flag(min(names))
    names = options.roles.given.keys() & {"as_of", "order", "group", "time"}
    return Roles.flag(min(names)) if names else None
