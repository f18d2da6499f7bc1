"""The terms that `featsel score` extracts under each tokenizer and analyzer option."""

import random

import pytest

from helpers.scores import approx_printed
from helpers.serialization import format_tsv
from reference.corpus import ReferenceCorpus

MULTILINGUAL_TEXTS = [
    "The Runners were RUNNING; the runner runs, doesn't he? e-mail a_b 3.14 x",
    "Café cafe\u0301 CAFÉ naïve Straße STRASSE İstanbul ΟΔΟΣ.Α Привет привет",
    "ﬁne ＦＵＬＬ１２ x² ㎒ ℡ no\u00a0break wide\u3000space “curly”—dash…end",
    "आधुनिक मानक हिन्दी می\u200cخواهم שָׁלוֹם 한국어 문장",
    "我用iPhone15打电话，服务太差了。",
    "😀😀東京大学で勉強します",
    "แนะนำร้านอาหาร ສະບາຍດີ ຄຳ",
    "line\nbreak\rreturn\x0bvertical\x85next\u2028separator\ttab",
]


def generate_thue_morse_string(alphabet, length):
    """Return the first `length` symbols of the Thue-Morse sequence over a two-letter `alphabet`."""
    return "".join(alphabet[index.bit_count() % 2] for index in range(length))


@pytest.mark.parametrize(
    ("text", "options", "expected_terms"),
    [
        ("I don't e-mail A_b 3.14", [], "i|don|t|e|mail|a_b|3|14"),
        ("ﬁne ＦＵＬＬ Cafe\u0301 \u0301x \u200dy", [], "fine|full|café|x|y"),
        ("आधुनिक मानक हिन्दी", [], "आधुनिक|मानक|हिन्दी"),
        ("服务太差了。太差", [], "服务|太差|了|太|差"),
        ("แนะนำร้านอาหาร ខ្ញុំស្រលាញ់អ្នក မြန်မာစာ", [], "แนะนำ|ร้าน|อาหาร|ខ្ញុំ|ស្រលាញ់|អ្នក|မြန်မာ|စာ"),
        ("NA null None nan", [], "na|null|none|nan"),
        ("篮球 比赛", ["--tokenizer", "chars", "--ngrams", "2"], "篮球|球比|比赛"),
        ("New York, city", ["--ngrams", "2"], "new york|york city"),
        ("我喜欢篮球 C++", ["--tokenizer", "whitespace"], "我喜欢篮球|c++"),
    ],
)
def test_analyzer_yields_expected_terms(score_texts, text, options, expected_terms):
    result = score_texts([text] * 4, *options)
    assert result.scores == dict.fromkeys(expected_terms.split("|"), 4)


@pytest.mark.parametrize(
    ("options", "reference_keywords"),
    [
        ("", {}),
        ("--keep-case", {"keep_case": True}),
        ("--ngrams 1-3", {"ngrams": (1, 3)}),
        ("--stem russian", {"stem": "russian"}),
        ("--tokenizer whitespace --ngrams 1-2", {"tokenizer": "whitespace", "ngrams": (1, 2)}),
        ("--tokenizer chars", {"tokenizer": "chars"}),
        (
            "--tokenizer chars --ngrams 2-3 --keep-case",
            {"tokenizer": "chars", "ngrams": (2, 3), "keep_case": True},
        ),
        (r"--pattern \p{L}+(['-]\p{L}+)?", {"pattern": r"\p{L}+(['-]\p{L}+)?"}),
        (r"--pattern [^\W\d_]+|[^,\s]", {"pattern": r"[^\W\d_]+|[^,\s]"}),
        ("--pattern [[:alpha:]_]+", {"pattern": "[[:alpha:]_]+"}),
        ("--pattern [A-Z]* --keep-case", {"pattern": "[A-Z]*", "keep_case": True}),
    ],
)
def test_analyzer_with_options_matches_reference(score_texts, options, reference_keywords):
    reference = ReferenceCorpus([("a", text) for text in MULTILINGUAL_TEXTS], **reference_keywords)
    result = score_texts(MULTILINGUAL_TEXTS, *options.split())
    assert result.scores == reference.tf
    assert result.parse_numbers("df") == reference.df


def test_segmentation_is_independent_of_adjacent_documents(score_texts):
    chinese = "我喜欢打篮球，服务太差了"
    japanese = "我喜欢打篮球。京都のお寺を見に行きました"
    texts = [chinese, japanese, japanese, chinese, "ends", "starts"]
    reference = ReferenceCorpus([("a", text) for text in texts])
    assert score_texts(texts).scores == reference.tf


def test_ngrams_do_not_span_documents_or_columns(featsel):
    rows = [("x", "a b", "c d"), ("y", "e f", "g")] * 2
    content = format_tsv(rows, header=("label", "title", "body"))
    result = featsel("score", "--text", "title,body", "--ngrams", "2", stdin=content)
    assert set(result.names) == {"a b", "c d", "e f"}


def test_analyzer_near_identical_terms_are_counted_separately(score_texts):
    terms = ["a" * length for length in range(1, 70)]
    # These two strings collide under every polynomial hash modulo a power of two.
    terms += [generate_thue_morse_string(alphabet, 2048) for alphabet in ("ab", "ba")]
    terms += ["a" * index + "b" + "a" * (39 - index) for index in range(40)]
    terms += [f"commonprefix{number}commonsuffix" for number in range(20_000)]
    result = score_texts([" ".join(terms[start::4]) for start in range(4)])
    assert result.scores == dict.fromkeys(terms, 1)


@pytest.mark.parametrize(("seed", "jobs"), [(1, 1), (2, 3)])
def test_analyzer_random_unicode_over_many_blocks_matches_reference(
    featsel, write_file, seed, jobs
):
    rng = random.Random(seed)
    alphabet = "abcABC019_ -.'éÉßİıǅΣσςЖжﬁ²Ａ한\u0301\u200d\u00ad\u00a0\u2028\x85\x0b\x1c’—😀𝐀𐐀"
    words = ["".join(rng.choices(alphabet, k=rng.randint(1, 14))) for _ in range(600)]
    documents = [(rng.choice("xyz"), " ".join(rng.choices(words, k=25))) for _ in range(200)]
    reference = ReferenceCorpus(documents)
    copy_count = 60
    path = write_file("in.tsv", format_tsv(documents * copy_count))
    result = featsel("score", path, "-j", jobs)
    expected_df = {term: copy_count * df for term, df in reference.df.items()}
    assert result.parse_numbers("df") == expected_df
    assert result.scores == approx_printed(reference.compute_scores("ig"))
