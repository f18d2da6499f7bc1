"""`--cluster`, against a real scheduler and two worker processes on the loopback interface."""

import json
import os
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager

import pytest

from helpers.documents import generate_documents
from helpers.serialization import format_csv, format_tsv

distributed = pytest.importorskip("distributed")

DOCUMENTS = generate_documents(4)
LONG_DOCUMENTS = [(label, f"{text} " * 30) for label, text in DOCUMENTS]
TWO_SHARD_BYTES = 17 << 20
"""A file of this size is split into two byte ranges."""
TIMEOUT_SECONDS = 60
LOOPBACK_OPTIONS = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


def repeat_to_size(text, min_size=TWO_SHARD_BYTES):
    return text * (min_size // len(text) + 1)


@contextmanager
def run_dask(directory, *arguments):
    """Yield a `dask` process that runs in `directory`, and kill it afterwards."""
    with subprocess.Popen(
        [sys.executable, "-m", "dask", *arguments, *LOOPBACK_OPTIONS],
        cwd=directory,
        env=os.environ | {"DASK_TEMPORARY_DIRECTORY": str(directory)},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    ) as process:
        try:
            yield process
        finally:
            process.kill()


class LoopbackCluster:
    """A scheduler and two single-threaded workers, which `exit_stack` stops."""

    def __init__(self, directory, exit_stack):
        self._directory = directory
        self._exit_stack = exit_stack
        self._scheduler_file = str(directory / "scheduler.json")
        self._start_process("scheduler", "--port", "0")
        self.workers = [self.start_worker() for _ in range(2)]
        client = distributed.Client(
            scheduler_file=self._scheduler_file, timeout=TIMEOUT_SECONDS, set_as_default=False
        )
        self.client = exit_stack.enter_context(client)
        self.client.wait_for_workers(2, timeout=TIMEOUT_SECONDS)
        self.arguments = ("--cluster", client.scheduler.address)

    def start_worker(self):
        return self._start_process("worker", "--no-nanny", "--nthreads", "1")

    def fetch_shard_task_keys(self):
        """Return the keys of all `count_shard` tasks that the scheduler has seen."""
        keys = self.client.run_on_scheduler(
            lambda dask_scheduler: [entry[0] for entry in dask_scheduler.transition_log]
        )
        return {key for key in keys if key.startswith("count_shard")}

    def _start_process(self, *arguments):
        process = run_dask(self._directory, *arguments, "--scheduler-file", self._scheduler_file)
        return self._exit_stack.enter_context(process)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with ExitStack() as exit_stack:
        yield LoopbackCluster(tmp_path_factory.mktemp("cluster"), exit_stack)


@pytest.fixture
def compare_with_local(featsel, cluster):
    """Return a function that asserts equal cluster and local scores, and counts the shards."""

    def compare_runs(*paths):
        previous_keys = cluster.fetch_shard_task_keys()
        actual = featsel("score", *paths, "-m", "f", *cluster.arguments)
        assert actual.exit_status == 0, actual.stderr
        assert actual == featsel("score", *paths, "-m", "f")
        return len(cluster.fetch_shard_task_keys() - previous_keys)

    return compare_runs


def test_cluster_count_of_many_files_matches_local(featsel, write_file, cluster, tmp_path):
    rows = [*sorted(DOCUMENTS), ("", "no label")]
    paths = [
        write_file(f"{start}.tsv", format_tsv(rows[start : start + 26]))
        for start in range(0, len(rows), 26)
    ]
    actual = featsel("count", *paths, "--ngrams", "1-2", "-o", "remote", *cluster.arguments)
    actual.assert_read(150, 4)
    assert actual == featsel("count", *paths, "--ngrams", "1-2", "-o", "local")
    assert (tmp_path / "remote").read_bytes() == (tmp_path / "local").read_bytes()


def test_cluster_score_of_directories_matches_local(write_file, compare_with_local):
    documents = DOCUMENTS[:20]
    for index, (label, text) in enumerate(documents):
        write_file(f"directories/{label}/{index}.txt", text)
        write_file(f"files/{label}.txt", f"{text}\n")
    class_count = len({label for label, _ in documents})
    assert compare_with_local("directories", "files") == 1 + class_count


HEADER_AND_ROWS_BY_FILE_NAME = {
    "stray_quotes.tsv": ("label\ttext\n", format_tsv([("c0", '"a" b'), *LONG_DOCUMENTS], None)),
    "quoted.csv": (
        "label,text\n",
        format_csv((label, f"{text}, too") for label, text in LONG_DOCUMENTS),
    ),
    "in.jsonl": (
        "",
        "".join(
            json.dumps({"label": label, "text": text}) + "\n" for label, text in LONG_DOCUMENTS
        ),
    ),
}


@pytest.mark.parametrize("file_name", HEADER_AND_ROWS_BY_FILE_NAME)
def test_cluster_splits_large_file_into_byte_ranges(write_file, compare_with_local, file_name):
    header, rows = HEADER_AND_ROWS_BY_FILE_NAME[file_name]
    assert compare_with_local(write_file(file_name, header + repeat_to_size(rows))) == 2


def test_cluster_split_inside_quotes_recounts_whole_file(write_file, compare_with_local):
    half = repeat_to_size(format_csv(LONG_DOCUMENTS), TWO_SHARD_BYTES // 2)
    multiline_row = format_csv([("c0", "c9,looks like a row\n" * 1000)])
    path = write_file("in.csv", f"label,text\n{half}{multiline_row}{half}")
    assert compare_with_local(path) == 3, "expected two byte ranges, and then the whole file"


def test_cluster_error_in_later_range_reports_file_line(featsel, write_file, cluster):
    text = repeat_to_size(format_tsv(LONG_DOCUMENTS, None))
    path = write_file("in.tsv", text.encode() + b"c0\tcaf\xe9\n")
    line_number = text.count("\n") + 1
    result = featsel("score", path, *cluster.arguments)
    result.assert_error(f"in.tsv, line {line_number}", "--encoding")


def test_cluster_rejects_stdin(featsel, cluster):
    result = featsel("score", *cluster.arguments, stdin=format_tsv(DOCUMENTS))
    result.assert_error("stdin", exit_status=2)


def test_cluster_with_crashing_worker_matches_local(write_file, cluster, compare_with_local):
    def install_crash_plugin(dask_worker):
        class ExitAfterFirstShard(distributed.WorkerPlugin):
            def transition(self, key, start, finish, **_):
                if finish == "memory" and key.startswith("count_shard"):
                    os._exit(9)

        dask_worker.plugins["crash"] = ExitAfterFirstShard()

    cluster.client.run(install_crash_plugin, workers=[min(cluster.client.nthreads())])
    paths = [write_file(f"{index}.tsv", format_tsv(DOCUMENTS[index::8])) for index in range(8)]
    compare_with_local(*paths)
    assert {worker.poll() for worker in cluster.workers} == {9, None}
    cluster.start_worker()
    cluster.client.wait_for_workers(2, timeout=TIMEOUT_SECONDS)


def test_cluster_unreachable_scheduler_reports_address(featsel, sample_directory):
    # A bound socket that does not listen refuses connections, and reserves its port.
    with socket.socket() as closed_socket:
        closed_socket.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed_socket.getsockname()[1]}"
        result = featsel("score", sample_directory / "news.tsv", "--cluster", address)
    result.assert_error(address, "--cluster")
