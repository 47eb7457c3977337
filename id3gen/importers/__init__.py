"""Other ways to a tree: a written decision table, and a fitted model."""
