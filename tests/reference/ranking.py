"""The reference order of a ranking."""


def sort_by_printed_score(scores):
    """Return the names in `scores` by descending score as printed, and ties by code point."""
    return sorted(scores, key=lambda name: (-float(f"{scores[name]:.10g}"), name))
