"""The speed benchmarks. Commands run in a shell, where `{name}` is an input of inputs.py."""

import shlex
from dataclasses import dataclass, replace

from featsel_cli.scoring.methods import METHODS
from featsel_cli.writers.formats import DATA_FORMATS, RANKING_FORMATS

MAX_SLOWDOWN_VS_LIBRARY = 1.3
MAX_SLOWDOWN_VS_TSV = 1.5
WORD_PATTERN = r"\b\w\w+\b"
WORD_PAIR_PATTERN = r"\w+ \w+"
EVALUATION_SIZES = "100,500,2000"
TRAINING_SIZE = "20000"
PYTHON_API_COMMAND = (
    'python -c \'import featsel_cli as f; f.rank_features("{plain}", method="chi2", top=5000)\''
)


@dataclass(frozen=True)
class Baseline:
    """A command to compare featsel with, and featsel's optional targets relative to it."""

    name: str
    command: str
    min_speedup: float | None = None
    """The target for the baseline's time divided by featsel's."""
    max_memory_ratio: float | None = None
    """The target for featsel's peak memory divided by the baseline's."""


@dataclass(frozen=True)
class Benchmark:
    """A featsel command and its baselines, each of which is one row of the results."""

    name: str
    command: str
    baselines: list[Baseline]


def format_score_command(input_name, options=""):
    """Return the command that selects 5,000 terms of `input_name` by chi2, with extra `options`."""
    return f"featsel score {{{input_name}}} -m chi2 -k 5000 {options}".strip()


def format_train_command(input_name, options=""):
    """Return the command that trains on TRAINING_SIZE terms of `input_name`, with `options`."""
    return f"featsel train {{{input_name}}} -m chi2 -k {TRAINING_SIZE} {options}".strip()


def format_filter_command(input_name, output_format):
    return f"featsel filter {{{input_name}}} --vocab {{ranking}} --to {output_format}"


def define_peer(job_name, input_name, min_speedup=None, max_memory_ratio=None, **job_options):
    """Return a baseline that runs `job_name` of peers.py on `input_name`."""
    arguments = [job_name, f"{{{input_name}}}"]
    arguments += [f"{name}={shlex.quote(value)}" for name, value in job_options.items()]
    return Baseline(
        job_name, f"python peers.py {' '.join(arguments)}", min_speedup, max_memory_ratio
    )


def define_library_peer(library, input_name, **job_options):
    """Return a baseline that runs only the `library` that bounds featsel's speed."""
    min_speedup = 1 / MAX_SLOWDOWN_VS_LIBRARY
    return define_peer(f"{library}-alone", input_name, min_speedup, **job_options)


def define_polars_peer(input_name, **job_options):
    """Return the Polars baseline, with the default target."""
    return define_peer("polars", input_name, min_speedup=3, **job_options)


def define_polars_benchmark(name, input_name, options="", **job_options):
    """Return a benchmark of `featsel score` with `options`, against Polars with `job_options`."""
    command = format_score_command(input_name, options)
    return Benchmark(name, command, [define_polars_peer(input_name, **job_options)])


def define_format_benchmark(format_name, input_name, baselines):
    """Return a benchmark of `featsel score` on `input_name`, which is in `format_name`."""
    return Benchmark(f"input: {format_name}", format_score_command(input_name), baselines)


def define_decoder_benchmark(format_name, input_name, library, tsv_input_name):
    """Return a benchmark against the equivalent TSV, and against the `library` that decodes it.

    The time should be at most MAX_SLOWDOWN_VS_TSV times that of the slower baseline, so neither
    has a target of its own.
    """
    baselines = [
        Baseline("itself on TSV", format_score_command(tsv_input_name)),
        define_peer(f"{library}-alone", input_name),
    ]
    return define_format_benchmark(format_name, input_name, baselines)


SCORE_BASELINE = Baseline("its own score", format_score_command("headline"))
TSV_BASELINE = Baseline(
    "itself on TSV", format_score_command("plain"), min_speedup=1 / MAX_SLOWDOWN_VS_TSV
)
SVMLIGHT_FILTER_COMMAND = format_filter_command("headline", "svmlight")
SVMLIGHT_FILTER_BASELINE = Baseline("svmlight", SVMLIGHT_FILTER_COMMAND, min_speedup=0.5)

HEADLINE_BENCHMARKS = [
    Benchmark(
        "headline: 200 MB, synthetic",
        format_score_command("headline"),
        [
            define_peer("polars", "headline", min_speedup=5, max_memory_ratio=0.5),
            define_peer("duckdb", "headline", min_speedup=2.5),
            define_peer("sklearn", "headline", min_speedup=15),
            Baseline("wc -w", "wc -w {headline}"),
        ],
    ),
    Benchmark(
        "headline: 200 MB, 20 Newsgroups",
        format_score_command("news"),
        [
            define_peer("polars", "news", min_speedup=5, max_memory_ratio=0.5),
            define_peer("duckdb", "news", min_speedup=2.5),
            define_peer("sklearn", "news", min_speedup=15),
        ],
    ),
    Benchmark(
        "headline: 200 MB, AG News",
        format_score_command("ag_news"),
        [define_peer("polars", "ag_news", min_speedup=5, max_memory_ratio=0.5)],
    ),
    Benchmark(
        "headline: 2 GB",
        format_score_command("headline_2gb"),
        [replace(SCORE_BASELINE, name="itself on 200 MB", min_speedup=0.1, max_memory_ratio=1.3)],
    ),
    Benchmark(
        "headline: 1 GB on two threads",
        format_score_command("headline_1gb", "-j 2"),
        [Baseline("itself on one", format_score_command("headline_1gb", "-j 1"), min_speedup=1.8)],
    ),
    Benchmark("headline: --jobs 64", format_score_command("headline", "-j 64"), [SCORE_BASELINE]),
    Benchmark(
        "headline: 10 MB of Chinese",
        format_score_command("chinese"),
        [
            define_peer("sklearn-jieba", "chinese", min_speedup=10),
            define_peer("sklearn-rjieba", "chinese", min_speedup=4),
        ],
    ),
]

SMALL_INPUT_BENCHMARKS = [
    Benchmark(
        "small: SMS",
        format_score_command("sms"),
        [define_peer("sklearn", "sms", min_speedup=3), define_peer("polars", "sms")],
    ),
    Benchmark(
        "small: 1 MB", format_score_command("tiny"), [define_peer("polars", "tiny", min_speedup=1)]
    ),
    Benchmark(
        "small: 15 MB",
        format_score_command("medium"),
        [define_peer("sklearn", "medium"), define_peer("polars", "medium", min_speedup=1.6)],
    ),
    Benchmark(
        "small: 10 MB of xlsx",
        format_score_command("xlsx"),
        [define_library_peer("calamine", "xlsx")],
    ),
]

INPUT_FORMAT_BENCHMARKS = [
    define_polars_benchmark("input: TSV", "plain"),
    define_format_benchmark("quoted CSV", "csv", [define_polars_peer("csv"), TSV_BASELINE]),
    define_format_benchmark("JSON Lines", "jsonl", [define_polars_peer("jsonl"), TSV_BASELINE]),
    define_format_benchmark("Parquet", "parquet", [define_polars_peer("parquet"), TSV_BASELINE]),
    define_format_benchmark("Parquet of dictionaries", "dictionary_parquet", [TSV_BASELINE]),
    define_format_benchmark("partitioned Parquet", "partitioned_parquet", [TSV_BASELINE]),
    define_format_benchmark("Arrow stream", "arrow", [TSV_BASELINE]),
    define_format_benchmark("tar", "tar", [TSV_BASELINE]),
    define_decoder_benchmark("zip", "zip", "zipfile", "plain"),
    define_decoder_benchmark("10 MB of pandas' JSON", "pandas_json", "pandas-json", "small"),
    define_decoder_benchmark("10 MB of xls", "xls", "calamine", "small"),
    define_decoder_benchmark("10 MB of ods", "ods", "calamine", "small"),
    define_format_benchmark("fastText", "fasttext", [define_polars_peer("fasttext"), TSV_BASELINE]),
    define_polars_benchmark("input: label-text", "label_text"),
    define_polars_benchmark("input: ARFF", "arff"),
    define_polars_benchmark("input: a file per class", "class_files"),
    define_polars_benchmark("input: 100,000 files", "class_directories"),
    define_polars_benchmark("input: gzip", "gzip"),
    define_polars_benchmark("input: zstd", "zstd"),
    define_format_benchmark("xz", "xz", [define_library_peer("xopen", "xz")]),
    define_format_benchmark("bzip2", "bzip2", [define_library_peer("xopen", "bzip2")]),
    Benchmark(
        "input: a pipe",
        "cat {plain} | featsel score -m chi2 -k 5000",
        [Baseline("polars", "cat {plain} | python peers.py polars -", min_speedup=3)],
    ),
    Benchmark("input: Python API", PYTHON_API_COMMAND, [define_polars_peer("plain")]),
]

CORPUS_BENCHMARKS = [
    define_polars_benchmark("data: tweets", "tweets"),
    define_polars_benchmark("data: books", "books"),
    define_polars_benchmark("data: Russian", "russian"),
    define_polars_benchmark("data: Hindi", "hindi"),
    Benchmark(
        "data: Chinese",
        format_score_command("chinese_large"),
        [define_library_peer("rjieba", "chinese_large")],
    ),
    Benchmark("data: Thai", format_score_command("thai"), [define_library_peer("icu", "thai")]),
    define_polars_benchmark("data: no-break spaces", "no_break_spaces"),
    define_polars_benchmark("data: 2 classes", "two_classes"),
    define_polars_benchmark("data: 5,000 classes", "many_classes"),
    define_polars_benchmark("data: 10 million terms", "large_vocabulary"),
]

ANALYZER_BENCHMARKS = [
    define_polars_benchmark(
        "analysis: whitespace", "plain", "--tokenizer whitespace", pattern=r"\S+"
    ),
    define_polars_benchmark("analysis: chars", "chinese_large", "--tokenizer chars", pattern=r"\S"),
    Benchmark(
        "analysis: character bigrams",
        format_score_command("chinese_large", "--tokenizer chars --ngrams 2"),
        [define_peer("sklearn-char-bigrams", "chinese_large", min_speedup=2)],
    ),
    Benchmark(
        "analysis: word bigrams",
        format_score_command("plain", "--ngrams 1-2"),
        [
            define_peer("sklearn-bigrams", "plain", min_speedup=10, max_memory_ratio=1 / 3),
            define_polars_peer("plain", bigrams="yes"),
        ],
    ),
    define_polars_benchmark("analysis: stems", "plain", "--stem english", stem="english"),
    *(
        Benchmark(
            f"analysis: {name}",
            format_score_command("plain", f"--pattern '{pattern}'"),
            [
                define_library_peer("regex", "plain", pattern=pattern),
                define_peer("polars", "plain", pattern=pattern),
            ],
        )
        for name, pattern in [
            ("a pattern", WORD_PATTERN),
            ("a pattern across spaces", WORD_PAIR_PATTERN),
        ]
    ),
]

METHOD_BENCHMARKS = [
    *(
        define_polars_benchmark(f"method: {method}", "plain", f"-m {method}")
        for method in METHODS
        if method != "chi2"
    ),
    define_polars_benchmark("method: ig --combine mean", "plain", "-m ig --combine mean"),
    define_polars_benchmark("method: bns, 5,000 classes", "many_classes", "-m bns"),
    define_polars_benchmark("method: --fdr", "plain", "--fdr 0.05"),
    define_polars_benchmark("method: --stopwords", "plain", "--stopwords en"),
    define_polars_benchmark("method: round-robin", "plain", "--strategy round-robin"),
]

RANKING_FORMAT_BENCHMARKS = [
    Benchmark(
        f"all terms: {output_format}",
        f"featsel score {{plain}} -m chi2 --to {output_format}",
        [define_polars_peer("plain", top="all")],
    )
    for output_format in RANKING_FORMATS
]

TABLE_BENCHMARKS = [
    Benchmark(
        "table: f, 50 columns",
        "featsel score {table} -m f",
        [
            define_peer("sklearn-table", "table", min_speedup=2, max_memory_ratio=1 / 3),
            define_peer("polars-table", "table", min_speedup=1.5),
            Baseline("itself on a tenth", "featsel score {small_table} -m f", max_memory_ratio=1.2),
        ],
    ),
    Benchmark(
        "table: ig, 50 columns",
        "featsel score {table}",
        [define_peer("polars-table", "table", min_speedup=0.6)],
    ),
    Benchmark(
        "table: f, 20,000 columns",
        "featsel score {wide_table} -m f",
        [define_peer("sklearn-table", "wide_table"), define_peer("polars-table", "wide_table")],
    ),
    Benchmark(
        "table: ig, 20,000 columns",
        "featsel score {wide_table}",
        [define_peer("sklearn-table", "wide_table")],
    ),
    Benchmark(
        "table: f, svmlight",
        "featsel score {svmlight} -m f",
        [define_peer("sklearn-svmlight", "svmlight")],
    ),
    Benchmark(
        "table: f, every term of 10 MB as svmlight",
        "featsel score {wide_svmlight} -m f",
        [define_peer("sklearn-svmlight", "wide_svmlight")],
    ),
    Benchmark(
        "table: ig, every term of 10 MB as svmlight",
        "featsel score {wide_svmlight}",
        [define_peer("sklearn-svmlight", "wide_svmlight")],
    ),
    Benchmark(
        "table: f, sparse ARFF",
        "featsel score {sparse_arff} -m f",
        [Baseline("itself on svmlight", "featsel score {svmlight} -m f")],
    ),
]

FILTER_BENCHMARKS = [
    Benchmark(
        "filter: svmlight",
        SVMLIGHT_FILTER_COMMAND,
        [define_peer("sklearn-filter", "headline", min_speedup=22, vocabulary="{terms}")],
    ),
    *(
        Benchmark(
            f"filter: {output_format}",
            format_filter_command("headline", output_format),
            [SVMLIGHT_FILTER_BASELINE],
        )
        for output_format in DATA_FORMATS
        if output_format != "svmlight"
    ),
    Benchmark(
        "filter: a JSON Lines table",
        "featsel filter {jsonl_table} -m f -k 25",
        [Baseline("its own score", "featsel score {jsonl_table} -m f")],
    ),
    Benchmark(
        "filter: tfidf", f"{SVMLIGHT_FILTER_COMMAND} --weight tfidf", [SVMLIGHT_FILTER_BASELINE]
    ),
    Benchmark(
        "filter: 2 GB",
        format_filter_command("headline_2gb", "svmlight"),
        [
            Baseline(
                "itself on 200 MB", SVMLIGHT_FILTER_COMMAND, min_speedup=0.1, max_memory_ratio=1.2
            )
        ],
    ),
]

COMMAND_BENCHMARKS = [
    Benchmark("command: count", "featsel count {headline}", [define_polars_peer("headline")]),
    Benchmark(
        "command: score saved counts",
        format_score_command("counts"),
        [replace(SCORE_BASELINE, min_speedup=3)],
    ),
    Benchmark(
        "command: explain",
        "featsel explain e {headline}",
        [replace(SCORE_BASELINE, min_speedup=1 / 1.3)],
    ),
    Benchmark(
        "command: report",
        "featsel report {headline} -k 5000",
        [replace(SCORE_BASELINE, min_speedup=0.5)],
    ),
    *(
        Benchmark(
            f"command: 50 resamples, {name}",
            f"{command} --resamples 50",
            [Baseline("its own score", command, min_speedup=1 / 5)],
        )
        for name, command in [
            ("200 MB", format_score_command("headline")),
            ("20 Newsgroups", "featsel score {news_train} -k 1000"),
            ("50 columns", "featsel score {table} -k 10"),
        ]
    ),
    *(
        Benchmark(
            f"command: {strategy}, {top:,} terms",
            f"featsel score {{news_train}} --strategy {strategy} -k {top}",
            [Baseline("its own score", "featsel score {news_train} -k 1000", min_speedup)],
        )
        for strategy, top, min_speedup in [
            ("forward", 1000, 0.25),
            ("forward", 5000, None),
            ("mrmr", 1000, None),
            ("jmi", 1000, None),
            ("cmim", 1000, None),
        ]
    ),
    *(
        Benchmark(
            f"command: evaluate, {corpus_name}",
            f"featsel evaluate {{{input_name}}} -m chi2,f -k {EVALUATION_SIZES} --tokenizer words",
            [define_peer("sklearn-grid", input_name, min_speedup=3, sizes=EVALUATION_SIZES)],
        )
        for corpus_name, input_name in [("20 Newsgroups", "news_train"), ("R8", "r8")]
    ),
    Benchmark(
        "command: evaluate by default, 5 MB in 52 classes",
        "featsel evaluate {small_many_classes}",
        [Baseline("itself on one thread", "featsel evaluate {small_many_classes} -j 1")],
    ),
    Benchmark(
        "command: train, 16 MB",
        format_train_command("news_sample"),
        [
            define_peer("sklearn-train", "news_sample", min_speedup=2.5, top=TRAINING_SIZE),
            define_peer("sklearn-train-calibrated", "news_sample", top=TRAINING_SIZE),
        ],
    ),
    Benchmark(
        "command: train, 200 MB",
        format_train_command("headline"),
        [Baseline("itself on one thread", format_train_command("headline", "-j 1"))],
    ),
]

BENCHMARKS = [
    *HEADLINE_BENCHMARKS,
    *SMALL_INPUT_BENCHMARKS,
    *INPUT_FORMAT_BENCHMARKS,
    *CORPUS_BENCHMARKS,
    *ANALYZER_BENCHMARKS,
    *METHOD_BENCHMARKS,
    *RANKING_FORMAT_BENCHMARKS,
    *TABLE_BENCHMARKS,
    *FILTER_BENCHMARKS,
    *COMMAND_BENCHMARKS,
]
