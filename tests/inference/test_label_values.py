"""Which labels and categories are merged, treated as missing or rejected."""

import pytest

from featsel_cli import DataError, rank_features
from helpers.scores import approx_printed
from helpers.serialization import format_csv
from reference.columns import compute_column_score

# Each dict gives the number of rows that have each variant.
MERGEABLE_VARIANTS = [
    {"Yes": 20, "yes": 20, "No": 20, "no": 20},
    {"1": 20, "1.0": 20, "0": 20, "0.0": 20},
    {"M": 20, "m": 20, "F": 20, "f": 20},
    {"spam": 60, "Spam": 2, "ham": 20},
]
AMBIGUOUS_VARIANTS = [
    {"AA": 20, "Aa": 20, "aa": 20},
    {"AA": 97, "Aa": 3, "bb": 20},
    {"A": 20, "a": 20, "B": 20, "b": 20},
    {"250": 20, "250.0": 20, "401": 20},
    {"Apple": 20, "apple": 20, "pear": 20},
]


def expand_counts(variant_counts):
    """Return a list with each variant repeated by its count."""
    return [variant for variant, count in variant_counts.items() for _ in range(count)]


def make_labeled_table(variant_counts):
    """Return a CSV table whose labels are the variants."""
    rows = [(label, index % 7) for index, label in enumerate(expand_counts(variant_counts))]
    return format_csv([("label", "x"), *rows])


@pytest.mark.parametrize("variant_counts", MERGEABLE_VARIANTS)
def test_unambiguous_label_variants_are_merged(diagnose_content, variant_counts):
    assert diagnose_content(make_labeled_table(variant_counts)).class_count == 2


@pytest.mark.parametrize("variant_counts", AMBIGUOUS_VARIANTS)
def test_ambiguous_label_variants_are_rejected(diagnose_content, variant_counts):
    with pytest.raises(DataError, match="--spellings"):
        diagnose_content(make_labeled_table(variant_counts))


@pytest.mark.parametrize("variant_counts", MERGEABLE_VARIANTS + AMBIGUOUS_VARIANTS)
def test_spellings_exact_keeps_label_variants(diagnose_content, variant_counts):
    actual = diagnose_content(make_labeled_table(variant_counts), "--spellings", "exact")
    assert actual.class_counts == variant_counts


@pytest.mark.parametrize("variant_counts", MERGEABLE_VARIANTS + AMBIGUOUS_VARIANTS)
def test_category_variants_are_merged_only_if_unambiguous(rank_content, variant_counts):
    is_mergeable = variant_counts in MERGEABLE_VARIANTS
    cells = expand_counts(variant_counts)
    labels = [f"c{list(variant_counts).index(cell)}" for cell in cells]
    categories = [cell.lower().removesuffix(".0") for cell in cells] if is_mergeable else cells
    content = format_csv([("v", "label"), *zip(cells, labels, strict=True)])
    ranking = rank_content(content, categorical="v")
    assert ranking["score"].item() == approx_printed(compute_column_score(categories, labels, "ig"))
    assert ("merged" in ranking.attrs["summary"]) == is_mergeable


def test_declared_arff_labels_are_not_merged(diagnose_content):
    header = "@relation r\n@attribute x real\n@attribute c {A,a,b}\n@data\n"
    actual = diagnose_content(header + "1,a\n2,b\n" * 30 + "3,A\n", name="in.arff")
    assert actual.class_counts == {"A": 1, "a": 30, "b": 30}


def test_python_labels_are_not_merged():
    ranking = rank_features([("a", "x"), ("b", "y")] * 30 + [("A", "z")])
    assert set(ranking["class"]) == {"A", "a", "b"}


def test_boolean_labels_in_two_notations_are_rejected(diagnose_content):
    with pytest.raises(DataError, match="yes and no"):
        diagnose_content("label,text\n" + "True,tea\nFalse,ale\n" * 5 + "1,tea\n0,ale\n" * 5)


@pytest.mark.parametrize(
    ("labels", "expected"),
    [(("1", "0"), {"1", "0"}), (("Yes", "No"), {"Yes", "No"}), (("EU", "AS"), {"EU", "AS", "NA"})],
)
def test_na_label_is_missing_among_numbers_or_booleans(diagnose_content, labels, expected):
    content = "label,x\n" + f"{labels[0]},1\n{labels[1]},2\nNA,3\n" * 9
    assert diagnose_content(content).class_counts.keys() == expected


@pytest.mark.parametrize(
    ("labels", "null_token"), [("ab", "#N/A"), ("ab", "\\N"), ("01", "."), ("01", "-")]
)
def test_null_token_label_is_missing(score_content, labels, null_token):
    rows = [(labels[index % 2], index % 2 + index / 64) for index in range(60)]
    content = format_csv([("label", "x"), *rows])
    assert score_content(content + f"{null_token},0.5\n" * 9) == score_content(content)


@pytest.mark.parametrize("option", [("--label-form", "one"), ("--categorical", "price")])
def test_continuous_label_requires_option(diagnose_content, option):
    rows = [(index % 40 + 0.5, index % 3) for index in range(400)]
    content = format_csv([("price", "x"), *rows])
    with pytest.raises(DataError, match=r"price.*measured"):
        diagnose_content(content, "--label", "price")
    assert diagnose_content(content, "--label", "price", *option).class_count == 40
