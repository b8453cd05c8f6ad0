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


class InputStacks:
    """Builds each slice's three-slice input. With `any_neighbours`, unlike neighbours are used too."""

    def __init__(self, stack: np.ndarray, any_neighbours: bool = False) -> None:
        self._count, self._any_neighbours = len(stack), any_neighbours
        self.gridded = lru_cache(maxsize=3)(lambda index: GriddedSlice(stack[index]))

    def sources(self, index: int) -> tuple[int, int, int]:
        """Return the slices that stand before, at and after `index`. The stack is reflected at its ends."""
        beside = [other for other in (index - 1, index + 1) if 0 <= other < self._count] or [index]
        before, after = (
            other if self._any_neighbours or self.gridded(other).resembles(self.gridded(index)) else index
            for other in (beside[0], beside[-1])
        )
        return before, index, after

    def z_scores(self, sources: tuple[int, ...]) -> list[np.ndarray]:
        return [self.gridded(index).z_scores for index in sources]


def predict_slices(
    stack: np.ndarray, indices: Sequence[int], predictor: Predictor, *, any_neighbours: bool = False
) -> Iterator[SlicePrediction]:
    inputs = InputStacks(stack, any_neighbours)
    for index in indices:
        sources = inputs.sources(index)
        both_ways = predictor.both_ways(inputs.z_scores(sources))
        probabilities = (both_ways[0] + both_ways[1]) / 2
        labels = labels_on_scan(probabilities, stack.shape[1:])
        evidence = weigh_evidence(both_ways, probabilities, inputs.gridded(index).thumbnail)
        yield SlicePrediction(index, inputs.gridded(index), index + 1 in sources, probabilities, labels, evidence)
