"""Explains one feature's score: its contingency table, its ranks and the derivation."""
