from itertools import groupby

import numpy as np
import pytest

from dqn_tui.agent.policy import Explorer

BEST = 10**6  # no random action is this, and no two are likely to be the same


def played(explorer, games, steps, epsilon):
    rng = np.random.default_rng(0)
    chosen = [explorer.choose(lambda: np.full(games, BEST), epsilon, rng) for _ in range(steps)]
    actions, random = map(np.array, zip(*chosen, strict=True))
    assert ((actions != BEST) == random).all()
    return actions


def test_epsilon_is_the_share_of_random_actions():
    assert (played(Explorer(100, BEST), 100, 200, 0.1) != BEST).mean() == pytest.approx(0.1, abs=0.01)


def test_held_actions_last_by_a_capped_zeta_law():
    games = played(Explorer(50, BEST, hold_max_steps=20), 50, 2000, 0.3).T
    lengths = np.array([len(list(run)) for game in games for action, run in groupby(game) if action != BEST])
    assert [(lengths == n).mean() for n in (1, 2)] == pytest.approx([6 / np.pi**2, 1.5 / np.pi**2], abs=0.015)
    assert lengths.max() == 20


def test_no_action_is_held_into_a_new_game():
    explorer, restarted = Explorer(100, BEST, hold_max_steps=20), np.arange(100) < 50
    played(explorer, 100, 1, 1)
    explorer.restart(restarted)
    held = played(explorer, 100, 1, 0)[0] != BEST
    assert held[~restarted].any() and not held[restarted].any()
