import ale_py
import numpy as np
import pytest
from PIL import Image

from dqn_tui.atari.emulator import ColourTwin, Emulator
from dqn_tui.atari.protocol import Protocol


def step(emulator, actions):
    emulator.send(np.array(actions))
    return emulator.receive()


def assert_same_screen(colour, grey):
    """The network's screen is the maximum of the twin's two frames, in luminance, resized by area."""
    merged = np.maximum(*(np.asarray(Image.fromarray(frame).convert("L")) for frame in colour))
    fine = Image.fromarray(merged).resize((160 * 21, len(merged) * 84), Image.Resampling.NEAREST)
    assert np.abs(np.asarray(fine.resize((84, 84), Image.Resampling.BOX), int) - grey).max() <= 3


def test_a_score_is_that_of_a_whole_game_taken_straight_from_the_console():
    emulator = Emulator("SpaceInvaders", Protocol(noop_max=0), 4)
    now, rng, lives_lost = emulator.reset([0]), np.random.default_rng(0), 0
    console = ale_py.ALEInterface()
    console.setFloat("repeat_action_probability", 0)
    console.loadROM(ale_py.roms.get_rom_path("space_invaders"))
    console.reset_game()
    total = steps = 0
    while not console.game_over():
        assert not now.ended[0]
        action = rng.integers(6)
        total += sum(console.act(console.getMinimalActionSet()[action]) for _ in range(4))
        now, steps = step(emulator, [action]), steps + 1
        lives_lost += now.life_lost[0]
    assert (now.ended[0], now.game_over[0], now.scores[0], now.lengths[0]) == (True, True, total, steps)
    assert total > 30 and lives_lost >= 2

    now = step(emulator, [1])
    assert (now.scores[0], now.lengths[0], now.ended[0], now.life_lost[0]) == (0, 0, False, False)
    assert not now.stacks[0, :3].any() and now.stacks[0, 3].any()


def test_a_time_out_ends_a_game_without_being_terminal_and_nothing_presses_fire():
    emulator = Emulator("Breakout", Protocol(max_frames=800), 4)
    emulator.reset([0])
    steps = [step(emulator, [0]) for _ in range(200)]
    assert [now.ended[0] for now in steps] == [False] * 199 + [True]
    assert not steps[-1].game_over[0]
    assert steps[-1].lives[0] == 5


def test_a_wrapped_score_counter_does_not_wreck_the_score():
    emulator = Emulator("Asterix", Protocol(), 4, count=2)
    emulator.reset([0])
    emulator.send(np.zeros(2, int))
    stacks, _, *rest = emulator._env.recv()
    emulator._env.recv = lambda: (stacks, np.array([500 - 1_000_000, -50]), *rest)
    assert emulator.receive().scores.tolist() == [500, -50]


def test_action_sets():
    assert Emulator("Breakout", Protocol(), 1).action_names == ("NOOP", "FIRE", "RIGHT", "LEFT")
    assert len(Emulator("Breakout", Protocol(full_actions=True), 1).action_names) == 18


@pytest.mark.parametrize("protocol", [Protocol(sticky_actions=0.25), Protocol(max_frames=402)])
def test_the_twin_stays_in_step_from_game_to_game(protocol):
    emulator, twin, rng = (
        Emulator("Breakout", protocol, 4),
        ColourTwin("Breakout", protocol),
        np.random.default_rng(0),
    )
    emulator.reset([5])
    twin.reset([5])
    games = 0
    while games < 2:
        actions = rng.integers(4, size=1)
        now, screens = step(emulator, actions), twin.step(actions)
        games += now.ended[0]
        if not now.ended[0] and now.lengths[0] % 25 == 0:
            assert_same_screen(screens, now.stacks[0, -1])
