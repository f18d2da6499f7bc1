"""One short use of each dependency. `.ci/smoke` runs this on other Python and library versions."""

import gzip
import zipfile

import pandas as pd
import pytest

from featsel_cli import Model, TermSelector, rank_features, train_model

ROWS = [("sport", "running goals today"), ("money", "rising shares today")] * 10
FRAME = pd.DataFrame(ROWS, columns=["label", "text"])
TERMS = {"running", "goals", "rising", "shares", "today"}


def write_ods(path):
    """Write a minimal ODS file, which needs no library."""
    cell_template = (
        '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    )
    rows = "".join(
        f"<table:table-row>{''.join(map(cell_template.format, row))}</table:table-row>"
        for row in [("label", "text"), *ROWS]
    )
    namespaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {namespaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="data">{rows}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )


WRITERS = {
    "in.csv.gz": lambda path: path.write_bytes(gzip.compress(FRAME.to_csv(index=False).encode())),
    "in.jsonl": lambda path: FRAME.to_json(path, orient="records", lines=True),
    "in.parquet": FRAME.to_parquet,
    "in.feather": FRAME.to_feather,
    "in.ods": write_ods,
}


@pytest.mark.parametrize("name", WRITERS)
def test_score_reads_each_container_format(featsel, tmp_path, name):
    WRITERS[name](tmp_path / name)
    assert featsel("score", name, "-m", "df").scores == dict.fromkeys(TERMS, 10) | {"today": 20}


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("宫保鸡丁很香", {"dictionary": ["宫保鸡丁"]}, "宫保鸡丁"),
        ("籃球比賽", {"clean": "traditional", "tokenizer": "whitespace"}, "篮球比赛"),
        ("ขอบคุณครับ", {}, "ครับ"),
        ("<b>Run</b>ning", {"clean": "html", "stem": "en"}, "run"),
        ("great👩🏽\u200d🚀", {}, "👩🏽\u200d🚀"),
    ],
)
def test_rank_features_applies_each_text_library(text, options, expected):
    assert expected in set(rank_features([("a", text), ("b", "other")], **options)["term"])


@pytest.fixture
def news_path(sample_directory):
    return sample_directory / "news.tsv"


def test_count_file_scores_match_corpus(featsel, news_path):
    assert featsel("count", news_path, "-o", "news.counts").exit_status == 0
    assert featsel("score", "news.counts").rows == featsel("score", news_path).rows


def test_filter_writes_zstd(featsel, news_path):
    assert featsel("filter", news_path, "-k", "5", "-o", "out.csv.zst").exit_status == 0


def test_predict_reads_model_from_stdin(featsel, news_path):
    model = featsel("train", news_path, "-k", "9").stdout
    assert len(featsel("predict", news_path, "--model", "-", stdin=model).rows) == 120


def test_explain_prints_derivation(featsel, news_path):
    assert "Arithmetic" in featsel("explain", "team", news_path).stdout


def test_report_renders_charts(featsel, news_path):
    assert "<svg" in featsel("report", news_path, "-k", "5").stdout


def test_evaluate_prints_results(featsel, news_path):
    assert featsel("evaluate", news_path, "-m", "ig", "-k", "5", "--folds", "2").rows


def test_score_ranks_table_columns(featsel, sample_directory):
    result = featsel("score", sample_directory / "loans.csv", "--label", "repaid", "-m", "f")
    assert len(result.rows) == 3


def test_repeated_option_is_usage_error(featsel, news_path):
    result = featsel("filter", news_path, "--vocab", "a", "--vocab", "b")
    result.assert_error("--vocab", exit_status=2)


def test_model_saved_and_loaded_predicts_training_labels(tmp_path):
    train_model(FRAME, top=4).save(tmp_path / "model.tsv")
    predictions = Model.load(tmp_path / "model.tsv").predict(FRAME)
    assert list(predictions["predicted"]) == list(FRAME["label"])


def test_term_selector_returns_selected_columns():
    assert TermSelector(top=4).fit_transform(FRAME["text"], FRAME["label"]).shape == (20, 4)


def test_score_runs_on_local_cluster(featsel, write_file):
    distributed = pytest.importorskip("distributed")
    path = write_file("in.csv", FRAME.to_csv(index=False))
    options = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=1, processes=False, **options) as cluster:
        result = featsel("score", featsel.cwd / path, "--cluster", cluster.scheduler_address)
    assert set(result.names) == TERMS
