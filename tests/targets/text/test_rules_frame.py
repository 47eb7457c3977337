import pytest
from models import random_list
from support import CHURN, TENNIS

import id3gen


@pytest.mark.parametrize("data", [CHURN, TENNIS])
def test_a_rules_frame_has_what_the_rules_say(data):
    tree = id3gen.train(data)
    frame, text = tree.rules_frame(), " ".join(id3gen.compile(tree, "rules").split())
    assert frame.rows.sum() == tree.n_rows and len(frame) == len(tree.rules)
    for rule in frame[frame.rows > 0].itertuples():
        assert (
            f"{rule.Index}. IF {rule.conditions} THEN {tree.label} = {rule.prediction}"
            in text
        )
    chances = frame.filter(like="probability:").to_numpy().tolist()
    assert chances == [list(rule.probabilities) for rule in tree.rules.values()]


def test_a_list_has_its_sheets_rows_and_a_column_for_each_result():
    frame = random_list(0, "record", rows=3).rules_frame()
    assert list(frame.source_row[:3]) == [2, 3, 4] and "prediction:price" in frame


def test_a_sum_has_a_row_for_each_line_of_points():
    tree = id3gen.train(CHURN, trees=3)
    frame, text = tree.rules_frame(), " ".join(id3gen.compile(tree, "rules").split())
    assert len(frame) == tree.n_leaves
    for line in frame.itertuples():
        points = f"{line.points:+g}" if line.points else "0"
        assert f"{line.Index}. IF {line.conditions} THEN {points} [{line.rows} " in text
