"""What a user can ask of reading and training. Each field is the flag of that name."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Literal, TypedDict, TypeVar, get_args

from id3gen.errors import Id3genError, listed, unknown

Method = Literal["auto", "classic", "pruned"]
Names = str | Sequence[str]


class ReadFlags(TypedDict, total=False):
    encoding: str | None
    delimiter: str | None
    decimal: str | None
    header: bool | None
    sheet: str | None
    missing: Names


class TrainFlags(ReadFlags, total=False):
    ignore: Names
    category: Names
    number: Names
    weight: str | None
    keep_case: bool
    max_depth: int | None
    max_leaves: int | None
    min_leaf: int | None
    min_gain: float
    balance: bool


@dataclass(frozen=True)
class Query:
    """A table, or the result of a SELECT, in the database at a SQLAlchemy URL."""

    url: str = field(repr=False)
    table: str | None = None
    sql: str | None = None


@dataclass(frozen=True)
class Reading:
    """How a file is laid out. None leaves the choice to the reader."""

    encoding: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    header: bool | None = None
    sheet: str | None = None
    missing: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise Id3genError(f"--decimal takes '.' or ',', not {self.decimal!r}.")


@dataclass(frozen=True)
class Roles:
    """What each column is for."""

    label: str | None = None
    ignore: tuple[str, ...] = ()
    category: tuple[str, ...] = ()
    number: tuple[str, ...] = ()
    weight: str | None = None
    keep_case: bool = False


@dataclass(frozen=True)
class Settings:
    """How the tree is learned."""

    method: Method = "auto"
    max_depth: int | None = None
    max_leaves: int | None = None
    min_leaf: int | None = None
    min_gain: float = 0.0
    balance: bool = False

    def __post_init__(self) -> None:
        if self.method not in get_args(Method):
            raise unknown("method", str(self.method), get_args(Method))
        least = {"max_depth": 0, "max_leaves": 1, "min_leaf": 1, "min_gain": 0}
        for name, bound in least.items():
            value = getattr(self, name)
            if value is not None and not value >= bound:
                flag = "--" + name.replace("_", "-")
                raise Id3genError(f"{flag} must be {bound} or more, not {value}.")


Group = TypeVar("Group", Reading, Roles, Settings)


def refuse_leftovers(flags: dict[str, Any]) -> None:
    if flags:
        hint = "; label= names the column to predict" if "target" in flags else ""
        raise TypeError(f"unexpected keyword argument {listed(flags)}{hint}")


def take_flags(group: type[Group], flags: dict[str, Any]) -> Group:
    """Build one group of options, and remove its flags from `flags`."""
    chosen: dict[str, Any] = {}
    for option in fields(group):
        value = flags.pop(option.name, None)
        if value is not None and option.default == ():
            several = [value] if isinstance(value, str | int | float) else value
            chosen[option.name] = tuple(map(str, several))
        elif value is not None:
            is_name = option.name in ("label", "weight", "sheet")
            chosen[option.name] = str(value) if is_name else value
    return group(**chosen)
