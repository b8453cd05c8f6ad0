"""The examples that the shipped segmentation networks learn from."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy import ndimage

from napari_ohx.learning.examples import UNKNOWN, Example, any_of, exactly
from napari_ohx.scans.tissue import BACKGROUND, CHOROID, CYST, HOLE, RETINA
from training.phantoms import cached_phantoms
from training.sources import RealScan, Split, read_grey, real_scans

MASKS = Path(__file__).parent / "masks"
PHANTOM_COUNT = 1200


def allowed_tissues(scan: RealScan, masks: Path | None) -> np.ndarray:
    """Merge our mask of a scan, if it has one, with what its source knows."""
    path = masks / f"{scan.name}.png" if masks else None
    allowed = read_grey(path) if path and path.exists() else np.full(scan.image().shape, UNKNOWN)
    if scan.has_hole is False:
        allowed = np.where(allowed == any_of(HOLE), UNKNOWN, allowed) & ~any_of(HOLE)
    if scan.source == "kermany" and scan.others_mask:
        allowed = np.where(allowed == any_of(CYST), any_of(RETINA), allowed) & ~any_of(CYST)
        allowed[read_grey(scan.others_mask) > 0] = any_of(CYST)
    return allowed


def with_share(examples: list[Example], share: float) -> list[Example]:
    """Scale the weights so that these examples make up `share` of what is drawn."""
    total = sum(example.weight for example in examples)
    return [replace(example, weight=example.weight * share / total) for example in examples]


def phantom_examples() -> list[Example]:
    return [Example.of(stack, exactly(labels)) for stack, labels in zip(*cached_phantoms(PHANTOM_COUNT), strict=True)]
