"""Cross-validation must not flatter where a year or a key orders or groups the rows."""

import numpy as np
import pandas as pd
import pytest

import id3gen


@pytest.fixture
def random():
    return np.random.default_rng(0)


def countries(random, size=40, years=15):
    """Each has a lasting size and wealth, and a level of its own that neither explains."""
    country = np.arange(size).repeat(years)
    frame = pd.DataFrame({"country": [f"land {n}" for n in country]})
    frame["year"] = np.tile(np.arange(2_000, 2_000 + years), size)
    for name in ("people", "wealth", "y"):
        frame[name] = random.normal(size=size)[country]
        frame[name] += random.normal(0, 0.05, len(frame))
    return frame


@pytest.mark.parametrize("ignore", [(), ("country",), ("year",), ("country", "year")])
def test_a_panels_key_keeps_its_rows_in_one_fold(random, ignore):
    frame = countries(random)
    found = id3gen.evaluate(frame, ignore=ignore)
    assert found.design.startswith("Rows with the same 'country' stayed in one fold.")
    assert found.r2 < 0.2
    shuffled = id3gen.evaluate(frame.sample(frac=1, random_state=0), ignore=ignore)
    assert shuffled.r2 == pytest.approx(found.r2)


def test_a_panel_names_the_flag_for_later_rows_of_known_keys(random):
    frame = countries(random)
    assert "name 'year' in --time" in id3gen.evaluate(frame).design
    assert id3gen.evaluate(frame, time="year").r2 > 0.9


@pytest.mark.parametrize("first", [1_980, 2000_01])
def test_a_year_that_the_tree_leans_on_orders_the_rows(random, first):
    period = random.integers(0, 12, 900)
    frame = pd.DataFrame({"Jahr": first + period, "x": random.random(900)})
    frame["y"] = random.normal(size=12)[period] + random.normal(0, 0.1, 900)
    found = id3gen.evaluate(frame)
    assert found.time == "Jahr" and found.r2 < 0


def test_so_does_a_year_that_it_knows_by_a_trend(random):
    period = random.integers(0, 30, 900)
    frame = pd.DataFrame({"index_level": period + random.random(900)})
    frame["year"] = 1_990 + period
    frame["y"] = np.sin(frame.index_level) + random.normal(0, 0.1, 900)
    assert id3gen.evaluate(frame).time == "year"


def test_a_year_of_building_is_a_feature_like_any_other(random):
    built = 2_020 - random.exponential(15, 900).astype(int)
    found = id3gen.evaluate(
        pd.DataFrame({"year": built, "y": built > 2_005}), method="pruned"
    )
    assert found.time is None and "name it in --time" in found.design


def test_a_product_that_decides_is_no_panel(random):
    product = random.integers(0, 30, 900)
    frame = pd.DataFrame(
        {"product": [f"p{n}" for n in product], "x": random.random(900)}
    )
    found = id3gen.evaluate(frame.assign(y=product % 2 == 0))
    assert found.design.endswith("at random.") and found.accuracy > 0.95
