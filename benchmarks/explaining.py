"""Explaining one lesion, through Python, the dock and the command."""

import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import tifffile
from napari.components import ViewerModel

import napari_ohx as ohx
from benchmarks.timing import peak_memory_gb, press_and_watch, run_python, seconds
from napari_ohx.explanation.lesion import SAMPLES
from napari_ohx.scans.phantom import make_phantom
from napari_ohx.segmentation.model_file import find_model
from napari_ohx.widgets.explain_dock import ExplainDock
from napari_ohx.widgets.segment_dock import SegmentDock

_PAPER_SAMPLES_TIMED = 8


def time_explaining(folder: Path) -> Iterator[tuple[str, str]]:
    scan = make_phantom(shape=(3, 496, 512), seed=11).scan
    result = ohx.segment(scan)
    as_unet48 = replace(result, model=find_model("unet48"))
    ohx.explain(scan, as_unet48, setting="paper", samples=1)
    paper = seconds(lambda: ohx.explain(scan, as_unet48, setting="paper", samples=_PAPER_SAMPLES_TIMED), 1)
    paper *= SAMPLES["paper"] / _PAPER_SAMPLES_TIMED
    yield f"One lesion, `paper` on UNet-48 (timed on {_PAPER_SAMPLES_TIMED} samples)", f"{paper:.0f} s"
    ours = seconds(lambda: ohx.explain(scan, result).regime)
    yield "One lesion, `ohx.explain` on `fast`", f"{ours:.2f} s: **{paper / ours:.0f}× faster**"
    moments = [time.perf_counter()]
    ohx.explain(scan, result, preview=lambda _: moments.append(time.perf_counter()))
    yield "… its first heatmap", f"after {(moments[1] - moments[0]) / (time.perf_counter() - moments[0]):.0%} of that"

    viewer = ViewerModel()
    viewer.add_image(scan.data)
    segment, dock = SegmentDock(viewer), ExplainDock(viewer)
    press_and_watch(segment)
    in_dock, stall = np.median([press_and_watch(dock) for _ in range(3)], axis=0)
    yield "… in the dock", f"{in_dock / ours:.2f}× that; longest stall {1000 * stall:.0f} ms"
    steps = iter(range(2, 60))
    yield "… one step of the τ slider", f"{1000 * seconds(lambda: dock.panel.slider.setValue(next(steps)), 50):.1f} ms"

    path = folder / "slice.tif"
    tifffile.imwrite(path, scan.data[1])
    code = f"import napari_ohx as ohx; s = ohx.read({str(path)!r}); ohx.explain(s, ohx.segment(s), samples=%d)"
    yield "… memory with 16 and 256 samples", " and ".join(f"{peak_memory_gb(code % n):.2f} GB" for n in (16, 256))
    command = ("-m", "napari_ohx.cli", "analyse", path, "--out", folder / "out", "--explain")
    yield "A hole and its cysts by `ohx analyse --explain`, from cold", f"{seconds(lambda: run_python(*command)):.1f} s"
