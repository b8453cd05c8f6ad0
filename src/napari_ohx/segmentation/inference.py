"""Segmenting a stack a few slices at a time, in memory that does not grow with it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from napari_ohx.scans.pictures.restoring import BScans
from napari_ohx.segmentation.anatomy import layered_labels
from napari_ohx.segmentation.evidence import Evidence, weigh_evidence
from napari_ohx.segmentation.predictor import Predictor
from napari_ohx.segmentation.preprocessing import GriddedSlice, InputStacks, Neighbours
from napari_ohx.segmentation.scores import SliceScores, likeliest
from napari_ohx.segmentation.threads import Result, map_side_by_side


@dataclass(frozen=True, eq=False)
class SlicePrediction:
    """What a network made of one slice.

    Attributes
    ----------
    image : GriddedSlice
        The slice as the network saw it.
    sources : tuple of int
        The three slices of the input. A neighbour is among them only if it was alike enough.
    scores : SliceScores
        On the network's grid.
    evidence : Evidence
        How sure the network was.
    """

    image: GriddedSlice
    sources: tuple[int, int, int]
    scores: SliceScores
    evidence: Evidence

    @property
    def index(self) -> int:
        """The slice's place in its stack."""
        return self.sources[1]

    def labels(self, shape: tuple[int, ...], is_layered: bool) -> np.ndarray:
        """Return labels on the scan's grid: anatomically possible, or each pixel's likeliest."""
        if is_layered:
            return layered_labels(self.scores, shape, self.evidence.hole_sureness)
        return likeliest(self.scores.whole_on_scan(shape).numpy())

    def probabilities(self, shape: tuple[int, ...]) -> np.ndarray:
        """Return `(label value, depth, width)`, on the scan's grid."""
        return self.scores.whole_on_scan(shape).softmax(dim=0).numpy()


class _Input(NamedTuple):
    image: GriddedSlice
    sources: tuple[int, int, int]
    channels: list[np.ndarray]


def predict_slices(
    stack: np.ndarray | BScans, indices: Sequence[int], predictor: Predictor, neighbours: Neighbours
) -> Iterator[SlicePrediction]:
    """Yield the prediction for each of these slices in turn."""
    return map_predictions(lambda found: found, stack, indices, predictor, neighbours)


def map_predictions(
    use: Callable[[SlicePrediction], Result],
    stack: np.ndarray | BScans,
    indices: Sequence[int],
    predictor: Predictor,
    neighbours: Neighbours,
) -> Iterator[Result]:
    """Yield what `use` makes of each slice's prediction. It may run on several threads at once."""
    inputs = InputStacks(stack, neighbours)

    def input_for(index: int) -> _Input:
        sources = inputs.sources(index)
        return _Input(inputs.gridded(index), sources, inputs.z_scores(sources))

    def predict(batch: list[_Input]) -> list[Result]:
        results = []
        all_scores = predictor.predict([given.channels for given in batch])
        for (image, sources, _), scores in zip(batch, all_scores, strict=True):
            evidence = weigh_evidence(scores, image)
            results.append(use(SlicePrediction(image, sources, scores, evidence)))
        return results

    size = predictor.batch_size
    batches = (
        [input_for(index) for index in indices[start : start + size]]
        for start in range(0, len(indices), size)
    )
    for results in map_side_by_side(predict, batches, predictor.workers_for(len(indices))):
        yield from results
