"""Algorithm 1 on the real emulator."""

import numpy as np
import pytest
import torch

from dqn_tui.dqn.replay import Row
from tests import harness
from tests.fixtures import stored


def started(journal=lambda row, rewards: None, **changes):
    """With the linear network unless another is named, as it is the quickest."""
    loop = harness.loop_for(harness.small(**{"network": "linear"} | changes), journal)
    loop.start(harness.shared_emulator(loop.settings))
    return loop


@pytest.mark.parametrize("envs", [1, 5])
def test_updates_keep_to_the_steps_whatever_the_number_of_games(envs):
    loop = started(envs=envs, update_period_steps=4, max_game_frames=60, batch_size=1)
    harness.train_until(loop, 100)
    assert loop.update_count == 0
    harness.train_until(loop, 300)
    assert 0 <= (loop.step - 100) // 4 - loop.update_count < loop.updates_at_once
    assert loop.agent.optimiser.step_count == loop.update_count


def test_the_target_is_copied_every_so_many_steps_with_its_buffers():
    changes = {"envs": 1, "update_period_steps": 10, "target_period_steps": 150}
    loop, copies = started(code=stored.COUNTING, network="counting", **changes), []
    online, target = loop.agent.online, loop.agent.target
    while loop.step < 320:
        before = target.head.output.linear.bias.clone()
        loop.play_round()
        if not torch.equal(before, target.head.output.linear.bias):
            copies.append(loop.step)
            expected = online.state_dict() | {"network.last_step": loop.step - 1}  # set after the copy
            harness.assert_same_tensors(target.state_dict(), expected)
    assert copies == [150, 300]
    # Only the one pass of an update that learns is in training mode.
    assert [q.network.norm.num_batches_tracked for q in (online, target)] == [22, 20]
    assert [q.network.last_step for q in (online, target)] == [320, 299]


def test_the_replay_gives_back_what_the_agent_saw_and_did():
    settings = harness.small(envs=1, warmup_steps=10**6, max_game_frames=700)
    loop, emulator, seen = harness.loop_for(settings), harness.emulator_for(settings), []
    step = emulator.step
    emulator.step = lambda actions: seen.append((loop.now.stacks.copy(), actions)) or step(actions)
    loop.start(emulator)
    for _ in range(400):
        if not loop.play_round().lengths[0]:
            seen.pop()
    batch = harness.all_transitions(loop.agent.replay)
    stacks, actions = (torch.from_numpy(np.concatenate(column)) for column in zip(*seen, strict=True))
    assert len(seen) == loop.step < 399
    assert torch.equal(batch.states, stacks)
    assert torch.equal(batch.actions, actions)


def test_after_the_warm_up_the_agent_takes_the_best_action_for_the_state_before_it():
    rows = []
    loop = started(lambda row, _: rows.append(row), epsilon_start=0, epsilon_end=0, update_period_steps=10**6)
    harness.train_until(loop, 101)
    for _ in range(30):
        q_values = loop.agent.online(torch.from_numpy(loop.now.stacks))
        loop.play_round()
        assert rows[-1].actions.tolist() == q_values.argmax(1).flatten().tolist()


@pytest.mark.parametrize(("life_loss_terminal", "terminals"), [(True, 5), (False, 1)])
def test_a_lost_life_is_terminal_and_the_game_goes_on(life_loss_terminal, terminals):
    journal, changes = [], {"envs": 1, "warmup_steps": 10**6, "max_game_frames": 10**5}
    loop = started(lambda row, _: journal.append(row), life_loss_terminal=life_loss_terminal, **changes)
    while not (now := loop.play_round()).ended[0]:
        pass
    rows = Row(*map(np.concatenate, zip(*journal, strict=True)))
    assert rows.terminals.sum() == terminals
    assert (now.scores[0], now.lengths[0]) == (rows.rewards.sum(), loop.step)


@pytest.mark.parametrize("clip", [True, False])
def test_rewards_are_clipped_for_learning_only(clip):
    settings = harness.small(
        game="MsPacman", envs=1, warmup_steps=10**6, max_game_frames=800, clip_rewards=clip
    )
    journal = []
    loop = harness.loop_for(
        settings, lambda row, learned: journal.append((*row.rewards, *learned.tolist())), 9
    )
    loop.start(harness.emulator_for(settings))
    harness.train_until(loop, 150)
    assert set(journal) == {(0, 0), (10, 1 if clip else 10)}
    assert harness.all_transitions(loop.agent.replay).returns.tolist() == [x for _, x in journal[1:]]


@pytest.mark.parametrize("envs", [1, 5])
def test_without_a_replay_each_step_is_learned_once_and_in_order(envs):
    loop = started(envs=envs, replay=False, update_period_steps=4, batch_size=4, max_game_frames=60)
    update, learned = loop.agent.update, []
    loop.agent.update = lambda batch, *rest: learned.extend(batch.indices.tolist()) or update(batch, *rest)
    harness.train_until(loop, 300)
    assert learned == list(range(100, 100 + len(learned)))
    assert len(learned) > 180


def test_the_replay_is_told_how_far_the_run_has_come():
    loop, told = started(steps=180), []
    loop.agent.learn = lambda draws, progress: told.append(progress.item())
    harness.train_until(loop, 196)
    assert told == pytest.approx([*np.arange(11) / 10, 1])


def test_the_input_is_centred_on_the_warm_up():
    loop = started(precision="float32", centred_input=True, held_out_states=50)
    harness.train_until(loop, 100)
    for q_network in (loop.agent.online, loop.agent.target):
        pixels = q_network.network.pixels
        assert pixels.mean.max() > 100
        assert pixels(loop.agent.held_out)[:, -1].float().mean(0).abs().max() <= 0.51 * 4 / 255


def test_the_seed_decides_the_weights():
    states = []
    for seed in (1, 1, 2):
        loop = started(network="nature", exploration="noisy", seed=seed)
        harness.train_until(loop, 108)
        states.append(loop.agent.state_dict())
    harness.assert_same_tensors(states[0], states[1])
    assert not torch.equal(*(state["online.head.output.linear.weight"] for state in states[1:]))
