"""`--clean html` on pages that exceed its limits."""

import pytest
from selectolax.lexbor import LexborHTMLParser

from featsel_cli.core import arrow, limits
from featsel_cli.text import html_extraction


def extract_words(page):
    """Return the whitespace-delimited words of the text that the HTML `page` displays."""
    return html_extraction.extract_html_text(arrow.from_strings([page]))[0].as_py().split()


def measure_depth(page):
    """Return the number of levels in the element tree of the HTML `page`."""
    nodes = [LexborHTMLParser(page).root]
    depth = 0
    while nodes:
        nodes = [child for node in nodes for child in node.iter()]
        depth += 1
    return depth


@pytest.mark.parametrize(
    "fragment",
    ["<div>", "<DIV/>", "<b>", "<ul><li>", "<li><dd>", "<span><div></span>", "<div hidden>"],
)
def test_apply_limits_nested_elements_have_bounded_depth(fragment):
    page = fragment * 3000
    assert measure_depth(page) >= 3000
    assert measure_depth(html_extraction._simplify_page(page)) <= 2 * limits.MAX_HTML_DEPTH + 5


def test_html_deep_page_keeps_only_displayed_text():
    hidden_markup = (
        "<script>'<div>'</script><i hidden>no<b>no</b></i><!-- <div> --><template>no</template>"
    )
    page = "<div>word" * 20_000 + hidden_markup + "</div>" * 20_000 + "<p title='>'>end"
    assert extract_words(page) == ["word"] * 20_000 + ["end"]


@pytest.mark.parametrize(
    "prefix",
    ["<!-->", "<!--->", "<!-- --!>", "<svg><style>", "<math><title>", "<?<xmp>", "<a b=c='>"],
)
def test_apply_limits_after_unusual_prefix_bounds_depth(prefix):
    page = prefix + "<div>" * 3000
    assert measure_depth(page) >= 3000
    assert measure_depth(html_extraction._simplify_page(page)) <= limits.MAX_HTML_DEPTH + 5


def test_apply_limits_long_shallow_page_keeps_its_text():
    row = (
        "<tr><td><a href='/a>b'>x</a><br><p>1 < 2<script>'<i>'</script><!-- c -->"
        "<svg><title/><path d='M0'/></svg><textarea><b></textarea>"
    )
    page = "<!doctype html><table>" + row * 500
    actual = LexborHTMLParser(html_extraction._simplify_page(page))
    expected = LexborHTMLParser(page)
    for tree in (actual, expected):
        tree.strip_tags(["script"])
    assert actual.text() == expected.text()


@pytest.mark.parametrize("assignment", ["", "='>'"])
def test_apply_limits_excess_attributes_are_dropped(assignment):
    page = "<a " + " ".join(f"a{index}{assignment}" for index in range(20_000)) + ">word"
    assert html_extraction._may_exceed_limits(page)
    element = LexborHTMLParser(html_extraction._simplify_page(page)).css_first("a")
    assert len(element.attributes) == limits.MAX_HTML_ATTRIBUTES
    assert element.text() == "word"


def test_html_select_yields_each_option_once():
    page = "<select><selectedcontent></selectedcontent>" + "<option>word" * 30_000
    assert extract_words(page) == ["word"] * 30_000
