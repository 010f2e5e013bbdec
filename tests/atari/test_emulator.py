import ale_py
import numpy as np
import pytest
from PIL import Image

from dqn_tui.atari import console
from dqn_tui.atari.emulator import ColourTwin, Emulator
from dqn_tui.atari.protocol import Protocol
from dqn_tui.text.errors import UserError


def step(emulator, actions):
    emulator.send(np.array(actions))
    return emulator.receive()


def assert_same_screen(colour, grey):
    """The network's screen is the maximum of the twin's two frames, in luminance, resized by area."""
    merged = np.maximum(*(np.asarray(Image.fromarray(frame).convert("L")) for frame in colour))
    down, across = (np.eye(size).repeat(84, 0).reshape(84, size, size).mean(1) for size in merged.shape)
    assert np.abs(down @ merged @ across.T - grey).max() <= 3


def test_a_score_is_that_of_a_whole_game_taken_straight_from_the_console():
    emulator = Emulator("SpaceInvaders", Protocol(noop_max=0), 4)
    now, rng, lives_lost = emulator.reset([0]), np.random.default_rng(0), 0
    single = ale_py.ALEInterface()
    single.setFloat("repeat_action_probability", 0)
    single.loadROM(ale_py.roms.get_rom_path("space_invaders"))
    single.reset_game()
    total = steps = 0
    while not single.game_over():
        assert not now.ended[0]
        action = rng.integers(6)
        total += sum(single.act(single.getMinimalActionSet()[action]) for _ in range(4))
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


@pytest.mark.parametrize("most", [0, 1, 3])
def test_no_ops_run_from_none_to_the_most(most):
    emulator = Emulator("Breakout", Protocol(noop_max=most, max_frames=1), 1)
    emulator.reset([0])
    # Every second step begins a game.
    frames = [emulator._env.step(np.zeros(1, int))[4]["episode_frame_number"][0] for _ in range(40)]
    assert set(frames[1::2]) == set(range(most + 1))


@pytest.mark.parametrize(("full_actions", "count"), [(False, 3), (True, 9)])
def test_actions_are_counted_as_the_emulator_has_them(full_actions, count):
    emulator = Emulator("Skiing", Protocol(full_actions=full_actions), 1)
    assert console.action_count("Skiing", full_actions) == len(emulator.action_names) == count


def test_a_step_of_one_frame_shows_that_frame_alone():
    protocol = Protocol(frame_skip=1)
    emulator, twin = Emulator("Asteroids", protocol, 1), ColourTwin("Asteroids", protocol)
    emulator.reset([0]), twin.reset([0])
    for _ in range(20):
        now, screens = step(emulator, [0]), twin.step(np.array([0]))
    assert (screens[0] != screens[1]).any()
    assert_same_screen(screens[[1, 1]], now.stacks[0, 0])


def test_qbert_on_arm_ends_with_its_score_when_the_cartridge_restarts(monkeypatch):
    monkeypatch.setattr(console, "_MISREADS_QBERT", True)
    emulator, receive = Emulator("Qbert", Protocol(), 2, count=2), ale_py.AtariVectorEnv.recv
    script = iter([[25, 25], [-25, 25], [0, 25], [25, 25]])

    def scripted(env):
        stacks, _, *rest = receive(env)
        return stacks, np.array(next(script)), *rest

    monkeypatch.setattr(ale_py.AtariVectorEnv, "recv", scripted)
    emulator.reset([0])
    _, last, first, second = (step(emulator, [0, 0]) for _ in range(4))
    assert (last.scores.tolist(), last.game_over.tolist()) == ([25, 50], [True, False])
    assert first.lengths.tolist() == [0, 3] and first.stacks[:, 0].any((1, 2)).tolist() == [False, True]
    assert second.scores.tolist() == [25, 100] and not second.ended.any()


def test_a_folder_of_roms_is_used_in_silence_and_its_faults_are_named(tmp_path, monkeypatch, capsys):
    (tmp_path / "pong.bin").write_bytes(console.rom("Pong").read_bytes())
    (tmp_path / "boxing.bin").write_bytes(b"another")
    monkeypatch.setenv("ALE_ROMS_DIR", str(tmp_path))
    assert len(Emulator("Pong", Protocol(), 1).action_names) == 6
    for game, words in (("Breakout", "has no breakout.bin"), ("Boxing", "checksum is wrong")):
        with pytest.raises(UserError, match=f"{words}.*unset ALE_ROMS_DIR"):
            Emulator(game, Protocol(), 1)
    monkeypatch.setenv("ALE_ROMS_DIR", str(tmp_path / "gone"))
    with pytest.raises(UserError, match="is not a folder"):
        ColourTwin("Pong", Protocol())
    assert capsys.readouterr() == ("", "")
