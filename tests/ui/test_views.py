"""The value view, the map, `watch` and `play`, driven by their keys."""

import math
import re
from pathlib import Path

import msgspec
import pytest

from dqn_tui.agents.player import Player
from dqn_tui.atari.protocol import Protocol
from dqn_tui.config.architecture import Architecture
from dqn_tui.runs import packing
from dqn_tui.runs.directory import Run
from dqn_tui.runs.mapping import Failure, Map, Mapper, Progress
from dqn_tui.runs.messages import Command, State
from dqn_tui.runs.weights import Header
from dqn_tui.ui.apps.embed import Embed
from dqn_tui.ui.apps.play import Play
from dqn_tui.ui.apps.watch import Watch
from dqn_tui.ui.recording import Recorder
from tests.ui import scene

AGENT = Header("SpaceInvaders", Protocol(), Architecture(actions=6), 2_000_000)


def mapper(full_actions=False):
    """States on a spiral. State n scores n, and is worth n / 100."""
    view, made = scene.view(full_actions), Mapper()
    turns = [(n / 400, n / 15) for n in range(200)]
    points = [(0.5 + r * math.cos(angle), 0.5 + r * math.sin(angle)) for r, angle in turns]
    views = [packing.pack(msgspec.structs.replace(view, score=n)) for n in range(200)]
    made.news = Map("SpaceInvaders", view.action_names, 5000, points, [n / 100 for n in range(200)], views)
    return made


def paused_watch(full_actions=False):
    views = iter([packing.unpack(m.packed) for m in scene.recorder(scene.view(full_actions)).recording.steps])
    app = Watch(AGENT, "[b]agent", next(views), lambda: next(views), "blocks")
    app.playback.paused = True
    for _ in range(250):
        app.playback.advance()
    return app


def advised_play(full_actions=False):
    return Play("SpaceInvaders", Protocol(), scene.view(full_actions), None, "blocks")


def embed(full_actions=False):
    return Embed("SpaceInvaders", "agent", mapper(full_actions), "blocks")


def score(text):
    return int(re.search(r"score (-?\d+)", text)[1])


@pytest.mark.parametrize("make", [paused_watch, advised_play, embed])
def test_snapshot(screenshot, make):
    assert scene.picture(make()) == screenshot


@pytest.mark.parametrize("make", [paused_watch, advised_play, embed])
def test_18_actions_and_the_help_fit_the_smallest_screen_and_ascii_is_ascii(make):
    async def script(press):
        text = await press()
        assert all(f" {name} " in text.replace(">", " ") for name in scene.view(True).action_names)
        assert "…" not in text and "q Quit" in text
        text = await press("r", "question_mark")
        assert text.isascii() and re.search(r"escape closes \+", text)

    scene.drive(make(True), script)


def test_a_recording_holds_a_minute_and_finds_events_across_missed_views():
    recorder, view = Recorder(15), scene.view()
    for length in range(1000):
        recorder.add(msgspec.structs.replace(view, length=length, score=0))
    for length, points, lives in ((1007, 35, 2), (3, 0, 3)):
        recorder.add(msgspec.structs.replace(view, length=length, score=points, lives=lives))
    kept = recorder.recording.steps
    assert len(kept) == 900 and sum(len(step.packed) for step in kept) < 20e6
    assert [step[2:5] for step in kept[-3:]] == [(0, False, False), (35, True, False), (0, False, True)]
    assert packing.unpack(kept[-1].packed) == recorder.recording.view


def test_winding_back_in_the_dashboard_shows_each_moment_and_leaves_training_alone():
    feed = scene.StillFeed()

    async def script(press):
        present = await press("v")
        assert "Value" in present and "Episode return" not in present
        assert "reward +5" in await press("left_square_bracket")
        text = await press("left_square_bracket")
        assert "life lost ─" in text and "5.0 s back" in text and "lives 3" in text
        before = await press("left")
        assert "lives 4" in before and f"V {max(feed.view.q_values) + 0.5 * 44 / 60 - 1:.3f}" in before
        feed.recorder.add(feed.view)
        assert await press() == before
        assert "20.0 s back" in await press("home", "left")
        assert "saliency" in await press("g")
        assert "s back" not in await press("space")
        assert feed.sent == []
        feed.change(state=State.PAUSED)
        await press("left", "right", "right")
        assert feed.sent == [Command("advance")]
        assert "Episode return" in await press("escape")

    scene.drive(scene.dashboard(feed), script, (120, 36))


def test_watch_pauses_steps_and_counts_games():
    views = (msgspec.structs.replace(scene.view(), score=n, ended=n == 1) for n in range(10**6))
    app = Watch(AGENT, "[b]agent", next(views), lambda: next(views), "blocks")

    async def script(press):
        while "Game 1 scored 1." not in (text := await press()):
            pass
        assert "WATCHING" in text and "[b]agent" in text
        held = score(text := await press("space"))
        assert "PAUSED" in text and "game 2 · mean 1" in text
        assert score(await press("right", "full_stop")) == held + 2
        assert score(await press("left")) == held + 1
        assert "2× speed" in await press("plus", "space")
        assert "PAUSED" in await press("left")

    scene.drive(app, script)


def test_the_cursor_moves_over_the_map_by_keys_and_mouse():
    app = embed()

    async def script(press):
        states, panel = app.page.news, app.page.panels[0]
        assert score(await press()) == 199
        assert score(await press("comma")) == 198
        assert score(await press("home", "right_square_bracket")) == 4
        for key, axis, sign in (("right", 0, 1), ("shift+down", 1, 1), ("left", 0, -1), ("up", 1, -1)):
            before, after = score(await press()), score(await press(key))
            assert sign * (states.points[after][axis] - states.points[before][axis]) > 0
        column, row = panel.grid(states).cells[170].tolist()
        await press.pilot.click(panel, offset=(column + 1, row + 1))
        assert score(await press()) == 170

    scene.drive(app, script, (120, 36))


def test_the_dashboard_maps_the_newest_weights_and_takes_keys_meanwhile(monkeypatch):
    feed, started = scene.StillFeed(), []
    feed.run = Run(Path("run"))
    monkeypatch.setattr(Mapper, "start", lambda self, request: started.append((self, request.path)))

    async def script(press):
        await press("m")
        assert feed.sent == [Command("checkpoint")] and started[0][1] == str(feed.run.latest_weights)
        started[0][0].news = Progress("Playing", 0.25)
        assert "Map ─ 25%" in await press("n")
        assert "Episode return" in await press("m")
        started[0][0].news = mapper().news
        assert "200 states" in await press("m") and len(started) == 1
        await press("n")
        started[1][0].news = Failure("No [red]luck.")
        assert "No [red]luck." in await press()

    scene.drive(scene.dashboard(feed), script)


def test_play_waits_for_a_key_ends_at_the_limit_and_starts_again():
    rules, taken = Protocol(max_frames=60, noop_max=0), []
    player = Player("Breakout", rules)

    def step(action):
        taken.append(player.action_names[action])
        return player.step(0, action=action)

    app = Play("Breakout", rules, player.start([0], 0), step, "blocks")

    async def script(press):
        text = await press()
        assert "READY" in text and "Advice" not in text and taken == []
        await press("right")
        while "GAME OVER" not in (text := await press()):
            pass
        assert (taken[0], taken[-1], len(taken)) == ("RIGHT", "NOOP", 15) and "Your mean (1)" in text
        assert "game 2" in (text := await press("enter")) and "READY" in text

    scene.drive(app, script)


def test_play_ranks_the_player_among_the_papers():
    last = msgspec.structs.replace(scene.view(), score=1700, ended=True)

    async def script(press):
        text = await press("space")
        assert re.findall(r"Paper's \w+|This game |Random", text) == [
            "Paper's DQN",
            "This game ",
            "Paper's human",
            "Random",
        ]
        assert "above random play and the paper's human, below its DQN" in text and "103% of human" in text

    scene.drive(Play("SpaceInvaders", Protocol(), scene.view(), lambda action: last, "blocks"), script)
