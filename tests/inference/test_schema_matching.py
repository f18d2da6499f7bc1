"""`filter` and `predict` read new data with the schema of the training data."""

import numpy as np
import pytest
from scipy import sparse

from helpers.filter_inputs import format_column_ranking
from helpers.inference_data import expand_template


@pytest.fixture
def create_filter(featsel, write_file):
    """Return a function that ranks `training_content` into v.tsv, and returns a filter function.

    The filter function saves `content` as test.csv, and runs `filter` on it with that ranking.
    """

    def filter_content(content, *options):
        return featsel("filter", write_file("test.csv", content), "--vocab", "v.tsv", *options)

    def rank_training_data(training_content, *options):
        result = featsel(
            "score", write_file("train.csv", training_content), *options, "-o", "v.tsv"
        )
        assert result.exit_status == 0, result.stderr
        return filter_content

    return rank_training_data


def test_filter_matches_training_columns_by_name_in_any_dialect(create_filter):
    training_content = "kind,said,reply\n" + expand_template("{label},{text},tea tea {text}", 60)
    run_filter = create_filter(training_content, "--label", "kind", "--text", "said", "-k", "2")
    assert run_filter("REPLY;Said;kind\ntea tea;ale;b\n", "--to", "svmlight").stdout == "2 1:1\n"
    result = run_filter("kind,reply\n" + expand_template("{label},{text}", 60))
    result.assert_error("said", "--text")


def test_filter_reads_plain_lines_as_unlabeled(create_filter, featsel):
    run_filter = create_filter("label,text\n" + "a,tea\nb,ale\n" * 3)
    assert run_filter("no tea now\n", "--to", "svmlight").stdout == "0 2:1\n"
    for content in ("tea, he said\n", "tea, he said\nsome tea\nwell, tea, then\n"):
        result = featsel("filter", "--vocab", "v.tsv", "--to", "svmlight", stdin=content)
        assert result.stdout == "0 2:1\n" * content.count("\n")
    run_filter("a tea now\n").assert_error("label-text", "--no-label")


def test_filter_headerless_table_with_fewer_columns_requires_no_label(create_filter):
    run_filter = create_filter(expand_template("{label},{number},5.5", 60))
    run_filter("0.25,5.5\n").assert_error("2 columns", "--no-label")
    assert run_filter("0.25,5.5\n", "--no-label", "--to", "svmlight").stdout == "0 1:0.25 2:5.5\n"


MIXED_TRAINING_TABLE = "home,x,label\nown,1,0\nrent,1,1\nOwn,4,0\nfree,2,1\n" + "own,2,0\n" * 9
MIXED_NEW_TABLE = "home,x\nOWN,3\nboat,\n,0\n"


def test_filter_svmlight_one_hot_encodes_categories_and_imputes_mean(create_filter):
    result = create_filter(MIXED_TRAINING_TABLE)(MIXED_NEW_TABLE, "--to", "svmlight")
    assert result.stdout == "-1 2:1 4:3\n-1 4:2\n-1\n"
    result.assert_stderr_contains(
        "1 missing number", "1 cell", "new category", "missing labels written as -1"
    )


def test_filter_npz_one_hot_encodes_categories_and_keeps_nan(create_filter, tmp_path):
    result = create_filter(MIXED_TRAINING_TABLE)(MIXED_NEW_TABLE, "-o", "out.npz")
    assert result.exit_status == 0, result.stderr
    with np.load(tmp_path / "out.npz") as arrays:
        assert arrays["terms"].tolist() == ["home=free", "home=own", "home=rent", "x"]
    np.testing.assert_equal(sparse.load_npz(tmp_path / "out.npz").data, [1, 3, np.nan])


def test_filter_arff_declares_training_categories(create_filter):
    result = create_filter(MIXED_TRAINING_TABLE)(MIXED_NEW_TABLE, "--to", "arff")
    assert "'home' {'free','own','rent'}" in result.stdout


def test_filter_arff_with_version_1_ranking_declares_input_categories(featsel, write_file):
    ranking_name = write_file("v.tsv", format_column_ranking(v="categorical"))
    content = "v,label\nx,no\nx,yes\nX,yes\nx,no\nw,no\n"
    result = featsel("filter", "--vocab", ranking_name, "--to", "arff", stdin=content)
    assert "'v' {'w','x'}" in result.stdout


def test_filter_reformatted_categories_match_training_categories(create_filter):
    training_content = "member,zone,label\n" + "True,01,a\nFalse,02,b\n" * 6
    run_filter = create_filter(training_content, "--categorical", "zone")
    expected = run_filter(training_content, "--to", "svmlight").stdout
    assert len(set(expected.splitlines())) == 2
    rows = "1,1,a\n0,2,b\n" * 6
    assert run_filter("member,zone,label\n" + rows, "--to", "svmlight").stdout == expected
    assert run_filter(rows, "--to", "svmlight").stdout == expected


def test_filter_term_list_with_several_text_columns_requires_option(featsel, write_file):
    content = "label,text,reply\n" + expand_template("{label},{text},{text}", 60)
    arguments = ["filter", write_file("in.csv", content), "--vocab", "-"]
    featsel(*arguments, stdin="tea\n").assert_error("--text", "text, reply")
    assert featsel(*arguments, "--text", "text", stdin="tea\n").exit_status == 0


def test_filter_unlabeled_row_never_gets_class_number(featsel, write_file):
    name = write_file("in.csv", "label,text\n0,tea\n1,ale\n,tea\n")
    arguments = ["filter", name, "--to", "svmlight"]
    featsel(*arguments, "--vocab", "-", stdin="tea\n").assert_error("--classes")
    assert featsel(*arguments, "-k", "1").stdout == "0\n1 1:1\n-1\n"


@pytest.mark.parametrize(("positive_class", "similar_class"), [("7", "007"), ("y", "t")])
def test_filter_positive_class_excludes_similar_class(create_filter, positive_class, similar_class):
    content = "label,text\n" + f"{positive_class},tea\n{similar_class},ale\nx,gin\n" * 3
    result = create_filter(content)(content, "--to", "svmlight", "--positive", positive_class)
    assert [line.split()[0] for line in result.stdout.splitlines()] == ["1", "-1", "-1"] * 3


def test_predict_reports_column_with_unseen_category(featsel, write_file):
    write_file("train.csv", "home,x,label\n" + expand_template("in {label},{number},{label}", 60))
    assert featsel("train", "train.csv", "--top", "2", "-o", "model.tsv").exit_status == 0
    result = featsel("predict", "--model", "model.tsv", stdin="home,x\nboat,1\nin a,0\n")
    assert len(result.rows) == 2
    result.assert_stderr_contains("categories", "home")
