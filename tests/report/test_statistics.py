"""Against values worked out by hand. tests/benchmarks/rliable_check.py compares with that package."""

import numpy as np
import pytest
import scipy.stats

from dqn_tui.render.series import Series
from dqn_tui.report import statistics

SCORES = {"a": [0, 10, 50], "b": [20, 100, 300]}


def test_the_aggregates():
    found = statistics.aggregate(SCORES)
    assert (found.games, found.human_level) == (2, 1)
    assert found.interquartile_mean.value == pytest.approx(
        (10 + 20 + 50 + 100) / 4
    )  # 6 // 4 go from each end
    assert found.mean.value == pytest.approx(480 / 6)
    assert found.optimality_gap.value == pytest.approx((100 + 90 + 50 + 80 + 0 + 0) / 6)
    assert statistics.aggregate(SCORES | {"c": [30, 40]}).median.value == pytest.approx(35)  # of 20, 140, 35


def test_seeds_are_drawn_again_within_their_own_game():
    # The second game's mean is 0, 50 or 100, with chances of 1/4, 1/2 and 1/4. The first's is always 20.
    assert statistics.aggregate({"a": [20, 20], "b": [0, 100]}).mean == (35, (10, 60))
    assert statistics.aggregate({"a": [20], "b": [0, 100]}).mean == (35, None)


def test_a_game_with_more_seeds_counts_for_no_more():
    uneven = {"many": [0] * 30, "few": [100, 100]}
    found = statistics.aggregate(uneven)
    assert found.interquartile_mean.value == pytest.approx(50) and found.median.interval == (50, 50)
    assert statistics.profile(uneven, np.array([50])).middle == pytest.approx([0.5])


def test_the_interval_is_scipys():
    table = np.random.default_rng(0).lognormal(4, 1, (7, 5))
    found = statistics.aggregate(dict(enumerate(table.tolist()))).interquartile_mean
    assert found.value == pytest.approx(scipy.stats.trim_mean(table.ravel(), 0.25))
    theirs = scipy.stats.bootstrap(
        table,
        lambda *games, axis: scipy.stats.trim_mean(np.concatenate(games, axis), 0.25, axis),
        method="percentile",
        rng=0,
    )
    assert found.interval == pytest.approx(theirs.confidence_interval, rel=0.03)


def test_a_profile_counts_the_runs_strictly_above():
    band = statistics.profile(SCORES, np.array([-1, 0, 20, 99, 300]))
    assert band.middle * 6 == pytest.approx([6, 5, 3, 2, 0])
    # Only b passes 99: with none of three draws 1 time in 27, and with all of them 8 times.
    assert (band.low[3], band.high[3]) == pytest.approx((0, 0.5))


def test_the_probability_of_improvement():
    first, second = {"a": [1, 2, 3], "b": [5, 5]}, {"b": [4, 6], "a": [2, 0]}
    # In a, 4 wins and a tie in 6 pairs. In b, 2 wins in 4.
    assert statistics.improvement(first, second).value == pytest.approx((4.5 / 6 + 2 / 4) / 2)
    assert statistics.improvement(second, first).value == pytest.approx(1 - 0.625)
    assert statistics.improvement({"a": [3, 4]}, {"a": [1, 2]}) == (1, (1, 1))
    assert statistics.improvement({"a": [3, 4]}, {"a": [3]}) == (0.75, None)


def test_the_atari_5_estimate():
    means = {
        "Qbert": [9],
        "Phoenix": [-50],
        "NameThisGame": [999],
        "DoubleDunk": [0],
        "BattleZone": [90, 108],
    }
    exponent = 0.0805 * 1 + 0.3108 * 3 + 0.3820 * 2
    assert statistics.atari_5(means) == (pytest.approx(10**exponent - 1), None)


def test_a_band_follows_each_seed_only_as_far_as_it_goes():
    seeds = [Series().extended([0, 100], [1, 1]), Series().extended([0, 50], [3, 3]), Series()]
    band = statistics.band(seeds)
    assert [part[0] for part in band] == [0, 2, 1, 3] and [part[-1] for part in band] == [100, 1, 1, 1]
    assert [part[-1] for part in statistics.band(seeds, together=True)] == [50, 2, 1, 3]
