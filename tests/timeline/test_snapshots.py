import json
import shutil
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import dqn_tui
from dqn_tui.agents import loading
from dqn_tui.cli import agents, parser
from dqn_tui.config import presets
from dqn_tui.runs import snapshots, weights
from dqn_tui.runs.directory import Run
from dqn_tui.ui import session
from tests import harness
from tests.fixtures import stored
from tests.harness import assert_refused, call
from tests.ui import scene

NATURE_BYTES = 4 * 1_693_362  # with all 18 actions


def test_50m_steps_of_nature_keep_38_snapshots_in_under_300_mb(tmp_path):
    room = snapshots.room(Run(tmp_path), 300, NATURE_BYTES)
    steps = snapshots.plan(presets.build({"game": "Pong"}), 0, room)
    assert len(steps) == 38 <= room and room * NATURE_BYTES < 300e6
    assert steps[:3] == [50_000, 100_000, 150_000] and steps[-2:] == [45_000_000, 50_000_000]
    assert {1_000_000, 2_000_000, 10_000_000} < set(steps)


@given(st.integers(0, 10**6), st.integers(1, 10**12), st.integers(0, 10**8), st.integers(0, 100))
def test_a_plan_fits_its_room_and_skips_the_warm_up(warmup, last, step, room):
    settings = presets.build({"game": "Pong", "warmup_steps": warmup, "steps": last})
    steps = snapshots.plan(settings, step, room)
    assert len(steps) <= room and all(max(step + 1, warmup) <= each <= last for each in steps)
    assert all(before < after for before, after in pairwise(steps))


def test_a_run_keeps_its_weights_along_the_way_and_counts_them_against_its_room(run):
    assert [step // 10 for step in run.snapshots().values()] == [10, 20, 30, 40, 50, 60]
    *_, before, last = map(weights.read, run.snapshots())
    harness.assert_same_tensors(last.tensors, weights.read(run.latest_weights).tensors)
    assert any((before.tensors[name] != array).any() for name, array in last.tensors.items())
    assert snapshots.room(run, 5, 480_000) == 4  # the six take 2.7 MB


@pytest.mark.parametrize(
    ("typed", "hundreds", "noted"),
    [
        ("run@best", 3, False),
        ("run/@ Latest", 6, False),
        ("run@0.42k", 4, True),
        ("run@0", 1, True),
        ("run@2M", 6, True),
    ],
)
def test_a_moment_names_the_nearest_weights_and_says_so(run, typed, hundreds, noted):
    source = loading.find(typed)
    assert loading.read(source, None).header.step // 100 == hundreds
    assert ("the nearest" in source.note) == noted


def test_moments_at_their_edges(run):
    path, step = list(run.snapshots().items())[1]
    assert loading.find(f"run@{step}")[::5] == (path, "")
    path.write_bytes(path.read_bytes()[:-1])
    assert loading.read(loading.find(f"run@{step + 10}"), None).header.step // 100 == 3
    shutil.copytree("run", "me@home")
    assert loading.find("me@home").moment is None and loading.find("me@home@best").moment == "best"
    run.best_weights.unlink()
    for typed, words in {
        "run@best": "none of its evaluations",
        "run@soon": "such as 2M",
        "run@-5": "such as 2M",
        "bundled@2M": "one moment only",
        "gone@2M": "no run at 'gone'",
    }.items():
        assert_refused(call("eval", typed), words)


def test_the_score_of_a_moment_is_not_taken_for_the_runs(run):
    result = call("eval", "run@230", "--episodes", 1, "--json")
    assert json.loads(result.stdout)["step"] // 10 == 20 and "the nearest" in result.stderr
    assert not run.final_evaluation.exists()


def test_python_warns_of_a_step_that_was_not_kept(run):
    assert dqn_tui.load_agent("run@best").step // 100 == 3
    with pytest.warns(UserWarning, match="no weights of step 230"):
        assert dqn_tui.load_agent("run@230").step // 100 == 2


def test_a_resume_that_goes_back_sets_later_snapshots_aside(run):
    later = {path.name: path.read_bytes() for path in run.snapshots()}
    max(run.states()).unlink()
    assert stored.restore(run, notify=print)[0].step == 0 and not run.snapshots()
    assert {path.name: path.read_bytes() for path in run.set_aside.rglob("snapshot-*")} == later


def test_record_puts_moments_side_by_side(run):
    result = call("record", "-o", "a.gif", "run@100", "run@best", "--seconds", 1)
    assert "2 games side by side" in result.stdout and "best weights" in result.stdout
    with Image.open("a.gif") as film:
        film.seek(film.n_frames - 1)
        assert film.size == (2 * 480 + 8, 460)
        first, second = (film.crop((x, 0, x + 480, 460)).tobytes() for x in (0, 488))
    assert first != second
    assert_refused(call("record", *["run"] * 9, "-o", "b.gif"), "At most 8")
    assert not Path("b.gif").exists()


def test_watch_moves_along_the_run_and_plays_on_with_those_weights(run, monkeypatch):
    path = list(run.snapshots())[3]
    path.write_bytes(path.read_bytes()[:-1])

    async def script(press):
        app = press.app
        text = await press()
        assert "Return" in text and "2 of 6" in text and "the nearest" in text and "…" not in text
        before = app._recorder.recording.view
        assert "3 of 6" in await press(">")
        after = app._recorder.recording.view
        assert after.screens == before.screens and after.q_values != before.q_values
        assert "5 of 6" in await press(">", ">")  # past the damaged one
        assert "6 of 6" in await press(">", ">")
        assert "best weights" in await press("b") and app._recorder.recording.view.q_values == after.q_values
        assert "1 of 6" in await press(*"<<<")
        assert app._recorder.recording.view.length == before.length
        text = await press("r", "question_mark")
        assert text.isascii() and "earlier or later weights" in text

    def drive(app):
        app.playback.paused = True
        scene.drive(app, script)

    monkeypatch.setattr(agents, "on_terminal", lambda: True)
    monkeypatch.setattr(session, "run_app", drive)
    agents.watch(parser.parse(["watch", "run@220", "--seed", "0", "--render", "blocks"]))
