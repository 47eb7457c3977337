import runpy

from support import EXAMPLES

import id3gen


def printed_by(name, capsys):
    runpy.run_path(str(EXAMPLES / name))
    return capsys.readouterr().out


def test_the_written_table():
    tree = id3gen.train(EXAMPLES / "shipping-rates.csv")
    rule = tree.rule_for({"zone": "local", "weight": 2, "express": True})
    assert (tree.method, rule.label, rule.source_row) == ("table", 7.0, 3)


def test_from_sklearn(capsys):
    assert "on 240 of 240 rows" in printed_by("from_sklearn.py", capsys)


def test_distil(capsys):
    printed = printed_by("distil_forest.py", capsys)
    assert printed.startswith("Fidelity") and "THEN churn = leaves" in printed
