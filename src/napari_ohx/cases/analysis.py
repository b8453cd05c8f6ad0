"""Analysing eyes from files into an output folder."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from napari_ohx.cases.case_folder import case_name, check_replaceable, save_case
from napari_ohx.cases.segmenting import Cleanup, load_torch, segment
from napari_ohx.cases.table import MeasurementTable
from napari_ohx.errors import OhxError, first_line
from napari_ohx.progress import Progress, silent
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

            def within_eye(done: int, total: int, number: int = number) -> None:
                progress(100 * number + 100 * done // total, 100 * len(eyes))

            row: dict[str, Any] = {"case": case, "source": str(source.resolve())}
            try:
                check_replaceable(out / case)
                row |= _analyse_eye(source, out / case, settings, within_eye)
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
    result = segment(scan, settings.model, cleanup=settings.cleanup, device=settings.device, progress=progress)
    if result.refusal:
        raise OhxError(f"{source.name}: {result.refusal}")
    save_case(folder, source, scan, result, settings.series)
    return {
        "status": "ok",
        **result.measurements.values(),
        "notes": scan.notes + result.measurements.notes,
        "needs_review": result.needs_review,
        "review_score": result.review.score,
        "review_reasons": result.review.reasons,
        **(asdict(scan.spacing) if scan.spacing else {}),
        "spacing_source": scan.spacing_source,
        "slice_count": len(as_stack(scan.data)),
        "model": result.model.name,
    }


def _with_spacing(scan: Scan, given: Spacing | Preset | None) -> Scan:
    if isinstance(given, Preset):
        return replace(scan, spacing=given.spacing(scan.data.shape), spacing_source="preset")
    return replace(scan, spacing=given, spacing_source="entered") if given else scan
