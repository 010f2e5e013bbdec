import json
import subprocess
import sys
from pathlib import Path

import msgspec
import pytest

from dqn_tui.devices import hardware
from dqn_tui.health import host
from dqn_tui.runs.messages import State
from dqn_tui.text.errors import UserError
from dqn_tui.trainer.state import Diverged
from tests import harness
from tests.fixtures import stored
from tests.harness import assert_refused, call

pytestmark = pytest.mark.usefixtures("workdir")


def test_a_real_run_is_measured_and_has_one_verdict_everywhere():
    trainer, run = harness.start_run(learning_rate=1e-9, update_period_steps=2, discount=0.5)
    harness.wait_for_state(run, State.TRAINING)
    harness.wait_for(lambda: run.status().verdict.level == "failing")
    measured = harness.wait_for(lambda: [row for row in harness.rows(run, "train") if "scalars" in row])[0]
    harness.send(run, "stop")
    lines, verdict = trainer.communicate()[0], "failing: the learning rate is too low to learn"

    scalars = measured["scalars"]
    assert sum(scalars[f"actions/{name}"] for name in ("NOOP", "FIRE", "RIGHT", "LEFT")) == pytest.approx(
        1, 0.01
    )
    assert 0 < scalars["diagnostics/weight_change"] < 1e-5 and scalars["machine/cpu_cores"] == 1
    assert all(scalars[f"round_ms/{phase}"] > 0 for phase in ("choosing", "emulator", "acting", "updating"))
    assert "Verdict: too early: " in lines and f"Verdict: {verdict}." in lines
    assert verdict in call("runs", ".").stdout and f"Verdict: {verdict}." in call("doctor", run).stdout
    found = json.loads(call("doctor", run, "--json").stdout)
    assert (found["verdict"], found["findings"][0]["name"]) == ("failing", "rate_too_low")
    assert "The learning rate is 1e-09" in found["findings"][0]["message"]


def test_a_run_of_format_1_is_judged_from_its_files_without_torch():
    run = stored.unpack("format-1-nature")
    run.write_status(
        msgspec.structs.replace(run.stored_status(), state=State.CRASHED, problem=str(Diverged()))
    )
    before = {path: path.read_bytes() for path in run.path.rglob("*") if path.is_file()}
    result = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "dqn_tui", "doctor", "run", "--json"],
        capture_output=True,
        text=True,
    )
    assert [finding["name"] for finding in json.loads(result.stdout)["findings"]][:1] == ["q_not_finite"]
    assert "torch" not in result.stderr and "dqn_tui.health.verdict" in result.stderr
    assert {path: path.read_bytes() for path in run.path.rglob("*") if path.is_file()} == before


def test_a_damaged_or_missing_history_is_no_fault_and_a_wrong_name_is_refused():
    run = stored.unpack("format-1-nature")
    for content in (b"\xff\x00{\n" + run.metrics.read_bytes()[:-9], b""):
        run.metrics.write_bytes(content)
        assert "Verdict: too early" in call("doctor", run).stdout
    assert_refused(call("doctor", "nowhere"), "no run at 'nowhere'")


def test_the_machine_is_checked_part_by_part(monkeypatch):
    def unusable(device):
        raise UserError("PyTorch cannot use the card because it is a CPU-only build.")

    monkeypatch.setattr(hardware, "choose", unusable)
    monkeypatch.setenv("CXX", str(Path("absent").absolute()))
    found = json.loads(call("doctor", "--json").stdout)
    parts = {finding["name"]: finding for finding in found["findings"]}
    assert list(parts) == ["gpu", "driver", "compiler", "cores", "memory", "disk", "terminal"]
    assert (found["verdict"], found["reason"]) == ("failing", "the GPU cannot be used")
    assert "absent is not installed" in parts["compiler"]["message"]
    assert "CPU-only build" in " ".join(call("doctor").stdout.split())


def test_memory_is_set_against_the_default_replay():
    assert host.memory(9e9, 0).level == "healthy" and "on the GPU" in host.memory(4e9, 20e9).message
    assert host.memory(4e9, 0).command.endswith("--replay-capacity 330000")
    assert host.memory(1e9, 0).level == "failing"
