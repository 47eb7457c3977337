"""Written rules are told from examples, and a table that may be either is asked about."""

import re
import shlex
from random import Random

import pytest
from sheets.rate_cards import changed_card
from support import EXAMPLES, frame_of

import id3gen
from id3gen import intake
from id3gen.questions import Question


def kind_of(table, **flags):
    try:
        method = id3gen.train(frame_of(table), **flags).method
    except Question:
        return "asks"
    except id3gen.Id3genError as error:  # A sample's star among numbers.
        assert "--missing" in str(error)
        return "examples"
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
    "prices": ("a,kg,y / p,<5,4 / p,>=5,9 / q,<5,7", "written"),
    "codes": (with_one_star(lambda n: f"{8 + n},q{n % 3}"), "written"),
    "a default": (
        with_one_star(lambda n: f"p{n % 2},q{n % 3}") + " / *,*,no",
        "written",
    ),
    "textbook": (TEXTBOOK, "examples"),
    "ratings": ("stars,x,y / *,p,no / **,q,yes", "examples"),
    "footnotes": ("x,footnote,y / p,*,no / q,,yes / p,,no / q,,no", "examples"),
    "a star for a gap": (with_one_star(lambda n: f"p{n % 2},q{n % 3}"), "examples"),
    "measurements": (with_one_star(lambda n: f"p{n},{n * 7 % 31}.5"), "examples"),
    "a log": (log_of(90), "examples"),
    "named ends": ("min_t,max_t,y / 3,14,no / 5,12,yes / 4,19,no / 9,17,no", "asks"),
    "a comparison beside blanks": (
        "id,prio,land,sum,desk / a,1,DE,>=900,x / b,2,DE,<900,y / c,3,FR,,z",
        "asks",
    ),
    "a list beside others": (
        'team,a,b,y / "Sales, Marketing",p,u,no / Legal,p,v,yes / Legal,q,u,no',
        "asks",
    ),
    "an outline": ("zone,kg,y / A,1,2.5 / ,4,3.5 / ,9,5 / B,1,4 / ,4,6 / ,9,8", "asks"),
    "an experiment": (
        "a,b,y"
        + "".join(f" / p{n % 6},q{n // 6},{1 / (n + 7):.7f}" for n in range(36)),
        "examples",
    ),
    "a last row like a hit policy": (
        "a,port,y / -,S,0 / -,S,1 / -,S,0 / p,C,1",
        "examples",
    ),
    "a count that steps": ("count,off / 1,0.0 / 10,0.05 / 50,0.1", "asks"),
    "many classes": ("country,zone / DE,eu / FR,eu / US,am / JP,as", "written"),
    "one any": ("likes,b,y / any,p,no / tea,q,yes / tea,p,yes", "asks"),
    "a last other": ("tier,y / gold,a / other,b", "asks"),
    "thresholds": ("income,rate / 0,0 / 10000,0.2 / 40000,0.5", "asks"),
    "even steps": ("score,grade / 90,A / 80,B / 70,C / 60,D", "asks"),
    "days": ("day,open / Mon-Fri,yes / Sat,no", "asks"),
    "two examples": ("x,y / 1,a / 9,b", "examples"),
    "two grades": ("x,y / 0,fail / 50,pass", "asks"),
    "two limits": ("limit,y / 500,clerk / 9000,head", "asks"),
    "odd steps": ("score,grade / 93,A / 90,A- / 87,B+ / 83,B", "asks"),
    "weights": ("kg,price / 1,3.2 / 2,4.1 / 5,5.5 / 10,8", "asks"),
    "houses": (
        "size,rooms,price / 1100,3,199 / 1400,2,245 / 1425,4,319 / 1550,2,240 / 1600,5,312",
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
        "a,b,n,y / p,u,<5,no / p,u,>=5,yes / p,v,<5,yes / q,v,<5,no / q,u,>=5,no",
        "asks",
    ),
    "textbook bands that overlap": (
        TEXTBOOK.replace("31...40", ">30") + " / >40,high,no,no / >30,low,no,yes",
        "examples",
    ),
    "a list": ("size,b,c,y / L or XL,p,u,no / M,p,u,yes / S,q,v,yes", "asks"),
    "the rest": ("land,plan,vat / DE,a,19 / Other,a,0 / DE,b,7", "asks"),
    "numbered levels": ("a,b,y / 1. <=Good,p,no / 2. >=Very Good,q,yes", "examples"),
    "counts": ("age,ill,Freq / <30,no,9 / <30,yes,95 / >=30,no,7", "examples"),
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
        assert table.reference is None


def test_a_name_with_a_comma_can_be_kept_whole():
    table = frame_of('city,fee / "Salem, OR",1.5 / "Bend, OR",2.5 / Reno,3.5')
    with pytest.raises(Question, match="the cell 'Salem, OR'"):
        id3gen.train(table)
    tree = id3gen.train(table, method="table", category="city")
    assert tree.predict_one({"city": "Bend, OR"}) == 2.5


def test_a_star_that_is_named_missing_marks_no_rules():
    assert kind_of("a,y / p,no / *,yes / q,yes", missing="*") == "examples"


def test_rules_past_the_limit_are_refused_and_not_learned(save):
    with pytest.raises(id3gen.Id3genError, match="limit of 10,000"):
        id3gen.train(save("a,x,y" + "".join(f" / k{n},*,a" for n in range(10_300))))


def owners_flags(card, question):
    """The flags of the one reading that says what the card means."""
    limits = card.header[card.n_groupings : -2 if card.remarks else -1]
    result = card.header[card.n_groupings + len(limits)]
    for meaning, flags in question.choices:
        labels = set(flags.get("label", [result])) - {card.remarks}
        is_exact = not set(limits).isdisjoint(flags.get("category", ()))
        is_misread = flags.get("layout", card.layout) != card.layout or is_exact
        is_first_wins = flags.get("method") == "table" and "first row" in meaning
        has_other_limits = not set(flags.get("number", ())) <= set(limits)
        is_wrong = is_misread or set(flags.get("ignore", ())) - {card.remarks}
        is_wrong = is_wrong or is_first_wins or has_other_limits
        if labels == {result} and flags.get("method") != "pruned" and not is_wrong:
            return flags
    raise AssertionError(f"No reading fits.\n{card.text()}\n{question}")


@pytest.mark.parametrize("first_seed", range(0, 150, 50))
def test_no_change_to_a_card_gives_other_answers_or_a_learned_tree(save, first_seed):
    for seed in range(first_seed, first_seed + 50):
        card = changed_card(seed)
        path = save(card.text().encode())
        try:
            tree = id3gen.train(path)
        except Question as question:
            tree = id3gen.train(path, **owners_flags(card, question))
        assert tree.method == "table", card.text()

        groupings = card.header[: card.n_groupings]
        (name,) = (c.name for c in tree.columns if c.name not in groupings)
        for group, value, expected in card.probes:
            answer = tree.rule_for({**dict(zip(groupings, group)), name: value}).label
            answer = answer[0] if isinstance(answer, tuple) else answer
            shown = f"{answer:.2f}" if isinstance(answer, float) else answer
            assert shown == expected, (seed, group, value)


HAN = (
    "RID,age,income,student,credit,buys / 1,<=30,high,no,fair,no / 2,<=30,high,no,good,no"
    " / 3,31...40,high,no,fair,yes / 4,>40,medium,no,fair,yes / 5,>40,low,yes,fair,yes"
    " / 6,>40,low,yes,good,no / 7,31...40,low,yes,good,yes / 8,<=30,medium,no,fair,no"
    " / 9,<=30,low,yes,fair,yes / 10,>40,medium,yes,fair,yes / 11,<=30,medium,yes,good,yes"
    " / 12,31...40,medium,no,good,yes / 13,31...40,high,yes,fair,yes"
    " / 14,>40,medium,no,good,no"
)
TAN = (
    "Tid,refund,status,income,cheat / 1,Yes,Single,125K,No / 2,No,Married,100K,No"
    " / 3,No,Single,70K,No / 4,Yes,Married,120K,No / 5,No,Divorced,95K,Yes"
    " / 6,No,Married,60K,No / 7,Yes,Divorced,220K,No / 8,No,Single,85K,Yes"
    " / 9,No,Married,75K,No / 10,No,Single,90K,Yes"
)
WEATHER = (
    "outlook,temperature,humidity,windy,play / sunny,85,85,no,no / sunny,80,90,yes,no"
    " / overcast,83,86,no,yes / rainy,70,96,no,yes / rainy,68,80,no,yes / rainy,65,70,yes,no"
    " / overcast,64,65,yes,yes / sunny,72,95,no,no / sunny,69,70,no,yes / rainy,75,80,no,yes"
    " / sunny,75,70,yes,yes / overcast,72,90,yes,yes / overcast,81,75,no,yes"
    " / rainy,71,91,yes,no"
)
XOR = "a,b,y / 0,0,0 / 0,1,1 / 1,0,1 / 1,1,0"


@pytest.mark.parametrize("table", [HAN, TAN, WEATHER, XOR], ids=lambda t: t[:7])
@pytest.mark.parametrize("is_numbered", [True, False])
def test_the_textbooks_tables_need_no_flag(table, is_numbered):
    frame = frame_of(table.replace("K,", "000,"))
    if not is_numbered:
        frame = frame.drop(columns=["RID", "Tid"], errors="ignore")
    assert id3gen.train(frame).method == "classic"


@pytest.mark.parametrize("name", ["play-tennis", "loan", "watermelon"])
def test_nor_do_those_among_the_examples(name):
    assert id3gen.train(EXAMPLES / f"{name}.csv").method == "classic"


ROUTES = "from,mode,fee / CN,sea,1.8 / CN,air,6.5 / VN,sea,2.2"


def test_a_list_of_prices_invents_none():
    tree = id3gen.train(frame_of(ROUTES))
    assert tree.predict_one({"from": "VN", "mode": "sea"}) == 2.2
    for route in [("VN", "air"), ("IN", "sea")]:
        with pytest.raises(id3gen.Id3genError, match="no answer"):
            tree.predict_one(dict(zip(["from", "mode"], route)))


@pytest.mark.parametrize("table", [ROUTES, "kg,price / 1,3.2 / 3,4.1 / 7,5.5"])
def test_a_flag_for_learning_settles_a_doubt(table):
    assert kind_of(table, max_leaves=2) == "examples"


def test_the_stop_shows_whole_commands_that_work(cli, save):
    table = "vuosi,tulo,vero / 2023,9500,0.3 / 2022,0,0.1 / 2023,0,0.15 / 2022,9000,0.2"
    save(table, "my rates.csv")
    stop = cli("train", "my rates.csv", "-o", "m.json", status=2).stderr
    commands = re.findall(r"(?m)^  id3gen (.*)$", stop)
    assert commands[0] == "train 'my rates.csv' -o m.json --layout from"
    assert commands[-1].endswith("--method pruned")
    for command in reversed(commands):
        cli(*shlex.split(command))
    assert id3gen.load("m.json").predict_one({"vuosi": 2022, "tulo": 5000}) == 0.1
