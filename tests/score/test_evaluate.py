import json

import pytest
from support import CHURN, TENNIS, noisy_frame

import id3gen


def test_scores_a_test_file(cli, save):
    cli("train", save("c,y / p,a / q,b"), "-o", "m.json")
    test = save("y,c / a,p / a,p / a,q / b,q / new,q / ,p", "test.csv")
    result = cli("evaluate", "m.json", test, "--json")
    figures = json.loads(result.stdout)
    assert figures["classes"] == ["a", "b", "new"]
    assert figures["confusion"] == [[2, 1, 0], [0, 1, 0], [0, 1, 0]]
    assert (figures["accuracy"], figures["baseline"]) == (0.6, 0.6)
    assert figures["per_class"][1] == {
        "label": "b",
        "rows": 1,
        "precision": 1 / 3,
        "recall": 1,
    }
    assert figures["per_class"][2]["precision"] is None
    assert figures["importance"] == {"c": 1}
    assert "1 row with no label" in result.stderr


def test_test_labels_may_be_spelled_another_way(save):
    tree = id3gen.train(save("c,y / p,Yes / q,No"))
    assert tree.evaluate(save("c,y / p, YES / q,no", "test.csv")).accuracy == 1


def test_cross_validation_reports_its_method_and_baseline(cli):
    printed = cli("evaluate", CHURN).stdout
    for part in (
        "pruned in 5 of 5",
        "majority baseline",
        "Recall",
        "Confusion",
        "Importance",
    ):
        assert part in printed
    assert "classic in 5 of 5" in cli("evaluate", TENNIS).stdout


def test_cross_validation_scores_each_row_once_on_a_tree_that_lacked_it():
    frame = noisy_frame(500)
    result = id3gen.evaluate(frame, method="classic")
    assert [score.rows for score in result.per_class] == list(
        frame.label.value_counts().sort_index()
    )
    assert result.accuracy < 0.7
    assert id3gen.train(frame, method="classic").training_score > 0.99
    assert sum(result.importance.values()) == pytest.approx(1)


def test_cross_validation_ignores_row_order():
    frame = noisy_frame(300)
    assert id3gen.evaluate(frame) == id3gen.evaluate(frame[::-1])
