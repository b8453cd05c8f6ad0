"""Running a network on three-slice stacks, with no more work than each one needs."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d, interpolate

from napari_ohx.scans.tissue import CYST, HOLE, IN_RETINA
from napari_ohx.segmentation.devices import choose_device, fastest_dtype
from napari_ohx.segmentation.model_file import OWN, ModelFile
from napari_ohx.segmentation.network_io import load_network
from napari_ohx.segmentation.networks import BandUNet, SegmentationNet
from napari_ohx.segmentation.preprocessing import GRID
from napari_ohx.segmentation.scores import COARSE_STEP, SliceScores
from napari_ohx.segmentation.threads import worker_count

_GPU_BATCH = 16
_SMALLEST_PROBABILITY = 1e-6
_ABSENT_LOGIT = -1e4
_POSSIBLE = 0.25  # the probability from which a tissue is worth a closer look
_BAND_MARGIN_PX = 6
_LESION_MARGIN_PX = 24
_INNER_COLUMNS = slice(12, -12)  # of a window; its outer ones lack their neighbours
_CLEAR = {HOLE: 0.07, CYST: 0.12}  # the undecided share that needs no second look


class Predictor:
    """A network, ready to run on a device.

    Attributes
    ----------
    network : SegmentationNet
    device : torch.device
    dtype : torch.dtype
    batch_size : int
        How many slices to give `predict` at once.
    """

    def __init__(
        self,
        network: SegmentationNet,
        device: torch.device,
        dtype: torch.dtype,
        is_one_sided: bool = False,
    ) -> None:
        self._is_one_sided = is_one_sided
        self.device = device
        self.dtype = dtype
        self.batch_size = 1
        if device.type == "cuda":
            self.batch_size = _GPU_BATCH if isinstance(network, BandUNet) else _GPU_BATCH // 4
        self.network = network
        network.fold_batch_norm()
        network.requires_grad_(False)
        network.to(device, dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def workers_for(self, jobs: int) -> int:
        """Say how many jobs to run side by side. A large network fills the cores by itself."""
        is_small = isinstance(self.network, BandUNet)
        return worker_count(jobs) if is_small and self.device.type == "cpu" else 1

    @torch.inference_mode()
    def predict(self, stacks: Sequence[Sequence[np.ndarray]]) -> list[SliceScores]:
        """Score the middle slice of each stack of three slices' z-scores."""
        inputs = torch.empty((len(stacks), 3, GRID, GRID), dtype=self.dtype)
        for number, stack in enumerate(stacks):
            for channel, z_scores in enumerate(stack):
                inputs[number, channel] = torch.from_numpy(z_scores)
        inputs = inputs.to(self.device).contiguous(memory_format=torch.channels_last)
        if isinstance(self.network, BandUNet):
            are_alone = [before is after is own for before, own, after in stacks]
            return self._predict_bands(self.network, inputs, are_alone)
        return self._predict_both_ways(inputs)

    def _predict_bands(
        self, network: BandUNet, inputs: Tensor, are_alone: list[bool]
    ) -> list[SliceScores]:
        context = network.context(inputs)
        coarse = self._by_label_value(network.coarse_logits(context))
        chances = [logits.softmax(dim=0) for logits in coarse]
        bands = list(map(_band, chances))
        rows = slice(min(band.start for band in bands), max(band.stop for band in bands))
        fine = self._by_label_value(network.window_logits(inputs, context, rows, slice(0, GRID)))
        all_scores = []
        for number, band in enumerate(bands):
            logits = fine[number, :, band.start - rows.start : band.stop - rows.start]
            stack = inputs[number : number + 1]
            disagreement = 0.0
            # A slice's neighbours settle its cysts, and a one-sided model's mirror image cannot.
            lesions = (HOLE, CYST) if are_alone[number] and not self._is_one_sided else (HOLE,)
            if columns := _doubtful_columns(chances[number], logits, lesions):
                disagreement = self._look_in_mirror(network, stack, logits, band, columns)
            all_scores.append(SliceScores(coarse[number], logits, band.start, disagreement))
        return all_scores

    def _look_in_mirror(
        self, network: BandUNet, stack: Tensor, fine: Tensor, band: slice, columns: slice
    ) -> float:
        """Average some columns of `fine` with the mirror image's logits, in place.

        Returns the area on which the two differed about a hole. To a model that was taught one
        side of an artefact, the mirror image adds only that doubt.
        """
        mirrored = stack.flip(-1)
        opposite = slice(GRID - columns.stop, GRID - columns.start)
        logits = network.window_logits(mirrored, network.context(mirrored), band, opposite)
        first = fine[:, :, columns][:, :, _INNER_COLUMNS]
        second = self._by_label_value(logits)[0].flip(-1)[:, :, _INNER_COLUMNS]
        disagreement = (first.softmax(dim=0)[HOLE] - second.softmax(dim=0)[HOLE]).abs().sum()
        if not self._is_one_sided:
            first.lerp_(second, 0.5)
        return disagreement.item()

    def _predict_both_ways(self, inputs: Tensor) -> list[SliceScores]:
        """Average every slice with its mirror image, as the paper does."""
        logits = self.network(torch.cat([inputs, inputs.flip(-1)]))
        straight, mirrored = self._by_label_value(logits).softmax(dim=1).chunk(2)
        mirrored = mirrored.flip(-1)
        stride = self.network.stride
        disagreements = (straight[:, HOLE] - mirrored[:, HOLE]).abs().sum(dim=(1, 2)) * stride**2
        means = straight.lerp(mirrored, 0.5).clamp_(min=_SMALLEST_PROBABILITY)
        all_scores = []
        for mean, disagreement in zip(means, disagreements.tolist(), strict=True):
            chances = avg_pool2d(mean, COARSE_STEP // stride)
            band = _band(chances)
            fine = mean[None, :, band.start // stride : band.stop // stride].log()
            fine = interpolate(fine, scale_factor=stride, mode="bilinear")[0]
            all_scores.append(SliceScores(chances.log(), fine, band.start, disagreement))
        return all_scores

    def _by_label_value(self, logits: Tensor) -> Tensor:
        """Bring logits to the CPU, with a channel for each label value up to the model's last."""
        logits = logits.contiguous().cpu().float()
        classes = self.network.classes
        if classes == tuple(range(len(classes))):
            return logits
        by_value = torch.full((len(logits), max(classes) + 1, *logits.shape[2:]), _ABSENT_LOGIT)
        by_value[:, list(classes)] = logits
        return by_value


def _doubtful_columns(chances: Tensor, fine: Tensor, lesions: Sequence[int]) -> slice | None:
    """Return the columns in which one of these lesions is in doubt, given the coarse chances."""
    doubtful = torch.zeros(chances.shape[2], dtype=torch.bool)
    for lesion in lesions:
        may_be_there = chances[lesion].amax(dim=0) > _POSSIBLE
        if may_be_there.any():
            window = fine[:, :, _covering(may_be_there, _LESION_MARGIN_PX)][:, ::2, _INNER_COLUMNS]
            chance = window.softmax(dim=0)[lesion]
            if torch.minimum(chance, 1 - chance).sum() >= _CLEAR[lesion] * chance.sum():
                doubtful |= may_be_there
    return _covering(doubtful, _LESION_MARGIN_PX) if doubtful.any() else None


def _band(chances: Tensor) -> slice:
    """Return the rows of the grid in which there may be retina, given the coarse chances."""
    values = [value for value in IN_RETINA if value < len(chances)]
    retina = chances[values].sum(dim=0)
    return _covering(retina.amax(dim=1) > _POSSIBLE, _BAND_MARGIN_PX)


def _covering(is_wanted: Tensor, margin_px: int) -> slice:
    """Return a stretch of the grid that covers some coarse rows or columns, with a margin."""
    wanted = np.flatnonzero(is_wanted.numpy())
    first, last = (int(wanted[0]), int(wanted[-1])) if len(wanted) else (0, 0)
    return BandUNet.window(first * COARSE_STEP - margin_px, (last + 1) * COARSE_STEP + margin_px)


@lru_cache(maxsize=3)
def _cached_predictor(model: ModelFile, device: torch.device, dtype: torch.dtype) -> Predictor:
    return Predictor(load_network(model), device, dtype, model.is_one_sided)


def load_predictor(model: ModelFile, device: str, dtype: torch.dtype | None = None) -> Predictor:
    """Return a model ready to run, by default in the fastest precision that the device has."""
    chosen = choose_device(device)
    if model.architecture == OWN:
        from napari_ohx.segmentation.own_models import OwnPredictor  # which imports this module

        return OwnPredictor(model, chosen)
    return _cached_predictor(model, chosen, dtype or fastest_dtype(chosen))
