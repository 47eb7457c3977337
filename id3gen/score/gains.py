"""The working behind each split, as a textbook would show it."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from id3gen.learn.fit import class_weights, scorer_for
from id3gen.learn.frontier import root_of
from id3gen.learn.splits import information
from id3gen.learn.thresholds import threshold_between
from id3gen.model.tree import Model
from id3gen.options import Settings
from id3gen.read.arrays import Array
from id3gen.schema.table import Feature, Table
from id3gen.score.routing import inputs_of, visit


class Candidate(NamedTuple):
    column: str
    gain: float
    charge: float
    ratio: float
    """The gain less the charge, over the split information."""
    threshold: float | None


class Working(NamedTuple):
    node: int
    entropy: float
    candidates: list[Candidate]


def workings(model: Model, table: Table, settings: Settings) -> Iterator[Working]:
    """The root and every split, with each column that could have split it."""
    scorer = scorer_for(
        table,
        replace(settings, method="classic" if model.method == "classic" else "pruned"),
    )
    weights = class_weights(table, settings)
    for index, rows in visit(model, inputs_of(model, table), len(table.labels)):
        if index and model.nodes[index].column is None:
            continue
        frontier = root_of(table, rows, weights)
        mass = float(frontier.mass.sum())
        scores = scorer.score(frontier, exactly=True)
        candidates = [
            Candidate(
                feature.column.name,
                max(0.0, gain) / mass,
                charge / mass,
                max(0.0, gain - charge) / spread,
                _threshold(feature, feature.codes[rows], last_low),
            )
            for feature, gain, spread, charge, last_low, _ in zip(
                table.features, *(part[:, 0] for part in scores)
            )
            if gain > -np.inf
        ]
        entropy = max(0.0, float(information(frontier.mass[0]))) / mass
        yield Working(index, entropy, candidates)


def _threshold(feature: Feature, codes: Array, last_low: int) -> float | None:
    above = codes[(codes > last_low) & (codes < feature.size)]
    if feature.numbers is None or not len(above):
        return None
    return threshold_between(*feature.numbers[[last_low, above.min()]].tolist())
