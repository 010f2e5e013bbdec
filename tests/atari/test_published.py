import pytest

from dqn_tui.atari import games, published
from dqn_tui.config import presets


def at(curve, step):
    place = curve.steps.index(step)
    return curve.low[place], curve.mean[place], curve.high[place]


def test_the_figures_are_those_of_the_sources():
    assert at(published.curve(published.DQN, "Pong"), 2e6) == (-20.2, -8.5, 4.9)
    assert at(published.curve(published.RAINBOW, "Pong"), 5e6) == (17.4, 18.4, 19.7)
    assert at(published.curve(published.BTR, "SpaceInvaders"), 7.5e6) == (10_965,) * 3


@pytest.mark.parametrize("agent", [published.DQN, published.RAINBOW, published.BTR])
def test_each_agent_has_sixty_whole_curves(agent):
    curves = [curve for game in games.roms() if (curve := published.curve(agent, game))]
    assert len(curves) == 60
    for curve in curves:
        points = list(zip(curve.steps, curve.low, curve.mean, curve.high, strict=True))
        assert len(points) == 48 and points == sorted(points)
        assert all(low <= mean <= high for _, low, mean, high in points)


def test_every_preset_gets_a_curve_at_its_own_frames_to_a_step():
    def curve(**settings):
        return published.for_run(presets.build({"game": "Pong", **settings}))

    agents = {preset: curve(preset=preset).agent for preset in presets.PRESETS}
    assert (agents["nature"], agents["rainbow"], agents["btr"]) == ("Dopamine DQN", "Dopamine Rainbow", "BTR")
    assert (curve().steps[0], curve(frame_skip=2).steps[0]) == (250_000, 500_000)
    assert curve(game="Tetris") is None
