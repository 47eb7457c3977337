"""A model's recipe: the options that it was trained by, which --like uses again."""

import os
from collections.abc import Mapping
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
from id3gen.version import VERSION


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
    """Return the model with its recipe, which says nothing of where a file lies."""
    roles, settings = options.roles, options.settings
    if table:
        roles = replace(roles, label=table.label)
    flags = recorded_flags(
        roles, settings, options.weighting, options.reading, options.writing
    )
    if settings.prune_on:
        flags["prune_on"] = os.path.basename(settings.prune_on)
    recipe = replace(
        model.recipe,
        version=VERSION,
        source=source,
        fingerprint=table.fingerprint() if table else "",
        flags=flags,
        left_out=table.left_out if table else {},
    )
    return replace(model, recipe=recipe)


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
    if like.method == "table":
        raise Id3genError("--like needs a learned model, but this is a written table.")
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
