import msgspec
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from dqn_tui.render import chart
from dqn_tui.runs import metrics
from dqn_tui.runs.lineage import Origin
from dqn_tui.ui.columns import Columns
from dqn_tui.ui.curves import Curves
from dqn_tui.ui.lens import Lens
from dqn_tui.ui.plot import Plot, Seeds, Subject
from tests.ui import histories, scene
from tests.ui.histories import until

MORE, LESS = "right_square_bracket", "left_square_bracket"
KEYS = ["left", "right", "pageup", "pagedown", "home", "end", "plus", "minus", "0", MORE, LESS, "l", "t"]
ROWS = histories.rows(5000, 50_000_000)
CURVES = Curves(origin=Origin("parent", 12_000_000, 12_000)).extended(ROWS)


def forked_dashboard(**options):
    feed = scene.StillFeed()
    feed.curves = CURVES
    return scene.dashboard(feed, clock=lambda: 0, **options)


def test_snapshot(screenshot):
    assert scene.picture(forked_dashboard(), keys=["f", "pageup"]) == screenshot


def test_zooming_into_a_long_run_reaches_its_rows():
    row = next(row for row in ROWS if type(row) is metrics.Train and row.step == 49_990_000)

    async def script(press):
        text = await press()
        assert "/ Dopamine DQN, sticky actions" in text and "!fork" in text
        text = await press("c", "down", "down", "f", *["plus"] * 7, "left")
        assert "mine/[b]gap" in text and "zoom x128" in text and text.isascii()
        assert f"step 49,990,000  {row.scalars['mine/[b]gap']:.4g} " in text and "49.9M" in text
        text = await press("t", "0", MORE, "l")
        assert "at 13h53m10s" in text and "log - smoothed over 17 min" in text and "!fork" in text
        assert "> mine/[b]gap" in await press("f")

    scene.drive(forked_dashboard(mode="ascii"), script)


def test_a_metric_is_found_by_name_and_value_comes_with_the_return_received():
    feed = scene.StillFeed(scalars=("diagnostics/predicted_value", "diagnostics/received_return"))

    async def script(press):
        assert "newest  Q 0.8415  R 0.9093" in await press("i", "f")
        await press("slash", "q")  # which is no key to quit here
        await until(press, "Average Q")
        await press("enter")
        text = await until(press, "╭ Average Q")
        assert "newest  2 " in text and feed.sent == []

    scene.drive(scene.dashboard(feed), script)


@settings(max_examples=25)
@given(st.lists(st.sampled_from(KEYS), max_size=30), st.sampled_from(["score", "evaluation", "loss", "none"]))
def test_whatever_is_pressed_the_cursor_stays_on_the_chart(keys, metric):
    subject, lens = Subject(metric, (Seeds((CURVES.columns.trace(metric),)),)), Lens()
    for key in keys:
        lens = lens.pressed(key, subject.traces, 70)
    plot = Plot(subject, lens, 70)
    assert 0 <= plot.start < plot.end
    assert (plot.readings()[0] is None) == (metric == "none")
    assert len(chart.draw(plot.chart(), 76, 18)) == (0 if metric == "none" else 18)


def test_a_history_that_comes_in_pieces_has_the_same_columns_in_few_blocks():
    rows = [
        msgspec.structs.replace(row, scalars={}) if type(row) is metrics.Train else row for row in ROWS[:50]
    ]
    rows, pieces = rows + ROWS[50:1000], Columns()
    for start in range(0, len(rows), 7):
        pieces = pieces.extended(rows[start : start + 7])
    whole = Columns().extended(rows)
    assert len(pieces.trains.blocks) < 10 and pieces.trace("mine/[b]gap").steps[0] == 260_000
    for metric in whole.metrics:
        np.testing.assert_allclose(pieces.trace(metric).values, whole.trace(metric).values)
