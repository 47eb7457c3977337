"""What a user's mistake raises, and helpers for the wording of any message."""

import difflib
import importlib
import shutil
from collections.abc import Iterable
from types import ModuleType


class Id3genError(ValueError):
    """A mistake in the input or the options. The message says what to change."""


class NotInstalled(Id3genError):
    """A package, compiler or engine that the job needs is absent."""


class NoAnswer(Id3genError):
    """The tree gives no answer for a row."""


class ArtifactFailed(Exception):
    """The artifact did not compile or run."""


class Id3genWarning(UserWarning):
    """Something about the rows being scored that may make their answers wrong."""


def unknown(what: str, name: str, known: Iterable[str]) -> Id3genError:
    """Return an error such as `There is no column 'agee'. Did you mean 'age'?`"""
    choices = list(known)
    folded = {choice.casefold(): choice for choice in choices}
    if nearest := difflib.get_close_matches(name.casefold(), folded, n=1):
        hint = f"Did you mean {folded[nearest[0]]!r}?"
    else:
        hint = f"Choose from {listed(choices, most=15)}."
    return Id3genError(f"There is no {what} {name!r}. {hint}")


def listed(names: Iterable[object], most: int = 5) -> str:
    """Return the first few names, quoted, and how many more there are."""
    quoted = [repr(name) for name in names]
    rest = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def counted(number: float, noun: str, plural: str = "") -> str:
    """Return a number with its noun, as in `1 row`, `1,200 rows` or `2.5 rows`."""
    amount = f"{number:,.6f}".rstrip("0").rstrip(".")
    plural = plural or f"{noun}s"
    return f"{amount} {noun if number == 1 else plural}"


def percent(share: float) -> str:
    """Return a percentage to a tenth, but never rounded up to 100% or down to 0%."""
    rounded = round(100 * share, 1)
    if 0 < share < 1:
        rounded = min(max(rounded, 0.1), 99.9)
    return f"{rounded:g}%"


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or name the pip `extra` that installs it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise NotInstalled(
            f"This needs the package {module.partition('.')[0]}. Install it with:"
            f" pip install 'id3gen[{extra}]' (in a checkout: pip install -e '.[{extra}]')"
        ) from error


def find_program(*names: str) -> str:
    """Return the path of the first of these programs that is installed."""
    for name in names:
        if path := shutil.which(name):
            return path
    raise NotInstalled(f"{names[0]} is not installed")
