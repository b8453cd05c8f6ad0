from dataclasses import replace

import numpy as np
import pytest

import napari_ohx as ohx
from napari_ohx.editing.carrying import carry_edits
from napari_ohx.evaluation.scores import dice
from napari_ohx.scans.phantom import Eye, make_phantom
from napari_ohx.scans.tissue import BACKGROUND, CHOROID, CYST, RETINA
from training.card.editing import SPOILINGS, share_won_back


@pytest.fixture(scope="module")
def dense():
    spacing = ohx.Spacing(axial_um=4, lateral_um=12, slice_um=25)
    return make_phantom(Eye(), shape=(6, 400, 256), spacing=spacing, seed=1)


@pytest.mark.parametrize("spoiling", SPOILINGS)
def test_correcting_every_fifth_slice_wins_back_most_of_the_lost_dice(dense, spoiling):
    tissue, spoil = SPOILINGS[spoiling]
    assert share_won_back(dense, tissue, spoil(dense.labels)) > 0.8


def test_carrying_improves_on_the_models_own_cysts(dense):
    assert share_won_back(dense, CYST, ohx.segment(dense.scan).labels) > 0


def without_choroid(dense, corrected):
    spoilt = np.where(dense.labels == CHOROID, BACKGROUND, dense.labels)
    labels = spoilt.copy()
    labels[corrected] = dense.labels[corrected]
    return labels, {index: spoilt[index] for index in corrected}


@pytest.mark.parametrize(
    ("corrected", "options", "expected"),
    [
        ([2], {}, [0, 1, 3, 4]),
        ([2], {"reach": 1}, [1, 3]),
        ([2], {"keep": [3]}, [0, 1]),
        ([0, 5], {"reach": 1}, [1, 4]),
    ],
)
def test_an_edit_goes_as_far_as_asked_and_stops_at_a_settled_slice(
    dense, corrected, options, expected
):
    assert list(carry_edits(dense.scan, *without_choroid(dense, corrected), **options)) == expected


def test_it_follows_an_eye_that_jumps_between_slices(dense):
    data, truth = dense.scan.data.copy(), dense.labels.copy()
    data[3], truth[3] = np.roll(data[3], 25, axis=0), np.roll(truth[3], 25, axis=0)
    moved = replace(dense, scan=ohx.Scan(data), labels=truth)
    carried = carry_edits(moved.scan, *without_choroid(moved, [2]))
    assert dice(carried[3] == CHOROID, truth[3] == CHOROID) > 0.95


def test_only_the_edit_is_carried_and_not_the_rest_of_its_slice(dense):
    labels, before = without_choroid(dense, [2])
    labels[3][labels[3] == CYST] = RETINA
    new = carry_edits(dense.scan, labels, before)[3]
    assert set(np.unique(new[new != labels[3]])) == {CHOROID}


def test_a_false_cyst_is_removed_next_door_and_real_ones_stay(dense):
    spoilt = dense.labels.copy()
    false = np.zeros(spoilt.shape[1:], bool)
    top = (spoilt[2, :, 10] == RETINA).argmax()
    false[top + 15 : top + 30, 5:20] = True
    spoilt[:, false] = CYST
    labels = spoilt.copy()
    labels[2] = dense.labels[2]
    np.testing.assert_array_equal(
        carry_edits(dense.scan, labels, {2: spoilt[2]})[3], dense.labels[3]
    )
