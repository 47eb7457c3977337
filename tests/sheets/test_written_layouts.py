"""Tables as people keep them are told from examples, and read as they are meant."""

import re
from dataclasses import replace
from random import Random

import openpyxl
import pytest
from support import frame_of

import id3gen
from id3gen import intake, training
from id3gen.verify.sheet import check_sheet


def kind_of(table, **flags):
    try:
        method = id3gen.train(frame_of(table), **flags).method
    except id3gen.Id3genError as error:
        assert re.search("--method|--missing", str(error))
        return "asks" if "--method" in str(error) else "examples"
    return "written" if method == "table" else "examples"


def with_one_star(cells):
    return " / ".join(["a,b,y", "7,*,no", *(f"{cells(n)},yes" for n in range(30))])


def log_of(size):
    pick = Random(0).choice
    rows = (
        f"{pick(['any', 'tcp'])},{pick(['any', 'lan'])},{n * n * 37},{pick('ny')}"
        for n in range(size)
    )
    return " / ".join(["proto,src,bytes,alert", *rows])


TEXTBOOK = (
    "age,income,student,buys / <=30,high,no,no / 31...40,high,no,yes / >40,medium,no,yes"
    " / >40,low,yes,no / <=30,low,yes,yes / <=30,medium,no,no / 31...40,low,yes,yes"
)
CODES = "".join(f" / k{n},{n % 7}" for n in range(1200))
KINDS = {
    "bands": ("score,grade / <60,F / 60-69,D / >=70,C", "written"),
    "a dash": ("who,n,y / firm,>=100,a / firm,<100,b / home,-,c", "written"),
    "one Any": ("tier,price / gold,8 / Any,12", "written"),
    "a late star": (f"code,y{CODES} / *,0", "written"),
    "any twice": ("a,b,y / any,p,no / q,any,yes", "written"),
    "bands that overlap": ("a,b,c,y / p,u,<5,no / q,u,<9,yes / q,v,<5,no", "written"),
    "prices": ("a,b,kg,y / p,u,<5,4 / q,u,>=5,9 / q,v,<5,7", "written"),
    "codes": (with_one_star(lambda n: f"{100 + n},q{n % 3}"), "written"),
    "a default": (
        with_one_star(lambda n: f"p{n % 2},q{n % 3}") + " / *,*,no",
        "written",
    ),
    "textbook": (TEXTBOOK, "examples"),
    "ratings": ("stars,x,y / *,p,no / **,q,yes", "examples"),
    "footnotes": ("x,footnote,y / p,*,no / q,,yes", "examples"),
    "a star for a gap": (with_one_star(lambda n: f"p{n % 2},q{n % 3}"), "examples"),
    "measurements": (with_one_star(lambda n: f"p{n},{n}.5"), "examples"),
    "a log": (log_of(90), "examples"),
    "weather": (
        "min_t,max_t,rain / 3,14,no / 5,12,yes / 4,19,no / 9,17,no",
        "examples",
    ),
    "one any": ("likes,b,y / any,p,no / tea,q,yes", "asks"),
    "a last other": ("tier,y / gold,a / other,b", "asks"),
    "thresholds": ("income,rate / 0,0 / 10000,0.2 / 40000,0.5", "asks"),
    "even steps": ("score,grade / 90,A / 80,B / 70,C / 60,D", "asks"),
    "days": ("day,open / Mon-Fri,yes / Sat,no", "asks"),
    "odd steps": ("score,grade / 93,A / 90,A- / 87,B+ / 83,B", "asks"),
    "weights": ("kg,price / 1,3.2 / 2,4.1 / 5,5.5 / 10,8", "asks"),
    "sorted houses": (
        "size,price / 1100,199 / 1400,245 / 1425,319 / 1550,240",
        "examples",
    ),
    "signs the wrong way round": ("score,grade / =>90,A / =>80,B / =<79,C", "written"),
    "every combination": (
        "a,b,n,y"
        + "".join(
            f" / {a},{b},{n},{a}" for a in "pq" for b in "uv" for n in ("<5", ">=5")
        ),
        "written",
    ),
    "bands in order": (
        "a,b,n,y / p,u,<5,no / p,u,>=5,yes / p,v,<5,yes / q,v,<5,no",
        "asks",
    ),
    "textbook bands that overlap": (
        TEXTBOOK.replace("31...40", ">30") + " / >40,high,no,no / >30,low,no,yes",
        "examples",
    ),
    "a list": ("size,b,c,y / L or XL,p,u,no / M,p,u,yes / S,q,v,yes", "asks"),
    "the rest": ("land,plan,vat / DE,a,19 / Other,a,0 / DE,b,7", "asks"),
    "numbered levels": ("a,b,y / 1. <=Good,p,1.5 / 2. >=Very Good,q,2.5", "examples"),
    "counts": ("age,ill,Freq / <30,no,9 / <30,yes,95 / >=30,no,7", "examples"),
    "marks": ("name,a,b,y / Al,70,65,72 / Bo,55,60,58 / Cy,90,88,91", "examples"),
    "bands across": ("zone,<5,>=5 / A,1,2 / B,3,4", "asks"),
}


@pytest.mark.parametrize("name", KINDS)
def test_rules_are_told_from_examples(name):
    table, expected = KINDS[name]
    assert kind_of(table) == expected


@pytest.mark.parametrize("method", ["classic", "pruned"])
def test_a_number_for_a_column_of_bands_gets_no_fallback(method):
    table = TEXTBOOK + TEXTBOOK[TEXTBOOK.index(" / ") :] * 9
    tree = id3gen.train(frame_of(table), method=method, first="age")
    row = {"age": "<=30", "income": "low", "student": "yes"}
    assert tree.predict_one(row) == tree.predict_one(row | {"age": None}) == "yes"
    with pytest.raises(id3gen.Id3genError, match="not the number 35"):
        tree.predict_one(row | {"age": 35})
    with pytest.raises(id3gen.Id3genError, match="index 0.*not the number 35"):
        tree.predict(frame_of("age,income,student / 35,low,yes"))
    if method == "classic":  # No route has an answer to give.
        assert tree.answer(tree.read_row(row | {"age": 35})) is None


def test_verify_starts_with_the_sheet():
    tree = id3gen.train(frame_of("n,y / <5,a / *,b"))
    assert re.match(r"the sheet +ok", str(id3gen.verify(tree, "rules")))


@pytest.mark.parametrize(
    "keys, width",
    [
        (lambda n: [f"2023-{10_000 + n}"], 2),
        (lambda n: [f"team{n // 2}", ("2009-2010", "2012-2013")[n % 2]], 10),
        (lambda n: ['"Barber, Ms"', "*"] if n == 9 else [f"guest{n}", "a"], 2),
    ],
)
def test_serials_seasons_and_names_mark_no_rules(save, keys, width):
    random = Random(0)
    lines = [",".join(f"x{n}" for n in range(len(keys(0)) + width))]
    for n in range(200):
        numbers = (str(random.randrange(1000) / 10) for _ in range(width))
        lines.append(",".join([*keys(n), *numbers]))
    with intake.opened(save("\n".join(lines)), {}) as table:
        assert table.sheet is None


def test_names_with_a_comma_mark_no_rules():
    assert kind_of('city,y / "Salem, OR",a / "Bend, OR",b / Reno,c') == "examples"
    with pytest.raises(id3gen.Id3genError, match="--method table"):
        id3gen.train(frame_of('team,y / "Sales, Legal",a / Audit,b / Research,c'))


def test_a_star_that_is_named_missing_marks_no_rules():
    assert kind_of("a,y / p,no / *,yes / q,yes", missing="*") == "examples"


def test_rules_past_the_limit_are_refused_and_not_learned(save):
    with pytest.raises(id3gen.Id3genError, match="limit of 10,000"):
        id3gen.train(save("a,x,y" + "".join(f" / k{n},*,a" for n in range(10_300))))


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
        {},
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
        {},
        [({"score": 85}, "B")],
    ),
    "pair last": (
        "grade,min,max / A,90,100 / B,80,89 / F,0,79",
        {},
        [({"value": 85}, "B")],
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
        ("age,band,y / <18,a,p / >=18,b,q", {}, "--label band --label y, or only"),
        ("age,y,z / <18,a,p / >=18,b,q", {"label": "y"}, "--ignore z"),
        ("tier,n,y / a,<5,p / b,5-9,q / c,>9,r", {}, "--label tier --label y, or only"),
        ("min_a,min_b,y / 1,2,p / 2,5,q / 4,9,r / *,*,s", {}, "strictest rows first"),
        ("points,y / 0+,a / 100+,b / 500+,c", {}, "Row 3 can never apply.*rows first"),
        ("a,y / *,r / p,s / q,t", {}, "strictest rows first"),
        ("van,tot,y / 0,10,a / 11,50,b / 51,99,c", {}, "min_kg and max_kg"),
        ("n,y / fino a 9,a / da 10 a 50,b / oltre 50,c", {}, "not a number"),
        ("age,y / 6歳未満,0 / 6歳以上12歳未満,5 / 12歳以上,9", {}, "not a number"),
        ("term,y / under 6 months,a / 6 months - 2 years,b", {}, "another unit"),
        ("odds,x,y,z / a,lo,lo,mid / b,lo,mid,hi / c,mid,hi,hi", {}, "--layout grid"),
        (
            "size,x,y,z / S,4,9,19 / M,6,12,24 / L,9,17,34",
            {},
            "--layout grid.*--label z",
        ),
        ("origin,EU,US / EU,5,15 / US,15,5", {}, "--layout grid"),
        ("pay,tax / <5,0 / >=5,10% of pay", {}, "an expression"),
        (",low,high / rare,ok,watch / often,watch,act", {}, "--layout grid"),
        ("time,y / 00:00-07:00,a / 07:00-23:00,b", {}, "row 2.*is not a number"),
        ("a,n,y / p,<5,a / ,>7,b / *,*,c", {}, "--blank any"),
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
