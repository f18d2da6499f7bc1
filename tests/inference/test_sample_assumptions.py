"""A row that contradicts the sample is rejected, with the option that resolves the conflict."""

import pytest

from featsel_cli import DataError
from helpers.inference_data import ROW_COUNT_OVER_SAMPLE, expand_template

LATE_LINE = f"line {ROW_COUNT_OVER_SAMPLE + 2}"
"""The location of the first line after a header and the rows of `fill_sample`."""


def fill_sample(template):
    """Return more rows from `template` than the sample holds."""
    return expand_template(template, ROW_COUNT_OVER_SAMPLE)


CONTRADICTIONS = {
    "header_cell_as_class": (
        "thanks,Thank you\n" + fill_sample("{label},{text} and more words") + "thanks,so kind\n",
        f"{LATE_LINE}.*header=False",
    ),
    "decimal_comma_after_points": (
        "label;x\n" + fill_sample("{label};{number}") + "a;2,5\n",
        f"{LATE_LINE}.*decimal=",
    ),
    "ambiguous_number_after_integers": (
        "label;x\n" + fill_sample("{label};1") + "a;2.758\n",
        rf'{LATE_LINE}.*2\.758.*decimal="\.".*decimal=","',
    ),
    "quotes_around_rows": (
        "label,text\n" + fill_sample("{label},{text}") + 'a,"tea\nb,ale\na,tea"\n',
        f"{LATE_LINE}.*quote=",
    ),
    "text_in_empty_column": (
        "label,text,more\n"
        + fill_sample("{label},{text},")
        + expand_template("{label},{text},{text} and {text}", 60),
        f'{LATE_LINE}.*text="text,more"',
    ),
    "word_after_numeric_labels_and_na": (
        "label,x\nNA,1\n"
        + expand_template("1,{number}\n0,{number}", ROW_COUNT_OVER_SAMPLE // 2)
        + "EU,2\n",
        f"""line {ROW_COUNT_OVER_SAMPLE + 3}.*'NA'.*spellings="exact\"""",
    ),
    "other_date_order": (
        "label,day\n" + fill_sample("{label},13/01/2020") + "a,01/13/2020\n",
        f"{LATE_LINE}.*date_order=",
    ),
    "date_in_empty_column": (
        "label,x,day\n" + fill_sample("{label},{number},") + "a,1,2020-01-13\n",
        f'{LATE_LINE}.*date="day"',
    ),
    "joined_labels": (
        "label\ttext\n" + fill_sample("{label}\t{text}") + "a|b\ttea and ale\n",
        r'label_separator="\|"',
    ),
}


@pytest.mark.parametrize("name", CONTRADICTIONS)
def test_row_contradicting_sample_is_rejected(rank_content, name):
    content, expected_pattern = CONTRADICTIONS[name]
    with pytest.raises(DataError, match=expected_pattern):
        rank_content(content)


def test_json_text_field_after_sample_requires_text_option(score_content):
    content = fill_sample('{{"label": "{label}", "title": "some words w{index}"}}')
    content += expand_template('{{"label": "{label}", "title": "none", "body": "{text}"}}', 60)
    with pytest.raises(DataError, match=f"line {ROW_COUNT_OVER_SAMPLE + 1}.*'body'.*`text`"):
        score_content(content, "in.jsonl")
    assert score_content(content, "in.jsonl", text="body", method="df")["tea"] == 30
