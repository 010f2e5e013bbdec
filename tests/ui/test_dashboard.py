import asyncio
import gc
import math
import sys

import msgspec
import pytest

from dqn_tui.config import presets
from dqn_tui.render import chart
from dqn_tui.render.series import Series
from dqn_tui.runs import metrics
from dqn_tui.runs.messages import Command, Evaluation, Notice, State
from dqn_tui.ui import layout
from dqn_tui.ui.apps.dashboard import Dashboard
from dqn_tui.ui.curves import Curves
from dqn_tui.ui.terminal.pacer import Pacer
from tests.ui import scene

PANELS = ("Game", "Q-values", "Episode return", "Loss", "Average Q", "Epsilon", "Replay")
EVALUATION = Evaluation(30, tuple(100.0 + 45 * n for n in range(30)))
SCALARS = ("mine/entropy", "mine/[b]dead", f"mine/{'very_' * 9}long", "other/bonus", "other/error")


def drive(feed, script, size=(80, 24), **options):
    scene.drive(scene.dashboard(feed, **options), script, size)


@pytest.mark.parametrize(
    ("size", "keys", "options"),
    [
        ((80, 24), [], {}),
        ((80, 24), ["r"], {"full_actions": True}),
        ((80, 24), [], {"evaluation": EVALUATION}),
        ((80, 24), ["question_mark"], {}),
        ((120, 36), [], {}),
        ((80, 24), ["v", "left_square_bracket", "left_square_bracket", "g"], {}),
        ((80, 24), ["c"], {"scalars": SCALARS[:3]}),
    ],
    ids=["small", "ascii-18-actions", "evaluating", "help", "large", "value", "charts"],
)
def test_snapshot(screenshot, size, keys, options):
    times = iter(range(0, 10**9, 60))  # each notice is stale by the next tick
    app = scene.dashboard(scene.StillFeed(**options), clock=lambda: next(times))
    assert scene.picture(app, size, keys) == screenshot


@pytest.mark.parametrize("full_actions", [False, True])
@pytest.mark.parametrize("size", [(80, 24), (100, 30), (200, 60)])
def test_every_panel_and_every_action_is_on_screen(size, full_actions):
    feed = scene.StillFeed(full_actions)

    async def script(press):
        text = await press()
        for words in (*PANELS, *feed.view.action_names, "TRAINING", "Quit"):
            assert f" {words} " in text.replace(">", " ")
        assert ">FIRE" in text and "9,800 steps/s · 1 h 23 min left" in text and "…" not in text
        feed.change(evaluation=EVALUATION)
        text = await press()
        assert all(f" {score:.0f}" in text for score in EVALUATION.scores)
        assert "mean 752 ± 396 (40% of human)" in text and "human 1,652" in text and "Epsilon ─ 0.05" in text

    drive(feed, script, size)


@pytest.mark.parametrize(
    ("agent", "words"),
    [
        ({"preset": "rainbow"}, ["Epsilon ─ none", "Noisy layers", "KL loss", "prioritised"]),
        ({"preset": "fast"}, ["Epsilon ─ 0.01 ─ held up to 200"]),
        ({"replay": False}, ["Replay ─ none", "learned"]),
    ],
)
def test_the_panels_tell_the_truth_about_each_agent(agent, words):
    async def script(press):
        text = await press()
        assert all(word in text for word in words), text

    drive(scene.StillFeed(), script, (140, 36), agent=agent)


def test_a_plug_ins_explorer_shows_only_the_epsilon_that_it_reports():
    feed = scene.StillFeed()
    settings = msgspec.structs.replace(presets.build({"game": "SpaceInvaders"}), exploration="softmax")

    async def script(press):
        assert "Epsilon ─ 0.10" in await press()
        feed.curves = feed.curves._replace(epsilon=Series())
        text = await press()
        assert "Epsilon ─ none" in text and "softmax explores" in text
        feed.change(evaluation=EVALUATION)
        assert "Epsilon ─ 0.05" in await press()

    scene.drive(Dashboard(settings, feed), script)


def test_the_charts_page_shows_every_scalar_six_at_a_time():
    feed = scene.StillFeed(scalars=SCALARS)

    async def script(press):
        assert "c Charts" in await press()
        first = await press("c", "left")
        assert first.count("╭") == first.count("╮") == 6 and "← → More" in first
        for words in ("KL loss", "Average Q ─ 2", "mine/entropy ─ 0.84", "mine/[b]dead", "_long ─ 0.14"):
            assert words in first
        second = await press("right", "right")
        assert second.count("╭") == 1 and "other/error ─ -0.96" in second
        feed.curves = Curves()  # as when a trainer starts again
        text = await press()
        assert text.count("Not yet") == 2 and "More" not in text
        feed.curves = scene.StillFeed(scalars=SCALARS).curves
        assert (await press("r")).isascii()
        assert "Episode return" in await press("c")

    drive(feed, script, agent={"preset": "rainbow"})


def test_panels_tile_the_screen_for_every_action_set():
    names = scene.view(True).action_names
    for width, height in ((80, 24), (81, 70), (300, 24), (160, 48), (400, 120)):
        for count in range(3, 19):
            body = layout.frame(width, height).body
            for arrange in (layout.training, layout.large_game, layout.map_of_states):
                areas = arrange(body, names[:count])
                assert sum(area.area for area in areas) == width * (height - 3)
                assert all(area.width >= 16 and area.height >= 3 for area in areas)


def test_keys_send_absolute_commands_and_answer_at_once():
    feed = scene.StillFeed()

    async def script(press):
        assert "Did pause." in await press("space")
        feed.change(state=State.PAUSED)
        assert ". Step" in await press("full_stop")
        await press("p", "s", "e", "plus")
        feed.change(state=State.TRAINING, evaluation=Evaluation(30, ()))
        text = await press()
        assert "0 of 30 games" in text and "9,800 steps/s" in text and "e Back" in text
        await press("e", "minus")
        feed.change(state=State.EVALUATING)
        text = await press("e")
        assert "Training is waiting" in text and "e Back" not in text and "steps/s" not in text

    drive(feed, script)
    verbs = ["pause", "advance", "unpause", "save", "evaluate", "speed", "train", "speed"]
    assert [command.verb for command in feed.sent] == verbs
    assert [command.value for command in feed.sent if command.verb == "speed"] == [2, 0.5]


def test_render_modes():
    async def script(press):
        assert "▀" in await press()
        assert (await press("r")).isascii()
        assert "what the network sees" in await press("r")
        assert "colour blocks" in await press("r")

    drive(scene.StillFeed(), script)


def test_quitting_asks_first():
    feed = scene.StillFeed()

    async def script(press):
        assert "Save and stop" in await press("ctrl+c")
        assert "Save and stop" not in await press("escape", "enter")
        assert feed.sent == []
        await press("q", "enter")
        assert feed.sent == [Command("stop")] and press.app.return_code is None
        feed.change(state=State.STOPPED)
        await asyncio.sleep(0.3)
        assert press.app.return_code == 0

    drive(feed, script)


def test_a_dialog_does_not_send_the_whole_screen_again(monkeypatch):
    async def script(press):
        await press()
        sent, app = [], press.app
        monkeypatch.setattr(
            app, "_display", lambda _, update: update and sent.append(update.render_segments(app.console))
        )
        await press("q")
        await press("escape")
        assert "Save and stop" in "".join(sent) and "Average Q" not in "".join(sent)

    drive(scene.StillFeed(), script, (160, 48))


def test_troubles_show_in_words_that_are_not_read_as_markup():
    feed = scene.StillFeed(device="cpu", device_note="CUDA finds no GPU")
    feed.recorder.add(
        msgspec.structs.replace(feed.view, random=True, q_values=(math.nan, math.inf, -1e9, 0, 0, 0))
    )

    async def script(press):
        text = await press()
        assert "On the CPU: CUDA finds no GPU." in text and "?FIRE" in text
        feed.change(state=State.COMPILING)
        text = await press()
        assert "COMPILING" in text and "steps/s" not in text and "?FIRE" in text and "--no-compile" in text
        feed.change(state=State.CRASHED, problem="[bold]x[/]\x1b[2J", notices=(Notice(0, "old"),))
        text = await press()
        assert "CRASHED" in text and "[bold]x[/]?[2J" in text
        await press.pilot.resize_terminal(50, 10)
        assert "50×10 is too small" in await press()
        await press.pilot.resize_terminal(100, 30)
        assert "Episode return" in await press()

    drive(feed, script)


def test_memory_is_flat_over_ten_thousand_refreshes():
    """Each refresh is of a panel with a row that it has never shown before."""
    feed = scene.StillFeed()

    async def script(press):
        panel, blocks = press.app.page._screen.q_values, []
        for refresh in range(12_000):
            panel.draw(msgspec.structs.replace(feed.view, q_values=(refresh / 1000, 1, 2, 3, 4, 20)), (2, 3))
            panel.flush(math.inf)
            if refresh % 20 == 0:
                await asyncio.sleep(0)
                panel.render_lines(panel.size.region)
            if refresh in (1999, 11_999):
                gc.collect()
                blocks.append((sys.getallocatedblocks(), len(press.app.query("*"))))
        assert blocks[1][1] == blocks[0][1]
        assert blocks[1][0] - blocks[0][0] < 10_000

    drive(feed, script)


def test_history_read_in_pieces_gives_the_same_moving_mean():
    rows, pieces = scene.history(300, 3000), Curves()
    for start in range(0, len(rows), 37):
        pieces = pieces.extended(rows[start : start + 37])
    scores = [row.score for row in rows if hasattr(row, "score")]
    expected = [sum(scores[max(0, n - 10) : n]) / min(n, 10) for n in range(1, 301)]
    assert pieces.recent_mean.mean.tolist() == pytest.approx(expected)


def test_late_evaluations_and_a_scalar_that_starts_late_are_drawn_at_their_own_steps():
    rows = scene.history(40, 4000)
    evaluations = [row for row in rows if isinstance(row, metrics.Eval)]
    late = Curves().extended([row for row in rows if row not in evaluations])
    for row in evaluations:
        late = late.extended([row])

    def drawn(curves):
        return chart.draw(chart.Chart(curves.games, curves.recent_mean, curves.evaluations), 60, 12)

    assert drawn(late) == drawn(Curves().extended(rows))
    assert late.evaluations.x.tolist() == [1000, 2000, 3000, 4000]
    reports = (({}, 4100), ({"a/b": 7}, 4200), ({}, 4300))
    trains = [msgspec.structs.replace(late.last_train, scalars=named, step=step) for named, step in reports]
    assert late.extended(trains).scalars["a/b"].x.tolist() == [4200]


@pytest.mark.parametrize(
    ("rate", "round_trip"), [(32_000, 0.02), (32_000, 0.3), (10**7, 0.002), (10**7, 0.3)]
)
def test_the_pacer_fills_a_link_without_queueing_on_it(rate, round_trip):
    pacer, replies, free_at, waits, sent = Pacer(), [], 0, [], 0
    pacer.requested(-1)
    pacer.replied(round_trip - 1)
    for tick in range(1200):
        now = tick / 30
        while replies and replies[0] <= now:
            pacer.replied(replies.pop(0))
        if (size := min(5000, pacer.allowance(now))) > 0:
            pacer.spend(size)
            pacer.requested(now)
            free_at = max(free_at, now) + size / rate
            replies.append(free_at + round_trip)
            if now >= 20:
                waits.append(free_at - now)
                sent += size
    assert max(waits) < 0.15
    assert sent / 20 > 0.6 * min(rate, 30 * 5000)
