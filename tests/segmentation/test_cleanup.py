import numpy as np
import pytest

from napari_ohx.segmentation.cleanup import clean_lesions, drop_unsupported_holes
from napari_ohx.segmentation.paper_cleanup import clean_as_in_paper


def retina(hole_width=0):
    labels = np.zeros((300, 300), np.uint8)
    labels[100:186], labels[186:230] = 1, 4
    labels[100:180, 150 : 150 + hole_width] = 2
    return labels


def cleaned(labels, class_count=6):
    labels = labels.copy()
    clean_lesions(labels, class_count)
    return labels


@pytest.mark.parametrize("width", [0, 1, 40])
def test_sound_labels_are_untouched_however_narrow_the_hole(width):
    np.testing.assert_array_equal(cleaned(retina(width)), retina(width))


def test_specks_debris_and_dark_borders_go():
    labels = retina(40)
    labels[100:180, :4] = 2
    labels[140, 30] = 3
    labels[178:180, 90:92] = 5
    labels[170:172, 60:62] = 2
    labels[130:134, 168:172] = 1
    np.testing.assert_array_equal(cleaned(labels)[:, 4:], retina(40)[:, 4:])
    assert not (cleaned(labels)[:, :4] == 2).any()


def test_a_hole_broken_at_its_waist_is_joined():
    labels = retina(10)
    labels[138:143] = 1
    np.testing.assert_array_equal(cleaned(labels), retina(10))


@pytest.mark.parametrize("class_count", [5, 6])
@pytest.mark.parametrize("rows", [np.s_[100:135], np.s_[155:180]], ids=["lamellar", "outer gap"])
def test_partial_defects_are_no_holes(rows, class_count):
    labels = retina()
    labels[rows, 130:170] = 2
    found = np.unique(cleaned(labels, class_count))
    assert 2 not in found and found.max() < class_count


def test_a_gap_under_a_thick_bridge_is_fluid():
    labels = retina()
    labels[155:180, 130:170] = 2
    np.testing.assert_array_equal(cleaned(labels) == 5, labels == 2)


def test_fluid_that_opens_into_a_hole_is_part_of_it_however_large():
    labels = retina(10)
    labels[160:180, 40:150] = 5
    labels[170:180, 200:240] = 5
    tidy = cleaned(labels)
    assert (tidy[160:180, 40:150] == 2).all() and (tidy[170:180, 200:240] == 5).all()


@pytest.mark.parametrize(
    ("sureness", "close", "kept"), [(0.95, {0, 1}, True), (0.6, {0}, True), (0.6, {0, 1}, False)]
)
def test_only_close_neighbours_remove_only_an_unsure_hole(sureness, close, kept):
    volume = np.array([retina(), retina(20), retina()])
    drop_unsupported_holes(volume, {1: sureness}, close)
    assert (volume == 2).any() == kept


def test_the_papers_vote_erases_a_lone_hole_and_fills_a_lone_gap():
    volume = np.array([retina(width) for width in (0, 0, 20, 0, 0, 20, 20, 0, 20, 20)])
    clean_as_in_paper(volume)
    assert (volume == 2).sum(axis=(1, 2)).tolist() == [0] * 5 + [1600] * 5
    np.testing.assert_array_equal(volume[2], retina())


@pytest.mark.parametrize(("sureness", "kept"), [(0.95, True), (0.8, False)])
def test_a_model_without_fluid_keeps_only_a_sure_gap_among_large_cysts(sureness, kept):
    labels = retina()
    labels[155:180, 130:170], labels[115:150, 60:120] = 2, 3
    clean_lesions(labels, 5, sureness)
    assert (labels == 2).any() == kept


def test_a_wide_hole_marked_only_along_its_walls_is_filled():
    labels = retina(100)
    labels[100:180, 170:230] = 0
    np.testing.assert_array_equal(cleaned(labels, 5), retina(100))


def test_fluid_that_rests_on_a_cyst_is_part_of_it_and_fluid_under_a_cyst_stays():
    labels = retina()
    labels[120:160, 60:90] = 3
    labels[160:180, 50:100] = 5
    expected = labels.copy()
    labels[120:128, 65:85] = 5
    np.testing.assert_array_equal(cleaned(labels), expected)
