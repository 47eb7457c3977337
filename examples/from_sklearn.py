"""Turns a scikit-learn pipeline into SQL on the raw columns.

Run: python examples/from_sklearn.py
"""

from pathlib import Path

import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier

import id3gen

customers = pd.read_csv(Path(__file__).with_name("churn.csv"))
pipeline = make_pipeline(
    make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["contract", "autopay"]),
        (make_pipeline(SimpleImputer(), StandardScaler()), ["months", "monthly_fee"]),
    ),
    DecisionTreeClassifier(max_leaf_nodes=5, random_state=0),
).fit(customers, customers["churn"])

tree = id3gen.from_sklearn(pipeline, customers, label="churn")
same = (tree.predict(customers) == pipeline.predict(customers)).sum()
print(f"-- The same answer as scikit-learn on {same} of {len(customers)} rows.")
print(id3gen.compile(tree, "sql", dialect="postgres"))
