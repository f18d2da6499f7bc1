"""Prints benchmark results as Markdown tables."""


def print_row(*cells):
    """Print one table row. Numeric `cells` get three decimal places."""
    texts = [cell if isinstance(cell, str) else f"{cell:.3f}" for cell in cells]
    print(f"| {' | '.join(texts)} |", flush=True)


def print_header(*titles):
    print_row(*titles)
    print("|---" * len(titles) + "|")


def format_ratio(ratio, target, is_target_met):
    """Return `ratio` as a factor, such as "2.50×", followed by `target` unless that is None."""
    if ratio >= 10:
        rounded_ratio = float(f"{ratio:.3g}")
        text = f"{rounded_ratio:,g}×"
    else:
        text = f"{ratio:.2f}×"
    if target is None:
        return text
    suffix = "" if is_target_met else ", **missed**"
    return f"{text} (target {round(target, 2):g}{suffix})"


def format_speedup(speedup, min_speedup):
    """Format `speedup` against the target `min_speedup`, which may be None."""
    return format_ratio(speedup, min_speedup, min_speedup is None or speedup >= min_speedup)


def format_memory_ratio(ratio, max_ratio):
    """Format `ratio` against the target `max_ratio`, which may be None."""
    return format_ratio(ratio, max_ratio, max_ratio is None or ratio <= max_ratio)
