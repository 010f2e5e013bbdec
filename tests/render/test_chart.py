import math

import numpy as np
import pytest

from dqn_tui.render import axes, braille
from dqn_tui.render.chart import BAND, FORK, MARK, Backdrop, Chart, Overlay, draw
from dqn_tui.render.series import Series, mean_of
from dqn_tui.render.trace import Trace


def text(chart, width=40, height=8):
    return ["".join(run for run, _ in row) for row in draw(chart, width, height)]


@pytest.mark.parametrize("height", [1, 2, 8])
@pytest.mark.parametrize(
    ("x", "y", "drawn"),
    [
        ([], [], False),
        ([1, 2], [math.nan, math.inf], False),
        ([0], [0], True),
        ([1, 2, 3], [-21, -21, -21], True),
        ([1, 2, 3, 4], [1, math.nan, -math.inf, None], True),
        ([49_999_999, 50_000_000], [1, 1 + 1e-12], True),
        ([1, 2], [-1e38, 1e38], True),
        ([1, 2], [1e-30, 2e-30], True),
    ],
)
def test_any_series_draws(x, y, drawn, height):
    series = Series().extended(x, y)
    rows = text(Chart(series, series, series, [("human", 1)]), height=height)
    assert [len(row) for row in rows] == [40] * height * drawn
    assert (MARK in "".join(rows)) == drawn
    overlays, backdrop = [Overlay(series, "A", 0, band=True)], Backdrop(series, ["seen"], ["unseen"])
    full = Chart(overlays=overlays, backdrop=backdrop, forks=[(1, 0)], cursor=1, log=True, axis="time")
    rows = text(full._replace(x_end=max(x, default=0)), height=height + 1)
    assert [len(row) for row in rows] == [40] * (height + 1) * drawn


def test_a_level_is_drawn_only_when_in_range():
    rows = text(Chart(line=Series().extended([0, 10], [100, 500]), levels=[("random", 148), ("human", 1652)]))
    assert "random 148" in rows[7]
    assert "human" not in "".join(rows)
    assert (rows[0][:3], rows[7][:3]) == ("500", "100")


def test_a_long_series_stays_small_and_keeps_its_peaks_and_its_mean():
    series, y = Series(), np.random.default_rng(0).random(200_000)
    y[123_456], y[777] = 50, -50
    for start in range(0, len(y), 500):
        series = series.extended(range(start, start + 500), y[start : start + 500])
        assert len(series.x) <= 2048
    thin = series.thinned(100)
    assert (thin.high.max(), thin.low.min(), len(thin.x)) == (50, -50, 100)
    assert thin.x[thin.high.argmax()] == pytest.approx(123_456, abs=2000)
    assert np.average(thin.mean, weights=thin.weight) == pytest.approx(y.mean())


def test_braille_has_the_dots_that_unicode_gives_it():
    ends = np.array([0.0, 1.0])
    assert braille.points(ends, ends, 2, 1).tolist() == [["⡀", "⠈"]]
    assert braille.line(ends, ends, 2, 1).tolist() == [["⡠", "⠊"]]
    assert braille.points(ends + 2, ends, 2, 1).tolist() == [["", ""]]


@pytest.mark.parametrize(("low", "top", "legend"), [(150, "180", "seen"), (5000, "140", "unseen")])
def test_a_backdrop_never_takes_more_than_half_of_the_height(low, top, legend):
    x, edge = np.array([0.0, 10, 1000]), np.array([low, low, 1e6])
    backdrop = Backdrop(Series(x, edge + 15, edge, edge + 30, x * 0 + 1), ["seen"], ["unseen"])
    rows = text(Chart(line=Series().extended([0, 10], [100, 140]), backdrop=backdrop))
    assert (rows[0].strip(), rows[1][:3], rows[-1][:3]) == (legend, top, "100")
    assert (BAND in "".join(rows)) == (legend == "seen")


def test_a_fork_is_marked_at_its_step():
    rows = text(Chart(line=Series().extended([0, 100], [100, 200]), forks=[(25, "level")]), width=44)
    assert rows[0][4:].index(f"{FORK}fork") == 10


def test_a_log_scale_spaces_decades_evenly_and_goes_on_below_zero():
    assert axes.Scale.around(np.array([0.001, 10]), log=True).shares([0.01, 0.1]) == pytest.approx(
        [0.25, 0.5]
    )
    scale = axes.Scale.around(np.array([-1000, 0, 1, 1000]), log=True)
    assert scale.shares([0, 10]) == pytest.approx([0.5, 0.7], abs=0.01)


def test_labels_have_the_digits_that_tell_them_apart():
    assert axes.ticks("steps", 49_990_000, 50_000_000, 30).split() == ["49.99M", "49.995M", "50M"]
    assert axes.ticks("time", 3500, 3800, 40).split() == ["1h", "1h2m"]
    labels = axes.Scale.around(np.array([0.004201, 0.004219]), log=False).labels(2)
    assert labels == {0: "0.004219", 1: "0.004201"}


def test_a_stretch_merges_points_only_when_it_must():
    steps = np.arange(100_000.0)
    trace = Trace(steps, steps / 10, np.where(steps == 70_003, 9, steps % 2))
    far, near = trace.stretch("steps", 0, 99_999, 100), trace.stretch("time", 7000, 7000.5, 100)
    assert (len(far.x), far.high.max(), far.weight.sum()) == (100, 9, 100_000)
    assert near.mean.tolist() == [1, 0, 1, 0, 9, 0, 1, 0]  # with one beyond each end


def test_smoothing_is_a_centred_mean_that_a_huge_value_does_not_spoil():
    steps = np.arange(7.0)
    smooth = Trace(steps, steps, np.array([3e30, 1, 2, 6, 1, 2, 4])).stretch("steps", 0, 6, 100, smoothing=2)
    assert smooth.mean.tolist() == pytest.approx([1.5e30, 1e30, 3, 3, 3, 7 / 3, 3])


def test_seeds_count_as_far_as_each_goes():
    short, long = Series().extended([0, 10], [0, 10]), Series().extended([0, 5, 10, 40], [2, 2, 2, 8])
    mean = mean_of([short, long, Series()], 100)
    assert (mean.x.tolist(), mean.mean.tolist()) == ([0, 5, 10, 40], [1, 3.5, 6, 8])
    assert (mean.low.tolist(), mean.high.tolist()) == ([0, 2, 2, 8], [2, 5, 10, 8])
    assert mean.weight.tolist() == [2, 2, 2, 1]
