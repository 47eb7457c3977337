"""What runs a tree over a table."""
