"""A *target* is a form of output, such as Python or SQL. Jinja is imported only to render."""

import re
import traceback
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from id3gen.errors import Id3genError, counted
from id3gen.files import PathLike, read_text
from id3gen.model.building import collector_paused
from id3gen.model.cells import number_text
from id3gen.model.model import HeldOut, Model
from id3gen.model.objectives import Quality
from id3gen.options import Style
from id3gen.targets import literals

if TYPE_CHECKING:
    import jinja2

Context = dict[str, Any]


class Validation(NamedTuple):
    """How a model did on rows that it did not learn from, as far as that was measured."""

    cross_validated: Quality | None = None
    held_out: HeldOut | None = None


NO_VALIDATION = Validation()


@dataclass(frozen=True)
class Target:
    name: str
    endings: tuple[str, ...]
    """The file endings that imply it, the usual one first."""
    write: Callable[[Model, Style], str]
    options: tuple[str, ...] = ()
    """The fields of `Style` that it takes."""
    file_stem: str | None = None
    """Its default --name, in a language that names a file after its class."""
    write_validated: Callable[[Model, Style, Validation], str] | None = None
    """It takes the place of `write` in a target that can show a validation's figures."""
    shows_quality: bool = False
    """Whether it shows cross-validated figures, so that they are worth working out."""

    def render(
        self, model: Model, style: Style, validation: Validation = NO_VALIDATION
    ) -> str:
        with collector_paused():
            if self.write_validated:
                return self.write_validated(model, style, validation)
            return self.write(model, style)


def basics(model: Model) -> Context:
    """Return the context that every template is given."""
    return {"label": model.label, "classes": model.classes, "rows": model.n_rows}


def typed_flags(keywords: Mapping[str, Any]) -> Iterator[str]:
    """Yield options as a user would type them, such as `--max-depth 3` or `--no-prune`.

    A list or a dictionary repeats its flag for each item. A value with a space or an
    unusual character is quoted as a JSON string.
    """
    for keyword, given in keywords.items():
        flag = keyword.replace("_", "-")
        if isinstance(given, bool):
            yield f"--{flag}" if given else f"--no-{flag}"
            continue
        if isinstance(given, dict):
            texts = [f"{key}={_typed(value)}" for key, value in given.items()]
        elif isinstance(given, list | tuple):
            texts = [_typed(value) for value in given]
        else:
            texts = [_typed(given)]
        for text in texts:
            is_plain = re.fullmatch(r"[\w.,:=+/%-]+", text)
            yield f"--{flag} {text if is_plain else literals.javascript(text)}"


def _typed(value: object) -> str:
    if isinstance(value, list):
        return ",".join(map(_typed, value))
    return number_text(value) if isinstance(value, float) else str(value)


Filters = Mapping[str, Callable[..., Any]]


class Templates:
    """The built-in templates, with the filters of one family of targets."""

    def __init__(self, filters: Filters) -> None:
        shared = {"number": number_text, "comment": literals.comment}
        self.filters: Filters = {**shared, "counted": counted, "repr": repr, **filters}

    def render(self, template: str, context: Context) -> str:
        return self._environment.get_template(template).render(context)

    def render_file(self, path: PathLike, context: Context) -> str:
        """Render a user's template, which can read the context and nothing else."""
        from jinja2.sandbox import SandboxedEnvironment

        source = read_text(path)
        environment = self._new_environment(SandboxedEnvironment)
        try:
            return environment.from_string(source).render(context)
        except Exception as error:  # A template can fail in any way that Python can.
            line = _line_in_template(error)
            where = f"{path}, line {line}" if line else path
            raise Id3genError(f"{where}: {getattr(error, 'message', error)}") from error

    @cached_property
    def _environment(self) -> "jinja2.Environment":
        import jinja2

        return self._new_environment(jinja2.Environment)

    def _new_environment(
        self, kind: "type[jinja2.Environment]"
    ) -> "jinja2.Environment":
        import jinja2

        markup = ["html.j2", "xml.j2"]
        environment = kind(
            loader=jinja2.PackageLoader("id3gen.templates", ""),
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            keep_trailing_newline=True,
            autoescape=jinja2.select_autoescape(markup, default_for_string=False),
            auto_reload=False,
        )
        environment.filters.update(self.filters)
        environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False}
        return environment


def _line_in_template(error: Exception) -> int | None:
    """Return the line of a user's template at which it failed to run or to parse."""
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if frame.filename == "<template>"]
    return lines[-1] if lines else getattr(error, "lineno", None)
