"""Compares the report's statistics with those of the `rliable` package, which is no dependency.

pip install rliable "arch<8" "pandas<3"    # in a scratch environment; rliable 1.2 fails with later ones
python -m tests.benchmarks.rliable_check

It prints the largest difference in each value, and in the ends of its interval as a share of the width.
"""

import numpy as np
from rliable import library, metrics

from dqn_tui.report import statistics

AGGREGATES = {
    "median": metrics.aggregate_median,
    "interquartile_mean": metrics.aggregate_iqm,
    "mean": metrics.aggregate_mean,
    "optimality_gap": lambda table: metrics.aggregate_optimality_gap(table, gamma=100),
}


def compare(name, ours, theirs):
    (value, bounds), (their_value, their_bounds) = ours, (part["x"].squeeze() for part in theirs)
    gap = np.abs(np.subtract(value, their_value)).max()
    share = np.abs(np.subtract(bounds, their_bounds)).max() / np.ptp(their_bounds, axis=0).max()
    print(f"  {name:19} value {gap:.0e}   interval {share:5.1%}")
    assert gap < 1e-9


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    np.random.seed(0)
    for seeds, games in ((3, 5), (10, 7)):
        print(f"{seeds} seeds of {games} games")
        x, y = (rng.lognormal(level, 1, (seeds, games)).round(-1) for level in (4.3, 4))  # with some ties
        ours, others = (dict(enumerate(table.T.tolist())) for table in (x, y))
        found, reps = statistics.aggregate(ours), statistics.RESAMPLES
        for name, function in AGGREGATES.items():
            compare(name, getattr(found, name), library.get_interval_estimates({"x": x}, function, reps=reps))
        band = statistics.profile(ours, thresholds := np.arange(0, 300, 50.0))
        theirs = library.create_performance_profile({"x": x}, thresholds, reps=reps)
        compare("profile", (band.middle, (band.low, band.high)), theirs)
        theirs = library.get_interval_estimates({"x": [x, y]}, metrics.probability_of_improvement, reps=reps)
        compare("improvement", statistics.improvement(ours, others), theirs)
