"""Diagrams and the page."""

from collections.abc import Callable

from id3gen.errors import Id3genError
from id3gen.model.model import Model
from id3gen.options import Style
from id3gen.targets import code, sql
from id3gen.targets.pictures import diagrams, page
from id3gen.targets.target import (
    NO_VALIDATION,
    Context,
    Target,
    Templates,
    Validation,
    basics,
)
from id3gen.targets.text import wording
from id3gen.targets.text.figures import rounded

_TEMPLATES = Templates(
    {
        "mermaid": diagrams.mermaid,
        "dot": diagrams.dot,
        "rounded": rounded,
        **wording.FILTERS,
    }
)


def _target(
    name: str,
    endings: str,
    template: str,
    context: Callable[[Model, Style], Context],
) -> Target:
    def write(model: Model, style: Style) -> str:
        return _TEMPLATES.render(
            f"{name}/{template}.j2", basics(model) | context(model, style)
        )

    return Target(name, tuple(endings.split()), write)


def _page(model: Model, style: Style, validation: Validation = NO_VALIDATION) -> str:
    targets = {target.name: target for target in (*code.TARGETS, *sql.TARGETS)}
    artifacts = {}
    for language in ("Python", "SQL", "JavaScript"):
        own = Style(dialect=style.dialect) if language == "SQL" else Style()
        try:
            artifacts[language] = targets[language.lower()].render(model, own)
        except Id3genError as refusal:
            if own.dialect:
                raise
            artifacts[language] = str(refusal)
    context = basics(model) | page.context(model, artifacts, validation)
    return _TEMPLATES.render("html/page.html.j2", context)


TARGETS = (
    _target("dict", ".dict.txt", "tree.txt", diagrams.dict_context),
    _target("tree", ".tree.txt", "tree.txt", diagrams.context),
    _target("mermaid", ".mmd", "tree.mmd", diagrams.context),
    _target("dot", ".dot .gv", "tree.dot", diagrams.context),
    Target(
        "html",
        (".html", ".htm"),
        _page,
        ("dialect",),
        write_validated=_page,
        shows_quality=True,
    ),
)
