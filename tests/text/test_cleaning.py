"""The steps of `--clean`, and the detection of the steps that a corpus needs."""

import random

import pytest

from featsel_cli.options.analysis import AnalyzerOptions
from featsel_cli.text.analyzer import TextAnalyzer
from featsel_cli.text.cleaning_hints import detect_clean_steps
from helpers.text_analysis import MULTIPART_EMAIL, tokenize_text


@pytest.mark.parametrize(
    ("text", "step", "expected"),
    [
        (
            "<title>t</title>b<b>a</b>r<td>x<br>y<i hidden>no</i><style>p</style>",
            "html",
            "t bar x y",
        ),
        ("a < b &amp; c<!-- no -->", "html", "a b c"),
        pytest.param(MULTIPART_EMAIL, "email", "你好 hi café long", id="multipart-email"),
        ("Note: this\nstays", "email", "note this stays"),
        (
            "gohttps://a.b/c?d=1好 bit.ly/x a.b@c.org and/or",
            "urls",
            "go _url_ 好 _url_ _url_ and or",
        ),
        ("@José, a@b.org @张三:好", "mentions", "_mention_ a b org _mention_ 好"),
        ("1,000.50 mp3 2nd ٣ 5元", "numbers", "_number_ mp3 2nd _number_ _number_ 元"),
        ("Việt Łódź ёй हिन्दी น้ำ が", "accents", "viet lodz ей हिन्दी น้ำ が"),
    ],
)
def test_clean_step_yields_expected_tokens(text, step, expected):
    assert tokenize_text(text, clean=step) == expected.split()


@pytest.mark.usefixtures("bounds_checks")
def test_placeholder_steps_on_batch_match_single_texts():
    rng = random.Random(1)
    fragments = [*"@/.:,1aé好 ", "www.", "http://", ".org", "x" * 60]
    texts = ["".join(rng.choices(fragments, k=rng.randrange(8))) for _ in range(300)]
    analyzer = TextAnalyzer(AnalyzerOptions(clean=("urls", "mentions", "numbers")))
    actual = analyzer.tokenize(texts)
    expected = [analyzer.tokenize([text])[0] for text in texts]
    assert actual == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        pytest.param("a <b>c</b> http://x.y @z", ("html", "urls", "mentions"), id="web-page"),
        pytest.param(MULTIPART_EMAIL, ("email", "html"), id="multipart-email"),
        pytest.param("R&D: a < b, a@b.org", (), id="plain-text"),
    ],
)
def test_detect_clean_steps_returns_applicable_steps(text, expected):
    assert detect_clean_steps([text] * 9) == expected
