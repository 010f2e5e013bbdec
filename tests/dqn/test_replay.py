import functools
from collections import namedtuple

import hypothesis
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from dqn_tui.config.settings import Settings
from dqn_tui.devices.hardware import CPU
from dqn_tui.dqn.priorities import Priorities
from dqn_tui.dqn.replay import Replay
from tests import harness

Slot = namedtuple("Slot", "number action reward terminal")
EVENTS = ["step", "step", "step", "lost life", "game over", "time-out", "restart"]


@functools.cache
def screen(number):
    """Screen 0 is black, and every other is unlike the rest."""
    return torch.from_numpy(((np.arange(84 * 84) + 1) * number % 251).astype(np.uint8).reshape(84, 84))


def screens_of(numbers):
    return torch.stack([screen(number) for number in numbers])


def play(script):
    """The rows that these events give, and every transition as its row, its game and its place in that.

    A game is a plain list of slots: the screen's number, the action, the reward and whether it is terminal.
    """
    games = [[] for _ in script[0]]
    rows, transitions, number = [], [], 0
    for events in script:
        slots = []
        for index, event in enumerate(events):
            number += 1
            if event == "restart":  # as after a resume: the game in progress is dropped
                games[index] = []
            game = games[index]
            terminal = bool(game) and event in ("lost life", "game over")
            slots.append((screen(number), number % 18, number % 7 - 3.0, terminal, len(game)))
            game.append(Slot(number, *slots[-1][1:4]))
            if len(game) > 1:
                transitions.append((len(rows), game, len(game) - 1))
                if event in ("game over", "time-out"):
                    games[index] = []
        screens, actions, rewards, terminals, lengths = zip(*slots, strict=True)
        rest = (*map(torch.tensor, (actions, rewards, terminals)), torch.tensor(lengths).int())
        rows.append([field[None] for field in (torch.stack(screens), *rest)])
    return rows, transitions


def naive_step(game, place, settings):
    """The action, the return and the discount of one transition, and the steps to its next state."""
    total, discount, steps = 0, 1, 0
    for slot in game[place : place + settings.return_steps]:
        total += discount * slot.reward
        discount, steps = 0 if slot.terminal else discount * settings.discount, steps + 1
        if slot.terminal:
            break
    return game[place].action, total, discount, steps


def assert_holds(replay, settings, transitions, last_number, sequence_steps=0):
    assert replay.size == len(transitions)
    if not transitions:
        return
    batch, stack, length = harness.all_transitions(replay), settings.frame_stack, sequence_steps or 1
    fields = (batch.actions, batch.returns, batch.discounts, batch.next_rows, batch.weights)
    samples = torch.stack(fields, 1).view(len(transitions), length, -1).tolist()
    for index, (_, game, place) in enumerate(transitions):
        game = [slot for slot in game if slot.number <= last_number]
        steps = [naive_step(game, at, settings) for at in range(place, min(len(game), place + length))]
        numbers = ([0] * stack + [slot.number for slot in game] + [0] * 20)[place:]
        ours, inside = samples[index], len(steps)
        assert [tuple(step[:3]) for step in ours[:inside]] == [step[:3] for step in steps]
        # The loss of a sequence is the mean over its steps inside the game.
        assert [step[4] for step in ours] == pytest.approx(
            [length / inside] * inside + [0] * (length - inside)
        )
        if sequence_steps:
            longer = length + settings.return_steps
            states, next_states = numbers[:length], numbers[:longer]
            next_rows = [index * longer + at + step[3] for at, step in enumerate(steps)]
            assert [step[3] for step in ours[:inside]] == next_rows
        else:
            states, next_states = numbers[:stack], numbers[steps[0][3] :][:stack]
        assert torch.equal(batch.states[index].view(-1, 84, 84), screens_of(states))
        assert torch.equal(batch.next_states[index].view(-1, 84, 84), screens_of(next_states))


def made(envs, capacity, sequence_steps=0, **changes):
    settings = Settings(game="Pong", envs=envs, discount=0.5, **changes)
    return settings, Replay(settings, capacity, CPU, sequence_steps)


def held(transitions, count, replay):
    """Those that the replay should have after `count` rows."""
    return [t for t in transitions if count - replay.window <= t[0] < count][-replay.capacity :]


scripts = st.integers(1, 3).flatmap(
    lambda envs: st.lists(st.tuples(*[st.sampled_from(EVENTS)] * envs), min_size=12, max_size=50)
)


@pytest.mark.parametrize("kind", ["one step", "n steps", "sequences"])
@hypothesis.settings(max_examples=20)
@given(scripts, st.integers(3, 20), st.integers(1, 4), st.integers(2, 5))
def test_samples_equal_those_of_a_list(kind, script, capacity, size, steps):
    changes = {
        "one step": {"frame_stack": size},
        "n steps": {"frame_stack": size, "return_steps": steps},
        "sequences": {"frame_stack": 1, "sequence_steps": steps, "return_steps": size},
    }[kind]
    settings, replay = made(len(script[0]), capacity, **changes)
    (rows, transitions), sequence_steps = play(script), changes.get("sequence_steps", 0)
    for count, row in enumerate(rows, 1):
        replay.add(*row)
        expected = held(transitions, count, replay)
        assert_holds(replay, settings, expected, count * settings.envs, sequence_steps)


@hypothesis.settings(max_examples=20)
@given(scripts, st.integers(1, 11))
def test_rows_added_in_bulk_from_mid_game_give_no_false_history(script, skipped):
    settings, replay = made(len(script[0]), 200)
    rows, transitions = play(script)
    replay.add(*map(torch.cat, zip(*rows[skipped:], strict=True)))
    whole = [t for t in transitions if t[1][max(0, t[2] - 4)].number > skipped * settings.envs]
    assert_holds(replay, settings, whole, 10**6)


def test_with_games_of_usual_length_it_holds_exactly_its_capacity():
    rows, _ = play([("game over",) if row % 120 == 119 else ("step",) for row in range(700)])
    _, replay = made(1, 500)
    for row in rows:
        replay.add(*row)
    assert replay.size == 500


@hypothesis.settings(max_examples=15)
@given(scripts, st.integers(3, 20), st.randoms(use_true_random=False))
def test_priorities_equal_those_of_a_dictionary(script, capacity, rng):
    _, replay = made(len(script[0]), capacity, frame_stack=1, prioritised_replay=True)
    (rows, transitions), priorities, highest = play(script), {}, 1
    grid = torch.arange(300) * (2**63 // 300)
    for count, row in enumerate(rows, 1):
        replay.add(*row)
        numbers = [game[place].number for _, game, place in held(transitions, count, replay)]
        priorities = {number: priorities.get(number, highest) for number in numbers}
        if not numbers:
            continue
        indices = harness.all_transitions(replay).indices
        touched = rng.choices(range(len(numbers)), k=3)
        errors = [rng.choice([0.25, 1.0, 4.0, 9.0]) for _ in touched]
        replay.prioritise(replay.at(torch.tensor([touched])), -torch.tensor([errors]))
        for index in touched:
            priorities[numbers[index]] = (
                max(e for i, e in zip(touched, errors, strict=True) if i == index) ** 0.5
            )
        highest = max(highest, max(errors) ** 0.5)
        assert replay.state()["priorities"].tolist() == pytest.approx(list(priorities.values()), rel=1e-4)
        if count % 6 == 0:
            counts = (indices == replay.sample(grid[None], torch.zeros(())).indices.T).sum(0)
            assert counts.sum() == len(grid)
            shares = np.array(list(priorities.values())) / sum(priorities.values())
            np.testing.assert_allclose(counts, len(grid) * shares, atol=2.1)


def filled(events, **changes):
    _, replay = made(1, 10, frame_stack=1, prioritised_replay=True, priority_exponent=1, **changes)
    for row in play([(event,) for event in events])[0]:
        replay.add(*row)
    return replay


@pytest.mark.parametrize(("progress", "weight"), [(0.0, 4**-0.4), (0.5, 4**-0.7), (1.0, 4**-1)])
def test_importance_weights_grow_stricter_as_the_run_goes(progress, weight):
    replay = filled(["step"] * 3)
    replay.prioritise(replay.at(torch.tensor([[0, 1]])), torch.tensor([[0.5, 2.0]]))
    batches = replay.sample(torch.tensor([[0, 2**62], [2**62, 2**62]]), torch.tensor(progress))
    np.testing.assert_allclose(batches.weights, [[1, weight], [1, 1]], rtol=1e-5)


def test_the_priority_of_a_sequence_counts_only_the_steps_inside_its_game():
    replay = filled(["step", "step", "game over", "step"], sequence_steps=2)
    replay.prioritise(replay.at(torch.tensor([[0, 1]])), torch.tensor([[1.0, -3.0, 5.0, 99.0]]))
    assert replay.state()["priorities"].tolist() == pytest.approx([2, 5])


@given(st.dictionaries(st.integers(0, 1999), st.floats(2**-10, 2**10, width=32), min_size=1))
def test_the_sum_tree_finds_what_a_running_total_does(values):
    tree = Priorities(2000, CPU)
    tree.set(torch.arange(2000), torch.ones(2000))
    tree.set(torch.arange(2000), torch.tensor([values.get(index, 0.0) for index in range(2000)]))
    indices, weights = map(np.array, zip(*sorted(values.items()), strict=True))
    middles = (weights.cumsum() - weights / 2) / weights.sum()
    found = tree.find(torch.tensor([0, *middles, 1 - 2**-40], dtype=torch.float64))
    assert found.tolist() == [indices[0], *indices, indices[-1]]
