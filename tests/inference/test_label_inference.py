"""Inference of how a cell encodes its labels: separators, lists, null tokens and objects."""

import json

import pandas as pd
import pytest

from featsel_cli import DataError, rank_features
from featsel_cli.readers.base import MAX_SAMPLE_ROW_COUNT
from featsel_cli.readers.label_checks import find_label_separator
from helpers.inference_data import make_jsonl_corpus, make_labeled_csv, make_sentence


@pytest.mark.parametrize("separator", ["#", "+", "/", " & ", "-", "_", "::", " ", "||", "、"])
def test_find_label_separator_detects_any_punctuation(separator):
    labels = ["tax", "law", "art", f"tax{separator}law", f"art{separator}law"]
    assert find_label_separator(labels).separator == (separator.strip() or " ")


@pytest.mark.parametrize(
    "labels",
    [
        ["spam", "non-spam"],
        ["FOOD#PRICE", "FOOD#QUALITY", "DRINK#PRICE", "DRINK#QUALITY"],
        ["comp.graphics", "comp.sys.mac", "comp.sys.pc", "sci.med"],
        ["oil", "olive", "olive-oil", "food-safety", "ice-cream", "slow-cooking"],
        ["C", "C++", "C#"],
        ["good", "very good", "bad", "very bad"],
    ],
)
def test_find_label_separator_ignores_compound_names(labels):
    assert find_label_separator(labels) is None


def test_decimal_labels_are_not_combinations(diagnose, write_file):
    labels = ["1", "1.5", "5", "5.1"]
    actual = diagnose(write_file("in.csv", make_labeled_csv(labels)))
    assert actual.class_counts == dict.fromkeys(labels, 15)


def test_reordered_label_pairs_are_rejected(diagnose, write_file):
    with pytest.raises(DataError, match="--label-separator '#'"):
        diagnose(write_file("in.csv", make_labeled_csv(["a#b", "b#a", "a#c"])))


@pytest.mark.parametrize(
    "cells",
    [
        ("[a, b]", "[a]", "[b, c]"),
        ("(a, b)", "(a)", "(b, c)"),
        ("[a|b]", "[a]", "[b|c]"),
        ("[a, b]", "a", "[b, c]", "b", "c"),
    ],
)
def test_unquoted_label_lists_match_json_lists(diagnose, tmp_path, write_file, cells):
    json_cells = [json.dumps([label for label in cell if label.isalpha()]) for cell in cells]
    expected = rank_features(tmp_path / write_file("json.csv", make_labeled_csv(json_cells)))
    actual = rank_features(tmp_path / write_file("unquoted.csv", make_labeled_csv(cells)))
    assert actual["score"].tolist() == expected["score"].tolist()
    assert set(diagnose("unquoted.csv").class_counts) == {"a", "b", "c"}


@pytest.mark.parametrize("token", ["NA", "NULL", "nan", "-", "?", "N/A", "(null)"])
def test_null_token_after_sample_is_rejected(diagnose, write_file, token):
    content = make_labeled_csv(["good", "bad"], MAX_SAMPLE_ROW_COUNT + 100)
    with pytest.raises(DataError, match="--missing="):
        diagnose(write_file("in.csv", f"{content}{token},some more text\n"))


@pytest.mark.parametrize("labels", [("EU", "AS", "NA"), ("+", "-")])
def test_null_token_resembling_other_labels_is_reported_as_class(featsel, write_file, labels):
    result = featsel("score", write_file("in.csv", make_labeled_csv(labels)))
    result.assert_read(60, len(labels))
    result.assert_stderr_contains(repr(labels[-1]), "--missing")


def test_lowercase_none_label_is_class(diagnose, write_file):
    labels = ["none", "rude", "abusive"]
    actual = diagnose(write_file("in.csv", make_labeled_csv(labels)))
    assert actual.class_counts == dict.fromkeys(labels, 20)


@pytest.mark.parametrize("encode_label", [lambda label: [label], str], ids=["JSON", "repr"])
def test_json_label_objects_are_rejected(diagnose, write_file, encode_label):
    content = make_jsonl_corpus(
        lambda index: {"label": encode_label({"name": index % 3, "user": index % 2})}
    )
    with pytest.raises(DataError, match=r"'label'.* objects"):
        diagnose(write_file("in.jsonl", content))


def test_parquet_label_objects_require_label_form(diagnose, write_file):
    annotations = [[{"label": index % 3, "user": index % 2}] for index in range(60)]
    frame = pd.DataFrame({"text": map(make_sentence, range(60)), "annotations": annotations})
    name = write_file("in.parquet", frame.to_parquet())
    with pytest.raises(DataError, match=r"'annotations'.* objects.*--label-form list"):
        diagnose(name)
    assert diagnose(name, "--label-form", "list").class_count == 6


def test_fasttext_labels_before_tab_keep_spaces(diagnose, write_file):
    labels = ["credit card", "credit line", "home loan"]
    content = "".join(
        f"__label__{labels[index % 3]}\t{make_sentence(index)}\n" for index in range(60)
    )
    assert diagnose(write_file("in.txt", content)).class_counts == dict.fromkeys(labels, 20)


def test_fasttext_text_before_tab_is_not_label(diagnose, write_file):
    content = "".join(
        f"__label__{'ab'[index % 2]} title w{index}\t{make_sentence(index)}\n"
        for index in range(60)
    )
    assert diagnose(write_file("in.txt", content)).class_counts == {"a": 30, "b": 30}


def test_fasttext_labels_separated_by_commas_exclude_commas(diagnose, write_file):
    prefixes = ["__label__a,__label__b", "__label__a", "__label__c, __label__b"]
    content = "".join(f"{prefixes[index % 3]} {make_sentence(index)}\n" for index in range(60))
    assert diagnose(write_file("in.txt", content)).class_counts == {"a": 40, "b": 40, "c": 20}
