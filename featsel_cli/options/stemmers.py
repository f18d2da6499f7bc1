"""The aliases that Snowball accepts for its stemmers, mostly ISO 639 codes."""

STEMMER_ALIASES = {
    "arabic": ("ar", "ara"),
    "armenian": ("hy", "arm", "hye"),
    "basque": ("eu", "baq", "eus"),
    "catalan": ("ca", "cat"),
    "czech": ("cs", "ces", "cze"),
    "danish": ("da", "dan"),
    "dutch": ("nl", "dut", "nld", "kraaij_pohlmann"),
    "english": ("en", "eng"),
    "esperanto": ("eo", "epo"),
    "estonian": ("et", "est"),
    "finnish": ("fi", "fin"),
    "french": ("fr", "fra", "fre"),
    "german": ("de", "deu", "ger"),
    "greek": ("el", "ell", "gre"),
    "hindi": ("hi", "hin"),
    "hungarian": ("hu", "hun"),
    "indonesian": ("id", "ind"),
    "irish": ("ga", "gle"),
    "italian": ("it", "ita"),
    "lithuanian": ("lt", "lit"),
    "nepali": ("ne", "nep"),
    "norwegian": ("no", "nor"),
    "persian": ("fa", "fas", "per"),
    "polish": ("pl", "pol"),
    "portuguese": ("pt", "por"),
    "romanian": ("ro", "ron", "rum"),
    "russian": ("ru", "rus"),
    "serbian": ("sr", "srp"),
    "sesotho": ("st", "sot"),
    "spanish": ("es", "esl", "spa"),
    "swedish": ("sv", "swe"),
    "tamil": ("ta", "tam"),
    "turkish": ("tr", "tur"),
    "ukrainian": ("uk", "ukr"),
    "yiddish": ("yi", "yid"),
}


def normalize_stemmer_name(language: str) -> str:
    """Return the Snowball name for `language`, such as `english` for `en` or `English`.

    An unknown `language` is returned in lower case.
    """
    language = language.lower()
    return next(
        (name for name, aliases in STEMMER_ALIASES.items() if language in aliases), language
    )
