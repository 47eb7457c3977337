"""Diagrams through their real tools, and the page in a real browser."""

import subprocess
from xml.etree import ElementTree

import pytest
from support import (
    CHURN,
    LOAN,
    ROOT,
    TENNIS,
    absent,
    awkward_tree,
    chain,
    need_module,
    need_tool,
    noisy_frame,
    tree_of,
)

import id3gen
from id3gen.targets.text.wording import shown, word


@pytest.fixture(scope="module")
def browser():
    with need_module("playwright.sync_api").sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update"]
        yield playwright.chromium.launch(
            executable_path=need_tool("chromium"), args=quiet
        )


@pytest.fixture
def page(browser):
    """A page that fails the test on any script error or request."""
    context = browser.new_context(
        offline=True, permissions=["clipboard-read", "clipboard-write"]
    )
    page, problems = context.new_page(), []
    page.set_default_timeout(15_000)
    page.on("pageerror", lambda error: problems.append(error))
    page.on("request", lambda r: r.url.startswith("http") and problems.append(r.url))
    yield page
    context.close()
    assert problems == []


@pytest.fixture
def show(page, tmp_path):
    def open_page(html):
        (tmp_path / "tree.html").write_bytes(html.encode())
        page.goto((tmp_path / "tree.html").as_uri())

    return open_page


def names_and_labels(tree):
    return {shown(text) for text in (*tree.classes, *(c.name for c in tree.columns))}


def test_indented_text():
    assert id3gen.compile(tree_of("x,y / 1,a / 2,b / 3,b"), "tree") == (
        "y  [entropy 0.918, gain 0.918]\n"
        "├─ x: <= 1.5 → a  [rule 1; 1 row]\n"
        "└─ x: > 1.5 → b  [rule 2; 2 rows]\n"
    )


@pytest.mark.parametrize(
    "target", ["tree", "dict", "mermaid", "dot", "html", "markdown"]
)
def test_renders_the_deepest_and_the_smallest_tree(target):
    assert "1099.5" in id3gen.compile(chain(1100), target)
    assert "only" in id3gen.compile(tree_of("c,y / p,only"), target)


def test_graphviz_shows_every_name_as_text():
    tree = awkward_tree()
    source = id3gen.compile(tree, "dot").encode()
    done = subprocess.run(
        [need_tool("dot"), "-Tsvg"], input=source, capture_output=True, check=True
    )
    texts = {
        text.text for text in ElementTree.fromstring(done.stdout).findall(".//{*}text")
    }
    assert names_and_labels(tree) <= texts


def test_mermaid_shows_every_name_as_text(page):
    library = ROOT / "tests/node_modules/mermaid/dist/mermaid.min.js"
    if not library.exists():
        absent("mermaid is not installed: run npm install in tests/")
    page.add_script_tag(path=library)
    tree = awkward_tree()
    draw = "async text => { document.body.innerHTML = (await mermaid.render('g', text)).svg }"
    page.evaluate(draw, id3gen.compile(tree, "mermaid"))
    texts = page.locator(".node > text:not(:has(tspan)), .node tspan:first-child")
    assert names_and_labels(tree) == set(texts.all_text_contents())


def test_markdown_shows_every_label_as_text(page):
    parser = (
        need_module("markdown_it")
        .MarkdownIt("commonmark")
        .enable(["table", "strikethrough"])
    )
    tree = awkward_tree()
    page.set_content(parser.render(id3gen.compile(tree, "markdown")))
    assert page.locator("td *").count() == 0
    cells = page.locator("td:nth-child(3)").all_text_contents()
    assert cells == [word(rule.label) for rule in tree.rules.values()]


def test_the_form_highlights_a_rows_path(page, show):
    show(id3gen.compile(id3gen.train(LOAN), "html"))
    page.wait_for_function("!!document.forms[0].oninput")
    page.get_by_label("hourse").first.fill("否")
    page.get_by_label("work").first.fill("是")
    assert page.inner_text("#answer").startswith("class = 是, by rule 2")
    assert page.locator("svg .on").count() == 3
    assert page.get_attribute("tr.on", "id") == "rule-2"


def test_the_form_reports_a_bad_number(page, show):
    show(id3gen.compile(id3gen.train(CHURN), "html"))
    page.wait_for_function("!!document.forms[0].oninput")
    page.get_by_label("months").first.fill("abc")
    assert "months is not a number" in page.inner_text("#answer")


def test_copy_buttons_copy_the_artifacts_exactly(page, show):
    tree = awkward_tree()
    show(id3gen.compile(tree, "html"))
    for place, target in enumerate(["python", "sql", "javascript"]):
        page.locator("details").nth(place).evaluate("element => element.open = true")
        page.locator(".copy").nth(place).click()
        page.wait_for_function(
            f"document.querySelectorAll('.copy')[{place}].textContent == 'Copied'"
        )
        assert page.evaluate("navigator.clipboard.readText()") == id3gen.compile(
            tree, target
        )


def test_awkward_text_stays_text_on_the_page(page, show):
    tree = awkward_tree()
    show(id3gen.compile(tree, "html"))
    page.click("#expand")
    assert (
        page.locator("script").count() == 2
        and page.locator("b, td *, li *").count() == 0
    )
    assert "</script>" in page.locator("svg text").all_text_contents()
    assert page.title() == "Decision tree for out <&> */"


def test_a_large_tree_opens_folded_and_unfolds(page, show):
    tree = id3gen.train(noisy_frame(1_200), method="classic")
    assert tree.n_leaves > 500
    show(id3gen.compile(tree, "html"))
    nodes = page.locator("svg > g")
    assert 10 < nodes.count() < 100
    page.click("#expand")
    assert nodes.count() == len(tree.nodes)
    page.locator("#node-0 [role=button]").click()
    assert nodes.count() == 1


def test_a_tree_shows_itself_in_a_notebook(page, show):
    show(id3gen.train(TENNIS)._repr_html_())
    frame = page.frames[1]
    frame.wait_for_function("!!document.forms[0]?.oninput")
    frame.get_by_label("outlook").first.fill("overcast")
    assert frame.inner_text("#answer").startswith("play = yes, by rule 1")
