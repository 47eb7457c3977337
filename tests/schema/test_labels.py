"""Labels, weights, and what a model remembers of a column."""

import numpy as np
import pandas as pd
import pytest
from support import frame_of

import id3gen
from id3gen.intake import prepare
from id3gen.model.numbers import NumberFormat
from id3gen.model.objectives import Amounts


def labelled(labels, name="y", **flags):
    return prepare(pd.DataFrame({"c": "k", name: labels}), flags).table


@pytest.mark.parametrize(
    "labels, classes",
    [
        ([True, False, None], (False, True)),
        (["TRUE", "false", "NA"], (False, True)),
        (["yes", "no"], ("no", "yes")),
        ([0, 1], (0, 1)),
        (["10", "9", "9.0", "10", "9", "NA"], (9, 10)),
        ([3, 4, 5, 8] * 5, (3, 4, 5, 8)),
        ([*range(1, 27)] * 9, tuple(range(1, 27))),
        (["01", "02", "03"], ("01", "02", "03")),
        (["3.1", "3.10", "3.9"], ("3.1", "3.10", "3.9")),
        (["1", "2", "3", "other"], ("1", "2", "3", "other")),
    ],
    ids=lambda value: str(value)[:30],
)
def test_classes(labels, classes):
    found = labelled(labels).classes
    assert found == classes and type(found[0]) is type(classes[0])


@pytest.mark.parametrize(
    "amounts",
    [[0.5, 1.7, 2.25], [10, 15, 40, 15], [*range(100, 3200, 20)] * 4],
    ids=len,
)
def test_amounts(amounts):
    table = labelled([*map(str, amounts), "NA"])
    assert table.objective == Amounts() and table.labels.tolist() == amounts
    assert len(labelled(amounts, category="y").classes) == len(set(amounts))


def drawn(values, rows, shares=None):
    shares = None if shares is None else np.divide(shares, sum(shares))
    return [*values, *np.random.default_rng(0).choice(values, rows, p=shares)]


FALLING = [1 / n for n in range(1, 31)]
POSTCODES = range(10_001, 99_999, 2_347)


@pytest.mark.parametrize(
    "name, labels, is_classes",
    [
        ("y", drawn(range(1, 27), 100), True),
        ("y", drawn(range(101, 131), 900, FALLING[::3] * 3), True),
        ("y", drawn(range(30), 900, FALLING), False),
        ("class", drawn(range(30), 900, FALLING), True),
        ("class", drawn(range(100, 3200, 20), 900), False),
        ("days", drawn(range(1, 31), 900), False),
        ("Dept", drawn(range(10, 310, 10), 100), True),
        ("price_code", range(10, 310, 10), True),
        ("sales_per_store", drawn(range(10, 310, 10), 200), False),
        ("y", drawn(POSTCODES, 400), True),
        ("y", POSTCODES, False),
        ("y", drawn(range(10_999, 50_000, 1_000), 400), False),
        ("sales", drawn(range(14), 600), False),
        ("Umsatz", drawn(range(14), 600, range(1, 15)), False),
        ("label", drawn(range(14), 600, range(1, 15)), True),
        ("y", drawn(range(14), 600), True),
        ("units_sold", drawn(range(6), 600), False),
        ("days", drawn(range(14), 600), False),
        ("risk_level", drawn(range(1, 4), 600), True),
        ("y", drawn([0.5, 1, 1.5], 90), False),
        ("y", drawn([4.99, 9.99, 20], 90), False),
    ],
)
def test_codes_are_told_from_amounts(name, labels, is_classes):
    assert (labelled(labels, name).objective != Amounts()) == is_classes


def test_a_flag_or_a_currency_makes_few_numbers_amounts():
    assert labelled([0, 1, 1], number="y").labels.dtype == np.float64
    table = labelled(["$5", "$1,200", "$5"])
    assert table.objective.format == NumberFormat(".", ",", "$")
    assert table.labels.tolist() == [5, 1200, 5]


@pytest.mark.parametrize("cell, message", [("sold", "not a number"), ("inf", "1e100")])
def test_a_stray_cell_among_amounts_is_named(cell, message):
    with pytest.raises(id3gen.Id3genError, match=f"index 30.*{message}"):
        labelled([*(f"{n}.5" for n in range(30)), cell])


def test_importance_averages_one_at_any_scale():
    def table(scale):
        frame = pd.DataFrame({"c": [*"pqrs"], "n": [1, 3, 2, 0], "y": [*"abab"]})
        frame["w"] = np.array([0.1, 0.7, 0.3, 5]) * scale
        return prepare(frame, {"count": "n", "weight": "w"}).table

    assert table(1).counts.tolist() == [1, 3, 2] and table(1).n_rows == 6
    assert table(1).weights == pytest.approx(np.array([0.1, 2.1, 0.6]) * 6 / 2.8)
    assert table(1).weights.tolist() == table(1e-7).weights.tolist()


def test_a_wrong_weight_is_named():
    with pytest.raises(id3gen.Id3genError, match="index 1, column 'w'.*from 0 to"):
        id3gen.train(frame_of("c,w,y / p,1,a / q,-1,b"), weight="w")


def test_a_weight_beside_decimal_commas_is_not_taken_for_thousands(save):
    path = save('c,w,y / p,"0,5",a / q,"1,250",b')
    with pytest.raises(id3gen.Id3genError, match="line 3.*--decimal"):
        prepare(path, {"weight": "w"})
    assert prepare(path, {"weight": "w", "decimal": ","}).table.weights[1] < 2


def described(cells, **columns):
    frame = pd.DataFrame({"c": cells, **columns, "y": "a"})
    flags = {name: name for name in columns}
    return prepare(frame, flags).table.described(["c"])["c"]


def test_the_typical_value_is_one_that_the_column_has():
    assert described([1.5, 2, 7, 9, None]).typical == 2
    assert described([1.5, 2, 7], weight=[1, 1, 5]).typical == 7
    assert described([*"pqq", None, None, None]).typical == "q"
    assert described([*"pqq"], count=[3, 1, 1]).typical == "p"


def test_a_profile_gives_no_row_away():
    profile = described([*"p" * 10, *"q" * 5, "rare", *[None] * 4]).profile
    assert (profile.missing, profile.shares) == (0.2, {"p": 0.5, "q": 0.25})
    salaries = [*np.random.default_rng(0).normal(5e4, 9e3, 99), 3e6]
    quantiles = described(salaries).profile.quantiles
    assert quantiles[3] == pytest.approx(np.median(salaries), rel=0.02)
    assert max(quantiles) < 1e5 and not set(quantiles) & set(salaries)
    assert described(salaries[:10]).profile.quantiles == ()


def test_counts_give_the_profile_of_the_rows_that_they_stand_for():
    values, counts = [1.5, 4, 9, None], [30, 2, 50, 18]
    assert described(values, count=counts) == described(np.repeat(values, counts))


@pytest.mark.parametrize("n_values, is_offered", [(30, True), (300, False)])
def test_classes_are_offered_only_for_a_few_amounts(n_values, is_offered):
    table = labelled([7 * n * n for n in range(n_values)], "price")
    assert isinstance(table.objective, Amounts)
    assert any("--category price" in note for note in table.notes) == is_offered


@pytest.mark.parametrize(
    "name", ["Revenue (local currency)", "spend in local currency", "North region"]
)
def test_numbers_that_seldom_repeat_are_amounts_under_any_header(name):
    amounts = np.random.default_rng(0).integers(1_000, 5_000, 600)
    assert labelled(amounts, name).objective == Amounts()


@pytest.mark.parametrize("name", ["price_tier", "Income band", "cost_centre", "y"])
def test_only_the_head_of_a_header_makes_a_few_codes_amounts(name):
    codes = drawn(range(1, 6), 300)
    assert labelled(codes, name).classes == (1, 2, 3, 4, 5)
    assert labelled(codes, "tier_price").objective == Amounts()


@pytest.mark.parametrize(
    "name, ids",
    [
        ("ref", [f"A-{n * 37}" for n in range(240)]),
        ("Kunde", range(1_000, 1_240)),
        ("order_id", range(10**7, 10**8, 375_000)),
    ],
)
def test_a_last_column_of_identifiers_is_not_taken_for_the_label(name, ids):
    with pytest.raises(id3gen.Id3genError, match=f"'{name}'.*--label"):
        labelled(ids, name)
    assert len(labelled(ids, name, label=name).labels) == 240
    assert len(labelled(ids[:20], name).labels) == 20
