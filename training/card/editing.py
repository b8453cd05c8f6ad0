"""How well the editing tools mend labels, with a robot in place of a person."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import ndimage

import napari_ohx as ohx
from napari_ohx.editing.boundaries import Boundary
from napari_ohx.editing.carrying import carry_edits
from napari_ohx.evaluation.scores import dice
from napari_ohx.scans.phantom import Phantom, make_phantom
from napari_ohx.scans.tissue import BACKGROUND, CHOROID, CYST, HOLE, IN_RETINA, RETINA, mask_of
from training.card.intervals import Figure, estimate, proportion
from training.phantoms import random_eye, random_optics
from training.sources import Split, data_folder, read_grey, real_scans

Tool = Callable[[np.ndarray, np.ndarray, list[ohx.Click]], np.ndarray]
"""From a picture, its labels and the clicks so far, to new labels."""

CLICKS = 5
HARM = 0.01
_CORRECTED_EVERY = 5


@dataclass(frozen=True, eq=False)
class Tracing:
    """A scan whose cysts other people traced."""

    eye: str
    image: np.ndarray
    cysts: np.ndarray
    scored: np.ndarray


def cirrus_tracings() -> list[Tracing]:
    folder = data_folder() / "cirrus_cysts"
    tracings = []
    for row in pd.read_csv(folder / "scans.csv", dtype=str).itertuples():
        cysts = read_grey(folder / "cyst_masks" / row.file) > 127
        other = folder / "other_fluid_masks" / row.file
        scored = read_grey(other) <= 127 if other.exists() else np.ones(cysts.shape, bool)
        tracings.append(Tracing(row.group, read_grey(folder / "scans" / row.file), cysts, scored))
    return tracings


def spectralis_tracings(split: Split) -> list[Tracing]:
    tracings = []
    for scan in real_scans(split):
        if scan.source == "kermany" and scan.others_mask:
            cysts = read_grey(scan.others_mask) > 127
            if cysts.any():
                tracings.append(Tracing(scan.eye, scan.image(), cysts, np.ones(cysts.shape, bool)))
    return tracings


def robot_click(labels: np.ndarray, tracing: Tracing) -> ohx.Click | None:
    """Click the pixel deepest inside the wrong area, missed or extra, and name the right tissue."""
    wrong = ((labels == CYST) != tracing.cysts) & tracing.scored
    if not wrong.any():
        return None
    depth = ndimage.distance_transform_edt(wrong)
    row, column = np.unravel_index(depth.argmax(), depth.shape)
    tissue = "cyst" if tracing.cysts[row, column] else "retina"
    return ohx.Click(row=int(row), column=int(column), tissue=tissue)


def cyst_dice(labels: np.ndarray, tracing: Tracing) -> float:
    return dice((labels == CYST) & tracing.scored, tracing.cysts & tracing.scored)


def dice_by_click(tool: Tool, labels: np.ndarray, tracing: Tracing) -> list[float]:
    """Return the cyst Dice at the start, and after each of the robot's clicks."""
    scores = [cyst_dice(labels, tracing)]
    made: list[ohx.Click] = []
    for _ in range(CLICKS):
        if click := robot_click(labels, tracing):
            made.append(click)
            labels = tool(tracing.image, labels, made)
        scores.append(cyst_dice(labels, tracing))
    return scores


def clicks(model: str, split: Split) -> Iterator[Figure]:
    sets = {"Cirrus": cirrus_tracings(), "Spectralis": spectralis_tracings(split)}
    for scanner, tracings in sets.items():
        scores = np.array(
            [dice_by_click(ohx.refine, ohx.segment(t.image, model).labels, t) for t in tracings]
        )
        eyes = [tracing.eye for tracing in tracings]
        for count in (0, 1, 3, CLICKS):
            name = f"{scanner} cyst Dice, clicks: {count}"
            yield estimate(name, np.mean, scores[:, count], eyes=eyes)
        harms = np.diff(scores, axis=1) < -HARM
        yield proportion(f"{scanner} clicks that lower it by over {HARM}", harms)


def boundaries(model: str, split: Split) -> Iterator[Figure]:
    """Push half a normal scan's boundary out of place, and mend it with three true points."""
    folder = data_folder() / "normals"
    paths = sorted(folder.glob("scans/*.png"))
    rng = np.random.default_rng(0)
    errors: dict[Boundary, list[float]] = {"inner": [], "bruch": []}
    for path in paths:
        scan = ohx.read(path)
        labels = ohx.segment(scan, model).labels
        retina = read_grey(folder / "retina_masks" / path.name) > 127
        width = retina.shape[1]
        first = int(rng.integers(width // 20, width // 2 - width // 20))
        span = np.arange(first, first + width // 2 + 1)
        spoilt = labels.copy()
        spoilt[:, span] = np.roll(labels[:, span], int(rng.choice([-15, 15])), axis=0)
        for boundary, found in errors.items():
            true_rows = _edge_rows(retina, boundary)
            points = [(true_rows[column], column) for column in span[[0, len(span) // 2, -1]]]
            mended = ohx.trace_boundary(scan, spoilt, boundary, points)
            rows = _edge_rows(mask_of(mended, IN_RETINA), boundary)
            found.append(np.abs(rows - true_rows)[span].mean())
    people = [path.stem.split("_")[0] for path in paths]
    for title, found in zip(("Inner surface", "Bruch's membrane"), errors.values(), strict=True):
        name = f"{title} from three points"
        yield estimate(f"{name}, mean error (px)", np.mean, found, digits=2, eyes=people)
        yield proportion(f"{name}, scans within 2 px", np.array(found) <= 2)


def _edge_rows(retina: np.ndarray, boundary: Boundary) -> np.ndarray:
    if boundary == "inner":
        return retina.argmax(axis=0)
    return len(retina) - 1 - retina[::-1].argmax(axis=0)


def dense_phantom(seed: int) -> Phantom:
    rng = np.random.default_rng(seed)
    spacing = ohx.Spacing(axial_um=3.9, lateral_um=11.5, slice_um=float(rng.choice([15, 30, 47])))
    eye = random_eye(rng, "hole")
    return make_phantom(eye, random_optics(rng), shape=(21, 496, 320), spacing=spacing, seed=seed)


def _thin_choroid(labels: np.ndarray) -> np.ndarray:
    choroid = labels == CHOROID
    is_lost = choroid & (2 * choroid.cumsum(axis=1) > choroid.sum(axis=1, keepdims=True))
    return np.where(is_lost, BACKGROUND, labels)


def _missed_cysts(labels: np.ndarray) -> np.ndarray:
    is_left = np.arange(labels.shape[2]) < labels.shape[2] // 2
    return np.where((labels == CYST) & is_left, RETINA, labels)


def _missed_hole_base(labels: np.ndarray) -> np.ndarray:
    rows = np.nonzero(labels == HOLE)[1]
    is_low = np.arange(labels.shape[1])[:, None] > np.median(rows)
    return np.where((labels == HOLE) & is_low, RETINA, labels)


SPOILINGS = {
    "half the choroid": (CHOROID, _thin_choroid),
    "the cysts on one side": (CYST, _missed_cysts),
    "the hole's base": (HOLE, _missed_hole_base),
}


def share_won_back(phantom: Phantom, tissue: int, spoilt: np.ndarray) -> float:
    """Correct every fifth slice, carry that, and score the other slices alone."""
    corrected = list(range(0, len(spoilt), _CORRECTED_EVERY))
    labels = spoilt.copy()
    labels[corrected] = phantom.labels[corrected]
    for index, new in carry_edits(phantom.scan, labels, {i: spoilt[i] for i in corrected}).items():
        labels[index] = new
    truth = np.delete(phantom.labels, corrected, axis=0) == tissue
    start, end = (dice(np.delete(x, corrected, axis=0) == tissue, truth) for x in (spoilt, labels))
    return (end - start) / (1 - start) if start < 1 else np.nan


def carrying(model: str, split: Split) -> Iterator[Figure]:
    first = 0 if split == "validation" else 100
    phantoms = [dense_phantom(seed) for seed in range(first, first + 8)]
    starts = {
        name: (tissue, [spoil(phantom.labels) for phantom in phantoms])
        for name, (tissue, spoil) in SPOILINGS.items()
    }
    starts["the model's own cysts"] = CYST, [ohx.segment(p.scan, model).labels for p in phantoms]
    for spoiling, (tissue, all_spoilt) in starts.items():
        pairs = zip(phantoms, all_spoilt, strict=True)
        shares = np.array([share_won_back(phantom, tissue, spoilt) for phantom, spoilt in pairs])
        name = f"Lost Dice won back by carrying, {spoiling}"
        yield estimate(name, np.mean, shares[np.isfinite(shares)], digits=2)
