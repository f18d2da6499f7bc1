"""Every command gives the native build's output from the wheels for Windows and Linux aarch64."""

import re
import shlex
import shutil

import numpy as np
import pandas as pd
import pytest

from featsel_cli.cli.main import COMMANDS
from helpers.documents import generate_documents
from helpers.paths import SAMPLE_DIRECTORY
from helpers.platforms import Aarch64Runner, WindowsRunner, run_for_bytes, run_python
from helpers.runner import FeatselRunner
from helpers.serialization import format_tsv

# Results have 10 significant digits. Math libraries differ in the last bit of log and exp, which
# can change the rounding of the tenth digit, and that is at most 1e-9 of the value.
RELATIVE_TOLERANCE = 1.01e-9
FLOAT_PATTERN = re.compile(r"(\d+\.\d+(?:e[-+]\d+)?)")
TABLE_ROW_COUNT = 400
MULTILINGUAL_DOCUMENTS = [
    ("a", "<b>Running</b> to the café at https://example.com costs 3.50"),
    ("a", "籃球比賽很精彩 ÉCOLE"),
    ("b", "ขอบคุณครับ great👩🏽\u200d🚀"),
    ("b", "Ｆｕｌｌ width, 東京に行きます"),
]
COMMAND_LINES = [
    "count corpus.tsv --ngrams 1-2",
    "evaluate corpus.tsv --method ig,chi2 --top 5,20 --folds 2",
    "evaluate corpus.tsv --method ig --top 10 --folds 2 --predictions - -o results.tsv",
    "explain 房间 reviews_zh.csv",
    "filter corpus.tsv --vocab vocab.tsv --to svmlight --weight tfidf",
    "filter table.parquet --label label --ignore note --top 3 --to csv",
    "inspect table.xlsx --label label --ignore note",
    "predict corpus.tsv --model model.tsv --why --probability",
    "report news.tsv --top 5",
    "score corpus.counts --method chi2",
    "score corpus.tsv --top 10 --resamples 4 --drift corpus.tsv",
    "score corpus.tsv --strategy mrmr --top 10 --jobs 2",
    "score multilingual.tsv --clean html,urls,traditional --stem en --stopwords en",
    "score table.csv.gz --label label --text note --table",
    "score table.parquet --label label --ignore note --method f --max-corr 0.9",
    "train corpus.tsv --vocab vocab.tsv",
]
ESTIMATOR_PROGRAM = """
import pandas as pd
from featsel_cli import TermSelector
frame = pd.read_csv("news.tsv", sep="\\t")
print(*TermSelector(top=5).fit(frame["text"], frame["label"]).get_feature_names_out())
"""


def generate_table():
    """Return a table of float64, float32, integer, categorical, date and text columns."""
    generator = np.random.default_rng(0)
    class_ids = generator.integers(3, size=TABLE_ROW_COUNT)
    noise = generator.normal(size=(5, TABLE_ROW_COUNT))
    days = pd.to_timedelta(generator.integers(300, size=TABLE_ROW_COUNT) * class_ids, "D")
    return pd.DataFrame(
        {
            "amount": np.where(noise[0] > 1, np.nan, class_ids + noise[1]),
            "ratio": (class_ids / 2 + noise[2]).astype(np.float32).round(3),
            "count": generator.poisson(3 + class_ids) * 2**32,
            "city": np.where(class_ids + noise[3] > 1, "北京", "Zürich"),
            "opened": pd.Timestamp("1969-06-01") + days,
            "note": np.where(class_ids + noise[4] > 1, "please refund it", "it works well"),
            "label": np.take(["low", "middle", "high"], class_ids),
        }
    )


@pytest.fixture(scope="module", params=[WindowsRunner, Aarch64Runner], ids=["windows", "aarch64"])
def emulated(request, tmp_path_factory):
    """Return a runner in a directory of inputs, whose saved files are from the native build."""
    directory = tmp_path_factory.mktemp("inputs")
    runner = request.param(directory)
    shutil.copytree(SAMPLE_DIRECTORY, directory, dirs_exist_ok=True)
    (directory / "corpus.tsv").write_text(format_tsv(generate_documents(0)))
    (directory / "multilingual.tsv").write_text(format_tsv(MULTILINGUAL_DOCUMENTS * 3))
    table = generate_table()
    table.to_csv(directory / "table.csv.gz", index=False)
    table.to_excel(directory / "table.xlsx", index=False)
    table.to_parquet(directory / "table.parquet")
    native = FeatselRunner(directory)
    run_for_bytes(native, "count", "corpus.tsv", "-o", "corpus.counts")
    run_for_bytes(native, "score", "corpus.tsv", "--top", "20", "-o", "vocab.tsv")
    run_for_bytes(native, "train", "corpus.tsv", "--vocab", "vocab.tsv", "-o", "model.tsv")
    return runner


def assert_same_output(actual, expected):
    """Assert that two outputs are the same bytes, except for the last digit of a float."""
    actual_parts = FLOAT_PATTERN.split(actual.decode(errors="backslashreplace"))
    expected_parts = FLOAT_PATTERN.split(expected.decode(errors="backslashreplace"))
    assert actual_parts[::2] == expected_parts[::2]
    actual_floats = np.array(actual_parts[1::2], float)
    expected_floats = np.array(expected_parts[1::2], float)
    np.testing.assert_allclose(actual_floats, expected_floats, rtol=RELATIVE_TOLERANCE)


def test_command_lines_cover_every_command():
    assert {command_line.split()[0] for command_line in COMMAND_LINES} == set(COMMANDS)


@pytest.mark.parametrize("command_line", COMMAND_LINES)
def test_emulated_command_matches_native_output(emulated, command_line):
    arguments = shlex.split(command_line)
    expected_stdout, expected_stderr = run_for_bytes(FeatselRunner(emulated.cwd), *arguments)
    actual_stdout, actual_stderr = run_for_bytes(emulated, *arguments)
    assert_same_output(actual_stdout, expected_stdout)
    assert_same_output(actual_stderr, expected_stderr)


def test_emulated_estimator_matches_native_selection(emulated):
    expected = FeatselRunner(emulated.cwd)("score", "news.tsv", "--top", "5").names
    assert sorted(run_python(emulated, ESTIMATOR_PROGRAM).split()) == sorted(expected)
