"""`verify` holds a booster's file to the library that saved it."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost

import id3gen
from id3gen.fitted import inputs
from id3gen.model.column import Interval
from id3gen.verify import library


@pytest.fixture(params=["LightGBM", "XGBoost"])
def saved(request, tmp_path):
    """The library's name, and a file with a number and a category."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"fee": random.normal(size=300).round(2)})
    frame["plan"] = pd.Categorical(random.choice(list("pqrs"), 300))
    label = (frame.fee > 0) * 1 + (frame.plan == "q")
    if request.param == "LightGBM":
        estimator = lightgbm.LGBMClassifier(n_estimators=2, verbose=-1, n_jobs=1)
        text = estimator.fit(frame, label).booster_.model_to_string()
        (path := tmp_path / "model.txt").write_text(text, newline="\r\n")
    else:
        estimator = xgboost.XGBClassifier(n_estimators=2, enable_categorical=True)
        estimator.set_params(n_jobs=1).fit(frame, label)
        estimator.save_model(path := tmp_path / "model.ubj")
    return request.param, path


def test_the_library_agrees(saved, cli):
    name, path = saved
    first = cli("verify", path, "--target", "rules").stdout.splitlines()[0]
    assert first.startswith(f"{name} itself") and "ok: 1,000 rows" in first


def misplaced(threshold, *rest):
    return (Interval(high=threshold + 1e-9),)


def test_a_misreading_fails_though_the_artifacts_agree(saved, monkeypatch):
    name, path = saved
    monkeypatch.setattr(inputs, "_left_intervals", misplaced)
    result = id3gen.verify(id3gen.load(path), "python")
    assert [report.passed for report in result.reports] == [False, True]
    assert not result and f"and {name} {{'class'" in str(result)


def test_an_absent_library_is_listed_as_not_run(saved, monkeypatch):
    name, path = saved
    monkeypatch.setattr(library, "find_spec", lambda module: None)
    result = id3gen.verify(id3gen.load(path), "python")
    assert result and f"not run: the package {name.lower()} is not" in str(result)
