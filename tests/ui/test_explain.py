"""The explanation's screen, driven by its keys, on a real picture and made-up numbers."""

import re
from concurrent.futures import Future

import numpy as np
import pytest

from dqn_tui.config import presets
from dqn_tui.config.architecture import Architecture
from dqn_tui.render import shrink
from dqn_tui.trainer.explain.records import Layer, Minibatch, Play, Provenance, Target, Update
from dqn_tui.ui.apps.explain import Explain
from dqn_tui.ui.slides.deck import Deck
from dqn_tui.ui.slides.pen import Pen
from dqn_tui.ui.slides.plots import Bars, Columns
from tests.ui import scene


def wave(*shape):
    return np.sin(np.arange(np.prod(shape)) * 1.7).round(3).reshape(shape).astype(np.float32)


def records(full_actions=False):
    view, settings = scene.view(full_actions), presets.build({"game": "SpaceInvaders", "preset": "fast"})
    frames, screen = shrink.frames(view.screens), np.frombuffer(view.network_input, np.uint8).reshape(84, 84)
    q, rewards = np.array(view.q_values, np.float32), 5.0 * (np.arange(200) % 30 == 0)
    architecture = Architecture.of(settings, len(q))
    maps = wave(32, 20, 20) * np.arange(1, 33)[:, None, None]
    agent = Provenance(settings, architecture, 0, 2_000_000, frozenset({"target", "optimiser"}))
    play = Play(
        action_names=view.action_names,
        game_step=150,
        frames=frames,
        next_frames=frames,
        score=view.score,
        stack=np.stack([np.roll(screen, -age, 1) for age in (3, 2, 1, 0)]),
        layers=(Layer("conv1", maps, 8224), Layer("dense", wave(512).clip(0), 10**6)),
        head_weight_count=3078,
        outputs_per_action=1,
        dueling=True,
        q_values=q,
        noiseless_q_values=q,
        spreads=None,
        epsilon=0.01,
        action=1,
        random=False,
        rewards=rewards,
        learning_rewards=rewards.clip(max=1),
        reward_scalars={},
        life_lost=False,
        played_steps=200,
    )
    ones, y = np.ones(64, np.float32), 1 + 0.99**5 * q[1]
    positions, screens = (150 + 37 * np.arange(64)) % 200, np.stack([screen] * 64)
    batch = Minibatch(
        200, positions, screens, screen, 5, ones.astype(int), ones, ones * 0.99**5, ones, np.ones(200)
    )
    errors = np.concatenate([[y - q[1]], 1.5 * wave(63)])
    update = Update(
        minibatch=batch,
        target=Target(q, q, q[1], 0, np.array([y]), None),
        prediction=q[1:2],
        targets=q[1] + errors,
        q_values=q[1] * ones,
        errors=errors,
        error_clip=1,
        losses=errors**2 / 2,
        loss=0.5,
        new_priority=0.9,
        gradient_norm=1.2,
        rate=1e-4,
        trial_minibatches=4,
        weight_changes={"conv1": 2e-5, "dense": 1e-5},
        q_before=np.stack([q] * 32),
        q_after=q + 0.01 * (1 + wave(32, len(q))),
    )
    return agent, play, update


def explain(mode="blocks", full_actions=False, update=None):
    agent, play, made = records(full_actions)
    if not update:
        (update := Future()).set_result(made)
    return Explain(Deck("[b]agent", agent, play, update), mode)


@pytest.mark.parametrize(
    ("mode", "size", "keys"),
    [("blocks", (80, 24), "7"), ("ascii", (80, 24), "3"), ("blocks", (160, 48), "5")],
    ids=["target", "ascii-layers", "large-reward"],
)
def test_snapshot(screenshot, mode, size, keys):
    assert scene.picture(explain(mode), size, keys) == screenshot


def place(text):
    figure = re.search(r"[─-] (\d)/\d ", text)
    return int(re.search(r"page (\d) of 9", text)[1]), int(figure[1]) if figure else None


def test_keys_go_through_figures_and_pages_and_scroll_the_words():
    async def script(press):
        assert "[b]agent" in await press("left")
        assert place(await press("right", "space")) == (1, 1)
        assert place(await press("left")) == (0, 2)
        assert place(await press("4", "pagedown", "enter")) == (5, 2)
        assert "ablation" not in (text := await press("7")) and "↓ more" in text
        assert "ablation" in (text := await press(*["down"] * 6)) and "↑ back" in text
        text = await press("9")
        assert ">FIRE " in text and "and 5 lower" in text and "Made up: a new optimiser" in text
        assert (text := await press("r", "question_mark")).isascii() and "theta, theta-" in text
        await press.pilot.resize_terminal(160, 48)
        text = await press("escape")
        assert place(text) == (9, None) and "How far the weights moved" in text and text.isascii()

    scene.drive(explain(full_actions=True), script)


def test_the_pages_on_learning_wait_for_the_update_and_a_fault_closes_the_screen():
    for fails in (False, True):

        async def script(press, fails=fails):
            assert "still being worked out" in await press("8")
            update = press.app.page.deck.update
            update.set_exception(ValueError()) if fails else update.set_result(records()[2])
            text = await press()
            assert not press.app.is_running if fails else "the TD error" in text

        scene.drive(explain(update=Future()), script)


def drawn(plot, width, height):
    return [
        "".join(segment.text for segment in line).rstrip() for line in plot(Pen(True, False), width, height)
    ]


def test_columns_rise_and_hang_from_zero_and_bars_keep_the_marked_row():
    assert drawn(Columns([2, 1, 0, -1], marked=1), 9, 4) == ["  2 #", "  0 ##__", " -1    #", "     ^"]
    bars = Bars(["a", "b", "c", "d"], [0, 4, 3, 2], ["0", "4", "3", "2"], marked=0)
    assert drawn(bars, 15, 3) == [" >a #        0", "  b ######## 4", "  and 2 lower"]
