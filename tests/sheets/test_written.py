"""A written table gives what its first fitting row says."""

import itertools
import re
from datetime import date, timedelta
from random import Random

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import assert_agrees, frame_of

import id3gen
from id3gen import intake, training
from id3gen.model import storage
from id3gen.options import Reading
from id3gen.sheets.contradictions import contradictions
from id3gen.sources import open_source
from id3gen.verify.probes import probe_rows
from id3gen.verify.sheet import check_sheet

APPLICANTS = (
    "age,region,owner,decision / <21,*,*,decline / 21-30,*,no,review"
    ' / 21-30,*,yes,approve / 31-69,"north, east",*,review / 31-69,south,*,approve'
    " / >=70,*,*,decline"
)


def compiled(data, method="table", **flags):
    """The model as it is saved, once it has been held to its sheet, and its notes."""
    data = frame_of(data) if isinstance(data, str) else data
    with intake.opened(data, {"method": method, **flags}) as opened:
        trained = training.train(opened)
    model = storage.loads(storage.dumps(trained.model), "the table")
    report = check_sheet(model, opened.reference, probe_rows(model))
    assert report.passed, str(report)
    return model, trained.notes


def answers(model, name, cells):
    return [model.rule_for({name: cell}).label for cell in cells]


def one_column(*cells, **flags):
    """Row n answers with the nth letter."""
    rows = [(cell, chr(ord("a") + n)) for n, cell in enumerate(cells)]
    frame = frame_of("x,y").reindex(range(len(rows))).astype(object)
    frame[:] = rows
    return compiled(frame, **flags)


def day(number):
    return date(2024, 1, 1) + timedelta(number)


def ordered_cell(random, show):
    """A cell's text, and a plain function that says the same."""
    a, b = sorted(random.choices(range(-2, 6), k=2))
    low, high = show(a), show(b)
    return random.choice(
        [
            (f"<{low}", lambda x: x < a),
            (f"<= {low}", lambda x: x <= a),
            (f">{low}", lambda x: x > a),
            (f"≥{low}", lambda x: x >= a),
            (f"{low}", lambda x: x == a),
            (f"!= {low}", lambda x: x != a),
            (f"{low}-{high}", lambda x: a <= x <= b),
            (f"{low}..{high}", lambda x: a <= x <= b),
            (f"not {low} to {high}", lambda x: not a <= x <= b),
            (f"{low}, {high}", lambda x: x in (a, b)),
            (f"<{low}, >{high}", lambda x: x < a or x > b),
        ]
    )


def named_cell(random, values):
    some = random.sample(values, random.randint(1, len(values) - 1))
    if random.random() < 0.3:
        return f"not {', '.join(some)}", lambda x: x not in some
    return ", ".join(some), lambda x: x in some


KINDS = {
    "n": (lambda r: ordered_cell(r, str), [k / 2 for k in range(-5, 12)], float),
    "d": (lambda r: ordered_cell(r, day), range(-3, 7), day),
    "c": (lambda r: named_cell(r, ["NY", "CA", "TX"]), ["NY", "CA", "TX", "WA"], str),
    "b": (lambda r: named_cell(r, ["yes", "no"]), ["yes", "no"], str),
}


@given(st.integers(0, 10**6), st.integers(1, 9), st.sampled_from("ncb ndc db".split()))
def test_agrees_with_reading_the_rows_one_by_one(seed, size, names):
    random = Random(seed)
    rules = [
        [KINDS[n][0](random) if random.random() < 0.7 else ("*", None) for n in names]
        for _ in range(size)
    ]
    frame = frame_of(",".join([*names, "y"]))
    for place, rule in enumerate(rules):
        frame.loc[place] = [*(text for text, _ in rule), random.choice("pqr")]
    model, notes = compiled(frame, label="y", number=["n"] * ("n" in names))
    winners = set()
    for values in itertools.product(*([*KINDS[name][1], None] for name in names)):
        fitting = (
            place
            for place, rule in enumerate(rules)
            if all(not f or (x is not None and f(x)) for (_, f), x in zip(rule, values))
        )
        first = next(fitting, None)
        row = {n: x if x is None else KINDS[n][2](x) for n, x in zip(names, values)}
        found = model.rule_for(row)
        expected = (None, 0) if first is None else (frame.y[first], first + 2)
        assert (found.label, found.source_row) == expected, row
        winners.add(found.source_row)
    dead = {int(n) for n in re.findall(r"Row (\d+) can never apply", " ".join(notes))}
    # Beside these inputs, only a boolean that is neither can reach a row.
    assert not dead & winners
    assert "b" in names or dead == set(range(2, size + 2)) - winners


@pytest.mark.parametrize("target", ["python", "sql", "rules", "javascript"])
def test_reaches_other_targets(target):
    assert_agrees(compiled(APPLICANTS)[0], target)


@pytest.mark.parametrize(
    "cell, inside, outside",
    [
        ("≤18", [18], [18.5]),
        ("＞＝１８", [18], [17.9]),
        ("18–25", [18, 25], [17.9, 25.1]),
        ("18～25岁", [18, 25], [26]),
        ("60岁以上", [60], [59]),
        ("-10--5", [-10, -5], [0]),
        ("18..<26", [18, 25.9], [26]),
        ("[18, 26)", [18, 25.9], [26]),
        ("(18..26]", [26], [18]),
        (">=18 and <26", [18], [26]),
        (">=18, <26", [18], [17, 26]),
        ("18 <= x < 26", [18], [17, 26]),
        ("between 1 and 5", [1, 5], [6]),
        ("<1 or >5", [0, 6], [1, 5]),
        ("65+", [65], [64]),
        ("65 or older", [65], [64]),
        ("not exceeding £5,000", [5000], [5001]),
        ("under 18", [17], [18]),
        ("Above $25,000", [25001], [25000]),
        ("AB12", ["AB12"], ["13"]),
        ("10万-50万", [100_000], [50]),
        ("1-3,7-9", [2, 8], [5]),
        ("$1,000-$4,999.99", [1000, "$2,500"], [5, 5000]),
        ("$1,000,000 - $4,999,999", [1e6], [5]),
        ("<1,000", [999], [1000]),
        ("2.5", [2.5, "2.50"], [2]),
        ("1,2,3", [2, "3", 1.0], [123]),
        ("01234, 02000", ["01234", "1234"], ["234"]),
        ("NY，CA", ["NY", "CA"], ["TX", None]),
        ("NY or CA", ["NY", "CA"], ["TX"]),
        ("EU / UK", ["EU", "UK"], ["US"]),
        ("all except US", ["UK"], ["US", None]),
        ("不是北京", ["上海"], ["北京"]),
        ("[NY, CA]", ["NY", "CA"], ["TX"]),
        ("TX and FL", ["TX", "FL"], ["NY"]),
        ("north\nsouth", ["north", "south"], ["east"]),
        ("Yes/No", ["yes", False], [None]),
        ("Fri-Mon", ["Fri", "Sunday", "Mon"], ["Tue"]),
        ("January to March", ["February"], ["April"]),
        ("(blank)", [None], ["p"]),
        ("null", [None], ["p"]),
        ("< 18 or blank", [17, None], [18]),
        ("]1..5[", [2], [1, 5]),
        ("über 2 bis 5 kg", [5], [2]),
        ("1000(不含)-2000(含)", [2000], [1000]),
        ('< date("2024-03-01")', ["2024-02-29"], ["2024-03-01"]),
        ("非洲", ["非洲"], ["欧洲"]),
        ("not in (NY, CA)", ["TX"], ["NY", "CA", None]),
        ("not in (1, 5)", [3, 0, 6], [1, 5]),
        ("not in [1, 5]", [3, 0, 6], [1, 5]),
        ("not(1.5, 5)", [3, 0], [1.5, 5]),
        ("not in [1, 5)", [0, 5], [1, 3]),
        ("not in (2024-01-01, 2024-01-05)", ["2024-01-03"], ["2024-01-01"]),
        ("<>NY and <>CA", ["TX"], ["NY", "CA"]),
        ('"Paris, TX", "any"', ["Paris, TX", "any"], ["Paris"]),
        ("TRUE", [True, "yes", 1], [False, None]),
        ("1", [1, True], [0, 2]),
        ("?", [None, ""], ["p"]),
        ("not ?", ["p"], [None]),
        ("before 2024-03-01", [date(2024, 2, 29)], ["2024-03-01"]),
        ("2024-01-01 - 2024-03-31", ["2024-03-31 23:00"], ["2024-04-01"]),
        ("01/02/2024..31/03/2024", ["2024-02-01", "15/02/2024"], ["2024-01-31"]),
        ("2024-01-01..9999-12-31", ["9999-12-31"], ["2023-12-31", None]),
        (">= Jan 5, 2024", ["2024-01-05"], ["2024-01-04"]),
    ],
)
def test_forms_of_a_cell(cell, inside, outside):
    expected = ["a"] * len(inside) + ["b"] * len(outside)
    assert answers(one_column(cell, "*")[0], "x", inside + outside) == expected


@pytest.mark.parametrize(
    "cell",
    [
        "-",
        "—",
        "any",
        "ANY",
        "＊",
        "otherwise",
        "--",
        "(any)",
        "Any value",
        "don't care",
    ],
)
def test_other_words_for_anything(cell):
    assert answers(one_column("<5", cell)[0], "x", [1, 9, None]) == [*"abb"]


@pytest.mark.parametrize(
    "last", ["Otherwise,", ",", "其他,其他", "其他地区,*", "default,*"]
)
def test_a_last_row_without_conditions_takes_the_rest(last):
    model, notes = compiled(f"tier,age,y / gold,<25,a / {last},b")
    assert model.predict_one({"tier": "new", "age": 70}) == "b"
    assert "Row 3 fits every input." in notes


def test_words_that_fit_anything_only_in_their_kind_of_column():
    assert answers(one_column("No", "Either")[0], "x", ["no", "yes"]) == [*"ab"]
    assert answers(one_column("<5", "Any amount")[0], "x", [1, 9]) == [*"ab"]
    with pytest.raises(id3gen.Id3genError, match="'Both' is no condition"):
        one_column("web", "Both")


def test_category_takes_doubtful_cells_as_values():
    model, _ = one_column("other", "Not Started", "A/B", "*", category="x")
    assert answers(model, "x", ["other", "Not Started", "A/B", "Done"]) == [*"abcd"]


@pytest.mark.parametrize("cell", ["非金卡", "non-金卡"])
def test_a_prefix_negates_a_value_of_its_column(cell):
    model, _ = one_column(cell, "金卡")
    assert answers(model, "x", ["银卡", "金卡"]) == [*"ab"]


def test_a_row_is_not_cut_by_a_limit_that_only_other_rows_have():
    table = "age,pay,y / 18-64,<18,half / 18-64,>=18,none / 60+,<25,full"
    assert compiled(table)[0].n_leaves == 3


def test_a_name_is_not_split_at_the_comma_of_an_amount():
    names = ["Expense < $1,000", "Expense $1,000-10,500"]
    model, _ = one_column(*names, "100,200", category="x")
    assert answers(model, "x", [*names, "200", "000"]) == ["a", "b", "c", None]


def test_flags_settle_what_is_ambiguous():
    assert answers(one_column("<1,5", decimal=",")[0], "x", [1.4, 5]) == ["a", None]
    model, _ = one_column("<01/02/2024", date_order="mdy")
    assert answers(model, "x", ["2024-01-01", "2024-01-02"]) == ["a", None]
    model, _ = one_column("<=30", "31-40", category="x")
    assert answers(model, "x", ["31-40", "old"]) == ["b", None]


@pytest.mark.parametrize(
    "cells, message",
    [
        (["<5", "", ">9"], "row 3, column 'x': the cell is blank"),
        (["<18", "adult"], "row 3.*'adult' is not a number"),
        (["<18", "65plus"], "row 3.*'65plus'"),
        (["<<18"], "row 2.*not a number"),
        (["25-18"], "ends before it starts"),
        ([date(2024, 1, 5), ">20"], "row 2.*1..5"),
        (["5-Jan", "Oct-20"], "row 2.*1..5"),
        (["10-50k"], "in full"),
        (["<50M"], "in full"),
        (["0 t/m 3", "4 t/m 11"], "not a number.*--category"),
        (["Até R$ 412", "De R$ 413 até R$ 666"], "not a number.*--category"),
        (["até 5 kg", "até 10 kg"], "not a number.*--category"),
        (["Denver", "Washington, DC"], "one name, or a list"),
        (["0–20", "20–"], "row 3.*not a number"),
        (["<$5", ">€5"], "another unit"),
        (["<10%", 0.5], "row 3.*no % sign"),
        (["<1,5"], "decimal=','"),
        (["100,200"], "ambiguous"),
        (["<01/02/2024"], "date_order='dmy'"),
        (["<2024-02-30"], "does not exist"),
        (["<2024-02-03 12:30"], "has a time"),
        (["09:00-17:00"], "--category"),
        (["A*"], "in quotes"),
        (["high school or less"], "in quotes"),
        (["Not Started", "Started"], "a value or a negation"),
        (["agree", "not sure"], "a value or a negation"),
        (["other", "gold"], "Write \\* for those"),
        (["non-US"], "!= US"),
        (["starts with AB"], "no condition"),
        (["All regions"], "no condition"),
        (["Trinidad and Tobago"], "may be a list"),
        (["> due"], "no expression"),
        (["NY, not CA"], "its own row"),
    ],
)
def test_a_cell_that_cannot_be_read_is_named(cells, message):
    with pytest.raises(id3gen.Id3genError, match=message):
        one_column(*cells)


@pytest.mark.parametrize(
    "results, flags, expected",
    [
        (["TRUE", "false"], {}, [True, False]),
        (["yes", "no"], {}, ["yes", "no"]),
        (["Accept", "accept"], {}, ["Accept", "accept"]),
        (["n/a", "5%"], {}, ["n/a", "5%"]),
        (["1.1", "1.10"], {}, ["1.1", "1.10"]),
        (["007", "12"], {}, ["007", "12"]),
        (["1", "3"], {}, [1, 3]),
        (["1", "3"], {"number": "y"}, [1.0, 3.0]),
        (["4.99", "0"], {}, [4.99, 0.0]),
        (['"$1,200"', "$5"], {}, [1200.0, 5.0]),
        (["1.5", "2"], {"category": "y"}, ["1.5", "2"]),
    ],
)
def test_results(results, flags, expected):
    model, _ = compiled("x,y / <5,{} / *,{}".format(*results), **flags)
    assert repr(answers(model, "x", [1, 9])) == repr(expected)


def test_reports_gaps_and_values_between_bands():
    model, notes = compiled(APPLICANTS)
    assert notes == (
        (
            "A value between two bands, such as age = 30.5, fits neither. If there can be"
            " such values, close the bands, as in 18..<26."
        ),
        "In 'region', a value that no row names may get no answer.",
        "A missing value fits only *, so some inputs with one get no answer.",
    )
    with pytest.raises(id3gen.Id3genError, match="no answer"):
        model.predict_one({"age": 30.5, "region": "south", "owner": "yes"})


def test_reports_dead_rows_and_overlaps_but_not_a_default_row():
    assert one_column("<10", "5-20", "12-15", "*")[1] == (
        (
            "Row 4 can never apply: earlier rows take all of its inputs, as row 3 does when"
            " x = 12."
        ),
        "Rows 2 and 3 overlap with different results, as when x = 5. Row 2 wins.",
    )


def test_an_exception_to_a_later_row_is_no_overlap_but_a_gap_is_named():
    assert one_column("<5", "<10", ">20")[1][0] == (
        "A gap: no row fits when 10 <= x <= 20, so there is no answer."
    )


GAP = (
    "service,zone,kg,price / standard,mainland,0-30,5 / standard,islands,0-30,20"
    " / express,mainland,0-30,11 / *,*,>30,95"
)


def test_gaps_are_regions_within_the_written_range():
    def gaps(table):
        return [note for note in compiled(table)[1] if re.match("A gap|Beyond", note)]

    beyond = "Beyond the written ranges, kg < 0 may get no answer."
    assert gaps(GAP + " / express,islands,0-30,40") == [beyond]
    assert gaps(GAP) == [
        (
            "A gap: no row fits when service = express and zone = islands and"
            " 0 <= kg <= 30, so there is no answer."
        ),
        beyond,
    ]


@pytest.mark.parametrize(
    "percent, inputs",
    [("points", [4.35, "4.35%", 95]), ("fraction", [0.0435, 0, 0.95])],
)
def test_percent_says_what_scale_the_inputs_have(percent, inputs):
    model, _ = one_column("<=4.35%", ">4.35%", percent=percent)
    assert answers(model, "x", inputs) == [*"aab"]
    assert_agrees(model, "python")


def test_percent_is_asked_for_only_where_it_applies():
    with pytest.raises(id3gen.Id3genError, match="(?s)percent='points'.*'fraction'"):
        one_column("<=60%", ">60%")
    with pytest.raises(id3gen.Id3genError, match="--percent does not apply"):
        one_column("<=0.6", ">0.6", percent="points")


@pytest.mark.parametrize("cell", ["#DIV/0!", "#N/A", "about 3.50", "free"])
def test_one_odd_price_does_not_turn_the_others_into_texts(cell):
    with pytest.raises(id3gen.Id3genError, match=f"row 3, column 'y': '{cell}'"):
        compiled(f"n,y / <5,4.99 / <9,{cell} / *,2.50")


def test_rules_echo_how_unusual_cells_were_read():
    model, _ = compiled("age,region,y / 65+,All regions,a / <18,north,b")
    text = id3gen.compile(model, "rules")
    assert "* Row 2: '65+' is read as age >= 65." in text
    assert "* Row 2: 'All regions' is read as any value." in text
    assert "'<18'" not in text


def test_the_page_shows_gaps_and_overlaps():
    page = id3gen.compile(one_column("<10", "5-20", ">30")[0], "html")
    assert "<li>Rows 2 and 3 overlap" in page and "<li>A gap: no row fits" in page


def test_a_sheet_as_people_lay_it_out(tmp_path):
    book = openpyxl.Workbook()
    for row in [
        ["Shipping prices"],
        [],
        ["Rule", "zone", "kg", "express", "price", "Notes"],
        [1, "home", "<=2", False, 4.5, "letters"],
        [2, None, "*", "*", 9],
        [],
        [3, "*", 5, True, 20.25, "the flat box"],
    ]:
        book.active.append(row)
    book.active.merge_cells("B4:B5")
    book.save(tmp_path / "prices.xlsx")
    model, notes = compiled(tmp_path / "prices.xlsx")
    inputs = [("home", 1, False), ("home", 5, True), ("abroad", 5, True)]
    rules = [model.rule_for(dict(zip(["zone", "kg", "express"], r))) for r in inputs]
    assert [(r.label, r.source_row) for r in rules] == [(4.5, 4), (9, 5), (20.25, 7)]
    assert any("Left out 'Rule', 'Notes'" in note for note in notes)


def test_row_numbers_count_a_files_blank_lines(save):
    model, _ = compiled(save("x,y / <1,a / <2,b /  / <3,c / *,d"))
    assert [model.rule_for({"x": x}).source_row for x in range(4)] == [2, 3, 5, 6]


def test_a_hundred_rows_by_twelve_columns():
    random = Random(0)
    bands = ["<10", "10..<20", "20..<30", ">=30"]
    rows = [
        [random.choice(bands if n % 2 else "pqrst") for n in range(3)]
        + [random.choice([bands[n % 4] if n % 2 else "p", "*"]) for n in range(3, 12)]
        + [str(row)]
        for row in range(100)
    ]
    table = " / ".join(map(",".join, [list("abcdefghijkly"), *rows]))
    model, _ = compiled(table, label="y")
    inside = dict(zip(bands, (5, 15, 25, 35))) | {"*": None}
    for number, row in enumerate(rows, start=2):
        cells = {name: inside.get(c, c) for name, c in zip("abcdefghijkl", row)}
        assert 2 <= model.rule_for(cells).source_row <= number


@pytest.mark.parametrize("cell", ["{0}0-{0}9", "<={0}5", '"k{0}, {0}5"'])
def test_a_long_list_keeps_its_rows(cell):
    rows = (f"{cell.format(n)},r{n % 7}" for n in range(1, 400))
    model, _ = compiled(" / ".join(["x,y", *rows, "*,other"]))
    found = [model.rule_for({"x": n * 10 + 5}).source_row for n in range(1, 401)]
    assert found == list(range(2, 402))


def test_knock_out_rules_stay_one_branch_each():
    names = [f"c{n}" for n in range(60)]
    rows = [[">5" if n // 2 == row else "*" for n in range(60)] for row in range(30)]
    model, _ = compiled(" / ".join(",".join([*row, "y"]) for row in [names, *rows]))
    assert id3gen.compile(model, "sql", dialect="duckdb").count("-- row") == 30


def test_a_search_that_stops_early_says_so():
    random, names = Random(1), [f"c{n}" for n in range(40)]
    rows = [
        [random.choice(["<5", ">=5"]) if name in some else "*" for name in names]
        for some in (random.sample(names, 3) for _ in range(400))
    ]
    table = " / ".join(",".join([*row, "y"]) for row in [names, *rows])
    assert "stopped early" in id3gen.train(frame_of(table)).notes[-1]


def test_contradicting_examples_are_named():
    def notes(table):
        with open_source(frame_of(table), Reading()) as source:
            return contradictions(source, "ab", "y")

    table = "a,b,y / p,u,yes / p,v,no / q,u,no / q,v,no"
    assert notes(table) == []
    sample = "".join(f" / p{n},u{n},yes" for n in range(60))
    assert notes(table + sample + " / p,v,yes") == []
    assert notes(table + " / p,u,yes" * 5 + " / p,v,yes") == []
    assert notes(table + " / p,v,yes") == [
        (
            "Rows 3 and 6 contradict each other: their inputs are the same, but 'y' is"
            " 'no' and 'yes'."
        )
    ]


def test_cases_keep_the_decimals_of_the_sheet():
    model, _ = compiled("n,price / <5,3.50 / *,7.00")
    assert id3gen.compile(model, "cases").split() == ["n,price", "4,3.50", "5,7.00"]
