"""The targets that draw a model: diagrams, and the HTML page."""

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


def _diagram(
    name: str,
    endings: tuple[str, ...],
    template: str,
    context: Callable[[Model], Context],
) -> Target:
    def write(model: Model, style: Style) -> str:
        model.require("A picture", "tree", "list")
        return _TEMPLATES.render(template, basics(model) | context(model))

    return Target(name, endings, write)


def _page(model: Model, style: Style, validation: Validation = NO_VALIDATION) -> str:
    context = basics(model) | page.context(model, validation)
    context["artifacts"] = _code_to_copy(model, style)
    return _TEMPLATES.render("html/page.html.j2", context)


def _code_to_copy(model: Model, style: Style) -> dict[str, str]:
    """Return, by language, the model's code, or the message with which that was refused."""
    targets = {target.name: target for target in (*code.TARGETS, *sql.TARGETS)}
    styles = {
        "Python": Style(),
        "SQL": Style(dialect=style.dialect),
        "JavaScript": Style(),
    }
    artifacts = {}
    for language, own_style in styles.items():
        try:
            artifacts[language] = targets[language.lower()].render(model, own_style)
        except Id3genError as refusal:
            if own_style.dialect:
                raise  # The user asked for this one.
            artifacts[language] = str(refusal)
    return artifacts


TARGETS = (
    _diagram("dict", (".dict.txt",), "dict/tree.txt.j2", diagrams.dict_context),
    _diagram("tree", (".tree.txt",), "tree/tree.txt.j2", diagrams.context),
    _diagram("mermaid", (".mmd",), "mermaid/tree.mmd.j2", diagrams.context),
    _diagram("dot", (".dot", ".gv"), "dot/tree.dot.j2", diagrams.context),
    Target(
        "html",
        (".html", ".htm"),
        _page,
        options=("dialect",),
        write_validated=_page,
        shows_quality=True,
    ),
)
