"""The recipes in docs/recipes.md, run verbatim."""

import csv
import os
import random
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from helpers.mixed_data import generate_tickets
from helpers.paths import DOCS_DIRECTORY
from helpers.serialization import format_csv

RECIPES = (DOCS_DIRECTORY / "recipes.md").read_text()
LOAN_HEADER = ("id", "income", "monthly", "bureau", "home", "default")


@pytest.fixture
def run_recipe(tmp_path):
    """Return a function that runs the shell script under `heading` in `tmp_path`.

    The function returns the rows of the ranking file `ranking_name`, by feature name.
    """

    def run_script(heading, ranking_name):
        script = re.search(rf"(?s)## {heading}\n.*?```sh\n(.*?)```", RECIPES)[1]
        search_path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        env = os.environ | {"PATH": search_path}
        subprocess.run(["bash", "-ec", script], cwd=tmp_path, env=env, check=True)
        with open(tmp_path / ranking_name, newline="") as file:
            rows = csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
            return {next(iter(row.values())): row for row in rows}

    return run_script


def test_tweets_recipe_replaces_mentions_urls_and_entities(run_recipe, write_file):
    rows = [("joy", f"@ann{index} the fun &amp; sun &#128514;") for index in range(20)]
    rows += [("spam", f"win a prize at https://t.co/x{index}") for index in range(20)]
    write_file("tweets.csv", format_csv([("label", "text"), *rows]))
    expected = {"_mention_", "fun", "sun", "😂", "win", "prize", "_url_"}
    assert run_recipe("Tweets", "tweets.tsv").keys() == expected


def test_mail_recipe_decodes_subjects_and_bodies(run_recipe, write_file):
    html_part = "Content-Type: text/html\nContent-Transfer-Encoding: base64\n\nPGI+Y2FzaDwvYj4=\n"
    for index in range(4):
        headers = f"Received: from relay{index}\nFrom: a@b.org\n"
        ham = f"{headers}Subject: =?utf-8?q?caf=C3=A9?=\n\nlunch at 1{index}\n"
        write_file(f"mail/ham/{index}.eml", ham)
        write_file(f"mail/spam/{index}.eml", f"{headers}Subject: win\n{html_part}")
    expected = {"café", "lunch", "at", "_number_", "win", "cash"}
    assert run_recipe("Mail", "mail.tsv").keys() == expected


def test_chinese_dictionary_recipe_keeps_entry_in_both_scripts(run_recipe, write_file, tmp_path):
    rows = [("好", "这家的宫保鸡丁很香"), ("好", "宮保雞丁分量很足"), ("差", "等了很久米饭才到")]
    write_file("reviews.csv", format_csv([("label", "text"), *rows * 2]))
    assert run_recipe("A Chinese domain dictionary", "reviews.tsv")["宫保鸡丁"]["df"] == "4"
    assert (tmp_path / "segmented.csv").read_text().count("宫保鸡丁") == 4


def test_corpus_comparison_recipe_assigns_keywords_to_corpora(run_recipe, write_file):
    for index in range(2):
        write_file(f"corpora/old/{index}.txt", "thou art here " * 20 + "you")
        write_file(f"corpora/new/{index}.txt", "you are here " * 20 + "thou")
    rows_by_term = run_recipe("Compare two corpora", "keywords.tsv")
    actual = {term: row["class"] for term, row in rows_by_term.items()}
    assert actual == {"thou": "old", "art": "old", "you": "new", "are": "new"}


def test_tickets_recipe_routes_by_text_and_price(run_recipe, write_file):
    tickets = generate_tickets()
    write_file("tickets.csv", tickets.assign(agent=tickets["label"]).to_csv(index=False))
    new_tickets = generate_tickets(50, seed=1)
    write_file("new-tickets.csv", new_tickets.drop(columns="label").to_csv(index=False))
    rows_by_id = run_recipe("Tickets with text and metadata", "routed.tsv")
    assert [row["predicted"] for row in rows_by_id.values()] == new_tickets["label"].tolist()


def generate_loans(row_count):
    """Return rows of LOAN_HEADER, with `monthly` redundant and `bureau` mostly missing (-999)."""
    rng = random.Random(1)
    rows = []
    for index in range(row_count):
        is_default = rng.random() < 0.3
        has_bureau_score = rng.random() < 0.2
        income = round(rng.gauss(35 if is_default else 50, 10), 1)
        bureau_score = -999
        if has_bureau_score:
            bureau_score = rng.randrange(100) + (100 if is_default else 0)
        home = rng.choice(
            ["rent", "own", "rent", "rent", "rent"] if is_default else ["rent", "own"]
        )
        monthly_income = round(income / 12 + rng.gauss(0, 0.3), 1)
        rows.append((index, income, monthly_income, bureau_score, home, int(is_default)))
    return rows


def test_loans_recipe_drops_redundant_and_mostly_missing_columns(run_recipe, write_file, tmp_path):
    rows = generate_loans(600)
    rows_by_split = {"train": rows[:500], "test": rows[500:]}
    for split, split_rows in rows_by_split.items():
        write_file(f"{split}.csv", format_csv([LOAN_HEADER, *split_rows]))
    assert list(run_recipe("Screen a table of loans", "columns.tsv")) == ["income", "home"]
    for split, split_rows in rows_by_split.items():
        header, *lines = (tmp_path / f"{split}-small.csv").read_text().splitlines()
        assert set(header.split(",")) == {"id", "income", "home", "default"}
        assert len(lines) == len(split_rows)


def test_corpus_audit_recipe_drops_a_drifted_term_and_finds_flipped_labels(
    run_recipe, write_file, tmp_path
):
    rng = random.Random(0)
    words_by_label = {"spam": ["prize", "cash", "fax"], "ham": ["lunch", "meeting", "report"]}
    rows = []
    for index in range(400):
        label = rng.choice(["spam", "ham"])
        words = [*rng.sample(words_by_label[label], 2), f"w{rng.randrange(300)}"]
        rows.append([index, " ".join(words), label])
    write_file("recent.csv", format_csv([["text"], *([row[1].replace("fax", "")] for row in rows)]))
    flipped_ids = range(0, 400, 40)
    for index in flipped_ids:
        rows[index][2] = "ham" if rows[index][2] == "spam" else "spam"
    write_file("corpus.csv", format_csv([["id", "text", "label"], *rows]))
    terms = run_recipe("Audit a corpus", "terms.tsv")
    assert list(terms)[:5] == [term for term in terms if not term.startswith("w")]
    assert "fax" not in terms
    suspects = (tmp_path / "suspects.tsv").read_text().splitlines()
    assert {int(line.split("\t")[0]) for line in suspects} == set(flipped_ids)


def test_loan_audit_recipe_drops_leaking_and_drifted_columns(run_recipe, write_file, tmp_path):
    loans = pd.DataFrame(generate_loans(1000), columns=LOAN_HEADER)
    loans["recovered"] = (10 * loans["income"]).round(1).where(loans["default"] == 1)
    write_file("loans.csv", loans.to_csv(index=False))
    next_year = loans.assign(monthly=2 * loans["monthly"], recovered=None).drop(columns="default")
    write_file("next-year.csv", next_year.to_csv(index=False))
    expected = {"income", "bureau", "home"}
    assert run_recipe("Audit a table of loans", "columns.tsv").keys() == expected
    assert "possible label leakage" in (tmp_path / "audit.html").read_text().lower()
    weights = pd.read_csv(tmp_path / "loans-woe.csv")
    assert set(weights.select_dtypes("float")) == expected
