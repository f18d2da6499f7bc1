"""Kernels over the non-ASCII characters of UTF-8 texts.

Text i is `data[offsets[i] : offsets[i + 1]]`. `codepoint_flags` holds the flags below for each code
point, and 0 for a code point whose flags are not computed yet.
"""

from featsel_cli.kernels.intrinsics import (
    clear_lowest_bit,
    count_trailing_zeros,
    mask_bytes_equal,
    mask_bytes_in_range,
)
from featsel_cli.kernels.loader import Int32Vector, Int64Vector, UInt8Vector, kernel
from featsel_cli.kernels.string_copy_kernels import append_bytes
from featsel_cli.kernels.token_scan_kernels import mask_low_bits
from featsel_cli.kernels.tokenization_kernels import get_utf8_length

(
    HAN,
    KANA,
    KANA_SIGN,
    SOUTHEAST_ASIAN,
    NFKC_UNSTABLE,
    CONTEXT_SENSITIVE,
    NON_ASCII_SPACE,
    COMBINING_MARK,
    FLAGS_COMPUTED,
) = (1 << bit for bit in range(9))
"""Flags of a character. NFKC may convert an NFKC_UNSTABLE character to an unspaced script, or
change one. The NFKC or lower-case form of a CONTEXT_SENSITIVE one depends on its neighbors."""
STACKED_MARKS = FLAGS_COMPUTED << 1
"""Flag of a text: it has two consecutive combining marks, which NFKC may reorder."""
NON_ASCII = STACKED_MARKS << 1
"""Flag of a text: it is set for every text that is not pure ASCII."""
NEEDS_NORMALIZATION, NON_WORD_START, INVISIBLE, KEYCAP = (NON_ASCII << bit for bit in range(1, 5))
"""The normalizer may change a word that has a NEEDS_NORMALIZATION character, or starts with a
NON_WORD_START one. A text that starts with the latter gets NEEDS_NORMALIZATION too."""
COMBINING_CLASS_SHIFT = 16
"""A character's canonical combining class is stored from this bit of its flags."""


def find_next_lead_byte(data: UInt8Vector, offset: int) -> int:
    """Return the offset of the first non-ASCII character from `offset`, or `len(data)`."""
    if offset < len(data) and data[offset] >= 0xC0:
        return offset
    while offset + 64 <= len(data):
        non_ascii_mask = mask_bytes_in_range(data, offset, 0x80, 0xFF)
        lead_mask = non_ascii_mask and mask_bytes_in_range(data, offset, 0xC0, 0xFF)
        if lead_mask:
            return offset + count_trailing_zeros(lead_mask)
        offset += 64
    while offset < len(data) and data[offset] < 0xC0:
        offset += 1
    return offset


def decode_codepoint(data: UInt8Vector, offset: int) -> tuple[int, int]:
    """Return the non-ASCII code point at `offset`, and its end. Invalid UTF-8 stays in bounds."""
    lead_byte = data[offset]
    if offset + get_utf8_length(lead_byte) > len(data):
        return 0xFFFD, len(data)
    codepoint = (lead_byte & 0x1F) << 6 | data[offset + 1] & 0x3F
    if lead_byte < 0xE0:
        return codepoint, offset + 2
    codepoint = codepoint << 6 | data[offset + 2] & 0x3F
    if lead_byte < 0xF0:
        return codepoint, offset + 3
    return min((codepoint & 0x7FFF) << 6 | data[offset + 3] & 0x3F, 0x10FFFF), offset + 4


def compute_lead_byte_mask(data: UInt8Vector, offset: int, include_alphabets: int) -> int:
    """Return a bit mask of the 64 bytes from `offset` that start a non-ASCII character.

    Without `include_alphabets`, U+00C0 to U+0DFF may be omitted. That range has no space and no
    unspaced script.
    """
    if offset + 65 > len(data):
        bits = 0
        for index in range(offset, len(data)):
            bits |= (data[index] >= 0xC0) << (index - offset)
        return bits
    if include_alphabets:
        return mask_bytes_in_range(data, offset, 0xC0, 0xFF)
    from_thai = mask_bytes_equal(data, offset, 0xE0) & mask_bytes_in_range(
        data, offset + 1, 0xB8, 0xBF
    )
    return (
        mask_bytes_equal(data, offset, 0xC2)
        | from_thai
        | mask_bytes_in_range(data, offset, 0xE1, 0xFF)
    )


def is_unstable_mark_pair(previous_flags: int, flags: int) -> bool:
    """Return True if NFKC may reorder or compose two adjacent characters with these flags.

    Thai marks are usually in canonical order already, and such a pair is stable.
    """
    is_in_order = (previous_flags & flags & SOUTHEAST_ASIAN != 0) & (
        previous_flags >> COMBINING_CLASS_SHIFT <= flags >> COMBINING_CLASS_SHIFT
    )
    return (previous_flags & flags & COMBINING_MARK != 0) > is_in_order


@kernel
def combine_codepoint_flags(
    data: UInt8Vector,
    offsets: Int64Vector,
    include_alphabets: int,
    codepoint_flags: Int32Vector,
    text_flags: Int32Vector,
    unknown_codepoints: Int32Vector,
) -> int:
    """Set `text_flags[i]` to the union of the flags of the characters of text i.

    Code points without computed flags are written to `unknown_codepoints`. Return their count.
    """
    count = 0
    for text_index in range(len(text_flags)):
        combined = previous_flags = end = 0
        for window in range(offsets[text_index], offsets[text_index + 1], 64):
            if window + 64 <= len(data) and not mask_bytes_in_range(data, window, 0x80, 0xFF):
                continue
            combined |= NON_ASCII
            lead_mask = compute_lead_byte_mask(data, window, include_alphabets)
            lead_mask &= mask_low_bits(offsets[text_index + 1] - window)
            while lead_mask:
                offset = window + count_trailing_zeros(lead_mask)
                lead_mask = clear_lowest_bit(lead_mask)
                # Multiplying by a condition avoids a branch that is hard to predict.
                previous_flags *= offset == end
                codepoint, end = decode_codepoint(data, offset)
                flags = codepoint_flags[codepoint]
                if not flags:
                    unknown_codepoints[count] = codepoint
                    count += 1
                combined |= NEEDS_NORMALIZATION * (
                    flags & NON_WORD_START != 0 and offset == offsets[text_index]
                )
                combined = (
                    combined | flags | STACKED_MARKS * is_unstable_mark_pair(previous_flags, flags)
                )
                previous_flags = flags
        text_flags[text_index] = combined
    return count


@kernel
def find_non_ascii_tokens(
    data: UInt8Vector,
    spans: Int32Vector,
    token_offsets: Int64Vector,
    text_indices: Int64Vector,
    token_indices: Int32Vector,
) -> int:
    """Write the indices of the non-ASCII tokens to `token_indices`, and return their count.

    Only the texts in `text_indices` are searched. Every non-ASCII character of those texts must lie
    in a token.
    """
    count = 0
    for text_index in text_indices:
        token, last_token = token_offsets[text_index], token_offsets[text_index + 1] - 1
        if token > last_token:
            continue
        prefix = data[: spans[2 * last_token + 1]]
        offset = find_next_lead_byte(prefix, spans[2 * token])
        while offset < len(prefix):
            while token + 16 < last_token and spans[2 * (token + 16)] <= offset:
                token += 16
            while spans[2 * token + 1] <= offset:
                token += 1
            token_indices[count] = token
            count += 1
            offset = find_next_lead_byte(prefix, spans[2 * token + 1])
    return count


@kernel
def overwrite_non_ascii_spaces(data: UInt8Vector, codepoint_flags: Int32Vector) -> None:
    """Overwrite each byte of every NON_ASCII_SPACE character in `data` with an ASCII space."""
    offset = find_next_lead_byte(data, 0)
    while offset < len(data):
        codepoint, end = decode_codepoint(data, offset)
        while offset < end and codepoint_flags[codepoint] & NON_ASCII_SPACE:
            data[offset] = ord(" ")
            offset += 1
        offset = find_next_lead_byte(data, end)


@kernel
def extract_script_runs(
    data: UInt8Vector,
    offsets: Int64Vector,
    codepoint_flags: Int32Vector,
    script_masks: Int32Vector,
    spans: Int64Vector,
    lines: UInt8Vector,
) -> int:
    """Copy each run of characters that match its text's `script_masks` to a line of `lines`.

    Write the start and end of each run to `spans`, and return the number of runs.
    """
    count = size = 0
    offset = find_next_lead_byte(data, 0)
    for text_index in range(len(script_masks)):
        while offset < offsets[text_index + 1]:
            start = offset
            while offset < offsets[text_index + 1] and data[offset] >= 0xC0:
                codepoint, end = decode_codepoint(data, offset)
                if not codepoint_flags[codepoint] & script_masks[text_index]:
                    break
                offset = end
            if offset > start:
                spans[2 * count], spans[2 * count + 1] = start, offset
                size = append_bytes(lines, size, data, start, offset) + 1
                lines[size - 1] = ord("\n")
                count += 1
            offset = find_next_lead_byte(data, max(offset, start + 1))
    return count


@kernel
def replace_script_runs(
    data: UInt8Vector,
    offsets: Int64Vector,
    spans: Int64Vector,
    lines: UInt8Vector,
    output: UInt8Vector,
    output_offsets: Int64Vector,
) -> None:
    """Copy `data` to `output`, replacing run i of `spans` by line i between two line breaks."""
    run_index = line_offset = size = 0
    for text_index in range(len(offsets) - 1):
        offset = offsets[text_index]
        while 2 * run_index < len(spans) and spans[2 * run_index] < offsets[text_index + 1]:
            size = append_bytes(output, size, data, offset, spans[2 * run_index]) + 1
            output[size - 1] = ord("\n")
            start = line_offset
            while lines[line_offset] != ord("\n"):
                line_offset += 1
            line_offset += 1
            size = append_bytes(output, size, lines, start, line_offset)
            offset = spans[2 * run_index + 1]
            run_index += 1
        size = output_offsets[text_index + 1] = append_bytes(
            output, size, data, offset, offsets[text_index + 1]
        )
