"""What is usual in a model's explanations, and the file beside the model that holds it."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from napari_ohx.errors import OhxError
from napari_ohx.explanation.metrics import Metrics
from napari_ohx.explanation.regimes import FEWEST_FOR_A_FIT, REGIME_TAU, Regimes, features_of
from napari_ohx.explanation.size_trends import USUAL_PERCENTILES, SizeTrend, oddest
from napari_ohx.explanation.zones import ZONES
from napari_ohx.files import atomic_write
from napari_ohx.segmentation.model_file import WEIGHTS, ModelFile, find_model

RANGE_TAUS = (0.01, 0.02, 0.03, 0.05, 0.075, 0.1, 0.15, 0.2, 0.25, 0.3)
_AT_REGIME_TAU = RANGE_TAUS.index(REGIME_TAU)
_FOLLOW_SIZE = ("apil", "aril", "dice", "com_dist", "ncom", "pam", "fc")
_PROPORTIONS = ("apil", "aril", "dice", *ZONES)
# Fewer than the 15% that we allow, since new lesions stray further than those that were fitted.
_FLAGGED_PERCENT = 5
# Explanations that were saved with version 0.1's `fast` keep the regimes that they had.
_FIRST_FAST = WEIGHTS / "fast-0.1.regimes.json"

Range = tuple[float, float]


@dataclass(frozen=True)
class ReferenceLesion:
    """All that a fit takes from one explanation.

    Attributes
    ----------
    sweep : list of Metrics
        At each of `RANGE_TAUS`.
    shares : dict
        Of the evidence, by zone.
    """

    sweep: list[Metrics]
    shares: dict[str, float]

    @property
    def metrics(self) -> Metrics:
        return self.sweep[_AT_REGIME_TAU]


@dataclass(frozen=True)
class Norms:
    """What is usual in a model's explanations, for one class and mode.

    Attributes
    ----------
    regimes : Regimes
        The clusters.
    ranges : dict
        Each metric's 10th and 90th percentiles over all sizes, at each of `RANGE_TAUS`.
    metric_trends : dict
        How each metric follows size, at each of `RANGE_TAUS`. A file of version 0.1 has none.
    share_trends : dict
        How each zone's share of the evidence follows size. Nor has it these.
    flag_limit : float or None
        The deviation from those trends at which a lesion is flagged.
    borrowed : bool
        True for those of `fast`, when they stand in for another model's.
    """

    regimes: Regimes
    ranges: dict[str, list[list[float]]]
    metric_trends: dict[str, list[SizeTrend]] = field(default_factory=dict)
    share_trends: dict[str, SizeTrend] = field(default_factory=dict)
    flag_limit: float | None = None
    borrowed: bool = False

    @classmethod
    def fit(cls, lesions: Sequence[ReferenceLesion]) -> "Norms":
        areas = [lesion.metrics.lp for lesion in lesions]
        ranges = {}
        metric_trends = {}
        for name in (metric.name for metric in fields(Metrics)):
            values = [[getattr(metrics, name) for metrics in lesion.sweep] for lesion in lesions]
            ranges[name] = np.percentile(values, USUAL_PERCENTILES, axis=0).round(5).tolist()
            if name in _FOLLOW_SIZE:
                by_tau = np.transpose(values)
                metric_trends[name] = [SizeTrend.fit(areas, at_tau) for at_tau in by_tau]
        share_trends = _fit_shares([lesion for lesion in lesions if lesion.shares])
        trends = _flag_trends(metric_trends, share_trends)
        deviations = [_oddest(trends, lesion.metrics, lesion.shares)[1] for lesion in lesions]
        return cls(
            regimes=Regimes.fit(np.array([features_of(lesion.metrics) for lesion in lesions])),
            ranges=ranges,
            metric_trends=metric_trends,
            share_trends=share_trends,
            flag_limit=float(np.percentile(np.abs(deviations), 100 - _FLAGGED_PERCENT)),
        )

    def usual_range(self, name: str, tau: float, area: float | None = None) -> Range:
        """Return a metric's 10th and 90th percentiles at any τ, among lesions of this area."""
        if name == "leak":
            low, high = self.usual_range("apil", tau, area)
            return 1 - high, 1 - low
        if name == "fp":
            low, high = self.usual_range("ncom", tau, area)
            return -high, -low
        if area is None or name not in self.metric_trends:
            lows, highs = self.ranges[name]
        else:
            bands = [_usual(name, trend, area) for trend in self.metric_trends[name]]
            lows, highs = np.transpose(bands)
        return float(np.interp(tau, RANGE_TAUS, lows)), float(np.interp(tau, RANGE_TAUS, highs))

    def usual_shares(self, area: float) -> dict[str, Range]:
        """Return the same for each zone's share of the evidence."""
        return {zone: _usual(zone, trend, area) for zone, trend in self.share_trends.items()}

    @property
    def can_flag(self) -> bool:
        """Another model's norms cannot: each model looks in its own way."""
        return not self.borrowed and self.flag_limit is not None

    def oddest(self, metrics: Metrics, shares: Mapping[str, float]) -> tuple[str, float] | None:
        """Return the measure that is furthest from typical for the size, and its deviation."""
        if not self.can_flag:
            return None
        return _oddest(_flag_trends(self.metric_trends, self.share_trends), metrics, shares)

    def oddity(self, metrics: Metrics, shares: Mapping[str, float]) -> tuple[str, float] | None:
        """Return the same, but only if it is far enough for a flag."""
        found = self.oddest(metrics, shares)
        if found and self.flag_limit is not None and abs(found[1]) > self.flag_limit:
            return found
        return None


def _usual(name: str, trend: SizeTrend, area: float) -> Range:
    low, high = trend.usual_range(area)
    if name in _PROPORTIONS:
        return min(low, 1), min(high, 1)
    return low, high


def _fit_shares(lesions: Sequence[ReferenceLesion]) -> dict[str, SizeTrend]:
    if len(lesions) < FEWEST_FOR_A_FIT:
        return {}
    areas = [lesion.metrics.lp for lesion in lesions]
    return {
        zone: SizeTrend.fit(areas, [lesion.shares[zone] for lesion in lesions]) for zone in ZONES
    }


def _flag_trends(
    metric_trends: Mapping[str, list[SizeTrend]], share_trends: Mapping[str, SizeTrend]
) -> dict[str, SizeTrend]:
    at_regime_tau = {name: trends[_AT_REGIME_TAU] for name, trends in metric_trends.items()}
    return {**at_regime_tau, **share_trends}


def _oddest(
    trends: Mapping[str, SizeTrend], metrics: Metrics, shares: Mapping[str, float]
) -> tuple[str, float]:
    values = {"aril": metrics.aril}
    # Only an excess counts. Evidence cannot be too well centred, and a cropped scan leaves a zone
    # with less of it through no fault of the model's.
    for name, value in {"ncom": metrics.ncom, **shares}.items():
        if name in trends and trends[name].deviation(metrics.lp, value) > 0:
            values[name] = value
    return oddest(trends, metrics.lp, values)


def regimes_path(model: ModelFile) -> Path:
    """Return the file beside a model that holds its norms."""
    return model.path.with_suffix(".regimes.json")


def save_norms(model: ModelFile, norms: dict[tuple[str, str], Norms]) -> None:
    """Store a model's norms, given by (target, mode)."""
    fits = {f"{target} {mode}": asdict(fit) for (target, mode), fit in norms.items()}
    with atomic_write(regimes_path(model)) as draft:
        draft.write_text(json.dumps({"model_sha256": model.sha256, "fits": fits}) + "\n")
    load_norms.cache_clear()


@lru_cache(maxsize=16)
def load_norms(model: ModelFile, target: str, mode: str) -> Norms:
    """Return the model's own norms, or else those of `fast`."""
    key = f"{target} {mode}"
    try:
        fits = _own_fits(model)
        if key in fits:
            return _as_norms(fits[key], borrowed=False)
        fits = json.loads(regimes_path(find_model("fast")).read_bytes())["fits"]
        return _as_norms(fits[key], borrowed=True)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        name = regimes_path(model).name
        raise OhxError(f"{name} is damaged: delete it, or fit the regimes again.") from error


def _own_fits(model: ModelFile) -> dict[str, dict]:
    """Read the file beside a model. One that was fitted to other weights is not its own."""
    for path in (regimes_path(model), _FIRST_FAST):
        if path.exists():
            saved = json.loads(path.read_bytes())
            if saved["model_sha256"] == model.sha256:
                return saved["fits"]
    return {}


def _as_norms(fit: dict[str, Any], borrowed: bool) -> Norms:
    return Norms(
        regimes=Regimes(**fit["regimes"]),
        ranges=fit["ranges"],
        metric_trends={
            name: [SizeTrend(**trend) for trend in trends]
            for name, trends in fit.get("metric_trends", {}).items()
        },
        share_trends={
            zone: SizeTrend(**trend) for zone, trend in fit.get("share_trends", {}).items()
        },
        flag_limit=fit.get("flag_limit"),
        borrowed=borrowed,
    )
