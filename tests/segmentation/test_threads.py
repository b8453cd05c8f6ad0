import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

import napari_ohx as ohx
from napari_ohx.segmentation.threads import map_side_by_side, worker_count

pytestmark = pytest.mark.usefixtures("two_cores")


def test_jobs_run_at_once_each_on_its_share_and_later_threads_get_every_core():
    both = threading.Barrier(2, timeout=10)

    def work(job):
        both.wait()
        return job, torch.get_num_threads(), worker_count(9)

    assert list(map_side_by_side(work, range(6), 2)) == [(job, 1, 1) for job in range(6)]
    with ThreadPoolExecutor(1) as later:
        assert later.submit(torch.get_num_threads).result() == torch.get_num_threads() == 2


def test_few_jobs_are_drawn_ahead_and_stopping_leaves_no_thread():
    threads = threading.active_count()
    jobs = itertools.count()
    results = map_side_by_side(abs, jobs, 2)
    assert next(results) == 0
    results.close()
    assert next(jobs) < 8 and threading.active_count() == threads


def test_an_error_in_a_job_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        list(map_side_by_side(lambda job: 1 / job, [2, 1, 0, 3], 2))


def test_a_volume_and_its_heatmap_are_the_same_on_one_core(hole):
    shared = ohx.segment(hole.scan)
    heatmap = ohx.explain(hole.scan, shared, samples=4).on_grid
    torch.set_num_threads(1)
    np.testing.assert_array_equal(ohx.segment(hole.scan).labels, shared.labels)
    alone = ohx.explain(hole.scan, shared, samples=4).on_grid
    assert np.corrcoef(alone.ravel(), heatmap.ravel())[0, 1] > 0.999
