import contextlib
import shutil
from pathlib import Path

import msgspec
import pytest

from dqn_tui.runs import tensorfile, weights
from dqn_tui.runs.directory import Run
from tests import harness

PARENT = {"network": "linear", "prioritised_replay": True, "optimiser": "adam", "rate_halving_steps": 500}


@pytest.fixture(scope="session")
def _trained(tmp_path_factory):
    """One real run of 600 steps, with its best weights at step 300."""
    with contextlib.chdir(folder := tmp_path_factory.mktemp("trained")):
        assert harness.cli(*harness.flags(**PARENT, steps=600), "--run-dir", "run").returncode == 0
        run = Run(Path("run"))
        header, tensors = weights.read(list(run.snapshots())[2])
        tensorfile.write(run.best_weights, msgspec.structs.replace(header, evaluation_mean=2.0), tensors)
    return folder / "run"


@pytest.fixture
def run(_trained, workdir):
    return Run(Path(shutil.copytree(_trained, "run")))
