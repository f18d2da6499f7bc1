"""Errors, warnings and summaries of the Python API name keywords instead of flags."""

import pytest

from featsel_cli import (
    DataError,
    ScoreFunction,
    TermSelector,
    UsageError,
    count_terms,
    evaluate_features,
    filter_features,
    rank_features,
    train_model,
)
from featsel_cli.api.messages import translate_message
from featsel_cli.errors import emit_warning

PAIRS = [("spam", "win a prize"), ("ham", "see you at lunch")] * 5
LABELS = [label for label, _ in PAIRS]
TEXTS = [text for _, text in PAIRS]


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("pass `--decimal ,`", 'pass `decimal=","`'),
        ("pass --no-header or --header.", "pass `header=False` or `header=True`."),
        ("pass --no-label", "pass `no_label=True`"),
        ("(see --from, --min-df)", "(see `format`, `min_df`)"),
        ("--label-form; --label", "`label_form`; `label`"),
        ("`--from class-files`", '`format="class-files"`'),
        ("`--label NAME`", "`label=NAME`"),
        ("`--label 2`", "`label=2`"),
        ("`--label 'my column'`", '`label="my column"`'),
        ("`--label 类别`", '`label="类别"`'),
        ("`--missing=NA`", '`missing="NA"`'),
        ("`--max-corr 0.9`", "`max_corr=0.9`"),
        ("`--min-df 5%`", '`min_df="5%"`'),
        ("`--quote '\"'`", '`quote="\\""`'),
        ("`--classes a,b`", '`classes=["a", "b"]`'),
        ("`--classes A,B,...`", "`classes=[A,B,...]`"),
        ("`--header --skip-rows 3`", "`header=True, skip_rows=3`"),
        ("`-m ig`, `-o FILE` or -o", '`method="ig"`, `output=FILE` or `output`'),
        (
            "the file's rows need --table; it's empty",
            "the file's rows need `table=True`; it's empty",
        ),
    ],
)
def test_translate_message_replaces_flags(message, expected):
    assert translate_message(message) == expected


@pytest.mark.parametrize(
    "message",
    [
        "cannot parse '--top' in column 'a --label b'",
        'cannot parse "it\'s --top"',
        "cannot parse '`--decimal ,`'",
        "cannot open data/--top, --top.csv, --top/a.csv or a--top",
        "run `featsel score --top 5`",
        "run: python -m pip install, or jq -c",
        "--unknown and `--unknown 3`",
        'pass `decimal=","`',
    ],
)
def test_translate_message_keeps_values_paths_and_commands(message):
    assert translate_message(message) == message


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (lambda: rank_features(PAIRS, max_p=2), "`max_p`"),
        (lambda: rank_features(PAIRS, format="nope"), "`format`"),
        (lambda: count_terms(PAIRS, tokenizer="chars", stem="en"), '`tokenizer="chars"`'),
        (lambda: filter_features(PAIRS, top=1, weight="tfidf"), "`output=FILE`"),
        (lambda: evaluate_features(PAIRS, folds=1), "`folds`"),
        (lambda: train_model(PAIRS), "`vocab=FILE`"),
        (lambda: train_model(PAIRS, top=1).predict(TEXTS, skip_rows=-1), "`skip_rows`"),
        (lambda: TermSelector(min_df="x").fit(TEXTS, LABELS), "`min_df`"),
        (lambda: TermSelector(weight="x").fit_transform(TEXTS, LABELS), "`weight`"),
        (lambda: ScoreFunction(combine="x"), "`combine`"),
    ],
)
def test_usage_error_names_keyword(call, expected):
    with pytest.raises(UsageError) as caught:
        call()
    assert expected in str(caught.value)
    assert "--" not in str(caught.value)


def test_error_raised_while_reading_names_keyword(tmp_path):
    path = tmp_path / "rows.csv"
    path.write_text("label,text\n" + "a,good film\nb,bad film\n" * 10_000 + "a,one,too,many\n")
    with pytest.raises(DataError, match="line 20002") as caught:
        rank_features(path)
    assert "`skip_bad_rows=True`" in str(caught.value)


def test_error_keeps_column_names_that_resemble_flags(tmp_path):
    path = tmp_path / "rows.csv"
    path.write_text("--top,size --jobs,label\n" + "1,2,a\n3,4,b\n" * 10)
    with pytest.raises(DataError) as caught:
        rank_features(path, label="absent")
    assert "'--top', 'size --jobs', label" in str(caught.value)


def test_error_keeps_path_that_contains_flag(tmp_path):
    path = tmp_path / "with --top 5.csv"
    with pytest.raises(DataError) as caught:
        rank_features([path])
    assert str(path) in str(caught.value)


@pytest.mark.parametrize(
    "call",
    [
        lambda words: rank_features(PAIRS, dictionary=words),
        lambda words: count_terms(PAIRS, dictionary=words),
        lambda words: train_model(PAIRS, top=1, dictionary=words),
        lambda words: TermSelector(dictionary=words).fit(TEXTS, LABELS),
    ],
    ids=["rank_features", "count_terms", "train_model", "TermSelector"],
)
def test_dictionary_warning_names_keyword(call):
    with pytest.warns(UserWarning, match="`dictionary`.*'卡尔·马克思'") as caught:
        call(["蓝瘦香菇", "卡尔·马克思"])
    assert not any("--" in str(warning.message) for warning in caught)


def test_dictionary_warning_keeps_path_that_contains_flag(tmp_path):
    path = tmp_path / "with --top 5.txt"
    path.write_text("蓝瘦香菇\n卡尔·马克思\n", encoding="utf-8")
    with pytest.warns(UserWarning, match="`dictionary`") as caught:
        count_terms(PAIRS, dictionary=path)
    assert str(path) in str(caught[0].message)


def test_warning_after_failed_api_call_keeps_flag():
    with pytest.raises(UsageError):
        rank_features(PAIRS, max_p=2)
    with pytest.warns(UserWarning, match="^pass --dictionary$"):
        emit_warning("pass --dictionary")


def test_summary_names_keyword():
    pairs = [(label, f"<p>{text}</p> <div><b>now</b></div>") for label, text in PAIRS]
    actual = rank_features(pairs).attrs["summary"]
    assert 'clean="html"' in actual
    assert "--" not in actual
