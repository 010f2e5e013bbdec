import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st

from dqn_tui.agent.hardware import CPU
from dqn_tui.agent.network import to_blocks
from dqn_tui.agent.replay import Replay

EVENTS = ["step", "step", "step", "lost life", "game over", "time-out", "restart"]


def screen(number):
    """Screen 0 is black, and every other is unlike the rest."""
    return torch.from_numpy(((np.arange(84 * 84) + 1) * number % 251).astype(np.uint8).reshape(84, 84))


def play(script, stack):
    """The rows that these events give, and the same as a plain list of whole transitions for each row."""
    games = [[] for _ in script[0]]
    rows, transitions, number = [], [], 0
    for events in script:
        slots, whole = [], []
        for game, event in zip(games, events, strict=True):
            number += 1
            if event == "restart":  # as after a resume: the game in progress is dropped
                game.clear()
            terminal = bool(game) and event in ("lost life", "game over")
            slots.append((screen(number), number % 18, float(number), terminal, len(game)))
            game.append(number)
            if len(game) > 1:
                whole.append((([0] * stack + game)[-stack - 1 :], number % 18, float(number), terminal))
                if event in ("game over", "time-out"):
                    game.clear()
        screens, actions, rewards, terminals, lengths = zip(*slots, strict=True)
        rest = (
            torch.tensor(actions),
            torch.tensor(rewards),
            torch.tensor(terminals),
            torch.tensor(lengths).int(),
        )
        rows.append([field[None] for field in (torch.stack(screens), *rest)])
        transitions.append(whole)
    return rows, transitions


def assert_holds(replay, expected):
    assert replay.size == len(expected)
    if expected:
        batch = replay.sample(torch.arange(len(expected)) + 7 * len(expected))
        screens = torch.stack([torch.stack([screen(n) for n in numbers]) for numbers, *_ in expected])
        assert torch.equal(batch.screens, to_blocks(screens))
        assert list(zip(*(field.tolist() for field in batch[1:]), strict=True)) == [t[1:] for t in expected]


scripts = st.integers(1, 3).flatmap(
    lambda envs: st.lists(st.tuples(*[st.sampled_from(EVENTS)] * envs), min_size=12, max_size=50)
)


@given(scripts, st.integers(3, 20), st.integers(1, 4))
def test_samples_equal_those_of_a_list(script, capacity, stack):
    replay = Replay(capacity, len(script[0]), stack, CPU)
    rows, transitions = play(script, stack)
    for count, row in enumerate(rows, 1):
        replay.add(*row)
        recent = [t for whole in transitions[:count][-replay.window :] for t in whole]
        assert_holds(replay, recent[-capacity:])


@given(scripts, st.integers(1, 11))
def test_rows_added_in_bulk_from_mid_game_give_no_false_history(script, skipped):
    replay = Replay(200, len(script[0]), 4, CPU)
    rows, transitions = play(script, 4)
    replay.add(*map(torch.cat, zip(*rows[skipped:], strict=True)))
    last_missing = skipped * len(script[0])
    whole = [t for row in transitions[skipped:] for t in row if not any(0 < n <= last_missing for n in t[0])]
    assert_holds(replay, whole)


def test_with_games_of_usual_length_it_holds_exactly_its_capacity():
    rows, _ = play([("game over",) if row % 120 == 119 else ("step",) for row in range(700)], 4)
    replay = Replay(500, 1, 4, CPU)
    for row in rows:
        replay.add(*row)
    assert replay.size == 500
