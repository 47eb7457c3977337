"""A file, DataFrame or query becomes one table of typed, integer-coded columns."""
