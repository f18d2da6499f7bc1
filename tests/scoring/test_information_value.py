"""The information value (`-m iv`) of table columns."""

import math

from helpers.column_ranking import generate_applicants_csv
from helpers.scores import approx_printed
from helpers.serialization import format_csv

# From OptimalBinning in optbinning 1.0.0, with one bin per category and one for missing values.
OPTBINNING_SCORES = {
    "a": 0.242844352575,
    "b": 0.139313090048,
    "c": 0.00060306532801,
    "d": 0.00451108285535,
    "a_copy": 0.192722100056,
    "incomplete": 0.312777288527,
}


def test_information_value_matches_optbinning(featsel):
    actual = featsel("score", "-m", "iv", stdin=generate_applicants_csv()).scores
    assert actual == approx_printed(OPTBINNING_SCORES)


def test_information_value_zero_count_is_smoothed_by_class_priors(featsel):
    rows = [("own", "good")] * 60 + [("rent", "good")] * 20 + [("rent", "bad")] * 20
    table = format_csv([("home", "label"), *rows])
    # No "own" row is bad, so that category gets one more row: 0.8 good and 0.2 bad.
    expected = 0.75 * math.log((60.8 / 80) / (0.2 / 20)) + 0.75 * math.log(4)
    actual = featsel("score", "--table", "-m", "iv", stdin=table).scores
    assert actual == approx_printed({"home": expected})

    explanation = featsel("explain", "home", "--table", "-m", "iv", stdin=table).stdout
    assert "Weight of evidence for 'bad'" in explanation
    explanation_rows = [line.split() for line in explanation.splitlines()]
    assert ["rent", "40", "50.00%", "1.3863", "1.0397"] in explanation_rows
