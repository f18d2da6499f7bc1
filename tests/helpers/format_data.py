"""The corpus and the table that the tests of every input format read."""

from helpers.documents import generate_documents
from helpers.scores import approx_printed
from reference.corpus import ReferenceCorpus

DOCUMENTS = generate_documents(9, class_sizes=(25, 20, 15))
CORPUS_LABELS = [label for label, _ in DOCUMENTS]
CORPUS_TEXTS = [text for _, text in DOCUMENTS]
CORPUS_COLUMNS = {"label": CORPUS_LABELS, "text": CORPUS_TEXTS}
CORPUS_SCORES = ReferenceCorpus(DOCUMENTS).compute_scores()

TABLE_ROWS = [
    (index % 4 * 1.5 * (index % 2), index % 5, index % 3 + index % 2, index % 2)
    for index in range(40)
]
TABLE_WITH_HEADER = [("x", "y", "z", "label"), *TABLE_ROWS]


def assert_matches_corpus(result):
    """Assert that `result` is the default ranking of DOCUMENTS."""
    result.assert_read(60, 3)
    assert result.scores == approx_printed(CORPUS_SCORES)
