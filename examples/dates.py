"""Learn from dates, and from the days between them.

python examples/dates.py
"""

from datetime import date
from pathlib import Path

import id3gen

tree = id3gen.train(Path(__file__).parent / "logins.csv", as_of="as_of")
print(id3gen.compile(tree, "rules"))

# A date may be an object, ISO text, or text in the training file's spelling.
row = {"signup": "15/03/2023", "last_login": "2025-01-10", "as_of": date(2025, 3, 1)}
print(tree.predict_one(row))
