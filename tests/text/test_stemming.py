"""`--stem`: the counts of stems, and the aliases of stemmer names."""

import Stemmer

from featsel_cli.options.analysis import AnalyzerOptions
from featsel_cli.options.stemmers import STEMMER_ALIASES
from helpers.text_analysis import CHINESE_ENGLISH_TSV, COMMON_WORDS_BY_LANGUAGE

MAX_ISO_CODE_LENGTH = 3


def test_stem_merges_inflections_and_records_analysis_in_each_row(score_texts):
    result = score_texts(["Running runs"] * 4, "--stem", "english", "--ngrams", "1-2")
    assert result.scores == {"run": 8, "run run": 4}
    assert result.parse_numbers("df") == {"run": 4, "run run": 4}
    assert {row["analysis"] for row in result.rows} == {"words,ngrams=1-2,stem=english"}


def test_stemmer_aliases_match_snowball():
    # With words and suffixes of many languages, two stemmers rarely agree on all of them.
    words = " ".join(COMMON_WORDS_BY_LANGUAGE.values()).split()
    suffixes = ["ing", "ungen", "ement", "ando", "arna", "lar", "ului"]
    words += [f"nation{suffix}" for suffix in suffixes]
    for name in STEMMER_ALIASES.keys() & Stemmer.algorithms():
        expected = Stemmer.Stemmer(name).stemWords(words)
        iso_codes = [alias for alias in STEMMER_ALIASES[name] if len(alias) <= MAX_ISO_CODE_LENGTH]
        for iso_code in iso_codes:
            actual = Stemmer.Stemmer(iso_code).stemWords(words)
            assert actual == expected, iso_code


def test_stem_language_code_and_name_yield_same_analysis(featsel, write_file):
    path = write_file("in.tsv", CHINESE_ENGLISH_TSV)
    for language in ("en", "English"):
        result = featsel("count", path, "--stem", language, "-o", f"{language}.counts")
        assert result.exit_status == 0, result.stderr
    merged = featsel("score", "en.counts", "English.counts", "--stem", "eng")
    assert merged.rows_by_name["run"]["analysis"] == "words,stem=english"
    assert AnalyzerOptions.from_spec("words,stem=en") == AnalyzerOptions(stem="english")
