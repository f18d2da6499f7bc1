"""Converts text to term ids: cleaning, segmentation, tokenization and normalization."""
