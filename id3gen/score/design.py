"""Choosing how cross-validation parts the rows.

A test row must be as new to its tree as a real one will be. Random folds flatter a tree
that has seen the same customer or country, or the days on both sides of a row.

A *cluster* is a set of rows that must stay in one fold. A *key* is a value that names the
subject of several rows, such as a country. A *panel* has a row for each key and period,
such as each country in each year. A feature's `codes` number its distinct values in
order, from 0, and the code `size` is for a missing value.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from id3gen.arrays import Array
from id3gen.learn.fit import fit
from id3gen.model.dates import Date
from id3gen.model.model import Model
from id3gen.model.numbers import Number
from id3gen.options import Settings
from id3gen.schema.clusters import (
    intraclass_correlation,
    numbered_by_contents,
    without_gaps,
)
from id3gen.schema.headers import names_subject
from id3gen.schema.table import Clusters, Feature, Table

# A column with less of a tree's importance than this can hardly flatter it.
_LEAST_IMPORTANCE = 0.1
# Whole numbers in one of these ranges may be years, or years with their months.
_PERIOD_RANGES = ((1800, 2100), (1800_01, 2100_12))
_FEWEST_PERIODS = 3
# Periods have about as many rows as each other. Years of birth or of building do not.
_MOST_UNEVEN_PERIODS = 3
# With fewer keys, a fold would lack a kind of row that new rows will have.
_FEWEST_KEYS_OF_A_PANEL = 10
# Without a period to show that it is a panel, it takes this many.
_FEWEST_KEYS_ALONE = 20
# A key explains at least this share of the label's variance, or it cannot flatter much.
_ALIKE_LABELS = 0.3
# It explains this share of most features' variance, if the rows measure one thing again.
_ALIKE_FEATURES = 0.5
# A panel has rows for at least this share of its keys and periods.
_LEAST_FILLED = 0.5


class Design(NamedTuple):
    """How the folds are made. With neither field, rows are dealt at random."""

    clusters: Clusters | None = None
    """Rows that are never on both sides of a test."""
    time: Feature | None = None
    """The column that orders the rows, if each model is tested on later rows."""
    advice: str = ""
    """A sentence that names the flag for another design that may be meant."""

    @property
    def description(self) -> str:
        return f"{self._parting} {self.advice}".strip()

    @property
    def _parting(self) -> str:
        """The sentences on how the rows were parted: by clusters, time, both or chance."""
        together = "Copies and near copies of a row"
        if self.clusters and self.clusters.column:
            together = f"Rows with the same {self.clusters.column!r}"
        if not self.time:
            at_random = "Rows were dealt to the folds at random."
            return f"{together} stayed in one fold." if self.clusters else at_random
        later = f"Each model was tested on later rows, by {self.time.column.name!r}."
        if not self.clusters:
            return later
        return f"{later} {together} were never on both sides."


def design_for(table: Table, settings: Settings) -> Design:
    """Return the design that the flags ask for, or else one that the table calls for."""
    time, clusters, advice = table.time, table.clusters, ""
    # A classic tree takes its table for all the cases that there are, not for a sample.
    is_sample = settings.method != "classic"
    if is_sample and not time:
        if not clusters:
            clusters, advice = _panel(table)
        time = _time_that_matters(table, settings)
    # Clusters and a time together leave few rows to test, so needless clusters go.
    if time and table.clusters:
        do_clusters_matter = table.clusters.is_asked or table.clusters.design_effects
        if not do_clusters_matter:
            clusters = None
    return Design(clusters, time, advice)


def with_advice(design: Design, table: Table, importance: dict[str, float]) -> Design:
    """Return the design with advice to use --group or --time, if a column calls for it.

    That is the first important column that is named like a subject, or that holds years.
    """
    if design.advice:
        return design
    years = [feature.column.name for feature in table.features if _is_year(feature)]
    for name, share in importance.items():
        if share < _LEAST_IMPORTANCE:
            continue
        if names_subject(name) and not design.clusters:
            advice = f"For rows of a new {name!r}, name it in --group."
            return design._replace(advice=advice)
        if name in years and not design.time:
            advice = f"For rows of a later {name!r}, name it in --time."
            return design._replace(advice=advice)
    return design


def _time_that_matters(table: Table, settings: Settings) -> Feature | None:
    """Return the date or year that the whole table's tree leans on, if there is one."""
    dates = {f.column.name: f for f in table.features if isinstance(f.column, Date)}
    years = [f for f in table.features if _is_year(f) and _has_even_periods(f)]
    if not dates and not years:
        return None
    model = fit(table, settings).model
    for name, share in model.importance.items():
        if name in dates and name in model.tested and share >= _LEAST_IMPORTANCE:
            return dates[name]
    for year in years:
        if _importance_of_trend(year, table, model) >= _LEAST_IMPORTANCE:
            return year
    return None


def _is_year(feature: Feature) -> bool:
    """Whether a column has several whole numbers, all like 2024 or all like 202401."""
    column = feature.column
    if not (isinstance(column, Number) and column.is_whole and not column.format):
        return False
    numbers = feature.inputs()
    first, last = np.nanmin(numbers), np.nanmax(numbers)
    is_in_range = any(low <= first and last <= high for low, high in _PERIOD_RANGES)
    return is_in_range and feature.size >= _FEWEST_PERIODS


def _has_even_periods(feature: Feature) -> bool:
    """Whether no value has far more rows than the median value has."""
    rows = np.bincount(feature.codes)[: feature.size]
    return bool(rows.max() <= _MOST_UNEVEN_PERIODS * np.median(rows))


def _importance_of_trend(year: Feature, table: Table, model: Model) -> float:
    """Return the importance of a year, and of the numbers that rise or fall with it.

    Each number counts by the square of its codes' correlation with the year's.
    """
    total = 0.0
    for feature in table.features:
        name = feature.column.name
        if feature.column.is_numeric and name in model.importance:
            correlation = np.corrcoef(feature.codes, year.codes)[0, 1]
            total += model.importance[name] * correlation**2
    return total


def _panel(table: Table) -> tuple[Clusters | None, str]:
    """Return the clusters of a key, such as a country, and any advice on --time.

    The rows of one key must have alike labels, and either one row a period or alike
    features. With no such key, the result is (None, "").
    """
    for name, keys in _possible_keys(table):
        if intraclass_correlation(table.labels, keys, table.each_count) < _ALIKE_LABELS:
            continue
        period = _period_of(table, keys)
        if not (period or _are_repeated_measures(table, name, keys)):
            continue
        advice = ""
        if period:
            advice = f"For later rows of a known {name!r}, name {period.column.name!r} in --time."
        return Clusters(numbered_by_contents(table, keys), name, False, {}), advice
    return None, ""


def _possible_keys(table: Table) -> Iterator[tuple[str, Array]]:
    """Yield the name of each text column that could be a key, and each row's key in it.

    Keys are numbered from 0 with none skipped. The column with the most keys comes first.
    """
    categories = {
        feature.column.name: feature.codes
        for feature in table.features
        if feature.column.kind == "category" and not feature.column.has_order
    }
    keys = {n: without_gaps(k) for n, k in (categories | table.ignored_keys).items()}
    most_keys = len(table.labels) / _FEWEST_PERIODS
    for name in sorted(keys, key=lambda name: -int(keys[name].max())):
        if _FEWEST_KEYS_OF_A_PANEL <= keys[name].max() + 1 <= most_keys:
            yield name, keys[name]


def _period_of(table: Table, keys: Array) -> Feature | None:
    """Return a date or a year of which each key has at most one row, and most have one."""
    for feature in table.features:
        if not (isinstance(feature.column, Date) or _is_year(feature)):
            continue
        n_keys, n_periods = keys.max() + 1, feature.size
        # Pack each row's key and period into one integer, to count the distinct pairs.
        n_pairs = len(np.unique(keys * (n_periods + 1) + feature.codes))
        has_no_repeats = n_pairs == len(keys)
        if has_no_repeats and n_pairs >= _LEAST_FILLED * n_keys * n_periods:
            return feature
    return None


def _are_repeated_measures(table: Table, name: str, keys: Array) -> bool:
    """Whether the rows of one key are alike in most of the other features too."""
    others = [feature for feature in table.features if feature.column.name != name]
    if keys.max() + 1 < _FEWEST_KEYS_ALONE or not others:
        return False
    alike = sum(
        intraclass_correlation(feature.codes, keys, table.each_count) >= _ALIKE_FEATURES
        for feature in others
    )
    return alike > len(others) / 2
