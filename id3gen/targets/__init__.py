"""The output languages: their registry, literals, and what their templates are given."""
