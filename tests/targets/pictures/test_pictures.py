"""Diagrams, through their real tools."""

import ast
import subprocess
from xml.etree import ElementTree

import pytest
from models import random_model, showcase_models
from support import (
    ROOT,
    TENNIS,
    absent,
    awkward_tree,
    chain,
    need_module,
    need_tool,
    tree_of,
)

import id3gen
from id3gen.targets.text.wording import shown, word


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


def test_a_classic_tree_is_drawn_as_in_the_textbook():
    tree = id3gen.train(TENNIS)
    assert len(tree.rules) == 8
    for target in ("tree", "mermaid", "dot"):
        text = id3gen.compile(tree, target)
        assert text.count("rule ") == 5 and "missing" not in text
        assert "entropy 0.940, gain 0.247" in text


def test_a_pruned_tree_shows_no_gain():
    assert "gain" not in id3gen.compile(random_model(1), "tree")


def test_a_branch_says_where_gaps_in_training_went():
    text = id3gen.compile(tree_of("x,y / 1,a / 2,a / 3,a / 4,b / ,b"), "tree")
    assert "x: > 3.5 or missing → b" in text or "x: missing → b" in text


def leaves_of(nested):
    pending, found = [nested], []
    while pending:
        if isinstance(item := pending.pop(), dict):
            pending += item.values()
        else:
            found.append(item)
    return found


@pytest.mark.parametrize("model", showcase_models())
def test_every_kind_of_answer_is_drawn(model):
    rules = [rule for rule in model.rules.values() if rule.label is not None]
    answers = leaves_of(ast.literal_eval(id3gen.compile(model, "dict")))
    assert sorted(a for a in answers if a is not None) == sorted(r.label for r in rules)
    source = id3gen.compile(model, "dot").encode()
    done = subprocess.run(
        [need_tool("dot"), "-Tsvg"], input=source, capture_output=True, check=True
    )
    assert all(f">rule {rule.number}<".encode() in done.stdout for rule in rules)
    text = id3gen.compile(model, "tree")
    assert all(f"→ {word(r.label)}  [rule {r.number}; " in text for r in rules)


def test_dates_and_sheet_rows_are_drawn_as_people_write_them():
    model = random_model(0, form="written", splits=4, names=["signup"])
    for target in ("tree", "dict", "dot"):
        assert "< 2022-03-01" in id3gen.compile(model, target)
    assert "sheet row 2" in id3gen.compile(model, "mermaid")
