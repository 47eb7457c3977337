"""The layout of the page's tree, in pixels. It grows to the right, with a leaf on each row.

Each node has a horizontal *band* that holds it and all that grows from it. A split's band is
its children's bands, one above another, so nothing can overlap.
"""

import re
from functools import lru_cache
from typing import NamedTuple

from id3gen.model.model import Model
from id3gen.targets.literals import width
from id3gen.targets.pictures.diagrams import PictureNode

# The style sheet has the same two font sizes, and the template the same line and padding.
_CAPTION_FONT = 14
_SMALL_FONT = 12
_LINE_HEIGHT = 15
_PADDING = 9
_MARGIN = 12
_BRANCH_LENGTH = 40
_WIDEST_TEXT = 190
_NARROWEST_CAPTION = 24
# The thickness of a branch that takes every row, of one that takes few, and of one without counts.
_THICKEST = 22
_THINNEST = 1.25
_PLAIN_THICKNESS = 2
# A split is level with the middle of its band, but no further down, so that it is soon seen.
_LOWEST_IN_BAND = 300
# Captions are bold, which in some fonts is this much wider.
_BOLD = 1.12


class DrawnNode:
    """A node's box. Its `full_width` also takes in the texts beside and above the box."""

    def __init__(self, node: PictureNode, thickness: float) -> None:
        self.node = node
        self.thickness = thickness
        """The thickness of the branch that leads here."""
        self.label = _lines(node.brief_branch, _SMALL_FONT)
        """The lines above the box, which say what leads here."""
        self.caption = _lines(node.caption, _CAPTION_FONT)
        self.remark = "; ".join(node.remarks)
        """It stands below a split's caption, or beside a leaf."""
        self.children: list[DrawnNode] = []
        self.x, self.y = _MARGIN, 0
        self.branch = ""
        """The SVG path from its parent."""

        caption_width = round(_BOLD * _widest(self.caption, _CAPTION_FONT))
        label_width = _widest(self.label, _SMALL_FONT)
        remark_width = _text_width(self.remark, _SMALL_FONT)
        self.height = _LINE_HEIGHT * len(self.caption) + _PADDING
        if node.rule:  # Only a leaf has a rule.
            self.width = max(caption_width, _NARROWEST_CAPTION) + 2 * _PADDING
            self.full_width = max(self.width + _PADDING + remark_width, label_width)
        else:
            text_width = max(caption_width, remark_width)
            self.width = max(text_width + 2 * _PADDING, label_width)
            self.full_width = self.width
            if self.remark:
                self.height += _LINE_HEIGHT
        self.label_height = _LINE_HEIGHT * len(self.label) + _PADDING
        self.band_height = self.label_height + self.height


class Drawing(NamedTuple):
    boxes: list[DrawnNode]
    width: int
    height: int


def draw(model: Model, nodes: list[PictureNode]) -> Drawing:
    """Return a box for each node, with its place set. `nodes` has parents before children."""
    boxes: dict[int, DrawnNode] = {}
    for node in nodes:
        stats = model.nodes[node.id].stats
        thickness = _THICKEST * stats.rows / model.n_rows if stats else _PLAIN_THICKNESS
        boxes[node.id] = DrawnNode(node, thickness)
        if node.parent is not None:
            boxes[node.parent].children.append(boxes[node.id])

    # From the leaves up, make each band high enough for its children's.
    for box in reversed(boxes.values()):
        children_height = sum(child.band_height for child in box.children)
        box.band_height = max(box.band_height, children_height)

    # From the root down, centre each box in its band, and stack its children's bands.
    band_tops = {0: 0}
    for box in boxes.values():
        top = band_tops[box.node.id]
        spare = box.band_height - box.label_height - box.height
        box.y = top + box.label_height + min(spare // 2, _LOWEST_IN_BAND)
        for child in box.children:
            child.x = box.x + box.width + _BRANCH_LENGTH
            band_tops[child.node.id] = top
            top += child.band_height

    for box in boxes.values():
        _draw_branches(box)
    right = max(box.x + box.full_width for box in boxes.values())
    bottom = boxes[0].band_height
    return Drawing(list(boxes.values()), right + _MARGIN, bottom + _MARGIN)


def _draw_branches(box: DrawnNode) -> None:
    """Set the SVG curve from a split to each child. They leave its right edge stacked.

    A branch that is too thin to see is then thickened.
    """
    start_x = box.x + box.width
    bend_x = start_x + _BRANCH_LENGTH // 2
    top = box.y + (box.height - sum(child.thickness for child in box.children)) / 2
    for child in box.children:
        start_y = round(top + child.thickness / 2, 1)
        end_y = child.y + child.height // 2
        child.branch = f"M{start_x} {start_y}C{bend_x} {start_y} {bend_x} {end_y} {child.x} {end_y}"
        top += child.thickness
        child.thickness = round(max(child.thickness, _THINNEST), 2)


def _widest(lines: list[str], font: int) -> int:
    return max((_text_width(line, font) for line in lines), default=0)


@lru_cache(maxsize=4096)
def _text_width(text: str, font: int) -> int:
    """Return a little more than the width of the text in Arial or Helvetica."""
    return round(font * sum(map(_width_in_ems, text)))


@lru_cache(maxsize=4096)
def _width_in_ems(char: str) -> float:
    if char in "fijlrt!'(),-./:;I[]| \"":
        return 0.34
    if char in "mwMW%@" or width(char) > 1:
        return 1.02
    return 0.74 if char.isupper() else 0.6


def _lines(text: str, font: int) -> list[str]:
    """Wrap a text to `_WIDEST_TEXT`, at spaces and inside any word of over 24 characters."""
    lines: list[str] = []
    for piece in re.findall(r"\S{1,24} *| +", text):
        if lines and _text_width(lines[-1] + piece.rstrip(), font) <= _WIDEST_TEXT:
            lines[-1] += piece
        else:
            lines.append(piece)
    return lines
