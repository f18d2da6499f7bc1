"""`featsel explain` on text and columns together."""

import pytest

from featsel_cli import rank_features
from featsel_cli.api.data import create_job
from featsel_cli.errors import DataError, UsageError
from featsel_cli.workflows.explain.explanation import explain_feature
from featsel_cli.workflows.settings import Settings
from helpers.report_pages import generate_ticket_table

MIXED_OPTIONS = {"text": "text", "table": True}


@pytest.fixture
def tickets_path(tmp_path):
    path = tmp_path / "tickets.csv"
    path.write_text(generate_ticket_table())
    return path


def explain(query, path, example_count=None, **options):
    """Return the sections that explain `query`, in order."""
    job = create_job(path, Settings.from_options(**options))
    return explain_feature(query, job, example_count)[0]


def drop_ranks(sections):
    return [section for section in sections if section.title != "Scores"]


def test_explain_shared_name_shows_term_then_column_as_separate_runs_do(tickets_path):
    actual = drop_ranks(explain("price", tickets_path, 5, **MIXED_OPTIONS))
    term_sections = drop_ranks(explain("price", tickets_path, 5, text="text"))
    column_sections = drop_ranks(explain("price", tickets_path, table=True, ignore="text"))
    column_heading = actual.pop(len(term_sections) + 1)
    assert (actual[0].title, column_heading.title) == ("Term 'price'", "Column 'price'")
    assert actual[1:] == term_sections + column_sections


@pytest.mark.parametrize("method", ["ig", "chi2"])
@pytest.mark.parametrize(
    ("query", "source", "name"),
    [("term:price", "text", "price"), ("channel", "channel", "channel"), ("w3", "text", "w3")],
)
def test_explain_rank_matches_mixed_ranking(tickets_path, method, query, source, name):
    ranking = rank_features(tickets_path, method=method, **MIXED_OPTIONS)
    rank = list(zip(ranking["source"], ranking["feature"], strict=True)).index((source, name)) + 1
    sections = explain(query, tickets_path, **MIXED_OPTIONS)
    (scores,) = (section for section in sections if section.title == "Scores")
    assert {row[0]: row[2] for row in scores.rows}[method] == f"{rank} of {len(ranking)}"


def test_explain_unknown_name_suggests_terms_and_columns(tickets_path):
    with pytest.raises(DataError, match=r"near matches: 'price'.*not a scored column; try 'price'"):
        explain("prize", tickets_path, **MIXED_OPTIONS)


def test_explain_examples_for_name_of_only_a_column_fails(tickets_path):
    with pytest.raises(UsageError, match="'channel' is a column"):
        explain("channel", tickets_path, 2, **MIXED_OPTIONS)
