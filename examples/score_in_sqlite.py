"""Paste the generated SQL into a query. It needs only Python.

python examples/score_in_sqlite.py
"""

import csv
import sqlite3
from pathlib import Path

here = Path(__file__).parent
with open(here / "churn.csv", newline="", encoding="utf-8") as file:
    header, *rows = csv.reader(file)

database = sqlite3.connect(":memory:")
database.execute(f"CREATE TABLE customers ({', '.join(header)})")
marks = ", ".join("?" * len(header))
database.executemany(f"INSERT INTO customers VALUES ({marks})", rows)

case = (here / "generated" / "churn.sql").read_text(encoding="utf-8")
query = f"SELECT {case} AS prediction, COUNT(*) FROM customers GROUP BY 1 ORDER BY 1"
for prediction, customers in database.execute(query):
    print(prediction, customers)
