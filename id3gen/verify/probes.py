"""The tidy rows that `verify` tries, chosen so that any wrong test changes some answer.

A *box* is a region of the inputs, such as `age > 18 and plan = pro`. It maps each column
to a bit mask of its *atoms*, which are its categories or the ranges between its
thresholds. A *probe* is a box, with some values to try in one column while the other cells
stay inside the box. The `Sampler` turns probes into rows. A *form* is one way to write a
value in a cell: 1.0 has the forms `1.0`, `True` and `" 1.0 "`, among others.
A model's *parts* are its trees or lists of rules, and a *sum* adds up several.
"""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from id3gen.lower.boxes import Atoms, BoxIndex, by_label, leaf_boxes
from id3gen.lower.probing import ListProber, prober_of
from id3gen.lower.sampling import (
    SPREADSHEET_DIGITS,
    Probe,
    Row,
    Sampler,
    distinct,
    rounded,
)
from id3gen.lower.shorten import shorten
from id3gen.model.column import Column
from id3gen.model.model import Model
from id3gen.model.parts import Part

_MOST_EDGE_ROWS = 50_000
# How a cell is read does not depend on the test, so a few probes try its every form.
_PROBES_WITH_EVERY_FORM = 600
# Each row runs through half of a list, so a longer one has only so many rules' edges tried.
_MOST_RULES_WITH_EDGES = 1_000
# Each row runs through every part of a sum, so only its first parts get rows of their own.
_MOST_OWN_ROWS = 20_000
_MOST_OWN_ROWS_TIMES_PARTS = 2_000_000


def probe_rows(model: Model) -> list[Row]:
    """Return rows that reach each leaf, and try every kind of value at each test.

    Each part (a tree or a list of rules) gets rows of its own, until there are too many.
    The remaining parts of a sum share rows, each of which serves a probe of several parts.
    """
    sampler = Sampler(model)
    most_own_rows = min(_MOST_OWN_ROWS, _MOST_OWN_ROWS_TIMES_PARTS / len(model.parts))
    probes_by_column: Counter[str] = Counter()
    rows: list[Row] = []

    sharing_parts = []
    for part in model.parts:
        if len(rows) <= most_own_rows:
            rows += _rows_of_probes(sampler, _probes(sampler, part), probes_by_column)
        else:
            sharing_parts.append(part)
    quick = (prober_of(sampler, part).quick_probes() for part in sharing_parts)
    rows += sampler.packed(chain.from_iterable(quick))

    if model.shape == "tree":  # Rule lists and flat SQL repeat a test in each rule.
        rows += _capped_rows(sampler, _leaf_edges(sampler))
    return distinct(rows)


def short_rule_rows(model: Model) -> list[Row]:
    """Return rows at the limits of a tree's shortened rules, which differ from its leaves'."""
    sampler = Sampler(model)
    rules = [(rule.clauses, rule.label) for rule in shorten(model)]
    return distinct(_capped_rows(sampler, ListProber(sampler, rules).probes()))


def _probes(sampler: Sampler, part: Part) -> Iterator[Probe]:
    """Return a part's probes. In a long list, only every nth rule has its limits tried."""
    prober = prober_of(sampler, part)
    if isinstance(prober, ListProber):
        n_rules = len(part.nodes) - 1  # The last node is the default.
        stride = max(math.ceil(n_rules / _MOST_RULES_WITH_EDGES), 1)
        return prober.probes(every=stride)
    return prober.probes()


def _capped_rows(sampler: Sampler, probes: Iterable[Probe]) -> Iterator[Row]:
    return islice(chain.from_iterable(map(sampler.rows, probes)), _MOST_EDGE_ROWS)


def _rows_of_probes(
    sampler: Sampler, probes: Iterable[Probe], probes_by_column: Counter[str]
) -> Iterator[Row]:
    """Yield each probe's rows, and count the thorough ones in `probes_by_column`.

    The first `_PROBES_WITH_EVERY_FORM` probes of a column are thorough: each value is
    written in every form, and a threshold is joined by the values around it.
    """
    for probe in probes:
        name = probe.name  # This is the column that it varies, if any.
        if name is None or probes_by_column[name] >= _PROBES_WITH_EVERY_FORM:
            yield from sampler.rows(probe)
        else:
            probes_by_column[name] += 1
            widened = _with_values_around(sampler.atoms[name], probe)
            yield from sampler.rows(widened, every_form=True)


def _with_values_around(atoms: Atoms, probe: Probe) -> Probe:
    """Return the probe, with more values around its first value if that is a threshold."""
    first, thresholds = probe.values[0], atoms.edges
    if not (isinstance(first, float) and first in thresholds):
        return probe
    values = [*probe.values, *_around(atoms.column, first)]
    return probe._replace(values=list(dict.fromkeys(values)))


def _around(column: Column, threshold: float) -> list[float]:
    """Return values on both sides of a threshold, also for engines with fewer digits."""
    # The smallest step that a spreadsheet notices. A threshold of 0 gets a fixed one.
    step = abs(threshold) * 10.0 ** (1 - SPREADSHEET_DIGITS) or 1e-12
    values = [column.before(threshold), column.after(threshold), -math.inf, math.inf]
    values += map(rounded, (threshold - step, threshold + step, threshold))
    values += [threshold // 1, threshold // 1 + 1]  # The whole numbers on each side.
    # Adding zero turns -0.0 into 0.0.
    return [value + 0.0 for value in values if column.can_hold(value)]


def _leaf_edges(sampler: Sampler) -> Iterator[Probe]:
    """Yield a probe for each value just inside or outside a leaf's box, in each column.

    A wrong limit shows best where the neighbouring leaf has another answer. So the probe's
    box is narrowed to where such a leaf takes the value, if any does.
    """
    leaves = leaf_boxes(sampler.model, sampler.atoms, sampler.model.rules)
    index = BoxIndex([leaf.box for leaf in leaves], sampler.atoms)
    leaves_by_label = by_label(leaves)
    for box, label in leaves:
        # Sets of leaves are bit masks.
        with_other_labels = index.all & ~leaves_by_label[label]
        for name, mask in box.items():
            for atom_bit, value in sampler.edge_values(name, mask):
                box_at_value = box | {name: atom_bit}
                overlaps = index.carve(box_at_value, with_other_labels)
                narrowed = next((overlap for overlap, _ in overlaps), box)
                yield Probe(narrowed, name, [value])
