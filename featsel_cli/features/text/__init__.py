"""The feature source whose features are the terms of a corpus."""
