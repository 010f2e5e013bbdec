import signal

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from dqn_tui.runs.messages import State
from tests import harness
from tests.fixtures import stored


def test_tensorboard_reads_the_true_history_and_a_parts_scalars_across_a_kill_and_a_resume(workdir):
    trainer, run = harness.start_run(
        tensorboard=True, envs=1, threads=1, eval_period_steps=0, **stored.WITH_COUNTING
    )
    harness.wait_for_state(run, State.TRAINING)
    harness.send(run, "evaluate")
    harness.wait_for(lambda: harness.rows(run, "episode") and harness.rows(run, "eval"))
    harness.send(run, "save")
    saved = harness.wait_for(lambda: run.status().saved_step)
    harness.wait_for(lambda: harness.rows(run, "train")[-1]["step"] > saved)
    harness.send(run, "pause")
    trainer.send_signal(signal.SIGKILL)
    trainer.wait()
    left_open = EventAccumulator(str(run.events)).Reload()
    assert left_open.Scalars("time/fps")[-1].step > saved

    assert harness.cli("resume", run, "--steps", run.status().step + 1).returncode == 0
    trains, games = harness.rows(run, "train"), harness.rows(run, "episode")[-100:]
    reported, errors = (
        [(row["step"], row["scalars"][name]) for row in trains if name in row.get("scalars", ())]
        for name in ("counting/batch_size", "diagnostics/td_error")
    )
    assert reported == [(row["step"], 4) for row in trains if row["loss"] is not None] != []
    for reader in (EventAccumulator(str(run.events)), left_open):
        read = {tag: reader.Scalars(tag) for tag in reader.Reload().Tags()["scalars"]}
        assert [event.step for event in read["time/fps"]] == [row["step"] for row in trains]
        assert [(event.step, event.value) for event in read["eval/mean_reward"]] == [
            (row["step"], row["mean"]) for row in harness.rows(run, "eval")
        ]
        assert [(event.step, event.value) for event in read["counting/batch_size"]] == reported
        assert [event.step for event in read.get("diagnostics/td_error", ())] == [step for step, _ in errors]
        last = {tag: events[-1].value for tag, events in read.items()}
        assert last["rollout/ep_len_mean"] == pytest.approx(sum(g["length"] for g in games) / len(games))
        assert last["rollout/ep_rew_mean"] == pytest.approx(sum(g["score"] for g in games) / len(games))
        assert last["rollout/exploration_rate"] == pytest.approx(0.1)
        assert last["train/n_updates"] == trains[-1]["updates"]
        assert last["train/loss"] == pytest.approx([row["loss"] for row in trains if row["loss"]][-1])
