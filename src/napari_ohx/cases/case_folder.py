"""One eye's folder: labels.tif and case.json."""

import hashlib
import json
import re
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path

import numpy as np
import tifffile

from napari_ohx.cases.segmenting import Segmentation
from napari_ohx.errors import OhxError
from napari_ohx.files import replacing
from napari_ohx.review.verdict import Review
from napari_ohx.scans.reading import read, visible_entries
from napari_ohx.scans.scan import Scan, as_stack

FORMAT_VERSION = 1
LABELS_FILE, CASE_FILE = "labels.tif", "case.json"


def case_name(source: Path) -> str:
    """Name a case after its scan. The ending keeps equal file names in different folders apart."""
    source = source.resolve()
    stem = re.sub(r"[^\w-]+", "_", source.name if source.is_dir() else source.stem).strip("_-")[:60]
    return f"{stem or 'scan'}-{hashlib.sha256(bytes(source)).hexdigest()[:8]}"


def array_sha256(array: np.ndarray) -> str:
    return hashlib.sha256(np.ascontiguousarray(array).data).hexdigest()


def read_description(folder: Path) -> dict:
    try:
        description = json.loads((folder / CASE_FILE).read_bytes())
        newer = description["format_version"] > FORMAT_VERSION
    except (ValueError, KeyError, TypeError) as error:
        raise OhxError(f"{folder / CASE_FILE} is damaged.") from error
    if newer:
        raise OhxError(f"{folder} was saved by a newer napari-ohx: upgrade to open it.")
    if not {"scan", "model", "settings"} <= description.keys():
        raise OhxError(f"{folder / CASE_FILE} is damaged.")
    return description


def has_edited_labels(folder: Path) -> bool:
    """Say whether a folder holds labels that are not as the model left them."""
    if not (folder / LABELS_FILE).exists():
        return False
    saved = read_description(folder).get("labels_file_sha256") if (folder / CASE_FILE).exists() else None
    return hashlib.sha256((folder / LABELS_FILE).read_bytes()).hexdigest() != saved


def check_replaceable(folder: Path) -> None:
    if has_edited_labels(folder):
        raise OhxError(f"{folder / LABELS_FILE} was edited, so it is kept. Move it, or choose another output folder.")


def case_folders(folder: Path) -> list[Path]:
    """List the cases in an output folder, or the one case that it is."""
    return [one for one in (folder, *visible_entries(folder)) if (one / CASE_FILE).is_file()]


def read_case_scan(folder: Path) -> np.ndarray:
    recorded = read_description(folder)["scan"]
    data = read(recorded["path"], series=recorded["series"]).data
    if array_sha256(data) != recorded["pixels_sha256"]:
        raise OhxError(f"{recorded['path']} has changed since the case {folder.name} was saved.")
    return data


def save_case(
    folder: Path, source: Path, scan: Scan, result: Segmentation, review: Review, series: int | None, seed: int | None
) -> None:
    """Write a case. `seed` is that of its explanations: segmenting draws no random numbers."""
    calipers = result.measurements.calipers
    with replacing(folder / CASE_FILE) as case_draft, replacing(folder / LABELS_FILE) as labels_draft:
        tifffile.imwrite(labels_draft, result.labels, photometric="minisblack", compression="zlib")
        description = {
            "format_version": FORMAT_VERSION,
            "software": f"napari-ohx {version('napari-ohx')}",
            "scan": {
                "path": str(source.resolve()),
                "series": series,
                "shape": scan.data.shape,
                "pixels_sha256": array_sha256(scan.data),
            },
            "spacing": asdict(scan.spacing) if scan.spacing else None,
            "spacing_source": scan.spacing_source,
            "model": {"name": result.model.name, "reference": result.model.reference, "sha256": result.model.sha256},
            "settings": result.settings,
            "seed": seed,
            "labels_file_sha256": hashlib.sha256(labels_draft.read_bytes()).hexdigest(),
            "measurements": result.measurements.values(),
            "review": {"needs_review": review.needs_review, "score": review.score, "reasons": review.reasons},
            "slices": [
                {
                    "state": "refused" if index in result.refused_slices else "model",
                    "review": asdict(review.slices[index]),
                    "calipers": asdict(calipers[index]) if index in calipers else None,
                }
                for index in range(len(as_stack(scan.data)))
            ],
        }
        case_draft.write_text(json.dumps(description, indent=1), encoding="utf-8")
