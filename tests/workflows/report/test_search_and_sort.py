"""The report's script, which searches and sorts its tables."""

from helpers.report_pages import generate_unique_term_corpus, get_column_cells


def click_ranking_header(page, column_name):
    page.locator("#ranking").get_by_role("button").get_by_text(column_name, exact=True).click()


def test_search_filters_rows_until_cleared(open_report, sample_directory):
    page = open_report(sample_directory / "news.tsv")
    terms = get_column_cells(page, "ranking", "term")
    expected = [term for term in terms if "play" in term]
    assert expected
    page.fill("#ranking input", " PLAY")
    assert get_column_cells(page, "ranking", "term") == expected
    assert page.locator("#ranking tbody tr:visible").count() == len(expected)
    assert page.inner_text("#ranking output") == f"{len(expected)} of {len(terms)}"
    page.fill("#ranking input", "")
    assert get_column_cells(page, "ranking", "term") == terms


def test_search_finds_hidden_row(open_report, featsel, write_file):
    corpus = write_file("many.tsv", generate_unique_term_corpus(150, 20))
    last_term = featsel("score", corpus).names[-1]
    page = open_report(corpus)
    assert last_term not in get_column_cells(page, "ranking", "term")
    page.fill("#ranking input", last_term)
    assert get_column_cells(page, "ranking", "term")[0] == last_term
    assert get_column_cells(page, "ranking", "rank")[0] == "3,000"
    assert page.inner_text("#ranking output").endswith("of 3,000")


def test_search_replaces_truncation_note_until_cleared(open_report):
    page = open_report(stdin=generate_unique_term_corpus(150, 20))
    note = page.get_by_text("The table shows the first 2,000")
    page.fill("#ranking input", "w149x19")
    assert page.inner_text("#ranking output") == "1 of 3,000"
    assert not note.is_visible()
    page.fill("#ranking input", "w")
    assert page.inner_text("#ranking output") == "2,000 shown; 3,000 of 3,000"
    page.fill("#ranking input", "")
    assert note.is_visible()


def test_search_treats_hyphen_underscore_and_space_alike(open_report):
    labels = ["sous-vide", "sous_vide_eggs", "sous vide fish", "sousvide", *"abcdefgh"]
    page = open_report(stdin="label\ttext\n" + "".join(f"{label}\tx\n" for label in labels) * 3)
    for query in ("sous vide", "Sous-Vide", "sous_vide"):
        page.fill("#classes input", query)
        actual = get_column_cells(page, "classes", "class")
        assert actual == ["sous-vide", "sous vide fish", "sous_vide_eggs"]


def test_search_followed_by_sort_moves_exact_match(open_report):
    rows = ["a\tteam"] * 7 + ["a\ttea"] * 5 + ["b\tsteam"] * 3
    rows += [f"b\tw{index}" for index in range(9)]
    page = open_report(stdin="label\ttext\n" + "\n".join(rows))
    page.fill("#ranking input", "tea")
    assert get_column_cells(page, "ranking", "term")[0] == "tea"
    click_ranking_header(page, "df")
    assert get_column_cells(page, "ranking", "term") == ["team", "tea", "steam"]
    click_ranking_header(page, "df")
    assert get_column_cells(page, "ranking", "term") == ["steam", "tea", "team"]
    page.fill("#ranking input", "team")
    assert get_column_cells(page, "ranking", "term") == ["steam", "team"]


def test_search_truncated_table_states_its_scope(open_report):
    page = open_report(stdin=generate_unique_term_corpus(600, 100), max_bytes=3_000_000)
    page.fill("#ranking input", "absent")
    assert page.inner_text("#ranking output").startswith("0 of the first 50,000. featsel explain")


def test_search_lists_exact_name_first(open_report):
    rows = ["beef\tsteak"] * 5 + ["steam\tpot"] * 4 + ["tea\tcup"] * 3
    rows += [f"c{index}\tw{index}" for index in range(9)] * 2
    page = open_report(stdin="label\ttext\n" + "\n".join(rows))
    page.fill("#classes input", "Tea")
    assert get_column_cells(page, "classes", "class") == ["tea", "steam", "beef"]


def test_search_736_classes_lists_name_matches_first(open_report, data_directory):
    page = open_report(data_directory / "cooking" / "cooking.stackexchange.txt", "--top", 500)
    assert len(get_column_cells(page, "classes", "class")) == 736
    page.fill("#classes input", "tea")
    matches = get_column_cells(page, "classes", "class")
    assert matches[0] == "tea"
    assert matches.index("steak") < matches.index("beef")


def test_search_is_restored_after_back_navigation(open_report, sample_directory):
    page = open_report(sample_directory / "news.tsv")
    page.fill("#ranking input", "play")
    expected = get_column_cells(page, "ranking", "term")
    page.goto("about:blank")
    page.go_back()
    page.wait_for_selector("#ranking output:not(:empty)")
    assert page.input_value("#ranking input") == "play"
    assert get_column_cells(page, "ranking", "term") == expected


def test_sort_starts_ascending_for_text_and_descending_for_numbers(open_report, sample_directory):
    page = open_report(sample_directory / "news.tsv")
    terms = get_column_cells(page, "ranking", "term")
    click_ranking_header(page, "term")
    assert get_column_cells(page, "ranking", "term") == sorted(terms)
    for column_name in ("df", "p_value"):
        for is_descending in (True, False):
            click_ranking_header(page, column_name)
            numbers = [float(cell) for cell in get_column_cells(page, "ranking", column_name)]
            assert numbers == sorted(numbers, reverse=is_descending)


def test_sort_resets_scroll_position(open_report, sample_directory):
    page = open_report(sample_directory / "news.tsv")
    scroll_box = page.locator("#ranking .scroll")
    assert scroll_box.evaluate("box => (box.scrollTop = 900, box.scrollTop)") == 900
    click_ranking_header(page, "df")
    assert scroll_box.evaluate("box => box.scrollTop") == 0
