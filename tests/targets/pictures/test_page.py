"""The HTML page, in a real browser."""

import pickle
import re
import subprocess
from dataclasses import replace
from functools import cache
from itertools import pairwise

import pandas as pd
import pytest
from models import random_model, random_sum, showcase_models, showcase_shapes
from support import (
    CHURN,
    LOAN,
    ROOT,
    TENNIS,
    awkward_tree,
    chain,
    need_tool,
    noisy_frame,
    tree_of,
)

import id3gen
from id3gen.model.column import Interval, Profile
from id3gen.model.dates import date_of, hour_of
from id3gen.model.numbers import NumberFormat
from id3gen.model.objectives import Amounts
from id3gen.model.parts import Branch
from id3gen.targets.text.words import shown
from id3gen.verify.probes import probe_rows

RISKS = pd.DataFrame(
    [
        (plan, age, "bad" if place < bad else "good")
        for plan, age, bad in [
            ("basic", 20, 30),
            ("basic", 60, 12),
            ("pro", 20, 0),
            ("pro", 60, 0),
        ]
        for place in range(40)
    ],
    columns=["plan", "age", "risk"],
)


def saved(tree):
    """As a file holds it: without the rows, which the page would cross-validate."""
    return pickle.loads(pickle.dumps(tree))


@cache
def risks():
    """Rule 1: basic and young, 75% bad. Rule 2: basic and old, 30%. Rule 3: pro, none."""
    return saved(id3gen.train(RISKS, method="classic"))


@cache
def large():
    return saved(id3gen.train(noisy_frame(300), method="classic"))


@pytest.fixture
def show(page, tmp_path):
    def open_page(tree, on=page):
        html = tree if isinstance(tree, str) else id3gen.compile(tree, "html")
        (tmp_path / "tree.html").write_bytes(html.encode())
        on.goto((tmp_path / "tree.html").as_uri())

    return open_page


def listed(page):
    return [int(n) for n in page.locator("#groups tbody th:visible").all_inner_texts()]


def field(page, name):
    return page.locator("form").get_by_label(name, exact=True)


def test_opens_with_quality_and_the_groups_by_rate(page, show):
    show(risks())
    quality = page.inner_text("#quality")
    assert "training figures" in quality and "86.2%" in quality and "73.8%" in quality
    assert page.inner_text("#caught").split()[-4:] == ["bad", "71.4%", "good", "91.5%"]
    cells = page.locator("#groups tbody tr").first.locator(".figure")
    assert cells.all_inner_texts() == ["30 of 40 bad\n(75%)", "2.9"]
    bar, fill = (
        page.locator(f"#groups {s}").first.bounding_box() for s in (".bar", "i")
    )
    assert fill["width"] / bar["width"] == pytest.approx(0.75, abs=0.01)
    assert page.locator("#importance th").all_inner_texts() == ["plan", "age"]


def test_a_tree_with_costs_opens_with_the_cost_of_its_mistakes(page, show):
    show(saved(id3gen.train(RISKS, method="pruned", cost={"bad": 5})))
    cards = page.locator("#quality p.card strong")
    assert cards.all_inner_texts() == ["38", "118"]
    assert "the cut-off of 16.7%" in page.inner_text("#rules")
    mark = "bar => parseFloat(getComputedStyle(bar, '::before').left) / bar.clientWidth"
    assert page.eval_on_selector("#groups .bar", mark) == pytest.approx(1 / 6, abs=0.02)


def test_the_api_gives_the_commands_page_with_cross_validated_figures(page, show, cli):
    show(html := id3gen.compile(id3gen.train(CHURN), "html"))
    assert html == cli("compile", CHURN, "-t", "html").stdout
    quality, accuracy = page.inner_text("#quality"), id3gen.evaluate(CHURN).accuracy
    assert "5-fold" in quality and "Expect less" not in quality
    assert f"{accuracy:.1%}".replace(".0%", "%") in quality


def test_amounts_are_ranked_by_their_mean(page, show):
    model = random_model(4, "amounts")
    show(model)
    means = {rule.number: rule.label for rule in model.rules.values()}
    ranked = [means[number] for number in listed(page)]
    assert ranked == sorted(means.values(), reverse=True)[: len(ranked)]
    assert page.locator(".answer").first.inner_text() == "250,000"
    assert "R²" in page.inner_text("#quality")


def test_rules_are_sorted_searched_and_filtered(page, show):
    show(risks())
    assert listed(page)[:3] == [1, 2, 3]
    page.select_option("#sort", "lowest")
    assert listed(page)[:3] == [3, 2, 1]
    page.fill("#search", "AGE and basic")
    assert listed(page) == [2, 1]
    page.select_option("#filter", label="good")
    assert listed(page) == [2]


@cache
def customers():
    kinds = {
        ("One year", "male", 3): "a",
        ("One year", "male", 9): "b",
        ("One year", "female", 3): "c",
        ("One year", "female", 9): "c",
        ("Two year", "male", 3): "d",
        ("Two year", "female", 9): "d",
    }
    rows = [(*inputs, kind) for inputs, kind in kinds.items()] * 10
    frame = pd.DataFrame(rows, columns=["Contract", "sex", "tenure", "kind"])
    return saved(id3gen.train(frame, method="classic", first="Contract"))


@pytest.mark.parametrize(
    ("search", "kinds"),
    [
        ("Contract = Two year", "d"),
        ("two year", "d"),
        ("male", "ab"),
        ("female", "c"),
        ("tenure<=6", "a"),
        ("tenure > 6 and male", "b"),
        ("sex = nobody", ""),
        ("tenure <= 60", ""),
        ("tenure <= 7", ""),
        ("kind = c", "c"),
        ("contract = two ye", "d"),
    ],
)
def test_a_search_finds_the_groups_with_that_condition(page, show, search, kinds):
    show(customers())
    page.fill("#search", search)
    found = page.locator("#groups .answer:visible").all_inner_texts()
    assert sorted(set(found)) == list(kinds)


def test_a_search_lists_no_rule_for_a_limit_that_it_does_not_print(page, show):
    sizes = ["S", "M", "L", "XL"]
    rows = pd.DataFrame({"size": sizes, "kind": [*"abcd"]})
    show(tree := id3gen.train(rows, order={"size": sizes}))
    for search, kinds in (("size = L", "c"), ("size >= L", ""), ("size<=S", "a")):
        page.fill("#search", search)
        found = page.locator("#groups .answer:visible").all_inner_texts()
        assert sorted(found) == list(kinds)
    assert tree.recipe.fingerprint in page.inner_text("#recipe")
    show(saved(id3gen.train(CHURN)))
    assert "Its source is churn.csv." in page.inner_text("#recipe")


def test_a_search_finds_a_rule_by_its_number(page, show):
    show(large())
    page.fill("#search", "rule 6")
    assert listed(page) == [6]


SEARCH_EVERY_TEXT = """() => {
    const search = document.querySelector("#search"), failures = [];
    const rows = [...document.querySelectorAll("#groups tr[id^=rule-]")];
    for (const row of rows) {
        const textsOf = (selector) => [...row.querySelectorAll(selector)].map(e => e.textContent);
        const conditions = textsOf("li");
        for (const text of [...conditions, conditions.join(" and "), ...textsOf(".answer, th")]) {
            search.value = text.trim();
            search.dispatchEvent(new Event("input"));
            if (more.textContent.startsWith("Show all") && !more.hidden) more.click();
            if (row.matches(".left-out")) failures.push([row.id, text]);
        }
    }
    return [rows.length, failures];
}"""
EXAMPLES = {
    "churn.csv": {},
    "credit.csv": {"max_share": 0.1, "ignore": "collection_calls"},
    "grant-rules.csv": {"label": ["Decision", "Amount", "Letter"]},
    "houses.csv": {},
    "loan.csv": {},
    "logins.csv": {"as_of": "as_of"},
    "play-tennis.csv": {},
    "shipping-rates.csv": {},
    "watermelon.csv": {},
}


def test_every_printed_condition_finds_its_own_rule(page, show):
    trained = (id3gen.train(ROOT / "examples" / n, **f) for n, f in EXAMPLES.items())
    made_up = [awkward_tree(), random_model(3, splits=12), *showcase_shapes()[:4]]
    for model in (*map(saved, trained), saved(churn_sum()), *made_up):
        show(model)
        n_rules, failures = page.evaluate(SEARCH_EVERY_TEXT)
        assert n_rules > 1 and failures == []


def test_a_search_finds_a_word_inside_a_name(page, show):
    show(tree_of("MonthlyCharges,y / 1,a / 2,a / 8,b / 9,b"))
    for search in ("charges", "monthlycharges", "Monthly Charges"):
        page.fill("#search", search)
        assert sorted(listed(page)) == [1, 2]
    page.fill("#search", "charges <= 5")
    assert listed(page) == [1]


@cache
def churn_sum():
    return id3gen.train(CHURN, trees=3)


def test_a_sum_shows_its_lines_one_total_and_the_chance_of_the_rare_class(page, show):
    show((tree := churn_sum())._repr_html_())
    frame = page.frames[1]
    assert "5-fold" in frame.inner_text("#quality") and frame.is_hidden("#more")
    row = {"contract": "monthly", "months": 3, "monthly_fee": 80, "autopay": "no"}
    for column in tree.inputs:
        if column.is_numeric:
            field(frame, column.name).fill(str(row[column.name]))
        else:
            field(frame, column.name).select_option(label=row[column.name])
    *points, total = map(int, frame.locator(".working td:last-child").all_inner_texts())
    assert sum(points) == total and len(points) == 1 + len(tree.parts)
    chance = tree.predict_proba(pd.DataFrame([row])).leaves[0]
    assert f"The chance of leaves is {chance:.1%}." in frame.inner_text("#answer")
    assert "Chance of leaves" in frame.inner_text("#answer .scale")
    frame.fill("#search", "A2")
    assert frame.locator("#groups tbody th:visible").all_inner_texts() == ["A2"]


def test_the_points_of_a_sum_of_amounts_have_its_units(page, show):
    model = random_sum(1, "amounts", names=["age", "plan"])
    show(model.with_objective(Amounts(NumberFormat(thousands=",", prefix="$"))))
    texts = page.locator("#answer strong, .working td:last-child").all_inner_texts()
    assert len(texts) > 3 and all("$" in text for text in texts)


def test_a_written_table_goes_by_sheet_rows_and_names_a_blank_that_decides(page, show):
    sheet = "age,plan,tier,fee / <18,*,junior,0 / *,pro,gold,9 / *,*,basic,5"
    page.set_viewport_size({"width": 390, "height": 800})
    show(tree_of(sheet, method="table", label=["tier", "fee"]))
    assert listed(page) == [2, 3, 4] and not re.search(
        r"[Rr]ule \d", page.inner_text("main")
    )
    field(page, "plan").select_option(label="pro")
    field(page, "age").fill("")
    assert "By sheet row 3," in page.inner_text("#answer")
    assert page.inner_text("#answer .caution").startswith("age is blank")
    page.fill("#search", "sheet row 4")
    assert listed(page) == [4]
    name = "cell => getComputedStyle(cell, '::before').content"
    assert "fee" in page.eval_on_selector("#rule-3 td:last-child", name)


def test_a_budget_leads_and_has_its_line_in_the_table(page, show):
    show(tree := id3gen.train(CHURN, max_share="20%"))
    flagged, trained, validated = page.locator("#quality .card").all_inner_texts()
    assert "budget of 20%" in flagged
    assert "in training" in trained and "in cross-validation" in validated
    above = page.locator("tr:has(~ #budget-line) .answer").all_inner_texts()
    assert above == [r.label for r in tree.rules.values() if r.label == "leaves"]
    page.select_option("#sort", "rows")
    assert page.is_hidden("#budget-line")


def test_a_librarys_long_threshold_is_shortened(page, show):
    tree = tree_of("x,y / 3.1,a / 3.2,b")
    low, high = (branch.child for branch in tree.nodes[0].branches)
    limit = 3.150000095367432
    branches = Branch(Interval(high=limit), low), Branch(Interval(low=limit), high)
    show(
        saved(
            tree.with_nodes(
                [replace(tree.nodes[0], branches=branches), *tree.nodes[1:]]
            )
        )
    )
    assert page.inner_text("#rule-1 li") == "x <= 3.15"
    field(page, "x").fill("3.15000009")
    assert page.inner_text("#answer strong") == "y = a"


def test_a_zoom_stays_where_the_reader_is(page, show):
    show(large())
    page.click("#more")
    page.click("#rule-1")
    page.click("#see")
    page.evaluate("canvas.scrollTo(0, 0.7 * canvas.scrollHeight)")
    middle = "(canvas.scrollTop + canvas.clientHeight / 2) / canvas.scrollHeight"
    before = page.evaluate(middle)
    page.click("#zoom-in")
    assert page.evaluate(middle) == pytest.approx(before, abs=0.01)


def test_the_heading_follows_the_order(page, show):
    show(risks())
    page.select_option("#sort", "rows")
    assert page.inner_text("#rules h2") == "The groups, largest first"


def is_in_view(page, selector):
    box, size = page.locator(selector).bounding_box(), page.viewport_size
    return 0 <= box["x"] < size["width"] and 0 <= box["y"] < size["height"]


def test_the_chosen_leaf_stays_in_view_and_can_be_read(page, show):
    show(tree := large())
    page.fill("#search", f"rule {tree.n_leaves // 2}")
    page.click(f"#rule-{tree.n_leaves // 2}")
    for button in ("#see", "#zoom-in", "#zoom-full"):
        page.click(button)
        assert is_in_view(page, "g.leaf.on .caption") and is_in_view(page, "#path")
        assert page.locator("g.leaf.on .caption").bounding_box()["height"] > 10
    assert page.inner_text("#path").startswith(f"Rule {tree.n_leaves // 2}.")


def test_showing_fewer_keeps_the_place(page, show):
    show(large())
    page.click("#more")
    page.click("#more")
    assert is_in_view(page, "#more")


def test_the_answer_stays_that_of_the_fields_when_a_rule_is_chosen(page, show):
    show(risks())
    before = page.inner_text("#answer")
    page.click("#rule-3")
    assert page.inner_text("#answer") == before and "rule 3" not in before
    assert page.inner_text("#path").startswith("Rule 3.")
    field(page, "plan").select_option(label="basic")
    field(page, "age").fill("70")
    assert "By rule 2," in page.inner_text("#answer")
    assert page.locator("#groups tr.on").get_attribute("id") == "rule-2"
    assert page.inner_text("#path").startswith("Rule 2.")


def test_an_impossible_date_is_refused(page, show):
    days = pd.date_range("2024-01-01", periods=200).strftime("%Y-%m-%d")
    frame = pd.DataFrame({"day": days, "y": ["early"] * 100 + ["late"] * 100})
    show(saved(id3gen.train(frame)))
    field(page, "day").press_sequentially("04302024")
    assert page.inner_text("#answer strong") == "y = late"
    field(page, "day").blur()
    field(page, "day").press_sequentially("04312024")
    assert page.inner_text("#answer") == "day is not a whole date that exists."
    field(page, "day").fill("0024-04-30")
    assert "day is in the year 24." in page.inner_text("#answer")


def test_the_days_between_two_dates_are_shown(page, show):
    ages = list(range(100))
    seen = pd.Timestamp("2024-06-01") - pd.to_timedelta(ages, "D")
    ends = pd.to_timedelta([37 * age % 200 for age in ages], "D")
    frame = pd.DataFrame(
        {"seen": seen + ends, "today": pd.Timestamp("2024-06-01") + ends}
    )
    show(
        saved(
            id3gen.train(frame.assign(lost=[age > 40 for age in ages]), as_of="today")
        )
    )
    field(page, "seen").fill("2024-03-01")
    field(page, "today").fill("2024-03-13")
    assert "Days from seen to today: 12." in page.inner_text("#answer")
    field(page, "today").fill("2024-02-13")
    assert "today is before seen." in page.inner_text("#answer")


def test_a_column_that_is_mostly_blank_starts_blank(page, show):
    cabins = [f"C{n % 40}" if n < 120 else None for n in range(400)]
    frame = pd.DataFrame({"cabin": cabins, "y": ["in" if c else "out" for c in cabins]})
    show(saved(id3gen.train(frame)))
    assert page.inner_text("#answer strong") == "y = out"
    assert page.inner_text("form select").split() == ["(blank)", "(present)"]
    field(page, "cabin").select_option("other")
    assert page.inner_text("#answer strong") == "y = in"
    assert page.locator("#answer .caution").count() == 0


def test_amounts_and_thresholds_have_their_units(page, show):
    rows = [f"{n}%,${5 if n < 30 else 1200}" for n in range(10, 50)]
    show(saved(tree_of(" / ".join(["rate,fee", *rows]), number="fee")))
    assert page.locator("#groups .answer").all_inner_texts() == ["$1200", "$5"]
    assert page.locator("#groups li").first.inner_text().endswith("%")


def test_choosing_a_rule_shows_its_path(page, show):
    show(risks())
    page.click("#rule-2")
    assert page.locator("g.on .caption").all_text_contents() == ["plan", "age", "good"]
    assert page.inner_text("#chosen span") == "Rule 2: risk = good"
    assert page.inner_text("#path") == "Rule 2. plan: basic → age: > 40 → risk = good"
    widths = page.eval_on_selector_all(
        "path.on", "paths => paths.map(p => +p.getAttribute('stroke-width'))"
    )
    assert widths[0] == 2 * widths[1]


def test_a_large_tree_is_whole_and_fitted_and_can_be_zoomed(page, show):
    show(tree := large())
    assert page.locator("g.leaf").count() == tree.n_leaves > 100
    spare = "canvas.scrollWidth - canvas.clientWidth"
    assert page.evaluate(spare) == 0
    page.click("#zoom-in")
    assert page.evaluate(spare) > 300
    page.click("#zoom-fit")
    assert page.evaluate(spare) == 0
    *first, of_the_form = listed(page)
    skipped = page.inner_text("#gap").split()[1]
    assert page.locator(f"#gap + #rule-{of_the_form}").is_visible() and len(first) == 12
    page.click("#more")
    assert len(listed(page)) == len(tree.rules) and page.is_hidden("#gap")
    assert listed(page).index(of_the_form) == 12 + int(skipped)
    page.click(f"#rule-{tree.n_leaves}")
    page.click("#see")
    assert (
        0 < page.locator("g.leaf.on").bounding_box()["y"] < page.viewport_size["height"]
    )


def can_be_entered(model, row):
    """A browser's field for a timestamp takes no date without a time."""
    timed = (c for c in model.inputs if c.kind == "date" and c.has_times)
    values = (column.read(row[column.name]) for column in timed)
    return all(value is None or hour_of(value) is not None for value in values)


def entered(model, row):
    """The row as someone would put it in the form."""
    for column in model.inputs:
        cell = row[column.name]
        if (value := column.read(cell)) is None and column.kind == "date":
            yield ""
        elif column.kind == "date" and column.has_times:
            yield f"{date_of(value)}T{hour_of(value):02.0f}:30"
        elif column.kind == "date":
            yield column.show(value)
        elif column.is_numeric:
            yield (
                cell
                if isinstance(cell, str)
                else "" if value is None else repr(value).replace("inf", "1e999")
            )
        else:
            yield "" if value == "" else str(column.codes.get(value, "other"))


@pytest.mark.parametrize("model", [*showcase_models(), *showcase_shapes()])
def test_the_form_gives_the_models_answer_for_every_probe(page, show, model):
    rows = [row for row in probe_rows(model) if can_be_entered(model, row)]
    rows = rows[:: len(rows) // 100 + 1]
    show(model)
    got = page.evaluate(
        """rows => rows.map(texts => {
            const fields = document.querySelectorAll("form input, form select");
            texts.forEach((text, place) => fields[place].value = text);
            fields[0].dispatchEvent(new Event("input", {bubbles: true}));
            return ["strong", "p"].map(tag => answer.querySelector(tag)?.textContent);
        })""",
        [list(entered(model, row)) for row in rows],
    )
    for values, (answer, why) in zip(map(model.read_row, rows), got, strict=True):
        if (expected := model.answer(values)) is None:
            assert answer == "No answer"
        elif not model.sum:
            rule = model.rules[model.part.leaf_for(values)]
            name = (
                f"sheet row {rule.source_row}"
                if rule.source_row
                else f"rule {rule.number}"
            )
            assert why == f"By {name}, because:"
        elif model.classes:
            assert answer == f"{model.label} = {shown(expected)}"
        else:
            number = float(answer.rpartition(" = ")[2].replace(",", ""))
            assert number == pytest.approx(expected)


def test_the_form_starts_from_a_typical_row_and_spells_out_its_rule(page, show):
    show(id3gen.train(LOAN))
    assert page.inner_text("#answer strong") == "class = 否"
    field(page, "work").select_option(label="是")
    assert page.inner_text("#answer strong") == "class = 是"
    assert page.locator("#answer li").all_inner_texts() == ["hourse = 否", "work = 是"]
    assert page.locator("g.on").count() == 3
    page.click("#restart")
    assert page.inner_text("#answer strong") == "class = 否"


def test_the_form_reads_a_number_by_its_format(page, show):
    show(
        tree_of(
            'price,y / "2,50 €",low / "9,00 €",low / "1.100,00 €",high / "1.300,00 €",high'
        )
    )
    field(page, "price").fill("1.200")
    assert page.inner_text("#answer strong") == "y = high"
    field(page, "price").fill("abc")
    assert page.inner_text("#answer") == "price takes a number, and “abc” is not one."
    assert field(page, "price").get_attribute("aria-invalid") == "true"
    field(page, "price").fill("3")
    assert page.locator("[aria-invalid]").count() == 0


def test_an_answer_names_blanks_and_strange_values(page, show):
    model = random_model(0, splits=3, names=["age", "plan"])
    age = next(column for column in model.columns if column.name == "age")
    profile = Profile(quantiles=(18.0, 20.0, 30.0, 40.0, 50.0, 60.0, 70.0))
    show(model.with_columns([replace(age, profile=profile)]))
    assert "usually 18 to 70" in page.inner_text("form")
    field(page, "age").fill("700")
    assert "age is above its usual range" in page.inner_text("#answer")
    field(page, "age").fill("")
    assert "age is blank, so it was read as 40" in page.inner_text("#answer")
    field(page, "plan").select_option("")
    blanks = model.rule_for({"age": None, "plan": None})
    assert f"By rule {blanks.number}," in page.inner_text("#answer")


def test_works_by_keyboard_alone(page, show):
    show(risks())
    name = "(e => e.id || e.name || e.textContent.trim().slice(0, 6))(document.activeElement)"

    def tab_until(last, key="Tab"):
        stops = []
        while last not in stops and len(stops) < 40:
            page.keyboard.press(key)
            stops.append(page.evaluate(name))
        return stops

    assert tab_until("rule") == ["search", "filter", "least", "sort", "rule"]
    page.keyboard.press("ArrowDown")
    assert page.inner_text("#path").startswith("Rule 2.")
    forwards = tab_until("JavaSc")
    assert {"zoom-in", "canvas", "field-1"} < set(forwards) and len(forwards) < 20
    assert tab_until("rule", "Shift+Tab")[:-1] == forwards[-2::-1]
    page.evaluate(
        "addEventListener('keydown', e => window.taken ||= e.defaultPrevented)"
    )
    page.focus("#canvas")
    page.keyboard.press("Control+f")
    assert page.evaluate("window.taken") is False


def test_is_readable_at_phone_width(page, show):
    page.set_viewport_size({"width": 390, "height": 800})
    for tree in (id3gen.train(CHURN), awkward_tree()):
        show(tree)
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        assert page.locator("#groups ul").first.bounding_box()["width"] > 330


def test_prints_every_rule_and_the_whole_tree(page, show, tmp_path):
    show(tree := large())
    page.fill("#search", "colour")
    page.click("#zoom-in")
    page.pdf(path=tmp_path / "page.pdf")
    command = [need_tool("pdftotext"), "-raw", tmp_path / "page.pdf", "-"]
    text = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    in_table = set(map(int, re.findall(r"(?m)^\f?(\d+) [a-z(\d-]", text)))
    assert in_table >= {rule.number for rule in tree.rules.values()}
    drawn = set(map(int, re.findall(r"rule ?(\d+);", text)))
    assert drawn == set(range(1, tree.n_leaves + 1))
    assert "counts as missing" in " ".join(text.split())


def test_follows_dark_mode_but_prints_light(page, show):
    show(risks())

    def brightness(selector, part):
        style = f"element => getComputedStyle(element).{part}"
        return (
            sum(map(int, re.findall(r"\d+", page.eval_on_selector(selector, style))))
            / 3
        )

    page.emulate_media(color_scheme="dark")
    assert brightness("body", "backgroundColor") < 50
    assert (
        brightness("body", "color") > 200
        and brightness(".split .caption", "fill") > 200
    )
    assert brightness(".answer", "color") < 50
    page.emulate_media(media="print")
    assert brightness("body", "color") < 50


def test_needs_no_script_to_be_read(browser, show):
    context = browser.new_context(offline=True, java_script_enabled=False)
    page = context.new_page()
    show(tree := large(), on=page)
    assert (
        len(listed(page)) == len(tree.rules)
        and page.locator("g.leaf").first.is_visible()
    )
    assert page.locator("input:visible, select:visible, button:visible").count() == 0
    assert "def predict" in page.locator("pre").first.text_content()
    context.close()


def test_shows_itself_in_a_notebook(page, show):
    show(id3gen.train(TENNIS)._repr_html_())
    frame = page.frames[1]
    field(frame, "outlook").select_option(label="overcast")
    assert frame.inner_text("#answer strong") == "play = yes"
    frame.click("#rule-2")
    frame.click("#see")
    assert frame.locator("g.on").count() == 3


def test_copy_buttons_copy_the_artifacts_exactly(page, show):
    show(tree := awkward_tree())
    for place, target in enumerate(["python", "sql", "javascript"]):
        page.locator("#code summary").nth(place).click()
        page.locator("#code button").nth(place).click()
        page.locator("#code details").nth(place).get_by_text(
            "Copied", exact=True
        ).wait_for()
        copied = page.evaluate("navigator.clipboard.readText()")
        assert copied == id3gen.compile(tree, target)
    page.wait_for_function(
        "[...code.querySelectorAll('button')].every(b => b.textContent == 'Copy')"
    )


def test_awkward_text_stays_text(page, show):
    show(awkward_tree())
    assert page.locator("script").count() == 2
    assert page.locator("b, li *, option *, bdi *, text *").count() == 0
    assert "</script>" in page.locator("svg text").all_text_contents()
    assert page.title() == "What predicts out <&> */"


def test_long_labels_are_whole_and_each_class_has_a_colour(page, show):
    values = [
        f"a long value that starts as all the others do, number {n}" for n in range(14)
    ]
    frame = pd.DataFrame({"c": values, "y": [f"k{n}" for n in range(14)]})
    show(id3gen.train(frame, method="classic"))
    leaves = page.locator("g.leaf").all()
    labels = {"".join(leaf.locator(".label").all_text_contents()) for leaf in leaves}
    assert labels == {f'"{value}"' for value in values}
    assert len({leaf.locator("rect").get_attribute("fill") for leaf in leaves}) == 14
    boxes = [leaf.bounding_box() for leaf in leaves]
    assert all(a["y"] + a["height"] <= b["y"] for a, b in pairwise(boxes))


def test_one_leaf_asks_for_nothing(page, show):
    show(tree_of("c,y / p,only"))
    assert page.locator("input, select, svg").count() == 0
    assert page.inner_text("#groups .answer") == "only"


def test_size_is_linear_in_the_tree():
    small, big = (len(id3gen.compile(chain(n), "html")) for n in (100, 400))
    assert big < 4.2 * small


def test_a_long_list_of_values_is_written_once(page, show):
    rows = [
        (f"country {c}", x, "n" if c % 2 else f"k{x // 2}")
        for c in range(80)
        for x in range(8)
        for _ in range(3)
    ]
    show(id3gen.train(pd.DataFrame(rows, columns=["c", "x", "y"]), method="pruned"))
    assert page.inner_text("#rules").count('"country 78"') == 1
    assert "c is in list " in page.inner_text("#groups")
    page.fill("#search", "country 78")
    assert len(listed(page)) == 4
