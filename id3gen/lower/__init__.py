"""Passes that reshape a tree and keep its answers, written once for all targets."""
