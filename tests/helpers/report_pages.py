"""Reads a report that is open in a Playwright page, and provides corpora for report tests."""

import random

PET_CORPUS = "label\ttext\n" + "cat\tthe purr\n" * 6 + "cat\tthe nap\n" * 2 + "dog\tthe nap\n" * 4


def get_texts(page, selector):
    """Return the text of each element that matches the CSS `selector`."""
    return page.locator(selector).all_text_contents()


def get_column_cells(page, table_id, column_name):
    """Return the visible cells of the column `column_name` in the table `table_id`."""
    column_number = get_texts(page, f"#{table_id} th").index(column_name) + 1
    return get_texts(page, f"#{table_id} td:nth-child({column_number})")


def generate_unique_term_corpus(document_count, terms_per_document):
    """Return a TSV corpus of 30 classes, in which every term occurs once."""
    lines = ["label\ttext\n"]
    for row_index in range(document_count):
        text = " ".join(f"w{row_index}x{index}" for index in range(terms_per_document))
        lines.append(f"c{row_index % 30}\t{text}\n")
    return "".join(lines)


def generate_ticket_table():
    """Return a CSV whose label depends on the text and on `price`, which is also a term."""
    generator = random.Random(0)
    lines = ["text,price,channel,label\n"]
    for _ in range(200):
        is_refund = generator.random() < 0.5
        is_expensive = generator.random() < 0.5
        noise = " ".join(f"w{generator.randrange(30)}" for _ in range(6))
        text = f"{'refund' if is_refund else 'price'} {noise}"
        price = generator.gauss(200 if is_expensive else 50, 15)
        channel = generator.choice(["mail", "chat", "phone"])
        lines.append(f"{text},{price:.2f},{channel},queue{2 * is_refund + is_expensive}\n")
    return "".join(lines)
