"""Kernels that replace URLs, email addresses, mentions and numbers by placeholders.

Text i is `data[offsets[i] : offsets[i + 1]]`, in UTF-8, and `data` is padded. A `match_` function
returns the start and end of its match, which are equal if there is none. It reads only
`data[low:high]`.
"""

from featsel_cli.kernels.intrinsics import (
    clear_lowest_bit,
    count_trailing_zeros,
    mask_bytes_equal,
    mask_bytes_in_range,
)
from featsel_cli.kernels.loader import Int64Vector, UInt8Vector, kernel
from featsel_cli.kernels.string_copy_kernels import append_bytes
from featsel_cli.kernels.token_scan_kernels import mask_low_bits
from featsel_cli.kernels.tokenization_kernels import get_utf8_length

URL_PLACEHOLDER_INDEX, MENTION_PLACEHOLDER_INDEX, NUMBER_PLACEHOLDER_INDEX = range(3)


def is_digit(byte: int) -> bool:
    return ord("0") <= byte <= ord("9")


def is_letter(byte: int) -> bool:
    return ord("a") <= byte | 32 <= ord("z")


def is_alphanumeric(byte: int) -> bool:
    return is_letter(byte) or is_digit(byte)


def is_hostname_byte(byte: int) -> bool:
    return is_alphanumeric(byte) or byte == ord("-") or byte == ord(".")


def is_local_part_byte(byte: int) -> bool:
    """Return True if `byte` may occur before the @ of an email address."""
    return is_hostname_byte(byte) or byte == ord("_") or byte == ord("+") or byte == ord("%")


def is_alphabetic_lead_byte(byte: int) -> bool:
    """Return True if `byte` starts U+00C0 to U+07FF or U+1000 to U+1FFF, mostly alphabets."""
    return 0xC3 <= byte <= 0xDF or byte == 0xE1


def is_asian_character(data: UInt8Vector, offset: int) -> bool:
    """Return True if the character at `offset` is Indic, Thai, kana, Han or Hangul."""
    byte: int = data[offset]
    is_kana: bool = byte == 0xE3 and 0x81 <= data[offset + 1] <= 0x83
    return byte == 0xE0 or 0xE4 <= byte <= 0xED or is_kana


def is_word_byte(byte: int) -> bool:
    """Return True if `byte` is ASCII alphanumeric or `_`, or starts a letter of an alphabet."""
    return is_alphanumeric(byte) or byte == ord("_") or is_alphabetic_lead_byte(byte)


def is_preceded_by_word(data: UInt8Vector, offset: int, low: int) -> bool:
    """Return True if the character before `offset` is a word character."""
    offset -= 1
    while offset > low and data[offset] & 0xC0 == 0x80:
        offset -= 1
    return offset >= low and is_word_byte(data[offset])


def find_url_end(data: UInt8Vector, offset: int, high: int) -> int:
    """Return the end of the URL that continues at `offset`.

    Chinese and emoji often follow a URL without a space, so they end it.
    """
    while offset < high:
        byte = data[offset]
        is_quote = byte == ord("<") or byte == ord(">") or byte == ord('"')
        if ord(" ") < byte < 0x7F and not is_quote:
            offset += 1
        elif is_alphabetic_lead_byte(byte):
            offset += get_utf8_length(byte)
        else:
            break
    return min(offset, high)


def has_domain_suffix(data: UInt8Vector, start: int, end: int) -> bool:
    """Return True if `data[start:end]` ends in a name, a dot and two or more letters."""
    offset = end
    while offset > start and is_letter(data[offset - 1]):
        offset -= 1
    has_dot = (
        offset - 2 >= start and data[offset - 1] == ord(".") and is_alphanumeric(data[offset - 2])
    )
    return has_dot and end - offset >= 2


def match_url_at_slash(data: UInt8Vector, offset: int, low: int, high: int) -> tuple[int, int]:
    """Match `scheme://...`, or a lower-case host and a path (`bit.ly/x`), at a slash."""
    start = offset
    if (
        offset - 2 >= low
        and data[offset - 1] == ord(":")
        and offset + 1 < high
        and data[offset + 1] == ord("/")
    ):
        start -= 1
        while start > low and is_letter(data[start - 1]):
            start -= 1
            # `http` may follow a word without a space.
            if offset - start >= 5 and data[start] | 32 == ord("h") and data[start + 1] == ord("t"):
                break
        return start, find_url_end(data, offset, high)
    while start > low and is_hostname_byte(data[start - 1]):
        start -= 1
        if ord("A") <= data[start] <= ord("Z"):
            return offset, offset
    return (
        (start, find_url_end(data, offset, high))
        if has_domain_suffix(data, start, offset)
        else (offset, offset)
    )


def match_url_at_www(data: UInt8Vector, offset: int, low: int, high: int) -> tuple[int, int]:
    """Match a URL that starts with `www.`, given the `offset` of its last `w`."""
    start = offset - 2
    if start < low or data[start] | 32 != ord("w") or data[start + 1] | 32 != ord("w"):
        return offset, offset
    if (
        offset + 2 >= high
        or not is_alphanumeric(data[offset + 2])
        or is_preceded_by_word(data, start, low)
    ):
        return offset, offset
    return start, find_url_end(data, offset, high)


def match_email_address(data: UInt8Vector, offset: int, low: int, high: int) -> tuple[int, int]:
    """Match the email address whose @ is at `offset`."""
    start, end = offset, offset + 1
    while start > low and is_local_part_byte(data[start - 1]):
        start -= 1
    while end < high and is_hostname_byte(data[end]):
        end += 1
    while end > offset + 1 and not is_alphanumeric(data[end - 1]):
        end -= 1
    has_local_part = start < offset and data[offset - 1] != ord(".")
    return (
        (start, end)
        if has_local_part and has_domain_suffix(data, offset + 1, end)
        else (offset, offset)
    )


def match_mention(data: UInt8Vector, offset: int, low: int, high: int) -> tuple[int, int]:
    """Match the @mention that starts at `offset`.

    Asian letters belong to the name only if it starts with one, since no space need follow it.
    """
    end = offset + 1
    is_asian = is_asian_character(data, offset + 1)
    while end < high and (is_word_byte(data[end]) or (is_asian and is_asian_character(data, end))):
        end += get_utf8_length(data[end])
    if end > offset + 1 and not is_preceded_by_word(data, offset, low):
        return offset, min(end, high)
    return offset, offset


def find_number_end(data: UInt8Vector, offset: int, high: int) -> int:
    """Return the end of the digits at `offset`, which may have points or commas between them."""
    while offset < high and is_digit(data[offset]):
        offset += 1
        is_separator = data[offset] == ord(".") or data[offset] == ord(",")
        if is_separator and offset + 1 < high and is_digit(data[offset + 1]):
            offset += 1
    return offset


def is_number_suffix(data: UInt8Vector, offset: int) -> bool:
    """Return True if the character at `offset` makes the preceding digits a word or an emoji.

    A letter does the former, and U+FE0F or U+20E3 the latter.
    """
    pair = data[offset] << 8 | data[offset + 1]
    return is_word_byte(data[offset]) or pair == 0xEFB8 or pair == 0xE283


def append_placeholder(
    output: UInt8Vector,
    size: int,
    placeholders: UInt8Vector,
    placeholder_offsets: Int64Vector,
    placeholder_index: int,
) -> int:
    """Append a placeholder to `output` at `size`, and return the new size."""
    return append_bytes(
        output,
        size,
        placeholders,
        placeholder_offsets[placeholder_index],
        placeholder_offsets[placeholder_index + 1],
    )


@kernel
def replace_urls_and_mentions(
    data: UInt8Vector,
    offsets: Int64Vector,
    replace_urls: int,
    replace_mentions: int,
    placeholders: UInt8Vector,
    placeholder_offsets: Int64Vector,
    output: UInt8Vector,
    output_offsets: Int64Vector,
) -> None:
    """Copy the texts to `output`, with placeholders for URLs, email addresses and mentions.

    Placeholder k is `placeholders[placeholder_offsets[k] : placeholder_offsets[k + 1]]`.
    """
    size = 0
    for text_index in range(len(offsets) - 1):
        low, high = offsets[text_index], offsets[text_index + 1]
        for window in range(low, high, 64):
            candidate_mask = mask_bytes_equal(data, window, ord("@"))
            if replace_urls:
                w_mask = mask_bytes_equal(data, window, ord("w"))
                w_mask |= mask_bytes_equal(data, window, ord("W"))
                candidate_mask |= mask_bytes_equal(data, window, ord("/"))
                candidate_mask |= w_mask & mask_bytes_equal(data, window + 1, ord("."))
            candidate_mask &= mask_low_bits(high - window)
            while candidate_mask:
                offset = window + count_trailing_zeros(candidate_mask)
                candidate_mask = clear_lowest_bit(candidate_mask)
                if offset < low:
                    continue
                start = end = offset
                placeholder_index = URL_PLACEHOLDER_INDEX
                if data[offset] == ord("/"):
                    start, end = match_url_at_slash(data, offset, low, high)
                elif data[offset] != ord("@"):
                    start, end = match_url_at_www(data, offset, low, high)
                elif replace_urls:
                    start, end = match_email_address(data, offset, low, high)
                if start == end and replace_mentions and data[offset] == ord("@"):
                    start, end = match_mention(data, offset, low, high)
                    placeholder_index = MENTION_PLACEHOLDER_INDEX
                if start < end:
                    size = append_bytes(output, size, data, low, start)
                    size = append_placeholder(
                        output, size, placeholders, placeholder_offsets, placeholder_index
                    )
                    low = end
        size = output_offsets[text_index + 1] = append_bytes(output, size, data, low, high)


@kernel
def replace_numbers(
    data: UInt8Vector,
    offsets: Int64Vector,
    placeholders: UInt8Vector,
    placeholder_offsets: Int64Vector,
    output: UInt8Vector,
    output_offsets: Int64Vector,
) -> None:
    """Copy the texts to `output`, with a placeholder for each number that is not in a word."""
    size = 0
    for text_index in range(len(offsets) - 1):
        low, high = offsets[text_index], offsets[text_index + 1]
        end = low
        for window in range(low, high, 64):
            digit_mask = mask_bytes_in_range(data, window, ord("0"), ord("9"))
            digit_mask &= mask_low_bits(high - window)
            while digit_mask:
                offset = window + count_trailing_zeros(digit_mask)
                digit_mask = clear_lowest_bit(digit_mask)
                if offset < end:
                    continue
                end = find_number_end(data, offset, high)
                if not (
                    is_preceded_by_word(data, offset, low)
                    or (end < high and is_number_suffix(data, end))
                ):
                    size = append_bytes(output, size, data, low, offset)
                    size = append_placeholder(
                        output, size, placeholders, placeholder_offsets, NUMBER_PLACEHOLDER_INDEX
                    )
                    low = end
        size = output_offsets[text_index + 1] = append_bytes(output, size, data, low, high)
