"""Counting on a Dask cluster whose workers can read the same paths, with a tree reduction."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

from featsel_cli.core import signals
from featsel_cli.errors import DataError, FeatselError, require_extra
from featsel_cli.features.text.shards import Shard, ShardCounts, count_shard, merge_shard_counts
from featsel_cli.features.text.term_counts import TermCounts
from featsel_cli.options.analysis import AnalyzerOptions
from featsel_cli.readers.dataset import Dataset

with require_extra("cluster"):
    import distributed

CONNECT_TIMEOUT_SECONDS = 2
NO_WORKERS_TIMEOUT_SECONDS = 10
_POLL_INTERVAL_SECONDS = 0.5
_MERGE_FAN_IN = 4

# Most methods of these classes have no annotations, so strict type checking rejects calls to them.
_DaskClient = Any
_DaskFuture = Any


class _SubmittedInput(NamedTuple):
    """An input whose shards are being counted."""

    whole_shard: Shard
    is_split: bool
    future: _DaskFuture


def count_on_cluster(
    dataset: Dataset, analyzer_options: AnalyzerOptions, with_moments: bool, address: str
) -> TermCounts:
    """Return the term counts of `dataset`, computed by the Dask cluster at `address`.

    The workers' scan statistics are recorded in `dataset`. Raise `DataError` if the cluster fails,
    and `UsageError` if its workers cannot open an input.
    """
    with _open_client(address) as client:

        def submit_shards(shards: list[Shard]) -> _DaskFuture:
            """Submit a counting task for each of `shards`; return the future of their sum."""
            shard_futures = [
                client.submit(count_shard, shard, analyzer_options, with_moments, pure=False)
                for shard in shards
            ]
            return _submit_merge_tree(client, shard_futures)

        thread_count = max(sum(client.nthreads().values()), 1)
        submitted_inputs = []
        for fragment in dataset.iter_fragments():
            whole_shard = Shard.from_fragment(fragment)
            shards = whole_shard.split_byte_ranges(thread_count)
            submitted_inputs.append(
                _SubmittedInput(whole_shard, is_split=len(shards) > 1, future=submit_shards(shards))
            )
        input_futures = []
        for whole_shard, is_split, future in submitted_inputs:
            _wait_until_done(client, future, address)
            # Only a pass from the start can tell an error's line number, or whether the split
            # itself caused the error.
            needs_retry = is_split and isinstance(future.exception(), FeatselError)
            input_futures.append(submit_shards([whole_shard]) if needs_retry else future)
        total_future = _submit_merge_tree(client, input_futures)
        _wait_until_done(client, total_future, address)
        total: ShardCounts = total_future.result()
    dataset.record_statistics(total.scan_statistics)
    dataset.scan_statistics.validate_assumptions(dataset.layout)
    class_counts = replace(
        total.term_counts.class_counts,
        schema=dataset.schema,
        label_name=dataset.schema.label_reference,
    )
    return replace(total.term_counts, class_counts=class_counts)


@contextmanager
def _open_client(address: str) -> Iterator[_DaskClient]:
    """Yield a connected client, silence Dask's logging, and convert its errors to `DataError`."""
    logger = logging.getLogger("distributed")
    previous_level = logger.level
    logger.setLevel(logging.CRITICAL + 1)
    try:
        with signals.ignore_sigpipe(), _connect_to_scheduler(address) as client:
            try:
                yield client
            except (FeatselError, MemoryError):
                raise
            except Exception as error:
                raise DataError(
                    f"counting on the cluster at {address} failed ({type(error).__name__}: "
                    f"{error}); check that it is running, and that its workers have this version "
                    "of featsel and can read the same paths"
                ) from error
    finally:
        logger.setLevel(previous_level)


def _connect_to_scheduler(address: str) -> _DaskClient:
    """Return a client of the scheduler at `address`. Raise `DataError` if it is unreachable."""
    client_class: _DaskClient = distributed.Client
    try:
        return client_class(address, timeout=CONNECT_TIMEOUT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise DataError(
            f"cannot reach a Dask scheduler at {address}; check that one is running there, and "
            "that the address has the form `--cluster tcp://host:8786`"
        ) from error


def _wait_until_done(client: _DaskClient, future: _DaskFuture, address: str) -> None:
    """Wait for `future`. Raise `DataError` after NO_WORKERS_TIMEOUT_SECONDS without any worker.

    Dask itself would wait indefinitely for a worker to join.
    """
    deadline = time.monotonic() + NO_WORKERS_TIMEOUT_SECONDS
    while not future.done():
        try:
            future.exception(timeout=_POLL_INTERVAL_SECONDS)
        except TimeoutError:
            if client.status == "running" and client.nthreads():
                deadline = time.monotonic() + NO_WORKERS_TIMEOUT_SECONDS
            elif time.monotonic() > deadline:
                raise DataError(
                    f"the cluster at {address} has had no workers for "
                    f"{NO_WORKERS_TIMEOUT_SECONDS} seconds; start at least one"
                ) from None


def _submit_merge_tree(client: _DaskClient, futures: list[_DaskFuture]) -> _DaskFuture:
    """Submit a tree of merges of the `ShardCounts` in `futures`, and return the root's future."""
    while len(futures) > 1:
        futures = [
            client.submit(merge_shard_counts, *futures[start : start + _MERGE_FAN_IN], pure=False)
            for start in range(0, len(futures), _MERGE_FAN_IN)
        ]
    return futures[0]
