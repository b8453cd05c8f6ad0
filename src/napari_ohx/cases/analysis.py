"""Analysing eyes from files into an output folder."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from napari_ohx.cases.case_folder import case_name, check_replaceable, save_case
from napari_ohx.cases.explaining import explain_each, lesions_of
from napari_ohx.cases.explanation_files import EXPLANATIONS, remove_explanations, save_explanations
from napari_ohx.cases.segmenting import Cleanup, load_torch, segment
from napari_ohx.cases.table import MeasurementTable
from napari_ohx.errors import OhxError, first_line
from napari_ohx.progress import Progress, part_of, silent
from napari_ohx.scans.reading import read, visible_entries
from napari_ohx.scans.scan import Scan, as_stack
from napari_ohx.scans.spacing import Preset, Spacing
from napari_ohx.segmentation.model_file import find_model


@dataclass(frozen=True, kw_only=True)
class Settings:
    spacing: Spacing | Preset | None = None
    model: str | Path = "fast"
    series: int | None = None
    cleanup: Cleanup = "default"
    device: str = "auto"
    explain: bool = False
    seed: int = 0


def eyes_in(folder: Path, out: Path) -> list[Path]:
    """List a batch folder's entries, leaving out the results if they are kept inside it."""
    if not folder.is_dir():
        return [folder]
    if folder.resolve() == out.resolve():
        raise OhxError("The results need a folder of their own: they would be taken for scans.")
    eyes = [entry for entry in visible_entries(folder) if not out.resolve().is_relative_to(entry.resolve())]
    if not eyes:
        raise OhxError(f"The folder {folder} is empty.")
    return eyes


def analyse(
    sources: Sequence[Path], out: Path, settings: Settings, progress: Progress = silent
) -> Iterator[dict[str, Any]]:
    """Analyse each source as one eye, and yield its row. A bad eye gets its reason, and the rest go on."""
    find_model(settings.model)
    if settings.device != "auto":
        load_torch()
        from napari_ohx.segmentation.devices import choose_device

        choose_device(settings.device)
    table = MeasurementTable(out)
    table.save()  # fails now, not after the work, if the folder cannot be written
    eyes = {case_name(source): source for source in sources}
    try:
        for number, (case, source) in enumerate(eyes.items()):
            row: dict[str, Any] = {"case": case, "source": str(source.resolve())}
            try:
                check_replaceable(out / case)
                row |= _analyse_eye(source, out / case, settings, part_of(progress, number, len(eyes)))
            except (OhxError, OSError, MemoryError, RuntimeError) as error:
                row["status"] = first_line(error)
            # A failure leaves an earlier result's folder alone, so its row stays too.
            if row["status"] == "ok" or not (case in table and (out / case).exists()):
                table.update(row)
            yield row
    finally:
        table.save()


def _analyse_eye(source: Path, folder: Path, settings: Settings, progress: Progress) -> dict[str, Any]:
    scan = _with_spacing(read(source, series=settings.series), settings.spacing)
    segmenting = silent if settings.explain else progress  # explaining takes nearly all of the time
    result = segment(scan, settings.model, cleanup=settings.cleanup, device=settings.device, progress=segmenting)
    if result.refusal:
        raise OhxError(f"{source.name}: {result.refusal}")
    review = result.review
    if settings.explain:
        lesions = lesions_of(scan, result)
        each = explain_each(lesions, seed=settings.seed, device=settings.device, progress=progress)
        rows = save_explanations(folder / EXPLANATIONS, each)
        # Small lesions at a volume's rim are narrow by nature, so only the measured hole can raise a flag.
        flags = [
            row["flags"] for row in rows if (row["slice"], row["class"]) == (result.measurements.key_slice, "hole")
        ]
        review = replace(review, reasons=(*review.reasons, *filter(None, flags)))
    else:
        remove_explanations(folder / EXPLANATIONS)  # they belong to the labels that are about to be replaced
    save_case(folder, source, scan, result, review, settings.series, settings.seed if settings.explain else None)
    return {
        "status": "ok",
        **result.measurements.values(),
        "notes": scan.notes + result.measurements.notes,
        "needs_review": review.needs_review,
        "review_score": review.score,
        "review_reasons": review.reasons,
        **(asdict(scan.spacing) if scan.spacing else {}),
        "spacing_source": scan.spacing_source,
        "slice_count": len(as_stack(scan.data)),
        "model": result.model.name,
    }


def _with_spacing(scan: Scan, given: Spacing | Preset | None) -> Scan:
    if isinstance(given, Preset):
        return replace(scan, spacing=given.spacing(scan.data.shape), spacing_source="preset")
    return replace(scan, spacing=given, spacing_source="entered") if given else scan
