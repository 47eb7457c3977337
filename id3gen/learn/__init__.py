"""Class counts become splits, and splits a tree. Nothing here knows of files."""
