import numpy as np
import pandas as pd

import id3gen


def test_xor_is_found_in_a_small_corner_of_a_large_table():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.integers(0, 2, (100_000, 6))).add_prefix("b")
    frame["region"] = np.where(random.random(len(frame)) < 0.05, "corner", "rest")
    label = np.where(frame.region == "corner", frame.b1 ^ frame.b4, 2)
    assert id3gen.train(frame.assign(y=label), method="pruned").training_score == 1
