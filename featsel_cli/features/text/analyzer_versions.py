"""The versions of the components that determine which terms a text yields."""

import unicodedata

from featsel_cli.options.analysis import AnalyzerOptions

WORD_RULES_COMPONENT = "word rules"
_TOKENIZER_LIBRARIES = ("regex", "rjieba", "icu4py", "PyStemmer")
_LIBRARIES_BY_CLEAN_STEP = {
    "email": ("selectolax", "webencodings"),
    "html": ("selectolax",),
    "traditional": ("OpenCC",),
}


def find_installed_versions(analyzer_options: AnalyzerOptions) -> dict[str, str]:
    """Return the installed version of each component that `analyzer_options` use, by name."""
    from importlib.metadata import version

    from featsel_cli.text import word_rules

    libraries = list(_TOKENIZER_LIBRARIES)
    for step in analyzer_options.clean:
        libraries.extend(_LIBRARIES_BY_CLEAN_STEP.get(step, ()))
    versions = {library: version(library) for library in libraries}
    versions["Unicode"] = unicodedata.unidata_version
    if analyzer_options.is_word_tokenizer:
        versions[WORD_RULES_COMPONENT] = str(word_rules.WORD_RULES_VERSION)
    return versions
