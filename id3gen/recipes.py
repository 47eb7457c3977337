"""A model's recipe: the options that it was trained by, which --like uses again.

`flags` are options by keyword, such as {"max_depth": 3}. The `old` model is the one that
--like names. Its flags are *inherited*, and those that the user types now are *given*.
Data is `in_engine` if it lies in a database or in Spark.
"""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from id3gen.databases.connections import in_engine
from id3gen.errors import Id3genError, listed
from id3gen.files import read_text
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
from id3gen.schema.table import Table
from id3gen.sources import Data
from id3gen.targets.target import typed_flags
from id3gen.version import VERSION

# These describe one kind of file, and would be refused for another.
_FILE_FLAGS = ("sheet", "encoding", "delimiter", "header")


@dataclass(frozen=True)
class TrainingOptions:
    """Every group of options that training takes."""

    reading: Reading
    roles: Roles
    weighting: Weighting
    settings: Settings
    writing: Writing
    old: Model | None
    """The model that --like names."""


def training_options(data: Data, flags: Mapping[str, Any]) -> TrainingOptions:
    """Sort the given flags, and any that --like inherits, into their groups."""
    old, rest = with_recipe(data, flags)
    options = TrainingOptions(
        Reading.take(rest),
        Roles.take(rest),
        Weighting.take(rest),
        Settings.take(rest),
        Writing.take(rest),
        old,
    )
    refuse_leftovers(rest)
    return options


def recorded(
    model: Model, options: TrainingOptions, source: str, table: Table | None = None
) -> Model:
    """Return the model with a recipe of these options and this training table.

    `source` is the table's name. Files are recorded without their folders.
    """
    if table:
        options = replace(options, roles=replace(options.roles, label=table.label))
    flags = _flags_in(options)
    if options.settings.prune_on:
        flags["prune_on"] = os.path.basename(options.settings.prune_on)
    recipe = replace(
        model.recipe,
        version=VERSION,
        source=source,
        fingerprint=table.fingerprint() if table else "",
        flags=flags,
        left_out=table.left_out if table else {},
    )
    return replace(model, recipe=recipe)


def _flags_in(options: TrainingOptions) -> dict[str, Any]:
    """Return the options that are not at their defaults, as JSON values."""
    return recorded_flags(
        options.roles,
        options.settings,
        options.weighting,
        options.reading,
        options.writing,
    )


def with_recipe(
    data: Data, flags: Mapping[str, Any]
) -> tuple[Model | None, dict[str, Any]]:
    """Return the model that --like names, or None, and the flags to train by.

    The flags are the inherited and the given ones together, and a given one wins.
    """
    given = dict(flags)
    old = _old_model(Retraining.take(given).like)
    if old is None:
        return None, given
    return old, _merged(_inherited_flags(old, data), given)


def _old_model(like: object) -> Model | None:
    """Return the model that --like names: a tree, a fitted estimator or a file."""
    like = getattr(like, "tree_", like)
    if isinstance(like, str | os.PathLike):
        like = storage.loads(read_text(like, "an id3gen model"), str(like))
    if like is None:
        return None
    if not isinstance(like, Model):
        raise TypeError(f"like= takes a tree or its file, not {type(like).__name__}")
    # A list of written rules was not trained, so nothing can be trained like it.
    like.require("--like", "tree", "sum")
    like.require_one_result("--like")
    return like


def _inherited_flags(old: Model, data: Data) -> dict[str, Any]:
    """Return the old model's flags, less those that do not apply to the new data."""
    flags = {"label": old.label, "monotone": dict(old.monotone), **old.recipe.flags}
    flags.pop("prune_on", None)
    if not in_engine(data):
        flags.pop("sample", None)

    # A file of the same kind as before is read in the same way.
    is_file = isinstance(data, str | os.PathLike)
    if is_file and Path(str(data)).suffix == Path(old.recipe.source).suffix:
        return flags
    if is_file or in_engine(data):
        # A DataFrame can declare ordered categories and a CSV file cannot, so the old
        # order becomes --order. The empty level stands for missing cells.
        levels = {
            column.name: [level for level in column.spellings if level]
            for column in old.inputs
            if column.has_order and column.spellings
        }
        flags["order"] = levels | flags.get("order", {})
    return {name: value for name, value in flags.items() if name not in _FILE_FLAGS}


def _merged(inherited: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
    """Return the inherited and the given flags together. Both arguments are changed.

    A given value replaces the inherited one, or joins it if the flag is repeatable.
    """
    _drop_cancelled_flags(inherited, given)
    # A group's `.given` omits a default value, such as --trees 1, which must still win.
    replaced = {
        name for name, value in given.items() if isinstance(value, str | int | float)
    }

    merged: dict[str, Any] = {}
    for group in TRAINING:
        # `take` removes the group's flags from the dictionary that it is given.
        old, new = group.take(inherited).given, group.take(given).given
        merged |= {name: value for name, value in old.items() if name not in replaced}
        for name, value in new.items():
            if isinstance(value, Mapping):
                merged[name] = {**old.get(name, {}), **value}
            elif isinstance(value, tuple) and name != "label":
                merged[name] = tuple(dict.fromkeys((*old.get(name, ()), *value)))
            else:
                merged[name] = value

    if inherited:
        raise Id3genError(
            f"The model of --like has the unknown flag {listed(inherited)}."
        )
    # What is left of `given` belongs to no group, and is for the caller to judge.
    return merged | given


def _drop_cancelled_flags(inherited: dict[str, Any], given: dict[str, Any]) -> None:
    """Remove each inherited flag that is given an empty value, as in `--ignore ''`.

    The empty value is removed from `given` too.
    """
    for name, value in list(given.items()):
        values = value if isinstance(value, tuple | list) else [value]
        if any(isinstance(each, str) and not each for each in values):
            inherited.pop(name, None)
            given[name] = [each for each in values if each != ""] or None

    # These two take the place of --balance, which has no value to be cancelled by.
    if given.get("max_share") or given.get("min_precision"):
        inherited.pop("balance", None)


@contextmanager
def naming_the_recipe(options: TrainingOptions) -> Iterator[None]:
    """Add to an error the flags of --like that it concerns, since the user did not type them."""
    try:
        yield
    except Id3genError as error:
        inherited = options.old.recipe.flags if options.old else {}
        in_use = _flags_in(options)
        concerned = {
            name: value
            for name, value in inherited.items()
            if name in in_use and _mentions(str(error), name, value)
        }
        if not concerned:
            raise
        example = "--" + next(iter(concerned)).replace("_", "-")
        raise Id3genError(
            f"{error} The recipe of the --like model has {' '.join(typed_flags(concerned))}."
            f" To drop a flag of the recipe, give it no value, as in {example} ''."
        ) from None


def _mentions(message: str, flag: str, value: object) -> bool:
    """Whether a message names a flag, or a column or class that the flag is given."""
    # The lookahead keeps a flag from matching the start of a longer one.
    if re.search(rf"--{flag.replace('_', '-')}(?![\w-])", message):
        return True
    # Only the first sentence counts, since what follows may list every column.
    problem, _, _ = message.partition(". ")
    values = value if isinstance(value, list | dict) else [value]
    return any(repr(each) in problem for each in values if isinstance(each, str))
