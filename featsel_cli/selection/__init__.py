"""Filters scored features and selects among them."""
