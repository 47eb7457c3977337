"""Tallying a table where it lies: in its database if it has one, and else in Python."""

import warnings
from collections.abc import Iterable
from inspect import currentframe
from itertools import takewhile
from traceback import walk_stack

from id3gen.errors import Id3genError, Id3genWarning
from id3gen.read.opening import Data
from id3gen.score.batches import Request, scanning
from id3gen.score.tally import Tally


def tally_of(request: Request, data: Data) -> Tally:
    with scanning(request, data) as scan:
        for _ in scan.batches():
            pass
    tally = scan.finished()
    if request.weighting and request.needs_label and not len(tally.labelled().labels):
        label = request.models[0].label
        raise Id3genError(
            f"{scan.source.name} has no data rows with a value in {label!r}."
        )
    return tally


def warn(texts: Iterable[str]) -> None:
    """Issue warnings, each shown at the user's own line."""
    modules = (
        frame.f_globals.get("__name__", "") for frame, _ in walk_stack(currentframe())
    )
    own = takewhile(lambda name: name.startswith("id3gen."), modules)
    level = len(list(own)) + 1
    for text in texts:
        warnings.warn(text, Id3genWarning, stacklevel=level)


def unwarned() -> "warnings.catch_warnings[None]":
    """For the command line, which prints the same texts as notes."""
    return warnings.catch_warnings(action="ignore", category=Id3genWarning)
