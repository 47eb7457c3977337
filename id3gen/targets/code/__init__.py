"""Programming languages."""

from id3gen.errors import Id3genError
from id3gen.lower.paths import rule_clauses
from id3gen.model.tree import Model
from id3gen.options import Style
from id3gen.targets import literals
from id3gen.targets.code import identifiers
from id3gen.targets.code.language import Language
from id3gen.targets.environment import Templates
from id3gen.targets.formats import excel
from id3gen.targets.target import Target, basics
from id3gen.targets.text import wording

TEMPLATES = Templates(
    {
        "python": literals.python,
        "javascript": literals.javascript,
        "java": literals.java,
        "c": literals.c,
        "go": literals.python,
        "ruby": literals.ruby,
        "excel": excel.literal,
        "wrapped": literals.wrapped,
        "docstring": literals.docstring,
        "java_comment": literals.java_comment,
        **wording.FILTERS,
    }
)
# black takes about a second for each 1,000 lines. Above that, the template's layout stands.
_MOST_LINES_FOR_BLACK = 1_000


def _target(
    name: str, endings: str, language: Language, *options: str, stem: str | None = None
) -> Target:
    def write(model: Model, style: Style) -> str:
        context = basics(model) | language.context(model, style)
        code = TEMPLATES.render(f"{name}/model{endings.split()[0]}.j2", context)
        return _blacken(code) if name == "python" else code

    return Target(name, tuple(endings.split()), write, ("name", *options), stem)


def _blacken(code: str) -> str:
    if code.count("\n") > _MOST_LINES_FOR_BLACK:
        return code
    import black
    from black.mode import Mode, TargetVersion

    return black.format_str(code, mode=Mode({TargetVersion.PY38}))


JAVASCRIPT = Language(identifiers.JAVASCRIPT, max_size=4_000)
TARGETS = (
    _target("python", ".py", Language(identifiers.PYTHON, max_depth=12), "explain"),
    _target("javascript", ".mjs .js", JAVASCRIPT),
    # HotSpot compiles no method of over 8,000 bytes, and javac takes none of over 65,535.
    _target(
        "java",
        ".java",
        Language(identifiers.JAVA, "Model", max_size=800),
        "package",
        stem="Model",
    ),
    _target("c", ".h", Language(identifiers.C, max_size=800)),
    _target(
        "go", ".go", Language(identifiers.GO, "Predict", max_size=4_000), "package"
    ),
)


def rule_finder(model: Model) -> str:
    """The JavaScript target, made to return the number of the rule that a row reaches."""
    context = JAVASCRIPT.context(model, Style(), lambda leaf: model.rules[leaf].number)
    return TEMPLATES.render("javascript/model.mjs.j2", basics(model) | context)


def render_template(model: Model, style: Style) -> str:
    """Render a user's own template."""
    assert style.template is not None
    if extra := style.given.keys() - {"template", "name", "package"}:
        raise Id3genError(f"{Style.flag(min(extra))} does not apply to --template.")
    context = basics(model) | Language(identifiers.TEMPLATE).context(model, style)
    return TEMPLATES.render_file(
        style.template, context | {"rules": rule_clauses(model)}
    )
