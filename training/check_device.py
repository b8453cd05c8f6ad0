"""Run segmenting and explaining on a device, and compare the results with the CPU's.

python -m training.check_device [--device cuda] [--model fast]
"""

import time
from collections.abc import Callable
from functools import partial
from typing import TypeVar

import numpy as np
import typer

from napari_ohx.errors import OhxError
from napari_ohx.pipeline.explaining import explain
from napari_ohx.pipeline.segmenting import segment
from napari_ohx.scans.phantom import sample_phantom
from napari_ohx.terminal import exit_on_user_error

Result = TypeVar("Result")

_MOST_DIFFERING = 0.002  # of the pixels
_LEAST_CORRELATION = 0.9


def _timed(work: Callable[[], Result]) -> tuple[Result, float]:
    work()  # loads the model, and prepares its kernels
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def main(device: str = "cuda", model: str = "fast") -> None:
    scan = sample_phantom().scan
    reference = segment(scan, model, device="cpu")
    result, seconds = _timed(partial(segment, scan, model, device=device))
    differing = np.mean(result.labels != reference.labels)
    print(f"{len(scan.data)} slices in {seconds:.2f} s with {result.settings}")
    print(f"Against the CPU in {reference.settings['precision']}: {differing:.4%} of pixels differ")
    print(f"MLD: {result.measurements.mld_um} and {reference.measurements.mld_um} µm")
    expected = explain(scan, reference, device="cpu")
    found, seconds = _timed(partial(explain, scan, reference, device=device))
    correlation = np.corrcoef(expected.on_grid.ravel(), found.on_grid.ravel())[0, 1]
    print(f"One explanation in {seconds:.2f} s; correlation with the CPU's: {correlation:.4f}")
    if differing > _MOST_DIFFERING or correlation < _LEAST_CORRELATION:
        raise OhxError(f"The results on {device} are not those of the CPU.")


if __name__ == "__main__":
    exit_on_user_error(lambda: typer.run(main))
