"""From a scan to reviewed labels. The dock, the command and Python all come through here."""

import importlib
import statistics
from collections.abc import Mapping, Sequence
from typing import Literal, cast, get_args

import numpy as np
from numpy.typing import ArrayLike

from napari_ohx.errors import OhxError, first_line
from napari_ohx.progress import Progress, silent
from napari_ohx.quality.bscan_check import rejection_reason
from napari_ohx.scans.scan import Layout, Scan, as_scan, as_stack
from napari_ohx.scans.spacing import may_be_cropped
from napari_ohx.scans.spacing_check import check_spacing
from napari_ohx.scans.tissue import BACKGROUND, HOLE
from napari_ohx.segmentation.cleanup import drop_unsupported_holes
from napari_ohx.segmentation.evidence import uncertainty_map
from napari_ohx.segmentation.model_file import Model, find_model
from napari_ohx.segmentation.paper_cleanup import clean_as_in_paper
from napari_ohx.segmentation.preprocessing import Neighbours
from napari_ohx.study.segmentation_result import Segmentation

Cleanup = Literal["default", "paper", "none"]


def cleanup_in(settings: Mapping[str, str]) -> Cleanup:
    """Return a result's or a case's clean-up. A case that no model has labelled names none."""
    return cast(Cleanup, settings.get("cleanup", "default"))


def neighbours_for(layout: Layout, cleanup: str) -> Neighbours:
    """Say which neighbouring slices a network sees."""
    if layout == "lines":
        return "none"
    return "any" if cleanup == "paper" else "alike"


def load_torch() -> None:
    """Import torch, turning a failure into a message that names the cure."""
    try:
        importlib.import_module("torch")
    except (ImportError, OSError) as error:
        raise OhxError(
            f"PyTorch could not be loaded ({first_line(error)}). On Windows this happens when Qt "
            "is loaded first: start napari with `ohx view`, or import torch before napari."
        ) from error


def segment(
    scan: Scan | ArrayLike,
    model: Model = "fast",
    *,
    slices: Sequence[int] | None = None,
    probabilities: bool = False,
    cleanup: Cleanup = "default",
    device: str = "auto",
    progress: Progress = silent,
) -> Segmentation:
    """Outline the retina, hole, cysts, choroid and fluid.

    Parameters
    ----------
    scan : Scan or array
        `(slice, depth, width)` or `(depth, width)`, grey or RGB(A), of any numeric type.
    model : "fast", "unet48", a path, or a torch.nn.Module
        The path of a model file, or of a script that builds a module. A module maps
        `(batch, 3, 512, 512)` z-scores to five or six classes' logits, and is left as it was.
    slices : sequence of int, optional
        Label only these, and leave the others as background.
    probabilities : bool
        Keep the class probabilities, which take 4 bytes a pixel for each class.
    cleanup : "default", "paper" or "none"
        The default gives labels whose anatomy is possible. The paper's pipeline trusts every
        neighbouring slice, and can erase a real hole. "none" gives each pixel's likeliest class.
    device : "auto", "cpu", "cuda" or "mps"
    progress : callable
        Called with (slices done, total). It may raise to cancel.

    Returns
    -------
    Segmentation
        The labels, with their measurements and whether they need review.

    Examples
    --------
    >>> import napari_ohx as ohx
    >>> result = ohx.segment(ohx.sample_phantom().scan)
    >>> result.measurements.hole_present
    True
    """
    scan = as_scan(scan)
    indices = _slices_to_label(scan, slices, cleanup)
    model_file = find_model(model)
    progress(0, len(indices))
    load_torch()
    from napari_ohx.segmentation.inference import SlicePrediction, map_predictions
    from napari_ohx.segmentation.predictor import load_predictor

    predictor = load_predictor(model_file, device)
    region = scan.region
    all_labels = np.zeros(as_stack(scan.data).shape, np.uint8)
    labels = region.of(all_labels)
    kept = None
    if probabilities:
        class_count = max(predictor.network.classes) + 1
        kept = np.zeros((len(labels), class_count, *scan.data.shape[-2:]), np.float32)
        kept[indices, BACKGROUND] = 1

    neighbours = neighbours_for(scan.layout, cleanup)
    printout_reason = scan.printout_reason

    def check(found: SlicePrediction) -> str | None:
        return printout_reason or rejection_reason(found.image.thumbnail, model_file)

    def draw(found: SlicePrediction) -> tuple[SlicePrediction, str | None, np.ndarray]:
        if kept is not None:
            region.of(kept)[found.index] = found.probabilities(region.shape)
        labels[found.index] = found.labels(region.shape, is_layered=cleanup == "default")
        # A slice that looks just like the B-scan before it is one too.
        previous = found.index - 1
        is_vouched_for = neighbours == "alike" and previous in found.sources and previous in indices
        return found, None if is_vouched_for else check(found), uncertainty_map(found.scores)

    evidence = {}
    uncertainty = {}
    refused = {}
    close_to_next = set()
    drawings = map_predictions(draw, scan.b_scans, indices, predictor, neighbours)
    for done, (found, reason, doubt) in enumerate(drawings, 1):
        index = found.index
        if not reason and index - 1 in refused:  # which can vouch for nothing
            reason = check(found)
        if reason:
            refused[index] = reason
            labels[index] = BACKGROUND
        else:
            evidence[index] = found.evidence
            uncertainty[index] = doubt
            if index + 1 in found.sources and index + 1 in indices:
                close_to_next.add(index)
        progress(done, len(indices))

    refusal = None
    if len(refused) > len(evidence):
        refusal = statistics.mode(refused.values())
        refused = dict.fromkeys(indices, refusal)
        labels[:] = BACKGROUND
        evidence.clear()
        uncertainty.clear()
    elif cleanup == "default":
        with_hole = [index for index in evidence if (labels[index] == HOLE).any()]
        sureness = {index: evidence[index].hole_sureness for index in with_hole}
        drop_unsupported_holes(labels, sureness, close_to_next)
    elif cleanup == "paper":
        clean_as_in_paper(labels)

    precision = str(predictor.dtype).removeprefix("torch.")
    is_on_trust = may_be_cropped(scan.spacing_source, region.shape)
    spacing_verdict = check_spacing(scan.spacing, labels, is_on_trust)
    return Segmentation(
        labels=all_labels.reshape(scan.data.shape),
        probabilities=kept if kept is None or scan.data.ndim == 3 else kept[0],
        refusal=refusal,
        refused_slices=refused,
        evidence=evidence,
        uncertainty=uncertainty,
        region=region,
        layout=scan.layout,
        laterality=scan.laterality,
        first_slice=scan.first_slice,
        spacing=None if spacing_verdict.problem else scan.spacing,
        spacing_verdict=spacing_verdict,
        notes=(*scan.all_notes, *spacing_verdict.notes),
        model=model_file,
        settings={"cleanup": cleanup, "device": str(predictor.device), "precision": precision},
    )


def _slices_to_label(scan: Scan, slices: Sequence[int] | None, cleanup: str) -> Sequence[int]:
    count = len(as_stack(scan.data))
    indices = range(count) if slices is None else sorted(set(slices))
    if not indices or indices[0] < 0 or indices[-1] >= count:
        raise OhxError(f"Choose slices from 0 to {count - 1}.")
    if cleanup not in get_args(Cleanup) or (cleanup == "paper" and slices is not None):
        raise OhxError("The clean-up is 'default', 'none', or 'paper', which needs every slice.")
    if cleanup == "paper" and scan.layout == "lines" and count > 1:
        raise OhxError("The paper's clean-up votes between neighbours, and these lines have none.")
    return indices
