"""The report's text stays readable and literal, at any width and for any input."""

import csv
import io
import itertools

import pytest

from helpers.report_pages import generate_ticket_table, get_column_cells, get_texts

MARKUP_STRINGS = [
    "<b>x</b>",
    "</script>",
    "</svg><img>",
    "$x^2$",
    r"$\bad{$",
    "[red]x[/]",
    "{{7*7}}",
    "&amp;\"'",
    "<!--",
    "\x1b[31mx",
]

# Returns the texts that are under 12 px, outside the viewport, or below WCAG's contrast of 4.5.
FIND_UNREADABLE_TEXTS_SCRIPT = r"""() => {
  const parseColor = (color) => color.match(/[\d.]+/g).map(Number);
  const computeBackground = (element) => {
    const [r, g, b, alpha = 1] = parseColor(getComputedStyle(element).backgroundColor);
    const parent = alpha < 1 ? computeBackground(element.parentElement) : [0, 0, 0];
    return [r, g, b].map((channel, index) => alpha * channel + (1 - alpha) * parent[index]);
  };
  const linearize = (channel) =>
    channel <= 10 ? channel / 3294 : ((channel / 255 + 0.055) / 1.055) ** 2.4;
  const computeLuminance = ([r, g, b]) =>
    0.2126 * linearize(r) + 0.7152 * linearize(g) + 0.0722 * linearize(b);
  const hasText = (element) => [...element.childNodes].some((node) => node.data?.trim());
  const isUnreadable = (element) => {
    const box = element.getBoundingClientRect();
    if (!hasText(element) || !box.width) return false;
    const style = getComputedStyle(element);
    const foreground = parseColor(element instanceof SVGElement ? style.fill : style.color);
    const luminances = [foreground, computeBackground(element)].map(computeLuminance);
    const contrast = (Math.max(...luminances) + 0.05) / (Math.min(...luminances) + 0.05);
    const isOutside = (box.left < 0 || box.right > innerWidth) && !element.closest(".matrix");
    return parseFloat(style.fontSize) < 12 || isOutside || contrast < 4.5;
  };
  const elements = [...document.body.querySelectorAll("*")];
  return elements.filter(isUnreadable).map((element) => element.textContent);
}"""
HAS_HORIZONTAL_OVERFLOW_SCRIPT = "box => box.scrollWidth > box.clientWidth"


@pytest.mark.parametrize(
    "arguments", ["reviews_zh.csv --top 40 --ngrams 1-3 --evaluate --folds 2", "loans.csv --top 2"]
)
def test_text_is_readable_at_each_width_and_theme(open_report, sample_directory, arguments):
    file_name, *options = arguments.split()
    page = open_report(sample_directory / file_name, *options)
    background_colors = set()
    for width, theme in itertools.product((320, 390, 800, 1280), ("light", "dark")):
        page.set_viewport_size({"width": width, "height": 800})
        page.emulate_media(color_scheme=theme)
        background_colors.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
        assert page.evaluate(FIND_UNREADABLE_TEXTS_SCRIPT) == [], (width, theme)
        for box in page.locator("html, .data-table .scroll").all():
            assert not box.evaluate(HAS_HORIZONTAL_OVERFLOW_SCRIPT), width
        if page.eval_on_selector("#agreement .scroll", HAS_HORIZONTAL_OVERFLOW_SCRIPT):
            assert page.is_visible(".scroll-hint")
    assert len(background_colors) == 2


@pytest.mark.parametrize("arguments", ["news.tsv --evaluate --folds 2", "loans.csv"])
def test_navigation_links_to_every_section(open_report, sample_directory, arguments):
    file_name, *options = arguments.split()
    page = open_report(sample_directory / file_name, *options)
    expected = [f"#{section.get_attribute('id')}" for section in page.locator("section").all()]
    assert [link.get_attribute("href") for link in page.locator("nav a").all()] == expected


def test_controls_on_phone_are_large_enough_to_tap(open_report, sample_directory):
    page = open_report(sample_directory / "news.tsv", "--top", 20)
    page.set_viewport_size({"width": 390, "height": 800})
    boxes = [control.bounding_box() for control in page.locator("th button, nav a").all()]
    assert min(min(box["width"], box["height"]) for box in boxes) >= 44


def test_mixed_report_with_stability_and_drift_is_readable(open_report, write_file):
    table = write_file("tickets.csv", generate_ticket_table())
    page = open_report(
        table, "--text=text", "--table", "--top=5", "--resamples=5", "--drift", table
    )
    assert {"price", "term:price"} <= set(get_texts(page, "#drift .label"))
    for width in (320, 1280):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate(FIND_UNREADABLE_TEXTS_SCRIPT) == [], width


def test_long_non_latin_names_fit_narrow_viewport(open_report):
    texts = [
        "篮球比赛非常精彩球队获得冠军",
        "ร้านนี้อร่อยมากแนะนำให้ลอง",
        "प्रधानमंत्री ने उद्घाटन किया",
        "w" * 90,
    ]
    corpus = "label\ttext\n" + "".join(f"{text}\t{text}\n" for text in texts) * 3
    page = open_report("--text", "text", "--ngrams", "1-4", stdin=corpus)
    page.set_viewport_size({"width": 320, "height": 800})
    assert page.evaluate(FIND_UNREADABLE_TEXTS_SCRIPT) == []


def test_non_latin_names_are_rendered_as_text(open_report):
    words = ["篮球", "แนะนำ", "हिन्दी"]
    page = open_report(stdin="label\ttext\n" + "".join(f"{word}\t{word}\n" for word in words) * 3)
    assert set(words) <= set(get_texts(page, "#top-terms .label"))
    assert set(words) <= set(get_texts(page, "#class-sizes .label"))


def test_markup_in_terms_and_labels_is_escaped(open_report, write_file):
    buffer = io.StringIO()
    csv.writer(buffer).writerows(
        [("label", "text"), *((text, text) for text in MARKUP_STRINGS * 3)]
    )
    corpus = write_file("<i>.csv", buffer.getvalue())
    page = open_report(corpus, "--pattern", r"\S+", "--text", "text")
    expected = {text.replace("\x1b", r"\x1b") for text in MARKUP_STRINGS}
    assert set(get_column_cells(page, "ranking", "term")) == expected
    assert set(get_texts(page, "#top-terms h3")) == expected
    for section_id in ("selection", "top-terms", "class-sizes"):
        assert expected <= set(get_texts(page, f"#{section_id} .label > bdi"))
    assert page.inner_text("h1") == "<i>.csv"
    assert page.locator("b, i, img").count() == 0
    assert page.locator("script").count() == 1


def test_short_table_cells_stay_on_one_line(open_report, sample_directory):
    page = open_report(sample_directory / "news.tsv", "--top", 30)
    page.set_viewport_size({"width": 800, "height": 800})
    line_count = page.locator('td:text-is("technology")').first.evaluate(
        "cell => { const range = new Range(); range.selectNodeContents(cell);"
        " return range.getClientRects().length }"
    )
    assert line_count == 1
