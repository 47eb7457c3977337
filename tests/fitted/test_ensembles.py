"""An imported forest or boosting gives its library's answers, chances and amounts."""

import json
import math
import pickle
import re
import warnings
from functools import partial

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from servers import writer
from sklearn import ensemble
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    Binarizer,
    MinMaxScaler,
    OneHotEncoder,
    OrdinalEncoder,
    StandardScaler,
)
from support import assert_agrees, need_module
from threadpoolctl import threadpool_limits

import id3gen
from id3gen.model import storage
from id3gen.model.column import Interval

NUMBERS, CATEGORIES = ["age", "net fee", "calls"], ["plan", "doors"]
SMALL = {"n_estimators": 4, "random_state": 0}
LIGHT = SMALL | {"num_leaves": 8, "min_child_samples": 3, "min_data_per_group": 3}
LIGHT |= {"verbose": -1, "n_jobs": 1, "cat_smooth": 1, "learning_rate": 0.5}
EXTREME = SMALL | {"max_depth": 3, "n_jobs": 1, "enable_categorical": True}
FAMILIES = {
    "forest": (ensemble, "RandomForest", SMALL | {"max_leaf_nodes": 12}),
    "extra": (ensemble, "ExtraTrees", SMALL | {"max_leaf_nodes": 12}),
    "gradient": (ensemble, "GradientBoosting", SMALL | {"learning_rate": 0.5}),
    "histogram": (ensemble, "HistGradientBoosting", {"max_iter": 4, "max_depth": 4}),
    "lightgbm": (lightgbm, "LGBM", LIGHT),
    "xgboost": (xgboost, "XGB", EXTREME),
}


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    """On a busy machine, OpenMP's threads mostly wait for each other."""
    with threadpool_limits(1):
        yield


def made(family, job="amounts", **options):
    module, name, usual = FAMILIES[family]
    kind = getattr(module, name + ("Regressor" if job == "amounts" else "Classifier"))
    return kind(**usual | options)


def customers(job="amounts", seed=0, gaps=0.1, rows=300):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "age": random.integers(18, 80, rows),
            "net fee": random.normal(0, 50, rows).round(1),
            "calls": random.integers(-2, 4, rows) * 1.0,
            "plan": random.choice(["basic", "plus", "pro", "a b", "it's"], rows),
            "doors": random.choice([2, 4, 5, 40], rows),
        }
    )
    for name in ("net fee", "plan"):
        frame[name] = frame[name].mask(random.random(rows) < gaps)
    risk = frame.age / 40 + frame.plan.isin(["pro", "a b"]) + random.random(rows)
    risk += (frame.doors == 4) * 1.0 + (frame.calls == 0) + frame.plan.isna()
    risk += frame["net fee"].isna() + (frame["net fee"] > 9) * 0.7 + frame.calls / 5
    ranks = risk.rank(pct=True)
    labels = {"two": (ranks > 0.6) * 1, "many": (ranks * 2.99).astype(int)}
    return frame.astype(dict.fromkeys(CATEGORIES, "category")), labels.get(job, risk)


def awkward_rows(model, frame):
    """Each threshold's neighbours, and odd cells, in several of the training rows."""
    cells = {(name, np.nan) for name in frame} | {("plan", "new"), ("doors", 3)}
    cells |= {(name, x) for name in NUMBERS for x in (0.0, 1e-36, -1e-30, -999.0)}
    for column, test in (pair for part in model.parts for pair in part.tests()):
        for end in test if isinstance(test, Interval) else ():
            if abs(end) < 1e30:
                near = (math.nextafter(end, to) for to in (-math.inf, end, math.inf))
                cells |= {(column.name, x) for x in near}
    rows, random = frame.to_dict("records"), np.random.default_rng(0)
    return rows + [
        rows[place] | {name: cell}
        for name, cell in sorted(cells, key=str)
        for place in random.integers(len(rows), size=6)
        if name in frame
    ]


def as_frame(rows, like):
    """An unseen category of a categorical column is missing, as pandas has it."""
    frame = pd.DataFrame(rows)
    for name in like.select_dtypes("category"):
        known = frame[name].isin(like[name].cat.categories)
        frame[name] = frame[name].where(known).astype(like[name].dtype)
    return frame


def assert_same(estimator, frame, model=None):
    # Without whole numbers' types, a threshold holds to the last bit.
    typed = frame.astype({name: float for name in NUMBERS if name in frame})
    model = model or id3gen.from_sklearn(estimator, typed)
    assert all("sparse matrix" in note for note in model.notes)
    model = storage.loads(storage.dumps(model), "the import")
    rows = awkward_rows(model, frame)
    read = [model.read_row(row) for row in rows]
    answers = [model.answer(values) for values in read]
    refused = [row for row, answer in zip(rows, answers) if answer is None]
    for row in refused[:: len(refused) // 5 + 1]:
        with pytest.raises(ValueError):
            estimator.predict(as_frame([rows[0], row], frame))
    # Only the columns that the trees test can stop them.
    unused = frame.drop(columns=[c.name for c in model.inputs]).dropna()
    unused = unused.iloc[0].to_dict()
    kept = [place for place, answer in enumerate(answers) if answer is not None]
    table = as_frame([rows[place] | unused for place in kept], frame)
    answers = [answers[place] for place in kept]
    last = estimator[-1] if hasattr(estimator, "steps") else estimator
    precision = 3e-6 if isinstance(last, xgboost.XGBModel) else 1e-12
    with warnings.catch_warnings(action="ignore"):
        if not model.classes:
            np.testing.assert_allclose(answers, estimator.predict(table), precision)
            return model
        assert answers == estimator.predict(table).tolist()
        chances = [model.probabilities(read[place]) for place in kept]
        np.testing.assert_allclose(
            chances, estimator.predict_proba(table), 0, precision
        )
    return model


every_job = pytest.mark.parametrize("job", ["two", "many", "amounts"])


@every_job
@pytest.mark.parametrize("family", FAMILIES)
def test_bare(family, job):
    frame, label = customers(job, gaps=0.1 * (family != "gradient"))
    estimator = made(family, job)
    if family == "histogram":
        frame = frame.astype({"plan": object})
        estimator.set_params(categorical_features=CATEGORIES)
    elif "categorical_features" in estimator.get_params() and job != "many":
        estimator.set_params(categorical_features=CATEGORIES)
    elif family not in ("lightgbm", "xgboost"):
        frame = frame[NUMBERS]
    if job != "amounts" and family != "xgboost":
        label = label.map({0: "stay", 1: "leave", 2: "pause"})
    assert assert_same(estimator.fit(frame, label), frame).shape == "sum"


ordinal = partial(OrdinalEncoder, handle_unknown="use_encoded_value", unknown_value=-1)
PIPELINES = [
    lambda: ([SimpleImputer(), StandardScaler()], [OneHotEncoder()], 0),
    lambda: ([SimpleImputer(), MinMaxScaler()], [OneHotEncoder(drop="first")], 1),
    lambda: ([SimpleImputer(add_indicator=True)], [OneHotEncoder(min_frequency=60)], 1),
    lambda: ([SimpleImputer(), Binarizer()], [ordinal(encoded_missing_value=9)], 1),
]


@pytest.mark.parametrize("seed", range(len(PIPELINES)))
@pytest.mark.parametrize("family", FAMILIES)
def test_pipelines(family, seed):
    job = ["two", "many", "amounts"][(seed + len(family)) % 3]
    frame, label = customers(job, seed)
    frame = frame.astype({"plan": object, "doors": int})
    numbers, categories, sparse = PIPELINES[seed]()
    columns = ColumnTransformer(
        [
            ("numbers", make_pipeline(*numbers), NUMBERS),
            ("categories", make_pipeline(*categories), CATEGORIES),
        ],
        sparse_threshold=sparse * (family != "histogram"),
    )
    assert_same(make_pipeline(columns, made(family, job)).fit(frame, label), frame)


@pytest.mark.parametrize(
    "family, job, options",
    [
        ("gradient", "two", {"loss": "exponential"}),
        ("gradient", "many", {"init": "zero", "subsample": 0.5}),
        ("gradient", "amounts", {"loss": "quantile"}),
        ("gradient", "two", {"n_iter_no_change": 1, "tol": 0.1, "n_estimators": 30}),
        ("histogram", "amounts", {"loss": "poisson"}),
        ("histogram", "two", {"early_stopping": True, "n_iter_no_change": 1, "tol": 1}),
        ("lightgbm", "amounts", {"zero_as_missing": True}),
        ("lightgbm", "many", {"zero_as_missing": True}),
        ("lightgbm", "amounts", {"use_missing": False}),
        ("lightgbm", "amounts", {"objective": "tweedie"}),
        ("lightgbm", "amounts", {"objective": "l1"}),
        ("lightgbm", "amounts", {"min_child_samples": 200}),
        ("lightgbm", "two", {"sigmoid": 0.7}),
        ("lightgbm", "many", {"objective": "multiclassova", "sigmoid": 0.7}),
        ("lightgbm", "two", {"objective": "cross_entropy"}),
        ("lightgbm", "two", {"boosting_type": "dart"}),
        ("lightgbm", "many", {"boosting_type": "rf", "colsample_bytree": 0.6}),
        ("xgboost", "amounts", {"missing": 0}),
        ("xgboost", "two", {"missing": -2, "base_score": 0.2}),
        ("xgboost", "amounts", {"objective": "count:poisson"}),
        ("xgboost", "amounts", {"objective": "reg:absoluteerror"}),
        ("xgboost", "amounts", {"booster": "dart", "rate_drop": 0.5}),
        ("xgboost", "many", {"objective": "multi:softmax", "num_parallel_tree": 2}),
        ("xgboost", "two", {"gamma": 3, "max_cat_to_onehot": 9}),
    ],
    ids=str,
)
@pytest.mark.filterwarnings("ignore:.*dart")
def test_options(family, job, options):
    frame, label = customers(job, gaps=0.1 * (family != "gradient"))
    frame = frame[NUMBERS] if family == "gradient" else frame
    assert_same(made(family, job, **options).fit(frame, label), frame)


@pytest.mark.parametrize("family", ["lightgbm", "xgboost"])
def test_whole_numbers_as_categories(family):
    frame, label = customers()
    frame = frame[["age", "doors"]].astype(float)
    frame.loc[::9, "doors"], label[::9] = np.nan, 9
    if family == "lightgbm":
        estimator = made(family).fit(frame, label, categorical_feature=["doors"])
    else:
        estimator = made(family, feature_types=["q", "c"]).fit(frame, label)
    assert assert_same(estimator, frame).columns[1].kind == "category"


@pytest.mark.parametrize("leaf_rows", [1, 2])
def test_a_tied_vote(leaf_rows):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.integers(0, 9, (300, 3)), columns=NUMBERS)
    frame = frame.drop_duplicates()
    forest = made("forest", "two", max_leaf_nodes=None, min_samples_leaf=leaf_rows)
    forest.fit(frame, random.random(len(frame)) < 0.5)
    assert np.isclose(forest.predict_proba(frame)[:, 0], 0.5).any()
    assert len(assert_same(forest, frame).parts) == 4 * leaf_rows


def test_duckdb_settles_a_large_forests_ties_as_scikit_learn_does():
    duckdb, random = need_module("duckdb"), np.random.default_rng(0)
    frame = pd.DataFrame(random.integers(0, 5, (1500, 3)), columns=NUMBERS)
    frame["plan"] = random.choice(["a", "it's", "A", "好"], len(frame))
    encoder = ColumnTransformer(
        [("", OneHotEncoder(), ["plan"])], remainder="passthrough"
    )
    forest = made("forest", "two", n_estimators=6, max_leaf_nodes=None)
    pipeline = make_pipeline(encoder, forest).fit(frame, random.integers(0, 2, 1500))
    for tree in forest.estimators_:  # Tenths often tie, and are rounded.
        tenths = random.integers(0, 11, tree.tree_.node_count)
        tree.tree_.value[:, 0] = np.column_stack([tenths, 10 - tenths]) / 10
    model, chances = id3gen.from_sklearn(pipeline), pipeline.predict_proba(frame)
    sql = id3gen.compile(model, "sql", dialect="duckdb", table="frame")
    assert "near tie" in sql and sql.count("plan = 'A'") == 1
    # On some row, the first class's share alone would give another answer.
    assert ((chances[:, 0] >= 0.5) != (chances[:, 0] >= chances[:, 1])).any()
    assert (duckdb.sql(sql).df().prediction == pipeline.predict(frame)).all()
    assert_agrees(model, "sql", sql)


@pytest.mark.parametrize("family", ["lightgbm", "xgboost"])
@pytest.mark.parametrize("engine", ["duckdb", "sqlite"])
def test_a_tables_integers_get_whole_thresholds(family, engine, cli):
    frame, label = customers()
    frame = pd.DataFrame({"age": frame.age * 1.01, "calls": frame.calls / 0.3})
    id3gen.from_sklearn(made(family).fit(frame, label)).save("model.json")
    with writer(url := f"{engine}:///shop.db") as run:
        run("CREATE TABLE t (age INTEGER, calls INTEGER)")
        run(
            "INSERT INTO t VALUES "
            + ", ".join(f"({n}, {n % 19 - 9})" for n in range(90))
        )
    flags = "model.json", "--target", "sql", "--db", url, "--table", "t"
    sql = cli("compile", *flags).stdout
    # SQLite's integer columns can hold fractions.
    assert bool(re.search(r"[<>]=? -?\d+\.", sql)) == (engine == "sqlite")
    assert "ok: 90 rows" in cli("verify", *flags).stdout


@pytest.mark.parametrize("family", FAMILIES)
def test_a_score_at_the_cutoff(family):
    frame = pd.DataFrame({"age": [1, 1, 2, 2] * 20})
    options = {"bootstrap": False} if family == "forest" else {}
    estimator = made(family, "two", **options).fit(frame, [0, 1] * 40)
    model = id3gen.from_sklearn(estimator)
    assert model.predict_one({"age": 1}) == estimator.predict(frame)[0]


def test_a_fitted_search():
    frame, label = customers("two")
    pipeline = make_pipeline(StandardScaler(), made("forest", "two"))
    search = GridSearchCV(pipeline, {"standardscaler__with_mean": [True, False]}, cv=2)
    with pytest.raises(id3gen.Id3genError, match="fitted"):
        id3gen.from_sklearn(search)
    assert_same(search.fit(frame[NUMBERS], label), frame[NUMBERS])


@pytest.mark.parametrize("family", ["forest", "gradient", "histogram", "lightgbm"])
def test_nodes_keep_their_rows(family):
    frame, label = customers(gaps=0)
    model = id3gen.from_sklearn(made(family).fit(frame[NUMBERS], label))
    for part in model.parts:
        leaves = [n.stats.rows for n in part.nodes if n.answer is not None]
        assert sum(leaves) == part.nodes[0].stats.rows == 300


def stopped_early(family, job):
    frame, label = customers(job)
    frame = frame.rename(columns={"net fee": "fee"})
    estimator = made(family, job, n_estimators=60, early_stopping_rounds=3)
    held = [(frame[200:], label[200:])]
    quiet = {"verbose": False} if family == "xgboost" else {}
    with warnings.catch_warnings(action="ignore"):
        return estimator.fit(frame[:200], label[:200], eval_set=held, **quiet), frame


def saved(estimator, folder):
    if hasattr(estimator, "booster_"):
        estimator.booster_.save_model(path := folder / "model.txt")
    else:
        estimator.save_model(path := folder / "model.json")
    return path


@every_job
@pytest.mark.parametrize("family", ["lightgbm", "xgboost"])
def test_early_stopping_and_saved_files(family, job, tmp_path):
    estimator, frame = stopped_early(family, job)
    model = assert_same(estimator, frame, id3gen.load(saved(estimator, tmp_path)))
    assert model.parts == id3gen.from_sklearn(estimator).parts
    assert len(model.parts) < 60 * len(model.sum.base)


def test_an_xgboost_booster_takes_every_tree():
    estimator, frame = stopped_early("xgboost", "amounts")
    booster = estimator.get_booster()
    answers = list(
        map(id3gen.from_sklearn(booster).predict_one, frame.to_dict("records"))
    )
    np.testing.assert_allclose(answers, booster.inplace_predict(frame), 3e-6)


@pytest.mark.parametrize("family", ["lightgbm", "xgboost"])
def test_categories_that_need_the_frame(family):
    """Names outside ASCII, and an ordered column, which LightGBM takes as a number."""
    frame, label = customers()
    frame["plan"] = frame.plan.cat.rename_categories({"pro": "高级", "a b": "é"})
    frame["doors"] = frame.doors.cat.as_ordered()
    estimator = made(family).fit(frame, label)
    assert_same(estimator, frame)
    if family == "lightgbm" or xgboost.__version__ < "3.4":
        with pytest.raises(id3gen.Id3genError, match="training frame"):
            id3gen.from_sklearn(estimator)


@pytest.mark.parametrize("family", ["lightgbm", "xgboost"])
def test_commands_take_a_saved_file(family, cli, tmp_path):
    estimator, _ = stopped_early(family, "two")
    path = saved(estimator, tmp_path)
    assert "CASE" in cli("compile", path, "--target", "sql").stdout
    cli("verify", path, "--target", "sql", "--label", "churn")


@pytest.mark.parametrize("job", ["two", "amounts"])
def test_a_refit_gives_a_saved_file_the_rows_to_watch_drift_by(job, cli, tmp_path):
    estimator, frame = stopped_early("xgboost", job)
    path, rows = saved(estimator, tmp_path), frame.assign(y=estimator.predict(frame))
    rows.to_csv("rows.csv", index=False)
    assert "rows;" not in cli("compile", path).stdout.splitlines()[0]
    cli("refit", path, "rows.csv", "--label", "y", "-o", "new.json")
    model = id3gen.load("new.json")
    assert model.predict(frame).tolist() == id3gen.load(path).predict(frame).tolist()
    for part in model.parts:
        leaves = [n.stats.rows for n in part.nodes if n.stats and not n.column]
        assert sum(leaves) == model.n_rows == 300
    assert not model.evaluate(rows).drift
    shifted = model.evaluate(rows.assign(age=rows.age * 12))
    assert {shift.column for shift in shifted.drift} == {"age"}
    with pytest.raises(id3gen.Id3genError, match="--update-answers needs"):
        model.refit(rows, update_answers=True)


@pytest.mark.parametrize("target", ["python", "sql", "go"])
@pytest.mark.parametrize(
    "family, job, options",
    [
        ("lightgbm", "two", {"zero_as_missing": True}),
        ("xgboost", "many", {}),
        ("gradient", "amounts", {}),
    ],
    ids=str,
)
def test_an_import_reaches_the_targets(family, job, options, target):
    frame, label = customers(job, gaps=0.1 * (family != "gradient"))
    frame = frame[NUMBERS] if family == "gradient" else frame
    estimator = made(family, job, **options).fit(frame, label)
    assert_agrees(id3gen.from_sklearn(estimator, frame), target)


@pytest.mark.parametrize(
    "family, job, options, message",
    [
        ("gradient", "amounts", {"init": LinearRegression()}, "cannot reproduce"),
        ("lightgbm", "amounts", {"linear_tree": True}, "linear_tree"),
        ("lightgbm", "amounts", {"reg_sqrt": True}, "reg_sqrt"),
        ("lightgbm", "two", {"objective": "huber"}, "huber"),
        ("lightgbm", "amounts", {"objective": lambda y, x: (x - y, y)}, "custom"),
        ("xgboost", "two", {"objective": "binary:hinge"}, "binary:hinge"),
        ("xgboost", "amounts", {"booster": "gblinear"}, "gblinear"),
        ("xgboost", "many", {"multi_strategy": "multi_output_tree"}, "multi_output"),
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_refusals(family, job, options, message):
    frame, label = customers(job, gaps=0)
    estimator = made(family, job, **options)
    with pytest.raises(id3gen.Id3genError, match="not fitted"):
        id3gen.from_sklearn(estimator)
    with pytest.raises(id3gen.Id3genError, match=message):
        id3gen.from_sklearn(estimator.fit(frame[NUMBERS], label))


def test_files_that_are_refused(cli, save, tmp_path):
    estimator, _ = stopped_early("xgboost", "two")
    record = json.loads(saved(estimator, tmp_path).read_text())
    record["learner"]["gradient_booster"]["model"]["trees"][1]["left_children"][1] = 0
    for form in ("text", "json"):
        estimator.get_booster().dump_model(f"dump.{form}", dump_format=form)
    light, _ = stopped_early("lightgbm", "two")
    text = saved(light, tmp_path).read_bytes()
    for path, message in [
        (save(b"binf" + bytes(200), "old.bin"), "ends in .json"),
        ("dump.text", "Use save_model"),
        ("dump.json", "Use save_model"),
        (save(json.dumps(light.booster_.dump_model()), "light.json"), "Use save_model"),
        (save(pickle.dumps(estimator), "model.pkl"), "pickle"),
        (save(json.dumps(record), "circle.json"), "tree 1 are not a tree"),
        (save(text[: len(text) // 2], "half.txt"), "cut off"),
        (save(text.replace(b"threshold=", b"threshold=x"), "odd.txt"), "damaged"),
    ]:
        assert message in cli("compile", path, status=2).output
        with pytest.raises(id3gen.Id3genError, match=message):
            id3gen.load(path)
