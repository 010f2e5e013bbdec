"""The CUDA graph against the eager path. Run with `pytest -m cuda`."""

from pathlib import Path

import pytest
import torch

from dqn_tui.agent import cuda
from dqn_tui.agent.staged import Staged
from dqn_tui.runs.directory import Run
from dqn_tui.trainer.checkpoint import Checkpoints, HistoryPosition
from tests import harness

pytestmark = pytest.mark.cuda


@pytest.fixture(autouse=True)
def repeatable_kernels(monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "deterministic", True)


def settings_for(**changes):
    # Random actions keep the games the same, so that only the updates are compared.
    usual = {"device": "cuda", "envs": 16, "update_period_steps": 8}
    noisy = changes.get("preset") == "rainbow"
    return harness.small(**usual | ({} if noisy else {"epsilon_end": 1.0}) | changes)


def trained(settings, step, run=None):
    """Train to `step`, from the run's checkpoint if it has one, and save there."""
    checkpoints = Checkpoints(run, settings) if run else None
    training = harness.training_for(settings, checkpoints.journal if run else lambda row: None, pytest.fail)
    if run:
        run.path.mkdir(exist_ok=True)
        run.metrics.touch()
        checkpoints.restore(training, pytest.fail)
    training.start_games(harness.emulator_for(settings))
    harness.train_until(training, step)
    if run:
        checkpoints.save(training, HistoryPosition()).result()
    return training


def assert_alike(ours, theirs):
    assert ours.agent.updates == theirs.agent.updates > 0
    torch.testing.assert_close(ours.agent.learner.state(), theirs.agent.learner.state(), rtol=1e-3, atol=1e-5)


@pytest.mark.parametrize("replay_memory", ["device", "host"])
@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_the_graph_equals_the_eager_path_across_target_copies(precision, replay_memory):
    graph = trained(settings_for(precision=precision, replay_memory=replay_memory), 450)
    assert_alike(graph, trained(settings_for(precision=precision, cuda_graph=False), 450))


@pytest.mark.parametrize("replay_memory", ["device", "host"])
@pytest.mark.parametrize("variant", harness.VARIANTS)
def test_the_graph_equals_the_eager_path_after_a_resume(workdir, variant, replay_memory):
    results = []
    for cuda_graph in (True, False):
        run = Run(Path(f"run-{cuda_graph}"))
        settings = settings_for(
            cuda_graph=cuda_graph, replay_memory=replay_memory, **harness.VARIANTS[variant]
        )
        trained(settings, 250, run)
        results.append(trained(settings, 450, run))
    assert_alike(*results)


def test_the_captured_action_choice_follows_new_screens_and_weights():
    graph, eager = (
        trained(settings_for(epsilon_end=0.1, cuda_graph=choice), 450) for choice in (True, False)
    )
    assert_alike(graph, eager)


def test_a_run_moves_between_devices_and_keeps_learning(workdir):
    run, weights = Run(Path("run")), []
    for step, device in ((200, "cuda"), (300, "cpu"), (400, "cuda")):
        weights.append(
            trained(settings_for(device=device), step, run).agent.learner.weights()["dense.bias"].cpu()
        )
    assert not torch.equal(weights[0], weights[1])
    assert not torch.equal(weights[1], weights[2])


def test_work_goes_on_after_a_real_capture_failure():
    device, said = cuda.open_gpu(0), []
    staged = Staged(lambda x: x.sum().item(), device, cuda.Recorder(), said.append)
    assert [staged.load(torch.full((2,), n))() for n in range(6)] == [0, 2, 4, 6, 8, 10]
    assert len(said) == 1
