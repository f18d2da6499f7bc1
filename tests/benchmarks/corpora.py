"""Reads the public corpora in FEATSEL_DATA. Each corpus reader returns (label, text) pairs."""

import csv
import json
import os
import tarfile
from collections import Counter
from pathlib import Path

import pyarrow.csv

COOKING_CLASS_COUNT = 10
SMSA_MAX_DOCUMENTS = 5000


class MissingDataError(Exception):
    """A benchmark needs the public corpora, and FEATSEL_DATA is not set."""


def get_data_path(relative_path):
    """Return `relative_path` under FEATSEL_DATA. Raise MissingDataError if that is not set."""
    data_directory = os.environ.get("FEATSEL_DATA")
    if not data_directory:
        raise MissingDataError
    return Path(data_directory).resolve() / relative_path


def _read_lines(relative_path, encoding="utf-8"):
    """Return the lines of a data file, split only at line feeds, replacing undecodable bytes."""
    text = get_data_path(relative_path).read_bytes().decode(encoding, "replace")
    return text.strip().split("\n")


def _read_csv_rows(relative_path, **dialect):
    with get_data_path(relative_path).open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file, **dialect))


def read_newsgroups(split=""):
    """Read the "train" or "test" `split` of 20 Newsgroups, or by default both."""
    documents = []
    with tarfile.open(get_data_path("20news-bydate.tar.xz")) as archive:
        for member in archive:
            if not member.isfile():
                continue
            split_directory, newsgroup, *_ = member.name.split("/")
            if split in split_directory:
                documents.append((newsgroup, archive.extractfile(member).read().decode("latin-1")))
    return documents


def read_r8(split):
    return [line.split("\t") for line in _read_lines(f"r8/r8-{split}-all-terms.txt")]


def read_trec(split):
    """Read the questions of the TREC `split`, labeled with their coarse classes."""
    rows = (line.split(" ", 1) for line in _read_lines(f"trec/{split}.txt"))
    return [(label.split(":")[0], text) for label, text in rows]


def read_ag_news():
    """Read AG News, with each title and description joined into one text."""
    return [(label, " ".join(texts)) for label, *texts in _read_csv_rows("ag_news/test.csv")]


def read_sms():
    return [line.split("\t", 1) for line in _read_lines("sms/SMSSpamCollection")]


def read_thucnews(split):
    rows = (line.split("\t") for line in _read_lines(f"chinese/thucnews_{split}.txt"))
    return [(label, text) for text, label in rows]


def read_takeaway_reviews():
    return _read_csv_rows("chinese/waimai_10k.csv")[1:]


def read_chinese_corpora():
    """Read the hotel reviews, takeaway reviews and THUCNews as one corpus with distinct classes."""
    documents = []
    parse_options = pyarrow.csv.ParseOptions(newlines_in_values=True)
    for file_name in ("ChnSentiCorp_htl_all.csv", "waimai_10k.csv"):
        path = get_data_path(f"chinese/{file_name}")
        rows = pyarrow.csv.read_csv(path, parse_options=parse_options).to_pylist()
        documents += [(f"{file_name[0]}{row['label']}", row["review"]) for row in rows]
    return documents + read_thucnews("dev") + read_thucnews("test")


def read_wisesight():
    """Read the Thai messages of Wisesight: negative, positive and questions."""
    return [
        (label, line) for label in ("neg", "pos", "q") for line in _read_lines(f"thai/{label}.txt")
    ]


def read_knb():
    """Read the Japanese sentences of the KNB corpus, labeled with their topics."""
    return [
        (topic, line.split("\t")[1])
        for topic in ("Gourmet", "Keitai", "Kyoto", "Sports")
        for line in _read_lines(f"japanese/{topic}.tsv", "euc-jp")
    ]


def read_cooking():
    """Read the questions that have exactly one of the most frequent tags, labeled with that tag."""
    rows = [line.split() for line in _read_lines("cooking/cooking.stackexchange.txt")]
    tag_counts = Counter(word for row in rows for word in row if word.startswith("__label__"))
    classes = {tag for tag, _ in tag_counts.most_common(COOKING_CLASS_COUNT)}
    documents = []
    for row in rows:
        labels = [word for word in row if word in classes]
        if len(labels) == 1:
            documents.append((labels[0], " ".join(word for word in row if word not in tag_counts)))
    return documents


def read_banking77(split):
    """Read the banking queries of Casanueva et al., labeled with 77 intents."""
    return [(label, text) for text, label in _read_csv_rows(f"banking77/{split}.csv")[1:]]


# The corpora below are blind: they measure the selectors, and must not be used to tune them.


def read_clinc150(split):
    """Read the in-scope queries of Larson et al. (clinc/oos-eval), labeled with 150 intents."""
    splits = json.loads(get_data_path("clinc150/data_small.json").read_bytes())
    return [(label, text) for text, label in splits[split]]


def read_tweet_emotions(split):
    """Read the tweets of Mohammad et al. (cardiffnlp/tweeteval), labeled with 4 emotions."""
    labels = _read_lines(f"tweeteval_emotion/{split}_labels.txt")
    return list(zip(labels, _read_lines(f"tweeteval_emotion/{split}_text.txt"), strict=True))


def read_german_news():
    """Read the 1,028 test articles of Block's 10kGNAD (tblock/10kGNAD), labeled with 9 topics."""
    return _read_csv_rows("10kgnad/test.csv", delimiter=";", quotechar="'")


def read_ohsumed(split):
    """Read the OHSUMED abstracts that have one of 23 diseases (yao8839836/text_gcn)."""
    directory = get_data_path(f"ohsumed_single_23/{split}")
    return [
        (class_directory.name, path.read_text("latin-1"))
        for class_directory in sorted(directory.iterdir())
        for path in sorted(class_directory.iterdir())
    ]


def read_smsa(split):
    """Read the first Indonesian reviews of SmSA (IndoNLP/indonlu), labeled with 3 sentiments."""
    lines = _read_lines(f"smsa/{split}_preprocess.tsv")[:SMSA_MAX_DOCUMENTS]
    return [(label, text) for text, label in (line.split("\t") for line in lines)]
