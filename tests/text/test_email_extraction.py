"""`--clean email`: charsets, transfer encodings, and HTML parts."""

import base64
import quopri

import pytest

from featsel_cli.core import limits
from helpers.text_analysis import tokenize_text

# The declared charset, the codec that the mail client used, and a text that requires it.
CHARSET_CASES = [
    ("euc-kr", "cp949", "똠방각하"),
    ("ks_c_5601-1987", "cp949", "똠방각하"),
    ("cp949", "cp949", "똠방각하"),
    ("Shift_JIS", "cp932", "髙橋さん"),
    ("x-sjis", "cp932", "髙橋さん"),
    ("big5", "cp950", "裏面恒春"),
    ("cp950", "cp950", "裏面恒春"),
    ("windows-874", "cp874", "สวัสดี"),
    ("tis-620", "cp874", "สวัสดี–ครับ"),
    ("gb2312", "gb18030", "朱镕基𠮷"),
    ("iso-8859-1", "cp1252", "cœur"),
    ("iso-8859-2", "iso-8859-2", "čaj"),
    ("koi8-r", "koi8-r", "привет"),
    ("iso-2022-jp", "iso2022_jp", "明日の会議"),
    ("iso-2022-kr", "iso2022_kr", "회의"),
    ("utf-7", "utf-7", "café"),
    ("us-ascii", "utf-8", "café"),
    ("no-such-charset", "utf-8", "café"),
    ("base64", "utf-8", "café"),
]
TRANSFER_ENCODERS = {
    "base64": base64.b64encode,
    "quoted-printable": quopri.encodestring,
    "8bit": bytes,
}


def tokenize_message(text, clean=("email",)):
    """Return the whitespace-delimited tokens of `text` after the steps in `clean`."""
    return tokenize_text(text, tokenizer="whitespace", clean=clean)


def format_message(body, charset="utf-8", transfer_encoding="8bit", subtype="plain"):
    """Return a single-part message whose headers declare how `body` is already encoded."""
    return (
        f"From: a@example.com\nContent-Type: text/{subtype}; charset={charset}\n"
        f"Content-Transfer-Encoding: {transfer_encoding}\n\n{body}\n"
    )


@pytest.mark.parametrize("transfer_encoding", TRANSFER_ENCODERS)
@pytest.mark.parametrize(("charset", "codec", "text"), CHARSET_CASES)
def test_email_body_in_declared_charset_is_decoded(charset, codec, text, transfer_encoding):
    body = TRANSFER_ENCODERS[transfer_encoding](text.encode(codec)).decode("latin-1")
    assert tokenize_message(format_message(body, charset, transfer_encoding)) == [text]


@pytest.mark.parametrize(("charset", "codec", "text"), CHARSET_CASES)
def test_email_encoded_subject_is_decoded(charset, codec, text):
    base64_text = base64.b64encode(text.encode(codec)).decode()
    assert tokenize_message(f"Subject: Re =?{charset}?B?{base64_text}?=\n\n") == ["re", text]


@pytest.mark.parametrize(
    ("charset", "text"),
    [
        *((charset, text) for charset, _, text in CHARSET_CASES),
        ("gb2312", "20°c"),
        ("gb2312", "größe"),
        ("windows-1251", "café"),
        ("koi8-r", "créée"),
        ("utf-7", "a+b"),
        ("utf-8", "préféré"),
        ("utf-16", "plain"),
        ("punycode", "plain"),
    ],
)
def test_email_already_decoded_body_is_unchanged(charset, text):
    assert tokenize_message(format_message(text, charset)) == [text]


def test_email_directory_with_mixed_charsets_is_decoded_per_message(featsel, write_file):
    for label, charset, text in [("a", "koi8-r", "привет"), ("b", "euc-kr", "회의")]:
        write_file(f"mail/{label}/1.eml", format_message(text, charset).encode(charset))
    result = featsel("score", "mail", "--clean", "email", "--encoding", "latin-1")
    assert set(result.names) == {"привет", "회의"}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (format_message("if a<b stop &amp;"), ["if", "a<b", "stop", "&amp;"]),
        (format_message("<p>a&lt;b <b>stop</b>", subtype="html"), ["a<b", "stop"]),
        ("Subject: <urgent>\n\nnow", ["<urgent>", "now"]),
        ("Subject: now\n\nch<b>e</b>ap p&#105;lls", ["now", "cheap", "pills"]),
        ("<p>no <b>message</b>", ["no", "message"]),
    ],
)
def test_email_with_html_parses_only_html_parts(text, expected):
    assert tokenize_message(text, ("email", "html")) == expected


def test_email_without_html_step_keeps_untyped_markup():
    assert tokenize_message("Subject: now\n\na<b") == ["now", "a<b"]


@pytest.mark.parametrize("codec", ["utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_email_body_with_byte_order_mark_is_decoded(codec):
    body = base64.b64encode("\ufeffcafé".encode(codec)).decode()
    charset = codec.removesuffix("-le").removesuffix("-be")
    assert tokenize_message(format_message(body, charset, "base64")) == ["café"]


@pytest.mark.parametrize(
    ("charset", "data", "expected"),
    [
        ("iso-2022-jp", b"\x1b$B-!2q5D\x1b(B", "\ufffd会議"),
        ("gb2312", "你好世界".encode("gbk")[:-1], "你好世\ufffd"),
        ("utf-8", "préféré".encode()[:-1], "préfér\ufffd"),
    ],
)
def test_email_undecodable_byte_is_replaced(charset, data, expected):
    assert tokenize_message(format_message(data.decode("latin-1"), charset)) == [expected]


@pytest.mark.parametrize(
    ("charset", "body", "expected"),
    [
        ("iso-8859-1", "gr=F6=DFe café", "größe café"),
        ("utf-8", "gr=C3=B6=\n=C3=9Fe café", "größe café"),
        ("koi8-r", "привет =CD=C9=D2", "привет мир"),
        ("koi8-r", "привет".encode("koi8-r").decode("latin-1") + " =CD=C9=D2", "привет мир"),
    ],
)
def test_email_quoted_printable_with_raw_characters_is_decoded_once(charset, body, expected):
    assert tokenize_message(format_message(body, charset, "quoted-printable")) == expected.split()


def test_email_subject_over_limit_is_kept_undecoded():
    encoded_word = "=?utf-8?q?caf=C3=A9?="
    padding = ["x"] * limits.MAX_MAIL_HEADER_CHARACTERS
    actual = tokenize_message(f"Subject: {encoded_word} {' '.join(padding)} {encoded_word}\n\n")
    assert actual == ["café", *padding, encoded_word.lower()]


def test_email_content_type_over_limit_keeps_leading_parameters():
    charset = 'koi8-r; a="' + ";" * 100_000
    assert tokenize_message(format_message("=CD=C9=D2", charset, "quoted-printable")) == ["мир"]
