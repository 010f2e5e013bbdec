"""Keys as a terminal sends them: once, then after a delay, then many times a second, and never released."""

import numpy as np
import pytest

from dqn_tui.ui.joystick import Joystick
from tests.ui import scene

ALL = scene.view(True).action_names


def held(key, start, end, delay=0.5):
    return [(step, key) for step in (start, *np.arange(start + delay, end, 1 / 30))]


def actions(keys, seconds, names=ALL, game="Seaquest", jitter=0):
    """The action of each step, by its time."""
    stick, rng, taken = Joystick(game, names), np.random.default_rng(0), {}
    arrivals = np.maximum.accumulate([step + rng.uniform(0, jitter) for step, _ in keys])
    waiting = list(zip(arrivals.tolist(), (key for _, key in keys), strict=True))
    for now in np.arange(0.06, seconds, 1 / 15).tolist():
        while waiting and waiting[0][0] <= now:
            assert stick.press(*waiting.pop(0)[::-1])
        taken[now] = names[stick.take(now)]
    return taken


def between(taken, start, end):
    return {action for now, action in taken.items() if start <= now < end}


@pytest.mark.parametrize("delay", [0.25, 0.48])
@pytest.mark.parametrize("jitter", [0, 0.05])
def test_a_held_key_never_stalls_and_stops_soon_after_its_release(delay, jitter):
    taken = actions(held("right", 0, 2, delay), 3, jitter=jitter)
    assert between(taken, 0, 2) == {"RIGHT"} and between(taken, 2.2, 3) == {"NOOP"}


def test_taps_last_only_as_long_as_this_keyboards_delay():
    taken = actions([*held("right", 0, 1, 0.2), (2, "left")], 3)
    assert between(taken, 2.01, 2.2) == {"LEFT"} and between(taken, 2.3, 3) == {"NOOP"}


def test_moving_goes_on_while_the_button_is_held_or_tapped():
    taken = actions([*held("right", 0, 1), *held("space", 1, 3)], 4)
    assert between(taken, 1, 3) <= {"RIGHT", "RIGHTFIRE"} and between(taken, 1.55, 3) == {"RIGHTFIRE"}
    assert between(taken, 3.2, 4) == {"NOOP"}
    taken = actions([*held("left", 0, 1), *((1 + n * 0.3, "space") for n in range(6))], 3)
    assert between(taken, 1, 2.7) == {"LEFT", "LEFTFIRE"}


def test_firing_goes_on_when_moving_begins_and_a_single_shot_does_not():
    taken = actions([*held("space", 0, 1), *held("left", 1, 2)], 3)
    assert between(taken, 1.01, 2) == {"LEFTFIRE"} and between(taken, 2.2, 3) == {"NOOP"}
    assert between(actions([(0, "space"), *held("left", 0.3, 2)], 3), 0.31, 2) == {"LEFT"}


def test_turning_stopping_and_nudging():
    taken = actions([*held("right", 0, 1), (1, "up"), (1.2, "x"), (2, "shift+left"), (2.5, "D")], 3)
    assert between(taken, 1.01, 1.2) == {"UP"} and between(taken, 1.21, 2) == {"NOOP"}
    assert [action for now, action in taken.items() if now > 2 and action != "NOOP"] == ["LEFT", "RIGHT"]


def test_two_directions_pressed_together_are_a_diagonal():
    assert between(actions([(0, "up"), *held("right", 0.03, 2)], 2), 0, 2) == {"UPRIGHT"}


@pytest.mark.parametrize("names", [ALL, ("NOOP", "FIRE", "RIGHT", "LEFT"), ("FIRE", "UPRIGHT", "DOWNLEFT")])
def test_every_action_can_be_reached(names):
    presses = [[(0, key), *[(0.01, "space")] * fire] for key in "123456789" for fire in (0, 1)]
    assert {action for keys in presses for action in actions(keys, 0.1, names).values()} == set(names)


def test_a_game_without_the_combination_takes_the_shot_and_then_moves():
    taken = actions([(0, "right"), (0.1, "space")], 0.3, ("NOOP", "FIRE", "RIGHT", "LEFT"))
    assert list(taken.values()) == ["RIGHT", "FIRE", "RIGHT", "RIGHT"]


def test_up_moves_pongs_paddle_up():
    assert set(actions([(0, "up")], 0.3, ("NOOP", "FIRE", "RIGHT", "LEFT"), "Pong").values()) == {"RIGHT"}
