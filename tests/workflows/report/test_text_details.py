"""The parts of a report on text: each class's top terms, and documents with no selected term."""

import pytest

from helpers.report_pages import (
    PET_CORPUS,
    generate_unique_term_corpus,
    get_column_cells,
    get_texts,
)


def test_empty_documents_from_stdin_are_counted_by_class(open_report):
    page = open_report("--top", 1, "--method", "ece", stdin=PET_CORPUS)
    assert page.inner_text("h1") == "stdin"
    assert get_column_cells(page, "ranking", "term") == ["purr"]
    assert get_column_cells(page, "classes", "no selected term") == ["25%", "100%"]
    assert get_column_cells(page, "classes", "top terms") == ["purr\xa00.292", "nap†\xa00.167"]
    assert "† marks a term that is not selected" in page.inner_text("#class-sizes")
    assert get_texts(page, ".tiles dd") == ["12", "2", "3", "1", "50%"]


def test_empty_documents_multilabel_count_in_each_class(open_report):
    corpus = "__label__a __label__b x\n" * 3 + "__label__b y\n" * 2 + "__label__c x\n"
    page = open_report("--max-df", 2, stdin=corpus)
    assert get_column_cells(page, "classes", "class") == ["b", "a", "c"]
    assert get_column_cells(page, "classes", "no selected term") == ["60%", "100%", "100%"]
    assert page.inner_text("#empty-documents figcaption p").startswith("4 documents")


def test_empty_documents_chart_omits_classes_without_any(open_report):
    page = open_report("--top", 1, stdin="label\ttext\n" + "a\tx\n" * 3 + "b\ty\nb\tz\n" * 2)
    assert get_texts(page, "#empty-documents .label") == ["b"]


@pytest.mark.parametrize("inputs", ["p.counts", "p.tsv p.counts", "p.counts p.tsv"])
def test_report_count_file_omits_parts_that_need_documents(
    open_report, featsel, write_file, inputs
):
    featsel("count", write_file("p.tsv", PET_CORPUS), "-o", "p.counts")
    page = open_report(*inputs.split())
    assert "needs the documents" in page.inner_text("#empty-documents")
    assert "purr" in get_texts(page, "#top-terms .label")
    featsel("report", *inputs.split(), "--evaluate").assert_error("--evaluate needs the documents")


def test_top_terms_zero_scores_are_replaced_by_note(open_report):
    page = open_report(stdin="label\ttext\n" + "a\tsame\nb\tsame\n" * 3)
    assert "No term is over-represented" in page.inner_text("#top-terms")


def test_report_truncated_classes_and_rows_state_their_totals(open_report):
    page = open_report(stdin=generate_unique_term_corpus(150, 20))
    assert "24 largest of 30 classes" in page.inner_text("#top-terms")
    assert "first 2,000 of 3,000" in page.inner_text("#selected")
    assert len(get_column_cells(page, "classes", "class")) == 30
