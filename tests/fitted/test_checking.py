"""`from_sklearn` asks the estimator for its answers, and refuses a tree that differs."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from scipy.sparse import csr_matrix
from sklearn.ensemble import (
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.frozen import FrozenEstimator
from sklearn.impute import MissingIndicator
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from support import assert_agrees

import id3gen
from id3gen.fitted import scikit


def loans(rows=300):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"age": random.integers(18, 80, rows) * 1.0})
    frame["debt"] = random.integers(0, 4, rows) * random.random(rows).round(1)
    return frame, 1 * (frame.age / 60 + frame.debt + random.random(rows) > 2)


def test_a_threshold_that_is_one_float_off_is_refused(monkeypatch):
    frame, label = loans()
    tree = DecisionTreeRegressor(max_depth=3).fit(frame, label)
    exact = scikit.before_rounding
    monkeypatch.setattr(scikit, "before_rounding", lambda x: np.nextafter(exact(x), 99))
    with pytest.raises(id3gen.Id3genError, match="For the row {'age': .*gives"):
        id3gen.from_sklearn(tree)


@pytest.mark.parametrize(
    "is_odd",
    [
        lambda rows: rows.debt.isna(),
        lambda rows: rows.debt == 0.2,  # Only the frame's own rows have this.
    ],
)
def test_an_estimator_that_answers_some_rows_otherwise_is_refused(is_odd):
    frame, label = loans()
    tree = DecisionTreeRegressor(max_depth=3).fit(frame, label)
    usual = tree.predict
    tree.predict = lambda rows: usual(rows) + 0.001 * is_odd(rows).to_numpy()
    with pytest.raises(id3gen.Id3genError, match="cannot reproduce"):
        id3gen.from_sklearn(tree, frame)


def test_other_chances_are_refused_though_the_classes_agree():
    frame, label = loans()
    forest = RandomForestClassifier(3, random_state=0).fit(frame, label)
    usual = forest.predict_proba
    forest.predict_proba = lambda rows: usual(rows) * 0.98 + 0.01
    with pytest.raises(id3gen.Id3genError, match="'chances'"):
        id3gen.from_sklearn(forest, frame)


def test_an_unseen_category_is_tried():
    frame = pd.DataFrame({"plan": list("pqrr")})
    encoder = OneHotEncoder(handle_unknown="ignore")
    pipeline = make_pipeline(encoder, DecisionTreeRegressor()).fit(frame, [1, 2, 3, 3])
    usual = pipeline.predict
    pipeline.predict = lambda rows: usual(rows) + (rows.plan == "never seen").to_numpy()
    with pytest.raises(id3gen.Id3genError, match="'plan': 'never seen'"):
        id3gen.from_sklearn(pipeline)


def test_rows_that_the_estimator_will_not_take_are_noted():
    frame = pd.DataFrame({"a": [np.nan, 1, 1, 1], "b": 1.0})
    pipeline = make_pipeline(MissingIndicator(), DecisionTreeRegressor())
    pipeline.fit(frame, [1, 2, 2, 2])
    assert not id3gen.from_sklearn(pipeline, frame).notes
    usual = pipeline.predict
    pipeline.predict = lambda rows: usual(rows.astype(int))
    assert "not checked on" in id3gen.from_sklearn(pipeline, frame).notes[0]
    pipeline.predict = lambda rows: 1 / 0
    with pytest.raises(id3gen.Id3genError, match="cannot check.*ZeroDivisionError"):
        id3gen.from_sklearn(pipeline, frame)


def test_categories_with_fractions_are_refused():
    frame = pd.DataFrame({"size": [0.5, 1.5, 2.5, 3.5] * 50})
    estimator = lightgbm.LGBMRegressor(n_estimators=2, verbose=-1, min_data_per_group=3)
    estimator.fit(frame, 9.0 * (frame["size"] == 1.5), categorical_feature=["size"])
    with pytest.raises(id3gen.Id3genError, match="5"):
        id3gen.from_sklearn(estimator, frame)
    with pytest.raises(id3gen.Id3genError, match="whole-number code"):
        id3gen.from_sklearn(estimator).predict_one({"size": 1.5})


CLASSIFIERS = {
    "tree": lambda: DecisionTreeClassifier(max_depth=3),
    "pure forest": lambda: RandomForestClassifier(10, random_state=0),
    "forest": lambda: RandomForestClassifier(4, max_depth=3, random_state=0),
    "gradient": lambda: GradientBoostingClassifier(n_estimators=5, learning_rate=0.5),
    "histogram": lambda: HistGradientBoostingClassifier(max_iter=4, learning_rate=0.5),
    "xgboost": lambda: xgboost.XGBClassifier(n_estimators=4, n_jobs=1),
}


@pytest.mark.parametrize("positive", [0, 1])
@pytest.mark.parametrize("name", CLASSIFIERS)
def test_a_fixed_threshold(name, positive):
    frame, label = loans()
    inner = make_pipeline(StandardScaler(), CLASSIFIERS[name]()).fit(frame, label)
    # Some row's own chance, as a ROC curve gives it.
    chances = inner.predict_proba(frame)[:, positive]
    threshold = float(chances[np.abs(chances - 0.9).argmin()])
    wrapper = FixedThresholdClassifier(
        FrozenEstimator(inner), threshold=threshold, pos_label=positive
    ).fit(frame, label)
    answers = id3gen.from_sklearn(wrapper, frame).predict(frame)
    assert answers.tolist() == wrapper.predict(frame).tolist()
    assert (answers != inner.predict(frame)).any()


@pytest.mark.parametrize(
    "name, method", [("forest", "auto"), ("gradient", "decision_function")]
)
def test_a_tuned_threshold_after_a_frozen_step(name, method):
    frame, label = loans()
    tuned = TunedThresholdClassifierCV(
        CLASSIFIERS[name](), scoring="f1", response_method=method, cv=2, thresholds=9
    )
    scaler = FrozenEstimator(StandardScaler().fit(frame))
    pipeline = make_pipeline(scaler, tuned).fit(frame, label)
    tree = id3gen.from_sklearn(pipeline, frame)
    assert tree.predict(frame).tolist() == pipeline.predict(frame).tolist()
    assert_agrees(tree, "sql")


def test_xgboost_takes_a_sparse_matrixs_zeros_as_missing():
    frame, label = loans()
    matrix = csr_matrix(frame.to_numpy())
    estimator = xgboost.XGBRegressor(n_estimators=3, n_jobs=1)
    estimator.fit(matrix, label + 5 * (frame.debt == 0))
    rows = frame.set_axis(["x0", "x1"], axis=1)
    tree = id3gen.from_sklearn(estimator, matrix)
    np.testing.assert_allclose(tree.predict(rows), estimator.predict(matrix), 1e-5)
    assert not tree.notes and "sparse" in id3gen.from_sklearn(estimator).notes[0]


@pytest.mark.parametrize(
    "estimator",
    [
        lightgbm.LGBMRegressor(n_estimators=3, objective="cross_entropy", verbose=-1),
        xgboost.XGBRegressor(n_estimators=3, objective="binary:logistic"),
        xgboost.XGBRegressor(n_estimators=3, objective="reg:logistic"),
    ],
)
def test_a_logistic_regressor_gives_its_rate(estimator, tmp_path):
    frame, _ = loans()
    estimator.set_params(n_jobs=1).fit(frame, frame.debt / 3)
    trees = [id3gen.from_sklearn(estimator)]
    getattr(estimator, "booster_", estimator).save_model(tmp_path / "model.ubj")
    trees.append(id3gen.load(tmp_path / "model.ubj"))
    for tree in trees:
        np.testing.assert_allclose(tree.predict(frame), estimator.predict(frame), 1e-5)
