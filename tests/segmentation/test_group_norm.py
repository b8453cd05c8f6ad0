import pytest
import torch

from napari_ohx.segmentation.group_norm import GroupNorm


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-4), (torch.bfloat16, 2e-2)])
@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
def test_results_and_gradients_are_those_of_torch(dtype, tolerance, layout):
    torch.manual_seed(0)
    ours, theirs = GroupNorm(4, 12), torch.nn.GroupNorm(4, 12)
    for weights in ours.parameters():
        torch.nn.init.normal_(weights)
    theirs.load_state_dict(ours.state_dict())
    features = (torch.randn(3, 12, 9, 14) * 2 + torch.randn(3, 12, 1, 1)).to(dtype)
    incoming = (torch.randn(features.shape) + 0.5).to(dtype)

    def results(norm, given):
        normalised = norm(given.requires_grad_())
        sources = [given, norm.weight, norm.bias]
        return normalised, *torch.autograd.grad(normalised, sources, incoming.to(given.dtype))

    found = results(ours, features.clone(memory_format=layout))
    for value, expected in zip(found, results(theirs, features.float()), strict=True):
        assert (value - expected).abs().max() < tolerance * expected.abs().max()
