"""Tables as people lay them out are read as they are meant."""

from dataclasses import replace

import openpyxl
import pandas as pd
import pytest
from openpyxl.styles import Font
from support import frame_of

import id3gen
from id3gen import intake, training
from id3gen.verify.sheet import check_sheet

UP_TO = [({"value": v}, r) for v, r in [(10000, 0), (10001, 0.2), (40001, 0.5)]]
FROM = [({"spend": v}, r) for v, r in [(0, 9.5), (49.9, 9.5), (50, 5), (500, 0)]]
GRID = [({"kg": 5, "Zone": "Zone B"}, 6.9), ({"kg": 6, "Zone": "A"}, 9.9)]
LAYOUTS = {
    "up to": ("up_to,rate / 10000,0 / 40000,0.2 / ,0.5", {}, UP_TO),
    "and above": ("spend (and above),fee / 0,9.5 / 50,5 / 100,0", {}, FROM),
    "falling": ("min spend,fee / 100,0 / 50,5 / 0,9.5", {}, FROM),
    "asked": ("spend,fee / 0,9.5 / 50,5 / 100,0", {"layout": "from"}, FROM),
    "by zone": (
        "zone,max kg,y / A,2,a / A,9,b / B,5,c / B,7,d",
        {},
        [({"zone": "A", "kg": 6}, "b"), ({"zone": "B", "kg": 4}, "c")],
    ),
    "pair": (
        "zone,min_kg,max_kg,y / A,0,2,a / A,2,10,b / A,10,,c",
        {},
        [({"zone": "A", "kg": kg}, y) for kg, y in [(2, "a"), (3, "b"), (99, "c")]],
    ),
    "shared ends": (
        "year,from,to,y / 1,0,60,F / 1,60,100,A / 2,0,50,B",
        {"layout": "from"},
        [({"year": 1, "value": n}, y) for n, y in [(0, "F"), (60, "A"), (100, "A")]],
    ),
    "shared ends, falling": (
        "kg,y / 2-5,b / 0-2,a",
        {"layout": "up-to"},
        [({"kg": kg}, y) for kg, y in [(0, "a"), (2, "a"), (5, "b")]],
    ),
    "grid": ("kg,Zone A,Zone B / <=5,4.9,6.9 / >5,9.9,14.9", {}, GRID),
    "corner": (
        "zone \\ kg,<=5,>5 / A,1,2 / B,3,4",
        {"label": "fee"},
        [({"zone": "B", "kg": 5}, 3)],
    ),
    "across": ("score,<60,>=60 / grade,F,D", {}, [({"score": 60}, "D")]),
    "crosses": (
        "Conditions,Rule 1,Rule 2 / member,Y,N / Actions,, / thank,X, / invite,,X",
        {},
        [({"member": "N"}, {"thank": False, "invite": True})],
    ),
    "blank any": (
        "tier,n,y / gold,<5,a / ,>7,b",
        {"blank": "any"},
        [({"tier": "new", "n": 9}, "b")],
    ),
    "blank above": (
        "tier,n,y / gold,<5,a / ,>7,b / *,*,c",
        {"blank": "above"},
        [({"tier": "new", "n": 9}, "c"), ({"tier": "gold", "n": 9}, "b")],
    ),
    "marked": ("in:a,in:b,out:y / p,u,1 / p,,2", {}, [({"a": "p", "b": "v"}, 2)]),
    "results": (
        "tier,spend,discount,post / gold,>=100,10,free / *,*,0,paid",
        {"label": ["discount", "post"]},
        [({"tier": "gold", "spend": 100}, {"discount": 10, "post": "free"})],
    ),
    "labels": (
        "age,band,text / <18,a,young / >=18,b,",
        {"label": ["band", "text"]},
        [({"age": 20}, {"band": "b", "text": None})],
    ),
    "priority": ("Priority,n,y / 1,<5,a / 2,-,b", {}, [({"n": 1}, "a")]),
    "remarks": ("n,y / <5,a,the small ones / >=5,b,", {}, [({"n": 1}, "a")]),
    "groups": (
        "If,,Then, / tier,n,band,text / gold,<5,a,b / new,>9,c,d",
        {},
        [({"tier": "new", "n": 10}, {"band": "c", "text": "d"})],
    ),
    "result first": (
        "grade,score / A,90-100 / B,80-89 / F,<80",
        {"label": "grade"},
        [({"score": 85}, "B")],
    ),
    "pair last": (
        "grade,min,max / A,90,100 / B,80,89 / F,0,79",
        {"label": "grade"},
        [({"value": 85}, "B")],
    ),
    "unknown pair": (
        "kg van,kg tot,y / 11,50,b / 0,10,a / 51,en meer,c",
        {"layout": "from"},
        [({"kg": kg}, y) for kg, y in [(0, "a"), (50, "b"), (51, "c")]],
    ),
    "loosest first": (
        "points,y / 0+,a / 500+,c / 100+,b",
        {"layout": "from"},
        [({"points": n}, y) for n, y in [(99, "a"), (100, "b"), (900, "c")]],
    ),
    "dated limits": (
        (
            "valid from,min pay,y / 2022-01-01,0,a / 2022-01-01,900,b / 2023-01-01,0,c"
            " / 2023-01-01,950,d"
        ),
        {},
        [({"valid": "2023-06-01", "pay": 920}, "c")],
    ),
    "grid of brackets": (
        "kg,DE,FR / 1,4,5 / 3,6,8 / 7,9,12",
        {"layout": ["grid", "up-to"]},
        [({"kg": 2, "column": "FR"}, 8)],
    ),
    "grid of close prices": (
        "kg,A,B,C / 1-2,64.9,78.5,92 / 3-5,79.9,96.4,118 / 6-10,104.5,131,164",
        {"layout": "grid"},
        [({"kg": 4, "column": "A"}, 79.9)],
    ),
    "named brackets": (
        "tier,from,y / low,0,1 / mid,50,2 / top,90,4",
        {"label": ["tier", "y"]},
        [({"value": 60}, {"tier": "mid", "y": 2})],
    ),
    "falling pair": (
        "Note;von;bis / gut;100;81 / mittel;80;50 / schlecht;49;0",
        {"label": "Note"},
        [({"value": 80}, "mittel")],
    ),
    "a group of one row": (
        "kind,sold over,y / e,0,.25 / p,300,.1 / p,0,.07 / h,100,.15 / h,50,.12 / h,0,.1",
        {},
        [({"kind": "h", "sold": 99}, 0.12)],
    ),
    "counts across": (
        "pay,0 dependants,1 dependant / <200,5,0 / >=200,9,3",
        {"layout": "grid"},
        [({"pay": 300, "column": 1}, 3)],
    ),
    "a word for the top": ("kg bis,y / 2,a / 5,b / darüber,c", {}, [({"kg": 9}, "c")]),
    "signs in the header": (
        "n (>=),n (<),y / 5,9,b / 0,5,a",
        {},
        [({"n": n}, y) for n, y in [(4, "a"), (5, "b")]],
    ),
    "bands across": (
        "kg,up to 5 m,up to 10 m / <=2,1,2 / >2,3,4",
        {},
        [({"kg": 3, "column": 7}, 4)],
    ),
    "two inputs across": (
        ",low,,high, / pass,adult,child,adult,child / day,5,2,6,3 / week,25,12,31,15",
        {"layout": "grid"},
        [({"pass": "day", "group": "high", "column": "child"}, 3)],
    ),
    "rest of world": (
        'to,y / "BE, NL",4.5 / Rest of world,29',
        {"method": "table"},
        [({"to": "JP"}, 29)],
    ),
    "beside and between": (
        "n from,y,,, / 1,a,,Try it:,12 / 6,b,,, / n from,y,,, / 16,c,,,",
        {},
        [({"n": 1}, "a"), ({"n": 20}, "c")],
    ),
    "then over": ("kg,y / 5,a / 10,b / 20,c / >20,d", {}, [({"kg": 7}, "b")]),
    "units": ("service,days / 0-2 years,10 / 3+ years,15", {}, [({"service": 9}, 15)]),
    "dates": (
        "day,off / 2024-01-01 - 2024-06-30,5% / 2024-07-01 - 2024-12-31,10%",
        {},
        [({"day": "2024-07-01"}, 10)],
    ),
    "German": ("kg;Preis / bis 2,5;4,99 € / über 2,5;6 €", {}, [({"kg": 2.5}, 4.99)]),
    "French": ("âge,y / moins de 12 ans,a / 12 à 25 ans,b", {}, [({"âge": 12}, "b")]),
    "税率": (
        "级数,所得,税率 / 1,不超过300元的,3 / 2,超过300元至900元的部分,10",
        {},
        [({"所得": 301}, 10)],
    ),
    "sections": (
        ",,R1,R2 / If,age,<18,>=18 / Then,admit,,X / ,say,no,yes",
        {},
        [({"age": 20}, {"admit": True, "say": "yes"})],
    ),
    "comparisons with one for the rest": (
        "years,y / under 2,a / 2+,b / 5+,c",
        {"layout": "from"},
        [({"years": n}, y) for n, y in [(1, "a"), (2, "b"), (5, "c")]],
    ),
    "ranges in words": (
        "n,y / 1 but less than 5,a / de 5 à 9,b / 10 et +,c",
        {},
        [({"n": n}, y) for n, y in [(1, "a"), (5, "b"), (9, "b"), (10, "c")]],
    ),
    "at or below": ("pay at or below,y / 5,a / 9,b / 20,c", {}, [({"pay": 9}, "b")]),
    "all of a kind": (
        "land,city,y / US,NY,9 / US,All other cities,7 / FR,All cities,8",
        {"method": "table"},
        [({"land": "US", "city": "LA"}, 7), ({"land": "FR", "city": "NY"}, 8)],
    ),
    "footnote": ("n,y / <5,a / >=5,b / Note: staff are exempt,", {}, [({"n": 5}, "b")]),
    "以下": ("分数,等级 / 60分以下,丙 / 60-79分,乙", {}, [({"分数": 60}, "乙")]),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_layouts(save, name):
    table, flags, cases = LAYOUTS[name]
    tree = id3gen.train(save(table), **flags)
    assert [tree.predict_one(row) for row, _ in cases] == [y for _, y in cases]


@pytest.mark.parametrize(
    "table, flags, message",
    [
        ("age,band,y / <18,a,p / >=18,b,q", {}, r"label=\['band', 'y'\]"),
        ("age,y,z / <18,a,p / >=18,b,q", {"label": "y"}, r"ignore=\['z'\]"),
        ("tier,n,y / a,<5,p / b,5-9,q / c,>9,r", {}, r"label=\['tier', 'y'\]"),
        ("lp,a,b,y / 1,p,*,4 / 2,q,u,5 / 3,*,v,6", {}, r"ignore=\['lp'\]"),
        (
            "pay,tax due,tax rate pct / <5,0,1 / >=5,9,2",
            {},
            "may be among the conditions",
        ),
        ("n,full,part / <3,<=12,<=18 / >=3,<=15,<=23", {}, "'part' may be among"),
        ("day,from,y / a,00:00,p / a,08:00,q / b,00:00,p", {}, "the cell '00:00'"),
        ("a,b,y", {"method": "table"}, "needs rows"),
        ("a,b / p,* / q,-", {"layout": "grid"}, "needs rows"),
        ("grade,n / A,90-100 / B,80-89", {}, r"label=\['grade'\]"),
        ("zone,kg,days,y / A,<5,1-2,4 / A,>=5,2-3,6", {}, r"label=\['days', 'y'\]"),
        (
            "min,max,rate,min_fee,card / 0,9,.25,5,a / 0,9,.3,5,b / 10,,.2,5,a / 10,,.1,5,b",
            {},
            r"label=\['rate', 'min_fee'\]",
        ),
        (
            "tier,min,max,card,y / A,0,9,a,1 / A,0,9,b,2 / B,10,,a,3 / B,10,,b,4",
            {},
            r"label=\['tier', 'y'\]",
        ),
        (
            (
                "room,season,day,y / a,low,1-9,5 / a,high,10-19,7 / a,low,20-29,5"
                " / b,low,1-9,6 / b,high,10-19,8 / b,low,20-29,6"
            ),
            {},
            r"ignore=\['season'\]",
        ),
        ("years,y / under 2,a / 2+,b / 5+,c", {}, "layout='from'"),
        ("min,max,y / 5,9,b / 0,5,a", {}, "row 2.*where the range of row 3 ends"),
        ("min_a,min_b,y / 1,2,p / 2,5,q / 4,9,r / *,*,s", {}, "strictest rows first"),
        ("points,y / 0+,a / 100+,b / 500+,c", {}, "row 3.*can never apply"),
        ("a,y / *,r / p,s / q,t", {}, "strictest rows first"),
        ("van,tot,y / 0,10,a / 11,50,b / 51,99,c", {}, "runs from 'van' to 'tot'"),
        ("n,y / fino a 9,a / da 10 a 50,b / oltre 50,c", {}, "not a number"),
        (
            "age,y / 6歳未満,0 / 6歳以上12歳未満,5 / 12歳以上,9",
            {},
            "not a number",
        ),
        ("term,y / under 6 months,a / 6 months - 2 years,b", {}, "another unit"),
        ("odds,x,y,z / a,lo,lo,mid / b,lo,mid,hi / c,mid,hi,hi", {}, "layout='grid'"),
        (
            "size,x,y,z / S,4,9,19 / M,6,12,24 / L,9,17,34",
            {},
            "layout='grid'",
        ),
        ("origin,EU,US / EU,5,15 / US,15,5", {}, "layout='grid'"),
        ("pay,tax / <5,0 / >=5,10% of pay", {}, "an expression"),
        (",low,high / rare,ok,watch / often,watch,act", {}, "layout='grid'"),
        ("time,y / 00:00-07:00,a / 07:00-23:00,b", {}, "row 2.*is not a number"),
        ("a,n,y / p,<5,a / ,>7,b / *,*,c", {}, "blank='any'"),
        ("qty,y / <5,=qty*8 / *,3", {}, "row 2, column 'y'.*an expression"),
        ("Priority,n,y / 2,<5,a / 1,<9,b / 3,*,c", {}, "Sort them"),
        ("a,b,y / p,q,r / s,t,u", {"label": ["b", "y"]}, "--method table"),
        ("U,n,y / 1,<5,a / 2,<9,b", {}, "unique, but rows 2 and 3 overlap.*n = 4"),
        ("A,n,y / 1,<5,a / 2,<9,b", {}, "different results"),
        ("R,n,y / 1,<5,a / 2,<9,b", {}, "list of results"),
        ("RuleTable fees, / CONDITION,ACTION / x == $param,set()", {}, "Drools"),
    ],
)
def test_what_cannot_be_settled_is_named(save, table, flags, message):
    with pytest.raises(id3gen.Id3genError, match=message):
        id3gen.train(save(table), **flags)


def workbook(tmp_path, rows, *merges):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for merge in merges:
        book.active.merge_cells(merge)
    book.save(tmp_path / "rules.xlsx")
    return tmp_path / "rules.xlsx"


@pytest.mark.parametrize("form", ["workbook", "frame"])
def test_a_point_in_a_text_may_part_thousands_but_not_in_a_stored_number(
    tmp_path, form
):
    header, rows = ("Umsatz", "Preis"), [
        ("bis 10.000 €", 1.789),
        ("über 10.000 €", 1.659),
    ]
    if form == "workbook":
        data = workbook(tmp_path, [header, *rows])
    else:
        data = pd.DataFrame(rows, columns=header)
    with pytest.raises(id3gen.Id3genError, match="'bis 10.000 €' has a point"):
        id3gen.train(data)
    for mark, price in [(",", 1.789), (".", 1.659)]:
        assert id3gen.train(data, decimal=mark).predict_one({"Umsatz": 50}) == price


def test_a_point_is_asked_about_unless_its_own_column_shows_decimals(save):
    with pytest.raises(id3gen.Id3genError, match="decimal=','"):
        id3gen.train(save("x,y / <11.604,0.14 / >=11.604,0.42"))
    model = id3gen.train(save("x,y / <0.5,4.875% / <1.125,5.125% / *,6.125%"))
    assert model.predict_one({"x": 2}) == 6.125


def test_a_command_for_the_results_does_not_also_take_a_doubtful_cell_for_a_name(save):
    data = save("region,fee,days / North,8,2 / South,9,3 / EU except FR,15,5")
    with pytest.raises(id3gen.Id3genError, match="label=") as stop:
        id3gen.train(data, method="table")
    assert "category=['region']" not in str(stop.value)
    with pytest.raises(id3gen.Id3genError, match="'EU except FR' is no condition"):
        id3gen.train(data, ["fee", "days"], "table")


@pytest.mark.parametrize(
    "upper", ["10+", ">=10", "10(含)以上", "10(含)-20", "[10, 20)"]
)
def test_a_shared_end_that_only_the_later_row_claims_is_asked_about(upper):
    table = pd.DataFrame({"n": ["<5", "5-10", upper], "y": ["a", "b", "c"]})
    with pytest.raises(
        id3gen.Id3genError, match="starts where the range of row 3 ends"
    ):
        id3gen.train(table)
    for layout, expected in [("from", "c"), ("up-to", "b")]:
        assert id3gen.train(table, layout=layout).predict_one({"n": 10}) == expected


def test_cells_that_look_alike_and_are_read_apart_are_both_explained(save):
    table = "k,n,y / a,10以下,1 / a,10-20,2 / b,30以下,3 / b,35-40,4"
    rules = id3gen.compile(id3gen.train(save(table)), "rules")
    assert "'10以下' is read as n < 10." in rules
    assert "'30以下' is read as n <= 30." in rules


def test_a_header_of_two_rows_between_a_title_and_a_footnote(tmp_path):
    rows = [
        ["Parcel prices"],
        ["Zone", "Weight", None, "Price"],
        [None, "from", "to", None],
        ["home", 0, 2, 4.5],
        [None, 2.01, 10, 7.5],
        [],
        ["Prices are net."],
    ]
    path = workbook(tmp_path, rows, "A1:D1", "A2:A3", "B2:C2", "D2:D3", "A4:A5")
    rule = id3gen.train(path).rule_for({"Zone": "home", "Weight": 3})
    assert (rule.label, rule.source_row) == (7.5, 5)


def test_a_formula_of_an_input_is_refused(tmp_path):
    with pytest.raises(id3gen.Id3genError, match="row 2.*'=A2\\*8' is an expression"):
        id3gen.train(workbook(tmp_path, [["n", "y"], [1, "=A2*8"], ["*", 3]]))


@pytest.mark.parametrize("is_turned", [False, True])
def test_a_workbook_in_the_layout_of_dmn(tmp_path, is_turned):
    rows = [
        ["P", "age", "risk", "status"],
        [None, None, "low, high", "decline, accept"],
        [1, ">=18", None, "accept"],
        [2, "-", '"high"', "decline"],
    ]
    if is_turned:
        first, *rest = zip(*rows)
        rows = [*rest, first]
    tree = id3gen.train(workbook(tmp_path, [["Approval"], *rows]))
    found = [tree.predict_one({"age": 30, "risk": risk}) for risk in ("low", "high")]
    assert found == ["accept", "decline"]


def test_a_crosstab_of_dmn(tmp_path):
    rows = [
        ["fee", None, "tier", None],
        [None, None, "gold", "new"],
        ["size", "<10", 1, 2],
        [None, ">=10", 3, 4],
    ]
    tree = id3gen.train(workbook(tmp_path, rows, "A1:B2", "C1:D1", "A3:A4"))
    assert (tree.label, tree.predict_one({"size": 10, "tier": "gold"})) == ("fee", 3)


def test_a_model_that_departs_from_its_sheet_fails():
    with intake.opened(frame_of("n,y / <5,a / *,b"), {}) as opened:
        trained = training.train(opened)
    other = id3gen.train(frame_of("n,y / <=5,a / *,b"))
    report = check_sheet(
        replace(trained.model, parts=other.parts), opened.reference, []
    )
    assert "row 3 of the sheet gives 'b'" in str(report) and not report.passed


RULES = [["n", "y"], ["<5", 1.5], ["<5", 2.5], [">=5", 3.5]]


@pytest.mark.parametrize("how", ["hidden", "struck through"])
def test_a_rule_that_is_set_aside_stops_the_compiler(tmp_path, how):
    book = openpyxl.load_workbook(path := workbook(tmp_path, RULES))
    if how == "hidden":
        book.active.row_dimensions[2].hidden = True
    else:
        book.active["B2"].font = Font(strike=True)
    book.save(path)
    with pytest.raises(id3gen.Id3genError, match=f"row 2 is {how}"):
        id3gen.train(path)


def test_a_hidden_row_of_an_ods_file_stops_it_too(tmp_path):
    from odf.opendocument import load
    from odf.table import TableRow

    path = tmp_path / "rules.ods"
    pd.DataFrame(RULES[1:], columns=RULES[0]).to_excel(path, engine="odf", index=False)
    book = load(str(path))
    book.getElementsByType(TableRow)[1].setAttribute("visibility", "collapse")
    book.save(path)
    with pytest.raises(id3gen.Id3genError, match="row 2 is hidden"):
        id3gen.train(path)


def test_an_error_in_a_workbook_is_no_blank(tmp_path):
    rows = [["in:n", "out:a", "out:b"], ["<5", 1, 2], [">=5", "#DIV/0!", 3]]
    with pytest.raises(id3gen.Id3genError, match="row 3, column 'a': '#DIV/0!'"):
        id3gen.train(workbook(tmp_path, rows))


MARKDOWN = "| n | y | / |---|---| / | <5 | a | / "


def test_markdown_keeps_the_rules_after_a_blank_line(save):
    tree = id3gen.train(save(MARKDOWN + " / | >=5 | b | /  / Prices are | net | here."))
    assert tree.rule_for({"n": 7}).source_row == 5


@pytest.mark.parametrize(
    "rest, message",
    [
        ("| >=5 | b | kids |", "line 4 has 3 cells"),
        ("Adults: / | >=5 | b |", "line 5 starts a second table, or the rest"),
        (" / | m | z | / |---|---| / | * | c |", "line 5 starts a second table"),
        ("| ~~>=5~~ | ~~b~~ | / | * | c |", "row 4 is struck through"),
    ],
)
def test_markdown_loses_no_rule_in_silence(save, rest, message):
    with pytest.raises(id3gen.Id3genError, match=message):
        id3gen.train(save(MARKDOWN + rest))


def test_the_first_unknown_column_to_ignore_is_the_one_named(save):
    data = save("age,y / <18,a / >=18,b")
    with pytest.raises(id3gen.Id3genError, match="'first'"):
        id3gen.train(data, ignore=["first", *"pqrstuvw"])
