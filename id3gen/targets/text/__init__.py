"""The targets that list rules, and the wording that all targets share."""

from id3gen.model.model import Model
from id3gen.options import Style
from id3gen.targets.target import NO_VALIDATION, Target, Validation, basics
from id3gen.targets.text import rules


def _target(name: str, ending: str) -> Target:
    def write(
        model: Model, style: Style, validation: Validation = NO_VALIDATION
    ) -> str:
        context = basics(model) | rules.context(model, style, validation.held_out)
        return rules.TEMPLATES.render(f"{name}/rules{ending}.j2", context)

    return Target(name, (ending,), write, ("short",), write_validated=write)


TARGETS = (_target("rules", ".txt"), _target("markdown", ".md"))
