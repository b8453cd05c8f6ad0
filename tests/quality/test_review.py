from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage
from skimage import data

import napari_ohx as ohx
from napari_ohx.measurement.slice_measurements import measure_slice
from napari_ohx.quality.review import review_slice
from napari_ohx.scans.phantom import Dome, Eye, make_phantom


@pytest.mark.parametrize(
    ("picture", "cause"),
    [
        (lambda scan: scan[::-1], "upside down"),
        (np.rot90, "on its side"),
        (np.zeros_like, "blank"),
        (lambda scan: np.random.default_rng(0).random(scan.shape), "no retinal layers"),
        (lambda _: data.retina(), "no retinal layers"),
    ],
)
def test_other_pictures_get_a_message_and_no_measurements(b_scan, picture, cause):
    result = ohx.segment(picture(b_scan))
    assert cause in result.refusal
    assert result.needs_review
    assert not result.labels.any()


def test_clean_scans_are_not_flagged(b_scan, healthy):
    for scan in (b_scan, healthy, ohx.sample_phantom().scan):
        assert ohx.segment(scan).review.reasons == ()


def test_one_bad_slice_is_named_and_the_rest_are_measured(hole):
    volume = hole.scan.data.copy()
    volume[0] = 0
    result = ohx.segment(volume)
    assert result.refusal is None and result.measurements.key_slice == 2
    assert any("blank. (slice 0)" in reason for reason in result.review.reasons)


@pytest.mark.parametrize(
    ("blur_px", "noise", "cause"), [(0, 150, "noisy"), (6, 40, "blurred"), (9, 3, "blurred")]
)
def test_a_spoilt_scan_is_flagged_with_its_cause(b_scan, blur_px, noise, cause):
    spoilt = ndimage.gaussian_filter(b_scan * 1.0, blur_px) + np.random.default_rng(0).normal(
        0, noise, b_scan.shape
    )
    review = ohx.segment(spoilt).review
    assert cause in " ".join(review.reasons)


@pytest.mark.parametrize("shift_px", [10, 16, 24])
def test_frames_averaged_after_the_eye_moved_are_flagged(b_scan, shift_px):
    moved = ndimage.shift(b_scan * 1.0, (shift_px, -shift_px), order=0, mode="nearest")
    result = ohx.segment((b_scan + moved) / 2)
    sharp = ohx.segment(b_scan).evidence[0].surface_softness
    assert result.evidence[0].surface_softness > 1.4 * sharp
    assert result.needs_review


def test_enlarging_a_part_of_a_scan_does_not_soften_its_surface(b_scan):
    whole, part = (ohx.segment(picture).evidence[0] for picture in (b_scan, b_scan[60:-120]))
    assert part.surface_softness == pytest.approx(whole.surface_softness, rel=0.15)


def test_a_hole_at_the_edge_is_flagged(b_scan):
    assert "edge of the scan" in " ".join(ohx.segment(b_scan[:, :236]).review.reasons)


def test_a_roofed_hole_is_flagged():
    roofed = make_phantom(Eye(flap_reach=1.1, flap_lift_um=40, operculum=False))
    assert "Tissue covers the hole" in " ".join(ohx.segment(roofed.scan).review.reasons)


@pytest.mark.parametrize("grey", [0, 20])
def test_a_gap_in_the_retina_is_flagged(b_scan, grey):
    blanked = b_scan.copy()
    blanked[:, 215:300] = grey
    assert "gap in the retina" in " ".join(ohx.segment(blanked).review.reasons)


def test_a_bridged_pocket_is_no_hole_but_is_flagged():
    grazing = ohx.segment(make_phantom(positions_um=[280]).scan)
    assert not grazing.measurements.hole_present
    assert "grazes an open one" in " ".join(grazing.review.reasons)


def test_a_wide_detachment_is_not_flagged():
    eye = Eye(fovea="intact", cysts=0, detachments=(Dome(width_um=3000, height_um=150),))
    assert ohx.segment(make_phantom(eye).scan).review.reasons == ()


@pytest.mark.parametrize(("width_px", "is_flagged"), [(2, True), (12, False)])
def test_an_mld_of_a_few_pixels_is_flagged(b_scan, width_px, is_flagged):
    result = ohx.segment(b_scan)
    labels = np.zeros((300, 500), np.uint8)
    labels[100:186] = 1
    labels[100:180, 250 : 250 + width_px] = 2
    review = review_slice(labels, measure_slice(labels, None), result.evidence[0], result.model)
    assert ("a few pixels" in " ".join(review.reasons)) == is_flagged


def test_an_eye_with_no_hole_hears_nothing_of_its_walls(healthy):
    result = ohx.segment(healthy)
    unsure = replace(result.evidence[0], width_uncertainty=0.5, waist_pinch=0.5)
    review = review_slice(result.labels, result.sizes[0], unsure, result.model)
    assert review.reasons
    assert "The hole" not in " ".join(review.reasons)
