"""The segmentation networks."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate, max_pool2d, pixel_shuffle
from torch.nn.utils import fuse_conv_bn_eval

from napari_ohx.scans.tissue import PAPER_CLASSES
from napari_ohx.segmentation.group_norm import GroupNorm
from napari_ohx.segmentation.preprocessing import GRID

Norm = Callable[[int], nn.Module]


class ConvBlock(nn.Sequential):
    """A convolution, a normalisation and a ReLU."""

    def __init__(
        self, inputs: int, outputs: int, norm: Norm = nn.BatchNorm2d, halve: bool = False
    ) -> None:
        # An even kernel keeps a halved map centred, so that a mirrored slice lines up with it.
        size, stride = (4, 2) if halve else (3, 1)
        super().__init__(
            nn.Conv2d(inputs, outputs, size, stride, 1, bias=False), norm(outputs), nn.ReLU(True)
        )


class Network(nn.Module):
    """A network that is built of `ConvBlock`s."""

    def fold_batch_norm(self) -> None:
        """Merge each BatchNorm into its convolution. It can then be neither trained nor saved."""
        for block in self.eval().modules():
            if isinstance(block, ConvBlock):
                conv, norm, _ = block
                if isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                    block[0] = fuse_conv_bn_eval(conv, norm)
                    block[1] = nn.Identity()


class SegmentationNet(Network):
    """Maps `(batch, 3, depth, width)` z-scores to logits.

    Attributes
    ----------
    stride : int
        How many times smaller the output is, along each side.
    classes : tuple of int
        The label value of each output channel.
    head : Conv2d
        The last layer, which has one or more channels for each class.
    """

    stride: int
    head: nn.Conv2d

    def __init__(self, classes: Sequence[int]) -> None:
        super().__init__()
        self.classes = tuple(classes)

    @property
    def heads(self) -> list[nn.Conv2d]:
        """Every layer that gives logits."""
        return [self.head]

    def outputs(self, stacks: Tensor) -> list[Tensor]:
        """Return the logits of every head, which training all scores. The network's are first."""
        return [self(stacks)]


def _double(features: Tensor) -> Tensor:
    return interpolate(features, scale_factor=2, mode="bilinear")


def _add_doubled(skip: Tensor, features: Tensor) -> Tensor:
    return interpolate(features, scale_factor=2).to(skip.dtype).add_(skip)


def _unfold_cells(cells: Tensor) -> Tensor:
    """Give each cell's channels to its 2 × 2 pixels, as `pixel_shuffle` does."""
    if not (cells.is_cpu and torch.is_inference_mode_enabled()):
        return pixel_shuffle(cells, 2)
    # Moving both pixels of a row as one number is three times as quick, but has no gradient.
    pair = torch.int32 if cells.element_size() == 2 else torch.int64
    pairs = cells.permute(0, 2, 3, 1).contiguous().view(pair).unflatten(3, (-1, 2))
    return pairs.permute(0, 3, 1, 4, 2).contiguous().flatten(2, 3).view(cells.dtype)


class BandUNet(SegmentationNet):
    """A coarse U-Net that surveys the slice, and a shallow one that draws it at full resolution.

    The second costs more for each pixel, and can be run on the band that holds the retina alone.
    """

    stride = 1
    CONTEXT_STRIDE = 8
    """Of the features that the survey hands on. A band's edges are multiples of it."""

    def __init__(
        self,
        classes: Sequence[int] = PAPER_CLASSES,
        *,
        survey: tuple[int, ...] = (32, 48, 96, 128, 160),
        detail: tuple[int, int, int] = (16, 48, 32),
        repeats: int = 1,
    ) -> None:
        super().__init__(classes)

        def convolutions(width: int, count: int = repeats) -> list[ConvBlock]:
            return [ConvBlock(width, width) for _ in range(count)]

        steps = list(pairwise(survey))
        self.survey_stem = ConvBlock(3, survey[0], halve=True)
        self.survey_stem[0] = nn.Conv2d(3, survey[0], 4, 4, bias=False)
        self.down = nn.ModuleList(
            nn.Sequential(ConvBlock(upper, lower, halve=True), *convolutions(lower))
            for upper, lower in steps
        )
        rising = steps[:0:-1]
        self.narrow = nn.ModuleList(nn.Conv2d(lower, upper, 1) for upper, lower in rising)
        self.up = nn.ModuleList(ConvBlock(upper, upper) for upper, _ in rising)
        self.survey_head = nn.Conv2d(survey[1], 4 * len(classes), 1)

        half, quarter, last = detail
        self.detail_stem = nn.Sequential(
            ConvBlock(3, half, halve=True), *convolutions(half, repeats - 1)
        )
        self.detail_down = ConvBlock(half, quarter, halve=True)
        self.from_survey = nn.Conv2d(survey[1], quarter, 1)
        self.detail_middle = nn.Sequential(
            *convolutions(quarter, repeats + 1), nn.Conv2d(quarter, half, 1)
        )
        self.detail_up = ConvBlock(half, last)
        self.head = nn.Conv2d(last, 4 * len(classes), 1)

    @property
    def heads(self) -> list[nn.Conv2d]:
        return [self.head, self.survey_head]

    def context(self, stacks: Tensor) -> Tensor:
        """Survey whole slices."""
        return self.ascend(self.descend(self.survey_stem(stacks)))

    def descend(self, features: Tensor) -> list[Tensor]:
        """Return the survey's features at each level, from what its stem gave."""
        levels = []
        for down in self.down:
            features = down(features)
            levels.append(features)
        return levels

    def ascend(self, levels: Sequence[Tensor]) -> Tensor:
        """Merge those levels, or the same window of each, into the context."""
        *skips, features = levels
        for narrow, up in zip(self.narrow, self.up, strict=True):
            features = up(_add_doubled(skips.pop(), narrow(features)))
        return features

    def coarse_logits(self, context: Tensor) -> Tensor:
        """Return the survey's own logits, at a quarter of the resolution."""
        return _unfold_cells(self.survey_head(context))

    def fine_logits(self, stacks: Tensor, context: Tensor) -> Tensor:
        """Draw slices at full resolution, given their context."""
        half = self.detail_stem(stacks)
        quarter = _add_doubled(self.detail_down(half), self.from_survey(context))
        features = self.detail_up(_add_doubled(half, self.detail_middle(quarter)))
        return _unfold_cells(self.head(features))

    def window_logits(self, stacks: Tensor, context: Tensor, rows: slice, columns: slice) -> Tensor:
        """Draw only some rows and columns, each given by `window`."""
        step = self.CONTEXT_STRIDE
        context = context[:, :, rows.start // step : rows.stop // step]
        context = context[:, :, :, columns.start // step : columns.stop // step]
        return self.fine_logits(stacks[:, :, rows, columns], context)

    @classmethod
    def window(cls, start: int, stop: int) -> slice:
        """Widen a stretch of the grid until it lines up with the context."""
        step = cls.CONTEXT_STRIDE
        start = max(start, 0) // step * step
        # Few lengths, since a convolution is prepared anew for each.
        length = min(-((start - stop) // (2 * step)) * 2 * step, GRID)
        start = min(start, GRID - length)
        return slice(start, start + length)

    def forward(self, stacks: Tensor) -> Tensor:
        return self.fine_logits(stacks, self.context(stacks))

    def outputs(self, stacks: Tensor) -> list[Tensor]:
        context = self.context(stacks)
        return [self.fine_logits(stacks, context), self.coarse_logits(context)]


class CompactUNet(SegmentationNet):
    """Version 0.1's `fast`, which the models that were fine-tuned from it still need.

    It works at half resolution, and adds its skips instead of stacking them.
    """

    stride = 2

    def __init__(
        self,
        classes: Sequence[int] = PAPER_CLASSES,
        widths: tuple[int, ...] = (16, 32, 64, 96, 128, 160),
    ) -> None:
        super().__init__(classes)
        steps = list(pairwise(widths))
        self.stem = ConvBlock(3, widths[0], halve=True)
        self.down = nn.ModuleList(
            nn.Sequential(ConvBlock(upper, lower, halve=True), ConvBlock(lower, lower))
            for upper, lower in steps
        )
        self.narrow = nn.ModuleList(nn.Conv2d(lower, upper, 1) for upper, lower in reversed(steps))
        self.up = nn.ModuleList(ConvBlock(upper, upper) for upper, _ in reversed(steps))
        self.head = nn.Conv2d(widths[0], len(classes), 1)

    def forward(self, stacks: Tensor) -> Tensor:
        features = self.stem(stacks)
        skips = []
        for down in self.down:
            skips.append(features)
            features = down(features)
        for narrow, up in zip(self.narrow, self.up, strict=True):
            features = up(_double(narrow(features)).add_(skips.pop()))
        return self.head(features)


class PaperUNet(SegmentationNet):
    """The paper's four-level U-Net. With `slices=1` it reads only the centre slice."""

    stride = 1

    def __init__(
        self, classes: Sequence[int] = PAPER_CLASSES, *, width: int, norm: Norm, slices: int = 3
    ) -> None:
        super().__init__(classes)
        widths = [width, 2 * width, 4 * width, 8 * width]

        def double_conv(inputs: int, outputs: int) -> nn.Module:
            return nn.Sequential(
                ConvBlock(inputs, outputs, norm), ConvBlock(outputs, outputs, norm)
            )

        self.reads = slice(None) if slices == 3 else slice(1, 2)
        self.stem = double_conv(slices, width)
        self.down = nn.ModuleList(double_conv(upper, lower) for upper, lower in pairwise(widths))
        self.up = nn.ModuleList(
            double_conv(lower + upper, upper) for lower, upper in pairwise(reversed(widths))
        )
        self.head = nn.Conv2d(width, len(classes), 1)

    def forward(self, stacks: Tensor) -> Tensor:
        features = self.stem(stacks[:, self.reads])
        skips = []
        for down in self.down:
            skips.append(features)
            features = down(max_pool2d(features, 2))
        for up in self.up:
            features = up(torch.cat([_double(features), skips.pop()], dim=1))
        return self.head(features)


ARCHITECTURES: dict[str, Callable[..., SegmentationNet]] = {
    "band": BandUNet,
    "band-large": partial(BandUNet, survey=(48, 96, 160, 224, 256), detail=(32, 96, 64), repeats=2),
    "compact": CompactUNet,
    "unet48": partial(PaperUNet, width=48, norm=partial(GroupNorm, 8)),
    "unet64": partial(PaperUNet, width=64, norm=nn.BatchNorm2d),
    "unet64-2d": partial(PaperUNet, width=64, norm=nn.BatchNorm2d, slices=1),
}
"""Each takes the label values of its classes, which are by default the paper's five."""
