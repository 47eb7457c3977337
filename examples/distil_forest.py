"""Explains a random forest by a few rules that imitate it.

Run: python examples/distil_forest.py
"""

from pathlib import Path

import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder

import id3gen

customers = pd.read_csv(Path(__file__).with_name("churn.csv"))
forest = make_pipeline(
    make_column_transformer(
        (OrdinalEncoder(), ["contract", "autopay"]),
        ("passthrough", ["months", "monthly_fee"]),
    ),
    RandomForestClassifier(min_samples_leaf=5, random_state=0),
).fit(customers.drop(columns="churn"), customers["churn"])

tree = id3gen.distil(forest, customers, label="churn", max_leaves=6)
print(tree.notes[0])
print(id3gen.compile(tree, "rules"))
