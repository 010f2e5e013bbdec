"""The plug-ins of the manual, through every command."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch

import dqn_tui
from dqn_tui.runs import weights
from dqn_tui.runs.directory import Run
from dqn_tui.runs.scalars import is_measurement
from dqn_tui.runs.states import HistoryPosition
from dqn_tui.trainer import state
from dqn_tui.trainer.checkpoint import Checkpoints
from tests import harness
from tests.harness import call, cli
from tests.plugins import examples, own
from tests.terminal import Terminal

pytestmark = pytest.mark.usefixtures("workdir")
KINDS = {
    "residual": "network",
    "quantile": "head",
    "boltzmann": "exploration",
    "square_root": "reward",
    "resetting": "network",
}
STATISTIC = "network.stem.0.1.running_mean"


def loop_with(part, **changes):
    return own.trained(examples.write(".", [part])[part], steps=0, **changes)


def test_they_are_short():
    assert examples.SOURCES.keys() == KINDS.keys()
    for lines in map(str.splitlines, examples.SOURCES.values()):
        assert len(lines) <= 40 and max(map(len, lines)) <= 110


@pytest.mark.parametrize("part", KINDS)
def test_each_learns_by_itself_and_its_state_comes_back(part):
    loop = loop_with(part, **({"quantiles": 8} if part == "quantile" else {}))
    resumed = harness.loop_for(loop.settings)
    harness.train_until(loop, 20)
    learned, initial = (dict(each.agent.online.named_parameters()) for each in (loop, resumed))
    assert [name for name in learned if torch.equal(learned[name], initial[name])] == []
    header, arrays = state.take(loop, HistoryPosition())
    state.put_back(resumed, header, arrays())
    harness.assert_same_tensors(resumed.agent.state_dict(), loop.agent.state_dict())


def test_the_quantile_loss_by_hand():
    head = loop_with("quantile", quantiles=2).agent.online.head
    losses, _ = head.loss(torch.tensor([[[9.0, 9], [0, 2]]]), torch.tensor([1]), torch.tensor([[0.5, 4]]))
    lower, upper = (0.25 * 0.125 + 0.25 * 3.5) / 2, (0.25 * 1 + 0.75 * 1.5) / 2
    assert losses.tolist() == [lower + upper]


def test_boltzmann_draws_from_the_softmax():
    explorer = loop_with("boltzmann", temperature=0.5).agent.explorer
    q_values = np.tile(0.5 * np.log(np.float32([0.1, 0.2, 0.3, 0.4])), (20_000, 1))
    actions, random = explorer.choose(q_values, 0, np.zeros(20_000, bool), np.random.default_rng(0))
    assert np.bincount(actions) / 20_000 == pytest.approx([0.1, 0.2, 0.3, 0.4], abs=0.01)
    assert (random == (actions != 3)).all()


def test_the_reward_is_what_is_learned_from():
    loop = loop_with("square_root")
    screens, zeros = torch.zeros(2, 84, 84, dtype=torch.uint8), torch.zeros(2)
    loop.agent.store(screens, zeros.long(), torch.tensor([9.0, -4]), zeros.bool(), zeros.int() + 1)
    assert harness.all_transitions(loop.agent.replay).returns.tolist() == [3, -2]


def test_a_layer_that_is_reset_goes_on_learning():
    loop = loop_with("resetting", reset_period_steps=20)
    weight = loop.agent.online.network.dense.weight
    changes = []
    for step in (18, 20, 26):
        before = weight.detach().clone()
        harness.train_until(loop, step)
        changes.append(float((weight.detach() - before).norm() / before.norm()))
    assert changes[1] > 1 and 0 < changes[0] < 0.1 and 0 < changes[2] < 0.1


def test_together_they_train_resume_and_play():
    files = examples.write(".", list(KINDS)[:4])
    given = [word for path in files.values() for word in ("--plugin", path)]
    parts = {KINDS[name]: name for name in files}
    flags = harness.flags(
        steps=20,
        warmup_steps=10,
        blocks=1,
        quantiles=8,
        target_period_steps=40,
        eval_period_steps=40,
        **parts,
    )
    assert "--temperature X" in call(*given, "--help").stdout
    result = cli(*given, *flags, "--eval-period-steps", 0, "--run-dir", "run")
    assert result.returncode == 0, result.stderr
    Path("residual.py").write_text("raise SystemError")  # the run has its own copy
    result, run = cli("resume", "run", "--steps", 40, "--eval-period-steps", 40), Run(Path("run"))
    assert (result.returncode, "Resumed at step 20" in result.stdout) == (0, True), result.stderr
    examples.write(".")

    assert [(row["step"], len(row["scores"])) for row in harness.rows(run, "eval")] == [(40, 2)]
    scalars = {name for row in harness.rows(run, "train") for name in row.get("scalars", ())}
    assert {name for name in scalars if not is_measurement(name)} == {"quantile/spread", "boltzmann/entropy"}

    assert call("export", "run", "--output", "small.safetensors").returncode == 0
    saved = Checkpoints(run, run.settings(), 4).newest().arrays
    statistic = saved[f"online.{STATISTIC}"]
    assert statistic.any() and saved["online.network.stem.0.1.num_batches_tracked"] == 3  # one an update
    assert (saved[f"target.{STATISTIC}"] == statistic).all()
    for path in (run.latest_weights, run.best_weights, Path("small.safetensors")):
        assert (weights.read(path).tensors[STATISTIC] == statistic).all()

    for agent in (["run"], ["small.safetensors", *given]):
        assert len(json.loads(call("eval", *agent, "--episodes", 2, "--json").stdout)["scores"]) == 2
    screens = np.random.default_rng(0).integers(256, size=(4, 84, 84), dtype=np.uint8)
    small = dqn_tui.load_agent("small.safetensors", plugin=list(files.values()))
    assert small.q_values(screens) == pytest.approx(dqn_tui.load_agent("run").q_values(screens), abs=1e-3)

    assert call("record", "run", "--output", "game.gif", "--seconds", 0.3).returncode == 0
    assert Path("game.gif").read_bytes().startswith(b"GIF")
    terminal = Terminal("watch", "run")
    terminal.wait_for("WATCHING")
    terminal.press("q")
    assert terminal.process.wait(30) == 0


def test_from_python():
    path = examples.write(".", ["boltzmann"])["boltzmann"]
    settings = harness.SMALL | {
        "steps": 20,
        "network": "linear",
        "exploration": "boltzmann",
        "temperature": 2,
    }
    with pytest.raises(dqn_tui.UserError, match="also needs --plugin"):
        dqn_tui.train(**settings)
    run = Run(dqn_tui.train(**settings, plugin=path, progress=False))
    assert (run.status().state, run.settings().part_settings["temperature"]) == ("FINISHED", 2)
    assert dqn_tui.load_agent(run.latest_weights, plugin=str(path)).step == 20


def test_a_sweep_compares_a_plug_in_with_a_built_in_part(monkeypatch):
    examples.write(".")
    grid = ["--plugin", "quantile.py", "--vary", "head=scalar,quantile", "--quantiles", 8, "--dir", "sweep"]
    result = cli("sweep", *grid, *harness.flags(steps=120, network="linear"), "--jobs", 1)
    assert result.returncode == 0, result.stdout + result.stderr
    cells = [Run(Path(f"sweep/Breakout-nature-head-{head}-0")) for head in ("scalar", "quantile")]
    assert [(run.status().state, len(run.settings().plugins)) for run in cells] == [
        ("FINISHED", 0),
        ("FINISHED", 1),
    ]
    monkeypatch.setenv("XDG_STATE_HOME", str(Path("other").resolve()))
    harness.assert_refused(call("sweep", "sweep"), "add --plugin sweep/plugins/quantile.py")
