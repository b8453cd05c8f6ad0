"""A study's forecasts are the same in Python, in `ohx predict` and in its reports."""

from contextlib import suppress
from pathlib import Path

import pandas as pd
import pytest
from PIL import Image

import napari_ohx as ohx
from napari_ohx.acuity import wording
from napari_ohx.acuity.calibration import Adjustment, Calibration
from napari_ohx.pipeline.patient_table import read_patients


@pytest.fixture
def study(run, b_scan):
    Path("scans").mkdir()
    for index, name in enumerate("abc"):
        Image.fromarray(b_scan[index:]).save(f"scans/{name}.png")
    run("analyse", "scans", "--batch", "--out", "out", "--axial-um", 4, "--lateral-um", 12)
    return ohx.open_study("out")


def join(study, title, cells):
    rows = "".join(f"{name},{cell}\n" for name, cell in zip("abc", cells.split(), strict=True))
    Path("t.csv").write_text(f"file,{title}\n{rows}")
    study.join_table("t.csv")


def outlooks(run, study):
    """Return each scan's forecast or None, having checked that the command agrees."""
    found = dict.fromkeys(study.scans.case)
    for name in found:
        with suppress(ohx.OhxError):
            found[name] = study.forecast(name, months=3)
    run("predict", "out/measurements.csv", "--out", "forecasts.csv", "--months", 3)
    expected = [outlook.letters if outlook else 0 for outlook in found.values()]
    assert pd.read_csv("forecasts.csv").expected_letters.fillna(0).tolist() == pytest.approx(
        expected, abs=0.06
    )
    return list(found.values())


def baselines(run, study):
    return [outlook and outlook.baseline_letters for outlook in outlooks(run, study)]


def test_a_column_has_one_scale_in_a_study(run, study):
    join(study, "VA_baseline", "55 2 0")
    assert baselines(run, study) == [55, 2, 0]
    assert study.scans.VA_baseline.tolist() == [55, 2, 0]
    for unclear in ("0.7 1.0 0.25", "0.7 7 0.25", "40 200 80"):
        join(study, "VA_baseline", unclear)
        assert baselines(run, study) == [None] * 3
    join(study, "VA_baseline", "55 20/40 60")
    assert baselines(run, study) == [55, 70, 60]
    assert "va_baseline_scale" not in study.scans or study.scans.va_baseline_scale.isna().all()


def test_a_title_may_name_the_scale_and_typed_values_count(run, study):
    join(study, "Pre-op BCVA (logMAR)", "1.0 0.3 -9")
    assert baselines(run, study) == [35, 70, None]
    last = study.scans.case[2]
    study.set_details(last, baseline_letters=44, forecast_mld_um=900, VA_2weeks=70)
    expected = ohx.predict_acuity(44, 900, two_week_letters=70, months=3)
    assert outlooks(run, study)[2] == expected


def test_a_studys_calibration_corrects_all_its_forecasts(run, study):
    join(study, "VA_baseline", "55 40 60")
    before = outlooks(run, study)[0]
    Calibration({3: Adjustment(-9, 1, 1)}, {}, "").save(Path("out/calibration.json"))
    after = outlooks(run, study)[0]
    assert after.letters == pytest.approx(before.letters - 9, abs=0.2)
    run("report", "out")
    page = Path(f"out/reports/{study.scans.eye_id[0]}.html").read_text("utf-8")
    assert wording.recovery(after) in page and "Recalibrated on" in page
    assert "<polygon" in page and "not a prediction for this eye" in page


def test_with_a_row_for_each_visit_later_rows_are_outcomes_and_not_baselines(tmp_path):
    (tmp_path / "t.csv").write_text(
        "patient,eye,visit,letters\n1,R,pre-op,50\n1,OD,month 6,70\n1,L,pre-op,40\n01,R,3m,66\n"
    )
    patients = read_patients(tmp_path / "t.csv")
    assert (patients.problems == "").tolist() == [True, False, True, False]
    assert "came after surgery" in patients.problems[1]
    for months, letters in ((3, 66), (6, 70)):
        seen = patients.seen_at(months)
        assert seen[["baseline_letters", "observed"]].to_numpy().tolist() == [[50, letters]]


@pytest.mark.parametrize(
    "table",
    [
        "id,visit,VA\n1,pre,50\n1,day 15,55\n1,week 11,1\n1,week 12,60\n1,week 24,65\n1,week 52,70",
        "VA pre,VA day 15,VA week 11,VA week 12,VA week 24,VA week 52\n50,55,1,60,65,70",
    ],
    ids=["rows", "columns"],
)
def test_the_nearest_visit_stands_for_a_planned_one(tmp_path, table):
    (tmp_path / "t.csv").write_text(table)
    patients = read_patients(tmp_path / "t.csv")
    assert patients.inputs["two_week_letters"][0] == 55
    seen = [patients.seen_at(months).observed.tolist() for months in (3, 6, 12)]
    assert seen == [[60], [65], [70]]


def test_a_visit_far_from_any_planned_one_is_no_outcome(tmp_path):
    (tmp_path / "t.csv").write_text("VA pre,VA 1 week,VA 1 month,VA 9 months\n50,55,60,65")
    patients = read_patients(tmp_path / "t.csv")
    assert pd.isna(patients.inputs["two_week_letters"][0])
    assert all(patients.seen_at(months).empty for months in (3, 6, 12))


@pytest.mark.parametrize(
    ("title", "opened", "closed"), [("hole_state", "open", "closed"), ("hole_present", "TRUE", "0")]
)
def test_an_eye_whose_hole_stayed_open_does_not_judge_the_forecast(tmp_path, title, opened, closed):
    (tmp_path / "t.csv").write_text(
        f"subject,visit,letters,{title}\nA,pre,50,{opened}\nA,6m,70,{closed}\n"
        f"B,pre,40,{opened}\nB,1m,35,{opened}\nB,6m,45,{closed}\n"
    )
    patients = read_patients(tmp_path / "t.csv")
    assert patients.seen_at(6).observed.tolist() == [70]
    assert patients.problems[2] == "" and "open after surgery" in patients.left_out[2]


def test_a_scanned_two_week_visit_sharpens_its_eyes_forecast(run, study):
    before, after, _ = study.scans.case
    study.set_details(before, subject="A", visit="pre")
    study.set_details(after, subject="A", visit="2 weeks")
    Path("t.csv").write_text("subject,visit,letters\nA,pre,50\nA,2 weeks,72\n")
    study.join_table("t.csv")
    assert outlooks(run, study)[0].two_week_letters == 72
    assert read_patients(Path("out/visits.csv")).inputs["two_week_letters"][0] == 72


@pytest.mark.parametrize("second", [(), ("out",)], ids=["a model", "two graders"])
def test_evaluate_replaces_only_its_own_output(run, study, second):
    for _ in range(2):
        assert run("evaluate", "out", *second, "--out", "scores.xlsx")[0] == 0
    for path in map(Path, ("eye.png", "out/measurements.csv", "out/visits.csv")):
        before = path.read_bytes()
        for command in (("evaluate", "out", *second), ("predict", "scores.xlsx")):
            assert "choose another name" in run(*command, "--out", path)[1]
        assert path.read_bytes() == before


@pytest.mark.parametrize(
    "dates",
    [
        ("01/03/2024", "03/01/2024", "13/06/2024"),
        ("3/1/2024", "1/3/2024", "6/13/2024"),
        ("1 Mar 2024", "January 3, 2024", "13-Jun-2024"),
    ],
)
def test_a_tables_dates_find_their_scans_however_they_are_written(study, dates):
    visits = ("2024-03-01", "2024-01-03", "2024-06-13")
    for name, visit in zip(study.scans.case, visits, strict=True):
        study.set_details(name, subject=7, visit=visit)
    pd.DataFrame({"patient": 7, "visit": dates, "letters": [50, 40, 60]}).to_csv(
        "t.csv", index=False
    )
    study.join_table("t.csv")
    assert study.scans.letters.tolist() == [50, 40, 60]
