"""The classic method gives the answers in the books, and those of a naive ID3."""

import ast
import math
import re
from collections import Counter

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import EXAMPLES, LOAN, TENNIS, chain, noisy_frame, tree_of

import id3gen
from id3gen.learn.thresholds import midpoint
from id3gen.model.column import Interval


def test_gains_of_li_hangs_example(cli):
    root, below = cli("gains", LOAN).stdout.split("\n\n")
    found = [
        {name: float(gain) for name, gain in re.findall(r"(\w+) +gain (\S+)", section)}
        for section in (root, below)
    ]
    expected = {
        "age": 0.0830075,
        "work": 0.3236502,
        "hourse": 0.4199731,
        "loan": 0.3629896,
    }
    assert found[0] == pytest.approx(expected, abs=1e-7)
    expected = {"age": 0.2516292, "work": 0.9182958, "loan": 0.4738514}
    assert found[1] == pytest.approx(expected, abs=1e-7)
    assert "entropy 0.970950" in root
    assert below.startswith("hourse = 否")


def test_gains_show_each_branchs_counts_and_entropy(cli, save):
    assert (
        "  hourse  gain 0.419973094  <- chosen\n"
        "    否: 9 rows (否: 6, 是: 3), entropy 0.918295834\n"
        "    是: 6 rows (是: 6), entropy 0.000000000\n"
    ) in cli("gains", LOAN).stdout
    rows = " / ".join(f"c{n % 9},a / ,b" for n in range(60))
    printed = cli("gains", save(f"c,y / {rows}"), "--method", "pruned").stdout
    assert "c is present" in printed and "missing: 60 rows (b: 60)" in printed


@pytest.mark.parametrize(
    "rows, leaves, verdicts",
    [
        ("是,否,是 / 否,否,否 / 否,是,是", 3, ["kept", "kept"]),
        ("是,否,否 / 否,否,否 / 否,是,是", 2, ["pruned", "kept"]),
        ("否,否,否 / 否,否,否 / 否,是,是", 2, ["pruned, tie", "kept"]),
        ("否,否,是 / 是,否,否 / 否,否,是", 1, ["pruned", "pruned"]),
    ],
)
def test_a_split_stays_only_if_held_out_rows_gain(cli, save, rows, leaves, verdicts):
    held_out = save(f"work,hourse,class / {rows}")
    tree = id3gen.train(LOAN, prune_on=held_out)
    assert (tree.n_leaves, tree.n_rows) == (leaves, 15)
    working = cli("gains", LOAN, "--prune-on", held_out).stdout.split("\n\n")[-1]
    assert re.findall("<- (.*)", working) == verdicts
    assert working.endswith(f"right ({tree.evaluate(held_out).accuracy:.1%}).\n")
    assert "--prune-on data.csv" in id3gen.compile(tree, "html")


def test_pruning_of_zhous_example(cli):
    melons = pd.read_csv(EXAMPLES / "watermelon.csv")
    is_held_out = melons["编号"].isin([4, 5, 8, 9, 11, 12, 13])
    melons[is_held_out].to_csv("held.csv", index=False)
    melons[~is_held_out].to_csv("own.csv", index=False)
    flags = "own.csv", "--prune-on", "held.csv"
    working = cli("gains", *flags, "--first", "脐部").stdout
    steps = re.findall(r"(\S+%) to (\S+%)  <- pruned\n", working)
    assert steps == [("42.9%", "57.1%"), ("57.1%", "71.4%")]
    leftmost = cli("gains", *flags).stdout
    assert "(28.6%)" in leftmost and leftmost.endswith("(57.1%).\n")


def test_pruning_on_other_rows_is_refused_where_it_would_be_ignored(cli):
    for command in (
        ["evaluate"],
        ["train", "--method", "pruned"],
        ["train", "--balance"],
    ):
        assert "--prune-on" in cli(*command, LOAN, "--prune-on", LOAN, status=2).output


def test_gains_show_the_best_threshold(cli, save):
    printed = cli("gains", save("x,y / 1,a / 2,a / 4,b / 9,b")).stdout
    assert re.search(r"x <= 3 +gain 1\.0+ +<- chosen", printed)


def test_dict_of_li_hangs_example(cli):
    tree = ast.literal_eval(cli("compile", LOAN, "--target", "dict").stdout)
    assert tree == {"hourse": {"是": "是", "否": {"work": {"是": "是", "否": "否"}}}}


def test_quinlans_tree():
    tree = id3gen.train(TENNIS)
    assert ast.literal_eval(id3gen.compile(tree, "dict")) == {
        "outlook": {
            "overcast": "yes",
            "rain": {"windy": {"false": "yes", "true": "no"}},
            "sunny": {"humidity": {"high": "no", "normal": "yes"}},
        }
    }
    assert (tree.method, tree.n_leaves) == ("classic", 5)


def test_a_long_dict_is_a_literal_too():
    text = id3gen.compile(chain(30), "dict")
    assert text.count("\n") > 30
    assert ast.literal_eval(text)["x"]["<= 1.5"] == "a"


def entropy(rows):
    counts = Counter(row[-1] for row in rows).values()
    return -sum(n / len(rows) * math.log2(n / len(rows)) for n in counts)


def ways_to_split(rows, column, is_number, min_leaf):
    """Each partition of the rows, in order of preference on a tie."""
    gaps = [row for row in rows if row[column] is None]
    values = sorted({row[column] for row in rows} - {None})
    groups = [[row for row in rows if row[column] == value] for value in values]
    if not is_number:
        groups += [gaps] * bool(gaps)
        commonest = max(groups, key=len)
        rare = [
            row for g in groups if len(g) < min_leaf and g is not commonest for row in g
        ]
        yield [g + rare * (g is commonest) for g in groups if len(g) >= min_leaf]
        return
    for cut in range(1, len(groups)):
        low, high = (
            [r for g in side for r in g] for side in (groups[:cut], groups[cut:])
        )
        options = [[low + gaps, high], [low, high + gaps]]
        yield from options if len(low) >= len(high) else options[::-1]
    if groups and gaps:
        yield [[row for group in groups for row in group], gaps]


def naive_id3(rows, numbers, min_leaf, depth):
    """A leaf's label and size, or a column and its subtrees."""
    counts = Counter(row[-1] for row in rows)
    best, best_gain = None, -1
    for column, is_number in enumerate(numbers if len(counts) > 1 and depth else []):
        for parts in ways_to_split(rows, column, is_number, min_leaf):
            gain = entropy(rows) - sum(len(p) / len(rows) * entropy(p) for p in parts)
            fits = len(parts) > 1 and min(map(len, parts)) >= min_leaf
            if fits and gain > best_gain + 1e-10:
                best, best_gain = (column, parts), gain
    if best is None:
        return max(sorted(counts), key=counts.get), len(rows)
    return f"c{best[0]}", sorted(
        (naive_id3(p, numbers, min_leaf, depth - 1) for p in best[1]), key=repr
    )


def shape(tree, index=0):
    node = tree.nodes[index]
    if node.column is None:
        return node.answer, node.stats.rows
    taken = [child for child in node.children if tree.nodes[child].stats]
    return node.column.name, sorted((shape(tree, child) for child in taken), key=repr)


@given(st.data())
def test_matches_a_naive_id3(data):
    numbers = data.draw(st.lists(st.booleans(), min_size=1, max_size=4))
    cells = [
        st.sampled_from([1, 2, 3.5, 8, None] if n else [*"pqrs", None]) for n in numbers
    ]
    rows = data.draw(
        st.lists(st.tuples(*cells, st.sampled_from("abc")), min_size=1, max_size=60)
    )
    min_leaf, depth = data.draw(st.sampled_from([(1, 99), (1, 99), (3, 99), (1, 2)]))
    frame = pd.DataFrame(rows, columns=[*(f"c{n}" for n in range(len(numbers))), "y"])
    tree = id3gen.train(frame, method="classic", min_leaf=min_leaf, max_depth=depth)
    assert shape(tree) == naive_id3(rows, numbers, min_leaf, depth)


def test_min_gain_is_the_textbooks_epsilon():
    assert id3gen.train(LOAN, min_gain=0.41).n_leaves == 3
    assert id3gen.train(LOAN, min_gain=0.42).n_leaves == 1


def test_an_unseen_category_gets_the_majority_and_not_the_largest_branch():
    tree = tree_of("c,y / p,a / p,a / p,a / q,b / q,b / r,b / r,b")
    assert tree.predict_one({"c": "new"}) == tree.predict_one({"c": None}) == "b"


def test_a_number_may_split_on_being_present():
    assert tree_of("x,y / 1,a / 2,a / ,b").nodes[0].branches[0].test == Interval()


@pytest.mark.parametrize(
    "low, high, expected",
    [(1.9, 3.0, 2.45), (0.36, 0.403, 0.3815), (-1, 1, 0), (1, 3, 2), (1, math.inf, 1)],
)
def test_thresholds_are_short(low, high, expected):
    assert midpoint(low, high) == expected


@given(
    st.floats(allow_nan=False, allow_infinity=False), st.integers(1, 3) | st.floats(0)
)
def test_a_threshold_parts_its_neighbours(low, step):
    high = max(low + step * math.ulp(low), math.nextafter(low, math.inf))
    threshold = midpoint(low, high)
    assert low <= threshold < high
    assert math.isfinite(threshold)


def test_gini_of_li_hangs_example(cli):
    root = cli("gains", LOAN, "--criterion", "gini").stdout.split("\n\n")[0]
    found = {n: float(v) for n, v in re.findall(r"(\w+) = \S+ +Gini (\S+)", root)}
    expected = {"age": 0.44, "work": 0.32, "hourse": 0.27, "loan": 0.32}
    assert found == pytest.approx(expected, abs=0.005)
    tree = id3gen.train(TENNIS, criterion="gini")
    assert tree.method == "classic"
    assert {len(node.branches) for node in tree.nodes} == {0, 2}


def test_the_gain_ratio_does_not_favour_many_values(cli):
    text = "many,two,y / p,u,a / q,u,a / r,v,b / s,v,b"
    assert tree_of(text, category="many").nodes[0].column.name == "many"
    by_ratio = tree_of(text, category="many", criterion="ratio")
    assert by_ratio.nodes[0].column.name == "two"
    printed = cli("gains", TENNIS, "--criterion", "ratio").stdout
    assert re.search(r"outlook +gain 0.2467.* 1.5774.* ratio 0.1564", printed)


def test_gains_mark_ties(cli, save):
    printed = cli("gains", save("a,b,y / p,u,yes / q,v,no")).stdout
    assert re.search(r"a .*<- chosen, tie\n(    .*\n)+  b .*<- tie", printed)


def test_gains_of_amounts_are_in_the_labels_units(cli, save):
    path = save("c,y / p,10.5 / p,10.5 / q,30.5 / q,30.5")
    printed = cli("gains", path, "--number", "y").stdout
    assert "(mean 20.5), variance 100.0000" in printed
    assert re.search(r"c +gain 100\.0000", printed)


def test_gains_say_when_a_flag_chose(cli):
    root = cli("gains", TENNIS, "--first", "windy").stdout.split("\n\n")[0]
    root = [line for line in root.splitlines() if not line.startswith("    ")]
    assert root[1].endswith("<- highest") and root[4].endswith("<- chosen")
    assert root[5] == "  This split was chosen because --first names it."


@pytest.mark.parametrize("rows, reason", [(300, "forest"), (6_000, "splits below")])
def test_gains_show_a_pruned_trees_own_splits_and_what_chose_them(
    cli, random, rows, reason
):
    frame = pd.DataFrame(random.random((rows, 4)).round(2), columns=[*"abcd"])
    signal = (
        frame.sum(axis=1) > 2 if rows < 1_000 else (frame.a > 0.5) ^ (frame.b > 0.5)
    )
    frame.assign(y=signal ^ (random.random(rows) < 0.1)).to_csv("t.csv", index=False)
    sections = cli("gains", "t.csv").stdout.split("\n\n")
    splits = [node for node in id3gen.train("t.csv").nodes if node.column]
    for section, node in zip(sections, splits, strict=True):
        (chosen,) = (line for line in section.splitlines() if "<- chosen" in line)
        assert chosen.startswith(
            f"  {node.column.name} <= {node.branches[0].test.high:g} "
        )
        net_bits = [float(bits) for bits in re.findall(r"net bits (\S+)", section)]
        assert (f"net bits {max(net_bits):.9f}" in chosen) != ("because" in section)
    assert any(reason in section for section in sections)


@pytest.mark.parametrize("unseen", ["fallback", "error"])
def test_gains_mark_one_split_at_each_node_of_a_table_with_gaps(cli, unseen):
    noisy_frame(600).to_csv("t.csv", index=False)
    sections = cli("gains", "t.csv", "--unseen", unseen).stdout.split("\n\n")
    assert {section.count("<- chosen") for section in sections} == {1}


def test_an_unseen_value_among_the_held_out_rows_gets_a_note(cli, save, tmp_path):
    (tmp_path / "held.csv").write_text("a,y\np,1\nz,0\nq,0\n")
    for command in ("train", "gains"):
        told = cli(command, save("a,y / p,1 / q,0"), "--prune-on", "held.csv").stderr
        assert "Note: In held.csv: 'a' has 1 unseen value" in told
