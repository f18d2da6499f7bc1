"""The parts of a report on a table: class distributions by value, and unselected columns."""

import re

import pytest

from helpers.report_pages import get_column_cells, get_texts


def measure_first_segment_ratio(page):
    """Return the width of the first stacked bar's first segment, divided by that of its second."""
    first, second, *_ = page.locator(".stack > span").all()
    return first.bounding_box()["width"] / second.bounding_box()["width"]


def test_report_table_shows_scores_without_document_parts(open_report, sample_directory):
    page = open_report(sample_directory / "loans.csv", "--label", "repaid", "--method", "f")
    names = get_column_cells(page, "ranking", "column")
    scores = get_column_cells(page, "ranking", "score")
    assert ("amount", "50.7482") in zip(names, scores, strict=True)
    assert "no selected term" not in page.inner_text("body")


def test_distribution_categorical_column_shows_class_rates(open_report):
    rows = ["f,yes"] * 30 + ["f,no"] * 10 + ["m,yes"] * 12 + ["m,no"] * 48
    lines = [f"guest {index},{index % 2},{row}\n" for index, row in enumerate(rows)]
    table = "name,parity,sex,lived\n" + "".join(lines)
    page = open_report("--table", "--label", "lived", "--top", 1, stdin=table)
    assert get_texts(page, ".legend .legend-item") == ["lived = no", "lived = yes"]
    assert get_texts(page, "#distributions .label") == ["m", "f", "all rows"]
    expected_rates = ["80%", "20%", "25%", "75%", "58%", "42%"]
    assert get_texts(page, "#distributions .stack > span") == expected_rates
    assert measure_first_segment_ratio(page) == pytest.approx(4, rel=0.02)
    findings = page.inner_text("#findings")
    assert re.search("lived = yes in 75% .* where sex is f, .* 20% where it is m", findings)
    assert "not selected: parity" in findings
    assert re.search("identifiers.*name", findings)
    assert get_column_cells(page, "unselected", "column") == ["parity"]
    assert get_texts(page, "#classes th") == ["class", "rows"]


def test_distribution_multilabel_shows_one_class_against_rest(open_report):
    rows = ["1,a|b"] * 30 + ["1,a"] * 10 + ["2,b|a"] * 12 + ["2,a"] * 48
    page = open_report("--table", "--label-separator", "|", stdin="x,label\n" + "\n".join(rows))
    assert get_texts(page, "#distributions figcaption .legend-item") == ["label = b", "other rows"]
    assert get_texts(page, "#distributions .stack > .color0") == ["75%", "20%", "42%"]
    assert get_texts(page, "#distributions .value") == ["40", "60", "100"]
    assert measure_first_segment_ratio(page) == pytest.approx(3, rel=0.02)
    assert get_texts(page, "#distributions figure div .legend-item") == ["a: 1.6", "b: 1.286"]
    assert "label = b in 75% of the rows where x is ≤ 1" in page.inner_text("#findings")


def test_distribution_numeric_column_orders_bins_before_missing(open_report):
    rows = [f"{age},a" for age in range(10)] + [f"{age},b" for age in range(11, 41)] + [",a"] * 5
    page = open_report("--table", stdin="age,label\n" + "\n".join(rows))
    assert get_texts(page, "#distributions .label") == ["≤ 10", "≥ 11", "missing", "all rows"]
    assert get_texts(page, "#distributions .value") == ["10", "30", "5", "45"]
    assert get_texts(page, "#distributions figure .legend-item") == ["a: 4.5", "b: 25.5"]


def test_distribution_pools_rare_values_and_small_classes(open_report):
    rows = "".join(f"v{index % 20},c{index % 10}\n" for index in range(400))
    page = open_report("--table", stdin="kind,label\n" + rows)
    assert get_texts(page, "#distributions .label")[-2] == "5 rarer values"
    *value_totals, _ = get_texts(page, "#distributions .value")
    assert sum(int(total) for total in value_totals) == 400
    assert get_texts(page, ".legend .legend-item")[-1] == "3 other classes"


def test_report_omits_rare_values_of_high_cardinality_column(open_report):
    rows = ["Smith,a"] * 40 + ["Jones,b"] * 30
    rows += [f"Person{index},{'ab'[index % 2]}" for index in range(30)] * 2
    page = open_report("--categorical", "surname", stdin="surname,label\n" + "\n".join(rows))
    expected = ["Smith", "Jones", "30 rarer values", "all rows"]
    assert get_texts(page, "#distributions .label") == expected
    assert "Person" not in page.content()


def test_distribution_colors_small_class_that_findings_name(open_report):
    rows = "".join(f"usual,c{index % 9}\n" for index in range(270)) + "odd,tiny\n" * 12
    page = open_report("--table", stdin="kind,label\n" + rows)
    assert "label = tiny in 100% of the rows where kind is odd" in page.inner_text("#findings")
    assert get_texts(page, ".legend .legend-item")[-2:] == ["label = tiny", "3 other classes"]
    assert page.locator('.stack > [title="label = tiny: 100%"]').count() == 1


def test_findings_insignificant_association_omits_rates(open_report):
    rows = "p,a\n" * 6 + "p,b\n" * 5 + "q,a\n" * 5 + "q,b\n" * 6
    findings = open_report("--table", stdin="x,label\n" + rows).inner_text("#findings")
    assert "may be due to chance" in findings
    assert "%" not in findings


def test_ranking_bars_per_class_strategy_names_each_columns_class(open_report):
    table = "x,y,z,label\n" + "p,n,n,a\nn,p,n,b\nn,n,p,c\n" * 5
    page = open_report("--table", "--strategy", "per-class", "--top", 1, stdin=table)
    assert get_texts(page, "#selection .label") == ["x →\xa0a", "y →\xa0b", "z →\xa0c"]
