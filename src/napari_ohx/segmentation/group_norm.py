"""GroupNorm, with a gradient that is quick on a CPU.

For the channels-last layout in which convolutions run fastest, torch's own gradient takes ten times
as long as BatchNorm's. This one is made of BatchNorm's kernels, one example at a time.
"""

from typing import Any

import torch
from torch import Tensor, nn

_aten = torch.ops.aten
_SUMS_ONLY = [False, True, True]  # of the gradients for the features, the weight and the bias


class GroupNorm(nn.GroupNorm):
    """Gives the same results as torch's."""

    def forward(self, features: Tensor) -> Tensor:
        if features.is_cpu and features.requires_grad:
            features = features.contiguous(memory_format=torch.channels_last)
            return _Normalise.apply(features, self.weight, self.bias, self.num_groups, self.eps)
        return super().forward(features)


class _Normalise(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, features: Tensor, weight: Tensor, bias: Tensor, groups: int, epsilon: float
    ) -> Tensor:
        count, channels, depth, width = features.shape
        weight = weight.float()
        normalised, means, gains = _aten.native_group_norm(
            features, weight, bias.float(), count, channels, depth * width, groups, epsilon
        )
        context.save_for_backward(features, weight, means, gains)
        return normalised

    @staticmethod
    def backward(context: Any, *incoming: Tensor) -> tuple[Tensor | None, ...]:
        features, weight, means, gains = context.saved_tensors
        gradients = incoming[0].contiguous(memory_format=torch.channels_last)
        _, channels, depth, width = features.shape
        groups = means.shape[1]

        def for_each_channel(by_group: Tensor) -> Tensor:
            return by_group.repeat_interleave(channels // groups)

        def group_mean(sums: Tensor) -> Tensor:
            return for_each_channel((sums * weight).view(groups, -1).mean(dim=1)) / (depth * width)

        to_features = torch.empty_like(features)
        to_weight, to_bias = torch.zeros(2, channels)
        for number in range(len(features)):
            one = slice(number, number + 1)
            mean, gain = for_each_channel(means[number]), for_each_channel(gains[number])
            _, weighted_sums, sums = _aten.native_batch_norm_backward(
                gradients[one], features[one], weight, None, None, mean, gain, True, 0, _SUMS_ONLY
            )
            to_weight += weighted_sums
            to_bias += sums
            slope = -group_mean(weighted_sums) * gain**2
            through_statistics = _affine(
                features[one], slope, -group_mean(sums) * gain - slope * mean
            )
            direct = _affine(gradients[one], weight * gain, torch.zeros(channels))
            torch.add(direct, through_statistics, out=to_features[one])
        return to_features, to_weight, to_bias, None, None


def _affine(features: Tensor, scale: Tensor, shift: Tensor) -> Tensor:
    """Scale and shift each channel."""
    mean, variance = torch.zeros_like(scale), torch.ones_like(scale)
    return torch.batch_norm(features, scale, shift, mean, variance, False, 0, 0, False)
