"""Testing a trained CBR-Tiny on the paper's patients.

python -m training.acuity.cnn_scores tests the shipped one.
"""

import numpy as np
import pandas as pd

from napari_ohx.acuity.logistic import FROM_SCAN
from napari_ohx.acuity.scan_network import CbrTiny, read_scan, trained_network
from napari_ohx.acuity.validation import auroc
from napari_ohx.terminal import exit_on_user_error
from training.acuity.records import RIM_UM, hole_and_rim, read_records, segmented_scans

_RESAMPLES = 2000


def read_cohort(network: CbrTiny, cohort: pd.DataFrame) -> pd.DataFrame:
    """Add each patient's chance, and how much of the Grad-CAM and of the scan is at the hole."""
    rows = []
    for scan, labels, _ in segmented_scans():
        if int(scan.eye) not in cohort.index:
            continue
        chance, heat = read_scan(network, scan.image())
        region = hole_and_rim(labels)
        rows.append(
            {
                "patient": int(scan.eye),
                FROM_SCAN: chance,
                "heat_share": heat[region].sum() / (heat.sum() or 1),
                "area_share": region.mean(),
                "peaks_inside": float(region.flat[heat.argmax()]),
            }
        )
    return cohort.join(pd.DataFrame(rows).groupby("patient").mean())


def describe_test(patients: pd.DataFrame) -> str:
    """Return the AUROC with its 95% interval, and where Grad-CAM points."""
    gained = patients.gained.to_numpy()
    chances = patients[FROM_SCAN].to_numpy()
    draws = np.random.default_rng(0).integers(len(gained), size=(_RESAMPLES, len(gained)))
    low, high = np.quantile([auroc(gained[draw], chances[draw]) for draw in draws], [0.025, 0.975])
    return (
        f"AUROC on {len(patients)} patients: {100 * auroc(gained, chances):.1f} "
        f"({100 * low:.1f} to {100 * high:.1f})\n"
        f"The hole and {RIM_UM} µm around it hold {patients.heat_share.mean():.1%} of Grad-CAM, "
        f"in {patients.area_share.mean():.1%} of the scan, and its peak in "
        f"{patients.peaks_inside.mean():.0%} of scans."
    )


def main() -> None:
    cohort, _ = read_records()
    print(describe_test(read_cohort(trained_network(), cohort)))


if __name__ == "__main__":
    exit_on_user_error(main)
