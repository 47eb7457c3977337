"""Diagrams and the page."""
