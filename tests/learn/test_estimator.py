import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import AdaBoostClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import CHURN, module_of

import id3gen
from id3gen import ID3Classifier, ID3Regressor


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


def test_text_labels_stay_text():
    X, y = [["p"], ["q"], ["r"]], ["0", "1", "01"]
    classifier = ID3Classifier(missing=["0"]).fit(X, y)
    assert list(classifier.predict(X)) == y
    assert classifier.tree_.classes == ("0", "01", "1")


def test_boosting_improves_on_one_stump(random):
    X = random.random((300, 3))
    y = X.sum(axis=1) > 1.5
    stump = ID3Classifier(method="classic", max_depth=1)
    boosted = AdaBoostClassifier(stump, n_estimators=15).fit(X, y)
    assert boosted.score(X, y) > stump.fit(X, y).score(X, y) + 0.1


def test_the_regressor_gives_amounts_even_for_few_whole_numbers():
    X = pd.DataFrame({"size": ["s", "s", "l", "l"]})
    regressor = ID3Regressor().fit(X, [1, 2, 8, 8])
    assert regressor.tree_.classes == ()
    assert regressor.predict(X).mean() == pytest.approx(4.75, abs=0.1)


def test_an_unknown_parameter_is_refused():
    with pytest.raises(TypeError, match="balance"):
        ID3Regressor(balance=True)
