"""An imported model gives exactly scikit-learn's answers."""

import math
import re
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.decomposition import PCA
from sklearn.ensemble import AdaBoostClassifier
from sklearn.feature_selection import RFE, SelectKBest, VarianceThreshold
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import (
    Binarizer,
    FunctionTransformer,
    MaxAbsScaler,
    MinMaxScaler,
    OneHotEncoder,
    OrdinalEncoder,
    RobustScaler,
    StandardScaler,
)
from sklearn.tree import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ExtraTreeClassifier,
)
from support import assert_agrees

import id3gen
from id3gen import from_sklearn
from id3gen.model import storage
from id3gen.model.column import Interval

NUMBERS, CATEGORIES = ["age", "fee", "tiny"], ["plan", "doors", "member"]
NUMBER_STEPS = [
    list,
    lambda: [StandardScaler()],
    lambda: [MinMaxScaler((-1, 3), clip=True)],
    lambda: [SimpleImputer(strategy="median"), RobustScaler()],
    lambda: [MaxAbsScaler(), SimpleImputer(add_indicator=True), StandardScaler()],
    lambda: [SimpleImputer(strategy="constant", fill_value=-1)],
    lambda: [SimpleImputer(), StandardScaler(), Binarizer(threshold=0.3)],
    lambda: [VarianceThreshold(50), StandardScaler()],
]
CATEGORY_STEPS = [
    lambda: [OneHotEncoder()],
    lambda: [OneHotEncoder(handle_unknown="ignore", drop="first")],
    lambda: [OneHotEncoder(handle_unknown="infrequent_if_exist", max_categories=3)],
    lambda: [OneHotEncoder(drop="if_binary", sparse_output=False), StandardScaler()],
    lambda: [OrdinalEncoder()],
    lambda: [OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)],
    lambda: [OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=np.nan)],
    lambda: [OrdinalEncoder(), SimpleImputer(add_indicator=True), MinMaxScaler()],
    lambda: [SimpleImputer(strategy="most_frequent"), OneHotEncoder(min_frequency=15)],
]


def customers(seed=0, gaps=0.0, rows=150):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "age": random.integers(18, 80, rows),
            "fee": random.normal(0, 5000, rows).round(2),
            "tiny": 16_777_216 + random.integers(0, 9, rows) * 1.5,
            "plan": random.choice(["basic", "plus", "pro", "高", "it's"], rows),
            "doors": random.choice([2, 4, 5], rows),
            "member": random.random(rows) < 0.4,
        }
    )
    risk = frame.age / 40 + frame.plan.isin(["pro", "高"]) + random.random(rows)
    for name in ("fee", "plan"):
        frame[name] = frame[name].mask(random.random(rows) < gaps)
    return frame, risk + frame.member + (frame.doors == 4) + frame.fee.isna()


def awkward_rows(model, frame, random):
    """Training rows with a cell on or beside a threshold, missing, or unknown."""
    cells = [(name, np.nan) for name in ("age", "fee", "plan")]
    cells += [("plan", "unheard of"), ("doors", 3)]
    rows = frame.to_dict("records")
    changed = [rows[random.integers(len(rows))] | {n: cell} for n, cell in cells * 2]
    reaching = {}
    for row in rows:
        index = model.part.leaf_for(model.read_row(row))
        while index := model.tree.parents.get(index):
            reaching[index] = row
    for index, node in enumerate(model.nodes):
        for test, _ in node.branches:
            if isinstance(test, Interval) and math.isfinite(test.high):
                near = test.high, math.nextafter(test.high, math.inf)
                row = reaching.get(index, rows[0])
                changed += [row | {node.column.name: cell} for cell in near]
    return rows + changed


def sklearn_answers(estimator, rows):
    """None for each row on which it raises an error."""
    try:
        return estimator.predict(pd.DataFrame(rows).astype({"plan": object})).tolist()
    except ValueError:
        if len(rows) == 1:
            return [None]
    half = len(rows) // 2
    return [
        a for p in (rows[:half], rows[half:]) for a in sklearn_answers(estimator, p)
    ]


def assert_same_answers(estimator, frame, seed=0):
    tree = from_sklearn(estimator)
    assert not tree.notes and not from_sklearn(estimator, frame).notes
    model = storage.loads(storage.dumps(tree), "the import")
    rows = awkward_rows(model, frame, np.random.default_rng(seed))
    # Only the columns that the tree tests can stop it.
    unused = frame.drop(columns=[c.name for c in model.inputs]).iloc[0].to_dict()
    rows = [row | unused for row in rows]
    with warnings.catch_warnings(action="ignore"):
        expected = sklearn_answers(estimator, rows)
    for row, answer in zip(rows, expected, strict=True):
        assert model.answer(model.read_row(row)) == answer, row
    return model


@pytest.mark.slow
@settings(max_examples=18, phases=[Phase.generate])
@given(
    st.integers(0, 1000),
    st.sampled_from(NUMBER_STEPS),
    st.sampled_from(CATEGORY_STEPS),
    st.sampled_from(
        [DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeClassifier]
    ),
    st.booleans(),
)
def test_pipelines(seed, number_steps, category_steps, kind, has_gaps):
    frame, risk = customers(seed, 0.15 * has_gaps)
    columns = ColumnTransformer(
        [
            ("numbers", make_pipeline("passthrough", *number_steps()), NUMBERS),
            ("categories", make_pipeline(*category_steps()), CATEGORIES),
        ],
        sparse_threshold=float(not has_gaps and seed % 2),
    )
    tree = kind(max_leaf_nodes=30, random_state=seed)
    label = risk if kind is DecisionTreeRegressor else risk.round().astype(str)
    assert_same_answers(make_pipeline(columns, tree).fit(frame, label), frame, seed)


@pytest.mark.parametrize(
    "steps",
    [
        lambda: [
            ColumnTransformer(
                [("c", OneHotEncoder(), make_column_selector("plan"))],
                remainder=StandardScaler(),
                sparse_threshold=1,
            ),
            StandardScaler(with_mean=False),
        ],
        lambda: [
            ColumnTransformer(
                [("c", OrdinalEncoder(), [3]), ("x", "drop", slice("doors", "member"))],
                remainder="passthrough",
            ).set_output(transform="pandas"),
            ColumnTransformer([("s", MaxAbsScaler(), ["remainder__fee", "c__plan"])]),
        ],
        lambda: [
            ColumnTransformer([("n", FunctionTransformer(), [True] * 3 + [False] * 3)])
        ],
        lambda: [
            ColumnTransformer([("c", OneHotEncoder(), [3])], remainder=Binarizer()),
            SelectKBest(lambda x, y: np.arange(x.shape[1]) % 3, k=5),
        ],
    ],
)
def test_ways_to_choose_columns(steps):
    frame, risk = customers()
    tree = DecisionTreeClassifier(max_depth=5, random_state=0)
    assert_same_answers(make_pipeline(*steps(), tree).fit(frame, risk > 3), frame)


needs_categorical_splits = pytest.mark.skipif(
    "categorical_features" not in DecisionTreeClassifier().get_params(),
    reason="Trees split on categories from scikit-learn 1.10 on.",
)


@needs_categorical_splits
@pytest.mark.parametrize("gaps", [0, 0.15])
@pytest.mark.parametrize(
    "kind", [DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeClassifier]
)
def test_a_trees_own_categorical_splits(kind, gaps):
    frame, risk = customers(gaps=gaps)
    tree = kind(categorical_features=CATEGORIES, max_leaf_nodes=30, random_state=0)
    tree.fit(frame, risk if kind is DecisionTreeRegressor else risk > 3)
    kinds = {c.name: c.kind for c in assert_same_answers(tree, frame).columns}
    assert kinds["plan"] == kinds["doors"] == "category"


@pytest.mark.parametrize(
    "scaler", [StandardScaler, MinMaxScaler, MaxAbsScaler, RobustScaler]
)
@pytest.mark.parametrize("other_type", ["float32", "int8", "int64"])
def test_a_float32_column_is_scaled_as_scikit_learn_does(scaler, other_type):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"x": random.integers(0, 500, 200) / 5 + 1000, "y": 1})
    frame = frame.astype({"x": "float32", "y": other_type})
    pipeline = make_pipeline(SimpleImputer(), scaler(), DecisionTreeRegressor())
    model = from_sklearn(pipeline.fit(frame, random.random(200)), frame)
    edges = np.float32([n.branches[0].test.high for n in model.nodes if n.column])
    near = np.concatenate([np.nextafter(edges, to) for to in (0, edges, np.inf)])
    rows = pd.DataFrame({"x": near, "y": 1}).astype(frame.dtypes)
    answers = [model.predict_one({"x": x}) for x in near]
    assert answers == pipeline.predict(rows).tolist()


def test_a_bare_tree_rounds_to_float32_as_scikit_learn_does():
    numbers = np.random.default_rng(0).normal(size=(200, 1)) * 10.0 ** np.arange(-4, 8)
    tree = DecisionTreeRegressor(random_state=0).fit(
        numbers[:, [0, 11]] % 7, range(200)
    )
    model = from_sklearn(tree)
    assert [column.name for column in model.inputs] == ["x0", "x1"]
    edges = [n.branches[0].test.high for n in model.nodes if n.column]
    near = [math.nextafter(x, to) for x in edges for to in (x, math.inf, -math.inf)]
    rows = np.column_stack([near, near])
    answers = [model.predict_one({"x0": a, "x1": b}) for a, b in rows]
    assert answers == tree.predict(rows).tolist()


def fitted(table, labels, *steps):
    pipeline = make_pipeline(*steps, DecisionTreeClassifier(random_state=0))
    return pipeline.fit(pd.DataFrame(table), labels)


def test_statistics_and_probabilities():
    frame, risk = customers()
    tree = DecisionTreeClassifier(max_depth=3, class_weight="balanced")
    tree.fit(frame[NUMBERS], risk > 3)
    model = from_sklearn(tree, label="risky")
    rules = [model.rule_for(row) for row in frame.to_dict("records")]
    chances = [rule.probabilities for rule in rules]
    np.testing.assert_allclose(chances, tree.predict_proba(frame[NUMBERS]))
    assert (model.label, model.n_rows, model.method) == ("risky", 150, "imported")
    assert {type(rule.label) for rule in rules} == {bool}
    tree = DecisionTreeRegressor(max_depth=3).fit(frame[NUMBERS], risk)
    score = tree.score(frame[NUMBERS], risk)
    assert from_sklearn(tree).training_score == pytest.approx(score)


def test_a_chain_of_one_hot_tests_is_one_split():
    plans = {"plan": list("aabbccddeeefff")}
    encoder = OneHotEncoder(handle_unknown="ignore")
    model = from_sklearn(fitted(plans, list("yyyynnnnnnnnnn"), encoder))
    assert sum(node.column is not None for node in model.nodes) == 1
    assert_agrees(model, "python")


def test_an_imputers_value_is_the_stand_in():
    pipeline = fitted({"age": [30, 40, np.nan, 80]}, list("aaab"), SimpleImputer())
    assert from_sklearn(pipeline).stand_ins == {"age": 50}


def test_a_frames_booleans_are_flags():
    frame = pd.DataFrame({"age": [30, 41, 42, 50] * 2, "vip": [False] * 4 + [True] * 4})
    model = from_sklearn(fitted(frame, list("aabbcccc"), StandardScaler()), frame)
    assert model.columns[1].kind == "boolean"
    assert [model.predict_one(row) for row in frame.to_dict("records")] == [*"aabbcccc"]


def test_an_imputers_own_marker():
    imputer = SimpleImputer(missing_values=-999)
    model = from_sklearn(fitted({"x": [1, 8, 9, 9, -999]}, list("abbbb"), imputer))
    assert [model.predict_one({"x": x}) for x in (-999, -998)] == ["b", "a"]


def test_a_question_mark_that_is_a_category():
    model = from_sklearn(fitted({"c": ["?", "p", "q"]}, list("abc"), OneHotEncoder()))
    labels = [model.rule_for({"c": c}).label for c in ("?", "p", "q", "r", None)]
    assert labels == ["a", "b", "c", None, None]
    assert_agrees(model, "sql")


@pytest.mark.parametrize("target", ["python", "sql", "rules", "javascript"])
def test_an_import_reaches_other_targets(target):
    frame, risk = customers(gaps=0.1)
    columns = ColumnTransformer(
        [("c", OneHotEncoder(), CATEGORIES)],
        remainder="passthrough",
        sparse_threshold=0,
    )
    tree = DecisionTreeRegressor(max_leaf_nodes=15, random_state=0)
    assert_agrees(from_sklearn(make_pipeline(columns, tree).fit(frame, risk)), target)


@pytest.mark.parametrize(
    "estimator, message",
    [
        (lambda: fitted({"x": [1, 2]}, [0, 1], PCA()), "PCA"),
        (lambda: fitted({"x": [1, 2]}, [0, 1], FunctionTransformer(abs)), "Function"),
        (lambda: AdaBoostClassifier().fit([[0], [1]], [0, 1]), "AdaBoost.*distil"),
        (lambda: fitted({"x": [1, 2]}, [[0, 1], [1, 0]]), "2 outputs"),
        (lambda: fitted({"c": [None, "", "p"]}, [0, 1, 2], OneHotEncoder()), "one way"),
        (
            lambda: make_pipeline(StandardScaler(), DecisionTreeClassifier()),
            "not fitted",
        ),
        (lambda: "model.pkl", "pickle"),
    ],
)
def test_refusals(estimator, message):
    with pytest.raises(id3gen.Id3genError, match=message):
        from_sklearn(estimator())


@pytest.mark.parametrize("steps", [[], [StandardScaler()]])
def test_a_fraction_in_an_integer_column_gets_the_librarys_answer(steps):
    frame = pd.DataFrame({"age": [-7, -3, 41, 42, 50]})
    pipeline = fitted(frame, list("abcde"), *steps)
    rows = pd.DataFrame({"age": np.arange(-80, 510) / 10})
    model = from_sklearn(pipeline, frame)
    assert model.predict(rows).tolist() == pipeline.predict(rows).tolist()
    assert re.search(r"age <=? 41\.5\b", id3gen.compile(model, "rules"))


def test_an_empty_text_that_is_a_category_is_not_confused_with_nan():
    table, labels = {"c": ["", "", "p", "q"]}, list("aabb")
    encoder = OneHotEncoder(handle_unknown="ignore")
    with pytest.raises(id3gen.Id3genError, match="tells apart '', nan.*a name"):
        from_sklearn(fitted(table, labels, encoder))
    # An imputer makes them one value, as they are to id3gen.
    imputer = SimpleImputer(strategy="constant", fill_value="")
    model = from_sklearn(fitted(table, labels, imputer, encoder))
    assert [model.predict_one({"c": c}) for c in ("", np.nan, "p")] == ["a", "a", "b"]


def test_a_union_of_steps_and_a_final_feature_elimination():
    frame, risk = customers(gaps=0.1)
    union = make_union(SimpleImputer(), MissingIndicator(features="all"))
    columns = ColumnTransformer([("n", union, NUMBERS), ("c", OneHotEncoder(), [3])])
    last = RFE(DecisionTreeClassifier(max_depth=4, random_state=0), step=3)
    assert_same_answers(make_pipeline(columns, last).fit(frame, risk > 3), frame)
