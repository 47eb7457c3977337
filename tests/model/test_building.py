import pandas as pd
import pytest
from support import TENNIS, assert_agrees, module_of

import id3gen


def test_an_unseen_value_is_present_where_only_presence_matters():
    boats = [f"boat {n % 30}" for n in range(150)] + [None] * 150
    tree = id3gen.train(
        pd.DataFrame({"boat": boats, "y": [b is not None for b in boats]})
    )
    assert [tree.predict_one({"boat": b}) for b in ("new", None, "?")] == [
        True,
        False,
        False,
    ]
    for target in ("rules", "sql", "python"):
        assert_agrees(tree, target, all_leaves=True)
    assert "boat 7" not in id3gen.compile(tree, "rules") + id3gen.compile(tree, "sql")


def test_unseen_error_refuses_new_categories_and_keeps_every_other_answer():
    usual, strict = (id3gen.train(TENNIS, unseen=u) for u in ("fallback", "error"))
    row = {"outlook": "sunny", "humidity": "high", "windy": True}
    for cell in ("sunny", "rain", "overcast", None, "", "?"):
        known = row | {"outlook": cell}
        assert strict.predict_one(known) == usual.predict_one(known)
    for unseen in ({"outlook": "fog"}, {"outlook": "rain", "windy": "gusty"}):
        with pytest.raises(id3gen.NoAnswer):
            strict.predict_one(row | unseen)
        with pytest.raises(ValueError):
            module_of(strict)["predict"](row | unseen)
    assert_agrees(strict, "sql", all_leaves=True)
