"""The tree, the input contract, the interpreter and the saved file."""
