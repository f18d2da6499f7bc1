"""Byte spans of the words, or of the whitespace-separated fields, in UTF-8 texts."""

import numpy as np

from featsel_cli.core.arrays import ByteArray, IntArray
from featsel_cli.kernels.token_scan_kernels import PADDING_BYTES, scan_token_spans


def pad_buffer(data: ByteArray) -> ByteArray:
    """Return a copy of `data` with the trailing zeros that the kernels read past its end."""
    return np.concatenate([data, np.zeros(PADDING_BYTES, np.uint8)])


def find_token_spans(
    data: ByteArray, text_offsets: IntArray, *, words_only: bool
) -> tuple[IntArray, IntArray]:
    """Return `(token_spans, token_offsets)` of the texts in `data`, a result of `pad_buffer`.

    `token_spans` interleaves the start and end byte of each token, and text i has the tokens
    `token_offsets[i] : token_offsets[i + 1]`. Unless `words_only`, whitespace alone ends a token.
    """
    token_spans = np.empty(len(data) + len(text_offsets), np.int32)
    token_offsets = np.zeros_like(text_offsets)
    scan_token_spans(data, text_offsets, words_only, token_spans, token_offsets)
    return token_spans[: 2 * token_offsets[-1]], token_offsets
