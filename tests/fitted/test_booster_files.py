"""A booster's file says what can be known of it, and a damaged one is refused."""

import json
import re

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from scipy.sparse import csr_matrix
from servers import writer

import id3gen


def customers(rows=300):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"net fee": random.normal(0, 50, rows).round(1)})
    frame["plan"] = pd.Categorical(random.choice(list("pqrs"), rows))
    return frame, (frame["net fee"] > 9) + 2 * (frame.plan == "q") + random.random(rows)


def lightgbm_text(frame, label, **flags):
    estimator = lightgbm.LGBMRegressor(
        n_estimators=3, num_leaves=6, min_data_per_group=3, verbose=-1, n_jobs=1
    )
    return estimator.fit(frame, label, **flags).booster_.model_to_string()


def xgboost_document():
    frame, label = customers()
    estimator = xgboost.XGBRegressor(n_estimators=3, max_depth=2, n_jobs=1)
    booster = estimator.fit(frame[["net fee"]], label).get_booster()
    return json.loads(booster.save_raw("json")), booster


def load(save, content):
    text = content if isinstance(content, str) else json.dumps(content)
    return id3gen.load(save(text.encode(), "model"))


@pytest.mark.parametrize(
    "pattern, message",
    [
        (r"(?s)Tree=1\n.*?(?=Tree=2)", "should have 3 trees"),
        (r"cat_threshold=.*\n", "lacks its sets of categories"),
        (r"(?<=leaf_value=)\S+ ", "too many leaves or too few"),
        (r"(?<=right_child=)\S+ ", "lists of different lengths"),
        (r"(?s)end of parameters.*", "cut off"),
    ],
)
def test_a_lightgbm_file_with_a_piece_taken_out(save, pattern, message):
    text = re.sub(pattern, "", lightgbm_text(*customers()), count=1)
    with pytest.raises(id3gen.Id3genError, match=f"damaged.*{message}"):
        load(save, text)


def test_a_file_that_has_lost_its_names_takes_only_codes(save):
    frame, label = customers()
    tree = load(save, lightgbm_text(frame, label).partition("pandas_categorical")[0])
    with pytest.raises(id3gen.Id3genError, match="whole-number code"):
        tree.predict(frame)


@pytest.mark.parametrize("levels", [["low", "mid", "top"], [10, 20, 30]])
def test_an_ordered_categorys_list_is_not_silently_another_columns(save, levels):
    codes = np.arange(300) % 3
    grade = pd.Categorical.from_codes(np.arange(300) // 100, levels, ordered=True)
    frame = pd.DataFrame({"shop": codes, "grade": grade})
    text = lightgbm_text(frame, codes == 1, categorical_feature=["shop"])
    with pytest.raises(id3gen.Id3genError, match="training frame|not the number"):
        load(save, text).predict(frame)


def test_a_damaged_xgboost_file(save):
    document, booster = xgboost_document()
    model = document["learner"]["gradient_booster"]["model"]
    model["cats"] = []
    with pytest.raises(id3gen.Id3genError, match="damaged"):
        load(save, document)
    del model["trees"][1]
    with pytest.raises(id3gen.Id3genError, match="should have 3 trees"):
        load(save, document)
    with pytest.raises(id3gen.Id3genError, match="damaged"):
        id3gen.load(save(bytes(booster.save_raw("ubj")[:-50]), "model.ubj"))


def test_json_and_ubjson_give_one_model(save):
    document, booster = xgboost_document()
    binary = id3gen.load(save(bytes(booster.save_raw("ubj")), "model.ubj"))
    assert binary == load(save, document)


def test_an_early_estimators_file_has_its_missing_value(save):
    document, booster = xgboost_document()
    document["learner"]["attributes"]["scikit_learn"] = '{"missing": -999}'
    expected = booster.inplace_predict(np.array([[np.nan], [-998]]))
    assert expected[0] != expected[1]
    found = load(save, document).predict(pd.DataFrame({"net fee": [-999, -998]}))
    np.testing.assert_allclose(found, expected, 1e-5)


def test_a_best_round_is_used_where_the_writer_would_use_it(save):
    document, _ = xgboost_document()
    document["learner"]["attributes"]["best_iteration"] = "1"
    tree = load(save, document)
    assert len(tree.parts) == 3 and "round 2 as its best" in tree.notes[0]
    document["learner"]["attributes"]["niter"] = "2"  # As R writes it.
    tree = load(save, document)
    assert len(tree.parts) == 2 and "best" not in str(tree.notes)


def test_lightgbms_underscores_find_a_tables_spaces(cli, save):
    frame, label = customers()
    text = lightgbm_text(frame, label)
    frame.to_csv("rows.csv", index=False)
    cli("predict", save(text.encode(), "model.txt"), "rows.csv", "-o", "scored.csv")
    expected = lightgbm.Booster(model_str=text).predict(frame)
    np.testing.assert_allclose(pd.read_csv("scored.csv").prediction, expected)

    with writer(url := "duckdb:///shop.db") as run:
        run("CREATE TABLE t AS SELECT * FROM 'rows.csv'")
    flags = "--target", "sql", "--db", url, "--table", "t"
    assert '"net fee"' in cli("compile", "model.txt", *flags).stdout
    assert "ok: 300 rows" in cli("verify", "model.txt", *flags).stdout


@pytest.mark.parametrize("shop_codes", [2, 3])
@pytest.mark.parametrize("used", [[0, 1], [1, 2], [1]])
@pytest.mark.parametrize("levels", [["low", "mid", "top"], [10, 20, 30], [1, 2, 3]])
def test_nor_is_it_where_a_level_is_unused(save, levels, used, shop_codes):
    codes = np.arange(300) % shop_codes
    grades = np.repeat(used, 300 // len(used))
    grade = pd.Categorical.from_codes(grades, levels, ordered=True)
    frame = pd.DataFrame({"shop": codes, "grade": grade})
    text = lightgbm_text(frame, codes == 1, categorical_feature=["shop"])
    with pytest.raises(id3gen.Id3genError, match="training frame|not the number"):
        load(save, text).predict(frame)
    booster = lightgbm.Booster(model_str=text)
    found = id3gen.from_sklearn(booster, frame).predict(frame)
    np.testing.assert_allclose(found, booster.predict(frame))


@pytest.mark.parametrize("way", ["sparse", "marker"])
def test_what_xgboost_took_as_missing_is_asked_for(way, tmp_path):
    frame = pd.DataFrame({"net fee": [-1.0, 0.0, 1.0] * 20, "calls": 1.0})
    label = 9.0 * (frame["net fee"] == 0)
    given, missing = (csr_matrix(frame), np.nan) if way == "sparse" else (frame, 0)
    rows = xgboost.DMatrix(given, label, missing=missing, feature_names=list(frame))
    booster = xgboost.train({"nthread": 1, "max_depth": 1}, rows, 2)
    booster.save_model(path := tmp_path / "model.json")
    unsure = [id3gen.load(path), id3gen.from_sklearn(booster)]
    for tree in [*unsure, id3gen.from_sklearn(booster, frame)]:
        assert "sparse matrix" in tree.notes[0] and "`missing`" in tree.notes[0]

    # Each way on that the note names gives XGBoost's answers.
    estimator = xgboost.XGBRegressor(missing=missing, n_jobs=1)
    estimator.load_model(path)
    for source in [estimator, booster] if way == "sparse" else [estimator]:
        tree = id3gen.from_sklearn(source, given)
        np.testing.assert_allclose(tree.predict(frame), booster.predict(rows), 1e-5)
        assert not tree.notes


def test_the_boosters_of_a_cross_validation_are_refused():
    folds = lightgbm.CVBooster()
    folds.boosters.append(lightgbm.Booster(model_str=lightgbm_text(*customers())))
    with pytest.raises(id3gen.Id3genError, match="CVBooster is neither"):
        id3gen.from_sklearn(folds)


def test_a_mix_up_of_lists_that_no_row_would_show_is_noted(save):
    frame, _ = customers()
    grade = pd.Categorical.from_codes(frame.index % 2, list("abcd"), ordered=True)
    frame = pd.DataFrame({"grade": grade, "plan": frame.plan, "shop": 1})
    text = lightgbm_text(frame, frame.plan == "q", categorical_feature=["plan", "shop"])
    booster = lightgbm.Booster(model_str=text)
    for tree in (load(save, text), id3gen.from_sklearn(booster)):
        assert "ordered category" in tree.notes[0]
    assert not id3gen.from_sklearn(booster, frame).notes
