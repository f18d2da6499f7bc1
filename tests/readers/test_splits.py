"""Distinguishing the names of dataset splits from those of classes and shards."""

import pytest

from featsel_cli.readers.splits import find_split_names, identify_splits, is_split_name_set


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("KDDTrain+.txt", ("train",)),
        ("adult.test", ("test",)),
        ("split=validation/part-0.parquet", ("validation",)),
        ("trainingset2.csv", ("train",)),
        ("testB.csv", ("test",)),
        ("traindev.csv", ("train", "dev")),
        ("训练集.csv", ("train",)),
        ("contest_device_interval_restraint.csv", ()),
    ],
)
def test_find_split_names_matches_whole_words(name, expected):
    assert find_split_names(name) == expected


@pytest.mark.parametrize(
    "names",
    [
        "train unlabelled",
        "train unsup images",
        "train test alpha beta gamma",
        "reviews_train reviews_val",
        "train_labelled test_public",
        "emotrain.txt emotest.txt",
        "trn tst",
    ],
)
def test_is_split_name_set_accepts_splits(names):
    assert is_split_name_set(names.split())


@pytest.mark.parametrize(
    "names",
    [
        "valid invalid",
        "strength_training yoga",
        "train_pos.txt train_neg.txt",
        "doctor hotel train",
        "dev ops hr",
        "web-dev software-testing design sales",
        "book_train test_drive weather",
    ],
)
def test_is_split_name_set_rejects_classes(names):
    assert not is_split_name_set(names.split())


@pytest.mark.parametrize(
    ("paths", "expected_count"),
    [
        ("emotrain1 emotrain2 emotest", 2),
        ("trainingsdaten testdaten", 2),
        ("traindev heldout", 2),
        ("学習 テスト", 2),
        ("test_matched test_mismatched", 2),
        ("news_train news_train_small", 2),
        ("train train_2", 1),
        ("train_day1 train_day2", 1),
        ("train_aa train_ab", 1),
        ("train-00000-of-00002-9fabc01d2e train-00001-of-00002-77beef3a0c", 1),
        ("test_jan test_feb", 1),
        ("blood_test_north blood_test_south", 1),
        ("train/north train/south", 1),
    ],
)
def test_identify_splits_separates_splits_and_joins_shards(paths, expected_count):
    assert len(set(identify_splits(paths.split()).values())) == expected_count
