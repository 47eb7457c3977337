"""One kind of `Database` for each engine."""
