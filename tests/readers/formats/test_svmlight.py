"""svmlight labels, which are numbers or sets of numbers."""

import random

import pytest

from helpers.format_data import CORPUS_TEXTS
from helpers.scores import approx_printed, compute_api_scores
from helpers.serialization import format_jsonl
from reference.columns import compute_column_score

CLASS_NAMES = ("1", "2", "3")


def generate_multilabel_table():
    """Return 200 label sets, and rows whose column i is more often nonzero in class i."""
    rng = random.Random(4)
    label_sets = [[name for name in CLASS_NAMES if rng.random() < 0.4] for _ in range(200)]

    def generate_value(is_in_class):
        value = rng.randrange(3)
        return value if rng.random() < (0.7 if is_in_class else 0.3) else 0

    rows = [[generate_value(name in labels) for name in CLASS_NAMES] for labels in label_sets]
    return label_sets, rows


LABEL_SETS, FEATURE_ROWS = generate_multilabel_table()


def test_filter_svmlight_normalizes_labels_and_drops_subnormal_values(featsel):
    labels = ["-1.000000", "+1.0", "-1", "1e0"] * 10
    lines = [f"{label} 1:{number} 2:1e-310" for number, label in enumerate(labels, 1)]
    result = featsel("filter", "-k", 2, "-m", "f", stdin="\n".join(lines))
    rows = [line.split() for line in result.stdout.splitlines()]
    assert [row[0] for row in rows] == ["-1", "1"] * 20
    assert "e-310" not in result.stdout
    assert rows[9][1].endswith(":10")


@pytest.mark.parametrize("method", ["ig", "chi2", "f"])
@pytest.mark.parametrize("combine", ["max", "mean"])
def test_svmlight_label_sets_are_scored_one_vs_rest(tmp_path, method, combine):
    lines = []
    for labels, row in zip(LABEL_SETS, FEATURE_ROWS, strict=True):
        # Index 1 is always written, so that a row without labels is never a blank line.
        entries = [f" {index}:{value}" for index, value in enumerate(row, 1) if value or index == 1]
        lines.append(",".join(labels) + "".join(entries))
    path = tmp_path / "a.svm"
    path.write_text("\n".join(lines))
    indicators = [[name in labels for labels in LABEL_SETS] for name in CLASS_NAMES]
    class_sizes = [sum(indicator) for indicator in indicators]
    expected = {}
    for index, column in enumerate(zip(*FEATURE_ROWS, strict=True), 1):
        scores = [compute_column_score(column, indicator, method) for indicator in indicators]
        weighted_sum = sum(score * size for score, size in zip(scores, class_sizes, strict=True))
        expected[str(index)] = max(scores) if combine == "max" else weighted_sum / sum(class_sizes)
    assert compute_api_scores(path, method=method, combine=combine) == approx_printed(expected)


def test_svmlight_label_sets_from_filter_round_trip(featsel, write_file, diagnose):
    rows = zip(LABEL_SETS, CORPUS_TEXTS, strict=False)
    write_file("in.jsonl", format_jsonl([("labels", "text"), *rows, ([], "")]))
    featsel("filter", "in.jsonl", "-k", 5, "-o", "out.svm").assert_stderr_contains("61 documents")
    featsel("score", "out.svm").assert_read(61, 3, "rows")
    assert diagnose("out.svm").is_multilabel
    assert "against the rest" in featsel("explain", "1", "out.svm").stdout
