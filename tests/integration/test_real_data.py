"""Public data sets as they are downloaded, read with only the options that each one needs.

The data is not in the repository: FEATSEL_DATA names its directory.
"""

import json
import math
import random
import tarfile

import pytest

from helpers.runner import SummaryCounts
from helpers.scores import approx_printed
from helpers.serialization import format_csv
from reference.corpus import ReferenceCorpus
from reference.formulas import compute_information_gain

SMS = "sms/SMSSpamCollection"
R8 = "r8/r8-train-all-terms.txt"
TOP_SCORES = {
    (SMS, "chi2"): {"call": 1120.9720, "txt": 907.89761, "free": 761.53139},
    (SMS, "ig"): {"call": 0.098932278, "txt": 0.071446262, "free": 0.061106593},
    (SMS, "mi"): {"claim": 6.9310917, "prize": 6.6190082, "150p": 6.4105066},
    (SMS, "ece"): {"call": 0.082680416, "txt": 0.067774515, "free": 0.056810711},
    (SMS, "frequency"): {"i": 2078, "to": 1687, "you": 1591},
    (SMS, "f"): {"call": 1306.3557, "txt": 998.20414, "free": 850.65220},
    (R8, "chi2"): {"grain": 3433.3333, "trade": 3408.6450, "vs": 2921.6637},
    (R8, "ig"): {"vs": 0.48901721, "cts": 0.45014795, "net": 0.31399029},
    (R8, "mi"): {"tariffs": 5.4933605, "opec": 5.3124433, "minister": 4.8500904},
    (R8, "ece"): {"vs": 0.34247622, "cts": 0.30483453, "shr": 0.24408241},
    (R8, "frequency"): {"reuter": 4999, "of": 3701, "to": 3217},
    (R8, "f"): {"trade": 837.28422, "oil": 823.06211, "grain": 598.09855},
}
SUMMARY_COUNTS = {
    SMS: SummaryCounts(row_count=5574, class_count=2, feature_count=8753, unit="documents"),
    R8: SummaryCounts(row_count=5485, class_count=8, feature_count=19982, unit="documents"),
}
NIST_DATASETS = ["AtmWtAg", "SiRstv", *(f"SmLs0{number}" for number in range(1, 10))]
NIST_ILL_CONDITIONED_DATASETS = {"SmLs07", "SmLs08", "SmLs09"}
NIST_HEADER_LINE_COUNT = 60


def assert_top_scores(result, expected, **tolerance):
    """Assert that the ranking starts with the names of `expected`, in order, with its scores."""
    assert result.names[: len(expected)] == list(expected)
    scores = result.scores
    assert {name: scores[name] for name in expected} == pytest.approx(expected, **tolerance)


def extract_archive(archive_path, output_directory):
    with tarfile.open(archive_path) as archive:
        archive.extractall(output_directory, filter="data")


@pytest.mark.parametrize(("path", "method"), TOP_SCORES)
def test_top_terms_match_known_scores(featsel, data_directory, path, method):
    result = featsel("score", data_directory / path, "-m", method)
    assert result.summary_counts == SUMMARY_COUNTS[path]
    assert len(result.rows) == SUMMARY_COUNTS[path].feature_count
    assert_top_scores(result, TOP_SCORES[path, method], rel=1e-7)


@pytest.mark.parametrize(
    ("path", "options", "document_count", "class_count", "expected_term"),
    [
        ("r8/r8-test-all-terms.txt", "", 2189, 8, "cts"),
        ("ag_news/test.csv", "", 7600, 4, "iraq"),
        ("cooking/cooking.stackexchange.txt", "", 15404, 736, "chicken"),
        ("trec/train.txt", "--encoding cp1252", 5452, 50, "who"),
        ("trec/test.txt", "", 500, 42, "who"),
        ("chinese/ChnSentiCorp_htl_all.csv", "", 7766, 2, "不错"),
        ("chinese/waimai_10k.csv", "", 11987, 2, "好吃"),
        ("chinese/thucnews_dev.txt", "", 10000, 10, "考研"),
        ("chinese/thucnews_test.txt", "", 10000, 10, "考研"),
        ("thai", "", 12176, 3, "แพง"),
        ("japanese", "--encoding euc-jp --text 2", 4186, 4, "携帯"),
        ("arff/ReutersCorn-test.arff", "", 604, 2, "corn"),
    ],
)
def test_corpus_ranks_informative_term_in_top_30(
    featsel, data_directory, path, options, document_count, class_count, expected_term
):
    result = featsel("score", data_directory / path, *options.split())
    result.assert_read(document_count, class_count)
    assert expected_term in result.names[:30]


def test_ag_news_both_text_columns_are_inferred(featsel, data_directory):
    arguments = ["score", data_directory / "ag_news/test.csv"]
    assert featsel(*arguments).scores == featsel(*arguments, "--text", "2,3").scores


def test_kaggle_sms_text_in_overflow_columns_is_counted(featsel, data_directory):
    result = featsel("score", data_directory / "sms/spam.csv", "--encoding", "latin-1")
    result.assert_read(5572, 2)
    assert {"call", "txt", "free"} <= set(result.names[:4])
    assert "jobyet" in result.names


def test_trec_invalid_utf8_error_names_line(featsel, data_directory):
    result = featsel("score", data_directory / "trec/train.txt")
    result.assert_error("train.txt, line 66", "--encoding")


def test_20_newsgroups_class_directories_require_encoding(featsel, data_directory, tmp_path):
    extract_archive(data_directory / "20news-bydate.tar.xz", tmp_path)
    featsel("score", "20news-bydate-train").assert_error("20news-bydate-train/", "--encoding")
    for split, document_count in (("train", 11314), ("test", 7532)):
        result = featsel("score", f"20news-bydate-{split}", "--encoding", "latin-1", "-k", "30")
        result.assert_read(document_count, 20)
        assert result.rows_by_name["windows"]["class"] == "comp.os.ms-windows.misc"


def test_gbk_class_directories_require_encoding_errors(featsel, data_directory, tmp_path):
    extract_archive(data_directory / "chinese/chnsenticorp_2000_gbk.tar.xz", tmp_path)
    arguments = ["score", "chnsenticorp_2000_gbk", "--encoding", "gb18030", "-k", "30"]
    featsel(*arguments).assert_error("txt, line", "--encoding-errors")
    result = featsel(*arguments, "--encoding-errors", "replace")
    result.assert_read(2000, 2)
    assert result.rows_by_name["不错"]["class"] == "pos"


@pytest.mark.parametrize(("path", "expected_count"), [(R8, 3000), (SMS, 770)])
def test_fdr_with_true_labels_keeps_terms(featsel, data_directory, path, expected_count):
    result = featsel("score", data_directory / path, "-m", "chi2", "--fdr", "0.05")
    assert len(result.rows) == pytest.approx(expected_count, rel=0.2)


@pytest.mark.parametrize("path", [R8, SMS])
def test_fdr_with_shuffled_labels_rarely_keeps_terms(featsel, data_directory, path):
    lines = (data_directory / path).read_bytes().removesuffix(b"\n").split(b"\n")
    labels, texts = zip(*(line.split(b"\t", 1) for line in lines), strict=True)
    empty_selection_count = 0
    for seed in range(10):
        shuffled_labels = random.Random(seed).sample(labels, len(labels))
        content = b"".join(b"%s\t%s\n" % row for row in zip(shuffled_labels, texts, strict=True))
        result = featsel("score", "-m", "chi2", "--fdr", "0.05", stdin=content)
        if result.exit_status != 0:
            result.assert_error("--fdr")
            empty_selection_count += 1
    assert empty_selection_count >= 9


@pytest.mark.parametrize("name", NIST_DATASETS)
def test_f_score_matches_nist_certified_value(featsel, data_directory, name):
    lines = (data_directory / f"nist_anova/{name}.dat").read_text().splitlines(keepends=True)
    expected = next(float(line.split()[-1]) for line in lines if line.startswith("Between"))
    content = "".join(lines[NIST_HEADER_LINE_COUNT:])
    result = featsel("score", "--label", "1", "-m", "f", stdin=content)
    tolerance = 1e-4 if name in NIST_ILL_CONDITIONED_DATASETS else 1e-7
    assert list(result.scores.values()) == pytest.approx([expected], rel=tolerance)


def test_red_wine_f_scores_match_known_values(featsel, data_directory):
    result = featsel("score", data_directory / "tables/winequality-red.csv", "-m", "f")
    result.assert_read(1599, 6, "rows")
    expected = {"alcohol": 115.8548, "volatile acidity": 60.91399, "total sulfur dioxide": 25.47851}
    assert_top_scores(result, expected, rel=1e-6)


def test_titanic_without_label_option_is_rejected(featsel, data_directory):
    featsel("score", data_directory / "tables/titanic.csv").assert_error("--label", "Survived")


def test_titanic_identifier_columns_are_unscored(featsel, data_directory):
    result = featsel("score", data_directory / "tables/titanic.csv", "--label=Survived", "-m", "ig")
    result.assert_read(891, 2, "rows")
    identifiers = {"Name", "Ticket", "Cabin"}
    result.assert_stderr_contains(*identifiers)
    assert identifiers.isdisjoint(result.names)
    assert result.names[0] == "Sex"


def test_titanic_scores_match_known_values(featsel, data_directory):
    arguments = ["score", data_directory / "tables/titanic.csv", "--label=Survived"]
    assert_top_scores(featsel(*arguments, "-m", "chi2"), {"Sex": 263.0505741}, rel=1e-9)
    result = featsel(*arguments, "-m", "f")
    assert result.scores["Age"] == approx_printed(4.271194934)
    assert result.parse_numbers("p_value")["Age"] == pytest.approx(0.03912465, rel=1e-6)
    assert result.rows_by_name["Age"]["missing"] == "177"


def test_weather_information_gain_matches_weka(featsel, data_directory):
    result = featsel("score", data_directory / "arff/weather.nominal.arff")
    result.assert_read(14, 2, "rows")
    expected = {"outlook": 0.2467, "humidity": 0.1518, "windy": 0.0481, "temperature": 0.0292}
    assert_top_scores(result, expected, abs=5e-5)


def test_iris_information_gain_with_mdl_bins_matches_published_values(featsel, data_directory):
    # The published values are for R's copy, which corrects two rows of the UCI one.
    erroneous_values = "4.9,3.1,1.5,0.1,"
    text = (data_directory / "arff/iris.arff").read_text()
    before, between, after = text.rsplit(erroneous_values, 2)
    corrected = f"{before}4.9,3.1,1.5,0.2,{between}4.9,3.6,1.4,0.1,{after}"
    result = featsel("score", stdin=corrected)
    result.assert_read(150, 3, "rows")
    gains_in_nats = {
        "petalwidth": 0.9554360,
        "petallength": 0.9402853,
        "sepallength": 0.4521286,
        "sepalwidth": 0.2672750,
    }
    expected = {name: gain / math.log(2) for name, gain in gains_in_nats.items()}
    assert_top_scores(result, expected, rel=1e-6)


def test_votes_missing_values_count_as_category(featsel, data_directory):
    result = featsel("score", data_directory / "arff/vote.arff")
    result.assert_read(435, 2, "rows")
    # Democrats and Republicans who voted no, yes and not at all.
    expected = compute_information_gain([[245, 2], [14, 163], [8, 3]])
    assert_top_scores(result, {"physician-fee-freeze": expected}, rel=1e-9)
    assert result.rows[0]["missing"] == "11"


def test_heart_scale_f_scores_match_scikit_learn(featsel, data_directory):
    from sklearn.datasets import load_svmlight_file
    from sklearn.feature_selection import f_classif

    path = data_directory / "svmlight/heart_scale"
    values, labels = load_svmlight_file(path)
    result = featsel("score", path, "-m", "f")
    result.assert_read(270, 2, "rows")
    f_scores, _ = f_classif(values.toarray(), labels)
    expected = {str(number): score for number, score in enumerate(f_scores, start=1)}
    assert result.scores == pytest.approx(expected, rel=1e-8)


@pytest.mark.parametrize(
    "name",
    [
        "comma_in_quotes",
        "empty",
        "empty_crlf",
        "escaped_quotes",
        "json",
        "newlines",
        "newlines_crlf",
        "quotes_and_newlines",
        "simple",
        "simple_crlf",
        "utf8",
    ],
)
def test_csv_spectrum_terms_match_json_records(featsel, data_directory, write_file, name):
    records = json.loads((data_directory / f"csv_spectrum/json/{name}.json").read_bytes())
    label_column, *text_columns = records[0]
    # Some files have one row, and so one class. A second input without terms adds two classes.
    padding_rows = [[label] + [""] * len(text_columns) for label in ("other", "another") * 5]
    paths = [
        data_directory / f"csv_spectrum/csvs/{name}.csv",
        write_file("padding.csv", format_csv([[label_column, *text_columns], *padding_rows])),
    ]
    options = ["--header", "--label", label_column, "--text", ",".join(text_columns), "-m", "tf"]
    result = featsel("score", *paths, *options)
    result.assert_read(len(records) + len(padding_rows), len(records) + 2)
    documents = [
        (record[label_column], " ".join(record[column] for column in text_columns))
        for record in records
    ]
    assert result.scores == ReferenceCorpus(documents).tf
