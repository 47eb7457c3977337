"""What a user should know about the tree that they got."""

from id3gen.errors import listed
from id3gen.model.tree import Model
from id3gen.options import Settings


def notes_on(model: Model, settings: Settings) -> tuple[str, ...]:
    if len(model.classes) == 1:
        return (
            f"Every row has the same {model.label!r}; --label chooses another column.",
        )
    predicted = {rule.label for rule in model.rules.values()}
    if never := [label for label in model.classes if label not in predicted]:
        return (f"The tree never predicts {listed(never)}{_hint(settings)}.",)
    return ()


def _hint(settings: Settings) -> str:
    limits = ("max_leaves", "max_depth", "min_leaf", "min_gain")
    flags = [f"a looser {Settings.flag(n)}" for n in limits if getattr(settings, n)]
    flags += [] if settings.balance else ["--balance", "--cost"]
    return f"; {' or '.join(flags)} may change that" if flags else ""
