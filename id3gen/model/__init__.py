"""Column types, objectives, the tree, its interpreter and its saved file."""
