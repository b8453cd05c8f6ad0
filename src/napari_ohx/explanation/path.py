"""What GradientSHAP differentiates: a lesion's mean probability, from noise to the scan."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import scipy
import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d

from napari_ohx.segmentation.predictor import Predictor
from napari_ohx.segmentation.preprocessing import GRID

BASELINE_COUNT = 16
_BASELINE_BLUR_PX = 0.8


@cache
def baseline(number: int) -> Tensor:
    """Return one image of blurred unit noise. No seed changes it, so that maps can be compared."""
    noise = np.random.default_rng(number).standard_normal((3, GRID, GRID), dtype=np.float32)
    return torch.from_numpy(
        scipy.ndimage.gaussian_filter(noise, (0, _BASELINE_BLUR_PX, _BASELINE_BLUR_PX))
    )


class LesionScore:
    """Maps `(batch, 3, 512, 512)` inputs to a tissue's mean probability over a fixed mask.

    It runs the network on the whole slice, and so assumes nothing about it.

    Attributes
    ----------
    scan : Tensor
        The path's end.
    rival : int or None
        If set, the score is the mean log-odds of the tissue against this channel instead.
    """

    def __init__(
        self, predictor: Predictor, stack: list[np.ndarray], lesion: np.ndarray, tissue: int
    ) -> None:
        self.predictor = predictor
        self._channel = predictor.network.classes.index(tissue)
        self.rival: int | None = None
        self.device = predictor.device
        self.scan = torch.from_numpy(np.stack(stack)).to(self.device)
        mask = torch.from_numpy(lesion).float()
        cover = avg_pool2d(mask[None], predictor.network.stride)[0].to(self.device)
        self._rows, self._columns = cover.nonzero(as_tuple=True)
        self._weights = cover[self._rows, self._columns] / cover.sum()

    def __call__(self, inputs: Tensor) -> Tensor:
        return self._score(self._logits(self._as_input(inputs)))

    def at(self, position: float, number: int = 0) -> float:
        """Return the score at a position between a baseline (0) and the scan (1)."""
        return self.along([position], number)[0]

    @torch.no_grad()
    def along(self, positions: Sequence[float], number: int = 0) -> list[float]:
        start = baseline(number).to(self.device)
        return [self(start.lerp(self.scan, position)[None]).item() for position in positions]

    @torch.enable_grad()
    def gradient(self, number: int, positions: Sequence[float], weights: Sequence[float]) -> Tensor:
        """Return a weighted sum of the score's gradients, on the path from one baseline."""
        start = baseline(number).to(self.device)
        total = torch.zeros_like(start)
        for position, weight in zip(positions, weights, strict=True):
            point = start.lerp(self.scan, position).requires_grad_()
            total.add_(torch.autograd.grad(self(point[None]), point)[0], alpha=weight)
        return total

    @torch.no_grad()
    def contrast_with_rival(self) -> None:
        """Score against the likeliest other tissue. A probability near 0 has nothing to share."""
        logits = self._logits(self._as_input(self.scan[None]))[0].float() @ self._weights
        logits[self._channel] = -torch.inf
        self.rival = int(logits.argmax())

    def _as_input(self, inputs: Tensor) -> Tensor:
        return inputs.to(self.device, self.predictor.dtype, memory_format=torch.channels_last)

    def _logits(self, inputs: Tensor) -> Tensor:
        """Return `(batch, class, the mask's pixel)`."""
        return self.predictor.network(inputs)[:, :, self._rows, self._columns]

    def _score(self, logits: Tensor) -> Tensor:
        logits = logits.float()
        if self.rival is not None:
            return (logits[:, self._channel] - logits[:, self.rival]) @ self._weights
        return logits.softmax(dim=1)[:, self._channel] @ self._weights
