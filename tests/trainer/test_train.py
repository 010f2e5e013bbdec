import numpy as np
import pytest
import torch

from dqn_tui.agent.network import to_blocks
from dqn_tui.runs.chunks import Rows
from tests import harness


def started(settings, journal=lambda row: None):
    training = harness.training_for(settings, journal)
    training.start_games(harness.emulator_for(settings))
    return training


@pytest.mark.parametrize("envs", [1, 6, 8])
def test_updates_keep_to_the_steps_whatever_the_number_of_games(envs):
    training = started(harness.small(envs=envs, update_period_steps=4, max_game_frames=60, batch_size=1))
    harness.train_until(training, 100)
    assert training.agent.updates == 0
    harness.train_until(training, 300)
    assert 0 <= (training.step - 100) // 4 - training.agent.updates <= 2 * training.block


def test_the_target_is_copied_every_so_many_steps():
    training = started(harness.small(envs=1, update_period_steps=10, target_period_steps=150))
    learner, copies = training.agent.learner, []
    while training.step < 320:
        before = learner.target.output.bias.clone()
        training.play_round()
        if not torch.equal(before, learner.target.output.bias):
            copies.append(training.step)
            assert torch.equal(learner.target.output.bias, learner.online.output.bias)
    assert copies == [150, 300]


def test_the_replay_gives_back_what_the_agent_saw_and_did(monkeypatch):
    settings = harness.small(envs=1, warmup_steps=10**6, max_game_frames=700)
    training, seen = started(settings), []
    act = training.agent.act
    monkeypatch.setattr(
        training.agent, "act", lambda stacks, *rest: seen.append((stacks, act(stacks, *rest))) or seen[-1][1]
    )
    for _ in range(600):
        before = training.step
        training.play_round()
        if training.step == before:
            seen.pop()
    batch = training.agent.replay.sample(torch.arange(training.step))
    stacks, actions = (torch.from_numpy(np.concatenate(column)) for column in zip(*seen, strict=True))
    assert len(seen) < 598
    assert torch.equal(batch.screens[:, :-1], to_blocks(stacks))
    assert torch.equal(batch.actions[:, 0], actions)


@pytest.mark.parametrize(("life_loss_terminal", "terminals"), [(True, 5), (False, 1)])
def test_a_lost_life_is_terminal_and_the_game_goes_on(life_loss_terminal, terminals):
    journal = []
    settings = harness.small(
        envs=1, warmup_steps=10**6, max_game_frames=10**5, life_loss_terminal=life_loss_terminal
    )
    training = started(settings, journal.append)
    while not (games := training.play_round()):
        pass
    rows = Rows(*map(np.concatenate, zip(*journal, strict=True)))
    assert rows.terminals.sum() == terminals
    assert games == [(rows.rewards.sum(), training.step)]


@pytest.mark.parametrize("envs", [1, 6])
def test_without_a_replay_each_step_is_learned_once_and_in_order(monkeypatch, envs):
    settings = harness.small(envs=envs, replay=False, update_period_steps=4, batch_size=4, max_game_frames=60)
    training, learned = started(settings), []
    learn = training.agent.learner.learn
    monkeypatch.setattr(
        training.agent.learner,
        "learn",
        lambda batch, *rest: learned.extend(batch.places.tolist()) or learn(batch, *rest),
    )
    harness.train_until(training, 300)
    assert learned == list(range(100, 100 + len(learned)))
    assert len(learned) > 180


def test_the_input_is_centred_on_the_warm_up():
    training = started(harness.small(centred_input=True, held_out_states=50))
    harness.train_until(training, 100)
    for network in (training.agent.learner.online, training.agent.learner.target):
        assert network.mean_screen.max() > 100
        assert network.encode(training.held_out)[:, -16:].float().mean(0).abs().max() <= 0.5


def test_the_seed_decides_the_weights():
    states = []
    for seed in (1, 1, 2):
        training = started(harness.small(seed=seed, envs=4, update_period_steps=2, threads=2))
        harness.train_until(training, 200)
        states.append(training.agent.learner.state())
    harness.assert_same_tensors(states[0], states[1])
    assert not torch.equal(states[0]["online.output.weight"], states[2]["online.output.weight"])
