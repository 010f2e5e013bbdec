"""Evaluations beside a real trainer. Its evaluator is frozen wherever a test needs one to be unfinished."""

import contextlib
import signal
from pathlib import Path

import psutil
import pytest

from dqn_tui.config.processes import Process
from dqn_tui.runs import link, tensorfile, weights
from dqn_tui.runs.directory import Run
from dqn_tui.runs.messages import State
from tests import harness
from tests.harness import call, cli, send, wait_for, wait_for_state
from tests.trainer.checks import QUICK, assert_history_is_whole, newest_checkpoint

pytestmark = pytest.mark.usefixtures("workdir")


@pytest.fixture
def freeze_evaluator():
    """A function that waits for a trainer's next evaluator, and stops it before it has loaded PyTorch."""
    frozen = []

    def new_evaluator(trainer):
        for child in psutil.Process(trainer.pid).children():
            with contextlib.suppress(psutil.Error):
                if child not in frozen and Process.EVALUATOR in child.cmdline():
                    return child
        return None

    def freeze(trainer):
        frozen.append(wait_for(lambda: new_evaluator(trainer)))
        frozen[-1].suspend()
        return frozen[-1]

    yield freeze
    for process in frozen:
        with contextlib.suppress(psutil.Error):
            process.kill()


def games(run):
    return [(row["step"], row["score"], row["length"]) for row in harness.rows(run, "episode")]


def test_watching_pausing_saving_evaluating_and_a_killed_evaluator_change_nothing(freeze_evaluator):
    options = QUICK | {"exploration": "noisy", "steps": 800}
    quiet = cli(*harness.flags(**options, eval_period_steps=0), "--run-dir", "quiet")
    assert quiet.returncode == 0 and "FINISHED" in quiet.stdout and "\x1b" not in quiet.stdout

    trainer, run = harness.start_run(**options, eval_period_steps=400)
    wait_for(run.exists)
    send(run, "pause")
    assert call("pause", "run").stdout.startswith("run: Paused at step ")
    follower = link.Follower(run, pictures=True)
    first = wait_for(lambda: follower.next().view)
    send(run, "advance")
    assert wait_for(lambda: follower.next().view).length == first.length + 1
    assert call("save", "run").stdout.startswith("run: Saved step ")
    assert list(run.checkpoints.glob("saved-*.safetensors"))

    step = follower.next().status.step
    assert f"step {step:,}; training goes on" in send(run, "evaluate")
    evaluator = freeze_evaluator(trainer)
    waiting = wait_for(lambda: (status := follower.next().status).state is State.EVALUATING and status)
    assert waiting.step >= 800 and waiting.evaluation.scores == () and not harness.rows(run, "eval")
    send(run, "pause")
    evaluator.kill()
    assert len(wait_for(lambda: (e := follower.next().status.evaluation) and e.scores[1:] and e).scores) == 2
    send(run, "train")
    assert trainer.wait(60) == 0

    other = Run(Path("quiet"))
    harness.assert_same_tensors(newest_checkpoint(run)[2], newest_checkpoint(other)[2])
    assert games(run) == games(other) != []
    evaluations = harness.rows(run, "eval")
    assert [evaluations[0]["step"], *(row["step"] // 400 for row in evaluations[1:])] == [step, 1, 2]
    best, header = max(evaluations, key=lambda row: row["mean"]), weights.read(run.best_weights).header
    assert (header.evaluation_mean, header.step) == (best["mean"], best["step"])
    assert_history_is_whole(run)


def test_unfinished_evaluations_survive_a_stop_and_one_that_fails_costs_only_itself(freeze_evaluator):
    options = QUICK | {"steps": 600, "eval_period_steps": 150, "eval_epsilon": 0}
    trainer, run = harness.start_run(**options)
    evaluator = freeze_evaluator(trainer)
    assert wait_for_state(run, State.EVALUATING).step == 600  # three are unfinished, and a fourth is due
    trainer.send_signal(signal.SIGTERM)
    assert (trainer.wait(30), run.status().state, evaluator.is_running()) == (0, State.STOPPED, False)
    _, header, tensors = newest_checkpoint(run)
    assert [step for step, _ in header.evaluating] == [150, 300, 450]
    copies = {300: "evaluating.1.", 450: "evaluating.2.", 600: "online."}

    trainer, run = harness.start_run(**options)
    for _ in range(2):
        freeze_evaluator(trainer).kill()
    assert "Evaluation at step 150 failed. Its process was killed twice" in trainer.communicate(timeout=60)[0]
    assert (trainer.returncode, run.status().state) == (0, State.FINISHED)
    evaluations = harness.rows(run, "eval")
    assert [(row["step"], len(row["scores"])) for row in evaluations] == [(step, 2) for step in copies]
    assert evaluations[0]["time"] == round(header.evaluating[1][1], 3)
    best = weights.read(run.best_weights)
    harness.assert_same_tensors(best.tensors, tensorfile.under(copies[best.header.step], tensors))
    assert newest_checkpoint(run)[1].evaluating == ()
    assert_history_is_whole(run)
