import numpy as np
import pytest
import torch
from scipy import ndimage
from torch.nn.functional import avg_pool2d, one_hot

from napari_ohx.segmentation.anatomy import _keep_tallest_gap, layered_labels
from napari_ohx.segmentation.scores import SliceScores
from napari_ohx.segmentation.surfaces import smooth_curve
from training.card.anatomy import impossibilities


def eye():
    labels = np.zeros((512, 512), np.uint8)
    labels[200:280] = 1
    labels[280:340] = 4
    labels[200:272, 230:270] = 2
    labels[220:240, 180:200] = 3
    labels[260:272, 380:440] = 5
    return labels


def logits_of(labels):
    return 12 * one_hot(torch.from_numpy(labels).long(), 6).permute(2, 0, 1).float()


def layered(logits, shape=(512, 512)):
    coarse = avg_pool2d(logits.softmax(dim=0), 4).log()
    return layered_labels(SliceScores(coarse, logits[:, 96:400].clone(), 96), shape, 1)


def test_possible_anatomy_is_left_as_it_is():
    np.testing.assert_array_equal(layered(logits_of(eye())), eye())


@pytest.mark.parametrize(
    ("where", "tissue"),
    [
        (np.s_[150:185, 225:275], 1),
        (np.s_[300:312, 100:108], 1),
        (np.s_[370:390, 50:150], 1),
        (np.s_[280:284, 100:130], 0),
        (np.s_[230:250, 60:90], 0),
        (np.s_[230:250, 60:90], 4),
    ],
    ids=["operculum", "in the choroid", "in the sclera", "gap", "hollow", "choroid in the retina"],
)
def test_an_impossible_patch_is_mended(where, tissue):
    spoilt = eye()
    spoilt[where] = tissue
    labels = layered(logits_of(spoilt))
    np.testing.assert_array_equal(labels[:330], eye()[:330])
    assert impossibilities(labels) == []


def test_a_third_run_is_joined_on_and_a_gap_in_a_hole_is_not_filled_with_retina():
    column = np.array([0, 1, 0, 1, 0, 0, 0, 2, 0, 0, 2, 1], np.uint8)
    _keep_tallest_gap(column)
    assert column.tolist() == [0, 1, 1, 1, 0, 0, 0, 2, 2, 2, 2, 1]


def test_a_lifted_flap_stays():
    labels = eye()
    labels[180:200, 220:230] = 1
    labels[180:188, 220:260] = 1
    np.testing.assert_array_equal(layered(logits_of(labels)), labels)


@pytest.mark.parametrize(("columns", "kept"), [(np.s_[300:340], 512), (np.s_[300:512], 300)])
def test_the_choroid_crosses_a_short_shadow_and_ends_at_a_long_one(columns, kept):
    logits = logits_of(eye())
    logits[:, 300:400, columns] = 0
    logits[[0, 4], 300:400, columns] = 12
    assert (layered(logits) == 4).any(axis=0).sum() == kept


def test_a_bowl_that_dips_out_of_the_picture_keeps_one_choroid():
    bruch = 530 - ((np.arange(512) - 200) / 25) ** 2
    under = np.arange(512)[:, None] - bruch
    logits = logits_of(np.select([under > 50, under > 0, under > -80], [0, 4, 1]))
    scores = SliceScores(avg_pool2d(logits, 4), logits, 0)
    labels = layered_labels(scores, (300, 512), 1)
    assert (labels == 4).any() and impossibilities(labels) == []


@pytest.mark.parametrize("seed", range(24))
def test_no_scores_at_all_give_impossible_anatomy(seed):
    rng = np.random.default_rng(seed)
    clouds = ndimage.zoom(rng.standard_normal((6, 32, 32)), (1, 16, 16), order=1)
    logits = torch.from_numpy(clouds).float() * rng.uniform(3, 14)
    logits += logits_of(eye()) * (seed % 4 > 0)
    shape = tuple(rng.integers(64, 700, 2))
    assert impossibilities(logits.argmax(dim=0).numpy())
    assert impossibilities(layered(logits, shape)) == []


def test_the_smoother_keeps_a_slope_and_ignores_an_outlier():
    line = np.linspace(100, 180, 128)
    values = line.copy()
    values[60] += 40
    np.testing.assert_allclose(smooth_curve(values, np.ones(128), 2), line, atol=0.3)
