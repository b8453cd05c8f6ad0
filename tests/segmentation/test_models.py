import json
import pickle

import numpy as np
import pytest
import torch
from safetensors.numpy import save_file
from scipy import ndimage

import napari_ohx as ohx
from napari_ohx.scans.phantom import Eye, Optics, make_phantom
from napari_ohx.segmentation import devices
from napari_ohx.segmentation.inference import predict_slices
from napari_ohx.segmentation.model_file import find_model, write_model
from napari_ohx.segmentation.network_io import load_network, save_network
from napari_ohx.segmentation.networks import ARCHITECTURES
from napari_ohx.segmentation.predictor import Predictor, load_predictor
from napari_ohx.segmentation.preprocessing import GriddedSlice


def test_unet48_has_the_papers_layers():
    network = ARCHITECTURES["unet48"]()
    convolutions = [
        (m.in_channels, m.out_channels) for m in network.modules() if isinstance(m, torch.nn.Conv2d)
    ]
    assert convolutions[::2] == [
        (3, 48),
        (48, 96),
        (96, 192),
        (192, 384),
        (576, 192),
        (288, 96),
        (144, 48),
        (48, 5),
    ]
    assert [m.num_groups for m in network.modules() if isinstance(m, torch.nn.GroupNorm)] == [
        8
    ] * 14


def test_the_2d_baseline_ignores_neighbours():
    network, stacks = ARCHITECTURES["unet64-2d"]().eval(), torch.randn(2, 3, 16, 16)
    stacks[1, 1] = stacks[0, 1]
    torch.testing.assert_close(*network(stacks))


def test_folding_batch_norm_keeps_the_output():
    network, stack = load_network(find_model("fast")), torch.randn(1, 3, 128, 128)
    before = network(stack)
    network.fold_batch_norm()
    assert not any(isinstance(module, torch.nn.BatchNorm2d) for module in network.modules())
    torch.testing.assert_close(network(stack), before, atol=2e-3, rtol=1e-3)


def test_both_precisions_give_nearly_the_same_labels(b_scan):
    labels = []
    for dtype in (torch.float32, torch.bfloat16):
        predictor = Predictor(load_network(find_model("fast")), torch.device("cpu"), dtype)
        (found,) = predict_slices(b_scan[None], [0], predictor, "none")
        labels.append(found.labels(b_scan.shape, is_layered=True))
    assert (labels[0] != labels[1]).mean() < 0.001


def test_the_band_is_drawn_as_the_whole_slice_would_be(healthy):
    predictor = load_predictor(find_model("fast"), "cpu", torch.float32)
    stack = [GriddedSlice(healthy).z_scores] * 3
    (scores,) = predictor.predict([stack])
    whole = predictor.network(torch.from_numpy(np.array([stack])))[0].argmax(dim=0)
    assert scores.bottom - scores.top < 256
    assert not (whole[: scores.top] == 1).any() and not (whole[scores.bottom :] == 1).any()
    is_retina = scores.fine.argmax(dim=0) == 1
    assert (is_retina != (whole[scores.top : scores.bottom] == 1)).sum() < 30


def test_a_batch_as_a_gpu_gets_it_gives_each_slice_its_own_result(b_scan, healthy):
    predictor = load_predictor(find_model("fast"), "cpu", torch.float32)
    stacks = [[GriddedSlice(scan).z_scores] * 3 for scan in (b_scan, np.roll(healthy, 80, axis=0))]
    together = predictor.predict(stacks)
    for batched, stack in zip(together, stacks, strict=True):
        (alone,) = predictor.predict([stack])
        assert (batched.top, batched.bottom) == (alone.top, alone.bottom)
        differs = (batched.fine.argmax(dim=0) == 1) != (alone.fine.argmax(dim=0) == 1)
        assert differs.sum() < 30


def test_only_a_doubtful_hole_is_looked_at_again_in_a_mirror(b_scan, healthy):
    blurred = ndimage.gaussian_filter(b_scan * 1.0, 5)
    doubtful = blurred + np.random.default_rng(0).normal(0, 60, b_scan.shape)
    results = [ohx.segment(scan) for scan in (healthy, b_scan, doubtful)]
    mirrored = [result.evidence[0].mirror_disagreement > 0 for result in results]
    assert mirrored == [False, False, True]


@pytest.mark.parametrize(
    ("flip_chance", "has_neighbours", "is_averaged"),
    [(0.5, False, True), (0.5, True, False), (0, False, False)],
)
def test_doubtful_cysts_are_averaged_with_the_mirror_image_if_alone_and_it_fits_the_model(
    tmp_path, flip_chance, has_neighbours, is_averaged
):
    path = tmp_path / "model.safetensors"
    record = {"recipe": {"augmentation": {"flip_chance": flip_chance}}}
    save_network(path, load_network(find_model("fast")), "band", record)
    predictor = load_predictor(find_model(path), "cpu", torch.float32)
    optics = Optics(speckle=0.35, noise=0.2)
    scan = make_phantom(Eye(fovea="intact", cysts=1), optics, shape=(1, 496, 512)).scan
    z_scores = GriddedSlice(scan.data[0]).z_scores
    neighbour = z_scores.copy() if has_neighbours else z_scores
    (scores,) = predictor.predict([[neighbour, z_scores, neighbour]])
    straight = predictor.network(torch.from_numpy(np.array([[z_scores] * 3])))[0]
    shifts = (scores.fine - straight[:, scores.top : scores.bottom])[:, 24:-24].abs()
    assert (shifts.max() > 0.01) == is_averaged


def test_other_files_are_refused_as_models(tmp_path):
    (tmp_path / "pickled").write_bytes(pickle.dumps({"weights": 1}))
    save_file({"w": np.zeros(3)}, tmp_path / "foreign")
    save_file(
        {"w": np.zeros(3)},
        tmp_path / "newer",
        {"napari-ohx": json.dumps({"format_version": 99, "architecture": "x"})},
    )
    write_model(tmp_path / "misfit", {"w": np.zeros(3)}, "compact", range(5), {})
    causes = {
        "pickled": "not a napari-ohx",
        "foreign": "not a napari-ohx",
        "newer": "newer",
        "misfit": "fit no",
        "x": "no model",
    }
    for name, cause in causes.items():
        with pytest.raises(ohx.OhxError, match=cause):
            load_network(find_model(tmp_path / name))


@pytest.mark.parametrize(
    ("cuda", "mps", "chosen"), [(True, True, "cuda"), (False, True, "mps"), (False, False, "cpu")]
)
def test_the_fastest_device_is_the_default(monkeypatch, cuda, mps, chosen):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
    assert devices.choose_device().type == chosen
    assert devices.choose_device("cpu").type == "cpu"
    with pytest.raises(ohx.OhxError, match="not available"):
        devices.choose_device("tpu")
