"""How `explain` finds the term or column that a query refers to."""

import pytest

from helpers.explanations import build_sections, write_table


@pytest.mark.parametrize(
    ("query", "options", "expected_term"),
    [
        ("Goals", {"keep_case": True}, "Goals"),
        ("ＧＯＡＬＳ", {}, "goals"),
        ("Goals!", {"stem": "english"}, "goal"),
        ("agre", {"stem": "english"}, "agre"),  # Stemming it again would give "agr".
        ("Two-Goals", {"ngrams": 2}, "two goals"),
        ("太差", {}, "太差"),
    ],
)
def test_term_lookup_tries_literal_form_before_analyzed_form(query, options, expected_term):
    documents = [
        ("a", "Two Goals, agreed"),
        ("b", "agr goals"),
        ("b", "房间太差了，服务态度太差。"),
    ]
    first_section, *_ = build_sections(query, documents, **options).values()
    assert first_section.title.startswith(f"{expected_term}: in")


@pytest.mark.parametrize(
    ("query", "expected_fragments"),
    [("proffit", ["near matches: 'profit'"]), ("home team", ["'team'", "--ngrams 1-2"])],
)
def test_term_lookup_unknown_term_suggests_alternatives(
    featsel, sample_directory, query, expected_fragments
):
    featsel("explain", query, sample_directory / "news.tsv").assert_error(*expected_fragments)


def test_column_lookup_unknown_name_suggests_similar_name(featsel, tmp_path):
    result = featsel("explain", "colour", write_table(tmp_path), "--label", "label")
    result.assert_error("'colour'", "'color'")


def test_column_lookup_categorical_column_with_method_f_fails(featsel, tmp_path):
    result = featsel("explain", "color", write_table(tmp_path), "--label", "label", "-m", "f")
    result.assert_error("'color'", "categorical", "--method ig")


def test_explain_identifier_with_space_suggests_quoted_option(featsel, write_file):
    rows = "".join(f"{index},{index % 3},{'ab'[index % 2]}\n" for index in range(80))
    path = write_file("rows.csv", "customer id,size,label\n" + rows)
    featsel("explain", "customer id", path).assert_error("`--categorical 'customer id'`")
