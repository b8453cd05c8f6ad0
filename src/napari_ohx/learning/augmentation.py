"""Turning examples into batches of varied training windows, on the device that trains."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import grid_sample

from napari_ohx.learning.examples import Example, any_of, mask_on_grid
from napari_ohx.learning.geometric_augmentation import draw_warp, source_positions
from napari_ohx.learning.random_draws import Draws
from napari_ohx.learning.recipes import Augmentation
from napari_ohx.learning.scanner_effects import (
    blank_columns,
    burn_in_clutter,
    darken_sides,
    imitate_scanner,
)
from napari_ohx.scans.tissue import BACKGROUND
from napari_ohx.segmentation.preprocessing import GRID

_CPU = torch.device("cpu")
_STATISTICS_STEP_PX = 16
_LEAST_SPREAD = 0.02


class WindowMaker:
    """Holds examples on a device, and cuts augmented windows from them."""

    def __init__(
        self, examples: Sequence[Example], settings: Augmentation, device: torch.device = _CPU
    ) -> None:
        self._examples = examples
        self._settings = settings
        self._device = device
        slices = [image for example in examples for image in example.slices]
        self._slices = torch.from_numpy(np.stack(slices)).to(device)
        masks = [mask_on_grid(example.allowed) for example in examples]
        self._masks = torch.from_numpy(np.stack(masks)).to(device)
        counts = np.array([len(example.slices) for example in examples])
        self._has_neighbours = counts > 1
        self._centres = np.cumsum(counts) - 1 - counts // 2

    def windows(
        self, chosen: Sequence[int], size: tuple[int, int], rng: np.random.Generator
    ) -> tuple[Tensor, Tensor]:
        """Return `(example, 3, depth, width)` z-scores, and what each of their pixels may be."""
        settings = self._settings
        draws = Draws(len(chosen), rng, self._device)
        warps = [draw_warp(self._examples[index], settings, rng) for index in chosen]
        corners = np.array([warp.window_corner(*size, rng) for warp in warps])
        coefficients = draws.send([warp.coefficients() for warp in warps])
        rows = draws.send(corners[:, :1] + np.arange(0.5, size[0]))
        columns = draws.send(corners[:, 1:] + np.arange(0.5, size[1]))
        positions = source_positions(coefficients, rows, columns)
        masks = self._masks[draws.send(chosen, torch.long)]
        allowed = _sample(masks, positions, "nearest")[:, 0].to(torch.uint8)
        is_outside = (allowed == 0)[:, None]

        centres = self._centres[list(chosen)]
        images = self._slices[draws.send(centres, torch.long)]
        tone = _Tone(images, settings, draws)
        has_neighbours = self._has_neighbours[list(chosen)]
        repeats = draws.chance(settings.repeat_chance) | (~has_neighbours & draws.chance(0.5))
        stacks = _sample(images, positions)
        if not repeats.all():
            stacks = stacks.repeat(1, 3, 1, 1)
            some = draws.send(np.flatnonzero(~repeats), torch.long)
            for channel, step in ((0, -1), (2, 1)):
                sources = draws.send(centres + step * has_neighbours, torch.long)[some]
                # A slightly moved copy stands in for a missing neighbour.
                moves = rng.normal(0, 0.006, (len(chosen), 2)) * ~has_neighbours[:, None]
                moved = positions[some] + draws.send(moves)[some, None, None]
                stacks[some, channel] = _sample(self._slices[sources], moved)[:, 0]
        stacks = tone.applied(stacks, is_outside)

        # Inference would standardise this window by its whole slice.
        coarse = draws.send([np.arange(8, GRID, _STATISTICS_STEP_PX)])
        everywhere = source_positions(coefficients, coarse, coarse)
        whole = tone.applied(_sample(images, everywhere), (everywhere.abs() > 1).any(-1)[:, None])
        spread, mean = torch.std_mean(whole, dim=(1, 2, 3), keepdim=True)

        stacks, added_noise = imitate_scanner(stacks, settings, draws)
        allowed = allowed.masked_fill_(is_outside[:, 0], int(any_of(BACKGROUND)))
        blank_columns(stacks, allowed, tone.margin, settings, draws)
        darken_sides(stacks, settings, draws)
        landmarks = GRID * np.array([warp.warped_landmark[::-1] for warp in warps]) - corners
        burn_in_clutter(stacks, landmarks, settings, draws)
        stacks = (stacks - mean) / torch.hypot(spread, added_noise).clamp(min=_LEAST_SPREAD)
        # Captions and borders elsewhere in a slice shift its z-scores.
        shifted = draws.chance(settings.other_scanner_chance)
        gain = np.exp(shifted * rng.normal(-0.05, 0.18, len(chosen)))
        offset = shifted * rng.normal(0, 0.18, len(chosen))
        stacks = torch.addcmul(draws.each(offset), stacks, draws.each(gain))
        return _disturb_neighbours(stacks.expand(-1, 3, -1, -1), repeats, settings, draws), allowed


class _Tone:
    """Each window's grey scale, and the brightness beyond its scan's edges."""

    def __init__(self, images: Tensor, settings: Augmentation, draws: Draws) -> None:
        self._gamma = draws.each(settings.gamma ** draws.uniform(-1, 1))
        clipped = draws.chance(settings.other_scanner_chance)
        self._black = draws.each(clipped * draws.uniform(0, 0.15))
        self._white = draws.each(1 - clipped * draws.uniform(0, 0.35))
        some = images[:, ::_STATISTICS_STEP_PX, ::_STATISTICS_STEP_PX].flatten(1).float()
        vitreous = self._curve(some.sort().values[:, some.shape[1] // 7, None, None, None])
        # Exports are padded in white or black.
        is_padded = draws.chance(settings.clutter_chance)
        white = is_padded & draws.chance(0.4)
        self.margin = vitreous * draws.each(~is_padded) + draws.each(white)

    def applied(self, greys: Tensor, is_outside: Tensor) -> Tensor:
        """Turn grey levels into brightness from 0 to 1."""
        return torch.where(is_outside, self.margin, self._curve(greys))

    def _curve(self, greys: Tensor) -> Tensor:
        bent = (greys / 255).clamp_(min=1e-4).log_().mul_(self._gamma).exp_()
        return bent.sub_(self._black).div_(self._white - self._black).clamp_(0, 1)


def _sample(images: Tensor, positions: Tensor, mode: str = "bilinear") -> Tensor:
    """Look images up. Outside them a mask gives 0, and a picture its edge."""
    outside = "zeros" if mode == "nearest" else "border"
    return grid_sample(images[:, None].float(), positions, mode, outside, align_corners=False)


def _disturb_neighbours(
    stacks: Tensor, repeats: np.ndarray, settings: Augmentation, draws: Draws
) -> Tensor:
    order = np.tile([0, 1, 2], (draws.count, 1))
    jittered = draws.chance(settings.z_jitter_chance)
    order[jittered] = draws.rng.choice([[1, 1, 2], [0, 1, 1], [2, 1, 0]], jittered.sum())
    order[repeats] = 1
    windows = draws.send(np.arange(draws.count)[:, None], torch.long)
    stacks = stacks[windows, draws.send(order, torch.long)]
    for window in np.flatnonzero(draws.chance(settings.channel_dropout_chance)):
        stacks[window, draws.rng.choice([0, 2])] = 0
    return stacks
