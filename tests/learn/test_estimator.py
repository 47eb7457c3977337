import numpy as np
import pandas as pd
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import CHURN, module_of

import id3gen
from id3gen.estimator import ID3Classifier, ID3Regressor


@parametrize_with_checks([ID3Classifier(), ID3Regressor()])
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


def test_takes_raw_columns_in_a_grid_search():
    X = pd.read_csv(CHURN)
    y = X.pop("churn")
    pipeline = Pipeline([("tree", ID3Classifier())])
    best = (
        GridSearchCV(pipeline, {"tree__max_leaves": [1, 8]}, cv=3)
        .fit(X, y)
        .best_estimator_
    )
    assert best["tree"].max_leaves == 8
    assert np.allclose(best.predict_proba(X).sum(axis=1), 1)
    predict = module_of(best["tree"])["predict"]
    assert [predict(row) for _, row in X.iterrows()] == list(best.predict(X))
    assert best["tree"].tree_ == id3gen.train(CHURN, max_leaves=8)


def test_keeps_labels_that_a_file_would_merge_or_drop():
    X, y = [["p"], ["q"], ["r"]], ["Word", "word", "?"]
    assert list(ID3Classifier().fit(X, y).predict(X)) == y
