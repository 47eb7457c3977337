"""A file as people save it gives the clean file's tree, or a message that names the cause."""

import datetime
import gzip
import io
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from support import CHURN, LOAN

import id3gen
from id3gen.options import Reading
from id3gen.sources import open_source

CLEAN = """\
city,price,share,y
Besançon,1250.5,5,low
Besançon,980,15,low
Besançon,12400,15,high
Besançon,-20.25,45,odd
Orléans,1250.5,5,high
Orléans,12400,45,high
Orléans,980,15,high
"""
ROWS = [line.split(",") for line in CLEAN.splitlines()]


def joined(delimiter=",", price=str, share=str, rows=ROWS):
    body = [[city, price(p), share(s), y] for city, p, s, y in rows[1:]]
    return "".join(delimiter.join(row) + "\n" for row in [rows[0], *body])


def german(number):
    return f"{float(number):,.2f}".translate(str.maketrans(",.", ".,"))


def accounting(number):
    return f'"${float(number):,.2f}"' if float(number) > 0 else f"(${-float(number)})"


def each_line(change):
    return "".join(change(n, line) + "\n" for n, line in enumerate(CLEAN.splitlines()))


FORMS = {
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no final line end": CLEAN.strip(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 with tabs": joined("\t").encode("utf-16"),
    "cp1252": CLEAN.encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode()),
    "semicolons": joined(";"),
    "bars": joined("|"),
    "comma and space": joined(", "),
    "quotes after a space": each_line(lambda n, s: '"' + s.replace(",", '", "') + '"'),
    "all quoted": each_line(lambda n, s: '"' + s.replace(",", '","') + '"'),
    "single quotes": each_line(lambda n, s: "'" + s.replace(",", "','") + "'"),
    "single quotes on text": each_line(lambda n, s: "'" + s.replace(",", "', ", 1)),
    "single spaces": joined(" "),
    "aligned with spaces": "".join("{:10}{:>8}{:>6} {}\n".format(*r) for r in ROWS),
    "aligned, with one tab": "".join("{:10}{:>8}{:>6}\t{}\n".format(*r) for r in ROWS),
    "aligned, with decimal commas": joined("   ", lambda p: f"{float(p):.2f}").replace(
        ".", ","
    ),
    "padded between tabs": joined("   \t"),
    "spaces and quotes": each_line(lambda n, s: '"' + s.replace(",", '" "') + '"'),
    "units row": CLEAN.replace("y\n", "y\n,EUR,%,\n", 1),
    "units in brackets": CLEAN.replace("y\n", "y\n[-],[k],[pct],[-]\n", 1),
    "types and units": CLEAN.replace("y\n", "y\ntext,float,int,text\n,EUR,%,\n", 1),
    "Orange's header": CLEAN.replace("y\n", "y\nd,c,continuous,d\n,,,class\n", 1),
    "sep line": "sep=;\n" + joined(";"),
    "decimal commas": joined(";", lambda p: p.replace(".", ",")),
    "thousands points": joined(";", german),
    "thousands spaces": joined(";", lambda p: german(p).replace(".", "\u00a0") + " €"),
    "thousands commas": joined(",", lambda p: f'"{float(p):,}"'),
    "currency and brackets": joined(",", accounting),
    "percent": joined(share=lambda s: s + "%"),
    "minus sign": CLEAN.replace("-", "−"),
    "title": "Sales report\n\n" + CLEAN,
    "title with separators": "Sales report,,,\n,,,\n" + CLEAN,
    "export details": "Exported,2024-01-05\nBy,the shop,north\n\n" + CLEAN,
    "empty rows": CLEAN.replace("odd\n", "odd\n\n,,,\n   \n") + ",,,\n\n",
    "empty columns": each_line(lambda n, s: f",{s.replace(',', ',,', 1)},,"),
    "delimiter ends the rows": each_line(lambda n, s: s + "," * bool(n)),
    "delimiter ends the header": each_line(lambda n, s: s + "," * (not n)),
    "unnamed index": each_line(lambda n, s: f"{n or ''},{s}"),
    "row names from R": each_line(lambda n, s: f"{n},{s}" if n else s),
    "total row": CLEAN + "Total,29240.75,145,\n",
    "total row with a count": CLEAN + "Total,29240.75,145,7\n",
    "rule line": CLEAN.replace("y\n", "y\n----,-----,-----,---\n", 1),
    "psql's footer": CLEAN + "(7 rows)\n",
    "code fence": f"```csv\n{CLEAN}```\n",
    "Markdown": "# Sales, by shop\n\n"
    + each_line(
        lambda n, s: f"| {s.replace(',', ' | ')} |" + "\n|:-|--:|--|--|" * (not n)
    )
    .replace("price", "**price**")
    .replace("odd", "`odd`")
    + "\nPrices are net, in euros.\n",
    "comment": "# exported, by me, on monday\n" + CLEAN,
    "names of groups": "Place,Money,,Result\n" + CLEAN,
    "remarks beside a row": each_line(
        lambda n, s: s + (",,mean,2.5,kg" if n == 3 else ",,,,")
    ).replace("mean,2.5,kg", "see,the,note"),
    "full-width commas": joined("，"),
    "units": joined(price=lambda p: p + " kg"),
    "currency codes": joined(price=lambda p: "EUR " + p),
    "pounds in cp1252": joined(price=lambda p: "£" + p).encode("cp1252"),
    "header twice": CLEAN.replace("odd\n", "odd\n" + CLEAN.partition("\n")[0] + "\n"),
    "spaces around names": CLEAN.replace("price", " price "),
    "a spelling or two": CLEAN.replace("Orléans,980", "ORLE\u0301ANS ,980")
    .replace("5,low", "5,Low", 1)
    .replace("Low", "low "),
}


def drawn(data, **flags):
    return id3gen.compile(id3gen.train(data, **flags), "tree")


@pytest.mark.parametrize("form", FORMS)
def test_text_forms(save, form):
    content = FORMS[form]
    path = save(content if isinstance(content, bytes) else content.encode(), "form.csv")
    clean = save(CLEAN)
    assert drawn(path) == drawn(clean)
    if form not in ("header twice", "rule line", "total row with a count"):
        tree = id3gen.train(path)
        assert tree.evaluate(path).accuracy == tree.evaluate(clean).accuracy == 1


@pytest.mark.parametrize(
    "encoding, words",
    [
        ("cp949", "서울 부산 승인 거절"),
        ("cp932", "東京 大阪 はい いいえ"),
        ("big5", "臺北 高雄 新竹 桃園"),
        ("cp1250", "Łódź Kraków Gdańsk Poznań"),
        ("cp1250", "Plzeň Budějovice žena muž"),
        ("cp1251", "Москва Казань да нет"),
        ("cp1252", "München Köln Straße"),
        ("cp1252", "£small £large"),
        ("cp1253", "Αθήνα Πάτρα ναι όχι"),
        ("cp1254", "İstanbul Eskişehir Muğla hayır"),
        ("cp1254", "güneşli yağmurlu"),
        ("cp1252", "Reykjavík Hafnarfjörður Ísafjörður"),
    ],
)
def test_code_pages(save, encoding, words):
    rows = "".join(f"Month-to-month,{n},{w}\n" for n, w in enumerate(words.split() * 9))
    path = save(f"contract,months,label\n{rows}".encode(encoding))
    assert set(id3gen.train(path).classes) == set(words.split())


@pytest.mark.parametrize("shift", [-2, -1, 0])
def test_utf8_whose_first_wide_character_straddles_a_block(save, shift):
    start = "c,y\n" + "plain,a\n" * 32_000
    text = start + "p" * (2**18 + shift - len(start) - 1) + ",是\n"
    assert set(id3gen.train(save(text.encode())).classes) == {"a", "是"}


def test_utf8_needs_no_detector():
    job = f"import id3gen, sys; id3gen.train({str(LOAN)!r}); print(*sys.modules)"
    assert (
        "chardet" not in subprocess.check_output([sys.executable, "-c", job]).decode()
    )


def rows_of(path, expected=(), **flags):
    with open_source(path, Reading(**flags), expected) as source:
        [batch] = source.batches(range(len(source.names)))
    columns = [[cells.text_at(n) for n in range(batch.rows)] for cells in batch.columns]
    return [",".join(row) for row in [source.names, *zip(*columns)]]


def test_aligned_cells_may_hold_several_words(save):
    text = "home town  size  y / New York   1     no lenses / Paris      22    soft"
    assert rows_of(save(text)) == [
        "home town,size,y",
        "New York,1,no lenses",
        "Paris,22,soft",
    ]


@pytest.mark.parametrize(
    "text",
    [
        "home town / New York / Los Angeles",
        "c,y / '90s,a / 5',b / it's,c",
        "c,y / 'so',a / p,b / q,c",
        "legs,y / none,snake / 2,bird / 4,dog / 6,ant",
        "age,income,y / <18,*,reject / 20,10,accept / 30,20,refer",
        "c,x / p,n/k / z,1 / q,1",
        "size,fee,y / m,3,a / 1,4,b / 2,5,c",
        "size,fee,y / s,free,a / 1,4,a / 2,5,c",
    ],
)
def test_data_that_looks_like_layout_is_kept(save, text):
    lines = text.split(" / ")
    assert rows_of(save(text), lines[0].split(",")[:1]) == lines
    if "," in text and "free" not in text:
        assert rows_of(save(text)) == lines


def test_a_lone_column_keeps_its_spaces(save):
    for text in ("c /  p /  q", "c,k /  p,1 /  q,2"):
        with open_source(save(text), Reading(), ["c"]) as source:
            assert not source.is_padded
        assert rows_of(save(text), ["c"])[1].startswith(" p")


def test_a_second_line_of_names_is_skipped_with_a_note(save):
    rows = "".join(f" / {n % 7},{n % 3},{'ab'[n % 7 > 3]}" for n in range(20))
    tree = id3gen.train(save("q1,q2,q3 / Your age,Your pets,Verdict" + rows))
    assert tree.classes == ("a", "b")
    assert "Skipped line 2 ('Your age, Your pets, Verdict')" in tree.notes[0]


def test_a_url_is_no_file_and_its_password_is_not_shown():
    for url in ("postgresql://me:secret@host/db", Path("mysql://me:secret@host/db")):
        with pytest.raises(id3gen.Id3genError, match="me:[*]{3}@host") as caught:
            id3gen.train(url)
        assert "secret" not in str(caught.value)


def test_gbk(save):
    assert drawn(save(LOAN.read_text("utf-8").encode("gbk"))) == drawn(LOAN)


@pytest.mark.parametrize("words", ["是 否", "男 女", "青绿 乌黑 浅白", "高 中 低"])
def test_a_few_chinese_words_among_much_ascii(save, words):
    text = "colour,size,label\n" + "".join(f"{w},12,{w}\n" for w in words.split() * 40)
    assert set(id3gen.train(save(text.encode("gbk"))).classes) == set(words.split())


def test_the_encoding_is_found_however_late_it_shows(save):
    text = "c,y\n" + "plain,a\n" * 100_000 + "crème brûlée,b\n"
    for encoding in ("utf-8", "cp1252"):
        tree = id3gen.train(save(text.encode(encoding)), method="classic")
        assert tree.predict_one({"c": "crème brûlée"}) == "b"


def test_a_late_quote_after_a_space(save):
    text = "x, c, y\n" + "1, p, a\n" * 300 + '1, "p, r", b\n'
    assert list(id3gen.train(save(text), method="classic").columns[0].spellings) == [
        "p",
        "p, r",
    ]


def test_standard_input(cli):
    assert (
        cli("compile", "-", given=CHURN.read_bytes()).stdout
        == cli("compile", CHURN).stdout
    )


def test_overrides(save):
    path = save("é:a / è:b".encode("mac-roman").replace(b" / ", b"\n"))
    tree = id3gen.train(path, encoding="mac-roman", delimiter=":", header=False)
    assert (tree.label, tree.predict_one({"column1": "è"})) == ("column2", "b")
    assert (
        id3gen.train(save("2019,2020,y / 5,2,a / 3,4,b"), header=True).columns[0].name
        == "2019"
    )


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(content := io.BytesIO())
    return content.getvalue()


TYPED = [
    ROWS[0],
    *([city, float(price), int(share), y] for city, price, share, y in ROWS[1:]),
]
DATED = [
    [datetime.date(2024, 1, 5) if n else "day", *row] for n, row in enumerate(TYPED)
]


@pytest.mark.parametrize(
    "sheets",
    [
        {"data": TYPED},
        {"data": ROWS},
        {"data": DATED},
        {"data": [TYPED[0], [None, "EUR", "%"], *TYPED[1:]]},
        {"data": [*TYPED, ["Total", "=SUM(B2:B8)"]]},
        {
            "data": [
                [],
                [None, "Report"],
                [],
                *([None, *row] for row in TYPED),
                [],
                [None, "end"],
            ]
        },
        {"notes": [["Read me"]], "data": TYPED, "more": [["a", "b"], [1, 2]]},
    ],
    ids=[
        "typed",
        "numbers as text",
        "dates",
        "units",
        "unworked total",
        "title and offset",
        "other sheets",
    ],
)
def test_workbooks(save, sheets):
    assert drawn(save(workbook(**sheets), "book.xlsx")) == drawn(save(CLEAN))


def test_a_cell_merged_down_a_column_belongs_to_each_row(save):
    book = openpyxl.load_workbook(io.BytesIO(workbook(data=TYPED)))
    for cells in ("A2:A5", "A6:A8"):
        book.active.merge_cells(cells)
    book.save(content := io.BytesIO())
    assert drawn(save(content.getvalue(), "book.xlsx")) == drawn(save(CLEAN))


@pytest.mark.parametrize("stored", [b"<v/>", b"<v>0</v>"])
def test_formulas_with_no_stored_values(save, stored):
    rows = [["a", "twice", "y"], [1, "=A2*2", "p"], [2, "=A3*2", "q"]]
    with (
        zipfile.ZipFile(io.BytesIO(workbook(notes=[["Read me"]], data=rows))) as book,
        zipfile.ZipFile(path := save(b"", "book.xlsx"), "w") as copy,
    ):
        for part in book.namelist():
            copy.writestr(part, re.sub(rb"<v ?/>|<v></v>", stored, book.read(part)))
    with pytest.raises(id3gen.Id3genError, match="row 2, column 'twice': the formula"):
        id3gen.train(path)
    assert id3gen.train(path, ignore="twice").n_leaves == 2


def test_percentages_on_another_scale_are_refused(save):
    text = save("x,y / 10%,a / 80%,b")
    book = save(workbook(data=[["x", "y"], [0.1, "a"], [0.8, "b"]]), "book.xlsx")
    for one, other in ((text, book), (book, text)):
        with pytest.raises(id3gen.Id3genError, match="percentages"):
            id3gen.train(one).predict(other)


@pytest.mark.parametrize(
    "convert", [lambda s: pd.qcut(s, 3), lambda s: pd.to_timedelta(s // 20, "D")]
)
def test_pandas_objects_are_read_as_their_rows_will_be(convert):
    frame = pd.read_csv(CHURN)[["months", "churn"]]
    frame = frame.assign(months=convert(frame.months), churn=frame.months > 19)
    tree = id3gen.train(frame)
    assert list(tree.predict(frame)) == [
        tree.predict_one(row) for _, row in frame.iterrows()
    ]
    assert tree.n_leaves > 1


@pytest.mark.parametrize("kind", [">f8", "float16", "longdouble"])
def test_numbers_that_arrow_holds_differently(kind):
    frame = pd.DataFrame({"x": range(9), "y": list("aaaabbbbb")})
    assert drawn(frame.astype({"x": kind})) == drawn(frame)


def test_a_choice_of_sheets_is_the_users(cli, save):
    path = save(workbook(small=[["a", "b"], ["p", "q"]], sales=TYPED), "book.xlsx")
    assert "--sheet" in cli("compile", path, status=2).stderr
    assert (
        "Did you mean 'sales'"
        in cli("compile", path, "--sheet", "sale", status=2).stderr
    )
    assert drawn(path, sheet="sales") == drawn(save(CLEAN))


@pytest.mark.parametrize(
    "convert",
    [
        lambda frame: frame,
        lambda frame: frame.astype(object),
        lambda frame: frame.convert_dtypes(),
        lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
        lambda frame: frame.astype(
            {"contract": "category", "churn": "category", "months": "uint8"}
        ),
        lambda frame: frame.assign(months=frame.months.astype(pd.SparseDtype(int))),
        lambda frame: frame.set_index("customer_id"),
        lambda frame: frame.sample(frac=1, random_state=0),
    ],
)
def test_frames_and_parquet(tmp_path, convert):
    frame = convert(pd.read_csv(CHURN))
    assert drawn(frame) == drawn(CHURN)
    if not isinstance(frame.months.dtype, pd.SparseDtype):
        frame.to_parquet(tmp_path / "rows.parquet", row_group_size=100)
        assert drawn(tmp_path / "rows.parquet") == drawn(CHURN)


def test_a_decimal_mark_that_could_be_either(save):
    with pytest.raises(
        id3gen.Id3genError, match="line 2, column 'x'.*'1,250'.*--decimal"
    ):
        id3gen.train(path := save("x;y / 1,250;a / 3,750;b"))
    assert "x: <= 2.5 " in drawn(path, decimal=",")
    assert "x: <= 2500 " in drawn(path, decimal=".")
    with pytest.raises(id3gen.Id3genError, match="--decimal"):
        id3gen.train(save("x\ty / 950\ta / 1.500\tb"))
    with pytest.raises(id3gen.Id3genError, match="--decimal"):
        id3gen.train(save("x;y / 1,5;a / 3,5;b")).predict(
            save("x,k / 1.125,p", "new.csv")
        )
    assert "x: <= 2500 " in drawn(save("x;z;y / 1.250;0,5;a / 3.750;0,5;b"))


@pytest.mark.parametrize(
    "content, message",
    [
        (b"", "is empty"),
        (b"\n \n", "is empty"),
        (b"a,y\n", "no data rows"),
        (b"a,y\n\n,\n", "no data rows"),
        (b"y\na\nb\n", "at least one other column"),
        (
            b"a,b,y\n1,2,p\n\n1,2\n3,4,q\n",
            "line 4 has 2 cells and the header has 3, so column 3",
        ),
        (b'a,b,y\n1,"two\nlines",p\n1,2,3,4\n', "line 4 has 4 cells"),
        (b'a,y\n1,p\n2,"q\n3,r\n', "line 3, column 2: a quote opens"),
        (b'a,y\n"1,p\n2,q\n', "line 2, column 1: a quote opens"),
        (b"a,b,a\n1,2,p\n", "line 1: columns 1 and 3 are both called 'a'"),
        (b"39, State-gov, no\n50, Private, no\n38, Private, yes\n", "--no-header"),
        (b"young\tmyope\tsoft\nyoung\thyper\tsoft\nold\tmyope\thard\n", "--no-header"),
        (b"% weather\n@relation w\n@attribute a {x}\n@data\nz\n", "ARFF: Data value z"),
        (b"$FL2@(#) SPSS DATA FILE", "an SPSS file"),
        (b'{"a": 1, "y": 2}\n{"a": 1, "y"\n', "line 2, character 14 is not JSON"),
        (b"a  b  y\n1  2  p\n3  4  q\n5  6  p\n7     q\n", "line 5 has 2 cells"),
        (b"[[1, 2], [3, 4]]", "JSON with no object"),
        (b"PK\x03\x04 broken", "as a workbook"),
        (b"\x1f\x8b broken", "Cannot read"),
        (b"PAR1\x15 broken", "as Parquet"),
        (bytes(range(256)) * 4, "not text"),
        (b"a,y\n" + b"x" * 200_000 + b",p\n", "limit of 131,072"),
        (b",".join(b"c%d" % n for n in range(20_001)) + b"\n", "limit is 20,000"),
        (
            b"a,y\n" + b"".join(b"p,k%d\n" % n for n in range(1_001)) * 3,
            "limit is 1,000 classes",
        ),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_bad_files_get_one_message_and_leave_the_output_alone(
    cli, save, content, message
):
    kept = save("kept", "out.py")
    result = cli("compile", save(content), "-o", kept, status=2)
    assert message in result.stderr and result.stderr.count("\n") == 1
    assert kept.read_text() == "kept\n"
