"""Rule lists, and the words that all targets share."""
