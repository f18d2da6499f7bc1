"""Columns and classes that come from the names of directories and files."""

import pandas as pd
import pytest

from featsel_cli import DataError, rank_features
from helpers.documents import generate_documents
from helpers.scores import approx_printed, compute_api_scores
from reference.columns import compute_column_score
from reference.corpus import ReferenceCorpus

DOCUMENTS = generate_documents(5, class_sizes=(14, 10, 6))
FRAME = pd.DataFrame(DOCUMENTS, columns=["label", "text"]).assign(year=[2020, 2021] * 15)
SERIALIZERS = {
    "parquet": lambda frame: frame.to_parquet(index=False),
    "json": lambda frame: frame.to_json(orient="records", lines=True),
    "csv": lambda frame: frame.to_csv(index=False),
}


@pytest.mark.parametrize("key", ["year", "label"])
@pytest.mark.parametrize("extension", SERIALIZERS)
def test_hive_partition_key_becomes_column(tmp_path, write_file, key, extension):
    for value, partition in FRAME.groupby(key):
        content = SERIALIZERS[extension](partition.drop(columns=key))
        write_file(f"data/{key}={value}/part-0.{extension}", content)
    write_file("data/_committed_1", "{}")
    write_file("data/_temporary/0/junk", "x")

    expected = ReferenceCorpus(DOCUMENTS).compute_scores()
    assert compute_api_scores(tmp_path / "data") == approx_printed(expected)

    expected = {"label": compute_column_score(list(FRAME["label"]), list(FRAME["year"]), "ig")}
    actual = compute_api_scores(tmp_path / "data", label="year", ignore="text")
    assert actual == approx_printed(expected)


def test_plain_text_files_become_classes(featsel, write_file):
    write_file("a.txt", "Well, it rained\nCold and wet all day\n")
    write_file("b.txt", "Sun at last\n")
    result = featsel("score", "a.txt", "b.txt")
    result.assert_read(3, 2)
    assert result.rows_by_name["sun"]["class"] == "b"


def test_class_file_name_with_dot_is_kept_whole(tmp_path, write_file):
    name_by_label = {"c0": "sci.med", "c1": "sci.space", "c2": "rec.autos"}
    for file_label, name in name_by_label.items():
        lines = [f"{text}\n" for label, text in DOCUMENTS if label == file_label]
        write_file(f"news/{name}", "".join(lines))
    actual = set(rank_features(tmp_path / "news")["class"]) - {""}
    assert actual == set(name_by_label.values())


@pytest.mark.parametrize("class_names", [["neg", "pos"], ["party", "sports"], ["1star", "5star"]])
def test_class_files_with_label_like_column_require_option(tmp_path, write_file, class_names):
    for name in class_names:
        rows = (
            f"{name} words come in this review {index},{'web' if index % 3 else 'app'}\n"
            for index in range(20)
        )
        write_file(f"reviews/{name}.csv", "text,source\n" + "".join(rows))
    directory = tmp_path / "reviews"
    with pytest.raises(DataError, match=r"class-files.*label.{1,2}source"):
        rank_features(directory)
    assert rank_features(directory, format="class-files", top=2)["class"].tolist() == class_names
    assert set(rank_features(directory, label="source")["class"]) >= {"web", "app"}
