"""Seeded rate cards, each with its right answers, and changes that keep their meaning."""

import itertools
from dataclasses import dataclass
from random import Random

GROUPINGS = {
    "year": ["2022", "2023", "2024"],
    "region": ["north", "south", "east", "west"],
    "plan": ["basic", "plus"],
    "zone": ["1", "2", "3"],
}
STYLES = "from", "up-to", "pair", "spaced pair", "bands", "comparisons", "lookup"
FOREIGN = "paino hinta alue vuosi luokka raja kanta summa".split()
REMARKS = ["", "", "checked", "new in May", "ask Kim", "as before"]


@dataclass
class Card:
    style: str
    header: list[str]
    """The grouping columns, the limits, and the result."""
    rows: list[list[str]]
    probes: list[tuple[tuple[str, ...], float, str | None]]
    """The groups' values, a number, and its result as written."""
    n_groupings: int
    remarks: str = ""

    @property
    def layout(self):
        """The --layout that its owner would choose, if asked."""
        return "up-to" if self.style in ("up-to", "pair", "comparisons") else "from"

    def text(self):
        return "\n".join(",".join(row) for row in [self.header, *self.rows]) + "\n"


def card_of(seed, is_round=True, n_groupings=None):
    """The same seed gives the same brackets and results, however round or grouped."""
    random = Random(seed)
    style, size = random.choice(STYLES), random.choice([2, 3, 3, 4, 5, 6, 8, 12, 25])
    shape = random.choice(["rising", "falling", "valley", "grades", "zigzag"])
    if style == "lookup":
        shape = "zigzag"
    size = min(size, 8) if shape == "zigzag" else size
    size = max(size, 3) if shape == "grades" else size
    groupings = random.sample(list(GROUPINGS), 2)[: n_groupings or 0]
    shares_limits, shares_results = random.random() < 0.5, random.random() < 0.3

    rows, probes = [], []
    groups = itertools.product(*(GROUPINGS[name] for name in groupings))
    for number, group in enumerate(groups):
        ends = _ends(Random(f"{seed} {0 if shares_limits else number}"), size, is_round)
        own = Random(f"{seed} results {0 if shares_results else number}")
        for place, result in enumerate(_results(own, size, shape)):
            low, high = ends[place : place + 2]
            cells = _limits(style, low, high, place, is_last=place == size - 1)
            rows.append([*group, *cells, result])
            inside = [low + 2, high - 2] if style != "lookup" else cells
            probes += [(group, value, result) for value in inside]
        if style == "lookup":
            probes.append((group, "unlisted", None))
    return Card(
        style, [*groupings, *_header(style), "fee"], rows, probes, len(groupings)
    )


def _ends(random, size, is_round):
    steps = [random.choice([50, 100, 250, 500]) for _ in range(size)]
    if not is_round:
        steps = [step + random.randrange(-20, 20) for step in steps]
    return list(itertools.accumulate(steps, initial=0))


def _results(random, size, shape):
    if shape == "grades":
        return [f"grade {chr(ord('A') + place)}" for place in range(size)]
    amounts = sorted(random.sample(range(100, 2000), size), reverse=shape == "falling")
    if shape == "valley":
        amounts = amounts[1::2][::-1] + amounts[::2]
    if shape == "zigzag":
        random.shuffle(amounts)
    return [f"{amount / 100:.2f}" for amount in amounts]


def _limits(style, low, high, place, is_last):
    open_high = "" if is_last else str(high)
    return {
        "from": [str(low)],
        "up-to": [str(high)],
        "pair": [str(low), open_high],
        "spaced pair": [str(low + 1), open_high],
        "bands": [f">{low}" if is_last else f"{low + 1}-{high}"],
        "comparisons": [f"<={high}"],
        "lookup": [f"item {chr(ord('a') + place) * 2}"],
    }[style]


def _header(style):
    if "pair" in style:
        return ["min_kg", "max_kg"]
    return [{"from": "kg from", "up-to": "kg up to"}.get(style, "kg")]


def shuffle_rows(card, random):
    random.shuffle(card.rows)


def rename_headers(card, random):
    card.header = random.sample(FOREIGN, len(card.header))


def add_remarks(card, random):
    card.remarks = random.choice(["Notes", "huomautus"])
    card.header.append(card.remarks)
    for row in card.rows:
        row.append(random.choice(REMARKS))


def changed_card(seed):
    """A card with each of the five changes made or not, by chance."""
    random = Random(f"changes {seed}")
    card = card_of(seed, random.random() < 0.5, random.choice([0, 0, 1, 1, 2]))
    for change in (shuffle_rows, rename_headers, add_remarks):
        if random.random() < 0.5:
            change(card, random)
    return card
