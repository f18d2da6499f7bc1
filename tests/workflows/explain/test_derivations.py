"""The printed equations of `explain` hold numerically, and end in the score."""

import math
import re
from statistics import NormalDist

import pytest

from featsel_cli import rank_features
from featsel_cli.scoring.formulas import FORMULAS
from featsel_cli.workflows.explain.derivations import DERIVATIONS
from helpers.explanations import DOCUMENTS, build_sections, write_multilabel_table, write_table
from reference.corpus import ReferenceCorpus
from reference.formulas import METHOD_NAMES, ONE_VS_REST_METHODS

JOINT_CASES = [(method, "joint") for method in METHOD_NAMES if method not in ONE_VS_REST_METHODS]
ONE_VS_REST_CASES = [(method, combine) for method in METHOD_NAMES for combine in ("max", "mean")]
FUNCTIONS = {"log2": math.log2, "ln": math.log, "sqrt": math.sqrt, "probit": NormalDist().inv_cdf}


def evaluate_expression(text):
    """Return the value of one side of a printed equation, or None if it is not purely numeric."""
    text = text.translate(str.maketrans({"−": "-", "×": "*", "·": "*", ",": None}))
    text = text.replace("Φ⁻¹", "probit").replace("²", "**2").replace("√", "sqrt")
    text = re.sub(r"\|(.*?)\|", r"abs(\1)", text)
    try:
        return float(eval(text, dict(FUNCTIONS)))
    except (SyntaxError, NameError, TypeError):
        return None


def assert_derivation_holds(lines, expected_score):
    """Assert that each equation in `lines` holds, and that the last gives `expected_score`."""
    equations = [line for line in lines if not line.startswith(("p = ", "Degrees"))]
    for equation in equations:
        sides = [evaluate_expression(side) for side in equation.split(" = ")[1:]]
        values = [value for value in sides if value is not None]
        for value in values:
            assert value == pytest.approx(values[-1], rel=5e-3, abs=5e-4), equation
    actual_score = evaluate_expression(equations[-1].split(" = ")[-1])
    assert actual_score == pytest.approx(expected_score, rel=1e-3, abs=1e-4)


def assert_column_derivations_hold(path, **options):
    """Assert that the derivation for each column of the table at `path` gives its ranked score."""
    ranking = rank_features(path, **options)
    for column, score in zip(ranking["column"], ranking["score"], strict=True):
        assert_derivation_holds(build_sections(column, path, **options)["Arithmetic"].lines, score)


def test_derivation_registry_covers_every_formula():
    assert DERIVATIONS.keys() == FORMULAS.keys()


@pytest.mark.parametrize(("method", "combine"), JOINT_CASES + ONE_VS_REST_CASES)
def test_derivation_term_matches_reference_score(method, combine):
    lines = build_sections("w4", DOCUMENTS, method=method, combine=combine)["Arithmetic"].lines
    assert_derivation_holds(lines, ReferenceCorpus(DOCUMENTS).compute_score("w4", method, combine))


@pytest.mark.parametrize(("method", "combine"), JOINT_CASES + ONE_VS_REST_CASES)
def test_derivation_column_matches_ranked_score(tmp_path, method, combine):
    path = write_table(tmp_path)
    assert_column_derivations_hold(path, method=method, combine=combine, label="label")


@pytest.mark.parametrize(("method", "combine"), ONE_VS_REST_CASES)
def test_derivation_multilabel_column_matches_ranked_score(tmp_path, method, combine):
    path = write_multilabel_table(tmp_path)
    assert_column_derivations_hold(path, method=method, combine=combine)


def test_derivation_numeric_class_name_is_quoted():
    documents = [("0", "rare"), ("0", "rare"), ("1", "other"), ("2", "other")] * 3
    lines = build_sections("rare", documents, method="chi2", combine="max")["Arithmetic"].lines
    assert "'0'" in lines[0]
