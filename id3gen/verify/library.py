"""Checks a model from a file of LightGBM or XGBoost against that library's own answers."""

import re
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from typing import Any

from id3gen.arrays import Array
from id3gen.errors import NotInstalled
from id3gen.fitted import import_file, library_of, xgboost_model
from id3gen.fitted.checking import booster_answers, compared_tables
from id3gen.fitted.rows import FrameSample
from id3gen.model.model import Model
from id3gen.verify.report import Report
from id3gen.verify.trial import cases_of

_TITLES = {"lightgbm": "LightGBM", "xgboost": "XGBoost"}


def check_library(model: Model, saved: bytes) -> Report:
    """Compare the model with the library's own answers, on rows made from its splits."""
    library = library_of(saved)
    title = _TITLES[library]
    report = Report(f"{title} itself", model)
    if find_spec(library) is None:
        report.not_run = f"the package {library} is not installed"
        return report
    try:
        predict = _lightgbm(saved) if library == "lightgbm" else _xgboost(saved)
    except Exception as error:  # noqa: BLE001 - Each library has errors of its own.
        report.not_run = f"it cannot load the file: {str(error).splitlines()[0]}"
        return report

    # The file is imported again for its columns, but the model compared is the given one.
    imported = import_file(saved, "The file", model.label)._replace(model=model)
    tables = compared_tables(
        imported,
        FrameSample(imported.columns, {}),
        lambda rows: booster_answers(model, predict(rows)),
    )
    for table in tables:
        if table.error:
            report.failure = table.error
            continue
        for number, case in enumerate(cases_of(model, table.rows())):
            # `differences` has both answers of each row where they differ by more than the
            # library's rounding. In any other row, both count as the model's answer.
            agreed = case.rule.label, case.rule.label
            ours, theirs = table.differences.get(number, agreed)
            report.compare(case, ours, theirs, title)
    return report


def _lightgbm(saved: bytes) -> Callable[[Any], Array]:
    """Load a file in LightGBM, and return its `predict`."""
    import lightgbm

    # Given the trees' sizes, LightGBM ends the process if a line end has been changed.
    text = re.sub(r"(?m)^tree_sizes=.*\n", "", saved.decode().replace("\r\n", "\n"))
    predict: Callable[[Any], Array] = lightgbm.Booster(model_str=text).predict
    return predict


def _xgboost(saved: bytes) -> Callable[[Any], Array]:
    """Load a file in XGBoost, and return its `predict` with the file's own settings."""
    import xgboost

    # An older release may load a newer file, and silently drop its base score.
    saving_release = xgboost_model.decoded(saved)["version"][:2]
    installed_release = [int(part) for part in xgboost.__version__.split(".")[:2]]
    if installed_release < saving_release:
        raise NotInstalled(f"a later release than {xgboost.__version__} saved it")
    booster = xgboost.Booster(model_file=bytearray(saved))
    settings = xgboost_model.settings_of_file(booster.attributes())
    return partial(xgboost_model.predict, booster, settings)
