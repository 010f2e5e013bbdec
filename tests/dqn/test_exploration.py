from itertools import groupby

import numpy as np
import pytest

from dqn_tui.config import presets
from dqn_tui.dqn.agent import make_explorer

ACTIONS, GAMES = 1000, 50  # two random actions in a row are seldom the same
Q_VALUES = np.tile(np.eye(1, ACTIONS, 7, dtype=np.float32), (GAMES, 1))
NO_GAME = np.zeros(GAMES, bool)


def explorer_of(**changes):
    return make_explorer(presets.build({"game": "Pong", "warmup_steps": 100} | changes), ACTIONS, GAMES)


def played(explorer, rounds, step=10**7, new_games=NO_GAME):
    """The random actions, and -1 for the greedy ones: [rounds, games]."""
    rng = np.random.default_rng(0)
    chosen = [explorer.choose(Q_VALUES, step, new_games, rng) for _ in range(rounds)]
    actions, random = map(np.array, zip(*chosen, strict=True))
    assert (actions[~random] == 7).all()
    return np.where(random, actions, -1)


@pytest.mark.parametrize(("step", "epsilon"), [(99, 1), (600, 0.55), (5000, 0.1)])
def test_epsilon_is_the_share_of_random_actions(step, epsilon):
    explorer = explorer_of(epsilon_decay_steps=1000)
    assert explorer.epsilon(step) == pytest.approx(epsilon)
    assert (played(explorer, 400, step) >= 0).mean() == pytest.approx(epsilon, abs=0.01)


def test_a_noisy_agent_takes_random_actions_only_in_the_warm_up():
    explorer = explorer_of(exploration="noisy")
    assert (played(explorer, 20, step=99) >= 0).all()
    assert (played(explorer, 20, step=100) < 0).all()


def test_held_actions_last_by_a_capped_zeta_law():
    games = played(explorer_of(hold_max_steps=20, epsilon_end=0.3), 2000).T
    lengths = np.array([len(list(run)) for game in games for action, run in groupby(game) if action >= 0])
    assert [(lengths == n).mean() for n in (1, 2)] == pytest.approx([6 / np.pi**2, 1.5 / np.pi**2], abs=0.015)
    assert np.quantile(lengths, 0.999) == 20


def test_no_action_is_held_into_a_new_game():
    explorer, new_games = explorer_of(hold_max_steps=20, epsilon_end=0), np.arange(GAMES) < GAMES / 2
    played(explorer, 1, step=0)
    held = played(explorer, 1, new_games=new_games)[0] >= 0
    assert held[~new_games].any() and not held[new_games].any()
