import shutil
from pathlib import Path

import msgspec
import pytest

from dqn_tui.runs import directory, labels, lineage, metrics
from dqn_tui.ui import comparison
from dqn_tui.ui.apps.compare import CompareScreen
from dqn_tui.ui.comparison import Comparison
from tests import harness
from tests.terminal import Terminal
from tests.ui import histories, scene
from tests.ui.histories import make_run, until


def flat(score, steps=1000):
    return [metrics.Episode(step, step / 10, score, 1) for step in range(100, steps + 1, 100)]


def fork(path, parent, step, **settings):
    rows = metrics.Reader(parent).new_rows()
    run = make_run(path, [row for row in rows if row.step <= step], **settings)
    lineage.write(run, lineage.Origin(str(parent.path.resolve()), step, step / 1000))
    return run


def append(run, rows):
    with run.metrics.open("ab") as file:
        file.write(msgspec.json.Encoder().encode_lines(rows))


def read(runs):
    compared = Comparison(runs)
    for source in compared.sources:
        while source.read_on():
            pass
    return compared


@pytest.fixture
def study(workdir):
    """Three seeds, a fork of the first, and another game."""
    runs = [make_run(Path(f"runs/base-{n}"), histories.rows(100, 10**7, seed=n), seed=n) for n in range(3)]
    runs.append(lower := fork(Path("runs/lower"), runs[0], 4 * 10**6, learning_rate=1e-4))
    append(lower, [row for row in histories.rows(100, 10**7, level=2000) if row.step > 4 * 10**6])
    labels.write(lower, "[b]lower rate")
    return [*runs, make_run(Path("runs/pong"), flat(-21), "Pong")]


def test_snapshot(screenshot, study):
    assert scene.picture(CompareScreen(read(study)), keys=["down", "pageup"]) == screenshot


def test_keys(study):
    async def script(press):
        text = await press("s", "down", "space")
        assert text.isascii() and "B base-1" in text and "hidden" in text and "game 1 of 2" in text
        assert "learning-rate" in text and "batch-size" not in text
        text = await press("s", "tab", "tab", "f", "down")
        assert "Average Q" in text and "3 of 3 seeds of A, 3 to 4.2" in text and "learning-rate" not in text
        await press("g", "f", "shift+tab")
        text = await until(press, "No run has this yet.")
        assert "Pong" in text and "A pong" in text

    scene.drive(CompareScreen(read(study), "ascii"), script)


def test_a_run_is_followed_as_it_grows_and_kept_when_it_is_deleted(workdir):
    run = make_run(Path("run"), flat(5))

    async def script(press):
        await until(press, "STORED")
        append(run, [metrics.Episode(2000, 200, 105, 1)])
        await until(press, "newest  A 15 ")

    scene.drive(CompareScreen(runs := Comparison([run])), script)
    shutil.rmtree(run.path)
    (source,) = runs.sources
    source.refresh()
    assert not source.read_on() and source.score == 15


def test_a_history_is_read_anew_when_a_trainer_takes_it_back(workdir):
    run = make_run(Path("run"), flat(5, 3000))
    (source,) = read([run]).sources
    run.metrics.write_bytes(b"")
    append(run, flat(7))
    run.write_status(msgspec.structs.replace(run.stored_status(), started=1.0))
    source.refresh()
    assert not source.read_on() and (source.score, source.columns.last("step")) == (7, 1000)


def test_only_independent_runs_of_one_set_up_are_averaged(workdir):
    first, second = (make_run(Path(f"seed-{n}"), flat(n), seed=n) for n in range(2))
    runs = [
        first,
        second,
        make_run(Path("again"), flat(3), precision="float32"),
        fork(Path("fork-0"), first, 500),
        fork(Path("fork-1"), second, 500, seed=1),
        fork(Path("twin"), first, 500, seed=7),
        make_run(Path("sticky"), flat(4), sticky_actions=0.25),
    ]
    rows = comparison.set_ups(Comparison(runs).sources)
    assert [row.label for row in rows] == ["seed", "again", "fork", "twin", "sticky"]
    assert comparison.differences(rows) == {
        "seed": ["0,1", "0", "0,1", "7", "0"],
        "sticky-actions": ["0.0", "0.0", "0.0", "0.0", "0.25"],
        "precision": ["auto", "float32", "auto", "auto", "auto"],
        "began": ["-", "-", "fork at 500", "fork at 500", "-"],
        "protocol": ["nature"] * 4 + ["custom"],
    }


def test_a_glance_at_a_long_history_has_its_newest_figures_exactly(workdir):
    run = make_run(Path("long"), histories.rows(6000, 50_000_000))
    (whole,), (glanced,) = read([run]).sources, Comparison([run]).sources
    glanced.glance()
    assert len(glanced.columns.trace("loss").values) < len(whole.columns.trace("loss").values) == 6000
    for metric in whole.columns.metrics:
        assert glanced.columns.trace(metric).values[-1] == whole.columns.trace(metric).values[-1]


def test_without_a_terminal_it_prints_a_chart_and_a_table(workdir):
    for seed, score in enumerate((10, 20, 60)):
        make_run(Path(f"sweeps/grid/slow-{seed}"), flat(score), seed=seed).checkpoints.rmdir()
    best = make_run(Path("runs/best"), flat(100, 2000), double_q=True)
    make_run(Path("runs/broken"), []).config.write_text("game = ")
    result = harness.call("compare", "sweeps", "best", "runs", "--render", "ascii")
    assert result.returncode == 0 and result.stdout.isascii() and "broken is left out" in result.stderr
    lines = [line.split() for line in result.stdout.splitlines()]
    start = lines.index(["Run", "Episode", "return", "Evaluation", "Step", "seed", "double-q"])
    assert lines[start + 1 : start + 4] == [
        ["B", "best", "100", "-", "2k", "0", "yes"],
        ["A", "slow", "30", "(10", "to", "60)", "-", "1k", "0-2", "no"],
        [],
    ]
    assert "Average Q by steps" in harness.call("compare", best.path, "--metric", "average-Q").stdout


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["bets"], "did you mean best"),
        (["runs/best/checkpoints"], "no runs in"),
        (["--metric", "lost"], "did you mean loss"),
    ],
)
def test_mistakes(workdir, arguments, words):
    make_run(directory.RUNS / "best", flat(1))
    harness.assert_refused(harness.call("compare", *arguments), words)


def test_it_opens_on_a_real_terminal_without_torch(study):
    terminal = Terminal("compare", "runs")
    terminal.wait_for("B [b]lower rate")
    assert "torch" not in Path(f"/proc/{terminal.process.pid}/maps").read_text()
    terminal.press("q")
    assert terminal.process.wait() == 0
