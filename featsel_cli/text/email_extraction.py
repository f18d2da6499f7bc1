"""Extracts the subject and the body text of mail messages."""

import codecs
import quopri
import re
from collections.abc import Iterator
from contextlib import suppress
from email import message_from_string
from email.errors import HeaderParseError
from email.header import decode_header
from email.message import Message
from email.policy import Compat32
from functools import lru_cache
from typing import cast

import webencodings

from featsel_cli.core import arrow, limits
from featsel_cli.text.html_extraction import extract_html_text
from featsel_cli.text.regex_cache import compile_regex

# Python codecs for the WHATWG encodings whose decoders accept more than their Python namesakes.
_EXTENDED_CODECS = {"gbk": "gb18030", "iso-2022-jp": "iso2022_jp_ext"}
_NON_ASCII_RUN = re.compile(r"([^\0-\x7f]+)")
_MIXED_SCRIPT_LETTER = r"[\p{L}--\p{Latin}](?:(?<=[0-9A-Za-z].)|(?=[0-9A-Za-z]))"


class _BoundedHeaderPolicy(Compat32):
    """Truncates `Content-Type`, whose parameters the `email` package parses in quadratic time."""

    def header_fetch_parse(self, name: str, value: str) -> str:
        """Return the header `value`, truncated to the length limit if `name` is `Content-Type`."""
        if name.lower() == "content-type":
            value = value[: limits.MAX_MAIL_HEADER_CHARACTERS]
        return cast(str, super().header_fetch_parse(name, value))


def extract_message_text(text: str, is_html_default: bool) -> str:
    """Return the subject and decoded body of the message `text`, with HTML parts as plain text.

    With `is_html_default`, a part without a `Content-Type` is an HTML part. A message that nests
    too deeply to parse is returned unchanged.
    """
    try:
        message = message_from_string(text.lstrip(), policy=_BoundedHeaderPolicy())
        return "\n".join(_extract_parts(message, is_html_default))
    except RecursionError:
        return text


def _extract_parts(message: Message, is_html_default: bool) -> Iterator[str]:
    """Yield the subject and the text of each inline part of `message`, recursively.

    Attachments, non-text parts and all but the first non-blank alternative are skipped. With
    `is_html_default`, a part without a `Content-Type` is parsed as HTML.
    """
    if subject := message["subject"]:
        yield _decode_subject(str(subject), message.get_content_charset())
    if message.get_content_disposition() == "attachment":
        return
    if message.is_multipart():
        parts = cast(list[Message], message.get_payload())
        texts = ("\n".join(_extract_parts(part, is_html_default)) for part in parts)
        if message.get_content_subtype() == "alternative":
            # The parts are equivalent, so the first non-blank one is enough.
            yield next(filter(str.strip, texts), "")
        else:
            yield from texts
    elif message.get_content_maintype() in ("text", "multipart"):
        body = _decode_body(message)
        is_untyped = "content-type" not in message
        if message.get_content_subtype() == "html" or (is_untyped and is_html_default):
            body = extract_html_text(arrow.from_strings([body]))[0].as_py()
        yield body


def _decode_body(message: Message) -> str:
    """Return the body of a single-part `message`, decoded by its transfer encoding and charset.

    For base64, this modifies the payload and the transfer encoding header of `message`.
    """
    payload = cast(str, message.get_payload())
    charset = message.get_content_charset()
    transfer_encoding = str(message["content-transfer-encoding"]).strip().lower()
    if transfer_encoding == "quoted-printable":
        return _decode_quoted_printable(payload, charset)
    if transfer_encoding != "base64":
        return _decode_raw_text(payload, charset)
    # `get_payload` needs the header without spaces, and an ASCII payload.
    message.replace_header("content-transfer-encoding", transfer_encoding)
    message.set_payload(_NON_ASCII_RUN.sub("", payload))
    data = cast(bytes, message.get_payload(decode=True))
    return _decode_bytes(data, charset)


def _decode_quoted_printable(payload: str, charset: str | None) -> str:
    """Return the quoted-printable `payload` decoded by `charset`, unescaped 8-bit text included."""
    if not payload.isascii():
        payload = _decode_raw_text(payload, charset)
    runs = _NON_ASCII_RUN.split(payload)
    runs[::2] = [_decode_bytes(quopri.decodestring(run.encode()), charset) for run in runs[::2]]
    return "".join(runs)


def _decode_subject(header: str, body_charset: str | None) -> str:
    """Return the Subject `header` with its RFC 2047 encoded words decoded."""
    header = " ".join(_decode_raw_text(header, body_charset).split())
    # `decode_header` takes quadratic time, so the text past the limit is kept as it is.
    limit = limits.MAX_MAIL_HEADER_CHARACTERS
    try:
        parts = decode_header(header[:limit])
    except HeaderParseError:
        return header
    texts = []
    for part, charset in parts:
        if isinstance(part, str):
            texts.append(part)
        elif charset:
            # RFC 2231 allows a language after the charset, as in utf-8*en.
            texts.append(_decode_bytes(part, charset.partition("*")[0]))
        else:
            # `decode_header` returns the text between encoded words in this codec.
            texts.append(_replace_surrogates(part.decode("raw-unicode-escape", "replace")))
    return "".join(texts) + header[limit:]


def _decode_raw_text(text: str, charset: str | None) -> str:
    """Return `text` decoded by `charset`, if it was read with one character for each byte.

    If that fails or garbles it, `--encoding` has decoded it already, and it is returned unchanged.
    """
    codec = _find_codec(charset)
    with suppress(UnicodeError):
        # RFC 2046 requires ASCII line breaks, so a charset such as UTF-16 cannot apply here.
        if "\r\n".encode(codec) == b"\r\n":
            decoded = _replace_surrogates(text.encode("latin-1").decode(codec, "replace"))
            # Only a legacy 8-bit charset can misread Latin-1 letters without a decoding error.
            if not _is_garbled(decoded, check_scripts=codec != "utf-8" and not text.isascii()):
                return decoded
    return text


def _is_garbled(text: str, check_scripts: bool) -> bool:
    """Return True if most non-ASCII characters of `text` are decoding errors.

    With `check_scripts`, another script's letter in an ASCII word, as in `cafй`, is an error too.
    """
    error_count = text.count("\ufffd")
    if check_scripts:
        error_count += len(compile_regex(_MIXED_SCRIPT_LETTER).findall(text))
    return 2 * error_count > len(text) - len(text.encode("ascii", "ignore"))


def _decode_bytes(data: bytes, charset: str | None) -> str:
    """Decode `data` by its byte order mark or else `charset`, replacing invalid bytes."""
    codec = _find_codec(charset)
    try:
        if codec.startswith("utf-32"):
            # WHATWG has no UTF-32, and would take its byte order mark for that of UTF-16.
            return data.decode(codec, "replace")
        text, _ = webencodings.decode(data, webencodings.Encoding(codec, codecs.lookup(codec)))
    except UnicodeError:
        text = data.decode(errors="replace")
    return _replace_surrogates(text)


@lru_cache(256)
def _find_codec(charset: str | None) -> str:
    """Return the name of the Python codec for a MIME charset, or UTF-8 if it is unknown."""
    # Non-ASCII bytes under MIME's default charset are nearly always UTF-8.
    if not charset or charset == "us-ascii":
        return "utf-8"
    encoding = webencodings.lookup(charset)
    # Browsers refuse some charsets that mail uses, such as ISO-2022-KR and UTF-7.
    if encoding and encoding.name not in ("replacement", "x-user-defined"):
        return _EXTENDED_CODECS.get(encoding.name, encoding.codec_info.name)
    try:
        "a".encode(charset)
    except (LookupError, ValueError):
        return "utf-8"
    return codecs.lookup(charset).name


def _replace_surrogates(text: str) -> str:
    """Replace lone surrogates, which codecs such as UTF-7 can return and UTF-8 cannot encode."""
    return text.encode(errors="replace").decode()
