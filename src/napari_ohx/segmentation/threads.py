"""Sharing torch's cores among jobs.

Only a network's large layers gain from several threads. Jobs that run side by side, each on its
share of the cores, also keep the cores busy with everything else.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import TypeVar

import torch
from threadpoolctl import ThreadpoolController

Job = TypeVar("Job")
Result = TypeVar("Result")

_MOST_WORKERS = 4  # more would only queue for Python's lock


def worker_count(jobs: int) -> int:
    """Return how many jobs to run at once. A worker's own jobs get only that worker's cores."""
    return min(jobs, torch.get_num_threads(), _MOST_WORKERS)


def sharing_pool(workers: int) -> ThreadPoolExecutor:
    """Return threads among which this thread's cores are divided."""
    cores_each = torch.get_num_threads() // workers
    return ThreadPoolExecutor(workers, initializer=_limit_this_thread, initargs=(cores_each,))


def map_side_by_side(
    work: Callable[[Job], Result], jobs: Iterable[Job], workers: int
) -> Iterator[Result]:
    """Yield the results in order. Few jobs are drawn ahead, so memory stays flat.

    Meanwhile the caller should leave torch alone: its own threads would spin, and take the cores.
    """
    if workers == 1:
        yield from map(work, jobs)
        return
    waiting: deque[Future[Result]] = deque()
    pool = sharing_pool(workers)
    try:
        for job in jobs:
            waiting.append(pool.submit(work, job))
            if len(waiting) > 2 * workers:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def _limit_this_thread(cores: int) -> None:
    """`torch.set_num_threads` would also hold for every thread that starts later."""
    torch.get_num_threads()  # a thread's first call sets torch's default, over any limit
    _openmp().limit(limits=cores)


@cache
def _openmp() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="openmp")
