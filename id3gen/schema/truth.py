"""The true labels of a test file, as places among a model's classes."""

from collections.abc import Sequence

import numpy as np

from id3gen.errors import Id3genError
from id3gen.model.cells import FALSE_WORDS, TRUE_WORDS, is_true
from id3gen.model.objectives import Label
from id3gen.read.arrays import Array
from id3gen.read.cells import Cells
from id3gen.read.source import MOST_CLASSES
from id3gen.schema.spellings import categorise


class TruthReader:
    """Matches labels as training would have, and adds those that the model lacks."""

    def __init__(self, classes: Sequence[Label], missing: Sequence[str]) -> None:
        self.classes, self._missing = list(classes), missing
        self._exact = {str(label): place for place, label in enumerate(classes)}
        keys = [_loose(text) for text in self._exact]
        self._loose = {
            key: place for place, key in enumerate(keys) if keys.count(key) == 1
        }

    def read(self, cells: Cells) -> Array:
        """Each row's class, or -1 where it has no label."""
        found = categorise(cells, None, self._missing, keep_case=True, is_label=True)
        return np.array([*map(self._place, found.spellings), -1])[found.codes]

    def _place(self, text: str) -> int:
        place = self._exact.get(text, self._loose.get(_loose(text)))
        if place is None:
            place = self._exact[text] = len(self.classes)
            self.classes.append(text)
        if len(self.classes) > 2 * MOST_CLASSES:
            raise Id3genError(
                f"The label has over {MOST_CLASSES:,} classes that the model lacks."
            )
        return place


def _loose(text: str) -> str | bool:
    if text.lower() in TRUE_WORDS + FALSE_WORDS:
        return is_true(text)
    return text.casefold() if len(text) > 2 else text
