"""From a clinic's folder to a paper's tables."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy
from PIL import Image

import napari_ohx as ohx
from napari_ohx.scans.phantom import Eye, make_phantom
from napari_ohx.scans.tissue import IN_RETINA, mask_of
from napari_ohx.storage.case_folder import CaseFolder
from napari_ohx.storage.measurements_table import update_rows
from napari_ohx.study.case import Case
from napari_ohx.study.scan_record import ScanRecord

SPACING = ohx.Spacing(axial_um=4, lateral_um=12)
VISITS = {"baseline": "Baseline", "1m": "Month 1", "month 6": "Month 6"}
CLOSED = Eye(fovea="intact", swelling_um=0, cysts=0, operculum=False, hyaloid_um=None)
# Each lies well inside its size class: 6 small, 7 medium and 7 large.
MLDS = np.r_[np.linspace(150, 205, 6), np.linspace(290, 355, 7), np.linspace(450, 640, 7)]
STAYS_OPEN = {12, 17, 18, 19}
REOPENS = {16}


def wilson(count, total):
    share, z = count / total, scipy.stats.norm.ppf(0.975)
    reach = z * np.sqrt(share * (1 - share) / total + z**2 / (4 * total**2))
    return [(share + z**2 / (2 * total) + sign * reach) / (1 + z**2 / total) for sign in (-1, 1)]


def true_thickness(phantom):
    """Over the central millimetre, which the phantom's fovea lies in the middle of."""
    columns = mask_of(phantom.labels[0], IN_RETINA).sum(axis=0) * SPACING.axial_um
    offsets = (np.arange(len(columns)) - (len(columns) - 1) / 2) * SPACING.lateral_um
    return columns[np.abs(offsets) <= 500].mean()


def write_study():
    """Write 20 patients' scans and their clinic's table, and return the truth."""
    rng = np.random.default_rng(0)
    Path("scans").mkdir()
    rows = []
    for number, mld in enumerate(MLDS):
        age, letters = rng.integers(55, 85), rng.integers(30, 65)
        hole = Eye(mld_um=mld, base_diameter_um=mld + 400, tilt_deg=rng.uniform(-3, 3))
        for step, visit in enumerate(VISITS):
            is_open = step == 0 or number in STAYS_OPEN or (number in REOPENS and step == 2)
            eye = hole if is_open else replace(CLOSED, retina_um=260 + 2 * number)
            for line in "HV":
                seed = 6 * number + 2 * step + (line == "V")
                phantom = make_phantom(eye, shape=(1, 400, 448), spacing=SPACING, seed=seed)
                Image.fromarray(phantom.scan.data[0]).save(f"scans/P{number}_{visit}_{line}.png")
            letters += 0 if is_open else rng.integers(3, 14)
            row = {"patient": f"P{number}", "eye": "OD", "visit": visit, "age": age}
            row |= {"letters": letters, "clinic_mld": round(mld) if is_open else ""}
            rows.append(row | {"is_open": is_open, "thickness": true_thickness(phantom)})
    truth = pd.DataFrame(rows)
    truth.drop(columns=["is_open", "thickness"]).to_excel("clinic.xlsx", index=False)
    return truth


@pytest.mark.slow
def test_a_whole_study_from_its_folder_to_its_summary(run):
    truth = write_study()
    options = ("--pattern", "{subject}_{visit}_{line}", "--table", "clinic.xlsx")
    spacing = ("--axial-um", 4, "--lateral-um", 12)
    assert run("analyse", "scans", "--batch", "--out", "results", *options, *spacing)[0] == 0
    assert run("summary", "results", "--out", "paper", "--against", "clinic_mld")[0] == 0

    visits = pd.read_csv("results/visits.csv")
    assert visits.subject.equals(truth.patient) and visits.visit.equals(truth.visit)
    assert visits.hole_state.tolist() == np.where(truth.is_open, "open", "closed").tolist()
    for column in ("mld_um", "mld_horizontal_um", "mld_vertical_um"):
        np.testing.assert_allclose(visits[column][::3], MLDS, atol=36)
        assert visits[column][~truth.is_open].isna().all()
    np.testing.assert_allclose(visits.central_thickness_um, truth.thickness, atol=15)

    counts = pd.read_csv("paper/counts.csv", index_col="what")["count"]
    assert counts[["Patients", "Eyes", "Visits", "Scans"]].tolist() == [20, 20, 60, 120]
    first = truth[truth.visit == "baseline"]
    table_1 = pd.read_csv("paper/table-1.csv").query("group == 'all'").set_index("characteristic")
    assert table_1.loc["Age (years)", ["mean", "sd", "median"]].tolist() == pytest.approx(
        [first.age.mean(), first.age.std(), first.age.median()], abs=1e-3
    )
    assert table_1["mean"]["Acuity (letters)"] == pytest.approx(first.letters.mean())
    assert table_1["mean"]["Minimum diameter (MLD) (µm)"] == pytest.approx(MLDS.mean(), abs=24)
    assert table_1["mean"]["Base diameter (µm)"] == pytest.approx(MLDS.mean() + 400, abs=40)
    assert table_1["count"]["Size class (IVTS)"].tolist() == [6, 7, 7]

    closure = pd.read_csv("paper/closure.csv", index_col="size_class")
    assert closure.eyes.tolist() == [6, 7, 7, 20] and closure.closed.tolist() == [6, 6, 3, 15]
    assert closure.closed_at_first_follow_up.tolist() == [6, 6, 4, 16]
    for row in closure.itertuples():
        assert [row.ci_low, row.ci_high] == pytest.approx(wilson(row.closed, row.eyes), abs=1e-4)

    by_visit = truth.pivot(index="patient", columns="visit")
    acuity = pd.read_csv("paper/acuity.csv")
    gains = by_visit.letters["month 6"] - by_visit.letters["baseline"]
    assert acuity.visit.tolist() == list(VISITS.values())
    assert acuity["mean"].tolist() == pytest.approx(by_visit.letters[list(VISITS)].mean().tolist())
    assert acuity.loc[2, ["mean_change", "gained_15"]].tolist() == [gains.mean(), sum(gains >= 15)]
    assert acuity.loc[2, ["change_ci_low", "change_ci_high"]].tolist() == pytest.approx(
        list(scipy.stats.ttest_1samp(gains, 0).confidence_interval()), abs=1e-3
    )
    thickness = pd.read_csv("paper/thickness.csv")["mean"]
    np.testing.assert_allclose(thickness, by_visit.thickness[list(VISITS)].mean(), atol=8)

    (found,) = pd.read_csv("paper/agreement.csv").itertuples()
    differences = visits.mld_um[::3].to_numpy() - MLDS.round()
    assert (found.eyes, found.bias) == (20, pytest.approx(differences.mean(), abs=1e-3))
    assert found.upper_limit - found.bias == pytest.approx(1.96 * differences.std(ddof=1), abs=1e-3)
    assert abs(found.bias) < 24 and found.icc_ci_low < found.icc < found.icc_ci_high
    assert found.icc > 0.98
    figures = {path.name for path in Path("paper").glob("*.pdf")}
    assert figures == {"closure.pdf", "acuity.pdf", "thickness.pdf", "bland-altman.pdf"}


@pytest.fixture
def study(run, tmp_path, hole):
    """Make cases from true labels, each from a line of facts and clinical values."""
    closed = make_phantom(CLOSED, shape=(1, 400, 448), spacing=SPACING)
    phantoms = {
        "open": (hole.scan.data[2], hole.labels[2]),
        "closed": (closed.scan.data[0], closed.labels[0]),
    }

    def make(*scans):
        for number, (state, cells) in enumerate(scans):
            pixels, labels = phantoms[state.replace("ungradable", "open")]
            case = Case.blank(ScanRecord.of(ohx.Scan(pixels)), SPACING, "entered")
            case = case.with_labels(labels, "Ana").with_typed(cells)
            if state == "ungradable":
                case = case.with_ungradable(None, "Ana", "Blink")
            CaseFolder(tmp_path / f"results/scan-{number}").save(case, pixels)
        update_rows(tmp_path / "results", [])
        return tmp_path / "results"

    return make


def scan(state, subject, side, visit, **more):
    return state, {"subject": subject, "laterality": side, "visit": visit, **more}


def test_each_eye_counts_once_and_patients_who_gave_two_are_stated(run, study):
    results = study(
        scan("open", "A", "OD", "pre", line="H"),
        scan("closed", "A", "OD", "pre", line="V"),
        scan("closed", "A", "OD", "3m"),
        scan("open", "a", "OS", "pre"),
        scan("ungradable", "A", "OS", "3m"),
        scan("open", "B", "OD", "spring"),
        scan("closed", "B", "OD", "autumn"),
        scan("closed", "C", "OD", "pre"),
    )
    said = run("summary", results, "--out", "paper")[1]
    assert pd.read_csv("paper/closure.csv").iloc[-1][["eyes", "closed"]].tolist() == [1, 1]
    counts = pd.read_csv("paper/counts.csv", index_col="what")["count"]
    assert counts[["Patients", "Patients who gave both eyes", "Eyes"]].tolist() == [3, 1, 4]
    assert counts[["Eyes with a hole at their first visit", "Scans ungradable"]].tolist() == [2, 1]
    assert "1 eye(s) have visits in an unclear order" in said
    assert "1 patient(s) gave both eyes" in Path("paper/methods.txt").read_text("utf-8")
    states = ohx.open_study(results).visits.hole_state.fillna("")
    assert states.tolist() == ["open", "closed", "open", "", "", "open", "none"]


def test_no_name_or_date_reaches_a_summary_or_a_report(run, study):
    private = {"surgeon": "Muller", "sex": "Muller", "born": "1954-03-12"}
    results = study(
        scan("open", "Muller", "OD", "2026-03-01", letters="50", **private),
        scan("closed", "Muller", "OD", "2026-08-28", letters="71", **private),
        scan("open", "Muller2", "OD", "Muller"),
        scan("closed", "Muller2", "OD", "Muller again"),
    )
    run("summary", results, "--out", "paper")
    run("report", results)
    shutil.copytree(results / "reports", "paper/reports")
    texts = [path.read_bytes() for path in Path("paper").rglob("*.*")]
    assert not any(secret in text for text in texts for secret in (b"Muller", b"1954-", b"2026-0"))
    assert pd.read_csv("paper/acuity.csv").visit.tolist() == ["Baseline", "Month 6"]

    page = (results / f"reports/{ohx.open_study(results).scans.eye_id[1]}.html").read_text("utf-8")
    low, high = ohx.predict_acuity(50, ohx.open_study(results).scans.mld_um[0]).interval_80
    assert "<b>Baseline</b>" in page and "<b>Month 5.9</b>" in page
    assert page.count('class="observed"') == 1 and f"({low:.0f} to {high:.0f})" in page


def test_the_methods_say_what_was_run(run, results):
    run("analyse", "eye.png", "--out", results, "--cleanup", "none")
    study = ohx.open_study(results)
    run("summary", results, "--out", "paper")
    assert "No result was reviewed" in Path("paper/methods.txt").read_text("utf-8")
    study.sign_off(study.scans.case[0], "Ana")
    run("summary", results, "--out", "paper")
    methods = Path("paper/methods.txt").read_text("utf-8")
    assert "a typed spacing for 3 scan(s), no spacing for 1 scan(s)" in methods
    assert f"fast (SHA-256 {study.case(study.scans.case[0]).model.sha256[:12]})" in methods
    assert "no clean-up for 1 scan(s)" in methods and "signed off 1 scan(s)" in methods


@pytest.mark.parametrize(
    ("title", "cells"),
    [
        ("mh_size", ["1,200", "0,35 mm", "4.100E+02"]),
        ("mh_size", ["1 200 µm", "350", "410,0"]),
        ("size_mm", ["1.2", "0,35", "410 µm"]),
    ],
)
def test_the_clinics_lengths_count_however_they_are_written(run, study, title, cells):
    cells = [*cells, "about 300", "-9"]
    results = study(*(scan("open", cell, "OD", "pre", **{title: cell}) for cell in cells))
    assert run("summary", results, "--out", "paper", "--against", title)[0] == 0
    ours = ohx.open_study(results).scans.mld_um[0]
    bias = pd.read_csv("paper/agreement.csv").bias[0]
    assert bias == pytest.approx(ours - np.mean([1200, 350, 410]), abs=0.5)
    assert "1 eye(s) are left out, since" in Path("paper/summary.html").read_text("utf-8")


def test_unmarked_millimetres_are_not_taken_for_micrometres(run, study):
    cells = ["0.35", "0.41", "1.2", "1,200"]
    results = study(*(scan("open", cell, "OD", "pre", mh_size=cell) for cell in cells))
    said = run("summary", results, "--out", "paper", "--against", "mh_size")[1]
    assert "3 eye(s) are left out, since their mh_size is no length in µm" in said
    results = study(*(scan("open", cell, "OD", "pre", mh_size="1,200") for cell in cells))
    run("summary", results, "--out", "paper", "--column", "mh_size")
    means = pd.read_csv("paper/table-1.csv", index_col=0)["mean"]
    assert means.filter(like="mh_size").tolist() == [1200]


def test_bad_requests_name_their_cause_and_overwrite_nothing(run, study):
    results = study(scan("open", "A", "OD", "pre", mh_size="300"))
    assert "no column named size" in run("summary", results, "--out", "a", "--against", "size")[1]
    assert "Only 1 eye" in run("summary", results, "--out", "a", "--against", "mh_size")[1]
    assert "no analysed scans" in run("summary", "nowhere", "--out", "a")[1]
    Path("acuity.csv").write_text("mine")
    assert "no part of an earlier summary" in run("summary", results, "--out", ".")[1]
    assert Path("acuity.csv").read_text() == "mine"
