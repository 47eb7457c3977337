"""Connections to databases, what each engine can do, and sampling and counting there."""
