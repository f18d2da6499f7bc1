"""Parallel execution on threads.

Threads can share one vocabulary, and the kernels, NumPy and Arrow release the GIL.
"""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Generic, Protocol, Self, TypeVar


class _Sliceable(Protocol):
    def __len__(self) -> int: ...

    def __getitem__(self, index: slice, /) -> Self: ...


ItemT = TypeVar("ItemT")
ResultT = TypeVar("ResultT")
SliceableT = TypeVar("SliceableT", bound=_Sliceable)

# Each thread holds a block's scratch arrays, so far more threads than cores only cost memory.
_MAX_THREADS_PER_CORE = 4
_MAX_PENDING_TASKS_PER_THREAD = 2
# Small enough for the CPU cache, and large enough to amortize the cost of a task.
_CHUNK_SIZE = 1 << 16


class unlocked_cached_property(Generic[ResultT]):
    """A `cached_property` without a lock, for instances that only one thread uses at a time.

    Python 3.11's holds one lock for all instances, which would serialize the threads.
    """

    def __init__(self, function: Callable[[Any], ResultT]) -> None:
        """Wrap `function`, the method that computes the property's value."""
        self._function = function

    def __get__(self, instance: object, owner: type) -> ResultT:
        """Compute and return the value, caching it in `instance.__dict__` for later reads."""
        value = self._function(instance)
        instance.__dict__[self._function.__name__] = value
        return value


def count_available_cores() -> int:
    """Return the number of CPU cores that this process may run on."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def resolve_thread_count(jobs: int | None) -> int:
    """Return `jobs`, capped at a few threads per core, or by default the number of cores."""
    core_count = count_available_cores()
    return min(jobs or core_count, _MAX_THREADS_PER_CORE * core_count)


def parallel_map(
    function: Callable[[ItemT], ResultT], items: Iterable[ItemT], jobs: int | None = None
) -> Iterator[ResultT]:
    """Yield `function(item)` for each of `items`, computed on `jobs` threads.

    Results and exceptions arrive in input order. Only a few items per thread are read ahead.
    """
    thread_count = resolve_thread_count(jobs)
    if thread_count == 1 or (isinstance(items, list) and len(items) == 1):
        yield from map(function, items)
        return
    pool = ThreadPoolExecutor(thread_count)
    pending: deque[Future[ResultT]] = deque()
    try:
        for future in _submit_tasks(pool, function, items):
            pending.append(future)
            if len(pending) > _MAX_PENDING_TASKS_PER_THREAD * thread_count:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def split_into_chunks(array: SliceableT) -> list[SliceableT]:
    """Return `array` as consecutive slices of up to `_CHUNK_SIZE` items, at least one slice."""
    starts = range(0, max(len(array), 1), _CHUNK_SIZE)
    return [array[start : start + _CHUNK_SIZE] for start in starts]


def _submit_tasks(
    pool: ThreadPoolExecutor, function: Callable[[ItemT], ResultT], items: Iterable[ItemT]
) -> Iterator[Future[ResultT]]:
    """Submit `function(item)` to `pool` for each of `items`, and yield the futures.

    If iterating over `items` raises, one last future holds the exception.
    """
    try:
        for item in items:
            yield pool.submit(function, item)
    except Exception as error:
        failed_future: Future[ResultT] = Future()
        failed_future.set_exception(error)
        yield failed_future
