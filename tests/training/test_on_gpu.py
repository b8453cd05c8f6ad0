import pytest

import training
from napari_ohx.errors import OhxError
from training.cache import UNFINISHED
from training.on_gpu import run_stages

# It needs two goes if it is given the status of an unfinished run.
STAGE = """
import pathlib, sys
log, name, status = sys.argv[1:]
log = pathlib.Path(log)
is_first_go = name not in log.read_text()
log.write_text(log.read_text() + name)
print("result of", name)
sys.exit(int(status) if is_first_go else 0)
"""


@pytest.fixture
def stages(tmp_path, monkeypatch):
    package = tmp_path / training.__name__
    package.mkdir()
    (package / "__init__.py").touch()
    (package / "stage.py").write_text(STAGE)
    (tmp_path / "log").touch()
    monkeypatch.chdir(tmp_path)
    return lambda **statuses: {
        name: lambda _, name=name: ["stage", "log", name, statuses[name]] for name in statuses
    }


def test_it_resumes_at_the_unfinished_stage_and_repeats_none(stages, tmp_path):
    planned = stages(a=0, b=UNFINISHED, c=0)
    assert not run_stages(planned, tmp_path, 60)
    assert not run_stages(planned, tmp_path, -1)
    assert run_stages(planned, tmp_path, 60) and run_stages(planned, tmp_path, 60)
    assert (tmp_path / "log").read_text() == "abbc"
    assert (tmp_path / "a.txt").read_text() == "result of a\n"


def test_a_failed_stage_is_named_and_does_not_count_as_done(stages, tmp_path):
    with pytest.raises(OhxError, match="'a' failed"):
        run_stages(stages(a=1, b=0), tmp_path, 60)
    assert not list(tmp_path.glob("*.txt"))
