"""The programs that a user would run instead of featsel. Each job is one whole process.

    python peers.py JOB INPUT [NAME=VALUE]... > result

Corpus jobs print the 5,000 best terms by chi2, and table jobs each column's ANOVA F. A job
named `*-alone` runs only the library that bounds featsel's speed. Each job imports its own
libraries, because start-up is part of the measured time.
"""

import os
import sys
from functools import partial
from pathlib import Path

TOP_TERM_COUNT = 5000
BLOCK_SIZE = 1 << 20


def _print_scores(names_and_scores):
    sys.stdout.write("".join(f"{name}\t{score}\n" for name, score in names_and_scores))


def _read_pandas_corpus(path):
    """Return the labels and the texts of a TSV without a header, as two Series."""
    from csv import QUOTE_NONE

    import pandas as pd

    frame = pd.read_csv(path, sep="\t", header=None, quoting=QUOTE_NONE, dtype=str, na_filter=False)
    return frame[0], frame[1]


def rank_terms_with_sklearn(path, **vectorizer_options):
    """Print the best terms by chi2 over a binary `CountVectorizer` with `vectorizer_options`."""
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.feature_selection import chi2

    labels, texts = _read_pandas_corpus(path)
    vectorizer = CountVectorizer(binary=True, **vectorizer_options)
    scores, _ = chi2(vectorizer.fit_transform(texts), labels)
    top_indices = (-scores).argsort()[:TOP_TERM_COUNT]
    top_terms = vectorizer.get_feature_names_out()[top_indices]
    _print_scores(zip(top_terms, scores[top_indices], strict=True))


def rank_jieba_terms_with_sklearn(path):
    import jieba

    rank_terms_with_sklearn(path, tokenizer=jieba.lcut, token_pattern=None)


def rank_rjieba_terms_with_sklearn(path):
    import rjieba

    rank_terms_with_sklearn(path, tokenizer=rjieba.cut, token_pattern=None)


def filter_corpus_with_sklearn(path, vocabulary):
    """Print svmlight counts of the terms in the file `vocabulary`, which has one per line."""
    from sklearn.datasets import dump_svmlight_file
    from sklearn.feature_extraction.text import CountVectorizer

    labels, texts = _read_pandas_corpus(path)
    terms = Path(vocabulary).read_text().split()
    matrix = CountVectorizer(token_pattern=r"\w+", vocabulary=terms).transform(texts)
    class_ids, _ = labels.factorize(sort=True)
    dump_svmlight_file(matrix, class_ids, sys.stdout.buffer, zero_based=False)


def search_grid_with_sklearn(path, sizes):
    """Cross-validate the grid of `featsel evaluate -m chi2,f --top SIZES`, with its baseline."""
    from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
    from sklearn.feature_selection import SelectKBest, chi2, f_classif
    from sklearn.model_selection import GridSearchCV
    from sklearn.pipeline import make_pipeline
    from sklearn.svm import LinearSVC

    labels, texts = _read_pandas_corpus(path)
    pipeline = make_pipeline(
        CountVectorizer(token_pattern=r"\w+"),
        SelectKBest(),
        TfidfTransformer(sublinear_tf=True),
        LinearSVC(),
    )
    grid = [
        {
            "selectkbest__score_func": [chi2, f_classif],
            "selectkbest__k": [int(size) for size in sizes.split(",")],
        },
        {"selectkbest": ["passthrough"]},
    ]
    search = GridSearchCV(pipeline, grid, scoring=["f1_macro", "accuracy"], n_jobs=-1, refit=False)
    results = search.fit(texts, labels).cv_results_
    _print_scores(zip(results["params"], results["mean_test_f1_macro"], strict=True))


def train_with_sklearn(path, top, is_calibrated=False):
    """Fit and pickle the classifier of `featsel train -m chi2 --top TOP`."""
    import pickle

    from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
    from sklearn.feature_selection import SelectKBest, chi2
    from sklearn.pipeline import make_pipeline
    from sklearn.svm import LinearSVC

    classifier = LinearSVC(class_weight="balanced")
    if is_calibrated:
        from sklearn.calibration import CalibratedClassifierCV

        classifier = CalibratedClassifierCV(classifier, ensemble=False)
    labels, texts = _read_pandas_corpus(path)
    pipeline = make_pipeline(
        CountVectorizer(token_pattern=r"\w+"),
        SelectKBest(chi2, k=int(top)),
        TfidfTransformer(sublinear_tf=True),
        classifier,
    )
    pickle.dump(pipeline.fit(texts, labels), sys.stdout.buffer)


def _read_text_blocks(path):
    """Yield the text of `path` in blocks of whole lines, of about BLOCK_SIZE characters."""
    with open(path, encoding="utf-8") as file:
        while lines := file.readlines(BLOCK_SIZE):
            yield "".join(lines)


def _count_tokens_in_parallel(path, tokenize):
    """Return the number of tokens that `tokenize` finds in `path`, with a thread per core."""
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return sum(pool.map(lambda text: len(tokenize(text)), _read_text_blocks(path)))


def _count_bytes(file, block_size):
    """Read the binary `file` to its end, and return the number of bytes."""
    byte_count = 0
    while block := file.read(block_size):
        byte_count += len(block)
    return byte_count


def count_rjieba_tokens(path):
    import rjieba

    print(_count_tokens_in_parallel(path, lambda text: rjieba.cut(text, True)))


def count_icu_tokens(path):
    from icu4py.breakers import WordBreaker

    print(_count_tokens_in_parallel(path, lambda text: list(WordBreaker(text, "und"))))


def count_regex_matches(path, pattern):
    import regex

    blocks = _read_text_blocks(path)
    print(sum(len(regex.findall(pattern, text, concurrent=False)) for text in blocks))


def count_decompressed_bytes(path):
    from xopen import xopen

    with xopen(path, "rb") as file:
        print(_count_bytes(file, BLOCK_SIZE))


def count_zip_member_bytes(path):
    import zipfile

    with zipfile.ZipFile(path) as archive, archive.open(archive.namelist()[0]) as file:
        print(_count_bytes(file, 2 * BLOCK_SIZE))


def count_json_rows(path):
    import pandas as pd

    print(len(pd.read_json(path)))


def count_workbook_rows(path):
    from python_calamine import CalamineWorkbook

    print(len(CalamineWorkbook.from_path(path).get_sheet_by_index(0).to_python()))


def _scan_polars_tsv(source, column_names=("label", "text")):
    """Return a LazyFrame of strings over `source`, a TSV without a header or quoting."""
    import polars as pl

    schema = dict.fromkeys(column_names, pl.String)
    return pl.scan_csv(source, separator="\t", has_header=False, quote_char=None, schema=schema)


def _scan_polars_directory(directory):
    """Return a LazyFrame of the corpus in `directory`, which has a file or directory per class."""
    import polars as pl

    class_files = sorted(directory.glob("*.txt"))
    if class_files:
        return pl.concat(
            _scan_polars_tsv(file, ["text"]).with_columns(label=pl.lit(file.stem))
            for file in class_files
        )
    rows = [(file.parent.name, file.read_text()) for file in directory.glob("*/*")]
    return pl.LazyFrame(rows, ["label", "text"], orient="row")


def _scan_polars_corpus(path):
    """Return a LazyFrame with the columns label and text. The suffix of `path` gives the format."""
    import polars as pl

    suffix = Path(path).suffix
    if path == "-" or suffix in (".xz", ".bz2"):
        from xopen import xopen

        return _scan_polars_tsv(xopen(path, "rb").read())
    if Path(path).is_dir():
        return _scan_polars_directory(Path(path))
    if suffix in (".ft", ".txt"):
        fields = pl.col("line").str.splitn(" ", 2).struct.rename_fields(["label", "text"])
        return _scan_polars_tsv(path, ["line"]).select(fields).unnest("line")
    if suffix == ".xlsx":
        import pandas as pd

        return pl.from_pandas(pd.read_excel(path, engine="calamine")).lazy()
    if suffix == ".arff":
        schema = {"text": pl.String, "label": pl.String}
        rows = pl.scan_csv(
            path, has_header=False, comment_prefix="@", quote_char="'", schema=schema
        )
        return rows.drop_nulls()
    scanners = {".csv": pl.scan_csv, ".jsonl": pl.scan_ndjson, ".parquet": pl.scan_parquet}
    return scanners.get(suffix, _scan_polars_tsv)(path)


def _extract_polars_terms(corpus, pattern, stem, bigrams):
    """Return a LazyFrame with a label and a term for each distinct term of each document."""
    import polars as pl

    terms = pl.col("text").str.to_lowercase().str.extract_all(pattern)
    if bigrams:
        terms = terms.list.eval(pl.element().append(pl.element() + " " + pl.element().shift(-1)))
    documents = corpus.select("label", term=terms.list.unique())
    if not stem:
        return documents.explode("term").drop_nulls()

    import Stemmer

    postings = documents.with_row_index().explode("term").drop_nulls().collect(engine="streaming")
    words = postings["term"].unique()
    stems = Stemmer.Stemmer(stem, 0).stemWords(words.to_list())
    return postings.lazy().with_columns(pl.col("term").replace_strict(words, stems)).unique()


def rank_terms_with_polars(path, pattern=r"\w+", top=TOP_TERM_COUNT, stem=None, bigrams=None):
    """Print the `top` terms by chi2, or every term if `top` is "all".

    `stem` names a Snowball stemmer. Any non-empty `bigrams` adds word bigrams.
    """
    import polars as pl

    corpus = _scan_polars_corpus(path)
    class_sizes = corpus.group_by("label").len("class_size").collect(engine="streaming")
    total = class_sizes["class_size"].sum()
    class_df = pl.col("class_df").cast(pl.Float64)
    df = pl.col("df")
    scores = (
        _extract_polars_terms(corpus, pattern, stem, bigrams)
        .group_by("term", "label")
        .len("class_df")
        .join(class_sizes.lazy(), on="label")
        .group_by("term")
        .agg(df=class_df.sum(), squares=(class_df * class_df / pl.col("class_size")).sum())
        .select("term", score=total * (total * pl.col("squares") - df * df) / (df * (total - df)))
    )
    if top != "all":
        scores = scores.top_k(top, by="score")
    scores.sort("score", descending=True).collect(engine="streaming").write_csv(sys.stdout.buffer)


def rank_terms_with_duckdb(path):
    import duckdb

    duckdb.sql("set enable_progress_bar = false")
    query = r"""
        with corpus as not materialized (
            from read_csv($path, delim = '\t', header = false, quote = '', escape = '',
                          auto_detect = false, columns = {'label': 'varchar', 'text': 'varchar'})),
        class_sizes as (
            select label, count(*) class_size, sum(count(*)) over () total
            from corpus group by label),
        terms as (
            select label,
                   unnest(list_distinct(regexp_extract_all(lower(text), '[\pL\pN\pM_]+'))) term
            from corpus),
        counts as (select term, label, count(*)::double class_df from terms group by all),
        sums as (
            select term, total, sum(class_df) df, sum(class_df * class_df / class_size) squares
            from counts join class_sizes using (label) group by all)
        select term, total * (total * squares - df * df) / (df * (total - df)) score
        from sums order by score desc limit $top"""
    _print_scores(duckdb.execute(query, {"path": path, "top": TOP_TERM_COUNT}).fetchall())


def score_csv_with_sklearn(path):
    import pandas as pd
    from sklearn.feature_selection import f_classif

    frame = pd.read_csv(path)
    labels = frame.pop("label")
    scores, _ = f_classif(frame, labels)
    _print_scores(zip(frame.columns, scores, strict=True))


def score_svmlight_with_sklearn(path):
    from sklearn.datasets import load_svmlight_file
    from sklearn.feature_selection import f_classif

    matrix, labels = load_svmlight_file(path)
    scores, _ = f_classif(matrix, labels)
    _print_scores(enumerate(scores))


def score_csv_with_polars(path):
    """Print each column's ANOVA F, computed from its mean and variance in each class."""
    import numpy as np
    import polars as pl

    table = pl.scan_csv(path)
    names = [name for name in table.collect_schema() if name != "label"]
    columns = pl.col(names)
    aggregates = [pl.len(), columns.mean().name.suffix(" mean"), columns.var().name.suffix(" var")]
    class_rows = table.group_by("label").agg(aggregates).drop("label").collect(engine="streaming")
    moments = class_rows.to_numpy()
    class_sizes = moments[:, 0]
    means, variances = np.hsplit(moments[:, 1:], 2)
    row_count = class_sizes.sum()
    class_count = len(class_sizes)
    overall_means = class_sizes @ means / row_count
    between_variances = class_sizes @ (means - overall_means) ** 2 / (class_count - 1)
    within_variances = (class_sizes - 1) @ variances / (row_count - class_count)
    _print_scores(zip(names, between_variances / within_variances, strict=True))


JOBS = {
    "sklearn": partial(rank_terms_with_sklearn, token_pattern=r"\w+"),
    "sklearn-bigrams": partial(rank_terms_with_sklearn, token_pattern=r"\w+", ngram_range=(1, 2)),
    "sklearn-char-bigrams": partial(rank_terms_with_sklearn, analyzer="char", ngram_range=(2, 2)),
    "sklearn-jieba": rank_jieba_terms_with_sklearn,
    "sklearn-rjieba": rank_rjieba_terms_with_sklearn,
    "sklearn-filter": filter_corpus_with_sklearn,
    "sklearn-grid": search_grid_with_sklearn,
    "sklearn-train": train_with_sklearn,
    "sklearn-train-calibrated": partial(train_with_sklearn, is_calibrated=True),
    "sklearn-table": score_csv_with_sklearn,
    "sklearn-svmlight": score_svmlight_with_sklearn,
    "polars": rank_terms_with_polars,
    "polars-table": score_csv_with_polars,
    "duckdb": rank_terms_with_duckdb,
    "rjieba-alone": count_rjieba_tokens,
    "icu-alone": count_icu_tokens,
    "regex-alone": count_regex_matches,
    "xopen-alone": count_decompressed_bytes,
    "zipfile-alone": count_zip_member_bytes,
    "pandas-json-alone": count_json_rows,
    "calamine-alone": count_workbook_rows,
}


def main(job_name, path, *assignments):
    job_options = dict(assignment.split("=", 1) for assignment in assignments)
    JOBS[job_name](path, **job_options)


if __name__ == "__main__":
    main(*sys.argv[1:])
