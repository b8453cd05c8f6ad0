"""Real lesions of every size, for fitting and checking explanations."""

import numpy as np

from napari_ohx.cases.explaining import lesions_of
from napari_ohx.cases.segmenting import segment
from napari_ohx.explanation.lesion import Lesion
from training.datasets import allowed_tissues, certain_labels
from training.sources import RealScan, Split, real_scans


def real_lesions(model: str, *splits: Split, with_masks: bool = False) -> list[tuple[RealScan, Lesion]]:
    """List the model's lesions, and with `with_masks` those of the training masks too."""
    found = []
    for scan in real_scans(*splits):
        image = scan.image()
        result = segment(image, model)
        lesions = lesions_of(image, result)
        lesions += lesions_of(image, result, certain_labels(allowed_tissues(scan))) if with_masks else []
        found += [(scan, lesion) for lesion in lesions]
    return found


def of_every_size(
    found: list[tuple[RealScan, Lesion]], target: str, mode: str, count: int
) -> list[tuple[RealScan, Lesion]]:
    """Take lesions at even steps through the order of their areas, from the smallest to the largest."""
    matching = [pair for pair in found if (pair[1].target, pair[1].mode) == (target, mode)]
    matching.sort(key=lambda pair: pair[1].mask.mean())
    return [matching[index] for index in np.unique(np.linspace(0, len(matching) - 1, count).round().astype(int))]
