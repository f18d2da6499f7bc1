"""Support tickets that have both text and other columns."""

import random

import pandas as pd

MIXED = {"text": "text", "table": True}
MIXED_ARGUMENTS = ("--text", "text", "--table")


def generate_tickets(row_count=300, seed=0):
    """Return tickets whose class depends equally on the term `refund` and on the column `price`.

    The term `price` replaces `refund`, and the term `gold` mostly accompanies a high price. `cents`
    restates `price`, and `channel` and the mostly missing `rating` are noise.
    """
    rng = random.Random(seed)
    records = []
    for index in range(row_count):
        is_refund = rng.random() < 0.5
        is_expensive = rng.random() < 0.5
        words = ["refund" if is_refund else "price", "the"]
        words += [f"w{int(rng.paretovariate(0.7))}" for _ in range(5)]
        if is_expensive and rng.random() < 0.9:
            words.append("gold")
        price = round(rng.gauss(200 if is_expensive else 50, 15), 2)
        records.append(
            {
                "id": index,
                "text": " ".join(words),
                "price": price,
                "cents": price * 100 + rng.gauss(0, 2500),
                "channel": rng.choice(["mail", "chat", "phone"]),
                "rating": rng.randint(1, 5) if rng.random() < 0.3 else None,
                "label": f"queue{2 * is_refund + is_expensive}",
            }
        )
    return pd.DataFrame(records)


def list_features(ranking):
    """Return the (source, feature) pair of each row of the DataFrame `ranking`."""
    return list(zip(ranking["source"], ranking["feature"], strict=True))


def list_columns(ranking):
    """Return the names of the table columns in the DataFrame `ranking`."""
    return ranking["feature"][ranking["type"] != "term"].tolist()
