"""Work on blocks of rows, or on parts of a level, gives what work on the whole does."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest

import id3gen
from id3gen.learn import contenders


@pytest.mark.parametrize("flags", [{}, {"balance": True}, {"min_leaf": 30}])
def test_rows_that_move_between_blocks_do_not_change_the_tree(flags):
    random, rows = np.random.default_rng(0), 300_000
    x, shop = random.normal(size=rows), random.integers(40, size=rows)
    label = np.where(shop % 3, x > 0.3, x < -1) ^ (random.random(rows) < 0.05)
    frame = pd.DataFrame({"x": x, "shop": [f"s{n}" for n in shop], "label": label})
    shuffled = id3gen.train(frame, **flags)
    assert len(shuffled.nodes) > 5
    assert id3gen.train(frame.sort_values("x"), **flags).nodes == shuffled.nodes


def test_many_classes_take_little_memory_and_any_order_of_rows():
    random, rows = np.random.default_rng(0), 6_000
    frame = pd.DataFrame(random.random((rows, 6))).add_prefix("x")
    cell = (frame.x0 * 20 // 1 * 15 + frame.x1 * 15 // 1).astype(int)
    frame["label"] = "k" + cell.astype(str)
    tracemalloc.start()
    tree = id3gen.train(frame)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert tree.training_score > 0.95 and peak < 60e6
    assert id3gen.train(frame.sort_values("x2")).nodes == tree.nodes


def test_a_large_tree_finds_a_narrow_effect_among_many_numbers():
    random, rows = np.random.default_rng(0), 20_000
    frame = pd.DataFrame(random.random((rows, 14))).add_prefix("x")
    amount = 100 * frame.x0 + 100 * frame.x1 + 20 * (frame.x9 > 0.98)
    frame["label"] = amount + random.normal(size=rows)
    tree = id3gen.train(frame)
    assert tree.n_leaves > 100
    assert {column.name for column in tree.columns} == {"x0", "x1", "x9"}
    assert id3gen.train(frame.sort_values("x2")).nodes == tree.nodes


@pytest.mark.parametrize("noise, fewest, most", [(0.7, 30, 150), (1, 1, 1)])
def test_many_classes_are_learned_through_heavy_noise(noise, fewest, most):
    random, rows = np.random.default_rng(0), 6_000
    frame = pd.DataFrame(random.random((rows, 4))).add_prefix("x")
    cell = (frame.x0 * 12 // 1 * 12 + frame.x1 * 12 // 1).astype(int)
    drawn = cell.mask(random.random(rows) < noise, random.integers(144, size=rows))
    tree = id3gen.train(frame.assign(label="k" + drawn.astype(str)))
    assert fewest <= tree.n_leaves <= most


@pytest.mark.parametrize("flags", [{}, {"min_leaf": 20, "monotone": {"x0": "up"}}])
def test_subtracting_a_sibling_gives_what_counting_it_does(monkeypatch, flags):
    random, rows = np.random.default_rng(0), 12_000
    frame = pd.DataFrame(random.random((rows, 30))).add_prefix("x")
    frame["label"] = frame.iloc[:, :4].sum(axis=1) + random.normal(0, 0.02, rows)
    frame["x1"] = frame.x1.mask(frame.x9 < 0.05)
    subtracted = id3gen.train(frame, **flags)
    assert subtracted.n_leaves > 50
    monkeypatch.setattr(contenders, "MANY_CLASSES", 0)
    assert id3gen.train(frame, **flags).nodes == subtracted.nodes
