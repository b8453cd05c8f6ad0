"""Two measurements of the same things: above all, ours against the clinic's own."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from napari_ohx.acuity.inputs import is_unknown
from napari_ohx.errors import OhxError
from napari_ohx.evaluation.agreement import agreement, icc_interval
from napari_ohx.evaluation.summary.columns import as_micrometres, as_number
from napari_ohx.evaluation.summary.intervals import mean_interval
from napari_ohx.study.visits import Eye, Visit

FEWEST_PAIRS = 3


@dataclass(frozen=True, eq=False)
class Comparison:
    title: str
    unit: str
    pairs: np.ndarray
    """One row for each eye or scan. Differences are the second column less the first."""
    note: str = ""

    def statistics(self) -> dict[str, object]:
        differences = self.pairs[:, 1] - self.pairs[:, 0]
        row: dict[str, object] = {"comparison": self.title, **agreement(self.pairs)}
        row["bias_ci_low"], row["bias_ci_high"] = mean_interval(differences)
        row["icc_ci_low"], row["icc_ci_high"] = icc_interval(self.pairs)
        row["median_absolute_difference"] = float(np.median(np.abs(differences)))
        return row


def against_clinic(
    first_visits: Mapping[Eye, Visit], column: str, quantity: str, unit: str
) -> Comparison:
    """Pair the clinic's value with ours, on the first visit's scan with the largest MLD."""
    pairs = []
    only_theirs = 0
    unreadable = 0
    read = as_micrometres if unit == "µm" else as_number
    for visit in first_visits.values():
        scan = visit.key_scan
        cell = scan.cells.get(column) or visit.clinic.get(column, "")
        theirs = read(cell, column)
        ours = scan.number(quantity)
        if theirs is not None and ours is not None:
            pairs.append((theirs, ours))
        elif theirs is not None:
            only_theirs += 1
        elif not is_unknown(cell):
            unreadable += 1
    name = column.removeprefix("table_")
    notes = []
    if only_theirs:
        notes.append(
            f"{only_theirs} eye(s) have the clinic's value but none of ours, and are left out."
        )
    if unreadable:
        wanted = "length in µm, nor one marked as mm" if unit == "µm" else "number"
        notes.append(f"{unreadable} eye(s) are left out, since their {name} is no {wanted}.")
    note = " ".join(notes)
    if len(pairs) < FEWEST_PAIRS:
        raise OhxError(
            f"Only {len(pairs)} eye(s) have both {quantity} and a number in {name} at their first "
            f"visit: agreement needs {FEWEST_PAIRS}. {note}".strip()
        )
    return Comparison(
        f"{quantity.removesuffix('_um')} less the clinic's {name}", unit, np.array(pairs), note
    )
