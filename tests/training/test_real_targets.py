"""The shipped models on real data. These guard the model card's figures against getting worse."""

import pytest

from training.card import real, synthetic
from training.sources import real_scans

pytestmark = pytest.mark.usefixtures("real_data")


def values(check, model="fast"):
    return [figure.value for figure in check(model, "test")]


def test_no_eye_is_in_two_splits():
    eyes = [
        {(scan.source, scan.eye) for scan in real_scans(split)}
        for split in ("train", "validation", "test")
    ]
    assert sum(map(len, eyes)) == len(set.union(*eyes))
    assert sum(source == "chuq" for source, _ in eyes[2]) == 82


def test_agreement_with_the_clinician():
    found, error_um, within_75, _ = values(real.clinician)
    assert found >= 80 / 82 and error_um <= 33 and within_75 >= 0.75


def test_holes_match_other_peoples_masks_and_stay_on_their_slice():
    by_eye, spectralis, other_slices = values(real.hole_masks)
    assert by_eye >= 0.9 and spectralis >= 0.88 and other_slices == 0


def test_holes_are_told_from_other_disease():
    missed, false, _ = values(real.presence)
    assert missed == 0 and false <= 1 / 152
    false_holes, pockets = values(synthetic.closed_holes)
    assert false_holes == 0 and pockets >= 0.9


def test_cysts_match_other_peoples_tracings():
    assert values(real.cysts)[0] >= 0.67
    assert values(real.cirrus_cysts)[0] >= 0.82


@pytest.mark.slow
def test_unet48_matches_other_peoples_masks_and_draws_no_hole_in_closed_phantoms():
    assert values(real.hole_masks, "unet48")[0] >= 0.9
    assert values(real.cysts, "unet48")[0] >= 0.65
    assert values(synthetic.closed_holes, "unet48")[0] <= 0.02


def test_no_anatomy_is_impossible():
    assert values(real.anatomy)[0] == 0


def test_layers_and_normal_eyes():
    retina, false_holes, choroid = values(real.layers)
    assert retina >= 0.98 and false_holes == 0 and choroid >= 0.85


def test_the_cropped_volume_has_one_hole():
    assert values(real.dense_crop)[0] == 1


def test_an_mld_across_bridging_tissue_is_flagged():
    (scan,) = (scan for scan in real_scans("test") if scan.name == "octdl/vid_6299178_1")
    assert "bridges the hole" in " ".join(real.result_of(scan, "fast").review.reasons)
