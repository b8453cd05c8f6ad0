"""What other scanners and exports do to a picture, imitated on a batch of training windows."""

import numpy as np
import torch
from PIL import Image, ImageDraw
from torch import Tensor
from torch.nn.functional import interpolate, pad

from napari_ohx.learning.examples import any_of
from napari_ohx.learning.random_draws import Draws
from napari_ohx.learning.recipes import Augmentation
from napari_ohx.scans.tissue import BACKGROUND

_BLUR_REACH_PX = 3


def imitate_scanner(stacks: Tensor, settings: Augmentation, draws: Draws) -> tuple[Tensor, Tensor]:
    """Blur, shade and speckle some of the windows. Also return the noise that each gained."""
    chance = settings.other_scanner_chance
    effects = (
        (_blurred, 0.6 * chance),
        (_shaded, chance),
        (_hazy, 0.7 * chance),
    )
    for effect, its_chance in effects:
        some = np.flatnonzero(draws.chance(its_chance))
        if len(some):
            where = draws.send(some, torch.long)
            stacks[where] = effect(stacks[where], draws)
    speckle = settings.speckle * draws.chance(settings.speckle_chance)
    if speckle.any():
        stacks = stacks * (1 + draws.each(speckle) * _grain(stacks, draws))
    noise = np.exp(draws.uniform(np.log(0.01), np.log(0.14))) * draws.chance(1.3 * chance)
    if noise.any():
        stacks = (stacks + draws.each(noise) * _grain(stacks, draws)).clamp_(min=0)
    return stacks, draws.each(noise)


def blank_columns(
    stacks: Tensor, allowed: Tensor, brightness: Tensor, settings: Augmentation, draws: Draws
) -> None:
    """Wipe a strip of some windows, in place. No tissue may be guessed there."""
    width = stacks.shape[-1]
    for window in np.flatnonzero(draws.chance(settings.blank_chance)):
        start = int(draws.rng.integers(width))
        strip = slice(start, start + int(draws.rng.integers(10, 110)))
        stacks[window, :, :, strip] = brightness[window]
        allowed[window, :, strip] = int(any_of(BACKGROUND))


def darken_sides(stacks: Tensor, settings: Augmentation, draws: Draws) -> None:
    """Fade the outermost columns of some windows, in place, as many exports do. That is no cyst."""
    for outermost, next_in in ((0, 1), (-1, -2)):
        is_faded = draws.chance(settings.clutter_chance)
        for column, most_light in ((outermost, 0.5), (next_in, 1.5)):
            light = np.minimum(draws.uniform(0, most_light), 1)
            stacks[..., [column]] *= draws.each(np.where(is_faded, light, 1))


def burn_in_clutter(
    stacks: Tensor, landmarks: np.ndarray, settings: Augmentation, draws: Draws
) -> None:
    """Draw calipers, boxes and text on some windows, in place. Calipers cross the landmark."""
    depth, width = stacks.shape[-2:]
    for window in np.flatnonzero(draws.chance(settings.clutter_chance)):
        canvas = Image.new("L", (width, depth))
        pen = ImageDraw.Draw(canvas)
        for _ in range(draws.rng.integers(3)):
            _draw_caliper(pen, landmarks[window], draws.rng)
        if draws.rng.random() < 0.7:
            _draw_icon(pen, draws.rng.integers(0, (depth, width)), draws.rng)
        cover = draws.send(np.asarray(canvas), torch.uint8) * (draws.rng.uniform(0.6, 1) / 255)
        # A coloured line can be any grey.
        ink = 1 if draws.rng.random() < 0.5 else draws.rng.random()
        stacks[window] += cover * (ink - stacks[window])


def _draw_caliper(pen: ImageDraw.ImageDraw, near: np.ndarray, rng: np.random.Generator) -> None:
    y, x = near + rng.normal(0, 8, 2)
    angle = rng.normal(0, 0.08) + (np.pi / 2 if rng.random() < 0.25 else 0)
    along = np.array([np.cos(angle), np.sin(angle)])
    tick = rng.uniform(0, 6) * np.array([-along[1], along[0]])
    ends = [np.array([x, y]) + side * rng.uniform(8, 60) * along for side in (-1, 1)]
    stroke = int(rng.integers(1, 3))
    pen.line(np.concatenate(ends).tolist(), fill=255, width=stroke)
    for end in ends:
        pen.line([*(end - tick), *(end + tick)], fill=255, width=stroke)
    corner = (x + rng.uniform(-40, 30), y + rng.uniform(-30, 12))
    pen.text(corner, f"{rng.integers(1000)} um", fill=255, font_size=int(rng.integers(9, 18)))


def _draw_icon(pen: ImageDraw.ImageDraw, corner: np.ndarray, rng: np.random.Generator) -> None:
    """A box, as for a scan's direction, or the L of a scale bar."""
    y, x = corner.tolist()
    tall, wide = rng.integers(15, 80, 2).tolist()
    stroke = int(rng.integers(1, 3))
    if rng.random() < 0.5:
        pen.rectangle((x, y, x + wide, y + tall), outline=255, width=stroke)
    else:
        pen.line((x, y, x, y + tall, x + wide // 3, y + tall), fill=255, width=stroke)
    pen.text((x + 5, y + tall - 14), f"{rng.integers(1000)} um", fill=255)


def _blurred(stacks: Tensor, draws: Draws) -> Tensor:
    offsets = np.arange(-_BLUR_REACH_PX, _BLUR_REACH_PX + 1)
    blurred = pad(stacks, [_BLUR_REACH_PX] * 4, mode="replicate")
    for axis in (2, 3):
        sigmas = draws.rng.uniform(0.2, 1.5, (len(stacks), 1))
        weights = np.exp(-0.5 * (offsets / sigmas) ** 2)
        kernels = draws.send(weights / weights.sum(axis=1, keepdims=True))
        blurred = (blurred.unfold(axis, len(offsets), 1) * kernels[:, None, None, None]).sum(-1)
    return blurred


def _shaded(stacks: Tensor, draws: Draws) -> Tensor:
    centre, reach, depth = draws.rng.uniform((0, 0.02, 0), (1, 0.6, 0.6), (len(stacks), 3)).T
    across = np.linspace(0, 1, stacks.shape[-1])[:, None]
    light = 1 - depth * np.exp(-np.square((across - centre) / reach))
    return stacks * draws.send(light.T)[:, None, None]


def _hazy(stacks: Tensor, draws: Draws) -> Tensor:
    rng = draws.rng
    strength = rng.uniform(0.05, 0.22, (len(stacks), 1, 1, 1))
    coarse = draws.send(strength * rng.random((len(stacks), 1, *rng.integers(2, 7, 2))))
    clouds = interpolate(coarse, stacks.shape[-2:], mode="bilinear")
    haze = clouds * (1 + rng.uniform(0, 0.5) * _grain(stacks, draws))
    return stacks + haze * (1 - stacks).square()


def _grain(like: Tensor, draws: Draws) -> Tensor:
    """Unit noise, sometimes coarser than a pixel, as it is in a scan that was enlarged."""
    count, channels, depth, width = like.shape
    tall = draws.rng.choice([1, 1, 1, 1.3, 1.6, 2, 3, 5])
    wide = draws.rng.choice([1, 1, 1, 1.4, 2, 3])
    noise = draws.noise(count, channels, int(depth / tall), int(width / wide))
    return interpolate(noise, (depth, width))
