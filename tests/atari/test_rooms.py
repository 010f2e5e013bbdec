import numpy as np

from dqn_tui.atari.emulator import ColourTwin
from dqn_tui.atari.protocol import Protocol

RIGHT = np.array([3])


def test_rooms_are_read_from_the_very_game_that_is_shown():
    twin = ColourTwin("MontezumaRevenge", Protocol(sticky_actions=0.25, max_frames=200))
    twin.reset([0])
    console = twin._rooms._ale
    for actions in np.random.default_rng(0).integers(18, size=(160, 1)):  # three games
        assert np.array_equal(twin.step(actions)[1], console.getScreenRGB()) or twin._ended
    assert twin.rooms_reached == (1,)

    twin.reset([0])
    twin._rooms._ale.setRAM(42, 152)  # puts the player past the right-hand door
    twin.step(RIGHT)
    assert twin.rooms_reached == (1, 2)
    for _ in range(50):  # into the next game
        twin.step(RIGHT)
    assert twin.rooms_reached == (2, 1)


def test_other_games_have_no_rooms():
    twin = ColourTwin("Pong", Protocol())
    twin.reset([0])
    assert twin.rooms_reached == ()
