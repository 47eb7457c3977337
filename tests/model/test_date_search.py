from hypothesis import given
from hypothesis import strategies as st
from models import COLUMNS, NEW_YEAR, showcase_models

from id3gen.model.column import Interval
from id3gen.model.date_formats import MONTHS, WEEKDAYS
from id3gen.model.date_search import dates_for
from id3gen.verify.probes import probe_rows

BY_NAME = {column.name: column for column in COLUMNS}
SPAN = "days from last login to today"


def windows(start, longest):
    return st.builds(
        lambda low, size: Interval(start + low, start + low + size),
        st.integers(-20, 20),
        st.integers(1, longest),
    )


def passes(tests, days):
    def value(column):
        given = tuple(days[name] for name in column.sources)
        return column.read(given) if given else days[column.name]

    return all(value(BY_NAME[name]) in test for name, test in tests.items())


@given(
    st.fixed_dictionaries(
        {
            "last login": windows(NEW_YEAR, 9),
            "today": windows(NEW_YEAR, 9),
            SPAN: windows(0.5, 30),
            "month of last login": st.frozensets(
                st.sampled_from(MONTHS[::11]), min_size=1
            ),
        }
    )
)
def test_finds_dates_exactly_when_some_exist(tests):
    every = [NEW_YEAR + day for day in range(-20, 30)]
    exist = any(
        passes(tests, {"last login": a, "today": b}) for a in every for b in every
    )
    found = dates_for(list(COLUMNS), tests)
    assert (found is not None) == exist
    assert found is None or passes(tests, found)


def test_a_part_of_a_date_is_missing_only_with_the_date():
    columns, monday = list(COLUMNS), frozenset(WEEKDAYS[:1])
    assert dates_for(columns, {"weekday of signup": None})["signup"] is None
    assert dates_for(columns, {"weekday of signup": monday, "signup": None}) is None
    found = dates_for(columns, {SPAN: None, "last login": Interval()})
    assert found["today"] is None and found["last login"] is not None


def test_probes_reach_both_sides_of_every_kind_of_column():
    for model in showcase_models():
        values = [model.read_row(row) for row in probe_rows(model)]
        for node in model.nodes:
            for test, _ in node.branches:
                assert any(row[node.column.name] in test for row in values)
