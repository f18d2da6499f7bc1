"""The compiled per-byte and per-token loops, and their loader."""
