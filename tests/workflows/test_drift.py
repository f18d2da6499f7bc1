"""--drift and --max-psi."""

import numpy as np
import pandas as pd
import pytest

from featsel_cli import UsageError, count_terms, filter_features, rank_features, train_model
from helpers.documents import generate_documents
from helpers.serialization import format_tsv
from reference.drift import compute_psi, find_quantile_bins

DOCUMENTS = generate_documents(0)
LATER_DOCUMENTS = generate_documents(1, class_sizes=(30, 30), vocabulary_size=30)
LATER_TEXTS = [text for _, text in LATER_DOCUMENTS]


def generate_table(seed, shift):
    """Return 400 rows. `shift` moves `strong`, which best predicts the label, and `noise`."""
    generator = np.random.default_rng(seed)
    labels = np.arange(400) % 2
    return pd.DataFrame(
        {
            "strong": generator.normal(3 * labels + 2 * shift),
            "weak": generator.normal(labels),
            "noise": generator.normal(shift, size=400),
            "sparse": np.where(np.arange(400) < 40 + 20 * shift, np.nan, generator.random(400)),
            "color": generator.choice(["red", "blue", None, "pink", "gray"][: 3 + 2 * shift], 400),
            "label": labels,
        }
    )


TABLE = generate_table(0, shift=0)
LATER_TABLE = generate_table(1, shift=1)


def measure_psi(data, drift, **options):
    ranking = rank_features(data, drift=drift, **options)
    return dict(zip(ranking.iloc[:, 0], ranking["psi"], strict=True))


def compute_expected_term_psi(texts, drift_texts):
    return {
        term: compute_psi(
            *([term in text.split() for text in part] for part in (texts, drift_texts))
        )
        for term in " ".join(texts).split()
    }


def compute_expected_column_psi(bin_count=10):
    expected = {
        name: compute_psi(
            find_quantile_bins(TABLE[name], TABLE[name], bin_count),
            find_quantile_bins(LATER_TABLE[name], TABLE[name], bin_count),
        )
        for name in ("strong", "weak", "noise", "sparse")
    }
    later_colors = LATER_TABLE["color"].replace({"pink": "unseen", "gray": "unseen"})
    expected["color"] = compute_psi(list(TABLE["color"].fillna("")), list(later_colors.fillna("")))
    return expected


EXPECTED_TERM_PSI = compute_expected_term_psi([text for _, text in DOCUMENTS], LATER_TEXTS)


@pytest.mark.parametrize(
    ("options", "bin_count"), [({}, 10), ({"bins": 4}, 4), ({"bins": "mdl"}, 10)]
)
def test_column_psi_matches_reference(options, bin_count):
    actual = measure_psi(TABLE, LATER_TABLE.drop(columns="label"), label="label", **options)
    assert actual == pytest.approx(compute_expected_column_psi(bin_count))


def test_column_psi_under_method_f_needs_only_numeric_columns():
    expected = compute_expected_column_psi()
    del expected["color"]
    drift = LATER_TABLE[["sparse", "noise", "weak", "strong"]]
    assert measure_psi(TABLE, drift, method="f") == pytest.approx(expected)


def test_column_psi_against_the_input_is_zero():
    frame = TABLE.assign(constant=0.1, empty=np.nan)
    assert set(measure_psi(frame, frame).values()) == {0}


@pytest.mark.parametrize("later_value", [-1, 0.2, np.nan])
def test_column_psi_of_a_constant_shows_any_change(later_value):
    drift = TABLE.assign(constant=[0.1, later_value] * 200)
    actual = measure_psi(TABLE.assign(constant=0.1), drift)["constant"]
    assert actual == pytest.approx(compute_psi([0, 0], [0, 1]))


def test_column_psi_of_svmlight_counts_omitted_zeros(write_file, tmp_path):
    write_file("a.svm", "1 1:2 2:1\n0 2:1 3:1\n0 2:1\n1 1:2\n")
    write_file("b.svm", "1 1:2\n0 1:2 2:1\n0 1:2 9:1\n1 2:1\n")
    expected = {
        "1": compute_psi([2, 0, 0, 2], [2, 2, 2, 0]),
        "2": compute_psi([1, 1, 1, 0], [0, 1, 0, 1]),
        "3": compute_psi([0, 1, 0, 0], [0, 0, 0, 0]),
    }
    assert measure_psi(tmp_path / "a.svm", tmp_path / "b.svm") == pytest.approx(expected)


def test_column_psi_without_header_or_label_matches_by_position(tmp_path):
    TABLE.to_csv(tmp_path / "a.csv", header=False, index=False)
    LATER_TABLE.drop(columns="label").to_csv(tmp_path / "b.csv", header=False, index=False)
    expected = dict(zip("12345", compute_expected_column_psi().values(), strict=True))
    assert measure_psi(tmp_path / "a.csv", tmp_path / "b.csv", label=6) == pytest.approx(expected)


def test_term_psi_from_python_data_matches_reference():
    drift_frame = pd.DataFrame({"text": LATER_TEXTS})
    assert measure_psi(DOCUMENTS, iter(LATER_DOCUMENTS)) == pytest.approx(EXPECTED_TERM_PSI)
    assert measure_psi(count_terms(DOCUMENTS), drift_frame) == pytest.approx(EXPECTED_TERM_PSI)


@pytest.mark.parametrize(
    "drift_content", [format_tsv(LATER_DOCUMENTS), "\n".join(LATER_TEXTS)], ids=["tsv", "lines"]
)
def test_term_psi_from_stdin_matches_reference(featsel, write_file, drift_content):
    corpus_name = write_file("a.tsv", format_tsv(DOCUMENTS))
    result = featsel("score", corpus_name, "--drift", "-", stdin=drift_content)
    assert result.parse_numbers("psi") == pytest.approx(EXPECTED_TERM_PSI)
    result.assert_stderr_contains("psi against 60 documents")


def test_mixed_psi_matches_reference_of_each_part():
    texts = [DOCUMENTS[index % 150][1] for index in range(400)]
    later_texts = [LATER_TEXTS[index % 60] for index in range(400)]
    expected = compute_expected_column_psi() | compute_expected_term_psi(texts, later_texts)
    drift = LATER_TABLE.assign(text=later_texts).drop(columns="label")
    actual = measure_psi(TABLE.assign(text=texts), drift, text="text", table=True)
    assert actual == pytest.approx(expected)


def test_max_psi_drops_features_before_top_and_in_half_samples():
    ranking = rank_features(TABLE, drift=LATER_TABLE, max_psi=0.25, top=1, resamples=4)
    assert (list(ranking["column"]), list(ranking["stability"])) == (["weak"], [1])
    assert "`max_psi=0.25` dropped 'color' (" in ranking.attrs["summary"]


def test_max_psi_applies_to_filter_and_train():
    options = {"drift": LATER_TABLE, "max_psi": 0.25, "top": 1}
    assert list(filter_features(TABLE, **options).columns) == ["weak", "label"]
    expected = train_model(TABLE[["weak", "label"]], top=1).predict(TABLE)
    pd.testing.assert_frame_equal(train_model(TABLE, **options).predict(TABLE), expected)


def test_drift_of_invalid_type_names_the_keyword():
    with pytest.raises(UsageError, match="`drift` must be a path"):
        rank_features(TABLE, drift=5)


@pytest.mark.parametrize(
    ("arguments", "exit_status", "fragment"),
    [
        ("score a.csv --max-psi 0.1", 2, "add `--drift FILE`"),
        ("score a.csv --drift b.csv --max-psi nan", 2, "at least 0"),
        ("score a.csv --drift b.csv -o b.csv", 2, "b.csv"),
        ("score - --drift -", 2, "stdin can be read only once"),
        ("filter a.csv --top 1 --drift b.csv", 2, "add `--max-psi"),
        ("score a.csv --drift b.csv --max-psi 0", 1, "`--max-psi 0` removes all 5 columns"),
        ("score a.csv --drift narrow.csv", 1, "noise"),
        ("score a.csv --drift header.csv", 1, "header.csv is empty"),
    ],
)
def test_drift_misuse_is_a_clear_error(featsel, tmp_path, arguments, exit_status, fragment):
    TABLE.to_csv(tmp_path / "a.csv", index=False)
    LATER_TABLE.to_csv(tmp_path / "b.csv", index=False)
    LATER_TABLE.drop(columns="noise").to_csv(tmp_path / "narrow.csv", index=False)
    LATER_TABLE[:0].to_csv(tmp_path / "header.csv", index=False)
    featsel(*arguments.split()).assert_error(fragment, exit_status=exit_status)


@pytest.mark.parametrize(
    "drift_columns", [{"body": LATER_TEXTS, "city": "Oslo"}, {"review": LATER_TEXTS}]
)
@pytest.mark.parametrize("text", [2, "body"])
def test_term_psi_applies_text_option_to_the_input_only(text, drift_columns):
    frame = pd.DataFrame(DOCUMENTS, columns=["label", "body"])
    actual = measure_psi(frame, pd.DataFrame(drift_columns), text=text)
    assert actual == pytest.approx(EXPECTED_TERM_PSI)


@pytest.mark.parametrize("create_column", [pd.Series, np.array])
def test_term_psi_from_a_column_of_texts_matches_reference(create_column):
    assert measure_psi(DOCUMENTS, create_column(LATER_TEXTS)) == pytest.approx(EXPECTED_TERM_PSI)
