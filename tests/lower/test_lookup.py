"""A sum's look-up tables give the interpreter's scores, to the last bit."""

import numpy as np
import pytest
from models import SUMS, random_sum

from id3gen.lower import lookup
from id3gen.lower.routing import coded, outcomes_of
from id3gen.verify.probes import probe_rows


def assert_exact(model, most_rows=300):
    rows = [model.read_row(row) for row in probe_rows(model)[:most_rows]]
    inputs = {c.name: coded(c, (row[c.name] for row in rows)) for c in model.columns}
    assert outcomes_of(model, inputs, len(rows)).tolist() == list(
        map(model.scores, rows)
    )


@pytest.mark.parametrize("kind", SUMS)
def test_every_kind_of_sum(kind):
    assert_exact(random_sum(0, kind, parts=7, splits=9))


@pytest.mark.parametrize("most_rows", [1, 200])
def test_trees_are_added_in_order_across_several_tables(monkeypatch, most_rows):
    monkeypatch.setattr(lookup, "_MOST_TREES", 20)
    model = random_sum(1, "amounts", parts=50, splits=3)
    assert [len(own.places) for own in lookup.lookups(model.parts)] == [17, 17, 16]
    assert_exact(model, most_rows)


def test_a_tree_of_too_many_leaves_keeps_its_branches():
    model = random_sum(2, "softmax", parts=12, splits=52)
    leaves = [sum(node.column is None for node in part.nodes) for part in model.parts]
    covered = [place for own in lookup.lookups(model.parts) for place in own.places]
    assert covered == list(np.flatnonzero(np.less_equal(leaves, 64)))
    assert 0 < len(covered) < len(leaves)
    assert_exact(model)
