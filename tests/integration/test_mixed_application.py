"""Applying a ranking of terms and columns: filter, train and predict."""

import io

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import load_svmlight_file
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer

from featsel_cli import DataError, Model, UsageError, filter_features, rank_features, train_model
from helpers.mixed_data import MIXED, generate_tickets

pytestmark = pytest.mark.usefixtures("in_tmp_path")

TRAIN = generate_tickets()
TEST = generate_tickets(100, seed=1)
FEATURES = [("price", "numeric"), ("price", "term"), ("channel", "categorical"), ("gold", "term")]
TERMS = ["price", "gold"]


@pytest.fixture(scope="module")
def ranking():
    """Return the rows of FEATURES, in that order, with the training cell of the whole ranking."""
    full = rank_features(TRAIN, **MIXED)
    rows = full.set_index(["feature", "type"]).loc[FEATURES].reset_index()[full.columns]
    return rows.assign(training=[full["training"][0], "", "", ""])


def read_matrix(vocab, data=TEST, **options):
    """Return `data` filtered to an npz file, as a DataFrame with the feature names."""
    filter_features(data, vocab, output="out.npz", **options)
    return pd.DataFrame(sparse.load_npz("out.npz").toarray(), columns=np.load("out.npz")["terms"])


@pytest.mark.parametrize(
    ("weight", "vectorizer"), [("count", CountVectorizer), ("tfidf", TfidfVectorizer)]
)
def test_mixed_matrix_has_features_in_ranking_order(ranking, weight, vectorizer):
    terms = vectorizer(vocabulary=TERMS).fit(TRAIN["text"]).transform(TEST["text"]).toarray()
    actual = read_matrix(ranking, weight=weight)
    channels = [name.removeprefix("channel=") for name in actual.columns[2:5]]
    assert list(actual.columns[[0, 1, 5]]) == ["price", "term:price", "gold"]
    one_hot = pd.get_dummies(TEST["channel"])[channels]
    expected = np.column_stack([TEST["price"], terms[:, 0], one_hot, terms[:, 1]])
    assert actual.to_numpy() == pytest.approx(expected)


def test_mixed_text_matrix_formats_equal_npz(ranking, tmp_path):
    expected = read_matrix(ranking)
    for name in ("out.svm", "out.vw", "out.arff"):
        filter_features(TEST, ranking, output=name)
    assert load_svmlight_file("out.svm")[0].toarray() == pytest.approx(expected.to_numpy())
    lines = (tmp_path / "out.vw").read_text().splitlines()
    records = [dict(item.split(":") for item in line.split()[2:]) for line in lines]
    actual = pd.DataFrame(records, columns=expected.columns.str.replace(":", "%3A"), dtype=float)
    assert actual.fillna(0).to_numpy() == pytest.approx(expected.to_numpy())
    assert filter_features("out.arff", top="100%", method="ig")[expected.columns].equals(expected)


@pytest.mark.parametrize("input_format", ["csv", "jsonl", "parquet"])
def test_mixed_rows_keep_label_filtered_text_and_selected_columns(ranking, input_format):
    TEST.to_csv("in.csv", index=False)
    TEST.to_json("in.jsonl", orient="records", lines=True)
    TEST.to_parquet("in.parquet")
    texts = [" ".join(word for word in text.split() if word in TERMS) for text in TEST["text"]]
    expected = TEST.assign(text=texts)[["text", "price", "channel", "label"]]
    readers = {
        "csv": lambda path: pd.read_csv(path, keep_default_na=False),
        "jsonl": lambda path: pd.read_json(path, lines=True, precise_float=True),
        "parquet": pd.read_parquet,
    }
    for output_format, read_frame in readers.items():
        filter_features(f"in.{input_format}", ranking, output=f"out.{output_format}")
        assert read_frame(f"out.{output_format}").to_dict() == expected.to_dict()
    assert filter_features(TEST, ranking).to_dict() == expected.to_dict()


def test_text_formats_refuse_selected_columns(ranking):
    with pytest.raises(UsageError, match=r"has columns too \(price, channel\)"):
        filter_features(TEST, ranking, output="out.ft")


@pytest.mark.parametrize("dropped", [[], ["type"], ["source"]])
@pytest.mark.parametrize("extension", ["csv", "jsonl"])
def test_edited_mixed_ranking_tells_terms_from_columns(ranking, dropped, extension):
    edited = ranking.drop(columns=dropped)
    edited.to_csv("vocab.csv")
    edited.to_json("vocab.jsonl", orient="records", lines=True)
    assert read_matrix(f"vocab.{extension}").equals(read_matrix(ranking))


@pytest.mark.parametrize(
    ("fields", "options"), [(["feature", "score"], MIXED), (["feature", "training"], {})]
)
def test_untyped_mixed_ranking_with_distinct_names_applies(ranking, fields, options):
    distinct = ranking.drop(index=1)
    actual = filter_features(TEST, distinct[fields], **options)
    assert actual.equals(filter_features(TEST, distinct))


def test_sparse_arff_with_text_and_only_a_categorical_column_is_filtered(write_file):
    header = "@relation r\n@attribute text string\n@attribute x numeric\n"
    header += "@attribute channel {mail,chat}\n@attribute label {a,b}\n@data\n"
    rows = "{0 'one two',1 3,2 chat,3 a}\n{0 'one',1 4,2 mail,3 b}\n" * 5
    path = write_file("a.arff", header + rows)
    actual = filter_features(path, text="text", categorical="channel", top=2)
    assert actual[:2].values.tolist() == [["two", "chat", "a"], ["", "mail", "b"]]


def test_rows_added_by_name_are_columns_if_training_had_them(ranking):
    edited = pd.concat([ranking, pd.DataFrame({"feature": ["cents", "refund"]})])
    actual = read_matrix(edited)
    assert actual["cents"].tolist() == TEST["cents"].tolist()
    assert actual["refund"].tolist() == TEST["text"].str.count("refund").tolist()


def test_mixed_ranking_without_header_and_training_cell_applies(ranking):
    rows = ranking[ranking["feature"] == "price"].assign(training="")
    rows.to_csv("vocab.tsv", sep="\t", header=False, index=False)
    assert read_matrix("vocab.tsv", classes=sorted(set(TEST["label"]))).equals(
        read_matrix(ranking).iloc[:, :2]
    )


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda frame: frame.drop(columns=["source", "type"]), "lists 'price' more than once"),
        (lambda frame: frame.assign(type="word"), "line 2: the type must be"),
    ],
)
def test_mixed_ranking_without_usable_types_is_rejected(ranking, edit, message):
    with pytest.raises(DataError, match=message):
        filter_features(TEST, edit(ranking))


def test_bare_list_prefixes_a_term_named_like_an_unselected_column(featsel, write_file):
    write_file("a.csv", TRAIN.to_csv(index=False))
    arguments = ["--text", "text", "--categorical", "channel", "--top", 2, "--to", "terms"]
    assert featsel("score", "a.csv", *arguments).stdout.split() == ["term:price", "refund"]


@pytest.mark.parametrize("top", [2, 4])
def test_bare_list_names_columns_unless_prefixed(write_file, top):
    write_file("vocab.terms", "\n".join(["term:price", "refund", "price", "cents"][:top]))
    actual = filter_features(TEST, "vocab.terms", **MIXED)
    assert list(actual.columns) == ["text", *["price", "cents"][: top - 2], "label"]
    assert set(actual["text"]) == {"price", "refund"}


def test_term_ranking_rejects_options_that_add_columns():
    with pytest.raises(UsageError, match="ranks terms"):
        filter_features(TEST, rank_features(TRAIN), text="text", numeric="price")


@pytest.mark.parametrize(
    ("column", "message"),
    [("text", r"lacks the text columns.*\(text\)"), ("price", "lacks 1 column.*price")],
)
def test_new_data_without_a_needed_column_is_rejected(ranking, column, message):
    with pytest.raises(DataError, match=message):
        filter_features(TEST.drop(columns=column), ranking)


@pytest.mark.parametrize("extension", ["tsv", "csv", "jsonl"])
def test_mixed_model_predicts_unlabeled_rows_after_saving(ranking, extension):
    model = train_model(TRAIN, ranking)
    model.save(f"model.{extension}")
    unlabeled = TEST[["channel", "price", "text"]]
    actual = Model.load(f"model.{extension}").predict(unlabeled, why=True)
    assert actual["predicted"].tolist() == TEST["label"].tolist()
    assert {"price", "term:price"} <= set(actual["why"].explode())


def test_mixed_model_with_reordered_rows_predicts_the_same(ranking, tmp_path):
    model = train_model(TRAIN, ranking)
    model.save("model.tsv")
    header, *lines = (tmp_path / "model.tsv").read_text().splitlines()
    (tmp_path / "model.tsv").write_text("\n".join([header, *reversed(lines)]))
    actual = Model.load("model.tsv").predict(TEST)["margin"]
    assert actual.tolist() == pytest.approx(model.predict(TEST)["margin"].tolist(), abs=1e-5)


@pytest.mark.parametrize("has_terms", [True, False])
def test_mixed_model_of_one_kind_equals_the_separate_model(ranking, has_terms):
    rows = ranking[(ranking["type"] == "term") == has_terms]
    train_model(TRAIN, rows.assign(training=[ranking["training"][0], ""])).save("model.tsv")
    names = pd.DataFrame({"term" if has_terms else "column": rows["feature"]})
    expected = train_model(TRAIN, names, label="label").predict(TEST)["margin"]
    actual = Model.load("model.tsv").predict(TEST["text"] if has_terms else TEST)["margin"]
    assert actual.tolist() == pytest.approx(expected.tolist(), abs=1e-5)


def test_mixed_headerless_input_is_matched_by_position(featsel, write_file):
    text = TRAIN[["text", "price", "cents", "label"]].to_csv(index=False, header=False)
    arguments = ["--text", 1, "--label", 4, "--table", "--top", 5, "--to", "jsonl"]
    result = featsel("filter", *arguments, stdin=text)
    actual = pd.read_json(io.StringIO(result.stdout), lines=True)
    assert list(actual.columns) == ["text", "2", "3", "label"]


@pytest.mark.parametrize(
    ("name", "weight", "noun"), [("refund", "woe", "column"), ("price", "tfidf", "term")]
)
def test_filter_notes_a_weight_that_applies_to_no_feature(featsel, write_file, name, weight, noun):
    full = rank_features(TRAIN, **MIXED)
    rows = full[(full["feature"] == name) & ((full["type"] == "term") == (noun == "column"))]
    rows.assign(training=full["training"][0]).to_csv("vocab.csv", index=False)
    data = write_file("a.csv", TEST.to_csv(index=False))
    result = featsel("filter", data, "--vocab", "vocab.csv", "--to", "vw", "--weight", weight)
    result.assert_stderr_contains(f"no {noun} is selected, so `--weight {weight}` has no effect")
