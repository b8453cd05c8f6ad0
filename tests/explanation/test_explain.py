import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch

import napari_ohx as ohx
from napari_ohx.explanation.norms import load_norms, regimes_path
from napari_ohx.explanation.path import BASELINE_COUNT, LesionScore
from napari_ohx.explanation.regimes import NARROW
from napari_ohx.explanation.sampling import focused_samples
from napari_ohx.segmentation.model_file import find_model
from napari_ohx.segmentation.predictor import load_predictor
from training.sources import real_scans


@pytest.fixture(scope="module")
def result(b_scan):
    return ohx.segment(b_scan)


@pytest.fixture(scope="module")
def why(b_scan, result):
    return ohx.explain(b_scan, result)


@pytest.mark.slow
def test_the_map_is_signed_on_the_scans_grid_and_sums_to_the_change(why, b_scan, result):
    score = why.lesion.score()
    assert why.attribution.shape == b_scan.shape and why.attribution.min() < 0
    steady = ohx.explain(b_scan, result, samples=256)  # the sum is far noisier than the map's shape
    assert steady.attribution.sum() == pytest.approx(score.at(1) - score.at(0), rel=0.12)
    assert why.regime != NARROW and why.regime_note == ""


@pytest.mark.slow
def test_the_default_matches_captum_which_leaves_the_global_seeds_alone(why, b_scan, result):
    before = np.random.get_state()[1].copy(), torch.get_rng_state()  # noqa: NPY002
    paper = ohx.explain(
        b_scan, result, setting="paper", samples=384
    )  # its own 128 are too noisy to judge by
    assert np.corrcoef(paper.on_grid.ravel(), why.on_grid.ravel())[0, 1] > 0.85
    assert paper.metrics().aril == pytest.approx(why.metrics().aril, abs=0.05)
    np.testing.assert_array_equal(np.random.get_state()[1], before[0])  # noqa: NPY002
    assert torch.equal(torch.get_rng_state(), before[1])


def test_a_sharp_switch_is_found_on_each_baselines_path(real_data):
    """Without that search, three of these maps correlate between seeds at under 0.9."""
    scans = [scan.image() for scan in real_scans("validation") if scan.source == "chuq"][:10]
    for scan in scans:
        result = ohx.segment(scan)
        if result.measurements.hole_present:
            maps = [ohx.explain(scan, result, seed=seed).on_grid.ravel() for seed in (0, 1)]
            assert np.corrcoef(*maps)[0, 1] > 0.9


def test_the_focused_estimator_is_right_for_a_score_with_a_known_answer():
    class Switch(LesionScore):
        """Reads one pixel, so that pixel's attribution is the whole change."""

        def __init__(self):
            self.device = torch.device("cpu")
            self.predictor = load_predictor(find_model("fast"), "cpu")
            self.scan = torch.full((3, 512, 512), 8.0)

        def __call__(self, inputs):
            return torch.sigmoid(2 * (inputs[:, 1, 5, 7] - 2))

    score = Switch()
    *_, (_, estimate) = focused_samples(score, 96, seed=0)
    assert estimate[5, 7] == pytest.approx(
        1 - np.mean([score.at(0, n) for n in range(BASELINE_COUNT)]), abs=0.08
    )
    assert np.count_nonzero(estimate) == 1


@pytest.mark.parametrize("setting", ["default", "paper"])
def test_a_seed_fixes_the_map(b_scan, result, setting):
    first, again, other = (
        ohx.explain(b_scan, result, seed=s, setting=setting, samples=2).on_grid for s in (1, 1, 2)
    )
    assert np.array_equal(first, again) and not np.array_equal(first, other)


def test_previews_approach_the_final_map(why, b_scan, result):
    previews = []
    ohx.explain(b_scan, result, preview=previews.append)
    errors = [np.linalg.norm(one.on_grid - why.on_grid) for one in previews]
    assert len(errors) == 2 and errors[0] > errors[1] > 0


def test_gt_mode_explains_the_reference_even_one_pixel(hole):
    result, reference = ohx.segment(hole.scan), np.zeros_like(hole.labels)
    assert ohx.explain(hole.scan, result, samples=1).slice_index == 2
    reference[4, 150, 100] = 3
    why = ohx.explain(hole.scan, result, "cyst", reference=reference, samples=3)
    assert (why.slice_index, why.lesion.mode) == (4, "gt")
    assert 1 <= why.metrics().lp <= 2 and why.regime == NARROW


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"target": "retina"}, "no target"),
        ({"slice_index": 3}, "no hole to explain on slice 3"),
        ({"setting": "quick"}, "no setting"),
        ({"at": (400, 5)}, "outside the B-scan"),
        ({"at": (-1, 5)}, "outside the B-scan"),
        ({"at": (1, 2, 3)}, "row, column"),
        ({"at": (np.nan, 2)}, "row, column"),
        ({"at": (9, 9), "slice_index": 1}, "slice_index from 0 to 0"),
        ({"at": (9, 9), "target": "drusen"}, "no tissue 'drusen'"),
        ({"reference": np.ones((30, 30), int)}, "shape"),
    ],
)
def test_bad_requests_name_their_cause(b_scan, result, options, cause):
    with pytest.raises(ohx.OhxError, match=cause):
        ohx.explain(b_scan, result, **options)


def test_unet48_explains_with_its_own_regimes(b_scan, result):
    why = ohx.explain(b_scan, replace(result, model=find_model("unet48")), samples=1)
    assert why.attribution.any() and "borrowed" not in why.regime_note


@pytest.mark.parametrize("mode", ["pred", "gt"])
@pytest.mark.parametrize("target", ["hole", "cyst"])
@pytest.mark.parametrize(("model", "lesions"), [("fast", 100), ("unet48", 30)])
def test_the_shipped_regimes_belong_to_the_shipped_weights(model, lesions, target, mode):
    reference = load_norms(find_model(model), target, mode)
    assert not reference.borrowed and len(reference.regimes.points) >= lesions


def test_a_fit_for_other_weights_is_not_used(tmp_path):
    fast = find_model("fast")
    copy = find_model(shutil.copy(find_model("unet48").path, tmp_path / "copy.safetensors"))
    regimes_path(copy).write_text(
        json.dumps(json.loads(regimes_path(fast).read_text()) | {"model_sha256": "0"})
    )
    assert load_norms(copy, "hole", "pred").borrowed


def test_one_cyst_is_explained_apart_from_the_others(b_scan, result):
    cysts = np.argwhere(np.squeeze(result.labels) == 3)
    for pixel, is_left in ((cysts[:, 1].argmin(), True), (cysts[:, 1].argmax(), False)):
        why = ohx.explain(b_scan, result, "cyst", at=cysts[pixel], samples=8)
        assert 0 < why.lesion.mask.sum() < len(cysts) and not why.lesion.is_spot
        left, right = (np.abs(half).sum() for half in np.hsplit(why.attribution, 2))
        assert (left > 2 * right) if is_left else (right > 2 * left)
        assert (why.regime, why.flags, why.usual_shares) == ("", (), {})


def test_a_spot_is_explained_by_its_odds_against_the_tissue_that_won(b_scan, result):
    column = 60
    row = int(np.flatnonzero(np.squeeze(result.labels)[:, column] == 1).mean())
    why_not = ohx.explain(b_scan, result, "cyst", at=(row, column))
    score = why_not.lesion.score()
    assert why_not.lesion.title == "Why is this spot retina, and not cyst?"
    assert score.rival == 1 and score.at(1) < -2
    change = score.at(1) - np.mean([score.at(0, number) for number in range(BASELINE_COUNT)])
    assert why_not.attribution.sum() == pytest.approx(change, abs=1)
    strongest = np.unravel_index(np.abs(why_not.attribution).argmax(), b_scan.shape)
    assert np.hypot(*np.subtract(strongest, (row, column))) < 40
    assert why_not.summary.startswith("Evidence against cyst: ")


def test_explanations_of_the_first_fast_keep_its_regimes():
    first = "24666855fe285e0a227384ed2b7e00949033cfe0b29e90a5bb0187d17e6f1034"
    norms = load_norms(replace(find_model("fast"), sha256=first), "hole", "pred")
    assert not norms.borrowed and norms.regimes.mean[5] == 3806.05
