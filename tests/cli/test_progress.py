"""Long tasks report their progress, and a terminal shows it."""

import pytest

from featsel_cli.core.progress import report_progress, track_progress, use_progress_listener
from helpers.terminal import run_in_terminal, strip_ansi_escapes


def test_track_progress_nested_task_is_hidden():
    reports = []
    with use_progress_listener(lambda *report: reports.append(report)):
        with track_progress("models", 2) as outer:
            with track_progress("features", 9) as inner:
                inner.advance()
            outer.advance()
        report_progress("rows", 7)
    report_progress("rows", 8)
    assert reports == [("models", 0, 2), ("models", 1, 2), ("rows", 7, None)]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("score --strategy jmi --top 12", "12 of 12 features"),
        ("score --top 3 --resamples 5", "5 of 5 resamples"),
        ("train --top 12", "5 of 5 calibration folds"),
    ],
)
def test_terminal_long_task_shows_progress(
    featsel, sample_directory, tmp_path, arguments, expected
):
    paths = sample_directory / "news.tsv", "-o", tmp_path / "output.tsv"
    assert expected in strip_ansi_escapes(run_in_terminal(featsel, *arguments.split(), *paths))
