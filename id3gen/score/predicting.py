"""A model's answers for a table, as arrays and pandas objects.

A row's *outcome* is its leaf, or its scores if the model is a sum of many trees. An
*output* is one column that was asked for, such as the label, a probability or the rule's
number.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from id3gen.arrays import Array
from id3gen.databases.connections import in_engine
from id3gen.errors import Id3genError, counted
from id3gen.lower.routing import amounts_of, labels_of, probabilities_of
from id3gen.model.model import Model
from id3gen.options import Predicting, Reading
from id3gen.score.counting import warn
from id3gen.score.drift import gross_shift
from id3gen.score.outputs import Choices, values_of
from id3gen.score.scan import Request, scanning
from id3gen.score.tally import Tally
from id3gen.sources import Data
from id3gen.targets.outputs import Output, parse_outputs

if TYPE_CHECKING:
    import pandas as pd


def outcomes_for(
    model: Model, data: Data, reading: Reading, rename: Mapping[str, str] | None = None
) -> Array:
    """Return the outcome of every row, and warn of any doubts about them."""
    if in_engine(data):
        raise Id3genError("To score rows in a database, compile the tree to SQL.")
    with scanning(Request([model], reading, rename=rename or {}), data) as scan:
        batches = [scored.outcomes[0] for scored in scan.batches()]
    tally = scan.finished()
    warn(tally.warnings + doubts_about(tally))
    if not batches:
        return tally.outcomes(tally.groups)  # An empty array of the right shape.
    return batches[0] if len(batches) == 1 else np.concatenate(batches)


def doubts_about(tally: Tally) -> list[str]:
    """Return warnings on rows with no answer, and on rows that are unlike training."""
    doubts = []
    if rows := tally.unanswered():
        doubts.append(f"The tree has no answer for {counted(rows, 'row')}, left blank.")
    return doubts + gross_shift(tally)


def predict_answers(
    model: Model, data: Data, reading: Reading, predicting: Predicting | None = None
) -> "pd.Series[Any] | pd.DataFrame":
    """Return one output as a Series, or several as a DataFrame."""
    import pandas as pd

    predicting = predicting or Predicting()
    outputs = parse_outputs(model, predicting.output)
    outcomes = outcomes_for(model, data, reading, predicting.rename)
    columns = {output.name: _column(output, model, outcomes) for output in outputs}
    if len(outputs) > 1:
        return pd.DataFrame(columns, _index_of(data))
    name = outputs[0].name
    return pd.Series(columns[name], _index_of(data), name=name, copy=False)


def _column(output: Output, model: Model, outcomes: Array) -> Any:
    """Return each row's value of one output, as an array that pandas can hold."""
    import pandas as pd

    if output.kind == "label":
        return _answers(model.for_result(output.place), outcomes)
    found = values_of(output, model, outcomes)
    if not isinstance(found, Choices):
        return found
    numbers = np.array(found.values, float).take(found.index_of_row)
    if output.kind in ("rule", "row"):
        return pd.Series(numbers).astype("Int64").array
    return numbers


def _answers(model: Model, outcomes: Array) -> Any:
    """Return each row's amount or class, missing where the model has no answer."""
    import pandas as pd

    if not model.classes:
        return amounts_of(model, outcomes)
    class_indices = labels_of(model, outcomes)
    if model.has_gaps:  # Some leaf has no answer, and its rows have the index -1.
        # Plain integers and booleans cannot be missing, and pandas' own can.
        return pd.array(list(model.classes)).take(class_indices, allow_fill=True)
    return pd.Index(model.classes).take(class_indices).array


def predict_probabilities(
    model: Model, data: Data, reading: Reading, rename: Mapping[str, str] | None = None
) -> "pd.DataFrame":
    import pandas as pd

    model.require_one_result("predict_proba")
    if not model.classes:
        raise Id3genError("This tree predicts amounts, so it has no probabilities.")
    probabilities = probabilities_of(model, outcomes_for(model, data, reading, rename))
    return pd.DataFrame(probabilities, _index_of(data), list(model.classes), copy=False)


def _index_of(data: Data) -> "pd.Index[Any] | None":
    import pandas as pd

    return data.index if isinstance(data, pd.DataFrame) else None
