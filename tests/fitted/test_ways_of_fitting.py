"""However a booster was fitted and saved, its import gives the library's answers.

Every way of fitting meets every kind of category. The kind of missing value and the job
are drawn with a seed. CI also runs this file on an older major version of each library.
"""

import random
import warnings

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost

import id3gen

CATEGORIES = {
    "texts": pd.CategoricalDtype(["p", "q", "r", "s", "t"]),
    "wide texts": pd.CategoricalDtype(["é", "高", "r", "低", "t"]),
    "integers": pd.CategoricalDtype([40, 2, 5, 4, 1]),
    "ordered": pd.CategoricalDtype(["low", "fair", "good", "high", "top"], True),
    "codes": None,
}
MISSING = ["none", "NaN", "marker"]
JOBS = ["two", "many", "amounts"]
# Which kinds of category a file holds whole, so that it needs no frame.
SAVES_NAMES = tuple(map(int, xgboost.__version__.split(".")[:2])) >= (3, 1)


def table(kind, missing, job, seed, marker, codes=range(5)):
    """Rows with a number, a count and a category that all matter, and their labels."""
    rng, rows = np.random.default_rng(seed), 300
    code, fee = rng.choice(list(codes), rows), rng.normal(0, 50, rows).round(1)
    calls = rng.integers(-2, 4, rows) * 1.0
    risk = (code % 2) * 2 + (code == 4) + (fee > 9) + calls / 3 + rng.random(rows)
    if missing != "none":
        is_missing = rng.random((2, rows)) < 0.15
        fee[is_missing[0]] = np.nan if missing == "NaN" else marker
        code[is_missing[1]] = -1
        risk += is_missing.sum(axis=0) * 1.5
    if kind == "codes":
        plan = np.where(code < 0, np.nan, code)
    else:
        plan = pd.Categorical.from_codes(code, dtype=CATEGORIES[kind])
    ranks = pd.Series(risk).rank(pct=True).to_numpy()
    labels = {"two": (ranks > 0.6) * 1, "many": (ranks * 2.99).astype(int)}
    frame = pd.DataFrame({"net fee": fee, "plan": plan, "calls": calls})
    return frame, labels.get(job, risk)


def fit_lightgbm(way, kind, missing, job):
    """Return an estimator or a booster."""
    first = table(kind, missing, job, 0, marker=0)
    # The later rows lack two categories, which the earlier trees still test.
    later = table(kind, missing, job, 1, marker=0, codes=[0, 2, 3])
    estimator = (
        lightgbm.LGBMRegressor if job == "amounts" else lightgbm.LGBMClassifier
    )(
        n_estimators=40 if way == "early-stopped" else 3,
        num_leaves=6,
        learning_rate=0.8,
        min_child_samples=3,
        min_data_per_group=3,
        zero_as_missing=missing == "marker",
        n_jobs=1,
        verbose=-1,
    )
    flags = {"categorical_feature": [1]} if kind == "codes" else {}
    if way == "early-stopped":
        stop = lightgbm.early_stopping(2, verbose=False)
        return estimator.fit(*first, eval_set=[later], callbacks=[stop], **flags)
    booster = estimator.fit(*first, **flags).booster_
    if way == "continued":
        return estimator.fit(*later, init_model=booster, **flags)
    if way == "refitted":
        return booster.refit(*later)
    if way == "sliced":
        text = booster.model_to_string(start_iteration=1, num_iteration=2)
        return lightgbm.Booster(model_str=text)
    return estimator


def fit_xgboost(way, kind, missing, job):
    """Return an estimator or a booster."""
    first = table(kind, missing, job, 0, marker=-999)
    later = table(kind, missing, job, 1, marker=-999, codes=[0, 2, 3])
    stops = way in ("early-stopped", "best saved")
    stop = xgboost.callback.EarlyStopping(rounds=2, save_best=way == "best saved")
    estimator = (xgboost.XGBRegressor if job == "amounts" else xgboost.XGBClassifier)(
        n_estimators=40 if stops else 3,
        max_depth=3,
        learning_rate=0.8,
        enable_categorical=True,
        feature_types=["q", "c", "q"] if kind == "codes" else None,
        missing=-999 if missing == "marker" else np.nan,
        callbacks=[stop] if stops else None,
        n_jobs=1,
    )
    booster = estimator.fit(*first, eval_set=[later], verbose=False).get_booster()
    if way == "continued":
        return estimator.fit(*later, xgb_model=booster)
    if way == "refitted":
        parameters = estimator.get_xgb_params() | {"num_class": 3 * (job == "many")}
        parameters |= {"process_type": "update", "updater": "refresh"}
        rows = xgboost.DMatrix(*later, enable_categorical=True)
        return xgboost.train(parameters, rows, 3, xgb_model=booster)
    return booster[1:3] if way == "sliced" else estimator


def library_output(fitted, rows):
    """The amounts, or the last class's chance and those before it."""
    if isinstance(fitted, xgboost.Booster):
        return fitted.predict(xgboost.DMatrix(rows, enable_categorical=True))
    return getattr(fitted, "predict_proba", fitted.predict)(rows)


def assert_gives(tree, expected, rows):
    rows = rows.rename(columns={c.name.replace("_", " "): c.name for c in tree.inputs})
    found = (tree.predict_proba if tree.classes else tree.predict)(rows).to_numpy()
    found = found[:, -1] if found.ndim > expected.ndim else found
    np.testing.assert_allclose(found, expected, 1e-5, 1e-5)


def drawn(way, kind):
    choose = random.Random(f"{way} {kind}")
    return choose.choice(MISSING), choose.choice(JOBS)


@pytest.fixture(autouse=True)
def quiet_libraries():
    with warnings.catch_warnings(action="ignore"):
        yield


@pytest.mark.parametrize("kind", CATEGORIES)
@pytest.mark.parametrize(
    "way", ["plain", "continued", "sliced", "early-stopped", "refitted"]
)
def test_lightgbm(way, kind, tmp_path):
    missing, job = drawn(way, kind)
    fitted = fit_lightgbm(way, kind, missing, job)
    rows, _ = table(kind, "NaN", job, 2, marker=0)
    expected = library_output(fitted, rows)
    assert_gives(id3gen.from_sklearn(fitted, rows), expected, rows)

    getattr(fitted, "booster_", fitted).save_model(str(path := tmp_path / "model.txt"))
    if kind == "ordered":
        with pytest.raises(id3gen.Id3genError, match="training frame"):
            id3gen.load(path)
    else:
        assert_gives(id3gen.load(path), expected, rows)


@pytest.mark.parametrize("kind", CATEGORIES)
@pytest.mark.parametrize(
    "way", ["plain", "continued", "sliced", "early-stopped", "best saved", "refitted"]
)
def test_xgboost(way, kind, tmp_path):
    missing, job = drawn(way, kind)
    fitted = fit_xgboost(way, kind, missing, job)
    rows, _ = table(kind, "marker" if missing == "marker" else "NaN", job, 2, -999)
    tree = id3gen.from_sklearn(fitted, rows)
    assert_gives(tree, library_output(fitted, rows), rows)

    # A file does not hold `missing`, so these rows have NaN.
    rows, _ = table(kind, "NaN", job, 2, -999)
    expected = library_output(fitted, rows)
    for name in ("model.json", "model.ubj"):
        fitted.save_model(tmp_path / name)
        try:
            assert_gives(id3gen.load(tmp_path / name), expected, rows)
        except id3gen.Id3genError as refusal:
            is_sliced = way in ("sliced", "best saved")
            assert not SAVES_NAMES or is_sliced or kind in ("wide texts", "codes")
            assert "training frame" in str(refusal)
