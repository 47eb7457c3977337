"""Work on blocks of rows gives what work on whole columns does."""

import numpy as np
import pandas as pd
import pytest

import id3gen
from id3gen import parallel


@pytest.mark.parametrize("flags", [{}, {"balance": True}, {"min_leaf": 30}])
def test_the_size_of_a_block_does_not_change_the_tree(monkeypatch, flags):
    random = np.random.default_rng(0)
    x, shop = random.normal(size=70_000), random.integers(40, size=70_000)
    label = np.where(shop % 3, x > 0.3, x < -1) ^ (random.random(len(x)) < 0.05)
    frame = pd.DataFrame({"x": x, "shop": [f"s{n}" for n in shop], "label": label})
    whole = id3gen.train(frame, **flags)
    monkeypatch.setattr(parallel, "_BLOCK_ROWS", 30_001)
    assert len(whole.nodes) > 5
    assert id3gen.train(frame, **flags).nodes == whole.nodes
