"""What a user can ask of an artifact. Each field is the flag of that name."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Literal, TypedDict

from id3gen.errors import unknown
from id3gen.files import PathLike


class StyleFlags(TypedDict, total=False):
    dialect: str | None
    trust_types: bool
    table: str | None
    keep: str | Sequence[str]
    alias: str | Sequence[str]
    view: str | None
    dbt: bool
    output: str | Sequence[str]
    rename: Mapping[str, str]
    column_case: Literal["lower", "upper"] | None
    short: bool
    explain: bool
    name: str | None
    package: str | None
    template: PathLike | None


@dataclass(frozen=True)
class Style:
    dialect: str | None = None
    trust_types: bool = False
    table: str | None = None
    keep: tuple[str, ...] = ()
    alias: tuple[str, ...] = ()
    view: str | None = None
    dbt: bool = False
    output: tuple[str, ...] = ()
    rename: Mapping[str, str] = field(default_factory=dict)
    column_case: str | None = None
    short: bool = False
    explain: bool = False
    name: str | None = None
    package: str | None = None
    template: PathLike | None = None

    def __post_init__(self) -> None:
        if self.column_case not in (None, "lower", "upper"):
            raise unknown("column case", str(self.column_case), ["lower", "upper"])

    @property
    def given(self) -> dict[str, Any]:
        """The flags that were set."""
        values = {option.name: getattr(self, option.name) for option in fields(self)}
        return {name: value for name, value in values.items() if value}


def style_of(flags: Mapping[str, Any]) -> Style:
    given = {name: value for name, value in flags.items() if value is not None}
    for name in given.keys() & {"keep", "alias", "output"}:
        given[name] = (
            (given[name],) if isinstance(given[name], str) else tuple(given[name])
        )
    return Style(**given)


def flag_of(option: str) -> str:
    return "--as" if option == "alias" else "--" + option.replace("_", "-")
