"""Generated tables: a planted tree of depth 4, and 5% of labels changed at random."""

import numpy as np
import pandas as pd
import pyarrow as pa

SHAPES = {
    "categories": {"rows": 1_000_000, "categories": 20},
    "mixed": {"rows": 1_000_000, "categories": 10, "numbers": 10},
    "wide": {"rows": 10_000, "categories": 1_000, "numbers": 1_000},
    "26 classes": {
        "rows": 200_000,
        "categories": 8,
        "numbers": 8,
        "classes": 26,
        "depth": 6,
    },
    "many values": {"rows": 1_000_000, "categories": 5, "numbers": 2, "values": 5_000},
    "noise": {"rows": 1_000_000, "categories": 10, "numbers": 10, "noise": 1.0},
}


def generate(
    rows, categories, numbers=0, classes=3, depth=4, values=8, noise=0.05, seed=0
):
    random = np.random.default_rng(seed)
    sizes = random.integers(max(2, values // 3), values + 1, categories)
    codes = [random.integers(0, size, rows, np.int16) for size in sizes]
    floats = [random.normal(size=rows).round(6) for _ in range(numbers)]

    node = np.zeros(rows, np.int64)
    for level in range(depth):
        right = np.zeros(rows, bool)
        for number in range(2**level):
            column, here = random.integers(categories + numbers), node == number
            if column < categories:
                right[here] = (random.permutation(sizes[column]) % 2)[
                    codes[column][here]
                ]
            else:
                right[here] = floats[column - categories][here] > random.normal(0, 0.5)
        node = 2 * node + right
    label = random.permutation(np.arange(2**depth) % classes)[node]
    label = np.where(
        random.random(rows) < noise, random.integers(0, classes, rows), label
    )

    def text(codes, prefix):
        names = pa.array([f"{prefix}{n}" for n in range(codes.max() + 1)])
        return names.take(codes).to_pandas()

    columns = {f"c{n}": text(column, "val") for n, column in enumerate(codes)}
    columns |= {f"x{n}": column for n, column in enumerate(floats)}
    return pd.DataFrame(columns | {"label": text(label, "class")})


def rule_made(rows, seed=0, columns=20, classes=3, depth=4, noise=0.05):
    """The label comes from a tree that has a branch for every value of a random column."""
    random = np.random.default_rng(seed)
    sizes = random.integers(2, 9, columns)
    codes = np.array([random.integers(0, size, rows, np.int16) for size in sizes])
    label, pending = np.empty(rows, np.int64), [(np.arange(rows), ())]
    while pending:
        here, used = pending.pop()
        if len(used) == depth or len(here) < rows / 2_000:
            label[here] = random.integers(classes)
            continue
        column = random.choice([c for c in range(columns) if c not in used])
        values = codes[column, here]
        pending += [(here[values == v], (*used, column)) for v in range(sizes[column])]
    label = np.where(
        random.random(rows) < noise, random.integers(0, classes, rows), label
    )
    frame = {f"c{n}": text(column, "val") for n, column in enumerate(codes)}
    return pd.DataFrame(frame | {"label": text(label, "class")})


def text(codes, prefix):
    names = pa.array([f"{prefix}{n}" for n in range(codes.max() + 1)])
    return names.take(codes).to_pandas()
