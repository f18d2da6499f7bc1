"""Mutation fuzzer for featsel's own parsers. Saves inputs that raise anything but FeatselError.

Usage: python -m compiler --checked && python tests/fuzz.py [SECONDS [SEED]]
"""

import os
import random
import sys
import time
import traceback
import warnings
from pathlib import Path
from typing import NamedTuple

from featsel_cli import FeatselError
from featsel_cli.cli.main import featsel
from featsel_cli.kernels import loader
from helpers.paths import SAMPLE_DIRECTORY

OUTPUT_DIRECTORY = Path("build/fuzz")
CORPUS_LINE_COUNT = 14
MAX_SPLICE_LENGTH = 30
MUTATION_TOKENS = [
    *(bytes([byte]) for byte in b"\t\n\r\"',;:|{}[]#%?-.@ 0\x00\xff"),
    *(b"\n\n", b'""', b"1e999", b"nan", b"9" * 30, b"null", b"Total", b"\\ud800", b"__label__"),
    *(
        text.encode()
        for text in ("\ufeff", "²", "٣", "\u2028", "篮球", "１", "\xa0", "ร้าน", "の", "😀")
    ),
]


class SeedInput(NamedTuple):
    """A valid file, and the commands that take its path as their next argument."""

    file_name: str
    content: bytes
    commands: list[list[str | Path]]


def run_command(*arguments):
    """Run featsel in this process, quietly and on one thread."""
    featsel.main([*map(str, arguments), "-q", "-j", "1"], standalone_mode=False)


def capture_output(*arguments):
    """Run featsel, and return the bytes of its output file."""
    path = OUTPUT_DIRECTORY / "seed"
    run_command(*arguments, "-o", path)
    return path.read_bytes()


def generate_seed_inputs():
    """Yield a SeedInput for each data format, for count files and for each ranking format."""
    corpus_path = OUTPUT_DIRECTORY / "corpus.tsv"
    corpus_lines = (SAMPLE_DIRECTORY / "news.tsv").read_text().splitlines(keepends=True)
    corpus_path.write_text("".join(corpus_lines[:CORPUS_LINE_COUNT]))
    table_path = OUTPUT_DIRECTORY / "numbers.csv"
    table_lines = [f"{index % 2},{index}.5,{index % 3},k{index % 2}\n" for index in range(9)]
    table_path.write_text("label,x,y,z\n" + "".join(table_lines))
    read_commands = [["score"], ["score", "--skip-bad-rows", "-m", "f"], ["filter", "-k", "2"]]

    for format_name in ("tsv", "csv", "jsonl", "fasttext", "label-text", "svmlight", "arff"):
        content = capture_output("filter", corpus_path, "-m", "df", "-k", 20, "--to", format_name)
        yield SeedInput("input", content, read_commands)
    analyzer_options = [["--ngrams", "1-3"], ["--tokenizer", "chars"], ["--stem", "english"]]
    analyzer_commands = [["score", *options] for options in analyzer_options]
    yield SeedInput("input", corpus_path.read_bytes(), analyzer_commands)
    for format_name in ("tsv", "csv", "jsonl", "arff"):
        content = capture_output("filter", table_path, "-k", 3, "--to", format_name)
        yield SeedInput("input", content, read_commands)
    yield SeedInput("input.counts", capture_output("count", corpus_path), [["score", "-m", "f"]])
    for data_path, weight in ((corpus_path, "tfidf"), (table_path, "count")):
        filter_command = ["filter", data_path, "--to", "npz", "--weight", weight, "--vocab"]
        for format_name in ("tsv", "csv", "jsonl", "terms"):
            content = capture_output("score", data_path, "-k", 2, "--to", format_name)
            yield SeedInput("vocabulary", content, [filter_command])


def mutate_content(content, rng):
    """Return `content` with up to eight random byte ranges deleted or replaced."""
    for _ in range(rng.choice([1, 1, 2, 4, 8])):
        offset = rng.randint(0, len(content))
        length = rng.choice([0, 1, 1, 3, 20, 2000])
        splice = content[rng.randint(0, len(content)) :][:MAX_SPLICE_LENGTH]
        replacement = rng.choice([b"", rng.randbytes(1), splice, *rng.sample(MUTATION_TOKENS, 4)])
        content = content[:offset] + replacement + content[offset + length :]
    return content


def locate_error(error):
    """Return "file:line" for the innermost featsel frame in the traceback of `error`."""
    frames = traceback.extract_tb(error.__traceback__)
    frame = next(frame for frame in reversed(frames) if "featsel_cli" in frame.filename)
    return f"{frame.filename}:{frame.lineno}"


def main(seconds="60", seed="0"):
    """Fuzz for `seconds`, and return the exit status: 1 if any input caused a crash."""
    loader.is_bounds_check_enabled = True
    warnings.simplefilter("error", RuntimeWarning)
    OUTPUT_DIRECTORY.mkdir(parents=True, exist_ok=True)
    seed_inputs = list(generate_seed_inputs())
    rng = random.Random(seed)
    crash_locations = set()
    run_count = 0
    deadline = time.monotonic() + float(seconds)
    while time.monotonic() < deadline:
        seed_input = rng.choice(seed_inputs)
        command = rng.choice(seed_input.commands)
        path = OUTPUT_DIRECTORY / seed_input.file_name
        path.write_bytes(mutate_content(seed_input.content, rng))
        run_count += 1
        try:
            run_command(*command, path, "-o", os.devnull)
        except FeatselError:
            pass
        except Exception as error:
            location = locate_error(error)
            if location not in crash_locations:
                crash_locations.add(location)
                saved_path = path.rename(path.with_name(f"{len(crash_locations)}-{path.name}"))
                print(f"{location}: {error!r:.200}\n    featsel", *command, saved_path)
    print(f"{run_count:,} runs, {len(crash_locations)} findings")
    return 1 if crash_locations else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
