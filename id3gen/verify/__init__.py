"""Running real artifacts on rows made from the tree, and comparing their answers."""
