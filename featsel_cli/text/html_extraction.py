"""Extracts the text that a browser displays for an HTML page."""

import re
from collections import defaultdict
from collections.abc import Iterator

import pyarrow.compute as pc
from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser

from featsel_cli.core import arrow, limits

_MARKUP_PATTERN = r"<[a-zA-Z/!?]|&[a-zA-Z#]"
# These elements start a new line or box under the HTML standard's default style sheet.
_BLOCK_ELEMENTS = (
    "address|article|aside|blockquote|body|br|button|caption|center|dd|details|dialog|dir|div|dl|dt|"
    "fieldset|figcaption|figure|footer|form|h[1-6]|header|hgroup|hr|img|input|legend|li|main|menu|"
    "nav|ol|option|p|pre|rt|section|select|summary|table|td|textarea|th|title|tr|ul"
)
_UNRENDERED_ELEMENTS = ["script", "style", "template", "noscript", "noframes", "noembed", "iframe"]
_HIDDEN_SELECTOR = ':is([hidden], [style*="display:none" i], [style*="display: none" i]):not(html)'
# Selectors are slow, so they run only on the pages that match this.
_HIDING_ATTRIBUTE_PATTERN = r"(?i)<[^<>]*(?:\shidden[\s=/>]|display: ?none)"

_MAX_UNCHECKED_TAGS = 5000
"""A page with no more tags than this parses quickly however deeply they nest."""
_MAX_UNCHECKED_CHARACTERS = 50_000
"""A page no longer than this parses quickly however many attributes a tag has."""
_ATTRIBUTE = r"""(?:[\s/]*+[^\s/>][^\s/>=]*+(?:\s*+=\s*+(?:"[^"]*+"?|'[^']*+'?|[^\s>]*+))?+)"""
_ALLOWED_ATTRIBUTES = f"{_ATTRIBUTE}{{0,{limits.MAX_HTML_ATTRIBUTES}}}+"
_PAGE_WITHIN_ATTRIBUTE_LIMIT = (
    rf"(?a)(?:[^<]++|<[a-zA-Z][^\s/>]*+{_ALLOWED_ATTRIBUTES}[\s/]*+(?:>|\Z)|<(?![a-zA-Z]))*+"
)
# A comment in any form that the HTML standard tolerates, a doctype, or else a tag.
_TOKEN = (
    r"(?ais)<!--(?:-?>|.*?(?:--!?>|\Z))|<(?:[?!]|/(?![a-z]))[^>]*+>?"
    rf"|(?P<head><(?P<slash>/?)(?P<name>[a-z][^\s/>]*+){_ALLOWED_ATTRIBUTES})"
    rf"{_ATTRIBUTE}*+(?P<tail>[\s/]*+>?)"
)
_RAW_TEXT_ELEMENTS = (
    "script",
    "style",
    "textarea",
    "title",
    "iframe",
    "noembed",
    "noframes",
    "xmp",
)
# Void elements, and those that the next sibling closes. `dd` and `dt` nest within `li`.
_NON_NESTING_ELEMENTS = (
    "area|base|body|br|col|embed|head|hr|html|img|input|li|link|meta|option|p|source|tbody|"
    "td|tfoot|th|thead|tr|track|wbr"
)


def extract_html_text(texts: arrow.StringArray) -> arrow.StringArray:
    """Return the displayed text of each page. A text without markup is returned unchanged."""
    return arrow.replace_with_mask(texts, arrow.match_pattern(texts, _MARKUP_PATTERN), _parse_pages)


def _parse_pages(pages: arrow.StringArray) -> arrow.StringArray:
    """Parse each of `pages` as HTML, and return the text of its visible elements."""
    # The parser joins all text, so a space before each block element's tags keeps its words apart.
    padded_pages = pc.replace_substring_regex(pages, rf"(?i)</?(?:{_BLOCK_ELEMENTS})[\s/>]", r" \0")
    may_hide_mask = arrow.match_pattern(pages, _HIDING_ATTRIBUTE_PATTERN).tolist()
    texts = []
    for page, may_hide in zip(padded_pages.to_pylist(), may_hide_mask, strict=True):
        if _may_exceed_limits(page):
            page = _simplify_page(page)
        # With mutation events, each `option` makes the parser scan its whole `select`.
        tree = LexborHTMLParser(page, options=LexborDocumentOptions.WO_EVENTS)
        tree.strip_tags(_UNRENDERED_ELEMENTS)
        if may_hide:
            # Inner elements go first, so that none is removed twice.
            for element in reversed(tree.css(_HIDDEN_SELECTOR)):
                element.decompose()
        texts.append(tree.text())
    return arrow.from_strings(texts)


def _may_exceed_limits(page: str) -> bool:
    """Return True if `page` may nest too deeply, or has a tag with too many attributes."""
    if page.count("<") > _MAX_UNCHECKED_TAGS:
        return True
    is_long = len(page) > _MAX_UNCHECKED_CHARACTERS
    return is_long and not re.fullmatch(_PAGE_WITHIN_ATTRIBUTE_LIMIT, page)


def _split_tags(page: str) -> Iterator[tuple[str, bool, str]]:
    """Yield `(name, is_end_tag, markup)` for each tag, and for text with an empty `name`.

    Comments and excess attributes are dropped, and `<` in text is escaped. So the parser finds no
    other tags, even within SVG, where the content of `style` is not raw text.
    """
    find_token = re.compile(_TOKEN).search
    offset = 0
    while token := find_token(page, offset):
        yield "", False, page[offset : token.start()].replace("<", "&lt;")
        offset = token.end()
        if not token["name"]:
            continue
        name, is_end_tag = token["name"].lower(), bool(token["slash"])
        yield name, is_end_tag, token["head"] + token["tail"]
        if name in _RAW_TEXT_ELEMENTS and not is_end_tag:
            if name in ("style", "title") and token["tail"].endswith("/>"):
                # SVG closes these elements in their start tags.
                yield name, True, f"</{name}>"
                continue
            end_tag = re.compile(rf"(?ai)</{name}[\s/>]").search(page, offset)
            end = end_tag.start() if end_tag else len(page)
            yield "", False, page[offset:end].replace("<", "&lt;")
            offset = end
    yield "", False, page[offset:].replace("<", "&lt;")


def _simplify_page(page: str) -> str:
    """Return the HTML `page` without comments, excess attributes or too deeply nested tags.

    The parser takes quadratic time in attributes and depth. Elements that hide their text may nest
    twice as deep as `limits.MAX_HTML_DEPTH`, so that it stays hidden.
    """
    non_nesting = set(_NON_NESTING_ELEMENTS.split("|"))
    may_hide = re.compile(_HIDING_ATTRIBUTE_PATTERN).match
    # By element name, whether each unclosed start tag was kept.
    open_tags: dict[str, list[bool]] = defaultdict(list)
    depth = 0
    pieces = []
    for name, is_end_tag, markup in _split_tags(page):
        is_kept = True
        if name and name not in non_nesting:
            if not is_end_tag:
                is_kept = depth < limits.MAX_HTML_DEPTH
                if not is_kept and (name in _UNRENDERED_ELEMENTS or may_hide(markup)):
                    is_kept = depth < 2 * limits.MAX_HTML_DEPTH
                open_tags[name].append(is_kept)
                depth += is_kept
            elif open_tags[name]:
                is_kept = open_tags[name].pop()
                depth -= is_kept
        if is_kept:
            pieces.append(markup)
    return "".join(pieces)
