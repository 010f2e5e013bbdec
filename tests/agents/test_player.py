import pytest

from dqn_tui.agents.player import Player
from dqn_tui.atari.protocol import Protocol


@pytest.mark.parametrize(("game", "lives"), [("Amidar", 4), ("Kaboom", 0)])
def test_lives_are_true_or_left_out(game, lives):
    player = Player(game, Protocol())
    player.start([0], 0)
    assert player.step(0, action=0).lives == lives
