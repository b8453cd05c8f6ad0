import gc
import os
import shutil
import socket
import sys
import tracemalloc

import pandas as pd
import pytest
from PIL import Image

import napari_ohx as ohx
from napari_ohx.pipeline import analysis, workers
from napari_ohx.pipeline.analysis import Settings
from napari_ohx.pipeline.batch import analyse
from napari_ohx.pipeline.sources import Source
from tests.format_writers import WRITERS
from tests.tables import read_rows

pytestmark = pytest.mark.usefixtures("two_cores")


@pytest.fixture
def lines(tmp_path, b_scan):
    (tmp_path / "lines").mkdir()
    for number in range(12):
        Image.fromarray(b_scan[number:]).save(tmp_path / f"lines/{number}.png")
    return sorted((tmp_path / "lines").iterdir())


@pytest.fixture
def segmented_scans(monkeypatch):
    calls, segment = [], analysis.segment
    monkeypatch.setattr(
        analysis, "segment", lambda *given, **options: calls.append(1) or segment(*given, **options)
    )
    return calls


@pytest.mark.parametrize(
    "name",
    ["eye.vol", "eye.xml", "eye.E2E", "eye.fda", "eye.dcm", "frames", "eye.nii.gz", "eye.ome.tif"],
)
def test_a_finished_eye_is_freed_without_waiting_for_a_collection(
    tmp_path, hole, few_samples, name
):
    WRITERS[name](tmp_path / name, hole.scan.data[:3], hole.scan.spacing)
    settings = Settings(explain=name == "eye.vol")
    source = Source(tmp_path / name, new_name="eye")
    gc.collect()
    gc.disable()
    try:
        analysis.analyse_source(source, tmp_path / "warm", settings)
        tracemalloc.start()
        (outcome,) = analysis.analyse_source(source, tmp_path / "out", settings)
        held = tracemalloc.get_traced_memory()[0]
        gc.collect()
        assert (
            outcome.how == "analysed"
            and held - tracemalloc.get_traced_memory()[0] < hole.scan.data[0].nbytes
        )
    finally:
        tracemalloc.stop()
        gc.enable()


@pytest.mark.usefixtures("small_presets")
def test_a_folder_of_mixed_files_with_a_table(run, tmp_path, hole, rows):
    (scans := tmp_path / "scans").mkdir()
    for name, kind in {
        "a.vol": "eye.vol",
        "b.xml": "eye.xml",
        "c": "frames",
        "d.e2e": "eye.E2E",
    }.items():
        WRITERS[kind](scans / name, hole.scan.data, hole.scan.spacing)
    shutil.copy("eye.png", scans / "e.png")
    (scans / "f.vol").write_bytes((scans / "a.vol").read_bytes()[:9000])
    (scans / "eyes.csv").write_text(
        "Study\n\nFile;Axial (µm);Lateral µm;Subject;Eye;baseline_letters;mh_size;notes\n"
        "A.VOL;4;24,0;007;OS;50;310;=HYPERLINK(1)\n"
        "scans\\d.e2e;;;008;OD;-0.1 logMAR;;\ne;4;12;009;;20/80;;\n"
        "f.vol;;;010;;40;;\ngone.png;;;011;;50;;\n",
        "utf-8-sig",
    )
    code, said = run(
        "analyse",
        scans,
        "--batch",
        "--table",
        scans / "eyes.csv",
        "--out",
        "out",
        "--preset",
        "cirrus-9mm",
    )
    table = rows(tmp_path / "out")
    assert (
        code == 1 and "5 analysed, 1 failed" in said and "f.vol is cut off" in table["f"]["status"]
    )
    assert "No file for row 8 (gone.png)" in said and "No row in eyes.csv for b.xml" in said
    assert [row["spacing_source"] for row in table.values()] == [
        "entered",
        "file",
        "file",
        "preset",
        "entered",
        "",
    ]
    assert all("differs from the one given" in table[name]["notes"] for name in "abc")
    assert [table["a"][name] for name in ("subject", "table_mh_size", "table_notes")] == [
        "007",
        "310",
        "'=HYPERLINK(1)",
    ]

    run("predict", "out/measurements.csv", "--out", "forecasts.csv")
    forecasts = pd.read_csv("forecasts.csv")
    assert (forecasts.prediction_status == "ok").tolist() == [True, False, False, True, True, False]
    assert forecasts.p_gain_15[0] == pytest.approx(
        ohx.predict_acuity(50, float(table["a"]["mld_um"])).p_gain_15, abs=1e-4
    )


def test_a_spacing_for_one_scan_beats_its_files(run, tmp_path, hole, rows):
    WRITERS["eye.vol"](tmp_path / "a.vol", hole.scan.data, hole.scan.spacing)
    assert (
        "A typed spacing was used"
        in run("analyse", "a.vol", "--out", "out", "--axial-um", 4, "--lateral-um", 6)[1]
    )
    assert rows(tmp_path / "out")["a"]["lateral_um"] == "6"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            "file,axial_um,lateral_um\n1.png,4,wide",
            "Row 2 of eyes.csv: lateral_um must be a number",
        ),
        ("file,axial_um\n1.png,4", "both axial_um and lateral_um"),
        ("file,visit\n1.png,1\n1,2", "listed twice"),
        ("file\n2", "fits 2 files"),
        ("name\n1.png", "no column named file"),
    ],
)
def test_a_bad_table_stops_before_any_work(run, tmp_path, lines, text, cause):
    shutil.copy(lines[0], tmp_path / "lines/2.bmp")
    (tmp_path / "eyes.csv").write_text(text)
    assert cause in run("analyse", "lines", "--batch", "--table", "eyes.csv", "--out", "out")[1]
    assert not (tmp_path / "out").exists()


def test_a_stopped_run_resumes_but_only_for_the_same_work(
    run, tmp_path, lines, segmented_scans, healthy
):
    outcomes = analyse([Source(path) for path in lines], tmp_path / "out", Settings())
    next(outcomes), next(outcomes)
    outcomes.close()
    (tmp_path / "out/measurements.csv").unlink()  # as if it had been killed before it wrote any row
    done, segmented_scans[:] = len(list(tmp_path.glob("out/*/case.json"))), []
    assert f"{done} done before" in run("analyse", "lines", "--batch", "--out", "out")[1]
    assert (
        2 <= done < 12
        and len(segmented_scans) == 12 - done
        and len(read_rows(tmp_path / "out")) == 12
    )

    Image.fromarray(healthy).save(lines[0])
    assert "1 analysed, 11 done before" in run("analyse", "lines", "--batch", "--out", "out")[1]
    model = shutil.copy(ohx.segment(healthy).model.path, "other.safetensors")
    (tmp_path / model).write_bytes((tmp_path / model).read_bytes()[:-1] + b"\x01")
    for options in (
        ["--model", model],
        ["--cleanup", "none"],
        ["--preset", "cirrus-6mm"],
        ["--lines"],
    ):
        run("analyse", lines[1], lines[2], "--out", "out", "--axial-um", 4, "--lateral-um", 12)
        assert "2 analysed" in run("analyse", lines[1], lines[2], "--out", "out", *options)[1]


def test_equal_names_and_equal_scans_keep_apart(run, tmp_path):
    for folder in "ab":
        (tmp_path / folder).mkdir()
        shutil.copy("eye.png", folder)
    run("analyse", "a", "b", "--batch", "--out", "out", "--report")
    first, second = (row["eye_id"] for row in read_rows(tmp_path / "out").values())
    assert second == f"{first}-2" and len(list(tmp_path.glob("out/reports/eye-*.html"))) == 2


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
def test_a_cluster_that_loses_a_worker_gives_the_same_rows(run, tmp_path, lines):
    from distributed import Client, LocalCluster

    local = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "worker_dashboard_address": "127.0.0.1:0",
    }
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, env={"OMP_NUM_THREADS": "1"}, **local
        ) as cluster,
        Client(cluster) as client,
    ):
        pids = client.run(os.getpid)
        outcomes = analyse(
            [Source(path) for path in lines],
            tmp_path / "far",
            Settings(),
            scheduler=cluster.scheduler_address,
        )
        first = next(outcomes)
        busy = {address: len(tasks) for address, tasks in client.processing().items()}
        os.kill(pids[max(busy, key=busy.get)], 9)
        assert max(busy.values()) > 0 and {one.how for one in (first, *outcomes)} <= {
            "analysed",
            "resumed",
        }
    run("analyse", *lines, "--out", "near")
    assert read_rows(tmp_path / "far") == read_rows(tmp_path / "near")


def test_a_scheduler_that_is_not_there(run, monkeypatch):
    monkeypatch.setattr(workers, "_CONNECT_S", 0.2)
    with socket.socket() as ours:  # bound, so that the port is no one else's, but not listening
        ours.bind(("127.0.0.1", 0))
        address = "tcp://{}:{}".format(*ours.getsockname())
        assert (
            "No Dask scheduler answers"
            in run("analyse", "eye.png", "--out", "out", "--scheduler", address)[1]
        )


def test_a_batch_with_nothing_to_do_loads_no_torch(run, tmp_path, b_scan, python):
    Image.fromarray(b_scan[:, 10:]).save("other.png")
    arguments = ["analyse", "eye.png", "other.png", "--out", "out"]
    run(*arguments)
    said = python(
        "import atexit, sys; from napari_ohx.cli.app import main; "
        "atexit.register(lambda: print('torch' in sys.modules)); "
        f"sys.argv = ['ohx', *{arguments}]; main()"
    )
    assert "2 done before" in said
    assert said.endswith("False")
