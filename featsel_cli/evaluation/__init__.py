"""Compares selectors and selection sizes by the held-out scores of a linear classifier.

`evaluator` is the entry point. `--help` imports `grid` and `results`, so those two must not import
NumPy or Arrow at module level.
"""
