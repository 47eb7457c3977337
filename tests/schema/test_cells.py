"""Cells keep every value, however they are coded and joined."""

from datetime import date
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from id3gen.model.cells import text_of
from id3gen.read.arrays import stable_order
from id3gen.read.cells import cells_of, cells_of_objects, join

SHORT = st.text("ab\0é", max_size=3) | st.text("ab", min_size=7, max_size=7)


@settings(max_examples=25)
@given(
    st.lists(SHORT, min_size=1, max_size=60),
    st.lists(SHORT | st.text("ab", min_size=7, max_size=9), max_size=5),
    st.sampled_from([pa.string(), pa.large_string()]),
)
def test_a_long_column_of_short_texts_is_coded_exactly(common, rare, kind):
    random = np.random.default_rng(0)
    places = random.integers(len(common), size=70_000)
    places[random.integers(5_000, 70_000, len(rare))] = len(common) + np.arange(
        len(rare)
    )
    texts = pa.array(common + rare, kind).take(places)[3:]
    cells = cells_of(texts)
    assert cells.values.take(cells.places()) == texts
    assert len(cells.values) == len(texts.unique())


def test_very_many_rare_texts_among_short_ones():
    texts = ["ab"] * 40_000 + [str(n) for n in range(700)]
    assert cells_of(pa.array(texts)).to_list() == texts


@pytest.mark.parametrize(
    "cells",
    [
        [2**53 + 1, None, -7],
        [True, None, False],
        [Decimal("1.250"), None, Decimal("2.000")],
        [date(2024, 2, 29), None],
        [0.1, None],
    ],
    ids=str,
)
def test_typed_pieces_are_joined_without_loss(cells):
    pieces = [cells_of(pa.array([cell])) for cell in cells]
    whole, objects = cells_of(pa.array(cells)), cells_of_objects(cells)
    texts = [c.texts().take(c.places()) for c in (join(pieces), whole, objects)]
    assert texts[0] == texts[1] == texts[2]
    assert [cell for cell in whole.to_list() if cell not in ("", None)] == [
        cell for cell in cells if cell is not None
    ]


@given(st.lists(st.floats() | st.floats(-1e9, 1e9), min_size=1))
def test_floats_are_written_as_a_row_would_be_matched(floats):
    assert cells_of_objects(floats).texts().to_pylist() == list(map(text_of, floats))


@pytest.mark.parametrize("scale", [0, 1e-9, 1, 1e300])
def test_a_stable_order_keeps_ties_and_parts_near_ties(scale):
    whole, noise = np.random.default_rng(0).integers(-5, 5, (2, 10_000))
    keys = (whole + noise * 1e-15) * scale
    assert np.array_equal(stable_order(keys), np.argsort(keys, kind="stable"))
