"""Classification of directories and archives as splits, shards, class files or documents."""

import json
import zipfile

import pyarrow as pa
import pytest

from featsel_cli import DataError, rank_features
from featsel_cli.readers.base import MAX_SAMPLE_ROW_COUNT, SAMPLE_BYTES
from helpers.documents import generate_documents
from helpers.scores import approx_printed
from helpers.serialization import format_csv, format_tsv
from reference.corpus import ReferenceCorpus

DOCUMENTS = generate_documents(5, class_sizes=(40, 30, 20))
EXPECTED_SCORES = ReferenceCorpus(DOCUMENTS).compute_scores()
HALVES = DOCUMENTS[::2], DOCUMENTS[1::2]
UNLABELED_LINES = "".join(f"{text}\n" for _, text in DOCUMENTS)
PNG_HEADER = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"


@pytest.fixture(params=["directory", "zip"])
def save_tree(request, tmp_path, write_file):
    """Return a function that saves files as a directory or an archive, and returns its path."""

    def save_files(files):
        if request.param == "directory":
            for name, content in files.items():
                write_file(f"data/{name}", content)
            return tmp_path / "data"
        with zipfile.ZipFile(tmp_path / "data.zip", "w") as archive:
            for name, content in files.items():
                archive.writestr(name, content)
        return tmp_path / "data.zip"

    return save_files


def compute_scores(source, **options):
    ranking = rank_features(source, **options)
    return dict(zip(ranking["term"], ranking["score"], strict=True))


def get_counts(diagnostics):
    """Return the document count and the class count of a corpus."""
    assert not diagnostics.is_table
    return diagnostics.row_count, diagnostics.class_count


def make_lines(prefixes, separator=" "):
    """Return 30 lines of text that start with each of `prefixes` in turn."""
    return "".join(
        f"{prefixes[index % len(prefixes)]}{separator}order number w{index} came late\n"
        for index in range(30)
    )


def make_class_tree(content, names=("neg", "pos"), file_count=6):
    """Return `file_count` files of `content` in each of the directories `names`, by path."""
    return {f"{name}/{index}.txt": content for name in names for index in range(file_count)}


def make_articles(sections):
    """Return an unlabeled CSV corpus whose `section` column alternates between two `sections`."""
    rows = [
        (text, sections[index % 2], f"2017-12-0{index % 3 + 1}")
        for index, (_, text) in enumerate(DOCUMENTS)
    ]
    return format_csv([("text", "section", "date"), *rows])


@pytest.mark.parametrize(
    "paths",
    [
        ("train.tsv", "test.tsv"),
        ("corpus.tsv", "corpus.dev.tsv"),
        ("train/data.tsv", "validation/data.tsv"),
        ("en/train.tsv", "en/test.tsv"),
        ("newstrain.tsv", "newstest.tsv"),
        ("train.tsv", "train_small.tsv"),
        ("split=train/part-0.tsv", "split=test/part-0.tsv"),
    ],
)
@pytest.mark.parametrize("options", [{}, {"label": "label"}])
def test_directory_of_splits_is_rejected(save_tree, paths, options):
    root = save_tree(dict.fromkeys(paths, format_tsv(DOCUMENTS)))
    with pytest.raises(DataError, match=f"several splits.*as in {root}/{paths[0]}"):
        rank_features(root, **options)
    assert compute_scores(root / paths[0]) == approx_printed(EXPECTED_SCORES)


@pytest.mark.parametrize("paths", [("train.txt", "test.txt"), ("train/1.txt", "test/1.txt")])
def test_split_names_of_unlabeled_text_are_not_classes(save_tree, paths):
    with pytest.raises(DataError, match="several splits"):
        rank_features(save_tree(dict.fromkeys(paths, UNLABELED_LINES)))


@pytest.mark.parametrize("names", [("train.txt", "dev.txt"), ("part-0.txt", "part-1.txt")])
def test_split_or_shard_arguments_of_plain_text_are_not_classes(diagnose, write_file, names):
    with pytest.raises(DataError, match=f"{names[0]} .*--from class-files.*--no-label"):
        diagnose(*(write_file(name, UNLABELED_LINES) for name in names))


def test_splits_as_separate_arguments_are_one_dataset(tmp_path, write_file):
    names = (
        write_file("train.tsv", format_tsv(HALVES[0])),
        write_file("test.tsv", format_tsv(HALVES[1])),
    )
    assert compute_scores([tmp_path / name for name in names]) == approx_printed(EXPECTED_SCORES)


@pytest.mark.parametrize(
    "paths", [("2023/rows.tsv", "2024/rows.tsv"), ("a/rows", "b/rows"), ("north.txt", "south.txt")]
)
def test_files_with_label_column_are_shards(save_tree, paths):
    root = save_tree(dict(zip(paths, map(format_tsv, HALVES), strict=True)))
    assert compute_scores(root) == approx_printed(EXPECTED_SCORES)


def test_numbered_headerless_tables_are_shards(diagnose, save_tree):
    rows = [(index / 8, index % 7 / 4, "ab"[index % 2]) for index in range(40)]
    root = save_tree({"log01.csv": format_csv(rows[:20]), "log02.csv": format_csv(rows[20:])})
    actual = diagnose(root)
    assert actual.is_table
    assert (actual.row_count, actual.class_count, actual.feature_count) == (40, 2, 2)


@pytest.mark.parametrize(
    "other_file",
    [
        {"notes.txt": UNLABELED_LINES},
        {"plot.png": PNG_HEADER},
        {"rows.csv": format_csv([("label", "text"), *DOCUMENTS])},
    ],
    ids=["plain text", "binary", "same rows in another format"],
)
def test_directory_of_mixed_files_is_rejected(diagnose, save_tree, other_file):
    files = {"rows.tsv": format_tsv(DOCUMENTS), **other_file}
    with pytest.raises(DataError, match=rf"\({', '.join(sorted(files))}\).*--from class-files"):
        diagnose(save_tree(files))


def test_labeled_file_beside_directories_is_rejected(diagnose, save_tree):
    root = save_tree({"rows.tsv": format_tsv(DOCUMENTS), "docs/a.txt": "notes", "src/a.py": "pass"})
    with pytest.raises(DataError, match=r"rows\.tsv.*--from class-folders"):
        diagnose(root)


def test_class_files_with_id_column_exclude_ids_from_text(save_tree):
    files = {"c0": "", "c1": "", "c2": ""}
    for index, (label, text) in enumerate(DOCUMENTS):
        files[label] += f"{900 + 7 * index}\t{text}\n"
    assert compute_scores(save_tree(files)) == approx_printed(EXPECTED_SCORES)


def test_class_file_of_repeated_unspaced_sentences_is_not_label_text(diagnose, write_file):
    spam = write_file(
        "spam.txt", "本公司代开发票，欢迎来电。 电话 123\n网站建设，价格优惠。 请联系\n" * 9
    )
    ham = write_file("ham.txt", "今天天气很好\n明天一起吃饭\n")
    assert diagnose(spam, ham).class_counts == {"spam": 18, "ham": 2}


def test_binary_file_in_class_directory_is_not_document(save_tree):
    files = {f"{label}/{index}": text for index, (label, text) in enumerate(DOCUMENTS)}
    root = save_tree(files | {"c1/figure": PNG_HEADER})
    with pytest.raises(DataError, match="c1/figure is an image"):
        rank_features(root, encoding="latin-1")
    assert compute_scores(root, skip_bad_rows=True) == approx_printed(EXPECTED_SCORES)


def test_saved_dataset_reads_only_listed_shards(diagnose, save_tree):
    table = pa.table(list(zip(*DOCUMENTS, strict=True)), ["label", "text"])
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    shard = sink.getvalue().to_pybytes()
    state = json.dumps({"_data_files": [{"filename": "new.arrow"}]})
    files = {"new.arrow": shard, "old.arrow": shard, "state.json": state, "dataset_info.json": "{}"}
    assert get_counts(diagnose(save_tree(files))) == (90, 3)


def test_saved_dataset_with_missing_shard_is_rejected(save_tree):
    state = json.dumps({"_data_files": [{"filename": "lost.arrow"}]})
    with pytest.raises(DataError, match=r"lists lost\.arrow"):
        rank_features(save_tree({"state.json": state, "dataset_info.json": "{}"}))


@pytest.mark.parametrize("name", ["b.tsv", "b.txt"])
def test_shard_with_leading_blank_lines_is_read(tmp_path, write_file, name):
    paths = (
        write_file("a.tsv", format_tsv(HALVES[0])),
        write_file(name, "\n" * MAX_SAMPLE_ROW_COUNT * 2 + format_tsv(HALVES[1])),
    )
    assert compute_scores([tmp_path / path for path in paths]) == approx_printed(EXPECTED_SCORES)


def test_shard_with_blank_sample_is_empty_only_if_all_blank(tmp_path, write_file):
    first = tmp_path / write_file("a.tsv", format_tsv(DOCUMENTS))
    blank_lines = "\n" * SAMPLE_BYTES * 2
    actual = compute_scores([first, tmp_path / write_file("b.tsv", blank_lines)])
    assert actual == approx_printed(EXPECTED_SCORES)
    with pytest.raises(DataError, match=r"b\.tsv .*1 MiB"):
        rank_features([first, tmp_path / write_file("b.tsv", blank_lines + format_tsv(DOCUMENTS))])


def test_shard_with_first_record_larger_than_sample_is_read(diagnose, write_file):
    first = write_file("a.tsv", format_tsv(DOCUMENTS))
    rows = [("label", "text"), ("c0", "long\n" * SAMPLE_BYTES), *DOCUMENTS]
    assert get_counts(diagnose(first, write_file("b.csv", format_csv(rows)))) == (181, 3)


def test_unlabeled_tables_in_directories_take_directory_names_as_classes(diagnose, save_tree):
    files = {
        f"{name}/rows.tsv": format_tsv(
            [(text,) for label, text in DOCUMENTS if label == name], ("text",)
        )
        for name in ("c0", "c1", "c2")
    }
    assert diagnose(save_tree(files)).class_counts == {"c0": 40, "c1": 30, "c2": 20}


def test_json_object_in_class_directory_is_one_document(diagnose, save_tree):
    files = {
        f"{label}/{index}.json": json.dumps({"body": text})
        for index, (label, text) in enumerate(DOCUMENTS)
    }
    assert diagnose(save_tree(files)).format == "class-folders"


def test_zip_shards_are_read_in_name_order(featsel, tmp_path):
    with zipfile.ZipFile(tmp_path / "data.zip", "w") as archive:
        archive.writestr("part-1.tsv", format_tsv(HALVES[1]))
        archive.writestr("part-0.tsv", format_tsv(HALVES[0]))
    actual = [row["label"] for row in featsel("filter", "data.zip", "-k", "3").rows]
    assert actual == [label for half in HALVES for label, _ in half]


@pytest.mark.parametrize(
    "content",
    [make_lines(["AGENT", "USER"], "\t"), make_lines(["Agent:", "User:"]), make_lines(["I", "W"])],
    ids=["transcript", "dialogue", "log"],
)
def test_documents_with_line_prefixes_keep_directory_classes(diagnose, save_tree, content):
    assert get_counts(diagnose(save_tree(make_class_tree(content)))) == (12, 2)


def test_labeled_lines_in_dated_directories_are_shards(diagnose, save_tree):
    root = save_tree(make_class_tree(make_lines("abc", "\t"), ("2023", "2024")))
    assert get_counts(diagnose(root)) == (360, 3)


def test_few_labeled_files_in_class_directories_are_rejected(diagnose, save_tree):
    root = save_tree(make_class_tree(make_lines("abc", "\t"), file_count=2))
    with pytest.raises(DataError, match=r"--label 1.*--from class-folders"):
        diagnose(root)


def test_json_documents_with_other_labels_than_directories_are_rejected(diagnose, save_tree):
    root = save_tree(
        {
            f"{label}/{index}.json": json.dumps({"text": text, "category": "xy"[index % 2]})
            for index, (label, text) in enumerate(DOCUMENTS)
        }
    )
    with pytest.raises(DataError, match=r"--label category.*--from class-folders"):
        diagnose(root)
    assert get_counts(diagnose(root, "--label", "category")) == (90, 2)
    assert get_counts(diagnose(root, "--from", "class-folders")) == (90, 3)


def test_json_documents_labeled_as_their_directories_are_shards(save_tree):
    files = {
        f"{label}/{index}.json": json.dumps({"text": text, "label": label})
        for index, (label, text) in enumerate(DOCUMENTS)
    }
    assert compute_scores(save_tree(files)) == approx_printed(EXPECTED_SCORES)


@pytest.mark.parametrize(
    ("names", "first_words", "class_count"),
    [
        (("xaa", "xab"), (["art", "law"], ["news", "sport"]), 4),
        (("art.txt", "law.txt"), (["art"], ["law"]), 2),
    ],
    ids=["split(1) output", "labels equal to names"],
)
def test_directory_and_argument_list_agree(
    diagnose, tmp_path, write_file, names, first_words, class_count
):
    paths = [
        tmp_path / write_file(f"data/{name}", make_lines(words))
        for name, words in zip(names, first_words, strict=True)
    ]
    assert get_counts(diagnose(*paths)) == (60, class_count)
    assert compute_scores(paths) == approx_printed(compute_scores(tmp_path / "data"))


def test_first_words_specific_to_each_file_are_ambiguous_only_in_argument_list(
    diagnose, tmp_path, write_file
):
    files = {"alarm.txt": make_lines(["set", "wake"]), "music.txt": make_lines(["play", "queue"])}
    paths = [tmp_path / write_file(f"data/{name}", lines) for name, lines in files.items()]
    assert get_counts(diagnose(tmp_path / "data")) == (60, 2)
    with pytest.raises(DataError, match=r"--from class-files.*--from label-text"):
        diagnose(*paths)


def test_first_words_that_are_identifiers_are_not_class_content(diagnose, save_tree):
    files = {"bank.txt": make_lines(["pay_bill", "get_pin"]), "car.txt": make_lines(["a_1", "a_2"])}
    with pytest.raises(DataError, match=r"--from class-files.*--from label-text"):
        diagnose(save_tree(files))


def test_metadata_column_specific_to_each_file_is_not_label(diagnose, save_tree):
    root = save_tree({"fake.csv": make_articles("ab"), "true.csv": make_articles("cd")})
    assert diagnose(root).class_counts == {"fake": 90, "true": 90}


def test_metadata_column_shared_by_files_is_rejected(diagnose, save_tree):
    root = save_tree({"east.csv": make_articles("ab"), "west.csv": make_articles("ab")})
    with pytest.raises(DataError, match=r"--from class-files.*--label section"):
        diagnose(root)


@pytest.mark.parametrize("pattern", ["{}.txt", "{}/1.txt"])
def test_class_named_train_among_ordinary_names_is_class(diagnose, save_tree, pattern):
    files = {pattern.format(name): UNLABELED_LINES for name in ("bus", "car", "train")}
    assert set(diagnose(save_tree(files)).class_counts) == {"bus", "car", "train"}


def test_split_error_lists_every_file(save_tree):
    root = save_tree(dict.fromkeys(("testA.tsv", "testB.tsv", "train.tsv"), format_tsv(DOCUMENTS)))
    with pytest.raises(DataError, match=r"\(testA.tsv, testB.tsv, train.tsv\)"):
        rank_features(root)


def test_split_error_suggests_all_class_files_of_training_split(save_tree):
    names = "train_pos.txt", "train_neg.txt", "test_pos.txt", "test_neg.txt"
    with pytest.raises(DataError, match=r"/train_\*"):
        rank_features(save_tree(dict.fromkeys(names, UNLABELED_LINES)))


def test_labeled_lines_with_shard_names_in_directories_are_shards(diagnose, save_tree):
    paths = [f"{name}/part-{index}.txt" for name in ("books", "films") for index in range(6)]
    root = save_tree(dict.fromkeys(paths, make_lines("abc", "\t")))
    assert get_counts(diagnose(root)) == (360, 3)


def test_class_directories_as_separate_arguments_are_rejected(featsel, write_file):
    for name in ("pos/1.txt", "pos/2.txt", "neg/1.txt", "neg/2.txt"):
        write_file(name, "some text")
    featsel("score", "pos", "neg").assert_error("pos", "parent directory", "--from class-files")
