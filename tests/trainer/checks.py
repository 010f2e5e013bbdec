"""What the tests of real trainers share: their settings, and what must hold of any run's files."""

from itertools import pairwise

import pytest

from dqn_tui.trainer.checkpoint import Checkpoints
from tests import harness

# Two threads would wait for each other whenever another test has one of the cores.
QUICK = {"network": "linear", "envs": 1, "threads": 1}


def newest_checkpoint(run):
    """Its path, header and tensors."""
    return max(run.checkpoints.glob("*.ckpt")), *Checkpoints(run, run.settings(), actions=4).newest()


def assert_history_is_whole(run):
    """No gap, repeat or torn row: each train row accounts for exactly the steps since the one before."""
    rows, trains = [row for row in harness.rows(run) if row["kind"] != "eval"], harness.rows(run, "train")
    assert all(a["step"] <= b["step"] and a["time"] <= b["time"] for a, b in pairwise(rows))
    for a, b in pairwise([{"step": 0, "time": 0}, *trains]):
        assert b["step"] > a["step"]
        speed, seconds = b["steps_per_second"], b["time"] - a["time"]
        rounding = 0.06 * seconds + 0.0011 * speed
        assert seconds == 0 or speed * seconds == pytest.approx(b["step"] - a["step"], abs=rounding)
    assert trains[-1]["step"] == newest_checkpoint(run)[1].step
    assert sum(row["length"] for row in harness.rows(run, "episode")) <= trains[-1]["step"]
