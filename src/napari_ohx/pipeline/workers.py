"""Where a batch's eyes are analysed: on this machine's cores, or on a Dask cluster."""

from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager

from napari_ohx.errors import OhxError

_CONNECT_S = 10


@contextmanager
def local_workers(eyes: int) -> Iterator[tuple[Executor, int]]:
    """Share this machine's cores among scans."""
    if eyes == 1:
        with ThreadPoolExecutor(1) as pool:
            yield pool, 1
        return
    from napari_ohx.segmentation.threads import sharing_pool, worker_count  # it loads torch

    count = worker_count(eyes)
    with sharing_pool(count) as pool:
        yield pool, count


@contextmanager
def cluster_workers(address: str) -> Iterator[tuple[Executor, int]]:
    try:
        from distributed import Client
    except ImportError:
        raise OhxError(
            "--scheduler needs Dask: install napari-ohx with its `cluster` extra."
        ) from None
    try:
        client = Client(address, timeout=_CONNECT_S, set_as_default=False)
    except (OSError, ValueError):
        raise OhxError(f"No Dask scheduler answers at {address}.") from None
    with client:
        yield client.get_executor(pure=False), max(sum(client.nthreads().values()), 1)
