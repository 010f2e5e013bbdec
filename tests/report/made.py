"""Runs that were never trained: only the files that a report reads."""

import msgspec
import numpy as np

from dqn_tui.config import presets
from dqn_tui.runs import final_evaluation, lineage, metrics
from dqn_tui.runs.directory import Run


def make_run(path, game, score, done=None, games=50, fresh=True, **settings):
    run, settings = Run(path), presets.build({"game": game, **settings})
    run.checkpoints.mkdir(parents=True)
    run.write_settings(settings)
    done, rows = done or settings.steps, []
    noise = np.random.default_rng(settings.seed).normal(1, 0.2, games).tolist()
    for n in range(1, games + 1):
        step, level = done * n // games, (n / games) ** 0.7
        rows.append(metrics.Episode(step, n, round(score * level * noise[n - 1]), 500))
        if n % (games // 5) == 0:
            rows.append(metrics.Eval(step, n, score * (2 if n < games else 1), (score,) * 30))
        rows.append(metrics.Train(step, n, step // 4, 0.01, 0.1, 1000, 3 * level * noise[0], 900))
    run.metrics.write_bytes(msgspec.json.Encoder().encode_lines(rows))
    if fresh:
        final_evaluation.write(run, final_evaluation.FinalEvaluation(done, done, score, (score,) * 30))
    return run


def make_fork(path, parent, step, score, **changes):
    """It has no evaluation in training but its parent's."""
    run = make_run(path, score=score, **parent.settings().values() | changes)
    inherited = [row for row in metrics.Reader(parent).new_rows() if row.step <= step]
    own = [row for row in metrics.Reader(run).new_rows() if row.step > step and type(row) is not metrics.Eval]
    run.metrics.write_bytes(msgspec.json.Encoder().encode_lines(inherited + own))
    lineage.write(run, lineage.Origin(str(parent.path.resolve()), step, inherited[-1].time))
    return run
