"""The colour of each answer in a picture."""

import colorsys

from id3gen.model.model import Model
from id3gen.model.objectives import Answer
from id3gen.targets.text.figures import positive_class

NEUTRAL = "#e5e7eb"
# These differ in lightness as well as in hue. The first is blue, and the second orange.
_PALETTE = (
    "#8ecae6 #ffb86b #a7d7a0 #f4a6c6 #c9b8f0 #f2e27a #8fd9cf #e3a18c #c3ccd6 #d4e08a"
).split()
# Hues that are this share of the wheel apart never repeat, and stay far from recent ones.
_GOLDEN_TURN = 0.381966
_BLUE_HUE = 0.57


def colours(model: Model) -> dict[Answer | None, str]:
    """Return a colour for each answer: one for each class, or blues that deepen with amounts."""
    found: dict[Answer | None, str] = {None: NEUTRAL}
    classes = list(model.classes)
    if len(classes) == 2 and positive_class(model) == 0:
        classes.reverse()  # The positive class is orange.
    for index, label in enumerate(classes):
        if index < len(_PALETTE):
            found[label] = _PALETTE[index]
        else:
            lightness = (0.62, 0.71, 0.8)[index % 3]
            found[label] = _hex(index * _GOLDEN_TURN % 1, lightness, saturation=0.6)

    has_one_amount_a_rule = not (classes or model.sum or len(model.results) > 1)
    if has_one_amount_a_rule:
        amounts = sorted({r.label for r in model.rules.values() if r.label is not None})
        for rank, amount in enumerate(amounts, start=1):
            lightness = 0.93 - 0.33 * rank / len(amounts)
            found[amount] = _hex(_BLUE_HUE, lightness, saturation=0.7)
    return found


def _hex(hue: float, lightness: float, saturation: float) -> str:
    red_green_blue = colorsys.hls_to_rgb(hue, lightness, saturation)
    return "#" + bytes(round(255 * part) for part in red_green_blue).hex()
