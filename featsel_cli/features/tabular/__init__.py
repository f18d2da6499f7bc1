"""The feature source whose features are a table's columns."""
