import numpy as np
import pandas as pd

from id3gen import training
from id3gen.learn.constraints import constraints_of, splitter_for
from id3gen.learn.evidence import Evidence
from id3gen.learn.grow import grow
from id3gen.options import Query, Settings


def test_a_sample_knows_how_much_of_its_table_it_is():
    rows = Query(
        "duckdb://", sql="SELECT n / 7e0 AS x, n % 3 = 0 AS y FROM range(40000) t(n)"
    )
    assert 4 < training.prepare(rows, {"sample": 8_000}).settings.thinning < 6
    assert training.prepare(rows, {}).settings.thinning == 1


def test_a_sample_grows_the_slight_splits_that_its_whole_table_would():
    a, b, noise = np.random.default_rng(0).random((3, 600_000))
    frame = pd.DataFrame({"a": a, "b": b, "y": a + b > 0.75 + noise / 2})
    table = training.prepare(frame, {}).table

    def size(settings):
        splitter = splitter_for(table, settings, is_classic=False)
        method = Evidence(splitter, constraints_of(table, settings))
        return grow(method, None, lambda done: None).size

    assert size(Settings(thinning=25)) > size(Settings())
