"""Proposes the analyzer options that an evaluation compares on a corpus."""

from collections import Counter
from collections.abc import Sequence

import regex

from featsel_cli.options.analysis import AnalyzerOptions

_MAX_CHARACTERS_PER_TEXT = 500
_MIN_UNSPACED_FRACTION = 0.2
_MIN_FUNCTION_WORD_FRACTION = 0.03
_MIN_RATIO_TO_SECOND_LANGUAGE = 2

_UNSPACED_SCRIPT_PATTERN = regex.compile(
    r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
)
"""Matches a character of a script that does not separate words with spaces."""
_FUNCTION_WORDS = {
    "english": "the of and to is you that it for with what how this",
    "french": "le les et est une des du pour pas qui dans je au",
    "german": "der die und das ist nicht ein ich mit zu den auf eine",
    "spanish": "el los las y una por con es del pero muy su lo",
    "portuguese": "os não uma com é do da em um ao muito mas foi",
    "italian": "il di che è non per della sono gli più nel anche ha",
    "dutch": "het een van en niet ik dat op voor zijn met ook maar",
    "swedish": "och att är som på för inte jag av till ett med det",
    "finnish": "ja on ei että oli hän mutta ovat kun myös ole tämä joka",
    "turkish": "bir ve bu için çok ile ama daha gibi değil olarak kadar ben",
    "indonesian": "yang dan ini itu dengan untuk tidak dari saya ke ada akan juga",
    "russian": "и в не на что с как это по но я он из",
    "arabic": "في من على أن إلى عن هذا التي الذي مع لا ما هذه",
}
"""Frequent words by language, for some of the languages that have a Snowball stemmer."""


def propose_analyzer_options(texts: Sequence[str]) -> list[AnalyzerOptions]:
    """Return the `AnalyzerOptions` to compare, given the script and language of `texts`.

    The default is first, so it wins ties.
    """
    sample_text = " ".join(text[:_MAX_CHARACTERS_PER_TEXT] for text in texts).lower()
    candidates = [AnalyzerOptions(), AnalyzerOptions(ngrams=(1, 2))]
    if _is_unspaced_script(sample_text):
        candidates.append(AnalyzerOptions(tokenizer="chars", ngrams=(1, 2)))
        candidates.append(AnalyzerOptions(tokenizer="chars", ngrams=(1, 3)))
    elif language := _detect_language(sample_text):
        candidates.append(AnalyzerOptions(stem=language))
        candidates.append(AnalyzerOptions(stem=language, ngrams=(1, 2)))
    return candidates


def format_nondefault_options(analyzer_options: AnalyzerOptions) -> dict[str, str]:
    """Return the command-line value of each non-default field of `analyzer_options`, by name."""
    defaults = AnalyzerOptions().to_options()
    return {
        name: _format_option_value(name, value)
        for name, value in analyzer_options.to_options().items()
        if value != defaults[name]
    }


def _format_option_value(name: str, value: object) -> str:
    """Return `value` in the command-line syntax of the option `name`, such as `1-2` or `a,b`."""
    if not isinstance(value, tuple):
        return str(value)
    separator = "-" if name == "ngrams" else ","
    return separator.join(map(str, value))


def _is_unspaced_script(text: str) -> bool:
    """Return True if much of `text` is in scripts that do not separate words with spaces."""
    return len(_UNSPACED_SCRIPT_PATTERN.findall(text)) > _MIN_UNSPACED_FRACTION * len(text)


def _detect_language(text: str) -> str | None:
    """Return the language whose function words clearly dominate the lowercase `text`, or None."""
    word_counts = Counter(regex.findall(r"\w+", text))
    match_counts: Counter[str] = Counter()
    for language, function_words in _FUNCTION_WORDS.items():
        match_counts[language] = sum(word_counts[word] for word in function_words.split())
    (top_language, top_count), (_, second_count) = match_counts.most_common(2)
    is_frequent = top_count > _MIN_FUNCTION_WORD_FRACTION * word_counts.total()
    is_dominant = top_count > _MIN_RATIO_TO_SECOND_LANGUAGE * second_count
    return top_language if is_frequent and is_dominant else None
