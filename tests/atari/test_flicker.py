import numpy as np
import pytest

from dqn_tui.atari.emulator import ColourTwin
from dqn_tui.atari.flicker import Afterglow
from dqn_tui.atari.protocol import Protocol


def film(draw, count=20):
    frames = np.zeros((count, 60, 160, 3), np.uint8)
    afterglow = Afterglow(frames[0].copy())
    for time, frame in enumerate(frames):
        draw(frame, time)
        afterglow.add(frame)
    return frames, afterglow.screens()


@pytest.mark.parametrize("turn", [2, 3, 4, 5, 6])
def test_sprites_that_take_turns_each_show_once_where_they_last_were(turn):
    def draw(frame, time):
        left = 25 * (time % turn) + time // 2
        frame[10:20, left : left + 8] = 200

    frames, screens = film(draw)
    assert np.array_equal(screens.max(0), frames[-turn:].max(0))


@pytest.mark.parametrize(
    ("speed", "width", "period"), [(1 / 3, 1, 1), (1, 1, 1), (1, 8, 1), (2, 2, 1), (7, 1, 1), (1, 2, 2)]
)
def test_a_moving_thing_leaves_no_trail(speed, width, period):
    def draw(frame, time):
        left = int(speed * time)
        frame[10:14, left : left + width] = 200 * (time % period == 0)

    frames, screens = film(draw)
    assert np.array_equal(screens, frames[-2:])


def test_pacman_shows_four_ghosts():
    twin = ColourTwin("Pacman", Protocol())
    twin.reset([0])
    for step in range(160):
        screens = twin.step(np.array([1 + step // 10 % 4]))
    ghosts = (screens[:, :, 12:148] == (252, 144, 200)).all(-1)  # the power pills lie outside these columns
    assert 3.8 < ghosts.any(0).sum() / ghosts[1].sum() < 4.2
