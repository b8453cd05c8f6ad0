"""Checking what a caller gives `measure`. A mistake here would give a wrong number silently."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any, get_args

import numpy as np
from numpy.typing import ArrayLike

from napari_ohx.errors import OhxError
from napari_ohx.measurement.caliper_names import CENTRE, caliper_name
from napari_ohx.measurement.calipers import Caliper
from napari_ohx.scans.scan import MIN_SIDE, as_stack
from napari_ohx.scans.tissue import CHOROID, IN_RETINA, check_labels, mask_of
from napari_ohx.written_numbers import read_number

_AXES = "Labels are (slice, depth, width) or (depth, width), with the vitreous at the top."
_LEAST_EVIDENCE_PX = 16


def upright_labels(labels: ArrayLike) -> np.ndarray:
    """Return labels as `(slice, depth, width)`, refusing any whose axes are plainly otherwise."""
    array = np.asarray(labels)
    if array.ndim in (3, 4) and array.shape[-1] == 1:  # a channel, as networks often give
        array = array[..., 0]
    stack = as_stack(check_labels(array))
    count, _, width = stack.shape
    if count > width and (width < MIN_SIDE or count > 2 * width):
        raise OhxError(f"The slices seem to be on the last axis of {stack.shape}. {_AXES}")
    if turn := _how_turned(stack[count // 2, ::2, ::2].copy()):
        raise OhxError(f"These labels seem to be {turn}. {_AXES}")
    return stack


def _how_turned(labels: np.ndarray) -> str | None:
    """An upright retina runs from side to side, and has its choroid under it."""
    if min(labels.shape) < _LEAST_EVIDENCE_PX:
        return None
    retina = mask_of(labels, IN_RETINA)
    choroid = labels == CHOROID
    downward = _steps_into(retina, choroid)
    sideways = abs(_steps_into(retina.T, choroid.T))
    spans_width = retina[:, 0].any() and retina[:, -1].any()
    spans_depth = retina[0].any() and retina[-1].any()
    if not spans_width:
        is_choroid_beside = sideways > max(abs(downward), _LEAST_EVIDENCE_PX)
        if is_choroid_beside or (spans_depth and not choroid.any()):
            return "on their side"
    if -downward > _LEAST_EVIDENCE_PX:
        return "upside down"
    return None


def _steps_into(retina: np.ndarray, choroid: np.ndarray) -> int:
    """Count the steps from retina to choroid along the first axis, less those the other way."""
    forward = np.count_nonzero(retina[:-1] & choroid[1:])
    return int(forward - np.count_nonzero(choroid[:-1] & retina[1:]))


def check_choice(name: str, value: object, choices: Any) -> None:
    """Refuse a value that is neither None nor one of a `Literal`'s."""
    if value is not None and value not in get_args(choices):
        listed = " or ".join(repr(choice) for choice in get_args(choices))
        raise OhxError(f"`{name}` is {listed}, not {value!r}.")


def check_key_slice(key_slice: object) -> None:
    if key_slice is not None and not isinstance(key_slice, Integral):
        raise OhxError(f"`key_slice` is a whole number, not {key_slice!r}.")


def hand_set(
    calipers: Mapping[str, ArrayLike], centre: ArrayLike | None, shape: tuple[int, ...]
) -> dict[int, dict[str, Caliper]]:
    """Return a caller's calipers and centre, by slice and name."""
    by_slice: dict[int, dict[str, Caliper]] = {}
    for title, ends in calipers.items():
        points = _as_points(ends, (2, 3), shape, f"The caliper '{title}' needs two points")
        start, end = points.tolist()
        if start[0] != end[0]:
            raise OhxError(f"The ends of the caliper '{title}' are on different slices.")
        line = Caliper((start[1], start[2]), (end[1], end[2]))
        by_slice.setdefault(round(start[0]), {})[caliper_name(title)] = line
    if centre is not None:
        index, row, column = _as_points(centre, (3,), shape, "The centre is one point").tolist()
        by_slice.setdefault(round(index), {})[CENTRE] = Caliper((row, column), (row, column))
    return by_slice


def _as_points(
    given: ArrayLike, wanted: tuple[int, ...], shape: tuple[int, ...], need: str
) -> np.ndarray:
    """Return points as (slice, row, column). A single slice's may leave the first out."""
    problem = OhxError(
        f"{need} inside the labels: (slice, row, column), or (row, column) on a single slice."
    )
    try:
        points = np.array(given, float, ndmin=1)
    except (TypeError, ValueError):
        raise problem from None
    if points.shape[-1] == 2 and shape[0] == 1:
        points = np.insert(points, 0, 0, axis=-1)
    if points.shape != wanted or not ((points >= -0.5) & (points <= np.subtract(shape, 0.5))).all():
        raise problem
    points[..., 0] = np.minimum(points[..., 0].round(), shape[0] - 1)
    return points


def as_number(given: float | str | None) -> float | None:
    """Read a number, with a point or a comma. Nothing gives None, and any other text NaN."""
    if given is None or given == "":
        return None
    number = read_number(str(given), "mm")
    return float("nan") if number is None else number
