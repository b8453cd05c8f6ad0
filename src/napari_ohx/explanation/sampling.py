"""Two estimators of the same GradientSHAP expectation. Each yields its map as it goes."""

from collections.abc import Iterator
from functools import cache, partial

import numpy as np
import torch

from napari_ohx.explanation.path import BASELINE_COUNT, LesionScore, baseline
from napari_ohx.segmentation.threads import map_side_by_side

# Our networks switch a lesion on between 0.08 and 0.25 of the way from noise to the scan.
_PROBES = (0, 0.07, 0.1, 0.13, 0.17, 0.23, 0.35, 0.6, 1)
_SPREAD_SHARE = 0.25  # of the samples go all along the path, wherever the score rises
_SHARP_RISE = 0.45  # of the whole, between two probes
_MOST_SHIFT = 1.25
_AT_ONCE = 2


def focused_samples(
    score: LesionScore, samples: int, seed: int
) -> Iterator[tuple[int, np.ndarray]]:
    """Sample the path mostly where the score rises, with weights that keep the mean unbiased.

    Nearly all of the gradient lies on a short stretch, which uniform sampling mostly misses.
    """
    rng = np.random.default_rng(seed)
    probed = np.array(score.along(_PROBES))
    odds = _odds_of_stretches(probed)
    cumulative = np.concatenate([[0], np.cumsum(odds)])
    quantiles = (np.arange(samples) + rng.random()) / samples  # one in each of equal strata
    stretches = np.minimum(np.searchsorted(cumulative, quantiles, "right"), len(odds)) - 1
    numbers = rng.permutation(BASELINE_COUNT)
    edges_for = cache(partial(_edges_for, score, probed=probed))

    def attribute(strata: np.ndarray) -> tuple[int, np.ndarray]:
        number = int(numbers[strata[0] % BASELINE_COUNT])
        edges = edges_for(number)
        positions = np.interp(quantiles[strata], cumulative, edges)
        weights = (np.diff(edges) / odds)[stretches[strata]]
        gradient = score.gradient(number, positions.tolist(), weights.tolist())
        step = score.scan - baseline(number).to(score.device)
        return len(strata), step.mul_(gradient).sum(dim=0).cpu().numpy()

    groups = _groups_of_strata(samples)
    total = np.zeros(score.scan.shape[1:], np.float32)
    done = 0
    for count, part in map_side_by_side(
        attribute, groups, score.predictor.workers_for(len(groups))
    ):
        done += count
        total += part
        yield done, total / done


def _groups_of_strata(samples: int) -> list[np.ndarray]:
    """Each baseline takes every sixteenth stratum. The middle ones make the best first maps."""
    groups = []
    firsts = np.arange(min(samples, BASELINE_COUNT))
    for first in sorted(firsts, key=lambda first: abs(first - firsts.mean())):
        strata = np.arange(first, samples, BASELINE_COUNT)
        groups += np.split(strata, range(_AT_ONCE, len(strata), _AT_ONCE))
    return groups


def _odds_of_stretches(probed: np.ndarray) -> np.ndarray:
    """Return the share of the samples that each stretch between two probes gets."""
    rises = np.abs(np.diff(probed))
    # Each baseline switches on at a slightly different place, so the next stretches get a share.
    rises = np.convolve(rises, [0.05, 0.9, 0.05], "same") + 1e-9
    # Away from the rise, gradients fall off about as 1 / position.
    spread = np.diff(np.log(np.maximum(_PROBES, 0.8 * _PROBES[1])))
    return (1 - _SPREAD_SHARE) * rises / rises.sum() + _SPREAD_SHARE * spread / spread.sum()


def _edges_for(score: LesionScore, number: int, probed: np.ndarray) -> np.ndarray:
    """Return the ends of the stretches, on the path from one baseline.

    A hole switches on so sharply that samples placed for one baseline miss it for the next. One
    more probe then shows how much earlier or later this baseline is.
    """
    edges = np.array(_PROBES, float)
    rises = np.diff(probed)
    if rises.max() <= _SHARP_RISE * np.abs(rises).sum():
        return edges
    rising = np.maximum.accumulate(probed)
    halfway = float(np.interp((rising[0] + rising[-1]) / 2, rising, edges))
    equivalent = float(np.interp(score.at(halfway, number), rising, edges))
    shift = np.clip(equivalent / halfway, 1 / _MOST_SHIFT, _MOST_SHIFT)
    edges[:-1] /= shift
    return edges


def captum_samples(score: LesionScore, samples: int, seed: int) -> Iterator[tuple[int, np.ndarray]]:
    """Run the paper's method, captum's GradientShap, a sample at a time to keep memory flat."""
    from captum.attr import GradientShap

    method = GradientShap(score)
    total = torch.zeros_like(score.scan[0])
    baselines = torch.stack([baseline(number) for number in range(BASELINE_COUNT)]).to(score.device)
    for done in range(1, samples + 1):
        # captum draws from the global generators, which are put back as they were.
        state = np.random.get_state()  # noqa: NPY002
        np.random.seed([seed, done])  # noqa: NPY002
        try:
            with torch.random.fork_rng(devices=[]):
                sample = method.attribute(score.scan[None], baselines, n_samples=1)
            total += sample[0].sum(dim=0).detach()
        finally:
            np.random.set_state(state)  # noqa: NPY002
        yield done, (total / done).cpu().numpy()
