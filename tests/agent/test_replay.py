import functools
from collections import namedtuple

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from dqn_tui.agent.hardware import CPU
from dqn_tui.agent.network import to_blocks
from dqn_tui.agent.priorities import Priorities
from dqn_tui.agent.replay import Replay
from dqn_tui.config.settings import Settings

Slot = namedtuple("Slot", "number action reward terminal")
EVENTS = ["step", "step", "step", "lost life", "game over", "time-out", "restart"]


@functools.cache
def screen(number):
    """Screen 0 is black, and every other is unlike the rest."""
    return torch.from_numpy(((np.arange(84 * 84) + 1) * number % 251).astype(np.uint8).reshape(84, 84))


@functools.cache
def blocks(number):
    return to_blocks(screen(number))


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
    """The return, the discount and the reach of one transition."""
    total, discount, reach = 0, 1, 0
    for slot in game[place : place + settings.return_steps]:
        total += discount * (max(-1, min(1, slot.reward)) if settings.clip_rewards else slot.reward)
        discount, reach = discount * settings.discount, reach + 1
        if slot.terminal:
            return total, 0, reach
    return total, discount, reach


def naive_sample(game, place, settings):
    """The numbers of its screens, and the action and `naive_step` of each of its steps inside the game."""
    stack, recurrent = settings.frame_stack, settings.network == "recurrent"
    places = range(place, min(len(game), place + (settings.sequence_steps if recurrent else 1)))
    steps = [(game[at].action, *naive_step(game, at, settings)) for at in places]
    numbers = [0] * stack + [slot.number for slot in game] + [0] * 20
    if recurrent:
        return numbers[place : place + settings.sequence_steps + settings.return_steps], steps
    reach = steps[0][-1]
    after = numbers[place + reach : place + reach + stack]
    return numbers[place : place + stack] + (after if settings.return_steps > 1 else after[-1:]), steps


def assert_holds(replay, settings, transitions, last_number):
    assert replay.size == len(transitions)
    if not transitions:
        return
    batch = replay.sample(torch.arange(len(transitions)) + 7 * len(transitions))
    steps = torch.stack([batch.actions, batch.returns, batch.discounts, batch.reaches], 2).tolist()
    for screens, ours, (_, game, place) in zip(batch.screens, steps, transitions, strict=True):
        so_far = [slot for slot in game if slot.number <= last_number]
        numbers, expected = naive_sample(so_far, place, settings)
        assert torch.equal(screens, torch.stack([blocks(number) for number in numbers]))
        assert [tuple(step) for step in ours if step[-1]] == expected


def made(envs, capacity, **changes):
    settings = Settings(game="Pong", envs=envs, discount=0.5, **changes)
    return settings, Replay(settings, capacity, CPU)


def held(transitions, count, replay):
    """Those that the replay should have after `count` rows."""
    return [t for t in transitions if count - replay.window <= t[0] < count][-replay.capacity :]


scripts = st.integers(1, 3).flatmap(
    lambda envs: st.lists(st.tuples(*[st.sampled_from(EVENTS)] * envs), min_size=12, max_size=50)
)


@pytest.mark.parametrize("kind", ["one step", "n steps", "sequences"])
@given(scripts, st.integers(3, 20), st.integers(1, 4), st.integers(2, 5), st.booleans())
def test_samples_equal_those_of_a_list(kind, script, capacity, size, steps, clip):
    changes = {
        "one step": {"frame_stack": size},
        "n steps": {"frame_stack": size, "return_steps": steps},
        "sequences": {
            "network": "recurrent",
            "frame_stack": 1,
            "sequence_steps": steps,
            "return_steps": size,
        },
    }
    settings, replay = made(len(script[0]), capacity, clip_rewards=clip, **changes[kind])
    rows, transitions = play(script)
    for count, row in enumerate(rows, 1):
        replay.add(*row)
        assert_holds(replay, settings, held(transitions, count, replay), count * settings.envs)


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


@given(scripts, st.integers(3, 20), st.randoms(use_true_random=False))
def test_priorities_equal_those_of_a_dictionary(script, capacity, rng):
    _, replay = made(len(script[0]), capacity, prioritised_replay=True, priority_exponent=0.5)
    (rows, transitions), priorities, highest = play(script), {}, 1
    grid = torch.arange(1000) * (2**63 // 1000)
    for count, row in enumerate(rows, 1):
        replay.add(*row)
        numbers = [game[place].number for _, game, place in held(transitions, count, replay)]
        priorities = {number: priorities.get(number, highest) for number in numbers}
        if not numbers:
            continue
        places = replay.sample(torch.arange(len(numbers))).places
        touched = rng.choices(range(len(numbers)), k=3)
        errors = [rng.choice([0.25, 1.0, 4.0, 9.0]) for _ in touched]
        replay.prioritise(places[touched], torch.tensor(errors))
        for index in touched:
            priorities[numbers[index]] = (
                max(e for i, e in zip(touched, errors, strict=True) if i == index) ** 0.5
            )
        highest = max(highest, max(errors) ** 0.5)
        assert replay.state()["priorities"].tolist() == pytest.approx(list(priorities.values()), rel=1e-4)
        if count % 6 == 0:
            counts = (replay.draw(grid).places[:, None] == places).sum(0)
            assert counts.sum() == len(grid)
            shares = np.array(list(priorities.values())) / sum(priorities.values())
            np.testing.assert_allclose(counts, len(grid) * shares, atol=2.1)


@given(st.dictionaries(st.integers(0, 1999), st.floats(2**-10, 2**10, width=32), min_size=1))
def test_the_sum_tree_finds_what_a_running_total_does(values):
    tree = Priorities(2000, CPU)
    tree.set(torch.arange(2000), torch.ones(2000))
    tree.set(torch.arange(2000), torch.tensor([values.get(index, 0.0) for index in range(2000)]))
    indexes, weights = map(np.array, zip(*sorted(values.items()), strict=True))
    middles = (weights.cumsum() - weights / 2) / weights.sum()
    found = tree.find(torch.tensor([0, *middles, 1 - 2**-40], dtype=torch.float64))
    assert found.tolist() == [indexes[0], *indexes, indexes[-1]]
