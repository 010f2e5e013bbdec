"""Snapshots, `fork` and `clean`, on a small and a large run: `python -m tests.benchmarks.timeline`.

The large run has the files of 50M steps of `nature`, made by repeating a real chunk and real rows.
"""

import contextlib
import io
import shutil
import subprocess
import sys
import tempfile
import time
import zlib
from pathlib import Path
from statistics import median

import msgspec

from dqn_tui.agents import initial, loading
from dqn_tui.agents.player import Player
from dqn_tui.agents.record import Entry, record
from dqn_tui.config import presets
from dqn_tui.devices import hardware
from dqn_tui.dqn.replay import rows_needed
from dqn_tui.runs import launch, metrics, snapshots, states, tensorfile, weights
from dqn_tui.runs.chunks import Chunk
from dqn_tui.runs.messages import State
from dqn_tui.trainer.checkpoint import Checkpoints
from dqn_tui.trainer.saving import Snapshotter
from tests import harness

# The command, up to where it hands the run to its trainer, which then does what `resume` does.
WITHOUT_TRAINER = (
    "from dqn_tui.cli import main, runs; runs.open_run = lambda claim, *_: claim.undo() or 0; main()"
)


def show(what, took, target=""):
    print(f"{what:58}{took:>10}   {target}", flush=True)


@contextlib.contextmanager
def timed(what, target=""):
    start = time.perf_counter()
    yield
    show(what, f"{time.perf_counter() - start:.2f} s", target)


def command(*arguments, target=""):
    with timed(" ".join(arguments), target):
        subprocess.run([sys.executable, "-c", WITHOUT_TRAINER, *arguments], check=True, capture_output=True)


def stop(claim, step):
    claim.run.write_status(msgspec.structs.replace(claim.run.stored_status(), state=State.STOPPED, step=step))
    claim.release()


def small_run():
    """Also times its snapshots, which are taken in the warm-up so that no round takes long."""
    hardware.tune_memory()
    settings = presets.build({"game": "SpaceInvaders", "device": "cpu", "warmup_steps": 2100, "steps": 10**8})
    claim = launch.train(settings, Path("small"))
    claim.run.checkpoints.mkdir()
    checkpoints = Checkpoints(claim.run, settings, actions=6)
    checkpoints.plan_snapshots = lambda loop: list(range(200, 2001, 200))
    loop = harness.loop_for(settings, checkpoints.journal, actions=6)
    loop.start(harness.emulator_for(settings))
    snapshotter, holds = Snapshotter(checkpoints, loop, print), []
    while loop.step < settings.warmup_steps:
        loop.play_round()
        start = time.perf_counter()
        snapshotter.tend(0)
        holds.append(time.perf_counter() - start)
    checkpoints.save(loop, states.HistoryPosition()).result()
    stop(claim, loop.step)
    longest = sorted(holds)[-10:]
    show("a snapshot holds training, median", f"{median(longest) * 1000:.1f} ms", "under 20 ms")
    show("a snapshot holds training, longest of 10", f"{longest[-1] * 1000:.1f} ms", "under 20 ms")
    return claim.run


def large_run(small):
    settings, last = presets.build({"game": "SpaceInvaders", "device": "cpu"}), 50_000_000
    run = (claim := launch.train(settings, Path("large"))).run
    header, arrays = states.read(max(small.states()), settings)
    run.replay.mkdir()
    run.checkpoints.mkdir()
    first = header.chunks[0]
    starts = range(0, rows_needed(settings.replay_capacity, settings.envs, 4), first.end)
    chunks = tuple(Chunk(start, start + first.end, first.crc32) for start in starts)
    for chunk in chunks:
        shutil.copy(small.replay / first.name, run.replay / chunk.name)
    rows = [
        metrics.Episode(step, step / 2000, step % 977, 500)
        if step % 2000
        else metrics.Train(step, step / 2000, step // 4, 0.01234, 0.1, 10**6, 1.2345, 2000.0)
        for step in range(500, last + 1, 500)
    ]
    history = msgspec.json.Encoder().encode_lines(rows)
    for path in (run.metrics, run.metrics_copy):
        path.write_bytes(history)
    position = states.HistoryPosition(len(history), last / 2000, metrics_crc32=zlib.crc32(history))
    header = msgspec.structs.replace(
        header, step=last, chunks=chunks, history=position, settings=settings.values()
    )
    tensorfile.write(run.checkpoints / states.name(last), header, arrays)
    online = tensorfile.under("online.", arrays)
    room = snapshots.room(run, 300, sum(array.nbytes for array in online.values()))
    for step in snapshots.plan(settings, 0, room):
        tensorfile.write(snapshots.path(run, step), weights.header_for(settings, 6, step, 0, None), online)
    shutil.copy(snapshots.path(run, last), run.latest_weights)
    stop(claim, last)
    size = sum(path.stat().st_size for path in run.snapshots())
    show(f"the {len(run.snapshots())} snapshots of 50M steps", f"{size / 1e6:.0f} MB", "under 300 MB")
    return run


def main():
    small = small_run()
    for run, moment in ((small, 1000), (large_run(small), 40_000_000)):
        agent = loading.read(loading.of_run(run), None)
        player = Player.of_agent(agent, saliency=True)
        player.start((0,), 0)
        with timed(f"watch {run}: new weights and their Q-values", "under 0.3 s"):
            player.switch(loading.read(loading.of_run(run, moment), None), 0)
        with timed(f"--from {run}@{moment}, before its trainer"):
            initial.train(f"{run}@{moment}", run.settings(), None, (), None).undo()
        command("fork", str(run), "--steps", "200M", target="under 5 s")
    command("fork", "large@40M")
    command("fork", "large", "--steps", "200M", "--td-error-clip", "2")
    for count in (1, 4):
        with timed(f"record 2 s of {count} side by side"):
            record([Entry(agent, 0.05, "step 1M")] * count, io.BytesIO(), 2, 0, lambda _: None)
    Path("many").mkdir()
    for number in range(50):
        subprocess.run(["cp", "-al", "large", f"many/{number}"], check=True)
    for folder in ("small", "large", "many"):
        command("clean", folder)
    for folder in ("small", "many", "large"):
        command("clean", folder, "--yes")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        main()
