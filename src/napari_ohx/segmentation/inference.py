"""Segmenting a stack slice by slice, in memory that does not grow with it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from napari_ohx.segmentation.evidence import Evidence, weigh_evidence
from napari_ohx.segmentation.predictor import Predictor, labels_on_scan
from napari_ohx.segmentation.preprocessing import GriddedSlice


@dataclass(frozen=True, eq=False)
class SlicePrediction:
    index: int
    image: GriddedSlice
    is_close_to_next: bool
    probabilities: np.ndarray
    """On the network's grid."""
    labels: np.ndarray
    """On the scan's grid, before any clean-up."""
    evidence: Evidence


def predict_slices(
    stack: np.ndarray, indices: Sequence[int], predictor: Predictor, *, any_neighbours: bool = False
) -> Iterator[SlicePrediction]:
    """Predict each slice from itself and its neighbours. With `any_neighbours`, unlike ones count too."""

    @lru_cache(maxsize=3)
    def gridded(index: int) -> GriddedSlice:
        return GriddedSlice(stack[index])

    for index in indices:
        beside = [other for other in (index - 1, index + 1) if 0 <= other < len(stack)]
        close = [other for other in beside if any_neighbours or gridded(other).resembles(gridded(index))]
        # The stack is reflected at its ends.
        wanted = (beside[0], beside[-1]) if beside else (index, index)
        before, after = (other if other in close else index for other in wanted)
        both_ways = predictor.both_ways([gridded(other).z_scores for other in (before, index, after)])
        probabilities = (both_ways[0] + both_ways[1]) / 2
        labels = labels_on_scan(probabilities, stack.shape[1:])
        evidence = weigh_evidence(both_ways, probabilities)
        yield SlicePrediction(index, gridded(index), index + 1 in close, probabilities, labels, evidence)
