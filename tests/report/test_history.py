import subprocess
import sys
from pathlib import Path

import msgspec
import pytest

import dqn_tui
from dqn_tui.runs import labels, metrics
from tests.report.made import make_fork, make_run

pytestmark = pytest.mark.usefixtures("workdir")


def test_a_frame_has_every_row_and_what_tells_the_runs_apart():
    first = make_run(Path("runs/a"), "Pong", 10, steps=1000, games=5)
    labels.write(first, "mine")
    row = metrics.Train(1001, 6.5, 7, None, 0.1, 9, None, 1.0, {"curiosity/novelty": 0.25})
    with first.metrics.open("ab") as file:
        file.write(b"damaged\n" + msgspec.json.encode(row) + b'\n{"kind":"tra')
    make_fork(Path("sweeps/s/b"), first, 400, 5, discount=0.9, games=5)
    make_run(Path("sweeps/s/empty"), "Pong", 1, steps=1000).metrics.write_text("")
    frame = dqn_tui.history("a", [Path("s"), "runs"])
    assert list(frame)[:10] == [
        *("run", "label", "game", "preset", "seed", "discount", "forked_at", "kind", "step", "time")
    ]
    assert frame.groupby("label").size().to_dict() == {"mine": 16, "b": 12}
    games = frame.query("kind == 'episode' and run == 'runs/a'")
    expected = [row for row in metrics.Reader(first).new_rows() if type(row) is metrics.Episode]
    assert games[["step", "score"]].values.tolist() == [[row.step, row.score] for row in expected]
    assert games.loss.isna().all() and games.forked_at.isna().all() and frame.step.dtype == int
    assert frame.dropna(subset="curiosity/novelty")[["step", "curiosity/novelty"]].values.tolist() == [
        [1001, 0.25]
    ]
    evaluations = frame.query("kind == 'eval' and discount == 0.9")
    assert evaluations[["forked_at", "mean"]].values.tolist() == [[400, 20]] * 2
    assert evaluations.scores.iloc[0] == (10,) * 30 and len(dqn_tui.history()) == 16


def test_a_run_that_cannot_be_read_is_refused_by_name_and_left_out_of_a_folder():
    make_run(Path("runs/a"), "Pong", 10)
    make_run(Path("runs/b"), "Pong", 10).config.write_text("game = ")
    with pytest.warns(UserWarning, match="runs/b is left out"):
        assert set(dqn_tui.history("runs").run) == {"runs/a"}
    for name, words in (("b", "not valid TOML"), ("absent", "not a folder")):
        with pytest.raises(dqn_tui.UserError, match=words):
            dqn_tui.history(name)


def test_it_needs_no_torch():
    make_run(Path("runs/a"), "Pong", 10)
    code = "import sys, dqn_tui; print(len(dqn_tui.history()), 'torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "105 False\n"
