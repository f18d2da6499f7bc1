"""Reference implementation of Unicode normalization, word segmentation and tokenization."""

import functools
import itertools
import unicodedata

import regex
import rjieba
import Stemmer
from icu4py.breakers import WordBreaker

ZERO_WIDTH_SPACE = "\u200b"
ZERO_WIDTH_JOINER = "\u200d"
JOINERS = "\u200c" + ZERO_WIDTH_JOINER
ARABIC_TATWEEL = "\u0640"
ELONGATION_CHARACTERS = ARABIC_TATWEEL + "\u07fa\u180a"
VIRAMA_COMBINING_CLASS = 9
MAX_EMOJI_LENGTH = 99

# Numerals such as U+3028 are in the Han script, but are not ideographs.
HAN = r"[^\P{Han}\p{N}]"
KANA = r"\p{Hiragana}\p{Katakana}"
KANA_AND_MARKS = f"[{KANA}ー\u3099\u309a]"
SOUTHEAST_ASIAN = r"[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]+"

PICTOGRAPH = r"(?![#*0-9])\p{Emoji}\p{Emoji_Modifier}?"
EMOJI_PATTERN = "|".join(
    [
        "[🇦-🇿]{2}",
        "[#*0-9]\u20e3",
        "🏴[\U000e0020-\U000e007f]+",
        f"{PICTOGRAPH}({ZERO_WIDTH_JOINER}{PICTOGRAPH})*",
    ]
)


def normalize_nfkc(text):
    """Apply NFKC to `text`, and recompose the Thai and Lao vowel AM."""
    text = unicodedata.normalize("NFKC", text)
    return text.replace("\u0e4d\u0e32", "\u0e33").replace("\u0ecd\u0eb2", "\u0eb3")


def normalize_case(text, keep_case):
    """Return `text` in lowercase NFKC, or unchanged if `keep_case` is set."""
    return text if keep_case else normalize_nfkc(text.lower())


@functools.cache
def has_property(character, property_name):
    """Return True if `character` has the Unicode property `property_name`."""
    return bool(regex.fullmatch(rf"\p{{{property_name}}}", character))


def is_emoji(character):
    return not character.isascii() and has_property(character, "Emoji")


def is_word_character(character):
    is_alphanumeric = has_property(character, "L") or has_property(character, "N")
    return character == "_" or (is_alphanumeric and not is_emoji(character))


def remove_ignorable_characters(text):
    """Remove default-ignorable and elongation characters, except those that affect spelling."""
    retained = ""
    for index, character in enumerate(text):
        if "\U000e0020" <= character <= "\U000e007f":
            is_retained = regex.search("🏴[\U000e0020-\U000e007f]{0,7}$", text[:index]) is not None
        else:
            is_ignorable = has_property(character, "DI") or character in ELONGATION_CHARACTERS
            is_retained = character in ZERO_WIDTH_SPACE + JOINERS or not is_ignorable
        if is_retained:
            retained += character
    return "".join(
        character
        for index, character in enumerate(retained)
        if character not in JOINERS or is_significant_joiner(retained, index)
    )


def is_significant_joiner(text, index):
    """Return True if the joiner `text[index]` is part of a word's spelling or of an emoji."""
    prefix = text[:index]
    if regex.search(r"[\p{Arabic}\p{jt=D}\p{jt=R}]\p{M}{0,3}\Z", prefix):
        return True
    previous = prefix[-1:]
    following = text[index + 1 : index + 2]
    if VIRAMA_COMBINING_CLASS in map(unicodedata.combining, previous + following):
        return True
    return text[index] == ZERO_WIDTH_JOINER and is_emoji(previous) and is_emoji(following)


@functools.cache
def is_exempt_from_nfkc(character):
    """Return True if `character` has a compatibility decomposition that words do not apply."""
    tag = unicodedata.decomposition(character).split(" ")[0]
    if not tag.startswith("<"):
        return False
    if is_emoji(character):
        return True
    major_category = unicodedata.category(character)[0]
    if major_category == "L":
        return tag in ("<super>", "<sub>") or has_property(character, "Hangul")
    is_letter = has_property(character, "Alphabetic") or has_property(character, "Radical")
    return major_category in "SP" and not is_letter and tag not in ("<wide>", "<narrow>")


def is_standalone_character(character):
    """Return True for a numeric symbol or phrase ligature that must not join adjacent words."""
    is_numeric_symbol = has_property(character, "No") and normalize_nfkc(character) != character
    return is_numeric_symbol or character in "ﷺﷻ"


def normalize_words(text):
    """Normalize `text` as the `words` tokenizer does before segmentation."""
    text = "".join(
        f" {character} " if is_standalone_character(character) else character
        for character in remove_ignorable_characters(text)
    )
    normalized = ""
    for is_exempt, characters in itertools.groupby(text, is_exempt_from_nfkc):
        run = "".join(characters)
        normalized += run if is_exempt else normalize_nfkc(run)
    return normalize_words(normalized) if ARABIC_TATWEEL in normalized else normalized


def match_emoji(text):
    """Return the emoji sequence that `text` starts with, or an empty string."""
    match = regex.match(EMOJI_PATTERN, text)
    return match[0] if match else ""


def split_words_and_emoji(text):
    """Yield the words and emoji sequences of `text`, in order."""
    word = ""
    index = 0
    while index <= len(text):
        character = text[index : index + 1]
        emoji = match_emoji(text[index : index + MAX_EMOJI_LENGTH])
        extends_word = word and character and (has_property(character, "M") or character in JOINERS)
        if not emoji and (is_word_character(character) or extends_word):
            word += character
        else:
            yield from filter(None, [word.rstrip(JOINERS), emoji])
            word = ""
        index += len(emoji) or 1


def is_common_kanji(character):
    """Return True for the iteration mark and the level 1 kanji of JIS X 0208."""
    return character == "々" or b"\xb0\xa1" <= character.encode("euc_jp", "ignore") <= b"\xcf\xd3"


def is_japanese(text):
    """Return True if `text` has more kana inside words than ideographs that are rare as kanji."""
    kana = f"[{KANA}]"
    pattern = f"(?<={HAN}){kana}|{kana}(?={HAN})|(?<={KANA_AND_MARKS}){kana}(?={KANA_AND_MARKS})"
    rare_count = sum(not is_common_kanji(character) for character in regex.findall(HAN, text))
    return len(regex.findall(pattern, text)) > rare_count


def segment_text(text):
    """Insert spaces between the words of the scripts that are written without them."""

    def segment_with_icu(match):
        return f" {' '.join(WordBreaker(match[0], 'en'))} "

    def segment_with_jieba(match):
        return f" {' '.join(rjieba.cut(match[0], True))} "

    if is_japanese(text):
        text = regex.sub(f"(?:{KANA_AND_MARKS}|{HAN})+", segment_with_icu, text)
    else:
        text = regex.sub(f"{HAN}+", segment_with_jieba, text)
        text = regex.sub(f"{KANA_AND_MARKS}+", segment_with_icu, text)
    return regex.sub(SOUTHEAST_ASIAN, segment_with_icu, text)


def lowercase_word(word):
    """Return `word` in lowercase NFC. An emoji is returned unchanged."""
    if is_emoji(word[0]):
        return word
    return unicodedata.normalize("NFC", word.lower().replace("i\u0307", "i"))


def split_tokens(text, tokenizer, pattern, keep_case):
    """Return the tokens of `text`, before stemming. `pattern` overrides `tokenizer`."""
    normalized = normalize_case(normalize_nfkc(text), keep_case)
    if pattern:
        return [match[0] for match in regex.finditer(pattern, normalized) if match[0]]
    if tokenizer == "whitespace":
        return normalized.split()
    if tokenizer == "chars":
        return [character for character in normalized if not character.isspace()]
    if max(text, default="") <= "ÿ" and not regex.search("[\x80-¿]", text):
        # Fast path for large inputs: no special rule applies to ASCII and Latin-1 letters.
        return regex.findall(r"\w+", normalized)
    tokens = split_words_and_emoji(segment_text(normalize_words(text)))
    return [token if keep_case else lowercase_word(token) for token in tokens]


def extract_terms(text, tokenizer="words", pattern=None, ngrams=(1, 1), keep_case=False, stem=None):
    """Return the n-grams of `text`, shortest first. The parameters mirror the analyzer options."""
    tokens = split_tokens(text, tokenizer, pattern, keep_case)
    if stem:
        tokens = Stemmer.Stemmer(stem).stemWords(tokens)
    separator = "" if tokenizer == "chars" else " "
    min_length, max_length = ngrams
    return [
        separator.join(tokens[start : start + length])
        for length in range(min_length, max_length + 1)
        for start in range(len(tokens) - length + 1)
    ]
