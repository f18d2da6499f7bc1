"""Generates labeled documents."""

import random


def generate_documents(seed, class_sizes=(70, 40, 25, 15), vocabulary_size=40):
    """Return shuffled (label, text) pairs with labels c0, c1, ... and words w0, w1, ...

    Each class has its own Zipf-like word distribution, so words vary in frequency and relevance.
    """
    rng = random.Random(seed)
    vocabulary = [f"w{index}" for index in range(vocabulary_size)]
    documents = []
    for class_index, class_size in enumerate(class_sizes):
        weights = [rng.choice([0, 1, 1, 4]) / (rank + 1) ** 1.3 for rank in range(vocabulary_size)]
        weights[:3] = [rng.uniform(0.4, 1) for _ in range(3)]
        for _ in range(class_size):
            text = " ".join(rng.choices(vocabulary, weights, k=rng.randint(3, 12)))
            documents.append((f"c{class_index}", text))
    rng.shuffle(documents)
    return documents
