import math

import numpy as np
import pytest

from dqn_tui.render.chart import MARK, Chart, draw
from dqn_tui.render.series import Series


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
