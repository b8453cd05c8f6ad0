"""Choosing a scan's lesions, and explaining them. The dock, the command and Python all ask here."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from napari_ohx.errors import OhxError
from napari_ohx.explanation.lesion import TARGETS, Explanation, Lesion, Mode, explain_lesion
from napari_ohx.pipeline.segmenting import cleanup_in, load_torch, neighbours_for
from napari_ohx.progress import Progress, part_of, silent
from napari_ohx.scans.pictures.b_scan_region import Region
from napari_ohx.scans.scan import Layout, Scan, as_scan, as_stack
from napari_ohx.scans.tissue import TISSUE_NAMES, check_labels
from napari_ohx.segmentation.model_file import ModelFile
from napari_ohx.study.case import Case
from napari_ohx.study.segmentation_result import Segmentation

_Slice = tuple[int, np.ndarray, Mode]


@dataclass(frozen=True)
class Question:
    """What a person asks about one slice.

    Attributes
    ----------
    slice_index : int
    target : str, optional
        A class. By default, both holes and cysts, or whatever lies at `at`.
    at : (row, column), optional
        A pixel, to ask about it or its lesion alone.
    """

    slice_index: int
    target: str | None = None
    at: tuple[int, int] | None = None


def explain(
    scan: Scan | ArrayLike,
    result: Segmentation,
    target: str = "hole",
    slice_index: int | None = None,
    seed: int = 0,
    *,
    at: tuple[int, int] | None = None,
    reference: ArrayLike | None = None,
    setting: str = "default",
    samples: int | None = None,
    device: str = "auto",
    progress: Progress = silent,
    preview: Callable[[Explanation], None] | None = None,
) -> Explanation:
    """Show, with GradientSHAP, which pixels raise the model's probability for a lesion.

    Parameters
    ----------
    scan, result
        A scan, and what `segment` returned for it.
    target : "hole" or "cyst"
        With `at`, any tissue.
    slice_index : int, optional
        By default, the slice with the largest lesion. With `at`, a volume needs one.
    seed : int
        The same seed gives the same map.
    at : (row, column), optional
        Explain only the hole or cyst that holds this pixel. If the pixel is in none of the
        `target` class, the map shows what speaks for and against its being that tissue.
    reference : labels, optional
        Explain the lesion in these labels (GT mode), and not the model's own (Pred mode).
    setting : "default" or "paper"
        Both estimate the same map. "paper" runs captum, and is far slower.
    samples : int, optional
        More give a steadier map. The settings take 32 and 128.
    device : "auto", "cpu", "cuda" or "mps"
    progress : callable
        Called with (samples done, total). It may raise to cancel.
    preview : callable
        Gets the explanation so far, a few times on the way.

    Returns
    -------
    Explanation
        The map, its metrics and its regime.

    Examples
    --------
    >>> import napari_ohx as ohx
    >>> scan = ohx.sample_phantom().scan
    >>> ohx.explain(scan, ohx.segment(scan)).attribution.shape == scan.data.shape[-2:]
    True
    """
    if at is None:
        lesion = _largest(lesions_of(scan, result, reference), target, slice_index)
    else:
        scan = as_scan(scan)
        slices = _slices_of(scan, result, reference)
        if slice_index is None and len(slices) == 1:
            slice_index = 0
        if slice_index is None or slice_index not in range(len(slices)):
            raise OhxError(f"With `at`, give a slice_index from 0 to {len(slices) - 1}.")
        chosen = [slices[slice_index]]
        asked = Question(slice_index, target, at)
        (lesion,) = _lesions(
            scan, result.region, chosen, result.model, result.layout, result.settings, asked
        )
    return explain_lesion(
        lesion,
        setting=setting,
        seed=seed,
        samples=samples,
        device=device,
        progress=progress,
        preview=preview,
    )


def lesions_of(
    scan: Scan | ArrayLike, result: Segmentation, reference: ArrayLike | None = None
) -> list[Lesion]:
    """List each class on each slice that holds it, in a result or in reference labels."""
    scan = as_scan(scan)
    slices = _slices_of(scan, result, reference)
    return _lesions(scan, result.region, slices, result.model, result.layout, result.settings)


def _largest(lesions: Sequence[Lesion], target: str, slice_index: int | None) -> Lesion:
    if target not in TARGETS:
        raise OhxError(f"There is no target '{target}': use {' or '.join(TARGETS)}.")
    found = [
        lesion
        for lesion in lesions
        if lesion.target == target and slice_index in (None, lesion.slice_index)
    ]
    if not found:
        where = "" if slice_index is None else f" on slice {slice_index}"
        raise OhxError(f"There is no {target} to explain{where}.")
    return max(found, key=lambda lesion: np.count_nonzero(lesion.mask))


def _slices_of(scan: Scan, result: Segmentation, reference: ArrayLike | None) -> list[_Slice]:
    labels = as_stack(result.labels if reference is None else check_labels(reference))
    if labels.shape != as_stack(scan.data).shape:
        raise OhxError(
            f"The labels have shape {labels.shape}, but the scan has {as_stack(scan.data).shape}."
        )
    mode: Mode = "pred" if reference is None else "gt"
    return [(index, slice_labels, mode) for index, slice_labels in enumerate(labels)]


def lesions_to_explain(
    scan: Scan, case: Case, model: ModelFile, only: Question | None = None
) -> list[Lesion]:
    """List a case's lesions on its gradable slices, or `only` those that are asked about.

    A slice as `model` wrote it gives Pred mode, and any other GT mode. The network sees the
    neighbours that it saw when the case was segmented.
    """
    slices: list[_Slice] = []
    for index, case_slice in enumerate(case.slices):
        is_wanted = index == only.slice_index if only else case_slice.state != "ungradable"
        if is_wanted:
            mode: Mode = "pred" if case_slice.is_made_by(model) else "gt"
            slices.append((index, check_labels(case_slice.labels), mode))
    return _lesions(scan, case.scan.region, slices, model, case.scan.layout, case.settings, only)


def lesions_in_labels(
    scan: Scan,
    labels: np.ndarray,
    model: ModelFile,
    case: Case | None = None,
    only: Question | None = None,
) -> list[Lesion]:
    """Do the same for labels that are not the case's own, which always give GT mode."""
    slices: list[_Slice] = [
        (index, check_labels(slice_labels), "gt")
        for index, slice_labels in enumerate(as_stack(labels))
        if only is None or index == only.slice_index
    ]
    settings = case.settings if case else {}
    return _lesions(scan, scan.region, slices, model, scan.layout, settings, only)


def is_stale(explanation: Explanation, labels: np.ndarray, model: ModelFile) -> bool:
    """Say whether its slice's labels, or the model, are no longer those that it explains."""
    lesion = explanation.lesion
    return lesion.model.sha256 != model.sha256 or not np.array_equal(lesion.labels, labels)


def not_yet_explained(
    lesions: Iterable[Lesion],
    explanations: Mapping[tuple[int, str], Explanation],
    setting: str | None = "default",
) -> list[Lesion]:
    """Leave out lesions with a current explanation: in this setting, or with None in any."""
    waiting = []
    for lesion in lesions:
        done = explanations.get((lesion.slice_index, lesion.target))
        if (
            done is None
            or setting not in (None, done.setting)
            or is_stale(done, lesion.labels, lesion.model)
        ):
            waiting.append(lesion)
    return waiting


def is_slice_explained(
    labels: np.ndarray,
    index: int,
    model: ModelFile,
    explanations: Mapping[tuple[int, str], Explanation],
) -> bool:
    """Say whether each lesion in one slice's labels has a current explanation. It reads no scan."""
    found = [explanations.get((index, target)) for target in _targets(labels, None, None)]
    return all(done is not None and not is_stale(done, labels, model) for done in found)


def explain_each(
    lesions: Sequence[Lesion],
    *,
    setting: str = "default",
    seed: int = 0,
    device: str = "auto",
    progress: Progress = silent,
    preview: Callable[[Explanation], None] | None = None,
) -> Iterator[Explanation]:
    load_torch()
    for number, lesion in enumerate(lesions):
        step = part_of(progress, number, len(lesions))
        yield explain_lesion(
            lesion, setting=setting, seed=seed, device=device, progress=step, preview=preview
        )


def _lesions(
    scan: Scan,
    region: Region,
    slices: Iterable[_Slice],
    model: ModelFile,
    layout: Layout,
    settings: Mapping[str, str],
    only: Question | None = None,
) -> list[Lesion]:
    b_scans = scan.b_scans_in(region)
    at = _checked_pixel(only, region) if only and only.at is not None else None
    return [
        Lesion(
            stack=b_scans,
            slice_index=index,
            labels=labels,
            target=target,
            mode=mode,
            model=model,
            region=region,
            neighbours=neighbours_for(layout, cleanup_in(settings)),
            at=at,
        )
        for index, labels, mode in slices
        for target in _targets(labels, only, at)
    ]


def _targets(labels: np.ndarray, only: Question | None, at: tuple[int, int] | None) -> list[str]:
    asked = only.target if only else None
    if at is not None:
        return [asked or TISSUE_NAMES[labels[at]]]
    return [
        target
        for target, tissue in TARGETS.items()
        if asked in (None, target) and (labels == tissue).any()
    ]


def _checked_pixel(question: Question, region: Region) -> tuple[int, int]:
    if question.target not in (None, *TISSUE_NAMES):
        raise OhxError(f"There is no tissue '{question.target}': use {', '.join(TISSUE_NAMES)}.")
    try:
        row, column = (round(float(value)) for value in np.asarray(question.at))
    except (TypeError, ValueError, OverflowError) as error:
        raise OhxError("A pixel is given as (row, column).") from error
    if not (region.top <= row < region.bottom and region.left <= column < region.right):
        raise OhxError(f"The pixel at row {row}, column {column} is outside the B-scan.")
    return row, column
