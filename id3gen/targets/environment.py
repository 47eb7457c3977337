"""The Jinja environment, which built-in templates and users' own share."""

from functools import cache
from typing import Any

import jinja2
from jinja2.sandbox import SandboxedEnvironment

from id3gen.errors import Id3genError, counted
from id3gen.files import PathLike, read_text
from id3gen.targets import literals
from id3gen.targets.text import wording

_FILTERS: dict[str, Any] = {
    "python": literals.python,
    "javascript": literals.javascript,
    "java": literals.java,
    "c": literals.c,
    "go": literals.python,
    "ruby": literals.ruby,
    "excel": literals.excel,
    "number": literals.number,
    "wrapped": literals.wrapped,
    "docstring": literals.docstring,
    "comment": literals.comment,
    "java_comment": literals.java_comment,
    "markdown": literals.markdown,
    "mermaid": literals.mermaid,
    "dot": literals.dot,
    "dbt": literals.dbt,
    "repr": repr,
    "word": wording.word,
    "words": wording.words,
    "name": wording.name,
    "conditions": wording.conditions,
    "support": wording.support,
    "brief_support": wording.brief_support,
    "shown": wording.shown,
    "percent": wording.percent,
    "counted": counted,
}


@cache
def _environment(kind: type[jinja2.Environment]) -> jinja2.Environment:
    environment = kind(
        loader=jinja2.PackageLoader("id3gen.templates", ""),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        autoescape=jinja2.select_autoescape(["html.j2"], default_for_string=False),
        auto_reload=False,
    )
    environment.filters.update(_FILTERS)
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False}
    return environment


def render(template: str, context: dict[str, Any]) -> str:
    return _environment(jinja2.Environment).get_template(template).render(context)


def render_file(path: PathLike, context: dict[str, Any]) -> str:
    """Render a user's template, which can read the context and nothing else."""
    source = read_text(path)
    try:
        return _environment(SandboxedEnvironment).from_string(source).render(context)
    except Exception as error:  # A template can fail in any way that Python can.
        line, frame = getattr(error, "lineno", None), error.__traceback__
        while frame:
            if frame.tb_frame.f_code.co_filename == "<template>":
                line = frame.tb_lineno
            frame = frame.tb_next
        where = f"{path}, line {line}" if line else path
        raise Id3genError(f"{where}: {getattr(error, 'message', error)}") from error
