"""Top-k selection: tie-breaking, and agreement with a full sort."""

import random

import numpy as np
import pytest

from featsel_cli import rank_features
from featsel_cli.core import arrow
from featsel_cli.selection.top_k import select_top_k
from helpers.serialization import format_tsv
from reference.corpus import ReferenceCorpus
from reference.ranking import sort_by_printed_score

FEATURE_COUNT = 400


@pytest.mark.parametrize("k", [None, 1, 40])
def test_select_top_k_scores_equal_as_printed_are_ordered_by_name(k):
    rng = np.random.default_rng(0)
    centers = rng.choice(
        [-3, 0, 1e-300, 0.99999999995, 1, 1.0000000005, 7e8, np.inf], FEATURE_COUNT
    )
    scores = centers * (1 + rng.integers(-9, 10, FEATURE_COUNT) * 1e-10)
    names = [f"{number:03}" for number in rng.permutation(FEATURE_COUNT)]
    name_array = arrow.from_strings(names)
    actual = select_top_k(scores, lambda indices: arrow.take(name_array, indices), k)
    expected = sort_by_printed_score(dict(zip(names, scores, strict=True)))
    assert [names[index] for index in actual] == expected[:k]


def test_top_ties_at_cutoff_are_ordered_by_code_point(featsel):
    terms = ["10", "9", "B", "_x", "a", "ab", "z", "é", "я", "한", "\ufa0e", "𐐀"]
    corpus = format_tsv([("x", " ".join(reversed(terms))), ("y", "")] * 3)
    result = featsel("score", "--text", "text", "--keep-case", "-k", "11", stdin=corpus)
    assert result.names == terms[:11]


def generate_rare_term_documents(class_sizes):
    """Return documents with frequent noise terms, and two terms per class for each df up to 10."""
    rng = random.Random(0)
    documents = []
    for class_index, class_size in enumerate(class_sizes):
        for row_index in range(class_size):
            terms = [f"noise{index}" for index in range(60) if rng.random() < 0.3]
            for df in range(row_index + 1, 11):
                terms += [f"a{class_index}x{df}", f"b{class_index}x{df}"]
            documents.append((f"c{class_index}", " ".join(terms)))
    return documents


@pytest.mark.parametrize("method", ["ig", "chi2", "ece", "g2", "mi"])
@pytest.mark.parametrize("class_sizes", [(60, 50, 12), (40, 40), (80, 30, 1)], ids=str)
def test_top_with_informative_rare_terms_matches_full_ranking(method, class_sizes):
    documents = generate_rare_term_documents(class_sizes)
    expected = sort_by_printed_score(ReferenceCorpus(documents).compute_scores(method))
    for top in (1, 3, 8, 13, 20):
        actual = rank_features(documents, method=method, top=top)["term"].tolist()
        assert actual == expected[:top]
