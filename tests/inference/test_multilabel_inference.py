"""Detection of the representations of several labels per row."""

import numpy as np
import pytest

from helpers.scores import approx_printed, compute_api_scores
from helpers.serialization import format_csv, format_jsonl, format_tsv
from reference.formulas import compute_information_gain

HEADER = ("labels", "text")
DOCUMENTS = [
    (["insult"], "you fool"),
    (["threat"], "you die"),
    (["insult", "threat"], "die fool"),
    ([], "hi you"),
] * 5


def convert_labels(convert):
    """Return HEADER and DOCUMENTS, with `convert` applied to each list of labels."""
    return [HEADER, *((convert(labels), text) for labels, text in DOCUMENTS)]


def convert_to_indicators(labels):
    return [int("insult" in labels), int("threat" in labels)]


INDICATOR_ROWS = [
    ("insult", "threat", "text"),
    *(("insult" in labels, int("threat" in labels), text) for labels, text in DOCUMENTS),
    (-1, -1, "no"),
]
# A row whose text is "no" is unlabeled, unlike a row with an empty list of labels.
FILES = {
    "lists.jsonl": format_jsonl([HEADER, *DOCUMENTS, (None, "no")]),
    "vectors.jsonl": format_jsonl(convert_labels(convert_to_indicators)),
    "pandas.csv": format_csv([HEADER, *DOCUMENTS, ("", "no")]),
    "numpy.csv": format_csv(convert_labels(np.array)),
    "joined.csv": format_csv(convert_labels("|".join)),
    "spaced.csv": format_csv(convert_labels(" ".join)),
    "columns.csv": format_csv(INDICATOR_ROWS),
}
REQUIRED_OPTIONS = {
    "spaced.csv": {"label_separator": " "},
    "columns.csv": {"label": "insult,threat"},
}


def compute_expected_scores():
    # In each class against the rest, "hi" is in half of the 10 documents that lack the class.
    gain = compute_information_gain([[0, 5], [10, 5]])
    return approx_printed({"fool": 1, "die": 1, "hi": gain, "you": gain})


@pytest.mark.parametrize("name", FILES)
def test_multilabel_representation_scores_match_reference(rank_content, name):
    ranking = rank_content(FILES[name], name, **REQUIRED_OPTIONS.get(name, {}))
    assert ranking.attrs["summary"].startswith("20 documents, 2 classes")
    assert ranking.set_index("term")["score"].to_dict() == compute_expected_scores()


@pytest.mark.parametrize("name", FILES)
def test_filter_preserves_multilabel_representation(rank_content, featsel, tmp_path, name):
    options = REQUIRED_OPTIONS.get(name, {})
    ranking = rank_content(FILES[name], name, **options)
    ranking.to_csv(tmp_path / "v.csv", index=False)
    arguments = ["filter", name, "--vocab", "v.csv"]
    assert featsel(*arguments, "-o", "out.tsv").exit_status == 0
    expected = ranking.set_index("term")["score"].to_dict()
    assert compute_api_scores(tmp_path / "out.tsv", **options) == expected

    positive_class = "0" if name == "vectors.jsonl" else "insult"
    result = featsel(*arguments, "--positive", positive_class, "--to", "svmlight")
    assert [line.split()[0] for line in result.stdout.splitlines()[:4]] == ["1", "-1", "1", "-1"]


def test_count_file_preserves_empty_label_sets(featsel, write_file):
    name = write_file("in.jsonl", FILES["lists.jsonl"])
    assert featsel("count", name, "-o", "in.counts").exit_status == 0
    assert featsel("score", "in.counts").rows == featsel("score", name).rows


def test_comma_joined_fasttext_labels_are_split(diagnose_content):
    lines = [f"__label__{','.join(labels)} {text}\n" for labels, text in DOCUMENTS if labels]
    actual = diagnose_content("".join(lines), name="in.ft")
    assert actual.class_counts == {"insult": 10, "threat": 10}


def test_class_names_with_commas_are_not_split(diagnose_content):
    labels = ["Paris, France", "Paris, Texas", "Dallas, Texas", "very good", "good"]
    content = format_tsv([(label, "some words here") for label in labels * 9])
    assert diagnose_content(content, name="in.tsv").class_counts == dict.fromkeys(labels, 9)


def make_quoted_label_csv(label_cells):
    """Return a corpus with three distinct rows, whose quoted labels are `label_cells`."""
    texts = ["tea and ale", "tea alone", "only water"]
    lines = [f'"{cell}",{text}\n' for cell, text in zip(label_cells, texts, strict=True)]
    return "labels,text\n" + "".join(lines * 4)


@pytest.mark.parametrize(
    "label_cells",
    [
        ("('a', 'b')", "('a',)", "()"),
        ("{'a', 'b'}", "{'a'}", "{}"),
        ("{a,b}", '{""a""}', "{}"),
        ("[np.str_('a'), np.str_('b')]", "[np.str_('a')]", "[]"),
    ],
    ids=["tuples", "sets", "postgresql_arrays", "numpy_strings"],
)
def test_label_sets_in_other_brackets_match_lists(score_content, label_cells):
    expected = score_content(make_quoted_label_csv(["['a', 'b']", "['a']", "[]"]))
    assert score_content(make_quoted_label_csv(label_cells)) == expected


def test_brackets_around_single_label_are_kept(diagnose_content):
    actual = diagnose_content("label,text\n" + '(1),tea\n"(0, 10]",ale\n(none),gin\n' * 3)
    assert actual.class_counts == {"(1)": 3, "(0, 10]": 3, "(none)": 3}
