"""Leakage, stability and drift in a report."""

import random
import shlex

import pytest

from helpers.report_pages import PET_CORPUS, get_column_cells, get_texts


def generate_loan_table(shift=0):
    """Return a CSV in which `steady` and `moved` predict the label. `shift` is added to `moved`."""
    generator = random.Random(shift)
    lines = ["steady,moved,noise1,noise2,noise3,label\n"]
    for index in range(600):
        means = [index % 2, index % 2 + shift, 0, 0, 0]
        cells = [f"{generator.gauss(mean, 1):.3f}" for mean in means]
        lines.append(f"{','.join(cells)},{'ab'[index % 2]}\n")
    return "".join(lines)


def test_report_without_evaluation_names_leaking_column(open_report, featsel, write_file):
    header, *lines = generate_loan_table().splitlines()
    assert not open_report(stdin="\n".join([header, *lines])).locator("#leakage").count()
    leaking_lines = [f"{'open' if line.endswith('a') else 'closed'},{line}" for line in lines]
    table = write_file("leak.csv", "\n".join([f"<b>status,{header}", *leaking_lines]))
    expected = "possible label leakage: column '<b>status' alone predicts the label in 100.0%"
    assert expected in open_report(table).inner_text("#leakage")
    featsel("report", table).assert_stderr_contains(expected)


def test_report_stability_and_drift_match_score_output(open_report, featsel, write_file, tmp_path):
    write_file("later/new.csv", generate_loan_table(shift=2))
    arguments = [write_file("old.csv", generate_loan_table()), "-m", "f", "--top", 4]
    arguments += ["--resamples", 20, "--seed", 5, "--drift", tmp_path / "later" / "new.csv"]
    result = featsel("score", *arguments)
    page = open_report(*arguments)
    for figure_id, name, is_descending in (
        ("stability", "stability", False),
        ("drift", "psi", True),
    ):
        expected = list(result.parse_numbers(name).values())
        actual = [float(cell) for cell in get_column_cells(page, "ranking", name)]
        assert actual == pytest.approx(expected, rel=1e-5)
        bar_values = [float(text) for text in get_texts(page, f"#{figure_id} .value")]
        assert bar_values == pytest.approx(sorted(expected, reverse=is_descending), rel=1e-2)
    assert get_texts(page, "#drift .color1 .label") == ["moved"]
    assert "psi above 0.25, for 1 of the selected columns: moved" in page.inner_text("#findings")
    assert page.inner_text('nav [href="#audit"]') == "Stability and drift"
    assert "later" not in page.content()
    assert {"--seed", "5", "new.csv"} <= set(shlex.split(page.inner_text("#command")))


def test_report_max_psi_lists_drifted_column_as_unselected(open_report, write_file):
    drift = write_file("new.csv", generate_loan_table(shift=2))
    page = open_report("--drift", drift, "--max-psi", 0.25, stdin=generate_loan_table())
    assert get_column_cells(page, "unselected", "column") == ["moved"]
    assert "No selected column has major drift" in page.inner_text("#findings")
    assert not page.locator("#stability").count()


def test_report_class_option_keeps_charts_of_other_classes(open_report):
    page = open_report("--class", "dog", "--top", 1, stdin=PET_CORPUS)
    assert "to distinguish dog from the other classes of label" in page.inner_text("#findings")
    assert get_column_cells(page, "ranking", "term") == ["nap"]
    assert get_texts(page, "#top-terms .neutral .label") == ["purr"]


@pytest.mark.parametrize(
    "options", ["--class cat", "--min-stability 0.5 --resamples 5", "--max-psi 1 --drift b.tsv"]
)
def test_report_evaluate_with_unsupported_filter_fails(featsel, options):
    result = featsel("report", "--evaluate", *options.split(), stdin=PET_CORPUS)
    result.assert_error(f"cannot apply {options.split()[0]}", exit_status=2)
