"""`read_ranking` checks that a ranking has one analysis, which can produce all of its terms."""

import pytest

from featsel_cli import rank_features
from featsel_cli.errors import DataError
from helpers.saved_rankings import generate_fragile_documents, read_feature_names

pytestmark = pytest.mark.usefixtures("in_tmp_path")


def test_ranking_with_equivalent_analysis_specs_is_accepted():
    text = "term\tanalysis\nrun\twords,stem=en\njump\twords,stem=english\n"
    assert read_feature_names(text) == ["run", "jump"]
    with pytest.raises(DataError, match=r"analysis.*stem=en.*stem=german"):
        read_feature_names(text.replace("english", "german"))


@pytest.mark.parametrize("term", ["TRUE", "1.00e+05", "two words", "ﬁn", "宫保鸡丁"])
def test_ranking_with_impossible_term_is_rejected(term):
    text = rank_features(generate_fragile_documents(), top=2).to_csv(sep="\t", index=False)
    assert read_feature_names(f"{text}added\n")[-1] == "added"
    with pytest.raises(DataError, match=r"line 4.*cannot occur") as error_info:
        read_feature_names(f"{text}{term}\n")
    assert repr(term) in str(error_info.value)


@pytest.mark.parametrize(
    "options",
    [
        {"clean": "accents", "stem": "turkish"},
        {"clean": "accents", "tokenizer": "chars", "ngrams": 2},
        {"keep_case": True},
    ],
    ids=str,
)
def test_ranking_as_written_is_accepted(options):
    ranking = rank_features([("a", "ağacı i \u0301 İade ǅ 太差了"), ("b", "½ ™ ㅋㅋ")], **options)
    assert read_feature_names(ranking.to_csv()) == ranking["term"].tolist()


def test_ranking_with_terms_of_version_1_word_rules_is_accepted():
    terms = ["\u0640\u0640", "a\u200d\u0301", "i\u0307ade"]
    text = "term\tanalysis\n" + "".join(f"{term}\twords\n" for term in terms)
    assert read_feature_names(text) == terms
