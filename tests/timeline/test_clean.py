import io
import shutil
from pathlib import Path

from dqn_tui.cli import clean
from dqn_tui.runs import cleaning, files, launch
from dqn_tui.sweeps.directory import Sweep
from tests.fixtures import stored
from tests.harness import assert_refused, call
from tests.timeline.disk import at_each_change, contents


def answering(monkeypatch, answer):
    monkeypatch.setattr(clean, "on_terminal", lambda: True)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(answer)))


def test_nothing_goes_without_a_yes(run, monkeypatch):
    before = contents(run.path)
    text = call("clean", ".").stdout
    assert "FINISHED" in text and "add --yes to free 1 MB" in text
    answering(monkeypatch, b"\n")
    assert "Nothing was deleted" in call("clean", "run").stdout
    assert_refused(call("clean", "run", "rnu", "--yes"), "no run at 'rnu'")
    assert contents(run.path) == before


def test_only_the_replay_and_surplus_snapshots_go_and_a_kill_leaves_the_run_whole(run, monkeypatch):
    shutil.copy(run.latest_weights, run.checkpoints / "saved-000000000600.safetensors")
    files.keep(run.latest_weights.read_bytes(), run.set_aside / "snapshot-000000000400.safetensors")
    (run.replay / "notes.txt").write_text("mine")
    shutil.copy(max(run.replay.glob("*.zst")), run.replay / "000000000900-000000000901.zst")
    before, chunks, seen = contents(run.path), sorted(run.replay.glob("*.zst")), []
    surplus = [path for path, step in run.snapshots().items() if step // 100 in (3, 4, 6)]
    kept = {name: crc for name, crc in before.items() if run.path / name not in (*chunks, *surplus)}

    def look():
        assert kept.items() <= contents(run.path).items()
        seen.append(left := sorted(run.replay.glob("*.zst")))
        assert left == chunks[len(chunks) - len(left) :]

    answering(monkeypatch, b"y\n")
    with monkeypatch.context() as watching:
        at_each_change(watching, look)
        assert "Freed 1 MB" in call("clean", "run", "./run/").stdout
    assert contents(run.path) == kept and chunks[1:] in seen
    assert "nothing to free" in call("clean", "run").stdout


def test_a_cleaned_run_resumes_by_refilling_its_replay(run):
    call("clean", "run", "--yes")
    loop = stored.restore(run, notify=(said := []).append)[0]
    assert loop.steps_to_refill == loop.step == run.status().step
    assert said[0].startswith("The replay has been deleted")


def test_a_live_run_and_the_runs_of_a_live_sweep_are_left_alone(run, monkeypatch):
    shown = cleaning.usage(run)
    claim = launch.Claim(run, run.settings())
    before = contents(run.path)
    assert "nothing to free" in call("clean", "run", "--yes").stdout
    assert cleaning.free(shown) is None  # as if it had started during the question
    assert contents(run.path) == before
    claim.undo()
    monkeypatch.setattr(Sweep, "is_alive", lambda _: True)
    assert "nothing to free" in call("clean", "run", "--yes").stdout


def test_a_snapshot_stays_if_it_has_the_only_latest_weights(run):
    last = max(run.snapshots())
    for path in (run.latest_weights, max(run.states())):
        path.write_bytes(path.read_bytes()[:-1])
    call("clean", "run", "--yes")
    assert last.exists() and len(run.snapshots()) == 4


def test_a_shared_file_counts_as_freed_only_with_its_last_name(workdir):
    Path("one").write_bytes(bytes(10))
    files.share(Path("one"), Path("two"))
    assert cleaning.freed_bytes([Path("one")]) == 0
    assert cleaning.freed_bytes([Path("one"), Path("two")]) == 10
