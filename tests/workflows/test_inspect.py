"""The output of `featsel inspect`."""

import shlex

ROWS = "own;yes;1,5\nrent;no;2,25\n" * 9


def test_inspect_describes_file_that_score_rejects(featsel, write_file):
    name = write_file("in.csv", "Loans\nhome;paid;rate\n" + ROWS)
    featsel("score", name).assert_error("--label", "featsel inspect")
    output = featsel("inspect", name).stdout
    for expected in ("own, rent", "decimal commas", "--label with one of"):
        assert expected in output


def test_inspect_last_line_has_options_that_reproduce_layout(featsel, write_file):
    name = write_file("in.csv", "Loans\nhome;label;rate\n;;%\n" + ROWS)
    output = featsel("inspect", name).stdout
    assert "no (9), yes (9)" in output
    options = shlex.split(output.splitlines()[-1])
    assert {"--skip-rows", "--units", "--decimal", "--label", "--delimiter"} <= set(options)
    assert featsel("score", name, *options).scores == featsel("score", name).scores
