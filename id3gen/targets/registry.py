"""Finding a target by its name or its file, and giving it its share of the options.

A *target* is a form of output, such as Python, and a *family* is a module of related targets.
A `Style` holds the options that shape the output, such as --name.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from importlib import import_module
from pathlib import PurePath

from id3gen.errors import Id3genError, listed, unknown
from id3gen.options import Style
from id3gen.targets.target import Target

_FAMILIES = ("code", "sql", "text", "formats", "pictures", "cases")


def _family(name: str) -> Iterable[Target]:
    targets: Iterable[Target] = import_module(f"id3gen.targets.{name}").TARGETS
    return targets


class _Targets(Mapping[str, Target]):
    """The targets by name. Importing all families is slow, so each waits until needed."""

    def __getitem__(self, name: str) -> Target:
        # A family that has the target's own name is likeliest to hold it.
        families = [name] if name in _FAMILIES else []
        for family in (*families, *_FAMILIES):
            for target in _family(family):
                if target.name == name:
                    return target
        raise KeyError(name)

    def __iter__(self) -> Iterator[str]:
        return (target.name for family in _FAMILIES for target in _family(family))

    def __len__(self) -> int:
        return sum(1 for _ in self)


TARGETS = _Targets()


def find_target(name: str) -> Target:
    if name not in TARGETS:
        if usual := target_of_file(f".{name}"):
            raise Id3genError(f"There is no target {name!r}. Did you mean {usual!r}?")
        raise Id3genError(
            f"{unknown('target', name, TARGETS)} --target names the output; to predict"
            f" the column {name!r}, use --label."
        )
    return TARGETS[name]


def target_of_file(path: str) -> str | None:
    """Return the target whose file ending the path has. The longest ending wins."""
    names = {ending: t.name for t in TARGETS.values() for ending in t.endings}
    endings = [ending for ending in names if path.lower().endswith(ending.lower())]
    return names[max(endings, key=len)] if endings else None


def file_name(name: str, style: Style) -> str:
    """Return what to call a target's file in a folder."""
    target = TARGETS[name]
    stem = "model"
    if target.file_stem:
        stem = style.name or target.file_stem
    return stem + target.endings[0]


def style_for_file(name: str, style: Style, path: str) -> Style:
    """Return the style, with a class named after its file where the language wants that."""
    target = TARGETS[name]
    if target.file_stem and not style.name and path.endswith(target.endings):
        return replace(style, name=PurePath(path).stem)
    return style


def check_template(style: Style, targets: Sequence[str]) -> None:
    if style.template is not None and targets:
        raise Id3genError("--template takes the place of --target. Give only one.")


def styles_for(names: Iterable[str], style: Style) -> dict[str, Style]:
    """Return, by target, the options that it takes. Raise for one that no target takes."""
    targets = {name: find_target(name) for name in names}
    given = style.given
    for option in given:
        if not any(option in target.options for target in targets.values()):
            takers = [name for name, t in TARGETS.items() if option in t.options]
            raise Id3genError(
                f"{Style.flag(option)} does not apply to {listed(targets)}."
                + (f" It goes with --target {' or '.join(takers)}." if takers else "")
            )
    return {
        name: Style(**{key: given[key] for key in target.options if key in given})
        for name, target in targets.items()
    }
